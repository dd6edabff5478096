"""The range of one value, and the distance between two."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .results import Difference, Range

# Large tensors are measured in blocks of so many elements, since the sums need doubles.
_BLOCK = 1 << 16
_WINDOW, _HOP = 1024, 256
# Exporters hide scores from a softmax with a number from here down. A conversion may put a
# smaller one in its place, which hides them as well.
MASK = -1e9
_SOFT_MASK = -9900.0


def _is_real(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind not in "OSUc"


def _blocks(array: NDArray[Any], dtype: Any) -> Iterator[NDArray[Any]]:
    flat = array.reshape(-1)
    for start in range(0, flat.size, _BLOCK):
        yield flat[start : start + _BLOCK].astype(dtype, copy=False)


def range_of(name: str, value: Any, *, without_masks: bool = False) -> Range | None:
    """Return None for what is not a tensor of real numbers."""
    if not _is_real(value):
        return None
    low, high, smallest, infinities, nans = math.inf, -math.inf, math.inf, 0, 0
    for block in _blocks(value, np.float32 if value.dtype.itemsize < 4 else value.dtype):
        if not (finite := np.isfinite(block)).all():
            infinities += int(np.isinf(block).sum())
            nans += int(np.isnan(block).sum())
            block = block[finite]
        if without_masks:
            block = block[block > MASK]
        if block.size:
            low, high = min(low, float(block.min())), max(high, float(block.max()))
        if (sizes := np.abs(block[block != 0])).size:
            smallest = min(smallest, float(sizes.min()))
    low, high, smallest = (x if math.isfinite(x) else math.nan for x in (low, high, smallest))
    return Range(name, value.dtype.name, value.shape, low, high, smallest, infinities, nans)


def joined(first: Range, second: Range) -> Range:
    """Return the range of a value over the samples of both."""
    return Range(
        first.value,
        first.dtype,
        first.shape,
        float(np.fmin(first.low, second.low)),
        float(np.fmax(first.high, second.high)),
        float(np.fmin(first.smallest, second.smallest)),
        first.infinities + second.infinities,
        first.nans + second.nans,
    )


def mismatch(reason: str) -> Difference:
    return Difference(math.inf, math.inf, reason)


def _difference(absolute: float, relative: float, cosine: float) -> Difference:
    difference = Difference(absolute, relative)
    difference.cosine = cosine
    return difference


def worst(parts: Iterable[Difference]) -> Difference:
    """Return the worst of each figure."""
    parts = list(parts)
    if failed := [part for part in parts if part.mismatch]:
        return failed[0]
    result = _difference(
        max((part.absolute for part in parts), default=0.0),
        max((part.relative for part in parts), default=0.0),
        min((part.cosine for part in parts), default=1.0),
    )
    if any(part.spectral is not None for part in parts):
        result.spectral = max(part.error for part in parts)
    return result


def measure(
    expected: Any, actual: Any, *, spectrum: bool = False, forgive_masks: bool = False
) -> Difference:
    """Compare tensors, or sequences or maps of them."""
    if type(expected) is not type(actual):
        return mismatch(f"a {type(expected).__name__} against a {type(actual).__name__}")
    if expected is None:
        return worst([])
    if isinstance(expected, dict):
        if expected.keys() != actual.keys():
            return mismatch("the maps have different keys")
        return measure(np.array([*expected.values()]), np.array([actual[key] for key in expected]))
    if isinstance(expected, list):
        if len(expected) != len(actual):
            return mismatch(f"{len(expected)} items against {len(actual)}")
        pairs = zip(expected, actual, strict=True)
        return worst(measure(*pair, spectrum=spectrum) for pair in pairs)

    if expected.shape != actual.shape:
        return mismatch(f"shape {list(expected.shape)} against {list(actual.shape)}")
    if expected.dtype.kind in "OSU" or actual.dtype.kind in "OSU":
        return worst([]) if np.array_equal(expected, actual) else mismatch("the strings differ")
    with np.errstate(all="ignore"):
        difference = _measure_numbers(expected, actual, forgive_masks)
        if spectrum and is_waveform(expected) and math.isfinite(difference.absolute):
            difference.spectral = _spectral_distance(expected, actual)
    return difference


def _measure_numbers(expected: NDArray[Any], actual: NDArray[Any], masks: bool) -> Difference:
    # long double holds every int64, which double does not.
    wide = {"i": np.longdouble, "u": np.longdouble, "c": np.complex128}.get(
        expected.dtype.kind, np.float64
    )
    error = scale = dot = first_square = second_square = 0.0
    for first, second in zip(_blocks(expected, wide), _blocks(actual, wide), strict=True):
        counts = np.isfinite(first)
        same = (first == second) | (np.isnan(first) & np.isnan(second))
        if masks and expected.dtype.kind != "c":
            hidden = (first <= MASK) | ((second <= MASK) & np.isfinite(second))
            hidden &= np.maximum(first, second) <= _SOFT_MASK
            counts, same = counts & ~hidden, same | hidden
        if not same.all():
            gap = float(np.abs(first - second)[~same].max())
            if math.isnan(gap):
                return mismatch("only one of them is NaN")
            error = max(error, gap)
        if not counts.all():
            first, second = first[counts], second[counts]
        scale = max(scale, float(np.abs(first).max(initial=0)))
        dot += float((first.conj() * second).sum().real)
        first_square += float((np.abs(first) ** 2).sum())
        second_square += float((np.abs(second) ** 2).sum())
    if error == 0:
        return worst([])
    lengths = math.sqrt(first_square) * math.sqrt(second_square)
    cosine = max(-1.0, min(1.0, dot / lengths)) if 0 < lengths < math.inf else 0.0
    return _difference(error, error / scale if scale else math.inf, cosine)


def is_waveform(value: Any) -> bool:
    """Whether it has an axis, taken for time, that is long enough for a spectrum."""
    is_float = _is_real(value) and value.dtype.kind not in "biu"
    return is_float and value.size > 0 and max(value.shape, default=0) >= _WINDOW


def _spectra(waveform: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """The magnitudes of the short-time Fourier transform along the longest axis, in blocks."""
    time = int(np.argmax(waveform.shape))
    window = np.hanning(_WINDOW + 1)[:-1]
    for row in np.moveaxis(waveform, time, -1).reshape(-1, waveform.shape[time]):
        padded = np.pad(row.astype(np.float64), _WINDOW // 2)
        frames = np.lib.stride_tricks.sliding_window_view(padded, _WINDOW)[::_HOP]
        for start in range(0, len(frames), _BLOCK // _WINDOW):
            yield np.abs(np.fft.rfft(frames[start : start + _BLOCK // _WINDOW] * window))


def _spectral_distance(expected: NDArray[Any], actual: NDArray[Any]) -> float:
    gap = size = 0.0
    for first, second in zip(_spectra(expected), _spectra(actual), strict=True):
        gap += float(((first - second) ** 2).sum())
        size += float((first**2).sum())
    if gap == 0:
        return 0.0
    return math.sqrt(gap / size) if size > 0 and math.isfinite(gap) else math.inf
