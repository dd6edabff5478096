"""Setting constants, and freezing inputs. ONNX Runtime says what the result computes."""

import numpy as np
import onnx
import pytest

import onnxgraph
from cli_support import checked, names, parsed, shape, tool
from support import CASES, assert_same_outputs, run_model

SCALED = """g (float[2,3] x, float16[n,3] scale, uint8 shift) => (float[2,3] y) {
    s = Cast<to=1>(scale)  t = Cast<to=1>(shift)  m = Mul(x, s)  y = Add(m, t) }"""
X = np.arange(6, dtype=np.float32).reshape(2, 3)


def test_inputs_become_constants_of_their_own_type(tmp_path):
    model = onnxgraph.load(parsed(tmp_path / "m.onnx", SCALED))
    model.graph.set_constant("scale", [[0.5, 2, 4]])
    model.graph.set_constant("shift", 7)
    model.save(tmp_path / "out.onnx")
    assert names(checked(tmp_path / "out.onnx").graph.input) == ["x"]
    np.testing.assert_array_equal(run_model(tmp_path / "out.onnx", X)["y"], X * [0.5, 2, 4] + 7)


@pytest.mark.parametrize(
    ("value", "data", "message"),
    [
        ("shift", 256, "cannot hold 256"),
        ("shift", 1.5, "cannot hold 1.5"),
        ("shift", [1], "rank"),
        ("scale", [[1e6, 1, 1]], "cannot hold"),
        ("scale", [[1, 1]], "axis 1"),
        ("m", 1, "neither"),
    ],
)
def test_what_does_not_fit_changes_nothing(tmp_path, value, data, message):
    path = parsed(tmp_path / "m.onnx", SCALED)
    model = onnxgraph.load(path)
    with pytest.raises(onnxgraph.GraphError, match=message):
        model.graph.set_constant(value, data)
    assert model.to_bytes() == path.read_bytes()


@pytest.mark.parametrize("case", ["default_input", "ir3_weights_as_inputs"])
def test_freezing_takes_weights_off_the_inputs(tmp_path, case):
    path = CASES / f"{case}.onnx"
    before = onnx.load(path).graph
    defaults = set(names(before.initializer)) & set(names(before.input))
    model = onnxgraph.load(path)
    assert model.freeze_defaults() == len(defaults) > 0
    model.save(tmp_path / "out.onnx")
    assert not defaults & set(names(checked(tmp_path / "out.onnx").graph.input))
    assert_same_outputs(tmp_path / "out.onnx", path)


RESHAPED = "g (float[1,12] x) => (float[1,3,4] y) <int64[3] s = {1,3,4}> { y = Reshape(x, s) }"


@pytest.mark.parametrize(
    ("text", "dims"), [("1,6,2", [1, 6, 2]), ("[2, -1]", [2, 6]), ("-1", [12])]
)
def test_a_new_target_gives_the_output_a_new_shape(tmp_path, text, dims):
    out, x = tmp_path / "out.onnx", np.arange(12, dtype=np.float32).reshape(1, 12)
    tool("edit", parsed(tmp_path / "m.onnx", RESHAPED), out, "--set-constant", f"s={text}")
    assert shape(checked(out).graph.output[0]) == dims
    np.testing.assert_array_equal(run_model(out, x)["y"], x.reshape(dims))


@pytest.mark.parametrize(
    ("text", "message"),
    [("s=1,5,2", "Reshape"), ("s=1.5,8", "cannot hold"), ("s=@none.npy", "cannot open")],
)
def test_the_command_refuses_a_constant_that_cannot_run(tmp_path, text, message):
    path, out = parsed(tmp_path / "m.onnx", RESHAPED), tmp_path / "out.onnx"
    assert message in tool("edit", path, out, "--set-constant", text, status=1).stderr
    assert not out.exists()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f8", ">f4", "<f2", ">i2", "u1", "?"])
