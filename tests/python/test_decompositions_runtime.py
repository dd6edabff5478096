"""ONNX Runtime's operators and quantized ones spelled out, judged by its CPU kernels."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

import onnxgraph
from spell_support import (
    RUNTIME,
    Constant,
    Sample,
    assert_spelled,
    floats,
    integers,
    one_node,
    spelled,
)
from support import run_model


def fused(op_type, *operands, **settings):
    return one_node(op_type, *operands, domain=RUNTIME, **settings)


def weight(*shape, seed=1):
    return Constant(floats(*shape, seed=seed) / 2)


def int32(*rows):
    return np.array(rows, np.int32)


X = floats(2, 5, 16)
PADDING = int32([1, 1, 1, 1, 1], [1, 1, 1, 0, 0])


@pytest.mark.parametrize(
    ("op_type", "operands", "settings"),
    [
        ("Gelu", [], {}),
        ("BiasGelu", [weight(16)], {}),
        ("FastGelu", [], {}),
        ("FastGelu", [weight(16)], {}),
        ("QuickGelu", [], {}),
        ("QuickGelu", [], {"alpha": 1.0}),
        ("Trilu", [Constant(np.int64(1))], {"upper": 0}),
        ("SkipLayerNormalization", [-X / 3, weight(16)], {}),
        ("SkipLayerNormalization", [X[0], *[weight(16, seed=i) for i in range(3)]], {}),
        ("SkipLayerNormalization", [X[::-1], weight(16), weight(16)], {"outputs": (0, 3)}),
        ("SkipSimplifiedLayerNormalization", [X[::-1], weight(16)], {"epsilon": 0.1}),
        ("SkipSimplifiedLayerNormalization", [X, weight(16), weight(16)], {"outputs": (0, 3)}),
        ("FusedMatMul", [floats(2, 7, 16)], {"transB": 1, "alpha": 0.5}),
        ("FusedMatMul", [floats(5, 3)], {"transA": 1}),
        ("FusedMatMul", [floats(5, 16, 3)], {"transBatchA": 1}),
        (
            "FusedMatMul",
            [floats(3, 5, 2)],
            {"transBatchA": 1, "transBatchB": 1, "transA": 1, "transB": 1},
        ),
        ("TransposeMatMul", [floats(3, 16)], {"transB": 1}),
    ],
)
def test_simple_operators(op_type, operands, settings):
    assert_spelled(fused(op_type, X, *operands, free=(0, 1), **settings), opset=9)


def test_simplified_layer_norm():
    assert_spelled(one_node("SimplifiedLayerNormalization", X, weight(16), at=14, epsilon=0.1))


def gelu(x):
    return one_node("Gelu", x, at=20).outputs[0]


def test_operators_that_have_no_cpu_kernel():
    bias, matrix = floats(16), floats(16, 4)
    halves = np.split(X + bias, 2, -1)
    assert_spelled(fused("BiasSplitGelu", X, bias, gives=[halves[0] * gelu(halves[1])]))
    assert_spelled(fused("BiasAdd", X, bias, -X / 2, gives=[X / 2 + bias]))
    gives = fused("FastGelu", X @ matrix, bias[:4]).outputs
    assert_spelled(fused("GemmFastGelu", X, matrix, bias[:4], gives=gives))


def test_group_norms():
    x, skip, scale, bias = floats(2, 3, 5, 8), floats(2, 8), weight(8), weight(8, seed=2)
    total = x + skip[:, None, None]
    first = total.transpose(0, 3, 1, 2)
    (y,) = one_node("GroupNormalization", first, scale, bias, at=21, num_groups=2).outputs
    settings = {"groups": 2, "activation": 0, "channels_last": 0}
    assert_spelled(fused("GroupNorm", first, scale, bias, gives=[y], **settings))
    gives = [(y / (1 + np.exp(-y))).transpose(0, 2, 3, 1), total]
    settings = {"groups": 2, "activation": 1, "outputs": 2}
    assert_spelled(fused("SkipGroupNorm", x, scale, bias, skip, gives=gives, **settings))


@pytest.mark.parametrize(
    ("activation", "parameters"),
    [
        ("Relu", None),
        ("Tanh", None),
        ("Sigmoid", None),
        ("LeakyRelu", [0.2]),
        ("Clip", [-1.0, 0.5]),
        ("HardSigmoid", [0.3, 0.4]),
    ],
)
def test_fused_convolution(activation, parameters):
    operands = floats(2, 4, 6, 6), weight(6, 2, 3, 3), weight(6), floats(2, 6, 3, 3)
    settings = {"activation": activation, "activation_params": parameters, "group": 2}
    assert_spelled(fused("FusedConv", *operands, strides=[2, 2], pads=[1] * 4, **settings))


@pytest.mark.parametrize(
    "settings",
    [
        {"activation": "Relu"},
        {"activation": "LeakyRelu", "activation_alpha": 0.3},
        {"activation": "HardSigmoid", "activation_alpha": 0.3, "activation_beta": 0.1},
        {"activation": "Selu", "activation_alpha": 1.5, "activation_gamma": 1.2},
    ],
)
def test_fused_gemm(settings):
    assert_spelled(
        fused("FusedGemm", X[0], weight(3, 16), weight(3), transB=1, beta=2.0, **settings)
    )


@pytest.mark.parametrize("positions", [None, int32([4, 3, 2, 1, 0], [0, 0, 1, 2, 3])])
@pytest.mark.parametrize("mask", [None, PADDING])
def test_embedding(positions, mask):
    ids = int32([3, 1, 4, 1, 5], [9, 2, 6, 0, 0])
    tables = weight(10, 16), weight(7, 16), weight(2, 16), weight(16), weight(16, seed=2)
    settings = {"outputs": 3, "free": (0, 1)}
    assert_spelled(
        fused("EmbedLayerNormalization", ids, ids % 2, *tables, mask, positions, **settings)
    )


MASKS = [None, PADDING, int32(5, 3), int32(5, 4, 0, 1), np.tril(np.ones((2, 5, 5), np.int32))]


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize("bias", [None, floats(1, 4, 5, 5)])
def test_attention(mask, bias):
    operands = X, weight(16, 40), weight(40), mask, None, bias
    assert_spelled(fused("Attention", *operands, num_heads=4, qkv_hidden_sizes=[16, 16, 8]))


@pytest.mark.parametrize("length", [1, 3])
def test_causal_attention_with_a_past(length):
    mask = np.ones((2, 7 + length), np.int32)
    mask[1, :2] = 0
    operands = X[:, :length], weight(16, 48), weight(48), mask, floats(2, 2, 4, 7, 4)
    assert_spelled(fused("Attention", *operands, num_heads=4, unidirectional=1, outputs=2, free=()))


@pytest.mark.parametrize("mask", MASKS[:3])
@pytest.mark.parametrize("unidirectional", [0, 1])
def test_multi_head_attention(mask, unidirectional):
    operands = X, floats(2, 5, 16, seed=1), floats(2, 5, 8), weight(40), mask, floats(2, 1, 5, 5)
    assert_spelled(
        fused("MultiHeadAttention", *operands, num_heads=4, unidirectional=unidirectional)
    )


def test_multi_head_attention_with_other_keys():
    heads = floats(2, 4, 7, 4), floats(2, 4, 7, 4, seed=1)
    assert_spelled(fused("MultiHeadAttention", X, *heads, num_heads=4, scale=0.3))
    operands = X, -X, X[::-1], None, None, None, *heads
    assert_spelled(fused("MultiHeadAttention", *operands, num_heads=4, unidirectional=1, outputs=3))


def tables(half):
    angles = floats(12, half)
    return Constant(np.cos(angles)), Constant(np.sin(angles))


@pytest.mark.parametrize(("batch", "past", "length"), [(2, 0, 5), (2, 6, 1), (1, 4, 3)])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"do_rotary": 1},
        {"do_rotary": 1, "rotary_interleaved": 1, "packed": True},
        {"local_window_size": 2, "softcap": 1.5, "scale": 0.4},
        {"smooth_softmax": 1},
        {"room": 12},
    ],
)
def test_group_query_attention(batch, past, length, settings):
    settings = dict(settings)
    parts = [floats(batch, length, width, seed=i) for i, width in enumerate((64, 32, 32))]
    if settings.pop("packed", False):
        parts = [np.concatenate(parts, 2), None, None]
    cache = np.zeros((2, batch, 2, settings.pop("room", past), 16), np.float32)
    cache[:, :, :, :past] = floats(2, batch, 2, past, 16)
    lengths = np.full(batch, past + length - 1, np.int32), np.array(past + length, np.int32)
    operands = *parts, *cache, *lengths, *(tables(8) if "do_rotary" in settings else ())
    settings |= {"num_heads": 4, "kv_num_heads": 2, "outputs": 3}
    assert_spelled(fused("GroupQueryAttention", *operands, **settings))


@pytest.mark.parametrize("positions", [np.array([3]), PADDING.cumsum(1)])
@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize(
    ("x", "half", "settings"),
    [(X, 4, {}), (floats(2, 3, 5, 8), 4, {}), (X, 2, {"num_heads": 2, "rotary_embedding_dim": 4})],
)
def test_rotary_embedding(positions, interleaved, x, half, settings):
    operands = x, positions.astype(np.int64), *tables(half)
    assert_spelled(fused("RotaryEmbedding", *operands, interleaved=interleaved, **settings))


def test_what_has_no_decomposition_is_named():
    operands = X, weight(16, 48), weight(48)
    sample = fused("Attention", *operands, num_heads=4, do_rotary=1, gives=[X])
    with pytest.raises(onnxgraph.ConversionError, match="do_rotary"):
        spelled(sample.model)


# Quantized operators


def scales(*shape):
    return Constant(np.abs(floats(*shape)) / 50 + np.float32(0.01))


def levels(dtype, *shape):
    return Constant(integers(dtype, *shape))


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("inner", [96, 72])
@pytest.mark.parametrize("zero", ["none", "packed", "float"])
def test_packed_matmul(bits, inner, zero):
    if zero == "float" and bits != 4:
        return
    zeros = {"packed": levels(np.uint8, 70, -(-3 * bits // 8)), "float": weight(70, 3)}.get(zero)
    operands = floats(2, 5, inner), levels(np.uint8, 70, 3, 4 * bits), scales(70, 3), zeros
    settings = {"K": inner, "N": 70, "bits": bits, "block_size": 32}
    result = assert_spelled(fused("MatMulNBits", *operands, None, weight(70), **settings), opset=13)
    assert sum(len(tensor.raw_data) for tensor in result.graph.initializer) < 2 * 70 * 96


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4, np.uint8])
@pytest.mark.parametrize("has_zero", [False, True])
def test_packed_gather(dtype, has_zero):
    width, blocks = (24, 2) if dtype is np.uint8 else (48, 3)
    data, zero = (Constant(integers(np.uint8, 9, n).astype(dtype)) for n in (width, blocks))
    operands = data, np.array([[8, 0, -2]]), scales(9, 3), zero if has_zero else None
    assert_spelled(fused("GatherBlockQuantized", *operands, block_size=16), opset=13)


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.int2, np.int16])
@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ((), {}),
        ((67,), {"axis": 0}),
        ((67, 3), {"block_size": 32}),
        ((5, 96), {"block_size": 16, "axis": 0}),
    ],
)
def test_dequantized_weights(dtype, shape, settings):
    data, zero = (np.asarray(integers(np.int16, *s)).astype(dtype) for s in ((67, 96), shape))
    operands = Constant(data), scales(*shape), Constant(zero)
    sample = one_node("DequantizeLinear", *operands, at=25, gives=[floats(67, 96)], **settings)
    sample.outputs = ReferenceEvaluator(sample.model).run(None, {})
    assert_spelled(sample)


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, np.uint16, np.int8])
def test_rounded_activations(dtype):
    model = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 21]> g (float[n,5,16] x) => (float[n,5,16] y)'
        "{ q = QuantizeLinear(x, scale, zero)  y = DequantizeLinear(q, scale, zero) }"
    )
    for name, array in (("scale", scales(5).data), ("zero", np.arange(5).astype(dtype))):
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    assert_spelled(Sample(model, {"x": X}, list(run_model(model, X).values())))


def quantized(dtype, *shape, scale=0.02):
    return integers(dtype, *shape), Constant(np.float32(scale)), Constant(dtype(7))


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_operators_on_levels(dtype):
    a, b = quantized(dtype, 2, 4, 6, 6), quantized(dtype, 2, 1, 6, 6, scale=0.031)
    result = quantized(dtype, scale=0.043)[1:]
    shares = Constant(np.float32(1 / 256)), Constant(dtype(np.iinfo(dtype).min))
    for sample in (
        fused("QLinearAdd", *a, *b, *result),
        fused("QLinearMul", *a, *b, *result),
        fused("QLinearSigmoid", *a, *result),
        fused("QLinearLeakyRelu", *a, *result, alpha=0.2),
        fused("QLinearSoftmax", *a, *shares, axis=1, opset=13),
        fused("QLinearSoftmax", *a, *shares, axis=2, opset=11),
        fused("QLinearGlobalAveragePool", *a, *result, channels_last=1),
        fused("QLinearAveragePool", *a, *result, kernel_shape=[3, 3], strides=[2, 2]),
        fused("QLinearWhere", floats(6) > 0, *a, *b, *result),
        fused("QLinearConcat", *result, *a, *b, axis=1),
        fused("QuantizeLinear", X, *result),
        fused("QGemm", *quantized(dtype, 5, 3), *quantized(dtype, 3, 4), None, *result),
    ):
        (actual,) = run_model(spelled(sample.model, opset=11), sample.feeds).values()
        assert actual.dtype == dtype
        np.testing.assert_allclose(actual.astype(int), sample.outputs[0], rtol=0, atol=1)


def test_products_of_levels():
    # Small weights, because processors without VNNI saturate the sum of two large products.
    matrix, scale, zero = Constant(integers(np.int8, 16, 48) // 4), scales(48), Constant(np.int8(3))
    a, a_scale, a_zero = quantized(np.uint8, 2, 5, 16)
    zeros, offsets = Constant(integers(np.int8, 48) // 16), Constant(np.arange(48, dtype=np.int32))
    for sample in (
        fused("DynamicQuantizeMatMul", X, matrix, scale, zeros, weight(48)),
        fused("MatMulIntegerToFloat", a, matrix, a_scale, scale, a_zero, zeros, weight(48)),
        fused("QGemm", a[0], a_scale, a_zero, matrix, scale, zeros, offsets, alpha=0.5),
        fused("DequantizeLinear", a, scales(5), levels(np.uint8, 5), axis=1),
        fused(
            "QAttention",
            a,
            matrix,
            weight(48),
            a_scale,
            a_scale,
            PADDING,
            a_zero,
            zero,
            num_heads=4,
        ),
    ):
        assert_spelled(sample)


def test_quantized_embedding():
    tables = [levels(np.uint8, *shape) for shape in ((10, 16), (7, 16), (2, 16), (16,), (16,))]
    parameters = [Constant(np.float32(0.01))] * 5 + [Constant(np.uint8(120))] * 5
    operands = PADDING * 3, PADDING, *tables, PADDING, *parameters
    assert_spelled(fused("QEmbedLayerNormalization", *operands, outputs=2))


def test_quantized_lstm():
    matrices = [Constant(integers(np.int8, 2, rows, 12) // 4) for rows in (16, 3)]
    parameters = [Constant(np.full(2, 0.01, np.float32)), Constant(np.zeros(2, np.int8))] * 2
    operands = X, *matrices, weight(2, 24), *[None] * 4, *parameters
    settings = {"hidden_size": 3, "direction": "bidirectional", "outputs": 3}
    assert_spelled(fused("DynamicQuantizeLSTM", *operands, **settings), tolerance=0.03)
