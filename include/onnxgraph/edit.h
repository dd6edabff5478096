/*
 * Surgery that keeps a graph whole: readers follow, in subgraphs too, and the graph's inputs and
 * outputs keep their names. A value that the graph does not know gives OG_ERROR_NOT_FOUND, and a
 * node that is not in the graph OG_ERROR_ARGUMENT. Only the sorts reorder nodes.
 */
#ifndef ONNXGRAPH_EDIT_H
#define ONNXGRAPH_EDIT_H

#include <onnxgraph/common.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Where og_graph_insert_node() puts a node. */
typedef int32_t og_side;
enum {
    OG_BEFORE = 0, /**< On an input of the anchor. */
    OG_AFTER = 1   /**< On an output of the anchor. */
};

/**
 * Splice `node` into one port of `anchor`, setting its input 0 and output 0 and no other port.
 *
 * Before the anchor, only that input passes through `node`, whose output is a new value
 * `<node>_output`. After it, `node` takes over the value's name, so all readers and graph outputs
 * follow, and the anchor's output becomes `<node>_input`, with the old type.
 *
 * @param node  A node of this graph; a removed one is put back.
 * @return OG_ERROR_ARGUMENT if the anchor has no such port, or it is omitted.
 */
OG_API og_status og_graph_insert_node(og_graph *graph, og_node *anchor, size_t port, og_side side,
                                      og_node *node);

/**
 * Splice `node` between any value and all that read it. On a node's output this inserts after that
 * node. An input, initializer or outer value keeps its name, and its readers get `<node>_output`;
 * if it is also an output of this graph, that output does not pass through `node`.
 */
OG_API og_status og_graph_insert_on_value(og_graph *graph, const char *value, og_node *node);

/**
 * Remove a node so that what read its output 0 reads its input `port`, as by
 * og_graph_replace_value().
 *
 * @return OG_ERROR_GRAPH if another of its outputs is in use.
 */
OG_API og_status og_graph_bypass_node(og_graph *graph, og_node *node, size_t port);

/**
 * Remove `node`. `replacement` takes its place in the list and its outputs, and its inputs too
 * unless it has some of its own.
 */
OG_API og_status og_graph_replace_node(og_graph *graph, og_node *node, og_node *replacement);

/**
 * Make the nodes that read `from` read `to`, all but the producer of `to`. The graph's outputs
 * stay as they are. `to` need not be defined yet.
 */
OG_API og_status og_graph_redirect_readers(og_graph *graph, const char *from, const char *to);

/**
 * Make every use of `from`, graph outputs included, get the value of `to`. What produced `from`
 * stays, unused.
 *
 * A graph output keeps its name: `to` is renamed to it where it can be, and otherwise feeds it
 * through a new Identity node. So look names up again afterwards.
 *
 * @return OG_ERROR_GRAPH if `from` is both an input and an output of the graph.
 */
OG_API og_status og_graph_replace_value(og_graph *graph, const char *from, const char *to);

/**
 * Rename a value wherever it appears: ports, subgraphs, initializers, declarations, and
 * quantization, sharding and training data. A subgraph's own value called `to` steps aside.
 *
 * @return OG_ERROR_EXISTS if this graph or an enclosing one defines `to`.
 */
OG_API og_status og_graph_rename_value(og_graph *graph, const char *from, const char *to);

/**
 * Put the nodes, and those of all subgraphs, in topological order. A node moves only to get in
 * front of one that needs it. A subgraph's own value is renamed if the new order makes it clash.
 *
 * @return OG_ERROR_GRAPH for a cycle.
 */
OG_API og_status og_graph_sort(og_graph *graph);

/**
 * Like og_graph_sort(), but breadth first for this graph's own nodes: first those that need no
 * other node, in list order, then each reader as soon as its producers are placed.
 */
OG_API og_status og_graph_sort_breadth_first(og_graph *graph);

/**
 * Give a constant other data, or make an input of the main graph a constant. Shapes that depend on
 * it may be stale afterwards: see OG_INFER_REFRESH.
 *
 * @param data  `size` bytes, as for og_tensor_set(). They are converted to the value's own type.
 * @return OG_ERROR_GRAPH for a value that is neither, for numbers that its type cannot hold, and
 *         for a shape that the input does not take.
 * @since 1.1
 */
OG_API og_status og_graph_set_constant(og_graph *graph, const char *value, og_dtype dtype,
                                       const int64_t *dims, size_t rank, const void *data,
                                       size_t size);

/**
 * Take the initializers off the main graph's inputs, which makes constants of these defaults. IR 3,
 * which demands them there, becomes IR 4.
 *
 * @param count  Receives how many inputs went, 0 on failure. May be NULL.
 * @return OG_OK even if there are none. It fails only for a NULL model or for want of memory.
 * @since 1.1
 */
OG_API og_status og_model_freeze_defaults(og_model *model, size_t *count);

enum {
    OG_PRUNE_INPUTS = 1 /**< On a main graph, also remove the inputs that nothing uses. */
};

/**
 * Remove the nodes and initializers that no output needs, and their value_info, in subgraphs too.
 * What quantization or training data needs stays.
 */
OG_API og_status og_graph_prune(og_graph *graph, uint32_t flags);

/** Remove the functions that nothing calls. */
OG_API og_status og_model_prune_functions(og_model *model);

/** Drop repeated imports, and those that no node or function uses. The default domain stays. */
OG_API og_status og_model_prune_opsets(og_model *model);

enum {
    OG_EXTRACT_ADD_INPUTS = 1,       /**< Whatever else the part needs becomes a further input. */
    OG_EXTRACT_KEEP_INITIALIZERS = 2 /**< An initializer among `inputs` stays a constant. */
};

/**
 * Copy what computes `outputs` from `inputs` into a new model, reading no weight.
 *
 * The nodes keep their order. The functions, opsets and metadata come along. A boundary value
 * gets the type that is declared or can be inferred for it, and may have none. Where only a shape
 * would bring weights along, it is computed from the shapes of the part's inputs if they tell it.
 *
 * @param inputs   NULL for those of the graph's inputs that the part needs.
 * @param outputs  NULL for the graph's outputs.
 * @return A model that outlives its source, to free with og_model_free(). NULL on failure:
 *         OG_ERROR_GRAPH if the outputs need a value that `inputs` does not cover.
 */
OG_API og_model *og_graph_extract(og_graph *graph, const char *const *inputs, size_t input_count,
                                  const char *const *outputs, size_t output_count, uint32_t flags);

#ifdef __cplusplus
}
#endif

#endif
