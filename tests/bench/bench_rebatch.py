"""How far `onnxgraph edit --batch` reaches on the exports of exports.py.

Each export is frozen in several ways, and then taken to a batch of 3 and to a symbol. The result
must pass onnx.checker, and ONNX Runtime must give for three samples what the export gives for each.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from exports import Export, select
from families import FAMILIES
from harness import print_table, release_build, scratch_folder
from real_models import Feeds

SAMPLES = 3
TOLERANCE = 1e-4


@dataclass
class Tally:
    errors: list[float] = field(default_factory=list)
    refused: int = 0

    def row(self) -> list[object]:
        right = [error for error in self.errors if error <= TOLERANCE]
        wrong = len(self.errors) - len(right)
        return [len(right), self.refused, wrong, f"{max(right, default=0):.0e}"]


def run_each(path: Path, feeds: list[Feeds]) -> list[Feeds]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(path, options)
    names = [output.name for output in session.get_outputs()]
    return [dict(zip(names, session.run(None, each), strict=True)) for each in feeds]


def one_by_one(export: Export, feeds: Feeds) -> Feeds:
    """The outputs for each sample alone, joined along the axis that the family has the batch on."""
    samples = [{name: array[i : i + 1] for name, array in feeds.items()} for i in range(SAMPLES)]
    results = run_each(export.path(), samples)
    free_axes = FAMILIES[export.family].free_axes
    return {
        name: np.concatenate([result[name] for result in results], min(free_axes(name)))
        for name in results[0]
    }


def largest_error(path: Path, feeds: Feeds, expected: Feeds) -> float:
    try:
        onnx.checker.check_model(path, full_check=True)
        (actual,) = run_each(path, [feeds])
    except Exception as error:  # The checker and the runtime have many kinds.
        print(error, file=sys.stderr)
        return np.inf
    if any(actual[name].shape != array.shape for name, array in expected.items()):
        return np.inf
    return float(np.max([np.abs(actual[name] - array).max() for name, array in expected.items()]))


def freezings(export: Export) -> Iterator[tuple[str, list[str] | None]]:
    """Each way to a fixed batch, with the options that `simplify` takes for it."""
    if export.axes == "batch1":
        yield "exported at 1", None
        yield "exported at 1, simplified", []
        return
    for batch in (1, 2):
        feeds = export.feeds(0, batch).items()
        shapes = [f"--input-shape={name}={list(array.shape)}" for name, array in feeds]
        yield f"all sizes frozen, batch {batch}", shapes
        yield f"only the batch frozen, at {batch}", ["--batch", str(batch)]


def attempts(tool: Path, export: Export, folder: Path) -> Iterator[tuple[str, float | str]]:
    """For each way and new batch: the largest error, or the message of a refusal."""
    feeds = export.feeds(0, SAMPLES)
    expected = one_by_one(export, feeds)
    for way, options in freezings(export):
        source, result = export.path(), folder / "result.onnx"
        if options is not None:
            source = folder / "frozen.onnx"
            simplify = [tool, "simplify", export.path(), source, *options]
            subprocess.run(simplify, check=True, capture_output=True)
        for batch in (str(SAMPLES), "N"):
            edit = [tool, "edit", source, result, "--batch", batch]
            process = subprocess.run(edit, check=False, capture_output=True, text=True)
            if process.returncode == 1:
                yield way, process.stderr.strip()
            else:
                process.check_returncode()
                yield way, largest_error(result, feeds, expected)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", help="names of exports, such as 'bert-*'")
    parser.add_argument("--full", action="store_true", help="take the pretrained models")
    parser.add_argument("--tool", type=Path, help="the command, in place of a release build")
    arguments = parser.parse_args()
    tool = arguments.tool or release_build("lib/cli/onnxgraph") / "lib" / "cli" / "onnxgraph"
    # A detector that takes one image has no batch to change.
    exports = [e for e in select(arguments.patterns, arguments.full) if e.family != "fasterrcnn"]
    tallies: dict[str, Tally] = defaultdict(Tally)
    for export in exports:
        try:
            export.path()
        except Exception as error:  # Some networks defeat an exporter.
            print(f"{export.name}: no export: {error!r:.100}", file=sys.stderr)
            continue
        with scratch_folder() as folder:
            for way, outcome in attempts(tool, export, folder):
                if isinstance(outcome, str):
                    tallies[way].refused += 1
                else:
                    tallies[way].errors.append(outcome)
                if isinstance(outcome, str) or not outcome <= TOLERANCE:
                    print(f"{export.name}, {way}: {outcome}", file=sys.stderr)
    header = ["Fixed batch", "Right", "Refused", "Wrong", "Largest error"]
    print_table(header, ([way, *tally.row()] for way, tally in sorted(tallies.items())))
    return int(any(not e <= TOLERANCE for tally in tallies.values() for e in tally.errors))


if __name__ == "__main__":
    sys.exit(main())
