"""Converting: each step between opsets keeps ONNX Runtime's outputs."""

import numpy as np
import onnx
import pytest
from onnx import reference

import onnxgraph
from conversions import fitted, from_text, one
from rule_support import operators
from support import ONNX_TESTDATA, assert_close, random_feeds, run_model

IMAGE = "float[1,2,7,9] x"
OPEN = "float[N,3,M,5] x"
LSTM_WEIGHTS = "float[2,3,4] x, float[1,8,4] w, float[1,8,2] r, float[2,1,2] h"


def resize(opset, attributes, operands='"", s', constants="float[4] s = {1, 1, 2, 3}", x=IMAGE):
    statement = f"y = Resize <{attributes}> (x, {operands})"
    return one(opset, statement, x, "float[A,B,C,D] y", constants)


def pool(op_type, attributes, x=IMAGE):
    return one(22, f"y = {op_type} <{attributes}> (x)", x, "float[A,B,C,D] y")


def typed(opset, statement, dtype, result=None):
    inputs = f"{dtype}[4,6] x, {dtype}[6] z"
    return one(opset, statement, inputs, f"{result or dtype}[A,B] y")


def branches(other):
    then = "then_branch = t () => (float[?,?] r) { r = Relu(x) }"
    statement = f"y = If (c) <{then}, else_branch = e () => (float[?,?] r) {{ r = {other} }}>"
    return one(17, statement, "float[2,3] x, bool c", "float[?,?] y")


