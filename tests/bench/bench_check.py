"""The strict check beside onnx.checker, and the types of cuts in converted models.

Usage: bench_check.py [slips] [models] [speed] [cuts] [PATTERN ...], where patterns select exports.
"""

import logging
import random
import subprocess
import sys
from collections import Counter, defaultdict

import numpy as np
import onnx
from onnx import helper, numpy_helper

import converted_models
import exports
from generated_models import many_nodes
from harness import (
    ROOT,
    compare,
    format_bytes,
    format_ratio,
    format_seconds,
    machine,
    print_table,
    release_build,
    scratch_folder,
)

sys.path.append(str(ROOT / "tests" / "python"))

import shape_oracle as oracle
from slips import checker_refusal, slipped

TOOL = "lib/cli/onnxgraph"
SEED = 2026
# It prints its own CPU time, so that starting Python and importing onnx do not count against it.
PEER = """import onnx, sys, time
start = time.process_time()
onnx.checker.check_model(sys.argv[1], full_check=True)
print(time.process_time() - start)"""
CUT_COLUMNS = ["Models", "Values", "Typed", "Wrong", "Cuts", "Typed cuts", "Refused"]
CONVERTED = ["bert", "gpt2", "t5", "vit", "llama", "lstm", "resnet18", "yolo"]


def run_on(tool, model, *arguments):
    command = [tool, arguments[0], "-", *arguments[1:]]
    return subprocess.run(
        command, input=model.SerializeToString(), capture_output=True, check=False
    )


def is_refused(tool, model):
    status = run_on(tool, model, "check", "--strict").returncode
    assert status in (0, 1)
    return status == 1


def slip_rows(tool):
    counts = defaultdict(Counter)
    for case in oracle.node_tests():
        for kind, model in [("none", case.model), *slipped(case.name, case.model, SEED)]:
            counts[kind][checker_refusal(model) is not None, is_refused(tool, model)] += 1
    valid = counts.pop("none")
    for kind, count in {**counts, "all": sum(counts.values(), Counter()), "none": valid}.items():
        theirs = count[True, True] + count[True, False]
        share = f" ({count[True, True] / theirs:.2%})" if theirs else ""
        yield [kind, count.total(), theirs, f"{count[True, True]}{share}", count[False, True]]


def model_rows(tool, patterns):
    valid = alarms = 0
    for export in exports.select(patterns):
        try:
            path = export.path()
        except Exception:
            continue
        if checker_refusal(path) is None:
            valid += 1
            command = [tool, "check", "--strict", path]
            alarms += (
                subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode != 0
            )
    yield [valid, alarms]


def with_weights(folder):
    """A perceptron of 100 layers and 400 MiB, in one file."""
    nodes, weights = [], []
    for layer in range(100):
        weights.append(numpy_helper.from_array(np.ones((1024, 1024), np.float32), f"w{layer}"))
        nodes.append(helper.make_node("MatMul", [f"x{layer}", f"w{layer}"], [f"m{layer}"]))
        nodes.append(helper.make_node("Relu", [f"m{layer}"], [f"x{layer + 1}"]))
    ends = [[helper.make_tensor_value_info(x, 1, ["batch", 1024])] for x in ("x0", "x100")]
    onnx.save(helper.make_model(helper.make_graph(nodes, "g", *ends, weights)), folder / "mlp.onnx")
    return folder / "mlp.onnx"


def speed_rows(tool, folder):
    (bert,) = exports.select(["bert-script-default-dynamic-full"], full=True)
    models = {"BERT": bert.path(), "Perceptron": with_weights(folder)}
    for name, path in {**models, "100,000 nodes": many_nodes(100_000)}.items():
        commands = {
            "ours": [tool, "check", "--strict", path],
            "theirs": [sys.executable, "-c", PEER, path],
        }
        ours, theirs = compare(commands, 3).values()
        seconds = ours.cpu_seconds, float(theirs.stdout)
        yield [
            f"{name}, {format_bytes(path.stat().st_size)}",
            *map(format_seconds, seconds),
            format_ratio(*reversed(seconds)),
            format_bytes(ours.peak_bytes),
            format_bytes(theirs.peak_bytes),
        ]


def is_typed_cut(tool, model, value):
    done = run_on(tool, model, "extract", "-", "--outputs", value)
    return not done.returncode and value in oracle.fully_typed(
        onnx.load_from_string(done.stdout).graph
    )


def judge_cuts(tool, name, model, feeds):
    """Count the values that get a type, those that ONNX Runtime contradicts, and some cuts."""
    alarm = is_refused(tool, model)
    bare = oracle.without_shapes(model)
    inferred = onnx.load_from_string(run_on(tool, bare, "infer", "-").stdout)
    if not any(entry.domain == "" for entry in inferred.opset_import):
        inferred.opset_import.add(domain="", version=17)
    values = {value for node in model.graph.node for value in node.output if value}
    untyped = values - oracle.fully_typed(inferred.graph)
    wrong = oracle.disagreements(inferred, feeds, oracle.runtime_shapes(inferred, feeds))
    cuts = random.Random(SEED).sample(sorted(values), min(len(values), 10))
    failed = [value for value in cuts if not is_typed_cut(tool, bare, value)]
    if alarm or untyped or wrong or failed:
        print(f"{name}: {alarm=}, {failed=}, {untyped=}, {wrong=}"[:300], file=sys.stderr)
    return Counter(
        {
            "Models": 1,
            "Values": len(values),
            "Typed": len(values - untyped),
            "Wrong": len(wrong),
            "Cuts": len(cuts),
            "Typed cuts": len(cuts) - len(failed),
            "Refused": alarm,
        }
    )


def cut_rows(tool, folder):
    counts = defaultdict(Counter)
    for name, model, feeds in converted_models.scikit_learn_models():
        counts["skl2onnx"] += judge_cuts(tool, name, model, feeds)
    for export in exports.select([f"{name}-script-default-dynamic" for name in CONVERTED]):
        source, feeds = folder / f"{export.name}.onnx", export.feeds()
        onnx.save(onnx.load(export.path()), source)
        for kind, path in converted_models.runtime_models(source, feeds, folder):
            counts[kind] += judge_cuts(tool, path.stem, onnx.load(path), feeds)
    for kind, count in counts.items():
        yield [kind, *(count[key] for key in CUT_COLUMNS)]


def main():
    sections = {"slips", "models", "speed", "cuts"}
    chosen = sections & set(sys.argv[1:]) or sections
    patterns = [word for word in sys.argv[1:] if word not in sections] or ["*"]
    logging.disable(logging.WARNING)  # ONNX Runtime's tools log each node.
    tool = release_build(TOOL) / TOOL
    print(f"{machine()}, onnx {onnx.__version__}\n")
    with scratch_folder() as folder:
        if "slips" in chosen:
            header = ["Slip", "Models", "onnx refuses", "Of those, we refuse", "Only we refuse"]
            print_table(header, slip_rows(tool))
        if "models" in chosen:
            print_table(["Valid exports", "False alarms"], model_rows(tool, patterns))
        if "speed" in chosen:
            header = ["Model", "CPU time", "onnx", "Faster", "Memory", "onnx"]
            print_table(header, speed_rows(tool, folder))
        if "cuts" in chosen:
            print_table(["Made by", *CUT_COLUMNS], cut_rows(tool, folder))


if __name__ == "__main__":
    main()
