"""How many of ONNX's node tests reach an older opset, and that none comes out wrong."""

import pytest
from onnx import helper

import onnxgraph
import opset_oracle as oracle


@pytest.fixture(scope="module")
def cases():
    return oracle.cases()


def lowered(model, opset):
    ours = onnxgraph.from_onnx(model)
    ours.convert(opset=opset)
    return ours.to_onnx()


@pytest.mark.parametrize(("opset", "share"), [(17, 0.94), (13, 0.94), (11, 0.95), (9, 0.75)])
def test_reach(cases, opset, share):
    verdicts = oracle.score(cases, lowered, opset)
    right, refused = verdicts.pop("right"), verdicts.pop("refused")
    assert not verdicts
    assert len(right) > 600
    assert len(right) >= share * (len(right) + len(refused)), refused


def test_the_oracle_sees_a_softmax_that_is_only_relabelled(cases):
    def relabelled(model, opset):
        return helper.make_model(
            model.graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=7
        )

    (case,) = (case for case in cases if case.name == "test_softmax_axis_0")
    assert oracle.judge(case, relabelled, 11)[0] == "wrong"
