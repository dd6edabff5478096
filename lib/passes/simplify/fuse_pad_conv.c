#include "rewrite/pass.h"

/* What the Pad puts before each axis, then after each; false unless it only adds. */
static bool get_pads(struct ogi_run *run, const og_node *pad, struct ogi_ints *pads)
{
    struct ogi_ints given, axes;
    if (!ogi_get_ints(run, pad, "pads", 1, &given) || !ogi_get_ints(run, pad, NULL, 3, &axes))
        return false;
    size_t count = given.count / 2;
    int rank = axes.count ? ogi_facts_input(run->facts, pad, 0)->rank : (int)count;
    if (rank < 3 || given.count % 2 || (axes.count && axes.count != count) ||
        !ogi_normalize_axes(axes.at, axes.count, rank))
        return false;
    *pads = (struct ogi_ints){.count = 2 * (size_t)rank};
    for (size_t i = 0; i < given.count; i++) {
        size_t axis = axes.count ? (size_t)axes.at[i % count] : i % count;
        pads->at[i / count * (size_t)rank + axis] = given.at[i];
        if (given.at[i] < 0 || given.at[i] > INT32_MAX || (axis < 2 && given.at[i]))
            return false;
    }
    return true;
}

static og_status visit(struct ogi_run *run, og_node *conv)
{
    og_node *pad = ogi_producer(conv, 0, "Pad");
    struct ogi_ints added, own;
    if (!pad || strcmp(og_node_get_string(pad, "mode", "constant"), "constant") != 0 ||
        !ogi_is_one_of(og_node_get_string(conv, "auto_pad", "NOTSET"),
                       OP_TYPES("NOTSET", "VALID")) ||
        !get_pads(run, pad, &added) || !ogi_get_ints(run, conv, "pads", SIZE_MAX, &own))
        return OG_OK;
    bool with_zeros = og_node_get_float(pad, "value", 0) == 0;
    if (ogi_has_input(pad, 2))
        TRY(ogi_is_filled_with(og_node_constant(pad, 2), 0, &with_zeros));
    size_t rank = added.count / 2, spatial = rank - 2;
    if (!with_zeros || (own.count && own.count != 2 * spatial))
        return OG_OK;
    for (size_t i = 0; i < 2 * spatial; i++) {
        if (__builtin_add_overflow(own.count ? own.at[i] : 0,
                                   added.at[i / spatial * rank + 2 + i % spatial], &own.at[i]))
            return OG_OK;
    }

    TRY(ogi_rewrite_begin(run, conv));
    og_node_set_input(conv, 0, og_node_input(pad, 0));
    og_node_remove_attr(conv, "auto_pad");
    og_node_set_ints(conv, "pads", own.at, 2 * spatial);
    return ogi_rewrite_commit(run, "took in Pad '%s'", og_node_label(pad));
}

const struct og_pass ogi_pass_fuse_pad_conv = {
    .name = "fuse-pad-conv",
    .summary = "Fold a Pad with zeros into the Conv after it",
    .flags = OG_PASS_SIMPLIFY | OG_PASS_EXACT,
    .group = "simplify",
    .runs_by_default = true,
    .op_types = OP_TYPES("Conv"),
    .visit_node = visit,
};
