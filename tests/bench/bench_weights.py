"""Work on large weights, on one thread and on all: beside cp of the input, and the fastest peer."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime

from generated_models import derived_weight, heavy_weights
from harness import (
    Command,
    Result,
    compare,
    format_bytes,
    format_ratio,
    format_seconds,
    machine,
    measure,
    print_table,
    release_build,
    run_once,
    scratch_folder,
)

TOOL = "lib/cli/onnxgraph"
INSERTER = "tests/bench/insert_nodes"


def script(code: str) -> list[str]:
    return [sys.executable, "-c", f"import sys, onnx; source, target = sys.argv[1:]\n{code}"]


INSERTING = {"onnx": [sys.executable, str(Path(__file__).with_name("insert_nodes.py")), "onnx"]}
HALVING = {
    "ONNX Runtime": script(
        "from onnxruntime.transformers.float16 import convert_float_to_float16 as convert\n"
        "onnx.save(convert(onnx.load(source), keep_io_types=True), target)"
    )
}
FOLDING = {
    "onnxsim": script("import onnxsim; onnx.save(onnxsim.simplify(source)[0], target)"),
    "onnxslim": script("import onnxslim; onnxslim.slim(source, target)"),
    "ONNX Runtime": script(
        "import onnxruntime as runtime; options = runtime.SessionOptions()\n"
        "options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_BASIC\n"
        "options.optimized_model_filepath = target; runtime.InferenceSession(source, options)"
    ),
}
QUANTIZING = {
    "ONNX Runtime": script(
        "from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer as Q\n"
        "job = Q(source); job.process(); job.model.save_model_to_file(target)"
    )
}


@dataclass(frozen=True)
class Work:
    title: str
    source: Callable[[], Path]
    arguments: list[str]  # of the command; none for the inserting program
    peers: dict[str, list[str]]
    tolerance: float | None = 1e-5  # bench_quantize.py judges what quantizing does


WORKS = {
    "insert": Work("Insert nodes into 1 GiB", heavy_weights, [], INSERTING),
    "float16": Work(
        "`to-float16` on 1 GiB",
        heavy_weights,
        ["optimize", "--passes", "to-float16"],
        HALVING,
        2e-2,
    ),
    "quantize": Work(
        "`quantize --bits 4` on 1 GiB", heavy_weights, ["quantize", "--bits", "4"], QUANTIZING, None
    ),
    "nbits": Work(
        "The same as `nbits`",
        heavy_weights,
        ["quantize", "--bits", "4", "--format", "nbits"],
        QUANTIZING,
        None,
    ),
    "blocks": Work(
        "The same as `qdq` in blocks of 32",
        heavy_weights,
        ["quantize", "--bits", "4", "--block", "32"],
        {},
        None,
    ),
    "transpose": Work(
        "Fold a Transpose of 11008 x 4096",
        lambda: derived_weight(11008, 4096, "Transpose"),
        ["simplify"],
        FOLDING,
    ),
    "vocabulary": Work(
        "Fold a Transpose of 32000 x 4096",
        lambda: derived_weight(32000, 4096, "Transpose"),
        ["simplify"],
        FOLDING,
    ),
    "stack": Work(
        "Fold Transpose, Mul, Transpose of 11008 x 4096",
        lambda: derived_weight(11008, 4096, "Transpose", "Mul", "Transpose"),
        ["simplify"],
        FOLDING,
    ),
}
COPIES: dict[Path, Result] = {}  # the quickest so far


def output_of(model: Path) -> np.ndarray:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model, options)
    shape = (2, session.get_inputs()[0].shape[1])
    batch = np.random.default_rng(0).standard_normal(shape, np.float32)
    return np.asarray(session.run(None, {"input": batch})[0])


def row(work: Work, build: Path, target: Path, alone: bool) -> list[str]:
    source = work.source()

    def ours(threads: int) -> Command:
        if not work.arguments:
            return [build / INSERTER, source, target, threads]
        return [build / TOOL, *work.arguments, source, target, "--threads", threads]

    cores = len(os.sched_getaffinity(0))
    commands = {"cp": ["cp", source, target], "one": ours(1), "all": ours(cores)}
    copy, one, every = compare(commands, repeats=11, outputs=[target]).values()
    # Beside a command that writes little, cp may wait for memory that a virtual machine gave back.
    copy = COPIES[source] = min(copy, COPIES.get(source, copy), key=lambda result: result.seconds)
    cells = [work.title, format_seconds(copy.seconds)]
    cells += [format_ratio(result.seconds, copy.seconds) for result in (one, every)]
    cells.append(format_bytes(max(one.peak_bytes, every.peak_bytes)))
    if alone or not work.peers:
        return cells if alone else [*cells, "", "", ""]
    if work.tolerance is not None:
        run_once(ours(cores))
        expected = output_of(source)
        error = np.abs(output_of(target) - expected).max() / np.abs(expected).max()
        if not error <= work.tolerance:
            raise SystemExit(f"{work.title}: the output differs by {error}")
    peers = {
        name: measure([*words, source, target], repeats=3, outputs=[target], patience=10)
        for name, words in work.peers.items()
    }
    name, peer = min(peers.items(), key=lambda item: item[1].seconds)
    return [*cells, name, format_ratio(peer.seconds, copy.seconds), format_bytes(peer.peak_bytes)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--works", nargs="+", choices=WORKS, default=list(WORKS))
    parser.add_argument("--alone", action="store_true", help="run no peer, and check no output")
    arguments = parser.parse_args()
    build = release_build(TOOL, INSERTER)
    print(machine(), end="\n\n")
    header = ["Work", "`cp`", "One thread", "All", "Memory"]
    header += [] if arguments.alone else ["Fastest peer", "Its time", "Its memory"]
    with scratch_folder() as folder:
        target = folder / "result.onnx"
        print_table(
            header, (row(WORKS[name], build, target, arguments.alone) for name in arguments.works)
        )


if __name__ == "__main__":
    main()
