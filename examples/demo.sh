#!/usr/bin/env bash
# Install what is missing, build, fix an exported wav2vec2 model, and show what changed.
set -euo pipefail
cd "$(dirname "$0")/.."
source tests/setup.sh

folder=${OG_BUILD_DIR:-build}
model=tests/data/models/wav2vec2.onnx
fixed=$folder/wav2vec2_modified.onnx
page=$folder/wav2vec2_fix.html

show() {
    echo "\$ $*"
    "$@"
}

need_build_tools
build "$folder" -Dexamples=enabled

step "Making wav2vec2's 1-D convolutions 2-D (examples/wav2vec2-modify.c)"
show "$folder/examples/wav2vec2-modify" --input_model_path $model --output_model_path "$fixed"

step "What changed"
tool=$folder/lib/cli/onnxgraph
# Like diff, it exits with 1 when there are differences.
("$tool" diff $model "$fixed" || (($? == 1))) | tail -n 1
show "$tool" view "$fixed" "$page" --diff $model
echo "Open this page to see the fix: $(realpath "$page")"
