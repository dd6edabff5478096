"""Small models for the tests of `compare` and `calibrate`, and the oracle that really rounds."""

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator


def floats(*shape, scale=1.0):
    return (np.random.default_rng(shape).standard_normal(shape) * scale).astype(np.float32)


def build(path, text, opset=17, **weights):
    """Save a model in ONNX's text format. Each node is named for its output, in capitals."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>'
    model = onnx.parser.parse_model(header + text)
    for node in model.graph.node:
        node.name = node.output[0].upper()
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in weights.items())
    onnx.save(model, path)
    return path


def norm(path, dtype="float"):
    """A spelled-out RMS norm, whose square overflows in float16 from 256 up."""
    text = f"""g (float[n,16] x) => (float[n,16] y) {{
        narrow = Cast<to={onnx.TensorProto.DataType.Value(dtype.upper())}>(x)
        square = Mul(narrow, narrow)  mean = ReduceMean<axes=[-1]>(square)  root = Sqrt(mean)
        normed = Div(narrow, root)  y = Cast<to=1>(normed) }}"""
    return build(path, text)


def outlier(size=400):
    x = floats(2, 16)
    x[0, 3] = size
    return {"x": x}


def true_outputs(model, feeds):
    proto = model if isinstance(model, onnx.ModelProto) else onnx.load(model)
    with np.errstate(all="ignore"):
        return ReferenceEvaluator(proto).run(None, feeds)


def true_error(first, second, feeds):
    """The relative error of the first output, by onnx.reference."""
    expected, actual = (true_outputs(each, feeds)[0].astype(np.float64) for each in (first, second))
    return np.abs(actual - expected).max() / np.abs(expected).max()
