#include "passes/precision/narrow.h"

enum {
    K = 1,
    INDICES = 1
};

static og_status needs_cast(og_node *node, bool *answer)
{
    og_graph *graph = og_node_graph(node);
    const char *indices = og_node_output(node, INDICES);
    *answer = og_graph_value_flags(graph, indices) & OG_VALUE_OUTPUT;
    if (!ogi_is_used(graph, indices))
        return OG_OK;
    og_node **readers = og_graph_get_next_nodes(graph, indices, NULL);
    if (!readers)
        return OG_ERROR_MEMORY;
    for (size_t i = 0; readers[i]; i++)
        *answer |= !og_node_is(readers[i], "Cast");
    og_free((void *)readers);
    return OG_OK;
}

static og_status visit(struct ogi_run *run, og_node *node)
{
    bool narrows_k =
        ogi_has_input(node, K) && ogi_facts_input(run->facts, node, K)->dtype != OG_INT32;
    bool casts_indices;
    TRY(needs_cast(node, &casts_indices));
    if ((!narrows_k && !casts_indices) || ogi_is_unused(node))
        return OG_OK;
    TRY(ogi_rewrite_begin(run, node));
    if (narrows_k)
        ogi_narrow_input(run, node, K, OG_INT32, "K");
    if (casts_indices)
        ogi_cast_output(run, node, INDICES, OG_INT64, "indices");
    return ogi_rewrite_commit(run, "TopK was readied for int32 counts and indices");
}

const struct og_pass ogi_pass_int32_topk = {
    .name = "int32-topk",
    .summary = "Give TopK an int32 K, and cast its indices, for compilers whose TopK is 32-bit",
    .flags = OG_PASS_NONSTANDARD,
    .group = "npu",
    .op_types = OP_TYPES("TopK"),
    .visit_node = visit,
    .once = true,
};
