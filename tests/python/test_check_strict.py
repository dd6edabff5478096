"""The strict check, judged by onnx.checker and ONNX Runtime."""

import json
import re
from collections import Counter

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser

import onnxgraph
from cli_support import save, tool
from onnxgraph import FaultKind
from shape_oracle import node_tests
from slips import SLIPS, checker_refusal, slipped
from support import MODELS, ONNX_TESTDATA, ROOT, random_feeds, run_model


def parse(text, opset=17, imports=""):
    return parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}{imports}]> g {text}')


def findings(model):
    """The faults and the warnings."""
    warnings = []
    return onnxgraph.from_onnx(model).check(strict=True, on_warning=warnings.append), warnings


def test_slips_in_node_tests_are_found_and_the_tests_themselves_pass():
    found, missed = Counter(), []
    for index, case in enumerate(node_tests()):
        assert findings(case.model) == ([], []), case.name
        for kind, model in slipped(case.name, case.model, 0) if index % 12 == 0 else []:
            if checker_refusal(model):
                found[kind] += 1
                missed += [] if findings(model)[0] else [(case.name, kind)]
    assert len(found) == len(SLIPS) and found.total() > 1000
    assert len(missed) <= 0.01 * found.total(), missed


def test_stored_models_pass_if_the_checker_passes_them():
    paths = [*MODELS.glob("*.onnx"), *ONNX_TESTDATA.rglob("model.onnx")]
    refused = [path for path in paths if onnxgraph.load(path).check(strict=True)]
    assert len(paths) > 1000 and MODELS / "tood.onnx" in refused
    assert [path for path in refused if not checker_refusal(path)] == []


IMAGE = "float[1,2,4,4] x"
FAULTS = {
    "operator: Gelu 'y' is not in opset 17; that needs opset 20": (
        "(float[2] x) => (float[2] y) { y = Gelu(x) }"
    ),
    "operator: Sofmax 'y' is not an operator of ai.onnx; did you mean 'Softmax'": (
        "(float[2] x) => (float[2] y) { y = Sofmax(x) }"
    ),
    "operator: Upsample 'y' is not in opset 17; the last that has it is opset 9": (
        "(float[2] x, float[1] s) => (float[2] y) { y = Upsample(x, s) }"
    ),
    "ports: ReduceMax 'y' has 2 inputs, but takes 1; that needs opset 18": (
        "(float[2] x, int64[1] a) => (float[1] y) { y = ReduceMax(x, a) }"
    ),
    "attribute: Softmax 'y' has no attribute 'axsi'; did you mean 'axis'": (
        "(float[2] x) => (float[2] y) { y = Softmax<axsi=0>(x) }"
    ),
    "attribute: Elu 'y' has an integer as 'alpha', but takes a float": (
        "(float[2] x) => (float[2] y) { y = Elu<alpha=1>(x) }"
    ),
    "attribute: Concat 'y' lacks its required attribute 'axis'": (
        "(float[2] x) => (float[4] y) { y = Concat(x, x) }"
    ),
    "attribute: Resize 'y': 'mode' is 'bilinear', but must be 'nearest', 'linear' or 'cubic'": (
        '(float[2] x) => (float[4] y) <float[1] s = {2}> { y = Resize<mode="bilinear">(x, , s) }'
    ),
    "attribute: MaxPool 'y': 'pads' has length 2, but must have length 4": (
        f"({IMAGE}) => (float[1,2,?,?] y) {{ y = MaxPool<kernel_shape=[2,2], pads=[1,1]>(x) }}"
    ),
    "type: Add 'y' has float at input 0 ('x') and float16 at input 1 ('b')": (
        "(float[2] x, float16[2] b) => (float[2] y) { y = Add(x, b) }"
    ),
    "type: If 'y': output 0 is float[2] on one path and int64[1] on another": """
        (float[2] x, bool c) => (float[2] y) { y = If(c) <
            then_branch = a () => (p) { p = Neg(x) }, else_branch = b () => (q) { q = Shape(x) }> }
    """,
    "attribute: Einsum 'y': the equation 'ij->ik' gives 'k', which no input has": (
        '(float[2,3] x) => (float[2,3] y) { y = Einsum<equation = "ij->ik">(x) }'
    ),
    "shape: Conv 'y': input 2 ('b') is float[2], but must be [3]": (
        f"({IMAGE}, float[3,2,1,1] w, float[2] b) => (float[1,3,4,4] y) {{ y = Conv(x, w, b) }}"
    ),
    "shape: Gemm 'y': input 2 ('x') is float[2,3], but must broadcast to [2,4]": (
        "(float[2,3] x, float[3,4] w) => (float[2,4] y) { y = Gemm(x, w, x) }"
    ),
    "shape: BatchNormalization 'y': input 4 ('v') is float[3], but must be [2]": (
        f"({IMAGE}, float[2] s, float[3] v) => (float[1,2,4,4] y)"
        "{ y = BatchNormalization(x, s, s, s, v) }"
    ),
    "shape: LSTM 'y': input 2 ('w') is float[1,8,3], but must be [1,8,2]": (
        "(float[5,1,3] x, float[1,8,3] w) => (float[5,1,1,2] y){ y = LSTM<hidden_size=2>(x, w, w) }"
    ),
    "shape: Gather 'y': index 2 is out of range": (
        "(float[2] x) => (float y) <int64 i = {2}> { y = Gather(x, i) }"
    ),
    "shape: MatMul 'm': the inner dimensions differ": """
        (float[2,3] x, int64 n) => (float[2,3] y) { y = Loop(n, , x) <body =
            b (int64 i, bool c, float[2,3] v) => (bool d, m) { d = Identity(c) m = MatMul(v, v) }> }
    """,
    "declaration: Shape 'y': its output 'y' is int64[1], but is declared as float[1]": (
        "(float[2] x) => (float[1] y) { y = Shape(x) }"
    ),
}


