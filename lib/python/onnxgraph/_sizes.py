"""Changes of sizes, as C takes them."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping

from ._native import NULL, Pointer, encode, ffi, lib
from ._type import Dimension


def _text(text: str | None, kept: list[Pointer]) -> Pointer:
    if text is None:
        return NULL
    kept.append(ffi.new("char[]", encode(text)))
    return kept[-1]


def size(dimension: Dimension, kept: list[Pointer]) -> tuple[int, Pointer]:
    """Return the members of an og_size. `kept` holds their memory."""
    if dimension is None or dimension == "?":
        return -1, NULL
    if isinstance(dimension, str):
        return -1, _text(dimension, kept)
    return operator.index(dimension), NULL


def changes(
    batch: int | str | None,
    shapes: Mapping[str, Iterable[Dimension]],
    dims: Mapping[str, Dimension],
    kept: list[Pointer],
) -> tuple[Pointer, int]:
    """Return an array of og_size_change and its length. `kept` holds their memory."""
    wanted: list[tuple[int, str | None, Iterable[Dimension]]] = []
    if batch is not None:
        wanted.append((lib.OG_SIZE_BATCH, None, [batch]))
    wanted += [(lib.OG_SIZE_SHAPE, name, shape) for name, shape in shapes.items()]
    wanted += [(lib.OG_SIZE_SYMBOL, name, [dimension]) for name, dimension in dims.items()]
    items = []
    for kind, name, dimensions in wanted:
        if isinstance(dimensions, str):
            raise TypeError(f"expected a list of dimensions, not the str {dimensions!r}")
        sizes = ffi.new("og_size[]", [size(each, kept) for each in dimensions])
        kept.append(sizes)
        items.append((kind, _text(name, kept), sizes, len(sizes)))
    return ffi.new("og_size_change[]", items), len(items)
