"""Splitting a model into parts that run in turn."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass

from . import _model
from ._errors import ArgumentError
from ._lock import busy, holding, interruptible
from ._native import (
    NULL,
    Pointer,
    Progress,
    check,
    checked,
    decode,
    encode_path,
    ffi,
    lib,
    name_array,
    save_options,
)
from ._profile import Amount, Cost, read_amount, read_cost

_BALANCES = {"weights": lib.OG_BALANCE_WEIGHTS, "macs": lib.OG_BALANCE_MACS}


@dataclass(frozen=True)
class Crossing:
    """A value that several parts use.

    Attributes:
        name: Its name, in all of them.
        source: The index of the first part that has it.
        bytes: Its size.
    """

    name: str
    source: int
    bytes: Amount


@dataclass(frozen=True)
class Part:
    """One part of a split.

    Attributes:
        model: It takes, by name, inputs of the whole model and outputs of earlier parts.
        cost: Its share of the whole. A constant counts in each part that holds it.
        received: The inputs that earlier parts compute.
        tied: The weights of which an earlier part holds a copy too.
    """

    model: _model.Model
    cost: Cost
    received: tuple[Crossing, ...]
    tied: tuple[Crossing, ...]


class Split(tuple[Part, ...]):
    """The parts of a model, in the order in which they run."""

    __slots__ = ()

    def save(
        self, path: _model.Path, *, progress: Progress | None = None, threads: int | None = None
    ) -> list[str]:
        """Write `p.0.onnx`, `p.1.onnx` and so on for `p.onnx`, all or none. Return their paths."""
        roots = [part.model._root for part in self]
        with ExitStack() as stack:
            for root in sorted(roots, key=id):
                stack.enter_context(holding(root))
                stack.enter_context(busy(root))
            options = stack.enter_context(save_options(progress, threads))
            check(lib.og_model_save_parts(roots, len(roots), encode_path(path), options))
        names = (checked(lib.og_split_path(encode_path(path), i)) for i in range(len(self)))
        return [os.fsdecode(ffi.string(ffi.gc(name, lib.og_free))) for name in names]


def _read_crossings(items: Pointer, count: int) -> tuple[Crossing, ...]:
    return tuple(
        Crossing(decode(items[i].name), items[i].source, read_amount(items[i].bytes))
        for i in range(count)
    )


def _read_part(part: Pointer) -> Part:
    return Part(
        _model.Model._own(lib.og_model_copy(part.model)),
        read_cost(part.cost, NULL),
        _read_crossings(part.received, part.received_count),
        _read_crossings(part.tied, part.tied_count),
    )


def split(root: Pointer, parts: int, at: Iterable[str], by: str) -> Split:
    """Split a model, whose lock the caller holds."""
    if by not in _BALANCES:
        raise ArgumentError(f"by is {by!r}, not one of {list(_BALANCES)}")
    if parts < 0:
        raise ArgumentError(f"a model cannot be split into {parts} parts")
    names, count = name_array(at)
    options = ffi.new("og_split_options *", {"size": ffi.sizeof("og_split_options")})
    options.parts, options.balance = parts, _BALANCES[by]
    array = ffi.new("char *[]", names)
    options.at, options.at_count = array, count
    with interruptible(root):
        pointer = checked(lib.og_model_split(root, options))
    try:
        indices = range(lib.og_split_count(pointer))
        return Split(_read_part(lib.og_split_part(pointer, index)) for index in indices)
    finally:
        lib.og_split_free(pointer)
