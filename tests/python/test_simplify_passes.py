"""Each pass of the simplifier alone: what it must rewrite, and near misses that it must not."""

import numpy as np
import onnx.parser
import pytest
from onnx import numpy_helper

from rule_support import all_nodes, assert_left_alone, assert_rewrites, rewrite, with_known_outputs
from support import run_model

LAST = 2**63 - 1
WEIGHTS = {
    "W": (4, 2, 3, 3),
    "WT": (2, 2, 3, 3),
    "M": (3, 4),
    "C": (4,),
    "C11": (4, 1, 1),
    "C1": (4, 1),
    "L": (1, 8, 6),
    "LR": (1, 8, 2),
    "G": (1, 6, 6),
    "GR": (1, 6, 2),
    "H": (1, 4, 2),
    "C41": (1, 1, 4, 1, 1),
}


def model_of(signature, body, opset=17):
    """Parse ONNX's text form. Names in WEIGHTS are constants, and `i1_m2` is the list [1, -2]."""
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": {opset}]> g {signature} {{ {body} }}'
    )
    random = np.random.default_rng(0)
    for name in sorted({name for node in all_nodes(model) for name in node.input}):
        if name in WEIGHTS:
            array = random.uniform(0.5, 2, WEIGHTS[name]).astype(np.float32)
        elif name.startswith("i") and name[-1].isdigit():
            array = np.array([int(word) for word in name[1:].replace("m", "-").split("_")])
        else:
            continue
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    return model


MATRIX = "(float[n,3] x) => (float[?,?] y)"
CUBE = "(float[n,4,6] x) => (float[?,?,?] y)"
IMAGE = "(float[n,2,6,6] x) => (float[?,?,?,?] y)"
ONE = "one = Constant<value = float {1}>()"
BRANCHES = """<
    then_branch = t () => (float[?,?] a) <float[1] k = {2}> { u = Mul(x, k)  a = Relu(u) },
    else_branch = e () => (float[?,?] b) { u = Neg(x)  b = Abs(u) }>"""
