#include "rewrite/pass.h"

/* Whatever the size of the axis. Backwards, a start before the front is clamped to the first. */
static bool slices_nothing(struct ogi_run *run, const og_node *node, int64_t axis)
{
    struct ogi_slice slice;
    if (!node || !ogi_get_slice(run, node, &slice))
        return false;
    for (size_t i = 0; i < slice.axes.count; i++)
        if (slice.axes.at[i] == axis && slice.starts.at[i] == slice.ends.at[i])
            return slice.steps.at[i] > 0 ||
                   (slice.starts.at[i] >= 0 && slice.starts.at[i] < INT32_MAX);
    return false;
}

static bool is_empty_operand(struct ogi_run *run, const og_node *concat, size_t index)
{
    const struct ogi_fact *fact = ogi_facts_input(run->facts, concat, index);
    int64_t axis = og_node_get_int(concat, "axis", 1);
    if (!ogi_normalize_axes(&axis, 1, fact->rank))
        return false;
    return (axis < fact->rank && ogi_dim_is(fact->dims[axis], 0)) ||
           slices_nothing(run, ogi_producer(concat, index, "Slice"), axis);
}

og_status ogi_drop_empty_operands(struct ogi_run *run, og_node *concat)
{
    size_t count = og_node_input_count(concat), kept = 0;
    const char **operands = (const char **)ogi_malloc(count, sizeof *operands);
    if (!operands)
        return OG_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        if (!is_empty_operand(run, concat, i) || (!kept && i + 1 == count))
            operands[kept++] = og_node_input(concat, i);
    }
    og_status status = OG_OK;
    if (kept < count && (status = ogi_rewrite_begin(run, concat)) == OG_OK) {
        ogi_set_inputs(concat, operands, kept);
        status = ogi_rewrite_commit(run, "Concat lost its empty operands");
    }
    free((void *)operands);
    return status;
}

static og_status visit(struct ogi_run *run, og_node *concat)
{
    size_t count = og_node_input_count(concat);
    TRY(ogi_drop_empty_operands(run, concat));
    if (og_node_is_removed(concat) || count == 1 || og_node_input_count(concat) > 1)
        return OG_OK;
    return ogi_forward(run, concat, og_node_input(concat, 0),
                       "had one operand left, and was removed");
}

const struct og_pass ogi_pass_drop_empty_slices = {
    .name = "drop-empty-slices",
    .summary = "Remove the operands of a Concat that are empty along its axis",
    .flags = OG_PASS_EXACT,
    .group = "npu",
    .runs_by_default = true,
    .op_types = OP_TYPES("Concat"),
    .visit_node = visit,
};
