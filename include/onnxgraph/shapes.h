/*
 * Shape inference.
 *
 * Dimensions are numbers or expressions in the symbols of the graph's inputs, such as
 * `past+sequence`. What cannot be proven stays unknown, and an operator without a rule stops only
 * what depends on it. Only the small tensors that decide a shape are read.
 */
#ifndef ONNXGRAPH_SHAPES_H
#define ONNXGRAPH_SHAPES_H

#include <onnxgraph/common.h>
#include <onnxgraph/passes.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    /** A contradiction is no error: it leaves the node's outputs unknown. */
    OG_INFER_LENIENT = 1,
    /** Believe only the model's inputs, and replace the other declarations, which may be stale. */
    OG_INFER_REFRESH = 2,
    /** Leave the declarations of the main graph's outputs as they are. */
    OG_INFER_KEEP_OUTPUTS = 4
};

/**
 * Work out the type and shape of every value, and record them in the value_info and outputs of the
 * main graph and its subgraphs. The nodes may be in any order, and stay in it.
 *
 * @param flags  OG_INFER_* flags.
 * @return OG_ERROR_GRAPH for a contradiction, between a node's inputs or with a declaration; the
 *         message names the node and both shapes. Or what a failing shape rule returned, or
 *         OG_ERROR_CANCELLED: see og_model_set_progress().
 */
OG_API og_status og_model_infer_shapes(og_model *model, uint32_t flags);

/** What og_model_mend_declarations() may change. @since 1.1 */
enum {
    /** Correct or remove stale value_info, and correct the inputs and outputs of subgraphs. */
    OG_MEND_INNER = 1,
    /** Correct the model's outputs, and give them the numbers that are known. Symbols stay. */
    OG_MEND_OUTPUTS = 2,
    /** Give a type and a rank to each output that lacks one and does not come from a file. */
    OG_MEND_NEW_OUTPUTS = 4,
    /** As OG_MEND_OUTPUTS, for those outputs alone that inference contradicts. */
    OG_MEND_WRONG_OUTPUTS = 8
};

/**
 * Make declarations true again after edits. No value_info is added, and what is true stays as it
 * is.
 *
 * A declaration is stale if its value is gone, if inference contradicts it, or if it gives a number
 * for a size that varies with the inputs. Behind a stale one, so is what cannot be proven.
 *
 * @param flags  OG_MEND_* flags.
 * @param note   Hears a warning for each new output whose type or rank stays unknown. May be NULL.
 * @return As for og_model_infer_shapes(), but a contradiction is no error.
 * @since 1.1
 */
OG_API og_status og_model_mend_declarations(og_model *model, uint32_t flags, og_note_fn note,
                                            void *context);

/**
 * Gives the types of one node's outputs. It may read the node's model, as with og_node_constant(),
 * but not edit it. The types are valid only during the call.
 *
 * @param inputs   A type for each input of the node; NULL for an omitted one.
 * @param outputs  An unknown type for each output, to fill in as far as it is certain. Dimensions
 *                 that are given the same symbol are taken to be equal.
 * @return OG_OK; OG_ERROR_GRAPH if the inputs contradict each other; any other status to make the
 *         inference fail with it.
 */
typedef og_status (*og_shape_rule_fn)(void *context, const og_node *node,
                                      const og_type *const *inputs, og_type *const *outputs);

/**
 * Give an operator a shape rule, which comes before a built-in rule or a function of that name.
 *
 * Inference, simplification and extraction use it on this model alone: it is not saved or copied,
 * and a rollback does not undo it.
 *
 * @param domain   NULL, "" and "ai.onnx" all mean the default domain.
 * @param rule     NULL takes the operator's rule away again.
 * @param context  Passed to the rule. It stays the caller's.
 * @return OG_ERROR_ARGUMENT if `op_type` is NULL or empty.
 */
OG_API og_status og_model_set_shape_rule(og_model *model, const char *domain, const char *op_type,
                                         og_shape_rule_fn rule, void *context);

#ifdef __cplusplus
}
#endif

#endif
