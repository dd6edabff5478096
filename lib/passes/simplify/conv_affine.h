/* Folding `y * scale + shift`, with a pair for each channel, into the convolution that gives y. */
#ifndef OGI_PASSES_SIMPLIFY_CONV_AFFINE_H
#define OGI_PASSES_SIMPLIFY_CONV_AFFINE_H

#include "rewrite/pass.h"

struct ogi_conv_affine {
    og_node *conv;
    size_t rank; /* of its weight and its output */
    size_t channels;
    double *scale; /* ones at first */
    double *shift; /* zeros at first */
};

/* Fills in `scale` and `shift`. OG_ERROR_UNSUPPORTED leaves the graph alone. */
typedef og_status ogi_affine_fn(const og_node *node, size_t index, struct ogi_conv_affine *affine);

/* A whole rewrite, if input `index` of `node` is all that a Conv or ConvTranspose with constant
 * weights is used for. */
og_status ogi_fuse_into_conv(struct ogi_run *run, og_node *node, size_t index,
                             ogi_affine_fn *describe);

#endif
