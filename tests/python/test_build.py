"""`Graph.build`: what it writes passes the checker and computes what numpy does, at every opset."""

import re
import shutil

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import onnxgraph
from support import MODELS, ONNX_TESTDATA, ROOT, assert_close, run_model

X = np.random.default_rng(0).standard_normal((2, 4, 6)).astype(np.float32)
OPSETS = [7, 9, 10, 11, 12, 13, 17, 18, 19, 21, 23]


def start(opset=17, x=X):
    model = onnxgraph.Model(opset)
    model.graph.add_input("x", x.dtype, x.shape)
    return model.graph


def finished(graph, outputs):
    for name in [outputs] if isinstance(outputs, str) else outputs:
        graph.add_output(name)
    proto = graph.model.to_onnx()
    onnx.checker.check_model(proto, full_check=True)
    return proto


def results(graph, outputs, x=X):
    return list(run_model(finished(graph, outputs), x).values())


def constant_of(graph, value, port):
    return graph.get_constant(graph.get_prev_node(value).inputs[port]).numpy()


# The operator, its further inputs, its keywords, and the results.
FORMS = [
    ("Mul", [2], {}, [X * 2]),
    ("Add", [np.arange(6)], {}, [X + np.arange(6, dtype=np.float32)]),
    ("Sub", [[[1.5], [2], [3], [4]]], {}, [X - np.float32([[1.5], [2], [3], [4]])]),
    ("MatMul", [np.eye(6)[:, ::2]], {}, [X[..., ::2]]),
    ("Pow", [2], {}, [X**2]),
    ("Clip", [0, 0.5], {}, [X.clip(0, 0.5)]),
    ("Clip", [None, 0.5], {}, [X.clip(None, 0.5)]),
    ("Clip", [], {"min": np.float64(0), "max": None}, [X.clip(0, None)]),
    ("ReduceSum", [], {"axes": [-1], "keepdims": False}, [X.sum(-1)]),
    ("ReduceMean", [[0, 1]], {}, [X.mean((0, 1), keepdims=True)]),
    ("ReduceMax", [], {"axes": 1, "keepdims": np.False_}, [X.max(1)]),
    ("Unsqueeze", [], {"axes": np.array([0, -1])}, [X[None, ..., None]]),
    ("Reshape", [(0, -1)], {}, [X.reshape(2, -1)]),
    ("Reshape", [], {"shape": -1, "allowzero": 0}, [X.ravel()]),
    ("Slice", [], {"starts": [1], "ends": [2**63 - 1], "axes": [-1]}, [X[..., 1:]]),
    ("Slice", [[1], [3], [1], [1]], {}, [X[:, 1:3]]),
    ("Gather", [1], {"axis": 1}, [X[:, 1]]),
    ("Gather", [np.int32([[1, 0]])], {}, [X[np.int32([[1, 0]])]]),
    ("Transpose", [], {"perm": range(2, -1, -1)}, [X.T]),
    ("Concat", [["x", "x"]], {"axis": -1}, [np.tile(X, 3)]),
    ("Split", [], {"axis": 2, "outputs": 3}, np.split(X, 3, 2)),
    ("Split", [], {"axis": 2, "num_outputs": 2}, np.split(X, 2, 2)),
    ("Split", [], {"axis": 1, "split": [1, 3]}, np.split(X, [1], 1)),
    ("TopK", [], {"k": 2}, [-np.sort(-X)[..., :2], np.argsort(-X)[..., :2]]),
    ("Pad", [[0, 0, 1, 0, 0, 0], 3], {}, [np.pad(X, [(0, 0), (0, 0), (1, 0)], constant_values=3)]),
    ("Pad", [], {"pads": [0, 0, 1] * 2, "mode": "edge"}, [X[..., [0, *range(6), 5]]]),
    ("LeakyRelu", [], {"alpha": 2}, [np.where(X < 0, X * 2, X)]),
    ("Dropout", [], {"ratio": 0.25}, [X]),
    ("Conv", [np.eye(4)[..., None], [1, 1, 1, 1]], {"kernel_shape": 1}, [X + 1]),
    ("Cast", [], {"to": np.int32}, [X.astype(np.int32)]),
    ("Cast", [], {"to": np.dtype("float16")}, [X.astype(np.float16)]),
    ("Cast", [], {"to": "float64"}, [X.astype(np.float64)]),
    ("Cast", [], {"to": bool}, [X != 0]),
    ("Cast[to=int64]", [], {}, [X.astype(np.int64)]),
]


@pytest.mark.parametrize(("op", "inputs", "keywords", "expected"), FORMS)
def test_one_spelling_serves_every_opset(op, inputs, keywords, expected):
    for opset in OPSETS:
        graph = start(opset)
        assert_close(results(graph, graph.build(op, "x", *inputs, **keywords)), expected)


