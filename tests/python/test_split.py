"""Splitting and cutting. The parts must pass ONNX's checker and, in turn, give the same bits."""

import shutil

import numpy as np
import onnx
import pytest

import onnxgraph
from cli_support import BERT, CONTROL_FLOW, DYNAMO, SHIFTVIT, checked, names, parsed, report, tool
from support import CASES, assert_close, random_feeds, run_model, session


def with_weights(path, text, opset=17, **shapes):
    model = onnx.load(parsed(path, text, opset))
    random = np.random.default_rng(0)
    for name, shape in shapes.items():
        array = random.standard_normal(shape, np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    onnx.save(model, path)
    return path


def assert_run_in_turn(paths, whole, feeds=None):
    feeds = feeds or random_feeds(whole)
    values = dict(feeds)
    for path in paths:
        onnx.checker.check_model(path, full_check=True)
        given = {each.name: values[each.name] for each in session(path).get_inputs()}
        values |= run_model(path, given)
    expected = run_model(whole, feeds)
    assert_close({name: values[name] for name in expected}, expected, tolerance=0)


def split(path, folder, *options):
    parts = report("split", path, folder / "p.onnx", *options)["parts"]
    assert_run_in_turn([part["file"] for part in parts], path)
    return parts


def received(parts):
    return [[value["name"] for value in part["received"]] for part in parts]


@pytest.mark.parametrize("count", [1, 2, 4])
@pytest.mark.parametrize("path", [BERT, SHIFTVIT, DYNAMO])
def test_parts_of_an_export_take_no_more_than_it(tmp_path, path, count):
    parts = split(path, tmp_path, "--parts", count)
    assert [part["file"] for part in parts] == [str(tmp_path / f"p.{i}.onnx") for i in range(count)]
    tied = sum(weight["bytes"] for part in parts for weight in part["tied"])
    whole = sum(file.stat().st_size for file in path.parent.glob(f"{path.name}*"))
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) <= 1.02 * whole + tied


@pytest.mark.parametrize(
    "path",
    [CONTROL_FLOW] + [CASES / f"{name}.onnx" for name in ("nested_captures", "local_functions")],
)
def test_subgraphs_and_functions(tmp_path, path):
    split(path, tmp_path, "--parts", 2)


@pytest.fixture
def chain(tmp_path):
    text = """g (float[n,32] x, float[1] idle) => (float[n,32] y, float[n,32] early) {
        a = MatMul(x, w0)  early = Neg(a)  wide = Concat<axis=0>(a, a, a, a)  b = MatMul(wide, w1)
        c = MatMul(b, w1)  narrow = ReduceMax<axes=[0]>(c)  d = MatMul(narrow, w2)
        e = MatMul(d, w3)  y = Add(e, a) }"""
    return with_weights(tmp_path / "m.onnx", text, **{f"w{i}": (32, 32) for i in range(4)})


def test_a_balanced_cut_is_where_little_crosses(tmp_path, chain):
    parts = split(chain, tmp_path, "--parts", 2)
    assert [part["parameter_bytes"] for part in parts] == [8192, 8192]
    assert received(parts) == [[], ["narrow", "a"]]
    assert parts[1]["received"][1]["bytes"] == "128*n"
    assert names(checked(parts[0]["file"]).graph.input) == ["x", "idle"]


def test_balancing_macs_may_tie_a_weight(tmp_path, chain):
    parts = split(chain, tmp_path, "--parts", 2, "--by", "macs")
    assert [part["macs"] for part in parts] == ["5120*n", "4096*n + 2048"]
    assert parts[1]["tied"] == [{"name": "w1", "source": 0, "bytes": 4096}]
    assert "tied to part 0: w1" in tool("split", chain, tmp_path / "p.onnx", "--at", "b").stdout


@pytest.mark.parametrize(
    ("values", "crossing"),
    [("d", [["d", "a"]]), ("d,wide", [["wide"], ["d", "a"]]), ("early,c", [["c", "a"]])],
)
def test_cutting_at_values(tmp_path, chain, values, crossing):
    assert received(split(chain, tmp_path, "--at", values)) == [[], *crossing]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--parts 10", 1, "too few nodes"),
        ("--at x", 1, "it is an input"),
        ("--at w0", 1, "it is a constant"),
        ("--at y,early", 1, "nothing is left"),
        ("--at narow", 1, "narrow"),
        ("--parts 0", 2, "from 1 up"),
        ("--parts 2 --at a", 2, "either"),
        ("--parts 2 --by size", 2, "weights or macs"),
    ],
)
def test_refusals(tmp_path, chain, options, status, message):
    result = tool("split", chain, tmp_path / "p.onnx", *options.split(), status=status)
    assert message in result.stderr
    assert list(tmp_path.iterdir()) == [chain]


