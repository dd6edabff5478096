/*
 * Rebatching: a vectorizing map from a fixed batch to another.
 *
 * The nodes are visited in order, in one rewrite. Each value gets a role, and one that differs by
 * sample gets the place of the batch in it. A node's rule brings its inputs into line, by nodes in
 * front of it, and says where the batch is in its outputs. The table of facts follows the new
 * model; the old facts are kept beside it.
 *
 * With an old batch of one, an axis of size one may or may not be meant as the batch. Any guess is
 * sound, since the batch can be moved later. With a larger one the place is a fact, and constants
 * must be shown to hold the same for each sample.
 *
 * As with the builder, nothing needs checking: after a refusal, calls do nothing and give NULL.
 */
#ifndef OGI_PASSES_SIZES_BATCH_BATCH_H
#define OGI_PASSES_SIZES_BATCH_BATCH_H

#include "passes/sizes/sizes.h"

/* The axis has `outer * batch * inner` positions, in that order. */
struct ogi_batch_place {
    int axis;
    ogi_dim outer, inner;
    /* Another axis of size one would have done as well. */
    bool is_guess;
    /* The node at which the batch lost an axis of its own, and whether that node meant it to. */
    const og_node *merger;
    bool is_meant;
};

enum ogi_batch_role {
    OGI_SHARED,   /* as it was, for all samples */
    OGI_SIZES,    /* a short list that came from shapes, and now tells of the new batch */
    OGI_BATCHED,  /* it holds each sample's own */
    OGI_UNTRACKED /* it comes from an unknown operator */
};

struct ogi_batch_value {
    const char *name;
    /* What it was in the old model. A sequence's items all have the one place. */
    const struct ogi_fact *old;
    enum ogi_batch_role role;
    struct ogi_batch_place place;
};

/* The axes of one input. Those of all inputs that go together have one label. */
struct ogi_batch_labels {
    int8_t of[OGI_MAX_RANK]; /* -1 where the operator would mix samples */
    /* It may have size one where others have more, and lacks the labels below `missing`. */
    bool broadcasts;
    int missing;
    /* The rule itself sees to this input. */
    bool is_ignored;
};

struct ogi_batch_shape {
    int rank;
    ogi_dim dims[OGI_MAX_RANK + 2];
};

struct ogi_batch_mend {
    const og_node *node;
    const char *subject, *message;
};

struct ogi_batch {
    struct ogi_run *run;
    struct ogi_algebra *algebra;
    ogi_dim old_size, new_size;
    og_node *node;          /* being visited; NULL at the model's outputs */
    struct ogi_map values;  /* by the address of their definition */
    struct ogi_map sources; /* for each open size, where it can be read */
    struct ogi_arena arena;
    VECTOR(struct ogi_batch_mend) mends;
    bool has_lost_report;
};

typedef void ogi_batch_rule(struct ogi_batch *batch);

static inline bool ogi_batch_is_sound(const struct ogi_batch *batch)
{
    return ogi_rewrite_is_sound(batch->run);
}

/* Whether the batch has the axis to itself. */
static inline bool ogi_place_is_pure(struct ogi_batch_place place)
{
    return ogi_dim_is(place.outer, 1) && ogi_dim_is(place.inner, 1);
}

static inline struct ogi_batch_place ogi_pure_place(int axis)
{
    return (struct ogi_batch_place){.axis = axis, .outer = ogi_dim_of(1), .inner = ogi_dim_of(1)};
}

/* The old fact of a tensor, or of a sequence's items. */
static inline const struct ogi_fact *ogi_old_tensor(const struct ogi_batch_value *value)
{
    return value->old->element ? value->old->element : value->old;
}

/* Values (values.c) */

#define ogi_batch_refuse(batch, ...) ogi_refuse((batch)->run, 0, __VA_ARGS__)
/* Say what was done to the current node. */
void ogi_batch_report(struct ogi_batch *batch, const char *format, ...) OGI_PRINTF(2, 3);

