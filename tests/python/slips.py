"""Seeded slips of the kinds that hand edits and converters make."""

import copy
import random

import onnx
from onnx import AttributeProto, TensorProto, helper

DTYPES = [*range(TensorProto.FLOAT, TensorProto.UINT64 + 1), TensorProto.BFLOAT16]


def any_node(graph, rng):
    """A node of the graph or, half the time, of one of its subgraphs."""
    node = rng.choice(graph.node)
    bodies = [attribute.g for attribute in node.attribute if attribute.g.node]
    return any_node(rng.choice(bodies), rng) if bodies and rng.random() < 0.5 else node


def any_attribute(graph, rng, *kinds):
    attributes = any_node(graph, rng).attribute
    return rng.choice([each for each in attributes if not kinds or each.type in kinds])


def any_tensor_type(values, rng):
    return rng.choice([v.type.tensor_type for v in values if v.type.HasField("tensor_type")])


def misspelt(word, rng):
    at = rng.randrange(len(word))
    return word[:at] + word[at + 1 :] if len(word) > 2 else word + "s"


def another_opset(model, rng):
    entry = rng.choice(model.opset_import)
    newest = 5 if entry.domain else onnx.defs.onnx_opset_version()
    entry.version = rng.choice([n for n in range(1, newest + 1) if n != entry.version])


def misspelt_operator(model, rng):
    node = any_node(model.graph, rng)
    node.op_type = misspelt(node.op_type, rng)


def misspelt_attribute(model, rng):
    attribute = any_attribute(model.graph, rng)
    attribute.name = misspelt(attribute.name, rng)


def missing_attribute(model, rng):
    attributes = any_node(model.graph, rng).attribute
    attributes.remove(rng.choice(attributes))


def mistyped_attribute(model, rng):
    attribute = any_attribute(model.graph, rng)
    attribute.CopyFrom(helper.make_attribute(attribute.name, rng.choice([1, 1.0, "1", [1], [1.0]])))


def another_attribute_value(model, rng):
    attribute = any_attribute(model.graph, rng, AttributeProto.INT, AttributeProto.INTS)
    number = rng.choice([-7, -1, 0, 1, 2, 3, 7])
    if attribute.type == AttributeProto.INT:
        attribute.i = number
    elif rng.random() < 0.5:
        attribute.ints.append(number)
    else:
        attribute.ints[rng.choice(range(len(attribute.ints)))] = number


def an_input_too_many(model, rng):
    node = any_node(model.graph, rng)
    node.input.append(rng.choice(node.input))


def an_input_too_few(model, rng):
    del any_node(model.graph, rng).input[-1]


def an_omitted_input(model, rng):
    inputs = any_node(model.graph, rng).input
    inputs[rng.choice(range(len(inputs)))] = ""


def swapped_inputs(model, rng):
    inputs = any_node(model.graph, rng).input
    at = rng.choice(range(1, len(inputs)))
    inputs[at - 1], inputs[at] = inputs[at], inputs[at - 1]


def an_output_too_many(model, rng):
    any_node(model.graph, rng).output.append("one_more")


def another_input_type(model, rng):
    any_tensor_type(model.graph.input, rng).elem_type = rng.choice(DTYPES)


def another_input_rank(model, rng):
    dims = any_tensor_type(model.graph.input, rng).shape.dim
    if dims and rng.random() < 0.5:
        dims.pop()
    else:
        dims.add(dim_value=2)


def another_input_size(model, rng):
    rng.choice(any_tensor_type(model.graph.input, rng).shape.dim).dim_value += 1


def another_output_type(model, rng):
    any_tensor_type(model.graph.output, rng).elem_type = rng.choice(DTYPES)


def another_output_size(model, rng):
    rng.choice(any_tensor_type(model.graph.output, rng).shape.dim).dim_value += 1


SLIPS = [
    another_opset,
    misspelt_operator,
    misspelt_attribute,
    missing_attribute,
    mistyped_attribute,
    another_attribute_value,
    an_input_too_many,
    an_input_too_few,
    an_omitted_input,
    swapped_inputs,
    an_output_too_many,
    another_input_type,
    another_input_rank,
    another_input_size,
    another_output_type,
    another_output_size,
]


def slipped(name, model, seed):
    """Yield each kind of slip that changes this model, and the model with it."""
    for slip in SLIPS:
        changed = copy.deepcopy(model)
        try:
            slip(changed, random.Random(f"{seed} {name} {slip.__name__}"))
        except IndexError:  # the model has nothing of the kind to choose
            continue
        if changed != model:
            yield slip.__name__.replace("_", " "), changed


def checker_refusal(model):
    """Why onnx.checker refuses a model, or None."""
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, ValueError) as error:
        return str(error)
    return None
