"""How the package sits on the library: coverage, lifetimes, interruption, and ctypes."""

import copy
import gc
import itertools
import os
import re
import runpy
import shutil
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

import numpy as np
import onnx
import pytest

import onnxgraph
from support import LIBRARY, MODELS, ROOT, assert_same_outputs, posix_only, run, run_failing

PYTHON = ROOT / "lib" / "python"

# C's shorthands, each with the Python that does the same through other calls.
SHORTHANDS = {
    "og_graph_add_input": "graph.add_input(value, dtype, shape)",
    "og_graph_add_output": "graph.add_output(value, dtype, shape)",
    "og_model_outline": "model.graphs, graph.get_prev_node and graph.get_next_nodes",
    "og_outline_edge": "the same",
    "og_outline_free": "the same",
    "og_split_save": "split.save(path), whose parts are models of their own",
    "og_type_set_tensor": "type.dtype, type.shape = dtype, shape",
    "og_tensor_read_ints": "tensor.numpy().astype('int64')",
    "og_tensor_read_doubles": "tensor.numpy().astype('float64')",
    **{
        f"og_node_{verb}_{kind}": "node.attrs[name]"
        for verb in ("get", "set")
        for kind in ("int", "float", "string", "ints", "floats")
    },
}


def test_every_c_function_is_reachable():
    read = runpy.run_path(str(PYTHON / "generate.py"))["read_declarations"]
    declared = set(re.findall(r"\b(og_\w+)\((?!\*)", read("onnxgraph/onnxgraph.h", set())))
    source = "".join(path.read_text() for path in (PYTHON / "onnxgraph").glob("*.py"))
    used = set(re.findall(r"\blib\.(og_\w+)", source))
    assert len(declared) > 200
    assert declared - used == set(SHORTHANDS)
    assert used <= declared


def test_imports_load_nothing_heavy():
    script = """
import sys, onnxgraph
onnxgraph.load(sys.argv[1]).graph.prune()
assert not {"numpy", "onnx", "pycparser"} & set(sys.modules)
import auto_optimizer
assert not {"onnx", "onnxruntime", "ml_dtypes"} & set(sys.modules)
"""
    run(sys.executable, "-c", script, MODELS / "bert.onnx")


def open_files():
    return len(os.listdir("/proc/self/fd"))


def test_any_part_keeps_the_model_alive_and_the_last_frees_it():
    def parts():
        model = onnxgraph.load(MODELS / "bert.onnx")
        node = model.graph.get_nodes("Transpose")[0]
        return [model, node.inputs, node.attrs, model.graph.initializers[0]]

    gc.collect()
    before, expected = open_files(), [repr(part) for part in parts()]
    for order in itertools.permutations(range(4)):
        held = dict(enumerate(parts()))
        for index in order:
            assert open_files() > before
            assert all(repr(held[key]) == expected[key] for key in held)
            del held[index]
        assert open_files() == before


def test_finalizers_in_a_cycle_and_at_exit_may_use_the_model():
    script = """
import gc, sys, onnxgraph
class Holder:
    def __init__(self, model):
        self.cycle, self.node = self, model.graph[-1]
    def __del__(self):
        print(self.node.op_type, len(self.node.graph))
        revived.append(self.node)
revived = []
Holder(onnxgraph.load(sys.argv[1]))
gc.collect()
print(revived[0].op_type, len(revived[0].graph))
at_exit = Holder(onnxgraph.load(sys.argv[1]))
"""
    path = MODELS / "bert.onnx"
    nodes = onnx.load(path).graph.node
    # glibc then fills freed memory with junk.
    result = run(sys.executable, "-c", script, path, env={**os.environ, "MALLOC_PERTURB_": "165"})
    assert result.stdout.splitlines() == [f"{nodes[-1].op_type} {len(nodes)}"] * 3


@pytest.fixture(scope="module")
def large():
    model = onnxgraph.Model(opset=17)
    for _ in range(16):
        model.graph.add_initializer("w", np.zeros(4 << 20, np.uint8))
    return model


