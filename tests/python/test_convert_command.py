"""`onnxgraph convert` and `Model.convert`: options, reports and refusals; and joining opsets."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper

import onnxgraph
from cli_support import checked, report, save, tool
from conversions import converted, fitted, one
from rule_support import operators
from support import assert_close, assert_same_outputs, random_feeds, run_model

MIXED = """[gate] h = HardSwish(x) [other] g = HardSwish(h)
    [first] u = Unsqueeze(g, a) [second] y = Squeeze(u, a)"""


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.onnx"


@pytest.fixture
def gate(tmp_path):
    return save(tmp_path / "gate.onnx", one(17, "[gate] y = HardSwish(x)"))


@pytest.fixture
def stubborn(tmp_path):
    model = one(17, MIXED, "float[2,3] x, int64[1] a", "float[2,3] y")
    return save(tmp_path / "stubborn.onnx", model)


def versions(model):
    return model.ir_version, [(entry.domain, entry.version) for entry in model.opset_import]


def parsed(ir_version, imports, text):
    return onnx.parser.parse_model(f"<ir_version: {ir_version}, opset_import: [{imports}]> {text}")


def test_lowering_lowers_the_ir_version_and_drops_unused_imports(gate, out):
    summary = tool("convert", gate, out, "--opset", 11).stdout
    assert "1  HardSwish: opset 11 has no HardSwish" in summary
    assert versions(checked(out)) == (6, [("", 11)])
    assert_same_outputs(out, gate)


def test_a_model_that_fits_is_left_as_it_is(gate, out):
    assert report("convert", gate, out, "--opset", 17)["misfits"] == []
    assert out.read_bytes() == gate.read_bytes()


def test_the_ir_version_is_set_or_refused(tmp_path, out):
    model = parsed(10, '"": 17', "g (float[3] x) => (float[3] y) { y = Relu(x) }")
    path = save(tmp_path / "in.onnx", model)
    tool("convert", path, out, "--ir-version", 8)
    assert versions(checked(out)) == (8, [("", 17)])
    assert "opset 17 needs 8" in tool("convert", path, out, "--ir-version", 7, status=1).stderr
    model.graph.initializer.append(helper.make_tensor("w", onnx.TensorProto.INT4, [2], [1, 2]))
    with pytest.raises(onnxgraph.UnsupportedError, match="int4 of 'w' needs 10"):
        fitted(model, ir_version=9)
    assert fitted(model, opset=11).ir_version == 10


def test_ir_version_3_has_no_weights_outside_the_inputs():
    with pytest.raises(onnxgraph.UnsupportedError, match="initializer 'w' needs 4"):
        fitted(one(8, "y = Add(x, w)", constants="float w = {2}"), ir_version=3)


def test_without(gate, out):
    tool("convert", gate, out, "--without", "HardSwish")
    assert "HardSwish" not in operators(checked(out))
    assert_same_outputs(out, gate)
    assert "'HardSwish'" in tool("convert", gate, out, "--without", "Hardswish", status=1).stderr


def test_a_list_of_operators_is_reached_in_several_steps(gate, out, tmp_path):
    listed = tmp_path / "ops.txt"
    listed.write_bytes("# Our compiler\r\n\r\n Mul \r\nHardSigmoid\r\n".encode("utf-8-sig"))
    tool("convert", gate, out, "--ops", listed)
    assert set(operators(checked(out))) == {"Mul", "HardSigmoid"}
    assert_same_outputs(out, gate)
    listed.write_text("Conv\n")
    assert "not in the list" in tool("convert", gate, out, "--ops", listed, status=1).stderr
    listed.write_text("# none\n")
    assert "lists no operator" in tool("convert", gate, out, "--ops", listed, status=1).stderr


def test_a_refusal_lists_every_node_and_writes_nothing(stubborn, out):
    first, second, total = tool(
        "convert", stubborn, out, "--opset", 11, status=1
    ).stderr.splitlines()
    assert "node 'first' (Unsqueeze)" in first and "try opset 13" in first
    assert "node 'second' (Squeeze)" in second and "2 nodes" in total
    assert not out.exists()

    model = onnxgraph.load(stubborn)
    with pytest.raises(onnxgraph.ConversionError, match="(?s)'first'.*'second'") as refusal:
        model.convert(11)
    assert [each.node for each in refusal.value.misfits] == ["first", "second"]
    assert model.to_bytes() == stubborn.read_bytes()


def test_the_support_report(stubborn):
    lines = tool("convert", stubborn, "--opset", 11, "--dry-run", status=1).stdout.splitlines()
    assert [" ".join(line.split(":")[0].split()) for line in lines] == [
        "2 can be mended HardSwish",
        "1 cannot be mended Squeeze",
        "1 cannot be mended Unsqueeze",
    ]
    assert "nothing written" in tool("convert", stubborn, "--opset", 13, "--dry-run").stdout

    misfits = report("convert", stubborn, "--opset", 11, "--dry-run", status=1)["misfits"]
    model = onnxgraph.load(stubborn)
    assert model.convert(11, dry_run=True).misfits == [onnxgraph.Misfit(**each) for each in misfits]
    assert [each["obstacle"] is None for each in misfits] == [True, True, False, False]
    assert len(model.convert(13, dry_run=True).misfits) == 2
    assert model.to_bytes() == stubborn.read_bytes()


def test_names_stay_text(tmp_path):
    model = one(17, "y = Relu(x)")
    model.graph.node[0].name = model.graph.node[0].op_type = "\x1b[2J\n"
    done = tool("convert", save(tmp_path / "in.onnx", model), "--opset", 11, "--dry-run", status=1)
    assert "\x1b" not in done.stdout + done.stderr and len(done.stdout.splitlines()) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "give --opset"),
        (["--opset", 0], "needs a version"),
        (["--opset", 8], "from 9 to"),
        (["--opset", 99], "from 9 to"),
        (["--ir-version", 99], "from 3 to"),
    ],
)
def test_a_wrong_target_is_a_usage_error(gate, out, options, message):
    assert message in tool("convert", gate, out, *options, status=2).stderr


# What runtimes trip over


def test_an_operator_of_the_runtime_in_the_default_domain_is_raised():
    statement = "y = SimplifiedLayerNormalization <axis=-1, epsilon=1e-6> (x, w)"
    model = one(14, statement, "float[2,8] x, float[8] w", "float[2,8] y")
    assert_same_outputs(converted(model, "raise-opset", opset=21), model)


@pytest.mark.parametrize(
    ("opset", "cut"),
    [(9, "Slice <starts=[1], ends=[3], axes=[0]> (x)"), (13, "Slice(x, from, to)")],
)
def test_a_slice_of_opset_10_does_not_seem_to_keep_a_symbol(opset, cut):
    body = f"c = {cut} d = Sin(c) r = ReduceSum(d) e = Mul(x, r) f = Sin(e) y = Cos(f)"
    model = one(
        opset, body, "float[N,3] x", "float[?,3] y", "int64[1] from = {1}, int64[1] to = {3}"
    )
    feeds, result = random_feeds(model, symbol_size=5), onnxgraph.from_onnx(model)
    result.convert(10)
    result.simplify()
    optimizing = onnxruntime.InferenceSession(result.to_bytes())
    assert_close(optimizing.run(None, feeds)[0], run_model(model, feeds)["y"])


@pytest.mark.parametrize("shape", ["2,3,N", "N,3,M", "2,N,M"])
@pytest.mark.parametrize("opset", [13, 14])
def test_a_raised_softmax_takes_an_empty_tensor(shape, opset):
    model = one(11, "y = Softmax <axis=1> (x)", f"float[{shape}] x")
    for size in (0, 2):
        x = np.ones((2, 3, size), np.float32)
        assert_close(run_model(fitted(model, opset=opset), x), run_model(model, x))


def test_a_domain_is_imported_once_after_pruning(tmp_path, out):
    model = parsed(7, '"": 12, "ai.onnx": 12, "": 12', "g (float x) => (float y) { y = Relu(x) }")
    tool("prune", save(tmp_path / "in.onnx", model), out, "--unused-opsets")
    assert versions(checked(out)) == (7, [("", 12)])


# Joining


def test_concat_raises_the_older_model_in_both_domains(tmp_path, out):
    first = parsed(
        8,
        '"": 13, "ai.onnx.ml": 2',
        """a (int64[N] x) => (int64[N] h) {
            i = Abs(x)
            h = ai.onnx.ml.LabelEncoder <keys_int64s=[1,2], values_int64s=[1,0]> (i) }""",
    )
    second = parsed(
        4,
        '"": 9, "ai.onnx.ml": 1',
        """b (int64[N] h) => (string[N,1] y) {
            s = ai.onnx.ml.LabelEncoder <classes_strings=["no", "yes"]> (h)
            y = Unsqueeze <axes=[1]> (s) }""",
    )
    tool("concat", save(tmp_path / "a.onnx", first), save(tmp_path / "b.onnx", second), out)
    assert dict(versions(checked(out))[1]) == {"": 13, "ai.onnx.ml": 2}
    assert run_model(out, np.int64([1, 2]))["y"].tolist() == [["yes"], ["no"]]


def test_concat_lowers_the_newer_model_if_the_older_cannot_rise():
    older = one(9, "h = Erf(x)", "int32[2] x", "h")
    newer = one(14, "y = Relu(h)", "int32[2] h")
    joined = onnxgraph.concat(onnxgraph.from_onnx(older), onnxgraph.from_onnx(newer))
    assert joined.opsets[""] == 9
    onnx.checker.check_model(joined.to_bytes(), full_check=True)
