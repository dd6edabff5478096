#include "rewrite/pass.h"

static og_status visit(struct ogi_run *run, og_node *node)
{
    og_graph *graph = og_node_graph(node);
    const char *value = og_node_output(node, 0);
    og_tensor *tensor = og_graph_get_constant(graph, value);
    if (!tensor || og_graph_get_prev_node(graph, value) != node ||
        !ogi_takes_initializer(graph, value))
        return OG_OK;

    TRY(ogi_rewrite_begin(run, node));
    og_graph_remove_node(graph, node);
    ogi_adopt_constant(run, value, og_graph_copy_initializer(graph, value, tensor));
    return ogi_rewrite_commit(run, "Constant became an initializer");
}

const struct og_pass ogi_pass_constants_to_initializers = {
    .name = "constants-to-initializers",
    .summary = "Turn Constant nodes into initializers",
    .flags = OG_PASS_SIMPLIFY | OG_PASS_EXACT,
    .group = "simplify",
    .runs_by_default = true,
    .op_types = OP_TYPES("Constant"),
    .visit_node = visit,
};
