"""`edit` writes no model that its changes have made invalid."""

import pytest

from cli_support import checked, parsed, tool

MODEL = """g (float[1,2,4] x) => (float[1,2,2] y) <int64[2] i = {0, 1}> {
    [pool] p = MaxPool<kernel_shape = [2]>(x) [pick] g = Gather<axis = 2>(p, i)
    [round] r = Cast<to = 7>(g) [back] b = Cast<to = 1>(r) [sum] s = Add(b, g)
    [soft] y = Softmax(s) }"""


@pytest.mark.parametrize(
    ("edit", "node"),
    [
        ("--set-attr=soft:axis=5", "soft"),
        ("--set-attr=pool:strides=1,1", "pool"),
        ("--set-attr=pool:auto_pad=same", "pool"),
        ("--set-attr=round:to=99", "round"),
        ("--set-attr=back:to=10", "sum"),
        ("--remove-node=back", "sum"),
        ("--set-constant=i=0,7", "pick"),
    ],
)
def test_a_new_fault_is_refused_unless_lenient(tmp_path, edit, node):
    path, out = parsed(tmp_path / "m.onnx", MODEL), tmp_path / "out.onnx"
    assert f"'{node}'" in tool("edit", path, out, edit, status=1).stderr
    assert not out.exists()
    assert f"'{node}'" in tool("edit", path, out, edit, "--lenient").stderr
    assert out.exists()


def test_a_faulty_model_is_repaired_in_steps(tmp_path):
    text = MODEL.replace("Softmax", "Softmax<axis = 5>").replace("to = 1", "to = 10")
    path = parsed(tmp_path / "m.onnx", text)
    assert "'soft'" in tool("edit", path, path, "--set-attr=back:to=1").stderr
    assert not tool("edit", path, path, "--set-attr=soft:axis=1").stderr
    checked(path)
