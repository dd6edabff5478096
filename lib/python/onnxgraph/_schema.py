"""What each version of each operator takes and gives."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from . import _attribute
from ._native import Pointer, decode, encode, lib


@dataclass(frozen=True)
class Schema:
    """One version of one operator.

    Attributes:
        since: The opset that brought this version.
        is_standard: Whether ONNX defines it, and not ONNX Runtime alone.
        inputs: The names of its inputs. A repeating one is listed once, as in `outputs`.
        attrs: What each of its attributes holds.
    """

    op_type: str
    domain: str
    since: int
    is_standard: bool
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attrs: Mapping[str, _attribute.AttributeKind]

    def __hash__(self) -> int:
        return hash((self.op_type, self.domain, self.since))


def _names(name_at: Callable[[int], Pointer]) -> tuple[str, ...]:
    return tuple(map(decode, itertools.takewhile(bool, map(name_at, itertools.count()))))


def read_schema(pointer: Pointer, op_type: str, domain: str) -> Schema | None:
    if not pointer:
        return None
    return Schema(
        op_type,
        "" if domain == "ai.onnx" else domain,
        lib.og_schema_since(pointer),
        lib.og_schema_is_standard(pointer),
        _names(partial(lib.og_schema_port_name, pointer, lib.OG_BEFORE)),
        _names(partial(lib.og_schema_port_name, pointer, lib.OG_AFTER)),
        {
            name: _attribute.AttributeKind(lib.og_schema_attr_kind(pointer, encode(name)))
            for name in _names(partial(lib.og_schema_attr_name, pointer))
        },
    )


def newest_opset(domain: str = "") -> int:
    """Return the newest version of a domain that the library knows; 0 for an unknown domain."""
    return int(lib.og_newest_opset(encode(domain)))


def get_schema(op_type: str, opset: int | None = None, *, domain: str = "") -> Schema | None:
    """Return the version of an operator in force at `opset`, by default the newest, or None."""
    opset = newest_opset(domain) if opset is None else opset
    return read_schema(lib.og_schema_find(encode(domain), encode(op_type), opset), op_type, domain)
