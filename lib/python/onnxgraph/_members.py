"""A graph's lists: its nodes, initializers and declarations."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar, overload

from . import _node
from ._errors import ArgumentError, NotFoundError
from ._handle import Handle, Transaction
from ._lists import UniqueList
from ._lock import Locking, holding
from ._native import NULL, Pointer, check, checked, encode, lib
from ._tensor import Tensor
from ._type import Type

if TYPE_CHECKING:
    from ._graph import Graph

Member = TypeVar("Member", bound=Handle)


class Members(Locking, UniqueList[Member]):
    """A live list that also finds its items by name. Editing it rewires nothing.

    Adding an item that it holds moves it, one that was removed goes back, and one from anywhere
    else is copied.
    """

    _noun: str

    def __init__(self, graph: Graph) -> None:
        self._graph = graph  # Trimming finds handles, but no dict that has only pointers.
        self._c = graph._c
        self._root = graph._root

    def _transaction(self) -> Transaction:
        return Transaction(self._root)

    def get(self, name: str) -> Member | None:
        """Return the first item of that name, or None."""
        raise NotImplementedError

    @overload
    def __getitem__(self, index: int | str) -> Member: ...
    @overload
    def __getitem__(self, index: slice) -> list[Member]: ...
    def __getitem__(self, index: int | str | slice) -> Member | list[Member]:
        if not isinstance(index, str):
            return super().__getitem__(index)
        member = self.get(index)
        if member is None:
            raise NotFoundError(f"the graph has no {self._noun} named {index!r}")
        return member

    def __delitem__(self, index: int | str | slice) -> None:
        if isinstance(index, str):
            self._take_out(self[index])
        else:
            super().__delitem__(index)

    def __contains__(self, item: Any) -> bool:
        return self.get(item) is not None if isinstance(item, str) else self._holds(item)

    def _holds(self, item: Any) -> bool:
        first = self.get(getattr(item, "name", ""))
        return first is not None and (first == item or item in self.copy())

    def remove(self, value: Member | str) -> None:
        """Take an item out, given itself or its name."""
        if value not in self:
            raise ArgumentError(f"{value!r} is not among the graph's {self._noun}s")
        self._take_out(self[value] if isinstance(value, str) else value)

    def _place_own(self, item: Member, before: Member | None) -> bool:
        """Place an item if it is, or was, this list's. Only C knows where a removed one was."""
        if item._root is not self._root:
            return False
        try:
            with self._transaction():
                check(self._move(item._c, NULL if before is None else before._c))
                if not self._holds(item):
                    raise ArgumentError("it went into another list")
        except ArgumentError:
            return False
        return True

    def _move(self, item: Pointer, before: Pointer) -> int:
        raise NotImplementedError

    def _append_copy(self, item: Member) -> Member:
        raise NotImplementedError

    def _place(self, item: Member, before: Member | None) -> None:
        if not isinstance(item, Handle):
            raise TypeError(f"a {type(item).__name__} cannot be a graph's {self._noun}")
        if not self._place_own(item, before):
            with self._transaction():
                copy = self._append_copy(item)
                if before is not None:
                    check(self._move(copy._c, before._c))


class Nodes(Members["_node.Node"]):
    """The nodes of a graph."""

    _noun = "node"

    def __len__(self) -> int:
        return int(lib.og_graph_node_count(self._c))

    def _at(self, index: int) -> _node.Node:
        return _node.Node(lib.og_graph_get_nth_node(self._c, NULL, index), self._root)

    def get(self, name: str) -> _node.Node | None:
        return _node.Node._optional(lib.og_graph_get_node(self._c, encode(name)), self._root)

    def _holds(self, item: Any) -> bool:
        return (
            isinstance(item, _node.Node)
            and not item.is_removed
            and lib.og_node_graph(item._c) == self._c
        )

    def _move(self, item: Pointer, before: Pointer) -> int:
        return int(lib.og_graph_place_node(self._c, item, before))

    def _append_copy(self, item: _node.Node) -> _node.Node:
        with holding(item._root):
            return _node.Node(checked(lib.og_graph_copy_node(self._c, item._c)), self._root)

    def _take_out(self, item: _node.Node) -> None:
        check(lib.og_graph_remove_node(self._c, item._c))


class Initializers(Members[Tensor]):
    """The initializers of a graph, dense and sparse. A copy gets a suffix if its name is taken."""

    _noun = "initializer"

    def __len__(self) -> int:
        return int(lib.og_graph_initializer_count(self._c))

    def _at(self, index: int) -> Tensor:
        return Tensor(lib.og_graph_initializer(self._c, index), self._root)

    def get(self, name: str) -> Tensor | None:
        return Tensor._optional(lib.og_graph_get_initializer(self._c, encode(name)), self._root)

    def _move(self, item: Pointer, before: Pointer) -> int:
        return int(lib.og_graph_place_initializer(self._c, item, before))

    def _append_copy(self, item: Tensor) -> Tensor:
        with holding(item._root):
            copy = lib.og_graph_copy_initializer(self._c, encode(item.name), item._c)
        return Tensor(checked(copy), self._root)

    def _take_out(self, item: Tensor) -> None:
        check(lib.og_graph_remove_initializer(self._c, item._c))


class Declarations(Members[Type]):
    """The inputs, outputs or value_info of a graph."""

    def __init__(self, graph: Graph, role: int, noun: str) -> None:
        super().__init__(graph)
        self._role = role
        self._noun = noun

    def __len__(self) -> int:
        return int(lib.og_graph_declaration_count(self._c, self._role))

    def _at(self, index: int) -> Type:
        return Type(lib.og_graph_declaration(self._c, self._role, index), self._root)

    def get(self, name: str) -> Type | None:
        pointer = lib.og_graph_get_declaration(self._c, self._role, encode(name))
        return Type._optional(pointer, self._root)

    def _declare(self, name: str, dtype: Any, shape: Iterable[Any] | None) -> Type:
        with self._transaction():
            pointer = checked(lib.og_graph_declare(self._c, self._role, encode(name)))
            declaration = Type(pointer, self._root)
            if dtype is not None:
                declaration.dtype = dtype
            if shape is not None:
                declaration.shape = shape
        return declaration

    def _move(self, item: Pointer, before: Pointer) -> int:
        return int(lib.og_graph_place_declaration(self._c, item, before))

    def _append_copy(self, item: Type) -> Type:
        copy = self._declare(item.name, None, None)
        copy.set(item)
        if item.doc:
            copy.doc = item.doc
        copy.metadata.update(item.metadata)
        return copy

    def _take_out(self, item: Type) -> None:
        check(lib.og_graph_remove_declaration(self._c, item._c))
