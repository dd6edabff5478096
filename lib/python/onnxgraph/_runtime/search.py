"""Find few nodes whose staying in float32 brings the error within a limit.

A trial converts and runs the whole model, so nodes are tried in groups. Rounding errors add up
roughly as independent noise does, which lets a trial of each group alone rank the groups. Only a
trial of the whole choice is believed.
"""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Callable, Mapping
from typing import NamedTuple


class Group(NamedTuple):
    """Neighbouring nodes, and the error when they are converted and nothing else is."""

    nodes: tuple[str, ...]
    error: float


class Search:
    """Each trial is a call of `error_of`, which gets the nodes to convert.

    `weights` has the candidates in the model's order, each with the bytes of its constants.
    Converting none of them must be within `limit`.
    """

    def __init__(
        self,
        weights: Mapping[str, float],
        error_of: Callable[[frozenset[str]], float],
        limit: float,
        trials: int,
    ) -> None:
        # All the weights together count as much as all the nodes.
        per_byte = len(weights) / max(sum(weights.values()), 1)
        self._worth = {name: 1 + size * per_byte for name, size in weights.items()}
        self._error_of, self._limit, self._trials_left = error_of, limit, trials
        self._errors: dict[frozenset[str], float] = {frozenset(): 0.0}

    def run(self, error_of_all: float) -> frozenset[str]:
        """Return the nodes to keep."""
        self._errors[frozenset(self._worth)] = error_of_all
        groups = self._refine([Group(tuple(self._worth), error_of_all)], self._trials_left // 4)
        count = self._longest_passing_prefix(groups)
        return _nodes_of(self._release_more(_nodes_of(groups[:count]), groups[count:]))

    def _error(self, converted: frozenset[str]) -> float:
        if converted not in self._errors:
            self._trials_left -= 1
            self._errors[converted] = self._error_of(converted)
        return self._errors[converted]

    def _size(self, group: Group) -> float:
        return sum(self._worth[name] for name in group.nodes)

    def _halves(self, group: Group) -> tuple[tuple[str, ...], tuple[str, ...]]:
        sums = list(itertools.accumulate(self._worth[name] for name in group.nodes))
        middle = min(bisect.bisect_left(sums, sums[-1] / 2) + 1, len(sums) - 1)
        return group.nodes[:middle], group.nodes[middle:]

    def _harmless_count(self, groups: list[Group]) -> int:
        """How many of the first groups should be within the limit together."""
        squares = list(itertools.accumulate(group.error**2 for group in groups))
        return bisect.bisect_right(squares, self._limit**2)

    def _refine(self, groups: list[Group], reserve: int) -> list[Group]:
        """Halve the groups that would be kept, the largest first. Return all, the mildest first."""
        while True:
            groups.sort(key=lambda group: group.error**2 / len(group.nodes))
            divisible = [g for g in groups[self._harmless_count(groups) :] if len(g.nodes) > 1]
            if not divisible or self._trials_left - 2 < reserve:
                return groups
            largest = max(divisible, key=self._size)
            groups.remove(largest)
            groups += [Group(half, self._error(frozenset(half))) for half in self._halves(largest)]

    def _longest_passing_prefix(self, groups: list[Group]) -> int:
        passing, failing = 0, sum(1 for _ in itertools.takewhile(self._may_pass, groups)) + 1
        count = min(self._harmless_count(groups), failing - 1) or failing // 2
        while failing - passing > 1 and self._trials_left > 0:
            if self._error(_nodes_of(groups[:count])) <= self._limit:
                passing = count
            else:
                failing = count
            count = (passing + failing) // 2
        return passing

    def _may_pass(self, group: Group) -> bool:
        """Errors can cancel, but not by much."""
        return group.error <= 2 * self._limit

    def _release_more(self, converted: frozenset[str], waiting: list[Group]) -> list[Group]:
        """Try each kept group beside all that is converted, and the halves of one that fails."""
        kept = []
        while waiting and self._trials_left > 0:
            group = max(waiting, key=self._size)
            waiting.remove(group)
            attempt = converted.union(group.nodes)
            is_hopeless = frozenset(group.nodes) in self._errors and not self._may_pass(group)
            if not is_hopeless and self._error(attempt) <= self._limit:
                converted = attempt
            elif len(group.nodes) > 1:
                waiting += [Group(half, group.error) for half in self._halves(group)]
            else:
                kept.append(group)
        return kept + waiting

    def error_alone(self, node: str) -> float | None:
        """Return the error when only this node is converted, if that was tried."""
        return self._errors.get(frozenset([node]))


def _nodes_of(groups: list[Group]) -> frozenset[str]:
    return frozenset(name for group in groups for name in group.nodes)
