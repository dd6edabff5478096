/*
 * Splitting a model into parts that run in turn, as over several devices. No weight is read.
 *
 *     og_split_options options = {.size = sizeof options, .parts = 3};
 *     og_split *split = og_model_split(model, &options);
 *     og_split_save(split, "part.onnx", NULL);
 *     og_split_free(split);
 *
 * A part takes, by name, inputs of the model and outputs of any earlier part. All that these calls
 * return belongs to the split. Since 1.1.
 */
#ifndef ONNXGRAPH_SPLIT_H
#define ONNXGRAPH_SPLIT_H

#include <onnxgraph/io.h>
#include <onnxgraph/profile.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The parts of one model. */
typedef struct og_split og_split;

/** What the parts should have equally much of. */
typedef int32_t og_balance;
enum {
    OG_BALANCE_WEIGHTS = 0, /**< Bytes of initializers and constants. */
    OG_BALANCE_MACS = 1     /**< Multiply-accumulates. */
};

/** Where to cut. Zero it, set `size` to its sizeof, then set either `parts` or `at`. */
typedef struct og_split_options {
    size_t size;
    /** So many balanced parts, cut where few bytes cross. */
    size_t parts;
    og_balance balance;
    /**
     * The values at which parts end. One that is computed from another ends a later part. Whatever
     * else a later part needs crosses too.
     */
    const char *const *at;
    size_t at_count;
} og_split_options;

/** A value that several parts use. Later releases may add members at the end. */
typedef struct og_crossing {
    const char *name;
    /** The first part that has it. */
    size_t source;
    og_amount bytes;
} og_crossing;

/** One part. Later releases may add members at the end. */
typedef struct og_part {
    /** It may be edited or saved, and is freed with the split. */
    og_model *model;
    /** Its share of the model's cost. A constant counts in each part that holds it. */
    const og_cost *cost;
    /** The inputs that earlier parts compute. */
    const og_crossing *const *received;
    size_t received_count;
    /** The weights of which an earlier part holds a copy too. */
    const og_crossing *const *tied;
    size_t tied_count;
} og_part;

/**
 * Cut the main graph. Nodes that no output needs are left out, and an input that nothing reads goes
 * to the first part.
 *
 * @param options  Must set either `parts` or `at`, or it is OG_ERROR_ARGUMENT.
 * @return A split to free with og_split_free(), before or after the model. NULL on failure:
 *         OG_ERROR_NOT_FOUND for an unknown value; OG_ERROR_GRAPH if a part would be empty, or the
 *         type of a value that crosses is unknown; OG_ERROR_CANCELLED, see og_model_set_progress().
 * @since 1.1
 */
OG_API og_split *og_model_split(og_model *model, const og_split_options *options);

/** Free a split and its models. NULL does nothing. @since 1.1 */
OG_API void og_split_free(og_split *split);

/** @return The number of parts; 0 for NULL. @since 1.1 */
OG_API size_t og_split_count(const og_split *split);

/** @return The `index`-th part in the order in which they run, or NULL past the last. @since 1.1 */
OG_API const og_part *og_split_part(const og_split *split, size_t index);

/**
 * @return The file of a part, to free with og_free(): `p.1.onnx` for `p.onnx` and 1. NULL on
 *         failure: OG_ERROR_ARGUMENT if `path` has no file name.
 * @since 1.1
 */
OG_API char *og_split_path(const char *path, size_t index);

/**
 * Write each part to its og_split_path(). No file takes its place until all are written. A
 * part with external data gets a data file of its own.
 *
 * @param options  May be NULL. They hold for each part, and may name no data file.
 * @return As for og_model_save().
 * @since 1.1
 */
OG_API og_status og_split_save(og_split *split, const char *path, const og_save_options *options);

/** Like og_split_save(), for any `count` models, which remain the caller's. @since 1.1 */
OG_API og_status og_model_save_parts(og_model *const *models, size_t count, const char *path,
                                     const og_save_options *options);

#ifdef __cplusplus
}
#endif

#endif
