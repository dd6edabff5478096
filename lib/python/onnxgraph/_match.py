"""The places where a pattern fits."""

from __future__ import annotations

import warnings

from . import _node
from ._errors import NotFoundError
from ._lock import Locking, interruptible
from ._native import (
    Pointer,
    check,
    checked,
    decode,
    decode_each,
    decode_optional,
    encode,
    ffi,
    last_error,
    lib,
)


class Match(Locking):
    """One place where a pattern fits. `match[label]` is the node or value name with that label.

    A label in a part of the pattern that was left out gives None.
    """

    __slots__ = ("_c", "_list", "_root")

    def __init__(self, pointer: Pointer, owner: Pointer, root: Pointer) -> None:
        self._c = pointer
        self._list = owner
        self._root = root

    @property
    def nodes(self) -> list[_node.Node]:
        """All matched nodes in the order written, but a node's operands come before it."""
        count = lib.og_match_node_count(self._c)
        return [_node.Node(lib.og_match_nth_node(self._c, i), self._root) for i in range(count)]

    @property
    def last_node(self) -> _node.Node:
        """The node that ends the pattern."""
        return _node.Node(lib.og_match_last_node(self._c), self._root)

    @property
    def labels(self) -> list[str]:
        """The pattern's labels."""
        return decode_each(lib.og_match_label, self._c)

    def node(self, label: str) -> _node.Node:
        """Return the node with this label, or raise NotFoundError."""
        found = self[label]
        if not isinstance(found, _node.Node):
            raise NotFoundError(f"the label {label!r} has no node in this match")
        return found

    def value(self, label: str) -> str:
        """Return the value with this label, or for a node its output; or raise NotFoundError."""
        found = decode_optional(lib.og_match_value(self._c, encode(label)))
        if found is None:
            raise NotFoundError(f"the label {label!r} has no value in this match")
        return found

    def replace(self, replacement: str | _node.Node) -> None:
        """Replace the match by text such as "Gelu(@x)" or "@x", or by a node that you added.

        The other matched nodes and their constants go, unless something still uses them.
        """
        if isinstance(replacement, _node.Node):
            check(lib.og_match_replace_with_node(self._c, replacement._c))
        else:
            check(lib.og_match_replace(self._c, encode(replacement)))

    def __getitem__(self, label: str) -> _node.Node | str | None:
        name = encode(label)
        if pointer := lib.og_match_node(self._c, name):
            return _node.Node(pointer, self._root)
        value = decode_optional(lib.og_match_value(self._c, name))
        if value is None and label not in self.labels:
            raise NotFoundError(f"the pattern has no label {label!r}")
        return value

    def __repr__(self) -> str:
        return f"<Match of {[node.label for node in self.nodes]}>"


def find_matches(graph: Pointer, root: Pointer, pattern: str, flags: int) -> list[Match]:
    """Return the matches, which share one C list and keep it alive."""
    text = encode(pattern)
    offset = ffi.new("size_t *")
    if lib.og_pattern_check(text, offset):
        raise _pointing_at(text, offset[0])
    count = ffi.new("size_t *")
    with interruptible(root):
        owner = ffi.gc(checked(lib.og_graph_match(graph, text, flags, count)), lib.og_free)
    if not count[0]:
        hint = ffi.gc(checked(lib.og_pattern_hint(text, lib.og_graph_model(graph))), lib.og_free)
        if decode(hint):
            warnings.warn(decode(hint), stacklevel=4)
    return [Match(pointer, owner, root) for pointer in ffi.unpack(owner, count[0])]


def _pointing_at(text: bytes, offset: int) -> BaseException:
    """Return the last error, with the faulty line and a mark under the fault."""
    error = last_error()
    before = text[:offset].decode(errors="replace").rpartition("\n")[2]
    after = text[offset:].decode(errors="replace").partition("\n")[0]
    return type(error)(f"{error}\n  {before}{after}\n  {' ' * len(before)}^")
