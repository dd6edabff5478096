"""Where the original `auto_optimizer` loses or corrupts data, and the front does not."""

import os
import sys

import numpy as np
import onnx
import pytest

from auto_optimizer import OnnxGraph, OnnxNode
from front_support import X, chain, edges, model, names, parse, result
from support import CASES, MODELS, assert_same_outputs, posix_only, run_model

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def g():
    return chain()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.onnx"


@pytest.mark.parametrize(
    "path", [CASES / "metadata.onnx", CASES / "local_functions.onnx", MODELS / "vit_dynamo.onnx"]
)
def test_load_and_save_keep_everything(path, out):
    OnnxGraph.parse(path).save(out)
    saved, source = onnx.load(out), onnx.load(path)
    assert_same_outputs(out, path)
    assert all(each in source.opset_import for each in saved.opset_import)
    for node in source.graph.node:
        node.name = node.name or f"{node.op_type}_{node.output[0]}"
    for proto in (saved, source):
        proto.graph.node.sort(key=lambda node: node.output[0])
        del proto.opset_import[:]
        for tensor in proto.graph.initializer:
            tensor.ClearField("data_location")
    assert saved == source


def test_sparse_initializers_and_used_imports_stay():
    source = model("a = Add(x, s) y = com.microsoft.Gelu(a)")
    source.opset_import[0].domain = "ai.onnx"
    source.opset_import.add(domain="unused", version=1)
    source.opset_import.add(domain="com.microsoft", version=1)
    values = onnx.numpy_helper.from_array(np.float32([4]), "s")
    indices = onnx.numpy_helper.from_array(np.int64([1]))
    source.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, indices, [2]))
    g = OnnxGraph.parse(source)
    assert [each.domain for each in g.model().opset_import] == ["ai.onnx", "com.microsoft"]
    assert g.proto().sparse_initializer == source.graph.sparse_initializer
    g["s"].value = g["s"].value + 1
    assert onnx.numpy_helper.to_array(g.proto().initializer[1]).tolist() == [1, 5]


def test_scalars_unknown_dimensions_and_other_types_stay_as_loaded():
    g, source = OnnxGraph.parse(CASES / "value_types.onnx"), onnx.load(CASES / "value_types.onnx")
    assert g["index"].shape == g.get_value_info("any_rank").shape == []
    assert g["none"].shape == [0, "", "n"]
    for each in g.inputs + g.outputs:
        each.shape = each.shape
    assert (g.proto().input, g.proto().output) == (source.graph.input, source.graph.output)


def test_constants_of_every_form_load():
    g = parse(
        """f = Constant<value_float = 2.0>() i = Constant<value_ints = [1, 2]>()
           s = Constant<value_strings = ["p"]>() r = Reshape(x, i) y = Mul(r, f)"""
    )
    assert names(g.initializers) == ["w", "f", "i", "s"] and not g.get_nodes("Constant")
    assert (g["f"].value.dtype, g["s"].value.tolist()) == (np.float32, ["p"])
    assert result(g) == [-2, 6]


def test_an_output_may_be_a_constant_or_an_initializer():
    g = parse("c = Constant<value_int = 3>()", "(float[1, 2] x) => (int64 c, float[2] w)")
    assert names(g.outputs) == ["c", "w"]
    assert (result(g, "c"), result(g, "w")) == ([3], [1, 2])


def test_ir3_inputs_are_hidden_and_written_back(out):
    path = CASES / "ir3_weights_as_inputs.onnx"
    g = OnnxGraph.parse(path)
    g.add_initializer("h", np.zeros(1)).name = "spare"
    g.remove(g.add_initializer("dropped", np.zeros(1)).name)
    assert names(g.inputs) == ["x"]
    g.save(out)
    onnx.checker.check_model(out)
    assert names(onnx.load(out).graph.input) == [*names(onnx.load(path).graph.input), "spare"]
    assert_same_outputs(out, path)


def test_shared_names_load():
    g = parse("[y] y = Neg(x)", "(float[1, 2] x) => (float[1, 2] y, float[1, 2] x)")
    assert g["y"].op_type == "Neg" and g["x"] is g.inputs[0]
    assert (result(g), result(g, "x")) == ([1, -3], [-1, 3])


def test_subgraphs_count_as_readers():
    g = parse(
        """[branch] y = If(flag) <
               then_branch = t () => (float[1, 2] p) { p = Neg(b) },
               else_branch = e () => (float[1, 2] q) { q = Abs(b) }>
           flag = Constant<value = bool {1}>() [mid] b = Add(a, w) [first] a = Relu(x)"""
    )
    g.remove_unused_nodes()
    assert names(g.get_next_nodes("b")) == ["branch"] and result(g) == [-1, -5]
    attrs = g["branch"].attrs
    g.remove("mid")
    assert attrs["then_branch"].node[0].input == ["a"] and result(g) == [0, -3]
    attrs["then_branch"].node[0].input[0] = "x"
    assert result(g) == [1, -3]


def test_a_dead_node_that_reads_a_value_twice_takes_nothing_live(g):
    g.add_node("dead", "Mul", ["a", "a"], ["d"])
    g.remove_unused_nodes()
    assert names(g.nodes) == ["first", "mid", "last"]


def test_remove_keeps_a_graph_output_defined():
    g = parse(
        "[first] a = Relu(x) [mid] y = Add(a, w) [last] z = Neg(y)",
        "(float[1, 2] x) => (float[1, 2] y, float[1, 2] z)",
    )
    g.remove("mid")
    assert (result(g), result(g, "z")) == ([0, 3], [0, -3])
    g.remove("first")
    assert (result(g), result(g, "z"), names(g.inputs)) == ([-1, 3], [1, -3], ["x"])


