"""Wildcards wherever the command takes the names of values or nodes."""

import pytest

from cli_support import chain, checked, names, parsed, report, shape, tool

CACHED = """g (float[n,2] x, float[n,2] past_0, float[n,2] past_1)
    => (float[n,2] y, float[n,2] present_0, float[n,2] present_1) {
    present_0 = Add(x, past_0)  h0 = Relu(present_0)
    present_1 = Add(h0, past_1)  h1 = Softmax<axis=1>(present_1)  y = Neg(h1) }"""
INPUTS, OUTPUTS = ["x", "past_0", "past_1"], ["y", "present_0", "present_1"]


@pytest.fixture
def path(tmp_path):
    return parsed(tmp_path / "m.onnx", CACHED)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.onnx"


@pytest.mark.parametrize(
    ("words", "inputs", "outputs"),
    [
        ("edit --remove-output present*", INPUTS, ["y"]),
        ("edit --add-output h?,h1", INPUTS, [*OUTPUTS, "h0", "h1"]),
        ("edit --rename past_*=*.cache", ["x", "0.cache", "1.cache"], OUTPUTS),
        ("edit --set-constant past_?=1,2", ["x"], OUTPUTS),
        ("extract --inputs ?0,past_1 --outputs h1", ["h0", "past_1"], ["h1"]),
        ("extract --inputs x,past* --outputs h*", INPUTS, ["h0", "h1"]),
    ],
)
def test_values(path, out, words, inputs, outputs):
    command, *options = words.split()
    tool(command, path, out, *options)
    graph = checked(out).graph
    assert (names(graph.input), names(graph.output)) == (inputs, outputs)


@pytest.mark.parametrize("separator", "=:")
def test_input_shapes(path, out, separator):
    tool("infer", path, out, "--input-shape", f"past*{separator}3,2")
    assert [shape(value) for value in checked(out).graph.input[1:]] == [[3, 2], [3, 2]]


def test_nodes(tmp_path, out):
    path = chain(tmp_path / "c.onnx", ["x", "a", "b", "y"], ["/l.0/Add", "/l.1/Add", "/head/Add"])
    tool("edit", path, out, "--remove-node", "/l.?/*")
    assert names(checked(out).graph.node) == ["/head/Add"]
    drawing = tool("dot", path, "--around", "*head*", "--depth", "0").stdout
    assert "/head/Add" in drawing and "/l.0/Add" not in drawing


def test_a_node_without_a_name_fits_by_its_output(path, out):
    tool("edit", path, out, "--set-attr", "?1:axis=0")
    assert checked(out).graph.node[3].attribute[0].i == 0


def test_split_and_concat(path, out):
    assert len(report("split", path, out, "--at", "h?")["parts"]) == 3
    tool("concat", path, path, out, "--connect", "present_*=past_*", "--share-inputs")
    assert names(checked(out).graph.input) == INPUTS


def test_an_exact_name_wins(tmp_path, out):
    path = chain(tmp_path / "c.onnx", ["x", "a*", "ab", "y"], ["n?", "n1", "n2"])
    tool("edit", path, out, "--add-output", "a*")
    assert names(checked(out).graph.output) == ["y", "a*"]
    tool("edit", path, out, "--remove-node", "n?")
    assert names(checked(out).graph.node) == ["n1", "n2"]


@pytest.mark.parametrize(
    "words",
    [
        "edit --add-output z*",
        "edit --remove-output h*",
        "edit --remove-node z*",
        "edit --rename z*=a*",
        "edit --rename past*=cache",
        "edit --set-constant h*=1",
        "infer --input-shape h*=1,2",
        "split --at z?",
    ],
)
def test_what_fits_nothing_or_too_much_is_an_error(path, out, words):
    command, *options = words.split()
    assert "fits" in tool(command, path, out, *options, status=1).stderr
    assert not out.exists()
