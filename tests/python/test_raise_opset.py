"""The raise-opset pass, against onnx's schemas, its checker, and ONNX Runtime."""

from itertools import pairwise

import numpy as np
import onnx
import pytest
from onnx import defs, parser, reference

import onnxgraph
from auto_optimizer import OnnxGraph
from conversions import SCHEMAS, converted, node_cases, one, runs
from support import CASES, MODELS, assert_close, assert_same_outputs, random_feeds, run_model

NEWEST = defs.onnx_opset_version()
# Past this, ONNX Runtime lacks some operators, and the checker alone judges.
NEWEST_THAT_RUNS = 21


def raised(model, opset):
    result = converted(model, "raise-opset", opset=opset)
    assert {item.version for item in result.opset_import if item.domain == ""} == {opset}
    return result


def batch_norm(opset, attributes, shape, outputs="y"):
    constants = ", ".join(
        f"float[{shape}] {name} = {{{', '.join(str(k + n) for n in range(np.prod(eval(shape))))}}}"
        for k, name in enumerate("sbmv", 1)
    )
    statement = f"{outputs} = BatchNormalization {attributes} (x, s, b, m, v)"
    return one(opset, statement, "float[2,3,2] x", "float[2,3,2] y", constants)


def resize_10(mode, scales):
    constants = f"float[4] s = {{1, 1, {scales}}}"
    return one(10, f'y = Resize <mode="{mode}"> (x, s)', "float[1,2,7,9] x", constants=constants)


def resize_11(attributes):
    mode = 'coordinate_transformation_mode="tf_half_pixel_for_nn"'
    constants = "float[0] none = {}, int64[4] size = {2, 3, 7, 3}"
    return one(11, f"y = Resize <{mode}{attributes}> (x, none, none, size)", constants=constants)


def group_norm(shape):
    constants = "float[2] s = {2, 3}, float[2] b = {-1, 1}"
    statement = "y = GroupNormalization <num_groups=2> (x, s, b)"
    return one(18, statement, f"float[{shape}] x", f"float[{shape}] y", constants)


def scan_8(lengths):
    body = "g (float[4] a, float[4] b) => (float[4] c, float[4] d) { c = Add(a, b) d = Softmax <axis=0> (c) }"  # noqa: E501
    return one(
        8,
        f"y, z = Scan <num_scan_inputs=1, directions=[1], body={body}> ({lengths}, s, x)",
        "float[2,4] s, float[2,3,4] x, int64[2] n",
        "float[2,4] y, float[2,3,4] z",
    )


GRID = "float[1,2,4,5] x, float[1,3,3,2] g"
REDUCTIONS = [name for name in SCHEMAS if name.startswith("Reduce")]
CONVERTIBLE = [
    batch_norm(7, "<spatial=1>", "3"),
    batch_norm(7, "<spatial=0>", "3,2"),
    batch_norm(9, "", "3", "y, rm, rv, sm, sv"),
    one(7, "y = Clip <min=-0.5, max=0.25> (x)"),
    one(7, "y = Clip <max=0.25> (x)", "float16[9] x"),
    one(7, "y = Clip (x)"),
    one(17, "y = DFT (x)", "float[1,4,6,1] x"),
    one(17, "y = DFT <axis=2, onesided=1> (x)", "float[1,4,6,1] x"),
    one(7, "y, unused = Dropout <ratio=0.3> (x)"),
    one(10, "y = Dropout <ratio=0.3> (x)"),
    one(9, "y = Erf (x)"),
    *(one(16, f"y = GridSample {mode} (x, g)", GRID) for mode in ("", '<mode="nearest">')),
    *(one(16, f'y = GridSample <mode="bi{mode}"> (x, g)', GRID) for mode in ("linear", "cubic")),
    group_norm("2,6,3"),
    group_norm("2,C,3"),
    one(17, "y = HammingWindow (n)", "", "float[9] y", "int64 n = {9}"),
    *(
        one(opset, f"y = {op_type} {axis} (x)", f"float[{shape}] x")
        for op_type in ("Softmax", "LogSoftmax", "Hardmax")
        for opset, axis, shape in [
            (7, "", "2,3,4"),
            (7, "", "2,3"),
            (7, "", "N,3,1,1"),
            (7, "<axis=0>", "1,N,1"),
            (11, "<axis=-2>", "2,N,4"),
            (11, "<axis=-1>", "2,3,4"),
        ]
    ),
    one(7, "y = Pad <pads=[0,0,1,2,0,0,3,-1], value=1.5> (x)"),
    one(7, "y = Pad <pads=[1,2], value=1.5> (x)", "double[3] x"),
    one(7, 'y = Pad <pads=[0,0,1,2,0,0,2,1], mode="reflect"> (x)'),
    *(
        one(11, f"a = Abs(x) y = {op_type} {attributes} (a)")
        for op_type in REDUCTIONS
        for attributes in ("", "<axes=[1,-1], keepdims=0>")
    ),
    *(
        resize_10(mode, scales)
        for mode in ("nearest", "linear")
        for scales in ("1.5, 2.7", "0.6, 0.3", "0.6, 1.7")
    ),
    one(10, "a = Abs(s) y = Resize (x, a)", "float[9,9,9] x, float[3] s", "float[A,B,C] y"),
    resize_11(', nearest_mode="floor"'),
    resize_11(""),
    one(
        10,
        "y = RoiAlign <output_height=2, output_width=2> (x, r, i)",
        constants="float[1,4] r = {0.5, 1, 3, 2.5}, int64[1] i = {1}",
    ),
    scan_8('""'),
    one(9, "y = Scatter <axis=1> (x, i, u)", "float[2,3] x, int64[2,1] i, float[2,1] u"),
    one(7, "y = Slice <starts=[1,-3], ends=[9,-1], axes=[1,3]> (x)"),
    one(7, "y = Slice <starts=[1], ends=[9223372036854775807]> (x)"),
    one(7, "y, z = Split <axis=3, split=[2,3]> (x)", outputs="y, z"),
    one(7, "y, z = Split <axis=2> (x)", outputs="y, z"),
    one(7, "y = Squeeze <axes=[2]> (x)", "float[1,3,1] x"),
    one(7, "y = Squeeze (x)", "float[1,3,1] x"),
    one(7, "y, z = TopK <k=2, axis=2> (x)", outputs="y, z"),
    one(7, "y = Unsqueeze <axes=[0,3]> (x)"),
    one(7, "y = Upsample <scales=[1.0,1.0,1.5,2.7]> (x)"),
    one(9, 'y = Upsample <mode="linear"> (x, s)', constants="float[4] s = {1, 1, 2, 1.5}"),
]


