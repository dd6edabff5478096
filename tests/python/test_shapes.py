"""Shape inference, judged by ONNX's node tests, ONNX Runtime and onnx's own inference."""

import gc
import weakref

import numpy as np
import onnx
import pytest
from onnx import parser

import onnxgraph
from auto_optimizer import OnnxGraph
from shape_oracle import (
    disagreements,
    infer,
    infer_with_onnx,
    node_tests,
    resolved_count,
    runtime_shapes,
    score_node_tests,
    shapes_of,
    symbol_sizes,
    without_shapes,
)
from support import CASES, MODELS, ONNX_TESTDATA, assert_same_outputs, random_feeds


def parse(text, opset=21):
    imports = f'"": {opset}, "com.microsoft": 1, "local": 1'
    return parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]> graph {text}")


def inferred(text, opset=21, **options):
    return shapes_of(infer(parse(text, opset), **options).graph)


def assert_runtime_agrees(model, feeds):
    assert not disagreements(model, feeds, runtime_shapes(model, feeds))


@pytest.fixture(scope="module")
def cases():
    return node_tests()


@pytest.mark.parametrize("constant_inputs", [False, True])
def test_node_tests(cases, constant_inputs):
    counts, names = score_node_tests(cases, infer, constant_inputs)
    _, their_names = score_node_tests(cases, infer_with_onnx, constant_inputs)
    assert names["wrong"] == []
    assert len(names["exact"]) >= len(their_names["exact"])
    standard = {case.name for case in cases if not any(n.domain for n in case.model.graph.node)}
    # ONNX Runtime gives such a pool another size than ONNX does, so it stays unknown.
    disputed = {name for name in standard if "pool" in name and "dilations_same" in name}
    assert standard & set(their_names["exact"]) - disputed <= set(names["exact"])
    assert not constant_inputs or counts["exact"] >= 0.96 * counts.total()


def test_older_opsets_agree_with_the_outputs_of_onnx_test_models():
    checked = 0
    for path in sorted(ONNX_TESTDATA.rglob("model.onnx")):
        model = onnx.load(path)
        found = shapes_of(infer(without_shapes(model)).graph)
        for index, value in enumerate(model.graph.output):
            if found[value.name] is not None:
                shape = onnx.load_tensor(
                    path.parent / "test_data_set_0" / f"output_{index}.pb"
                ).dims
                for dim, size in zip(found[value.name], shape, strict=True):
                    assert not isinstance(dim, int) or dim == size, path
                checked += 1
    assert checked > 1000


@pytest.mark.parametrize(
    "name",
    [
        "bert",
        "control_flow",
        "shiftvit",
        "t2t_vit",
        "tood_int64",
        "vit_dynamo",
        "wav2vec2",
        "wav2vec2_opset17",
    ],
)
def test_exported_models(name):
    source = without_shapes(onnx.load(MODELS / f"{name}.onnx"))
    model = infer(source)
    onnx.checker.check_model(model, full_check=True)
    assert infer(model) == model
    for size in (2, 5):
        feeds = random_feeds(source, size)
        assert_runtime_agrees(model, feeds)
        assert resolved_count(model, feeds) >= resolved_count(infer_with_onnx(source), feeds)
    assert_same_outputs(model, source, feeds)


def test_every_reshape_of_a_transformer_gets_a_whole_shape():
    model = infer(without_shapes(onnx.load(MODELS / "bert.onnx")))
    symbols = set(symbol_sizes(model, random_feeds(model)))
    shapes = shapes_of(model.graph)
    targets = [shapes[node.output[0]] for node in model.graph.node if node.op_type == "Reshape"]
    assert all(None not in dims for dims in targets)
    assert sum(symbols <= set(dims) for dims in targets) >= 4


def test_a_shape_tensor_in_a_data_file_is_read(tmp_path):
    model = onnxgraph.load(next((CASES / "external_shape").glob("*.onnx")))
    model.infer_shapes()
    model.save(tmp_path / "out.onnx")
    shapes = shapes_of(onnx.load(tmp_path / "out.onnx").graph)
    assert (shapes["r"], shapes["p"], shapes["y"]) == ([3, 4], [3, 5], [3, 5])


