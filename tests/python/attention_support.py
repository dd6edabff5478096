"""Small models with named sizes, which are run at two sizes before and after a fusion."""

import numpy as np
import onnx
from onnx import helper

import onnxgraph
from rule_support import Builder
from support import assert_close, run_model

# Batch, queries, keys, past, and the sizes that an export may name apart from those.
SIZES = (
    {"b": 2, "s": 3, "t": 5, "p": 2, "b2": 2, "s2": 3, "t2": 5},
    {"b": 3, "s": 6, "t": 4, "p": 0, "b2": 3, "s2": 6, "t2": 4},
)
LOWEST = np.finfo(np.float32).min


class Sketch(Builder):
    def __init__(self, seed=0, opsets=(23, 24), dtype=np.float32):
        super().__init__(seed, opsets, dtype)
        self.makers = {}

    def tensor(self, *dims, dtype=None, make=None):
        """An input. A name such as "p+s" is one symbol to the model, and that sum in the feeds."""
        name = f"x{len(self.inputs)}"
        dtype = np.dtype(dtype or self.dtype)
        kind = helper.np_dtype_to_tensor_dtype(dtype)
        self.inputs.append(helper.make_tensor_value_info(name, kind, dims))
        self.makers[name] = dims, dtype, make or self.numbers.standard_normal
        return name

    def padding(self, *dims):
        """A boolean mask, whose first row hides every key and whose others hide some."""

        def make(shape):
            rows = self.numbers.random((int(np.prod(shape[:-1])), shape[-1])) < 0.6
            rows[:, -1] = True
            rows[0] = False
            return rows.reshape(shape)

        return self.tensor(*dims, dtype=bool, make=make)

    def number(self, value):
        return self.constant(np.array(value, self.dtype))

    def reshape(self, value, *target):
        """A pair of a value and an axis in the target stands for that size."""
        if all(isinstance(each, int) for each in target):
            return self.node("Reshape", value, self.ints(target))
        parts = [
            self.ints([each])
            if isinstance(each, int)
            else self.node("Gather", self.node("Shape", each[0]), self.ints([each[1]]))
            for each in target
        ]
        return self.node("Reshape", value, self.node("Concat", *parts, axis=0))

    def transpose(self, value, *perm):
        return self.node("Transpose", value, perm=perm)

    def slice(self, value, start, end, step=1, axis=-1):
        return self.node("Slice", value, *(self.ints([each]) for each in (start, end, axis, step)))

    def finish(self, **ranks):
        """The model, whose outputs are given with their ranks."""
        kind = helper.np_dtype_to_tensor_dtype(self.dtype)
        outputs = [helper.make_tensor_value_info(n, kind, [None] * r) for n, r in ranks.items()]
        graph = helper.make_graph(self.nodes, "sketch", self.inputs, outputs, self.initializers)
        return helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=10
        )

    def feeds_at(self, sizes):
        def size(dim):
            return dim if isinstance(dim, int) else sum(sizes[part] for part in dim.split("+"))

        return {
            name: make([size(dim) for dim in dims]).astype(dtype)
            for name, (dims, dtype, make) in self.makers.items()
        }

    def fused(self, outputs, sizes=SIZES, tolerance=1e-5, alone=None, **options):
        """Fuse, or run one pass alone. The result is valid and gives the same outputs."""
        model = self.finish(**outputs)
        ours = onnxgraph.from_onnx(model)
        options["explain"] = True
        self.said = ours.run_passes([alone], **options) if alone else ours.fuse(**options)
        result = ours.to_onnx()
        onnx.checker.check_model(result, full_check=True)
        self.checked = []
        for each in sizes:
            feeds = self.feeds_at(each)
            expected = run_model(model, feeds)
            assert all(np.isfinite(array).all() for array in expected.values())
            assert_close(run_model(result, feeds), expected, tolerance)
            self.checked.append((feeds, expected))
        return result

    def assumptions(self):
        """Those of a pass, which leaves out that about shared symbols."""
        return [note for note in self.said.notes if note.kind == "assumption" and note.pass_name]

    def reasons(self):
        return " ".join(note.message for note in self.said.notes)


def only(model, op_type):
    (node,) = (node for node in model.graph.node if node.op_type == op_type)
    return node


def attributes(node):
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}
