/* A reflecting Pad becomes, for each axis, the reversed borders joined to the data. */
#include "passes/npu/region.h"

#include <inttypes.h>

enum {
    /* Before opset 10 a Slice cannot reverse, so a border is a Slice for each row. */
    FIRST_OPSET_WITH_STEPS = 10,
    MOST_ROWS = 16
};

struct padding {
    struct ogi_ints axes;
    struct ogi_ints pads; /* those at the front of each axis, then those at the back */
};

static bool get_padding(struct ogi_run *run, const og_node *node, struct padding *padding)
{
    const struct ogi_fact *input = ogi_facts_input(run->facts, node, 0);
    struct ogi_ints *axes = &padding->axes;
    if (!ogi_get_ints(run, node, "pads", 1, &padding->pads) ||
        !ogi_get_ints(run, node, NULL, 3, axes))
        return false;
    if (!ogi_has_input(node, 3))
        for (; axes->count < padding->pads.count / 2; axes->count++)
            axes->at[axes->count] = (int64_t)axes->count;
    if (padding->pads.count != 2 * axes->count ||
        !ogi_normalize_axes(axes->at, axes->count, input->rank))
        return false;

    int64_t most = ogi_node_opset(node) < FIRST_OPSET_WITH_STEPS ? MOST_ROWS : INT32_MAX;
    bool pads_any = false;
    for (size_t i = 0; i < padding->pads.count; i++) {
        int64_t pad = padding->pads.at[i];
        ogi_dim size = input->rank < 0 ? ogi_dim_unknown() : input->dims[axes->at[i % axes->count]];
        /* A negative pad crops, and one as long as the data reflects more than once. */
        if (pad < 0 || pad > most || (pad > 0 && ogi_dim_is_number(size) && pad >= size.number))
            return false;
        if (pad > 0 && !ogi_can_slice(node, size))
            return false;
        pads_any |= pad > 0;
    }
    return pads_any;
}

/* Give `concat` the `count` rows of `value` from row `first` downwards. */
static void add_border(struct ogi_run *run, og_node *concat, const char *value, int64_t axis,
                       int64_t first, int64_t count)
{
    int64_t rows = ogi_node_opset(concat) < FIRST_OPSET_WITH_STEPS ? 1 : count;
    for (int64_t row = first; row > first - count; row -= rows) {
        struct ogi_slice slice = {.starts = {1, {row}},
                                  .ends = {1, {rows == 1 ? row + 1 : row - rows}},
                                  .axes = {1, {axis}},
                                  .steps = {1, {rows == 1 ? 1 : -1}}};
        og_node *border = ogi_add_named_node(run, "Slice", INPUTS(value), "%s_%s_%" PRId64,
                                             run->subject, first < 0 ? "back" : "front", axis);
        ogi_set_slice(run, border, &slice);
        og_node_add_input(concat, og_node_output(border, 0));
    }
}

static og_status visit(struct ogi_run *run, og_node *node)
{
    struct padding padding;
    if (strcmp(og_node_get_string(node, "mode", ""), "reflect") != 0 || !ogi_has_input(node, 0) ||
        !get_padding(run, node, &padding))
        return OG_OK;

    TRY(ogi_rewrite_begin(run, node));
    const char *value = og_node_input(node, 0);
    og_node *concat = NULL;
    for (size_t i = 0; i < padding.axes.count; i++) {
        int64_t axis = padding.axes.at[i];
        int64_t front = padding.pads.at[i];
        int64_t back = padding.pads.at[padding.axes.count + i];
        if (!front && !back)
            continue;
        concat =
            ogi_add_named_node(run, "Concat", NULL, 0, "%s_concat_%" PRId64, run->subject, axis);
        og_node_set_int(concat, "axis", axis);
        add_border(run, concat, value, axis, front, front);
        og_node_add_input(concat, value);
        add_border(run, concat, value, axis, -2, back);
        og_graph_place_node(run->graph, concat, node);
        ogi_rewrite_touch(run, concat);
        value = og_node_output(concat, 0);
    }
    ogi_take_over(run, node, concat);
    return ogi_rewrite_commit(run, "replaced by reversed Slices and Concat");
}

const struct og_pass ogi_pass_reflect_pad_to_slices = {
    .name = "reflect-pad-to-slices",
    .summary = "Replace a reflecting Pad by reversed border Slices and Concat",
    .flags = OG_PASS_EXACT,
    .group = "npu",
    .runs_by_default = true,
    .op_types = OP_TYPES("Pad"),
    .visit_node = visit,
};