SHAPES = {
    "a cache grows": (
        "(float[b, p, 4] past, float[b, s, 4] x) => (y) { y = Concat<axis=1>(past, x) }",
        ["b", "p+s", 4],
    ),
    "the open axis of a Reshape": (
        "(float[b, s, 12] x) => (y) <int64[2] t = {-1, 4}> { y = Reshape(x, t) }",
        ["3*b*s", 4],
    ),
    "two symbols need not be equal": (
        "(float[a] x, float[b] z) => (y) { y = Add(x, z) }",
        ["broadcast(a,b)"],
    ),
    "a slice may be cut short": (
        "(float[n] x) => (y) <int64[1] s = {0}, int64[1] e = {8}> { y = Slice(x, s, e) }",
        ["min(n,8)"],
    ),
    "a symbol may be 1": ("(float[n, 1] x) => (y) { y = Squeeze(x) }", None),
    "a negative size is unknown": ("(float[-1, 3] x) => (y) { y = Relu(x) }", [None, 3]),
    "a default may be overridden": (
        "(float[6] x, int64[2] t) => (y) <int64[2] t = {2, 3}> { y = Reshape(x, t) }",
        [None, None],
    ),
    "nodes out of order": ("(float[2, 3] x) => (y) { y = Relu(t) t = Transpose(x) }", [3, 2]),
    "a cycle": ("(float[2] x) => (y) { t = Add(x, y) y = Relu(t) }", None),
    "branches that differ": (
        """(bool c, float[n, 2] x) => (y) { y = If(c) <
            then_branch = a () => (t) { t = Relu(x) },
            else_branch = b () => (e) { e = Concat<axis=1>(x, x) }> }""",
        ["n", None],
    ),
    "a branch that never runs": (
        """(float[n, 2] x) => (y) <bool c = {0}, int64[1] one = {1}> { y = If(c) <
            then_branch = a () => (t) { t = Squeeze(x, one) },
            else_branch = b () => (e) { e = Relu(x) }> }""",
        ["n", 2],
    ),
    "a carried value grows": (
        """(int64 trips, float[1, 2] x) => (y) { y = Loop(trips, "", x) <
            body = b (i, c, v) => (d, w) { d = Identity(c) w = Concat<axis=0>(v, x) }> }""",
        [None, 2],
    ),
    "growth that shows in the third iteration": (
        """(int64 trips, float[1] x) => (y, p, q) { y, p, q = Loop(trips, "", x, x, x) <
            body = b (i, c, u, v, w) => (d, v2, w2, g) {
                d = Identity(c) v2 = Identity(v) w2 = Identity(w) g = Concat<axis=0>(w, x) }> }""",
        [None],
    ),
    "a counted loop": (
        """(float[n, 2] x) => (y) <bool go = {1}, int64 zero = {0}> {
            s = Shape(x) trips = Gather(s, zero)
            y = Loop(trips, go) <
                body = b (i, c) => (d, r) { d = Identity(c) r = Gather(x, i) }> }""",
        ["n", 2],
    ),
    "items of a sequence": (
        """(float[n, 5] x) => (y) <int64[2] parts = {2, 3}, int64 last = {-1}> {
            s = SplitToSequence<axis=1>(x, parts) y = SequenceAt(s, last) }""",
        ["n", 3],
    ),
    "each call of a function": (
        """(float[2, 3] x) => (y) { t = local.Twice<along=0>(x) y = local.Twice(t, "") }
        <domain: "local", opset_import: ["": 21]>
        Twice <along: int = 1> (v, unused) => (w) { w = Concat<axis: int = @along>(v, v) }""",
        [4, 6],
    ),
    "a function that calls itself": (
        """(float[2] x) => (y) { y = local.Again(x) }
        <domain: "local", opset_import: ["": 21, "local": 1]>
        Again (v) => (w) { w = local.Again(v) }""",
        None,
    ),
    "beside an unknown operator": (
        "(float[2, 3] x) => (y, z) { t = local.Mystery(x) z = Relu(t) y = Transpose(x) }",
        [3, 2],
    ),
    "after an unknown operator that is declared": (
        "(float[2] x) => (y) <float[k, 3] t> { t = local.Mystery(x) y = Transpose(t) }",
        [3, "k"],
    ),
}


@pytest.mark.parametrize(("text", "expected"), SHAPES.values(), ids=SHAPES)
def test_shape(text, expected):
    assert inferred(text)["y"] == expected


