"""Whether two models compute the same."""

from __future__ import annotations

import os
from collections.abc import Mapping

from .._model import Model, Path, load
from .._native import Progress
from .results import Comparison, Inputs

# By the coarsest type that either model computes in.
TOLERANCES = {"float32": 1e-4, "float16": 2e-2, "bfloat16": 1e-1}


def open_model(source: Model | Path, title: str) -> tuple[Model, str]:
    """Return the model, and what messages call it."""
    return (source, title) if isinstance(source, Model) else (load(source), repr(os.fspath(source)))


def compare(
    first: Model | Path,
    second: Model | Path,
    inputs: Inputs | None = None,
    *,
    dims: Mapping[str, int] | None = None,
    seed: int = 0,
    tolerance: float | None = None,
    spectrum: bool = False,
    nodes: bool = False,
    progress: Progress | None = None,
) -> Comparison:
    """Run two models, unoptimized, on the same inputs, and return each output's largest error.

    Float16 and bfloat16 values are rounded at every node. If the models differ, the result also
    says where they part. `RunError` if ONNX Runtime refuses a model or the inputs.

    Args:
        first: The reference, as a model or a path.
        second: The model to judge. Inputs and outputs are paired by name.
        inputs: A sample, as values by name or the path of an .npz file, or a list of samples.
            Inputs that it lacks are random: normal floats, and 0 or 1 for integers, which suits
            indexes and masks alike.
        dims: Sizes for symbolic dimensions. One that no given input settles is otherwise 2.
        seed: Seeds the random inputs.
        tolerance: The largest relative error at which they agree. By default 1e-4, or 0.02 if a
            model has float16 values, or 0.1 for bfloat16.
        spectrum: Judge waveforms by their magnitude spectra.
        nodes: Measure every pair of nodes even if the models agree.
        progress: Hears the work done and its total, which may grow. What it raises ends the call.
    """
    from .feeds import make_samples
    from .parting import Trace
    from .runner import Runner
    from .verdict import Meter, check_tolerance, judge

    check_tolerance(tolerance)
    models = [open_model(first, "the first model"), open_model(second, "the second model")]
    samples = make_samples([model for model, _ in models], inputs, dims or {}, seed)
    reference, candidate = (Runner(*each) for each in models)
    if tolerance is None:
        types = {"float32"} | reference.half_types | candidate.half_types
        tolerance = max(TOLERANCES[each] for each in types)

    meter = Meter(progress, 4 if nodes else 2)
    verdict = judge(reference.outputs(samples, meter), candidate.outputs(samples, meter), spectrum)
    result = Comparison(verdict.differences)
    result.tolerance, result.sample = tolerance, verdict.worst_sample
    result.failing = tuple(name for name, error in verdict.errors.items() if error > tolerance)
    result.random_inputs = tuple(samples[result.sample].describe_random())
    result.parting, result.nodes = None, ()
    if nodes or result.failing:
        meter.runs = 4
        trace = Trace(reference, candidate, samples[result.sample], meter)
        shared = [name for name in result.failing if name in reference.output_names]
        result.parting, result.nodes = trace.parting(shared, tolerance), trace.node_pairs()
    meter.finish()
    return result
