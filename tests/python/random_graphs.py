"""Seeded random graphs that are rich in what a simplifier rewrites, and in near misses.

Each step is tried in ONNX Runtime at two input sizes, and kept only if it runs at both.
"""

import random

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

from support import session

REFUSALS = (
    runtime.Fail,
    runtime.InvalidArgument,
    runtime.InvalidGraph,
    runtime.NotImplemented,
    runtime.RuntimeException,
)
LAST = 2**63 - 1


def declare(name, array, shape=None):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape)


class RandomGraph:
    """`model` is the graph, and `feeds` holds its inputs at two sizes."""

    def __init__(self, seed, steps=14):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.opset = self.random.choice([9, 11, 13, 15, 18, 21])
        self.nodes, self.constants, self.count = [], {}, 0
        dims = self.input_dims()
        self.feeds = [
            {"x": self.floats([sizes.get(dim, dim) for dim in dims])}
            for sizes in ({"n": 2, "m": 3}, {"n": self.pick(1, 5), "m": self.pick(1, 4)})
        ]
        self.values = {"x": [feed["x"] for feed in self.feeds]}
        makers = [getattr(self, name) for name in dir(self) if name.startswith("make_")]
        maker = None
        for _ in range(steps):
            # Most rewrites are about a node that follows its like.
            maker = maker if maker and self.chance(0.4) else self.pick(*makers)
            self.attempt(maker)
        read = {name for node in self.nodes for name in node.input}
        outputs = [name for name in self.values if self.chance(0.08 if name in read else 0.9)]
        self.model = self.assemble(
            self.nodes,
            [declare("x", self.feeds[0]["x"], dims)],
            [
                declare(name, self.values[name][0], [None] * self.values[name][0].ndim)
                for name in outputs or ["x"]
            ],
        )

    def input_dims(self):
        return [self.pick(1, 2, 3, 4, 6, "n", "m") for _ in range(self.pick(1, 2, 2, 3, 3, 4, 4))]

    def assemble(self, nodes, inputs, outputs):
        constants = [numpy_helper.from_array(array, name) for name, array in self.constants.items()]
        graph = helper.make_graph(nodes, "random", inputs, outputs, constants)
        imports = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=imports, ir_version=10)

    def attempt(self, maker):
        source = list(self.values)[-1] if self.chance(0.7) else self.pick(*self.values)
        array, start = self.values[source][0], len(self.nodes)
        result = maker(self.constant(array) if self.chance(0.15) else source, array)
        inputs = [declare(name, arrays[0]) for name, arrays in self.values.items()]
        output = helper.make_empty_tensor_value_info(result or "")
        try:
            loaded = result and session(self.assemble(self.nodes[start:], inputs, [output]))
            arrays = [
                loaded.run(None, {name: both[size] for name, both in self.values.items()})[0]
                for size in (0, 1)
                if loaded
            ]
        except REFUSALS:
            arrays = []
        sound = all(0 < each.size < 2000 and np.abs(each).max() < 1e4 for each in arrays)
        if arrays and sound and arrays[0].ndim == arrays[1].ndim:
            self.values[result] = arrays
        else:
            del self.nodes[start:]

    def pick(self, *options):
        return self.random.choice(options)

    def chance(self, probability):
        return self.random.random() < probability

    def floats(self, shape):
        """Multiples of 1/4, whose sums and products are exact, so that no Cast sits on an edge."""
        return np.asarray(self.numbers.integers(-12, 13, shape) / 4, np.float32)

    def axis(self, rank):
        return self.random.randrange(-rank if self.opset >= 11 else 0, rank) if rank else 0

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def constant(self, array):
        if self.chance(0.3):
            return self.node("Constant", value=numpy_helper.from_array(np.asarray(array)))
        name = self.name()
        self.constants[name] = np.asarray(array)
        return name

    def ints(self, values):
        return self.constant(np.array(values, np.int64))

    def node(self, op_type, *inputs, **attributes):
        name = self.name()
        self.nodes.append(helper.make_node(op_type, inputs, [name], **attributes))
        return name

    def node_with(self, op_type, x, since, key, values, **attributes):
        if self.opset < since:
            return self.node(op_type, x, **{key: values}, **attributes)
        return self.node(op_type, x, self.ints(values), **attributes)

    def size_of(self, x, axis):
        size = self.node("Gather", self.node("Shape", x), self.ints(axis))
        return self.node_with("Unsqueeze", size, 13, "axes", [0])

    def make_unary(self, x, _):
        return self.node(self.pick("Identity", "Relu", "Neg", "Abs", "Floor", "Dropout"), x)

    def make_arithmetic(self, x, array):
        shape = [self.pick(1, dim) for dim in array.shape][self.pick(0, 1, 4) :]
        shape = [self.pick(1, 2), *shape] if self.chance(0.15) else shape
        other = self.pick(np.zeros(shape), np.ones(shape), self.floats(shape)).astype(array.dtype)
        operands = [x, self.pick(*self.values) if self.chance(0.3) else self.constant(other)]
        self.random.shuffle(operands)
        return self.node(self.pick("Add", "Sub", "Mul", "Max"), *operands)

    def make_cast(self, x, _):
        kinds = ("FLOAT", "FLOAT", "DOUBLE", "INT32", "INT64", "BOOL")
        return self.node("Cast", x, to=getattr(TensorProto, self.pick(*kinds)))

    def make_transpose(self, x, array):
        perm = self.random.sample(range(array.ndim), array.ndim)
        return self.node("Transpose", x, perm=perm if perm and self.chance(0.8) else None)

    def make_reshape(self, x, array):
        target = [self.pick(0, 0, 1, 2, dim) for dim in array.shape[: self.pick(0, 1, 2, 3)]]
        target.insert(self.random.randint(0, len(target)), -1)
        return self.node("Reshape", x, self.ints(target))

    def make_computed_shape(self, x, array):
        op_type = self.pick("Reshape", "Reshape", "Expand")
        axes = self.random.sample(range(array.ndim), self.random.randint(0, array.ndim))
        parts = [self.size_of(x, axis) for axis in (sorted(axes) if self.chance(0.6) else axes)]
        extra = self.ints([-1 if op_type == "Reshape" else self.pick(1, 2)])
        parts.insert(self.random.randint(0, len(parts)), extra)
        if self.chance(0.2):
            parts[0] = self.node(self.pick("Mul", "Div"), parts[0], self.ints([self.pick(1, 2)]))
        return self.node(op_type, x, self.node("Concat", *parts, axis=0))

    def make_shape(self, x, _):
        return self.node(self.pick("Shape", "Size"), x)

    def make_flatten(self, x, array):
        return self.node("Flatten", x, axis=self.axis(array.ndim))

    def make_unsqueeze(self, x, array):
        return self.node_with("Unsqueeze", x, 13, "axes", [self.axis(array.ndim + 1)])

    def make_squeeze(self, x, array):
        units = [axis for axis, dim in enumerate(array.shape) if dim == 1]
        return self.node_with("Squeeze", x, 13, "axes", [self.pick(*units)]) if units else None

    def make_slice(self, x, array):
        start, end = self.pick(0, 0, 1, -1, -2, 2), self.pick(LAST, LAST, -1, 1, 2, 3, 5)
        step = self.pick(1, 1, 1, 2, -1, -2)
        if step < 0:
            start, end = self.pick(-1, -2, 3, LAST), self.pick(-LAST, -LAST, 0, -3)
        axis = self.axis(array.ndim)
        if self.opset < 10:
            return self.node("Slice", x, starts=[start], ends=[end], axes=[axis])
        return self.node("Slice", x, *(self.ints([each]) for each in (start, end, axis, step)))

    def make_concat(self, x, array):
        operands = [x] + [
            name
            for name, (other, _) in self.values.items()
            if (other.ndim, other.dtype) == (array.ndim, array.dtype) and self.chance(0.4)
        ]
        self.random.shuffle(operands)
        return self.node("Concat", *operands, axis=self.pick(0, self.axis(array.ndim)))

    def make_gather(self, x, array):
        indices = self.ints(self.pick(0, -1, [0], [0, 1], [1, 0], [[0]]))
        return self.node("Gather", x, indices, axis=self.axis(array.ndim))

    def make_reduce(self, x, array):
        if not array.ndim:
            return None
        axes = [self.axis(array.ndim)]
        return self.node_with("ReduceSum", x, 13, "axes", axes, keepdims=self.pick(0, 1))

    def make_linear(self, x, array):
        if not array.ndim:
            return None
        product = self.node("MatMul", x, self.constant(self.floats([array.shape[-1], 3])))
        bias = self.floats(self.pick([3], [1], [], [1, 3], [2, 1], [2, 1, 3]))
        return self.node("Add", product, self.constant(bias))

    def make_conv(self, x, array):
        if array.ndim < 3:
            return None
        if self.chance(0.5):
            pads = [self.pick(0, 1) * (axis % array.ndim > 1) for axis in range(2 * array.ndim)]
            x = self.node_with("Pad", x, 11, "pads", pads, mode=self.pick("constant", "edge"))
        kernel = [self.pick(1, 2) for _ in array.shape[2:]]
        weight = self.constant(self.floats([2, array.shape[1], *kernel]))
        return self.node("Conv", x, weight, *[self.constant(self.floats([2]))][: self.pick(0, 1)])

    def make_if(self, x, array):
        def branch():
            outer, self.nodes = self.nodes, []
            zero = self.constant(np.array(self.pick(0, 1), array.dtype))
            result = self.make_unary(self.node(self.pick("Add", "Mul"), x, zero), array)
            inner, self.nodes = self.nodes, outer
            return helper.make_graph(inner, result, [], [declare(result, array)])

        size = self.node("Gather", self.node("Shape", x), self.ints(0))
        condition = self.node("Greater", size, self.ints(self.pick(0, 2)))
        return self.node("If", condition, then_branch=branch(), else_branch=branch())
