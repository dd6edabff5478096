"""The error and size of a quantized SmolLM2, beside ONNX Runtime's MatMulNBitsQuantizer."""

from __future__ import annotations

import argparse
import functools
import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime
from onnxruntime.quantization import QuantFormat
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

from exports import Export
from harness import print_table, release_build, run_once, scratch_folder

TOOL = "lib/cli/onnxgraph"
CHECKPOINT = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Format, bits, block, and whether it is symmetric. ONNX Runtime has no qdq of 8 bits.
SETTINGS = [
    ("nbits", 4, 128, False),
    ("nbits", 4, 32, False),
    ("nbits", 4, 32, True),
    ("nbits", 8, 32, False),
    ("qdq", 4, 32, False),
    ("qdq", 4, 128, True),
]
TEXT = (
    "The ferry leaves the island at seven each morning. In winter the crossing takes nearly two "
    "hours, because the captain keeps close to the shore, and most passengers sleep through it."
)


@functools.cache
def prompt(export: Export) -> dict[str, np.ndarray]:
    """A text, and an empty cache."""
    from transformers import AutoTokenizer

    ids = AutoTokenizer.from_pretrained(CHECKPOINT)(TEXT, return_tensors="np")["input_ids"]
    cache = {name: data[:1, :, :0] for name, data in export.feeds().items() if data.ndim == 4}
    positions = np.arange(ids.size)[None]
    return {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "position_ids": positions,
    } | cache


def logits(model: Path, export: Export) -> np.ndarray:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model, options)
    return np.asarray(session.run(None, prompt(export))[0])


def rows(export: Export, tool: Path, folder: Path) -> Iterator[list[str]]:
    source, expected = export.path(), logits(export.path(), export)
    ours, theirs = folder / "ours.onnx", folder / "theirs.onnx"
    for form, bits, block, symmetric in SETTINGS:
        options = f"--bits {bits} --block {block} --format {form}{' --symmetric' * symmetric}"
        run_once([tool, "quantize", source, ours, "--ops", "MatMul", *options.split()])
        run_once([tool, "copy", ours, ours, "--inline-data"])
        peer_format = QuantFormat.QDQ if form == "qdq" else QuantFormat.QOperator
        peer = MatMulNBitsQuantizer(str(source), bits, block, symmetric, quant_format=peer_format)
        peer.process()
        peer.model.save_model_to_file(str(theirs))
        errors = [np.mean((logits(path, export) - expected) ** 2) for path in (ours, theirs)]
        sizes = [path.stat().st_size for path in (ours, theirs)]
        yield [
            f"`{options}`",
            f"{errors[0]:.3g}",
            f"{errors[0] / errors[1]:.3f} x",
            f"{sizes[0]:,}",
            f"{sizes[0] - sizes[1]:+,}",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exporter", choices=["script", "dynamo"], default="script")
    export = Export("llama", parser.parse_args().exporter, full=True)
    logging.disable(logging.WARNING)
    with scratch_folder() as folder:
        header = ["Settings", "Squared error", "Beside ONNX Runtime", "Bytes", "Beside it"]
        print_table(header, rows(export, release_build(TOOL) / TOOL, folder))


if __name__ == "__main__":
    main()