MODE = "coordinate_transformation_mode"
# Each model, and the lowest opset that it reaches.
LOWERABLE = [
    *(
        (one(21, f"y = {op} <axis={axis}> (x)", OPEN), 9)
        for op in ("Softmax", "LogSoftmax", "Hardmax")
        for axis in (0, 1, -2, -1)
    ),
    (one(13, "y = Softmax (x)", OPEN), 9),
    *(
        (one(18, f"a = Abs(x) y = {op} <keepdims=0> (a, i)", OPEN, "y", "int64[2] i = {-1, 1}"), 9)
        for op in ("ReduceSum", "ReduceMean", "ReduceMax", "ReduceL2", "ReduceLogSumExp")
    ),
    *(
        (one(18, f"y = {op} <noop_with_empty_axes=1> (x)"), 9)
        for op in ("ReduceSum", "ReduceL1", "ReduceSumSquare")
    ),
    (one(18, "y = ReduceMin (x, i)", constants="int64[0] i = {}"), 9),
    *(
        (one(19, f"y = Shape <{bounds}> (x)", OPEN), 9)
        for bounds in ("start=1", "end=-1", "start=-3, end=9", "start=3, end=1", "end=4")
    ),
    (one(18, "y, z = Split <axis=-1, num_outputs=2> (x)", OPEN, "y, z"), 9),
    (one(18, "y, z = Split <axis=2, num_outputs=2> (x)", OPEN, "y, z"), 10),
    (one(18, "y, z = Split <axis=1> (x, i)", OPEN, "y, z", "int64[2] i = {1, 2}"), 9),
    (
        one(
            21,
            "u = Unsqueeze(x, i) y = Squeeze(u, j)",
            OPEN,
            "y",
            "int64[2] i = {-1, 1}, int64[1] j = {-1}",
        ),
        9,
    ),
    (one(21, "y = Flatten <axis=-1> (x)", OPEN), 9),
    (one(21, "y = Concat <axis=-2> (x, x)", OPEN), 9),
    (one(21, "y = Gather <axis=-1> (x, i)", OPEN, "y", "int64[2] i = {-1, 1}"), 9),
    (one(21, "y = Reshape <allowzero=1> (x, s)", OPEN, "y", "int64[2] s = {-1, 15}"), 9),
    (one(21, "y = Reshape <allowzero=1> (x, s)", "float[0,3] x", "y", "int64[2] s = {3, 0}"), 9),
    (
        one(
            21,
            "y = Slice(x, a, b, c)",
            OPEN,
            "y",
            "int64[1] a = {1}, int64[1] b = {-1}, int64[1] c = {-2}",
        ),
        9,
    ),
    (
        one(
            21,
            "y = Slice(x, a, b, c, d)",
            OPEN,
            "y",
            "int64[2] a = {-1, 0}, int64[2] b = {-9, 9}, int64[2] c = {3, 1}, int64[2] d = {-2, 2}",
        ),
        9,
    ),
    (one(21, "y = Clip(x, a, b)", constants="float a = {-0.5}, float b = {0.25}"), 9),
    (one(21, "y = Clip(x, b, a)", constants="float a = {-0.5}, float b = {0.25}"), 9),
    (one(21, 'y = Clip(x, "", b)', "float[9] x, float b"), 9),
    (one(21, "y = Pad(x, p, v)", IMAGE, "y", "int64[8] p = {0,0,1,2,0,0,3,-1}, float v = {2}"), 9),
    (
        one(
            21,
            'y = Pad <mode="edge"> (x, p, "", a)',
            OPEN,
            "y",
            "int64[4] p = {1,2,3,0}, int64[2] a = {-1, 1}",
        ),
        9,
    ),
    (one(21, 'y = Pad <mode="wrap"> (x, p)', OPEN, "y", "int64[8] p = {0,1,2,0,0,2,1,0}"), 11),
    (one(21, 'y = Pad <mode="wrap"> (x, p)', IMAGE, "y", "int64[8] p = {0,1,2,-1,0,2,-1,0}"), 9),
    (one(21, "y = Gemm <transB=1> (x, w)", "float[2,3] x, float[4,3] w"), 9),
    (one(21, "y = Dropout (x, r)", constants="float r = {0.3}"), 9),
    (one(21, "y, z = Dropout (x)", outputs="y, z"), 9),
    (one(21, "y, z = TopK <axis=-2> (x, k)", outputs="y, z", constants="int64[1] k = {2}"), 9),
    (one(21, "y, z = TopK <largest=0> (x, k)", outputs="y, z", constants="int64[1] k = {2}"), 9),
    (one(21, "r = Floor(x) y = ArgMax <axis=-1, select_last_index=1> (r)", OPEN), 9),
    (
        one(
            21, "y = ScatterElements <axis=1> (x, i, u)", "float[2,3] x, int64[2,1] i, float[2,1] u"
        ),
        9,
    ),
    (one(21, "y = GatherND <batch_dims=1> (x, i)", "float[2,3,4] x, int64[2,5,1] i"), 11),
    (one(21, "y = Constant <value_floats=[1.0, 2.0]> ()", ""), 9),
    (one(21, "y = QuantizeLinear <output_dtype=3> (x, s)", constants="float s = {0.1}"), 10),
    (one(21, 'y = GridSample <mode="cubic"> (x, g)', "float[1,2,4,5] x, float[1,3,3,2] g"), 16),
    (one(20, "y = DFT (x)", "float[1,4,6,1] x"), 17),
    (
        one(
            21,
            'y = RoiAlign <coordinate_transformation_mode="output_half_pixel"> (x, r, i)',
            constants="float[1,4] r = {0.5, 1, 3, 2.5}, int64[1] i = {1}",
        ),
        10,
    ),
    (pool("MaxPool", "kernel_shape=[2,2], strides=[2,2], ceil_mode=1"), 9),
    (pool("MaxPool", "kernel_shape=[2,2], strides=[2,2], pads=[1,1,1,1], ceil_mode=1"), 9),
    (pool("AveragePool", "kernel_shape=[2,2], strides=[2,2], ceil_mode=1"), 9),
    (pool("MaxPool", "kernel_shape=[3,2], strides=[2,2], ceil_mode=1", "float[1,2,H,W] x"), 9),
    (pool("AveragePool", "kernel_shape=[2,3], strides=[2,3], ceil_mode=1", "float[1,2,H,W] x"), 9),
    (pool("AveragePool", "kernel_shape=[3,2], dilations=[1,1]"), 9),
    (pool("AveragePool", "kernel_shape=[3,2], dilations=[2,3]"), 9),
    (pool("AveragePool", "kernel_shape=[2,2], dilations=[1,2], pads=[1,0,1,1]", OPEN), 9),
    *(
        (
            pool(
                op,
                f"kernel_shape=[2,3], dilations=[2,2], strides=[3,4], pads=[1,1,0,1], "
                f"ceil_mode=1, {more}",
            ),
            9,
        )
        for op, more in [
            ("AveragePool", "count_include_pad=0"),
            ("AveragePool", "count_include_pad=1"),
            ("LpPool", "p=3"),
        ]
    ),
    (branches("Neg(x)"), 9),
    (
        one(
            21,
            "h = Cast <to=1> (n) v = Sqrt(h) y = Pad(x, p, v)",
            "float[N] x",
            "float[M] y",
            "int64[2] p = {1, 2}, int64 n = {2}",
        ),
        9,
    ),
    (one(21, "y = Clip(x, a)", "double[9] x", "y", "double a = {0.1}"), 9),
    (resize(19, f'{MODE}="asymmetric", nearest_mode="floor"', x=OPEN), 9),
    (resize(19, 'mode="nearest"', x=OPEN), 9),
    (resize(19, f'mode="linear", {MODE}="asymmetric"', '"", "", n', "int64[4] n = {1,2,14,18}"), 9),
    (resize(19, f'mode="linear", {MODE}="half_pixel_symmetric"'), 11),
    (resize(19, 'mode="cubic", axes=[3,2]', constants="float[2] s = {1.5, 0.6}", x=OPEN), 11),
    (resize(19, 'mode="linear", axes=[2]', '"", "", n', "int64[1] n = {5}", x=OPEN), 11),
    *(
        (
            resize(
                19,
                f'mode="linear", axes=[2,3], keep_aspect_ratio_policy="{policy}"',
                '"", "", n',
                "int64[2] n = {5, 12}",
            ),
            11,
        )
        for policy in ("not_larger", "not_smaller")
    ),
    *(
        (
            resize(
                19,
                f'mode="{mode}", {MODE}="{way}", {more}',
                '"", "", n',
                f"int64[4] n = {{1,2,{n}}}",
            ),
            9,
        )
        for way in ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")
        for mode, more, n in [
            ("linear", "antialias=0", "16,4"),
            ("nearest", 'nearest_mode="ceil"', "5,13"),
            ("cubic", "exclude_outside=1", "3,20"),
        ]
    ),
    *(
        (resize(19, f'mode="{mode}", antialias=1', constants="float[4] s = {1, 1, 0.6, 0.3}"), 9)
        for mode in ("linear", "cubic")
    ),
    (
        resize(
            19,
            f'mode="linear", {MODE}="half_pixel_symmetric"',
            x="float[N,2,7,9] x",
            constants="float[4] s = {1, 1, 2.3, 0.6}",
        ),
        9,
    ),
    (
        one(
            21,
            "y = Slice(x, a, b, c)",
            OPEN,
            "y",
            "int32[1] a = {1}, int32[1] b = {-1}, int32[1] c = {-1}",
        ),
        9,
    ),
    *(
        (typed(21, f"y = {op}(x, z)", dtype), 9)
        for op in ("Min", "Max")
        for dtype in ("int64", "uint64", "int32", "uint8")
    ),
    *(
        (typed(21, f"y = {op}(x, z)", dtype), 9)
        for op in ("Add", "Sub", "Mul", "Div")
        for dtype in ("int8", "uint16")
    ),
    (typed(21, "y = Relu(x)", "int32"), 9),
    (typed(21, "y = Equal(x, z)", "float", "bool"), 9),
    (one(21, "y = Clip(x, a, b)", "int64[9] x", "y", "int64 a = {-3}, int64 b = {40}"), 9),
    (one(21, "y = Pow(x, e)", constants="int64 e = {3}"), 9),
    (one(21, "y = ReduceMax <keepdims=0> (x, i)", "bool[4,2] x", "y", "int64[1] i = {1}"), 9),
]


