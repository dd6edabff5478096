"""No stale declaration is saved, and a new output gets its type."""

import warnings

import numpy as np
import onnx
import pytest

import onnxgraph
from auto_optimizer import OnnxGraph
from cli_support import checked, names, parsed, shape, tool
from support import MODELS, run_model


def simplified(tmp_path, text, *options):
    tool("simplify", parsed(tmp_path / "in.onnx", text), tmp_path / "out.onnx", *options)
    return checked(tmp_path / "out.onnx").graph


def declared(graph):
    return {each.name: shape(each) for each in graph.value_info}


def mended(tmp_path, text):
    model = onnxgraph.load(parsed(tmp_path / "in.onnx", text))
    model.mend_declarations()
    return model.to_onnx().graph


@pytest.mark.parametrize(
    "stale",
    ["float[2,3] p", "int32[n,2,3] p", "float[n,2,4] p", "float[1,2,3] p", "float[n,n,3] p"],
)
def test_simplify_corrects_stale_value_info(tmp_path, stale):
    text = f"g (float[n,2,3] x) => (float[n,2,3] y) <{stale}, float[1] gone> "
    graph = simplified(tmp_path, text + "{ i = Identity(x)  p = Softmax(i)  y = Log(p) }")
    assert declared(graph) == {"p": ["n", 2, 3]}


def test_simplify_corrects_the_declarations_of_subgraphs(tmp_path):
    graph = simplified(
        tmp_path,
        """g (float[n,2] x, int64 times) => (float[n,2] y) {
        y = Loop(times, "", x) <body = b (int64[1] i, bool[1] c, float[1,2] s) =>
            (bool[1] d, float[1,2] t) <float[5] r> {
            d = Identity(c)  r = Relu(s)  t = Neg(r) }> }""",
    )
    body = graph.node[0].attribute[0].g
    assert [shape(each) for each in body.input] == [[1], [1], ["n", 2]]
    assert shape(body.output[1]) == declared(body)["r"] == ["n", 2]


@pytest.mark.parametrize(
    ("before", "options", "after"),
    [
        ("float[batch,total,y_dim_2]", (), ["batch", "total", 4]),
        ("float[batch,total,4]", ("--batch", "1"), [1, "total", 4]),
        ("float[rows,total,4]", (), ["rows", "total", 4]),
        ("float[rows,total,4]", ("--dim", "old=3"), ["rows", "total", 4]),
        ("float[batch,total,4]", ("--input-shape", "x=batch,n,4"), ["batch", "total", 4]),
        ("float[1,total,5]", (), ["batch", "total", 4]),
        ("float[batch,total,4]", ("--input-shape", "x=2,1,4", "--dim", "old=3"), [2, 4, 4]),
    ],
)
def test_outputs_gain_numbers_and_keep_their_symbols(tmp_path, before, options, after):
    text = f"""g (float[batch,new,4] x, float[batch,old,4] past) => ({before} y) {{
        r = Relu(x)  y = Concat<axis=1>(past, r) }}"""
    assert shape(simplified(tmp_path, text, *options).output[0]) == after


def test_what_cannot_be_proven_stays_unless_it_lies_behind_something_stale(tmp_path):
    text = """g (float[2,3] x) => (float[3,2] y) <float[%s] t, float[3,2] v> {
        t = Transpose(x)  v = custom.Op(t)  y = custom.Op(v) }"""
    assert declared(mended(tmp_path, text % "3,2")) == {"t": [3, 2], "v": [3, 2]}
    assert declared(mended(tmp_path, text % "2,3")) == {"t": [3, 2]}


def test_behind_an_unknown_operator_declarations_must_agree(tmp_path):
    text = """g (float[2,3] x) => (float[3,2] y) <float[2,3] v, float[2,3] t> {
        v = custom.Op(x)  t = Transpose(v)  y = Relu(t) }"""
    assert declared(mended(tmp_path, text)) == {"v": [2, 3], "t": [3, 2]}


@pytest.mark.parametrize("name", ["vit_dynamo", "bert", "control_flow"])
def test_true_declarations_are_not_touched(name):
    source = onnx.shape_inference.infer_shapes(onnx.load(MODELS / f"{name}.onnx"))
    model = onnxgraph.from_onnx(source)
    model.mend_declarations(keep_outputs=True)
    assert model.to_bytes() == source.SerializeToString()


@pytest.mark.parametrize("shapes_from", ["the file", "simplify", "infer_shape"])
@pytest.mark.parametrize("edit", ["type", "batch", "weight"])
def test_the_front_saves_no_stale_value_info(tmp_path, shapes_from, edit):
    path = parsed(
        tmp_path / "in.onnx",
        """g (float[1,2] x) => (float[n,m] y) <float[2,1] w = {1, 2}> {
        p = MatMul(x, w)  a = Cast<to=7>(p)  b = Abs(a)  y = Cast<to=1>(b) }""",
    )
    graph = OnnxGraph.parse(onnx.shape_inference.infer_shapes(onnx.load(path)))
    if shapes_from == "simplify":
        graph = graph.simplify()
    elif shapes_from == "infer_shape":
        graph.infer_shape()
    graph.outputs[0].shape = ["n", "m"]
    x, w = np.ones((3 if edit == "batch" else 1, 2), np.float32), np.float32([[1], [2]])
    if edit == "type":
        graph.get_nodes("Cast")[0]["to"] = 6
    elif edit == "batch":
        graph.inputs[0].shape = ["n", 2]
    else:
        graph["w"].value = w = np.ones((2, 5), np.float32)

    graph.save(tmp_path / "out.onnx")
    assert declared(checked(tmp_path / "out.onnx").graph)["b"][0] == ("n" if edit == "batch" else 1)
    assert run_model(tmp_path / "out.onnx", x)["y"].tolist() == (x @ w).tolist()
    onnx.checker.check_model(graph.model(), full_check=True)
    assert graph.get_value_info("b").shape == [1, 1]


