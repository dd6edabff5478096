"""Rules as text, through the command and Python, judged by onnx.checker and ONNX Runtime."""

import numpy as np
import onnx
import pytest

import onnxgraph
from cli_support import SHIFTVIT, checked, report, shape, tool
from rule_support import operators
from support import EXAMPLES, ROOT, assert_close, assert_same_outputs, posix_only, run, run_model

X = np.random.default_rng(0).standard_normal((2, 4)).astype(np.float32)
SQUARE = "Pow(x:_, 2) => Mul(@x, @x)"
POWER = "g (float[2,4] x) => (float[2,4] y) <float two = {2}> { y = Pow(x, two) }"
RELU = "g (float[2,4] x) => (float[2,4] y) { y = Relu(x) }"


class Bench:
    def __init__(self, folder):
        self.source, self.out, self.file = (folder / n for n in ("in.onnx", "out.onnx", "f.rules"))

    def put(self, text, opset=17):
        header = f'<ir_version: 8, opset_import: ["": {opset}, "local": 1]>'
        onnx.save(onnx.parser.parse_model(header + text), self.source)
        onnx.checker.check_model(self.source, full_check=True)
        self.out.unlink(missing_ok=True)
        return self

    def call(self, *rules, flags=(), status=0):
        options = [word for rule in rules for word in ("--rule", rule)]
        result = tool("rewrite", self.source, self.out, *options, *flags, status=status)
        assert self.out.exists() == (status == 0 and "--dry-run" not in flags)
        return result

    def rewrite(self, *rules):
        self.call(*rules)
        return checked(self.out)

    def keeps(self, *rules, tolerance=1e-5):
        model = self.rewrite(*rules)
        assert_same_outputs(model, onnx.load(self.source), tolerance=tolerance)
        return model

    def finds(self, pattern):
        return len(onnxgraph.load(self.source).graph.match(pattern))


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def types(model):
    return [node.op_type for node in model.graph.node]


def mean(opset, axis):
    if opset < 18:
        return f"g (float[2,4] x) => (float[?,?] y) {{ y = ReduceMean<axes=[{axis}]>(x) }}"
    return (
        f"g (float[2,4] x) => (float[?,?] y) <int64[1] a = {{{axis}}}> {{ y = ReduceMean(x, a) }}"
    )


@pytest.mark.parametrize("opset", [11, 13, 18, 21])
@pytest.mark.parametrize(("axis", "count"), [(-1, 1), (1, 1), (0, 0), (-2, 0)])
def test_is_tests_the_value_in_effect(bench, opset, axis, count):
    bench.put(mean(opset, axis), opset)
    assert bench.finds("ReduceMean[axes is [-1], keepdims is 1]") == count
    assert bench.finds("ReduceMean[axes is not [-1]]") == 1 - count
    assert bench.finds("ReduceMean[axes is [-1]](x:_)") == count
    assert bench.finds("ReduceMean[keepdims is 1](x:_)") == (opset < 18)
    assert bench.finds("ReduceMean[keepdims=1]") == 0


@pytest.mark.parametrize(
    ("condition", "count"),
    [
        ("#type=float16", 1),
        ("#type=float|double", 0),
        ("#rank=3, #rank>2", 1),
        ('#shape=["n", _, 4]', 1),
        ("#shape[-1]=4", 1),
        ("#shape[1]>3", 0),
        ("#size>0", 0),
        ("#size!=7", 0),
        ('#name="/block?/*"', 1),
        ('#name="block"', 0),
        ("#opset<17", 0),
        ("to is float16", 1),
        ("to is int64|bool", 0),
    ],
)
def test_conditions_on_type_shape_and_name(bench, condition, count):
    bench.put('g (float[n,3,4] x) => (float16[?,?,?] y) { ["/block1/c"] y = Cast<to=10>(x) }')
    assert bench.finds(f"Cast[{condition}]") == count


def test_what_cannot_be_known_fits_neither_way(bench):
    bench.put("g (float[2,4] x, int64[1] a) => (float[?,?] y) { y = ReduceMean(x, a) }", 18)
    assert bench.finds("ReduceMean[axes is [1]]") == bench.finds("ReduceMean[axes is not [1]]") == 0


@pytest.mark.parametrize("number", ["2", "2.0"])
@pytest.mark.parametrize("dtype", ["float16", "float", "double", "int32", "int64"])
def test_a_number_takes_the_type_of_its_port(bench, dtype, number):
    bench.put(f"g ({dtype}[4] x) => ({dtype}[4] y) {{ y = Add(x, x) }}")
    assert types(bench.keeps(f"Add(x:_, @x) => Mul(@x, {number})")) == ["Mul"]


