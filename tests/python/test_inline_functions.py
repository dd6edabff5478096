"""The pass inline-functions, judged by onnx.checker and ONNX Runtime."""

import numpy as np
import onnx
import pytest

import onnxgraph
from support import assert_close, assert_same_outputs, run_model

HEADER = '<ir_version: 9, opset_import: ["": 18, "local": 1]>'
FUNCTION = '<domain: "local", opset_import: ["": 18, "local": 1]>'

CASES = {
    "names that clash": """g (float[n,3] x, float[n,3] t) => (float[n,3] y) {
            a = local.f(t, x)  a_t = local.f(a, a)  y = local.f(a_t, x) }
        FUNCTION f (x, t) => (y) { a = Sub(x, t)  a_a = Relu(a)  y = Mul(a_a, x) }""",
    "attributes and defaults": """g (float[n,3] x) => (float[n,3] y) {
            a = local.outer<slope=0.5>(x)  b = local.outer(a)  y = local.inner(b) }
        FUNCTION outer<slope>(x) => (y) { y = local.inner<alpha: float = @slope>(x) }
        FUNCTION inner<alpha: float = 0.25>(x) => (y) {
            y = LeakyRelu<alpha: float = @alpha>(x) }""",
    "omitted inputs": """g (float[n,3] x, float top) => (float[n,3] y) {
            a, b = local.f(x, , top)  c, y = local.f(a) }
        FUNCTION f (x, low, high) => (y, z) { y = Clip(x, low, high)  z = Neg(y) }""",
    "subgraphs": """g (float[n,3] x, bool c) => (float[n,3] y) {
            y = If(c) <then_branch = t () => (float[n,3] r) { r = local.f<k=3.0>(x, c) },
                       else_branch = e () => (float[n,3] r) { r = local.f<k=2.0>(x, c) }> }
        FUNCTION f<k>(r, c) => (x) {
            x = If(c) <then_branch = t () => (float[n,3] y) { y = local.h(r) },
                       else_branch = e () => (float[n,3] y) {
                           w = Constant<value_float: float = @k>()  y = Mul(r, w) }> }
        FUNCTION h (x) => (y) { y = Tanh(x) }""",
}


def parse(text):
    return onnx.parser.parse_model(HEADER + text.replace("FUNCTION", FUNCTION))


def inlined(source):
    model = onnxgraph.from_bytes(source.SerializeToString())
    model.run_passes(["inline-functions"])
    return onnx.load_from_string(model.to_bytes())


@pytest.mark.parametrize("case", CASES)
def test_calls_give_way_to_bodies(case):
    source = parse(CASES[case])
    result = inlined(source)
    onnx.checker.check_model(result, full_check=True)
    assert not result.functions
    assert [each.domain for each in result.opset_import] == [""]
    assert_same_outputs(result, source)


def test_an_input_may_be_an_output():
    result = inlined(
        parse("""g (float[3] x) => (float[3] y, float[3] z) { y, z = local.f(x) }
        FUNCTION f (a) => (a, b) { b = Neg(a) }""")
    )
    x = np.float32([1, 2, 3])
    assert_close(run_model(result, x), {"y": x, "z": -x})


def test_nodes_are_named_after_the_call():
    source = parse("""g (float[3] x) => (float[3] y) { [block] y = local.f(x) }
        FUNCTION f (a) => (c) { [first] b = Neg(a)  c = Relu(b) }""")
    assert [node.name for node in inlined(source).graph.node] == ["block_first", "block"]


@pytest.mark.parametrize(
    "functions",
    [
        "FUNCTION f (a) => (b) { b = local.f(a) }",
        '<domain: "local", opset_import: ["": 11]> f (a) => (b) { b = Softmax(a) }',
        "".join(
            f"FUNCTION f{i or ''} (a) => (c) {{ b = local.f{i + 1}(a)  c = local.f{i + 1}(b) }}"
            for i in range(40)
        ),
    ],
    ids=["recursion", "another opset", "too many nodes"],
)
def test_what_cannot_be_inlined_stays(functions):
    source = parse("g (float[2,3,4] x) => (float[2,3,4] y) { y = local.f(x) }" + functions)
    assert inlined(source) == source