def label(value):
    return value.graph.node[-1].op_type if isinstance(value, onnx.ModelProto) else None


def feeds_for(model):
    """Integer data span their whole type, where a lossy bridge would show."""
    feeds, random = random_feeds(model, symbol_size=3), np.random.default_rng(1)
    for name in {"x", "z"} & set(feeds):
        if feeds[name].dtype.kind in "iu":
            dtype, info = feeds[name].dtype, np.iinfo(feeds[name].dtype)
            feeds[name] = random.integers(info.min + 1, info.max, feeds[name].shape, dtype) | 1
    return feeds


@pytest.mark.parametrize(("model", "lowest"), LOWERABLE, ids=label)
def test_each_step_down_keeps_the_outputs(model, lowest):
    feeds = feeds_for(model)
    expected = run_model(model, feeds)
    start = model.opset_import[0].version
    for opset in sorted({lowest, 10, 11, 12, 13, 17} & set(range(lowest, start))):
        result = fitted(model, opset=opset)
        assert result.opset_import[0].version == opset
        assert list(result.graph.input) == list(model.graph.input)
        assert_close(run_model(result, feeds), expected)


def test_a_recurrence_by_batch_is_transposed():
    statement = 'y, z = LSTM <hidden_size=2, layout=1> (x, w, r, "", "", h)'
    model = one(14, statement, LSTM_WEIGHTS, "y, z")
    feeds = random_feeds(model)
    # ONNX Runtime has no such layout, and the reference evaluator does not turn the state for it.
    feeds["h"][:] = 0
    expected = reference.ReferenceEvaluator(model).run(None, feeds)
    assert_close(list(run_model(fitted(model, opset=9), feeds).values()), expected)