def test_a_number_that_its_port_cannot_hold_is_refused(bench):
    bench.put("g (int32[4] x) => (int32[4] y) { y = Abs(x) }")
    assert "0.5" in bench.call("Abs(x:_) => Mul(@x, 0.5)", status=1).stderr


@pytest.mark.parametrize("opset", [9, 11, 13, 18])
def test_new_nodes_get_the_form_of_the_opset(bench, opset):
    model = bench.put(RELU, opset).keeps(
        "Relu(x:_) => @x -> Unsqueeze[axes=[0]] -> Clip[min=0] -> ReduceSum[axes=[0], keepdims=0]"
    )
    assert types(model) == ["Unsqueeze", "Clip", "ReduceSum"]


@pytest.mark.parametrize(
    "replacement",
    ["Mul(d:Sub(@a, @b), @d)", "d:Sub(@a, @b); Mul(@d, @d)", "Mul(d:Sub(@b, @a), @d)"],
)
def test_an_inner_value_is_made_once(bench, replacement):
    bench.put("""g (float[4] a, float[4] b) => (float[4] y) <float two = {2}> {
        d = Sub(a, b)  y = Pow(d, two) }""")
    assert types(bench.keeps(f"Pow(Sub(a:_, b:_), 2) => {replacement}")) == ["Sub", "Mul"]


def test_a_matched_constant_becomes_an_attribute(bench):
    bench.put("""g (float[2,4] x) => (float[2,4] y) <float slope = {0.25}> {
        m = Mul(slope, x)  y = Max(m, x) }""")
    model = bench.keeps("Max(x:_, Mul(@x, c:const[#size=1])) => LeakyRelu[alpha=@c](@x)")
    assert types(model) == ["LeakyRelu"] and not model.graph.initializer


def test_a_replacement_reads_defaults_and_sizes(bench):
    bench.put("g (float[n,4] x) => (float[n,4] y) { y = Softmax(x) }")
    bench.keeps("s:Softmax(x:_) => Exp(LogSoftmax[axis=@s.axis](@x))")
    bench.put(mean(13, 1), 13).keeps(
        "ReduceMean[axes is [-1]](x:_) => Div(ReduceSum[axes=[-1]](@x), @x.#shape[-1])"
    )
    assert types(onnx.load(bench.out)) == ["ReduceSum", "Div"]


def test_a_replacement_gives_several_outputs(bench):
    bench.put("g (float[2,4] x) => (float[2,2] a, float[2,2] b) { a, b = Split<axis=1>(x) }")
    model = bench.keeps("Split(x:_) => Slice(@x, [0], [2], [1]), Slice(@x, [2], [4], [1])")
    assert types(model) == ["Slice", "Slice"]


def test_a_result_that_the_opset_lacks_is_refused_but_match_replace_writes_it(bench):
    bench.put("g (float[4] x) => (float[4] y) { s = Sigmoid(x)  y = Mul(x, s) }")
    assert "24" in bench.call("Mul(x:_, Sigmoid!(@x)) => Swish(@x)", status=1).stderr
    model = onnxgraph.load(bench.source)
    with pytest.raises(onnxgraph.UnsupportedError, match="24"):
        model.rewrite("Mul(x:_, Sigmoid!(@x)) => Swish(@x)")
    (match,) = model.graph.match("Mul(x:_, Sigmoid!(@x))")
    match.replace("Swish(@x)")
    assert [node.op_type for node in model.graph.nodes] == ["Swish"]


@pytest.mark.parametrize(
    ("replacement", "cause"),
    [
        ("Cast[to=int64](@x)", "int64"),
        ("Transpose(@x)", "Add"),
        ("Softmax[axes=1](@x)", "axis"),
        ("Add(@x)", "input"),
        ("Concat(@x, @x)", "axis"),
        ("Not(@x)", "float"),
        ("Softmax[axis=7](@x)", "out of range"),
        ("PRelu(@x, [1, 2, 3])", "must broadcast"),
        ("Clip(@x, [0, 1])", "single element"),
    ],
)
def test_a_result_that_would_break_the_model_is_refused(bench, replacement, cause):
    bench.put("g (float[2,4] x) => (float[2,4] y) { r = Relu(x)  y = Add(r, x) }")
    assert cause in bench.call(f"Relu(x:_) => {replacement}", status=1).stderr