@pytest.mark.parametrize("expected", FAULTS)
def test_a_model_that_cannot_run_has_one_fault_that_says_why(expected):
    model = parse(FAULTS[expected])
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        run_model(model, random_feeds(model) | ({"n": np.array(1)} if "MatMul" in expected else {}))
    (fault,), _ = findings(model)
    assert f"{fault.kind.name.lower()}: {fault.message}".startswith(expected)
    assert fault.node.op_type == expected.split()[1]
    assert onnxgraph.from_onnx(model).check() == []


SCALES = "float s, uint8 z"
# A node, and its inputs. One size is given as what fits, a slash, and what does not.
MISFITS = [
    ("Conv(x, w)", "float[1,1,3/2] x, float[1,1,3] w"),
    ("MaxPool<kernel_shape=[4]>(x)", "float[1,1,4/2] x"),
    ("DeformConv(x, w, o)", "float[1,1,3,3] x, float[1,1,2,2] w, float[1,8/4,2,2] o"),
    ("Attention(q, q, q, m)", "float[1,2,3,4] q, float[3/2,3] m"),
    ("RotaryEmbedding(x, c, c, p)", "float[1,2,3,4] x, float[9,2] c, int64[1,3/2] p"),
    ("RotaryEmbedding(x, c, s, p)", "float[1,2,3,4] x, float[9,2] c, float[9/8,2] s, int64[1,3] p"),
    ("SimplifiedLayerNormalization(x, s)", "float[2,3] x, float[3/2] s"),
    ("Pad(x, p, , a)", "float[2,3] x, int64[2/4] p, int64[1] a"),
    ("ReverseSequence(x, k)", "float[2,3] x, int64[3/2] k"),
    ("MatMulInteger(a, b, , z)", "uint8[2,3] a, uint8[3,4] b, uint8[4/3] z"),
    ("QLinearMatMul(a, s, z, a, t, z, s, z)", f"uint8[2,2] a, float[1/3] t, {SCALES}"),
    ("ms.DynamicQuantizeMatMul(x, b, s)", "float[2,2] x, uint8[2,2] b, float[2/3] s"),
    ("ms.QGemm(a, s, z, a, s, z, c)", f"uint8[2,2] a, int32[2/3] c, {SCALES}"),
    ('ms.FusedGemm<activation="Relu">(a, a, c)', "float[2,2] a, float[2/3] c"),
    ("ml.Scaler<offset=[0.0,0.0], scale=[1.0,2.0]>(x)", "float[4,2/3] x"),
    ("ml.LinearRegressor<coefficients=[1.0,2.0]>(x)", "float[4,2/3] x"),
]


