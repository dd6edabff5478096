#!/usr/bin/env bash
# Check the layout of all code, and run the static analyzers. Reports every tool that objects.
set -euo pipefail
cd "$(dirname "$0")/.."
source tests/setup.sh

folder=${OG_BUILD_DIR:-build}
need_test_tools
need_packages clang-format clang-tidy shellcheck eslint node-js-yaml node-css-tree
configure "$folder" -Dexamples=enabled -Dtests=enabled

failed=()
check() {
    step "$1"
    "${@:2}" || failed+=("$1")
}

on_files() {
    git ls-files -z --cached --others --exclude-standard -- "$1" | xargs -0 "${@:2}"
}

tidy() {
    # The files for Windows need its headers.
    git ls-files -z --cached --others --exclude-standard -- '*.c' ':!*windows*' |
        xargs -0 -n 4 -P "$(nproc)" clang-tidy -p "$folder" --quiet \
            --extra-arg-before="-I$PWD/include" --extra-arg-before=-Wno-unknown-warning-option 2>&1 |
        sed '/^[0-9]* warnings\? generated\.$/d'
}

check clang-format on_files '*.[ch]' clang-format --dry-run --Werror
check "ruff check" .venv/bin/ruff check
check "ruff format" .venv/bin/ruff format --check
check mypy .venv/bin/mypy
check shellcheck on_files '*.sh' shellcheck --external-sources .ci/run
# Debian's modules, also for a Node that came from elsewhere.
export NODE_PATH=/usr/share/nodejs
check eslint on_files '*.js' eslint --format unix
check css on_files '*.css' node tests/lint_css.js
check clang-tidy tidy

if ((${#failed[@]})); then
    printf 'Objections from %s\n' "${failed[@]}" >&2
    exit 1
fi
