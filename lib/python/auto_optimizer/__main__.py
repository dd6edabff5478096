"""The `auto_optimizer` command. It takes the flags of `msit debug surgeon` too."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Sequence

import onnxgraph
from auto_optimizer import OnnxGraph
from auto_optimizer._arguments import (
    Commands,
    UsageError,
    add_model_paths,
    add_operand,
    model_paths,
    operand,
)
from auto_optimizer._rule_commands import add_evaluate, add_list, add_optimize


def node_names(graph: OnnxGraph, text: str | None) -> list[str] | None:
    """Names joined by commas, unless the whole text is one node's name."""
    if not text:
        return None
    return [text] if text in graph else [name.strip() for name in text.split(",")]


def extract(arguments: argparse.Namespace) -> None:
    source, target = model_paths(arguments)
    graph = OnnxGraph.parse(source)
    graph.extract_subgraph(
        node_names(graph, operand(arguments, "start_node_names")),
        node_names(graph, operand(arguments, "end_node_names")),
        target,
        arguments.is_check_subgraph,
        arguments.subgraph_input_shape,
        arguments.subgraph_input_dtype,
    )


def add_extract(commands: Commands) -> None:
    parser = commands.add_parser(
        "extract",
        aliases=["ext"],
        help="cut out the nodes between start nodes and end nodes",
        epilog="example: auto_optimizer extract model.onnx part.onnx Conv_0,Conv_7 Add_12",
    )
    add_model_paths(parser)
    for side, flag in ("start", "-snn"), ("end", "-enn"):
        add_operand(
            parser, f"{side}_node_names", flag, f"--{side}-node-names", help="joined by commas"
        )
    parser.add_argument(
        "-c", "-ck", "--is-check-subgraph", action="store_true", help="check the result"
    )
    parser.add_argument(
        "-sis",
        "--subgraph_input_shape",
        "--subgraph-input-shape",
        metavar="SHAPES",
        help="shapes for the new inputs, such as 'a:1,3;b:4'",
    )
    parser.add_argument(
        "-sit",
        "--subgraph_input_dtype",
        "--subgraph-input-dtype",
        metavar="TYPES",
        help="types for the new inputs, such as 'a:int64;b:fp16'",
    )
    parser.set_defaults(run=extract)


def io_map(text: str) -> list[tuple[str, str]]:
    pairs = [pair.split(",") for pair in text.split(";") if pair.strip()]
    if not pairs or any(len(pair) != 2 for pair in pairs):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form 'out,in;out,in'")
    return [(output.strip(), input_name.strip()) for output, input_name in pairs]


def concatenate(arguments: argparse.Namespace) -> None:
    paths = arguments.graph1, arguments.graph2
    stems = "_".join(os.path.splitext(path)[0] for path in paths)
    separators = r"[/\\:]" if sys.platform == "win32" else "/"
    target = arguments.combined_graph_path or re.sub(separators, "_", stems) + ".onnx"
    first, second = map(OnnxGraph.parse, paths)
    OnnxGraph.concat_graph(first, second, arguments.io_map, arguments.prefix).save(target)
    print(f"Wrote {target}")


def add_concatenate(commands: Commands) -> None:
    parser = commands.add_parser(
        "concatenate",
        aliases=["concat"],
        help="join two models, outputs to inputs",
        epilog="example: auto_optimizer concatenate -g1 a.onnx -g2 b.onnx -io features,x",
    )
    parser.add_argument("-g1", "--graph1", required=True, help="the first model")
    parser.add_argument("-g2", "--graph2", required=True, help="the second model")
    parser.add_argument(
        "-io", "--io-map", required=True, type=io_map, help="what to join, as 'out,in;out,in'"
    )
    parser.add_argument(
        "-pref", "--prefix", default="pre_", help="for the first model's names if any clash (pre_)"
    )
    parser.add_argument(
        "-cgp", "--combined-graph-path", metavar="PATH", help="default: GRAPH1_GRAPH2.onnx"
    )
    parser.set_defaults(run=concatenate)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(prog="auto_optimizer", description="Change ONNX models.")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    add_list(commands)
    add_evaluate(commands)
    add_optimize(commands)
    add_extract(commands)
    add_concatenate(commands)
    arguments = parser.parse_args(argv)
    try:
        arguments.run(arguments)
    except UsageError as error:
        commands.choices[arguments.command].error(str(error))
    except (onnxgraph.Error, OSError, RuntimeError, ValueError) as error:
        print(f"auto_optimizer: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
