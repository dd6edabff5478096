"""Between ONNX's element types and raw data, and numpy's.

Import this where it is needed: numpy takes longer to load than most edits take to run.
"""

from __future__ import annotations

import functools
import importlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._dtypes import dtype_code, dtype_name
from ._errors import UnsupportedError
from ._native import lib


@functools.cache
def numpy_dtype(code: int) -> np.dtype[Any]:
    """Return numpy's type for one of ONNX's."""
    if code == lib.OG_STRING:
        return np.dtype(object)
    if not lib.og_dtype_bits(code):
        raise UnsupportedError(f"element type {code} has no numpy type")
    return parse_dtype(dtype_name(code))


def parse_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """Like `np.dtype`, and it knows the names of the narrow types."""
    if isinstance(dtype, str) and dtype_code(dtype) and dtype not in np.sctypeDict:
        importlib.import_module("ml_dtypes")
    return np.dtype(dtype)


def onnx_dtype(dtype: DTypeLike | int) -> int:
    """Return ONNX's number for a numpy type, its name, or that number itself."""
    if isinstance(dtype, int):
        numpy_dtype(dtype)
        return dtype
    return _code_of(parse_dtype(dtype))


@functools.cache
def _code_of(dtype: np.dtype[Any]) -> int:
    code: int = lib.OG_STRING if dtype.kind in "OSUT" else dtype_code(dtype.name)
    if not code:
        raise TypeError(f"ONNX has no element type for {dtype}")
    return code


def plain_array(value: ArrayLike) -> NDArray[Any]:
    """Like `np.asarray`, but Python's integers are int64 even to numpy 1 on Windows."""
    array = np.asarray(value)
    if array.dtype != np.int32 or _has_own_type(value):
        return array
    return array.astype(np.int64)


def _has_own_type(value: object) -> bool:
    if isinstance(value, list | tuple | range):
        return any(map(_has_own_type, value))
    return not isinstance(value, int)


def as_array(value: ArrayLike, dtype: DTypeLike | int | None = None) -> NDArray[Any]:
    """Return an array. Python's own floats, having no width, become float32."""
    if dtype is not None:
        return np.asarray(value, numpy_dtype(onnx_dtype(dtype)))
    array = plain_array(value)
    if hasattr(value, "dtype"):
        return array
    if array.dtype.kind in "SU":
        # numpy's fixed-width strings lose trailing NULs.
        return np.asarray(value, object)
    return array.astype(np.float32) if array.dtype == np.float64 else array


def pack(array: NDArray[Any], bits: int) -> NDArray[np.uint8]:
    """Return the elements in the layout of raw_data."""
    if array.dtype.byteorder == ">":
        array = array.astype(array.dtype.newbyteorder("<"))
    data = array.ravel().view(np.uint8)
    if bits >= 8:
        return data
    low_bits = np.unpackbits(data[:, None], axis=1, count=bits, bitorder="little")
    return np.packbits(low_bits, bitorder="little")


def unpack(data: NDArray[np.uint8], code: int, count: int) -> NDArray[Any]:
    """Return `count` elements from the layout of raw_data."""
    bits = lib.og_dtype_bits(code)
    if bits < 8:
        stream = np.unpackbits(data, count=count * bits, bitorder="little")
        data = np.packbits(stream.reshape(count, bits), axis=1, bitorder="little").ravel()
    return data.view(numpy_dtype(code))


def densify(values: NDArray[Any], indices: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Return a sparse tensor in full. Its indices are flat, or a row of coordinates a value."""
    dense = np.full(shape, "", object) if values.dtype == object else np.zeros(shape, values.dtype)
    if indices.ndim == 1:
        dense.reshape(-1)[indices] = values
    else:
        dense[tuple(indices.T)] = values
    return dense
