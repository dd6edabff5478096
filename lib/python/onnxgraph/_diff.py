"""What differs between two models, and which part of one is which of the other."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Literal, NamedTuple, TypeAlias

from ._errors import ArgumentError
from ._function import wrap_graph
from ._graph import Graph
from ._lock import holding, interruptible
from ._model import Model, Path, load
from ._native import Pointer, checked, decode, decode_optional, encode, ffi, lib
from ._node import Node
from ._tensor import Tensor
from ._type import Type

Part: TypeAlias = Node | Tensor | Type | Graph | Model

_KINDS = {
    lib.OG_VERTEX_INITIALIZER: "initializer",
    lib.OG_VERTEX_INPUT: "input",
    lib.OG_VERTEX_NODE: "node",
    lib.OG_VERTEX_OUTPUT: "output",
}
_SIDES = lib.OG_BEFORE, lib.OG_AFTER


class Aspect(enum.IntEnum):
    """In what a pair differs. The first six are of the model."""

    IR_VERSION = lib.OG_ASPECT_IR_VERSION
    OPSET = lib.OG_ASPECT_OPSET
    METADATA = lib.OG_ASPECT_METADATA
    FUNCTION = lib.OG_ASPECT_FUNCTION
    INPUT_ORDER = lib.OG_ASPECT_INPUT_ORDER
    OUTPUT_ORDER = lib.OG_ASPECT_OUTPUT_ORDER
    NAME = lib.OG_ASPECT_NAME
    TYPE = lib.OG_ASPECT_TYPE
    POSITION = lib.OG_ASPECT_POSITION
    VALUE = lib.OG_ASPECT_VALUE
    ATTRIBUTE = lib.OG_ASPECT_ATTRIBUTE
    INPUT = lib.OG_ASPECT_INPUT
    OUTPUT = lib.OG_ASPECT_OUTPUT


class Detail(NamedTuple):
    """One way in which a pair differs."""

    aspect: Aspect
    key: str | int | None = None
    """Which one: a domain, a metadata key, a function as "domain::name", an attribute or a port."""
    before: str | None = None
    """For INPUT, the value that was read; "" if it was omitted."""
    after: str | None = None
    """For INPUT, the value that is read now."""
    different_count: int | None = None
    """For a VALUE that holds real numbers in one shape on both sides, how many differ."""
    largest_difference: float | None = None
    """And by how much at most."""


class Change(NamedTuple):
    """A part that was added, removed or changed."""

    verdict: Literal["added", "removed", "changed"]
    kind: str
    """One of "node", "initializer", "input", "output" and "model"."""
    before: Any
    """The `Node`, `Tensor`, `Type` or `Model` on the earlier side; None if it was added."""
    after: Any
    """The same on the later side; None if it was removed."""
    details: tuple[Detail, ...]


class Diff:
    """Two models, paired, as they were when `diff` was called. It is true if they differ."""

    __slots__ = ("_c", "_models", "_outlines", "changes")

    changes: list[Change]
    """In the later model's order."""

    def __init__(self, before: Model, after: Model) -> None:
        self._models = before, after
        with self._holding():
            with ExitStack() as stack:
                for root in self._roots():
                    stack.enter_context(interruptible(root))
                self._c = ffi.gc(checked(lib.og_model_diff(before._c, after._c)), lib.og_diff_free)
            self._outlines = [lib.og_diff_outline(self._c, side) for side in _SIDES]
            self.changes = []
            while change := lib.og_diff_change(self._c, len(self.changes)):
                self.changes.append(self._change(len(self.changes), change))

    def pair_value(self, value: str, graph: Graph | None = None) -> str | None:
        """Return the name of the value that stands in this one's place in the other model, or None.

        That is the same output of its producer's partner or, if that was fused or removed, what
        the partner of a reader reads in its stead. The two need not hold the same numbers.

        Args:
            value: Its name.
            graph: The graph, of either model, that has it. By default the earlier main graph.
        """
        with self._holding():
            graph = self._models[0].graph if graph is None else graph
            if all(graph._root is not root for root in self._roots()):
                raise ArgumentError("the graph belongs to neither of the two models")
            return decode_optional(lib.og_diff_pair_value(self._c, graph._c, encode(value)))

    def pairs(self) -> list[tuple[Any, Any]]:
        """Return each graph, then each initializer, input, node and output, with its partner.

        Of a pair, the first is the earlier model's. What was added or removed is left out.
        """
        found: list[tuple[Any, Any]] = []
        with self._holding():
            index = 0
            while lib.og_outline_scope(self._outlines[0], index):
                partner = lib.og_diff_pair_scope(self._c, lib.OG_BEFORE, index)
                if partner != lib.OG_NO_INDEX:
                    found.append((self._graph(0, index), self._graph(1, partner)))
                index += 1
            for index in range(lib.og_outline_vertex_count(self._outlines[0])):
                partner = lib.og_diff_pair_vertex(self._c, lib.OG_BEFORE, index)
                if partner != lib.OG_NO_INDEX:
                    found.append((self._part(0, index), self._part(1, partner)))
        return found

    def __bool__(self) -> bool:
        return bool(self.changes)

    def __repr__(self) -> str:
        verdicts: list[str] = [change.verdict for change in self.changes]
        counts = (f"{verdicts.count(word)} {word}" for word in ("added", "removed", "changed"))
        return f"<Diff: {', '.join(counts)}>"

    def _roots(self) -> list[Pointer]:
        """In a fixed order, so that two threads with the same pair cannot wait for each other."""
        roots = {id(model._root): model._root for model in self._models}
        return [roots[key] for key in sorted(roots)]

    @contextmanager
    def _holding(self) -> Iterator[None]:
        roots = self._roots()
        with holding(roots[0]), holding(roots[-1]):
            yield

    def _graph(self, side: int, index: int) -> Graph:
        scope = lib.og_outline_scope(self._outlines[side], index)
        return wrap_graph(scope.graph, self._models[side]._root)

    def _part(self, side: int, index: int) -> Part | None:
        vertex, root = lib.og_outline_vertex(self._outlines[side], index), self._models[side]._root
        if not vertex:
            return None
        if vertex.node:
            return Node(vertex.node, root)
        if vertex.declaration:
            return Type(vertex.declaration, root)
        return Tensor(vertex.constant, root)

    def _change(self, index: int, change: Pointer) -> Change:
        found = (lib.og_diff_detail(self._c, index, i) for i in range(change.detail_count))
        details = tuple(self._detail(change, detail) for detail in found)
        before, after = self._part(0, change.before), self._part(1, change.after)
        if after is not None:
            kind = _KINDS[lib.og_outline_vertex(self._outlines[1], change.after).kind]
            return Change("added" if before is None else "changed", kind, before, after, details)
        if before is not None:
            kind = _KINDS[lib.og_outline_vertex(self._outlines[0], change.before).kind]
            return Change("removed", kind, before, None, details)
        return Change("changed", "model", *self._models, details)

    def _detail(self, change: Pointer, detail: Pointer) -> Detail:
        aspect = Aspect(detail.aspect)
        if aspect == Aspect.INPUT:
            before = lib.og_outline_edge_into(self._outlines[0], change.before, detail.port)
            after = lib.og_outline_edge_into(self._outlines[1], change.after, detail.port)
            return Detail(aspect, detail.port, decode(before.value), decode(after.value))
        if aspect == Aspect.OUTPUT:
            return Detail(aspect, detail.port)
        if aspect == Aspect.FUNCTION:
            words = lib.og_function_domain(detail.function), lib.og_graph_name(detail.function)
            return Detail(aspect, "::".join(map(decode, words)))
        if detail.is_measured:
            count, largest = detail.different_count, detail.largest_difference
            return Detail(aspect, different_count=count, largest_difference=largest)
        return Detail(aspect, decode_optional(detail.name))


def diff(before: Model | Path, after: Model | Path) -> Diff:
    """Compare the structure and weights of two models or files, without running them.

    The order of nodes and the names of nodes, inner values and weights do not count.
    """
    return Diff(*(each if isinstance(each, Model) else load(each) for each in (before, after)))
