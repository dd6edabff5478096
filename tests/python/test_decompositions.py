"""Standard operators spelled out, judged by ONNX's node tests, ONNX Runtime and onnx.reference."""

import copy
import itertools
import math
import re
from collections import defaultdict
from functools import cache

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

import onnxgraph
from rule_support import operators
from shape_oracle import as_array, node_tests
from spell_support import Constant, assert_spelled, floats, integers, one_node, spelled
from support import ROOT, run_model

STANDARD = (ROOT / "docs" / "decompositions.md").read_text().split("\n## ")[1]
LISTED = re.findall(r"`(\w+)`", STANDARD)
# Those of random results, and those whose node tests all lack what the list says they need.
WITHOUT_NODE_TESTS = {"Bernoulli", "Pow", "Identity"}


@cache
def cases_by_operator():
    cases = defaultdict(list)
    for case in node_tests():
        if len(case.model.graph.node) == 1 and "expanded" not in case.name:
            cases[case.model.graph.node[0].op_type].append(case)
    return cases


def prepared(case, symbolic):
    """Integer operands become constants. With `symbolic`, inputs lose the size of their batch."""
    model, feeds = copy.deepcopy(case.model), {}
    for value, data in list(zip(model.graph.input, case.data_sets[0][0], strict=True)):
        array = as_array(data)
        if array is None or array.dtype.isbuiltin != 1:
            return None, None
        if array.dtype.kind == "i" and array.itemsize >= 4 and array.ndim < 2 and feeds:
            model.graph.initializer.append(numpy_helper.from_array(array, value.name))
            model.graph.input.remove(value)
        else:
            feeds[value.name] = array
            if symbolic and array.ndim > 1:
                value.type.tensor_type.shape.dim[0].dim_param = f"size{len(array)}"
    return model, feeds


def outputs_of(model, feeds):
    """ONNX Runtime lacks kernels for some types, and its Conv gives no empty result."""
    try:
        return list(run_model(model, feeds).values())
    except (runtime.NotImplemented, runtime.InvalidArgument):
        return ReferenceEvaluator(model).run(None, feeds)


@pytest.mark.parametrize("op_type", sorted(set(LISTED) - WITHOUT_NODE_TESTS))
def test_node_tests(op_type):
    converted = 0
    for index, case in enumerate(cases_by_operator()[op_type]):
        model, feeds = prepared(case, symbolic=index % 2)
        expected = [as_array(output) for output in case.data_sets[0][1]]
        if model is None or any(e is None or e.dtype.isbuiltin != 1 for e in expected):
            continue
        try:
            result = spelled(model, opset=17, without=[op_type])
        except onnxgraph.ConversionError:
            continue
        for actual, wanted in zip(outputs_of(result, feeds), expected, strict=True):
            assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape), case.name
            if wanted.dtype.kind != "f":
                np.testing.assert_array_equal(actual, wanted, err_msg=case.name)
                continue
            largest = float(np.abs(wanted[np.isfinite(wanted)]).max(initial=0))
            margin = max(1e-6, largest * (2e-3 if wanted.itemsize == 2 else 1e-5))
            np.testing.assert_allclose(actual, wanted, case.rtol, margin, err_msg=case.name)
        converted += 1
    assert converted


def test_layer_normalization_is_short_and_named():
    model = one_node("LayerNormalization", floats(2, 3, 8), *[Constant(floats(8))] * 2)
    result = assert_spelled(model, opset=9)
    assert len(result.graph.node) == 9
    assert all(node.name.startswith("subject") for node in result.graph.node)


def test_float16_statistics_do_not_overflow():
    x, scale = (floats(2, 3, 8) * 1000).astype(np.float16), floats(8).astype(np.float16)
    assert_spelled(one_node("LayerNormalization", x, scale), tolerance=2e-3)


@pytest.mark.parametrize("op_type", ["Softplus", "Mish", "Sigmoid", "Tanh", "Elu", "Softmax"])
def test_activations_of_large_numbers(op_type):
    x = np.array([[-1e4, -100, -1, 0, 1e-3, 1, 100, 1e4]], np.float32)
    assert_spelled(one_node(op_type, x, at=18), without=[op_type], tolerance=1e-6)


