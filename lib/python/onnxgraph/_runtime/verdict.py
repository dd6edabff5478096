"""Whether a model's outputs are near enough to those that are expected."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from .._errors import ArgumentError
from .._native import Progress
from .figures import is_waveform, measure, mismatch, worst
from .results import Difference
from .runner import Values

# These hold indexes, classes and answers, of which none is near another.
_EXACT_TYPES = ("bool", "int32", "int64", "uint32", "uint64")


class Meter:
    """Tells a `progress` function how many thousandths of `runs` runs of a model are done."""

    def __init__(self, progress: Progress | None, runs: int) -> None:
        self._progress, self._done = progress, 0.0
        self.runs = runs

    def __call__(self, share: float) -> None:
        self._done += share
        if self._progress:
            self._progress(round(min(self._done, self.runs) * 1000), self.runs * 1000)

    def finish(self) -> None:
        self(self.runs)


class Verdict(NamedTuple):
    """By output: its worst difference, and the error to hold against a tolerance."""

    differences: dict[str, Difference]
    errors: dict[str, float]
    worst_sample: int

    @property
    def error(self) -> float:
        return max(self.errors.values(), default=0.0)


def check_tolerance(tolerance: float | None) -> None:
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise ArgumentError(f"the tolerance must be a number from 0 up, not {tolerance}")


def strict_error(difference: Difference, dtype: str | None) -> float:
    """Return the error of a value of that type. No tolerance covers a wrong index."""
    return math.inf if dtype in _EXACT_TYPES and difference.absolute else difference.error


def judge(expected: Iterable[Values], actual: Iterable[Values], spectrum: bool) -> Verdict:
    """Compare two models' outputs, sample by sample."""
    differences: dict[str, list[Difference]] = {}
    errors: dict[str, float] = {}
    worst_sample, worst_error = 0, 0.0
    for sample, (first, second) in enumerate(zip(expected, actual, strict=True)):
        if spectrum and not any(map(is_waveform, first.values())):
            raise ArgumentError("no output is a waveform: a spectrum needs 1024 floats on an axis")
        for name in first | second:
            if name in first and name in second:
                difference = measure(first[name], second[name], spectrum=spectrum)
            else:
                which = "first" if name in first else "second"
                difference = mismatch(f"only the {which} model has this output")
            error = strict_error(difference, str(getattr(first.get(name), "dtype", "")))
            differences.setdefault(name, []).append(difference)
            errors[name] = max(errors.get(name, 0.0), error)
            if error > worst_error:
                worst_sample, worst_error = sample, error
    return Verdict({name: worst(each) for name, each in differences.items()}, errors, worst_sample)