def test_a_rule_must_keep_branches_alike_and_functions_right(bench):
    bench.put("""g (float[2,4] x, bool c) => (float[2,4] y) {
            y = If(c) <then_branch = t () => (float[2,4] a) { a = Relu(x) },
                       else_branch = e () => (float[2,4] b) { b = local.f(x) }> }
        <domain: "local", opset_import: ["": 17]> f (v) => (w) { w = Neg(v) }""")
    assert "on one path" in bench.call("Relu => Cast[to=int64]", status=1).stderr
    assert "out of range" in bench.call("Neg => Softmax[axis=2]", status=1).stderr


def test_a_fault_that_the_model_had_does_not_stop_a_rule(bench):
    bench.put("""g (float[2,4] x) => (float[2,4] y) <float[3] s = {1, 2, 3}> {
        r = Relu(x)  y = PRelu(r, s) }""")
    assert types(bench.rewrite("Relu => Abs")) == ["Abs", "PRelu"]


def test_declarations_follow_a_change_that_fits(bench):
    bench.put("g (float[2,4] x) => (float[2,4] y) <float[2,4] r> { r = Relu(x)  y = Neg(r) }")
    assert "'y' is now" in bench.call("Relu(x:_) => Transpose(@x)").stderr
    assert shape(checked(bench.out).graph.output[0]) == [4, 2]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        (["Relu(x:_) => Relu(Neg(@x))"], ["Neg", "Relu"]),
        (["Relu(x:_) => Relu(Relu(@x))"], ["Relu", "Relu"]),
        (["Relu => Abs", "Abs => Relu"], ["Relu"]),
        (["Abs => Neg", "Relu => Abs"], ["Neg"]),
        (["Relu => Abs", "Relu => Neg"], ["Abs"]),
    ],
)
def test_rules_end_and_the_first_that_fits_wins(bench, rules, expected):
    assert types(bench.put(RELU).rewrite(*rules)) == expected


def test_a_rule_that_shrinks_goes_on_with_its_own_result(bench):
    steps = "  ".join(f"v{i + 1} = Relu(v{i})" for i in range(5))
    bench.put(f"g (float[4] v0) => (float[4] v5) {{ {steps} }}")
    assert types(bench.keeps("Relu(Relu(x:_)) => Relu(@x)")) == ["Relu"]


def test_rules_enter_subgraphs_and_functions(bench):
    bench.put("""g (float[2,4] x, bool c) => (float[2,4] y) <float two = {2}> {
            f = local.square(x)
            y = If(c) <then_branch = t () => (float[2,4] a) { a = Pow(f, two) },
                       else_branch = e () => (float[2,4] b) { b = Neg(f) }> }
        <domain: "local", opset_import: ["": 17]>
        square (v) => (w) { k = Constant<value = float {2}>()  w = Pow(v, k) }""")
    model = bench.rewrite(SQUARE)
    assert "Pow" not in operators(model)
    assert [node.op_type for node in model.functions[0].node] == ["Mul"]
    assert_close(run_model(model, {"x": X, "c": np.array(True)}), {"y": X**4})


def test_a_rule_passes_on_what_a_functions_caller_sets(bench):
    bench.put("""g (float[2,4] x) => (float[2,4] y) { y = local.f<slope=0.5>(x) }
        <domain: "local", opset_import: ["": 17]>
        f <slope> (v) => (w) { w = LeakyRelu<alpha: float = @slope>(v) }""")
    assert "matches nothing" in bench.call("LeakyRelu[alpha is 0.01] => Relu").stderr
    model = bench.keeps("n:LeakyRelu(x:_) => LeakyRelu[alpha=@n](Identity(@x))")
    assert [node.op_type for node in model.functions[0].node] == ["Identity", "LeakyRelu"]


def test_no_match_is_said_with_a_hint_and_explained(bench):
    bench.put(POWER)
    assert "matches nothing" in bench.call("Relu => Abs").stderr
    assert bench.out.read_bytes() == bench.source.read_bytes()
    assert "did you mean 'Pow'" in bench.call("Poww(x:_, 2) => Mul(@x, @x)").stderr
    result = bench.call("Pow(x:_, 3) => Mul(@x, Mul(@x, @x))", flags=["--explain"])
    assert "'two'" in result.stdout + result.stderr


def test_a_bare_name_for_a_value_is_shown_its_spelling(bench):
    assert "x:_, and used as @x" in bench.put(RELU).call("Relu(x) => Neg(x)", status=2).stderr
    assert "did you mean 'Gelu'" in bench.call("Relu => gelu", status=2).stderr