@pytest.mark.parametrize("op_type", ["Equal", "LessOrEqual", "GreaterOrEqual"])
def test_comparisons_with_nan(op_type):
    x = np.array([np.nan, -np.inf, -0.0, 0, 1, np.inf], np.float32)
    assert_spelled(one_node(op_type, x[:, None], x, at=16), opset=9)


@pytest.mark.parametrize("op_type", ["BitwiseAnd", "BitwiseOr", "BitwiseXor"])
@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.int64, np.uint64])
def test_bits_over_the_whole_range(op_type, dtype):
    assert_spelled(one_node(op_type, integers(dtype, 9, 1), integers(dtype, 7), at=18))


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("bqhd,bkhd->bhqk", [(2, 4, 3, 5), (2, 6, 3, 5)]),
        ("bchw,bnc->bnhw", [(2, 3, 4, 5), (2, 6, 3)]),
        ("abc,cd", [(2, 3, 4), (4, 5)]),
        ("abcd,cde->abe", [(2, 3, 4, 5), (4, 5, 6)]),
        ("...ij,...jk->...ik", [(2, 1, 3, 4), (1, 5, 4, 6)]),
        ("i,j->ji", [(3,), (4,)]),
        ("i,i", [(3,), (3,)]),
        ("ij,j", [(3, 4), (4,)]),
        ("ij,ij->i", [(3, 4), (3, 1)]),
        ("iji->j", [(3, 4, 3)]),
        ("ii", [(3, 3)]),
        ("bA", [(2, 3)]),
        (",ij->j", [(), (2, 3)]),
        ("ab, bc, cd -> da", [(2, 3), (3, 4), (4, 5)]),
        ("ab,ab,ab->b", [(2, 3)] * 3),
    ],
)
@pytest.mark.parametrize("free", [(), range(4)])
def test_einsum(equation, shapes, free):
    operands = [floats(*shape) for shape in shapes]
    gives = [np.asarray(np.einsum(equation, *operands))]
    assert_spelled(one_node("Einsum", *operands, free=free, gives=gives, equation=equation))


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("align_corners", [0, 1])
def test_grid_sample_far_outside(mode, padding_mode, align_corners):
    settings = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
    x, grid = floats(2, 3, 4, 5), floats(2, 6, 7, 2) * 2
    assert_spelled(one_node("GridSample", x, grid, at=20, free=range(3), **settings), opset=10)


@pytest.mark.parametrize("opset", [9, 11])
def test_causal_attention_of_any_length(opset):
    q, k, past = floats(2, 4, 3, 8), floats(2, 2, 3, 8), floats(2, 2, 5, 8)
    model = one_node(
        "Attention", q, k, -k, None, past, -past, at=23, outputs=3, free=(0, 2), is_causal=1
    )
    assert_spelled(model, opset=opset)


@pytest.mark.parametrize("bounds", [(1, 8, 3), (8, 1, -3), (3, 3, 1), (5, 1, 2)])
@pytest.mark.parametrize("dtype", [np.int64, np.float32])
def test_range(bounds, dtype):
    assert_spelled(one_node("Range", *[np.array(n, dtype) for n in bounds]), opset=9)


@pytest.mark.parametrize("exponent", [2, 3])
def test_small_powers(exponent):
    model = one_node("Pow", floats(2, 3), Constant(np.float32(exponent)), at=15)
    assert set(operators(assert_spelled(model, without=["Pow"]))) == {"Mul"}


@pytest.mark.parametrize("sampling_ratio", [0, 1, 2])
@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize("count", [0, 40])
def test_roi_align_of_thin_and_outlying_boxes(sampling_ratio, mode, count):
    corners = floats(count, 2) * 8 + 8
    sizes = np.abs(floats(count, 2, seed=1)) ** 3 * 9
    sizes[::7, 0] = 0
    boxes, images = np.hstack([corners, corners + sizes]), np.arange(count) % 2
    settings = {"output_height": 2, "output_width": 3, "spatial_scale": 0.5, "mode": mode}
    x = floats(2, 3, 9, 11)
    model = one_node("RoiAlign", x, boxes, images, sampling_ratio=sampling_ratio, **settings)
    assert_spelled(model, opset=10)


