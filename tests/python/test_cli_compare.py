"""The commands `compare` and `calibrate`, and how the C command hands over to them."""

import os
import shutil

import numpy as np
import pytest

import onnxgraph
from cli_support import report, tool
from precision_support import build, norm, outlier, true_error
from support import TOOL, posix_only, run


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    norm("a.onnx"), norm("b.onnx", "float16")
    np.savez("mild.npz", **outlier(9))
    np.savez("wild.npz", **outlier())


@posix_only
def test_the_hand_over_looks_beside_the_command_and_then_on_the_path(tmp_path):
    def install(folder):
        script = tmp_path / folder / "onnxgraph-compare"
        script.parent.mkdir(exist_ok=True)
        script.write_text(f'#!/bin/sh\necho {folder} "$#" "$@"\nexit 7\n')
        script.chmod(0o755)

    def call(program):
        environment = {**os.environ, "PATH": str(tmp_path / "path")}
        result = run(program, "compare", "a b", "--x", check=False, env=environment)
        return result.returncode, result.stdout + result.stderr

    (tmp_path / "beside").mkdir()
    copy = shutil.copy(TOOL, tmp_path / "beside")
    status, message = call(copy)
    assert status == 2 and "pip install 'onnxgraph[compare]'" in message
    install("path")
    assert call(copy) == (7, "path 2 a b --x\n")
    install("beside")
    (tmp_path / "link").symlink_to(copy)
    assert call(copy) == call(tmp_path / "link") == (7, "beside 2 a b --x\n")


def test_compare_names_the_node_and_the_sample():
    assert "agree within 0.02" in tool("compare", "a.onnx", "b.onnx", "--inputs", "mild.npz").stdout
    both = "--inputs", "mild.npz", "--inputs", "wild.npz"
    text = tool("compare", "a.onnx", "b.onnx", *both, status=1).stdout
    for part in "most on wild.npz", "a.onnx: Mul SQUARE", "b.onnx: Mul SQUARE", "1 infinite":
        assert part in text
    tool("compare", "a.onnx", "b.onnx", *both, "--tolerance", "150%")


def test_the_json_of_compare_has_every_node():
    found = report("compare", "a.onnx", "b.onnx", "--inputs", "wild.npz", status=1)
    assert found["outputs"][0]["relative"] == 1 and not found["agrees"]
    assert found["parting"] == found["nodes"][1] and found["parting"]["relative"] is None
    assert found["parting"]["second"]["outputs"][0]["infinities"] == 1
    found = report("compare", "a.onnx", "a.onnx", "--dim", "n=5")
    assert found["random_inputs"] == ["x: float32[5, 16]"] and found["parting"] is None
    assert [each["relative"] for each in found["nodes"]] == [0] * 6


@pytest.mark.parametrize("command", [("compare", "c.onnx"), ("calibrate",)])
@pytest.mark.parametrize(("count", "shown"), [(6, 6), (63, 5)])
def test_many_random_inputs_are_cut_short(command, count, shown):
    names = [f"x{index}" for index in range(count)]
    inputs = ", ".join(f"float[2] {name}" for name in names)
    build("c.onnx", f"g ({inputs}) => (float[2] y) {{ y = Max({', '.join(names)}) }}")
    lines = tool(*command, "c.onnx").stdout.splitlines()
    expected = [f"  {name}: float32[2]" for name in names[:shown]]
    expected += [f"  and {count - shown} more"] * (shown < count)
    assert lines[: len(expected) + 1] == ["Random inputs:", *expected]
    assert not lines[len(expected) + 1].startswith(" ")


def test_refused_random_inputs_are_explained():
    text = "g (float[n] x) => (float[3,2] y) { y = Reshape(x, to) }"
    build("c.onnx", text, to=np.array([3, 2], "i8"))
    message = tool("compare", "c.onnx", "c.onnx", status=2).stderr
    for part in "x: float32[2]", "n=2", "--dim", "--inputs":
        assert part in message
    tool("compare", "c.onnx", "c.onnx", "--dim", "n=6")


def test_the_keep_file_mends_the_conversion():
    text = (
        "g (float[2,16] x) => (float[2,16] y) { up = Mul(x, k)  down = Div(up, k)  y = Abs(down) }"
    )
    build("c.onnx", text, k=np.array(1000, "f"))
    found = report("calibrate", "c.onnx", "--inputs", "wild.npz", "--keep-file", "keep.cfg")
    with open("keep.cfg", "rb") as file:
        assert file.read() == b"UP\nDOWN\n"
    assert found["keep"] == ["UP", "DOWN"] and found["nodes"][0]["outputs"][0]["high"] == 400_000
    assert [each["kept"] and each["kept"]["reason"] for each in found["nodes"]] == [
        "overflow",
        "overflow",
        None,
    ]
    for options, status in ([], 1), (["--keep-nodes-file", "keep.cfg"], 0):
        tool("optimize", "c.onnx", "half.onnx", "--passes", "to-float16", *options)
        tool("compare", "c.onnx", "half.onnx", "--inputs", "wild.npz", status=status)
        assert (true_error("c.onnx", "half.onnx", outlier()) < 0.02) == (status == 0)


def test_no_list_gives_1_and_no_file():
    build("c.onnx", "g (float[64] x) => (float[64] y) { y = Tanh(x) }")
    result = tool("calibrate", "c.onnx", "--tolerance", "0", "--keep-file", "keep.cfg", status=1)
    assert "No list" in result.stdout and not os.path.exists("keep.cfg")


def test_a_name_cannot_steer_the_terminal():
    model = onnxgraph.load("b.onnx")
    model.graph.get_prev_node("square").name = "\x1b[2J"
    model.save("b.onnx")
    text = tool("compare", "a.onnx", "b.onnx", "--inputs", "wild.npz", status=1).stdout
    assert "\x1b" not in text and "\\x1b[2J" in text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare a.onnx", "required: B"),
        ("compare - -", "only one model"),
        ("compare a.onnx absent.onnx", "absent.onnx"),
        ("compare a.onnx mild.npz", "mild.npz"),
        ("compare a.onnx b.onnx --inputs absent.npz", "absent.npz"),
        ("compare a.onnx b.onnx --inputs a.onnx", "numpy.savez"),
        ("compare a.onnx b.onnx --inputs other.npz", "no input is named 'z'"),
        ("compare a.onnx b.onnx --inputs narrow.npz", "narrow.npz"),
        ("compare a.onnx b.onnx --dim m=3", "no dimension is named 'm'"),
        ("compare a.onnx b.onnx --tolerance nan", "from 0 up"),
        ("calibrate a.onnx --keep-file a.onnx", "would overwrite"),
        ("calibrate a.onnx --keep-file absent/keep.cfg", "cannot write"),
    ],
)
def test_trouble_gives_2_and_a_message(line, message):
    np.savez("other.npz", z=1)
    np.savez("narrow.npz", x=np.ones((2, 3)))
    result = tool(*line.split(), status=2, input="")
    assert message in result.stderr and "Traceback" not in result.stderr and not result.stdout