/* Keep the facts of a graph's values as the old ones. */
og_status ogi_batch_remember(og_graph *graph, void *batch);
/* What is known of a value of the current graph, or of a port of the current node. */
struct ogi_batch_value ogi_batch_get(struct ogi_batch *batch, const char *name);
struct ogi_batch_value ogi_batch_input(struct ogi_batch *batch, size_t index);
const struct ogi_fact *ogi_batch_old_output(struct ogi_batch *batch, size_t index);
/* Give a value its role, and if it is batched its new fact. */
void ogi_batch_define(struct ogi_batch *batch, struct ogi_batch_value value);
void ogi_batch_set_input(struct ogi_batch *batch, size_t index, const char *name);

/* The size of the place's axis, and the whole shape, with a batch of `size`. */
ogi_dim ogi_place_size(struct ogi_batch *batch, struct ogi_batch_place place, ogi_dim size);
struct ogi_batch_shape ogi_placed_shape(struct ogi_batch *batch, const struct ogi_fact *old,
                                        struct ogi_batch_place place, ogi_dim size);
/* Whether the value is now proven to have this shape. */
bool ogi_batch_has_shape(struct ogi_batch *batch, const char *name,
                         const struct ogi_batch_shape *shape);
/* The quotient if it is proven to leave no remainder; else unknown. */
ogi_dim ogi_batch_divide(struct ogi_batch *batch, ogi_dim a, ogi_dim b);
ogi_dim ogi_batch_product(struct ogi_batch *batch, const ogi_dim *dims, int count);

/* Infer the current node as it now stands. */
void ogi_batch_infer(struct ogi_batch *batch);
/* After that: the output, if the node has it, is batched. Inference must not say otherwise. */
void ogi_batch_set_output(struct ogi_batch *batch, size_t index, struct ogi_batch_place place);

/* Sizes at run time (operands.c) */

/* Note that the open sizes in a value's shape or elements can be read from it. */
void ogi_batch_note_sizes(struct ogi_batch *batch, const char *name);
/* Note that an old size without a name has turned out to be `size`. */
void ogi_batch_note_alias(struct ogi_batch *batch, ogi_dim nameless, ogi_dim size);
/* A list of int64. An entry that cannot be computed is that of the list `former`, or refused. */
const char *ogi_batch_list(struct ogi_batch *batch, const ogi_dim *sizes, int count,
                           const struct ogi_batch_value *former);
/* Give a Reshape this target, in which one entry may become -1. `former` may be NULL. */
void ogi_batch_set_target(struct ogi_batch *batch, og_node *reshape,
                          const struct ogi_batch_shape *shape,
                          const struct ogi_batch_value *former);
/* The value in that shape. */
const char *ogi_batch_reshape(struct ogi_batch *batch, const char *name,
                              const struct ogi_batch_shape *shape);
/* OGI_SIZES as they were with the old batch. Any other value stays. */
struct ogi_batch_value ogi_batch_restore(struct ogi_batch *batch, struct ogi_batch_value value);
/* The same, in place, for an input of the current node. */
void ogi_batch_restore_input(struct ogi_batch *batch, size_t index);

/* Putting the batch in its place (placing.c) */

/* The same samples with the batch elsewhere, which takes an old batch of one. */
struct ogi_batch_value ogi_batch_move(struct ogi_batch *batch, struct ogi_batch_value value,
                                      struct ogi_batch_place place);
/*
 * One sample's part of a shared value that spans the old batch. Element i of each sample must be
 * `steps[i % step_count]` more than in the one before.
 */
struct ogi_batch_value ogi_batch_first_sample(struct ogi_batch *batch, struct ogi_batch_value value,
                                              struct ogi_batch_place place, const ogi_dim *steps,
                                              int step_count);
/* Repeat such a part for each sample, unless broadcasting may and will. */
const char *ogi_batch_repeat(struct ogi_batch *batch, struct ogi_batch_value sample,
                             struct ogi_batch_place place, bool broadcasts);
