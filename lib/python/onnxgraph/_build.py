"""Python's values as the operands of `og_graph_build`."""

from __future__ import annotations

import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from . import _attribute, _graph, _messages, _model, _node
from ._dtypes import dtype_code
from ._errors import ArgumentError
from ._native import NULL, Pointer, checked, decode, decode_each, encode, ffi, lib
from ._passes import name_list
from ._tensor import Tensor
from ._type import Type

_OPERATOR = re.compile(r"\s*(?:([^\s:\[]+)::)?([^\s\[]*)")


class _Operands:
    """The operands of one node, and the memory that they point into."""

    def __init__(self, graph: _graph.Graph, op: str) -> None:
        self.graph = graph
        self.kept: list[Pointer] = []
        self.fields: list[dict[str, Any]] = []
        parts = _OPERATOR.match(op)
        domain, op_type = map(encode, parts.groups("") if parts else ("", op))
        # What a later opset added is known too, so that the library can say which one it needs.
        opsets = lib.og_graph_opset(graph._c, domain), lib.og_newest_opset(domain)
        found = (lib.og_schema_find(domain, op_type, opset) for opset in opsets)
        self.schemas = [schema for schema in found if schema]

    def add_input(self, value: Any) -> None:
        if isinstance(value, list | tuple) and value and all(map(_is_value, value)):
            for each in value:
                self.add_input(each)
        else:
            self.fields.append(self._input(value))

    def add_keyword(self, name: str, value: Any) -> None:
        if value is not None:
            fields = self._input(value) if self._is_input(name, value) else self._attr(name, value)
            self.fields.append({"name": self.text(name), **fields})

    def text(self, text: str | None) -> Pointer:
        return NULL if text is None else self._keep(ffi.new("char[]", encode(text)))

    def _attr_kind(self, name: str) -> int:
        kinds = (lib.og_schema_attr_kind(schema, encode(name)) for schema in self.schemas)
        return next(filter(None, kinds), 0)

    def _is_input(self, name: str, value: Any) -> bool:
        kind = self._attr_kind(name)
        if not kind:
            return any(name in _input_names(schema) for schema in self.schemas)
        if not isinstance(value, str) or kind in (lib.OG_ATTR_STRING, lib.OG_ATTR_STRINGS):
            return False
        is_defined = self.graph.value_flags(value) & _graph.ValueFlags.DEFINED
        return bool(is_defined) and not (kind == lib.OG_ATTR_INT and dtype_code(value))

    def _input(self, value: Any) -> dict[str, Any]:
        if value is None or _is_value(value):
            return {"value": self.text(self._value_name(value))}
        if isinstance(value, Tensor):
            if value._root is self.graph._root and value == self.graph.initializers.get(value.name):
                return {"value": self.text(value.name)}
            return self._carried(value)
        if isinstance(value, _attribute.Attribute) or _messages.holds_message(value):
            return self._carried(value)
        return self._array(value, adapts=True)

    def _value_name(self, value: str | Type | _node.Node | None) -> str:
        if value is None or isinstance(value, str):
            return value or ""
        if value._root is not self.graph._root:
            raise ArgumentError(f"{value!r} belongs to another model")
        return value.name if isinstance(value, Type) else value.outputs[0]

    def _attr(self, name: str, value: Any) -> dict[str, Any]:
        kind = self._attr_kind(name)
        if isinstance(value, type) or hasattr(value, "isnative"):  # np.float32, or an np.dtype
            from . import _arrays

            value = _arrays.onnx_dtype(value)
        if isinstance(value, str) and "\0" not in value:
            return {"texts": name_list([value], self.kept)[0]}
        is_array = hasattr(value, "__array__") and not isinstance(value, Tensor)
        if kind == lib.OG_ATTR_TENSOR and (is_array or isinstance(value, bool)):
            return self._array(value, adapts=False)
        if kind and is_array and hasattr(value, "tolist"):
            value = value.tolist()
        if kind and (isinstance(value, numbers.Real) or _holds_numbers(value)):
            return self._array(value, adapts=True, keeps_bools=False)
        return self._carried(value)

    def _array(self, value: Any, *, adapts: bool, keeps_bools: bool = True) -> dict[str, Any]:
        """Give plain numbers, which numpy's default types count as, or else a tensor."""
        if type(value) is float:
            return {"reals": self._keep(ffi.new("double[]", [value]))}
        import numpy as np

        from . import _arrays

        array = _arrays.plain_array(value)
        if array.dtype == object and not all(isinstance(x, str | bytes) for x in array.flat):
            raise TypeError(f"expected a value's name, numbers or an array, not {value!r}")
        if array.dtype == bool and not keeps_bools:
            array = array.astype(np.int64)
        if not adapts or array.dtype not in (np.int64, np.float64):
            return self._carried(array)
        # An empty list has no type of its own, and an integer fits the most ports.
        is_real = array.dtype == np.float64 and array.size > 0
        items = array.ravel() if array.size else np.zeros(1, np.int64)
        buffer = self._keep(ffi.from_buffer("double[]" if is_real else "int64_t[]", items))
        fields = {"reals" if is_real else "ints": buffer}
        if array.ndim:
            fields |= {"count": array.size, "is_list": True}
        if array.ndim > 1:
            fields |= {"dims": self._keep(ffi.new("int64_t[]", array.shape)), "rank": array.ndim}
        return fields

    def _carried(self, value: Any) -> dict[str, Any]:
        """Give anything else as an attribute of a scratch model."""
        carrier = _model.Model(0).graph.add_node("Carrier", attrs={"value": value})
        return {"attr": self._keep(carrier.attrs.attribute("value"))._c}

    def _keep(self, memory: Pointer) -> Pointer:
        self.kept.append(memory)
        return memory


def _is_value(value: object) -> bool:
    return isinstance(value, str | Type | _node.Node)


def _holds_numbers(value: object) -> bool:
    if not isinstance(value, list | tuple | range):
        return False
    return all(isinstance(item, numbers.Real) or _holds_numbers(item) for item in value)


def _input_names(schema: Pointer) -> list[str]:
    return decode_each(lambda of, index: lib.og_schema_port_name(of, lib.OG_BEFORE, index), schema)


def build(
    graph: _graph.Graph,
    op: str,
    inputs: Sequence[Any],
    keywords: Mapping[str, Any],
    name: str | None,
    before: _node.Node | None,
    outputs: int | str | Iterable[str] | None,
) -> str | tuple[str, ...]:
    """Add the node, and return its output, or its outputs if it has several."""
    text = encode(op)
    operands = _Operands(graph, op)
    for value in inputs:
        operands.add_input(value)
    for key, value in keywords.items():
        operands.add_keyword(key, value)

    options = ffi.new("og_build_options *", {"size": ffi.sizeof("og_build_options")})
    options.name = operands.text(name)
    options.before = NULL if before is None else before._c
    if isinstance(outputs, int):
        if outputs < 1:
            raise ArgumentError(f"a node needs an output, and outputs is {outputs}")
        options.output_count = outputs
    elif outputs is not None:
        names = [outputs] if isinstance(outputs, str) else outputs
        options.outputs, options.output_count = name_list(names, operands.kept)

    array = ffi.new("og_operand[]", operands.fields)
    first = checked(lib.og_graph_build(graph._c, text, array, len(array), options))
    node = lib.og_graph_get_prev_node(graph._c, first)
    results = decode_each(lib.og_node_output, node)
    return tuple(results) if len(results) > 1 else decode(first)
