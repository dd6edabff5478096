"""The ways in which real scripts use `auto_optimizer`, and three whole scripts."""

import gc

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from auto_optimizer import OnnxGraph, OnnxPlaceHolder
from front_support import X, chain, edges, names, parse, result
from support import MODELS, assert_close, run_model

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def g():
    return chain()


def test_add_unwired_then_splice_then_finish_the_operands(g):
    node = g.add_node("scale", "Mul")
    g.insert_node("mid", node, -2, "before")
    node.inputs.append(g.add_initializer("two", np.float32(2)).name)
    assert edges(g)[-1] == "scale: a two > scale/mid"
    assert result(g) == [-1, -8]


def test_edit_lists_and_attributes_through_a_saved_reference():
    g = parse("[first] a = LeakyRelu<alpha = 0.5>(x) [mid] y = Sub(a, w)")
    slots, attrs = g["mid"].inputs, g["first"].attrs
    slots[0], slots[1] = slots[1], slots[0]
    attrs["alpha"] = 2.0
    assert result(g) == [3, -1]
    g.remove("first")
    assert slots == ["w", "x"] and g["mid"].inputs is slots


@pytest.mark.parametrize("operand", ["w", "c"])
def test_replace_a_weight_held_either_way(operand):
    g = parse(
        f"c = Constant<value = float[2] {{1, 2}}>() [mid] y = Add(x, {operand})",
        "(float[1, 2] x) => (float[m, 2] y)",
    )
    weight = g[g["mid"].inputs[1]]
    weight.value = weight.value.reshape(1, -1).T
    assert result(g) == [0, 4, 1, 5]


def test_leave_a_value_undefined_for_a_while(g):
    g.remove("mid", {})
    assert g.get_prev_node("b") is None
    g.add_node("other", "Neg", ["a"], ["b"])
    assert result(g) == [0, 3]


def test_define_a_value_twice_for_a_while(g):
    g.add_node("other", "Neg", inputs=["a"], outputs=g["mid"].outputs)
    assert g.get_prev_node("b").name == "mid"
    g.remove("mid", {})
    assert result(g) == [0, 3]
    g.add_initializer("b", X)
    g.remove("other", maps={})
    assert result(g) == [1, -3]


def test_keep_using_a_removed_node_and_reuse_its_name(g):
    gone = g["mid"]
    g.remove("mid")
    assert g.get_prev_node(gone.inputs[0]).name == "first"
    g.insert_node("last", g.add_node("mid", "Neg"), mode="before")
    assert (gone.op_type, gone.inputs, gone.outputs) == ("Add", ["a", "w"], ["b"])
    assert result(g) == [0, 3]


def test_add_a_reader_then_redirect_all_readers(g):
    g.add_node("tap", "Neg", ["a"], ["a2"])
    for reader in g.get_next_nodes("a"):
        reader.inputs[reader.inputs.index("a")] = "a2"
    assert result(g) == [-1, 1]
    assert names(g.get_next_nodes("a")) == ["tap"]


def test_remove_while_looping_over_get_nodes():
    g = parse("a = Add(x, w) b = Add(a, w) c = Neg(b) y = Add(c, w)")
    for node in g.get_nodes("Add"):
        g.remove(node.name)
    assert edges(g) == ["Neg_c: x > y"]


def test_mutate_the_lists_of_the_graph(g):
    extra = OnnxPlaceHolder("aux", np.dtype("float32"), ["n"])
    g.inputs.append(extra)
    g.inputs[0], g.inputs[1] = g.inputs[1], g.inputs[0]
    assert names(g.proto().input) == ["aux", "x"] and g["aux"] is g.inputs[0] is extra
    assert names(g.inputs + g.outputs) == ["aux", "x", "y"] and extra in g.inputs
    del g.inputs[0]
    assert extra not in g.inputs and extra.shape == ["n"] and result(g) == [-1, -5]


def test_edit_a_declared_shape_or_type_in_place(g):
    for placeholder in g.inputs + g.outputs:
        placeholder.shape[0] = "n"
    assert run_model(g.model(), np.zeros((3, 2), np.float32))["y"].shape == (3, 2)
    g.inputs[0].dtype = np.dtype("float16")
    assert g.proto().input[0].type.tensor_type.elem_type == onnx.TensorProto.FLOAT16


def test_rename_by_assignment(g):
    g["mid"].name = "fused_mid"
    g.inputs[0].name = "image"
    assert edges(g)[:2] == ["first: x > a", "fused_mid: a w > b"]
    g["first"].inputs[0] = "image"
    assert result(g) == [-1, -5]


def test_take_a_node_and_an_array_from_another_graph(g):
    donor = parse("[first] y = LeakyRelu<alpha = 0.5>(x)")
    node, array = donor["first"], donor["w"].value
    node.name, node.inputs, node.outputs = "guest", ["b"], ["c"]
    g.nodes.append(node)
    g["last"].inputs[0] = "c"
    del donor
    gc.collect()
    g["w"].value = array
    g["w"].value = -array
    node["alpha"] = 3.0
    assert g["guest"] is node and result(g) == [3, -1]


