#include "rewrite/pass.h"

/* The commit removes the node, and then whatever only it needed. */
static og_status visit_node(struct ogi_run *run, og_node *node)
{
    if (!ogi_is_unused(node))
        return OG_OK;
    TRY(ogi_rewrite_begin(run, node));
    og_graph_remove_node(run->graph, node);
    return ogi_rewrite_commit(run, "%s removed, as nothing uses it", og_node_op_type(node));
}

static og_status visit_graph(struct ogi_run *run, og_graph *graph)
{
    VECTOR(const char *) unused = {0};
    og_status status = OG_OK;
    for (size_t i = 0; status == OG_OK && i < og_graph_initializer_count(graph); i++) {
        const char *name = og_tensor_name(og_graph_initializer(graph, i));
        if (!ogi_is_used(graph, name) && ogi_is_removable_initializer(graph, name))
            status = VECTOR_PUSH(unused, name);
    }
    for (size_t i = 0; status == OG_OK && i < unused.count; i++) {
        status = ogi_rewrite_begin_in(run, graph, unused.items[i]);
        if (status == OG_OK) {
            ogi_rewrite_loosen(run, graph, unused.items[i]);
            status = ogi_rewrite_commit(run, "initializer removed, as nothing uses it");
        }
    }
    free((void *)unused.items);
    return status;
}

static og_status visit_model(struct ogi_run *run)
{
    size_t count = og_model_function_count(run->model);
    if (!count)
        return OG_OK;
    TRY(ogi_rewrite_begin_in(run, og_model_graph(run->model), ""));
    ogi_rewrite_check(run, og_model_prune_functions(run->model));
    count -= og_model_function_count(run->model);
    if (!count)
        return ogi_rewrite_abandon(run);
    return ogi_rewrite_commit(run, "functions that nothing calls removed: %zu", count);
}

const struct og_pass ogi_pass_remove_dead_code = {
    .name = "remove-dead-code",
    .summary = "Remove the nodes, initializers and functions that no output needs",
    .flags = OG_PASS_SIMPLIFY | OG_PASS_EXACT,
    .group = "simplify",
    .runs_by_default = true,
    .visit_model = visit_model,
    .visit_node = visit_node,
    .visit_graph = visit_graph,
    .enters_functions = true,
};
