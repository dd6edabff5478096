"""Shape inference: coverage of ONNX's node tests and real models, and time to a million nodes.

Usage: bench_infer.py [nodes] [scale] [models [WORD ...]], where words select models by name.
"""

import sys

import onnx

import real_models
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
    run_once,
    scratch_folder,
)

sys.path.append(str(ROOT / "tests" / "python"))

import shape_oracle as oracle

TOOL = "lib/cli/onnxgraph"
PEER = "import onnx.shape_inference as s, sys; s.infer_shapes_path(*sys.argv[1:], data_prop=True)"


def race(tool, source, folder, repeats):
    """Time both from file to file. Ours is left in `ours.onnx`, and onnx's in `theirs.onnx`."""
    ours = compare(
        {"": [tool, "infer", source, folder / "ours.onnx"]}, repeats, [folder / "ours.onnx"]
    )[""]
    command = [sys.executable, "-c", PEER, source, folder / "theirs.onnx"]
    theirs = compare({"": command}, repeats, [folder / "theirs.onnx"])[""]
    return [
        format_seconds(ours.seconds),
        format_seconds(theirs.seconds),
        format_ratio(theirs.seconds, ours.seconds),
        format_bytes(ours.peak_bytes),
        format_bytes(theirs.peak_bytes),
    ], ours


RACE_HEADER = ["Time", "onnx", "Faster", "Memory", "onnx"]


def node_test_rows(tool, folder):
    def infer(model):
        onnx.save(model, folder / "case.onnx")
        run_once([tool, "infer", folder / "case.onnx", folder / "case.onnx"])
        return onnx.load(folder / "case.onnx")

    cases = oracle.node_tests()
    for label, constant in (("as given", False), ("turned into initializers", True)):
        row = [label]
        for function in (infer, oracle.infer_with_onnx):
            counts, names = oracle.score_node_tests(cases, function, constant)
            share = counts["exact"] / counts.total()
            row += [f"{counts['exact']:,} of {counts.total():,} ({share:.1%})", len(names["wrong"])]
        yield row


def model_rows(tool, folder, words):
    for real in real_models.select(words):
        source = folder / "source.onnx"
        onnx.save(oracle.without_shapes(onnx.load(real.path())), source)
        timing, _ = race(tool, source, folder, 3)
        theirs = oracle.resolved_count(onnx.load(folder / "theirs.onnx"), real.feeds(0))
        model = onnx.load(folder / "ours.onnx")
        wrong = set()
        for feeds in (real.feeds(0), real.feeds(1)):
            actual = oracle.runtime_shapes(model, feeds)
            wrong |= set(oracle.disagreements(model, feeds, actual))
        total = sum(map(len, actual.values()))
        ours = oracle.resolved_count(model, real.feeds(0))
        yield [real.name, f"{total:,}", f"{ours:,}", f"{theirs:,}", len(wrong), *timing]


def scale_rows(tool, folder):
    for nodes in (10_000, 100_000, 1_000_000):
        timing, ours = race(tool, many_nodes(nodes), folder, 3)
        yield [f"{nodes:,}", f"{ours.seconds / nodes * 1e6:.2f} µs", *timing]


def main():
    sections = {"nodes", "models", "scale"}
    chosen = sections & set(sys.argv[1:]) or sections
    words = [word for word in sys.argv[1:] if word not in sections]
    tool = release_build(TOOL) / TOOL
    print(f"{machine()}, onnx {onnx.__version__}\n")
    with scratch_folder() as folder:
        if "nodes" in chosen:
            header = ["Inputs", "Exact", "Wrong", "onnx exact", "onnx wrong"]
            print_table(header, node_test_rows(tool, folder))
        if "models" in chosen:
            header = ["Model", "Dimensions", "Resolved", "onnx", "Wrong", *RACE_HEADER]
            print_table(header, model_rows(tool, folder, words))
        if "scale" in chosen:
            print_table(["Nodes", "Per node", *RACE_HEADER], scale_rows(tool, folder))


if __name__ == "__main__":
    main()