REDUCTIONS = ["add", "mul", "max", "min"]


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
@pytest.mark.parametrize(
    ("axis", "shape"), [(0, (7, 4, 5)), (1, (2, 9, 3)), (-1, (3, 4, 6)), (1, (3, 0, 5))]
)
def test_scatter_elements_with_repeated_indices(reduction, dtype, axis, shape):
    x, updates = ((floats(*each, seed=2) * 4).astype(dtype) for each in [(3, 4, 5), shape])
    indices = integers(np.int32, *shape) % 6 - 3
    model = one_node("ScatterElements", x, indices, updates, at=18, axis=axis, reduction=reduction)
    assert_spelled(model)


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("shape", [(9, 1), (2, 7, 2), (40, 3), (2,)])
def test_scatter_nd_with_repeated_indices(reduction, shape):
    x, indices = floats(3, 4, 5), integers(np.int64, *shape) % 6 - 3
    updates = floats(*shape[:-1], *x.shape[shape[-1] :], seed=1)
    expected = x.copy()
    combine = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}[reduction]
    combine.at(expected, tuple(np.moveaxis(indices, -1, 0)), updates)
    settings = {"free": (0,) * (len(shape) > 1), "gives": [expected], "reduction": reduction}
    assert_spelled(one_node("ScatterND", x, indices, updates, at=18, **settings))


@pytest.mark.parametrize("length", [None, 5, 8, 9, 14])
def test_the_inverse_of_a_one_sided_transform(length):
    x = floats(2, 5, 3, 2)
    expected = np.fft.irfft(x[..., 0] + 1j * x[..., 1], length, 1)[..., None].astype(np.float32)
    given = length and Constant(np.int64(length))
    settings = {"axis": 1, "inverse": 1, "onesided": 1}
    assert_spelled(one_node("DFT", x, given, free=(0, 1), gives=[expected], **settings))


@pytest.mark.parametrize("image", [(7, 8), (8, 9)])
def test_col2im_into_an_image_of_any_size(image):
    settings = {"strides": [2, 2], "pads": [1, 0, 1, 1], "dilations": [1, 2]}
    x, block = floats(2, 12, 16), Constant(np.array([3, 2]))
    assert_spelled(one_node("Col2Im", x, np.array(image), block, at=18, free=(), **settings))


@pytest.mark.parametrize("shape", [(9, 1), (2, 7, 2), (40, 3), (2,)])
def test_gather_nd(shape):
    indices = integers(np.int64, *shape) % 6 - 3
    model = one_node("GatherND", floats(3, 4, 5), indices, free=(0,) * (len(shape) > 1))
    assert_spelled(model, opset=9)


@pytest.mark.parametrize(("axis", "shape"), [(0, (7, 4, 5)), (1, (2, 9, 3)), (-1, (3, 1, 6))])
def test_gather_elements(axis, shape):
    indices = integers(np.int32, *shape) % 6 - 3
    model = one_node("GatherElements", floats(3, 4, 5), indices, axis=axis, free=range(3))
    assert_spelled(model, opset=9)


@pytest.mark.parametrize("step", [1, 2, -1, -3])
def test_a_slice_between_computed_bounds(step):
    x, bounds = floats(2, 7), [-(2**63), -9, -7, -2, 0, 3, 6, 7, 2**62]
    operands = np.array([0]), np.array([1]), Constant([-1]), Constant([step])
    model = one_node("Slice", x, *operands, free=(1,)).model
    result = spelled(model, opset=9)
    for start, end in itertools.product(bounds, bounds):
        feeds = {"x0": x, "x1": np.array([start]), "x2": np.array([end])}
        np.testing.assert_array_equal(run_model(result, feeds)["y0"], run_model(model, feeds)["y0"])


@pytest.mark.parametrize("exclusive", [0, 1])
@pytest.mark.parametrize("reverse", [0, 1])
@pytest.mark.parametrize("x", [floats(2, 5, 3), integers(np.int64, 2, 5) % 9])
def test_a_running_sum_of_any_length(exclusive, reverse, x):
    settings = {"exclusive": exclusive, "reverse": reverse, "free": (0, 1)}
    assert_spelled(one_node("CumSum", x, Constant(np.int64(1)), **settings), opset=9)