@pytest.mark.parametrize(
    ("model", "opset", "cause", "advice"),
    [
        (
            one(13, "y = Unsqueeze(x, a)", "float[2] x, int64[1] a", "float[A,B] y"),
            11,
            "no constant",
            "opset 13",
        ),
        (typed(15, "y = Pow(x, z)", "int64"), 11, "64-bit", "opset 12"),
        (one(13, "y = Mystery(x)", outputs="float[1] y"), 11, "not a standard operator", "rule"),
        (
            pool("MaxPool", "kernel_shape=[2,2], strides=[2,2], pads=[1,1,1,1], ceil_mode=1", OPEN),
            9,
            "ceil_mode",
            "fixed input shapes",
        ),
        (branches("Transpose(x)"), 10, "shapes may differ", "opset 11"),
        (
            one(14, "y = Reshape <allowzero=1> (x, s)", "float[0,3] x, int64[2] s", "float[A,B] y"),
            13,
            "empty",
            "opset 14",
        ),
        (
            one(
                13,
                "y = Unsqueeze(x, a)",
                "float[2] x, int64[1] a",
                "float[A,B] y",
                "int64[1] a = {0}",
            ),
            11,
            "no constant",
            "initializer 'a'",
        ),
        (one(21, "y = Cast <to=17> (x)"), 18, "float8e4m3fn", "opset 19"),
    ],
    ids=label,
)
def test_a_refusal_says_why_and_what_would_help(model, opset, cause, advice):
    with pytest.raises(onnxgraph.ConversionError) as refusal:
        fitted(model, opset=opset)
    (misfit,) = refusal.value.misfits
    assert misfit.node == "y" and cause in misfit.cause + misfit.obstacle and advice in misfit.help


