"""onnxgraph.compare, judged by onnx.reference, which really rounds."""

import tracemalloc

import ml_dtypes
import numpy as np
import onnxruntime
import pytest

import onnxgraph
from cli_support import BERT, CONTROL_FLOW, DYNAMO, SHIFTVIT
from onnxgraph._runtime import runner
from precision_support import build, floats, norm, outlier, true_error


@pytest.fixture
def a(tmp_path):
    return tmp_path / "a.onnx"


@pytest.fixture
def b(tmp_path):
    return tmp_path / "b.onnx"


def test_an_overflow_that_the_runtime_hides_is_found(a, b):
    norm(a), norm(b, "float16")
    plain, blind = (onnxruntime.InferenceSession(path).run(None, outlier())[0] for path in (a, b))
    np.testing.assert_allclose(blind, plain, atol=0.01)

    result = onnxgraph.compare(a, b, outlier())
    assert result["y"].relative == pytest.approx(true_error(a, b, outlier())) == 1
    assert not result.agrees and result.failing == ("y",)
    first, second = result.parting.first, result.parting.second
    assert (first.name, second.name, second.op_type) == ("SQUARE", "SQUARE", "Mul")
    assert (second.inputs[0].dtype, second.inputs[0].high) == ("float16", 400)
    assert (first.outputs[0].high, second.outputs[0].infinities) == (160000, 1)
    assert onnxgraph.compare(a, b, outlier(200)).agrees


def test_a_new_node_is_not_held_against_one_that_only_looks_like_it(a):
    text = """g (float[4] x) => (float[4] y) <float[4] w = {1, 2, 3, 4}, float two = {2}> {
        e = Mul(x, w)  wide = Cast<to=1>(e)  p = Pow(wide, two)  m = ReduceMean(p)  s = Sqrt(m)
        r = Reciprocal(s)  n = Mul(wide, r)  c = Cast<to=1>(n)  y = Mul(w, c) }"""
    model = onnxgraph.load(build(a, text))
    for node in model.graph:
        node.name = ""
    half = model.copy()
    half.run_passes(["to-float16"])
    result = onnxgraph.compare(model, half, {"x": floats(4)}, nodes=True)
    assert len(result.nodes) >= 9 and max(pair.difference.relative for pair in result.nodes) < 0.01


@pytest.mark.parametrize("code", [10, 16], ids=["float16", "bfloat16"])
@pytest.mark.parametrize("place", ["graph", "branch", "function"])
def test_every_node_rounds(a, b, code, place):
    """Adding 5000 and taking it away again loses the fraction."""
    body = "h = Cast<to=%d>(x) k = Cast<to=%d>(big) s = Add(h, k) d = Sub(s, k) %s = Cast<to=1>(d)"

    def text(code):
        return {
            "graph": "{ %s }" % (body % (code, code, "y")),
            "branch": "{ y = If(c) <then_branch = t () => (float[64] p) { %s },"
            " else_branch = e () => (float[64] q) { q = Neg(x) }> }" % (body % (code, code, "p")),
            "function": '{ y = local.F(x, big) } <domain: "local", opset_import: ["": 17]>'
            " F (x, big) => (y) { %s }" % (body % (code, code, "y")),
        }[place]

    weights = {"big": np.array(5000, np.float32), "c": np.array(True)}
    for path, each in (a, 1), (b, code):
        build(path, "g (float[64] x) => (float[64] y)" + text(each), **weights)
    feeds = {"x": floats(64, scale=10)}
    expected = true_error(a, b, feeds)
    assert expected > 0.05
    assert onnxgraph.compare(a, b, feeds)["y"].relative == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "dtype"), [("float16", np.float16), ("bfloat16", ml_dtypes.bfloat16)]
)
def test_a_half_interface_takes_the_same_numbers(a, b, name, dtype):
    for path, each in (a, "float"), (b, name):
        build(path, f"g ({each}[64] x) => ({each}[64] y) {{ y = Neg(x) }}")
    x = floats(64)
    result = onnxgraph.compare(a, b, {"x": x})
    assert result["y"].absolute == pytest.approx(np.abs(x.astype(dtype).astype("f") - x).max())
    assert result.agrees


def test_the_figures(a, b):
    build(a, "g (float[2] x) => (float[2] y) { y = Identity(x) }")
    build(b, "g (float[2] x) => (float[2] y) { y = Relu(x) }")
    result = onnxgraph.compare(a, b, [{"x": [1, 1]}, {"x": [4, -3]}])
    assert result["y"] == (3, 0.75, None) and result["y"].cosine == pytest.approx(0.8)
    assert result.sample == 1
    assert onnxgraph.compare(a, b, {"x": [4, -3]}, tolerance=0.75).agrees


def test_no_tolerance_covers_a_wrong_index(a, b):
    build(a, "g (int64[1] x) => (int64[1] y) { y = Identity(x) }")
    build(b, "g (int64[1] x) => (int64[1] y) { y = Add(x, one) }", one=np.ones(1, np.int64))
    assert not onnxgraph.compare(a, b, {"x": [50000]}, tolerance=0.1).agrees


