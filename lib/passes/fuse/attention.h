/*
 * The recognizer of attention, for every pass that wants one:
 *
 *     softmax(steps(scale * queries * keys^T)) * values
 *
 * It starts at the Softmax. All that it says is proven from shapes and constants.
 */
#ifndef OGI_PASSES_FUSE_ATTENTION_H
#define OGI_PASSES_FUSE_ATTENTION_H

#include "passes/fuse/origin.h"
#include "passes/fuse/sizes.h"

enum {
    OGI_BATCH,
    OGI_HEAD,
    OGI_TOKEN,
    OGI_FEATURE,
    OGI_ATTENTION_AXES
};

enum {
    OGI_QUERIES,
    OGI_KEYS,
    OGI_VALUES,
    OGI_ATTENTION_OPERANDS
};

enum {
    OGI_MOST_SCORE_STEPS = 12
};

/* Something that is done to the scores once they have a mask, or that gives them one. */
struct ogi_score_step {
    enum ogi_score_action {
        OGI_ADDS,        /* `value` */
        OGI_SUBTRACTS,   /* `value` */
        OGI_KEEPS_WHERE, /* `value` is true, and puts `number` elsewhere */
        OGI_FILLS_WHERE, /* `value` is true, with `number` */
        OGI_MULTIPLIES,  /* by `number` */
        OGI_RAISES_TO    /* at least `number` */
    } action;
    const char *value;
    double number;
    const struct ogi_fact *frame; /* the shape of the scores, against which `value` is broadcast */
};

/* A value that is a stack of [tokens, features] matrices, once it is transposed by `perm`. */
struct ogi_stack {
    const char *value;
    struct ogi_ints perm;
    double scale; /* what the block takes it times */
};

struct ogi_attention_operand {
    struct ogi_stack given; /* as the product reads it */
    /* Without the cache, and with each head of a group once. They may broadcast to the block's. */
    ogi_dim dims[OGI_ATTENTION_AXES];
    struct ogi_stack heads; /* the earliest form in which heads come before tokens */
    /* The same as part of a row for each token; see ogi_view_is_rows(). `value` may be NULL. */
    struct ogi_head_rows {
        const char *value;
        int64_t part, parts;
        double scale;
    } rows;
    og_node *cache; /* the Concat that puts the past in front of it, or NULL */
};

/* A value that only the block should need, and the node that it goes on to. */
struct ogi_inner_value {
    const char *value;
    const og_node *reader;
};

struct ogi_attention {
    og_node *softmax;
    og_node *product; /* of queries and keys */
    og_node *context; /* the product of weights and values */
    struct ogi_ints context_perm;
    /* It gives the result as a row for each token. May be NULL. */
    og_node *joined;
    bool is_joined_alone; /* nothing else reads from between the context and there */

    og_dtype dtype;
    og_dtype softmax_dtype;
    ogi_dim dims[OGI_ATTENTION_AXES]; /* of the result */
    ogi_dim key_count;                /* with the cache */
    struct ogi_attention_operand operands[OGI_ATTENTION_OPERANDS];
    bool is_direct;    /* the scores are [batch, heads, queries, keys] throughout */
    bool is_regrouped; /* they are reshaped on their way */

    double scale;   /* of the product; those of the operands come on top */
    double softcap; /* 0, or the c in c * tanh(scores / c) */
    /* A tensor that multiplies or divides the product, and is alike for all keys. May be NULL. */
    struct ogi_score_step factor;
    bool factor_divides;
    size_t step_count;
    struct ogi_score_step steps[OGI_MOST_SCORE_STEPS];
    bool is_guarded; /* a query that may see no key gets zeros */

    /* From the product to the context, and then from the cache to the products. */
    size_t inner_count;
    struct ogi_inner_value inner[4 * OGI_MOST_HOPS];
    size_t first_weights, weights_end; /* those of them that hold the finished weights */
};

/* Whether the Softmax is that of such a block. A near match is declined, with the reason. */
bool ogi_find_attention(struct ogi_run *run, og_node *softmax, struct ogi_attention *block);

/* The readers of a value, up to a NULL. They last until the runner's next node. */
og_node *const *ogi_readers_of(struct ogi_run *run, og_graph *graph, const char *value);
/* A node other than the block's own and Shape that reads it, and does so before `limit` (or NULL).
 */
const og_node *ogi_other_reader(struct ogi_run *run, const struct ogi_inner_value *inner,
                                const og_node *limit);

/* The recognizer's second half (attention_operands.c): sizes, heads, groups and the cache. */
bool ogi_find_attention_operands(struct ogi_run *run, struct ogi_attention *block);

/* For a rewrite (attention_mask.c). */

/* A step's value in a shape that broadcasts to [batch, heads, queries, keys]. */
const char *ogi_build_for_heads(const struct ogi_sizes *sizes, const struct ogi_attention *block,
                                const struct ogi_score_step *step);
/* What all the steps add to the scores, in such a shape. NULL if there are none. */
const char *ogi_build_score_bias(const struct ogi_sizes *sizes, const struct ogi_attention *block);
/* The same in a form that runtimes take as the `attn_mask` of Attention. */
const char *ogi_build_attention_mask(const struct ogi_sizes *sizes,
                                     const struct ogi_attention *block);
/* Tell the caller if the bias is exact only while each query sees some key. */
void ogi_note_mask_assumption(struct ogi_run *run, const struct ogi_attention *block);
/* The lowest finite number of a float type. */
double ogi_lowest_float(og_dtype dtype);

#endif
