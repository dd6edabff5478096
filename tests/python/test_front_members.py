"""The import paths, classes and members of the `auto_optimizer` front."""

import copy
import gc
import importlib
import json
import pickle
import sys

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import onnxgraph
from auto_optimizer import Config, OnnxGraph, OnnxInitializer, OnnxNode, OnnxPlaceHolder, Register
from auto_optimizer.graph_refactor import BaseGraph, Initializer, Node, PlaceHolder
from auto_optimizer.graph_refactor.interface.base_graph import NodeNotExistException
from auto_optimizer.graph_refactor.interface.base_node import BaseNode
from front_support import chain, edges, model, names, parse, result
from support import CASES

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

ELEMENTS = [OnnxNode, OnnxInitializer, OnnxPlaceHolder]
BASES = [Node, Initializer, PlaceHolder]
PATHS = {
    "": [OnnxGraph, *ELEMENTS, BaseGraph, *BASES],
    ".interface": [BaseGraph, *BASES],
    ".interface.base_node": [BaseNode, *BASES],
    ".interface.base_graph": [BaseGraph, NodeNotExistException],
    ".onnx": [OnnxGraph, *ELEMENTS],
    ".onnx.graph": [OnnxGraph],
    ".onnx.node": ELEMENTS,
}


@pytest.fixture
def g():
    return chain()


def test_a_class_is_the_same_under_every_path():
    for path, classes in PATHS.items():
        module = importlib.import_module(f"auto_optimizer.graph_refactor{path}")
        assert [getattr(module, each.__name__) for each in classes] == classes
    assert all(map(issubclass, ELEMENTS, BASES)) and issubclass(NodeNotExistException, KeyError)


def test_config_and_register(tmp_path, monkeypatch):
    (tmp_path / "plugins" / "deep").mkdir(parents=True)
    for name in ("__init__.py", "deep/__init__.py", "deep/settings.py"):
        (tmp_path / "plugins" / name).write_text("engine = {'batch': 4}")
    config = Config.read_by_file(tmp_path / "plugins" / "deep" / "settings.py")
    assert config["engine"] == config.engine == {"batch": 4}
    monkeypatch.syspath_prepend(tmp_path)
    Register(tmp_path / "plugins").import_modules()
    assert "plugins.deep.settings" in sys.modules


def test_elements_compare_by_content_and_stand_alone(g):
    twins = {
        "mid": OnnxNode("mid", "Add", ["a", "w"], ["b"]),
        "w": OnnxInitializer("w", np.float32([1, 2])),
        "x": OnnxPlaceHolder("x", "float32", [1, 2]),
    }
    for name, twin in twins.items():
        element = g[name]
        assert element is g[name] and element and len({element, twin}) == 1
        assert copy.deepcopy(element) == type(twin).parse(element.proto()) == twin
        assert type(twin).parse(twin.proto()) == element
    twins["mid"].attrs["k"] = 1
    twins["w"].value = np.float64([1, 2])
    twins["x"].shape[0] = 3
    assert all(g[name] != twin for name, twin in twins.items())
    assert (OnnxInitializer("e").value.size, OnnxPlaceHolder("p").dtype) == (0, np.int64)
    with pytest.raises(AttributeError):
        g["mid"].op_type = "Sub"
    constant = helper.make_node("Constant", [], ["c"], value_ints=[4])
    assert OnnxInitializer.parse(constant) == OnnxInitializer("c", np.int64([4]))
    assert OnnxNode.parse(constant, add_name_suffix=True).name == "Constant_c_op"


def test_edge_lists_are_real_lists(g):
    mid, last = g["mid"], g["last"]
    mid.inputs += ["a"]
    assert (mid.get_input_id("w"), mid.get_input_ids("a"), mid.get_output_id("b")) == (1, [0, 2], 0)
    with pytest.raises(RuntimeError):
        mid.get_input_id("b")
    with pytest.raises(TypeError):
        mid.inputs.append(None)
    assert type(mid.inputs[1:]) is list and json.dumps(mid.inputs) == '["a", "w", "a"]'
    old = mid.inputs
    mid.inputs, last.inputs = last.inputs, mid.inputs
    old.clear()
    assert edges(g)[1:] == ["mid: b > b", "last: a w a > y"]


def test_attributes_read_as_onnx_gives_them():
    source = model(
        """[k] y = Op<i = 1, f = 0.5, s = "text", ints = [1], strings = ["p"],
                      t = float[1] {3}, body = b () => (float[1] q) { q = Neg(x) }>(x)"""
    )
    attrs = OnnxGraph.parse(source)["k"].attrs
    assert attrs == {a.name: helper.get_attribute_value(a) for a in source.graph.node[0].attribute}
    assert attrs["s"] == b"text"