def test_renamed_values_are_paired_as_diff_pairs_them():
    edited = onnxgraph.load(SHIFTVIT)
    graph = edited.graph
    conv = graph.get_nodes("Conv")[3]
    name, weight = conv.name, graph.initializers[conv.inputs[1]].numpy()
    conv.inputs[1] = graph.add_initializer("other", -weight).name
    for index, node in enumerate(graph):
        node.name = f"n{index}"
        if node.outputs[0] not in graph.outputs:
            graph.rename_value(node.outputs[0], f"v{index}")
    parting = onnxgraph.compare(SHIFTVIT, edited).parting
    assert (parting.first.name, parting.second.name) == (name, conv.name)


def test_a_difference_that_heals_is_not_blamed(a, b):
    text = "g (float[8] x) => (float[8] y) { s = %s(x) t = Abs(s) y = %s(t) }"
    build(a, text % ("Identity", "Sin")), build(b, text % ("Neg", "Cos"))
    assert onnxgraph.compare(a, b).parting.second.name == "Y"


def test_a_difference_that_hides_beside_an_outlier_is_blamed(a, b):
    text = "g (float[2] x) => (float[1] y) { s = %s(x) t = Add(s, k) y = Gather(t, first) }"
    weights = {"k": np.array([0, 200], "f"), "first": np.array([0])}
    build(a, text % "Identity", **weights), build(b, text % "Neg", **weights)
    assert onnxgraph.compare(a, b, {"x": [1, 1]}, tolerance=0.02).parting.second.name == "S"


def test_another_layout_is_blamed_only_if_it_lasts(a, b):
    text = """g (float[2,3] x) => (float[?,?] y) {
        m = Mul(x, k)  r = Reshape(m, inner)  s = Reshape(r, outer)  y = %s(s) }"""

    def variant(path, last, inner, outer, k):
        shapes = {"inner": np.array(inner, "i8"), "outer": np.array(outer, "i8")}
        build(path, text % last, k=np.array(k, "f"), **shapes)

    variant(a, "Abs", [2, 3], [2, 3], 1)
    variant(b, "Neg", [6], [2, 3], 1.01)
    assert onnxgraph.compare(a, b, tolerance=0.02).parting.second.name == "Y"
    variant(b, "Abs", [2, 3], [3, 2], 1)
    assert onnxgraph.compare(a, b).parting.second.name == "S"


@pytest.mark.parametrize("path", [BERT, CONTROL_FLOW, DYNAMO], ids=lambda path: path.stem)
def test_small_pieces_give_the_same_figures(path, monkeypatch):
    half = onnxgraph.load(path)
    half.run_passes(["to-float16"])
    whole = onnxgraph.compare(path, half, nodes=True)
    monkeypatch.setattr(runner, "PIECE_BYTES", 20_000)
    pieces = onnxgraph.compare(path, half, nodes=True)
    assert whole.agrees and whole == pieces and any(each.absolute for each in whole.values())
    assert repr(whole.nodes) == repr(pieces.nodes) and whole.nodes


def test_memory_follows_the_piece_and_not_the_model(a, monkeypatch):
    count, size = 100, 1 << 16
    nodes = " ".join(f"v{i + 1} = Sin(v{i})" for i in range(count))
    build(a, f"g (float[{size}] v0) => (float[{size}] v{count}) {{ {nodes} }}")
    sessions, start = [], onnxruntime.InferenceSession

    def counted(*arguments):
        session = start(*arguments)
        sessions.append(len(session.get_outputs()))
        return session

    monkeypatch.setattr(runner, "PIECE_BYTES", 5 * 4 * size)
    monkeypatch.setattr(onnxruntime, "InferenceSession", counted)
    tracemalloc.start()
    result = onnxgraph.compare(a, a, nodes=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(result.nodes) == count and max(sessions) <= 5
    assert peak < count * 4 * size / 2


def test_random_nodes_draw_the_same_numbers(a):
    build(a, "g (float[8] x) => (float[8] y) { r = RandomNormalLike(x) y = Add(x, r) }")
    assert onnxgraph.compare(a, a)["y"].absolute == 0


def test_a_spectrum_forgives_phase_but_not_loudness(a, b):
    text = "g (float[1,n] x) => (float[1,n] y) { y = Mul(x, gain) }"
    tone = {"x": np.sin(np.arange(8000) / 7)[None]}
    build(a, text, gain=np.array(1, "f"))
    for gain, spectral in (-1, 0), (0.5, 0.5):
        build(b, text, gain=np.array(gain, "f"))
        result = onnxgraph.compare(a, b, tone, spectrum=True)
        assert result["y"].spectral == pytest.approx(spectral) and result.agrees == (gain == -1)
    with pytest.raises(onnxgraph.ArgumentError, match="no output is a waveform"):
        onnxgraph.compare(a, b, spectrum=True)


def test_progress_reaches_its_total_and_can_stop_the_call(a, b):
    heard = []
    onnxgraph.compare(norm(a), norm(b, "float16"), outlier(), progress=lambda *at: heard.append(at))
    assert len(heard) > 2 and heard == sorted(heard) and heard[-1][0] == heard[-1][1]
    with pytest.raises(ZeroDivisionError):
        onnxgraph.compare(a, b, progress=lambda *_: 1 / 0)
