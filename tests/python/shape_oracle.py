"""Judging inferred shapes: by ONNX's node tests, by ONNX Runtime, and against onnx's inference."""

import copy
import math
import re
import warnings
from collections import Counter
from fractions import Fraction

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

from support import run_model


def dims_of(type_proto):
    """Numbers, symbols and None for unknown; None for an unknown rank."""
    tensor = type_proto.tensor_type
    if not tensor.HasField("shape"):
        return None
    return [
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param or None
        for dim in tensor.shape.dim
    ]


def shapes_of(graph):
    return {value.name: dims_of(value.type) for value in (*graph.value_info, *graph.output)}


def fully_typed(graph):
    """The values whose declaration would do for an output: a tensor needs a type and a rank."""
    return {
        value.name
        for value in (*graph.value_info, *graph.output)
        if value.type.WhichOneof("value") not in (None, "tensor_type")
        or (value.type.tensor_type.elem_type and dims_of(value.type) is not None)
    }


def without_shapes(model):
    """A copy that declares nothing but its inputs and the element types of its outputs."""
    model = copy.deepcopy(model)
    del model.graph.value_info[:]
    for value in model.graph.output:
        if value.type.HasField("tensor_type"):
            value.type.tensor_type.ClearField("shape")
    return model


def evaluate(dim, sizes):
    """The number that a dimension stands for; None if it depends on a symbol not in `sizes`."""
    if not isinstance(dim, str) or dim in sizes:
        return sizes.get(dim, dim)
    names = {"floor": math.floor, "min": min, "broadcast": lambda a, b: b if a == 1 else a}
    names |= {name: Fraction(size) for name, size in sizes.items()}
    if not set(re.findall(r"[A-Za-z_]\w*", dim)) <= set(names):
        return None
    return eval(dim, {"__builtins__": {}}, names)


def symbol_sizes(model, feeds):
    return {
        dim: size
        for value in model.graph.input
        if value.name in feeds
        for dim, size in zip(dims_of(value.type) or [], np.shape(feeds[value.name]), strict=False)
        if isinstance(dim, str)
    }


def runtime_shapes(model, feeds):
    """The shape of each declared tensor. ONNX Runtime refuses a wrong element type on loading."""
    probe = copy.deepcopy(model)
    graph = probe.graph
    tensors = [v for v in (*graph.value_info, *graph.output) if v.type.HasField("tensor_type")]
    for value in tensors:
        value.type.tensor_type.ClearField("shape")
    names = list(dict.fromkeys(value.name for value in tensors))
    for name in names:
        graph.node.append(helper.make_node("Shape", [name], [f"{name}:shape"]))
        graph.output.append(helper.make_tensor_value_info(f"{name}:shape", TensorProto.INT64, None))
    results = run_model(probe, feeds)
    return {name: results[f"{name}:shape"].tolist() for name in names}


def disagreements(model, feeds, actual):
    """The values whose declared shape is not the one in `actual`."""
    sizes = symbol_sizes(model, feeds)
    return {
        name: (dims, actual[name])
        for name, dims in shapes_of(model.graph).items()
        if dims is not None
        and (
            len(dims) != len(actual[name])
            or any(
                evaluate(dim, sizes) not in (None, size)
                for dim, size in zip(dims, actual[name], strict=True)
            )
        )
    }


def resolved_count(model, feeds):
    """How many dimensions are numbers, or follow from the symbols of the inputs."""
    sizes = symbol_sizes(model, feeds)
    shapes = shapes_of(model.graph).values()
    return sum(evaluate(dim, sizes) is not None for dims in shapes for dim in dims or [])


def infer(model, **options):
    # The benchmark runs the command instead, and has no package.
    import onnxgraph

    loaded = onnxgraph.from_onnx(model)
    loaded.infer_shapes(**options)
    return loaded.to_onnx(unsorted=True)


def infer_with_onnx(model):
    try:
        return onnx.shape_inference.infer_shapes(model, data_prop=True)
    except onnx.shape_inference.InferenceError:
        return model


def node_tests():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return collect_testcases(None)


def as_array(value):
    if isinstance(value, TensorProto):
        return numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.ndarray | np.generic) else None


def untyped_model(case, constant_inputs):
    model = copy.deepcopy(case.model)
    graph = model.graph
    del graph.value_info[:]
    for value in graph.output:
        value.ClearField("type")
    for value, data in list(zip(graph.input, case.data_sets[0][0], strict=True)):
        if constant_inputs and value.type.HasField("tensor_type"):
            tensor = graph.initializer.add()
            is_proto = isinstance(data, TensorProto)
            tensor.CopyFrom(data if is_proto else numpy_helper.from_array(np.asarray(data)))
            tensor.name = value.name
            if model.ir_version >= 4:
                graph.input.remove(value)
    return model


def judge(found, declared, value):
    """Whether a type is "wrong" for a test's expected value, "partial" or "exact"."""
    kind = found.WhichOneof("value")
    if kind is None:
        return "partial"
    if kind != declared.WhichOneof("value"):
        return "wrong"
    if kind != "tensor_type":
        items = value if kind == "sequence_type" else [] if value is None else [value]
        inner = getattr(found, kind).elem_type, getattr(declared, kind).elem_type
        return "wrong" if any(judge(*inner, item) == "wrong" for item in items) else "partial"
    dims, shape = dims_of(found), list(as_array(value).shape)
    dtype, wanted = found.tensor_type.elem_type, declared.tensor_type.elem_type
    if dtype not in (0, wanted) or (dims is not None and len(dims) != len(shape)):
        return "wrong"
    if any(
        isinstance(dim, int) and dim != size for dim, size in zip(dims or [], shape, strict=False)
    ):
        return "wrong"
    return "exact" if dtype and dims == shape else "partial"


def score_node_tests(cases, infer, constant_inputs):
    """Count the verdicts on the tests with only tensor outputs, and list the names under each."""
    names = {"wrong": [], "partial": [], "exact": []}
    counts = Counter()
    for case in cases:
        outputs = infer(untyped_model(case, constant_inputs)).graph.output
        declared = case.model.graph.output
        verdicts = {
            judge(found.type, wanted.type, value)
            for found, wanted, value in zip(outputs, declared, case.data_sets[0][1], strict=True)
        }
        verdict = next(verdict for verdict in names if verdict in verdicts)
        names[verdict].append(case.name)
        counts[verdict] += all(value.type.HasField("tensor_type") for value in declared)
    return counts, names
