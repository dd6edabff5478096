"""Changing the sizes of inputs, by the command and from Python."""

import numpy as np
import onnx
import pytest

import onnxgraph
from cli_support import checked, names, parsed, shape, tool
from support import random_feeds, run_model

TWO = "g (float[n,t] a, float[m,3] b) => (float[n,t] y, float[m,3] z) { y = Abs(a) z = Abs(b) }"
FIXED = """g (float[1,2,4] x) => (float[1,8] y) <int64[2] s = {1, 8}> {
    [fold] y = Reshape(x, s) }"""


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.onnx"


def input_shapes(path):
    return [shape(value) for value in checked(path).graph.input]


@pytest.mark.parametrize(
    "options",
    [
        ["--dim", "n=2,t=5,m=4"],
        ["--dim", "n=2, t=5", "--dim", "m=4"],
        ["--input-shape", "a=2,5,b=4,3"],
        ["--input-shape", "a=[2, 5], b=[4, 3]"],
        ["--input-shape", "a=(2, 5), b=(4,3,)"],
        ["--input-shape", "a:(2, 5) b:['4', 3]"],
        ["--input-shape", "a:2,5;b:4,3"],
        ["--input-shape", "a:2,5,b:4,3"],
        ["--overwrite-input-shape", "a:2,5 b:4,3"],
        ["--overwrite-input-shape", "a:2,5", "b:4,3"],
    ],
)
def test_several_sizes_in_one_option(options, out):
    tool("edit", parsed(out, TWO), out, *options)
    assert input_shapes(out) == [[2, 5], [4, 3]]


@pytest.mark.parametrize("sizes", ["2,3", "[2, 3]", "in:0:2,3", "in:0=2,3"])
def test_shapes_as_onnxsim_takes_them(sizes, out):
    text = 'g (float[n,3] "in:0", float w) => (float[n,3] y) <float w = {2}> { y = Mul("in:0", w) }'
    tool("simplify", parsed(out, text), out, "--overwrite-input-shape", sizes)
    assert input_shapes(out) == [[2, 3], []]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--input-shape", "2,5"], 1, "2 inputs"),
        (["--input-shape", "a"], 2, "NAME=DIMS"),
        (["--input-shape", "a=2,5;b=4,3"], 1, "no input is named"),
        (["--input-shape", "a=(2,5"], 2, "'(2' is not"),
        (["--input-shape", "a=2,8~16"], 2, "'8~16' is not"),
        (["--batch", "1e3"], 2, "'1e3' is not"),
        (["--dim", "t=4k"], 2, "'4k' is not"),
        (["--batch", "1,2"], 2, "one size"),
        (["--dim", "n=1,2"], 2, "one size"),
        (["--dim", "n=1,tt=2"], 1, "named 'tt'"),
    ],
)
def test_a_slip_does_not_become_a_symbol(options, status, message, tmp_path, out):
    path = parsed(tmp_path / "m.onnx", TWO)
    assert message in tool("edit", path, out, *options, status=status).stderr
    assert not out.exists()


@pytest.mark.parametrize(
    ("sizes", "dims"), [("('N', None)", ["N", None]), ("(n+1)/2,2*(t+1)", ["(n+1)/2", "2*(t+1)"])]
)
def test_symbols_may_be_quoted_or_formulas(sizes, dims, out):
    text = "g (float[2,3] x) => (float[2,3] y) { y = Relu(x) }"
    tool("edit", parsed(out, text), out, "--input-shape", f"x={sizes}")
    assert input_shapes(out) == [dims]


def test_a_number_in_a_text_does_not_become_a_symbol(out):
    with pytest.raises(onnxgraph.ArgumentError, match="'8' is a text"):
        onnxgraph.load(parsed(out, TWO)).set_sizes(dims={"t": "8"})


def test_other_pairs_are_lists_too(tmp_path, out):
    path = parsed(tmp_path / "m.onnx", TWO)
    tool("edit", path, out, "--rename", r"a=p,b=q\,r\=s")
    assert names(checked(out).graph.input) == ["p", "q,r=s"]
    tool("concat", path, path, out, "--connect", "y=a,z=b")
    assert names(checked(out).graph.input) == ["a", "b"]


