"""Each fusion on the spellings that libraries use, and on near misses."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import onnxgraph
from cli_support import checked, report, save, tool
from rule_support import Builder, all_nodes, assert_rewrites, attribute, operators, rewrite
from support import MODELS, assert_same_outputs, random_feeds

WEIGHTS = {
    "W": (8,),
    "B": (8,),
    "W118": (1, 1, 8),
    "W1118": (1, 1, 1, 8),
    "W68": (6, 8),
    "B68": (6, 8),
    "W61": (6, 1),
    "W611": (6, 1, 1),
    "B611": (1, 6, 1, 1),
}
TOKENS = "(float[n,6,8] x) => (float[?,?,?] y)"
HALVES = "(float16[n,6,8] x) => (float16[?,?,?] y)"
IMAGE = "(float[n,6,h,w] x) => (float[?,?,?,?] y)"


def model_of(signature, body, opset=24):
    """Parse ONNX's text form, with constants: WEIGHTS, `i1_m2` for [1, -2] and `f0_5` for 0.5.

    A leading `h` stands for float16 and `d` for double, as in `hW` and `hf2`.
    """
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": {opset}]> g {signature} {{ {body} }}'
    )
    random = np.random.default_rng(0)
    for name in sorted({name for node in all_nodes(model) for name in node.input}):
        dtype = {"h": np.float16, "d": np.float64}.get(name[0], np.float32)
        word = name.lstrip("hd").replace("m", "-")
        if word in WEIGHTS:
            array = random.uniform(0.5, 2, WEIGHTS[word]).astype(dtype)
        elif word in ("ONES", "ZEROS"):
            array = np.full(3, word == "ONES", dtype)
        elif word[:1] == "i" and word[-1].isdigit():
            array = np.array([int(each) for each in word[1:].split("_")])
        elif word[:1] == "f" and word[-1].isdigit():
            array = np.array(float(word[1:].replace("_", ".")), dtype)
        else:
            continue
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    return model


def fused(model, tolerance=1e-5, **options):
    """The result, which is valid and gives the same outputs at two sizes; and the report."""
    ours = onnxgraph.from_onnx(model)
    said = ours.fuse(**options)
    result = ours.to_onnx()
    onnx.checker.check_model(result, full_check=True)
    for size in 2, 3:
        assert_same_outputs(result, model, random_feeds(model, size), tolerance)
    return result, said


def listed(model):
    return " ".join(node.op_type for node in model.graph.node)


CENTRE = "m = ReduceMean(x, im1)  c = Sub(x, m)"
ROOT = "v = ReduceMean(q, im1)  e = Add(v, f0_01)  r = Sqrt(e)"
STANDARD = f"{CENTRE}  q = Pow(c, f2)  {ROOT}  z = Div(c, r)"
AFFINE = "s = Mul(z, W)  y = Add(s, B)"
RMS = f"q = Pow(x, f2)  {ROOT}  k = Reciprocal(r)  z = Mul(x, k)"
GROUPS = "g = Reshape(x, i0_3_m1)  u = InstanceNormalization<epsilon=0.01>(g, ONES, ZEROS)"
UNGROUP = "t = Shape(x)  z = Reshape(u, t)"
CHANNELS = "s = Mul(z, W611)  y = Add(s, B611)"
ERF = "u = Div(x, f1_41421356)  e = Erf(u)  g = Add(e, f1)"
TANH = "u = Mul(p, f0_79788456)  e = Tanh(u)  g = Add(f1, e)"
CUBIC = "c = Pow(x, f3)  k = Mul(c, f0_044715)  p = Add(x, k)"
RELU6 = "u = Add(x, f3)  g = Clip(u, f0, f6)"
LAYER, ROOT_MEAN, GROUP = "LayerNormalization", "RMSNormalization", "GroupNormalization"

# The signature, the nodes, and the operators that remain.
SPELLINGS = [
    (TOKENS, f"{STANDARD}  {AFFINE}", LAYER),
    (TOKENS, f"{STANDARD}  {AFFINE}".replace("im1", "i2"), LAYER),
    (TOKENS, f"{STANDARD}  {AFFINE}".replace("Pow(c, f2)", "Mul(c, c)"), LAYER),
    (TOKENS, f"{STANDARD}  {AFFINE}".replace("Sqrt(e)", "Pow(e, f0_5)"), LAYER),
    (TOKENS, f"{STANDARD}  {AFFINE}".replace("f0_01", "f0"), LAYER),
    (TOKENS, f"{STANDARD}  s = Mul(W68, z)  y = Add(B68, s)".replace("im1", "im1_1"), LAYER),
    (TOKENS, f"{STANDARD}  y = Mul(z, W118)", LAYER),
    (TOKENS, f"{STANDARD}  y = Add(z, B)", LAYER),
    (TOKENS, f"{STANDARD}  y = Relu(z)", f"{LAYER} Relu"),
    (TOKENS, f"{STANDARD}  y = Mul(z, W61)", f"{LAYER} Mul"),
    (TOKENS, f"{STANDARD}  s = Mul(z, W)  y = Add(s, x)", f"{LAYER} Add"),
    (TOKENS, f"{STANDARD}  s = Mul(z, W)  y = Add(s, z)", f"{LAYER} Mul Add"),
    (TOKENS, f"{STANDARD}  y = Mul(z, m)", f"ReduceMean {LAYER} Mul"),
    ("(float[n,6,8] x) => (float[?,?,?,?] y)", f"{STANDARD}  y = Mul(z, W1118)", f"{LAYER} Mul"),
    ("(float[8] x) => (float[?] y)", f"{STANDARD}  y = Mul(z, z)", f"{LAYER} Mul"),
    (
        "(float[n,6,8] x, float[1,8] a) => (float[?,?,?] y)",
        f"{STANDARD}  b = Exp(a)  y = Mul(z, b)",
        f"Exp Reshape {LAYER}",
    ),
    (
        "(float[1,300,300] x) => (float[?,?,?] y)",
        f"{STANDARD}  y = Relu(z)".replace("im1", "i1_2"),
        f"Expand {LAYER} Relu",
    ),
    (
        TOKENS,
        "a = ReduceSum(x, im1)  m = Div(a, f8)  c = Sub(x, m)  q = Mul(c, c)  b = ReduceSum(q, im1)"
        f"v = Mul(b, f0_125)  e = Add(f0_01, v)  k = Pow(e, fm0_5)  z = Mul(k, c)  {AFFINE}",
        LAYER,
    ),
    (  # Flax
        TOKENS,
        f"{CENTRE}  q = Mul(x, x)  a = ReduceMean(q, im1)  b = Mul(m, m)  o = Sub(a, b)"
        "v = Max(f0, o)  e = Add(v, f0_01)  r = Sqrt(e)  k = Reciprocal(r)  g = Mul(k, W118)"
        "s = Mul(c, g)  y = Add(s, B)",
        LAYER,
    ),
    (  # TensorFlow
        TOKENS,
        f"{CENTRE}  q = Mul(c, c)  {ROOT}  k = Reciprocal(r)  g = Mul(k, W)  a = Mul(x, g)"
        "b = Mul(m, g)  o = Sub(B, b)  y = Add(a, o)",
        LAYER,
    ),
    (
        TOKENS,
        f"{CENTRE}  q = Mul(c, c)  {ROOT}  g = Reciprocal(r)  a = Mul(x, g)"
        "b = Mul(m, g)  o = Sub(B, b)  y = Add(a, o)",
        LAYER,
    ),
    (
        HALVES,
        f"a = Cast<to=1>(x)  {STANDARD.replace('(x', '(a')}  b = Cast<to=10>(z)"
        "s = Mul(b, hW)  y = Add(s, hB)",
        LAYER,
    ),
    (
        TOKENS,
        f"{CENTRE}  q = Pow(c, f2)  {ROOT}  a = Mul(W, c)  s = Div(a, r)  y = Add(s, B)",
        LAYER,
    ),
    (TOKENS, f"q = Mul(x, x)  {ROOT}  k = Reciprocal(r)  a = Mul(x, W)  y = Mul(k, a)", ROOT_MEAN),
    (TOKENS, f"{RMS}  y = Mul(W, z)", ROOT_MEAN),
    (TOKENS, f"{RMS}  {AFFINE}".replace("Reciprocal(r)", "Div(f1, r)"), f"{ROOT_MEAN} Add"),
    (TOKENS, f"q = Mul(x, x)  {ROOT}  y = Div(x, r)", ROOT_MEAN),
    (TOKENS, f"{RMS}  g = Add(W, f1)  y = Mul(z, g)", ROOT_MEAN),
    (
        TOKENS,
        f"{STANDARD}  y = Mul(z, W)".replace("(x, im1)", "(x, i1)"),
        f"ReduceMean Sub {ROOT_MEAN}",
    ),
    (
        HALVES,
        f"a = Cast<to=1>(x)  {RMS.replace('(x', '(a')}  b = Cast<to=10>(z)  y = Mul(hW, b)",
        ROOT_MEAN,
    ),
    (
        HALVES,
        f"a = Cast<to=1>(x)  {RMS.replace('(x', '(a')}  b = Mul(z, W)  y = Cast<to=10>(b)",
        f"Cast {ROOT_MEAN} Cast",
    ),
    (
        HALVES,
        f"a = Cast<to=1>(x)  q = Pow(a, f2)  {ROOT}  k = Reciprocal(r)  b = Cast<to=10>(k)"
        "z = Mul(x, b)  y = Mul(z, hW)",
        ROOT_MEAN,
    ),
    (IMAGE, f"{GROUPS}  {UNGROUP}  {CHANNELS}", GROUP),
    (IMAGE, f"{GROUPS}  {UNGROUP}  y = Relu(z)", f"{GROUP} Relu"),
    (TOKENS, f"{GROUPS}  {UNGROUP}  y = Mul(z, W61)", GROUP),
    (TOKENS, f"{GROUPS}  {UNGROUP}  y = Mul(z, W)", f"{GROUP} Mul"),
    (
        "(float[n,48] x) => (float[?,?,?] y)",
        f"{GROUPS}  z = Reshape(u, i0_6_8)  y = Mul(z, W61)",
        f"Reshape {GROUP}",
    ),
    (
        IMAGE,
        f"g = Reshape(x, i0_3_m1)  {STANDARD.replace('(x', '(g').replace('z =', 'u =')}"
        f"{UNGROUP}  {CHANNELS}",
        GROUP,
    ),
    (TOKENS, f"{ERF}  a = Mul(x, g)  y = Mul(a, f0_5)", "Gelu"),
    (TOKENS, f"{ERF}  a = Mul(x, f0_5)  y = Mul(g, a)", "Gelu"),
    (TOKENS, f"{ERF}  a = Div(g, f2)  y = Mul(x, a)", "Gelu"),
    (TOKENS, f"{CUBIC}  {TANH}  a = Mul(f0_5, x)  y = Mul(a, g)", "Gelu"),
    (
        TOKENS,
        "a = Mul(x, f0_044715)  b = Mul(a, x)  c = Add(b, f1)  p = Mul(x, c)"
        f"{TANH}  k = Mul(g, f0_5)  y = Mul(x, k)",
        "Gelu",
    ),
    (TOKENS, "s = Sigmoid(x)  y = Mul(s, x)", "Swish"),
    (TOKENS, "u = Mul(x, f1_702)  s = Sigmoid(u)  y = Mul(x, s)", "Swish"),
    (TOKENS, "u = Neg(x)  e = Exp(u)  a = Add(e, f1)  y = Div(x, a)", "Swish"),
    (TOKENS, f"{RELU6}  a = Mul(x, g)  y = Div(a, f6)", "HardSwish"),
    (TOKENS, f"{RELU6}  a = Mul(g, f0_16666667)  y = Mul(a, x)", "HardSwish"),
    (TOKENS, "g = HardSigmoid<alpha=0.16666667>(x)  y = Mul(x, g)", "HardSwish"),
]


@pytest.mark.parametrize(("signature", "body", "remaining"), SPELLINGS)
def test_spelling(signature, body, remaining):
    result, said = fused(model_of(signature, body), 2e-3 if signature == HALVES else 1e-5)
    assert listed(result) == remaining
    assert not said.notes


# The signature, the nodes, and what --explain must say; None where nothing is near.
NEAR_MISSES = [
    (TOKENS, f"{STANDARD}  y = Mul(z, W61)".replace("im1", "i1"), "other axes than the last"),
    (TOKENS, f"{STANDARD}  {AFFINE}".replace("f0_01", "W"), "epsilon"),
    (TOKENS, f"q = Mul(x, x)  {ROOT}  a = Mul(W61, x)  y = Div(a, r)", "shape of the normalized"),
    (TOKENS, f"{STANDARD}  {AFFINE}".replace("f2", "f4"), None),
    (TOKENS, f"{STANDARD}  {AFFINE}".replace("Div(c,", "Div(x,"), None),
    (TOKENS, f"{CENTRE}  q = Mul(c, x)  {ROOT}  y = Div(c, r)", None),
    (TOKENS, f"{STANDARD}  {AFFINE}".replace("v = ReduceMean", "v = ReduceSum"), None),
    (  # The unbiased variance
        TOKENS,
        f"{CENTRE}  q = Mul(c, c)  a = ReduceSum(q, im1)  v = Div(a, f7)r = Sqrt(v)  y = Div(c, r)",
        None,
    ),
    (
        "(float[8,8] x) => (float[?,?] y)",
        f"{RMS}  y = Mul(z, W)".replace("ReduceMean", "ReduceMean<keepdims=0>"),
        None,
    ),
    ("(float[n,6,w] x) => (float[?,?,?] y)", f"{STANDARD}  y = Relu(z)", "size"),
    (
        "(double[n,6,8] x) => (double[?,?,?] y)",
        f"{STANDARD}  y = Mul(z, dW)".replace(", f", ", df"),
        "double",
    ),
    (IMAGE, f"{GROUPS}  {UNGROUP}  {CHANNELS}".replace("ZEROS", "ONES"), None),
    (TOKENS, f"{GROUPS}  y = Reshape(u, i0_8_6)", "whole groups"),
    (TOKENS, f"{GROUPS}  y = Reshape(u, im1_6_4)", "batch"),
    (
        TOKENS,
        f"{ERF}  a = Mul(x, g)  y = Mul(a, f0_5)".replace("1_41421356", "1_5"),
        "coefficients",
    ),
    (TOKENS, "u = Add(x, f1)  s = Sigmoid(u)  y = Mul(x, s)", None),
    (TOKENS, f"{RELU6}  a = Mul(x, g)  y = Div(a, f5)", "scaled otherwise"),
    (TOKENS, "g = HardSigmoid(x)  y = Mul(x, g)", None),
]


@pytest.mark.parametrize(("signature", "body", "reason"), NEAR_MISSES)
def test_near_miss(signature, body, reason):
    said = onnxgraph.from_onnx(model_of(signature, body)).fuse(explain=True)
    assert not [each for each in said if onnxgraph.get_pass(each.pass_name).group == "fuse"]
    assert reason is None or any(reason in note.message for note in said.notes)


def test_an_attribute_that_a_functions_caller_sets_is_not_its_default():
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 24, "local": 1]>
        g (float[n,8] x) => (float[n,8] y) { y = local.f<b=0.1>(x) }
        <domain: "local", opset_import: ["": 24]>
        f <b> (v) => (w) {
            g = HardSigmoid<alpha=0.16666667, beta: float = @b>(v)  w = Mul(v, g) }""")
    assert not fused(model)[1]