def label(model):
    return f"{model.graph.node[-1].op_type}-{model.opset_import[0].version}"


@pytest.mark.parametrize("model", CONVERTIBLE, ids=label)
def test_each_change_keeps_the_outputs(model):
    feeds = random_feeds(model, symbol_size=4)
    expected = run_model(model, feeds)
    start = model.opset_import[0].version
    op_type = model.graph.node[-1].op_type
    changes = {schema.since_version for schema in SCHEMAS[op_type]} | {13, NEWEST_THAT_RUNS, NEWEST}
    stepwise = model
    for opset in sorted(version for version in changes if version > start):
        stepwise = raised(stepwise, opset)
        for result in (raised(model, opset), stepwise):
            if op_type == "GroupNormalization" and opset < 21:
                continue  # the checker rejects its first form
            onnx.checker.check_model(result, full_check=True)
            if opset <= NEWEST_THAT_RUNS:
                assert_close(run_model(result, feeds), expected)


def only_allows_more(old, new):
    def kept(before, after):
        return after.required <= before.required and after.default_value == before.default_value

    def fits(before, after):
        added = after[len(before) :]
        return (
            len(after) >= len(before)
            and all(port.option.name == "Optional" for port in added)
            and all(set(a.types) <= set(b.types) for a, b in zip(before, after, strict=False))
        )

    return (
        not new.deprecated
        and all(
            k in new.attributes and kept(a, new.attributes[k]) for k, a in old.attributes.items()
        )
        and not any(a.required for k, a in new.attributes.items() if k not in old.attributes)
        and fits(old.inputs, new.inputs)
        and fits(old.outputs, new.outputs)
    )


# What the signatures do not show.
CHANGES_OF_MEANING = {
    ("GroupNormalization", 21),
    ("HammingWindow", 29),
    ("Resize", 13),
    ("RoiAlign", 16),
    ("Split", 18),
    ("Upsample", 11),
}


def test_every_breaking_change_in_the_schemas_has_a_case():
    breaking = {
        (name, new.since_version)
        for name, history in SCHEMAS.items()
        for old, new in pairwise(history)
        if new.since_version > 7 and not only_allows_more(old, new)
    }
    assert len(breaking) > 30
    tried = [(m.graph.node[-1].op_type, m.opset_import[0].version) for m in CONVERTIBLE]
    for name, opset in breaking | CHANGES_OF_MEANING:
        assert any(op_type == name and start < opset for op_type, start in tried), (name, opset)


def test_the_newest_opset_is_that_of_onnx():
    model = one(7, "y = Relu(x)")
    for opset in range(8, NEWEST + 1):
        result = raised(model, opset)
        assert result.ir_version >= onnx.helper.find_min_ir_version_for(result.opset_import, True)
    with pytest.raises(onnxgraph.Error, match=f"from 7 to {NEWEST}"):
        raised(model, NEWEST + 1)


def test_hamming_window_keeps_its_coefficients():
    model = one(17, "y = HammingWindow (n)", "", "float[9] y", "int64 n = {9}")
    actual = reference.ReferenceEvaluator(raised(model, 29)).run(None, {})
    assert_close(actual, list(run_model(model, {}).values()))


def test_dropout_mask_keeps_its_type():
    model = one(7, "y, z = Dropout (x)", "float[3] x", "float[3] y, float[3] z")
    result = raised(model, 13)
    onnx.checker.check_model(result, full_check=True)
    assert run_model(result, random_feeds(model))["z"].tolist() == [1, 1, 1]


