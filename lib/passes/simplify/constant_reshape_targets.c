#include "passes/simplify/reshape.h"

bool ogi_reshape_leaves_open(struct ogi_run *run, const og_node *node, size_t axis)
{
    size_t count = 0;
    const ogi_dim *entries =
        og_node_is(node, "Reshape")
            ? ogi_fact_elements(run->facts, ogi_facts_input(run->facts, node, 1), &count)
            : NULL;
    return entries && axis < count && ogi_dim_is(entries[axis], -1);
}

bool ogi_find_reshape_target(struct ogi_run *run, const og_node *node, const struct ogi_fact *from,
                             struct ogi_ints *target)
{
    const struct ogi_fact *to = ogi_facts_output(run->facts, node, 0);
    if (to->rank < 0 || ogi_node_opset(node) < 5)
        return false;
    target->count = (size_t)to->rank;
    int open = -1;
    bool may_copy_zero = false;
    for (int axis = 0; axis < to->rank; axis++) {
        ogi_dim dim = to->dims[axis];
        if (ogi_dim_is_number(dim) && dim.number > 0) {
            target->at[axis] = dim.number;
        } else if (axis < from->rank && ogi_dim_equal(dim, from->dims[axis])) {
            target->at[axis] = 0;
            may_copy_zero |= ogi_dim_lowest(dim) < 1;
        } else if (open < 0) {
            target->at[axis] = -1;
            open = axis;
        } else {
            return false;
        }
    }
    return open < 0 || !may_copy_zero || ogi_reshape_leaves_open(run, node, (size_t)open);
}

/* Expand keeps a size where its target says 1. */
static bool find_expand_target(const struct ogi_fact *from, const struct ogi_fact *to,
                               struct ogi_ints *target)
{
    if (from->rank < 0 || to->rank < from->rank)
        return false;
    target->count = (size_t)to->rank;
    for (int axis = 0, own = from->rank - to->rank; axis < to->rank; axis++, own++) {
        if (ogi_dim_is_number(to->dims[axis]))
            target->at[axis] = to->dims[axis].number;
        else if (own >= 0 && ogi_dim_equal(to->dims[axis], from->dims[own]))
            target->at[axis] = 1;
        else
            return false;
    }
    return true;
}

static og_status visit(struct ogi_run *run, og_node *node)
{
    if (!ogi_has_input(node, 1) || og_node_constant(node, 1))
        return OG_OK;
    const struct ogi_fact *from = ogi_facts_input(run->facts, node, 0);
    struct ogi_ints target;
    if (og_node_is(node, "Reshape")
            ? !ogi_find_reshape_target(run, node, from, &target)
            : !find_expand_target(from, ogi_facts_output(run->facts, node, 0), &target))
        return OG_OK;

    TRY(ogi_rewrite_begin(run, node));
    og_node_remove_attr(node, "allowzero");
    ogi_set_operands(run, node, ARGS(INTS("shape", target.at, target.count)));
    return ogi_rewrite_commit(run, "%s got a constant target", og_node_op_type(node));
}

const struct og_pass ogi_pass_constant_reshape_targets = {
    .name = "constant-reshape-targets",
    .summary = "Replace the computed shape of a Reshape or Expand by a constant",
    .flags = OG_PASS_SIMPLIFY | OG_PASS_EXACT,
    .group = "simplify",
    .runs_by_default = true,
    .op_types = OP_TYPES("Reshape", "Expand"),
    .visit_node = visit,
    .enters_functions = true,
};