POSITIONS = " ".join(
    f"{name} = Constant<value = int64 {{{value}}}>()"
    for name, value in [("first", 0), ("second", 1), ("last", -1), ("four", 4)]
)
SEQUENCES = [
    (CUBE, "s = SplitToSequence<axis=2>(x, four)  y = SequenceAt(s, last)", "Split"),
    (CUBE, "s = SplitToSequence<axis=-1>(x, i1_2_3)  y = SequenceAt(s, second)", "Split"),
    (CUBE, "s = SplitToSequence<axis=1>(x)  y = SequenceAt(s, second)", "Split"),
    (
        "(float[n,4,6] x) => (float[?,?] y)",
        "s = SplitToSequence<axis=1, keepdims=0>(x)  a = SequenceAt(s, first)"
        "b = SequenceAt(s, last)  y = Sub(a, b)",
        "Split Squeeze Squeeze Sub",
    ),
    (MATRIX, "s = SplitToSequence(x)  y = SequenceAt(s, last)", "Gather"),
    (
        "(float[n,4,6] x) => (float[?,?] y)",
        "s = SplitToSequence<keepdims=0>(x)  y = SequenceAt(s, second)",
        "Gather",
    ),
    (MATRIX, "s = SplitToSequence(x, second)  y = SequenceAt(s, second)", "Mul Add Slice"),
    (MATRIX, "s = SplitToSequence(x, four)  y = SequenceAt(s, first)", "Mul Add Slice"),
    (MATRIX, "s = SplitToSequence(x, four)  y = SequenceAt(s, last)", None),
    (
        MATRIX,
        "n = Shape<end=1>(x)  m = Sub(n, i1)  k = Concat<axis=0>(m, i1)  s = SplitToSequence(x, k)"
        "y = SequenceAt(s, last)",
        "Shape Sub Concat Split",
    ),
    (MATRIX, "n = Neg(x)  s = SequenceConstruct(n, x)  y = SequenceAt(s, last)", "Identity"),
    (
        CUBE.replace("n,4,6", "n,4"),
        "n = Neg(x)  e = Exp(x)  s = SequenceEmpty()  t = SequenceInsert(s, x)"
        "u = SequenceInsert(t, n, first)  v = SequenceInsert(u, e, last)  w = SequenceErase(v)"
        "y = ConcatFromSequence<axis=-1, new_axis=1>(w)",
        "Neg Exp Unsqueeze Unsqueeze Concat",
    ),
    (
        CUBE,
        "s = SplitToSequence<axis=2>(x, four)  t = SequenceErase(s, first)"
        "u = SequenceInsert(t, x)  a = ConcatFromSequence<axis=2>(u)"
        "n = SequenceLength(u)  k = Cast<to=1>(n)  y = Mul(a, k)",
        "Split Concat Cast Mul",
    ),
    (
        "(float[n,4,6] x, int64 at) => (float[?,?,?] y)",
        "s = SplitToSequence<axis=1>(x)  y = SequenceAt(s, at)",
        None,
    ),
    (MATRIX, "s = SequenceConstruct(x, x)  y = SequenceAt(s, four)", None),
]
STEPS = "(float[n,4,6] x) => (float[?,?,?,?] y)"
STATES = [
    ('z = ConstantOfShape(i1_4_2)  y = LSTM<hidden_size=2>(x, L, LR, "", "", z, z)', "LSTM"),
    ('z = ConstantOfShape(i1_4_2)  y = LSTM<hidden_size=2>(x, L, LR, "", "", z, H)', "LSTM"),
    (
        "k = Constant<value = float {0}>()  e = Expand(k, i2_4_2)  z = Slice(e, i1, i2)"
        'y = GRU<hidden_size=2>(x, G, GR, "", "", z)',
        "GRU",
    ),
    (
        "z = ConstantOfShape<value = float[1] {1}>(i1_4_2)"
        'y = GRU<hidden_size=2>(x, G, GR, "", "", z)',
        None,
    ),
    ('k = ConstantOfShape(i1_4_2)  z = Exp(k)  y = GRU<hidden_size=2>(x, G, GR, "", "", z)', None),
]

