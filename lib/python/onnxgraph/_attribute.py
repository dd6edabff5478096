"""Attributes: one as a handle, and those of a node or function as a mapping of Python values."""

from __future__ import annotations

import enum
import numbers
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from . import _graph, _messages
from ._handle import Handle, LiveMapping, Text, Transaction
from ._lists import WatchedList
from ._lock import holding
from ._native import Pointer, check, checked, decode, encode, ffi, lib, read_strings, string_array
from ._tensor import Tensor
from ._type import Type

if TYPE_CHECKING:
    from ._node import Node


class AttributeKind(enum.IntEnum):
    """What an attribute holds. The numbers are ONNX's own."""

    UNDEFINED = lib.OG_ATTR_UNDEFINED
    FLOAT = lib.OG_ATTR_FLOAT
    INT = lib.OG_ATTR_INT
    STRING = lib.OG_ATTR_STRING
    TENSOR = lib.OG_ATTR_TENSOR
    GRAPH = lib.OG_ATTR_GRAPH
    FLOATS = lib.OG_ATTR_FLOATS
    INTS = lib.OG_ATTR_INTS
    STRINGS = lib.OG_ATTR_STRINGS
    TENSORS = lib.OG_ATTR_TENSORS
    GRAPHS = lib.OG_ATTR_GRAPHS
    SPARSE_TENSOR = lib.OG_ATTR_SPARSE_TENSOR
    SPARSE_TENSORS = lib.OG_ATTR_SPARSE_TENSORS
    TYPE = lib.OG_ATTR_TYPE
    TYPES = lib.OG_ATTR_TYPES


Kind = AttributeKind
_ITEM_OF = {kind: Kind.__members__[kind.name[:-1]] for kind in Kind if kind.name.endswith("S")}
_LIST_OF = {single: plural for plural, single in _ITEM_OF.items()}
_RANK_OF = {Kind.INT: 0, Kind.FLOAT: 0, Kind.INTS: 1, Kind.FLOATS: 1}


def _single_kind(value: object) -> AttributeKind | None:
    if isinstance(value, str | bytes):
        return Kind.STRING
    if isinstance(value, numbers.Real):
        return Kind.INT if isinstance(value, numbers.Integral) else Kind.FLOAT
    if type(value).__name__ in ("bool", "bool_"):  # numpy's, which is not a number
        return Kind.INT
    if isinstance(value, Tensor):
        return Kind.SPARSE_TENSOR if value.is_sparse else Kind.TENSOR
    if isinstance(value, _graph.Graph):
        return Kind.GRAPH
    if isinstance(value, Type):
        return Kind.TYPE
    return Kind.TENSOR if hasattr(value, "__array__") else None


def _classify(value: Any, current: AttributeKind) -> tuple[AttributeKind, list[Any]]:
    """Return the kind that a value calls for, and its items."""
    # `attrs["pads"] = array` must not turn numbers into a tensor, which runtimes refuse.
    if _RANK_OF.get(current, -1) == getattr(value, "ndim", None) and hasattr(value, "tolist"):
        value = value.tolist()
    kind = _single_kind(value)
    if kind is not None:
        items = [value]
    elif isinstance(value, Iterable) and not isinstance(value, Mapping):
        items = list(value)
        kinds = {_single_kind(item) for item in items}
        if not items:
            return current if current in _ITEM_OF else Kind.INTS, items
        kind = Kind.FLOAT if kinds == {Kind.INT, Kind.FLOAT} else kinds.pop()
        if kind is None or not kinds <= ({Kind.INT, kind} if kind == Kind.FLOAT else {kind}):
            raise TypeError("the items of an attribute must be of one kind, and not lists")
        kind = _LIST_OF[kind]
    else:
        raise TypeError(f"an attribute cannot hold a {type(value).__name__}")
    # `attrs["alpha"] = 1` must not turn a float attribute into one that runtimes refuse.
    if (kind, current) in ((Kind.INT, Kind.FLOAT), (Kind.INTS, Kind.FLOATS)):
        kind = current
    return kind, items


