"""Taking a fixed batch to another: each place where the old one is built in, and each refusal."""

import numpy as np
import onnx
import pytest

import onnxgraph
from cli_support import checked, parsed, shape, tool
from rebatch_support import assert_maps, rebatched
from shape_oracle import dims_of
from support import assert_close, run_model


def built(text, opset=17, **constants):
    """A list is int64, and a tuple is the shape of random floats."""
    header = f'<ir_version: 8, opset_import: ["": {opset}, "custom": 1]>'
    model = onnx.parser.parse_model(header + text)
    random = np.random.default_rng(0)
    for name, data in constants.items():
        array = random.normal(size=data).astype("f") if isinstance(data, tuple) else np.array(data)
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


def samples(model, count=3):
    random = np.random.default_rng(1)
    return [
        {v.name: random.normal(size=dims_of(v.type)).astype("f") for v in model.graph.input}
        for _ in range(count)
    ]


CLASSIFIER = """g (float[1,2,4,4] x) => (float[1,5] y) {
    c = Conv(x, k) [mend] f = Reshape(c, s) y = MatMul(f, w) }"""
CLASSIFIER_WEIGHTS = {"k": (3, 2, 3, 3), "s": [1, 12], "w": (12, 5)}
MIXING = "g (float[1,3] x) => (float[1,3] y) { [mix] y = Softmax<axis = 0>(x) }"

MENDED = {
    "target": built(CLASSIFIER, **CLASSIFIER_WEIGHTS),
    "minus one": built(
        "g (float[1,4,6] x) => (float[1,8,3] y) { [mend] y = Reshape(x, s) }", s=[1, -1, 3]
    ),
    "shared target": built(
        """g (float[1,6] x) => (float[1,2,3] y) {
        [mend] a = Reshape(x, s) b = Reshape(w, s) y = Add(a, b) }""",
        s=[1, 2, 3],
        w=(6,),
    ),
    "heads": built(
        """g (float[1,4,6] x) => (float[1,2,4,4] y) {
        a = Reshape(x, split) t = Transpose<perm = [0, 2, 1, 3]>(a) [mend] h = Reshape(t, merge)
        k = Transpose<perm = [0, 2, 1]>(h) p = MatMul(h, k) q = Add(p, bias)
        y = Reshape(q, back) }""",
        split=[1, 4, 2, 3],
        merge=[2, 4, 3],
        back=[1, 2, 4, 4],
        bias=(2, 4, 4),
    ),
    "class token": built(
        "g (float[1,4,3] x) => (float[1,5,3] y) { [mend] y = Concat<axis = 1>(token, x) }",
        token=(1, 1, 3),
    ),
    "sizes": built(
        "g (float[1,2,3,3] x) => (float[1,2,6,6] y) { [mend] y = Resize(x, , , s) }", s=[1, 2, 6, 6]
    ),
    "initial state": built(
        """g (float[1,5,3] x) => (float[1,1,2] y) {
        t = Transpose<perm = [1, 0, 2]>(x)
        [mend] all, y = LSTM<hidden_size = 2>(t, w, r, , , h, h) }""",
        w=(1, 8, 3),
        r=(1, 8, 2),
        h=(1, 1, 2),
    ),
    "squeeze": built(
        """g (float[1,3,1] x) => (float[1,3] y) {
        [mend] a = Squeeze(x) b = Relu(a) y = Unsqueeze(b, zero) }""",
        zero=[0],
    ),
    "slice": built(
        "g (float[1,4] x) => (float[1,2] y) { [mend] y = Slice(x, a, b) }", a=[0, 1], b=[1, 3]
    ),
    "flat mask indices": built(
        """g (float[1,3] x) => (float[1,1,3] y) { f = Reshape(x, flat) [mend] y = Gather(f, i) }""",
        flat=[-1],
        i=[[[2, 0, -2]]],
    ),
    "mask tuples": built(
        "g (float[2,2] x) => (float[2,2] y) { [mend] y = GatherND(x, i) }",
        i=[[[0, 1], [0, 0]], [[1, 1], [1, 0]]],
    ),
    "folded for two": built(
        "g (float[2,3] x) => (float[2,3] y) { [mend] y = Add(x, c) }",
        c=np.float32([[1, 2, 3], [1, 2, 3]]),
    ),
    "branch": built(
        """g (float[1,4] x) => (float[1,2,2] y) { y = If(yes) <
        then_branch = a () => (float[1,2,2] p) { [mend] p = Reshape(x, s) },
        else_branch = b () => (float[1,2,2] q) { n = Neg(x) q = Reshape(n, s) }> }""",
        yes=True,
        s=[1, 2, 2],
    ),
    "loop state": built(
        """g (float[1,3] x) => (float[1,3] y) { [mend] y = Loop(n, , start) <
        body = b (int64 i, bool go, float[1,3] old) => (bool on, float[1,3] new) {
            on = Identity(go) new = Mul(old, x) }> }""",
        n=3,
        start=(1, 3),
    ),
}


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize("case", MENDED)
def test_the_old_batch_is_mended_and_reported(case, symbolic):
    _, result = assert_maps(MENDED[case], samples(MENDED[case]), symbolic)
    assert "mend" in [rewrite.subject for rewrite in result]


