"""Counting costs. Sizes are judged by ONNX Runtime, and operations by hand."""

import math
import shutil

import numpy as np
import onnx
import pytest

import onnxgraph
from cli_support import BERT, DYNAMO, SHIFTVIT, report, tool
from support import random_feeds, run_model


def model_of(text, opset=23):
    imports = f'"": {opset}, "com.microsoft": 1, "custom": 1'
    return onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]>{text}")


def profile_of(text):
    return onnxgraph.from_onnx(model_of(text)).profile()


def value_of(amount, **sizes):
    functions = {"floor": math.floor, "broadcast": max}
    return eval(str(amount), functions, sizes)


QUANTIZED = "float s, uint8 z"


@pytest.mark.parametrize(
    ("inputs", "node", "macs"),
    [
        ("float[2,6,9,9] a, float[4,3,3,3] b", "Conv<group=2,strides=[2,2]>(a,b)", 2 * 4 * 16 * 27),
        ("float[1,6,5] a, float[6,2,3] b", "ConvTranspose<strides=[2]>(a,b)", 6 * 5 * 2 * 3),
        ("float[5,1,2,3] a, float[7,3,4] b", "MatMul(a,b)", 5 * 7 * 2 * 3 * 4),
        ("float[3] a, float[3] b", "MatMul(a,b)", 3),
        ("float[3,2] a, float[4,3] b", "Gemm<transA=1,transB=1>(a,b)", 2 * 3 * 4),
        ("float[5,2,3] a, float[5,4,3] b", 'Einsum<equation="...ik,...jk->...ij">(a,b)', 120),
        (
            "float[7,2,3] a, float[1,20,3] w, float[1,20,5] r",
            "LSTM<hidden_size=5>(a,w,r)",
            14 * 160,
        ),
        ("float[2,4,3,8] q, float[2,2,5,8] k", "Attention(q,k,k)", 2 * (2 * 4 * 3 * 5 * 8)),
        ("uint8[2,3] a, uint8[3,4] b", "MatMulInteger(a,b)", 24),
        (f"uint8[2,3] a, uint8[3,4] b, {QUANTIZED}", "QLinearMatMul(a,s,z,b,s,z,s,z)", 24),
        (f"uint8[1,2,4] a, uint8[3,2,2] b, {QUANTIZED}", "QLinearConv(a,s,z,b,s,z,s,z)", 36),
        ("float[1,2,4] a, float[3,2,2] b", "com.microsoft.FusedConv(a,b)", 36),
        (
            "float[2,32] a, uint8[5,1,16] b, float[5] s",
            "com.microsoft.MatMulNBits<K=32,N=5,bits=4,block_size=32>(a,b,s)",
            2 * 32 * 5,
        ),
        (
            "float[2,3,8] q, float[2,5,8] k",
            "com.microsoft.MultiHeadAttention<num_heads=2>(q,k,k)",
            2 * (2 * 3 * 5 * 8),
        ),
        ("float[2,3] a", "Softmax(a)", 0),
    ],
)
def test_macs_of_an_operator(inputs, node, macs):
    text = f"g ({inputs}) => (int64 n) {{ y = {node}  n = Size(y) }}"
    assert int(profile_of(text).total.macs) == macs


def test_peak_frees_a_value_after_its_last_reader():
    profile = profile_of("""g (float[10] x) => (float[1] y) <int64[1] r = {4}> {
        a = Tile(x, r)  b = Relu(a)  c = ReduceSum(b)  d = ReduceSum(x)  y = Add(c, d) }""")
    assert int(profile.peak) == 40 + 160 + 160
    assert int(profile.total.activation_bytes) == 160 + 160 + 3 * 4
    assert int(profile.total.parameter_bytes) == 8