def test_attribute_kinds_come_from_the_value_alone():
    g = parse("[k] y = Op<alpha = 0.5, pads = [0, 0], gone = 1, nothing = 1>(x)")
    node, tensor = g["k"], numpy_helper.from_array(np.float32([1]))
    node["alpha"] = True
    node["pads"][1] = 4
    node["nothing"] = None
    del node.attrs["gone"]
    with pytest.warns(UserWarning, match="mode"):
        node["mode"] = "edge"
    with pytest.raises(KeyError):
        node["gone"]
    node.attrs.update(mixed=(1, np.float32(2)), count=np.int8(3), array=np.float64([1]), t=tensor)
    assert node["mode"] == "edge"
    expected = {"alpha": 1, "pads": [0, 4], "mode": "edge", "mixed": [1.0, 2.0], "count": 3}
    expected |= {"array": [1.0], "t": tensor}
    assert list(g.proto().node[0].attribute) == [
        helper.make_attribute(*e) for e in expected.items()
    ]
    node.attrs = {"only": []}
    assert names(g.proto().node[0].attribute) == ["only"]


def test_minus_one_becomes_a_symbol(g):
    with pytest.warns(UserWarning, match="-1"):
        g["x"].shape = [-1, np.int64(2)]
    g["y"].shape[0] = -1
    assert g["x"].shape == ["-1", 2]
    assert g.proto().output[0].type.tensor_type.shape.dim[0].dim_param == "-1"


def test_the_constructor_adopts_its_elements():
    node = OnnxNode("sum", "Add", ["x", "w"], ["y"])
    x, y = (OnnxPlaceHolder(name, np.float32, [1, 2]) for name in "xy")
    g = OnnxGraph("made", [node], [x], [y], [OnnxInitializer("w", np.float32(1))], model_version=2)
    proto = g.model()
    assert g["sum"] is node and result(g) == [0, 4]
    assert (proto.opset_import[0].version, proto.ir_version, proto.model_version) == (11, 4, 2)
    assert (proto.producer_name, proto.producer_version) == ("AutoOptimizer", "alpha")
    imports = [helper.make_opsetid("", 15)]
    assert OnnxGraph("empty", opset_imports=imports).opset_imports == imports


def test_parse_names_every_operator():
    source = model("a = Relu(x) [n] b = Neg(a) [n] c = Neg(b) [n_1] y = Neg(c)")
    assert names(OnnxGraph.parse(source).nodes) == ["Relu_a", "n", "n_2", "n_1"]
    assert names(OnnxGraph.parse(source, add_name_suffix=True).nodes)[:2] == ["Relu_a_op", "n_op"]
    assert "gain" not in names(OnnxGraph.parse(CASES / "default_input.onnx").inputs)


def test_lookups(g):
    g.value_infos.append(info := OnnxPlaceHolder("a", np.float32, [1, 2]))
    assert g.get_value_info("a") is g.get_node("a", PlaceHolder) is g._value_map["a"] is info
    assert g.get_value_info("x") is g.get_node("w", Node) is g.get_node("z", Node) is None
    assert g.get_node("w", Initializer) is g.get_nodes("Initializer")[0] is g.node_map["w"]
    assert names(g.get_nodes("PlaceHolder")) == ["x", "y"]
    assert (g.get_prev_node("x"), g.get_next_nodes("y"), g.get_next_nodes("z")) == (None, [], [])
    assert set(g.node_map) == {"x", "y", "w", "first", "mid", "last"}
    assert g.prev_map == {"a": g["first"], "b": g["mid"], "y": g["last"]}
    assert g.next_map == {"x": [g["first"]], "a": [g["mid"]], "w": [g["mid"]], "b": [g["last"]]}
    with pytest.raises(KeyError):
        g["a"]


def test_names_share_one_table(g, tmp_path):
    for add in (g.add_input, g.add_output, g.add_node):
        with pytest.raises(ValueError, match="'w'"):
            add("w", "float32", [])
    with pytest.raises(ValueError, match="'mid'"):
        g.add_initializer("mid", np.zeros(1))
    mid = g["mid"]
    mid.name = "w"
    for refused in (g.update_map, copy.deepcopy(g).update_map, lambda: g.save(tmp_path / "out")):
        with pytest.raises(RuntimeError, match="'w'"):
            refused()
    mid.name = "free"
    weight = g["w"]
    weight.name = "x"
    with pytest.raises(RuntimeError, match="'x'"):
        g.update_map()
    weight.name = "w"
    assert result(g) == [-1, -5]


