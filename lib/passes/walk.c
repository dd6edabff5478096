#include "passes/walk.h"

#include "rewrite/pass.h"

static og_status visit_with_subgraphs(og_node *node, ogi_node_visitor visit, void *context)
{
    og_graph *subgraph = NULL;
    for (size_t index = 0; (subgraph = ogi_subgraph(node, index)); index++)
        TRY(ogi_visit_nodes(subgraph, visit, context));
    return visit(context, node);
}

og_status ogi_visit_nodes(og_graph *graph, ogi_node_visitor visit, void *context)
{
    og_node **nodes = og_graph_get_nodes(graph, NULL, NULL);
    og_status status = nodes ? OG_OK : OG_ERROR_MEMORY;
    for (og_node **next = nodes; status == OG_OK && *next; next++)
        if (!og_node_is_removed(*next))
            status = visit_with_subgraphs(*next, visit, context);
    og_free((void *)nodes);
    return status;
}

og_status ogi_visit_all_nodes(og_model *model, ogi_node_visitor visit, void *context)
{
    TRY(ogi_visit_nodes(og_model_graph(model), visit, context));
    for (size_t index = 0; index < og_model_function_count(model); index++)
        TRY(ogi_visit_nodes(og_model_function(model, index), visit, context));
    return OG_OK;
}
