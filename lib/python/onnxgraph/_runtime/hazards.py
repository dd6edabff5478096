"""The nodes whose values, as measured in float32, do not fit float16."""

from __future__ import annotations

from .parting import Ranges
from .results import KeepReason, Range
from .runner import Step

_LARGEST = 65504.0
# Below this, fewer than 6 of float16's 11 bits are left.
_SMALLEST = 2.0**-19
# At these inputs even one element that turns to zero gives infinity.
_POLES = {"Div": -1, "Reciprocal": 0, "Log": 0}


def _peak(found: Range) -> float:
    return max(abs(found.low), abs(found.high))


def find_hazards(steps: list[Step], ranges: Ranges) -> dict[str, tuple[KeepReason, str]]:
    """Return a reason and a message by node. A value needs its producer and all of its readers."""
    divisors = {step.inputs[_POLES[step.op_type]] for step in steps if step.op_type in _POLES}
    hazards: dict[str, tuple[KeepReason, str]] = {}
    for step in steps:
        if step.op_type in ("Shape", "Size"):
            continue
        for value in (*step.outputs, *step.inputs):
            found = ranges.of(value)
            if found is None or found.dtype != "float32":
                continue
            what = f"{'output' if value in step.outputs else 'input'} {value}"
            # An epsilon that is lost in a sum shows in the range of the sum, if it matters.
            is_addend = step.op_type in ("Add", "Sub") and value not in ranges.producers
            if _peak(found) > _LARGEST:
                hazards[step.name] = "overflow", f"{what} reaches {_peak(found):.3g}"
            elif 0 < _peak(found) < _SMALLEST and not is_addend:
                hazards[step.name] = "vanish", f"{what} is at most {_peak(found):.3g}"
            elif value in divisors and found.smallest < _SMALLEST:
                hazards[step.name] = "vanish", f"{what} comes within {found.smallest:.3g} of zero"
            else:
                continue
            break
    return hazards
