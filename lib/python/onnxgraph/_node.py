"""Nodes and their ports."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from . import _attribute, _function, _graph
from ._handle import Handle, MetadataField, Text, Transaction
from ._lists import LiveList
from ._lock import Locking
from ._native import Pointer, check, checked, decode, encode, encode_all, lib
from ._schema import Schema, read_schema
from ._tensor import Tensor


class _Side(NamedTuple):
    length: Callable[..., int]
    get: Callable[..., Pointer]
    set: Callable[..., int]
    add: Callable[..., int]
    insert: Callable[..., int]
    remove: Callable[..., int]


_INPUTS = _Side(
    lib.og_node_input_count,
    lib.og_node_input,
    lib.og_node_set_input,
    lib.og_node_add_input,
    lib.og_node_insert_input,
    lib.og_node_remove_input,
)
_OUTPUTS = _Side(
    lib.og_node_output_count,
    lib.og_node_output,
    lib.og_node_set_output,
    lib.og_node_add_output,
    lib.og_node_insert_output,
    lib.og_node_remove_output,
)


class Ports(Locking, LiveList[str]):
    """A node's inputs or outputs, as a live list of value names. "" is an omitted port."""

    def __init__(self, node: Node, side: _Side) -> None:
        self._node = node
        self._root = node._root
        self._side = side

    def __len__(self) -> int:
        return self._side.length(self._node._c)

    def _transaction(self) -> Transaction:
        return Transaction(self._root)

    def _at(self, index: int) -> str:
        return decode(self._side.get(self._node._c, index))

    def _set_at(self, index: int, item: str) -> None:
        check(self._side.set(self._node._c, index, encode(item)))

    def _insert_at(self, index: int, item: str) -> None:
        check(self._side.insert(self._node._c, index, encode(item)))

    def _delete_at(self, index: int) -> None:
        check(self._side.remove(self._node._c, index))

    def append(self, value: str) -> None:
        check(self._side.add(self._node._c, encode(value)))

    def _assign(self, items: Iterable[str]) -> None:
        names, node, length = encode_all(items), self._node._c, len(self)
        if length == 0 and len(names) == 1:
            check(self._side.add(node, names[0]))
            return
        with self._transaction():
            for index in reversed(range(len(names), length)):
                self._side.remove(node, index)
            for index, name in enumerate(names[:length]):
                self._side.set(node, index, name)
            for name in names[length:]:
                self._side.add(node, name)


class Node(Handle):
    """One use of an operator. A removed node can still be read, edited and put back."""

    __slots__ = ()

    name = Text(lib.og_node_name, lib.og_node_set_name, "The name; in a file, maybe empty.")
    op_type = Text(lib.og_node_op_type, lib.og_node_set_op_type, "The operator.")
    domain = Text(lib.og_node_domain, lib.og_node_set_domain, "The operator's domain.")
    overload = Text(lib.og_node_overload, lib.og_node_set_overload, "The function's overload.")
    doc = Text(lib.og_node_doc, lib.og_node_set_doc, "The doc string.")
    metadata = MetadataField(
        lib.og_node_metadata_key, lib.og_node_get_metadata, lib.og_node_set_metadata
    )

    @property
    def label(self) -> str:
        """What messages call it: its name, or else its first output."""
        return decode(lib.og_node_label(self._c))

    @property
    def graph(self) -> _graph.Graph:
        """The graph that the node is in, or was removed from."""
        return _function.wrap_graph(lib.og_node_graph(self._c), self._root)

    @property
    def is_removed(self) -> bool:
        """Whether an edit or a rollback took it out of its graph."""
        return bool(lib.og_node_is_removed(self._c))

    @property
    def function(self) -> _function.Function | None:
        """The function that the node calls, or None for an ordinary operator."""
        return _function.Function._optional(lib.og_node_function(self._c), self._root)

    @property
    def schema(self) -> Schema | None:
        """What its operator takes and gives at the opset in force, or None if that is not known."""
        return read_schema(lib.og_node_schema(self._c), self.op_type, self.domain)

    @property
    def inputs(self) -> Ports:
        """The values that it reads, as a live list."""
        return Ports(self, _INPUTS)

    @inputs.setter
    def inputs(self, values: Iterable[str]) -> None:
        self.inputs._assign(values)

    @property
    def outputs(self) -> Ports:
        """The values that it produces, as a live list. No reader follows a change."""
        return Ports(self, _OUTPUTS)

    @outputs.setter
    def outputs(self, values: Iterable[str]) -> None:
        self.outputs._assign(values)

    @property
    def attrs(self) -> _attribute.Attributes:
        """The attributes, as a live mapping."""
        return _attribute.NodeAttributes(self)

    @attrs.setter
    def attrs(self, values: Mapping[str, Any]) -> None:
        self.attrs._assign(values)

    def is_op(self, op_type: str) -> bool:
        """Return whether it is this operator of the default domain."""
        return bool(lib.og_node_is(self._c, encode(op_type)))

    def producer(self, port: int = 0) -> Node | None:
        """Return the node that produces an input, or None."""
        return Node._optional(lib.og_node_producer(self._c, self._input(port)), self._root)

    def first_reader(self, port: int = 0) -> Node | None:
        """Return the first node that reads an output, or None."""
        return Node._optional(lib.og_node_first_reader(self._c, self._output(port)), self._root)

    def constant(self, port: int) -> Tensor | None:
        """Return the initializer or Constant behind an input, or None. Others may share it."""
        return Tensor._optional(lib.og_node_constant(self._c, self._input(port)), self._root)

    def own_constant(self, port: int) -> Tensor:
        """Return the constant behind an input, to change; a copy if others share it."""
        return Tensor(checked(lib.og_node_own_constant(self._c, self._input(port))), self._root)

    def set_axes(self, axes: Iterable[int]) -> None:
        """Set `axes` as the opset wants it: as an attribute or an input. Wire input 0 first."""
        axes = list(axes)
        check(lib.og_node_set_axes(self._c, axes, len(axes)))

    def _input(self, port: int) -> int:
        return port if port >= 0 else self.inputs._position(port)

    def _output(self, port: int) -> int:
        return port if port >= 0 else self.outputs._position(port)

    def __repr__(self) -> str:
        operator = f"{self.domain}.{self.op_type}" if self.domain else self.op_type
        state = ", removed" if self.is_removed else ""
        return (
            f"<Node {self.name!r}: {repr(operator)[1:-1]} {self.inputs} -> {self.outputs}{state}>"
        )