@pytest.mark.parametrize("junk", [({"axis": 0},), ("", ""), ([""], [""])], ids=repr)
def test_junk_operands_are_overwritten(g, junk):
    g.insert_node("first", g.add_node("k", "Neg", *junk))
    assert edges(g)[-1] == "k: first/k > a" and result(g) == [-1, 1]


def test_save_what_a_checker_refuses(g, tmp_path):
    g.add_node("npu", "VendorOp", ["b"], attrs={"window": np.array([2, 2]), "kind": "fast"})
    g.add_node("newer", "Gelu", ["b"], ["g1", "g2"], attrs={"pads": 1})
    g.save(tmp_path / "out.onnx")
    saved = {node.name: node for node in onnx.load(tmp_path / "out.onnx").graph.node}
    make = onnx.helper.make_attribute
    assert list(saved["npu"].attribute) == [make("window", [2, 2]), make("kind", "fast")]
    assert (saved["npu"].output, saved["newer"].output) == ([], ["g1", "g2"])


def test_swap_one_constant_for_another(g):
    g["w"] = g.add_initializer("w2", np.zeros(2, "float32"))
    assert names(g.initializers) == ["w2"] and result(g) == [0, -3]


def test_a_write_into_an_array_is_never_lost(g):
    with pytest.raises(ValueError, match="read-only"):
        g["w"].value[0] = 5
    with pytest.raises(ValueError, match="WRITEABLE"):
        g["w"].value.flags.writeable = True
    own = g["w"].value = g["w"].value.copy()
    own[0] = 5
    assert result(g) == [-5, -5]
    g["w"].value[1] = 7
    assert result(g) == [-5, -10]


def assert_same_by_name(path, expected_path):
    """The original drops much and reorders initializers, so only the graphs are compared."""
    ours, theirs = onnx.load(path).graph, onnx.load(expected_path).graph

    def nodes(graph):
        return [
            (n.name, n.op_type, n.input, n.output, sorted(n.attribute, key=lambda a: a.name))
            for n in graph.node
        ]

    assert nodes(ours) == nodes(theirs)
    assert names(ours.initializer) == names(theirs.initializer)
    for mine, other in zip(ours.initializer, theirs.initializer, strict=True):
        mine, other = numpy_helper.to_array(mine), numpy_helper.to_array(other)
        np.testing.assert_array_equal(mine, other, strict=True)


def assert_recorded_result(graph, stem, folder):
    graph.save(folder / "out.onnx")
    assert_same_by_name(folder / "out.onnx", MODELS / f"{stem}.expected.onnx")
    (output,) = run_model(folder / "out.onnx", np.load(MODELS / f"{stem}.input.npy")).values()
    assert_close(output, np.load(MODELS / f"{stem}.output.npy"))


def test_the_shiftvit_fix(tmp_path):
    g = OnnxGraph.parse(str(MODELS / "shiftvit.onnx"))
    (node,) = g.get_nodes("Gemm")
    for op_type in ("Flatten", "GlobalAveragePool", "Add", "Mul"):
        node = g.get_prev_node(node.inputs[0])
        assert node.op_type == op_type
    barrier = g.add_node("Pow_new", "Pow")
    g.insert_node(node.name, barrier, 0, "before")
    barrier.inputs.append(g.add_initializer("Pow_ini", np.ones(1, "float32")).name)
    assert_recorded_result(g, "shiftvit", tmp_path)


def test_the_wav2vec2_fix(tmp_path):
    g = OnnxGraph.parse(str(MODELS / "wav2vec2.onnx"))

    def operand(op_type):
        return g[g.get_nodes(op_type)[0].inputs[1]]

    for conv in g.get_nodes("Conv")[:-1]:
        for key in conv.attrs.keys() & {"dilations", "kernel_shape", "strides"}:
            conv[key] = [1, *conv[key]]
        conv["pads"] = [0, conv["pads"][0]] * 2
        g[conv.inputs[1]].value = g[conv.inputs[1]].value[:, :, None]
    for op_type, anchor_type in (("Unsqueeze", "Conv"), ("Squeeze", "Transpose")):
        anchor = g.get_nodes(anchor_type)[0].name
        node = g.add_node(f"{op_type}_before_{anchor}", op_type, attrs={"axes": [2]})
        g.insert_node(anchor, node, mode="before")
    operand("Reshape").value = [0, 512, 1, -1]
    for affine in map(operand, ("Mul", "Add")):
        affine.value = affine.value.reshape(1, 512, 1, 1)
    assert_recorded_result(g, "wav2vec2", tmp_path)


def test_the_t2t_vit_list(tmp_path):
    g = OnnxGraph.parse(str(MODELS / "t2t_vit.onnx"))
    splits = [node for node in g.get_nodes("Split") if len(node.outputs) == 3]
    followers = [g.get_next_nodes(node.outputs[0])[0] for node in g.get_nodes("ReduceSum")]
    listed = []
    for split, div in zip(splits, [n for n in followers if n.op_type == "Div"], strict=True):
        part = g.extract(tmp_path / "part.onnx", split.inputs, div.outputs, False)
        listed += names(part.nodes)
    assert listed == (MODELS / "t2t_vit.expected.cfg").read_text().splitlines()
