/* Visiting subgraphs. The recursion is as deep as their nesting, which is limited. */
#include "ir/attr.h"
#include "ir/graph.h"

/* The first subgraph in this attribute or a later one. */
static og_graph *subgraph_from(const struct ogi_element *attrs)
{
    FOR_EACH (const og_attr, attr, attrs)
        if (ogi_attr_holds_graphs(attr) && attr->items)
            return (og_graph *)attr->items;
    return NULL;
}

og_graph *ogi_first_subgraph(const og_node *node)
{
    return node && ogi_node_graph(node)->has_subgraphs ? subgraph_from(node->attrs) : NULL;
}

og_graph *ogi_next_subgraph(const og_graph *subgraph)
{
    const struct ogi_element *element = &subgraph->element;
    return element->next ? (og_graph *)element->next : subgraph_from(element->parent->next);
}

struct ogi_value *ogi_next_capture(const og_node *node, struct ogi_needs *needs)
{
    for (;;) {
        while (needs->capture) {
            struct ogi_value *value = needs->capture->port.value;
            needs->capture = needs->capture->next;
            if (value)
                return value;
        }
        const og_graph *graph =
            needs->subgraph ? ogi_next_subgraph(needs->subgraph) : ogi_first_subgraph(node);
        if (!graph)
            return NULL;
        needs->subgraph = graph;
        needs->capture = graph->captures;
    }
}

og_status ogi_walk_graph(og_graph *graph, ogi_graph_fn *visit, void *context)
{
    TRY(visit(graph, context));
    if (!graph->has_subgraphs)
        return OG_OK;
    FOR_EACH (og_node, node, graph->nodes.first)
        FOR_EACH_SUBGRAPH (inner, node)
            TRY(ogi_walk_graph(inner, visit, context));
    return OG_OK;
}

og_status ogi_walk_model(og_model *model, ogi_graph_fn *visit, void *context)
{
    TRY(ogi_walk_graph(og_model_graph(model), visit, context));
    FOR_EACH (og_graph, function, model->functions.first)
        TRY(ogi_walk_graph(function, visit, context));
    return OG_OK;
}

typedef VECTOR(og_graph *) graph_list;

static og_status list_graphs(og_model *model, graph_list *graphs)
{
    TRY(ogi_require(model, "the model"));
    TRY(VECTOR_PUSH(*graphs, og_model_graph(model)));
    FOR_EACH (og_graph, function, model->functions.first)
        TRY(VECTOR_PUSH(*graphs, function));
    for (size_t next = 0; next < graphs->count; next++) {
        const og_graph *graph = graphs->items[next];
        FOR_EACH (og_node, node, graph->has_subgraphs ? graph->nodes.first : NULL)
            FOR_EACH_SUBGRAPH (inner, node)
                TRY(VECTOR_PUSH(*graphs, inner));
    }
    return VECTOR_PUSH(*graphs, NULL);
}

og_graph **og_model_get_graphs(og_model *model, size_t *count)
{
    graph_list graphs = {0};
    og_status status = list_graphs(model, &graphs);
    if (count)
        *count = status == OG_OK ? graphs.count - 1 : 0;
    if (status == OG_OK)
        return graphs.items;
    free((void *)graphs.items);
    return NULL;
}

static og_status visit_with_subgraphs(og_node *node, ogi_node_fn *visit, void *context)
{
    FOR_EACH_SUBGRAPH (subgraph, node)
        TRY(ogi_visit_nodes(subgraph, visit, context));
    return visit(context, node);
}

og_status ogi_visit_nodes(og_graph *graph, ogi_node_fn *visit, void *context)
{
    og_node **nodes = og_graph_get_nodes(graph, NULL, NULL);
    og_status status = nodes ? OG_OK : OG_ERROR_MEMORY;
    for (og_node **next = nodes; status == OG_OK && *next; next++)
        if (!og_node_is_removed(*next))
            status = visit_with_subgraphs(*next, visit, context);
    og_free((void *)nodes);
    return status;
}

og_status ogi_visit_all_nodes(og_model *model, ogi_node_fn *visit, void *context)
{
    TRY(ogi_visit_nodes(og_model_graph(model), visit, context));
    for (size_t index = 0; index < og_model_function_count(model); index++)
        TRY(ogi_visit_nodes(og_model_function(model, index), visit, context));
    return OG_OK;
}