SQUEEZED = {
    "b = Softmax(a)": 4,
    "b = LogSoftmax<axis = 0>(a)": 4,
    "b = LayerNormalization<axis = 0>(a, w)": 4,
    "b = CumSum(a, first)": 4,
    "b, unused = TopK(a, two)": 2,
    "unused, b = Split(a)": 2,
    "i = ArgMax(a) b = Cast<to = 1>(i)": 1,
    "s = ReduceSum(a) b = Div(a, s)": 4,
    "s = ReduceMax<axes = [0]>(a) b = Sub(a, s)": 4,
    "b = Slice(a, zero, two)": 2,
    "b = MatMul(a, matrix)": 5,
}


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize("nodes", SQUEEZED)
def test_work_along_the_only_axis_that_a_squeeze_leaves(nodes, symbolic):
    text = f"""g (float[1,4] x) => (float[1,{SQUEEZED[nodes]}] y) {{
        a = Squeeze(x) {nodes} y = Unsqueeze(b, zero) }}"""
    model = built(text, zero=[0], two=[2], first=0, w=(4,), matrix=(4, 5))
    assert_maps(model, samples(model), symbolic)


@pytest.mark.parametrize("symbolic", [False, True])
def test_an_old_softmax_over_all_that_a_squeeze_leaves(symbolic):
    text = """g (float[1,2,n] x) => (float[1,n,2] y) { a = Squeeze<axes = [0]>(x) t = Transpose(a)
        b = Softmax<axis = 0>(t) y = Unsqueeze<axes = [0]>(b) }"""
    groups = [{"x": x} for x in np.sin(np.arange(30, dtype="f")).reshape(3, 1, 2, 5)]
    assert_maps(built(text, opset=11), groups, symbolic)


def test_a_mean_over_a_size_does_not_grow_with_the_batch():
    text = (
        """g (float[1,4] x) => (float[1,4] y) { n = Size(x) f = Cast<to = 1>(n) y = Div(x, f) }"""
    )
    assert_maps(built(text), samples(built(text)))


def open_mask(text, rows, first=0):
    """`columns` counts along x, and `length` is its size, as where exporters build a mask."""
    return built(
        f"""g (float[2,t] x) => (float[2,t] y) {{
        s = Shape(x) length = Gather(s, one) columns = Range(first, length, one) {text} }}""",
        one=1,
        first=first,
        rows=rows,
        flat=[-1],
        last=[2],
        table=(8,),
    )


FLAT_MASK = "f = Reshape(x, flat) o = Mul(rows, length) i = Add(columns, o) [mix] y = Gather(f, i)"
TUPLE_MASK = """t = Shape<start = 1>(x) wide = Concat<axis = 0>(last, t)
    r = Expand(rows, wide) c = Expand(columns, wide) a = Unsqueeze(r, last)
    b = Unsqueeze(c, last) i = Concat<axis = -1>(a, b) [mix] y = GatherND(x, i)"""


