/*
 * The node: its labels and its ports. attr.h has its attributes.
 *
 * A port holds the name of a value; "" is an omitted optional port. The setters change exactly
 * what they are given, and the graph's index follows at once. An index past the end fails with
 * OG_ERROR_ARGUMENT. A removed node can still be read and edited.
 */
#ifndef ONNXGRAPH_NODE_H
#define ONNXGRAPH_NODE_H

#include <onnxgraph/common.h>

#ifdef __cplusplus
extern "C" {
#endif

/** @return The graph that the node is in, or was removed from. */
OG_API og_graph *og_node_graph(const og_node *node);
/** @return Whether the node was taken out of its graph, by an edit or a rollback. */
OG_API bool og_node_is_removed(const og_node *node);

/** @return The node's name. Names from a file may be empty or repeated. */
OG_API const char *og_node_name(const og_node *node);
/**
 * @return What messages and reports call the node: its name, else that of its first output that is
 *         not omitted, else its operator. The model owns the string. NULL for NULL.
 * @since 1.1
 */
OG_API const char *og_node_label(const og_node *node);
/** Give the node exactly this name. */
OG_API og_status og_node_set_name(og_node *node, const char *name);

/** @return The operator, such as "Conv". */
OG_API const char *og_node_op_type(const og_node *node);
/** Change the operator, which must not be empty. Ports and attributes stay. */
OG_API og_status og_node_set_op_type(og_node *node, const char *op_type);
/** @return Whether the node is this operator of the default domain. */
OG_API bool og_node_is(const og_node *node, const char *op_type);

/** @return The operator's domain, as the file spells it. */
OG_API const char *og_node_domain(const og_node *node);
/** Change the domain. Importing it is the caller's job: see og_model_set_opset(). */
OG_API og_status og_node_set_domain(og_node *node, const char *domain);

/** @return Which overload of a function the node calls. */
OG_API const char *og_node_overload(const og_node *node);
/** Set that overload. */
OG_API og_status og_node_set_overload(og_node *node, const char *overload);

/** @return The number of inputs, omitted ones included. */
OG_API size_t og_node_input_count(const og_node *node);
/** @return The value that input `index` reads. */
OG_API const char *og_node_input(const og_node *node, size_t index);
/** Make an existing input read `value`. */
OG_API og_status og_node_set_input(og_node *node, size_t index, const char *value);
/** Append an input. */
OG_API og_status og_node_add_input(og_node *node, const char *value);
/** Insert an input at `index`, moving the later ones up. */
OG_API og_status og_node_insert_input(og_node *node, size_t index, const char *value);
/** Erase an input, moving the later ones down. */
OG_API og_status og_node_remove_input(og_node *node, size_t index);

/** @return The number of outputs, omitted ones included. */
OG_API size_t og_node_output_count(const og_node *node);
/** @return The value that output `index` produces. */
OG_API const char *og_node_output(const og_node *node, size_t index);
/** Make an existing output produce `value`. No reader follows; see og_graph_rename_value(). */
OG_API og_status og_node_set_output(og_node *node, size_t index, const char *value);
/** Append an output with exactly this name; see og_graph_new_value_name(). */
OG_API og_status og_node_add_output(og_node *node, const char *value);
/** Insert an output at `index`, moving the later ones up. */
OG_API og_status og_node_insert_output(og_node *node, size_t index, const char *value);
/** Erase an output, moving the later ones down. */
OG_API og_status og_node_remove_output(og_node *node, size_t index);

/** @return The node that produces input `index`, as og_graph_get_prev_node() finds it. */
OG_API og_node *og_node_producer(const og_node *node, size_t index);
/** @return The first node, in list order, that reads output `index`, or NULL. */
OG_API og_node *og_node_first_reader(const og_node *node, size_t index);
/** @return The constant that input `index` reads, as og_graph_get_constant() finds it. */
OG_API og_tensor *og_node_constant(const og_node *node, size_t index);

/**
 * Get the constant at input `index` in order to change it for this port alone.
 *
 * If anything else uses it, the port is first rewired to a copy; no weight is read. An
 * initializer that callers may override counts as a constant here, and so does one that
 * reaches the port through Identity nodes.
 *
 * @return The tensor. NULL with OG_ERROR_NOT_FOUND if the input is not a constant.
 */
OG_API og_tensor *og_node_own_constant(og_node *node, size_t index);

/**
 * Set `axes` as the node's opset wants it: as an attribute, or as a new constant input. Wire input
 * 0 first.
 *
 * @return OG_ERROR_UNSUPPORTED if the operator has no `axes` at this opset.
 */
OG_API og_status og_node_set_axes(og_node *node, const int64_t *axes, size_t count);

#ifdef __cplusplus
}
#endif

#endif
