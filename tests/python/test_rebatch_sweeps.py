"""Rebatching on models that nobody chose for it: it may refuse, and is never wrong."""

import copy

import numpy as np
import onnx
import pytest

import onnxgraph
from random_graphs import REFUSALS, RandomGraph
from rebatch_support import assert_maps
from shape_oracle import as_array, node_tests
from support import session

RANDOM_OPERATORS = {"Bernoulli", "Dropout", "RandomUniformLike"}


class FixedBatchGraph(RandomGraph):
    def __init__(self, seed, batch):
        self.batch = batch
        super().__init__(seed, steps=4 + seed % 9)

    def input_dims(self):
        return [self.batch, *super().input_dims()[:3]]


def judge_random_graph(seed, batch):
    """Whether it is rebatched."""
    graph = FixedBatchGraph(seed, batch)
    shape = graph.feeds[seed % 2]["x"].shape
    groups = [{"x": graph.floats(shape)} for _ in range(3)]
    try:
        assert_maps(graph.model, groups, symbolic=seed % 3 == 0)
    except onnxgraph.UnsupportedError:
        return False
    return True


@pytest.mark.parametrize(("batch", "least"), [(1, 60), (2, 50)])
def test_random_graphs(batch, least):
    assert sum(judge_random_graph(seed, batch) for seed in range(100)) >= least


def with_constant_operands(case):
    """Only the inputs that are as long as the first, and floats, stay inputs."""
    model = copy.deepcopy(case.model)
    arrays = [as_array(value) for value in case.data_sets[0][0]]
    values = [*model.graph.input, *model.graph.output]
    if not arrays or not all(value.type.HasField("tensor_type") for value in values):
        return None
    if not arrays[0].ndim or not arrays[0].size or arrays[0].dtype.kind not in "fiub":
        return None
    feeds = {}
    for value, array in list(zip(model.graph.input, arrays, strict=True)):
        is_like = array.ndim > 1 and len(array) == len(arrays[0]) and array.dtype == arrays[0].dtype
        if not feeds or is_like:
            feeds[value.name] = array
        else:
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, value.name))
            model.graph.input.remove(value)
    model.ir_version = max(model.ir_version, 4)
    return model, feeds


def judge_node_test(case):
    """Whether it is rebatched."""
    prepared = with_constant_operands(case)
    if not prepared or any(node.op_type in RANDOM_OPERATORS for node in case.model.graph.node):
        return False
    model, feeds = prepared
    random = np.random.default_rng(0)
    shuffled = {name: random.permutation(a.ravel()).reshape(a.shape) for name, a in feeds.items()}
    try:
        onnx.checker.check_model(model, full_check=True)
        old = session(model)
        old.run(None, feeds), old.run(None, shuffled)
    except (*REFUSALS, RuntimeError, onnx.shape_inference.InferenceError):
        return False
    try:
        assert_maps(model, [feeds, shuffled], tolerance=2e-3)
    except onnxgraph.UnsupportedError:
        return False
    return True


def test_node_tests():
    assert sum(judge_node_test(case) for case in node_tests()) >= 1000