def test_a_dry_run_reports_and_writes_nothing(bench):
    bench.put(POWER).call(SQUARE, flags=["--dry-run"])
    (rewrite,) = report("rewrite", bench.source, "--rule", SQUARE, "--dry-run")["rewrites"]
    assert rewrite["pass"] == "rewrite" and rewrite["subject"] == "y"


FILE = """format 1
# A comment, with 'quotes' and => in it.
Relu => Abs; Sin => Cos  // two on a line
Pow[#type=float](   # the base
    x:_, 2)
  => Mul(@x, @x)
"""


@pytest.mark.parametrize(
    "data",
    [
        FILE.encode(),
        FILE.rstrip().encode("utf-8-sig"),
        FILE.replace("\n", "\r\n").encode("utf-16"),
        FILE.replace("\n", "\r").encode(),
        FILE.replace("  ", "\u00a0\t").encode(),
        FILE.replace("comment", "comm\u00e9nt").encode("cp1252"),
    ],
)
def test_a_file_reads_the_same_however_it_is_saved(bench, data):
    expected = bench.put(POWER).rewrite(SQUARE)
    bench.file.write_bytes(data)
    bench.call(flags=["--rules", bench.file])
    assert onnx.load(bench.out) == expected
    assert len(onnxgraph.Rules(bench.file)) == 3


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("Relu => Abs\n\nPow(x:_, 2) Mul(@x, @x)", "line 3, column 13", "'=>'"),
        ("# one\r\nRelu(x:_) => Abs(@y)", "line 2, column 18", "no label 'y'"),
        ("Relu(x:_) =>\n  Sofmax(@x)", "line 2, column 3", "'Softmax'"),
        ("Relu => Abs Neg => Abs", "line 1, column 13", "line of its own"),
        ("format 2\nRelu => Abs", "line 1, column 8", "later release"),
    ],
)
def test_a_bad_rule_names_file_line_and_column(bench, text, place, cause):
    bench.file.write_bytes(text.encode())
    message = bench.put(RELU).call(flags=["--rules", bench.file], status=1).stderr
    assert f"f.rules, {place}" in message and cause in message
    with pytest.raises(onnxgraph.Error, match=f"f.rules, {place}"):
        onnxgraph.Rules(bench.file)


def test_python_reports_explains_and_warns_at_the_callers_line(bench):
    model = onnxgraph.load(bench.put(POWER).source)
    assert len(model.rewrite(SQUARE, dry_run=True)) == 1
    with pytest.warns(UserWarning, match="matches nothing") as caught:
        idle = model.rewrite("Pow[#rank=3] => Mul", explain=True)
    assert caught[0].filename == __file__
    assert any(note.kind == "declined" and "#rank=3" in note.message for note in idle.notes)
    with pytest.warns(UserWarning, match="did you mean 'Pow'") as caught:
        assert not model.graph.match("Poww")
    assert caught[0].filename == __file__
    assert [each.subject for each in model.rewrite(onnxgraph.Rules(SQUARE))] == ["y"]


@posix_only
def test_the_shiftvit_rule_does_what_its_program_does(bench):
    run(EXAMPLES / "shiftvit-modify", "-i", SHIFTVIT, "-o", bench.source)
    tool("rewrite", SHIFTVIT, bench.out, "--rules", ROOT / "examples" / "shiftvit.rules")
    assert sorted(types(checked(bench.out))) == sorted(types(onnx.load(bench.source)))
    pattern = "Pow(x:_, 1) -> Mul -> Add -> GlobalAveragePool"
    (ours,), (theirs,) = (onnxgraph.load(p).graph.match(pattern) for p in (bench.out, bench.source))
    assert ours["x"] == theirs["x"]
    assert_same_outputs(onnx.load(bench.out), onnx.load(SHIFTVIT))


def test_the_manuals_rule_file_works(bench):
    page = (ROOT / "docs" / "rules.md").read_text()
    bench.file.write_text(page.split("```text\n")[1].split("```")[0])
    text = """g (float[1,2,3,3] x) => (float[1,2,1,1] y) <int64[2] a = {-1, -2}> {
        m = Mish(x)  y = ReduceMean(m, a) }"""
    bench.put(text, 18).call(flags=["--rules", bench.file])
    assert types(checked(bench.out)) == ["Softplus", "Tanh", "Mul", "GlobalAveragePool"]
    assert_same_outputs(onnx.load(bench.out), onnx.load(bench.source))
