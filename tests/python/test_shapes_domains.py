"""Inference of ai.onnx.ml and com.microsoft, judged by ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import defs, parser
from onnxruntime.quantization import (
    CalibrationDataReader,
    QuantFormat,
    quantize_dynamic,
    quantize_static,
)

import onnxgraph
from cli_support import save, tool
from shape_oracle import (
    disagreements,
    fully_typed,
    infer,
    runtime_shapes,
    shapes_of,
    without_shapes,
)
from support import MODELS, random_feeds, run_model


def parse(text, ml=3):
    imports = f'"": 17, "ai.onnx.ml": {ml}, "com.microsoft": 1'
    text = text.replace("ml.", "ai.onnx.ml.").replace("ms.", "com.microsoft.")
    return parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]> g {text}")


def assert_typed_everywhere(source, feeds):
    model = infer(without_shapes(source))
    values = {value for node in model.graph.node for value in node.output if value}
    assert values <= fully_typed(model.graph)
    assert not disagreements(model, feeds, runtime_shapes(model, feeds))
    assert onnxgraph.from_onnx(model).check(strict=True) == []
    return model


STUMP = """nodes_treeids=[0], nodes_nodeids=[0], nodes_featureids=[0], nodes_modes=["LEAF"],
    nodes_values=[0.0], nodes_truenodeids=[0], nodes_falsenodeids=[0]"""
ROWS = "(float[n,2] x) => (y)"
BYTES = "(uint8[n,4,4,2] x) => (y) <float s = {0.1}, uint8 z = {9}, bool c = {1}>"
# The operator, the shape of its last output, and a model.
CASES = {
    "ArrayFeatureExtractor": (
        ["n", 3],
        ROWS + "<int64[3] i = {0,1,0}> { y = ml.ArrayFeatureExtractor(x, i) }",
    ),
    "Binarizer": (["n", 2], ROWS + "{ y = ml.Binarizer(x) }"),
    "CastMap": (
        [1, 4],
        '(map(int64, float) x) => (y) { y = ml.CastMap<map_form="SPARSE", max_map=4>(x) }',
    ),
    "CategoryMapper": (
        ["n"],
        '(int64[n] x) => (y) { y = ml.CategoryMapper<cats_int64s=[1], cats_strings=["a"]>(x) }',
    ),
    "DictVectorizer": (
        [1, 3],
        "(map(int64, float) x) => (y) { y = ml.DictVectorizer<int64_vocabulary=[1,2,3]>(x) }",
    ),
    "FeatureVectorizer": (
        ["n", 5],
        ROWS + "{ y = ml.FeatureVectorizer<inputdimensions=[2,3]>(x, x) }",
    ),
    "Imputer": (["n", 2], ROWS + "{ y = ml.Imputer<imputed_value_floats=[0.0]>(x) }"),
    "LabelEncoder": (
        ["n", 2],
        ROWS + '{ y = ml.LabelEncoder<keys_floats=[1.0], values_strings=["a"]>(x) }',
    ),
    "LinearClassifier": (
        ["n", 2],
        ROWS
        + """{ l, y = ml.LinearClassifier<classlabels_strings=["a","b"], intercepts=[0.0],
            coefficients=[1.0,2.0]>(x) }""",
    ),
    "LinearRegressor": (
        [1, 2],
        "(float[1] x) => (y) { y = ml.LinearRegressor<coefficients=[1.0,2.0], targets=2>(x) }",
    ),
    "Normalizer": (["n", 2], "(double[n,2] x) => (y) { y = ml.Normalizer(x) }"),
    "OneHotEncoder": (["n", 2, 3], ROWS + "{ y = ml.OneHotEncoder<cats_int64s=[0,1,2]>(x) }"),
    "SVMClassifier": (
        ["n", 2],
        ROWS
        + """{ l, y = ml.SVMClassifier<classlabels_ints=[0,1], coefficients=[1.0,-1.0], rho=[0.0],
            kernel_params=[1.0,0.0,1.0], support_vectors=[0.0,1.0,1.0,0.0],
            vectors_per_class=[1,1]>(x) }""",
    ),
    "SVMRegressor": (
        ["n", 1],
        ROWS
        + """{ y = ml.SVMRegressor<coefficients=[1.0,1.0], rho=[0.0],
            kernel_params=[1.0,0.0,1.0]>(x) }""",
    ),
    "Scaler": (
        ["n", 2],
        "(int64[n,2] x) => (y) { y = ml.Scaler<offset=[0.0], scale=[2.0]>(x) }",
    ),
    "TreeEnsembleClassifier": (
        ["n", 3],
        f"""{ROWS} {{ l, y = ml.TreeEnsembleClassifier<{STUMP}, class_treeids=[0], class_ids=[0],
            class_nodeids=[0], class_weights=[1.0], classlabels_int64s=[0,1,2]>(x) }}""",
    ),
    "TreeEnsembleRegressor": (
        ["n", 2],
        f"""{ROWS} {{ y = ml.TreeEnsembleRegressor<{STUMP}, target_treeids=[0], target_ids=[0],
            target_nodeids=[0], target_weights=[1.0], n_targets=2>(x) }}""",
    ),
    "CDist": (["n", "n"], ROWS + "{ y = ms.CDist(x, x) }"),
    "DynamicTimeWarping": ([2, None], ROWS + "{ y = ms.DynamicTimeWarping(x) }"),
    "MatMulBnb4": (
        ["n", 3],
        """(float[n,16] x, uint8[24] w, float[3] s) => (y)
            { y = ms.MatMulBnb4<K=16, N=3, block_size=16, quant_type=1>(x, w, s) }""",
    ),
    "MoE": (
        ["n", 4],
        """(float[n,4] x, float[n,2] p, float[2,8,4] up, float[2,4,8] down) => (y)
            { y = ms.MoE<k=1>(x, p, up, , down) }""",
    ),
    "MurmurHash3": (["n", 2], ROWS + "{ y = ms.MurmurHash3<positive=0>(x) }"),
    "NhwcMaxPool": (["n", 3, 2, 2], BYTES + "{ y = ms.NhwcMaxPool<kernel_shape=[2,3]>(x) }"),
    "QLinearAveragePool": (
        ["n", 3, 2, 2],
        BYTES + "{ y = ms.QLinearAveragePool<kernel_shape=[2,3], channels_last=1>(x, s, z, s, z) }",
    ),
    "QLinearConcat": (
        ["n", 8, 4, 2],
        BYTES + "{ y = ms.QLinearConcat<axis=1>(s, z, x, s, z, x, s, z) }",
    ),
    "QLinearWhere": (
        ["n", 4, 4, 2],
        BYTES + "{ y = ms.QLinearWhere(c, z, s, z, x, s, z, s, z) }",
    ),
    "UnfoldTensor": (
        ["n", 3, 3],
        "(float[n,8] x) => (y) { y = ms.UnfoldTensor<size=3, step=2>(x) }",
    ),
}


@pytest.mark.parametrize("op_type", CASES)
def test_an_operator(op_type):
    expected, text = CASES[op_type]
    source = parse(text)
    feeds = {"x": {1: 0.5}} if text.startswith("(map") else random_feeds(source, 3)
    assert shapes_of(assert_typed_everywhere(source, feeds).graph)["y"] == expected


def test_all_of_classical_learning_has_a_case():
    known = {schema.name for schema in defs.get_all_schemas() if schema.domain == "ai.onnx.ml"}
    # The first is among ONNX's node tests, and the second is below.
    assert known - set(CASES) == {"TreeEnsemble", "ZipMap"}


def test_an_operator_without_a_rule_gets_the_type_that_its_schema_gives():
    (output,) = infer(parse("(float[4,2] x) => (y) { y = ms.ComplexMul(x, x) }")).graph.output
    assert output.type.tensor_type.elem_type == onnx.TensorProto.FLOAT


@pytest.mark.parametrize("value", ["label", "raw", "chances", "table"])
def test_a_cut_in_a_classifier_is_valid(value, tmp_path):
    source = parse("""(float[n,2] x) => (float[n,2] y) {
        label, raw = ml.LinearClassifier<classlabels_ints=[0, 1], intercepts=[0.1, -0.1],
            coefficients=[1.0, 2.0, -1.0, 0.5]>(x)
        chances = ml.Normalizer<norm="L1">(raw)
        table = ml.ZipMap<classlabels_int64s=[0, 1]>(chances)  y = Neg(chances) }""")
    out = tmp_path / "out.onnx"
    tool("extract", save(tmp_path / "in.onnx", source), out, "--outputs", value)
    onnx.checker.check_model(out, full_check=True)
    assert len(run_model(out, {"x": np.ones((3, 2), np.float32)})[value]) == 3


class OneSample(CalibrationDataReader):
    def __init__(self, feeds):
        self.rest = iter([feeds])

    def get_next(self):
        return next(self.rest, None)


@pytest.mark.parametrize("name, static", [("bert", False), ("shiftvit", True)])
def test_a_quantized_model_is_typed_everywhere(name, static, tmp_path):
    source, out = onnx.load(MODELS / f"{name}.onnx"), tmp_path / "out.onnx"
    feeds = random_feeds(source)
    if static:
        quantize_static(source, out, OneSample(feeds), QuantFormat.QOperator)
    else:
        quantize_dynamic(source, out)
    model = assert_typed_everywhere(onnx.load(out), feeds)
    assert {"QLinearAdd", "MatMulInteger"} & {node.op_type for node in model.graph.node}