def test_functions_branches_and_loops_count():
    profile = profile_of("""g (float[4,4] x, float[2,2] s, bool c) => (float[4,4] y)
        <int64 n = {3}> {
        a = custom.Square(x)  b = custom.Square(s)
        i = If(c) <then_branch = t () => (float[4,4] p) { p = MatMul(a, a) },
                   else_branch = e () => (float[4,4] q) { q = Relu(a) }>
        y = Loop(n, c, i) <body = l (int64 k, bool go, float[4,4] v) => (bool on, float[4,4] w) {
            on = Identity(go)  w = MatMul(v, v) }> }
        <domain: "custom", opset_import: ["": 23]> Square (u) => (v) { v = MatMul(u, u) }""")
    assert [int(cost.macs) for cost in profile.nodes] == [64, 8, 64, 3 * 64]


@pytest.mark.parametrize(
    "node", ["custom.Mystery(a)", "com.microsoft.PackedMultiHeadAttention<num_heads=1>(a)"]
)
def test_what_is_unknown_is_not_zero(tmp_path, node):
    path = tmp_path / "m.onnx"
    onnx.save(
        model_of(f"g (float[2,2] x) => (float[2,2] y) {{ a = MatMul(x,x) y = {node} }}"), path
    )
    counted = report("profile", path)
    assert counted["macs"] is None
    assert counted["at_least"]["macs"] == 8
    assert "operator" in counted["nodes"][1]["reason"]
    assert "8 + ?" in tool("profile", path).stdout
    with pytest.raises(ValueError, match="not a number"):
        int(onnxgraph.load(path).profile().total.macs)


def test_sizes_are_those_of_a_run_and_formulas_give_them():
    model = onnx.load(BERT)
    feeds = random_feeds(model, symbol_size=3)
    symbols = {d.dim_param: 3 for i in model.graph.input for d in i.type.tensor_type.shape.dim}
    counted = report("profile", BERT, *(f"--dim={name}=3" for name in symbols))
    formulas = report("profile", BERT)
    for key in ("macs", "activation_bytes"):
        assert isinstance(formulas[key], str)
        assert value_of(formulas[key], **symbols) == counted[key]

    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=n.output[0]) for n in model.graph.node)
    values = run_model(model, feeds)
    for node, cost in zip(model.graph.node, counted["nodes"], strict=True):
        result = values[node.output[0]]
        if node.op_type == "MatMul":
            assert cost["macs"] == result.size * values[node.input[0]].shape[-1]
        if node.op_type in ("MatMul", "Softmax", "Transpose"):
            assert cost["activation_bytes"] == result.nbytes


@pytest.mark.parametrize("path", [SHIFTVIT, DYNAMO])
def test_layers_and_operators_sum_their_nodes(path):
    counted = report("profile", path, "--batch", "1")
    assert any(layer["layer"] for layer in counted["layers"])
    assert sum(each["macs"] for each in counted["operators"]) == counted["macs"] > 0
    for layer in counted["layers"]:
        inside = [n for n in counted["nodes"] if f"{n['layer']}.".startswith(f"{layer['name']}.")]
        assert layer["nodes"] == len(inside)
        assert layer["macs"] == sum(node["macs"] for node in inside)


def test_inserted_nodes_belong_to_the_layer_around_their_neighbours():
    model = model_of("""g (float[2] x) => (float[2] y) {
        a = Neg(x)  b = Abs(a)  c = Abs(b)  d = Neg(c)  e = Abs(d)  f = Neg(e)  y = Abs(f) }""")
    names = ["/net/one/Neg", "new", "after_/net/one/Neg", "/net/two/Neg", "/Abs", "/net/Neg", "end"]
    for node, name in zip(model.graph.node, names, strict=True):
        node.name = name
    layers = [cost.layer for cost in onnxgraph.from_onnx(model).profile().nodes]
    assert layers == ["net.one", "net", "net", "net.two", None, "net", None]


def test_no_weight_is_read(tmp_path):
    weights = onnx.load(DYNAMO).graph.initializer
    stored = sum(np.asarray(onnx.numpy_helper.to_array(each)).nbytes for each in weights)
    assert report("profile", shutil.copy(DYNAMO, tmp_path))["parameter_bytes"] == stored
