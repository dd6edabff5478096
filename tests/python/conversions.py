"""What the tests of to-float16, raise-opset and convert share."""

from collections import defaultdict

import onnx
from onnx import defs, numpy_helper, parser, shape_inference
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

import onnxgraph
from support import ONNX_TESTDATA, run_model

SCHEMAS = defaultdict(list)
for schema in sorted(defs.get_all_schemas_with_history(), key=lambda item: item.since_version):
    if schema.domain == "":
        SCHEMAS[schema.name].append(schema)

RANDOM_OPERATORS = {"Bernoulli", "RandomUniformLike"}


def converted(model, name, **options):
    loaded = onnxgraph.from_onnx(model)
    loaded.run_passes([name], **options)
    return onnx.load_from_string(loaded.to_bytes())


def fitted(model, **target):
    """What `Model.convert` makes of it, which must pass the checker."""
    loaded = onnxgraph.from_onnx(model)
    loaded.convert(**target)
    result = onnx.load_from_string(loaded.to_bytes())
    onnx.checker.check_model(result, full_check=True)
    return result


def from_text(opset, graph, functions=""):
    """Outputs without a type get the one that onnx infers."""
    header = f'<ir_version: 8, opset_import: ["": {opset}, "local": 1]>'
    model = parser.parse_model(f"{header} main {graph} {functions}")
    inferred = shape_inference.infer_shapes(model)
    for output, known in zip(model.graph.output, inferred.graph.output, strict=True):
        output.type.CopyFrom(known.type)
    return model


def one(opset, statement, inputs="float[2,3,4,5] x", outputs="y", constants=""):
    """A model whose outputs get the types that onnx infers, unless they are given."""
    return from_text(opset, f"({inputs}) => ({outputs}) <{constants}> {{ {statement} }}")


def runs(model, feeds):
    """The outputs, or None if ONNX Runtime cannot compute them or they are random."""
    is_random = any(
        node.op_type in RANDOM_OPERATORS or (node.op_type == "Dropout" and len(node.input) == 3)
        for node in model.graph.node
    )
    try:
        return None if is_random else run_model(model, feeds)
    except (runtime.Fail, runtime.NotImplemented, runtime.InvalidArgument, RuntimeError):
        return None


def read_value(path, kind):
    message, convert = {
        "tensor_type": (onnx.TensorProto, numpy_helper.to_array),
        "sequence_type": (onnx.SequenceProto, numpy_helper.to_list),
        "optional_type": (onnx.OptionalProto, numpy_helper.to_optional),
    }[kind]
    return convert(message.FromString(path.read_bytes()))


def node_cases():
    """The name, model and inputs of each of ONNX's node tests that passes today's checker."""
    for path in sorted(ONNX_TESTDATA.glob("**/node/*/model.onnx")):
        model = onnx.load(path)
        try:
            onnx.checker.check_model(model, full_check=True)
        except (onnx.checker.ValidationError, shape_inference.InferenceError):
            continue
        data = path.parent / "test_data_set_0"
        feeds = {
            value.name: read_value(data / f"input_{index}.pb", value.type.WhichOneof("value"))
            for index, value in enumerate(model.graph.input)
        }
        yield path.parent.name, model, feeds
