"""onnxgraph.calibrate. Each list is judged by converting with it and running onnx.reference."""

import numpy as np
import pytest

import onnxgraph
from precision_support import build, floats, norm, outlier, true_error, true_outputs


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def converted(path, keep=(), **options):
    model, target = onnxgraph.load(path), path.with_name("half.onnx")
    model.run_passes(["to-float16"], keep_nodes=keep, **options)
    model.save(target)
    return target


def reasons(result):
    return {each.node.name: each.reason for each in result.kept}


def scaled(path, factor):
    text = """g (float[2,16] x) => (float[2,16] y) {
        h = MatMul(x, w)  up = Mul(h, k)  up2 = Mul(up, k)  down = Div(up2, k)  down2 = Div(down, k)
        y = MatMul(down2, v) }"""
    weights = {"w": floats(16, 16) / 4, "v": floats(16, 16).T / 4}
    return build(path, text, k=np.array(factor, "f"), **weights)


@pytest.mark.parametrize(("factor", "reason"), [(1000, "overflow"), (1e-4, "vanish")])
def test_a_value_that_does_not_fit_keeps_its_producer_and_reader(path, factor, reason):
    feeds = {"x": floats(2, 16)}
    result = onnxgraph.calibrate(scaled(path, factor), feeds)
    assert reasons(result) == {"UP2": reason, "DOWN": reason}
    assert result.succeeds and result.half_weights > 0.99
    assert not true_error(path, converted(path), feeds) < 0.1
    assert true_error(path, converted(path, result.keep_nodes), feeds) < 0.01


def test_ranges_cover_every_sample(path):
    assert not onnxgraph.calibrate(norm(path), outlier(9)).kept
    result = onnxgraph.calibrate(path, [outlier(9), outlier(-400), outlier(20)])
    assert reasons(result) == {"SQUARE": "overflow", "MEAN": "overflow"}
    assert result.kept[0].message == "output square reaches 1.6e+05"
    (x,) = result.nodes[0].inputs
    assert (x.low, x.high) == (-400, 20)


def test_a_list_for_another_converter_is_complete_by_itself(path):
    """The pass keeps a square and its mean by their structure, unless it is to convert all."""
    text = """g (float[2,16] x) => (float[2,16] y) {
        square = Mul(x, x)  mean = ReduceMean<axes=[-1]>(square)  root = Sqrt(mean)
        y = Div(x, root) }"""
    feeds = {"x": floats(2, 16, scale=1e-3)}
    result = onnxgraph.calibrate(build(path, text), feeds, tolerance=0.002, convert_all=True)
    assert true_error(path, converted(path, convert_all=True), feeds) > 0.002
    assert true_error(path, converted(path, result.keep_nodes, convert_all=True), feeds) < 0.002


def cancelling(path):
    """Twelve layers, and in their middle a sum that fits float16 but loses its fraction."""
    layers = [f"m{i} = MatMul(v{i}, w{i})  v{i + 1} = Tanh(m{i})" for i in range(12)]
    layers[6] = "up = Add(v6, k)  down = Sub(up, k)  m6 = MatMul(down, w6)  v7 = Tanh(m6)"
    weights = {f"w{i}": np.roll(floats(16, 16), i) / 4 for i in range(12)}
    text = "g (float[2,16] v0) => (float[2,16] v12) {" + " ".join(layers) + "}"
    return build(path, text, k=np.array(1000, "f"), **weights)


def test_a_tolerance_adds_only_the_nodes_that_it_needs(path):
    feeds = {"v0": floats(2, 16)}
    assert not onnxgraph.calibrate(cancelling(path), feeds).kept
    result = onnxgraph.calibrate(path, feeds, tolerance=0.02)
    assert reasons(result) == {"UP": "tolerance", "DOWN": "tolerance"} and result.trials < 40
    assert true_error(path, converted(path), feeds) > 0.1
    assert true_error(path, converted(path, result.keep_nodes), feeds) < 0.02


def test_a_search_that_is_cut_short_still_meets_the_tolerance(path):
    feeds = {"v0": floats(2, 16)}
    result = onnxgraph.calibrate(cancelling(path), feeds, tolerance=0.02, trials=6)
    assert result.succeeds and 2 < len(result.kept) < len(result.nodes)
    assert true_error(path, converted(path, result.keep_nodes), feeds) < 0.02


@pytest.mark.parametrize("trials", [0, 4, 200])
def test_no_list_meets_an_impossible_tolerance(path, trials):
    assert not onnxgraph.calibrate(cancelling(path), tolerance=1e-9, trials=trials).succeeds


def test_outputs_stay_finite_where_no_range_gives_a_warning(path):
    text = "g (float[4] x) => (float[4] y) { s = Add(x, k)  d = Sub(s, k)  y = Div(x, d) }"
    feeds = {"x": np.full(4, 0.1, "f")}
    result = onnxgraph.calibrate(build(path, text, k=np.array(1000, "f")), feeds)
    assert reasons(result) == {"S": "not-finite", "D": "not-finite"}
    assert not np.isfinite(true_outputs(converted(path), feeds)).any()
    assert np.isfinite(true_outputs(converted(path, result.keep_nodes), feeds)).all()


def test_a_node_without_a_name_goes_by_its_output(path):
    model = onnxgraph.load(scaled(path, 1000))
    for node in model.graph:
        node.name = ""
    model.save(path)
    feeds = {"x": floats(2, 16)}
    result = onnxgraph.calibrate(model, feeds)
    assert result.keep_nodes == ["up2", "down"] and not any(node.name for node in model.graph)
    assert true_error(path, converted(path, result.keep_nodes), feeds) < 0.01


def test_a_name_that_a_list_cannot_hold_is_refused(path):
    model = onnxgraph.load(norm(path))
    model.graph.get_prev_node("square").name = "two\nlines"
    with pytest.raises(onnxgraph.UnsupportedError, match="rename"):
        onnxgraph.calibrate(model, outlier()).save(path.with_name("keep.cfg"))
    assert not path.with_name("keep.cfg").exists()
