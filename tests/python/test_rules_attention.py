"""The accelerator rules about attention."""

import numpy as np
import onnx
import pytest
from onnx import helper

import onnxgraph
from attention_support import Sketch
from cli_support import tool
from rule_support import Builder, all_nodes, assert_left_alone, assert_rewrites, operators, rewrite
from support import MODELS


def names(model):
    return list(dict.fromkeys(node.name for node in all_nodes(model) if node.op_type != "Constant"))


def unbind(b, value, count, axis=0):
    """Take an axis apart, in one of the two ways in which that is exported."""
    if b.random.random() < 0.5:
        shift = b.random.choice([0, count]) if b.opset >= 11 else 0
        return [b.node("Gather", value, b.ints(part - shift), axis=axis) for part in range(count)]
    parts = b.node_with("Split", value, "split", [1] * count, 13, axis=axis, outputs=count)
    return [b.node_with("Squeeze", part, "axes", [axis], 13) for part in parts]


# split-qkv-matmul


@pytest.mark.parametrize("seed", range(60))
def test_a_fused_projection_is_split(seed):
    b = Builder(seed)
    pick = b.random.choice
    count = pick([2, 3, 3, 4])
    front, back = pick([[2, 5], [6], [2, 1, 3]]), pick([[2, 4], [3], [1, 2, 2]])
    width = count * int(np.prod(back))
    target = pick(["fixed", "minus one", "zero"] + ["computed"] * (b.opset >= 14))
    x = b.input([*front, 7], symbols=[0] * (target != "fixed"))
    value = b.node("MatMul", x, b.weight(7, width), name="m")
    for _ in range(b.random.randint(0, 3)):
        op_type = pick(["Add", "Sub", "Mul", "Div"])
        operands = [value, b.weight(*pick([(), (1,), (width,), (1, width)]), low=0.5)]
        value = b.node(op_type, *operands[:: 1 if op_type == "Div" else pick([1, -1])])
    rest = [*front[1:], count, *back]
    if target == "computed":
        batch = b.node("Gather", b.node("Shape", x), b.ints([0]))
        shape = b.node("Concat", batch, b.ints(rest), axis=0)
    else:
        shape = b.ints([{"fixed": front[0], "minus one": -1, "zero": 0}[target], *rest])
    others = [axis for axis in range(len(rest) + 1) if axis != len(front)]
    b.random.shuffle(others)
    axis = pick([0, b.random.randint(0, len(others))])
    perm = [*others[:axis], len(front), *others[axis:]]
    parts = unbind(b, b.node("Transpose", b.node("Reshape", value, shape), perm=perm), count, axis)
    parts[1] = b.node("Transpose", parts[1], perm=b.random.sample(range(len(others)), len(others)))
    result = assert_rewrites(b.model(*parts), "split-qkv-matmul", b.feeds)
    assert {f"m_{part}" for part in range(count)} <= set(names(result))
    assert operators(result)["Transpose"] == operators(result)["MatMul"] == count * (1 + b.nests)
    assert "Split" not in operators(result)


@pytest.mark.parametrize(
    "miss", [None, "inner output", "heads first", "repeat", "too few", "list", "axis", "variable"]
)
def test_near_misses_of_a_fused_projection(miss):
    b = Builder(0, [13])
    product = b.node("MatMul", b.input([3, 4]), b.weight(4, 18))
    value = b.node("Add", product, b.input([18]) if miss == "variable" else b.weight(18))
    value = b.node("Reshape", value, b.ints([3, 3, 3, 2]))
    value = b.node("Transpose", value, perm=[2, 0, 1, 3] if miss == "heads first" else [1, 0, 2, 3])
    indexes = {"repeat": [0, 1, 1], "too few": [0, 1], "list": [[0], [1], [2]]}.get(miss, range(3))
    parts = [b.node("Gather", value, b.ints(i), axis=int(miss == "axis")) for i in indexes]
    model = b.model(*parts, *[product] * (miss == "inner output"))
    (assert_left_alone if miss else assert_rewrites)(model, "split-qkv-matmul")


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("sizes", [[1, 1, 1], [1, 2, 0]])
def test_parts_that_keep_their_axis(seed, sizes):
    b = Builder(seed)
    value = b.node("Reshape", b.node("MatMul", b.input([5, 4]), b.weight(4, 6)), b.ints([5, 3, 2]))
    value = b.node("Transpose", value, perm=[2, 1, 0])
    q, k, v = b.node_with("Split", value, "split", sizes, 13, axis=1, outputs=3)
    model = b.model(b.node_with("Squeeze", q, "axes", [1], 13), b.node("Neg", k), v)
    if sizes == [1, 1, 1]:
        assert "Split" not in operators(assert_rewrites(model, "split-qkv-matmul"))
    else:
        assert_left_alone(model, "split-qkv-matmul")


