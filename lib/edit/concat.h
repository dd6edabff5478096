/* Joining works on a copy of each model. The second is renamed, then copied into the first. */
#ifndef OGI_EDIT_CONCAT_H
#define OGI_EDIT_CONCAT_H

#include "ir/graph.h"

/* Declarations follow renames, so they are what a joint holds on to. */
struct ogi_joint {
    og_type *source; /* an output of the first model, or a shared input */
    og_type *input;
};

struct ogi_joining {
    og_model *first;
    og_model *second;
    VECTOR(struct ogi_joint) joints;
};

/* Rename what the two models would confuse. The joints are no longer in the interfaces. */
og_status ogi_resolve_clashes(const struct ogi_joining *job);

/* Whether a node of the model or of its functions is of that domain. */
bool ogi_uses_domain(og_model *model, const char *domain);

/* As og_model_concat(), into `first`, for models of the same opsets. It uses up both on failure. */
og_status ogi_join_models(og_model *first, og_model *second, const char *const *outputs,
                          const char *const *inputs, size_t count, uint32_t flags);

#endif