# The pass, the signature, the nodes, and the operators that remain; None for a near miss.
EXAMPLES = [
    ("remove-dead-code", MATRIX, "a = Cos(x)  b = Add(a, a)  y = Relu(x)", "Relu"),
    ("remove-dead-code", MATRIX, "a = Cos(x)  y = Relu(a)", None),
    (
        "constants-to-initializers",
        MATRIX,
        "k = Constant<value_float = 2.0>()  y = Mul(x, k)",
        "Mul",
    ),
    ("remove-no-ops", MATRIX, f"{ONE} a = Identity(x)  b = Mul(one, a)  y = Relu(b)", "Relu"),
    ("remove-no-ops", MATRIX, "a = Relu(x)  b = Dropout(a)  y = Pad(b, i0_0_0_0)", "Relu"),
    ("remove-no-ops", MATRIX, f"a = Exp(x)  y = Slice(a, i0, i{LAST})", "Exp"),
    (
        "remove-no-ops",
        MATRIX,
        "a = Exp(x)  e = Slice(x, i1, i1, i1)  y = Concat<axis=1>(e, a)",
        "Exp",
    ),
    ("remove-no-ops", MATRIX, "y = Identity(x)", None),
    ("remove-no-ops", MATRIX, f"{ONE} a = Div(one, x)  y = Relu(a)", None),
    ("remove-no-ops", MATRIX, f"a = Slice(x, im1, im{LAST}, i1, im1)  y = Relu(a)", None),
    ("remove-no-ops", MATRIX, "a = Gather<axis=1>(x, i0_2_1)  y = Relu(a)", None),
    ("fold-shapes", MATRIX, "s = Shape(x)  k = Gather(s, i1_1)  y = Tile(x, k)", "Tile"),
    ("fold-shapes", MATRIX, "s = Shape(x)  y = Tile(x, s)", None),
    ("fold-constants", MATRIX, "a = Sqrt(M)  b = Add(a, C)  y = MatMul(x, b)", "MatMul"),
    ("fold-constants", MATRIX, "a = Div(i1_1, i1_0)  y = Tile(x, a)", None),
    ("fold-constants", MATRIX, "a = RandomUniformLike(M)  y = MatMul(x, a)", None),
    (
        "inline-constant-if",
        MATRIX,
        f"c = Constant<value = bool {{1}}>()  v = If(c) {BRANCHES}  u = Exp(v)  y = Add(u, v)",
        "Mul Relu Exp Add",
    ),
    (
        "inline-constant-if",
        MATRIX,
        f"c = Constant<value = bool {{0}}>()  y = If(c) {BRANCHES}",
        "Neg Abs",
    ),
    (
        "inline-constant-if",
        "(float[n,3] x, bool c) => (float[?,?] y)",
        f"y = If(c) {BRANCHES}",
        None,
    ),
    *(
        ("remove-sequences", signature, f"{POSITIONS} {body}", remaining)
        for signature, body, remaining in SEQUENCES
    ),
    *(("remove-zero-states", STEPS, body, remaining) for body, remaining in STATES),
    (
        "merge-common-subexpressions",
        MATRIX,
        "e = Exp(x)  n = Neg(x)  a = Max(x, e, n)  b = Max(n, x, e)  y = Mul(a, b)",
        "Exp Neg Max Mul",
    ),
    (
        "merge-common-subexpressions",
        MATRIX,
        "e = Exp(x)  a = Sub(x, e)  b = Sub(e, x)  y = Mul(a, b)",
        None,
    ),
    (
        "merge-equal-shapes",
        MATRIX,
        "s = Shape(x)  a = Tile(x, s)  r = Relu(x)  t = Shape(r)  y = Tile(a, t)",
        "Shape Tile Tile",
    ),
    (
        "merge-equal-shapes",
        MATRIX,
        "s = Shape(x)  a = Tile(x, s)  t = Shape(a)  y = Tile(a, t)",
        None,
    ),
    (
        "constant-reshape-targets",
        CUBE,
        "s = Shape<end=1>(x)  t = Concat<axis=0>(s, i8_3)  y = Reshape(x, t)",
        "Reshape",
    ),
    (
        "constant-reshape-targets",
        "(float[n,m,6] x) => (float[?,?,?] y)",
        "s = Shape(x)  t = Gather(s, i1_0_2)  y = Reshape(x, t)",
        None,
    ),
    ("merge-transposes", CUBE, "a = Transpose<perm=[1,0,2]>(x)  y = Transpose(a)", "Transpose"),
    ("merge-transposes", CUBE, "r = Relu(x)  a = Transpose(r)  y = Transpose(a)", "Relu"),
    (
        "merge-reshapes",
        CUBE,
        "a = ReduceSum<keepdims=0>(x, im1)  y = Unsqueeze(a, i2)",
        "ReduceSum",
    ),
    ("merge-reshapes", CUBE, "a = ReduceSum<keepdims=0>(x, i1)  y = Unsqueeze(a, i2)", None),
    (
        "merge-reshapes",
        CUBE,
        "a = ReduceSum<keepdims=0>(x, i2)  y = Reshape(a, i0_0_1)",
        "ReduceSum",
    ),
    ("merge-reshapes", CUBE, "a = ReduceSum<keepdims=0>(x, i2)  y = Reshape(a, i0_1_4)", None),
    ("merge-reshapes", CUBE, "a = Flatten(x)  y = Reshape(a, im1_3_8)", "Reshape"),
    ("merge-reshapes", CUBE, "a = Reshape(x, im1_2_12)  y = Reshape(a, i0_0_12)", "Reshape"),
    (
        "merge-reshapes",
        "(float[n] x) => (float[?,?,?] y)",
        "a = Unsqueeze(x, i0)  y = Unsqueeze(a, im1)",
        "Unsqueeze",
    ),
    (
        "merge-reshapes",
        "(float[n,m,6] x) => (float[?,?,?] y)",
        "a = Flatten<axis=0>(x)  r = Relu(a)  y = Reshape(r, i0_2_m1)",
        None,
    ),
    ("merge-slices", CUBE, "a = Slice(x, i1, i3, i1, i1)  y = Slice(a, i2, i5, im1)", "Slice"),
    (
        "merge-slices",
        CUBE,
        "a = Slice(x, i0, i6, i2, i2)  y = Slice(a, im1, im9, i2, im1)",
        "Slice",
    ),
    ("merge-slices", CUBE, f"a = Slice(x, i1, i{LAST})  y = Slice(a, i0, i3)", "Slice"),
    ("merge-slices", CUBE, "a = Slice(x, i0, im1)  y = Slice(a, i0, i3)", None),
    (
        "merge-slices",
        CUBE,
        "a = Slice(x, i0, i1, i1)  b = Slice(a, i0, i1, i2)  y = Add(a, b)",
        None,
    ),
    (
        "merge-concats",
        MATRIX,
        "r = Relu(x)  a = Concat<axis=-1>(x, r)  b = Concat<axis=1>(r, a)"
        "y = Concat<axis=1>(x, b, r)",
        "Relu Concat",
    ),
    ("merge-concats", MATRIX, "a = Concat<axis=0>(x, x)  y = Concat<axis=1>(a, a)", None),
    ("merge-casts", MATRIX, "r = Relu(x)  a = Cast<to=11>(r)  y = Cast<to=1>(a)", "Relu"),
    (
        "merge-casts",
        "(float[n,3] x) => (int32[?,?] y)",
        "a = Cast<to=6>(x)  b = Cast<to=6>(x)  y = Add(a, b)",
        "Cast Add",
    ),
    ("merge-casts", MATRIX, "a = Cast<to=6>(x)  y = Cast<to=1>(a)", None),
    ("merge-casts", MATRIX, "a = Cast<to=10>(x)  y = Cast<to=1>(a)", None),
    (
        "fuse-pad-conv",
        IMAGE,
        "a = Pad(x, i0_0_1_2_0_0_0_3)  y = Conv<pads=[1,0,0,1]>(a, W)",
        "Conv",
    ),
    ("fuse-pad-conv", IMAGE, f"{ONE} a = Pad(x, i0_0_1_1_0_0_1_1, one)  y = Conv(a, W)", None),
    ("fuse-pad-conv", IMAGE, "a = Pad(x, i0_0_m1_1_0_0_1_1)  y = Conv(a, W)", None),
    ("fuse-pad-conv", IMAGE, "a = Pad(x, i1_0_0_0_0_0_0_0)  y = Conv(a, W)", None),
    ("fuse-conv-batchnorm", IMAGE, "a = Conv(x, W)  y = BatchNormalization(a, C, C, C, C)", "Conv"),
    (
        "fuse-conv-batchnorm",
        IMAGE,
        "a = ConvTranspose<group=2>(x, WT, C)  y = BatchNormalization<epsilon=0.5>(a, C, C, C, C)",
        "ConvTranspose",
    ),
    (
        "fuse-conv-batchnorm",
        IMAGE,
        "a = Conv(x, W)  b = BatchNormalization(a, C, C, C, C)  y = Add(a, b)",
        None,
    ),
    (
        "fuse-conv-arithmetic",
        IMAGE,
        "a = Conv(x, W, C)  b = Mul(C11, a)  c = Sub(b, C11)  y = Div(c, C11)",
        "Conv",
    ),
    ("fuse-conv-arithmetic", IMAGE, "a = Conv(x, W)  y = Mul(a, C)", None),
    ("fuse-conv-arithmetic", IMAGE, "a = Conv(x, W)  y = Add(a, C1)", None),
    ("fuse-conv-arithmetic", IMAGE, "a = Conv(x, W)  y = Sub(C11, a)", None),
    ("fuse-conv-arithmetic", IMAGE, "a = Conv(x, W)  b = Add(a, C41)  y = Squeeze(b, i0)", None),
    ("matmul-to-gemm", MATRIX, "a = MatMul(x, M)  y = Add(C, a)", "Gemm"),
    (
        "matmul-to-gemm",
        MATRIX,
        "t = Transpose(x)  a = MatMul(t, x)  b = Relu(a) y = Gemm(t, x, b)",
        "Transpose MatMul Relu Gemm",
    ),
    ("matmul-to-gemm", MATRIX, "a = MatMul(x, M)  y = Add(a, C1)", None),
    (
        "merge-duplicate-weights,merge-common-subexpressions",
        MATRIX,
        "k = Constant<value_float = 2.0>()  j = Constant<value_float = 2.0>()"
        "a = Mul(x, k)  b = Mul(j, x)  y = Add(a, b)",
        "Constant Mul Add",
    ),
    (
        "merge-common-subexpressions",
        MATRIX,
        "a = Elu<alpha=1.0>(x)  b = Elu<alpha=2.0>(x)  y = Add(a, b)",
        None,
    ),
    (
        "merge-common-subexpressions",
        MATRIX,
        "a = RandomNormalLike(x)  b = RandomNormalLike(x)  y = Sub(a, b)",
        None,
    ),
]