@pytest.mark.parametrize(
    ("inputs", "node", "shapes"),
    [
        ("float[n, 3] a, float[4] b", "Add(a, b)", ["float[n,3]", "float[4]"]),
        ("float[2, 3] a, float[4, 5] b", "MatMul(a, b)", ["float[2,3]", "float[4,5]"]),
        ("float[2, 3] a, float[4, 5] b", "Gemm(a, b)", ["float[2,3]", "float[4,5]"]),
        ("float[2, 3] a, float[2, 4] b", "Concat<axis=0>(a, a, b)", ["float[2,3]", "float[2,4]"]),
        ("float[1, 3, 8] a, float[2, 4, 1] b", "Conv(a, b)", ["float[1,3,8]", "float[2,4,1]"]),
        ("float[2, 3] a", "Reshape(a, five)", ["float[2,3]", "float[5]"]),
        ("float[2, 3] a", "Expand(a, five)", ["float[2,3]", "float[5]"]),
        ("float[2, 3] a", "Squeeze(a, five)", ["axis 5", "float[2,3]"]),
    ],
)
def test_a_contradiction_names_the_node_and_both_shapes(inputs, node, shapes):
    text = f"({inputs}) => (y) <int64[1] five = {{5}}> {{ [culprit] y = {node} }}"
    with pytest.raises(onnxgraph.Error, match="culprit") as raised:
        inferred(text)
    assert all(shape in str(raised.value) for shape in shapes)
    assert inferred(text, lenient=True)["y"] is None


def test_stale_declarations_are_refused_or_refreshed():
    text = "(float[8, n] x) => (float[1, 5] y) <float[1, 5] t> { t = Relu(x) y = Neg(t) }"
    with pytest.raises(onnxgraph.Error, match=r"'t' is float\[8,n\].*declared as float\[1,5\]"):
        inferred(text)
    assert inferred(text, refresh=True) == {"t": [8, "n"], "y": [8, "n"]}
    assert inferred(text, refresh=True, keep_outputs=True) == {"t": [8, "n"], "y": [1, 5]}


def test_an_output_keeps_its_own_symbols_and_they_prove_nothing():
    text = "(float[n] x) => (float[n] y, z) { y = Concat<axis=0>(x, x) z = Relu(y) }"
    assert inferred(text) == {"y": ["n"], "z": ["2*n"]}


HIDDEN = "float[b, s, 32] x, float[32] g"
CACHE = "float[b, 2, p, 16] pk, float[b, 2, p, 16] pv"


@pytest.mark.parametrize(
    ("inputs", "outputs", "node"),
    [
        (HIDDEN, "y", "BiasGelu(x, g)"),
        (HIDDEN, "y", "FastGelu(x, g)"),
        (HIDDEN, "y", "QuickGelu(x)"),
        (HIDDEN, 'y, "", "", z', "SkipLayerNormalization(x, x, g, g)"),
        (HIDDEN, 'y, "", "", z', "SkipSimplifiedLayerNormalization(x, x, g)"),
        (HIDDEN, "y", "FusedMatMul<transB=1>(x, x)"),
        (HIDDEN, "y", "FusedMatMul<transA=1, transBatchA=1, transBatchB=1>(x, x)"),
        (
            "float[b, s, 32] x, float[32, 96] w, float[96] c, float[2, b, 2, p, 16] past",
            "y, z",
            'Attention<num_heads=2>(x, w, c, "", past)',
        ),
        (
            "float[b, s, 32] x, float[32, 80] w, float[80] c",
            "y",
            "Attention<num_heads=2, qkv_hidden_sizes=[32, 32, 16]>(x, w, c)",
        ),
        (
            f"{HIDDEN}, {CACHE}",
            "y, k, v",
            'MultiHeadAttention<num_heads=2>(x, x, x, "", "", "", pk, pv)',
        ),
        (
            "int32[b, s] ids, float[9, 32] e, float[32] g",
            "y, m, z",
            "EmbedLayerNormalization(ids, ids, e, e, e, g, g)",
        ),
        (
            "float[b, s, 32] x, uint8[8, 1, 16] w, float[8] scales",
            "y",
            "MatMulNBits<K=32, N=8, bits=4, block_size=32>(x, w, scales)",
        ),
        (
            "uint8[9, 16] w, int64[b, s] ids, float[9, 1] scales",
            "y",
            "GatherBlockQuantized<block_size=32>(w, ids, scales)",
        ),
        ("float[b, s, 4] x, uint8[4, 6] w, float one", "y", "DynamicQuantizeMatMul(x, w, one)"),
        ("uint8[b, s, 4] x, uint8[4, 6] w, float one", "y", "MatMulIntegerToFloat(x, w, one, one)"),
        (
            "float[b, s, 32] x, int64[b, s] ids, float[9, 8] table",
            "y",
            "RotaryEmbedding(x, ids, table, table)",
        ),
    ],
)
def test_microsoft_operators(inputs, outputs, node):
    assert_wholly_inferred(parse(f"({inputs}) => (y) {{ {outputs} = com.microsoft.{node} }}"), {})


