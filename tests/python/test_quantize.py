"""Quantized weights, judged by ONNX's own DequantizeLinear and by ONNX Runtime."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi import _pybind_state

import onnxgraph
from cli_support import BERT, checked, report, tool
from support import random_feeds, run_model

pytestmark = pytest.mark.filterwarnings("ignore:no weight was quantized")

# The graph, the weight's shape, its summed axis and that of its channels.
LAYERS = {
    "matmul": ("(float[3,72] x) => (float[3,21] y) { y = MatMul(x, w) }", (72, 21), 0, 1),
    "left": ("(float[72,3] x) => (float[20,3] y) { y = MatMul(w, x) }", (20, 72), 1, 0),
    "stack": ("(float[3,40] x) => (float[2,3,6] y) { y = MatMul(x, w) }", (2, 40, 6), 1, 2),
    "gemm": (
        """(float[71,3] x, float[9] c) => (float[3,9] y) {
           y = Gemm<transA=1, transB=1, alpha=0.5, beta=2.0>(x, w, c) }""",
        (9, 71),
        1,
        0,
    ),
    "conv": ("(float[1,40,5,5] x) => (float[1,4,3,3] y) { y = Conv(x, w) }", (4, 40, 3, 3), 1, 0),
    "embedding": ("(int64[3] x) => (float[3,72] y) { y = Gather(w, x) }", (11, 72), 1, 0),
    "tied": (
        """(int64[3] x) => (float[3,11] y) {
           e = Gather(w, x)  t = Transpose(w)  y = MatMul(e, t) }""",
        (11, 72),
        1,
        0,
    ),
    "branch": (
        """(float[3,64] x, bool c) => (float[3,8] y) { y = If(c) <
           then_branch = a () => (float[3,8] p) { p = MatMul(x, w) },
           else_branch = b () => (float[3,8] q) { i = Identity(w)  q = Gemm(x, i) }> }""",
        (64, 8),
        0,
        1,
    ),
}


def weight(*shape):
    generator = np.random.default_rng(0)
    return (generator.standard_normal(shape) * generator.uniform(0.1, 3, shape[-1])).astype("f")


def model_of(text, opset=11, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 6, opset_import: ["": {opset}]> g {text}')
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in weights.items())
    return model


def quantized(source, bits, **options):
    model = onnxgraph.from_onnx(source)
    notes = model.quantize(bits, **options).notes
    result = model.to_onnx()
    onnx.checker.check_model(result, full_check=True)
    return result, {note.subject: note.message for note in notes if note.subject}


def dequantized(model):
    (node,) = (each for each in model.graph.node if each.op_type == "DequantizeLinear")
    arrays = {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}
    return ReferenceEvaluator(node).run(None, arrays)[0].astype("f")


def rounded(values, axis, channel_axis, bits, block, symmetric, balanced):
    """What the documented grids give, and the size of their steps."""
    groups = np.split(values, range(block, values.shape[axis], block), axis) if block else [values]
    axes = axis if block else tuple(set(range(values.ndim)) - {channel_axis})
    results, steps, middle = [], [], 2 ** (bits - 1)
    for group in groups:
        low, high = (
            group.min(axes, keepdims=True, initial=0),
            group.max(axes, keepdims=True, initial=0),
        )
        extreme = np.where(high > -low, high, low)
        scale = abs(extreme) / (middle - 1) if balanced else extreme / -middle
        scale = scale if symmetric else (high - low) / (2 * middle - 1)
        zero = middle if symmetric else np.round(-low / scale)
        results.append((np.clip(np.round(group / scale) + zero, 0, 2 * middle - 1) - zero) * scale)
        steps.append(np.broadcast_to(abs(scale), group.shape))
    return np.concatenate(results, axis), np.concatenate(steps, axis)


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("bits", [8, 4])
@pytest.mark.parametrize(("form", "block"), [("qdq", 0), ("qdq", 7), ("qdq", 32), ("nbits", 16)])
@pytest.mark.parametrize("layer", LAYERS)
def test_the_model_computes_with_the_nearest_levels(layer, form, block, bits, symmetric):
    text, shape, axis, channel_axis = LAYERS[layer]
    values = weight(*shape)
    source = model_of(text, w=values)
    result, left = quantized(source, bits, block=block, format=form, symmetric=symmetric)
    if form == "nbits" and layer in ("left", "stack", "conv"):
        assert "only the format qdq" in left["w"]
        assert result == source
        return
    assert not left
    assert sum(len(each.raw_data) > values.size // 3 for each in result.graph.initializer) <= 2
    balanced = bits == 8 and form == "qdq"
    expected, _ = rounded(values, axis, channel_axis, bits, block, symmetric, balanced)
    assert not np.array_equal(expected, values)
    if form == "qdq":
        assert np.array_equal(dequantized(result), expected)
    for condition in (True, False)[: 1 + (layer == "branch")]:
        feeds = random_feeds(source) | ({"c": np.array(condition)} if layer == "branch" else {})
        wanted = run_model(model_of(text, w=expected), feeds)["y"]
        np.testing.assert_allclose(
            run_model(result, feeds)["y"], wanted, atol=1e-5 * abs(wanted).max()
        )


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize(("form", "bits"), [("nbits", 4), ("nbits", 8), ("qdq", 4)])
def test_the_numbers_are_those_of_onnx_runtimes_quantizer(form, bits, symmetric):
    values = weight(512, 300).astype(ml_dtypes.bfloat16).astype("f")  # These have many ties.
    source = model_of("(float[3,512] x) => (float[3,300] y) { y = MatMul(x, w) }", w=values)
    result, _ = quantized(source, bits, block=32, format=form, symmetric=symmetric)
    levels, scales = np.zeros(values.size * bits // 8, np.uint8), np.zeros(values.size // 32, "f")
    zeros = np.zeros(scales.size * bits // 8, np.uint8)
    peer = f"quantize_{'qdq_' * (form == 'qdq')}matmul_{bits}bits"
    getattr(_pybind_state, peer)(levels, values, scales, zeros, 32, 300, 512, symmetric)
    for ours, theirs in zip(result.graph.initializer, (levels, scales, zeros), strict=False):
        assert ours.raw_data == theirs.tobytes()


@pytest.mark.parametrize(("bits", "opset"), [(8, 19), (4, 21)])
@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_half_weights_keep_their_type(dtype, bits, opset):
    values = weight(64, 8).astype(dtype)
    values[:, 0] = 0
    values[:, 1] *= dtype(1e-6)
    name = np.dtype(dtype).name
    text = f"({name}[3,64] x) => ({name}[3,8] y) {{ y = MatMul(x, w) }}"
    result, _ = quantized(model_of(text, 13, w=values), bits)
    assert result.opset_import[0].version == opset
    scale = numpy_helper.to_array(result.graph.initializer[1])
    assert scale.dtype == dtype
    exact = values.astype("f")
    allowed = scale.astype("f") / 2 + abs(exact) * float(ml_dtypes.finfo(dtype).eps) * 1.1
    assert (abs(dequantized(result) - exact) <= allowed).all()


def test_a_convolution_with_few_channels_goes_by_channel():
    text = "(float[1,3,9,9] x) => (float[1,8,3,3] y) { y = Conv(x, w) }"
    result, _ = quantized(model_of(text, w=weight(8, 3, 7, 7)), 4, block=32)
    assert result.graph.initializer[1].dims == [8]


def test_a_constant_node_in_a_function_is_quantized():
    source = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17, "f": 1]>
        g (float[3,64] x) => (float[3,8] y) { y = f.layer(x) }
        <domain: "f", opset_import: ["": 17]> layer (x) => (y) {
            w = Constant()  y = MatMul(x, w) }""")
    attribute = helper.make_attribute("value", numpy_helper.from_array(weight(64, 8)))
    source.functions[0].node[0].attribute.append(attribute)
    feeds = random_feeds(source)
    for form in ("qdq", "nbits"):
        result, _ = quantized(source, 8, block=32, format=form)
        assert result.ByteSize() < source.ByteSize() * 0.6
        np.testing.assert_allclose(
            run_model(result, feeds)["y"], run_model(source, feeds)["y"], atol=0.5
        )


