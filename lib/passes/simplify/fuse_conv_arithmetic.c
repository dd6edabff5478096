#include "passes/simplify/conv_affine.h"

/* Whether broadcasting gives each channel one number, and leaves the shape alone. */
static bool is_per_channel(const og_tensor *operand, const struct ogi_conv_affine *affine)
{
    size_t rank = og_tensor_rank(operand);
    uint64_t count = og_tensor_count(operand);
    if (rank > affine->rank || count == 1)
        return rank <= affine->rank;
    return count == affine->channels && rank + 1 >= affine->rank &&
           (uint64_t)og_tensor_dims(operand)[rank + 1 - affine->rank] == count;
}

static og_status describe(const og_node *node, size_t index, struct ogi_conv_affine *affine)
{
    const og_tensor *operand = og_node_constant(node, 1 - index);
    if (!is_per_channel(operand, affine) ||
        og_tensor_dtype(operand) != og_tensor_dtype(og_node_constant(affine->conv, 1)))
        return ogi_no_result();
    bool subtracts = og_node_is(node, "Sub"), divides = og_node_is(node, "Div");
    double *values = divides || og_node_is(node, "Mul") ? affine->scale : affine->shift;
    size_t count = og_tensor_count(operand);
    TRY(og_tensor_read_doubles(operand, 0, values, count));
    for (size_t i = affine->channels; i-- > 0;) {
        double value = values[i % count];
        values[i] = divides ? 1 / value : subtracts ? -value : value;
    }
    return OG_OK;
}

static og_status visit(struct ogi_run *run, og_node *node)
{
    if (og_node_constant(node, 1))
        return ogi_fuse_into_conv(run, node, 0, describe);
    if (og_node_constant(node, 0) && ogi_node_is_one_of(node, OP_TYPES("Add", "Mul")))
        return ogi_fuse_into_conv(run, node, 1, describe);
    return OG_OK;
}

const struct og_pass ogi_pass_fuse_conv_arithmetic = {
    .name = "fuse-conv-arithmetic",
    .summary =
        "Fold an Add, Sub, Mul or Div by a constant per channel into the convolution before it",
    .flags = OG_PASS_SIMPLIFY | OG_PASS_EXACT,
    .group = "simplify",
    .runs_by_default = true,
    .op_types = OP_TYPES("Add", "Sub", "Mul", "Div"),
    .visit_node = visit,
    .enters_functions = true,
};
