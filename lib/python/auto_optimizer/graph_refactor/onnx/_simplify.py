"""`OnnxGraph.simplify`: the keyword arguments of `onnxsim.simplify`, on our own simplifier."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import onnxgraph

_FOLDING = ("fold-constants", "fold-shapes")

# The optimizers of onnxsim that have a counterpart. The others never run here anyway.
_COUNTERPARTS = {
    "eliminate_common_subexpression": "merge-common-subexpressions",
    "eliminate_deadend": "remove-dead-code",
    "eliminate_duplicate_initializer": "merge-duplicate-weights",
    "eliminate_identity": "remove-no-ops",
    "eliminate_if_with_const_cond": "inline-constant-if",
    "eliminate_unused_initializer": "remove-dead-code",
    "fuse_add_bias_into_conv": "fuse-conv-arithmetic",
    "fuse_bn_into_conv": "fuse-conv-batchnorm",
    "fuse_consecutive_concats": "merge-concats",
    "fuse_consecutive_slices": "merge-slices",
    "fuse_consecutive_squeezes": "merge-reshapes",
    "fuse_consecutive_transposes": "merge-transposes",
    "fuse_consecutive_unsqueezes": "merge-reshapes",
    "fuse_matmul_add_bias_into_gemm": "matmul-to-gemm",
    "fuse_pad_into_conv": "fuse-pad-conv",
    "fuse_transpose_into_gemm": "matmul-to-gemm",
}

Shapes = Mapping[str | None, Sequence[int]]


def _fix_inputs(graph: onnxgraph.Graph, shapes: Shapes) -> bool:
    """Set input shapes, and return whether a fixed size changed.

    As in onnxsim, None names the only input, and 0 or less keeps a size.
    """
    is_resized = False
    inputs = {each.name: each for each in graph.inputs if each.name not in graph.initializers}
    for name, shape in shapes.items():
        key = next(iter(inputs)) if not name and len(inputs) == 1 else name
        if key is None or key not in inputs:
            raise RuntimeError(f"the model has no input named {name!r}")
        old = list(inputs[key].shape or [None] * len(shape))
        if len(old) != len(shape):
            raise RuntimeError(f"input {key!r} has {len(old)} dimensions, not {len(shape)}")
        inputs[key].shape = [int(dim) if dim > 0 else old[axis] for axis, dim in enumerate(shape)]
        pairs = zip(old, shape, strict=True)
        is_resized |= any(isinstance(was, int) and 0 < dim != was for was, dim in pairs)
    return is_resized


def simplify(
    model: onnxgraph.Model,
    *,
    perform_optimization: bool = True,
    skip_fuse_bn: bool = False,
    skip_constant_folding: bool = False,
    skip_shape_inference: bool = False,
    skipped_optimizers: Iterable[str] | None = None,
    overwrite_input_shapes: Shapes | None = None,
    input_shapes: Shapes | None = None,
    unused_output: Iterable[str] | None = None,
    **_about_its_own_runs: object,
) -> None:
    """Simplify in place. Arguments that steer onnxsim's runs of the model have nothing to steer."""
    ours = {each.name for each in onnxgraph.passes() if each.simplifies}
    skip = {_COUNTERPARTS.get(name, name) for name in skipped_optimizers or ()} & ours
    if not perform_optimization:
        skip |= ours - {"remove-dead-code", "constants-to-initializers", *_FOLDING}
    if skip_fuse_bn:
        skip.add("fuse-conv-batchnorm")
    if skip_constant_folding:
        skip.update(_FOLDING)

    graph = model.graph
    for name in unused_output or ():
        outputs = [each.name for each in graph.outputs]
        if name not in outputs:
            raise RuntimeError(f"the model has no output named {name!r}")
        del graph.outputs[outputs.index(name)]
    is_resized = _fix_inputs(graph, overwrite_input_shapes or input_shapes or {})
    if is_resized and not skip_shape_inference:
        model.infer_shapes(lenient=True, refresh=True)
    graph.clear_value_info()
    model.simplify(skip=skip)
    if not skip_shape_inference:
        model.infer_shapes(lenient=True, refresh=True, keep_outputs=True)
