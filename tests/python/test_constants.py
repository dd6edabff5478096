"""Setting constants, and freezing inputs. ONNX Runtime says what the result computes."""

import numpy as np
import onnx
import pytest

import onnxgraph
from cli_support import checked, names, parsed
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
