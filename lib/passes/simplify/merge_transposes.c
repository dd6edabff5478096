#include "rewrite/pass.h"

static og_status visit(struct ogi_run *run, og_node *node)
{
    og_node *first = ogi_producer(node, 0, "Transpose");
    struct ogi_ints inner, perm;
    if (!ogi_has_input(first, 0) || !ogi_get_perm(run, first, &inner) ||
        !ogi_get_perm(run, node, &perm) || inner.count != perm.count)
        return OG_OK;
    for (size_t i = 0; i < perm.count; i++)
        perm.at[i] = inner.at[perm.at[i]];
    const char *source = og_node_input(first, 0);
    if (ogi_ints_count_up(&perm) && ogi_can_replace(node, source))
        return ogi_forward(run, node, source, "undoes the one before it");

    TRY(ogi_rewrite_begin(run, node));
    og_node_set_input(node, 0, source);
    if (perm.count)
        og_node_set_ints(node, "perm", perm.at, perm.count);
    return ogi_rewrite_commit(run, "merged with Transpose '%s'", og_node_label(first));
}

const struct og_pass ogi_pass_merge_transposes = {
    .name = "merge-transposes",
    .summary = "Merge consecutive Transpose nodes",
    .flags = OG_PASS_SIMPLIFY | OG_PASS_EXACT,
    .group = "simplify",
    .runs_by_default = true,
    .op_types = OP_TYPES("Transpose"),
    .visit_node = visit,
};
