"""Change the opset of the 1 GiB model, and lower ONNX's node tests."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnx.version_converter
import onnxruntime

import generated_models
import harness

sys.path.append(str(harness.ROOT / "tests" / "python"))

import opset_oracle as oracle

TOOL = "lib/cli/onnxgraph"

PEER_OPSET = """
import sys, onnx, onnx.version_converter
onnx.save(onnx.version_converter.convert_version(onnx.load(sys.argv[1]), {}), sys.argv[2])
"""

CONVERTER = "`onnx.version_converter`"

# Our command and its options, the peer and its script, and the largest error allowed.
JOBS = {
    "opset 17 to 21": (["convert", "--opset", "21"], CONVERTER, PEER_OPSET.format(21), 0),
    "opset 17 to 11": (["convert", "--opset", "11"], CONVERTER, PEER_OPSET.format(11), 0),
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
        ours = harness.measure([tool, *options, source, target], outputs=[target])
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


def four_bit_row(tool: Path, target: Path) -> list[str]:
    """No peer spells out MatMulNBits. The result is past 2 GiB, and so has a data file."""
    source = generated_models.heavy_four_bits()
    ours = harness.run_once([tool, "convert", source, target, "--opset", 13, "--standard-only"])
    onnx.checker.check_model(target)
    size = sum(file.stat().st_size for file in target.parent.glob(f"{target.name}*"))
    figures = [harness.format_bytes(ours.peak_bytes), harness.format_bytes(size)]
    return ["int4 to opset 13", harness.format_seconds(ours.seconds), *figures, "", "", ""]


def node_test_rows(tool: Path, path: Path) -> Iterator[list[str]]:
    def convert(model: onnx.ModelProto, opset: int) -> onnx.ModelProto:
        onnx.save(model, path)
        harness.run_once([tool, "convert", path, path, "--opset", opset])
        return onnx.load(path)

    cases = oracle.cases()
    for opset, share in oracle.TARGETS.items():
        row = [str(opset), f"{sum(case.opset > opset for case in cases):,}", f"{share:.0%}"]
        for converter in (convert, onnx.version_converter.convert_version):
            verdicts = oracle.score(cases, converter, opset)
            right, total = len(verdicts["right"]), sum(map(len, verdicts.values()))
            broken = len(verdicts["invalid"]) + len(verdicts["does not run"])
            row += [f"{right:,} ({right / total:.1%})", str(len(verdicts["wrong"])), str(broken)]
        yield row


def main() -> None:
    tool = harness.release_build(TOOL) / TOOL
    print(harness.machine(), end="\n\n")
    header = ["Conversion", "Time", "Peak memory", "Output", "Peer", "Its time", "Its memory"]
    with harness.scratch_folder() as folder:
        target = folder / "converted.onnx"
        plain = rows(tool, generated_models.heavy_weights(), target)
        harness.print_table(header, [*plain, four_bit_row(tool, target)])
        header = ["Target", "Tests", "Goal", "Right", "Wrong", "Broken"]
        header += [f"onnx {column.lower()}" for column in header[3:]]
        harness.print_table(header, node_test_rows(tool, target))


if __name__ == "__main__":
    main()