def test_a_value_of_unknown_type_does_not_cross(tmp_path):
    text = "g (float[2] x) => (float[2] y) { a = Neg(x)  b = custom.F(a)  y = custom.F(b) }"
    path = parsed(tmp_path / "m.onnx", text)
    assert "'b'" in tool("split", path, tmp_path / "p.onnx", "--at", "b", status=1).stderr
    assert received(report("split", path, tmp_path / "p.onnx", "--parts", 2)["parts"])[1] == ["a"]


def test_all_parts_or_none(tmp_path):
    (tmp_path / "p.0.onnx").write_text("old")
    (tmp_path / "p.2.onnx").mkdir()
    tool("split", DYNAMO, tmp_path / "p.onnx", "--parts", 3, status=1)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["p.0.onnx", "p.2.onnx"]
    assert (tmp_path / "p.0.onnx").read_text() == "old"


def test_parts_outlive_the_model_and_its_data(tmp_path):
    copies = [shutil.copy(file, tmp_path) for file in sorted(DYNAMO.parent.glob(f"{DYNAMO.name}*"))]
    parts = onnxgraph.load(copies[0]).split(3, by="macs")
    assert parts[1].received[0].source == 0
    paths = parts.save(tmp_path / "p.onnx")
    for copy in copies:
        (tmp_path / copy).unlink()
    assert_run_in_turn(paths, DYNAMO)


@pytest.mark.parametrize("size", ["n", "?"])
@pytest.mark.parametrize("opset", [11, 17])
@pytest.mark.parametrize(
    "glance",
    [
        "s = Shape(e)",
        "twice = Concat<axis=1>(e, e)  s = Shape(twice)",
        "p = MaxPool<kernel_shape=[3], strides=[2]>(t)  s = Shape(p)",
        "s = Size(e)",
        "s = Shape(table)",
    ],
)
def test_no_weight_comes_along_for_a_shape(tmp_path, glance, opset, size):
    text = f"""g (int64[1,{size}] ids) => (float[1,?,8] y) {{
        e = Gather(table, ids)  h = Tanh(e)  t = Transpose<perm=[0,2,1]>(e)  {glance}
        f = Cast<to=1>(s)  r = ReduceL2(f)  y = Mul(h, r) }}"""
    path = with_weights(tmp_path / "m.onnx", text, opset, table=(50, 8))
    head, tail = tmp_path / "head.onnx", tmp_path / "tail.onnx"
    tool("extract", path, head, "--outputs", "h")
    tool("extract", path, tail, "--inputs", "h", "--add-inputs")
    assert "table" not in names(checked(tail).graph.initializer)
    parts = split(path, tmp_path, "--at", "h") if "MaxPool" not in glance else []
    assert sum("table" in names(checked(part["file"]).graph.initializer) for part in parts) <= 1
    for length in (3, 6):
        assert_run_in_turn([head, tail], path, {"ids": np.arange(length, dtype="i8")[None]})


def test_no_weight_comes_along_for_a_type(tmp_path):
    text = """g (int64[n] ids) => (float[n,8] y) <int64 two = {2}> {
        e = Gather(table, ids)  h = Tanh(e)  f = CastLike(two, e)  y = Mul(h, f) }"""
    path = with_weights(tmp_path / "m.onnx", text, table=(50, 8))
    tool("extract", path, tmp_path / "head.onnx", "--outputs", "h")
    tool("extract", path, tmp_path / "tail.onnx", "--inputs", "h", "--add-inputs")
    graph = checked(tmp_path / "tail.onnx").graph
    assert (names(graph.input), names(graph.initializer)) == (["h"], ["two"])
    assert_run_in_turn([tmp_path / "head.onnx", tmp_path / "tail.onnx"], path)


def test_a_shape_that_depends_on_a_weight_keeps_it(tmp_path):
    text = """g (int64[n] ids) => (float[n,8] y) {
        e = Gather(table, ids)  h = Relu(e)  p = Relu(e)  z = NonZero(p)  s = Size(z)
        f = Cast<to=1>(s)  y = Mul(h, f) }"""
    path = with_weights(tmp_path / "m.onnx", text, table=(50, 8))
    tool("extract", path, tmp_path / "head.onnx", "--outputs", "h")
    tool("extract", path, tmp_path / "tail.onnx", "--inputs", "h", "--add-inputs")
    assert_run_in_turn([tmp_path / "head.onnx", tmp_path / "tail.onnx"], path)
