/* Finding nodes and values. Nothing here edits. */
#include "ir/graph.h"
#include "ir/order.h"

static void *finish_list(void *list, size_t length, size_t *count)
{
    if (count)
        *count = list ? length : 0;
    return list;
}

static void *no_list(size_t *count, const char *call)
{
    ogi_set_error(OG_ERROR_ARGUMENT, "%s was given NULL", call);
    return finish_list(NULL, 0, count);
}

size_t og_graph_node_count(const og_graph *graph)
{
    return graph ? graph->nodes.count : 0;
}

/* Operators are interned, so nodes are compared with this by address. */
static const char *known_operator(const og_model *model, const char *op_type)
{
    uint32_t hash = ogi_hash(model->seed, op_type, strlen(op_type));
    return ogi_table_find(&model->texts, hash, op_type, 0);
}

og_node **og_graph_get_nodes(og_graph *graph, const char *op_type, size_t *count)
{
    if (!graph)
        return no_list(count, __func__);
    const char *wanted = op_type ? known_operator(graph->model, op_type) : NULL;
    VECTOR(og_node *) list = {0};
    og_status status = VECTOR_RESERVE(list, op_type ? 1 : graph->nodes.count + 1);
    FOR_EACH_OF_MANY (og_node, node, graph->nodes.first)
        if (status == OG_OK && (!op_type || node->op_type == wanted))
            status = VECTOR_PUSH(list, node);
    if (status != OG_OK || VECTOR_PUSH(list, NULL) != OG_OK) {
        free(list.items);
        return finish_list(NULL, 0, count);
    }
    return finish_list(list.items, list.count - 1, count);
}

og_node *og_graph_get_nth_node(og_graph *graph, const char *op_type, int64_t n)
{
    if (!graph || graph->nodes.count == 0)
        return NULL;
    size_t skip = n < 0 ? (size_t) - (n + 1) : (size_t)n;
    if (skip >= graph->nodes.count)
        return NULL;
    if (!op_type)
        return ogi_list_at(graph->model, &graph->nodes,
                           n < 0 ? graph->nodes.count - 1 - skip : skip);

    const char *wanted = known_operator(graph->model, op_type);
    struct ogi_element *at = n < 0 ? graph->nodes.first->prev : graph->nodes.first;
    for (size_t left = graph->nodes.count; left > 0; left--, at = n < 0 ? at->prev : at->next)
        if (((og_node *)at)->op_type == wanted && skip-- == 0)
            return (og_node *)at;
    return NULL;
}

og_node *og_graph_get_prev_node(og_graph *graph, const char *value)
{
    return ogi_value_producer(ogi_value_resolve(graph, value));
}

og_node **og_graph_get_next_nodes(og_graph *graph, const char *value, size_t *count)
{
    if (!graph || !value)
        return no_list(count, __func__);
    const struct ogi_value *found = ogi_value_find(graph, value);
    const struct ogi_port *first = found ? found->readers : NULL;
    size_t length = 0;
    for (const struct ogi_port *port = first; port; port = port->next)
        length++;
    og_node **list = ogi_malloc(length + 1, sizeof(og_node *));
    if (list) {
        size_t i = length;
        for (const struct ogi_port *port = first; port; port = port->next)
            list[--i] = port->node;
        length = ogi_sort_by_position(list, length);
        list[length] = NULL;
    }
    return finish_list(list, length, count);
}

og_node *og_graph_get_only_reader(og_graph *graph, const char *value)
{
    const struct ogi_value *found = ogi_value_find(graph, value);
    if (!found || !found->readers || ogi_value_mention(found, OGI_OUTPUTS))
        return NULL;
    for (const struct ogi_port *port = found->readers; port; port = port->next)
        if (port->node != found->readers->node)
            return NULL;
    return found->readers->node;
}

uint32_t og_graph_value_flags(og_graph *graph, const char *value)
{
    const struct ogi_value *found = ogi_value_find(graph, value);
    uint32_t flags = ogi_value_flags(found);
    if (graph && !(flags & OG_VALUE_DEFINED) && ogi_value_resolve(ogi_outer_graph(graph), value))
        flags |= OG_VALUE_OUTER;
    if (flags && found && ogi_training_uses(found))
        flags |= OG_VALUE_ANNOTATED;
    return flags;
}

const char **og_graph_get_captures(og_graph *graph, size_t *count)
{
    if (!graph)
        return no_list(count, __func__);
    size_t length = 0;
    for (const struct ogi_capture *capture = graph->captures; capture; capture = capture->next)
        length += ogi_value_is_free(ogi_captured_as(&capture->port));
    const char **list = ogi_calloc(length + 1, sizeof *list);
    size_t i = length;
    for (const struct ogi_capture *capture = graph->captures; list && capture;
         capture = capture->next)
        if (ogi_value_is_free(ogi_captured_as(&capture->port)))
            list[--i] = ogi_captured_as(&capture->port)->name;
    return finish_list(list, length, count);
}

size_t og_graph_initializer_count(const og_graph *graph)
{
    return graph ? graph->initializers.count : 0;
}

og_tensor *og_graph_initializer(og_graph *graph, size_t index)
{
    return graph ? ogi_list_at(graph->model, &graph->initializers, index) : NULL;
}

og_tensor *og_graph_get_initializer(og_graph *graph, const char *name)
{
    return ogi_value_mention(ogi_value_find(graph, name), OGI_INITIALIZERS);
}