def test_the_front_keeps_output_symbols(tmp_path):
    text = "g (float[n,2] x) => (float[rows,columns] y) { y = Concat<axis=0>(x, x) }"
    graph = OnnxGraph.parse(parsed(tmp_path / "in.onnx", text))
    assert graph.simplify().outputs[0].shape == ["rows", 2]


CHAIN = """g (float[n,3] x, int64[k] s) => (float[n,3] y) {
    r = Relu(x)  y = Neg(r)  v = custom.Op(x)  any = Reshape(x, s) }"""


@pytest.mark.parametrize("dtype", [None, np.float32])
def test_a_new_output_is_saved_with_its_type(tmp_path, dtype):
    model = onnxgraph.load(parsed(tmp_path / "in.onnx", CHAIN))
    model.graph.add_output("r", dtype)
    assert not model.to_onnx(unchecked=True).graph.output[1].type.tensor_type.HasField("shape")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.save(tmp_path / "out.onnx")
    graph = checked(tmp_path / "out.onnx").graph
    assert shape(graph.output[1]) == ["n", 3] and not graph.value_info


def test_an_output_from_the_file_is_saved_as_it_was(tmp_path):
    source = onnx.load(parsed(tmp_path / "in.onnx", CHAIN))
    source.graph.output[0].ClearField("type")
    assert onnxgraph.from_onnx(source).copy().to_bytes() == source.SerializeToString()


@pytest.mark.parametrize(("value", "lack"), [("v", "type"), ("any", "rank")])
def test_a_missing_type_or_rank_is_pointed_out(tmp_path, value, lack):
    source, out = parsed(tmp_path / "in.onnx", CHAIN), tmp_path / "out.onnx"
    assert f"{lack} of output '{value}'" in tool("edit", source, out, "--add-output", value).stderr
    assert f"{lack} of '{value}'" in tool("extract", source, out, "--outputs", value).stderr
    model = onnxgraph.load(source)
    model.graph.add_output(value)
    with pytest.warns(UserWarning, match=f"{lack} of output '{value}'") as caught:
        model.save(out)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("p:axsi=0", "has no attribute 'axsi'; did you mean 'axis'?"),
        ("y:axes=0", "at this opset that is an input"),
        ("m:noop_with_empty_axes=1", "before opset 18"),
        ("p:axis=0", None),
        ("v:anything=0", None),
    ],
)
def test_set_attr_warns_of_a_name_that_the_operator_lacks(tmp_path, setting, words):
    text = """g (float[2,3] x) => (float[1,1] y) {
        p = Softmax(x)  m = ReduceMax(p)  y = ReduceSum(m)  v = custom.Op(x) }"""
    out = tmp_path / "out.onnx"
    said = tool("edit", parsed(tmp_path / "in.onnx", text), out, "--set-attr", setting).stderr
    assert words in said if words else not said
    name = setting[2:].split("=")[0]
    assert any(name in names(node.attribute) for node in onnx.load(out).graph.node)


def test_simplify_writes_no_identity_of_a_sequence_before_opset_14(tmp_path):
    text = """g (float[2] x) => (seq(float[2]) y, seq(float[2]) z) <bool c = {1}> { y, z = If(c) <
        then_branch = a () => (seq(float[2]) p, seq(float[2]) p) { p = SequenceConstruct(x) },
        else_branch = b () => (seq(float[2]) q, seq(float[2]) q) { q = SequenceConstruct(x, x) }
        > }"""
    path = parsed(tmp_path / "m.onnx", text, opset=13)
    assert "Opset 14 would allow" in (result := tool("simplify", path, path)).stdout + result.stderr
    assert [node.op_type for node in checked(path).graph.node] == ["If"]


def test_concat_sees_through_a_symbol_at_the_joint(tmp_path):
    first = parsed(tmp_path / "a.onnx", "g (float[2,7] x) => (float[2,m] y) { y = Relu(x) }")
    second = parsed(
        tmp_path / "b.onnx", "g (float[2,4] y, float[4,3] w) => (float[2,3] z) { z = MatMul(y, w) }"
    )
    with pytest.raises(onnxgraph.Error, match=r"second model cannot take.*MatMul"):
        onnxgraph.concat(onnxgraph.load(first), onnxgraph.load(second))


def test_a_new_opset_corrects_the_size_of_a_pool_that_rounds_up(tmp_path):
    text = """g (float[1,1,5] x) => (float[1,1,?] y) {
        t = MaxPool<kernel_shape=[2], strides=[2], pads=[1,1], ceil_mode=1>(x)  y = Relu(t) }"""
    source = onnx.load(parsed(tmp_path / "in.onnx", text))
    onnx.save(onnx.shape_inference.infer_shapes(source), tmp_path / "in.onnx")
    tool("convert", tmp_path / "in.onnx", tmp_path / "out.onnx", "--opset", 22)
    graph = checked(tmp_path / "out.onnx").graph
    assert declared(graph) == {"t": [1, 1, 3]}
    assert shape(graph.output[0]) == [1, 1, 3]
