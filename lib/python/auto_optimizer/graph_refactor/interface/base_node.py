"""The elements of a graph.

Each stands on a handle of `onnxgraph`; one outside any graph, on a handle in a model of its own.
Scripts keep and edit the lists, dicts and arrays that an element gives them, so those are real
ones. A list writes through at once. A dict or array cannot, and the graph stores it before use.
"""

from __future__ import annotations

import functools
import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

import onnxgraph
from onnxgraph._arrays import plain_array
from onnxgraph._lists import WatchedList
from onnxgraph._messages import holds_message

from . import _attributes

if TYPE_CHECKING:
    from typing_extensions import Self

    from .base_graph import BaseGraph


def scratch_graph() -> onnxgraph.Graph:
    """Return the empty graph of a new model."""
    return onnxgraph.Model(opset=0).graph


def _release(items: WatchedList[Any] | None) -> None:
    """Leave a list that has been replaced to whoever still holds it."""
    if items is not None:
        items.on_change = None


class BaseNode:
    """An operator, an initializer or a placeholder."""

    _item: Any
    _graph: BaseGraph | None = None

    @classmethod
    def _wrap(cls, item: object) -> Self:
        element = cls.__new__(cls)
        element._item = item
        return element

    @property
    def name(self) -> str:
        """The label. No edge follows a change."""
        name: str = self._item.name
        return name

    @name.setter
    def name(self, name: str) -> None:
        if self._graph is None:
            self._item.name = name
        else:
            self._graph._rename(self, name)

    @property
    def op_type(self) -> str:
        """The operator, or "Initializer" or "PlaceHolder"."""
        raise NotImplementedError

    def _store(self) -> None:
        """Write what may have been edited in place into the model."""

    def _reload(self) -> None:
        """Catch up with an edit that was made in the model."""

    def _arguments(self) -> tuple[Any, ...]:
        """Return what the constructor needs to make an equal element."""
        raise NotImplementedError

    def _content(self) -> object:
        return self._arguments()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, BaseNode):
            return NotImplemented
        return self is other or (
            (self.name, self.op_type) == (other.name, other.op_type)
            and self._content() == other._content()
        )

    def __hash__(self) -> int:
        return hash((self.name, self.op_type))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments()

    def __repr__(self) -> str:
        return f"{type(self).__name__}{self._arguments()!r}"