def test_plain_arithmetic_is_no_near_match():
    model = model_of(TOKENS, "a = Relu(x)  b = Mul(a, x)  c = Div(b, a)  y = Add(c, x)")
    assert not onnxgraph.from_onnx(model).fuse(explain=True).notes


@pytest.mark.parametrize("seed", range(12))
def test_norms_at_any_opset_and_in_subgraphs(seed):
    is_rms = seed % 3 == 0
    b = Builder(seed, [23] if is_rms else range(17, 24))
    shape = [b.random.randint(2, 5) for _ in range(b.random.randint(2, 4))]
    first = b.random.randrange(1, len(shape))
    axes = [axis - b.random.choice([0, len(shape)]) for axis in range(first, len(shape))]
    x = b.input(shape, symbols=[0])
    if not is_rms:
        x = b.node("Sub", x, b.node_with("ReduceMean", x, "axes", axes, 18))
    spread = b.node_with("ReduceMean", b.node("Mul", x, x), "axes", axes, 18)
    root = b.node("Sqrt", b.node("Add", spread, b.constant(np.float32(0.25))))
    model = b.model(b.node("Mul", b.node("Div", x, root), b.weight(*shape[first:])))
    result = assert_rewrites(model, "fuse-layer-norm,fuse-rms-norm", b.feeds)
    assert set(operators(result)) - {"If"} == {ROOT_MEAN if is_rms else LAYER}
    norm = next(node for node in all_nodes(result) if "Norm" in node.op_type)
    assert (attribute(norm, "axis"), attribute(norm, "epsilon")) == (first - len(shape), 0.25)


