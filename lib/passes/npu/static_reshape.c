/*
 * A 0 in a target copies the size at the same axis. Where a symbolic size moves to another axis,
 * unit axes put before or after the Reshape line the two up.
 */
#include "passes/simplify/reshape.h"

struct alignment {
    struct ogi_ints target;
    struct ogi_ints unsqueeze; /* of the input */
    struct ogi_ints squeeze;   /* of the result */
};

static void append(struct ogi_ints *list, int64_t value)
{
    list->at[list->count++] = value;
}

static int find_axis(const struct ogi_fact *fact, int first, ogi_dim dim)
{
    for (int axis = first; axis < fact->rank; axis++)
        if (ogi_dim_equal(fact->dims[axis], dim))
            return axis;
    return -1;
}

static void line_up(struct alignment *alignment, size_t input_axis)
{
    while (input_axis + alignment->unsqueeze.count < alignment->target.count)
        append(&alignment->unsqueeze, (int64_t)(input_axis + alignment->unsqueeze.count));
    while (input_axis + alignment->unsqueeze.count > alignment->target.count) {
        append(&alignment->squeeze, (int64_t)alignment->target.count);
        append(&alignment->target, 1);
    }
}

static bool find_alignment(struct ogi_run *run, const og_node *node, struct alignment *alignment)
{
    const struct ogi_fact *from = ogi_facts_input(run->facts, node, 0);
    const struct ogi_fact *to = ogi_facts_output(run->facts, node, 0);
    if (from->rank < 0 || to->rank < 0 || from->rank + to->rank > OGI_MAX_RANK)
        return false;
    int open = -1;
    for (int axis = 0, next = 0; axis < to->rank; axis++) {
        ogi_dim dim = to->dims[axis];
        int source = find_axis(from, next, dim);
        if (ogi_dim_is_number(dim) && dim.number > 0) {
            append(&alignment->target, dim.number);
        } else if (source >= 0) {
            line_up(alignment, (size_t)source);
            append(&alignment->target, 0);
            next = source + 1;
        } else if (open < 0) {
            append(&alignment->target, -1);
            open = axis;
        } else {
            return false;
        }
    }
    return open < 0 || ogi_reshape_leaves_open(run, node, (size_t)open);
}

static const char *add_target(struct ogi_run *run, const struct ogi_ints *target)
{
    const char *subject = run->subject;
    run->subject = "Shape_for";
    const char *name = ogi_add_ints(run, subject, target->at, target->count);
    run->subject = subject;
    return name;
}

static og_status visit(struct ogi_run *run, og_node *node)
{
    if (!ogi_has_input(node, 1) || og_node_constant(node, 1) || ogi_is_unused(node))
        return OG_OK;
    struct alignment alignment = {0};
    if (!ogi_find_reshape_target(run, node, ogi_facts_input(run->facts, node, 0),
                                 &alignment.target)) {
        alignment.target.count = 0;
        if (!find_alignment(run, node, &alignment))
            return OG_OK;
    }

    TRY(ogi_rewrite_begin(run, node));
    const char *value = og_node_input(node, 0);
    if (alignment.unsqueeze.count)
        value = ogi_build(
            run, NULL, "Unsqueeze",
            ARGS(VALUE(value), INTS("axes", alignment.unsqueeze.at, alignment.unsqueeze.count)));
    const char *target = add_target(run, &alignment.target);
    if (alignment.squeeze.count) {
        value = ogi_build(run, NULL, "Reshape", ARGS(VALUE(value), VALUE(target)));
        value = ogi_build(
            run, NULL, "Squeeze",
            ARGS(VALUE(value), INTS("axes", alignment.squeeze.at, alignment.squeeze.count)));
        ogi_put_results(run, node, &value, 1);
    } else {
        og_node_remove_attr(node, "allowzero");
        ogi_set_inputs(node, INPUTS(value, target));
    }
    return ogi_rewrite_commit(run, "Reshape got a constant target");
}

const struct og_pass ogi_pass_static_reshape = {
    .name = "static-reshape",
    .summary = "Give a Reshape a constant target, even where that takes an Unsqueeze or Squeeze",
    .flags = OG_PASS_EXACT,
    .group = "npu",
    .runs_by_default = true,
    .op_types = OP_TYPES("Reshape"),
    .visit_node = visit,
};