def test_names_survive_and_scaffolding_is_folded():
    body = """axes = Constant <value_ints=[1]> ()
        [mean] m = ReduceMean(x, axes) [gate] g = HardSwish(m) [soft] y = Softmax <axis=0> (g)"""
    result = fitted(one(18, body), opset=11)
    names = [node.name for node in result.graph.node]
    assert {"mean", "gate", "soft"} <= set(names)
    assert all(name.startswith(("mean", "gate", "soft")) for name in names)
    assert "Constant" not in operators(result) and not result.graph.initializer


def test_a_reshape_that_may_be_given_a_zero_is_an_assumption():
    model = one(14, "y = Reshape <allowzero=1> (x, s)", "float[N,3] x, int64[2] s", "float[A,B] y")
    (note,) = onnxgraph.from_onnx(model).convert(13).notes
    assert (note.kind, note.subject) == ("assumption", "y")


# Subgraphs and functions

FUNCTION = '<domain: "local", opset_import: ["": 18]> f {} (a) => (b) {{ {} }}'


def test_subgraphs_are_converted():
    model = one(
        18,
        """y = If (c) <
            then_branch = t () => (float[2,1,4,5] r) { h = HardSwish(x) r = ReduceMax(h, i) },
            else_branch = e () => (float[2,1,4,5] r) {
                h = Softmax <axis=1> (x) r = ReduceMin(h, i) }>""",
        "float[2,3,4,5] x, bool c",
        constants="int64[1] i = {1}",
    )
    for opset in (9, 13):
        result = fitted(model, opset=opset)
        for condition in (False, True):
            feeds = random_feeds(model) | {"c": np.array(condition)}
            assert_close(run_model(result, feeds), run_model(model, feeds))


@pytest.mark.parametrize(
    ("attributes", "body", "call", "dtype", "stays"),
    [
        ("", "i = Constant <value_ints=[1]> () b = ReduceMax(a, i)", "", "float", True),
        ("<k>", "b = LeakyRelu <alpha: float = @k> (a)", "<k=0.5>", "float", True),
        ("<k>", "b = Softmax <axis: int = @k> (a)", "<k=0>", "float", False),
        ("", "n = Neg(a) b = Max(a, n)", "", "int64", False),
    ],
)
def test_a_function_is_inlined_only_if_need_be(attributes, body, call, dtype, stays):
    graph = f"({dtype}[2,3] x) => ({dtype}[2,N] y) {{ y = local.f {call} (x) }}"
    model = from_text(18, graph, FUNCTION.format(attributes, body))
    result, feeds = fitted(model, opset=11), feeds_for(model)
    assert len(result.functions) == stays and result.ir_version == (8 if stays else 6)
    assert_close(run_model(result, feeds), run_model(model, feeds))
    assert not fitted(model, standard_only=True).functions


@pytest.mark.parametrize(
    ("statement", "dtype", "target"),
    [
        ("Min(a, k)", "int64", {"opset": 11}),
        ("Max(a, a, k)", "int64", {"opset": 11}),
        ("Clip(a, k)", "int64", {"opset": 11}),
        ("Max(a, k)", "float", {"without": ["Max"]}),
    ],
)
def test_an_extreme_keeps_its_input_of_unknown_type(statement, dtype, target):
    body = f"k = Constant <value = {dtype} {{1}}> () b = {statement}"
    graph = f"({dtype}[3] x) => ({dtype}[3] y) {{ y = local.f (x) }}"
    model, feeds = from_text(18, graph, FUNCTION.format("", body)), {"x": np.array([-2, 1, 5])}
    feeds["x"] = feeds["x"].astype("float32" if dtype == "float" else dtype)
    assert_close(run_model(fitted(model, **target), feeds), run_model(model, feeds))