def test_a_size_that_only_the_scale_tells_is_an_assumption():
    model = model_of("(float[n,6,w] x) => (float[?,?,?] y)", f"{STANDARD}  {AFFINE}")
    ours = onnxgraph.from_onnx(model)
    assert [note.kind for note in ours.fuse().notes] == ["assumption"]
    assert listed(ours.to_onnx()) == LAYER
    assert_same_outputs(ours.to_onnx(), model, random_feeds(model, 8))


@pytest.mark.parametrize(
    ("signature", "body", "needed"),
    [
        (TOKENS, f"{RMS}  y = Mul(W, z)", 23),
        (IMAGE, f"{GROUPS}  {UNGROUP}  {CHANNELS}", 21),
        (TOKENS, f"{ERF}  a = Mul(x, g)  y = Mul(a, f0_5)", 20),
        (TOKENS, "s = Sigmoid(x)  y = Mul(s, x)", 24),
    ],
)
def test_the_opset_that_the_report_asks_for_is_enough(signature, body, needed):
    model = model_of(signature, body, 18)
    result, said = fused(model)
    assert result == model
    assert [(note.kind, note.opset) for note in said.notes] == [("needs-opset", needed)]
    assert len(fused(model, opset=needed - 1)[0].graph.node) > 1
    result, said = fused(model, opset=needed)
    assert (len(result.graph.node), said.notes) == (1, [])


