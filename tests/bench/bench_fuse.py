"""Fuse the exports of exports.py with onnxgraph and its peers, and count the blocks found.

bench_fuse.py [--full] [--alone] [--tool FILE] [PATTERN ...]    by default those with dynamic axes
"""

from __future__ import annotations

import argparse
import logging
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from multiprocessing import get_context
from pathlib import Path

import onnx
import onnx_ir
import onnxsim
from onnxruntime.transformers import optimizer
from onnxscript.rewriter import ort_fusions

import exports
import harness
from bench_simplify import largest_error, outputs_of

TOLERANCE = 1e-4
ATTENTIONS = ("Attention", "MultiHeadAttention", "GroupQueryAttention", "SDPA")
NORMS = ("LayerNormalization", "RMSNormalization", "GroupNormalization")
# In these models, each of them belongs to a formula that should have been fused.
LEFTOVERS = ("Softmax", "Erf", "Sqrt", "Pow", "InstanceNormalization")

# What ONNX Runtime's optimizer must be told: a model type, and the heads and the width of the small
# and of the full network. For the others it is "bert", and it finds the sizes itself.
RUNTIME_HINTS = {
    "llama": ("gpt2", (6, 48), (9, 576)),
    "gpt2": ("gpt2", (6, 48), (12, 768)),
    "t5": ("t5", (6, 48), (8, 512)),
    "whisper": ("bart", (6, 48), (6, 384)),
    "detr": ("bart", (6, 48), (8, 256)),
    "vit": ("vit", (3, 48), (3, 192)),
    "mobilevit": ("vit", (0, 0), (0, 0)),
    "swin": ("swin", (0, 0), (0, 0)),
}

Peer = Callable[[exports.Export, Path], None]


def with_onnxscript(export: exports.Export, target: Path) -> None:
    model, _ = ort_fusions.optimize_for_ort(onnx_ir.load(export.path()))
    onnx_ir.save(model, target, external_data="weights")


def with_runtime(export: exports.Export, target: Path) -> None:
    kind, small, full = RUNTIME_HINTS.get(export.family, ("bert", (0, 0), (0, 0)))
    model = optimizer.optimize_model(str(export.path()), kind, *(full if export.full else small))
    model.save_model_to_file(str(target))


def with_onnxsim(export: exports.Export, target: Path) -> None:
    onnx.save(onnxsim.simplify(onnx.load(export.path()))[0], target)


PEERS: dict[str, Peer] = {
    "onnxscript": with_onnxscript,
    "ONNX Runtime": with_runtime,
    "onnxsim": with_onnxsim,
}


def operators(path: Path) -> Counter[str]:
    return Counter(node.op_type for node in onnx.load(path, load_external_data=False).graph.node)


def blocks_in(path: Path) -> int:
    counts = operators(path)
    return sum(counts[name] for name in ATTENTIONS)


def time_peer(peer: Peer, export: exports.Export, target: Path) -> float:
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    logging.disable()
    wall, processor = time.perf_counter(), time.process_time()
    peer(export, target)
    # Neither waiting for a core nor using several counts against a peer.
    return min(time.perf_counter() - wall, time.process_time() - processor)


def run_peer(peer: Peer, export: exports.Export) -> tuple[int, float] | None:
    """Blocks found and seconds, or None if it fails. A fork has its imports done, and may crash."""
    with harness.scratch_folder() as folder, ProcessPoolExecutor(1, get_context("fork")) as pool:
        target = folder / "fused.onnx"
        try:
            seconds = pool.submit(time_peer, peer, export, target).result()
        except Exception as error:
            print(f"{peer.__name__} on {export.name}: {error!r:.200}", file=sys.stderr)
            return None
        return blocks_in(target), seconds


def error_of(export: exports.Export, target: Path) -> float:
    onnx.checker.check_model(target, full_check=True)
    feeds = [export.feeds(size) for size in range(2 if export.axes == "dynamic" else 1)]
    return largest_error(outputs_of(target, feeds), outputs_of(export.path(), feeds))


def is_complete(export: exports.Export, formed: Counter[str]) -> bool:
    turned = 2 * export.attention_blocks if export.family == "llama" else 0
    return (
        formed["Attention"] == export.attention_blocks
        and formed["RotaryEmbedding"] == turned
        and not any(formed[name] for name in LEFTOVERS)
    )


def compare_on(
    chosen: list[exports.Export], peers: dict[str, Peer], tool: Path, missed: list[str]
) -> Iterator[list[object]]:
    totals: Counter[str] = Counter()
    for export in chosen:
        try:
            with redirect_stdout(sys.stderr):
                source = export.path()
        except Exception as error:  # Some networks defeat an exporter.
            print(f"{export.name} cannot be exported: {error!r:.200}", file=sys.stderr)
            continue
        with harness.scratch_folder() as folder:
            target = folder / "fused.onnx"
            command = [tool, "fuse", source, target, "--opset", 24]
            outputs = [target, folder / "fused.onnx.data"]
            ours = harness.measure(command, outputs=outputs, patience=3)
            formed, difference = operators(target), error_of(export, target)
        if not is_complete(export, formed) or difference > TOLERANCE:
            missed.append(export.name)
        results = {name: run_peer(peer, export) for name, peer in peers.items()}
        finished = {name: result for name, result in results.items() if result}
        totals.update({name: found for name, (found, _) in finished.items()})
        totals.update(blocks=export.attention_blocks, ours=formed["Attention"])
        yield [
            export.name,
            export.attention_blocks,
            formed["Attention"],
            f"{sum(formed[name] for name in NORMS)}, {formed['RotaryEmbedding']}, {formed['Gelu']}",
            f"{difference:.0e}" if difference else "0",
            harness.format_seconds(ours.cpu_seconds),
            *(
                f"{result[0]} in {harness.format_ratio(result[1], ours.cpu_seconds)}"
                if result
                else "fails"
                for result in results.values()
            ),
        ]
    yield ["Total", totals["blocks"], totals["ours"], "", "", "", *(totals[name] for name in peers)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*-dynamic", "*-dynamic-full"])
    parser.add_argument("--full", action="store_true", help="take the pretrained models")
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    parser.add_argument("--tool", type=Path, help="this command, in place of a release build")
    arguments = parser.parse_args()
    chosen = [e for e in exports.select(arguments.patterns, arguments.full) if e.attention_blocks]
    peers = {} if arguments.alone else PEERS
    tool = arguments.tool or harness.release_build("lib/cli/onnxgraph") / "lib/cli/onnxgraph"
    print(harness.machine(), end="\n\n")
    missed: list[str] = []
    header = ["Export", "Blocks", "Ours", "Norms, rotary, Gelu", "Error", "CPU time", *peers]
    harness.print_table(header, compare_on(chosen, peers, tool, missed))
    if missed:
        print(f"A formula is left, or the error is above {TOLERANCE}: {', '.join(missed)}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
