"""Lower the real models and the exports, as they are and as ONNX Runtime's tools leave them.

bench_lowering.py [PATTERN ...]    the models whose name fits a shell pattern, such as 'bert-*'
"""

from __future__ import annotations

import logging
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

import exports
import harness
import real_models
from bench_rules import nudged
from bench_simplify import Outputs, largest_error, outputs_of
from converted_models import runtime_models
from real_models import Feeds, RealModel

TOLERANCE = 1e-4
TIE_SHARE = 1e-3
# Run only by name: the last bit of its input changes its output by more than the output's size.
ERRATIC = {"Kokoro-82M"}

# The title of each form, its target, and whether it is quantized.
FORMS = {
    "": ("As exported", 11, False),
    "round trip": ("After `fuse --opset 23`", 13, False),
    "optimized": ("Saved by an optimizing session", 11, False),
    "fused": ("Fused by the transformer optimizer", 11, False),
    "dynamic": ("int8, dynamic", 11, True),
    "fused-dynamic": ("Fused, then int8", 11, True),
    "qlinear": ("int8, static", 11, True),
    "qdq": ("QDQ", 13, True),
    "4-bit": ("int4", 13, True),
}


@dataclass
class Tally:
    models: int = 0
    errors: list[float] = field(default_factory=list)
    beyond: list[str] = field(default_factory=list)
    unbounded: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    peak_bytes: int = 0


def optimized(source: Path, target: Path) -> Path:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    options.log_severity_level = 3
    onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    return target


def forms_of(tool: Path, source: Path, feeds: Feeds, folder: Path) -> Iterator[tuple[str, Path]]:
    yield "", source
    harness.run_once([tool, "fuse", source, folder / "raised.onnx", "--opset", 23])
    yield "round trip", folder / "raised.onnx"
    yield "optimized", optimized(source, folder / "optimized.onnx")
    yield from runtime_models(source, feeds, folder)


def lower(tool: Path, source: Path, target: Path, opset: int) -> int:
    """Convert and check the model, and return the peak memory."""
    harness.remove(target)
    result = harness.run_once(
        [tool, "convert", source, target, "--opset", opset, "--standard-only"]
    )
    onnx.checker.check_model(target)
    before, after = (onnx.load(path, load_external_data=False) for path in (source, target))
    if {(each.domain, each.version) for each in after.opset_import} != {("", opset)}:
        raise RuntimeError(f"it imports {after.opset_import}")
    if (before.graph.input, before.graph.output) != (after.graph.input, after.graph.output):
        raise RuntimeError("its interface changed")
    return result.peak_bytes


def allowance(source: Path, feeds: list[Feeds], expected: Outputs, real: Outputs | None) -> float:
    """What quantizing did to the outputs, or five times what the inputs' last bit does.

    It is infinite if quantizing changed the outputs' shapes, as it may the length of speech.
    """
    noise = 5 * largest_error(outputs_of(source, [nudged(each) for each in feeds]), expected)
    return max(noise if np.isfinite(noise) else 0, largest_error(real, expected) if real else 0)


def values_of(model: onnx.ModelProto, names: list[str], feeds: Feeds, path: Path) -> Outputs:
    del model.graph.output[:]
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    onnx.save(model, path)
    return outputs_of(path, [feeds])


