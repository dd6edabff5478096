"""The simplifier as a whole: on the hard cases, on exported models and on random graphs."""

import os

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from random_graphs import RandomGraph
from rule_support import all_nodes, operators, rewrite
from support import CASES, MODELS, assert_close, assert_same_outputs, random_feeds, run_model


def interface(model):
    weights = {tensor.name for tensor in model.graph.initializer if model.ir_version < 4}
    inputs = [value for value in model.graph.input if value.name not in weights]
    outputs = [(value.name, value.type.tensor_type.elem_type) for value in model.graph.output]
    return inputs, outputs, model.ir_version, list(model.opset_import)


def assert_outputs_only_gain(result, model):
    """A number stays, and a symbol stays or becomes a number."""
    for new, old in zip(result.graph.output, model.graph.output, strict=True):
        if old.type.tensor_type.HasField("shape"):
            dims = [each.type.tensor_type.shape.dim for each in (new, old)]
            for dim, was in zip(*dims, strict=True):
                gains = dim.HasField("dim_value") and not was.HasField("dim_value")
                assert dim == was or gains or not was.WhichOneof("value")


def simplified(model, *feeds):
    """The result, which is valid, has the same interface and outputs, and is a fixed point."""
    result, _ = rewrite(model, "simplify")
    onnx.checker.check_model(result)
    assert interface(result) == interface(model)
    assert_outputs_only_gain(result, model)
    for each in feeds or [random_feeds(model)]:
        assert_same_outputs(result, model, each)
    assert rewrite(result, "simplify") == (result, [])
    return result


def case(name):
    return onnx.load(CASES / f"{name}.onnx")


def test_captured_values_stay_and_dead_ones_go():
    result = simplified(case("nested_captures"))
    counts = operators(result)
    assert (counts["Pow"], counts["Cos"], counts["Loop"]) == (0, 0, 1)
    assert "unused" not in {tensor.name for tensor in result.graph.initializer}
    assert "negated" in {name for node in all_nodes(result) for name in node.input}


def test_ir3_lists_every_initializer_as_an_input():
    result = simplified(case("ir3_weights_as_inputs"))
    inputs = {value.name for value in result.graph.input}
    assert inputs == {"x"} | {tensor.name for tensor in result.graph.initializer}
    assert not operators(result)["Cos"]


def test_a_default_stays_an_input():
    model = case("default_input")
    result = simplified(model)
    feeds = random_feeds(model)
    (gain,) = (tensor for tensor in model.graph.initializer if tensor.name == "gain")
    feeds["gain"] = np.full(gain.dims, 5, np.float32)
    assert_close(run_model(result, feeds)["y"], 10 * feeds["x"])


def test_outputs_that_only_pass_a_value_on_keep_their_names():
    assert len(simplified(case("passthrough_outputs")).graph.output) == 6


def test_lookalike_no_ops_keep_their_effect():
    model = case("lookalike_noops")
    random = np.random.default_rng(0)
    feeds = [
        random_feeds(model) | {"v": random.standard_normal(shape, np.float32)}
        for shape in ([2, 3, 4], [4, 3, 3])
    ]
    simplified(model, *feeds)


def test_folding_neither_inflates_nor_dequantizes():
    result = simplified(case("fold_growth"))
    assert result.ByteSize() < 8000
    assert operators(result)["ConstantOfShape"] == operators(result)["DequantizeLinear"] == 1


@pytest.mark.parametrize("name", ["local_functions", "metadata", "empty_optional"])
def test_other_cases_keep_their_results(name):
    model = case(name)
    result = simplified(model)
    assert result.metadata_props == model.metadata_props
    assert result.graph.quantization_annotation == model.graph.quantization_annotation


# The nodes that are left, with those of subgraphs and without Constant.
@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("bert", 99),
        ("control_flow", 19),
        ("resnest.expected", 340),
        ("shiftvit", 179),
        ("t2t_vit", 265),
        ("tood_int64", 125),
        ("vit_dynamo", 67),
        ("wav2vec2", 186),
        ("wav2vec2_opset17", 138),
    ],
)
def test_exported_models_shrink_to_their_known_size(name, count):
    model = onnx.load(MODELS / f"{name}.onnx")
    result = simplified(model, random_feeds(model, 2), random_feeds(model, 3))
    assert operators(result).total() == count


@pytest.mark.parametrize("seed", range(int(os.environ.get("OG_RANDOM_GRAPHS", "200"))))
def test_random_graphs_keep_their_results(seed):
    graph = RandomGraph(seed)
    simplified(graph.model, *graph.feeds)


def test_a_shared_large_weight_is_not_copied():
    weight = numpy_helper.from_array(np.random.default_rng(0).random((64, 64), np.float32), "w")
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["h"]),
        helper.make_node("Transpose", ["w"], ["tied"]),
        helper.make_node("MatMul", ["h", "tied"], ["y"]),
    ]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [2, 64]) for name in "xy")
    model = helper.make_model(
        helper.make_graph(nodes, "tied", [x], [y], [weight]),
        opset_imports=[helper.make_opsetid("", 17)],
        ir_version=8,
    )
    assert simplified(model) == model
    assert not operators(rewrite(model, "simplify", max_growth=64 * 64 * 4)[0])["Transpose"]