@pytest.mark.parametrize("simplified", [False, True])
@pytest.mark.parametrize(("name", "picker"), [("vit_dynamo", "Split"), ("t2t_vit", "Gather")])
def test_the_projections_of_an_exported_vit_are_split(name, picker, simplified):
    model = onnx.load(MODELS / f"{name}.onnx")
    if simplified:
        model, _ = rewrite(model, "simplify")
    result = assert_rewrites(model, "split-qkv-matmul")
    assert operators(result)["MatMul"] == operators(model)["MatMul"] + 4
    assert operators(result)[picker] <= operators(model)[picker] - 2


def packed_block(b, style, miss=None):
    """Attention whose packed projection is taken apart before the heads are cut."""
    x = b.tensor("b", "s", 8)
    count = 2 if style == "cross" else 3
    if style == "gemm":
        rows = b.reshape(x, -1, 8)
        packed = b.node("Gemm", rows, b.weight(24, 8), b.weight(24), transB=1, name="m")
        packed = b.reshape(packed, (x, 0), (x, 1), 24)
    else:
        packed = b.node("MatMul", x, b.weight(8, 8 * count), name="m")
        packed = b.node("Add", packed, b.weight(8 * count)) if style != "slices" else packed
    if style == "slices":
        parts = [b.slice(packed, start, start + 8) for start in (16, 0, 8)]
    elif style == "torch":
        stacked = b.transpose(b.reshape(packed, 1, (x, 0), (x, 1), 3, 8), 3, 1, 2, 0, 4)
        parts = unbind(b, b.node("Squeeze", stacked, b.ints([3])), 3)
    else:
        parts = b.node("Split", packed, axis=-1, num_outputs=count, outputs=count)
    if style == "cross":
        parts = [b.tensor("b", "t", 8), *parts]
    if miss == "not all":
        parts = [b.node("Relu", parts[0]), *parts[1:]]
    q, k, v = (b.transpose(b.reshape(part, 0, 0, 2, 4), 0, 2, 1, 3) for part in parts)
    weights = b.node("Softmax", b.node("MatMul", q, b.transpose(k, 0, 1, 3, 2)))
    return {b.node("MatMul", weights, v): 4} | ({packed: 3} if miss == "needed elsewhere" else {})


@pytest.mark.parametrize("style", ["gemm", "split", "slices", "torch", "cross"])
def test_a_projection_that_feeds_attention_is_split(style):
    b = Sketch()
    result = b.fused(packed_block(b, style), tolerance=1e-4, alone="split-qkv-matmul")
    assert {"m", "m_1"} <= set(names(result))
    assert operators(result)["MatMul"] == (4 if style == "cross" else 5)
    assert not {"Gemm", "Split", "Slice"} & set(operators(result))


@pytest.mark.parametrize("miss", ["not all", "needed elsewhere"])
def test_a_projection_that_would_stay_is_left_with_the_reason(miss):
    b = Sketch()
    result = b.fused(packed_block(b, "split", miss), alone="split-qkv-matmul")
    assert operators(result)["MatMul"] == 3
    assert miss in b.reasons()


# rebuild-attention