def agrees_node_by_node(source: Path, target: Path, feeds: Feeds) -> bool:
    """Whether, given the original's inputs, each node's levels are off only at the rare tie.

    One such level can grow on its way through a network, to as much as quantizing does.
    """
    before, after, probe = onnx.load(source), onnx.load(target), target.with_name("probe.onnx")
    made = {name for node in after.graph.node for name in node.output if name}
    names = [name for node in before.graph.node for name in node.output if name in made]
    expected = values_of(before, names, feeds, probe)
    given = {f"given {name}": value for name, value in zip(names, expected, strict=True)}
    for node in after.graph.node:
        node.input[:] = [f"given {x}" if f"given {x}" in given else x for x in node.input]
    for name, value in given.items():
        dtype = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
        after.graph.input.append(onnx.helper.make_tensor_value_info(name, dtype, value.shape))
    for ours, theirs in zip(values_of(after, names, feeds | given, probe), expected, strict=True):
        if theirs.dtype in (np.int8, np.uint8):
            gaps = np.abs(ours.astype(np.int32) - theirs)
            if gaps.max(initial=0) > 1 or gaps.sum() > max(1, TIE_SHARE * gaps.size):
                return False
        elif theirs.size and largest_error([ours], [theirs]) > TOLERANCE:
            return False
    return True


def measure(tool: Path, model: RealModel, tallies: dict[str, Tally]) -> None:
    feeds = [model.feeds(0), model.feeds(1)]
    real = outputs_of(model.path(), feeds)
    with harness.scratch_folder() as folder:
        target = folder / "lowered.onnx"
        for form, source in forms_of(tool, model.path(), feeds[0], folder):
            _, opset, is_quantized = FORMS[form]
            try:
                expected = real if form in ("", "round trip") else outputs_of(source, feeds)
            except Exception:  # The tool wrote a model that does not run.
                continue
            tally = tallies[form]
            tally.models += 1
            try:
                tally.peak_bytes = max(tally.peak_bytes, lower(tool, source, target, opset))
                error = largest_error(outputs_of(target, feeds), expected)
                note = f"{error:.0e}"
                if error <= TOLERANCE:
                    tally.errors.append(error)
                else:
                    bound = allowance(source, feeds, expected, real if is_quantized else None)
                    note += f" (allowed {bound:.0e})"
                    passed = tally.beyond if np.isfinite(bound) else tally.unbounded
                    holds = error < bound or (
                        is_quantized and all(agrees_node_by_node(source, target, f) for f in feeds)
                    )
                    (passed if holds else tally.failed).append(model.name)
            except Exception as failure:
                note = str(failure)[:1000]
                tally.failed.append(model.name)
            print(f"{model.name}\t{form}\t{note}", file=sys.stderr, flush=True)


def select(patterns: list[str]) -> Iterator[RealModel]:
    dynamic = [RealModel(e.name, e.path, e.feeds) for e in exports.select(["*-dynamic"])]
    for model in (*real_models.SMALL, *dynamic, *real_models.LARGE):
        if model.name in ERRATIC and model.name not in patterns:
            continue
        if any(fnmatchcase(model.name, pattern) for pattern in patterns or ["*"]):
            try:
                model.path()
            except Exception as error:  # Some networks defeat an exporter.
                print(f"{model.name}\tno model: {error!r:.200}", file=sys.stderr)
            else:
                yield model


def row(form: str, tally: Tally) -> list[object]:
    title, opset, _ = FORMS[form]
    largest = f"{max(tally.errors, default=0):.0e}"
    counts = [tally.models, len(tally.errors), largest, len(tally.beyond)]
    counts += [len(tally.unbounded), len(tally.failed)]
    return [title, opset, *counts, harness.format_bytes(tally.peak_bytes)]


def main(patterns: list[str]) -> None:
    tool = harness.release_build("lib/cli/onnxgraph") / "lib/cli/onnxgraph"
    logging.disable(logging.ERROR)
    onnxruntime.set_default_logger_severity(3)
    tallies: dict[str, Tally] = defaultdict(Tally)
    for model in select(patterns):
        measure(tool, model, tallies)
    header = ["Form", "Opset", "Models", "Within 1e-4", "Largest", "Within rounding"]
    header += ["No bound", "Failed", "Memory"]
    harness.print_table(header, (row(form, tallies[form]) for form in FORMS))
    failed = [f"{name} {form}" for form, tally in tallies.items() for name in tally.failed]
    if failed:
        sys.exit(f"refused or changed: {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
