"""Prepare a model so that ONNX Runtime's results can be compared.

Its CPU provider computes a run of float16 nodes in float32 and rounds only at the end, which hides
overflow, and it has few bfloat16 kernels. It does obey a Cast. So each such node is put between
Casts: it computes in float32, and its outputs are rounded to the type that the model gives them.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from .._attribute import AttributeKind
from .._check import FaultKind
from .._dtypes import dtype_code
from .._errors import GraphError
from .._graph import Graph
from .._model import Model
from .._node import Node
from .._type import TypeKind

HALF_TYPES = ("float16", "bfloat16")


def subgraphs(node: Node) -> Iterator[Graph]:
    for name in node.attrs:
        attribute = node.attrs.attribute(name)
        if attribute.kind == AttributeKind.GRAPH and not attribute.reference:
            yield attribute.value


def all_graphs(graph: Graph) -> Iterator[Graph]:
    yield graph
    for node in graph:
        for subgraph in subgraphs(node):
            yield from all_graphs(subgraph)


def tensor_types(graph: Graph) -> dict[str, str]:
    """Return the element type of each declared or constant value; "" for one that is no tensor."""
    types = {tensor.name: tensor.dtype.name for tensor in graph.initializers}
    for declared in itertools.chain(graph.value_info, graph.inputs, graph.outputs):
        if declared.kind == TypeKind.TENSOR and declared.dtype is not None:
            types[declared.name] = declared.dtype.name
        elif declared.kind not in (TypeKind.TENSOR, TypeKind.UNKNOWN):
            types[declared.name] = ""
    return types


def seed_random_nodes(model: Model) -> int:
    """Make the n-th random node of any model draw the same numbers. Return how many were seeded."""
    count = 0
    for graph in all_graphs(model.graph):
        for node in graph:
            schema = node.schema
            kind = schema.attrs.get("seed") if schema else None
            if kind == AttributeKind.FLOAT and "seed" not in node.attrs:
                count += 1
                node.attrs["seed"] = float(count)
    return count


def round_at_every_node(model: Model, typed: Model) -> set[str]:
    """Edit a model without functions, given a copy with inferred types. Return its half types."""
    found: set[str] = set()
    _round_graph(model.graph, typed.graph, {}, found)
    # The Casts would also mend a node whose inputs do not agree, which no runtime accepts.
    for fault in typed.check(strict=True) if found else ():
        if fault.kind == FaultKind.TYPE:
            raise GraphError(fault.message)
    return found


def _round_graph(graph: Graph, typed: Graph, outer: dict[str, str], found: set[str]) -> None:
    types = outer | tensor_types(typed)
    found.update(set(HALF_TYPES) & set(types.values()))
    widened: dict[str, str] = {}
    for node, twin in zip(graph, typed, strict=True):
        inner = list(zip(subgraphs(node), subgraphs(twin), strict=True))
        for subgraph, typed_subgraph in inner:
            _round_graph(subgraph, typed_subgraph, types, found)
        if not found or inner or not _computes(node, types):
            continue
        for port, value in enumerate(node.inputs):
            if types.get(value) in HALF_TYPES:
                if value not in widened:
                    widened[value] = graph.new_value_name(f"{value}_widened")
                    add_cast(graph, value, widened[value], "float32")
                node.inputs[port] = widened[value]
        for port, value in enumerate(node.outputs):
            if types.get(value) in HALF_TYPES:
                node.outputs[port] = graph.new_value_name(f"{value}_unrounded")
                add_cast(graph, node.outputs[port], value, types[value])
                _widen_type_attributes(node, types[value])


def _computes(node: Node, types: dict[str, str]) -> bool:
    """The others convert by themselves, or put tensors in containers, whose types must stay."""
    if any(node.is_op(op_type) for op_type in ("Cast", "CastLike", "BitCast", "Constant")):
        return False
    return all(types.get(value) != "" for value in (*node.inputs, *node.outputs))


def _widen_type_attributes(node: Node, dtype: str) -> None:
    for name in ("dtype", "output_dtype", "output_datatype"):
        if node.attrs.get(name) == dtype_code(dtype):
            node.attrs[name] = dtype_code("float32")
    if node.is_op("ConstantOfShape"):
        node.attrs["value"] = node.attrs["value"].numpy().astype("float32")


def add_cast(graph: Graph, source: str, target: str, dtype: str) -> None:
    graph.add_node("Cast", [source], [target], name=target, attrs={"to": dtype_code(dtype)})
