#!/usr/bin/env bash
# Record the functions, ABI and options of the current tree as those of its release. Never run it to
# hide a break: docs/stability.md says what may change.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/setup.sh

folder=${OG_BUILD_DIR:-build}
need_test_tools
[[ -f $folder/build.ninja ]] || configure "$folder" -Dexamples=enabled
meson compile -C "$folder" onnxgraph:executable onnxgraph:shared_library
.venv/bin/python lib/python/generate.py stage "$folder" >/dev/null
.venv/bin/python tests/abi/record.py "$folder/lib/cli/onnxgraph"
