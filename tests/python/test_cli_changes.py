"""The commands that write a model, judged by onnx.checker and ONNX Runtime."""

import shutil

import numpy as np
import onnx
import pytest

from cli_support import (
    BERT,
    CONTROL_FLOW,
    DYNAMO,
    SHIFTVIT,
    checked,
    graphs,
    names,
    parsed,
    report,
    save,
    shape,
    tool,
)
from support import CASES, MODELS, assert_close, assert_same_outputs, random_feeds, run_model

WAV2VEC2 = MODELS / "wav2vec2.onnx"
MIDDLE = "/norm/Mul_output_0"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.onnx"


def operators(path):
    return [node.op_type for graph in graphs(onnx.load(path).graph) for node in graph.node]


def test_copy_is_exact_and_brings_the_data(out):
    tool("copy", BERT, out)
    assert out.read_bytes() == BERT.read_bytes()
    tool("copy", DYNAMO, out)
    assert_same_outputs(out, DYNAMO)


def test_copy_moves_weights_out_and_back(tmp_path, out):
    tool("copy", BERT, out, "--data-name", "weights.bin", "--data-threshold", 4096)
    stored = onnx.load(out, load_external_data=False).graph.initializer
    large = [len(t.raw_data) >= 4096 for t in onnx.load(BERT).graph.initializer]
    assert [bool(tensor.external_data) for tensor in stored] == large
    assert_same_outputs(out, BERT)
    tool("copy", out, out, "--inline-data")
    (tmp_path / "weights.bin").unlink()
    assert_same_outputs(out, BERT)
    tool("copy", out, out, "--external-data")
    assert len(report("info", out)["data_files"]) == 1
    tool("diff", BERT, out)


def test_two_extracted_halves_join_into_the_whole(tmp_path, out):
    head, tail = tmp_path / "head.onnx", tmp_path / "tail.onnx"
    tool("extract", SHIFTVIT, head, "--outputs", MIDDLE)
    tool("extract", SHIFTVIT, tail, "--inputs", MIDDLE)
    assert names(checked(head).graph.output) == names(checked(tail).graph.input) == [MIDDLE]
    feeds = random_feeds(SHIFTVIT)
    assert_close(run_model(tail, run_model(head, feeds)), run_model(SHIFTVIT, feeds))
    tool("concat", head, tail, out)
    assert_same_outputs(checked(out), SHIFTVIT)
    tool("edit", tail, tail, "--rename", f"{MIDDLE}=features")
    tool("concat", head, tail, out, "--connect", f"{MIDDLE}=features", "--keep-outputs")
    assert names(checked(out).graph.output) == [MIDDLE, *names(onnx.load(SHIFTVIT).graph.output)]


def test_concat_shares_inputs_and_converts_other_opsets(tmp_path, out):
    a = parsed(tmp_path / "a.onnx", "a (float[2] x) => (float[2] h) { h = Neg(x) }")
    text = "b (float[2] h, float[2] x) => (float[2] y) { y = Sub(h, x) }"
    tool("concat", a, parsed(tmp_path / "b.onnx", text), out, "--share-inputs")
    assert run_model(checked(out), np.float32([1, 2]))["y"].tolist() == [-2, -4]
    tool("concat", a, parsed(tmp_path / "b.onnx", text, 11), out, "--share-inputs")
    assert checked(out).opset_import[0].version == 17


def test_extract_by_nodes(out):
    gemm = onnx.load(SHIFTVIT).graph.node[-1].name
    tool("extract", SHIFTVIT, out, "--start-nodes", "/norm/Mul", "--end-nodes", gemm)
    assert operators(out) == ["Mul", "Add", "GlobalAveragePool", "Flatten", "Gemm"]
    checked(out)
    tool("extract", SHIFTVIT, out, "--end-nodes", "/norm/Mul")
    assert names(checked(out).graph.output) == [MIDDLE]


def test_extract_says_what_else_a_part_needs(out):
    start = next(n for n in onnx.load(BERT).graph.node if n.op_type == "LayerNormalization").output[
        0
    ]
    assert "--add-inputs" in tool("extract", BERT, out, "--inputs", start, status=1).stderr
    tool("extract", BERT, out, "--inputs", start, "--add-inputs")
    assert {start, "attention_mask"} <= set(names(checked(out).graph.input))


def test_sort(tmp_path, out):
    model = onnx.load(CONTROL_FLOW)
    for graph in reversed(list(graphs(model.graph))):
        graph.node.reverse()
    backwards = save(tmp_path / "backwards.onnx", model)
    tool("check", backwards, status=1)
    tool("sort", backwards, out)
    assert_same_outputs(checked(out), CONTROL_FLOW)


