"""Transforms of large weights, against numpy; and what they read, which Linux counts."""

import re
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import onnxgraph
from cli_support import tool
from conversions import from_text

WEIGHT = np.random.default_rng(0).standard_normal((1536, 1024)).astype(np.float32)
HALVES = np.arange(1 << 16, dtype=np.uint16)


def with_weight(path, weight, body, constants=""):
    """`body` derives `v` from `w`. Only an index is fed, so that `v` stays a weight."""
    model = from_text(21, f"(int64 i) => (y) <{constants}> {{ {body}  y = Gather(v, i) }}")
    model.graph.initializer.append(numpy_helper.from_array(weight, "w"))
    onnx.save(onnx.shape_inference.infer_shapes(model), path)
    return path


def bytes_read():
    return int(re.search(r"rchar: (\d+)", Path("/proc/self/io").read_text())[1])


def folded(path, **options):
    model = onnxgraph.load(path)
    model.simplify(max_growth=1 << 30)
    model.save(path.with_name("folded.onnx"), **options)
    return path.with_name("folded.onnx")


def the_weight(path):
    (tensor,) = onnx.load(path).graph.initializer
    return numpy_helper.to_array(tensor)


STACKS = {
    "transpose": ("v = Transpose(w)", "", WEIGHT.T),
    "there and back": (
        "t = Transpose(w)  m = Mul(t, k)  v = Transpose(m)",
        "float k = {0.3}",
        WEIGHT * np.float32(0.3),
    ),
    "heads": (
        "r = Reshape(w, s)  t = Transpose<perm=[2,1,0]>(r)  v = Cast<to=10>(t)",
        "int64[3] s = {12, 128, 1024}",
        WEIGHT.reshape(12, 128, 1024).T.astype(np.float16),
    ),
    "cut and joined": (
        """t = Transpose(w)  a, b, c = Split<axis=1, num_outputs=3>(t)
        v = Concat<axis=0>(c, a, b)""",
        "",
        np.concatenate([WEIGHT[1024:].T, WEIGHT[:512].T, WEIGHT[512:1024].T]),
    ),
}


@pytest.mark.parametrize("name", STACKS)
def test_a_stack_reads_each_byte_about_once(tmp_path, name):
    body, constants, expected = STACKS[name]
    source = with_weight(tmp_path / "in.onnx", WEIGHT, body, constants)
    before = bytes_read()
    result = folded(source)
    assert bytes_read() - before < 1.2 * WEIGHT.nbytes
    np.testing.assert_array_equal(the_weight(result), expected)


@pytest.mark.parametrize("narrow", [np.float16, ml_dtypes.bfloat16])
def test_casts_round_as_numpy_does(tmp_path, narrow):
    halves = HALVES.view(narrow)
    code = helper.np_dtype_to_tensor_dtype(halves.dtype)
    with np.errstate(all="ignore"):
        exact = halves.astype(np.float32)
        finite = np.sort(exact[np.isfinite(exact)]).astype(np.float64)
        ties = np.append((finite[1:] + finite[:-1]) / 2, 65520).astype(np.float32)
        singles = np.concatenate([exact, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
        expected = singles.astype(narrow).astype(np.float32)
    widened = with_weight(tmp_path / "in.onnx", halves, "v = Cast<to=1>(w)")
    np.testing.assert_array_equal(the_weight(folded(widened)), exact)
    narrowed = with_weight(tmp_path / "in.onnx", singles, f"v = Cast<to={code}>(w)")
    np.testing.assert_array_equal(the_weight(folded(narrowed)).astype(np.float32), expected)


def test_the_bytes_do_not_depend_on_threads(tmp_path):
    source = with_weight(tmp_path / "in.onnx", np.tile(WEIGHT, (2, 1)), "v = Transpose(w)")
    expected = folded(source, threads=1).read_bytes()
    assert folded(source, threads=5).read_bytes() == expected
    for options in ([], ["--threads", 1], ["--threads", 3]):
        tool("simplify", source, tmp_path / "out.onnx", *options)
        assert (tmp_path / "out.onnx").read_bytes() == expected
    assert "from 1 up" in tool("copy", source, source, "--threads", 0, status=2).stderr
    with pytest.raises(onnxgraph.ArgumentError, match="at least one"):
        folded(source, threads=0)


@pytest.mark.parametrize("place", [0, 700_001, -1])
def test_threads_find_the_one_weight_that_float16_cannot_hold(tmp_path, place):
    weight = np.ones((1024, 1024), np.float32)
    weight.flat[place] = -1e5
    text = "g (float[1,1024] x) => (float[1,1024] y) { t = Tanh(x)  y = MatMul(t, w) }"
    source = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {text}')
    source.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    onnx.save(source, tmp_path / "in.onnx")
    model = onnxgraph.load(tmp_path / "in.onnx")
    model.run_passes(["to-float16"], threads=4)
    assert model.graph.initializers["w"].dtype == np.float32


def test_threads_read_unpacked_floats_once_each(tmp_path):
    def field(number, content):
        size = b"".join(bytes([len(content) >> bit & 127 | 128]) for bit in (0, 7, 14))
        return bytes([number << 3 | 2]) + size + bytes([len(content) >> 21]) + content

    text = "g (float[1,1024] x) => (float[1,1024] y) { t = Tanh(x)  y = MatMul(t, w) }"
    source = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {text}')
    weight = onnx.TensorProto(name="w", data_type=onnx.TensorProto.FLOAT, dims=[1024, 1024])
    entries = (bytes([4 << 3 | 5]) + np.float32(1).tobytes()) * 1024**2
    graph = field(5, weight.SerializeToString() + entries)
    (tmp_path / "in.onnx").write_bytes(source.SerializeToString() + field(7, graph))
    model = onnxgraph.load(tmp_path / "in.onnx")

    def reading(threads):
        before = bytes_read()
        assert model.run_passes(["to-float16"], threads=threads, dry_run=True)
        return bytes_read() - before

    assert reading(2) < 2 * reading(1)
