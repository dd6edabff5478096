"""Follow two models side by side, and find the node at which they part."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from .._diff import diff
from . import runner
from .feeds import Sample
from .figures import measure, range_of
from .results import Difference, NodePair, NodeRanges, Range
from .runner import Runner, Step
from .store import Store
from .verdict import strict_error

# The share of the tolerance within which a value clears those before it. All of it would be too
# much: beside the few huge elements of a residual stream, a ruined layer looks harmless.
_HEALED = 0.1


class Ranges:
    """The ranges of a model's values. Those of constants are worked out when they are asked for."""

    def __init__(self, model: Runner, *, without_masks: bool = False) -> None:
        self._model, self._without_masks = model, without_masks
        self.known: dict[str, Range | None] = {}
        self.producers = {name: step for step in model.steps for name in step.outputs}

    def of(self, value: str) -> Range | None:
        if value not in self.known:
            data = self._model.constant(value)
            self.known[value] = range_of(value, data, without_masks=self._without_masks)
        return self.known[value]

    def around(self, step: Step) -> NodeRanges:
        inputs, outputs = (tuple(filter(None, map(self.of, side))) for side in step[2:])
        return NodeRanges(step.name, step.op_type, inputs, outputs)


class _Match(NamedTuple):
    partner: str
    difference: Difference
    error: float


class Trace:
    """Two models' values on one sample, each of the second held against its partner."""

    def __init__(
        self, first: Runner, second: Runner, sample: Sample, advance: Callable[[float], None]
    ) -> None:
        self._second = second
        self.ranges = Ranges(first), Ranges(second)
        self.matches: dict[str, _Match] = {}
        candidates = self._pair(first, second)
        awaited = Counter(name for names in candidates.values() for name in names)
        earlier = first.trace([sample], advance)
        with Store(runner.PIECE_BYTES) as waiting:

            def advance_first(until: str | None) -> None:
                while until not in waiting and (found := next(earlier, None)):
                    self.ranges[0].known[found[0]] = range_of(*found)
                    if awaited[found[0]]:
                        waiting[found[0]] = found[1]

            for name, value in second.trace([sample], advance):
                self.ranges[1].known[name] = range_of(name, value)
                for partner in candidates.get(name, ()):
                    advance_first(partner)
                    self._match(name, value, partner, waiting[partner], first.types.get(partner))
                    awaited[partner] -= 1
                    if not awaited[partner]:
                        waiting.discard(partner)
            advance_first(None)
        self._drop_strangers()

    def _pair(self, first: Runner, second: Runner) -> dict[str, list[str]]:
        """Exporters number their values, so one of the same name need not be the right one."""
        pairing, graph = diff(first.model, second.model), second.model.graph
        candidates = {}
        for name in self.ranges[1].producers:
            partners = dict.fromkeys([name, pairing.pair_value(name, graph) or name])
            candidates[name] = [each for each in partners if each in self.ranges[0].producers]
        return candidates

    def _match(self, name: str, value: Any, partner: str, expected: Any, dtype: str | None) -> None:
        is_output = name in self._second.output_names
        difference = measure(expected, value, forgive_masks=not is_output)
        match, former = (
            _Match(partner, difference, strict_error(difference, dtype)),
            self.matches.get(name),
        )
        if former is None or (match.error < former.error and not is_output):
            self.matches[name] = match

    def _drop_strangers(self) -> None:
        """A value is not its partner's successor if that lives on by name, and fits far better."""
        for name, match in list(self.matches.items()):
            heir = self.matches.get(match.partner)
            is_taken = heir and heir.partner == match.partner and heir.error < match.error * _HEALED
            if is_taken and name not in self._second.output_names:
                del self.matches[name]

    def node_pair(self, value: str) -> NodePair:
        first, second = self.ranges
        match = self.matches[value]
        return NodePair(
            first.around(first.producers[match.partner]),
            second.around(second.producers[value]),
            match.difference,
        )

    def node_pairs(self) -> tuple[NodePair, ...]:
        """Return a pair for each node that has one, by the worst of its outputs."""
        paired = ([n for n in step.outputs if n in self.matches] for step in self._second.steps)
        return tuple(
            self.node_pair(max(names, key=lambda name: self.matches[name].error))
            for names in paired
            if names
        )

    def _upstream(self, outputs: Iterable[str], limit: float) -> list[str]:
        """Return, in order, the paired values that reach these through none within the limit."""
        reached = set(outputs)
        found: list[str] = []
        for step in reversed(self._second.steps):
            for name in reversed(step.outputs):
                match = self.matches.get(name)
                if name in reached and (match is None or match.error > limit):
                    reached.update(step.inputs)
                    found += [name] if match else []
        return found[::-1]

    def parting(self, outputs: Sequence[str], tolerance: float) -> NodePair | None:
        """A value that differs is not to blame if all that is computed from it agrees again."""
        unbroken = set(self._upstream(outputs, tolerance))
        for name in self._upstream(outputs, tolerance * _HEALED):
            match = self.matches[name]
            # Rewrites change layouts, which cannot hide in a value that is roughly right.
            is_reshaped = (match.difference.mismatch or "").startswith("shape")
            if name in unbroken or (match.error > tolerance and not is_reshaped):
                return self.node_pair(name)
        return None
