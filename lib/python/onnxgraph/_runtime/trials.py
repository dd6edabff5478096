"""Convert a model to float16 with different nodes kept, and measure each result."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .._errors import RunError
from .._model import Model
from .._tensor import Tensor
from .feeds import Sample
from .figures import mismatch, range_of
from .results import Difference
from .rounding import all_graphs
from .runner import Runner, Values
from .store import Store
from .verdict import Meter, judge


class Outcome(NamedTuple):
    """`error` is infinite if an output has more elements that are not finite than it should."""

    differences: dict[str, Difference]
    error: float
    half_weights: float


def _count_not_finite(outputs: Values) -> int:
    lists = (value if isinstance(value, list) else [value] for value in outputs.values())
    ranges = (range_of("", value) for values in lists for value in values)
    return sum(each.infinities + each.nans for each in ranges if each)


def _float32_bytes(model: Model) -> int:
    total = 0
    for graph in (each for top in (model.graph, *model.functions) for each in all_graphs(top)):
        constants = [node.attrs.get("value") for node in graph.get_nodes("Constant")]
        tensors = (each for each in (*graph.initializers, *constants) if isinstance(each, Tensor))
        total += sum(tensor.nbytes for tensor in tensors if tensor.dtype.name == "float32")
    return total


class Terms(NamedTuple):
    """How a trial converts and judges. Without a tolerance, any finite result has no error."""

    convert_all: bool
    spectrum: bool
    tolerance: float | None


class Trials:
    """Holds the original's outputs, in `store`, and each outcome so far."""

    def __init__(
        self, original: Runner, samples: Sequence[Sample], terms: Terms, store: Store, meter: Meter
    ) -> None:
        self._original, self._samples, self._store, self._meter = original, samples, store, meter
        self._weights = _float32_bytes(original.model)
        self._outcomes: dict[frozenset[str], Outcome] = {}
        self._not_finite = 0
        self.terms = terms
        for index, outputs in enumerate(original.outputs(samples, meter)):
            self._not_finite += _count_not_finite(outputs)
            for name, value in outputs.items():
                store[index, name] = value

    def __len__(self) -> int:
        return len(self._outcomes)

    def convert(self, kept: Iterable[str]) -> Runner:
        model = self._original.model.copy()
        with warnings.catch_warnings():
            # The user hears them from the conversion that counts.
            warnings.simplefilter("ignore")
            model.run_passes(["to-float16"], keep_nodes=kept, convert_all=self.terms.convert_all)
        return Runner(model, "the converted model")

    def outcome(self, kept: Iterable[str]) -> Outcome:
        key = frozenset(kept)
        if key not in self._outcomes:
            self._outcomes[key] = self._try(self.convert(key))
        return self._outcomes[key]

    def _try(self, half: Runner) -> Outcome:
        names, not_finite = self._original.output_names, 0
        share = max(0.0, 1 - _float32_bytes(half.model) / self._weights) if self._weights else 0.0

        def actual() -> Iterator[Values]:
            nonlocal not_finite
            for outputs in half.outputs(self._samples, self._meter):
                not_finite += _count_not_finite(outputs)
                yield outputs

        indexes = range(len(self._samples))
        expected = ({name: self._store[index, name] for name in names} for index in indexes)
        try:
            verdict = judge(expected, actual(), self.terms.spectrum)
        except RunError as error:  # A size or an index may be computed from what was rounded.
            return Outcome(dict.fromkeys(names, mismatch(str(error))), math.inf, share)
        if not_finite > self._not_finite:
            return Outcome(verdict.differences, math.inf, share)
        return Outcome(
            verdict.differences, 0.0 if self.terms.tolerance is None else verdict.error, share
        )
