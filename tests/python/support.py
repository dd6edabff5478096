"""What the tests share: paths, running a program, and ONNX Runtime as the oracle."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("OG_BUILD_DIR", "build")
EXAMPLES = BUILD / "examples"
TOOL = BUILD / "lib" / "cli" / "onnxgraph"
LIBRARY = BUILD / "lib" / ("libonnxgraph.dylib" if sys.platform == "darwin" else "libonnxgraph.so")
if sys.platform == "win32":
    TOOL = Path(sysconfig.get_path("scripts"), "onnxgraph.exe")
    LIBRARY = Path(sysconfig.get_path("purelib"), "_onnxgraph", "libonnxgraph-1.dll")
MODELS = ROOT / "tests" / "data" / "models"
CASES = ROOT / "tests" / "data" / "cases"
ONNX_TESTDATA = Path("/usr/share/libonnx-testdata")

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="the test itself needs POSIX")


def run(*command, check=True, text=True, timeout=300, **options):
    """Run a program and capture its output. It must not crash and, with `check`, must succeed."""
    words = [str(word) for word in command]
    if sys.platform == "win32" and words[0] in ("dot", "gvpr") and not shutil.which("dot"):
        pytest.skip("the rest needs Graphviz")
    result = subprocess.run(
        words, capture_output=True, text=text, timeout=timeout, check=False, **options
    )
    report = f"{' '.join(words)} gave {result.returncode}:\n{result.stdout}\n{result.stderr}"
    assert result.returncode >= 0, report
    assert not check or result.returncode == 0, report
    return result


def run_failing(*command, **options):
    """Run a program that must refuse, and return what it says on standard error."""
    result = run(*command, check=False, **options)
    assert result.returncode != 0, f"it succeeded:\n{result.stdout}"
    assert result.stderr, "it failed without saying why"
    return result.stderr


def session(model):
    """Load a path, bytes or ModelProto into ONNX Runtime with its optimizations off."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    if isinstance(model, onnx.ModelProto):
        model = model.SerializeToString()
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def run_model(model, feeds):
    """Return the outputs by name. `feeds` is a dict, or the array for a model's only input."""
    loaded = session(model)
    if not isinstance(feeds, dict):
        (only,) = loaded.get_inputs()
        feeds = {only.name: feeds}
    names = [output.name for output in loaded.get_outputs()]
    return dict(zip(names, loaded.run(None, feeds), strict=True))


def random_feeds(model, symbol_size=2, seed=0):
    """Make seeded values for the required tensor inputs. Integers are 1 or 2."""
    if not isinstance(model, onnx.ModelProto):
        model = onnx.load(model, load_external_data=False)
    random = np.random.default_rng(seed)
    defaults = {tensor.name for tensor in model.graph.initializer}
    feeds = {}
    for value in model.graph.input:
        if value.name in defaults:
            continue
        tensor = value.type.tensor_type
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        shape = [d.dim_value if d.HasField("dim_value") else symbol_size for d in tensor.shape.dim]
        if dtype.kind == "b":
            values = random.integers(0, 2, shape)
        elif dtype.kind in "iu":
            values = random.integers(1, 3, shape)
        else:
            values = random.standard_normal(shape)
        feeds[value.name] = np.asarray(values).astype(dtype)
    return feeds


def assert_close(actual, expected, tolerance=1e-5):
    """Compare arrays, or lists or dicts of them: floats within `tolerance` of the largest value."""
    if isinstance(expected, dict):
        assert list(actual) == list(expected)
        assert_close(list(actual.values()), list(expected.values()), tolerance)
    elif isinstance(expected, list):
        for one, other in zip(actual, expected, strict=True):
            assert_close(one, other, tolerance)
    elif expected is None:
        assert actual is None
    else:
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        if expected.dtype.kind == "f":
            largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
            np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * largest)
        else:
            np.testing.assert_array_equal(actual, expected)


def assert_same_outputs(model, reference, feeds=None, tolerance=1e-5):
    """Both models give the same outputs, under the same names and in the same order."""
    if feeds is None:
        feeds = random_feeds(reference)
    assert_close(run_model(model, feeds), run_model(reference, feeds), tolerance)
