"""Run all exact passes together on the real models, and check that their outputs stay.

bench_rules.py [WORD ...]    the models whose name holds a word
"""

from __future__ import annotations

import json
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import harness
import real_models
from bench_simplify import largest_error, outputs_of

TOLERANCE = 1e-5


@dataclass(frozen=True)
class Outcome:
    """Rewrites by pass. `noise` is the original's answer to rounding, if the error needs one."""

    rewrites: Counter[str]
    error: float
    noise: float

    def holds(self) -> bool:
        return self.error <= max(TOLERANCE, 5 * self.noise)

    def cells(self) -> list[object]:
        error = f"{self.error:.0e}" if self.error else "0"
        return [self.rewrites.total(), f"{error} (noise {self.noise:.0e})" if self.noise else error]


def nudged(feeds: real_models.Feeds) -> real_models.Feeds:
    """Every float but zero moves by one unit in its last place."""
    return {
        name: np.nextafter(feed, 2 * feed) if feed.dtype.kind == "f" else feed
        for name, feed in feeds.items()
    }


def optimize(tool: Path, source: Path, original: Path, feeds: list[real_models.Feeds]) -> Outcome:
    with harness.scratch_folder() as folder:
        target = folder / "optimized.onnx"
        report = json.loads(harness.run_once([tool, "optimize", source, target, "--json"]).stdout)
        expected = outputs_of(original, feeds)
        error = largest_error(outputs_of(target, feeds), expected)
    noise = 0.0
    if error > TOLERANCE:
        noise = largest_error(outputs_of(original, [nudged(each) for each in feeds]), expected)
    rewrites = Counter(rewrite["pass"] for rewrite in report["rewrites"])
    # A nudge that changes an output's shape excuses nothing.
    return Outcome(rewrites, error, noise if np.isfinite(noise) else 0)


def check(tool: Path, model: real_models.RealModel) -> tuple[Outcome, Outcome]:
    """The model as it is, at two sizes, and then with its inputs fixed to the first."""
    original, feeds = model.path(), [model.feeds(0), model.feeds(1)]
    shapes = [
        f"--input-shape={name}={','.join(map(str, feed.shape))}"
        for name, feed in feeds[0].items()
        if feed.shape
    ]
    with harness.scratch_folder() as folder:
        fixed = folder / "fixed.onnx"
        harness.run_once([tool, "infer", "--refresh", *shapes, original, fixed])
        return optimize(tool, original, original, feeds), optimize(tool, fixed, original, feeds[:1])


def main(words: list[str]) -> None:
    tool = harness.release_build("lib/cli/onnxgraph") / "lib/cli/onnxgraph"
    passes = json.loads(harness.run_once([tool, "passes", "--json"]).stdout)
    rules = [each["name"] for each in passes if "simplify" not in each["flags"]]
    failed = []

    def row(model: real_models.RealModel) -> list[object]:
        free, fixed = check(tool, model)
        if not (free.holds() and fixed.holds()):
            failed.append(model.name)
        fired = free.rewrites | fixed.rewrites
        listed = ", ".join(f"`{rule}` {fired[rule]}" for rule in rules if fired[rule])
        return [model.name, *free.cells(), *fixed.cells(), listed]

    header = ["Model", "Rewrites", "Error", "With fixed shapes", "Error", "Accelerator rules"]
    harness.print_table(header, map(row, real_models.select(words)))
    if failed:
        sys.exit(f"the outputs changed: {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
