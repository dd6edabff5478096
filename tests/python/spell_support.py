"""The harness of the decompositions' tests: a model of one node, before and after."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

import onnxgraph
from rule_support import operators
from support import assert_close, run_model

RUNTIME = "com.microsoft"


@dataclass
class Constant:
    data: Any


@dataclass
class Sample:
    model: onnx.ModelProto
    feeds: dict[str, Any]
    outputs: list[Any]  # by ONNX Runtime, unless they were given


def floats(*shape, seed=0):
    return np.random.default_rng((seed, *shape)).standard_normal(shape, np.float32)


def integers(dtype, *shape):
    limits = np.iinfo(dtype)
    return np.random.default_rng(shape).integers(limits.min, limits.max, shape, dtype, True)


def declared(name, array, free=()):
    """Free axes of one size share a symbol. An axis of size 1 stays, since it may broadcast."""
    shape = [f"size{n}" if axis in free and n != 1 else n for axis, n in enumerate(array.shape)]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape)


def one_node(op_type, *operands, at=17, domain="", outputs=1, free=(0,), gives=None, **settings):
    """Operands are arrays, Constants or None. `outputs` is a count, or the ports that are used.

    `at` is the opset, and the axes in `free` are symbolic.
    """
    ports = range(outputs) if isinstance(outputs, int) else outputs
    names = ["" if operand is None else f"x{i}" for i, operand in enumerate(operands)]
    results = [f"y{port}" if port in ports else "" for port in range(max(ports) + 1)]
    node = helper.make_node(op_type, names, results, "subject", domain=domain, **settings)
    graph = helper.make_graph([node], "one", [], [])
    feeds = {}
    for name, operand in zip(names, operands, strict=True):
        if isinstance(operand, Constant):
            graph.initializer.append(numpy_helper.from_array(np.asarray(operand.data), name))
        elif name:
            feeds[name] = operand
            graph.input.append(declared(name, operand, free))
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in results if name)
    imports = [helper.make_opsetid("", at), *[helper.make_opsetid(domain, 1)] * bool(domain)]
    model = helper.make_model(graph, opset_imports=imports, ir_version=11)
    arrays = gives or list(run_model(model, feeds).values())
    for value, array in zip(model.graph.output, arrays, strict=True):
        value.CopyFrom(declared(value.name, array))
        for dim in value.type.tensor_type.shape.dim:
            dim.Clear()
    return Sample(model, feeds, arrays)


def spelled(model, **target):
    ours = onnxgraph.from_onnx(model)
    ours.convert(standard_only=True, **target)
    result = ours.to_onnx()
    onnx.checker.check_model(result, full_check=True)
    assert (result.graph.input, result.graph.output) == (model.graph.input, model.graph.output)
    assert not set(target.get("without", ())) & set(operators(result))
    return result


def assert_spelled(sample, opset=11, tolerance=1e-5, **target):
    result = spelled(sample.model, opset=opset, **target)
    assert_close(list(run_model(result, sample.feeds).values()), sample.outputs, tolerance)
    return result
