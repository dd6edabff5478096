/*
 * Changing the sizes of a model's inputs, with all that follows from them. docs/sizes.md has the
 * details. To change a declaration and nothing else, use the setters of type.h. Since 1.1.
 */
#ifndef ONNXGRAPH_SIZES_H
#define ONNXGRAPH_SIZES_H

#include <onnxgraph/passes.h>

#ifdef __cplusplus
extern "C" {
#endif

/** One dimension. The struct will not grow. */
typedef struct og_size {
    /** Counts only if there is no symbol. A negative one is unknown. */
    int64_t number;
    /** NULL or "" for none. */
    const char *symbol;
} og_size;

/** What a change sets. Later releases may add kinds. */
typedef int32_t og_size_kind;
enum {
    /**
     * The shape of the input `name`, or with NULL of the only input. A symbol that this fixes is
     * fixed in the other inputs too.
     */
    OG_SIZE_SHAPE = 1,
    /** The symbol `name`, wherever the inputs have it. It takes one size. */
    OG_SIZE_SYMBOL = 2,
    /**
     * The batch: the first dimension of the first input, and of the inputs whose first dimension
     * is like it. It takes one size and no name. If the batch was a number, the nodes that have it
     * built in are mended, so that each sample gets the results that it got alone.
     */
    OG_SIZE_BATCH = 3
};

/** One change of sizes. The struct will not grow. */
typedef struct og_size_change {
    og_size_kind kind;
    const char *name;
    const og_size *sizes;
    size_t size_count;
} og_size_change;

enum {
    /** Set the sizes even if the model cannot follow them. */
    OG_SIZES_LENIENT = 1,
    /** Keep no declared shape that cannot be inferred, as with OG_INFER_REFRESH. */
    OG_SIZES_REFRESH = 2,
    /** Record the shapes of all values, even in a model that had no value_info. */
    OG_SIZES_ANNOTATE = 4
};

/**
 * Make the changes in the order given, check that the model can run with the result, and infer the
 * shapes of its outputs and value_info anew.
 *
 * @param changes  May be NULL if `count` is 0.
 * @param flags    OG_SIZES_* flags.
 * @param options  Its `report` hears each node that is mended, and its `note` each warning and
 *                 assumption. May be NULL.
 * @return OG_ERROR_NOT_FOUND if no input has that name or symbol, or none can have a batch;
 *         OG_ERROR_GRAPH if a node cannot run at the new sizes, and OG_ERROR_UNSUPPORTED if it
 *         would mix the samples or lose the batch axis. The message names the node.
 * @since 1.1
 */
OG_API og_status og_model_set_sizes(og_model *model, const og_size_change *changes, size_t count,
                                    uint32_t flags, const og_pass_options *options);

/**
 * Like og_model_set_sizes(), with one OG_SIZE_BATCH change to this number or symbol.
 *
 * @since 1.1
 */
OG_API og_status og_model_set_batch(og_model *model, int64_t number, const char *symbol,
                                    uint32_t flags, const og_pass_options *options);

#ifdef __cplusplus
}
#endif

#endif
