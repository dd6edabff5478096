"""What `compare` and `calibrate` find."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from .._errors import UnsupportedError
from .._model import Path

Feed: TypeAlias = Mapping[str, Any] | Path
Inputs: TypeAlias = Feed | Iterable[Feed]
KeepReason: TypeAlias = Literal["overflow", "vanish", "not-finite", "tolerance"]


class _Errors(NamedTuple):
    absolute: float
    relative: float
    mismatch: str | None = None


class Difference(_Errors):
    """How far a value of the second model is from the first's. The first three are a tuple.

    Attributes:
        absolute: The largest error of any element; infinite if the two cannot be compared.
        relative: That error over the largest finite magnitude in the first model's value.
        mismatch: Why they cannot be compared, such as different shapes; else None.
        cosine: Of the angle between the two, as vectors. NaN if they cannot be compared.
        spectral: For a waveform that was judged by its spectrum, the distance between the two
            magnitude spectra over the size of the first; else None.
    """

    cosine: float = math.nan
    spectral: float | None = None

    @property
    def error(self) -> float:
        """What a tolerance limits: `spectral` if there is one, and else `relative`."""
        return self.relative if self.spectral is None else self.spectral


@dataclass(frozen=True, slots=True)
class Range:
    """What a tensor of numbers held.

    Attributes:
        value: Its name.
        dtype: Its element type.
        shape: For several samples, that of the first.
        low: The least finite element; NaN if there is none, as for `high` and `smallest`.
        high: The greatest finite element.
        smallest: The least magnitude above zero.
        infinities: How many elements were infinite.
        nans: How many were NaN.
    """

    value: str
    dtype: str
    shape: tuple[int, ...]
    low: float
    high: float
    smallest: float
    infinities: int
    nans: int


@dataclass(frozen=True, slots=True)
class NodeRanges:
    """A node of the main graph, with the ranges of those of its values that hold numbers.

    Attributes:
        name: Its name, or if it has none, that of its first output.
    """

    name: str
    op_type: str
    inputs: tuple[Range, ...]
    outputs: tuple[Range, ...]


@dataclass(frozen=True, slots=True)
class NodePair:
    """A node of each model, which compute the same value, and how far apart they came out."""

    first: NodeRanges
    second: NodeRanges
    difference: Difference


class Comparison(dict[str, Difference]):
    """Each output's difference, by name, on the sample where it is largest.

    Attributes:
        tolerance: The limit in force.
        failing: The names of the outputs that are beyond it.
        sample: The index of the sample with the largest error. The next two are of that one.
        parting: The first pair of nodes whose error is beyond the tolerance and reaches a failing
            output. None if the models agree, or if no pair is to blame.
        nodes: Every pair, in the second model's order, if the models differ or it was asked for.
        random_inputs: The inputs that were made up, each with its type and shape.
    """

    tolerance: float
    failing: tuple[str, ...]
    sample: int
    parting: NodePair | None
    nodes: tuple[NodePair, ...]
    random_inputs: tuple[str, ...]

    @property
    def agrees(self) -> bool:
        """Whether every output is within the tolerance."""
        return not self.failing


@dataclass(frozen=True, slots=True)
class KeptNode:
    """A node that has to stay in float32.

    Attributes:
        reason: One of its values would "overflow" or "vanish"; without it an output is
            "not-finite"; or the "tolerance" needs it.
        message: The same in words, with the figures.
    """

    node: NodeRanges
    reason: KeepReason
    message: str


@dataclass(frozen=True, slots=True)
class Calibration:
    """Which nodes have to stay in float32, and what the model then computes.

    Attributes:
        kept: In the model's order. If no list `succeeds`, those that overflow or vanish.
        nodes: Every node of the main graph that is no Constant, with its ranges in float32.
        outputs: How far the model is from the original when it is converted with this list.
        tolerance: As it was given.
        succeeds: Whether those outputs are finite, and within any tolerance.
        half_weights: The share of the float32 weights' bytes that the conversion narrows.
        trials: How many conversions were run.
        random_inputs: The inputs that were made up, each with its type and shape.
    """

    kept: tuple[KeptNode, ...]
    nodes: tuple[NodeRanges, ...]
    outputs: Mapping[str, Difference]
    tolerance: float | None
    succeeds: bool
    half_weights: float
    trials: int
    random_inputs: tuple[str, ...]

    @property
    def keep_nodes(self) -> list[str]:
        """The names, for the option `keep_nodes` of `Model.run_passes`."""
        return list(dict.fromkeys(each.node.name for each in self.kept))

    def save(self, path: Path) -> None:
        """Write the names, one a line, for `--keep-nodes-file` or Ascend ATC's `--keep_dtype`."""
        for name in self.keep_nodes:
            if "\n" in name or "\r" in name:
                raise UnsupportedError(f"a list cannot hold the name {name!r}: rename that node")
        text = "".join(f"{name}\n" for name in self.keep_nodes)
        with open(path, "wb") as file:
            file.write(text.encode("utf-8", "surrogateescape"))
