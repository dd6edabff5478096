"""The onnxgraph command: `info` beside onnx.load, and how `print`, `find` and `diff` scale."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

import onnx

from generated_models import cached, heavy_weights, many_nodes
from harness import (
    Command,
    compare,
    format_bytes,
    format_ratio,
    format_seconds,
    machine,
    print_table,
    release_build,
)

TARGET = "lib/cli/onnxgraph"
SIZES = (100_000, 1_000_000)
NODES_PER_CHANGE = 1000


def disguised(nodes: int) -> Path:
    """The model listed backwards, with no name kept, and every 200th Relu made a Tanh."""

    def make() -> onnx.ModelProto:
        model = onnx.load(many_nodes(nodes))
        names = {"input": "input", "output": "output"}

        def rename(name: str) -> str:
            return names.setdefault(name, f"v{len(names)}")

        for tensor in model.graph.initializer:
            tensor.name = rename(tensor.name)
        for index, node in enumerate(model.graph.node):
            node.name = ""
            node.input[:] = [rename(name) for name in node.input]
            node.output[:] = [rename(name) for name in node.output]
            if node.op_type == "Relu" and index % NODES_PER_CHANGE < 5:
                node.op_type = "Tanh"
        model.graph.node.reverse()
        return model

    return cached(f"nodes_{nodes}_disguised.onnx", make)


def info_rows(tool: Path) -> Iterator[list[str]]:
    path = heavy_weights()
    load = [sys.executable, "-c", "import onnx, sys; onnx.load(sys.argv[1])", path]
    results = compare({"onnx.load": load, "onnxgraph info": [tool, "info", path]})
    assert "256  Relu" in results["onnxgraph info"].stdout
    for name, result in results.items():
        speed = format_ratio(results["onnx.load"].seconds, result.seconds)
        yield [f"`{name}`", format_seconds(result.seconds), format_bytes(result.peak_bytes), speed]


def scaling_rows(tool: Path) -> Iterator[list[str]]:
    def job(name: str, nodes: int) -> tuple[Command, str]:
        """The command, and some text that its output must have."""
        path, changes = many_nodes(nodes), nodes // NODES_PER_CHANGE
        if name == "print":
            return [tool, "print", path], f"# /model/layers.{nodes // 5 - 1}/Add_1\n"
        if name == "find":
            return [tool, "find", path, "MatMul -> Add -> Relu"], f"match {nodes // 5}\n"
        differing = ["sh", "-c", '"$@"; test $? = 1', "sh", tool, "diff", path, disguised(nodes)]
        return differing, f"\n{changes} added, {changes} removed, {changes} changed\n"

    for name in ("print", "find", "diff"):
        jobs = {str(nodes): job(name, nodes) for nodes in SIZES}
        results = compare({size: command for size, (command, _) in jobs.items()}, repeats=3)
        assert all(text in results[size].stdout for size, (_, text) in jobs.items())
        small, large = results.values()
        times = [format_seconds(small.seconds), format_seconds(large.seconds)]
        growth = format_ratio(large.seconds, small.seconds)
        yield [f"`{name}`", *times, growth, format_bytes(large.peak_bytes)]


def main() -> None:
    tool = release_build(TARGET) / TARGET
    print(f"{machine()}, onnx {onnx.__version__}\n")
    print_table(["1 GiB model", "Time", "Peak memory", "Speed"], info_rows(tool))
    header = ["Command", "100,000 nodes", "1,000,000 nodes", "Growth", "Peak memory"]
    print_table(header, scaling_rows(tool))


if __name__ == "__main__":
    main()