def test_clip_of_doubles_keeps_the_bounds_of_float():
    result = raised(one(7, "y = Clip <min=0.0> (x)", "double[2] x"), 13)
    assert run_model(result, np.array([-1, 1e300]))["y"].tolist() == [0, np.finfo(np.float32).max]


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (one(11, "y = DeformableConv2D(x)", outputs="float[1] y"), "not a standard operator"),
        (one(11, "y = Gelu(x)", outputs="float[1] y"), "not a standard operator"),
        (one(9, "y = Erf(x)", "int32[2] x"), "has int32 at input 0"),
        (one(18, "y = ReduceLogSum(x)", "int32[2] x"), "has int32 at input 0"),
        (scan_8("n"), "sequence lengths"),
        (resize_11(', mode="linear"'), "tf_half_pixel_for_nn"),
        (batch_norm(9, "", "3", "a, rm, rv, y, sv"), "saved mean or variance"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refuses_by_name(model, cause):
    model.graph.node[-1].name = "culprit"
    with pytest.raises(onnxgraph.Error, match=f"node 'culprit'.*{cause}"):
        raised(model, NEWEST)


def test_never_lowers():
    model = one(13, "y = Relu(x)")
    assert raised(model, 13) == model
    with pytest.raises(onnxgraph.Error, match="cannot be lowered"):
        raised(model, 12)


def with_function(attributes, body, calls):
    return parser.parse_model(f"""
        <ir_version: 9, opset_import: ["": 10, "local": 1]>
        main (float[2,3,4] x) => (float[A,B,C] y) {{ {calls} }}
        <domain: "local", opset_import: ["": 10]>
        f <{attributes}> (a) => (b) {{ {body} }}""")


def test_function_attributes_become_inputs():
    model = with_function(
        "axes, axis, top: float = 0.3",
        """c = Clip <min=-0.5, max: float = @top> (a)
           s = Softmax <axis: int = @axis> (c)
           b = ReduceMax <axes: ints = @axes> (s)""",
        "m = local.f <axes=[0]> (x) n = local.f <axes=[2], axis=2, top=0.9> (x) y = Add(m, n)",
    )
    result = raised(model, 18)
    onnx.checker.check_model(result, full_check=True)
    assert_same_outputs(result, model)


def test_refuses_an_attribute_that_a_call_leaves_out():
    model = with_function("axes", "b = ReduceMax <axes: ints = @axes> (a)", "y = local.f(x)")
    with pytest.raises(onnxgraph.Error, match="function 'f'.*node 'b'"):
        raised(model, 18)


def test_weights_of_ir_3_stay_constant():
    model = onnx.load(CASES / "ir3_weights_as_inputs.onnx")
    result = raised(model, 18)
    assert [value.name for value in result.graph.input] == list(random_feeds(model))
    assert_same_outputs(result, model)


@pytest.mark.parametrize(
    "path",
    [MODELS / f"{name}.onnx" for name in ("wav2vec2", "t2t_vit", "shiftvit", "tood_int64", "bert")]
    + [
        MODELS / "control_flow.onnx",
        CASES / "nested_captures.onnx",
        CASES / "local_functions.onnx",
    ],
    ids=lambda path: path.stem,
)
def test_exported_models(path):
    model = onnx.load(path)
    result = raised(model, 22)
    onnx.checker.check_model(result, full_check=True)
    assert_same_outputs(result, model)


def test_node_cases():
    refused, compared = [], 0
    for name, model, feeds in node_cases():
        try:
            results = [raised(model, opset) for opset in (21, NEWEST)]
        except onnxgraph.Error as error:
            refused.append((name, str(error)))
            continue
        for result in results:
            onnx.checker.check_model(result, full_check=True)
        expected = runs(model, feeds)
        if expected is not None:
            assert_close(run_model(results[0], feeds), expected)
            compared += 1
    assert refused == []
    assert compared > 700


def test_refuses_training_graphs():
    model = one(11, "y = Relu(x)")
    model.training_info.add().algorithm.CopyFrom(
        one(11, "z = Squeeze(y)", outputs="float[1] z").graph
    )
    with pytest.raises(onnxgraph.Error, match="training graphs"):
        raised(model, 13)


def test_assigning_the_opset_in_auto_optimizer(tmp_path):
    graph = OnnxGraph.parse(str(MODELS / "wav2vec2.onnx"))
    graph.opset_imports = 13
    graph.save(str(tmp_path / "raised.onnx"))
    result = onnx.load(tmp_path / "raised.onnx")
    onnx.checker.check_model(result, full_check=True)
    assert [item.version for item in result.opset_import] == [13]
    assert_same_outputs(result, MODELS / "wav2vec2.onnx")


def test_auto_optimizer_raises_what_it_cannot_convert():
    graph = OnnxGraph.parse(one(9, "r = Unsqueeze <axes=[0]> (x) y = Erf(r)", "int32[2] x"))
    before = graph.model()
    with pytest.raises(RuntimeError, match="Erf"):
        graph.opset_imports = 13
    assert graph.model() == before
