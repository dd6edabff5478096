/* Reaching every graph and node of a model. */
#ifndef SUPPORT_WALK_H
#define SUPPORT_WALK_H

#include <onnxgraph/onnxgraph.h>

/** Walk a graph's own nodes in list order. */
#define FOR_EACH(node, graph)                                                          \
    for (size_t node##_index = 0;                                                      \
         ((node) = og_graph_get_nth_node(graph, NULL, (int64_t)node##_index)) != NULL; \
         node##_index++)

/** Walk a node's attributes. */
#define FOR_EACH_ATTR(attr, node)                                                      \
    for (size_t attr##_index = 0; ((attr) = og_node_attr(node, attr##_index)) != NULL; \
         attr##_index++)

/**
 * List the main graph, the functions, and then all their subgraphs, outer ones first.
 *
 * @return A NULL-terminated list to free().
 */
og_graph **list_graphs(og_model *model);

/** @return Whether the graph is neither a subgraph nor a function. */
bool is_main_graph(const og_graph *graph);

/** @return The attribute that holds a subgraph; NULL for a main graph or a function. */
og_attr *holding_attr(const og_graph *graph);

/** @return The dense value of a Constant node; NULL for any other node. */
og_tensor *constant_of(const og_node *node);

/** @return Whether a caller feeds this input: not so for the weights that IR 3 lists as inputs. */
bool is_fed_input(og_graph *graph, const og_type *input);

#endif
