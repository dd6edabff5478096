"""A live model gives memory back, and its lock survives other threads and a fork."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import onnxgraph
from support import MODELS

MIB = np.ones(1 << 18, np.float32)
BERT = MODELS / "bert.onnx"


def resident_mib():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def add_and_delete(model):
    model.graph.initializers.remove(model.graph.add_initializer("w", MIB))


def overwrite(value):
    return lambda model: model.graph.nodes[0].attrs.update(large=value)


def add_and_delete_a_constant(model):
    node = model.graph.add_node("Constant", attrs={"value": MIB})
    model.graph.remove_node(node)


@pytest.mark.parametrize(
    "step",
    [add_and_delete, add_and_delete_a_constant, overwrite(MIB), overwrite("x" * 2**20)],
    ids=["weight", "constant", "tensor", "string"],
)
def test_what_is_removed_is_given_back(step):
    model = onnxgraph.load(BERT)
    before = resident_mib()
    for _ in range(150):
        step(model)
    assert resident_mib() - before < 40


def test_dry_runs_keep_nothing():
    model = onnxgraph.load(BERT)
    model.simplify(dry_run=True)
    before = resident_mib()
    for _ in range(600):  # One run allocates only 15 KiB.
        model.simplify(dry_run=True)
    assert resident_mib() - before < 3


def test_what_can_still_be_reached_stays_whole():
    model = onnxgraph.load(BERT)
    graph = model.graph
    tensor = graph.add_initializer("kept", MIB * 2)
    node = graph.add_node("Constant", outputs=["c"], attrs={"value": MIB * 3})
    (match,) = (each for each in graph.match("Constant") if each.last_node == node)
    graph.add_node("Constant", outputs=["d"], attrs={"value_floats": [4.0] * 5000})
    view = graph.get_constant("d")
    graph.initializers.remove(tensor)
    graph.remove_node(node)
    del node
    for _ in range(40):
        add_and_delete(model)
    graph.initializers.append(tensor)
    assert (onnxgraph.from_bytes(model.to_bytes()).graph.initializers["kept"].numpy() == 2).all()
    assert (match.last_node.attrs["value"].numpy() == 3).all()
    assert (view.numpy() == 4).all()


def test_a_list_keeps_its_removed_graph_whole():
    model = onnxgraph.load(BERT)
    node = model.graph.add_node("If", attrs={"then_branch": onnxgraph.Model(17).graph})
    node.attrs["then_branch"].add_initializer("inner", MIB * 2)
    initializers = node.attrs["then_branch"].initializers
    vars(initializers)  # Now it has a dict, as every object has before Python 3.11.
    model.graph.remove_node(node)
    del node
    for _ in range(40):
        add_and_delete(model)
    assert (initializers["inner"].numpy() == 2).all()


@pytest.mark.parametrize("in_transactions", [False, True])
def test_threads_copy_in_opposite_directions(in_transactions):
    models = [onnxgraph.load(BERT) for _ in range(2)]
    count = len(models[0].graph.initializers)
    both_hold_their_own = threading.Barrier(2)

    def copy(source, target):
        for _ in range(300):
            if in_transactions:
                with target.transaction():
                    both_hold_their_own.wait(20)
                    target.graph.add_initializer("w", source.graph.initializers[0])
                both_hold_their_own.wait(20)
            else:
                target.graph.add_initializer("w", source.graph.initializers[0])

    threads = [
        threading.Thread(target=copy, args=pair, daemon=True) for pair in (models, models[::-1])
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(30)
        assert not thread.is_alive()
    assert [len(model.graph.initializers) for model in models] == [count + 300] * 2


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(("held_for", "outcome"), [(0.2, 0), (30, 3)])
def test_a_forked_child_does_not_wait_for_a_lock(held_for, outcome):
    model = onnxgraph.load(BERT)
    is_held, is_forked = threading.Event(), threading.Event()

    def hold():
        with model.transaction():
            is_held.set()
            is_forked.wait(held_for)

    with ThreadPoolExecutor() as pool:
        pool.submit(hold)
        is_held.wait()
        child = os.fork()
        if not child:
            try:
                os._exit(0 if model.to_bytes() == BERT.read_bytes() else 1)
            except onnxgraph.ArgumentError:
                os._exit(3)
        is_forked.set()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == outcome
    assert model.to_bytes() == BERT.read_bytes()


def test_long_metadata_follows_edits_and_rollbacks():
    model = onnxgraph.load(BERT)
    expected = {f"key{i}": str(i) for i in range(100)}
    model.metadata = expected
    with pytest.raises(ZeroDivisionError), model.transaction():
        del model.metadata["key7"]
        model.metadata["new"] = "1"
        assert "key7" not in model.metadata
        _ = 1 / 0
    for metadata in (model.metadata, expected):
        del metadata["key50"]
        metadata["key50"] = "last"
    assert list(model.metadata.items()) == list(expected.items())
