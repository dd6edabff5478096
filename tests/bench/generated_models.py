"""Made-up models of a chosen size. Each call returns a path, and makes the file only once.

All are valid, and repeat one block. In a `stack`, it has exporter-style names: MatMul by a weight,
Add a bias, Relu, Mul, and a residual Add. The input is `input` and the output `output`.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from harness import CACHE

Fill = Callable[[TensorProto, int], None]


def stack(blocks: int, width: int, fill: Fill) -> onnx.ModelProto:
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", width])]
        for name in ("input", "output")
    ]
    model = helper.make_model(
        helper.make_graph([], "stack", ends[0], ends[1]),
        opset_imports=[helper.make_opsetid("", 17)],
        ir_version=8,
    )
    graph = model.graph

    def add_weight(name: str, *dims: int) -> str:
        tensor = graph.initializer.add(name=name, data_type=TensorProto.FLOAT, dims=dims)
        fill(tensor, width ** len(dims))
        return name

    def add_node(name: str, op_type: str, *inputs: str) -> str:
        output = f"{name}_output_0"
        graph.node.add(name=name, op_type=op_type, input=inputs, output=[output])
        return output

    value = "input"
    for block in range(blocks):
        scope = f"/model/layers.{block}"
        weight = add_weight(f"layers.{block}.weight", width, width)
        bias = add_weight(f"layers.{block}.bias", width)
        product = add_node(f"{scope}/MatMul", "MatMul", value, weight)
        biased = add_node(f"{scope}/Add", "Add", product, bias)
        active = add_node(f"{scope}/Relu", "Relu", biased)
        gated = add_node(f"{scope}/Mul", "Mul", active, biased)
        value = add_node(f"{scope}/Add_1", "Add", gated, value)
    graph.node[-1].output[0] = "output"
    return model


def four_bit_stack(blocks: int, width: int) -> onnx.ModelProto:
    model = stack(1, width, random_fill())
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    graph, random = model.graph, np.random.default_rng(0)
    del graph.node[:], graph.initializer[:]
    value, settings = "input", {"K": width, "N": width, "bits": 4, "block_size": 128}
    for block in range(blocks):
        weights = {
            f"levels{block}": random.integers(0, 256, (width, width // 128, 64), np.uint8),
            f"scales{block}": random.random((width, width // 128), np.float32) / 100,
            f"gain{block}": random.random(width, np.float32),
        }
        graph.initializer.extend(numpy_helper.from_array(a, name) for name, a in weights.items())
        levels, scales, gain = weights
        product, normal = f"product{block}", f"normal{block}"
        graph.node.append(
            helper.make_node(
                "MatMulNBits",
                [value, levels, scales],
                [product],
                domain="com.microsoft",
                **settings,
            )
        )
        graph.node.append(helper.make_node("LayerNormalization", [product, gain], [normal]))
        value = normal
    graph.node[-1].output[0] = "output"
    return model


def random_fill() -> Fill:
    random = np.random.default_rng(0)

    def fill(tensor: TensorProto, count: int) -> None:
        tensor.raw_data = ((random.random(count, np.float32) - 0.5) / 1000).tobytes()

    return fill


def cached(name: str, make: Callable[[], onnx.ModelProto]) -> Path:
    path = CACHE / "generated" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(f".{os.getpid()}")
        with unfinished.open("wb") as file:
            file.write(make().SerializeToString())
            # Otherwise the write-back would compete with the first measurements.
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    return path


def heavy_weights() -> Path:
    """1 GiB of weights in one file, and 1,280 nodes of which 256 are Relu."""
    return cached("heavy_weights.onnx", lambda: stack(256, 1024, random_fill()))


def heavy_four_bits() -> Path:
    """1 GiB of 4-bit weights in 128 MatMulNBits nodes, each before a LayerNormalization."""
    return cached("heavy_four_bits.onnx", lambda: four_bit_stack(128, 4096))


def many_nodes(nodes: int = 100_000) -> Path:
    """A fifth of the nodes are Relu. 100,000 come with 40,000 initializers, in 15 MB."""
    return cached(f"nodes_{nodes}.onnx", lambda: stack(nodes // 5, 4, random_fill()))


def derived_weight(rows: int, columns: int, *steps: str) -> Path:
    """One MatMul, by a stored weight after these steps: "Transpose", or "Mul" by a number."""

    def make() -> onnx.ModelProto:
        nodes = [
            helper.make_node(step, [f"w{index}", *["half"] * (step == "Mul")], [f"w{index + 1}"])
            for index, step in enumerate(steps)
        ]
        nodes.append(helper.make_node("MatMul", ["input", f"w{len(steps)}"], ["output"]))
        sizes = (columns, rows) if steps.count("Transpose") % 2 else (rows, columns)
        ends = [
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size])]
            for name, size in zip(("input", "output"), sizes, strict=True)
        ]
        half = helper.make_tensor("half", TensorProto.FLOAT, [], [0.5])
        graph = helper.make_graph(nodes, "derived", ends[0], ends[1], [half])
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        weight = model.graph.initializer.add(name="w0", data_type=TensorProto.FLOAT)
        weight.dims.extend([rows, columns])
        random_fill()(weight, rows * columns)
        return model

    return cached(f"{'_'.join(steps).lower()}_{rows}x{columns}.onnx", make)


def external_weights(folder: Path) -> Path:
    """Make, in `folder`, a model of 640 nodes whose 8 GiB of weights are a sparse data file."""
    data = folder / "external.onnx.data"
    size = 0

    def fill(tensor: TensorProto, count: int) -> None:
        nonlocal size
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in {"location": data.name, "offset": size, "length": 4 * count}.items():
            tensor.external_data.add(key=key, value=str(value))
        size += 4 * count

    path = data.with_suffix("")
    path.write_bytes(stack(128, 4096, fill).SerializeToString())
    with data.open("wb") as file:
        file.truncate(size)
    return path
