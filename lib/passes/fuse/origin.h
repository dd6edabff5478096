/*
 * Exporters cut a tensor into heads or halves with any mix of Reshape, Transpose, Split, Slice and
 * Gather. So such parts are not matched by their operators: we follow where each element came from.
 */
#ifndef OGI_PASSES_FUSE_ORIGIN_H
#define OGI_PASSES_FUSE_ORIGIN_H

#include "rewrite/pass.h"

enum {
    OGI_MOST_HOPS = 24
};

/* The producer of a value, if it is in that graph. */
og_node *ogi_local_producer(og_graph *graph, const char *value);
/* Whether output 0 has the elements of input 0, in the same order. */
bool ogi_keeps_elements(struct ogi_run *run, const og_node *node);
/* The earliest value that has the same elements in the same order. */
const char *ogi_before_reshapes(struct ogi_run *run, og_graph *graph, const char *value);
/* The number in a float tensor of one element, which may be computed from fixed sizes. */
bool ogi_known_number(struct ogi_run *run, og_graph *graph, const char *value, double *number);
/* If the node scales a value by such a number: that value, and `*scale` takes on the factor. */
const char *ogi_undo_scaling(struct ogi_run *run, const og_node *node, double *scale);

ogi_dim ogi_dims_product(struct ogi_run *run, const ogi_dim *dims, int count);
bool ogi_divides_evenly(struct ogi_run *run, ogi_dim whole, ogi_dim part, ogi_dim *quotient);
bool ogi_has_dims(const struct ogi_fact *fact, const ogi_dim *dims, int rank);
/* The size of the axis that is `back` from the end (1: the last), as broadcasting sees it. */
ogi_dim ogi_dim_from_end(const struct ogi_fact *fact, int back);
/* The size of the last axis, or 0 unless it is fixed and fits 32 bits. */
int64_t ogi_row_width(const struct ogi_fact *fact);

/* `count` of the `size` positions along an axis of input 0, from `start` on, `step` apart. */
struct ogi_pick {
    int axis;
    int64_t size, start, step, count;
};

/* What an output of a Split, of a Slice along one axis, or of a Gather of one index holds. */
bool ogi_read_pick(struct ogi_run *run, const og_node *node, const char *output,
                   struct ogi_pick *pick);

/* Take `value` as rows of `width` elements: ours are `scale` times some of each row. */
struct ogi_columns {
    const char *value;
    int64_t width, start, step;
    double scale;
};

/* Go back through one node. False, and no change, if it does more than such moves. */
bool ogi_columns_step(struct ogi_run *run, og_graph *graph, struct ogi_columns *columns);

/* The indices of a stack of matrices. OGI_LEAD counts through all the axes before the last two. */
enum ogi_role {
    OGI_LEAD,
    OGI_ROW,
    OGI_COLUMN,
    OGI_PICKED
};

/* A digit of an element's position: (index / place) % size, or for OGI_PICKED always `place`. */
struct ogi_digit {
    enum ogi_role role;
    ogi_dim size, place;
};

/* Each element of a stack of matrices is `scale` times the one of `value` at this position. */
struct ogi_view {
    og_graph *graph;
    const char *value;
    int count;
    struct ogi_digit digits[12];
    double scale;
    int64_t repeats; /* so many neighbours in the stack are one matrix, and OGI_LEAD counts those */
};

/* What a step may go through besides moves. */
enum {
    OGI_THROUGH_SCALES = 1,
    OGI_THROUGH_REPEATS = 2
};

/* The view of a value that is the stack itself once it is transposed by `perm`. */
bool ogi_view_start(struct ogi_run *run, og_graph *graph, const char *value,
                    const struct ogi_ints *perm, struct ogi_view *view);
/* Go back through one node. False, and no change, if that is not possible. */
bool ogi_view_step(struct ogi_run *run, struct ogi_view *view, unsigned through);
/* Whether the value holds just the stack, in order. */
bool ogi_view_is_plain(const struct ogi_view *view);
/*
 * Whether it holds a [batch, heads, tokens, features] stack as a row for each token, in which the
 * heads stand side by side. They may be part `*part` of `*parts` such runs in each row.
 */
bool ogi_view_is_rows(struct ogi_run *run, const struct ogi_view *view, const ogi_dim dims[4],
                      int64_t *part, int64_t *parts);
/* The view of a value that holds such rows and no more. */
struct ogi_view ogi_view_of_rows(struct ogi_run *run, og_graph *graph, const char *value,
                                 const ogi_dim dims[4]);
/* Whether both put the same elements in the same places. */
bool ogi_views_agree(const struct ogi_view *a, const struct ogi_view *b);

#endif
