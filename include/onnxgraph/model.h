/*
 * The model: its lifetime, its own fields, its opsets, and transactions.
 *
 * A fix is a run of unchecked edits between og_model_begin() and og_model_commit(). The commit
 * reports the first failure and undoes them all.
 */
#ifndef ONNXGRAPH_MODEL_H
#define ONNXGRAPH_MODEL_H

#include <onnxgraph/common.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Make a model with an empty main graph.
 *
 * @param opset  The version of the default domain to import; 0 imports nothing. The IR version is
 *               the oldest that allows this opset, and at least 4.
 * @return A model to free with og_model_free(), or NULL.
 */
OG_API og_model *og_model_new(int64_t opset);

/** @return An independent copy to free with og_model_free(), or NULL. No weight is read. */
OG_API og_model *og_model_copy(const og_model *model);

/**
 * Give back the memory that a model holds only so that old handles and pointers stay readable.
 *
 * Afterwards a removed tensor of 4 KiB or more cannot be read or saved, a removed attribute of that
 * size is empty, and pointers to an attribute's former values are invalid.
 *
 * @param keep  Graphs, nodes, attributes, tensors and types of this model that stay whole even if
 *              they are removed, as does all that can be reached from them. May be NULL for none.
 * @return OG_ERROR_ARGUMENT within a transaction, or for a handle of another model.
 * @since 1.1
 */
OG_API og_status og_model_trim(og_model *model, const void *const *keep, size_t keep_count);
/**
 * @return Whether og_model_trim() can be called and would free several MiB more than it last had to
 *         keep. It is quick enough to ask after every edit. @since 1.1
 */
OG_API bool og_model_is_worth_trimming(og_model *model);

/** Free the model and all its handles, and close its files. NULL does nothing. */
OG_API void og_model_free(og_model *model);

/** @return The main graph. */
OG_API og_graph *og_model_graph(og_model *model);

/**
 * List the main graph, the functions, and then all their subgraphs, outer ones first.
 *
 * @param count  Receives the number of graphs, 0 on failure. May be NULL.
 * @return A NULL-terminated list. Free it with og_free(); the graphs remain the model's. NULL if
 *         `model` is NULL or memory ran out.
 * @since 1.1
 */
OG_API og_graph **og_model_get_graphs(og_model *model, size_t *count);

/**
 * Listen to the long calls that take no options, and be able to cancel them: og_model_load_data(),
 * og_graph_match(), og_model_diff(), and shape inference, also within an extract or a pass.
 *
 * `done` counts steps of work on this model, with no total. The setting is not saved or copied,
 * and a rollback does not undo it.
 *
 * @param progress  NULL stops listening.
 */
OG_API og_status og_model_set_progress(og_model *model, og_progress_fn progress, void *context);

/** Start a transaction. They nest. @return OG_OK if it started: only then commit or roll back. */
OG_API og_status og_model_begin(og_model *model);

/**
 * End the innermost transaction and keep its edits, unless one of them failed.
 *
 * An edit on a NULL handle counts, if this thread made it. A failure that this call reports does
 * not doom an outer transaction, so a rewrite can be tried and given up.
 *
 * @return The status of the first failed edit, with its message, after undoing the transaction.
 *         OG_ERROR_ARGUMENT if none is open.
 */
OG_API og_status og_model_commit(og_model *model);

/**
 * End the innermost transaction and undo its edits. It allocates nothing.
 *
 * @return OG_ERROR_ARGUMENT if none is open.
 */
OG_API og_status og_model_rollback(og_model *model);

/** @return The version of the ONNX format that the model declares. */
OG_API int64_t og_model_ir_version(const og_model *model);
/** Change that number alone. From IR 4, callers may override an initializer that is an input. */
OG_API og_status og_model_set_ir_version(og_model *model, int64_t version);

/** @return The version that the model's author gave it. */
OG_API int64_t og_model_version(const og_model *model);
/** Set that version. */
OG_API og_status og_model_set_version(og_model *model, int64_t version);

/** @return The name of the tool that made the model. */
OG_API const char *og_model_producer_name(const og_model *model);
/** @return The version of that tool. */
OG_API const char *og_model_producer_version(const og_model *model);
/** Set both. */
OG_API og_status og_model_set_producer(og_model *model, const char *name, const char *version);

/** @return The model's namespace, such as "com.example". */
OG_API const char *og_model_domain(const og_model *model);
/** Set that namespace. */
OG_API og_status og_model_set_domain(og_model *model, const char *domain);

/**
 * @param domain  NULL, "" and "ai.onnx" all mean the default domain.
 * @return The version at which the model imports the domain, 0 if it does not.
 */
OG_API int64_t og_model_opset(const og_model *model, const char *domain);
/** @return The domain of the model's `index`-th import, as the file spells it. */
OG_API const char *og_model_opset_domain(const og_model *model, size_t index);
/** Import a domain at `version`, or with 0 drop the import. No node is converted. */
OG_API og_status og_model_set_opset(og_model *model, const char *domain, int64_t version);

#ifdef __cplusplus
}
#endif

#endif