def test_a_half_weight_behind_a_cast_is_quantized():
    text = "(float[3,64] x) => (float[3,8] y) { c = Cast<to=1>(w)  y = MatMul(x, c) }"
    values = weight(64, 8).astype("e")
    source = model_of(text, w=values)
    result, left = quantized(source, 8)
    assert not left
    assert result.graph.initializer[1].dims == [8]
    feeds = random_feeds(source)
    wanted = run_model(source, feeds)["y"]
    np.testing.assert_allclose(run_model(result, feeds)["y"], wanted, atol=abs(wanted).max() / 50)
    result, left = quantized(source, 8, block=32, format="nbits")
    assert "only the format qdq" in left["w"]
    assert result == source


@pytest.mark.parametrize(
    ("opset", "attributes", "bias"), [(6, "broadcast=1", 2.0), (11, "beta=0.0", np.inf)]
)
def test_nbits_adds_a_bias_as_gemm_does(opset, attributes, bias):
    text = f"(float[3,64] x) => (float[3,8] y) {{ y = Gemm<{attributes}>(x, w, c) }}"
    source = model_of(text, opset, w=weight(64, 8), c=np.full(8, bias, "f"))
    result, _ = quantized(source, 8, block=32, format="nbits")
    feeds = random_feeds(source)
    wanted = feeds["x"] @ weight(64, 8) + (bias if np.isfinite(bias) else 0)
    np.testing.assert_allclose(run_model(result, feeds)["y"], wanted, atol=abs(wanted).max() / 50)