def test_prune(tmp_path, out):
    tool("prune", CONTROL_FLOW, out)
    assert_same_outputs(checked(out), CONTROL_FLOW)
    tool("prune", CASES / "nested_captures.onnx", out)
    assert not {"Cos", "Pow"} & set(operators(out))
    path = parsed(
        tmp_path / "m.onnx",
        "g (float[2] x, float[2] z) => (float[2] y) { y = Abs(x) d = custom.Dead(z) }",
    )
    tool("prune", path, out)
    assert (names(checked(out).graph.input), len(checked(out).opset_import)) == (["x", "z"], 2)
    tool("prune", path, out, "--unused-inputs", "--unused-opsets")
    assert (names(checked(out).graph.input), len(checked(out).opset_import)) == (["x"], 1)


def test_edit_applies_its_options_in_order(out):
    source = onnx.load(BERT)
    softmax = next(node for node in source.graph.node if node.op_type == "Softmax")
    tool(
        *("edit", BERT, out, "--rename", "input_ids=ids", "--input-shape", "ids=[3, 7]"),
        *("--rename", f"{softmax.output[0]}=attention", "--add-output", "attention"),
        *("--remove-output", source.graph.output[0].name, "--set-metadata", "stage=two, or so"),
    )
    model = checked(out)
    assert [shape(value) for value in model.graph.input] == [[3, 7]] * len(source.graph.input)
    results = run_model(out, random_feeds(model))
    assert list(results) == [*names(source.graph.output)[1:], "attention"]
    assert [shape(value) for value in model.graph.output] == [
        list(r.shape) for r in results.values()
    ]
    assert model.metadata_props[0].value == "two, or so"
    assert not model.graph.value_info


def test_a_failed_edit_leaves_the_file_alone(out):
    shutil.copyfile(BERT, out)
    tool("edit", out, out, "--batch", 1, "--rename", "input_ids=attention_mask", status=1)
    outputs = ",".join(names(onnx.load(BERT).graph.output))
    assert "no output left" in tool("edit", out, out, "--remove-output", outputs, status=1).stderr
    assert out.read_bytes() == BERT.read_bytes()


def test_an_exposed_value_gets_its_type_and_nothing_else_changes(out):
    tool("edit", SHIFTVIT, out, "--add-output", MIDDLE)
    model = checked(out)
    assert shape(model.graph.output[-1])[1:] == list(
        run_model(out, random_feeds(model))[MIDDLE].shape[1:]
    )
    del model.graph.output[-1]
    assert model == onnx.load(SHIFTVIT)


@pytest.mark.parametrize(("size", "expected"), [("5", 5), ("n", "n")])
def test_a_new_batch_size_replaces_stale_shapes(size, expected, tmp_path, out):
    tool("infer", CONTROL_FLOW, out, "--batch", 3)
    tool("edit", out, out, "--batch", size)
    model = checked(out)
    assert shape(model.graph.input[0]) == shape(model.graph.output[0]) == [expected, 8]
    assert model.graph.value_info
    assert_same_outputs(out, CONTROL_FLOW, random_feeds(model, 5))


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ("float[b,t] x, float[b] lengths, float[3] scales", [[4, "t"], [4], [3]]),
        ("float[1,t] x, float[1,8] style, float[3] scales", [[4, "t"], [4, 8], [3]]),
        ("float[b,t] x, float[t] positions, float[2,b] state", [[4, "t"], ["t"], [2, 4]]),
        ("float[N,3,N] x, float[M,2] z", [[4, 3, "N"], [4, 2]]),
    ],
)
def test_which_dimensions_are_the_batch(inputs, expected, tmp_path, out):
    path = parsed(tmp_path / "m.onnx", f"g ({inputs}) => (int64 y) {{ y = Size(x) }}")
    tool("edit", path, out, "--batch", 4)
    assert [shape(value) for value in checked(out).graph.input] == expected


def test_an_output_behind_an_unknown_operator_keeps_what_is_still_sure(tmp_path, out):
    path = parsed(tmp_path / "m.onnx", "g (float[n,2] x) => (int64[n,7] y) { y = custom.Head(x) }")
    tool("edit", path, out, "--dim", "n=4")
    assert shape(checked(out).graph.output[0]) == [4, 7]
    tool("edit", out, out, "--batch", 5)
    (output,) = checked(out).graph.output
    assert (output.type.tensor_type.elem_type, shape(output)) == (
        onnx.TensorProto.INT64,
        [None, None],
    )


