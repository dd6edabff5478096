"""Given a valid model, every command and pass writes a valid one, or refuses."""

import random
from collections import Counter

import onnx
import pytest

import onnxgraph
import validity

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def judged(tests, settings, results_of):
    """Assert that all results are valid, and return how many each step wrote."""
    written, faults = Counter(), []
    for model, tensors in tests:
        chance = random.Random(model.graph.name)
        for name, source in validity.variants(model, tensors, chance, settings):
            faults += validity.faults(name, source, results_of(source), written)
    assert not faults, "\n".join(faults)
    return written


@pytest.fixture(scope="module")
def node_tests():
    return list(validity.packaged_tests())


def test_passes_on_node_tests(node_tests):
    assert judged(node_tests[::2], 1, validity.pass_results).total() > 300


def test_passes_on_the_models_that_they_rewrite():
    written = judged(validity.pass_samples(), len(validity.SETTINGS), validity.pass_results)
    assert len(written) > len(onnxgraph.passes()) * 0.75


def test_commands_on_node_tests(node_tests, tmp_path):
    written = judged(node_tests[::20], 1, lambda source: validity.command_results(source, tmp_path))
    assert len(validity.writing_commands()) >= 9
    idle = set(validity.writing_commands()) - set(written)
    assert not idle, f"{idle} wrote nothing; validity.command_options() can give them arguments"


@pytest.mark.parametrize(
    ("node", "oracle"), [("Sofmax(x)", "checker"), ('Pad<mode="none">(x, p)', "runtime")]
)
def test_the_oracles_can_fail(node, oracle):
    text = '<ir_version: 8, opset_import: ["": 17]> g (float[2] x, int64[2] p) => (float[n] y) '
    source, result = (onnx.parser.parse_model(f"{text} {{ y = {n} }}") for n in ("Relu(x)", node))
    (line,) = validity.faults("sample", source, [("step", result)], Counter())
    assert oracle in line
