/* A block of self-attention with fixed shapes, with its dense layers and its residual. */
#ifndef OGI_PASSES_NPU_SELF_ATTENTION_H
#define OGI_PASSES_NPU_SELF_ATTENTION_H

#include "passes/fuse/attention.h"
#include "passes/npu/projection.h"

struct ogi_self_attention {
    struct ogi_attention core;
    og_node *end; /* the Add of the residual */
    const char *residual;
    struct ogi_projection heads[OGI_ATTENTION_OPERANDS];
    struct ogi_projection output;
    int64_t dims[OGI_ATTENTION_AXES];
    double scale;
};

/* Whether the Softmax is that of such a block. Other attention is declined, with the reason. */
bool ogi_find_self_attention(struct ogi_run *run, og_node *softmax,
                             struct ogi_self_attention *block);

#endif
