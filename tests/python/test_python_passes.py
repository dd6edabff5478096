"""Passes from Python, and the front's `simplify`."""

import re

import pytest

import onnxgraph
from auto_optimizer import OnnxGraph
from support import MODELS, ROOT, assert_same_outputs, random_feeds

BERT = MODELS / "bert.onnx"


def test_every_pass_is_listed_and_documented():
    overview = (ROOT / "docs" / "passes.md").read_text()
    for each in onnxgraph.passes():
        name = re.search(rf"\[`{each.group}`\]\((.*?)\)", overview)[1]
        page = (ROOT / "docs" / name).read_text()
        assert re.fullmatch("[a-z0-9-]+", each.name)
        assert f"`{each.name}`" in page or f"## {each.name}\n" in page
        assert onnxgraph.get_pass(each.name) == each
        assert each.exact or not each.simplifies
    with pytest.raises(onnxgraph.NotFoundError, match="no pass named 'fold'"):
        onnxgraph.get_pass("fold")


def test_a_dry_run_reports_the_same_and_changes_nothing():
    model = onnxgraph.load(BERT)
    planned = model.simplify(dry_run=True)
    assert model.to_bytes() == BERT.read_bytes()
    assert planned == model.simplify()
    assert {"fold-constants", "constant-reshape-targets"} <= {each.pass_name for each in planned}
    assert model.simplify() == []


@pytest.mark.parametrize("name", [each.name for each in onnxgraph.passes() if each.simplifies])
def test_each_pass_can_be_skipped_or_run_alone(name):
    model = onnxgraph.load(BERT)
    assert name not in {each.pass_name for each in model.simplify(skip=[name])}
    assert_same_outputs(model.to_onnx(), BERT)
    model = onnxgraph.load(BERT)
    assert {each.pass_name for each in model.run_passes([name])} <= {name}
    assert_same_outputs(model.to_onnx(), BERT)


def test_a_failed_or_cancelled_run_changes_nothing():
    model = onnxgraph.load(BERT)
    with pytest.raises(onnxgraph.NotFoundError, match="'typo'"):
        model.run_passes(["constants-to-initializers", "typo"])
    with pytest.raises(onnxgraph.NotFoundError, match="'typo'"):
        model.simplify(skip=["typo"])

    def interrupt(visited, _total):
        if visited:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model.simplify(progress=interrupt)
    assert model.to_bytes() == BERT.read_bytes()


def test_the_front_returns_a_new_graph():
    graph = OnnxGraph.parse(str(BERT))
    count = len(graph.nodes)
    simple = graph.simplify(skip_shape_inference=True)
    assert len(simple.nodes) < len(graph.nodes) == count
    assert not simple.value_infos
    assert_same_outputs(simple.model(), BERT)


def test_the_front_fixes_input_shapes_first():
    graph = OnnxGraph.parse(str(BERT))
    simple = graph.simplify(overwrite_input_shapes={each.name: [2, 2] for each in graph.inputs})
    assert not simple.get_nodes("Shape")
    assert all(simple[node.inputs[1]].value.size for node in simple.get_nodes("Reshape"))
    assert simple.value_infos
    assert_same_outputs(simple.model(), BERT, random_feeds(BERT, 2))
    with pytest.raises(RuntimeError, match="no input named 'pixels'"):
        graph.simplify(overwrite_input_shapes={"pixels": [1]})
