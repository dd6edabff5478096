/* What the parts of og_model_set_sizes() share. */
#ifndef OGI_PASSES_SIZES_SIZES_H
#define OGI_PASSES_SIZES_SIZES_H

#include "rewrite/pass.h"

/* One dimension of one of the model's inputs. */
struct ogi_input_axis {
    og_type *input;
    size_t axis;
};

/* Declarations (declared_sizes.c) */

static inline size_t ogi_declared_rank(const og_type *type)
{
    return og_type_rank(type) > 0 ? (size_t)og_type_rank(type) : 0;
}

/* Its symbol is NULL if it has none, and its number is -1 unless it is one. */
og_size ogi_declared_size(const og_type *type, size_t axis);
og_status ogi_declare_size(og_type *type, size_t axis, og_size size);
/* Whether callers must feed it, since it has no default. */
bool ogi_is_fed(og_graph *graph, const og_type *input);
bool ogi_is_input_symbol(og_graph *graph, const char *symbol);
/*
 * Infer all shapes anew. An output keeps its own symbols and, where inference knows nothing, what
 * is still sure of its former type, which includes its numbers unless they are stale.
 */
og_status ogi_refresh_declarations(og_model *model, bool is_lenient, bool is_stale);

/* The batch (batch/rebatch.c) */

/*
 * Mend the nodes so that these axes, which all declare one number, can have another `size`, or any
 * if that is not positive. No declaration is changed. OG_ERROR_UNSUPPORTED names the node at fault.
 */
og_status ogi_rebatch(struct ogi_run *run, const struct ogi_input_axis *axes, size_t count,
                      int64_t size);

/* Whether the model runs (runnable.c) */

/* What held before the changes. Zero it to start. */
struct ogi_former_sizes {
    /* A node that could not run before is not the changes' fault. */
    struct ogi_map faulty_nodes;
    /* The dimensions that were numbers. */
    VECTOR(struct ogi_former_size {
        struct ogi_input_axis place;
        int64_t number;
    })
    numbers;
};

og_status ogi_note_former_faults(og_model *model, struct ogi_former_sizes *former);
/* OG_ERROR_GRAPH if a node cannot run, or needs its former number where the size is now open. */
og_status ogi_require_runnable(og_model *model, const struct ogi_former_sizes *former);

#endif