@pytest.mark.parametrize("node, inputs", MISFITS)
def test_a_size_that_onnx_runtime_refuses_is_a_fault(node, inputs):
    node = node.replace("ms.", "com.microsoft.").replace("ml.", "ai.onnx.ml.")
    fitting, slip = (
        parse(
            f"({re.sub(r'([0-9])/([0-9])', choice, inputs)}) => (int64 n)"
            f"{{ y = {node}  n = Size(y) }}",
            23,
            ', "com.microsoft": 1, "ai.onnx.ml": 3',
        )
        for choice in (r"\1", r"\2")
    )
    run_on_ones(fitting)
    assert findings(fitting) == ([], [])
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        run_on_ones(slip)
    (fault,), _ = findings(slip)
    assert fault.kind == FaultKind.SHAPE


def run_on_ones(model):
    run_model(model, {name: np.ones_like(array) for name, array in random_feeds(model).items()})


FOUR_FAULTS = """(float[2,3] x, float16[3] h) => (float[2,3] y, float[2,3] z, float[2,2] m) {
    a = Sofmax(x)  y = Relu(a)  b = Add(x, h)  z = Relu<alpha=1.0>(b)  m = MatMul(x, x) }"""


def test_the_command_lists_all_faults_and_the_plain_one_warns(tmp_path):
    path = save(tmp_path / "m.onnx", parse(FOUR_FAULTS))
    lines = tool("check", "--strict", path, status=1).stdout.splitlines()
    faults = json.loads(tool("check", "--strict", "--json", path, status=1).stdout)
    assert lines == [f"{fault['fault']}: {fault['message']}" for fault in faults]
    assert [(fault["fault"], *fault["node"]["outputs"]) for fault in faults] == [
        ("operator", "a"),
        ("type", "b"),
        ("attribute", "z"),
        ("shape", "m"),
    ]
    plain = tool("check", path)
    assert "No faults" not in plain.stdout
    assert [line.partition("warning: ")[2] for line in plain.stderr.splitlines()] == lines
    assert json.loads(tool("check", "--json", path).stdout) == []


def test_python_and_the_command_name_every_kind_of_fault(tmp_path):
    header = (ROOT / "include" / "onnxgraph" / "check.h").read_text()
    assert re.findall(r"OG_FAULT_(\w+) =", header) == [kind.name for kind in FaultKind]
    model = parse("""(float[2] x) => (float[3] y, float[] z) {
        y = Relu(x)  z = Relu(x, x)  a = Relu(b)  c = Relu(c)  a = local.F(x) }""")
    listed = tool("check", "--strict", save(tmp_path / "m.onnx", model), status=1).stdout
    kinds = [fault.kind.name.lower() for fault in findings(model)[0]]
    assert [line.partition(":")[0] for line in listed.splitlines()] == kinds
    assert {"ports", "declaration", "interface", "undefined", "opset"} <= set(kinds)


def test_what_cannot_be_judged_is_a_warning(tmp_path):
    vendor = parse(
        "(float[2] x) => (float[2] y) { a = acme.Warp(x)  y = acme.Warp(a) }", 17, ', "acme": 1'
    )
    faults, (warning,) = findings(vendor)
    assert not faults and "Warp 'a' of domain 'acme'" in warning.message
    done = tool("check", "--strict", save(tmp_path / "m.onnx", vendor))
    assert warning.message in done.stderr and done.stdout == "No faults found.\n"

    future = parse("(float[2] x) => (float[2] y) { y = Novel(x) }", onnxgraph.newest_opset() + 1)
    faults, warnings = findings(future)
    assert not faults and [each.kind for each in warnings] == [FaultKind.OPSET, FaultKind.OPERATOR]