@pytest.mark.parametrize("opset", [10, 11, 13, 19])
def test_resize_takes_its_scales_by_name(opset):
    graph = start(opset)
    y = graph.build("Resize", "x", scales=[1, 1, 2], mode="nearest")
    assert_close(results(graph, y), [X.repeat(2, -1)])


@pytest.mark.parametrize("dtype", [np.float16, np.float64, np.int32, np.uint8, ml_dtypes.bfloat16])
def test_numbers_get_the_type_of_their_port(dtype):
    graph = start(x=np.ones(2, dtype))
    inner = graph.build("Identity", graph.build("Abs", "x"))
    y = graph.build("Sub", 3, inner)
    z = graph.build("Where", [True, False], y, np.array([1.0, 2.0]))
    assert constant_of(graph, y, 0).dtype == constant_of(graph, z, 2).dtype == dtype
    finished(graph, z)


def test_an_array_of_a_chosen_type_keeps_it():
    graph = start()
    y = graph.build("QuantizeLinear", "x", 0.5, np.int8(1))
    filled = graph.build("ConstantOfShape", [2], value=np.array([1.5]))
    words = graph.build("Identity", np.array(["a", "bc"]))
    expected = [(np.rint(X * 2) + 1).astype(np.int8), np.full(2, 1.5), np.array(["a", "bc"], "O")]
    assert_close(results(graph, [y, filled, words]), expected)


def test_a_keyword_may_name_a_value():
    for opset in (11, 13):
        graph = start(opset)
        axes = graph.add_initializer("those", [1])
        y = graph.build("ReduceSum", graph.inputs[0], axes="those")
        z = graph.build("Unsqueeze", graph.get_prev_node(y), axes)
        assert len(graph.initializers) == 1
        assert_close(results(graph, z), [X.sum(1)[:, None, None]])


def test_names_and_place():
    graph = start()
    last = graph.build("Relu", "x", name="last")
    assert graph.build("TopK", "x", 1, name="last", before="last", outputs=["v", "i"]) == ("v", "i")
    assert [node.op_type for node in graph] == ["TopK", "Relu"]
    assert len({node.name for node in graph}) == 2
    weights = np.ones((1, 3, 6)), np.ones((1, 3, 3))
    assert graph.build("RNN", "x", *weights, hidden_size=3, outputs=["", "h"]) == ("", "h")
    assert [each.shape for each in results(graph, [last, "h"])] == [X.shape, (1, 4, 3)]


def test_subgraphs_are_built_and_taken_as_attributes():
    graph = start()
    branch = onnx.parser.parse_graph("b () => (float[2,4,6] n) { n = Neg(x) }")
    y = graph.build("If", False, then_branch=branch, else_branch=branch)
    inner = graph.get_prev_node(y).attrs["else_branch"]
    inner.outputs[0].name = inner.build("Mul", inner.build("Add", "n", "x"), 0.5)
    assert_close(results(graph, y), [X * 0])


def test_in_a_function_the_caller_decides_the_type():
    half = X.astype(np.float16)
    graph = start(x=half)
    function = graph.model.add_function("local", "Twice")
    function.add_input("a")
    function.add_output(function.build("Mul", "a", 2))
    assert_close(results(graph, graph.build("local::Twice", "x"), half), [half * 2])


def test_other_domains_are_imported():
    graph = start(x=X[0])
    y = graph.build("ai.onnx.ml::Scaler", "x", offset=1, scale=[2])
    assert_close(results(graph, y, X[0]), [(X[0] - 1) * 2])
    graph.build("com.microsoft::FastGelu", "x", np.zeros(6))
    z = graph.build("acme::Op", "x", 1.5, size=[1, 2], mode="x", attrs={"name": "n"})
    assert dict(graph.get_prev_node(z).attrs) == {"size": [1, 2], "mode": "x", "name": "n"}
    assert graph.opset("acme") == graph.opset("com.microsoft") == 1


def test_under_ir_3_the_constants_are_inputs_too():
    graph = start(8)
    graph.model.ir_version = 3
    assert_close(
        results(graph, graph.build("Reshape", graph.build("Add", "x", 1), [-1])), [X.ravel() + 1]
    )


