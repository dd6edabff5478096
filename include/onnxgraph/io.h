/*
 * Reading and writing models.
 *
 * Parsing reads the graph and leaves the weights in their files, which the model keeps open.
 * Saving copies every byte that was not edited. Zero an options struct, set its `size` to its
 * sizeof, then set what you need: zero always means the default.
 */
#ifndef ONNXGRAPH_IO_H
#define ONNXGRAPH_IO_H

#include <onnxgraph/common.h>

#ifdef __cplusplus
extern "C" {
#endif

/** How to parse. Zero it, set `size` to its sizeof, then set what you need. */
typedef struct og_parse_options {
    size_t size;
    /** Where external data lies. Default: the model's folder; for memory or a pipe, nowhere. */
    const char *data_folder;
    /** Hears the bytes parsed so far. */
    og_progress_fn progress;
    void *progress_context;
    /** Most bytes of input, external data aside. Default and maximum: 4 GiB less one byte. */
    uint64_t max_size;
    /** Most nodes, ports, attributes, tensors and other items, all told. Default: 200 million. */
    uint64_t max_items;
    /** Deepest nesting of subgraphs and types. Default: 64. Maximum: 128. */
    uint64_t max_depth;
} og_parse_options;

/** Where a save puts the weights. */
typedef int32_t og_storage;
enum {
    OG_STORAGE_KEEP = 0,    /**< As they are; large ones go external if the file passes 2 GiB. */
    OG_STORAGE_INLINE = 1,  /**< All in the model file; OG_ERROR_LIMIT if it passes 2 GiB. */
    OG_STORAGE_EXTERNAL = 2 /**< Large ones in one data file, the others in the model file. */
};

enum {
    OG_SAVE_UNCHECKED = 1, /**< Save even a cycle, a dangling input or a value defined twice. */
    OG_SAVE_UNSORTED = 2,  /**< Write the nodes in list order, whatever their wiring. */
    OG_SAVE_REENCODE = 4,  /**< Encode every known field afresh, as if it had been edited. */
    /** With OG_STORAGE_EXTERNAL and no `data_name`: a file `MODEL.TENSOR.data` for each tensor. */
    OG_SAVE_FILE_PER_TENSOR = 8
};

enum {
    OG_THREADS_ALL = -1 /**< One for each core that the process may use. @since 1.1 */
};

/** How to save. Zero it, set `size` to its sizeof, then set what you need. */
typedef struct og_save_options {
    size_t size;
    /** OG_SAVE_* flags. */
    uint32_t flags;
    og_storage storage;
    /**
     * The one file, in the model's folder, for all external data; it is replaced if it exists.
     * By default no existing data file is ever replaced.
     */
    const char *data_name;
    /** The size in bytes from which a tensor counts as large. Default: 1024. */
    uint64_t data_threshold;
    /** Hears the bytes written so far. A cancelled save leaves no file behind. */
    og_progress_fn progress;
    void *progress_context;
    /**
     * The most threads to use, the caller's included, or OG_THREADS_ALL. Default: 1. The bytes do
     * not depend on it, `progress` is called on the caller's thread alone, and none outlives the
     * call.
     * @since 1.1
     */
    int64_t threads;
} og_save_options;

/**
 * Open a model file, named pipe or device. A missing data file is an error only when it is needed.
 *
 * @param options  May be NULL.
 * @return A model to free with og_model_free(). NULL with OG_ERROR_IO, OG_ERROR_FORMAT,
 *         OG_ERROR_LIMIT or OG_ERROR_CANCELLED.
 */
OG_API og_model *og_model_parse(const char *path, const og_parse_options *options);

/** Like og_model_parse(), from `size` bytes of memory, which are copied. */
OG_API og_model *og_model_parse_memory(const void *data, size_t size,
                                       const og_parse_options *options);

/** Like og_model_parse(), from a descriptor that is read to its end, into memory, and left open. */
OG_API og_model *og_model_parse_fd(int fd, const og_parse_options *options);

/**
 * Write the model. The file appears whole or not at all, and `path` may be the model's source.
 *
 * A graph whose wiring was edited is written in a stable topological order; the model in memory
 * does not change. External data stays where it is if `path` lies beside it, and otherwise comes
 * along. A symbolic link at `path` is replaced; a pipe or device is written through.
 *
 * @param options  May be NULL.
 * @return OG_ERROR_GRAPH if edits left a cycle, a dangling input or a value defined twice;
 *         OG_ERROR_IO, also if the model's file or a data file has changed since the parse;
 *         OG_ERROR_FORMAT for damaged tensor data; OG_ERROR_LIMIT; OG_ERROR_CANCELLED.
 */
OG_API og_status og_model_save(og_model *model, const char *path, const og_save_options *options);

/**
 * Like og_model_save(), into memory. External data is taken inline. But a model that was parsed
 * without a folder keeps its references to data files, unless OG_STORAGE_INLINE is asked for.
 *
 * @param size  Receives the number of bytes.
 * @return A buffer to free with og_free(), or NULL on failure.
 */
OG_API void *og_model_save_memory(og_model *model, size_t *size, const og_save_options *options);

/** Like og_model_save_memory(), to a descriptor, which is left open. */
OG_API og_status og_model_save_fd(og_model *model, int fd, const og_save_options *options);

/**
 * Read all that is still on disk into memory, and close the model's files, which may then change.
 * External tensors become inline ones.
 *
 * @return OG_ERROR_IO or OG_ERROR_FORMAT for unreadable data; OG_ERROR_ARGUMENT in a transaction.
 */
OG_API og_status og_model_load_data(og_model *model);

#ifdef __cplusplus
}
#endif

#endif
