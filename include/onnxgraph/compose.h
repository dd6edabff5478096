/* Making a model out of others: joining two, and cutting one by nodes. No weight is read. */
#ifndef ONNXGRAPH_COMPOSE_H
#define ONNXGRAPH_COMPOSE_H

#include <onnxgraph/common.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    OG_CONCAT_KEEP_OUTPUTS = 1, /**< The joined outputs stay outputs too. */
    OG_CONCAT_SHARE_INPUTS = 2  /**< Unjoined inputs that have one name in both become one input. */
};

/**
 * Join two models: `outputs[i]` of the first feeds `inputs[i]` of the second, and both leave the
 * interface. The other inputs and outputs remain, the first model's first.
 *
 * Where names clash, an inner value gives way to an input or output, and otherwise the second
 * model's name gets a suffix. That holds for values, in subgraphs too, nodes, functions, and the
 * symbols of dimensions, unless a joint shows which of the first model's they are. The graph is
 * called `<first>_<second>`. The IR version is the later one; other fields are the first model's,
 * with the metadata keys that only the second has.
 *
 * If they use ai.onnx or ai.onnx.ml at different opsets, the older is raised as by
 * og_model_convert(), or failing that the newer is lowered.
 *
 * @param outputs  With `inputs` NULL too: join those of equal name, or failing that the only
 *                 output to the only input. Empty lists put the models side by side.
 * @return A model that outlives both, to free with og_model_free(). NULL on failure:
 *         OG_ERROR_NOT_FOUND for a name that is not such an output or input; OG_ERROR_GRAPH if the
 *         types at a joint contradict each other, or a node of the second cannot take the shape
 *         that reaches it; OG_ERROR_UNSUPPORTED if both use a domain at different versions and
 *         neither can be converted, or the second has training data.
 */
OG_API og_model *og_model_concat(const og_model *first, const og_model *second,
                                 const char *const *outputs, const char *const *inputs,
                                 size_t count, uint32_t flags);

/**
 * Put `prefix` in front of the name of every value and every named node, in the main graph and its
 * subgraphs, inputs and outputs included. Functions have names of their own, which stay.
 */
OG_API og_status og_model_add_prefix(og_model *model, const char *prefix);

/**
 * Like og_graph_extract(), for the nodes on a path from a start node to an end node.
 *
 * What they read from other nodes or from the graph's inputs becomes an input, in order of first
 * use, unless it is computed from constants alone: then it comes along. The outputs of the end
 * nodes become the outputs.
 *
 * @param starts  NULL for everything that the end nodes need.
 * @param ends    NULL to go as far as the graph's outputs that depend on a start node.
 * @return A model to free with og_model_free(). NULL on failure: OG_ERROR_ARGUMENT for a node that
 *         is not in the graph; OG_ERROR_GRAPH for a start or end node that is on no such path.
 */
OG_API og_model *og_graph_extract_nodes(og_graph *graph, og_node *const *starts, size_t start_count,
                                        og_node *const *ends, size_t end_count);

#ifdef __cplusplus
}
#endif

#endif