class Transformer:
    """Blocks of attention, in one of the spellings of BERT, GPT-2 and ViT."""

    def __init__(self, b, style, miss=None):
        self.b, self.style, self.miss = b, style, miss
        pick = b.random.choice
        self.batch, self.tokens = (2, 4) if miss else (pick([1, 2]), pick([3, 4]))
        self.heads, self.features = (2, 4) if miss else (pick([1, 2, 3]), pick([2, 4]))
        self.width = self.heads * self.features
        self.shape = [self.batch, self.tokens, self.width]
        self.masking = pick(["Add", "Sub", None])
        self.mask = b.input([self.batch, 1, pick([1, self.tokens]), self.tokens])
        self.keys = None

    def dense(self, value, columns):
        b = self.b
        if self.style == "gpt":
            flipped = b.random.choice([0, 1])
            weight = b.weight(*[self.width, columns][:: -1 if flipped else 1])
            rows = b.node("Reshape", value, b.ints([-1, self.width]))
            value = b.node("Gemm", rows, weight, b.weight(columns), transB=flipped)
            return b.node("Reshape", value, b.ints([*self.shape[:2], columns]))
        make = b.input if self.miss == "variable weight" else lambda shape: b.weight(*shape)
        value = b.node("MatMul", value, make([self.width, columns]))
        return b.node("Add", b.weight(columns), value) if b.random.random() < 0.8 else value

    def split_heads(self, x):
        b = self.b
        cut = [self.batch, self.tokens, self.heads, self.features]
        if self.style == "vit":
            value = b.node(
                "Reshape", self.dense(x, 3 * self.width), b.ints([*cut[:2], 3, *cut[2:]])
            )
            q, k, v = unbind(b, b.node("Transpose", value, perm=[2, 0, 3, 1, 4]), 3)
            return q, b.node("Transpose", k, perm=[0, 1, 3, 2]), v
        if self.style == "gpt":
            value = self.dense(x, 3 * self.width)
            parts = b.node_with("Split", value, "split", [self.width] * 3, 13, axis=2, outputs=3)
            b.random.shuffle(parts)
        else:
            other = b.node("Neg", x) if self.miss == "cross attention" else x
            parts = [self.dense(each, self.width) for each in (x, other, other)]
        keys = [0, 2, 1, 3] if self.miss == "keys not transposed" else [0, 2, 3, 1]
        return [
            b.node("Transpose", b.node("Reshape", part, b.ints(cut)), perm=perm)
            for part, perm in zip(parts, [[0, 2, 1, 3], keys, [0, 2, 1, 3]], strict=True)
        ]

    def attention(self, x, residual, name):
        b = self.b
        q, self.keys, v = self.split_heads(x)
        if b.random.random() < 0.5 or self.miss == "scaled float16":
            q = b.node("Mul", b.weight(low=0.2), q)
        scores = b.node("Div", b.node("MatMul", q, self.keys), b.weight(low=1, high=3))
        if self.masking:
            scores = b.node(self.masking, scores, self.mask)
        weights = b.node("Softmax", scores, axis=2 if self.miss == "softmax axis" else 3)
        value = b.node("MatMul", weights, v)
        if self.miss != "heads not joined":
            value = b.node("Transpose", value, perm=[0, 2, 1, 3])
        value = self.dense(b.node("Reshape", value, b.ints([-1, *self.shape[1:]])), self.width)
        return b.node("Add", *b.random.sample([value, residual], 2), name=name)

    def norm(self, x, name):
        b = self.b
        if b.opset >= 17:
            return b.node("LayerNormalization", x, b.weight(self.width), name=name, epsilon=0.1)
        centred = b.node("Sub", x, b.node("ReduceMean", x, axes=[2]))
        variance = b.node("ReduceMean", b.node("Mul", centred, centred), axes=[2])
        value = b.node("Div", centred, b.node("Sqrt", b.node("Add", variance, b.weight(low=0.1))))
        return b.node("Add", value, b.weight(self.width), name=name)

    def layers(self, count):
        value = self.b.input(self.shape, symbols=[0] * (self.miss == "symbolic batch"))
        for layer in range(count):
            normal = self.norm(value, f"start{layer}")
            value = self.attention(normal, normal if self.style == "bert" else value, f"end{layer}")
            value = self.b.node("Tanh", self.dense(value, self.width))
        return value


