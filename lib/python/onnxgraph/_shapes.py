"""Shape rules written in Python, and keeping declarations true."""

from __future__ import annotations

import warnings
import weakref
from collections.abc import Callable, Sequence
from typing import TypeAlias

from . import _model, _node
from ._errors import GraphError
from ._lock import busy, interruptible
from ._native import NULL, Pointer, callback, check, decode, encode, ffi, interruption, lib
from ._type import Type

ShapeRule: TypeAlias = Callable[["_node.Node", Sequence[Type | None], Sequence[Type]], object]

# The C callbacks of each model, which must live as long as it does.
_callbacks: dict[int, dict[tuple[str, str], Pointer]] = {}


def _apply(rule: ShapeRule, node: _node.Node, inputs: Pointer, outputs: Pointer) -> None:
    # C's types die after the call, and the rule may keep what it is given, so it gets copies.
    graph = _model.Model(0).graph
    given = [graph.add_value_info("input") if inputs[i] else None for i in range(len(node.inputs))]
    for index, copy in enumerate(given):
        if copy is not None:
            copy.name = node.inputs[index]
            check(lib.og_type_assign(copy._c, inputs[index]))
    results = [graph.add_value_info("output") for _ in node.outputs]
    rule(node, given, results)
    for index, result in enumerate(results):
        check(lib.og_type_assign(outputs[index], result._c))


def set_rule(root: Pointer, domain: str, op_type: str, rule: ShapeRule | None) -> None:
    """Give a model a rule, or with None take it away."""
    owner = weakref.ref(root)

    def infer(_context: Pointer, node: Pointer, inputs: Pointer, outputs: Pointer) -> int:
        try:
            if rule is not None:
                with busy(owner(), refuses=False):
                    _apply(rule, _node.Node(ffi.cast("og_node *", node), owner()), inputs, outputs)
        except GraphError:
            return int(lib.OG_ERROR_GRAPH)
        return int(lib.OG_OK)

    pointer = NULL
    if rule is not None:
        pointer = ffi.callback(
            "og_shape_rule_fn",
            infer,
            error=lib.OG_ERROR_CANCELLED,
            onerror=lambda _, error, __: setattr(interruption, "error", error),
        )
    check(lib.og_model_set_shape_rule(root, encode(domain), encode(op_type), pointer, NULL))
    if id(root) not in _callbacks:
        weakref.finalize(root, _callbacks.pop, id(root)).atexit = False
    _callbacks.setdefault(id(root), {})[domain, op_type] = pointer


def mend(root: Pointer, flags: int) -> None:
    """Mend declarations for a public method of the model, and warn its caller of what is left."""
    messages: list[str] = []

    def hear(_context: Pointer, note: Pointer) -> None:
        messages.append(decode(note.message))

    with callback("og_note_fn", hear) as listener, interruptible(root):
        check(lib.og_model_mend_declarations(root, flags, listener, NULL))
    for message in messages:
        # Above this one lie the method and its lock.
        warnings.warn(message, stacklevel=4)
