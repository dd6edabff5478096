# shellcheck shell=bash
# The set-up that the project's scripts share. Source it from the top of the checkout.

build_packages=(
    gcc libc6-dev meson ninja-build pkg-config libnanopb-dev libxxhash-dev libzip-dev libjansson-dev
    node-dagre-layout
)
test_packages=(
    g++ cmake git libcmocka-dev libonnx-testdata abigail-tools graphviz groff-base man-db
    python3-venv python3-dev chromium chromium-driver fonts-dejavu-core zsh
)

step() {
    printf '\n==> %s\n' "$*"
}

# Homebrew's name for a Debian package. It prints nothing for what Apple's tools or a wrap give.
homebrew_name() {
    case $1 in
    gcc | g++ | clang | libc6-dev | git | man-db | libnanopb-dev | node-dagre-layout) ;;
    meson | cmake | graphviz | clang-format | shellcheck | eslint) echo "$1" ;;
    ninja-build) echo ninja ;;
    pkg-config) echo pkgconf ;;
    libxxhash-dev) echo xxhash ;;
    libzip-dev) echo libzip ;;
    libjansson-dev) echo jansson ;;
    libcmocka-dev) echo cmocka ;;
    groff-base) echo groff ;;
    python3-*) echo python ;;
    *) echo "Homebrew has nothing for $1, so what needs it will fail." >&2 ;;
    esac
}

need_formulae() {
    local package formula
    for package in "$@"; do
        formula=$(homebrew_name "$package")
        if [[ -n $formula ]] && ! brew list --formula "$formula" &>/dev/null; then
            step "Installing with brew: $formula"
            brew install --quiet "$formula"
        fi
    done
}

# Install those of these Debian packages that are missing. On other systems, name them.
need_packages() {
    if ! command -v apt-get >/dev/null && command -v brew >/dev/null; then
        need_formulae "$@"
        return
    elif ! command -v apt-get >/dev/null; then
        step "This is not Debian or Ubuntu. Make sure that you have the equivalents of: $*"
        return
    fi
    local package missing=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    step "Installing with apt-get: ${missing[*]}"
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o Dpkg::Use-Pty=0)
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "There is no sudo. As root, run: apt-get install ${missing[*]}" >&2
            return 1
        fi
        apt=(sudo "${apt[@]}")
    fi
    # One broken third-party source fails the update, and need not stop us.
    "${apt[@]}" update || true
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

need_build_tools() {
    need_packages "${build_packages[@]}" "$@"
    if [[ $(meson --version) == 0.* ]]; then
        if [[ ! -x .venv-meson/bin/meson ]]; then
            need_packages python3-venv
            step "This Meson is older than 1.0; installing a newer one into .venv-meson"
            python3 -m venv .venv-meson
            .venv-meson/bin/pip install -q meson==1.13.1
        fi
        PATH=$PWD/.venv-meson/bin:$PATH
    fi
}

# Everything that the tests need, with the Python packages in .venv.
need_test_tools() {
    need_build_tools "${test_packages[@]}"
    cmp -s tests/requirements.txt .venv/requirements.txt && return
    local python=${PYTHON:-python3}
    if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
        echo "The tests need Python 3.11 or later. Set PYTHON to one." >&2
        return 1
    fi
    step "Installing tests/requirements.txt into .venv"
    # venv refuses a symbolic link, such as one to the environment of another checkout.
    [[ -L .venv ]] || "$python" -m venv .venv
    .venv/bin/pip install -q -r tests/requirements.txt
    cp tests/requirements.txt .venv/
}

# configure FOLDER [MESON OPTION...]. Dependencies that have arrived since last time are found.
configure() {
    local log
    [[ ! -f $1/build.ninja ]] || set -- --reconfigure "$@"
    log=$(meson setup "$@" 2>&1) || {
        echo "$log" >&2
        return 1
    }
}

# build FOLDER [MESON OPTION...]
build() {
    step "Building in $1"
    configure "$@"
    if [[ -t 1 ]]; then
        ninja -C "$1"
    else
        ninja -C "$1" | sed '/^\[[0-9]*\/[0-9]*\] /d'
    fi
}

# run_pytest FOLDER [PYTEST ARGUMENT...], against the build in that folder.
run_pytest() {
    OG_BUILD_DIR=$1 .venv/bin/python -m pytest -q -n auto --maxprocesses 8 --dist loadfile \
        --junit-xml "$1/meson-logs/pytest.junit.xml" "${@:2}"
}

# Print the totals of the last test runs in these build folders.
count_tests() {
    python3 tests/count.py "$@"
}