class Node(BaseNode):
    """An operator. `node[key]` is one of its attributes."""

    _item: onnxgraph.Node
    _inputs: WatchedList[str] | None = None
    _outputs: WatchedList[str] | None = None
    _attrs: dict[str, Any] | None = None
    _stored_attrs: dict[str, object]

    def __init__(
        self,
        name: str,
        op_type: str,
        inputs: Iterable[str] | None = None,
        outputs: Iterable[str] | None = None,
        attrs: Mapping[str, Any] | None = None,
        domain: str = "",
    ) -> None:
        self._item = new_node(scratch_graph(), name, op_type, inputs, outputs, domain)
        if attrs:
            self.attrs = attrs

    @property
    def op_type(self) -> str:
        """The operator."""
        return self._item.op_type

    @property
    def domain(self) -> str:
        """The operator's domain."""
        return self._item.domain

    @domain.setter
    def domain(self, domain: str) -> None:
        self._item.domain = domain

    @property
    def inputs(self) -> list[str]:
        """The values that it reads; "" is an omitted one."""
        if self._inputs is None:
            self._inputs = WatchedList(self._item.inputs, functools.partial(self._wire, "inputs"))
        return self._inputs

    @inputs.setter
    def inputs(self, values: Iterable[str]) -> None:
        if values is not self._inputs:
            self._item.inputs = values
            _release(self._inputs)
            self._inputs = None

    @property
    def outputs(self) -> list[str]:
        """The values that it produces."""
        if self._outputs is None:
            wire = functools.partial(self._wire, "outputs")
            self._outputs = WatchedList(self._item.outputs, wire)
        return self._outputs

    @outputs.setter
    def outputs(self, values: Iterable[str]) -> None:
        if values is not self._outputs:
            self._item.outputs = values
            _release(self._outputs)
            self._outputs = None

    def _wire(self, side: str, before: list[str], after: list[str]) -> None:
        ports = getattr(self._item, side)
        if len(before) != len(after):
            if after[:-1] == before:
                ports.append(after[-1])
            else:
                ports[:] = after
            return
        changed = [slot for slot, value in enumerate(after) if value != before[slot]]
        if len(changed) == 1:
            ports[changed[0]] = after[changed[0]]
        elif changed:
            ports[:] = after

    @property
    def attrs(self) -> dict[str, Any]:
        """The attributes. Those of the file read as numbers, bytes, lists and ONNX messages."""
        if self._attrs is None:
            self._attrs = self._read_attrs()
            if self._graph is not None:
                self._graph._watch(self)
        return self._attrs

    @attrs.setter
    def attrs(self, values: Mapping[str, Any]) -> None:
        if values is self._attrs:
            return
        values = dict(values)
        if self._attrs is None:
            self._stored_attrs = dict.fromkeys(self._item.attrs)
        self._attrs = values
        if self._graph is not None:
            self._graph._watch(self)
        # A subgraph reads values, which the index must know at once.
        if any(map(holds_message, values.values())):
            self._store()

    def _read_attrs(self) -> dict[str, Any]:
        attrs = self._item.attrs
        values = {name: _attributes.read(attrs.attribute(name)) for name in attrs}
        self._stored_attrs = {name: _attributes.fingerprint(values[name]) for name in values}
        return values

    def _store(self) -> None:
        if self._attrs is None:
            return
        for name in self._stored_attrs.keys() - self._attrs.keys():
            _attributes.write(self._item, name, None)
            del self._stored_attrs[name]
        for name, value in self._attrs.items():
            fingerprint = _attributes.fingerprint(value)
            if self._stored_attrs.get(name) != fingerprint:
                try:
                    with self._item.graph.model.transaction():
                        _attributes.write(self._item, name, value)
                except (TypeError, OverflowError) as error:
                    raise type(error)(f"attribute {name!r} of {self.name!r}: {error}") from None
                self._stored_attrs[name] = fingerprint

    def _reload_edges(self) -> None:
        """Catch up with rewiring, which reaches into subgraphs."""
        if self._inputs is not None:
            self._inputs.refill(self._item.inputs)
        if self._outputs is not None:
            self._outputs.refill(self._item.outputs)
        for name, value in (self._attrs or {}).items():
            if holds_message(value) and self._attrs is not None:
                current = _attributes.read(self._item.attrs.attribute(name))
                if _attributes.fingerprint(current) != self._stored_attrs[name]:
                    self._attrs[name] = current
                    self._stored_attrs[name] = _attributes.fingerprint(current)

    def _reload(self) -> None:
        if self._attrs is not None:
            self._attrs.clear()
            self._attrs.update(self._read_attrs())
        self._reload_edges()

    def __getitem__(self, key: str) -> Any:
        return self.attrs[key]

    def __setitem__(self, key: str, value: Any) -> None:
        if key not in self.attrs:
            warnings.warn(f"{self.name!r} had no attribute {key!r}; it is added", stacklevel=2)
        self.attrs[key] = value
        if holds_message(value):
            self._store()

    def __contains__(self, key: object) -> bool:
        return key in self.attrs

    def get_input_id(self, node_input: str) -> int:
        """Return the first input slot that holds a value. `RuntimeError` if none does."""
        return self._first_slot(self.inputs, node_input, "input")

    def get_output_id(self, output: str) -> int:
        """Return the first output slot that holds a value. `RuntimeError` if none does."""
        return self._first_slot(self.outputs, output, "output")

    def get_input_ids(self, node_input: str) -> list[int]:
        """Return all input slots that hold a value."""
        return [slot for slot, value in enumerate(self.inputs) if value == node_input]

    def _first_slot(self, values: list[str], value: str, noun: str) -> int:
        if value not in values:
            raise RuntimeError(f"{value!r} is not an {noun} of {self.name!r}")
        return values.index(value)

    def _arguments(self) -> tuple[Any, ...]:
        edges = list(self.inputs), list(self.outputs)
        return self.name, self.op_type, *edges, self.attrs, self.domain

    def _content(self) -> object:
        attrs = {
            name: value.tolist() if isinstance(value, np.ndarray) else value
            for name, value in self.attrs.items()
        }
        return self.inputs, self.outputs, attrs, self.domain


