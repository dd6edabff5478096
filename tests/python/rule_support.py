"""The harness of the rewrite rules' property tests: build a seeded model, rewrite it, compare."""

import random
from collections import Counter

import numpy as np
import onnx
from onnx import helper, numpy_helper

import onnxgraph
from support import assert_same_outputs, random_feeds


def rewrite(model, passes, **options):
    """Run passes (joined by commas, or "simplify") on a ModelProto. Return it and the subjects."""
    ours = onnxgraph.from_onnx(model)
    if passes == "simplify":
        rewrites = ours.simplify(**options)
    else:
        rewrites = ours.run_passes(passes.split(","), **options)
    return ours.to_onnx(), [each.subject for each in rewrites]


def all_nodes(graph):
    """The nodes of a graph or model, those of subgraphs included."""
    for node in getattr(graph, "graph", graph).node:
        yield node
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from all_nodes(attribute.g)


def operators(model):
    """Count the operators, apart from Constant."""
    return Counter(node.op_type for node in all_nodes(model) if node.op_type != "Constant")


def attribute(node, name):
    (found,) = (each for each in node.attribute if each.name == name)
    return helper.get_attribute_value(found)


def with_known_outputs(model):
    """The model with its outputs declared as exactly as `simplify` would leave them."""
    ours = onnxgraph.from_onnx(model)
    ours.mend_declarations()
    return ours.to_onnx()


def assert_rewrites(model, passes, feeds=None, tolerance=1e-5, **options):
    """The passes fire, give a valid model with the same interface and outputs, and then rest."""
    result, subjects = rewrite(model, passes, **options)
    assert subjects, f"{passes} did not fire on\n{helper.printable_graph(model.graph)}"
    onnx.checker.check_model(result, full_check=True)
    assert result.graph.output == model.graph.output
    assert_same_outputs(result, model, feeds or random_feeds(model), tolerance)
    options = {key: item for key, item in options.items() if not key.endswith("_node")}
    assert not rewrite(result, passes, **options)[1]
    return result


def assert_left_alone(model, passes, **options):
    """A near miss: nothing is reported, and not a byte changes."""
    result, subjects = rewrite(model, passes, **options)
    assert not subjects
    assert result == model


class Builder:
    """Builds a model. The seed also picks how it is spelled, which no rule should care about.

    That is: constants as initializers or Constant nodes, with or without value_info, and the nodes
    in the main graph or in the branch of an If. `random` is there for the test's own choices.
    """

    def __init__(self, seed, opsets=range(7, 24), dtype=np.float32):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.opset = self.random.choice(opsets)
        self.dtype = np.dtype(dtype)
        self.nests = seed % 4 == 3
        self.nodes, self.inputs, self.initializers, self.feeds = [], [], [], {}

    def input(self, shape, symbols=()):
        """An input, with a feed of that shape in `feeds`. The axes in `symbols` are symbolic."""
        name = f"x{len(self.inputs)}"
        dims = [f"{name}_{axis}" if axis in symbols else dim for axis, dim in enumerate(shape)]
        kind = helper.np_dtype_to_tensor_dtype(self.dtype)
        self.inputs.append(helper.make_tensor_value_info(name, kind, dims))
        self.feeds[name] = self.numbers.standard_normal(shape).astype(self.dtype)
        return name

    def constant(self, values):
        name = f"c{len(self.initializers) + len(self.nodes)}"
        tensor = numpy_helper.from_array(np.asarray(values), name)
        if self.opset >= 9 and self.random.random() < 0.3:
            self.nodes.append(helper.make_node("Constant", [], [name], value=tensor))
        else:
            self.initializers.append(tensor)
        return name

    def ints(self, values):
        return self.constant(np.array(values, np.int64))

    def weight(self, *shape, low=-1.0, high=1.0):
        return self.constant(self.numbers.uniform(low, high, shape).astype(self.dtype))

    def node(self, op_type, *inputs, name=None, outputs=None, **attributes):
        """Add a node without the attributes that are None. Return one output, or `outputs`."""
        name = name or f"{op_type}{len(self.nodes)}"
        values = [f"{name}:{port}" for port in range(outputs or 1)]
        self.nodes.append(helper.make_node(op_type, inputs, values, name, **attributes))
        return values if outputs else values[0]

    def node_with(self, op_type, value, key, numbers, since, **attributes):
        """Add a node whose list `key` is an attribute before opset `since`, and then an input."""
        if self.opset < since:
            return self.node(op_type, value, **{key: numbers}, **attributes)
        return self.node(op_type, value, self.ints(numbers), **attributes)

    def model(self, *outputs):
        graph = helper.make_graph(self.nodes, "rule", self.inputs, [], self.initializers)
        imports = [helper.make_opsetid("", self.opset)]
        version = max(4, helper.find_min_ir_version_for(imports))
        model = helper.make_model(graph, opset_imports=imports, ir_version=version)
        inferred = onnx.shape_inference.infer_shapes(model, data_prop=True).graph.value_info
        types = {value.name: value for value in inferred}
        for name in outputs:
            model.graph.output.append(types.pop(name))
        if self.random.random() < 0.5:
            model.graph.value_info.extend(types.values())
        if self.nests:
            nest(model.graph)
        return model


def nest(graph):
    """Move the nodes into both branches of an If. Half of the initializers stay outside."""
    kept = len(graph.initializer) // 2
    branch = helper.make_graph(
        graph.node,
        "branch",
        [],
        graph.output,
        graph.initializer[kept:],
        value_info=graph.value_info,
    )
    del graph.node[:], graph.value_info[:], graph.initializer[kept:]
    graph.initializer.append(numpy_helper.from_array(np.array(True), "condition"))
    for output in graph.output:
        output.name += "_outer"
    outputs = [output.name for output in graph.output]
    graph.node.append(
        helper.make_node("If", ["condition"], outputs, "If", then_branch=branch, else_branch=branch)
    )