def test_a_shape_that_cannot_work_is_refused(tmp_path, out):
    text = "g (float[1,6] x) => (float[2,3] y) <int64[2] s = {2, 3}> { [fold] y = Reshape(x, s) }"
    path = parsed(tmp_path / "m.onnx", text)
    message = tool("edit", path, out, "--batch", 2, status=1).stderr
    assert "fold" in message and "--lenient" in message and not out.exists()
    tool("edit", path, out, "--batch", 2, "--lenient")
    assert shape(onnx.load(out).graph.input[0]) == [2, 6]


def test_remove_node_passes_the_data_on(tmp_path, out):
    text = """g (float[2,3] x) => (float[3,2] y) <float two = {2}> {
        a = Abs(x) b = Mul(two, a) y = Transpose(b) dead = Cos(x) }"""
    tool("edit", parsed(tmp_path / "m.onnx", text), out, "--remove-node", "y,b,dead")
    model = checked(out)
    assert operators(out) == ["Abs"] and not model.graph.initializer
    assert (model.graph.output[0].name, shape(model.graph.output[0])) == ("y", [2, 3])


def test_a_shared_node_name_is_refused(out):
    model = onnx.load(CASES / "node_names.onnx")
    name = next(node.name for node in model.graph.node if node.op_type == "Cos")
    message = tool("edit", CASES / "node_names.onnx", out, "--remove-node", name, status=1).stderr
    assert "any of 2 nodes" in message


@pytest.mark.parametrize(
    ("assignment", "expected"),
    [
        ("gain=2", 2.0),
        ("sizes=4", [4]),
        ("label=12", b"12"),
        ("new=-3", -3),
        ("new=1e-3", pytest.approx(0.001)),
        ("new=0,2,1", [0, 2, 1]),
        ("new=[1.5, 2]", [1.5, 2.0]),
        ("new=[]", []),
        ("new=half_pixel", b"half_pixel"),
        ('new="7"', b"7"),
        ('new=["Tanh", Relu]', [b"Tanh", b"Relu"]),
    ],
)
def test_set_attr_kinds(assignment, expected, tmp_path, out):
    text = (
        'g (float[2] x) => (float[2] y) { y = custom.Op<gain = 1.0, sizes = [1], label = "a">(x) }'
    )
    tool("edit", parsed(tmp_path / "m.onnx", text), out, "--set-attr", f"y:{assignment}")
    value = onnx.helper.get_node_attr_value(onnx.load(out).graph.node[0], assignment.split("=")[0])
    assert value == expected and isinstance(value, int) == isinstance(expected, int)


def test_set_attr_knows_the_kind_of_every_standard_attribute(tmp_path, out):
    kinds, model = (
        onnx.AttributeProto,
        onnx.load(parsed(out, "g (float x) => (float y) { y = Abs(x) }")),
    )
    options, expected = [], []
    for schema in onnx.defs.get_all_schemas():
        for name, attribute in schema.attributes.items():
            kind = int(attribute.type)
            if schema.domain == "" and kind in (
                kinds.INT,
                kinds.FLOAT,
                kinds.INTS,
                kinds.FLOATS,
                kinds.STRINGS,
            ):
                label = f"n{len(expected)}"
                model.graph.node.add(name=label, op_type=schema.name, input=["x"], output=[label])
                options.append(f"--set-attr={label}:{name}=2")
                expected.append((schema.name, name, kind))
    tool("edit", save(tmp_path / "m.onnx", model), out, "--lenient", *options)
    nodes = onnx.load(out).graph.node[1:]
    assert [(n.op_type, n.attribute[0].name, n.attribute[0].type) for n in nodes] == expected


def test_set_attr_refuses_the_wrong_kind_and_refreshes_shapes(tmp_path, out):
    path = parsed(
        tmp_path / "m.onnx", "g (float[2,3,4] x) => (float[2,12] y) { y = Flatten<axis = 1>(x) }"
    )
    assert "one integer" in tool("edit", path, out, "--set-attr", "y:axis=1.5", status=1).stderr
    tool("edit", path, out, "--set-attr", "y:axis=2")
    assert shape(checked(out).graph.output[0]) == [6, 4]


def test_infer_agrees_with_onnx_runtime(out):
    tool("infer", BERT, out, "--input-shape", "input_ids=2,9")
    model = checked(out)
    assert len(model.graph.value_info) > len(model.graph.node) / 2
    model.graph.output.extend(model.graph.value_info)
    results = run_model(model, random_feeds(model))
    assert {v.name: shape(v) for v in model.graph.output} == {
        k: list(r.shape) for k, r in results.items()
    }


