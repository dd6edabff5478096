"""Valid in, valid out: every command and pass on ONNX's node tests, in several settings.

test_validity.py tries a sample. To try them all, with the package on PYTHONPATH:

    python tests/python/validity.py [--every N] [PART_OF_A_NAME]
"""

import argparse
import copy
import functools
import random
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

import onnx
from onnx import TensorProto, helper, numpy_helper, version_converter
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_opkernel_def

import onnxgraph
from support import ONNX_TESTDATA, ROOT, TOOL, run, session

OPSETS = (9, 11, 13, 18, 23)


def checker_fault(model):
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        return f"checker: {error}"
    return None


def runtime_fault(model):
    try:
        session(model)
    except Exception as error:
        return f"runtime: {error}"
    return None


@functools.cache
def kernel_versions():
    return {(each.op_name, each.version_range[0]) for each in get_all_opkernel_def()}


def is_gap_of_the_runtime(fault, source):
    """Whether an opset that was asked for has a version that ONNX Runtime runs for no type."""
    missing = re.search(r"Could not find an implementation for (\w+)\((\d+)\)", fault)
    if not missing:
        return False
    op_type, version = missing[1], int(missing[2])
    versions = {since for name, since in kernel_versions() if name == op_type}
    return bool(versions) and version > max(opset_of(source), *versions)


def opset_of(model):
    return next((each.version for each in model.opset_import if not each.domain), 0)


def packaged_tests():
    """Debian's copy, which is of opsets up to 17 and quick to read. Gives models and inputs."""
    for folder in sorted((ONNX_TESTDATA / "data" / "node").iterdir()):
        model = onnx.load(folder / "model.onnx")
        paths = [
            folder / "test_data_set_0" / f"input_{i}.pb" for i in range(len(model.graph.input))
        ]
        pairs = zip(paths, model.graph.input, strict=True)
        yield (
            model,
            [onnx.load_tensor(p) if v.type.HasField("tensor_type") else None for p, v in pairs],
        )


def current_tests():
    """Those of the installed onnx, which takes seconds to make them."""
    from shape_oracle import as_array, node_tests

    for case in node_tests():
        arrays = map(as_array, case.data_sets[0][0])
        yield (
            case.model,
            [None if each is None else numpy_helper.from_array(each) for each in arrays],
        )


def pass_samples():
    """The small model that each pass has, and rewrites."""
    for path in sorted((ROOT / "tests" / "data" / "passes").glob("*.onnx")):
        model = onnx.load(path)
        model.graph.name = path.stem
        yield model, [None] * len(model.graph.input)


def with_constants(model, tensors, first):
    """From the input `first` on they are weights, as in a real model."""
    model = copy.deepcopy(model)
    for value, tensor in list(zip(model.graph.input, tensors, strict=True))[first:]:
        if tensor is not None and value.type.HasField("tensor_type"):
            model.graph.initializer.append(tensor)
            model.graph.initializer[-1].name = value.name
            if model.ir_version >= 4:
                model.graph.input.remove(value)
    return model


def as_it_is(model):
    return model


def annotated(model):
    """With a node on each side, and value_info between them."""
    graph = model.graph
    for value in graph.output:
        if value.type.HasField("tensor_type"):
            graph.node.append(helper.make_node("Identity", [value.name], [f"{value.name}_out"]))
            value.name += "_out"
    return onnx.shape_inference.infer_shapes(model)


def with_symbols(model):
    weights = {each.name for each in model.graph.initializer}
    for value in model.graph.input:
        if value.name not in weights and value.type.tensor_type.shape.dim:
            first = value.type.tensor_type.shape.dim[0]
            first.dim_param = f"n{first.dim_value}"
    for value in model.graph.output:
        for axis, dim in enumerate(value.type.tensor_type.shape.dim):
            dim.dim_param = f"{value.name}_{axis}"
    return model


def in_a_branch(model, condition=None):
    graph = model.graph
    branch = helper.make_graph(graph.node, "branch", [], graph.output)
    for value in graph.output:
        value.name += "_chosen"
    del graph.node[:]
    if condition is None:
        graph.input.append(helper.make_tensor_value_info("choice", TensorProto.BOOL, []))
    else:
        value = helper.make_tensor("", TensorProto.BOOL, [], [condition])
        graph.node.append(helper.make_node("Constant", [], ["choice"], value=value))
    outputs = [value.name for value in graph.output]
    graph.node.append(
        helper.make_node("If", ["choice"], outputs, then_branch=branch, else_branch=branch)
    )
    return model


def in_a_known_branch(model):
    return in_a_branch(model, True)


def in_a_function(model):
    graph = model.graph
    inputs = list(dict.fromkeys(each.name for each in [*graph.input, *graph.initializer]))
    outputs = [value.name for value in graph.output]
    body = helper.make_function("local", "Body", inputs, outputs, graph.node, model.opset_import)
    model.functions.append(body)
    del graph.node[:]
    graph.node.append(helper.make_node("Body", inputs, outputs, domain="local"))
    model.opset_import.append(helper.make_opsetid("local", 1))
    model.ir_version = max(model.ir_version, 8)
    return model


SETTINGS = [as_it_is, annotated, with_symbols, in_a_branch, in_a_known_branch, in_a_function]


def at_an_old_opset(model, chance):
    """At the first of some older opsets to which ONNX's converter can take it."""
    for opset in sorted(chance.sample(range(7, 14), 3)):
        try:
            if opset < opset_of(model):
                return version_converter.convert_version(model, opset)
        except (RuntimeError, version_converter.ConvertError):
            continue
    return model