class Attribute(Handle):
    """One attribute, for what its value alone does not tell."""

    __slots__ = ()

    doc = Text(lib.og_attr_doc, lib.og_attr_set_doc, "The doc string.")

    @property
    def name(self) -> str:
        """The attribute's name."""
        return decode(lib.og_attr_name(self._c))

    @property
    def kind(self) -> AttributeKind:
        """What it holds."""
        return Kind(lib.og_attr_get_kind(self._c))

    @property
    def reference(self) -> str | None:
        """In a function body, the function's attribute whose value this one takes."""
        return decode(lib.og_attr_reference(self._c)) or None

    def set_reference(self, name: str, kind: AttributeKind) -> None:
        """Make it take the value of the enclosing function's attribute `name`."""
        check(lib.og_attr_set_reference(self._c, kind, encode(name)))

    def append(self) -> Any:
        """Add a blank item to a list of tensors, graphs or types, and return it to fill in."""
        check(lib.og_attr_append(self._c))
        return self._item(_ITEM_OF[self.kind], lib.og_attr_count(self._c) - 1)

    @property
    def value(self) -> Any:
        """The value, as `Attributes` describes it. None for a reference or with no kind."""
        kind = self.kind
        if kind == Kind.UNDEFINED or self.reference:
            return None
        single = _ITEM_OF.get(kind, kind)
        count = lib.og_attr_count(self._c)
        items: list[Any]
        if single in (Kind.INT, Kind.FLOAT):
            getter = lib.og_attr_ints if single == Kind.INT else lib.og_attr_floats
            items = ffi.unpack(checked(getter(self._c, ffi.NULL)), count)
        elif single == Kind.STRING:
            items = read_strings(lib.og_attr_string, self._c, count)
            try:
                items = [item.decode() for item in items]
            except UnicodeDecodeError:
                return self._shaped(items)
        else:
            items = [self._item(single, index) for index in range(count)]
        return self._shaped(items)

    @value.setter
    def value(self, value: Any) -> None:
        kind, items = _classify(value, self.kind)
        if kind == Kind.INT:
            check(lib.og_attr_set_int(self._c, int(items[0])))
        elif kind == Kind.FLOAT:
            check(lib.og_attr_set_float(self._c, items[0]))
        elif kind == Kind.INTS:
            check(lib.og_attr_set_ints(self._c, list(map(int, items)), len(items)))
        elif kind == Kind.FLOATS:
            check(lib.og_attr_set_floats(self._c, items, len(items)))
        elif kind == Kind.STRING:
            strings, lengths = string_array(items)
            check(lib.og_attr_set_string(self._c, strings[0], lengths[0]))
        elif kind == Kind.STRINGS:
            check(lib.og_attr_set_strings(self._c, *string_array(items), len(items)))
        else:
            with Transaction(self._root):
                check(lib.og_attr_reset(self._c, kind))
                for item in items:
                    blank = self.append() if kind in _ITEM_OF else self._item(kind, 0)
                    (blank._fill if isinstance(blank, _graph.Graph) else blank.set)(item)

    def _shaped(self, items: list[Any]) -> Any:
        if self.kind in _ITEM_OF:
            return WatchedList(items, self._edited)
        return items[0] if items else None

    def _edited(self, before: list[Any], after: list[Any]) -> None:
        # As with a dict, a list that has since been replaced is the caller's own. Floats are
        # compared by their text, so that NaN equals NaN.
        current = self.value
        if current == before or (self.kind == Kind.FLOATS and repr(current) == repr(before)):
            self.value = after
            list.__setitem__(after, slice(None), self.value)

    def _item(self, kind: AttributeKind, index: int) -> Any:
        if kind == Kind.GRAPH:
            return _graph.Graph(lib.og_attr_graph(self._c, index), self._root)
        if kind == Kind.TYPE:
            return Type(lib.og_attr_type(self._c, index), self._root)
        return Tensor(lib.og_attr_tensor(self._c, index), self._root)

    def __repr__(self) -> str:
        value = f"@{self.reference}" if self.reference else repr(self.value)
        return f"<Attribute {self.name!r}: {self.kind.name} {value}>"


class Attributes(LiveMapping[Any]):
    """The attributes of a node or function, as a live mapping from name to value.

    A value is an int, a float, a str (bytes where it is not UTF-8), a `Tensor`, a `Graph`, a
    `Type`, or a list of one of these; editing it edits the attribute. An array is stored as a
    tensor, unless it replaces numbers of its rank. A reference to a function's attribute reads as
    its `Attribute`.
    """

    def _pointers(self) -> list[Pointer]:
        raise NotImplementedError

    def _find(self, name: bytes) -> Pointer:
        raise NotImplementedError

    def _add(self, name: bytes, kind: int) -> Pointer:
        raise NotImplementedError

    def _remove(self, name: bytes) -> int:
        raise NotImplementedError

    def _keys(self) -> list[str]:
        return list(dict.fromkeys(decode(lib.og_attr_name(each)) for each in self._pointers()))

    def attribute(self, name: str) -> Attribute:
        """Return the attribute itself. `KeyError` if there is none."""
        pointer = self._find(encode(name))
        if not pointer:
            raise KeyError(name)
        return Attribute(pointer, self._handle._root)

    def add(self, name: str, kind: AttributeKind) -> Attribute:
        """Add or reset an attribute to a blank value of this kind, such as a graph to fill in."""
        return Attribute(checked(self._add(encode(name), kind)), self._handle._root)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and bool(self._find(encode(name)))

    def __getitem__(self, name: str) -> Any:
        attribute = self.attribute(name)
        return attribute if attribute.reference else attribute.value

    def __setitem__(self, name: str, value: Any) -> None:
        with Transaction(self._handle._root):
            attribute = self.attribute(name) if name in self else self.add(name, Kind.STRING)
            attribute.value = value

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        check(self._remove(encode(name)))


class NodeAttributes(Attributes):
    """The attributes of a node. It also takes an `Attribute` of any model, and onnx's messages."""

    _handle: Node

    def _pointers(self) -> list[Pointer]:
        node = self._handle._c
        return [lib.og_node_attr(node, index) for index in range(lib.og_node_attr_count(node))]

    def _find(self, name: bytes) -> Pointer:
        return lib.og_node_get_attr(self._handle._c, name)

    def _add(self, name: bytes, kind: int) -> Pointer:
        return lib.og_node_add_attr(self._handle._c, name, kind)

    def _remove(self, name: bytes) -> int:
        return int(lib.og_node_remove_attr(self._handle._c, name))

    def __setitem__(self, name: str, value: Any) -> None:
        if _messages.holds_message(value):
            value = _messages.attribute_from_onnx(value)
        if isinstance(value, Attribute):
            with holding(value._root):
                checked(lib.og_node_copy_attr(self._handle._c, encode(name), value._c))
        else:
            super().__setitem__(name, value)
