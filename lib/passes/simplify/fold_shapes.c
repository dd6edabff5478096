/* Inference follows small integer tensors, so it knows many that no constant input explains. */
#include "rewrite/pass.h"

#include "weights/array.h"

static og_status visit(struct ogi_run *run, og_node *node)
{
    const struct ogi_fact *fact = ogi_facts_output(run->facts, node, 0);
    int64_t values[OGI_MAX_FOLLOWED], dims[OGI_MAX_RANK];
    size_t count;
    if (og_node_output_count(node) != 1 || og_node_is(node, "Constant") ||
        !ogi_fact_ints(run->facts, fact, values, &count) || !ogi_fact_static_shape(fact, dims) ||
        !ogi_dtype_is_plain(fact->dtype) || ogi_can_evaluate(node))
        return OG_OK;

    struct ogi_array array = {0};
    og_status status = ogi_array_of_ints(&array, fact->dtype, dims, (size_t)fact->rank, values);
    if (status == OG_OK)
        status = ogi_rewrite_begin(run, node);
    if (status == OG_OK) {
        ogi_fold_node(run, node, &array);
        status = ogi_rewrite_commit(run, "%s follows from known shapes, and became a constant",
                                    og_node_op_type(node));
    }
    ogi_array_release(&array);
    return status;
}

const struct og_pass ogi_pass_fold_shapes = {
    .name = "fold-shapes",
    .summary = "Replace what is computed from known dimensions by a constant",
    .flags = OG_PASS_SIMPLIFY | OG_PASS_EXACT,
    .group = "simplify",
    .runs_by_default = true,
    .visit_node = visit,
    .enters_functions = true,
};