def test_infer_refresh_overrules_stale_declarations(tmp_path, out):
    path = parsed(tmp_path / "m.onnx", "g (float[2] x) => (float[3] y) { y = Abs(x) }")
    tool("infer", path, out, status=1)
    tool("infer", path, out, "--refresh")
    assert shape(checked(out).graph.output[0]) == [2]


def test_simplify_folds_more_with_fixed_shapes_and_less_with_skip(out):
    dynamic = report("simplify", BERT, out)
    assert (
        dynamic["nodes_before"]
        == len(operators(BERT))
        > dynamic["nodes_after"]
        == len(operators(out))
    )
    assert_same_outputs(checked(out), BERT)
    fixed = tool("simplify", BERT, out, "--input-shape", "input_ids=2,2").stdout
    assert fixed.endswith(f" -> {len(operators(out))} nodes\n") and "fold-constants" in fixed
    assert "Shape" not in operators(out)
    assert_same_outputs(checked(out), BERT)
    skipped = report("simplify", BERT, out, "--skip", "fold-constants")
    assert "fold-constants" not in {rewrite["pass"] for rewrite in skipped["rewrites"]}


def test_simplify_max_growth(out):
    tool("simplify", CASES / "fold_growth.onnx", out)
    assert "ConstantOfShape" in operators(out)
    tool("simplify", CASES / "fold_growth.onnx", out, "--max-growth", 1 << 26)
    assert "ConstantOfShape" not in operators(out)


def test_passes_warns_of_those_that_change_results():
    flags = {each["name"]: each["flags"] for each in report("passes")}
    assert "simplify" in flags["fold-constants"] and "changes-results" in flags["to-float16"]
    assert "to-float16 [changes-results]" in tool("passes").stdout


def test_optimize_reports_each_rewrite_and_a_dry_run_the_same(out):
    dry = report("optimize", WAV2VEC2, out, "--passes", "conv1d-to-conv2d", "--dry-run")
    assert dry["rewrites"] and not out.exists()
    lines = tool("optimize", WAV2VEC2, out, "--passes", "conv1d-to-conv2d").stdout.splitlines()
    assert lines[:-1] == [f"{r['pass']}: {r['subject']}: {r['message']}" for r in dry["rewrites"]]
    assert_same_outputs(checked(out), WAV2VEC2)


def test_optimize_runs_only_exact_passes_unasked(out):
    exact = {each["name"] for each in report("passes") if "exact" in each["flags"]}
    ran = {rewrite["pass"] for rewrite in report("optimize", WAV2VEC2, out)["rewrites"]}
    assert ran and ran <= exact
    assert_same_outputs(checked(out), WAV2VEC2, tolerance=1e-4)


def test_optimize_raises_the_opset(out):
    tool("optimize", SHIFTVIT, out, "--passes", "raise-opset", "--opset", 18)
    assert checked(out).opset_import[0].version == 18
    assert_same_outputs(out, SHIFTVIT)


def test_the_keep_list_is_read_however_it_was_saved(tmp_path, out):
    path, keep = MODELS / "t2t_vit.onnx", tmp_path / "keep.cfg"
    listed = (MODELS / "t2t_vit.expected.cfg").read_text().split()
    convert = ("optimize", path, out, "--passes", "to-float16")
    tool(*convert)
    all_half = out.read_bytes()
    tool(*convert, "--keep-ops", "Softmax")
    assert out.read_bytes() != all_half
    tool(*convert, "--keep-nodes", ",".join(listed))
    expected = out.read_bytes()
    assert expected != all_half
    for text in (
        "\n".join(listed),
        "\r".join(listed),
        "\ufeff# kept\r\n\r\n" + " \r\n\t".join(listed),
    ):
        keep.write_bytes(text.encode())
        tool(*convert, "--keep-nodes-file", keep)
        assert out.read_bytes() == expected
    keep.write_bytes("\n".join(listed).encode("utf-16"))
    tool(*convert, "--keep-nodes-file", keep)
    assert out.read_bytes() == expected
    keep.write_text("")
    assert "names no node" in tool(*convert, "--keep-nodes-file", keep).stderr
    keep.write_text(listed[0] + "x")
    assert (
        f"did you mean '{listed[0]}'" in tool(*convert, "--keep-nodes-file", keep, status=1).stderr
    )
