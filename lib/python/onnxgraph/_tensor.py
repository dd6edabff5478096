"""Tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ._dtypes import dtype_name
from ._handle import Handle, MetadataField, Text
from ._lock import holding
from ._native import check, decode_optional, ffi, lib, read_strings, string_array

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, DTypeLike, NDArray

# Ctrl-C is heard between reads of this many bytes.
_READ_STEP = 32 << 20


class Tensor(Handle):
    """An initializer, or the value of an attribute. Its data stays on disk until it is read."""

    __slots__ = ()

    name = Text(lib.og_tensor_name, lib.og_tensor_set_name, "The name. No reader follows a change.")
    doc = Text(lib.og_tensor_doc, lib.og_tensor_set_doc, "The doc string.")
    metadata = MetadataField(
        lib.og_tensor_metadata_key, lib.og_tensor_get_metadata, lib.og_tensor_set_metadata
    )

    @property
    def dtype(self) -> np.dtype[Any]:
        """The element type: `object` for strings, and ml_dtypes' for the narrow types."""
        from . import _arrays

        return _arrays.numpy_dtype(lib.og_tensor_dtype(self._c))

    @property
    def shape(self) -> tuple[int, ...]:
        """The dimensions. Assigning reshapes a dense tensor without reading it."""
        return tuple(ffi.unpack(lib.og_tensor_dims(self._c), lib.og_tensor_rank(self._c)))

    @shape.setter
    def shape(self, shape: Sequence[int]) -> None:
        setter = lib.og_tensor_set_sparse_dims if self.is_sparse else lib.og_tensor_reshape
        dims = list(shape)
        check(setter(self._c, dims, len(dims)))

    @property
    def size(self) -> int:
        """The number of elements."""
        return int(lib.og_tensor_count(self._c))

    @property
    def nbytes(self) -> int:
        """The bytes that the type and shape call for in a file; 0 for strings."""
        return int(lib.og_tensor_size(self._c))

    @property
    def location(self) -> str | None:
        """The external data file that holds it, or None."""
        return decode_optional(lib.og_tensor_location(self._c))

    @property
    def is_sparse(self) -> bool:
        """Whether it is stored as values and indices."""
        return bool(lib.og_tensor_is_sparse(self._c))

    @property
    def sparse_values(self) -> Tensor | None:
        """A sparse tensor's values, to read or edit; None for a dense one."""
        return Tensor._optional(lib.og_tensor_sparse_values(self._c), self._root)

    @property
    def sparse_indices(self) -> Tensor | None:
        """A sparse tensor's int64 indices, to read or edit; None for a dense one."""
        return Tensor._optional(lib.og_tensor_sparse_indices(self._c), self._root)

    def check(self) -> None:
        """Raise `FileError` or `FormatError` unless the data is there in full. None is read."""
        check(lib.og_tensor_check(self._c))

    def read_into(self, buffer: bytearray | memoryview | NDArray[Any], offset: int = 0) -> None:
        """Fill a buffer with the data from byte `offset` on, in the layout of ONNX's raw_data."""
        target = ffi.from_buffer(buffer, require_writable=True)
        for start in range(0, len(target), _READ_STEP):
            size = min(_READ_STEP, len(target) - start)
            check(lib.og_tensor_read(self._c, offset + start, target + start, size))

    def numpy(self) -> NDArray[Any]:
        """Read the data into a new array; a sparse tensor in full. `set` writes one back."""
        import numpy as np

        from . import _arrays

        self.check()
        values, indices = self.sparse_values, self.sparse_indices
        if values is not None and indices is not None:
            return _arrays.densify(values.numpy(), indices.numpy(), self.shape)
        code = lib.og_tensor_dtype(self._c)
        if code == lib.OG_STRING:
            strings = read_strings(lib.og_tensor_string, self._c, self.size)
            texts = [string.decode("utf-8", "surrogateescape") for string in strings]
            return np.array(texts, object).reshape(self.shape)
        data = np.empty(self.nbytes, np.uint8)
        self.read_into(data)
        return _arrays.unpack(data, code, self.size).reshape(self.shape)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a tensor's data cannot be had without a copy")
        return self.numpy() if dtype is None else self.numpy().astype(dtype, copy=False)

    def set(self, value: ArrayLike | Tensor, dtype: DTypeLike | int | None = None) -> None:
        """Replace type, shape and data with a copy of an array, or of any model's tensor.

        Python floats become float32 unless `dtype` says otherwise. A tensor is not read.
        """
        if isinstance(value, Tensor) and dtype is None:
            with holding(value._root):
                check(lib.og_tensor_assign(self._c, value._c))
            return
        from . import _arrays

        array = _arrays.as_array(value, dtype)
        code = _arrays.onnx_dtype(array.dtype)
        if code == lib.OG_STRING:
            strings, lengths = string_array(array.ravel().tolist())
            check(lib.og_tensor_set_strings(self._c, array.shape, array.ndim, strings, lengths))
        else:
            data = ffi.from_buffer(_arrays.pack(array, lib.og_dtype_bits(code)))
            check(lib.og_tensor_set(self._c, code, array.shape, array.ndim, data, len(data)))

    def __repr__(self) -> str:
        kind = ("sparse " if self.is_sparse else "") + dtype_name(lib.og_tensor_dtype(self._c))
        return f"<Tensor {self.name!r}: {kind}{list(self.shape)}>"