def test_an_error_in_the_progress_callback_cancels(large, tmp_path):
    heard = []
    large.save(tmp_path / "whole.onnx", progress=lambda *step: heard.append(step))
    assert len(heard) > 1 and heard == sorted(heard)
    with pytest.raises(ZeroDivisionError):
        large.save(tmp_path / "part.onnx", progress=lambda done, total: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        onnxgraph.load(tmp_path / "whole.onnx", progress=lambda done, total: 1 / 0)
    assert os.listdir(tmp_path) == ["whole.onnx"]


@pytest.mark.parametrize("call", ["infer", "match", "load"])
@posix_only
def test_a_signal_stops_a_long_call_and_changes_nothing(call, large, tmp_path):
    model = onnxgraph.Model(opset=17)
    value = model.graph.add_input("x", "float32", [2]).name
    for index in range(0 if call == "load" else 20_000):
        value = model.graph.add_node("Relu", [value], [f"v{index}"]).outputs[0]
    if call == "load":
        large.save(tmp_path / "large.onnx")
        model = onnxgraph.load(tmp_path / "large.onnx")
    work = {"infer": model.infer_shapes, "load": model.load_data}.get(call)

    def interrupt(_signal, frame):
        # Only the library's callback stands for the middle of the call.
        if frame.f_code.co_name == "_hear_signals":
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, 1e-4, 1e-4)
    try:
        with pytest.raises(KeyboardInterrupt):
            work() if work else model.graph.match("Relu -> Relu -> Neg")
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert not model.graph.value_info


def test_a_save_releases_the_gil_and_hears_ctrl_c(large):
    reading, writing = os.pipe()
    received = []

    # The save fills the pipe, so it gets on only if this thread can run meanwhile.
    def drain():
        with open(reading, "rb") as pipe:
            pipe.read(1 << 20)
            signal.raise_signal(signal.SIGINT)
            received.append(len(pipe.read()))

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    thread = threading.Thread(target=drain)
    thread.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            large.save(writing)
    finally:
        os.close(writing)
        thread.join()
        signal.signal(signal.SIGINT, previous)
    assert received[0] < 48 << 20


def test_the_ctypes_example(tmp_path):
    source, out = MODELS / "shiftvit.onnx", tmp_path / "out.onnx"
    # Without site-packages it has the standard library alone.
    command = [sys.executable, "-IS", ROOT / "examples" / "ctypes_insert.py", "--library", LIBRARY]
    convs = sum(node.op_type == "Conv" for node in onnx.load(source).graph.node)
    assert run(*command, source, out, "Conv", "Identity").stdout == f"Inserted {convs} nodes.\n"
    assert len(onnx.load(out).graph.node) == len(onnx.load(source).graph.node) + convs
    assert_same_outputs(out, source)
    assert "absent.onnx" in run_failing(*command, tmp_path / "absent.onnx", out, "Conv", "Relu")


@pytest.mark.parametrize("page", ["python.md", "auto-optimizer.md"])
def test_the_examples_in_the_docs_run(page, tmp_path, monkeypatch):
    shutil.copy(MODELS / "shiftvit.onnx", tmp_path)
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    exec("".join(blocks), {})
    onnx.checker.check_model("edited.onnx")


def test_threads_take_turns_with_one_model():
    script = """
import sys, onnxgraph
from concurrent.futures import ThreadPoolExecutor
model = onnxgraph.load(sys.argv[1])
graph, before = model.graph, model.to_bytes()
weight = graph.initializers[0]
expected = weight.numpy()

def edit(tag):
    for number in range(300):
        node = graph.add_node("Relu", [graph.inputs[0].name], name=f"{tag}{number}")
        node.doc, node.metadata["by"], node.attrs["list"] = tag, tag, [number] * 9
        graph.remove_node(node)

def undo(_):
    for _ in range(10):
        try:
            with model.transaction():
                weight.set(expected + 1)
                model.simplify()
                raise KeyError
        except KeyError:
            pass

def read(_):
    for _ in range(20):
        other = onnxgraph.Model(opset=17).graph
        assert (other.add_initializer("copy", weight).numpy() == expected).all()
        assert graph.match("MatMul -> Add")[0].last_node.op_type == "Add"
        assert not onnxgraph.from_bytes(model.to_bytes()).check()

def keep(_):
    with model.transaction():
        edit("kept")

with ThreadPoolExecutor(4) as pool:
    for works in ([keep, undo, read, read], [edit, edit, read, read]):
        for job in [pool.submit(work, tag) for work, tag in zip(works, "abcd")]:
            job.result()
assert model.to_onnx() == onnxgraph.from_bytes(before).to_onnx()
"""
    run(sys.executable, "-c", script, MODELS / "bert.onnx", timeout=120)


