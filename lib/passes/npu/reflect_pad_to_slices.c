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

/* The operands of a Concat: the axis, the data and the pieces of both borders. */
struct joining {
    og_operand operands[2 + 2 * MOST_ROWS];
    size_t count;
    int64_t axis;
    bool can_reverse;
};

/* Add the `count` rows of `value` from row `first` downwards. */
static void add_border(struct ogi_run *run, struct joining *joining, const char *value,
                       int64_t first, int64_t count)
{
    int64_t rows = joining->can_reverse ? count : 1;
    for (int64_t row = first; row > first - count; row -= rows) {
        const og_operand slice[] = {VALUE(value), INTEGER("starts", row),
                                    INTEGER("ends", rows == 1 ? row + 1 : row - rows),
                                    INTEGER("axes", joining->axis), INTEGER("steps", -1)};
        joining->operands[joining->count++] = VALUE(
            ogi_build_named(run, "Slice", slice, COUNT_OF(slice) - (rows == 1), "%s_%s_%" PRId64,
                            run->subject, first < 0 ? "back" : "front", joining->axis));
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
    for (size_t i = 0; i < padding.axes.count; i++) {
        int64_t axis = padding.axes.at[i];
        int64_t front = padding.pads.at[i];
        int64_t back = padding.pads.at[padding.axes.count + i];
        if (!front && !back)
            continue;
        struct joining joining = {{{.name = "axis", .ints = &axis}},
                                  1,
                                  axis,
                                  ogi_node_opset(node) >= FIRST_OPSET_WITH_STEPS};
        add_border(run, &joining, value, front, front);
        joining.operands[joining.count++] = VALUE(value);
        add_border(run, &joining, value, -2, back);
        value = ogi_build_named(run, "Concat", joining.operands, joining.count,
                                "%s_concat_%" PRId64, run->subject, axis);
    }
    ogi_put_results(run, node, &value, 1);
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