def assert_wholly_inferred(source, fixed_feeds):
    model = infer(source)
    sizes = {"b": 2, "s": 3, "p": 5, "t": 8}
    feeds = {
        value.name: np.ones(
            [sizes.get(dim.dim_param, dim.dim_value) for dim in value.type.tensor_type.shape.dim],
            onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type),
        )
        for value in model.graph.input
    } | fixed_feeds
    actual = runtime_shapes(model, feeds)
    assert not disagreements(model, feeds, actual)
    assert set(actual) == {name for node in model.graph.node for name in node.output if name}
    assert resolved_count(model, feeds) == sum(map(len, actual.values()))


@pytest.mark.parametrize("operands", ["q, kv, kv", 'packed, "", ""'])
def test_group_query_attention(operands):
    text = f"""(float[1, s, 64] q, float[1, s, 32] kv, float[1, s, 128] packed, float[t] mask,
            float[1, 2, p, 16] pk, float[1, 2, p, 16] pv, int32[1] last) => (y) {{
        size = Size(mask) total = Cast<to=6>(size)
        y, k, v = com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=2>(
            {operands}, pk, pv, last, total) }}"""
    assert_wholly_inferred(parse(text), {"last": np.array([7], np.int32)})


VENDOR = '(float[n, 9] x) => (y) { t = local.Top<k=3>(x, "") y = Transpose(t) }'


def test_a_rule_in_python_serves_inference_and_extraction():
    seen = []

    def top(node, inputs, outputs):
        seen.extend(inputs)
        outputs[0].dtype = inputs[0].dtype
        outputs[0].shape = [inputs[0].shape[0], node.attrs["k"]]

    model = onnxgraph.from_onnx(parse(VENDOR))
    model.set_shape_rule("Top", top, domain="local")
    del top
    gc.collect()
    assert model.graph.extract(["t"], ["y"]).graph.inputs[0].shape == ["n", 3]
    model.infer_shapes()
    assert model.graph.outputs[0].shape == [3, "n"]

    model.set_shape_rule("Top", None, domain="local")
    model.infer_shapes(refresh=True)
    assert model.graph.get_type("t") is None
    root = weakref.ref(model._root)
    del model
    assert root() is None
    assert (seen[0].shape, seen[1]) == (["n", 9], None)


@pytest.mark.parametrize(
    ("error", "message"),
    [(ZeroDivisionError, "oops"), (KeyboardInterrupt, "oops"), (onnxgraph.GraphError, "n,9")],
)
def test_what_a_rule_raises_reaches_the_caller(error, message):
    def failing(*_):
        raise error("oops")

    model = onnxgraph.from_onnx(parse(VENDOR))
    model.set_shape_rule("Top", failing, domain="local")
    with pytest.raises(error, match=message):
        model.infer_shapes()


@pytest.mark.parametrize("method", ["infer_shape", "infershape"])
def test_the_front_replaces_value_infos_and_keeps_the_outputs(method):
    text = "(float[n, 3] x) => (float[?, ?] y) <float[9] t> { y = Relu(t) t = Transpose(x) }"
    graph = OnnxGraph.parse(parse(text))
    getattr(graph, method)()
    assert [node.op_type for node in graph.nodes] == ["Transpose", "Relu"]
    assert [(each.name, each.shape) for each in graph.value_infos] == [("t", [3, "n"])]
    assert graph.outputs[0].shape == ["", ""]

    graph.add_initializer("w", np.ones((2, 2), "float32"))
    graph.add_node("culprit", "MatMul", ["x", "w"], ["z"])
    with pytest.raises(onnx.shape_inference.InferenceError, match="culprit"):
        getattr(graph, method)()


def test_extracted_parts_are_valid_and_run(tmp_path):
    source = without_shapes(onnx.load(MODELS / "bert.onnx"))
    first, second = [node for node in source.graph.node if node.op_type == "Softmax"][:2]
    graph = OnnxGraph.parse(source)
    graph.extract(tmp_path / "values.onnx", [each.name for each in graph.inputs], second.output)
    graph.extract_subgraph([first.name], [first.name], tmp_path / "nodes.onnx")
    for name in ("values.onnx", "nodes.onnx"):
        part = onnx.load(tmp_path / name)
        onnx.checker.check_model(part, full_check=True)
        assert_runtime_agrees(part, random_feeds(part))
        assert None not in shapes_of(part.graph)[part.graph.output[0].name]