@pytest.mark.parametrize(
    "settings",
    [
        {"mode": "nearest"},
        {
            "mode": "nearest",
            "nearest_mode": "floor",
            "coordinate_transformation_mode": "asymmetric",
        },
        {"mode": "linear", "coordinate_transformation_mode": "align_corners"},
        {"mode": "linear", "coordinate_transformation_mode": "pytorch_half_pixel"},
        {"mode": "linear", "antialias": 1},
        {"mode": "cubic", "antialias": 1, "exclude_outside": 1, "cubic_coeff_a": -0.5},
        {"mode": "cubic"},
        {"mode": "linear", "keep_aspect_ratio_policy": "not_larger"},
    ],
    ids=str,
)
@pytest.mark.parametrize("is_fixed", [False, True])
def test_resize_by_gathers(settings, is_fixed):
    sizes, free = (Constant([4, 17]), (0,)) if is_fixed else (np.array([4, 17]), (2, 3))
    x = floats(2, 3, 11, 7)
    model = one_node("Resize", x, None, None, sizes, at=19, axes=[2, 3], free=free, **settings)
    result = assert_spelled(model, opset=9, without=["Resize", "Upsample"])
    assert not is_fixed or set(operators(result)) <= {"Gather", "Mul", "ReduceSum"}


def test_the_tables_of_a_large_resize_are_folded():
    operands = floats(1, 1, 270, 480), None, None, Constant([160, 300])
    model = one_node("Resize", *operands, at=19, axes=[2, 3], mode="cubic", antialias=1)
    assert operators(assert_spelled(model, tolerance=1e-4)) == {
        "Gather": 2,
        "Mul": 2,
        "ReduceSum": 2,
    }


def test_erf_is_as_exact_as_a_float():
    x = np.concatenate([np.linspace(-6, 6, 4001), [1e-20, -1e-6, 1e30, -np.inf]], dtype=np.float32)
    (actual,) = run_model(spelled(one_node("Erf", x).model, without=["Erf"]), x).values()
    np.testing.assert_allclose(actual, [math.erf(each) for each in x], 6e-7)


@pytest.mark.parametrize(("op_type", "oracle"), [("Max", np.maximum), ("Min", np.minimum)])
def test_extremes_with_nan(op_type, oracle):
    x = np.array([np.nan, -np.inf, 0, 1, np.inf], np.float32)
    assert_spelled(
        one_node(op_type, x[:, None], x, gives=[oracle(x[:, None], x)]), without=[op_type]
    )


@pytest.mark.parametrize(
    ("op_type", "settings"),
    [
        ("Flatten", {"axis": -1}),
        ("Squeeze", {"axes": [1]}),
        ("Unsqueeze", {"axes": [-1, 0]}),
        ("ReduceMean", {"axes": [0, -1], "keepdims": 0}),
        ("Split", {"axis": 3, "split": [1, 3], "outputs": 2}),
    ],
)
@pytest.mark.parametrize("free", [(), (0,), range(4)])
def test_a_compiler_without_everyday_operators(op_type, settings, free):
    model = one_node(op_type, floats(2, 1, 3, 4), at=11, free=free, **settings)
    assert_spelled(model, without=[op_type, "Squeeze"])


def test_bernoulli():
    chances = np.repeat(np.array([[0], [0.3], [1]], np.float32), 4000, 1)
    model = one_node("Bernoulli", chances, at=15, seed=1.0)
    (drawn,) = run_model(spelled(model.model, opset=11), chances).values()
    np.testing.assert_allclose(drawn.mean(1), [0, 0.3, 1], atol=0.03)


def test_a_refusal_says_what_would_help():
    model = one_node("CumProd", floats(2, 3), Constant(np.int64(1)), at=26, free=(1,))
    with pytest.raises(onnxgraph.ConversionError, match="fixed input shapes"):
        spelled(model.model, opset=17)


@pytest.mark.parametrize("equation", ["ij,jk", "ij->k", "ij->ii", "i", "i%", "ijk"])
def test_a_bad_equation_is_refused(equation):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 12]> g (float[2,3] x) => (float[a,b] y)'
        f'{{ y = Einsum<equation="{equation}">(x) }}'
    )
    with pytest.raises(onnxgraph.ConversionError, match="its (equation|result)"):
        spelled(model, opset=11)


def test_flatten_of_an_empty_input_is_not_taken_to_be_full():
    sample = one_node("Flatten", floats(2, 0, 4), axis=2, free=())
    with pytest.raises(onnxgraph.ConversionError, match="its input is empty"):
        spelled(sample.model, without=["Flatten"])


def test_an_aligned_grid_of_one_row():
    size = Constant([2, 1, 1, 4])
    assert_spelled(one_node("AffineGrid", floats(2, 2, 3), size, at=20, align_corners=1))