@pytest.mark.parametrize("seed", range(60))
def test_attention_is_rebuilt_and_side_outputs_stay(seed):
    b = Builder(seed, range(8, 24))
    transformer = Transformer(b, ["bert", "gpt", "vit"][seed % 3])
    outputs = [transformer.layers(2)] + [transformer.keys] * (seed % 5 == 0)
    result = assert_rewrites(b.model(*outputs), "rebuild-attention", tolerance=1e-4)
    assert {"bert_0.mul", "bert_1.mul"} <= set(names(result))
    assert operators(result)["Softmax"] == 2 * (1 + b.nests)
    if len(outputs) == 1:
        # Four in each block, and between the blocks all is 2-D.
        assert operators(result)["Reshape"] <= 11 * (1 + b.nests)


def test_the_form_of_a_rebuilt_block():
    b = Builder(0, [13])
    transformer = Transformer(b, "bert")
    transformer.masking = "Add"
    model = b.model(transformer.layers(2))
    result = assert_rewrites(model, "rebuild-attention", start_node="start0", end_node="end0")
    branch = ["MatMul", "Add", "Reshape", "Transpose"]
    rest = [
        "MatMul",
        "Mul",
        "Add",
        "Softmax",
        "MatMul",
        "Transpose",
        "Reshape",
        "MatMul",
        "Add",
        "Add",
    ]
    block = [node for node in result.graph.node if node.name.startswith(("1.", "bert_1."))]
    assert [node.op_type for node in block] == [*branch * 3, "Transpose", *rest]
    (start,) = (node for node in result.graph.node if block[0].input[0] in node.output)
    assert start.name == "start1"


def test_only_blocks_like_the_named_one_are_rebuilt():
    b = Builder(0, [17])
    first, second = Transformer(b, "bert"), Transformer(b, "gpt")
    model = b.model(first.layers(1), second.attention(*[b.input(second.shape)] * 2, "other"))
    result = assert_rewrites(model, "rebuild-attention")
    assert "other" not in names(result)
    result, _ = rewrite(model, "rebuild-attention", start_node="start0", end_node="end0")
    assert {"other", "bert_0.mul"} <= set(names(result))


@pytest.mark.parametrize(
    ("start", "end", "cause"),
    [
        ("start0", None, "both a start and an end"),
        ("start0", "nothing", "no node 'nothing'"),
        ("start0", "start1", "'start1' is not the residual Add"),
        ("start1", "end0", "'start1' neither gives nor reads"),
    ],
)
def test_wrong_bounds_are_refused_by_name(start, end, cause):
    b = Builder(0, [13])
    model = b.model(Transformer(b, "bert").layers(2))
    with pytest.raises(onnxgraph.ArgumentError, match=cause):
        rewrite(model, "rebuild-attention", start_node=start, end_node=end)


@pytest.mark.parametrize(
    "miss",
    [
        "variable weight",
        "cross attention",
        "keys not transposed",
        "softmax axis",
        "heads not joined",
        "symbolic batch",
        "scaled float16",
    ],
)
def test_near_misses_of_attention(miss):
    b = Builder(0, [13], np.float16 if miss == "scaled float16" else np.float32)
    assert_left_alone(b.model(Transformer(b, "bert", miss).layers(1)), "rebuild-attention")


@pytest.mark.parametrize("name", ["bert.onnx", "vit_dynamo.onnx", "wav2vec2.onnx"])
def test_exported_attention_is_rebuilt_once_its_shapes_are_fixed(name):
    model = onnx.load(MODELS / name)
    del model.graph.value_info[:]
    for value in model.graph.input:
        tensor = value.type.tensor_type
        dims = [dim.dim_value or 3 for dim in tensor.shape.dim]
        value.type.CopyFrom(helper.make_tensor_type_proto(tensor.elem_type, dims))
    result = assert_rewrites(model, "rebuild-attention", tolerance=1e-4)
    scalings = [each for each in names(result) if each.startswith("bert_")]
    assert len(scalings) == operators(model)["Softmax"] > 0


def test_the_command_leads_to_the_reason_for_no_rewrite():
    command = "optimize", MODELS / "bert.onnx", "--dry-run", "--passes", "rebuild-attention"
    assert "--explain" in tool(*command).stdout
    assert "sizes are not fixed" in tool(*command, "--explain").stdout
