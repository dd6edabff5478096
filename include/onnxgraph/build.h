/*
 * Adding a node in one call, checked against its operator and written as the opset wants it.
 *
 *     const double mean[] = {123.7, 116.3, 103.5};
 *     og_operand image = {.value = "image"};
 *     const char *x = og_graph_build(graph, "Cast[to=float]", &image, 1, NULL);
 *     og_operand pair[] = {{.value = x}, {.reals = mean, .count = 3}};
 *     x = og_graph_build(graph, "Sub", pair, 2, NULL);
 *
 * Since 1.1.
 */
#ifndef ONNXGRAPH_BUILD_H
#define ONNXGRAPH_BUILD_H

#include <onnxgraph/common.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * An input or an attribute of a new node. Zero it, and set exactly one of `value`, `ints`, `reals`,
 * `texts`, `tensor` and `attr`. The struct will not grow.
 */
typedef struct og_operand {
    /** The name of an attribute or input, whichever the opset has. NULL for the next input. */
    const char *name;
    /** A value of the graph; "" omits the input. An attribute can take a constant one. */
    const char *value;
    /** Numbers. They get the type of their port or attribute. */
    const int64_t *ints;
    const double *reals;
    /** Strings. An attribute such as `to` takes the name of an element type too. */
    const char *const *texts;
    /** How many numbers or strings the list has. 0 means a scalar, unless `is_list` is set. */
    size_t count;
    /** Makes it a list of `count` items even if that is 0. */
    bool is_list;
    /** For an input: a shape for the list's items, other than one axis. May be NULL. */
    const int64_t *dims;
    size_t rank;
    /** A copy of this tensor, of any model, in its own type. No weight is read. */
    const og_tensor *tensor;
    /** What this attribute, of any model, holds. */
    const og_attr *attr;
} og_operand;

/** How to add a node. Zero it, set `size` to its sizeof, then set what you need. */
typedef struct og_build_options {
    size_t size;
    /** The node's name, which gets a suffix if it is taken. Default: its operator. */
    const char *name;
    /** The node in front of which it goes. Default: the end of the graph. */
    og_node *before;
    /** The number of its outputs. Default: as many as its operator requires, and at least one. */
    size_t output_count;
    /** Exactly these names for the `output_count` outputs; "" omits one. Default: new names. */
    const char *const *outputs;
} og_build_options;

/**
 * Add a node, and the constants that it needs.
 *
 * What is an attribute at one opset and an input at another, such as `axes`, may be given either
 * way. An operator of an unknown domain is written as given, and its domain is imported.
 *
 * @param op       The operator, with any attributes, as in a pattern: "Relu",
 *                 "com.microsoft::Gelu", "Transpose[perm=[0, 3, 1, 2]]".
 * @param options  May be NULL.
 * @return Its first output that is not omitted, a string that the model owns. NULL on failure,
 * which changes nothing: OG_ERROR_NOT_FOUND for an unknown operator or value; OG_ERROR_UNSUPPORTED,
 * with the opset that it needs, if this one cannot hold the node; OG_ERROR_EXISTS for an output
 * that is defined already; OG_ERROR_ARGUMENT for ports, types or attributes that the operator does
 * not take.
 * @since 1.1
 */
OG_API const char *og_graph_build(og_graph *graph, const char *op, const og_operand *operands,
                                  size_t operand_count, const og_build_options *options);

#ifdef __cplusplus
}
#endif

#endif
