"""The findings of a model's check."""

from __future__ import annotations

import enum
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from . import _node
from ._lock import interruptible
from ._native import NULL, Pointer, callback, check, decode, lib

if TYPE_CHECKING:
    from ._model import Model


class FaultKind(enum.IntEnum):
    """What is wrong with a model."""

    UNDEFINED = lib.OG_FAULT_UNDEFINED
    REDEFINED = lib.OG_FAULT_REDEFINED
    CYCLE = lib.OG_FAULT_CYCLE
    ORDER = lib.OG_FAULT_ORDER
    NAME = lib.OG_FAULT_NAME
    OPSET = lib.OG_FAULT_OPSET
    ATTRIBUTE = lib.OG_FAULT_ATTRIBUTE
    TENSOR = lib.OG_FAULT_TENSOR
    INTERFACE = lib.OG_FAULT_INTERFACE
    OPERATOR = lib.OG_FAULT_OPERATOR
    PORTS = lib.OG_FAULT_PORTS
    TYPE = lib.OG_FAULT_TYPE
    SHAPE = lib.OG_FAULT_SHAPE
    DECLARATION = lib.OG_FAULT_DECLARATION


class Fault(NamedTuple):
    """One finding of `Model.check`."""

    kind: FaultKind
    node: _node.Node | None
    message: str


def find_faults(
    model: Model, strict: bool, on_warning: Callable[[Fault], object] | None
) -> list[Fault]:
    faults: list[Fault] = []
    warnings: list[Fault] = []

    def hear(
        found: list[Fault], _context: Pointer, kind: int, node: Pointer, text: Pointer
    ) -> None:
        found.append(Fault(FaultKind(kind), _node.Node._optional(node, model._root), decode(text)))

    with (
        callback("og_fault_fn", partial(hear, faults)) as report,
        callback("og_fault_fn", partial(hear, warnings)) as warn,
    ):
        if strict:
            with interruptible(model._root):
                status = lib.og_model_check_strict(model._c, 0, report, warn, NULL)
        else:
            status = lib.og_model_check(model._c, report, NULL)
        if status != lib.OG_ERROR_GRAPH:
            check(status)
    if on_warning is not None:
        for warning in warnings:
            on_warning(warning)
    return faults