@pytest.mark.parametrize("bits", [8, 4])
def test_tied_nbits_become_standard_operators(bits):
    text, shape, *_ = LAYERS["tied"]
    packed, _ = quantized(model_of(text, w=weight(*shape)), bits, block=16, format="nbits")
    model = onnxgraph.from_onnx(packed)
    model.convert(standard_only=True)
    result = model.to_onnx()
    onnx.checker.check_model(result, full_check=True)
    assert not any(node.domain for node in result.graph.node)
    feeds = random_feeds(packed)
    wanted = run_model(packed, feeds)["y"]
    np.testing.assert_allclose(run_model(result, feeds)["y"], wanted, atol=1e-5 * abs(wanted).max())


def test_an_empty_choice_of_operators_does_not_mean_all():
    with pytest.raises(onnxgraph.ArgumentError, match="ops is empty"):
        onnxgraph.load(BERT).quantize(8, ops=[])


PRODUCT = "(float[3,64] x) => (float[3,8] y) { [product] y = MatMul(x, w) }"


@pytest.mark.parametrize(
    ("text", "spoiler", "options", "cause"),
    [
        (PRODUCT, np.nan, {}, "NaN"),
        (PRODUCT, -np.inf, {}, "infinity"),
        (PRODUCT, np.finfo("f").min, {}, "close to it"),
        (PRODUCT, 0, {"keep_nodes": ["product"]}, "is to be kept"),
        (PRODUCT, 0, {"keep_ops": ["MatMul"]}, "is to be kept"),
        (
            "(float[3,8] x) => (float[3,64] y) { [turn] t = Transpose(w)  y = MatMul(x, t) }",
            0,
            {"keep_nodes": ["turn"]},
            "is to be kept",
        ),
        (PRODUCT, 0, {"ops": ["Conv"]}, "not among the operators"),
        (PRODUCT, 0, {"format": "nbits", "block": 256}, "not get smaller"),
        (PRODUCT.replace(" x)", " x, float[64,8] w)"), 0, {}, "override"),
        (PRODUCT.replace(" y)", " y, float[64,8] w)"), 0, {}, "is an output"),
        ("(float[8,64] x) => (float[8,8] y) { s = Sin(w)  y = MatMul(x, w) }", 0, {}, "(Sin)"),
        (
            "(int64[3] i, float[3,8] x) => (float[3,8] y) { c = Gather(w, i)  y = Mul(x, c) }",
            0,
            {},
            "table of factors",
        ),
    ],
)
def test_what_is_left_alone_is_listed_with_its_cause(text, spoiler, options, cause):
    values = weight(64, 8)
    values[5, 3] = spoiler
    result, left = quantized(model_of(text, 13, w=values), 8, **options)
    assert cause in left["w"]
    assert [each.raw_data for each in result.graph.initializer] == [values.tobytes()]


def test_the_command_says_what_it_did_and_threads_change_nothing(tmp_path):
    text = tool("quantize", BERT, tmp_path / "one.onnx", "--bits", 4, "--threads", 1).stdout
    assert "the opset rose from" in text
    assert "weights quantized" in text
    assert report("quantize", BERT, tmp_path / "all.onnx", "--bits", 4, "--threads", 4)["rewrites"]
    assert checked(tmp_path / "one.onnx") == checked(tmp_path / "all.onnx")
    tool("convert", tmp_path / "one.onnx", tmp_path / "old.onnx", "--opset", 13)
    feeds = random_feeds(onnx.load(BERT))
    for name, value in run_model(tmp_path / "one.onnx", feeds).items():
        np.testing.assert_allclose(run_model(tmp_path / "old.onnx", feeds)[name], value, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "--bits"),
        (["--bits", 3], "8 or 4"),
        (["--bits", 4, "--format", "gguf"], "qdq or nbits"),
        (["--bits", 4, "--format", "nbits", "--block", 48], "16, 32"),
        (["--bits", 4, "--block", 1], "2 to 1024"),
        (["--bits", 4, "--ops", "Matmul"], "'Matmul'"),
    ],
)
def test_bad_options(tmp_path, options, message):
    assert message in tool("quantize", BERT, tmp_path / "out.onnx", *options, status=2).stderr
    assert not list(tmp_path.iterdir())
