/*
 * What a model costs: multiply-accumulates, parameters and activations. No weight is read.
 *
 *     og_profile *profile = og_model_profile(model);
 *     og_amount macs = og_profile_total(profile)->macs;
 *     for (size_t i = 0; i < og_profile_count(profile, OG_BY_LAYER); i++)
 *         show(og_profile_cost(profile, OG_BY_LAYER, i));
 *     og_profile_free(profile);
 *
 * All that these calls return belongs to the profile. Since 1.1.
 */
#ifndef ONNXGRAPH_PROFILE_H
#define ONNXGRAPH_PROFILE_H

#include <onnxgraph/common.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The costs of one model, as it was when they were counted. */
typedef struct og_profile og_profile;

/** A count that may depend on the input sizes, or be known in part. The struct will not grow. */
typedef struct og_amount {
    /** The count; -1 if there is a formula. */
    int64_t number;
    /**
     * Such as "768*batch*sequence + 12"; else NULL. It may call floor, min, max and broadcast. An
     * input's dimension that has no symbol is called `input[axis]`.
     */
    const char *formula;
    /** How many items could not be counted. Unless it is 0, the rest is only a lower bound. */
    size_t unknown;
} og_amount;

/** The cost of a node, or of several. Later releases may add members at the end. */
typedef struct og_cost {
    /** The node's label, the operator (`domain::Op` in other domains), or the layer's path. */
    const char *name;
    /** The node, which is the model's; NULL for several. */
    og_node *node;
    /** The innermost layer around this node or layer; NULL if there is none. */
    const struct og_cost *layer;
    /** How many nodes of the main graph it sums. A layer includes the layers within it. */
    size_t node_count;
    /**
     * Those of convolutions, matrix products, recurrent layers and attention, without the biases.
     * An If counts its dearer branch, and a Loop runs to its limit.
     */
    og_amount macs;
    /** Initializers and constants as stored. Each counts once, for the first node that reads it. */
    og_amount parameter_bytes;
    /** The nodes' outputs, unless they are computed from constants alone. */
    og_amount activation_bytes;
    /** For a node of which something is unknown: why. Else NULL. */
    const char *reason;
} og_cost;

/** A list of costs. */
typedef int32_t og_grouping;
enum {
    OG_BY_NODE = 0,     /**< The main graph's nodes, in the order in which they run. */
    OG_BY_OPERATOR = 1, /**< In the order of first use. */
    /** From torch's module metadata, or else the scopes in node names. Parents first. */
    OG_BY_LAYER = 2
};

/**
 * Count the costs at the input sizes that the model declares. Subgraphs and functions count for the
 * nodes that hold or call them, though their inner activations do not.
 *
 * @return A profile to free with og_profile_free(), before or after the model. NULL on failure:
 *         OG_ERROR_GRAPH for a cycle; OG_ERROR_CANCELLED, see og_model_set_progress().
 * @since 1.1
 */
OG_API og_profile *og_model_profile(og_model *model);

/** Free a profile. NULL does nothing. @since 1.1 */
OG_API void og_profile_free(og_profile *profile);

/** @return The sum over all nodes; NULL for NULL. @since 1.1 */
OG_API const og_cost *og_profile_total(const og_profile *profile);

/**
 * @return The most bytes of inputs and activations that are live at once, if the nodes run in order
 *         and each value is freed after its last reader. NULL for NULL.
 * @since 1.1
 */
OG_API const og_amount *og_profile_peak(const og_profile *profile);

/** @return The length of that list; 0 for NULL or an unknown grouping. @since 1.1 */
OG_API size_t og_profile_count(const og_profile *profile, og_grouping grouping);

/** @return Its `index`-th item, or NULL past the end. @since 1.1 */
OG_API const og_cost *og_profile_cost(const og_profile *profile, og_grouping grouping,
                                      size_t index);

#ifdef __cplusplus
}
#endif

#endif