def variants(model, tensors, chance, count):
    """Give some settings of one test that pass the checker and load, each with its name."""
    for setting in chance.sample(SETTINGS, count):
        first = chance.choice([0, 1, 1, len(tensors)])
        source = with_constants(model, tensors, first)
        if chance.random() < 0.5:
            source = at_an_old_opset(source, chance)
        source = setting(source)
        if not checker_fault(source) and not runtime_fault(source):
            name = f"{model.graph.name} {setting.__name__}, opset {opset_of(source)}, {first} fed"
            yield name, source


def option_sets(a_pass, source):
    if not a_pass.needs_options:
        return [{}]
    if a_pass.name == "quantize":
        return [{"bits": 8}, {"bits": 4, "block": 16}, {"bits": 4, "block": 16, "format": "nbits"}]
    assert "opset" in [each.name for each in a_pass.options], f"give {a_pass.name} options here"
    return [{"opset": opset} for opset in OPSETS if opset != opset_of(source)]


def pass_results(source):
    """Give the name and result of each pass that changes the model, and does not refuse."""
    original = onnxgraph.from_onnx(source)
    for each in onnxgraph.passes():
        for options in option_sets(each, source):
            model = original.copy()
            try:
                if model.run_passes([each.name], **options) and not each.nonstandard:
                    yield f"{each.name} {options or ''}".strip(), model.to_onnx()
            except onnxgraph.Error:
                continue


def command_options(source, path):
    """For each command that writes a model, what may stand between IN and OUT."""
    nodes = source.graph.node
    made = [name for node in nodes for name in node.output if name]
    weights = {each.name for each in source.graph.initializer}
    fed = [each.name for each in source.graph.input if each.name not in weights]
    inner = made[0] if made[1:] else "renamed"
    return {name: [[]] for name in writing_commands()} | {
        "concat": [[path, "--connect", f"{made[-1]}={name}"] for name in fed[:1]],
        "convert": [
            *(["--opset", opset] for opset in OPSETS),
            ["--standard-only"],
            ["--without", nodes[0].op_type],
        ],
        "copy": [[], ["--data-threshold", 1]],
        "edit": [
            ["--rename", f"{made[-1]}=renamed", "--add-output", inner],
            ["--batch", 3],
            ["--batch", "n"],
            ["--freeze-defaults"],
            ["--remove-node", made[0]],
        ],
        "extract": [["--outputs", made[0]], ["--inputs", made[0], "--add-inputs"]],
        "fuse": [[], ["--opset", 23]],
        "infer": [[], ["--refresh"]],
        "prune": [["--unused-inputs", "--unused-opsets"]],
        "quantize": [["--bits", 8]],
        "rewrite": [["--rule", "Identity(x:_) => Identity(Identity(@x))"]],
        "simplify": [[], ["--batch", 2]],
        "split": [["--parts", 2], ["--at", made[0]]],
    }


@functools.cache
def writing_commands():
    """Those with an operand OUT, for which their example names a model."""
    listed = re.findall(r"^  (\S+) +[A-Z ]*\[?OUT\b", run(TOOL, "--help").stdout, re.MULTILINE)
    examples = {name: run(TOOL, name, "--help").stdout.split("Example:")[1] for name in listed}
    return [name for name in listed if examples[name].count(".onnx") > 1]


def command_results(source, folder):
    """Like `pass_results`. To say that an output's type or rank is unknown counts as a refusal."""
    path = folder / "in.onnx"
    onnx.save(source, path)
    for command, choices in sorted(command_options(source, path).items()):
        for options in choices:
            for old in folder.glob("out.*"):
                old.unlink()
            done = run(TOOL, command, path, *options, folder / "out.onnx", check=False)
            step = " ".join(map(str, [command, *options]))
            results = sorted(folder.glob("out*.onnx"))
            if done.returncode:
                assert done.stderr and not results, f"{step} failed in silence, or wrote a file"
            elif not re.search(r"(type|rank) of .* is unknown", done.stderr):
                yield from ((step, onnx.load(each)) for each in results)


def faults(name, source, results, written):
    """Give a line for each result that is not valid, and count in `written` those that are."""
    verdicts = {source.SerializeToString(): None}
    for step, model in results:
        key = model.SerializeToString()
        if key not in verdicts:
            verdicts[key] = checker_fault(model) or runtime_fault(model)
        lacks_kernel = step == "to-bfloat16" and (verdicts[key] or "").startswith("runtime")
        if verdicts[key] and not lacks_kernel and not is_gap_of_the_runtime(verdicts[key], source):
            yield f"{step}: {name}: {' '.join(verdicts[key].split())[:300]}"
        written[step.split()[0]] += 1


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("name", nargs="?", default="")
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--settings", type=int, default=len(SETTINGS))
    arguments = parser.parse_args()
    tests = [
        each
        for each in [*pass_samples(), *packaged_tests(), *current_tests()]
        if arguments.name in each[0].graph.name
    ]
    written, count = Counter(), 0
    with tempfile.TemporaryDirectory() as folder:
        for model, tensors in tests[:: arguments.every]:
            chance = random.Random(f"{model.graph.name} {opset_of(model)}")
            for name, source in variants(model, tensors, chance, arguments.settings):
                results = [*pass_results(source), *command_results(source, Path(folder))]
                for line in faults(name, source, results, written):
                    print(line, flush=True)
                    count += 1
                written["sources"] += 1
    print(f"{count} faults in {dict(written)}")
    return bool(count)


if __name__ == "__main__":
    sys.exit(main())