def test_a_busy_model_holds_up_only_those_who_use_it():
    busy, idle = (onnxgraph.load(MODELS / "shiftvit.onnx") for _ in range(2))
    node, weight, declared = busy.graph[0], busy.graph.initializers[0], busy.graph.inputs[0]
    ports, attrs, nodes, opsets = node.inputs, node.attrs, busy.graph.nodes, busy.opsets
    match, attribute = busy.graph.match("Conv")[0], node.attrs.add("a", onnxgraph.AttributeKind.INT)
    function = busy.add_function("local", "F")
    spare = idle.copy
    uses = [
        lambda: node.name,
        lambda: ports[0],
        lambda: list(attrs),
        lambda: len(nodes),
        lambda: opsets[""],
        lambda: match.nodes,
        lambda: spare().graph.copy_node(node),
        lambda: spare().copy_function(function),
        lambda: spare().graph.add_initializer("w", weight),
        lambda: spare().graph.initializers[0].set(weight),
        lambda: spare().graph.inputs[0].set(declared),
        lambda: spare().graph[0].attrs.update(a=attribute),
        lambda: onnxgraph.concat(spare(), busy, {}),
    ]
    with ThreadPoolExecutor(len(uses) + 1) as pool:
        with busy.transaction():
            jobs = [pool.submit(use) for use in uses]
            assert pool.submit(idle.to_bytes).result(timeout=60)
            assert not wait(jobs, timeout=0.3).done
        for job in jobs:
            job.result(timeout=60)


def test_a_callback_cannot_use_the_model_that_it_reports_on(tmp_path):
    model = onnxgraph.load(MODELS / "shiftvit.onnx")
    before, node = model.to_bytes(), model.graph[0]
    for use in (model.load_data, model.graph.nodes.clear, lambda: node.name):
        for call in (partial(model.save, tmp_path / "out.onnx"), model.simplify):
            with pytest.raises(onnxgraph.ArgumentError, match="a callback or signal handler"):
                call(progress=lambda done, total, use=use: use())
    assert model.to_bytes() == before and not os.listdir(tmp_path)

    heard = []
    model.set_shape_rule("Gemm", lambda node, inputs, outputs: heard.append(node.name))
    model.simplify()
    assert set(heard) == {"/head/Gemm"}


def test_a_copy_is_never_the_same_thing_again():
    conv = onnxgraph.load(MODELS / "shiftvit.onnx").graph.get_nodes("Conv")[0]
    for part in (conv, conv.graph, conv.constant(1)):
        with pytest.raises(TypeError, match="part of its model"):
            copy.copy(part)
    for duplicate in (copy.copy, copy.deepcopy):
        attrs = duplicate(conv.attrs)
        assert attrs == conv.attrs
        attrs["group"] = 5
        assert conv.attrs["group"] == 1


def test_numbers_stay_numbers_when_given_an_array():
    node = onnxgraph.Model(opset=17).graph.add_node("Any", attrs={"pads": [0], "alpha": 0.5})
    node.attrs.update(pads=np.array([1, 2]), alpha=np.array(2), new=np.array(3))
    assert (node.attrs["pads"], repr(node.attrs["alpha"])) == ([1, 2], "2.0")
    assert node.attrs["new"].numpy() == 3