def test_graph_lists(g):
    assert isinstance(g.nodes, list) and g.nodes * 1 == g.nodes and g.nodes[-1] is g["last"]
    mid = g["mid"]
    g.nodes.remove(mid)
    g.nodes.insert(0, mid)
    assert names(g.nodes) == ["mid", "first", "last"] and g.nodes.index(g["last"]) == 2
    g.initializers = [OnnxInitializer("w", np.float32(1)), OnnxInitializer("spare")]
    g.initializers += [OnnxInitializer("more")]
    g.add_output("a", "float32", [1, 2])
    g.add_input("unread", np.int64, None)
    assert not g.proto().input[1].type.tensor_type.HasField("shape")
    g.remove_unused_nodes()
    assert names(g.initializers + g.inputs + g.outputs) == ["w", "x", "y", "a"]
    assert result(g) == [-1, -4]
    assert g.remove("w") and g.remove("x") and g.remove("a") and mid.inputs == ["a", "w"]
    with pytest.raises(KeyError):
        g.remove("w")


def test_an_initializer_becomes_an_input(g):
    g.inputs.append(OnnxPlaceHolder("w", np.float32, [2]))
    g.remove("w")
    assert (names(g.proto().input), g.initializers) == (["x", "w"], [])


def test_the_sort_is_breadth_first_and_edits_never_sort():
    g = parse("[p] a = Relu(x) [q] b = Neg(a) [r] c = Neg(b) [s] d = Abs(x) [t] y = Add(c, d)")
    g.insert_node("p", g.add_node("k", "Neg"))
    assert "".join(names(g.nodes)) == "pqrstk"
    g.toposort()
    assert "".join(names(g.nodes)) == "pskqrt"
    g["p"].inputs[0] = "y"
    with pytest.raises(RuntimeError):
        g.toposort()


def test_insert_before_a_graph_output(g):
    g.add_node("tap", "Abs", ["y"], ["t"])
    g.insert_node("y", g.add_node("k", "Neg"), mode="before")
    assert edges(g)[2:] == ["last: b > last/k", "tap: last/k > t", "k: last/k > y"]
    g.add_input("unread", "float32", [])
    before = edges(g)
    for refer, mode in (("x", "before"), ("w", "before"), ("y", "after"), ("unread", "after")):
        with pytest.raises(RuntimeError):
            g.insert_node(refer, OnnxNode("j", "Neg"), mode=mode)
    with pytest.raises(KeyError):
        g.insert_node("a", OnnxNode("j", "Neg"))
    assert edges(g) == before


def test_a_declared_type_stays_with_the_result_that_it_describes(g):
    g.value_infos.append(OnnxPlaceHolder("a", np.float32, [1, 2]))
    g.insert_node("first", g.add_node("narrow", "Cast", attrs={"to": 6}))
    g.insert_node("mid", g.add_node("widen", "Cast", attrs={"to": 1}), mode="before")
    assert result(g) == [-1, -5]


def test_connect_node(g):
    g.connect_node(g.add_node("k", "Two"), ["first:0", "w", "x"], ["mid:0,1;last", "first"])
    assert edges(g) == [
        "first: k_out_1 > a",
        "mid: k_out_0 k_out_0 > b",
        "last: k_out_0 > y",
        "k: a w x > k_out_0 k_out_1",
    ]
    for sources, destinations in ((["y"], ["mid"]), (["mid"], ["x"])):
        with pytest.raises(RuntimeError):
            g.connect_node(g["k"], sources, destinations)


def test_connect_node_takes_over_a_graph_output(g):
    g.add_node("tap", "Abs", ["y"], ["t"])
    g.connect_node(g.add_node("k", "Mul"), ["last", "last"], ["y"])
    assert edges(g)[2:] == ["last: b > k_in_0", "tap: k_in_0 > t", "k: k_in_0 k_in_0 > y"]
    assert result(g) == [1, 25]


def test_remove_follows_its_mapping(g):
    g.remove("mid", {1: 0, 5: 0})
    assert edges(g) == ["first: x > a", "last: w > y"]
    g = chain()
    g.add_node("tap", "Abs", ["b"], ["t"])
    last = g["last"]
    g.remove("last")
    assert edges(g)[1:] == ["mid: a w > y", "tap: y > t"] and last.inputs == ["b"]


def test_item_assignment(g):
    g["mid"] = g.add_node("difference", "Sub")
    assert edges(g)[-1] == "difference: a w > b" and "mid" not in g
    g["w"] = g.add_input("bias", "float32", [2])
    g["first"] = g["x"]
    assert edges(g) == ["last: b > y", "difference: x bias > b"] and not g.initializers
    with pytest.raises(RuntimeError):
        g["x"] = g["bias"]
    with pytest.raises(KeyError):
        g["absent"] = g["bias"]