@pytest.mark.parametrize(
    ("body", "setting"),
    [
        ("b = Flatten <axis: int = @k> (a)", "-1"),
        (
            "s = Constant <value_ints=[1, 1, 6]> () r = Reshape(a, s)"
            " p = MaxPool <kernel_shape=[3], strides: ints = @k, ceil_mode=1> (r) b = Flatten(p)",
            "[2]",
        ),
    ],
)
def test_what_a_caller_sets_is_not_guessed(body, setting):
    graph = f"(float[2,3] x) => (float[M,N] y) {{ y = local.f <k={setting}> (x) }}"
    model = from_text(18, graph, FUNCTION.format("<k>", body))
    feeds = feeds_for(model)
    assert_close(run_model(fitted(model, opset=9), feeds), run_model(model, feeds))


# The oldest opsets


def test_the_oldest_models_run_again():
    paths = sorted(ONNX_TESTDATA.glob("**/pytorch-*/*/model.onnx"))
    compared = 0
    for path in paths:
        model = onnx.load(path)
        if model.opset_import[0].version > 6:
            continue
        result, data = fitted(model, opset=13), path.parent / "test_data_set_0"
        inputs, outputs = (
            [onnx.numpy_helper.to_array(onnx.load_tensor(each)) for each in sorted(data.glob(name))]
            for name in ("input_*", "output_*")
        )
        feeds = dict(zip((value.name for value in result.graph.input), inputs, strict=False))
        assert_close(list(run_model(result, feeds).values()), outputs, 1e-4)
        compared += 1
    assert compared > 100


X = np.arange(24, dtype=np.float32).reshape(1, 2, 3, 4) - 9
PAIR = "float[2] w = {2, 3}"


@pytest.mark.parametrize(
    ("statement", "constants", "expected"),
    [
        ("y = Mul <broadcast=1, axis=1, consumed_inputs=[0]> (x, w)", PAIR, X * [[[2]], [[3]]]),
        ("y = PRelu (x, w)", PAIR, np.where(X < 0, X * [[[2]], [[3]]], X)),
        ("y = Concat (x, x)", "", np.concatenate([X, X], 1)),
        ("y = Reshape <shape=[1,6,2,-1]> (x)", "", X.reshape(1, 6, 2, 2)),
        ('h = Cast <to="DOUBLE"> (x) y = Cast <to="FLOAT"> (h)', "", X),
        (
            "y = Pad <paddings=[0,0,1,0,0,0,0,0]> (x)",
            "",
            np.pad(X, [(0, 0), (0, 0), (1, 0), (0, 0)]),
        ),
        ("y = Clip <min=0.0> (x)", "", X.clip(0)),
        ("y = Dropout <is_test=1> (x)", "", X),
        ("y = Tile (x, n, a)", "float n = {2}, float a = {3}", np.tile(X, 2)),
        ("y = Upsample <height_scale=2.0, width_scale=1.0> (x)", "", X.repeat(2, 2)),
        (
            "y = BatchNormalization <is_test=1, epsilon=0.0, consumed_inputs=[0,0,0,1,1]>"
            " (x, w, w, w, v)",
            PAIR + ", float[2] v = {1, 1}",
            X * [[[2]], [[3]]] - [[[2]], [[6]]],
        ),
        ("y = ImageScaler <scale=2.0, bias=[1.0, 5.0]> (x)", "", 2 * X + [[[1]], [[5]]]),
        ("y = Affine <alpha=2.0, beta=1.0> (x)", "", 2 * X + 1),
        ("y = Crop <border=[1,0,1,1]> (x)", "", X[..., :2, 1:3]),
        ("y = ScaledTanh <alpha=2.0, beta=0.1> (x)", "", 2 * np.tanh(X / 10)),
    ],
    ids=lambda value: value.split()[2] if isinstance(value, str) and "=" in value[:3] else "",
)
def test_opset_1(statement, constants, expected):
    model = onnx.parser.parse_model(f"""<ir_version: 4, opset_import: ["": 1]>
        main (float[1,2,3,4] x) => (float[A,B,C,D] y) <{constants}> {{ {statement} }}""")
    for opset in (7, 13, 21):
        assert_close(run_model(fitted(model, opset=opset), X)["y"], expected.astype(np.float32))
