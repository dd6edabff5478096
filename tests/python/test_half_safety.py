"""What half precision keeps in float32, judged by onnx.reference, which really rounds."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import onnxgraph
from cli_support import tool
from conversions import converted, from_text
from support import run_model

HALF, BRAIN, SINGLE = TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.FLOAT
TOLERANCE = 2e-2
RANDOM = np.random.default_rng(0)
LOUD = (RANDOM.standard_normal((2, 16)) * 200).astype(np.float32)
QUIET = RANDOM.standard_normal((2, 16)).astype(np.float32)
WEIGHT = (RANDOM.standard_normal((16, 512)) / 4).astype(np.float32)


def projected(opset, inputs, constants, body, functions=""):
    """`body` makes `n`, which a large weight then multiplies."""
    text = f"({inputs}) => (float[A,B] y) <{constants}> {{ {body}  y = MatMul(n, w) }}"
    model = from_text(opset, text, functions)
    model.graph.initializer.append(numpy_helper.from_array(WEIGHT, "w"))
    return model


def true_error(result, model, feeds):
    onnx.checker.check_model(result, full_check=True)
    expected = run_model(model, feeds)["y"]
    with np.errstate(all="ignore"):
        (actual,) = ReferenceEvaluator(result).run(None, feeds)
    return np.abs(actual - expected).max() / np.abs(expected).max()


def weight_type(model):
    return max(model.graph.initializer, key=lambda tensor: np.prod(tensor.dims)).data_type


def notes(model, **options):
    report = onnxgraph.from_onnx(model).run_passes(["to-float16"], **options)
    return "\n".join(str(note) for note in report.notes)


NORM = "float two = {2}, float one = {1}, float e = {1e-6}"
RMS = "p = Pow(x, two)  v = ReduceMean<axes=[-1]>(p)  s = Add(v, e)  r = Sqrt(s)"
RMS_FUNCTION = """<domain: "local", opset_import: ["": 17]> norm (x) => (n) {
    p = Mul(x, x)  v = ReduceMean<axes=[-1]>(p)  r = Sqrt(v)  n = Div(x, r) }"""
LOG_FUNCTIONS = """<domain: "local", opset_import: ["": 17]> log <e> (x) => (n) {
    k = Constant<value_float: float = @e>()  s = Add(x, k)  n = Log(s) }
    <domain: "local", opset_import: ["local": 1]> outer <least> (x) => (n) {
    n = local.log<e: float = @least>(x) }"""
LOUD_X = {"x": LOUD}
X = "float[2,16] x"
FRAGILE = {
    "rms norm": (projected(17, X, NORM, f"{RMS}  i = Div(one, r)  n = Mul(x, i)"), LOUD_X),
    "reciprocal": (projected(17, X, NORM, f"{RMS}  i = Reciprocal(r)  n = Mul(i, x)"), LOUD_X),
    "tiny variance": (
        projected(17, X, "float two = {2}, float e = {1e-12}", f"{RMS}  n = Div(x, r)"),
        {"x": QUIET * 1e-4},
    ),
    "layer norm": (
        projected(
            11,
            X,
            NORM,
            """m = ReduceMean<axes=[-1]>(x)  d = Sub(x, m)  p = Mul(d, d)
            v = ReduceMean<axes=[-1]>(p)  s = Add(v, e)  r = Sqrt(s)  n = Div(d, r)""",
        ),
        LOUD_X,
    ),
    "sum of squares": (
        projected(17, X, "", "s = ReduceSumSquare<axes=[-1]>(x)  r = Sqrt(s)  n = Div(x, r)"),
        LOUD_X,
    ),
    "norm in a function": (projected(17, X, "", "n = local.norm(x)", RMS_FUNCTION), LOUD_X),
    "square of two copies": (
        projected(
            17,
            X,
            "",
            """a = Cast<to=1>(x)  b = Identity(x)  p = Mul(a, b)  v = ReduceMean<axes=[-1]>(p)
            r = Sqrt(v)  n = Div(x, r)""",
        ),
        LOUD_X,
    ),
    "einsum of squares": (
        projected(17, X, "", 's = Einsum<equation="ij,ij->j">(x, x)  r = Sqrt(s)  n = Div(x, r)'),
        LOUD_X,
    ),
    "pooled squares": (
        projected(
            17,
            X,
            "int64[1] a = {0}",
            """p = Mul(x, x)  u = Unsqueeze(p, a)  m = AveragePool<kernel_shape=[16]>(u)
            v = Squeeze(m, a)  r = Sqrt(v)  n = Div(x, r)""",
        ),
        LOUD_X,
    ),
    "constant that a caller sets": (
        projected(17, X, "", "h = Relu(x)  n = local.outer<least=1e-12>(h)", LOG_FUNCTIONS),
        {"x": QUIET},
    ),
    "norm in a branch": (
        projected(
            17,
            f"{X}, bool c",
            NORM,
            f"""n = If (c) <then_branch = t () => (float[2,16] a) {{ {RMS}  a = Div(x, r) }},
                else_branch = f () => (float[2,16] b) {{ b = Neg(x) }}>""",
        ),
        LOUD_X | {"c": np.array(True)},
    ),
    "long sum": (
        projected(
            17,
            "float[2,L,16] x",
            "int64[1] a = {1}, float count = {4000}",
            "s = ReduceSum<keepdims=0>(x, a)  n = Div(s, count)",
        ),
        {"x": np.full((2, 4000, 16), 30, np.float32)},
    ),
    "exponential": (
        projected(17, X, "int64[1] a = {1}", "p = Exp(x)  s = ReduceSum(p, a)  n = Div(p, s)"),
        {"x": np.round(QUIET * 4) + 12},
    ),
    "phase": (
        projected(
            17,
            "int64[2,1] at",
            "float[16] rate = {" + ", ".join(str(0.7**k) for k in range(16)) + "}",
            "f = Cast<to=1>(at)  angle = Mul(f, rate)  n = Cos(angle)",
        ),
        {"at": np.array([[1501], [30001]])},
    ),
    "integers": (
        projected(
            17,
            "int64[2,16] a, int64[2,16] b",
            "",
            "f = Cast<to=1>(a)  g = Cast<to=1>(b)  n = Sub(f, g)",
        ),
        {"a": np.arange(32).reshape(2, 16) + 50001, "b": np.full((2, 16), 50000)},
    ),
    "large constant": (
        projected(17, X, "float big = {1e6}", "s = Mul(x, big)  n = Div(s, big)"),
        {"x": QUIET},
    ),
    "small constant": (
        projected(17, X, "float small = {1e-9}", "s = Div(x, small)  n = Mul(s, small)"),
        {"x": QUIET},
    ),
}


@pytest.mark.parametrize("name", FRAGILE)
def test_what_is_fragile_stays_right(name):
    model, feeds = FRAGILE[name]
    assert (
        not true_error(converted(model, "to-float16", convert_all=True), model, feeds) < TOLERANCE
    )
    result = converted(model, "to-float16")
    assert true_error(result, model, feeds) < TOLERANCE
    assert weight_type(result) == HALF
    assert "nodes kept in float32 for" in notes(model)


@pytest.mark.parametrize("name", ["rms norm", "phase", "integers", "norm in a branch"])
def test_bfloat16_likewise(name):
    model, feeds = FRAGILE[name]
    result = converted(model, "to-bfloat16")
    assert true_error(result, model, feeds) < TOLERANCE
    assert weight_type(result) == BRAIN


def test_a_constant_that_does_not_fit_is_named():
    model, _ = FRAGILE["large constant"]
    assert "with the constant 'big', which does not fit" in notes(model)
    assert "1e+06 does not fit in float16, and is clamped" in notes(model, convert_all=True)


LOWEST = "float low = {-3.4028e38}, float one = {1}, float zero = {0}"
MASKS = {
    "product": "f = Cast<to=1>(mask)  h = Sub(one, f)  bias = Mul(h, low)  s = Add(scores, bias)",
    "choice": "b = Cast<to=9>(mask)  bias = Where(b, zero, low)  s = Add(scores, bias)",
    "two masks": """b = Cast<to=9>(mask)  bias = Where(b, zero, low)  t = Add(scores, bias)
        s = Add(t, bias)""",
}


@pytest.mark.parametrize("name", MASKS)
def test_a_padded_row_stays_finite(name):
    body = f"scores = Neg(x)  {MASKS[name]}  n = Softmax(s)"
    model = projected(17, f"{X}, int64[2,16] mask", LOWEST, body)
    mask = np.array([[1] * 9 + [0] * 7, [0] * 16])
    feeds = {"x": np.round(np.abs(QUIET) * 4) + 20, "mask": mask}

    def rows(**options):
        with np.errstate(all="ignore"):
            return ReferenceEvaluator(converted(model, "to-float16", **options)).run(None, feeds)[0]

    assert not np.isfinite(rows(convert_all=True)).all()
    assert np.isfinite(rows()).all()
    np.testing.assert_allclose(rows()[0], run_model(model, feeds)["y"][0], atol=2e-3)


CACHE = """(float[2,16] x, float[2,16] past, int64[1] n) => (float[2,16] y, float[2,16] present) {
    present = Add(x, past)  y = Relu(present) }"""


def interface(model):
    ends = (*model.graph.input, *model.graph.output)
    return {end.name for end in ends if end.type.tensor_type.elem_type == HALF}


@pytest.mark.parametrize(
    ("choice", "expected"),
    [(True, {"x", "past", "y", "present"}), (["past", "present"], {"past", "present"})],
)
def test_convert_io(choice, expected):
    model = from_text(17, CACHE)
    result = converted(model, "to-float16", convert_io=choice)
    onnx.checker.check_model(result, full_check=True)
    assert interface(result) == expected
    feeds = {"x": QUIET, "past": QUIET, "n": np.array([1])}
    narrowed = {key: feeds[key].astype(np.float16) for key in expected & feeds.keys()}
    actual = run_model(result, feeds | narrowed)
    np.testing.assert_allclose(actual["y"], run_model(model, feeds)["y"], rtol=2e-3)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["--convert-io"], {"x", "past", "y", "present"}),
        (["--convert-io", "past,present"], {"past", "present"}),
        (["--convert-io=past"], {"past"}),
        (["--convert-io", "p*"], {"past", "present"}),
    ],
)
def test_convert_io_from_the_command(tmp_path, words, expected):
    onnx.save(from_text(17, CACHE), tmp_path / "in.onnx")
    tool("optimize", tmp_path / "in.onnx", tmp_path / "out.onnx", "--passes", "to-float16", *words)
    assert interface(onnx.load(tmp_path / "out.onnx")) == expected


def test_convert_io_names_what_is_no_input_or_output():
    with pytest.raises(onnxgraph.Error, match="'pats'"):
        converted(from_text(17, CACHE), "to-float16", convert_io=["pats"])


@pytest.mark.parametrize(("operator", "opset"), [("MatMul(x, x)", 13), ("Conv(x, x)", 22)])
def test_bfloat16_raises_the_opset_as_far_as_it_needs(operator, opset):
    model = from_text(11, f"(float[1,1,4,4] x) => (y) {{ y = {operator} }}")
    result = converted(model, "to-bfloat16")
    onnx.checker.check_model(result, full_check=True)
    assert result.opset_import[0].version == opset
    assert [node.op_type for node in result.graph.node] == ["Cast", operator.split("(")[0], "Cast"]


def test_operators_of_onnx_runtime_convert():
    model = projected(17, X, "", "n = Relu(x)")
    model.graph.node[0].MergeFrom(onnx.NodeProto(op_type="FastGelu", domain="com.microsoft"))
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    result = converted(model, "to-float16")
    assert [node.op_type for node in result.graph.node] == ["Cast", "FastGelu", "MatMul", "Cast"]
    actual, expected = (run_model(each, {"x": QUIET})["y"] for each in (result, model))
    np.testing.assert_allclose(actual, expected, atol=1e-2)


def test_mean_variance_normalization_stays_loadable():
    model = from_text(13, "(float[2,3,4,4] x) => (y) { y = MeanVarianceNormalization(x) }")
    feeds = {"x": RANDOM.standard_normal((2, 3, 4, 4)).astype(np.float32)}
    actual = run_model(converted(model, "to-float16"), feeds)["y"]
    np.testing.assert_allclose(actual, run_model(model, feeds)["y"], atol=1e-2)


def test_a_subgraph_weight_under_ir_3():
    text = """(float[2] x, bool c) => (float[2] y) { y = If(c) <
        then_branch = a (float[2] w) => (float[2] p) { p = Add(x, w) },
        else_branch = b () => (float[2] q) { q = Neg(x) }> }"""
    model = from_text(9, text)
    model.ir_version = 3
    weight = numpy_helper.from_array(np.array([1, 2], np.float32), "w")
    model.graph.node[0].attribute[0].g.initializer.append(weight)
    result = converted(model, "to-float16")
    onnx.checker.check_model(result, full_check=True)
    feeds = {"x": np.ones(2, np.float32), "c": np.array(True)}
    assert run_model(result, feeds)["y"].tolist() == [2, 3]
