"""How the time of each command grows with models of awkward shapes. Ten times is linear."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from generated_models import cached
from harness import format_ratio, machine, measure, print_table, release_build, scratch_folder

TOOL = "lib/cli/onnxgraph"
IMPORTS = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
COMMANDS = [
    "check --strict IN",
    "simplify IN OUT",
    "fuse IN OUT --opset 23",
    "convert IN OUT --opset 11 --standard-only",
    "optimize IN OUT --passes to-float16",
    "quantize IN OUT --bits 4",
    "edit IN OUT --batch 2",
    "rewrite IN OUT --rule Tanh(x:_)=>Sigmoid(@x)",
    "concat IN IN OUT",
    "profile IN",
    "split IN OUT --parts 2",
    "view IN PAGE",
]


def model_of(
    nodes: Sequence[onnx.NodeProto],
    inputs: dict[str, str],
    weights: dict[str, np.ndarray] | None = None,
    functions: Sequence[onnx.FunctionProto] = (),
    width: int = 4,
) -> onnx.ModelProto:
    """`inputs` gives the symbol of each one's rows. The last node makes the output."""

    def declare(name: str, rows: str | None) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [rows, width])

    graph = helper.make_graph(
        nodes,
        "growth",
        [declare(name, rows) for name, rows in inputs.items()],
        [declare(nodes[-1].output[0], None)],
        [numpy_helper.from_array(data.astype("f"), name) for name, data in (weights or {}).items()],
    )
    return helper.make_model(graph, opset_imports=IMPORTS, ir_version=8, functions=functions)


def step(op_type: str, index: int, *others: str, **settings: object) -> onnx.NodeProto:
    return helper.make_node(op_type, [f"v{index}", *others], [f"v{index + 1}"], **settings)


def many_functions(size: int) -> onnx.ModelProto:
    def define(name: str, *nodes: onnx.NodeProto) -> onnx.FunctionProto:
        return helper.make_function("local", name, ["v0"], [f"v{len(nodes)}"], nodes, IMPORTS)

    body = step("Tanh", 0), step("Shared", 1, domain="local")
    functions = [define("Shared", step("Relu", 0)), *(define(f"F{i}", *body) for i in range(size))]
    calls = [step(f"F{i}", i, domain="local") for i in range(size)]
    return model_of(calls, {"v0": "batch"}, functions=functions)


def wide_concat(size: int) -> onnx.ModelProto:
    nodes = [helper.make_node("Neg", [f"w{i}"], [f"row{i}"]) for i in range(size)]
    nodes.append(helper.make_node("Concat", [node.output[0] for node in nodes], ["rows"], axis=0))
    weights = {f"w{i}": np.full((1, 4), i) for i in range(size)}
    return model_of([*nodes, step("Concat", 0, "rows", axis=0)], {"v0": "batch"}, weights)


def one_name(size: int) -> onnx.ModelProto:
    return model_of([step("Tanh", i, name="same") for i in range(size)], {"v0": "batch"})


def many_symbols(size: int) -> onnx.ModelProto:
    inputs = {"v0": "batch"} | {f"x{i}": f"rows{i}" for i in range(size)}
    return model_of([step("Concat", i, f"x{i}", axis=0) for i in range(size)], inputs)


def stacked_folds(size: int) -> onnx.ModelProto:
    nodes = [step("Mul", i, "factor") if i % 2 else step("Transpose", i) for i in range(size)]
    nodes.append(helper.make_node("MatMul", ["x", f"v{size}"], ["y"]))
    weights = {"v0": np.random.default_rng(0).random((256, 256)), "factor": np.array(1.0001)}
    return model_of(nodes, {"x": "batch"}, weights, width=256)


def shared_weight(size: int) -> onnx.ModelProto:
    nodes = [step("MatMul", i, "w") for i in range(size)]
    return model_of(nodes, {"v0": "batch"}, {"w": np.eye(32)}, width=32)


SHAPES: dict[str, tuple[Callable[[int], onnx.ModelProto], int]] = {
    "Functions, each called once": (many_functions, 1000),
    "One Concat of constants": (wide_concat, 3000),
    "Nodes of one name": (one_name, 3000),
    "Inputs, each with its symbol": (many_symbols, 1000),
    "Transpose and Mul in turns": (stacked_folds, 100),
    "Readers of one weight": (shared_weight, 3000),
}


def cpu_seconds(tool: Path, command: str, model: Path, folder: Path) -> float:
    paths = {"IN": model, "OUT": folder / "out.onnx", "PAGE": folder / "page.html"}
    words = [paths.get(word, word) for word in command.split()]
    # A check that finds faults, and a refusal, take their time too.
    return measure(
        ["sh", "-c", '"$@"; test $? -le 1', "sh", tool, *words], 3, patience=5
    ).cpu_seconds


def rows(tool: Path, folder: Path) -> Iterator[list[str]]:
    for title, (make, size) in SHAPES.items():
        models = [cached(f"{make.__name__}_{n}.onnx", partial(make, n)) for n in (size, 10 * size)]
        growth = {}
        for command in COMMANDS:
            small, large = (cpu_seconds(tool, command, model, folder) for model in models)
            growth[command.split()[0]] = large / small
            print(f"{title}: {command}: {small:.3f} s, {large:.3f} s", file=sys.stderr)
        worst = max(growth, key=growth.__getitem__)
        median = float(np.median(list(growth.values())))
        yield [title, f"{size:,}", format_ratio(median, 1), f"{growth[worst]:.0f} x, `{worst}`"]


def main() -> None:
    tool = release_build(TOOL) / TOOL
    print(machine(), end="\n\n")
    with scratch_folder() as folder:
        print_table(["Model", "From", "Median growth", "Most"], rows(tool, folder))


if __name__ == "__main__":
    main()
