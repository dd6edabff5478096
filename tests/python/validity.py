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

import onnxgraph
from support import ONNX_TESTDATA, ROOT, TOOL, run, session

# For a pass that cannot run without options. One that is not listed is run with none.
OPTIONS = {
    "raise-opset": lambda opset: [{"opset": n} for n in (11, 13, 18, 23) if n > opset],
    "lower-opset": lambda opset: [{"opset": n} for n in (9, 11, 13, 17) if n < opset],
}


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


def pass_results(source):
    """Give each pass's name and result, which is None if it refused."""
    original = onnxgraph.from_onnx(source)
    for each in onnxgraph.passes():
        for options in OPTIONS.get(each.name, lambda _: [{}])(opset_of(source)):
            model = original.copy()
            try:
                if model.run_passes([each.name], **options) and not each.nonstandard:
                    yield f"{each.name} {options or ''}".strip(), model.to_onnx()
            except onnxgraph.Error:
                yield each.name, None


def command_lines(source, path, out):
    """For each command that writes a model, ways to call it."""
    made = [name for node in source.graph.node for name in node.output if name]
    weights = {each.name for each in source.graph.initializer}
    fed = [each.name for each in source.graph.input if each.name not in weights]
    edits = ["--rename", f"{made[-1]}=renamed", "--add-output", made[0] if made[1:] else "renamed"]
    lines = {name: [[path, out]] for name in writing_commands()}
    lines["copy"].append([path, out, "--data-threshold", "1"])
    lines["infer"].append([path, out, "--refresh"])
    lines["convert"] = [[path, out, "--opset", str(opset)] for opset in (11, 18)]
    lines["rewrite"] = [[path, out, "--rule", "Identity(x:_) => Identity(Identity(@x))"]]
    lines["edit"] = [[path, out, *edits]]
    lines["extract"] = [[path, out, "--outputs", made[0]]]
    lines["concat"] = [[path, path, out, "--connect", f"{made[-1]}={name}"] for name in fed[:1]]
    return lines


@functools.cache
def writing_commands():
    return re.findall(
        r"^  ([a-z][a-z-]*) +[A-Z ]*\[?OUT\b", run(TOOL, "--help").stdout, re.MULTILINE
    )


def command_results(source, folder):
    """Like `pass_results`. A result that comes with a warning counts as a refusal."""
    path, out = folder / "in.onnx", folder / "out.onnx"
    onnx.save(source, path)
    for command, lines in sorted(command_lines(source, path, out).items()):
        for line in lines:
            out.unlink(missing_ok=True)
            done = run(TOOL, command, *line, check=False)
            assert done.returncode == 0 or done.stderr, f"{command} failed without saying why"
            is_written = done.returncode == 0 and out.exists() and "unknown" not in done.stderr
            yield command, onnx.load(out) if is_written else None


def faults(name, source, results, written):
    """Give a line for each result that is not valid, and count in `written` those that are."""
    verdicts = {source.SerializeToString(): None}
    for step, model in results:
        if model is None:
            continue
        key = model.SerializeToString()
        if key not in verdicts:
            verdicts[key] = checker_fault(model) or runtime_fault(model)
        if verdicts[key]:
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