@pytest.mark.parametrize("select", [lambda g: g.nodes, lambda g: g.get_next_nodes("x")])
def test_removing_in_a_loop_visits_all(select):
    g = parse("a = Relu(x) b = Neg(x) c = Abs(x) y = Exp(x)")
    for node in select(g):
        g.remove(node.name, {})
    assert g.nodes == []


def test_insert_after_an_input_moves_every_slot():
    g = parse("[square] y = Mul(x, x)")
    g.insert_node("x", g.add_node("k", "Relu"))
    assert edges(g) == ["square: k/square k/square > y", "k: x > k/square"]


def test_a_node_that_was_never_added_is_adopted(g):
    g.insert_node("first", OnnxNode("k", "Neg"))
    g["mid"] = OnnxNode("mid", "Sub")
    assert result(g) == [1, 5]


def test_insert_checks_its_mode_and_works_before_a_new_node(g):
    g.add_node("tap", "Abs", ["b"], ["t"])
    with pytest.raises(ValueError, match="befor"):
        g.insert_node("tap", OnnxNode("k", "Neg"), mode="befor")
    g.insert_node("tap", OnnxNode("k", "Neg"), mode="before")
    assert edges(g)[3:] == ["tap: k/tap > t", "k: b > k/tap"]


def test_connect_node_tries_the_whole_name_first(g):
    g["first"].name, g["mid"].name = "relu:1", "ns::add"
    node = g.add_node("k", "Neg")
    with pytest.raises(KeyError):
        g.connect_node(node, ["a"], ["ns::add"])
    g.connect_node(node, ["relu:1"], ["ns::add:1"])
    assert result(g) == [0, 0]


def test_save_warns_of_broken_edges_and_writes(g, out):
    g["last"].inputs[0] = "nowhere"
    g["mid"].outputs.append("twice")
    g["first"].outputs.append("twice")
    with pytest.warns(UserWarning) as caught:
        g.save(out)
    assert "nowhere" in str(caught[0].message) and "twice" in str(caught[0].message)
    assert len(onnx.load(out).graph.node) == 3


@posix_only
def test_save_touches_only_what_it_writes(out):
    g, data = OnnxGraph.parse(MODELS / "bert.onnx"), out.with_name("out.onnx.data")
    data.write_bytes(b"someone else's")
    out.write_bytes(b"old")
    with out.open("rb") as old:
        g.save(out)
        assert (old.read(), data.read_bytes()) == (b"old", b"someone else's")
    g.save(out, save_as_external_data=True)
    OnnxGraph.parse(out).save(out, save_as_external_data=True)
    assert sorted(os.listdir(out.parent)) == [out.name, data.name]
    assert data.stat().st_size > 1024
    assert_same_outputs(out, MODELS / "bert.onnx")


def test_an_unchecked_extract_leaves_the_checker_on(g, out):
    check = onnx.checker.check_model
    with pytest.raises(onnx.checker.ValidationError):
        g.extract(out, [], ["b"])
    assert not out.exists()
    assert names(g.extract(out, [], ["b"], enable_model_check=False).nodes) == ["first", "mid"]
    assert onnx.checker.check_model is check


def test_extract_keeps_an_initializer_and_names_a_bad_value(g, out):
    part = g.extract(out, g["mid"].inputs, ["y"])
    assert (names(part.inputs), names(part.initializers)) == (["a"], ["w"])
    assert (part["a"].dtype, part["a"].shape) == (np.float32, [1, 2])
    assert run_model(out, X)["y"].tolist() == [[0, -5]]
    with pytest.raises(RuntimeError, match="nowhere"):
        g.extract(out, ["a"], ["nowhere"])


def test_parts_and_joins_are_copies_in_stable_order_with_their_opsets():
    g = parse("a = Relu(x) b = Neg(x) c = Abs(x) [sum] s = Sum(c, a, b) [end] y = Neg(s)", opset=17)
    before, second = edges(g), parse("y = Abs(x)", opset=17)
    part = g.extract_subgraph(["sum"], ["end"])
    assert names(part.inputs) == ["c", "a", "b"]
    joined = OnnxGraph.concat_graph(g, second, [("y", "x")])
    assert result(joined) == [2, 3]
    for each in (part, joined):
        assert (each.model().opset_import[0].version, each.model().ir_version) == (17, 8)
        each.nodes[0].inputs[0] = "changed"
    assert edges(g) == before and edges(second) == ["Abs_y: x > y"]


def test_setting_the_opset_converts_or_raises():
    g = parse("[u] a = Unsqueeze<axes = [0]>(x) y = Squeeze<axes = [0]>(a)", opset=11)
    attrs = g["u"].attrs
    g.opset_imports = 13
    assert attrs == {} and g[g["u"].inputs[1]].value.tolist() == [0]
    with pytest.raises(RuntimeError):
        g.opset_imports = 11
    assert [each.version for each in g.opset_imports] == [13] and result(g) == [-1, 3]


@posix_only
def test_parse_dtype_and_in_take_what_python_users_give(g, out):
    g.save(out)
    out.chmod(0o666)
    (link := out.with_name("link.onnx")).symlink_to(out)
    for source in (out, str(link), out.read_bytes(), g.model(), g.proto()):
        assert edges(OnnxGraph.parse(source)) == edges(g)
    g["x"].dtype = np.int32
    assert g["x"].dtype == np.int32 and "x" in g and "a" not in g


def test_an_edit_takes_no_more_steps_in_a_large_graph(g):
    def calls_to_edit(name):
        events = []
        sys.setprofile(lambda *event: events.append(event[1]))
        g.insert_node("mid", g.add_node(name, "Relu"))
        sys.setprofile(None)
        return len(events)

    counts = [calls_to_edit(f"k{index}") for index in range(300)]
    assert counts[-1] == counts[1]