def test_an_input_takes_what_numpy_saved(tmp_path, dtype, order):
    scale, out = np.array([[1, 0, 4], [2, 3, 0]], dtype, order=order), tmp_path / "out.onnx"
    np.save(tmp_path / "a.npy", scale)
    path = parsed(tmp_path / "m.onnx", SCALED)
    tool("edit", path, out, "--set-constant", f"scale=@{tmp_path / 'a.npy'},shift=7")
    assert names(checked(out).graph.input) == ["x"]
    np.testing.assert_array_equal(run_model(out, X)["y"], X * scale + 7)


def test_a_damaged_array_is_refused_by_name(tmp_path):
    path, array = parsed(tmp_path / "m.onnx", SCALED), tmp_path / "a.npy"
    np.save(array, X)
    whole = array.read_bytes()
    damaged = [whole[:size] for size in (0, 7, 40, len(whole) - 1)]
    damaged += [whole.replace(b"<f4", b"<U1"), whole.replace(b"(2, 3)", b"(2,-3)")]
    for content in damaged:
        array.write_bytes(content)
        option = f"--set-constant=scale=@{array}"
        assert "a.npy" in tool("edit", path, tmp_path / "out.onnx", option, status=1).stderr


def test_one_number_fills_an_input_whose_shape_is_known(tmp_path):
    path, out = parsed(tmp_path / "m.onnx", SCALED), tmp_path / "out.onnx"
    assert "open" in tool("edit", path, out, "--set-constant", "s*=2", status=1).stderr
    tool("edit", path, out, "--dim", "n=2", "--set-constant", "s*=2")
    np.testing.assert_array_equal(run_model(out, X)["y"], X * 2 + 2)


@pytest.mark.parametrize(
    "text", ["[[1, 2, 3],\r\n [4, 5, 6]]", "((1,2,3), (4,5,6))", "1\t2\t3\r\n4\t5\t6\r\n"]
)
def test_numbers_as_they_are_pasted(tmp_path, text):
    path, out = parsed(tmp_path / "m.onnx", SCALED), tmp_path / "out.onnx"
    tool("edit", path, out, "--set-constant", f"scale={text}", "--set-constant", "shift=0")
    np.testing.assert_array_equal(run_model(out, X)["y"], X * (X + 1))


@pytest.mark.parametrize(
    ("text", "status", "message"),
    [
        ("[[1,2],[3,4],[5,6]]", 1, "axis 1"),
        ("[[1,2],[3,4,5,6]]", 2, "rows"),
        ("[1,2,[3]]", 2, "rows"),
        ("[1,2,3", 2, "rows"),
        ("[" * 99 + "1" + "]" * 99, 2, "rows"),
    ],
)
def test_a_list_of_lists_is_not_reshaped(tmp_path, text, status, message):
    path, option = parsed(tmp_path / "m.onnx", SCALED), f"--set-constant=scale={text}"
    assert message in tool("edit", path, path, option, status=status).stderr


def test_simplify_hints_at_freezing_only_where_it_helps(tmp_path):
    text = "g (float[2,3] x, float[3] w) => (float[2,3] y) <float[3] w = {1,2,3}> { %s }"
    path, out = parsed(tmp_path / "m.onnx", text % "n = Neg(w) y = Add(x, n)"), tmp_path / "o.onnx"
    assert "--freeze-defaults" in tool("simplify", path, out).stderr
    assert "--freeze-defaults" not in tool("simplify", path, out, "--freeze-defaults").stderr
    assert [node.op_type for node in checked(out).graph.node] == ["Add"]
    np.testing.assert_array_equal(run_model(out, X)["y"], X - [1, 2, 3])
    parsed(path, text % "y = Add(x, w)")
    assert "--freeze-defaults" not in tool("simplify", path, out).stderr
    tool("edit", path, out, "--freeze-defaults")
    assert names(checked(out).graph.input) == ["x"]