@pytest.mark.parametrize("name", ["bert", "t2t_vit", "wav2vec2", "vit_dynamo"])
def test_exports_keep_no_formula(name):
    model = onnx.load(MODELS / f"{name}.onnx")
    before = operators(model)
    after = operators(fused(model, 1e-4, opset=24)[0])
    assert after["Gelu"] == before["Erf"] + before["Gelu"] > 0
    assert after[LAYER] >= before[LAYER] + before["ReduceMean"] // 2 > 0
    assert not after["Erf"] + after["Pow"]


def test_simplify_forms_none_of_them():
    assert not rewrite(model_of(TOKENS, f"{STANDARD}  {AFFINE}"), "simplify")[1]


def test_the_command(tmp_path):
    model = model_of(TOKENS, f"{STANDARD}  a = Sigmoid(z)  y = Mul(z, a)", 18)
    source, out = save(tmp_path / "in.onnx", model), tmp_path / "out.onnx"
    said = tool("fuse", source, out).stdout
    assert "1  fuse-layer-norm" in said
    assert "Opset 24 would allow 1 more rewrite by fuse-swish" in said
    assert listed(checked(out)) == f"{LAYER} Sigmoid Mul"

    assert report("fuse", source, out, "--opset", 24)["nodes_after"] == 2
    assert checked(out).opset_import == [helper.make_opsetid("", 24)]
    assert_same_outputs(out, model)
    assert "fuse-swish" not in tool("fuse", source, "--dry-run", "--skip", "fuse-swish").stdout
    assert "cannot be lowered" in tool("fuse", source, out, "--opset", 17, status=1).stderr
    assert "opset" in tool("fuse", source, out, "--opset", 0, status=1).stderr


def test_help_keeps_a_long_option_apart_from_its_text():
    assert "--overwrite-input-shape SHAPE\n" in tool("fuse", "--help").stdout
