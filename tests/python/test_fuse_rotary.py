"""fuse-rotary-embedding on the spellings that libraries use, and on near misses."""

import numpy as np
import pytest

from attention_support import SIZES, Sketch, attributes, only
from rule_support import operators

PAIRS = 4
# The sizes of x and of the tables, without the features.
LAYOUTS = {
    "heads first": (("b", 3, "s"), ("b", 1, "s")),
    "one table for all": (("b", 3, "s"), ("s",)),
    "tokens first": (("b", "s", 3), (1, "s", 1)),
    "no batch": (("s", 3), ("s", 1)),
    "no heads": (("b", "s"), ("b", "s")),
    "other names": (("b", 3, "s"), ("b2", 1, "s2")),
}


def unsqueeze(b, value):
    return b.node("Unsqueeze", value, b.ints([-1]))


def join(b, first, second, interleaved, rank):
    if not interleaved:
        return b.node("Concat", first, second, axis=-1)
    pairs = b.node("Concat", unsqueeze(b, first), unsqueeze(b, second), axis=-1)
    return b.reshape(pairs, *[0] * (rank - 1), -1)


def halves(b, x, interleaved, rank):
    slices = b.random.random() < 0.5
    if interleaved and slices:
        return [b.slice(x, start, 99, 2) for start in (0, 1)]
    if interleaved:
        pairs = b.reshape(x, *[0] * (rank - 1), PAIRS, 2)
        return [b.node("Gather", pairs, b.ints(i), axis=-1) for i in (0, 1)]
    if slices:
        return b.slice(x, 0, PAIRS), b.slice(x, PAIRS, 99)
    return b.node("Split", x, axis=-1, num_outputs=2, outputs=2)


def times(b, *factors):
    return b.node("Mul", *b.random.sample(factors, 2))


def rotate(b, x, rank, angles, angle_rank, interleaved, doubled, miss=None):
    first, second = halves(b, x, interleaved, rank)
    if miss == "swapped halves":
        first, second = second, first
    if miss == "other tensor":
        first, _ = halves(b, b.node("Abs", x), interleaved, rank)
    if doubled:
        other = b.node("Abs", angles) if miss == "two angles" else angles
        angles = join(b, angles, other, interleaved != (miss == "other pairing"), angle_rank)
    cos, sin = (b.node("Mul", b.node(name, angles), b.number(1.1)) for name in ("Cos", "Sin"))
    if doubled:
        minus = second if miss == "no sign" else b.node("Neg", second)
        terms = times(b, x, cos), times(b, join(b, minus, first, interleaved, rank), sin)
        return b.node("Add", *b.random.sample(terms, 2))
    real = b.node(
        "Add" if miss == "no sign" else "Sub", times(b, first, cos), times(b, second, sin)
    )
    sin = b.node("Abs", sin) if miss in ("two angles", "other pairing") else sin
    terms = times(b, first, sin), times(b, second, cos)
    return join(b, real, b.node("Add", *b.random.sample(terms, 2)), interleaved, rank)


def sketch(layout, interleaved, doubled, miss=None):
    b = Sketch(list(LAYOUTS).index(layout))
    own, table = LAYOUTS[layout]
    x, angles = b.tensor(*own, 2 * PAIRS), b.tensor(*table, PAIRS)
    rank = len(own) + 1
    return b, {rotate(b, x, rank, angles, len(table) + 1, interleaved, doubled, miss): rank}


@pytest.mark.parametrize("doubled", [False, True])
@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_rotations(layout, interleaved, doubled):
    b, outputs = sketch(layout, interleaved, doubled)
    result = b.fused(outputs, [*SIZES, {**SIZES[0], "b": 1}, {**SIZES[0], "b2": 1}])
    assert attributes(only(result, "RotaryEmbedding")).get("interleaved", 0) == interleaved
    assert not {"Add", "Sub", "Neg"} & set(operators(result))


@pytest.mark.parametrize("doubled", [False, True])
@pytest.mark.parametrize("interleaved", [False, True])
def test_only_some_features_are_turned(interleaved, doubled):
    b = Sketch(1)
    x, angles = b.tensor("b", 3, "s", 14), b.tensor("s", PAIRS)
    turned = rotate(b, b.slice(x, 0, 2 * PAIRS), 4, angles, 2, interleaved, doubled)
    result = b.fused({b.node("Concat", turned, b.slice(x, 2 * PAIRS, 14), axis=3): 4})
    node = only(result, "RotaryEmbedding")
    assert (node.input[0], attributes(node)["rotary_embedding_dim"]) == (x, 2 * PAIRS)


@pytest.mark.parametrize("flawed", [False, True])
def test_tables_that_are_looked_up(flawed):
    b = Sketch()
    x = b.tensor("b", 3, "s", 2 * PAIRS)
    places = b.tensor(
        "b", 1, "s", dtype=np.int64, make=lambda dims: b.numbers.integers(0, 300, dims)
    )
    angles = np.tile(b.numbers.standard_normal((300, PAIRS), np.float32), 2)
    angles[-1, -1] += flawed
    cos, sin = (b.node("Gather", b.constant(each(angles)), places) for each in (np.cos, np.sin))
    first, second = halves(b, x, False, 4)
    backwards = b.node("Concat", second, b.node("Neg", first), axis=-1)
    result = b.fused({b.node("Add", times(b, x, cos), times(b, backwards, sin)): 4})
    assert operators(result)["RotaryEmbedding"] == (not flawed)
    assert ("not proven to be the same" in b.reasons()) == flawed


@pytest.mark.parametrize("doubled", [False, True])
@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize(
    "miss", ["swapped halves", "other tensor", "two angles", "other pairing", "no sign"]
)
def test_near_misses(miss, interleaved, doubled):
    b, outputs = sketch("heads first", interleaved, doubled, miss)
    assert "RotaryEmbedding" not in operators(b.fused(outputs))


def test_a_table_for_each_head_is_left():
    b = Sketch()
    x, angles = b.tensor("b", 3, "s", 2 * PAIRS), b.tensor(3, "s", PAIRS)
    assert "RotaryEmbedding" not in operators(b.fused({rotate(b, x, 4, angles, 3, False, True): 4}))
    assert "batch and token alone" in b.reasons()


@pytest.mark.parametrize("doubled", [False, True])
@pytest.mark.parametrize("interleaved", [False, True])
def test_attention_takes_turned_rows(interleaved, doubled):
    b = Sketch()
    angles = b.tensor("b", 1, "s", PAIRS)
    q, k, v = (
        b.transpose(b.reshape(b.tensor("b", "s", 6 * PAIRS), 0, 0, 3, 2 * PAIRS), 0, 2, 1, 3)
        for _ in "qkv"
    )
    q, k = (rotate(b, each, 4, angles, 4, interleaved, doubled) for each in (q, k))
    weights = b.node("Softmax", b.node("MatMul", q, b.transpose(k, 0, 1, 3, 2)))
    context = b.transpose(b.node("MatMul", weights, v), 0, 2, 1, 3)
    result = b.fused({b.reshape(context, 0, 0, 6 * PAIRS): 3})
    turned = [node for node in result.graph.node if node.op_type == "RotaryEmbedding"]
    assert [node.input[0] for node in turned] == ["x1", "x2"]
    assert only(result, "Attention").input == [*(node.output[0] for node in turned), "x3"]
