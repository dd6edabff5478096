/* A block of multi-head self-attention with fixed shapes, whichever way an exporter spelled it. */
#ifndef OGI_PASSES_NPU_ATTENTION_H
#define OGI_PASSES_NPU_ATTENTION_H

#include "rewrite/pass.h"

/* Columns `first` onwards of input * weight + bias. */
struct ogi_projection {
    const char *input;
    const og_tensor *weight;
    const og_tensor *bias; /* may be NULL */
    bool is_transposed;
    int64_t first;
    int64_t depth;
    int64_t width; /* of the whole weight */
};

enum {
    OGI_BATCH,
    OGI_HEAD,
    OGI_TOKEN,
    OGI_FEATURE,
    OGI_ATTENTION_AXES
};

struct ogi_attention {
    og_node *end; /* the Add of the residual */
    const char *residual;
    struct ogi_projection heads[3]; /* queries, keys, values */
    struct ogi_projection output;
    int64_t dims[OGI_ATTENTION_AXES];
    double scale;
    const char *mask; /* may be NULL */
    bool subtracts_mask;
};

/* Whether `end` closes such a block. */
bool ogi_find_attention(struct ogi_run *run, og_node *end, struct ogi_attention *block);

#endif
