"""fuse-attention on the spellings that libraries use, and on near misses."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import onnxgraph
from attention_support import LOWEST, SIZES, Sketch, attributes, only
from rule_support import operators
from support import MODELS, assert_close, assert_same_outputs, random_feeds

HEADS, SIZE = 4, 6
WIDTH = HEADS * SIZE


def heads_of(b, rows, heads=HEADS):
    return b.transpose(b.reshape(rows, 0, 0, heads, SIZE), 0, 2, 1, 3)


def joined(b, context):
    return b.reshape(b.transpose(context, 0, 2, 1, 3), 0, 0, WIDTH)


def stacks(b, batch="b"):
    return b.tensor("b", HEADS, "s", SIZE), *(b.tensor(batch, HEADS, "t", SIZE) for _ in "kv")


def scores_of(b, q, k):
    return b.node("Mul", b.node("MatMul", q, b.transpose(k, 0, 1, 3, 2)), b.number(0.4))


def softmax(b, scores):
    return b.node("Softmax", scores, axis=-1)


def guard(b, weights):
    return b.node("Where", b.node("IsNaN", weights), b.number(0), weights)


def additive(b, mask, fill):
    return b.node("Where", mask, b.number(0), b.number(fill))


def cast(b, value, to=onnx.TensorProto.FLOAT):
    return b.node("Cast", value, to=to)


def lowered(b, scores, axis=-1):
    return b.node("Sub", scores, b.node("ReduceMax", scores, b.ints([axis])))


def the_attention(model):
    assert not {"Softmax", "Einsum", "IsNaN"} & set(operators(model))
    return only(model, "Attention")


# Each takes scores and a boolean mask, and gives weights.
MASKINGS = {
    "none": lambda b, x, m: softmax(b, x),
    "guarded": lambda b, x, m: guard(b, softmax(b, b.node("Add", x, additive(b, m, -np.inf)))),
    "lowest": lambda b, x, m: softmax(b, b.node("Add", additive(b, m, LOWEST), x)),
    "guarded lowest": lambda b, x, m: guard(
        b, softmax(b, b.node("Add", x, additive(b, m, LOWEST)))
    ),
    "product": lambda b, x, m: softmax(
        b, b.node("Add", x, b.node("Mul", b.node("Sub", b.number(1), cast(b, m)), b.number(LOWEST)))
    ),
    "subtracted": lambda b, x, m: softmax(b, b.node("Sub", x, additive(b, m, 1e30))),
    "kept": lambda b, x, m: softmax(b, b.node("Where", m, x, b.number(-1e4))),
    "filled": lambda b, x, m: softmax(b, b.node("Where", b.node("Not", m), b.number(LOWEST), x)),
    "zeroed": lambda b, x, m: b.node(
        "Where", m, softmax(b, b.node("Where", m, x, b.number(LOWEST))), b.number(0)
    ),
    "less the maximum": lambda b, x, m: softmax(
        b, lowered(b, b.node("Add", additive(b, m, LOWEST), x))
    ),
    "less the maximum, then filled": lambda b, x, m: softmax(
        b, b.node("Where", m, lowered(b, x), b.number(LOWEST))
    ),
    "shaped like the scores": lambda b, x, m: softmax(
        b, b.node("Where", b.node("Expand", m, b.node("Shape", x)), x, b.number(LOWEST))
    ),
    "bias, then scale": lambda b, x, m: softmax(
        b,
        b.node(
            "Add",
            b.node("Div", b.node("Add", x, b.tensor(1, HEADS, "s", "t")), b.number(3)),
            additive(b, m, LOWEST),
        ),
    ),
    "two masks, clamped": lambda b, x, m: softmax(
        b,
        b.node(
            "Max",
            b.node(
                "Add",
                b.node("Where", b.padding("s", "t"), x, b.number(LOWEST)),
                additive(b, m, LOWEST),
            ),
            b.number(LOWEST),
        ),
    ),
}
MASK_SHAPES = [("b", 1, 1, "t"), ("b", 1, "s", "t"), ("s", "t"), ("t",), ("b2", HEADS, "s2", "t2")]


@pytest.mark.parametrize("shape", range(len(MASK_SHAPES)))
@pytest.mark.parametrize("masking", MASKINGS)
def test_masks_keep_their_meaning_on_rows_that_see_nothing(masking, shape):
    b = Sketch(shape)
    q, k, v = stacks(b)
    weights = MASKINGS[masking](b, scores_of(b, q, k), b.padding(*MASK_SHAPES[shape]))
    result = b.fused({b.node("MatMul", weights, v): 4})
    the_attention(result)
    assert "MatMul" not in operators(result)
    assert not b.assumptions()
    # The standard agrees with the runtime.
    feeds, expected = b.checked[0]
    with np.errstate(over="ignore"):
        assert_close(ReferenceEvaluator(result).run(None, feeds), list(expected.values()))


def test_a_mask_of_zero_and_infinity_stays_boolean():
    b = Sketch()
    q, k, v = stacks(b)
    mask = b.padding("b", 1, "s", "t")
    result = b.fused({b.node("MatMul", MASKINGS["guarded"](b, scores_of(b, q, k), mask), v): 4})
    assert [list(node.input) for node in result.graph.node] == [[q, k, v, mask]]


def project(b, x, width=WIDTH):
    return b.node("MatMul", x, b.weight(8, width, low=-0.5, high=0.5))


def packed_heads(b, x, style):
    packed = project(b, x, 3 * WIDTH)
    if style == "split rows":
        parts = b.node("Split", packed, axis=-1, num_outputs=3, outputs=3)
        return [heads_of(b, part) for part in parts]
    if style == "within heads":
        value = b.transpose(b.reshape(packed, 0, 0, HEADS, 3 * SIZE), 0, 2, 1, 3)
        return [b.slice(value, i * SIZE, (i + 1) * SIZE) for i in range(3)]
    value = b.transpose(b.reshape(packed, 0, 0, 3, HEADS, SIZE), 2, 0, 3, 1, 4)
    if style == "gather":
        return [b.node("Gather", value, b.ints(i)) for i in (2, 0, 1)]
    return [b.node("Squeeze", b.slice(value, i, i + 1, axis=0), b.ints([0])) for i in range(3)]


@pytest.mark.parametrize("alone", [None, "fuse-attention"])
@pytest.mark.parametrize("scaled", range(3))
@pytest.mark.parametrize(
    "style", ["self", "cross", "split rows", "gather", "slice", "within heads"]
)
def test_heads_are_cut_inside_the_operator(style, scaled, alone):
    b = Sketch(scaled)
    x = b.tensor("b", "s", 8)
    if style in ("self", "cross"):
        other = b.tensor("b", "t", 8) if style == "cross" else x
        q, k, v = (heads_of(b, project(b, each)) for each in (x, other, other))
    else:
        q, k, v = packed_heads(b, x, style)
    operands = [q, b.transpose(k, 0, 1, 3, 2)]
    if scaled < 2:
        operands[scaled] = b.node("Mul", b.number(0.25), operands[scaled])
    scores = b.node("MatMul", *operands)
    scores = b.node("Div", scores, b.number(4)) if scaled == 2 else scores
    result = b.fused({joined(b, b.node("MatMul", softmax(b, scores), v)): 3}, alone=alone)
    found = attributes(the_attention(result))
    assert found["scale"] == 0.25
    if style != "within heads":
        assert found["q_num_heads"] == found["kv_num_heads"] == HEADS
        assert set(operators(result)) <= {"MatMul", "Split", "Attention"}


def repeat(b, value, shared, how):
    """Give each query head its own copy."""
    if how == "broadcast":
        return value
    wide = b.node("Unsqueeze", value, b.ints([1 if how == "round robin" else 2]))
    times = [1, HEADS // shared, 1, 1, 1] if how == "round robin" else [1, 1, HEADS // shared, 1, 1]
    wide = b.node("Tile" if how == "tile" else "Expand", wide, b.ints(times))
    return b.reshape(wide, 0, HEADS, (value, 2), SIZE)


def decoder(b, shared, how, early_reader=False):
    x = b.tensor("b", "s", 8)
    q = heads_of(b, project(b, x))
    fresh = [heads_of(b, project(b, x, shared * SIZE), shared) for _ in "kv"]
    present = [b.node("Concat", b.tensor("b", shared, "p", SIZE), each, axis=-2) for each in fresh]
    outputs = dict.fromkeys(present, 4)
    if early_reader:
        outputs[b.node("Neg", present[0])] = 4
    k, v = (repeat(b, each, shared, how) for each in present)
    weights = MASKINGS["lowest"](b, scores_of(b, q, k), b.padding("b", 1, 1, "p+s"))
    return {joined(b, b.node("MatMul", weights, v)): 3, **outputs}


@pytest.mark.parametrize(("shared", "how"), [(2, "expand"), (2, "tile"), (1, "broadcast")])
def test_groups_and_the_cache_go_into_the_operator(shared, how):
    b = Sketch()
    outputs = decoder(b, shared, how)
    node = the_attention(b.fused(outputs, [*SIZES, {**SIZES[0], "s": 1}]))
    assert attributes(node)["kv_num_heads"] == shared
    assert (list(node.input[4:]), list(node.output)) == (["x1", "x2"], list(outputs))


@pytest.mark.parametrize(("how", "early_reader"), [("round robin", False), ("expand", True)])
def test_other_groups_and_a_cache_that_is_needed_earlier_stay_outside(how, early_reader):
    b = Sketch()
    assert len(the_attention(b.fused(decoder(b, 2, how, early_reader))).output) == 1


def test_groups_on_an_axis_of_their_own():
    b = Sketch()
    q = b.reshape(x := b.tensor("b", HEADS, "s", SIZE), 0, 2, 2, (x, 2), SIZE)
    k, v = (b.node("Unsqueeze", b.tensor("b", 2, "t", SIZE), b.ints([2])) for _ in "kv")
    scores = b.node("MatMul", q, b.transpose(k, 0, 1, 2, 4, 3))
    weights = MASKINGS["lowest"](b, scores, b.padding("b", 1, 1, "s", "t"))
    assert the_attention(b.fused({b.node("MatMul", weights, v): 5})).input[:3] == ["x0", "x1", "x2"]


@pytest.mark.parametrize("mask", [None, "merged", "regrouped"])
def test_batch_and_heads_on_one_axis(mask):
    """As torch.nn.MultiheadAttention has them, with the tokens first."""
    b = Sketch()
    x = b.tensor("s", "b", 8)
    q, k, v = (b.transpose(b.reshape(project(b, x), 0, -1, SIZE), 1, 0, 2) for _ in "qkv")
    scores = b.node("MatMul", q, b.transpose(k, 0, 2, 1))
    if mask == "merged":
        scores = b.node("Add", scores, b.tensor("+".join("b" * HEADS), 1, "s"))
    elif mask:
        scores = b.reshape(scores, (x, 1), HEADS, (x, 0), (x, 0))
        scores = b.node("Add", scores, additive(b, b.padding("b", 1, 1, "s2"), LOWEST))
        scores = b.reshape(scores, (q, 0), (x, 0), (x, 0))
    the_attention(b.fused({b.node("MatMul", softmax(b, scores), v): 3}))


def test_masks_that_name_the_keys_otherwise_between_open_reshapes():
    """As Bloom has them."""
    b = Sketch()
    q, k, v = stacks(b)
    flat_q, flat_k, flat_v = (b.reshape(each, -1, (each, 2), SIZE) for each in (q, k, v))
    scores = b.node("MatMul", flat_q, b.transpose(flat_k, 0, 2, 1))
    scores = b.reshape(b.node("Add", scores, b.tensor("t2")), (q, 0), HEADS, (q, 2), -1)
    weights = MASKINGS["lowest"](b, scores, b.padding("b", 1, 1, "t2"))
    weights = b.reshape(weights, (flat_q, 0), (q, 2), -1)
    the_attention(b.fused({b.node("MatMul", weights, flat_v): 3}))


@pytest.mark.parametrize("grid", [False, True])
def test_windows_and_position_biases(grid):
    b = Sketch()
    x = b.reshape(b.tensor("b", 3, 6, 8), -1, 6, 8)
    q, k, v = packed_heads(b, x, "gather")
    scores = b.node("Add", scores_of(b, q, k), b.weight(1, HEADS, 6, 6))
    if grid:
        scores = b.node("Add", b.reshape(scores, -1, 2, 3, 2, 3), b.weight(2, 3, 1, 3))
    else:
        scores = b.node("Add", b.reshape(scores, -1, 3, HEADS, 6, 6), b.weight(1, 3, 1, 6, 6))
    context = b.node("MatMul", softmax(b, b.reshape(scores, -1, HEADS, 6, 6)), v)
    assert attributes(the_attention(b.fused({joined(b, context): 3})))["q_num_heads"] == HEADS


@pytest.mark.parametrize("lead", [(), ("b",), ("b", 2, 3)])
def test_other_ranks(lead):
    b = Sketch()
    q, k, v = b.tensor(*lead, "s", SIZE), b.tensor(*lead, SIZE, "t"), b.tensor(*lead, "t", 5)
    weights = MASKINGS["lowest"](b, b.node("MatMul", q, k), b.padding(*lead, 1, "t"))
    the_attention(b.fused({b.node("MatMul", weights, v): len(lead) + 2}))


def test_einsum():
    b = Sketch()
    q, k, v = (b.tensor("b", tokens, HEADS, SIZE) for tokens in "stt")
    weights = softmax(b, b.node("Einsum", k, q, equation="b j h d, b i h d -> b h i j"))
    result = b.fused({b.node("Einsum", weights, v, equation="bhqk,bkhd->bqhd"): 4})
    assert "q_num_heads" in attributes(the_attention(result))


@pytest.mark.parametrize("lead", [(), ("b",), ("b", HEADS)])
def test_einsum_with_an_ellipsis(lead):
    b = Sketch()
    q, k, v = (b.tensor(*lead, tokens, SIZE) for tokens in "stt")
    weights = softmax(b, b.node("Einsum", q, k, equation="...id,...jd->...ij"))
    context = b.node("Einsum", weights, v, equation="... i j, ... j d -> ... i d")
    the_attention(b.fused({context: len(lead) + 2}))


def test_channels_first():
    """As detectors and diffusion models have it: values times the transposed weights."""
    b = Sketch()
    q, k, v = (b.tensor("b", HEADS, SIZE, "s") for _ in "qkv")
    weights = softmax(b, b.node("MatMul", b.transpose(q, 0, 1, 3, 2), k))
    the_attention(b.fused({b.node("MatMul", v, b.transpose(weights, 0, 1, 3, 2)): 4}))


@pytest.mark.parametrize(("b1", "b2"), [(2, 2), (1, 3), (3, 1)])
def test_batches_of_different_names_may_broadcast(b1, b2):
    b = Sketch()
    q, k, v = stacks(b, "b2")
    context = b.node("MatMul", softmax(b, scores_of(b, q, k)), v)
    the_attention(b.fused({context: 4}, [{**SIZES[0], "b": b1, "b2": b2}]))


def test_batches_of_one_name_may_broadcast_without_shared_symbols():
    b = Sketch()
    q, k, v = stacks(b)
    outputs = {b.node("MatMul", softmax(b, scores_of(b, q, k)), v): 4}
    assert list(operators(b.fused(outputs))) == ["Attention"]
    assert "share a symbol" in b.reasons()
    b.makers[q] = (1, HEADS, "s", SIZE), *b.makers[q][1:]
    the_attention(b.fused(outputs, no_shared_symbols=True))
    assert "share a symbol" not in b.reasons()


def test_learned_queries_and_a_temperature_for_each_head():
    b = Sketch()
    _, k, v = stacks(b)
    scores = b.node("Mul", scores_of(b, b.weight(1, HEADS, 2, SIZE), k), b.weight(HEADS, 1, 1))
    the_attention(b.fused({b.node("MatMul", softmax(b, scores), v): 4}))


def test_capped_scores():
    b = Sketch()
    q, k, v = stacks(b)
    scores = b.node("Tanh", b.node("Div", scores_of(b, q, k), b.number(2)))
    weights = MASKINGS["lowest"](b, b.node("Mul", scores, b.number(2)), b.padding("s", "t"))
    found = attributes(the_attention(b.fused({b.node("MatMul", weights, v): 4})))
    assert found == pytest.approx({"scale": 0.4, "softcap": 2})


def test_half_precision_with_a_softmax_in_float():
    b = Sketch(dtype=np.float16)
    q, k, v = stacks(b)
    scores = b.node("Add", scores_of(b, q, k), b.tensor("s", "t"))
    weights = cast(b, softmax(b, cast(b, scores)), onnx.TensorProto.FLOAT16)
    result = b.fused({b.node("MatMul", weights, v): 4}, tolerance=5e-3)
    assert attributes(the_attention(result))["softmax_precision"] == onnx.TensorProto.FLOAT


def test_weights_that_the_model_gives_out():
    b = Sketch()
    q, k, v = stacks(b)
    weights = MASKINGS["guarded"](b, scores_of(b, q, k), b.padding("s", "t"))
    result = b.fused({b.node("MatMul", weights, v): 4, weights: 4})
    assert the_attention(result).output[3] == weights


def test_a_shallow_fill_before_a_bias_is_an_assumption():
    b = Sketch()
    q, k, v = stacks(b)
    mask = b.tensor("s", "t", dtype=bool, make=lambda shape: np.tri(*shape))
    scores = b.node("Where", mask, scores_of(b, q, k), b.number(-1e4))
    the_attention(
        b.fused({b.node("MatMul", softmax(b, b.node("Add", scores, b.tensor("t"))), v): 4})
    )
    assert len(b.assumptions()) == 1


# Each takes scores and gives weights; then what --explain must say.
MISSES = [
    (lambda b, x: b.node("Softmax", x, axis=2), "last axis"),
    (lambda b, x: softmax(b, b.node("Relu", x, name="odd")), "Relu 'odd'"),
    (lambda b, x: softmax(b, b.node("Mul", x, b.number(-1))), "positive"),
    (lambda b, x: softmax(b, b.node("Mul", x, b.tensor("s", "t"))), "scales the scores"),
    (lambda b, x: softmax(b, b.node("Max", x, b.number(0))), "clips"),
    (lambda b, x: softmax(b, b.node("Where", b.padding("t"), x, b.number(-5))), "does not fill"),
    (lambda b, x: softmax(b, b.node("Tanh", b.node("Add", x, b.tensor("t")))), "caps"),
    (lambda b, x: softmax(b, b.node("Tanh", lowered(b, x))), "caps"),
    (lambda b, x: softmax(b, lowered(b, x, axis=2)), "needed outside"),
    (
        lambda b, x: softmax(
            b, b.node("Div", b.node("Where", b.padding("t"), x, b.number(-1e4)), b.number(4096))
        ),
        "weight again",
    ),
    (lambda b, x: softmax(b, cast(b, cast(b, x, onnx.TensorProto.FLOAT16))), "rounds"),
    (lambda b, x: b.node("Mul", softmax(b, x), b.weight(HEADS, 1, 1)), "straight to a product"),
    (
        lambda b, x: b.reshape(softmax(b, b.reshape(x, 0, 0, -1)), 0, 0, (x, 2), (x, 3)),
        "not proven",
    ),
]


@pytest.mark.parametrize(("weigh", "reason"), MISSES)
def test_a_near_miss_is_left_with_its_reason(weigh, reason):
    b = Sketch()
    q, k, v = stacks(b)
    result = b.fused({b.node("MatMul", weigh(b, scores_of(b, q, k)), v): 4}, alone="fuse-attention")
    assert "Attention" not in operators(result)
    assert reason in b.reasons()


def test_scores_that_the_model_gives_out_are_left():
    b = Sketch()
    q, k, v = stacks(b)
    scores = scores_of(b, q, k)
    assert "Attention" not in operators(
        b.fused({b.node("MatMul", softmax(b, scores), v): 4, scores: 4})
    )
    assert "needed outside" in b.reasons()


def test_in_a_branch():
    b = Sketch(3)
    q, k, v = (b.input([2, HEADS, 3, SIZE]) for _ in "qkv")
    model = b.model(joined(b, b.node("MatMul", softmax(b, scores_of(b, q, k)), v)))
    ours = onnxgraph.from_onnx(model)
    ours.run_passes(["fuse-attention"])
    assert operators(ours.to_onnx())["Attention"] == 2
    assert_same_outputs(ours.to_onnx(), model)


@pytest.mark.parametrize("name", ["bert", "vit_dynamo", "wav2vec2", "wav2vec2_opset17"])
def test_exports(name):
    model = onnx.load(MODELS / f"{name}.onnx")
    blocks = operators(model)["Softmax"]
    ours = onnxgraph.from_onnx(model)
    wanting = [note for note in ours.fuse().notes if note.pass_name == "fuse-attention"]
    assert [(note.kind, note.opset) for note in wanting] == [("needs-opset", 23)] * blocks
    ours.fuse(opset=23)
    assert operators(ours.to_onnx())["Attention"] == blocks > 0
    assert_same_outputs(ours.to_onnx(), model, random_feeds(model, 3), 1e-4)
