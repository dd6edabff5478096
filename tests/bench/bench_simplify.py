"""Simplify the real models with onnxgraph, onnxslim and onnxsim, and compare the results.

bench_simplify.py [WORD ...]    the models whose name holds a word; "scaling" for the last table
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

import generated_models
import harness
import real_models

Outputs = list[np.typing.NDArray[np.generic]]

# A peer prints the time of its work alone, so Python's start and imports do not count against it.
PEER = """
import sys, time, onnx, {0}
source, target = sys.argv[1:]
start = time.perf_counter()
{1}
print(time.perf_counter() - start)
"""
PEERS = {
    "onnxslim": "onnxslim.slim(source, target)",
    "onnxsim": "onnx.save(onnxsim.simplify(onnx.load(source))[0], target)",
}


def count_nodes(graph: onnx.GraphProto) -> int:
    """Nodes at any depth. Constant nodes are data, however a tool chooses to store them."""
    return sum(
        (node.op_type != "Constant") + sum(count_nodes(each.g) for each in node.attribute)
        for node in graph.node
    )


def nodes_in(path: Path) -> int:
    return count_nodes(onnx.load(path, load_external_data=False).graph)


def outputs_of(path: Path, feeds: list[real_models.Feeds]) -> Outputs:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return [output for each in feeds for output in session.run(None, each)]


def largest_error(outputs: Outputs, reference: Outputs) -> float:
    """Relative to the largest element of each output."""
    error = 0.0
    for ours, theirs in zip(outputs, reference, strict=True):
        if ours.shape != theirs.shape:
            return float("inf")
        expected = theirs.astype(np.float64)
        difference = np.abs(ours.astype(np.float64) - expected).max()
        if np.isnan(difference):
            return float("inf")
        error = max(error, float(difference / (np.abs(expected).max() or 1)))
    return error


def compare_on(models: list[real_models.RealModel], tool: Path) -> Iterator[list[object]]:
    totals = np.zeros(2 + len(PEERS), np.int64)
    for model in models:
        with harness.scratch_folder() as folder:
            source, target = model.path(), folder / "simplified.onnx"
            ours = harness.measure([tool, "simplify", source, target], outputs=[target], patience=3)
            counts = [nodes_in(source), nodes_in(target)]
            feeds = [model.feeds(0), model.feeds(1)]
            error = largest_error(outputs_of(target, feeds), outputs_of(source, feeds))
            seconds, peaks = [], []
            for name, work in PEERS.items():
                target.unlink()
                peer = harness.run_once(
                    [sys.executable, "-c", PEER.format(name, work), source, target]
                )
                counts.append(nodes_in(target))
                seconds.append(float(peer.stdout.split()[-1]))
                peaks.append(peer.peak_bytes)
        totals += counts
        faster = int(np.argmin(seconds))
        yield [
            model.name,
            *counts,
            f"{error:.0e}" if error else "0",
            harness.format_seconds(ours.seconds),
            harness.format_ratio(seconds[faster], ours.seconds),
            harness.format_bytes(ours.peak_bytes),
            harness.format_ratio(peaks[faster], ours.peak_bytes),
        ]
    yield ["Total", *totals, "", "", "", "", ""]


def scaling(tool: Path) -> Iterator[list[object]]:
    for count in (100_000, 1_000_000):
        with harness.scratch_folder() as folder:
            target = folder / "simplified.onnx"
            command = [tool, "simplify", generated_models.many_nodes(count), target]
            result = harness.measure(command, repeats=3, outputs=[target])
        yield [
            f"{count:,}",
            harness.format_seconds(result.seconds),
            f"{result.seconds / count * 1e6:.1f} µs",
            harness.format_bytes(result.peak_bytes),
        ]


def main(words: list[str]) -> None:
    tool = harness.release_build("lib/cli/onnxgraph") / "lib/cli/onnxgraph"
    print(harness.machine(), end="\n\n")
    if models := real_models.select(words):
        header = ["Model", "Nodes", "Ours", *PEERS, "Error", "Time", "Faster", "Memory", "Smaller"]
        harness.print_table(header, compare_on(models, tool))
    if not words or "scaling" in words:
        harness.print_table(["Nodes", "Time", "Per node", "Memory"], scaling(tool))


if __name__ == "__main__":
    main(sys.argv[1:])
