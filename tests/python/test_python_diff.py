"""`onnxgraph.diff`: the changes as objects, and the pairing of parts and values."""

import numpy as np
import onnx
import pytest

import onnxgraph
from cli_support import BERT, CONTROL_FLOW, SHIFTVIT, parsed, report
from onnxgraph import Aspect, Detail
from support import assert_close, random_feeds, run_model
from test_cli_diff import disguise


def loaded(tmp_path, name, text):
    return onnxgraph.load(parsed(tmp_path / f"{name}.onnx", text))


def test_a_model_is_the_same_as_itself_and_its_file():
    model = onnxgraph.load(CONTROL_FLOW)
    assert not onnxgraph.diff(model, model) and not onnxgraph.diff(CONTROL_FLOW, model)


def test_changes_name_the_parts_and_the_aspects(tmp_path):
    text = "g (float[%s] x) => (float[2] y) <float[2] w = {1, %s}> { a = Add(x, w)  %s }"
    before = loaded(tmp_path, "a", text % (2, 2, "y = Elu(a)"))
    after = loaded(tmp_path, "b", text % ("n", 2.5, "r = Neg(a)  y = Elu<alpha=2.0>(r)"))
    after.metadata["note"] = "new"
    found = onnxgraph.diff(before, after)
    assert [(each.verdict, each.kind, *each.details) for each in found.changes] == [
        ("changed", "model", Detail(Aspect.METADATA, "note")),
        ("changed", "initializer", Detail(Aspect.VALUE, None, None, None, 1, 0.5)),
        ("changed", "input", Detail(Aspect.TYPE)),
        ("added", "node"),
        ("changed", "node", Detail(Aspect.ATTRIBUTE, "alpha"), Detail(Aspect.INPUT, 0, "a", "r")),
    ]
    assert found.changes[-1][2:4] == (before.graph[-1], after.graph[-1])
    assert repr(onnxgraph.diff(after, before)) == "<Diff: 0 added, 1 removed, 4 changed>"
    with pytest.raises(onnxgraph.ArgumentError, match="neither"):
        found.pair_value("a", before.copy().graph)


def test_it_finds_what_the_command_prints(tmp_path):
    model = onnxgraph.load(SHIFTVIT)
    model.simplify()
    model.save(tmp_path / "simple.onnx")
    printed = report("diff", SHIFTVIT, tmp_path / "simple.onnx", status=1)
    changes = onnxgraph.diff(SHIFTVIT, model).changes
    assert [each[:2] for each in changes] == [(each["change"], each["kind"]) for each in printed]


def test_parts_and_inner_values_are_paired_through_a_disguise():
    before = onnxgraph.load(CONTROL_FLOW)
    found = onnxgraph.diff(before, onnxgraph.from_onnx(disguise(onnx.load(CONTROL_FLOW))))
    graphs = dict(found.pairs()[: len(before.graphs)])
    nodes = [pair for pair in found.pairs() if isinstance(pair[0], onnxgraph.Node)]
    assert len(nodes) == sum(map(len, before.graphs)) and len(graphs) > 1
    for old, new in nodes:
        assert old.op_type == new.op_type and graphs[old.graph] == new.graph
        assert [found.pair_value(name, old.graph) for name in old.outputs] == list(new.outputs)
        assert found.pair_value(new.outputs[0], new.graph) == old.outputs[0]


def test_paired_values_hold_the_same_numbers_after_simplifying():
    before = onnxgraph.load(BERT)
    after = before.copy()
    after.simplify()
    after = onnxgraph.from_onnx(disguise(after.to_onnx()))
    found = onnxgraph.diff(before, after)
    heavy = [node for node in before.graph if node.op_type in ("MatMul", "Softmax", "Erf")]
    pairs = {node.outputs[0]: found.pair_value(node.outputs[0]) for node in heavy}
    assert len(pairs) > 10 and all(pairs.values())
    feeds = random_feeds(before.to_onnx())
    for old, new in pairs.items():
        before.graph.add_output(old, np.float32)
        after.graph.add_output(new, np.float32)
    olds, news = (run_model(each.to_onnx(unchecked=True), feeds) for each in (before, after))
    assert_close([news[name] for name in pairs.values()], [olds[name] for name in pairs])


def test_the_result_of_a_fusion_is_paired_through_its_reader(tmp_path):
    text = "g (float[2] x) => (float[2] y) { %s  y = Neg(%s) }"
    before = loaded(tmp_path, "a", text % ("s = HardSigmoid(x)  m = Mul(x, s)", "m"))
    found = onnxgraph.diff(before, loaded(tmp_path, "b", text % ("h = HardSwish(x)", "h")))
    assert [found.pair_value(name) for name in ("x", "s", "m", "z")] == ["x", None, "h", None]