/* A value of any role that has the batch at that place, or with `broadcasts` broadcasts to it. */
const char *ogi_batch_conform(struct ogi_batch *batch, struct ogi_batch_value value,
                              struct ogi_batch_place place, bool broadcasts);
/* The same in place for an input of the current node, with a report. */
void ogi_batch_conform_input(struct ogi_batch *batch, size_t index, struct ogi_batch_place place,
                             bool broadcasts);
/* The first of the `count` leading axes that is as long as the old batch, or -1. */
int ogi_batch_sized_axis(const struct ogi_batch *batch, const struct ogi_fact *old, int count);

/* Values that cannot be computed now (steps.c) */

struct ogi_batch_step {
    /* What each position adds to the one before; unknown unless that is proven to be the same. */
    ogi_dim size;
    /* This is about the elements. */
    bool is_never_negative;
};

/* Along an axis of a shared value, for this entry of its last axis, or with -1 for all. */
struct ogi_batch_step ogi_batch_step_along(struct ogi_batch *batch, struct ogi_batch_value value,
                                           int axis, int64_t entry);

/* Labels (labels.c) */

/* For each input of the current node, all -1. NULL after a failure. */
struct ogi_batch_labels *ogi_batch_new_labels(struct ogi_batch *batch);
/* Give the axes from `first` up to `end` the labels from `label` on. */
void ogi_label_axes(struct ogi_batch_labels *labels, int first, int end, int label);
/* Label the first `count` axes as those that broadcast to `total`. */
void ogi_label_broadcast(struct ogi_batch_labels *labels, int count, int total);
/*
 * Choose a label for the batch, and bring all inputs into line. The result has it as its axis.
 * With `names_axes` the node chose the axes without a label, and meant the batch if it is on one.
 */
struct ogi_batch_place ogi_batch_align(struct ogi_batch *batch,
                                       const struct ogi_batch_labels *labels, bool names_axes);
/* The same, if the labels are the axes of all outputs; and then set those. */
void ogi_batch_follow(struct ogi_batch *batch, const struct ogi_batch_labels *labels,
                      bool names_axes);
/* The current node's `axis` attribute, counted from the front of input 0. */
int ogi_batch_axis(struct ogi_batch *batch, int64_t fallback);

/* A value with no axis left for the batch (lifting.c) */

/*
 * If the batch shares an axis of input 0, and no other input has it, run the current node with one
 * more axis in front, and set its outputs. `axes`, which may be NULL, is the operand that then says
 * where the node works. Returns whether it did so.
 */
bool ogi_batch_lift(struct ogi_batch *batch, const og_operand *axes);

/* Rules, for nodes with a batched input. Each sees to its inputs of the role OGI_SIZES. */

/* operators.c: the rule of the current node, or NULL. */
ogi_batch_rule *ogi_batch_find_rule(const struct ogi_batch *batch);
/* axes.c */
ogi_batch_rule ogi_batch_along_axis, ogi_batch_concat, ogi_batch_cumulate, ogi_batch_from_axis,
    ogi_batch_join_sequence, ogi_batch_matrices, ogi_batch_one_hot, ogi_batch_pad,
    ogi_batch_quantize, ogi_batch_reduce, ogi_batch_softmax, ogi_batch_tile, ogi_batch_transpose;
/* products.c */
ogi_batch_rule ogi_batch_einsum, ogi_batch_gemm, ogi_batch_matmul;
/* shapes.c */
ogi_batch_rule ogi_batch_expand, ogi_batch_rearrange, ogi_batch_resize, ogi_batch_slice;
/* Whether the node, with no batched input, fills a shape that follows the batch; then it is done.
 */
bool ogi_batch_fill(struct ogi_batch *batch);
/* indices.c */
ogi_batch_rule ogi_batch_elements, ogi_batch_gather, ogi_batch_gather_nd, ogi_batch_scatter_nd;
/* control.c */
ogi_batch_rule ogi_batch_if, ogi_batch_loop;

/* rebatch.c: visit the nodes of a subgraph, whose inputs have their roles. */
void ogi_batch_visit(struct ogi_batch *batch, og_graph *graph);

#endif