def test_a_placeholder_is_not_a_shared_symbol(out):
    text = "g (float[unk,3] a, float[4,unk] b) => (float[?,3] y) { y = Relu(a) }"
    tool("infer", parsed(out, text), out, "--input-shape", "a=2,3")
    assert input_shapes(out) == [[2, 3], [4, "unk"]]


def counting(count):
    return ", ".join(map(str, range(count)))


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        (FIXED, "1,2,t"),
        (FIXED, "1,?,4"),
        (FIXED, "1,h,w"),
        (
            """g (float[1,2,8] x) => (float[1,8] y) <int64[2] s = {1, 8}> {
                p = MaxPool<kernel_shape = [2], strides = [2]>(x) [fold] y = Reshape(p, s) }""",
            "1,2,t",
        ),
        (
            "g (float[1,3] x) => (float[1,3] y) <float[3] p = {1, 2, 3}> { [fold] y = Add(x, p) }",
            "1,t",
        ),
        (
            f"""g (float[1,99] x) => (float[1,9,11] y) <int64[9,11] i = {{{counting(99)}}}> {{
                [fold] y = Gather<axis = 1>(x, i) }}""",
            "1,98",
        ),
        (
            """g (float[1,4] x) => (float[1] y) <int64[1,2] i = {0, 3}> {
                [fold] y = GatherND(x, i) }""",
            "1,3",
        ),
        (
            f"""g (float[t] x) => (float[t] y)
                <float[80] table = {{{counting(80)}}}, int64 zero = {{0}}, int64 one = {{1}}> {{
                n = Size(x) r = Range(zero, n, one) [fold] p = Gather(table, r) y = Add(x, p) }}""",
            "81",
        ),
    ],
)
def test_a_size_that_cannot_run_is_refused(text, sizes, tmp_path, out):
    path = parsed(tmp_path / "m.onnx", text)
    message = tool("edit", path, out, "--input-shape", sizes, status=1).stderr
    assert "'fold'" in message and "--lenient" in message and not out.exists()
    tool("edit", path, out, "--input-shape", sizes, "--lenient")


def test_a_size_may_be_open_if_some_other_number_runs(out):
    text = (
        """g (float[1,8] x) => (float[1,2,4] y) <int64[3] s = {1, -1, 4}> { y = Reshape(x, s) }"""
    )
    tool("edit", parsed(out, text), out, "--input-shape", "1,t")
    assert run_model(out, {"x": np.ones((1, 12), np.float32)})["y"].shape == (1, 3, 4)


def test_a_cache_and_its_mask_may_be_opened_together(out):
    text = """g (float[1,5] new, float[1,4] past, float[1,9] mask) => (float[1,9] y) {
        all = Concat<axis = 1>(past, new) y = Mul(all, mask) }"""
    tool("edit", parsed(out, text), out, "--input-shape", "past=1,p,mask=1,t")
    assert input_shapes(out) == [[1, 5], [1, "p"], [1, "t"]]


def test_python_sets_sizes(out):
    model = onnxgraph.load(parsed(out, TWO))
    model.set_sizes(batch=2, shapes={"b": [None, 3]}, dims={"t": np.int64(5)})
    model.save(out)
    assert input_shapes(out) == [[2, 5], [None, 3]]
    assert run_model(out, random_feeds(onnx.load(out)))["y"].shape == (2, 5)
    assert model.graph.outputs[0].shape == [2, 5]
    model.set_batch("n")
    assert model.graph.outputs[0].shape == ["n", 5]


def test_a_refusal_changes_nothing(out):
    model = onnxgraph.load(parsed(out, FIXED))
    with pytest.raises(onnxgraph.GraphError, match="Reshape 'fold'"):
        model.set_sizes(shapes={"x": [1, 2, 5]})
    with pytest.raises(onnxgraph.NotFoundError, match="no input is named 'z'"):
        model.set_sizes(shapes={"x": [1, 4, 2], "z": [1]})
    assert model.to_bytes() == out.read_bytes()
