"""Graphs: finding nodes and values, adding them, and surgery that keeps the graph whole."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _build, _match, _members, _model, _node
from ._errors import ArgumentError
from ._handle import Handle, MetadataField, Text, Transaction
from ._lock import holding
from ._native import (
    NULL,
    Pointer,
    check,
    checked,
    decode,
    encode,
    encode_optional,
    ffi,
    lib,
    name_array,
    take_list,
)
from ._tensor import Tensor
from ._type import Dimension, Type

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike


class ValueFlags(enum.IntFlag):
    """What a graph does with a value."""

    INPUT = lib.OG_VALUE_INPUT
    INITIALIZER = lib.OG_VALUE_INITIALIZER
    PRODUCED = lib.OG_VALUE_PRODUCED
    OUTER = lib.OG_VALUE_OUTER
    READ = lib.OG_VALUE_READ
    OUTPUT = lib.OG_VALUE_OUTPUT
    ANNOTATED = lib.OG_VALUE_ANNOTATED
    DEFINED = lib.OG_VALUE_DEFINED


class Graph(Handle):
    """The main graph, a subgraph or a function's body. Iterating gives its nodes.

    A value is referred to by its name, and a node by itself or by its name. Between edits a
    value may have no producer or two, and nodes may be out of order.
    """

    __slots__ = ()

    name = Text(lib.og_graph_name, lib.og_graph_set_name, "The name of the graph or function.")
    doc = Text(lib.og_graph_doc, lib.og_graph_set_doc, "The doc string.")
    metadata = MetadataField(
        lib.og_graph_metadata_key, lib.og_graph_get_metadata, lib.og_graph_set_metadata
    )

    @property
    def model(self) -> _model.Model:
        """The model that owns the graph."""
        return _model.Model._wrap(self._root)

    @property
    def owner(self) -> _node.Node | None:
        """The node whose attribute holds this subgraph; None for a main graph or function."""
        return _node.Node._optional(lib.og_graph_owner(self._c), self._root)

    @property
    def captures(self) -> list[str]:
        """The outer values that a subgraph uses, at any depth."""
        return [decode(name) for name in take_list(lib.og_graph_get_captures, self._c)]

    def opset(self, domain: str = "") -> int:
        """Return the version of a domain that is in force here, or 0."""
        return int(lib.og_graph_opset(self._c, encode(domain)))

    @property
    def nodes(self) -> _members.Nodes:
        """The nodes, as a live list that also takes a name as index."""
        return _members.Nodes(self)

    @nodes.setter
    def nodes(self, items: Iterable[_node.Node]) -> None:
        self.nodes._assign(items)

    @property
    def initializers(self) -> _members.Initializers:
        """The initializers, as a live list that also takes a name as index."""
        return _members.Initializers(self)

    @initializers.setter
    def initializers(self, items: Iterable[Tensor]) -> None:
        self.initializers._assign(items)

    @property
    def inputs(self) -> _members.Declarations:
        """The inputs, as a live list that also takes a name as index."""
        return _members.Declarations(self, lib.OG_INPUT, "input")

    @inputs.setter
    def inputs(self, items: Iterable[Type]) -> None:
        self.inputs._assign(items)

    @property
    def outputs(self) -> _members.Declarations:
        """The outputs, as a live list that also takes a name as index."""
        return _members.Declarations(self, lib.OG_OUTPUT, "output")

    @outputs.setter
    def outputs(self, items: Iterable[Type]) -> None:
        self.outputs._assign(items)

    @property
    def value_info(self) -> _members.Declarations:
        """The types of inner values, as a live list that also takes a name as index."""
        return _members.Declarations(self, lib.OG_VALUE_INFO, "value_info")

    @value_info.setter
    def value_info(self, items: Iterable[Type]) -> None:
        self.value_info._assign(items)

    def __iter__(self) -> Iterator[_node.Node]:
        return iter(self.get_nodes())

    def __len__(self) -> int:
        return len(self.nodes)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, name: str | int) -> _node.Node:
        return self.nodes[name]

    def __contains__(self, node: object) -> bool:
        return node in self.nodes

    def __repr__(self) -> str:
        inputs, outputs = ([each.name for each in side] for side in (self.inputs, self.outputs))
        return f"<{type(self).__name__} {self.name!r}: {len(self)} nodes, {inputs} -> {outputs}>"

    # Look-ups

    def get_nodes(self, op_type: str | None = None) -> list[_node.Node]:
        """Return the nodes of one operator type, of any domain, or all, in list order."""
        return self._nodes(take_list(lib.og_graph_get_nodes, self._c, encode_optional(op_type)))

    def get_prev_node(self, value: str) -> _node.Node | None:
        """Return the node that produces a value, here or in an enclosing graph, or None."""
        return _node.Node._optional(lib.og_graph_get_prev_node(self._c, encode(value)), self._root)

    def get_next_nodes(self, value: str) -> list[_node.Node]:
        """Return the nodes that read a value, themselves or in a subgraph, in list order."""
        return self._nodes(take_list(lib.og_graph_get_next_nodes, self._c, encode(value)))

    def get_only_reader(self, value: str) -> _node.Node | None:
        """Return the one node that reads a value; None if there are others, or it is an output."""
        pointer = lib.og_graph_get_only_reader(self._c, encode(value))
        return _node.Node._optional(pointer, self._root)

    def get_constant(self, value: str) -> Tensor | None:
        """Return the initializer or Constant behind a value; None if callers may override it."""
        return Tensor._optional(lib.og_graph_get_constant(self._c, encode(value)), self._root)

    def set_constant(self, value: str, data: ArrayLike) -> None:
        """Give a constant other data, or make an input of the main graph a constant.

        The numbers get the value's own type. `GraphError` if it cannot hold them, or the input
        does not take their shape. `Model.infer_shapes(refresh=True)` renews what depends on it.
        """
        from . import _arrays

        array = _arrays.plain_array(data)
        code = _arrays.onnx_dtype(array.dtype)
        if code == lib.OG_STRING:
            raise TypeError("set_constant takes numbers")
        raw = ffi.from_buffer(_arrays.pack(array, lib.og_dtype_bits(code)))
        arguments = encode(value), code, array.shape, array.ndim, raw, len(raw)
        check(lib.og_graph_set_constant(self._c, *arguments))

    def get_type(self, value: str) -> Type | None:
        """Return the declared type of a value, or None."""
        return Type._optional(lib.og_graph_get_type(self._c, encode(value)), self._root)

    def value_flags(self, value: str) -> ValueFlags:
        """Return what this graph does with a value; no flag for an unknown name."""
        return ValueFlags(lib.og_graph_value_flags(self._c, encode(value)))

    def new_value_name(self, hint: str) -> str:
        """Return `hint`, with a suffix if a value has that name. Use it before asking again."""
        return decode(checked(lib.og_graph_new_value_name(self._c, encode(hint))))

    # Adding

    def build(
        self,
        op: str,
        /,
        *inputs: Any,
        name: str | None = None,
        before: _node.Node | str | None = None,
        outputs: int | str | Iterable[str] | None = None,
        attrs: Mapping[str, Any] | None = None,
        **keywords: Any,
    ) -> Any:
        """Add a node, checked against its operator and in the form that the opset wants.

        Args:
            op: Such as "Relu" or "com.microsoft::Gelu".
            inputs: Names of values, numbers, arrays, or None for an omitted one. Numbers, and
                arrays of float64 or int64, get the type of their port. Other arrays keep theirs.
            name: The node's, which gets a suffix if it is taken. By default its operator.
            before: The node in front of which it goes. By default it comes last.
            outputs: How many, or their names. By default as many as the operator requires.
            attrs: More keywords, for those that are called like these arguments.
            keywords: Attributes and inputs by name, whichever the opset has. One such as `to`
                takes a numpy type.

        Returns:
            The name of its output, or a tuple of them if it has several.
        """
        anchor = None if before is None else self._resolve(before)
        return _build.build(self, op, inputs, {**keywords, **(attrs or {})}, name, anchor, outputs)

    def add_node(
        self,
        op_type: str,
        inputs: Iterable[str] | None = None,
        outputs: Iterable[str] | None = None,
        *,
        name: str | None = None,
        attrs: Mapping[str, Any] | None = None,
        domain: str = "",
    ) -> _node.Node:
        """Append a node. Its name, by default its operator's, gets a suffix if it is taken.

        With inputs and no outputs it gets one output, a new value. With neither it is ready for
        `insert_before`, `insert_after` or `replace_node`.
        """
        labels = encode(op_type if name is None else name), encode(op_type)
        if inputs is None and outputs is None and not attrs and not domain:
            return _node.Node(checked(lib.og_graph_add_node(self._c, *labels)), self._root)
        with Transaction(self._root):
            if inputs is not None and outputs is None:
                pointer = lib.og_graph_add_wired_node(self._c, *labels, *name_array(inputs))
                node = _node.Node(checked(pointer), self._root)
            else:
                node = _node.Node(checked(lib.og_graph_add_node(self._c, *labels)), self._root)
                node.inputs.extend(inputs or ())
                node.outputs.extend(outputs or ())
            if domain:
                node.domain = domain
            if attrs:
                node.attrs.update(attrs)
        return node

    def copy_node(self, node: _node.Node) -> _node.Node:
        """Append a copy of a node of any model, with the same names, and return it."""
        return self.nodes._append_copy(node)

    def add_initializer(
        self, name: str, value: ArrayLike | Tensor, dtype: DTypeLike | int | None = None
    ) -> Tensor:
        """Add a constant, as `Tensor.set` takes it. Its name gets a suffix if it is taken."""
        if isinstance(value, Tensor) and dtype is None:
            with holding(value._root):
                pointer = lib.og_graph_copy_initializer(self._c, encode(name), value._c)
            return Tensor(checked(pointer), self._root)
        from . import _arrays

        array = _arrays.as_array(value, dtype)
        code = _arrays.onnx_dtype(array.dtype)
        arguments = self._c, encode(name), code, array.shape, array.ndim
        if code != lib.OG_STRING:
            data = ffi.from_buffer(_arrays.pack(array, lib.og_dtype_bits(code)))
            pointer = lib.og_graph_add_initializer(*arguments, data, len(data))
            return Tensor(checked(pointer), self._root)
        with Transaction(self._root):
            tensor = Tensor(checked(lib.og_graph_add_initializer(*arguments, NULL, 0)), self._root)
            tensor.set(array)
        return tensor

    def add_sparse_initializer(
        self, name: str, values: ArrayLike, indices: ArrayLike, shape: Sequence[int]
    ) -> Tensor:
        """Add a sparse constant. An index is a flat position, or a row of coordinates."""
        from . import _arrays

        array, dims = _arrays.as_array(values), list(shape)
        arguments = encode(name), _arrays.onnx_dtype(array.dtype), dims, len(dims)
        with Transaction(self._root):
            pointer = checked(lib.og_graph_add_sparse_initializer(self._c, *arguments))
            Tensor(lib.og_tensor_sparse_values(pointer), self._root).set(array)
            Tensor(lib.og_tensor_sparse_indices(pointer), self._root).set(indices, "int64")
        return Tensor(pointer, self._root)

    def add_input(
        self,
        value: str,
        dtype: DTypeLike | int | None = None,
        shape: Iterable[Dimension] | None = None,
    ) -> Type:
        """Append an input. What is left out comes from the value's known type, if it has one."""
        return self.inputs._declare(value, dtype, shape)

    def add_output(
        self,
        value: str,
        dtype: DTypeLike | int | None = None,
        shape: Iterable[Dimension] | None = None,
    ) -> Type:
        """Like `add_input`, for an output."""
        return self.outputs._declare(value, dtype, shape)

    def add_value_info(
        self,
        value: str,
        dtype: DTypeLike | int | None = None,
        shape: Iterable[Dimension] | None = None,
    ) -> Type:
        """Like `add_input`, for the type of an inner value."""
        return self.value_info._declare(value, dtype, shape)

    # Surgery

    def insert_before(
        self, anchor: _node.Node | str, node: _node.Node, port: int = 0
    ) -> _node.Node:
        """Pass one input of `anchor` through `node`, setting its ports 0. Return `node`."""
        anchor, node = self._resolve(anchor), self._resolve(node)
        port = anchor._input(port)
        check(lib.og_graph_insert_node(self._c, anchor._c, port, lib.OG_BEFORE, node._c))
        return node

    def insert_after(self, anchor: _node.Node | str, node: _node.Node, port: int = 0) -> _node.Node:
        """Pass one output of `anchor` through `node`, which takes its name. Return `node`."""
        anchor, node = self._resolve(anchor), self._resolve(node)
        port = anchor._output(port)
        check(lib.og_graph_insert_node(self._c, anchor._c, port, lib.OG_AFTER, node._c))
        return node

    def insert_on_value(self, value: str, node: _node.Node) -> _node.Node:
        """Put `node` between any value, an input too, and all that read it. Return `node`."""
        node = self._resolve(node)
        check(lib.og_graph_insert_on_value(self._c, encode(value), node._c))
        return node

    def remove_node(self, node: _node.Node | str) -> None:
        """Take a node out and reconnect nothing."""
        self.nodes._take_out(self._resolve(node))

    def bypass_node(self, node: _node.Node | str, port: int = 0) -> None:
        """Remove a node, so that what read its first output reads its input `port`."""
        node = self._resolve(node)
        check(lib.og_graph_bypass_node(self._c, node._c, node._input(port)))

    def replace_node(self, node: _node.Node | str, replacement: _node.Node) -> _node.Node:
        """Give a node's place, outputs and, unless it has some, inputs to `replacement`."""
        replacement = self._resolve(replacement)
        check(lib.og_graph_replace_node(self._c, self._resolve(node)._c, replacement._c))
        return replacement

    def redirect_readers(self, old: str, new: str) -> None:
        """Make the nodes that read `old` read `new`, all but its producer. Outputs stay."""
        check(lib.og_graph_redirect_readers(self._c, encode(old), encode(new)))

    def replace_value(self, old: str, new: str) -> None:
        """Make every use of `old` get `new`. An output keeps its name, so `new` may be renamed."""
        check(lib.og_graph_replace_value(self._c, encode(old), encode(new)))

    def rename_value(self, old: str, new: str) -> None:
        """Rename a value wherever it appears, subgraphs and annotations included."""
        check(lib.og_graph_rename_value(self._c, encode(old), encode(new)))

    def clear_value_info(self) -> None:
        """Drop the types of inner values, in subgraphs too. Runtimes reject stale ones."""
        check(lib.og_graph_clear_value_info(self._c))

    def sort(self, *, breadth_first: bool = False) -> None:
        """Put the nodes in topological order: moving few, or breadth first for this graph alone."""
        check((lib.og_graph_sort_breadth_first if breadth_first else lib.og_graph_sort)(self._c))

    def prune(self, *, inputs: bool = False) -> None:
        """Remove the nodes and initializers that no output needs; with `inputs`, those too."""
        check(lib.og_graph_prune(self._c, lib.OG_PRUNE_INPUTS if inputs else 0))

    def match(
        self, pattern: str, *, subgraphs: bool = False, disjoint: bool = False
    ) -> list[_match.Match]:
        """Find where a pattern such as "Conv -> r:Relu" fits, at most once for each last node.

        With `subgraphs`, search those too. With `disjoint`, no node is in two matches, so that
        all of them can be replaced.
        """
        flags = lib.OG_MATCH_SUBGRAPHS if subgraphs else 0
        flags |= lib.OG_MATCH_DISJOINT if disjoint else 0
        return _match.find_matches(self._c, self._root, pattern, flags)

    def extract(
        self,
        inputs: Iterable[str] | None = None,
        outputs: Iterable[str] | None = None,
        *,
        add_inputs: bool = False,
        keep_initializers: bool = False,
    ) -> _model.Model:
        """Copy what computes `outputs` from `inputs` into a new model. None means the graph's own.

        With `add_inputs`, whatever else the part needs becomes an input instead of an error. With
        `keep_initializers`, an initializer among `inputs` stays a constant.
        """
        flags = lib.OG_EXTRACT_ADD_INPUTS if add_inputs else 0
        flags |= lib.OG_EXTRACT_KEEP_INITIALIZERS if keep_initializers else 0
        pointer = lib.og_graph_extract(self._c, *name_array(inputs), *name_array(outputs), flags)
        return _model.Model._own(pointer)

    def extract_nodes(
        self,
        starts: Iterable[_node.Node | str] | None = None,
        ends: Iterable[_node.Node | str] | None = None,
    ) -> _model.Model:
        """Copy the nodes on a path from a start to an end into a new model.

        Without `starts`, all that the ends need; without `ends`, as far as the graph's outputs.
        """
        arguments = *self._node_array(starts), *self._node_array(ends)
        return _model.Model._own(lib.og_graph_extract_nodes(self._c, *arguments))

    def _node_array(self, nodes: Iterable[_node.Node | str] | None) -> tuple[Pointer, int]:
        if nodes is None:
            return NULL, 0
        if isinstance(nodes, str):
            raise TypeError(f"expected a list of nodes, not the str {nodes!r}")
        found = [self._resolve(node) for node in nodes]
        if any(node._root is not self._root for node in found):
            raise ArgumentError("a node belongs to another model")
        return [*(node._c for node in found), NULL], len(found)

    def _nodes(self, pointers: Iterable[Pointer]) -> list[_node.Node]:
        node_type, root = _node.Node, self._root
        return [node_type(pointer, root) for pointer in pointers]

    def _resolve(self, node: _node.Node | str) -> _node.Node:
        return node if isinstance(node, _node.Node) else self.nodes[node]

    def _fill(self, source: Graph) -> None:
        """Make this empty graph a copy of another."""
        self.name, self.doc = source.name, source.doc
        self.metadata.update(source.metadata)
        for declaration in source.inputs:
            self.inputs._append_copy(declaration)
        for tensor in source.initializers:
            self.initializers._append_copy(tensor).name = tensor.name
        for node in source:
            self.copy_node(node)
        for declaration in source.outputs:
            self.outputs._append_copy(declaration)
        for declaration in source.value_info:
            self.value_info._append_copy(declaration)
