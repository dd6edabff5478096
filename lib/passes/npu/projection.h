/* The dense layers around attention. */
#ifndef OGI_PASSES_NPU_PROJECTION_H
#define OGI_PASSES_NPU_PROJECTION_H

#include "rewrite/pass.h"

/* Columns `first` onwards of input * weight + bias. */
struct ogi_projection {
    og_node *product; /* the MatMul or the Gemm */
    const char *input;
    const og_tensor *weight;
    const og_tensor *bias; /* may be NULL */
    bool is_transposed;
    int64_t first;
    int64_t depth;
    int64_t width; /* of the whole weight */
};

/* Whether the value is the result of a dense layer with constant weights. */
bool ogi_read_projection(og_graph *graph, const char *value, struct ogi_projection *projection);
/* In a rewrite: `width` columns of the weight, as MatMul takes them. */
const char *ogi_add_projection_weight(struct ogi_run *run, const struct ogi_projection *projection,
                                      int64_t width);
/* A whole rewrite: give each part of a dense layer that feeds this Softmax's block its own. */
og_status ogi_split_projection(struct ogi_run *run, og_node *softmax);

#endif