@pytest.mark.parametrize(("passes", "signature", "body", "remaining"), EXAMPLES)
def test_example(passes, signature, body, remaining):
    model = model_of(signature, body)
    if passes == "remove-sequences":
        model = rewrite(model, "constants-to-initializers")[0]
    if remaining is None:
        assert_left_alone(model, passes)
    else:
        result = assert_rewrites(model, passes)
        assert " ".join(node.op_type for node in result.graph.node) == remaining


@pytest.mark.parametrize(
    ("weight", "bias", "scale", "fuses"),
    [(3, 1, 300, True), (300, 0, 300, False), (1e-4, 0, 1e-4, False), (1, -1000, 100, False)],
)
def test_a_float16_convolution_is_scaled_only_within_its_range(weight, bias, scale, fuses):
    model = model_of(
        "(float16[1,1,600] x) => (float16[1,1,1] y)", "a = Conv(x, w, b)  y = Mul(a, s)"
    )
    arrays = np.eye(600)[-1].reshape(1, 1, -1) * weight, [bias], scale
    for name, array in zip("wbs", arrays, strict=True):
        model.graph.initializer.append(numpy_helper.from_array(np.array(array, np.float16), name))
    if fuses:
        assert_rewrites(model, "fuse-conv-arithmetic", tolerance=2e-3)
    else:
        assert_left_alone(model, "fuse-conv-arithmetic")


def test_a_target_stays_if_a_constant_one_would_fail_on_an_empty_batch():
    model = model_of(
        "(float[n,h,w] x) => (float[?,?] y)",
        "s = Shape(x)  n = Gather(s, i0)  h = Gather(s, i1)  w = Gather(s, i2)"
        "a = Mul(h, w)  t = Concat<axis=0>(n, a)  y = Reshape(x, t)",
    )
    assert run_model(model, {"x": np.zeros((0, 2, 3), np.float32)})["y"].shape == (0, 6)
    assert_left_alone(with_known_outputs(model), "simplify")


def test_weights_that_differ_only_at_the_end_stay_apart():
    model = model_of(
        "(float[500] x) => (float[500] y)", "a = Add(x, p) b = Add(a, q) y = Add(b, r)"
    )
    for name, last in zip("pqr", (1, 2, 2), strict=True):
        array = np.append(np.zeros(499), last).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    result = assert_rewrites(model, "merge-duplicate-weights")
    assert [tensor.name for tensor in result.graph.initializer] == ["p", "q"]
