"""The to-float16 pass, against onnx's schemas, its checker, and ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, inliner, numpy_helper, shape_inference

import onnxgraph
from conversions import converted, from_text, node_cases, runs
from support import CASES, MODELS, assert_close, assert_same_outputs, random_feeds, run_model

HALF, SINGLE = TensorProto.FLOAT16, TensorProto.FLOAT
TOLERANCE = 1e-2


def halved(model, **options):
    result = converted(model, "to-float16", **options)
    onnx.checker.check_model(result, full_check=True)
    assert result.graph.output == model.graph.output
    assert model.ir_version < 4 or result.graph.input == model.graph.input
    return result


def checked(model, feeds=None, **options):
    result = halved(model, **options)
    assert_same_outputs(result, model, feeds, TOLERANCE)
    return result


def graphs(graph):
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs(attribute.g)


def nodes(model):
    """Each node, those of functions as they are called, with the types of its ports."""
    inferred = shape_inference.infer_shapes(inliner.inline_local_functions(model))
    types = {}
    for graph in graphs(inferred.graph):
        for value in (*graph.input, *graph.output, *graph.value_info):
            types[value.name] = value.type.tensor_type.elem_type
        types |= {tensor.name: tensor.data_type for tensor in graph.initializer}
        for node in graph.node:
            yield node, {types.get(name) for name in (*node.input, *node.output)}


def floats_at(model, op_type):
    return [types & {HALF, SINGLE} for node, types in nodes(model) if node.op_type == op_type]


def op_types(model):
    return [node.op_type for node in model.graph.node]


def test_casts_stand_only_at_the_interface():
    model = from_text(
        17,
        """(float[2,2] x) => (y, z) <float[2,2] w = {1, 2, 3, 4}> {
            h = Constant <value_float = 0.5> ()
            y = MatMul(x, w)
            m = Mul(y, h)
            z = Add(m, x) }""",
    )
    result = checked(model)
    assert op_types(result) == ["Cast", "Constant", "MatMul", "Cast", "Mul", "Add", "Cast"]
    assert [tensor.data_type for tensor in result.graph.initializer] == [HALF]
    assert halved(result) == result


def test_weights_round_to_nearest_but_stay_finite_and_non_zero():
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)
    finite = np.sort(halves[np.isfinite(halves)])
    ties = (finite[1:] + finite[:-1]) / 2
    anything = np.random.default_rng(0).integers(0, 1 << 32, 100_000, np.uint32).view(np.float32)
    weights = np.concatenate(
        [halves, ties, *(np.nextafter(ties, to) for to in (-1e9, 1e9)), anything]
    )
    model = from_text(17, f"(float[1] x) => (float[{len(weights)}] y) {{ y = Mul(x, w) }}")
    model.graph.initializer.append(numpy_helper.from_array(weights, "w"))
    with np.errstate(invalid="ignore"):
        clamped = np.copysign(np.clip(np.abs(weights), 2.0**-24, 65504), weights)
        expected = np.where(np.isinf(weights) | (weights == 0), weights, clamped).astype(np.float16)
    actual = numpy_helper.to_array(halved(model, convert_all=True).graph.initializer[0])
    np.testing.assert_array_equal(actual, expected)
    np.testing.assert_array_equal(np.signbit(actual), np.signbit(weights))


def test_a_mask_gives_no_nan():
    model = from_text(
        17,
        """(int64[3] mask, float[3] x) => (y) <float one = {1}, float low = {-3.4e38}> {
            m = Cast <to=1> (mask)
            hidden = Sub(one, m)
            same = Cast <to=1> (low)
            bias = Mul(hidden, same)
            s = Add(x, bias)
            y = Softmax(s) }""",
    )
    feeds = {"mask": np.array([1, 0, 1]), "x": np.ones(3, np.float32)}
    result = checked(model, feeds, convert_all=True)
    assert floats_at(result, "Mul") == [{HALF}]


def test_sizes_are_not_rounded():
    model = from_text(
        17,
        """(float[1,1,N] x) => (float[1,1,M] y, float[1,1,M] z) <float[3] s = {1, 1, 1.0003}> {
            r = Relu(x)
            y = Resize(r, "", s)
            shape = Shape(r)
            real = Cast <to=1> (shape)
            scaled = Mul(real, s)
            size = Cast <to=7> (scaled)
            z = Resize(r, "", "", size) }""",
    )
    result = checked(model, {"x": np.ones((1, 1, 4099), np.float32)})
    assert floats_at(result, "Relu") == [{HALF}]
    assert floats_at(result, "Resize") == [{HALF, SINGLE}, {HALF}]


@pytest.mark.parametrize("fill", ["", "<value = float[1] {2.5}>"])
def test_cast_and_constant_of_shape_make_float16_directly(fill):
    model = from_text(
        17,
        f"""(int64[2] n) => (float[A,2] y) <int64[2] s = {{3, 2}}> {{
            c = ConstantOfShape {fill} (s)
            f = Cast <to=1> (n)
            y = Add(c, f) }}""",
    )
    assert op_types(checked(model, convert_all=True)) == ["ConstantOfShape", "Cast", "Add", "Cast"]


@pytest.mark.parametrize(("opset", "expected"), [(13, SINGLE), (14, HALF)])
def test_follows_the_opset(opset, expected):
    text = "(float[4] x) => (y) <int64 a = {0}> { r = Relu(x) y = CumSum(r, a) }"
    assert floats_at(checked(from_text(opset, text)), "CumSum") == [{expected}]


SHARED_WEIGHT = """(float[2] x) => (y, z) <float[2] w = {1.0001, 70000}> {
    [first] a = Mul(x, w)
    [second] y = Sub(a, w)
    [third] z = Min(x, w) }"""


@pytest.mark.parametrize(
    "options", [{"keep_nodes": ["first", "second"]}, {"keep_op_types": ["Mul", "Sub", "Conv"]}]
)
def test_kept_nodes_are_exact(options):
    model = from_text(17, SHARED_WEIGHT)
    result = checked(model, convert_all=True, **options)
    feeds = random_feeds(model)
    assert_close(run_model(result, feeds)["y"], run_model(model, feeds)["y"], tolerance=0)
    assert floats_at(result, "Min") == [{HALF}]


@pytest.mark.parametrize("option", ["keep_nodes", "keep_op_types"])
def test_misspelt_name_to_keep(option):
    with pytest.raises(onnxgraph.Error, match=r"^pass to-float16: there is no \w+ 'frist'"):
        halved(from_text(17, SHARED_WEIGHT), **{option: ["frist"]})


def test_keeps_the_list_of_t2t_gen_cfg():
    names = (MODELS / "t2t_vit.expected.cfg").read_text().split()
    feeds = np.load(MODELS / "t2t_vit.input.npy")
    result = checked(onnx.load(MODELS / "t2t_vit.onnx"), feeds, keep_nodes=names)
    kept = [types for node, types in nodes(result) if node.name in names]
    assert len(kept) == len(names)
    assert not any(HALF in types for types in kept)
    assert {HALF} in floats_at(result, "MatMul")


CONTROL_FLOW = """(float[3] x, int64 n, bool c) => (float[3] y, float[N,3] z)
    <float[3] w = {1, 2, 3}> {
    r = Relu(x)
    [loop] y, z = Loop (n, "", r) <body = b (int64 i, bool go, float[3] v) =>
            (bool on, float[3] next, float[3] item) {
        on = Identity(go)
        next = If (c) <
            then_branch = t () => (float[3] p) { p = Mul(v, w) },
            else_branch = e () => (float[3] q) { q = Constant <value_floats = [1.0, 2.0, 3.0]> () }>
        item = Celu(r) }> }"""


@pytest.mark.parametrize("choice", [False, True])
@pytest.mark.parametrize(("keep", "expected"), [([], HALF), (["loop"], SINGLE)])
def test_subgraphs(choice, keep, expected):
    model = from_text(17, CONTROL_FLOW)
    result = checked(model, random_feeds(model) | {"c": np.array(choice)}, keep_nodes=keep)
    assert floats_at(result, "Loop") == floats_at(result, "Mul") == [{expected}]
    assert floats_at(result, "Celu") == [{SINGLE}]


FUNCTIONS = """
    <domain: "local", opset_import: ["": 17, "local": 1]>
    outer (a, w) => (b) { m = local.twice(a) b = Mul(m, w) }
    <domain: "local", opset_import: ["": 17]>
    twice (a) => (b) { two = Constant <value_float = 2.0> () t = CastLike(two, a) b = Div(a, t) }"""


def test_functions_are_converted_under_their_names():
    text = "(float[2] x) => (y) <float[2] w = {3, 4}> { a = local.outer(x, w) y = local.twice(a) }"
    result = checked(from_text(17, text, FUNCTIONS))
    assert sorted(function.name for function in result.functions) == ["outer", "twice"]
    assert op_types(result) == ["Cast", "outer", "twice", "Cast"]
    assert floats_at(result, "Div") == [{HALF}, {HALF}]


def test_a_function_called_in_several_ways_is_copied():
    text = """(float[2] x, int64[2] n) => (y, z, k) {
        y = local.twice(x)  [exact] z = local.twice(x)  k = local.twice(n) }"""
    result = checked(from_text(17, text, FUNCTIONS), keep_nodes=["exact"])
    assert floats_at(result, "Div") == [{HALF}, {SINGLE}, set()]


def test_a_function_that_needs_a_cast_imports_it():
    text = "(float[2,2] x) => (float[2,2] y) { y = local.invert(x) }"
    invert = """<domain: "local", opset_import: ["local": 1, "com.microsoft": 1]>
        invert (a) => (b) { m = local.twice(a) b = com.microsoft.Inverse(m) }"""
    model = from_text(17, text, FUNCTIONS + invert)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    assert floats_at(checked(model), "Div") == [{HALF}]


def test_refuses_an_opset_without_todays_cast():
    with pytest.raises(onnxgraph.UnsupportedError, match="opset 6"):
        halved(from_text(5, "(float[2,2] x) => (y) { y = Transpose(x) }"))


def test_goes_on_past_an_unknown_operator():
    text = """(float[2,2] x) => (float[2,2] y) <float[2,2] w = {1, 2, 3, 4}> {
        r = Exp(x)  g = local.Mystery(r)  s = Sigmoid(g)  y = MatMul(s, w) }"""
    model = from_text(17, text)
    result = halved(model)
    assert op_types(result) == [
        "Cast",
        "Exp",
        "Cast",
        "Mystery",
        "Sigmoid",
        "Cast",
        "MatMul",
        "Cast",
    ]
    for version, index in ((model, 1), (result, 3)):
        version.graph.node[index].MergeFrom(onnx.NodeProto(op_type="Neg", domain=""))
    assert_same_outputs(result, model, tolerance=TOLERANCE)


@pytest.mark.parametrize("name", ["bert", "wav2vec2", "shiftvit", "vit_dynamo", "control_flow"])
def test_exported_models(name):
    result = checked(onnx.load(MODELS / f"{name}.onnx"))
    heavy = [types for op in ("Conv", "MatMul", "Gemm") for types in floats_at(result, op)]
    assert heavy
    assert all(types == {HALF} for types in heavy)


@pytest.mark.parametrize(
    "name",
    [
        "default_input",
        "empty_optional",
        "ir3_weights_as_inputs",
        "local_functions",
        "nested_captures",
        "node_names",
        "passthrough_outputs",
        "tensor_encodings",
        "value_types",
    ],
)
def test_awkward_models(name):
    model = onnx.load(CASES / f"{name}.onnx")
    result = halved(model)
    if name not in (
        "node_names",
        "tensor_encodings",
        "value_types",
    ):  # these do not run as they are
        assert_same_outputs(result, model, tolerance=TOLERANCE)


def rounded(value):
    is_single = isinstance(value, np.ndarray) and value.dtype == np.float32
    return value.astype(np.float16).astype(np.float32) if is_single else value


def test_node_cases():
    compared = 0
    for name, model, exact_feeds in node_cases():
        if min(item.version for item in model.opset_import) < 6:
            continue
        result = halved(model)
        # Inputs that float16 holds exactly, so that comparisons and Floor decide alike.
        feeds = {key: rounded(value) for key, value in exact_feeds.items()}
        expected = runs(model, feeds) if result != model else None
        if expected is not None:
            compared += 1
            print(name)
            assert_close(run_model(result, feeds), expected, TOLERANCE)
    assert compared > 500


@pytest.mark.parametrize("seed", range(12))
def test_any_choice_of_nodes_to_keep(seed):
    random = np.random.default_rng(seed)
    model = onnx.load(MODELS / ["control_flow.onnx", "bert.onnx", "t2t_vit.onnx"][seed % 3])
    if seed % 2:
        model = shape_inference.infer_shapes(model)
    names = {node.name for node, _ in nodes(model) if random.random() < 0.3}
    result = checked(model, keep_nodes=names)
    assert not any(HALF in types for node, types in nodes(result) if node.name in names)


def test_stale_value_info_leaves_a_valid_model():
    text = """(int64[2] n, float[2] x) => (float[2] y, float[2] z) {
        f = Cast <to=1> (n)  y = Celu(f)  z = Add(f, x) }"""
    model = from_text(17, text)
    stale = onnx.ModelProto.FromString(model.SerializeToString())
    stale.graph.value_info.append(helper.make_tensor_value_info("f", SINGLE, [3]))
    result = converted(stale, "to-float16")
    del result.graph.value_info[:]
    assert_same_outputs(result, model, tolerance=TOLERANCE)


def test_external_weights(tmp_path):
    model = onnxgraph.load(MODELS / "vit_dynamo.onnx")
    model.run_passes(["to-float16"])
    model.save(tmp_path / "half.onnx")
    feeds = np.load(MODELS / "vit_dynamo.input.npy")
    assert_same_outputs(tmp_path / "half.onnx", MODELS / "vit_dynamo.onnx", feeds, TOLERANCE)
    before = sum(path.stat().st_size for path in MODELS.glob("vit_dynamo.onnx*"))
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < before - 60_000