def test_copies_are_independent(g):
    g["w"].value = np.float32([0, 0])
    g["w"].value[0] = 4
    for other in (copy.copy(g), copy.deepcopy(g), pickle.loads(pickle.dumps(g))):
        assert other != g and result(other) == [-4, -3]
        other.remove("mid")
    assert result(g) == [-4, -3]


def test_extract_subgraph(g, tmp_path):
    assert edges(g.extract_subgraph()) == edges(g)
    part = g.extract_subgraph(["mid"], ["mid"], tmp_path / "part.onnx", is_check_subgraph=True)
    assert part.inputs + part.outputs == [OnnxPlaceHolder(n, "float32", [1, 2]) for n in "ab"]
    assert edges(OnnxGraph.parse(tmp_path / "part.onnx")) == ["mid: a w > b"]
    part = g.extract_subgraph(["mid"], input_shape="a:n,2", input_dtype="a:fp16")
    assert part.inputs == [OnnxPlaceHolder("a", "float16", ["n", 2])]
    vendor = parse("a = Vendor(x) [end] y = Neg(a)")
    assert vendor.extract_subgraph(["end"])["a"].dtype == np.float32
    for arguments in ((["x"], None), (["last"], ["first"]), (None, None, None, False, None, "x:z")):
        with pytest.raises(ValueError):
            g.extract_subgraph(*arguments)


def test_concat_graph_and_its_steps(g):
    second = chain()
    assert OnnxGraph.check_overlapping_names(g, second, [("y", "x")]) == [
        ("nodes", ["first", "last", "mid"]),
        ("edges", ["a", "b", "w", "y"]),
        ("initializer", ["w"]),
    ]
    joined = OnnxGraph.concat_graph(g, second, [("y", "x")])
    assert (joined.name, names(joined.inputs + joined.outputs)) == ("g_g", ["pre_x", "y"])
    assert edges(joined)[2:4] == ["pre_last: pre_b > pre_y", "first: pre_y > a"]
    assert result(joined) == [-1, -2]
    with pytest.raises(ValueError, match="'b'"):
        OnnxGraph.concat_graph(g, second, [("b", "x")])
    slots, renamed = g["mid"].inputs, {}
    assert OnnxGraph.add_prefix_graph(g, "p_", inplace=True, name_map=renamed) is g
    assert slots == ["p_a", "p_w"] and renamed["mid"] == "p_mid"
    connected = OnnxGraph.connect_graph(g, second, [("p_y", "x")], "both")
    onnx.checker.check_model(connected.model())
    assert (connected.name, len(connected.nodes)) == ("both", 6)


def test_save_with_a_file_for_each_tensor(tmp_path):
    weights = ["fc.weight", "a/b", "a:b", "../up", "x" * 300]
    g = OnnxGraph("g")
    g.add_output("y", "float32", [300])
    g.add_node("sum", "Sum", weights, ["y"])
    for number, name in enumerate(weights):
        g.add_initializer(name, np.arange(300, dtype=np.float32) * number)
    out = tmp_path / "m.onnx"
    g.save(out, True, all_tensors_to_one_file=False)
    OnnxGraph.parse(out).save(out, True, all_tensors_to_one_file=False)
    gc.collect()  # Under Wine, a replaced file keeps a name until its model is freed.
    labels = ["fc.weight", "a_b", "a_b.1", "_._up", "x" * 120]
    files = {"m.onnx", *(f"m.onnx.{label}.data" for label in labels)}
    assert {path.name for path in tmp_path.iterdir()} == files
    onnx.checker.check_model(out)
    for number, tensor in enumerate(onnx.load(out).graph.initializer):
        assert (numpy_helper.to_array(tensor) == np.arange(300) * number).all()


def test_a_sparse_initializer_is_replaced_by_its_new_value():
    source = onnxgraph.Model(opset=17)
    source.graph.add_sparse_initializer("w", [5.0], [1], [3])
    source.graph.add_output(source.graph.add_node("Neg", ["w"]).outputs[0], "float32", [3])
    g = OnnxGraph.parse(source.to_bytes())
    g.add_initializer("later", np.float32(1))
    g["w"].value = g["w"].value * 2
    assert [each.name for each in g.initializers] == ["w", "later"]
    saved = g.model()
    onnx.checker.check_model(saved, full_check=True)
    assert not saved.graph.sparse_initializer
    assert numpy_helper.to_array(saved.graph.initializer[0]).tolist() == [0, 10, 0]
