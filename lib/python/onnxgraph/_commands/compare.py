"""onnxgraph compare"""

from __future__ import annotations

import argparse

from .. import ArgumentError, Comparison, NodePair, compare
from .._runtime.reports import report_json
from . import support

_DESCRIPTION = """\
Run two models, and show how far their outputs differ and where they part.

Float16 and bfloat16 values are rounded at every node. Inputs that are not given
are random. Exit status: 0 if the models agree, 1 if they differ, 2 for trouble."""


def _print_parting(pair: NodePair, files: tuple[str, str]) -> None:
    cause = pair.difference.mismatch or f"relative error {pair.difference.relative:.3g}"
    print(f"\nThey part here ({cause}):")
    for file, node in zip(files, (pair.first, pair.second), strict=True):
        print(support.printable(f"  {file}: {node.op_type} {node.name}"))
        rows = [
            [side, each.value, f"{each.dtype}{list(each.shape)}", support.describe_range(each)]
            for side, ranges in (("in", node.inputs), ("out", node.outputs))
            for each in ranges
        ]
        support.print_table(rows, "    ")


def _print(result: Comparison, arguments: argparse.Namespace) -> None:
    if result.random_inputs:
        support.print_random_inputs(result.random_inputs)
    support.print_differences(result, result.failing)
    if result.agrees:
        print(f"The models agree within {result.tolerance:g}.")
        return
    several = len(arguments.inputs or ()) > 1
    where = f", most on {arguments.inputs[result.sample]}" if several else ""
    print(
        support.printable(f"The models differ beyond the tolerance of {result.tolerance:g}{where}.")
    )
    if result.parting:
        _print_parting(result.parting, (arguments.A, arguments.B))


def _run(arguments: argparse.Namespace) -> int:
    if arguments.A == arguments.B == "-":
        raise ArgumentError("only one model can come from standard input")
    models = support.model_operand(arguments.A), support.model_operand(arguments.B)
    with support.progress_bar("Comparing") as progress:
        result = compare(
            *models,
            arguments.inputs,
            dims=dict(arguments.dim),
            seed=arguments.seed,
            tolerance=arguments.tolerance,
            spectrum=arguments.spectrum,
            nodes=arguments.json,
            progress=progress,
        )
    if arguments.json:
        print(report_json(result))
    else:
        _print(result, arguments)
    return 0 if result.agrees else 1


def main() -> int:
    parser = support.Parser(
        "compare", "A B", _DESCRIPTION, "model.onnx half.onnx --inputs feed.npz"
    )
    parser.option(
        "--tolerance",
        metavar="NUMBER",
        type=support.share,
        help="The largest relative error (default 1e-4; 0.02 with float16, 0.1 with bfloat16)",
    )
    return parser.run(_run)
