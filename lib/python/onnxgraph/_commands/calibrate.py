"""onnxgraph calibrate"""

from __future__ import annotations

import argparse
import os

from .. import ArgumentError, Calibration, FileError, calibrate
from .._runtime.calibrate import DEFAULT_TRIALS
from .._runtime.compare import TOLERANCES
from .._runtime.reports import report_json
from . import support

_DESCRIPTION = """\
Run a model on samples, and list the nodes that must stay in float32.

Those are the nodes that would overflow or vanish in float16, and as few more as
make the outputs finite and bring them within the tolerance.
Exit status: 0 if there is such a list, 1 if there is none, 2 for trouble."""


def _print(result: Calibration, trials: int) -> None:
    if result.random_inputs:
        support.print_random_inputs(result.random_inputs)
        print("Real ones may have other ranges: give them with --inputs.\n")
    if result.kept:
        rows = [
            [each.node.name, each.node.op_type, each.reason, each.message] for each in result.kept
        ]
        support.print_table([["node", "operator", "reason", ""], *rows])
        print()
    support.print_differences(dict(result.outputs))
    if not result.succeeds:
        goal = "finite" if result.tolerance is None else f"within {result.tolerance:g}"
        print(f"No list was found that keeps the outputs {goal} and converts anything.")
    else:
        print(
            f"Keep {len(result.kept)} of {len(result.nodes)} nodes in float32. "
            f"{result.half_weights:.1%} of the weights' bytes become float16."
        )
    error = max((each.error for each in result.outputs.values()), default=0.0)
    if result.tolerance is None and error > TOLERANCES["float16"]:
        print(f"The error is still {error:.3g}. With --tolerance, more nodes are kept to lower it.")
    if result.trials >= trials + 2:
        print(f"The search stopped after {trials} trials. More --trials may do better.")


def _check_target(path: str, sources: list[str]) -> None:
    """A slip should show before the minutes that a search can take."""
    if path == "-":
        raise ArgumentError("--keep-file needs a file; --json has the names under 'keep'")
    if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
        raise FileError(f"cannot write '{path}': it is a folder, or its folder does not exist")
    if os.path.exists(path) and any(
        os.path.exists(s) and os.path.samefile(s, path) for s in sources
    ):
        raise ArgumentError(f"--keep-file would overwrite '{path}', which is an input")


def _run(arguments: argparse.Namespace) -> int:
    if arguments.keep_file is not None:
        _check_target(arguments.keep_file, [arguments.IN, *(arguments.inputs or ())])
    with support.progress_bar("Calibrating") as progress:
        result = calibrate(
            support.model_operand(arguments.IN),
            arguments.inputs,
            dims=dict(arguments.dim),
            seed=arguments.seed,
            tolerance=arguments.tolerance,
            spectrum=arguments.spectrum,
            convert_all=arguments.convert_all,
            trials=arguments.trials,
            progress=progress,
        )
    if result.succeeds and arguments.keep_file is not None:
        result.save(arguments.keep_file)
    if arguments.json:
        print(report_json(result))
    else:
        _print(result, arguments.trials)
    return 0 if result.succeeds else 1


def main() -> int:
    example = "model.onnx --inputs feed.npz --keep-file keep.cfg"
    parser = support.Parser("calibrate", "IN", _DESCRIPTION, example)
    parser.option("--keep-file", metavar="FILE", help="Write the names, for --keep-nodes-file")
    parser.option(
        "--tolerance",
        metavar="NUMBER",
        type=support.share,
        help="The largest relative error of any output",
    )
    parser.option(
        "--trials",
        metavar="N",
        type=support.count,
        default=DEFAULT_TRIALS,
        help=f"Try at most N conversions (default {DEFAULT_TRIALS})",
    )
    parser.option(
        "--convert-all", action="store_true", help="Do not count on what to-float16 keeps by itself"
    )
    return parser.run(_run)