def new_node(
    graph: onnxgraph.Graph,
    name: str,
    op_type: str,
    inputs: Iterable[str] | None,
    outputs: Iterable[str] | None,
    domain: str,
) -> onnxgraph.Node:
    """Append a node with exactly these edges."""
    if not inputs and not outputs:
        return graph.add_node(op_type, name=name, domain=domain)
    # Scripts pass junk here for insert_node to overwrite: a bare string, or a dict.
    edges = ([side] if isinstance(side, str) and side else side or () for side in (inputs, outputs))
    return graph.add_node(op_type, *edges, name=name, domain=domain)


class Initializer(BaseNode):
    """A constant."""

    _item: onnxgraph.Tensor
    _array: NDArray[Any] | None = None
    _is_callers = False

    def __init__(self, name: str, value: ArrayLike | None = None) -> None:
        array = as_value(value)
        self._item = scratch_graph().add_initializer("unnamed", array)
        self._item.name = name
        self._link(array)

    @property
    def op_type(self) -> str:
        """Always "Initializer"."""
        return "Initializer"

    @property
    def value(self) -> NDArray[Any]:
        """The data. An array from the file is read-only; one that was assigned stays linked."""
        if self._array is None:
            array = self._item.numpy()
            # numpy lets a view be made writable again unless its base is locked too.
            for each in (array, array.base):
                if isinstance(each, np.ndarray):
                    each.flags.writeable = False
            self._array = array.view()
        return self._array

    @value.setter
    def value(self, value: ArrayLike) -> None:
        array = as_value(value)
        if self._item.is_sparse and self._graph is not None:
            self._graph._make_dense(self)
        self._item.set(array)
        self._link(array)

    def _link(self, array: NDArray[Any]) -> None:
        self._array, self._is_callers = array, True
        if self._graph is not None:
            self._graph._watch(self)

    def _store(self) -> None:
        if self._is_callers and self._array is not None:
            self._item.set(self._array)

    def _reload(self) -> None:
        if self._is_callers and self._array is not None:
            stored = _attributes.fingerprint(self._item.numpy())
            if stored == _attributes.fingerprint(self._array):
                return
        self._array, self._is_callers = None, False

    def _arguments(self) -> tuple[Any, ...]:
        return self.name, self.value

    def _content(self) -> object:
        value = self.value
        return (
            value.dtype,
            value.shape,
            value.tolist() if value.dtype == object else value.tobytes(),
        )


def as_value(value: ArrayLike | None) -> NDArray[Any]:
    """Return the array itself, or one made by numpy's rules."""
    return plain_array([] if value is None else value)


class PlaceHolder(BaseNode):
    """A graph input, a graph output or the type of an inner value."""

    _item: onnxgraph.Type
    _shape: WatchedList[int | str] | None = None

    def __init__(
        self,
        name: str,
        dtype: DTypeLike | None = np.int64,
        shape: Iterable[int | str | None] | None = None,
    ) -> None:
        self._item = scratch_graph().add_input("unnamed", dtype)
        self._item.name = name
        if shape is not None:
            self.shape = shape

    @property
    def op_type(self) -> str:
        """Always "PlaceHolder"."""
        return "PlaceHolder"

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """The element type; None if it is unknown or this is not a tensor."""
        return None if self._item.kind == onnxgraph.TypeKind.MAP else self._item.dtype

    @dtype.setter
    def dtype(self, dtype: DTypeLike) -> None:
        self._item.dtype = dtype

    @property
    def shape(self) -> list[int | str]:
        """Numbers and symbols, with "" for unknown. A scalar and an unknown rank are both []."""
        if self._shape is None:
            self._shape = WatchedList(self._read_shape(), lambda _, after: self._write_shape(after))
        return self._shape

    @shape.setter
    def shape(self, shape: Iterable[int | str | None] | None) -> None:
        if shape is not None and shape is self._shape:
            return
        dimensions = None if shape is None else list(shape)
        if dimensions is not None and -1 in dimensions:
            warnings.warn(f"-1 in the shape of {self.name!r} becomes the symbol '-1'", stacklevel=2)
        self._write_shape(dimensions)
        _release(self._shape)
        self._shape = None

    def _read_shape(self) -> list[int | str]:
        return ["" if size is None else size for size in self._item.shape or ()]

    def _write_shape(self, shape: Iterable[int | str | None] | None) -> None:
        self._item.shape = None if shape is None else ["-1" if n == -1 else n for n in shape]

    def _reload(self) -> None:
        if self._shape is not None:
            self._shape.refill(self._read_shape())

    def _arguments(self) -> tuple[Any, ...]:
        return self.name, self.dtype, None if self._item.shape is None else self._read_shape()
