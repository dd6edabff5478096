"""Change the precision and the opset of the 1 GiB model, and lower ONNX's node tests."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime

import generated_models
import harness

TOOL = "lib/cli/onnxgraph"

PEER_FLOAT16 = """
import sys, onnx
from onnxruntime.transformers.float16 import convert_float_to_float16
onnx.save(convert_float_to_float16(onnx.load(sys.argv[1]), keep_io_types=True), sys.argv[2])
"""

PEER_OPSET = """
import sys, onnx, onnx.version_converter
onnx.save(onnx.version_converter.convert_version(onnx.load(sys.argv[1]), 21), sys.argv[2])
"""

# Our options, the peer and its script, and the largest error allowed.
JOBS = {
    "float16": (["to-float16"], "ONNX Runtime's `convert_float_to_float16`", PEER_FLOAT16, 2e-2),
    "opset 17 to 21": (["raise-opset", "--opset", "21"], "`onnx.version_converter`", PEER_OPSET, 0),
}


def output_of(model: Path) -> np.ndarray:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    batch = np.random.default_rng(0).standard_normal((2, 1024), np.float32)
    return np.asarray(session.run(None, {"input": batch})[0])


def rows(tool: Path, source: Path, target: Path) -> Iterator[list[str]]:
    expected = output_of(source)
    for job, (options, peer_name, script, tolerance) in JOBS.items():
        ours = harness.measure(
            [tool, "optimize", source, target, "--passes", *options], outputs=[target]
        )
        error = np.abs(output_of(target) - expected).max() / np.abs(expected).max()
        if not error <= tolerance:
            raise SystemExit(f"{job}: the output differs by {error}")
        size = target.stat().st_size
        peer = harness.measure([sys.executable, "-c", script, source, target], outputs=[target])
        yield [
            job,
            harness.format_seconds(ours.seconds),
            harness.format_bytes(ours.peak_bytes),
            harness.format_bytes(size),
            peer_name,
            harness.format_ratio(peer.seconds, ours.seconds),
            harness.format_ratio(peer.peak_bytes, ours.peak_bytes),
        ]


def main() -> None:
    tool = harness.release_build(TOOL) / TOOL
    print(harness.machine(), end="\n\n")
    header = ["Conversion", "Time", "Peak memory", "Output", "Peer", "Its time", "Its memory"]
    with harness.scratch_folder() as folder:
        target = folder / "converted.onnx"
        harness.print_table(header, rows(tool, generated_models.heavy_weights(), target))


if __name__ == "__main__":
    main()
