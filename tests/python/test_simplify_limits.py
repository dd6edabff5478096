"""What the simplifier may rely on: in functions, with shared symbols, and for runtimes' sake."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

import onnxgraph
from cli_support import checked, report, save, tool
from rule_support import assert_left_alone, assert_rewrites, operators, rewrite, with_known_outputs
from support import assert_close, assert_same_outputs, random_feeds, run_model


def model_of(graph, functions=(), opset=17, **constants):
    imports = f'opset_import: ["": {opset}, "local": 1]'
    model = onnx.parser.parse_model(
        f"<ir_version: 8, {imports}> g {graph}"
        + "".join(f'<domain: "local", {imports}> {function}' for function in functions)
    )
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(array), name) for name, array in constants.items()
    )
    return with_known_outputs(model)


def bodies(model):
    return [" ".join(node.op_type for node in function.node) for function in model.functions]


CALL = "(float[n,3] x) => (float[?,?] y) { y = local.F(x) }"
TWO_CALLS = """(float[n,3] x) => (float[?,?] y) {{
    a = local.F<{}>(x)  y = local.F<{}>(a) }}"""
WIDTH = "s = Shape<start=1>(p)  k = Cast<to=1>(s)  q = Mul(p, k)"


@pytest.mark.parametrize(
    ("graph", "functions", "remaining"),
    [
        (CALL, ["F (p) => (q) { a = Transpose(p)  b = Transpose(a)  q = Relu(b) }"], ["Relu"]),
        (CALL, ["F (p) => (q) { a = Neg(p)  b = Neg(p)  c = Cos(p)  q = Mul(a, b) }"], ["Neg Mul"]),
        (CALL, ["F (p) => (q) { a = Identity(p)  q = Identity(a) }"], ["Identity"]),
        (CALL, [f"F (p) => (q) {{ {WIDTH} }}"], ["Constant Mul"]),
        (
            CALL,
            [f"G (p) => (q) {{ {WIDTH} }}", "F (p) => (q) { a = Exp(p)  q = local.G(a) }"],
            ["Constant Mul", "Exp G"],
        ),
        (
            CALL,
            ["F (p) => (q) { a = Constant<value = float[1,1] {2}>()  q = Sqrt(a) }"],
            ["Constant"],
        ),
        (
            CALL,
            [
                """F (p) => (q) { c = Constant<value = bool {1}>()  q = If(c) <
                then_branch = t () => (float[?,?] a) <float k = {2}> { a = Mul(p, k) },
                else_branch = e () => (float[?,?] b) { b = Neg(p) }> }"""
            ],
            ["Constant Mul"],
        ),
    ],
)
def test_function_bodies_are_simplified(graph, functions, remaining):
    assert bodies(assert_rewrites(model_of(graph, functions), "simplify")) == remaining


@pytest.mark.parametrize(
    ("graph", "function"),
    [
        (
            "(float[n,3] x) => (float[?,?] y) { a = local.F(x)  b = Transpose(a)  y = local.F(b) }",
            f"F (p) => (q) {{ {WIDTH} }}",
        ),
        (
            """(float[n,3] x, int32[n,3] i) => (float[?,?] y) {
            a = local.F(x)  b = local.F(i)  y = Add(a, b) }""",
            "F (p) => (q) { a = Cast<to=1>(p)  q = Exp(a) }",
        ),
        (
            TWO_CALLS.format("order=[0,1]", "order=[1,0]"),
            """F <order> (p) => (q) {
            a = Transpose<perm: ints = @order>(p)  q = Transpose<perm=[1,0]>(a) }""",
        ),
        (
            TWO_CALLS.format("axis=0", "axis=1"),
            """F <axis> (p) => (q) {
            a = Concat<axis: int = @axis>(p, p)  q = Concat<axis=1>(a, a) }""",
        ),
        (
            TWO_CALLS.format("k=1.0", "k=2.0"),
            "F <k> (p) => (q) { a = Constant<value_float: float = @k>()  q = Mul(p, a) }",
        ),
        (
            TWO_CALLS.format("k=1.0", "k=2.0"),
            """F <k> (p) => (q) {
            a = Elu<alpha: float = @k>(p)  b = Elu<alpha=0.0>(p)  q = Add(a, b) }""",
        ),
    ],
)
def test_what_differs_between_calls_stays(graph, function):
    model = model_of(graph, [function])
    onnx.checker.check_model(model)
    assert_left_alone(model, "simplify")


def test_a_norm_in_a_function_has_the_shapes_of_its_callers():
    model = model_of(
        "(float[n,3] x) => (float[?,?] y) { a = local.F(x, w)  y = local.F(a, v) }",
        [
            """F (p, w) => (q) { m = ReduceMean<axes=[1]>(p)  d = Sub(p, m)  s = Mul(d, d)
            v = ReduceMean<axes=[1]>(s)  r = Sqrt(v)  z = Div(d, r)  q = Mul(z, w) }"""
        ],
        w=np.float32([1, 2, 3]),
        v=np.float32([4, 5, 6]),
    )
    assert bodies(assert_rewrites(model, "fuse-layer-norm")) == ["LayerNormalization"]


def with_cache(old):
    return model_of(
        f"""(float[length,4] x, float[{old},4] past) => (float[?,4] y) {{
        new = Shape<end=1>(x)  old = Shape<end=1>(past)  total = Add(new, old)
        rows = Slice(table, old, total, zero)  same = Identity(rows)  y = Add(x, same) }}""",
        table=np.arange(64, dtype=np.float32).reshape(16, 4),
        zero=[0],
    )


def test_relying_on_a_shared_symbol_is_reported_and_can_be_forbidden(tmp_path):
    model = with_cache("length")
    source, out = save(tmp_path / "in.onnx", model), tmp_path / "out.onnx"
    assert "'length' of 'x' and 'past'" in tool("simplify", source, out).stdout
    assert operators(checked(out))["Shape"] == 1

    feeds = {"x": np.ones((3, 4), np.float32), "past": np.ones((5, 4), np.float32)}
    for command in "simplify", "fuse", "optimize":
        assert [note["kind"] for note in report(command, source, out)["notes"]] == ["assumption"]
        said = report(command, source, out, "--no-shared-symbols")
        assert (said["nodes_after"], said["notes"]) == (5, [])
        assert_same_outputs(out, model, feeds)
    assert_rewrites(model, "simplify", feeds, no_shared_symbols=True)


def test_a_shared_symbol_that_nothing_relied_on_is_not_reported():
    unused = model_of(
        """(float[n,4] x, float[n,4] z) => (float[?,4] y) {
        a = Add(x, z)  s = Shape(a)  b = Reshape(a, s)  y = Relu(b) }"""
    )
    for model in unused, with_cache("other"):
        said = onnxgraph.from_onnx(model).simplify()
        assert said
        assert not said.notes


def test_each_reader_keeps_its_quantize_pair():
    model = model_of(
        """(float[1,4] x) => (float[1,4] y) {
        q1 = QuantizeLinear(x, s1, z)  d1 = DequantizeLinear(q1, s1, z)
        q2 = QuantizeLinear(x, s2, z)  d2 = DequantizeLinear(q2, s2, z)
        d3 = DequantizeLinear(q2, s2, z)  e = Exp(d1)  a = Add(e, d2)  y = Mul(a, d3) }""",
        s1=np.float32(0.05),
        s2=np.float32(0.05),
        z=np.int8(0),
    )
    assert operators(assert_rewrites(model, "simplify")) == operators(model)


@pytest.mark.parametrize(("op_type", "expected"), [("Mean", 1e4), ("Sum", 3e4)])
def test_a_folded_sum_of_halves_does_not_overflow_on_the_way(op_type, expected):
    model = model_of(
        f"(float16[1] x) => (float16[1] y) {{ t = {op_type}(a, b, c)  y = Add(x, t) }}",
        **{name: np.float16([value]) for name, value in zip("abc", (4e4, 5e4, -6e4), strict=True)},
    )
    feeds = {"x": np.zeros(1, np.float16)}
    result = assert_rewrites(model, "fold-constants", feeds, 1e-3)
    assert_close(run_model(result, feeds)["y"], np.float16([expected]), 1e-3)


@pytest.mark.parametrize("outputs", ["float[?,3] y", "float[?,3] y, float[?,3] c"])
@pytest.mark.parametrize("passes", ["simplify", "fold-shapes"])
def test_a_slice_of_opset_10_that_becomes_constant_is_planned_rightly(passes, outputs):
    model = model_of(
        f"""(float[n,3] x) => ({outputs}) {{
        shape = Shape(x)  end = Gather(shape, one)  c = Slice(x, one, end)
        d = Sin(c)  r = ReduceSum(d)  e = Mul(x, r)  f = Sin(e)  y = Cos(f) }}""",
        opset=10,
        one=[1],
    )
    result, _ = rewrite(model, passes)
    assert not operators(result)["Shape"]
    onnx.checker.check_model(result, full_check=True)
    feeds = random_feeds(model, 5)
    optimized = onnxruntime.InferenceSession(result.SerializeToString())
    assert_close(optimized.run(None, feeds), list(run_model(model, feeds).values()))