@pytest.mark.parametrize(
    ("op", "inputs", "keywords", "error", "words"),
    [
        ("Sofmax", ["x"], {}, onnxgraph.NotFoundError, "Softmax"),
        ("Gelu", ["x"], {}, onnxgraph.UnsupportedError, "20"),
        ("Upsample", ["x", [1, 1, 2]], {}, onnxgraph.UnsupportedError, "Upsample"),
        ("Reshape", ["x", [-1]], {"allowzero": 1}, onnxgraph.UnsupportedError, "14"),
        ("ReduceMean", ["x"], {"axes": "n"}, onnxgraph.UnsupportedError, "18"),
        ("Relu", ["z"], {}, onnxgraph.NotFoundError, "'z'"),
        ("Clip", ["x"], {"min": "z"}, onnxgraph.NotFoundError, "'z'"),
        ("Relu", ["x", 1], {}, onnxgraph.ArgumentError, "input"),
        ("Add", ["x"], {}, onnxgraph.ArgumentError, "input"),
        ("Add", ["x", "n"], {}, onnxgraph.ArgumentError, "int64"),
        ("Add", ["x", np.float16(1)], {}, onnxgraph.ArgumentError, "float16"),
        ("Add", ["n", 0.5], {}, onnxgraph.ArgumentError, "0.5"),
        ("Add", ["x", 1e300], {}, onnxgraph.ArgumentError, "does not fit"),
        ("Add", ["x", {}], {}, TypeError, "numbers"),
        ("Softmax", ["x"], {"axsi": 1}, onnxgraph.ArgumentError, "'axis'"),
        ("Softmax", ["x"], {"axis": 0.5}, onnxgraph.ArgumentError, "axis"),
        ("Pad", ["x", [0] * 6], {"mode": "same"}, onnxgraph.ArgumentError, "'reflect'"),
        ("MaxPool", ["x"], {"kernel_shape": [0]}, onnxgraph.ArgumentError, "least is 1"),
        ("Cast", ["x"], {}, onnxgraph.ArgumentError, "'to'"),
        ("Cast", ["x"], {"to": "flaot"}, onnxgraph.ArgumentError, "'float'"),
        ("Cast", ["x"], {"to": np.complex64}, onnxgraph.ArgumentError, "complex64"),
        ("Relu", ["x"], {"outputs": "n"}, onnxgraph.ExistsError, "'n'"),
        ("Relu", ["x"], {"outputs": 2}, onnxgraph.ArgumentError, "output"),
        ("Relu", ["x"], {"outputs": [""]}, onnxgraph.ArgumentError, "omitted"),
        ("TopK", ["x", 1], {"outputs": ["v", ""]}, onnxgraph.ArgumentError, "output"),
        ("Relu -> Neg", ["x"], {}, onnxgraph.ArgumentError, "one operator"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(op, inputs, keywords, error, words):
    graph = start(13)
    graph.add_input("n", np.int64, [1])
    before = graph.model.to_bytes()
    with pytest.raises(error, match=words):
        graph.build(op, *inputs, **keywords)
    assert graph.model.to_bytes() == before


def plain(attribute):
    value = helper.get_attribute_value(attribute)
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    return value.decode() if isinstance(value, bytes) else value


def rebuilt(source):
    """The model with each of its nodes built anew from plain Python values."""
    model = onnxgraph.from_onnx(source)
    model.graph.nodes.clear()
    for node in source.graph.node:
        op = f"{node.domain}::{node.op_type}" if node.domain else node.op_type
        attrs = {each.name: plain(each) for each in node.attribute}
        model.graph.build(op, *node.input, outputs=node.output, attrs=attrs)
    return model.to_onnx()


def test_it_writes_the_nodes_of_onnxs_tests_as_they_are():
    def essence(node):
        attrs = {each.name: (each.type, repr(plain(each))) for each in node.attribute}
        return node.op_type, " ".join(node.input).rstrip(), list(node.output), attrs

    sources = [onnx.load(path) for path in sorted(ONNX_TESTDATA.glob("data/node/*/model.onnx"))]
    sources = [source for source in sources if len(source.graph.node) == 1]
    assert len(sources) > 700
    for source in sources:
        (built,) = rebuilt(source).graph.node
        assert essence(built) == essence(source.graph.node[0]), source.graph.name


def test_the_example_in_the_manual(tmp_path, monkeypatch):
    shutil.copy(MODELS / "shiftvit.onnx", tmp_path)
    monkeypatch.chdir(tmp_path)
    section = (ROOT / "docs" / "python.md").read_text().split("## Building nodes")[1]
    exec(
        re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], {"np": np, "onnxgraph": onnxgraph}
    )
    onnx.checker.check_model("classifier.onnx", full_check=True)

    _, _, height, width = np.load(MODELS / "shiftvit.input.npy").shape
    image = np.random.default_rng(0).integers(0, 256, (1, height, width, 3), np.uint8)
    normal = (image - np.float32([123.7, 116.3, 103.5])) / np.float32([58.4, 57.1, 57.4])
    scores = run_model("shiftvit.onnx", normal.transpose(0, 3, 1, 2))["output"]
    assert_close(run_model("classifier.onnx", image), {"output": scores, "label": scores.argmax(1)})
