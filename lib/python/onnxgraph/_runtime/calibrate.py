"""Which nodes have to stay in float32, by measurement."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING

from .._errors import ArgumentError
from .._model import Model, Path
from .._native import Progress
from .compare import open_model
from .results import Calibration, Inputs, KeepReason, KeptNode

if TYPE_CHECKING:
    from .runner import Runner
    from .trials import Trials

DEFAULT_TRIALS = 200


def calibrate(
    model: Model | Path,
    inputs: Inputs | None = None,
    *,
    dims: Mapping[str, int] | None = None,
    seed: int = 0,
    tolerance: float | None = None,
    spectrum: bool = False,
    convert_all: bool = False,
    trials: int = DEFAULT_TRIALS,
    progress: Progress | None = None,
) -> Calibration:
    """Run a float32 model on samples, and return the nodes that the pass "to-float16" must keep.

    Those are the nodes whose values would overflow or vanish, and as few more as make the outputs
    finite and bring them within the tolerance. The model is not changed.

    Args:
        tolerance: The largest relative error of any output. None only asks for finite ones.
        convert_all: Try the list with that option of the pass, so that it is complete by itself,
            as another converter needs it.
        trials: The most conversions that the search for more nodes runs. With too few, the list
            is longer than it need be.

    The others are as for `compare`. Give real inputs: random ones say little about ranges.
    """
    from . import runner
    from .feeds import make_samples
    from .figures import joined, range_of
    from .hazards import find_hazards
    from .parting import Ranges
    from .store import Store
    from .trials import Terms, Trials
    from .verdict import Meter, check_tolerance

    check_tolerance(tolerance)
    if trials < 0:
        raise ArgumentError("the number of trials is negative")
    model, title = open_model(model, "the model")
    samples = make_samples([model], inputs, dims or {}, seed)
    original = runner.Runner(_with_node_names(model), title)
    if "float32" not in original.types.values():
        raise ArgumentError(f"{title} has no float32 value to convert")

    meter = Meter(progress, 3)
    ranges = Ranges(original, without_masks=True)
    for name, value in original.trace(samples, meter):
        found, former = range_of(name, value, without_masks=True), ranges.known.get(name)
        ranges.known[name] = joined(former, found) if former and found else found
    reasons = find_hazards(original.steps, ranges)

    with Store(runner.PIECE_BYTES) as store:
        bench = Trials(original, samples, Terms(convert_all, spectrum, tolerance), store, meter)
        outcome = bench.outcome(reasons)
        succeeds = outcome.error <= (tolerance or 0)
        if not succeeds:
            meter.runs += trials + 1
            succeeds = _add_nodes(reasons, original, bench, trials)
            outcome = bench.outcome(reasons) if succeeds else outcome
    meter.finish()

    nodes = tuple(map(ranges.around, original.steps))
    kept = tuple(KeptNode(node, *reasons[node.name]) for node in nodes if node.name in reasons)
    random = tuple(samples[0].describe_random())
    return Calibration(
        kept,
        nodes,
        outcome.differences,
        tolerance,
        succeeds,
        outcome.half_weights,
        len(bench),
        random,
    )


def _with_node_names(model: Model) -> Model:
    """An unnamed node goes by its first output, which a conversion may rename."""
    named = model.copy()
    for node in named.graph:
        if not node.name:
            node.name = next(filter(None, node.outputs), "")
    return named


def _add_nodes(
    reasons: dict[str, tuple[KeepReason, str]], original: Runner, bench: Trials, trials: int
) -> bool:
    """Extend `reasons` until the result is within the tolerance. False if no list does that."""
    from .search import Search

    tolerance, limit = bench.terms.tolerance, bench.terms.tolerance or 0.0
    converted = bench.convert(reasons).rounded_nodes
    weights = {name: size for name, size in _weight_shares(original).items() if name in converted}
    everything = {*reasons, *weights}
    floor = bench.outcome(everything).error
    if floor > limit:
        return False
    search = Search(weights, lambda half: bench.outcome(everything - half).error, limit, trials)
    added = search.run(bench.outcome(reasons).error)

    # A list that leaves nothing to round is no answer to a tolerance.
    result = bench.outcome({*reasons, *added})
    is_float32 = len(added) == len(weights) or (result.half_weights == 0 and result.error <= floor)
    if is_float32 and math.isfinite(bench.outcome(reasons).error):
        return False
    reason: KeepReason = "not-finite" if tolerance is None else "tolerance"
    for name in added:
        reasons[name] = reason, _explain(search.error_alone(name), limit)
    return True


def _explain(error_alone: float | None, limit: float) -> str:
    if error_alone is None:
        return "it was tried only in a group, which failed"
    if error_alone == math.inf:
        return "in float16 it alone ruins an output"
    if error_alone > limit:
        return f"in float16 it alone gives an error of {error_alone:.3g}"
    return "it is harmless alone, but not with the rest in float16"


def _weight_shares(model: Runner) -> dict[str, float]:
    """The bytes of each node's constants. Layers that share a weight divide it among them."""
    readers = Counter(name for step in model.steps for name in step.inputs)
    return {
        step.name: sum(model.constant_bytes(name) / readers[name] for name in step.inputs)
        for step in model.steps
    }
