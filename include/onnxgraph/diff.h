/*
 * What differs between two models, and which part of one is which of the other.
 *
 * Parts are paired by wiring, attributes and weights first, and only then by name. So these do not
 * count: the order of nodes, the names of nodes, inner values and weights, how a tensor is stored,
 * value_info, doc strings, the metadata of nodes, and the producer. A poor pairing makes the list
 * of changes longer, but never hides a difference.
 *
 *     og_diff *diff = og_model_diff(original, edited);
 *     bool is_same = diff && !og_diff_change(diff, 0);
 *     const char *there = og_diff_pair_value(diff, og_model_graph(original), "pooled");
 *     og_diff_free(diff);
 *
 * A diff speaks of the vertices of two outlines, one for each side: OG_BEFORE and OG_AFTER. Like
 * them it is a snapshot, must not outlive its models, and owns the structs that it gives. Later
 * releases may add members at their ends. Since 1.1.
 */
#ifndef ONNXGRAPH_DIFF_H
#define ONNXGRAPH_DIFF_H

#include <onnxgraph/common.h>
#include <onnxgraph/edit.h>
#include <onnxgraph/outline.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The pairing of two models, and their changes. */
typedef struct og_diff og_diff;

/** In what a pair differs. Later releases may add aspects. */
typedef int32_t og_aspect;
enum {
    OG_ASPECT_IR_VERSION = 1,   /**< Of the model, as are the next five. */
    OG_ASPECT_OPSET = 2,        /**< The version of the domain `name`. */
    OG_ASPECT_METADATA = 3,     /**< The entry with the key `name`. */
    OG_ASPECT_FUNCTION = 4,     /**< Whether `function` exists, its imports or its attributes. */
    OG_ASPECT_INPUT_ORDER = 5,  /**< The order of the inputs that both have. */
    OG_ASPECT_OUTPUT_ORDER = 6, /**< The same for outputs. */
    OG_ASPECT_NAME = 7,         /**< Of an input or output of the model. */
    OG_ASPECT_TYPE = 8,         /**< Of the same. */
    OG_ASPECT_POSITION = 9,     /**< Of an input or output of a subgraph or function. */
    OG_ASPECT_VALUE = 10,       /**< The type, shape or data of a constant. */
    OG_ASPECT_ATTRIBUTE = 11,   /**< The attribute `name` of a node. */
    OG_ASPECT_INPUT = 12,       /**< What the edge into `port` brings. */
    OG_ASPECT_OUTPUT = 13       /**< Whether a node gives the output `port`. */
};

/** One way in which a pair differs. Members that its aspect does not name are 0 or NULL. */
typedef struct og_detail {
    og_aspect aspect;
    uint32_t port;
    const char *name;
    /** That of the earlier model, or if it has none, of the later. */
    og_graph *function;
    /** For OG_ASPECT_VALUE: both hold real numbers in one shape, so the next two are set. */
    bool is_measured;
    /** How many elements differ. NaN equals NaN. */
    uint64_t different_count;
    /** NaN if only one of two elements is. */
    double largest_difference;
} og_detail;

/**
 * A vertex that was added if `before` is OG_NO_INDEX, removed if `after` is, and otherwise changed.
 * If both are, the change is to the model as a whole.
 */
typedef struct og_change {
    uint32_t before;
    uint32_t after;
    /** 0 for what was added or removed. */
    size_t detail_count;
} og_change;

/**
 * Compare two models, subgraphs and functions included. Neither is changed. Every weight is read,
 * piece by piece, and the time is proportional to the size of the models.
 *
 * @return The diff, to free with og_diff_free(). NULL on failure, such as OG_ERROR_IO for a weight
 *         that cannot be read, or OG_ERROR_CANCELLED: see og_model_set_progress().
 * @since 1.1
 */
OG_API og_diff *og_model_diff(og_model *before, og_model *after);

/** Free a diff and its outlines. NULL is allowed. @since 1.1 */
OG_API void og_diff_free(og_diff *diff);

/** @return A change, in the later model's order; NULL past the last. @since 1.1 */
OG_API const og_change *og_diff_change(const og_diff *diff, size_t index);

/** @return A detail of the change with the index `change`; NULL past its last. @since 1.1 */
OG_API const og_detail *og_diff_detail(const og_diff *diff, size_t change, size_t index);

/** @return The outline of one side, which the diff owns; NULL for NULL. @since 1.1 */
OG_API const og_outline *og_diff_outline(const og_diff *diff, og_side side);

/** @return For a vertex of `side`, its partner on the other side, or OG_NO_INDEX. @since 1.1 */
OG_API uint32_t og_diff_pair_vertex(const og_diff *diff, og_side side, uint32_t vertex);

/** @return For a scope of `side`, its partner on the other side, or OG_NO_INDEX. @since 1.1 */
OG_API uint32_t og_diff_pair_scope(const og_diff *diff, og_side side, uint32_t scope);

/**
 * Find the value that stands in a value's place in the other model.
 *
 * That is the same output of its producer's partner. If the producer has none, as when it was fused
 * or removed, it is what the partner of a reader reads in its stead. The two need not hold the same
 * numbers.
 *
 * @param graph  A graph of either model, in which the value is defined or visible.
 * @return Its name, which the other model owns. NULL if there is none, which is not a failure.
 * @since 1.1
 */
OG_API const char *og_diff_pair_value(const og_diff *diff, const og_graph *graph,
                                      const char *value);

#ifdef __cplusplus
}
#endif

#endif
