/* What the fusions of normalizations share: reading one from its formula, and its weights. */
#ifndef OGI_PASSES_FUSE_NORM_H
#define OGI_PASSES_FUSE_NORM_H

#include "rewrite/rule.h"

struct ogi_norm {
    const char *input;
    og_dtype dtype;
    bool is_centred; /* the mean is taken off, which RMSNormalization does not do */
    double epsilon;
    /* The shape of its weights, which lie along the last axes of the input. 0 is not known. */
    int axis_count;
    int64_t sizes[OGI_MAX_RANK];
    bool has_guessed_size;    /* only a weight tells one */
    const char *scale, *bias; /* NULL until one is found */
    og_node *last;            /* gives the result */
    const char *obstacle;     /* why no operator can stand for it, or NULL */
};

/*
 * The rules whose matches ogi_read_norm() takes: x / sqrt(v) as PyTorch has it, with the scale
 * multiplied into x first or into the root as by Flax, and multiplied out as by TensorFlow.
 */
/* clang-format off */
#define OGI_NORM_RULES(message, check, rewrite)                                       \
    {"Div(x:_, " OGI_ROOT ")", NULL, message, check, rewrite},                        \
    {"Mul(x:_, " OGI_INVERSE_ROOT " -> cast:Cast!?)", NULL, message, check, rewrite}, \
    {"Div(Mul!(x:_, scale:_), " OGI_ROOT ")", NULL, message, check, rewrite},         \
    {"Mul(Mul!(x:_, scale:_), " OGI_INVERSE_ROOT ")", NULL, message, check, rewrite}, \
    {"Mul(x:_, Mul!(" OGI_INVERSE_ROOT ", scale:_))", NULL, message, check, rewrite}, \
    {"Add(Mul!(x:_, factor:_), Sub!(bias:_, Mul!(mean:_, @factor)))", NULL, message, check, rewrite}
/* clang-format on */
#define OGI_ROOT "(Sqrt!(v:_) or Pow!(v:_, 0.5))"
#define OGI_INVERSE_ROOT "(Reciprocal!(" OGI_ROOT ") or Div!(1, " OGI_ROOT ") or Pow!(v:_, -0.5))"

/* The normalization that a match is, which also becomes the site's state; or NULL. */
struct ogi_norm *ogi_read_norm(struct ogi_site *site);

/* Take in the Mul and then the Add that follow, as far as they fit. Declines for an obstacle. */
bool ogi_norm_take_weights(struct ogi_site *site, struct ogi_norm *norm, bool takes_bias);

/* In the rewrite, which must build at `norm->last`: a weight in this shape, or else `fallback`s. */
const char *ogi_norm_weight(struct ogi_run *run, const struct ogi_norm *norm, const char *weight,
                            double fallback, const int64_t *sizes, size_t rank);

#endif