def test_a_form_that_only_onnx_runtime_has_needs_its_import():
    text = "(float[2] x) => (float[2] y) { y = LayerNormalization(x, x) }"
    (fault,), _ = findings(parse(text, 14))
    assert "that needs opset 17" in fault.message and checker_refusal(parse(text, 14))
    assert findings(parse(text, 14, ', "com.microsoft": 1')) == ([], [])


def with_function(call, body, opset=17):
    return parse(
        f"""(float[2] x, int64[2] i) => (float[2] y) {{ {call} }}
        <domain: "local", opset_import: ["": {opset}, "local": 1]> F (a, b) => (c) {{ {body} }}""",
        imports=', "local": 1',
    )


@pytest.mark.parametrize(
    "model, expected",
    [
        (with_function("t = local.F(x, i) y = local.F(x, i)", "c = Add(a, b)"), "(in F 't')"),
        (with_function("y = Neg(x)", "c = Ad(a, b)"), "did you mean"),
        (with_function("y = local.F(x, x, x)", "c = Add(a, b)"), "its function has 2"),
        (with_function("y = local.F(x, x)", "c = Add(a, b)", 13), "not the same in opset 13"),
        (with_function("y = local.F(x, x)", "c = local.F(a, b)"), "calls itself"),
    ],
)
def test_functions_are_checked_as_they_are_called(model, expected):
    (fault,), _ = findings(model)
    assert expected in fault.message


def test_a_stale_declaration_is_a_fault():
    model = parse("(float[2] x) => (float[2] y) <float[3] w> { y = Add(x, w) }")
    model.graph.initializer.append(numpy_helper.from_array(np.ones(2, np.float32), "w"))
    (fault,), _ = findings(model)
    assert fault.message == "initializer 'w' is float[2], but is declared as float[3]"
    assert checker_refusal(model)


def test_an_unnamed_node_is_called_by_its_output():
    model = onnxgraph.from_onnx(parse("(float[3] x) => (float[3] sum) { sum = Add(x, missing) }"))
    (fault,) = model.check()
    assert "'sum'" in fault.message and model.check(strict=True) == [fault]


def test_the_check_changes_nothing():
    model = onnxgraph.load(MODELS / "control_flow.onnx")
    assert model.check(strict=True) == []
    assert model.to_bytes() == (MODELS / "control_flow.onnx").read_bytes()


DISPUTED = [
    ("y = MaxPool<kernel_shape=[2], strides=[2], pads=[1,1], ceil_mode=1>(x)", 5),
    ('y = MaxPool<kernel_shape=[3], dilations=[2], auto_pad="SAME_UPPER">(x)', 8),
    ("s = Constant<value_floats=[1.0, 1.0, 0.7]>()  y = Resize(x, , s)", 10),
]


@pytest.mark.parametrize("nodes, length", DISPUTED)
def test_either_declaration_of_a_disputed_size_is_accepted(nodes, length):
    model = parse(f"(float[1,1,{length}] x) => (float[1,1,?] y) {{ {nodes} }}")
    inferred = onnx.shape_inference.infer_shapes(model).graph.output[0].type.tensor_type
    sizes = {inferred.shape.dim[2].dim_value, run_model(model, random_feeds(model))["y"].shape[2]}
    assert len(sizes) == 2
    ours = onnxgraph.from_onnx(model)
    ours.infer_shapes()
    assert list(ours.graph.outputs[0].shape) == [1, 1, None]
    for size in sizes:
        model.graph.output[0].type.tensor_type.shape.dim[2].dim_value = size
        assert findings(model) == ([], [])
        onnxgraph.from_onnx(model).infer_shapes()
