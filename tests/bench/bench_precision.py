"""How close `to-float16` and `to-bfloat16` stay to float32 on the exports of exports.py.

onnx.reference runs the converted model, as it really rounds at every node. An output's error is
its largest difference from ONNX Runtime's float32 result, over that result's largest magnitude.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx.reference import ReferenceEvaluator

from exports import Export, select
from harness import print_table, release_build, scratch_folder

TOLERANCE = 0.02
LARGEST_SHARE = 0.52


def weight_and_graph_bytes(path: Path) -> int:
    model = onnx.load(path, load_external_data=False)
    entries = (entry for tensor in model.graph.initializer for entry in tensor.external_data)
    files = {path.name} | {entry.value for entry in entries if entry.key == "location"}
    return sum((path.parent / name).stat().st_size for name in files)


def true_error(export: Export, path: Path) -> float:
    onnx.checker.check_model(path, full_check=True)
    feeds = export.feeds(0)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    expected = onnxruntime.InferenceSession(export.path(), options).run(None, feeds)
    with np.errstate(all="ignore"):
        actual = ReferenceEvaluator(onnx.load(path)).run(None, feeds)
    pairs = zip(actual, expected, strict=True)
    return float(np.max([np.abs(got - want).max() / np.abs(want).max() for got, want in pairs]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", help="names of exports, such as 'bert-*'")
    parser.add_argument("--full", action="store_true", help="take the pretrained models")
    parser.add_argument("--bfloat16", action="store_true", help="report on that type instead")
    parser.add_argument("--convert-all", action="store_true", help="keep nothing in float32")
    parser.add_argument("--tool", type=Path, help="the command, in place of a release build")
    arguments = parser.parse_args()
    tool = arguments.tool or release_build("lib/cli/onnxgraph") / "lib" / "cli" / "onnxgraph"
    options = ["--passes", "to-bfloat16" if arguments.bfloat16 else "to-float16"]
    options += ["--convert-all"] * arguments.convert_all
    rows: list[list[object]] = []
    misses = 0
    for export in select(arguments.patterns, arguments.full):
        with scratch_folder() as folder:
            result = folder / "half.onnx"
            try:
                command = [tool, "optimize", export.path(), result, *options]
                subprocess.run(command, check=True, capture_output=True)
                error = true_error(export, result)
            except Exception as failure:  # The exporters, the checker and the runtimes have many.
                print(export.name, repr(failure)[:300], file=sys.stderr)
                misses += 1
                continue
            share = weight_and_graph_bytes(result) / weight_and_graph_bytes(export.path())
        misses += not (error <= TOLERANCE and share <= LARGEST_SHARE)
        rows.append([export.name, f"{error:.2%}", f"{share:.1%}"])
        print(*rows[-1], file=sys.stderr)
    print_table(["Export", "Error", "Size"], rows)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