POSITIONS = """p = Add(columns, rows) u = Unsqueeze(p, last) e = GatherND(table, u)
    w = Softmax(e) [mix] y = Add(x, w)"""


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize(("text", "second"), [(FLAT_MASK, 1), (TUPLE_MASK, 1), (POSITIONS, 0)])
def test_a_mask_for_two_samples_of_any_length(text, second, symbolic):
    groups = [{"x": x} for x in np.arange(30, dtype="f").reshape(3, 2, 5)]
    assert_maps(open_mask(text, [[0], [second]]), groups, symbolic)


REFUSED = {
    "other positions": open_mask(POSITIONS, [[0], [1]]),
    "swapped rows": open_mask(FLAT_MASK, [[1], [0]]),
    "first row twice": open_mask(TUPLE_MASK, [[0], [0]]),
    "into the row before": open_mask(FLAT_MASK, [[0], [1]], first=-1),
    "softmax": built(MIXING),
    "sum": built("g (float[1,3] x) => (float y) { [mix] y = ReduceSum<keepdims = 0>(x) }"),
    "scalar": built(
        "g (float[1,3] x) => (int64 y) { a = Squeeze(x) [mix] y = ArgMax<keepdims = 0>(a) }"
    ),
    "joined": built("g (float[1,3] x) => (float[2,3] y) { [mix] y = Concat<axis = 0>(x, x) }"),
    "unequal samples": built(
        "g (float[2,3] x) => (float[2,3] y) { [mix] y = Add(x, c) }", c=(2, 3)
    ),
    "product": built(
        "g (float[2,3] x) => (float[2,2] y) { [mix] y = Gemm<transB = 1>(x, x) }",
    ),
    "search": built("g (float[1,3] x) => (int64[2,n] y) { [mix] y = NonZero(x) }"),
    "one scale": built(
        "g (float[1,3] x) => (uint8[1,3] y) { [mix] y, s, z = DynamicQuantizeLinear(x) }"
    ),
}


@pytest.mark.parametrize("case", REFUSED)
def test_mixing_is_refused_by_name_and_changes_nothing(case):
    model = onnxgraph.from_onnx(REFUSED[case])
    before = model.to_bytes()
    with pytest.raises(onnxgraph.UnsupportedError, match="'mix'"):
        model.set_batch(4)
    assert model.to_bytes() == before


def test_an_unknown_operator_is_warned_of():
    _, result = rebatched(built("g (float[1,3] x) => (float[1,3] y) { y = custom.F(x) }"), 2)
    assert any("F is not known" in note.message for note in result.notes)


@pytest.mark.parametrize("command", ["edit", "infer", "simplify"])
@pytest.mark.parametrize("batch", [3, "N"])
def test_each_command_rebatches(command, batch, tmp_path):
    old, new, model = tmp_path / "old.onnx", tmp_path / "new.onnx", MENDED["target"]
    onnx.save(model, old)
    result = tool(command, old, new, "--batch", batch)
    assert "mend" in result.stdout + result.stderr
    assert shape(checked(new).graph.output[0]) == [batch, 5]
    groups = samples(model)
    actual = run_model(new, {"x": np.concatenate([group["x"] for group in groups])})["y"]
    assert_close(actual, np.concatenate([run_model(old, group)["y"] for group in groups]), 1e-5)


def test_lenient_sets_the_batch_all_the_same(tmp_path):
    old, new = parsed(tmp_path / "old.onnx", MIXING), tmp_path / "new.onnx"
    assert "'mix'" in tool("edit", old, new, "--batch", 2, status=1).stderr and not new.exists()
    assert "no node is mended" in tool("edit", old, new, "--batch", 2, "--lenient").stderr
    assert shape(checked(new).graph.input[0]) == [2, 3]


@pytest.mark.parametrize(
    ("case", "sizes", "status"), [("target", "3,2,4,4", 1), ("minus one", "3,4,6", 0)]
)
def test_a_shape_with_a_new_batch_points_to_the_batch_option(case, sizes, status, tmp_path):
    old, new = tmp_path / "old.onnx", tmp_path / "new.onnx"
    onnx.save(MENDED[case], old)
    assert "set the batch" in tool("edit", old, new, "--input-shape", sizes, status=status).stderr
    assert (
        "set the batch" not in tool("edit", old, new, "--batch", 3, "--input-shape", sizes).stderr
    )
