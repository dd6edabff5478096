"""Saved files are ones that every reader opens."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import onnxgraph
from cli_support import tool
from support import assert_same_outputs

WEIGHT = np.arange(32 * 64, dtype="f").reshape(32, 64)


def model_of(text, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17, "loc": 1]> {text}')
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in weights.items())
    return model


def external_names(path):
    tensors = onnx.load(path, load_external_data=False).graph.initializer
    return [each.name for each in tensors if each.data_location == TensorProto.EXTERNAL]


def through(tmp_path, source, *command, feeds=None, **saving):
    path = tmp_path / "out.onnx"
    onnx.save(onnx.load_from_string(source.SerializeToString()), tmp_path / "in.onnx", **saving)
    tool(command[0], tmp_path / "in.onnx", path, *command[1:])
    onnx.checker.check_model(path, full_check=True)
    onnx.checker.check_model(onnx.load(path))
    assert_same_outputs(path, source, feeds)
    return path


def test_a_data_file_has_one_name(tmp_path):
    source = model_of("g (float[32,64] x) => (float[32,64] y) { y = Add(x, w) }", w=WEIGHT)
    path = through(tmp_path, source, "copy", "--external-data")
    (tmp_path / "w.bin").write_bytes(b"old")
    tool("copy", path, path, "--data-name", "w.bin")
    assert {each.stat().st_nlink for each in tmp_path.iterdir()} == {1}
    assert onnx.load(path).graph.initializer[0].raw_data == WEIGHT.tobytes()


def test_a_data_file_that_has_two_names_is_not_used_again(tmp_path):
    source = model_of("g (float[32,64] x) => (float[32,64] y) { y = Add(x, w) }", w=WEIGHT)
    through(tmp_path, source, "copy", "--external-data")
    (tmp_path / "backup").hardlink_to(tmp_path / "out.onnx.data")
    through(tmp_path, source, "copy", "--external-data")


def test_what_decides_a_shape_stays_inline(tmp_path):
    source = model_of(
        """g (float[32,64] x) => (float[1,1,4,128] y, float[1] o0, float[4] r) {
            s = Add(x, w)  all = Reshape(s, flat)  some = Slice(all, start, end)
            target = Concat<axis=0>(ones, rest)  image = Reshape(some, target)
            y = Resize(image, , scales)  r = Range(low, high, step)
            zeros = ConstantOfShape<value=float[1] {0}>(end)  line = Add(some, zeros) }""",
        w=WEIGHT,
        scales=np.array([1, 1, 2, 2], "f"),
        sizes=np.ones(128, np.int64),
        **{name: np.array(n, "f") for name, n in {"low": 0, "high": 4, "step": 1}.items()},
        **{
            name: np.array(items)
            for name, items in {
                "flat": [-1],
                "start": [0],
                "end": [128],
                "ones": [1, 1],
                "rest": [2, 64],
            }.items()
        },
    )
    source.graph.node.append(
        helper.make_node("Split", ["line", "sizes"], [f"o{i}" for i in range(128)])
    )
    assert external_names(through(tmp_path, source, "copy", "--data-threshold", 1)) == ["w"]


def test_the_condition_of_an_if_stays_inline(tmp_path):
    source = model_of(
        """g (float[32,64] x) => (float[32,64] y) { y = If(c) <
            then_branch = a () => (float[32,64] p) { p = Add(x, w) },
            else_branch = b () => (float[32,64] q) { q = Mul(x, w) }> }""",
        w=WEIGHT,
        c=np.array(True),
    )
    path = tmp_path / "out.onnx"
    onnxgraph.from_onnx(source).save(path, storage="external", data_threshold=0)
    assert list(external_names(path)) == ["w"]


def test_an_initializer_within_a_function_stays_inline(tmp_path):
    source = model_of("""g (float[32,64] x, bool c) => (float[32,64] y) { y = loc.f(x, c) }
        <domain: "loc", opset_import: ["": 17]> f (x, c) => (y) { y = If(c) <
        then_branch = a () => (float[32,64] p) { p = Add(x, w) },
        else_branch = b () => (float[32,64] q) { q = Neg(x) }> }""")
    branch = source.functions[0].node[0].attribute[0].g
    branch.initializer.append(numpy_helper.from_array(WEIGHT, "w"))
    through(tmp_path, source, "copy", "--external-data", feeds={"x": WEIGHT, "c": np.array(True)})


@pytest.mark.parametrize("is_external", [False, True])
@pytest.mark.parametrize("step", ["Transpose(w)", "Gather(w, order)", "Neg(w)"])
def test_a_derived_weight_is_stored_as_its_source_was(tmp_path, step, is_external):
    text = f"g (float[1,1] x) => (float[?,?] y) {{ t = {step}  y = Mul(x, t) }}"
    source = model_of(text, w=WEIGHT, order=np.arange(32)[::-1].copy())
    path = through(
        tmp_path, source, "simplify", save_as_external_data=is_external, location="in.data"
    )
    assert external_names(path) == ["t"] * is_external


def test_a_descriptor_path_gets_the_model_alone(tmp_path):
    source = model_of("g (float[6] x) => (float[6] y) { y = Relu(x) }")
    onnx.save(source, tmp_path / "in.onnx")
    (tmp_path / "out.onnx").write_bytes(bytes(5000))
    for name, status in (("out.onnx", 0), ("in.onnx", 1)):
        with (tmp_path / name).open("r+b") as out:
            target = f"/dev/fd/{out.fileno()}"
            tool("copy", tmp_path / "in.onnx", target, pass_fds=[out.fileno()], status=status)
        assert onnx.load(tmp_path / name) == source


@pytest.mark.parametrize("command", ["copy", "simplify", "optimize --passes to-float16"])
def test_a_descriptor_path_does_not_empty_the_data_file(tmp_path, command):
    text = "g (float[1,1] x) => (float[?,?] y) { t = Transpose(w)  y = Mul(x, t) }"
    source, data = tmp_path / "in.onnx", tmp_path / "in.data"
    weight = np.tile(WEIGHT, (16, 16))  # What is derived from a small one is held in memory.
    onnx.save(model_of(text, w=weight), source, save_as_external_data=True, location=data.name)
    with data.open("r+b") as out:
        target = f"/dev/fd/{out.fileno()}"
        result = tool(*command.split(), source, target, pass_fds=[out.fileno()], status=1)
    assert data.read_bytes() == weight.tobytes()
    assert "the model is read from that file" in result.stderr
