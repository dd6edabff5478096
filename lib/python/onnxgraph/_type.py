"""Types, and the declarations that give them to values."""

from __future__ import annotations

import enum
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

from ._dtypes import dtype_name
from ._handle import Handle, MetadataField, Text, Transaction
from ._lists import WatchedList
from ._lock import holding
from ._native import check, decode, encode, lib

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import DTypeLike

Dimension: TypeAlias = int | str | None


class TypeKind(enum.IntEnum):
    """What a value holds."""

    UNKNOWN = lib.OG_TYPE_UNKNOWN
    TENSOR = lib.OG_TYPE_TENSOR
    SEQUENCE = lib.OG_TYPE_SEQUENCE
    MAP = lib.OG_TYPE_MAP
    OPTIONAL = lib.OG_TYPE_OPTIONAL
    SPARSE_TENSOR = lib.OG_TYPE_SPARSE_TENSOR
    OPAQUE = lib.OG_TYPE_OPAQUE


class Type(Handle):
    """A type. Among a graph's inputs, outputs and value_info it also names a value."""

    __slots__ = ()

    name = Text(lib.og_type_name, lib.og_type_set_name, "The value. No node follows a change.")
    denotation = Text(lib.og_type_denotation, lib.og_type_set_denotation, "What it stands for.")
    doc = Text(lib.og_type_doc, lib.og_type_set_doc, "The declaration's doc string.")
    metadata = MetadataField(
        lib.og_type_metadata_key, lib.og_type_get_metadata, lib.og_type_set_metadata
    )

    @property
    def kind(self) -> TypeKind:
        """What the value holds."""
        return TypeKind(lib.og_type_get_kind(self._c))

    def reset(self, kind: TypeKind) -> None:
        """Make it a type of this kind about which nothing else is known."""
        check(lib.og_type_reset(self._c, kind))

    def set(self, other: Type) -> None:
        """Make it equal to a type of any model. Its name, doc string and metadata stay."""
        with holding(other._root):
            check(lib.og_type_assign(self._c, other._c))

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """The element type of a tensor or the key type of a map; None if it is unknown."""
        from . import _arrays

        code = lib.og_type_dtype(self._c)
        return _arrays.numpy_dtype(code) if code else None

    @dtype.setter
    def dtype(self, dtype: DTypeLike | int | None) -> None:
        from . import _arrays

        check(lib.og_type_set_dtype(self._c, 0 if dtype is None else _arrays.onnx_dtype(dtype)))

    @property
    def shape(self) -> list[Dimension] | None:
        """Each dimension as a number, a symbol or None; None for an unknown rank.

        Editing the list edits the type.
        """
        rank = lib.og_type_rank(self._c)
        return None if rank < 0 else WatchedList(map(self._dimension, range(rank)), self._edited)

    @shape.setter
    def shape(self, shape: Iterable[Dimension] | None) -> None:
        if shape is None:
            check(lib.og_type_clear_shape(self._c))
            return
        if isinstance(shape, str):
            raise TypeError(f"expected a list of dimensions, not the str {shape!r}")
        dimensions = list(shape)
        with Transaction(self._root):
            if lib.og_type_rank(self._c) != len(dimensions):
                check(lib.og_type_set_shape(self._c, [-1] * len(dimensions), len(dimensions)))
            for axis, dimension in enumerate(dimensions):
                if dimension == self._dimension(axis):
                    continue
                if isinstance(dimension, str) and dimension:
                    check(lib.og_type_set_dim_symbol(self._c, axis, encode(dimension)))
                else:
                    size = -1 if dimension in (None, "") else dimension
                    check(lib.og_type_set_dim(self._c, axis, size))

    def _dimension(self, axis: int) -> Dimension:
        size: int = lib.og_type_dim(self._c, axis)
        if size >= 0:
            return size
        symbol = lib.og_type_dim_symbol(self._c, axis)
        return (decode(symbol) or None) if symbol else None

    def _edited(self, before: list[Dimension], after: list[Dimension]) -> None:
        if self.shape == before:
            self.shape = after
            list.__setitem__(after, slice(None), self.shape or ())

    def get_dim_denotation(self, axis: int) -> str:
        """Return what a dimension stands for, such as "DATA_BATCH"."""
        axis = range(lib.og_type_rank(self._c))[axis]
        return decode(lib.og_type_dim_denotation(self._c, axis))

    def set_dim_denotation(self, axis: int, denotation: str) -> None:
        """Say what a dimension stands for."""
        axis = range(lib.og_type_rank(self._c))[axis]
        check(lib.og_type_set_dim_denotation(self._c, axis, encode(denotation)))

    @property
    def element(self) -> Type | None:
        """What a sequence or optional holds, or a map's value type, to read or edit."""
        return Type._optional(lib.og_type_element(self._c), self._root)

    @property
    def opaque(self) -> tuple[str, str] | None:
        """The domain and name of an opaque type, else None. Assigning makes it one."""
        if self.kind != TypeKind.OPAQUE:
            return None
        return decode(lib.og_type_opaque_domain(self._c)), decode(lib.og_type_opaque_name(self._c))

    @opaque.setter
    def opaque(self, identity: tuple[str, str]) -> None:
        domain, name = identity
        check(lib.og_type_set_opaque(self._c, encode(domain), encode(name)))

    def _describe(self) -> str:
        kind, element, shape = self.kind, self.element, self.shape
        name = dtype_name(lib.og_type_dtype(self._c))
        if kind in (TypeKind.TENSOR, TypeKind.SPARSE_TENSOR):
            prefix = "sparse " if kind == TypeKind.SPARSE_TENSOR else ""
            return f"{prefix}{name}{'[...]' if shape is None else shape}"
        if element is None:
            return kind.name.lower() + str(self.opaque or "")
        key = f"{name}, " if kind == TypeKind.MAP else ""
        return f"{kind.name.lower()}({key}{element._describe()})"

    def __repr__(self) -> str:
        label = f" {self.name!r}:" if self.name else ""
        return f"<Type{label} {self._describe()}>"
