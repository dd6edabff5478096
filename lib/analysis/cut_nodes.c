/* Cutting by nodes: find the region's boundary values, and leave the rest to og_graph_extract(). */
#include "ir/graph.h"
#include "ir/node.h"

typedef VECTOR(const char *) name_vector;

struct cut {
    og_graph *graph;
    /* Marks for nodes. The one for a path replaces the first, and is never replaced. */
    uint32_t after_start;
    uint32_t on_path;
    uint32_t varies; /* it is not computed from constants alone */
    uint32_t listed; /* for values */
    VECTOR(og_node *) pending;
    name_vector inputs;
    name_vector outputs;
};

static og_status set_mark(struct cut *cut, og_node *node, uint32_t mark)
{
    if (node->mark == mark || node->mark == cut->on_path)
        return OG_OK;
    node->mark = mark;
    return VECTOR_PUSH(cut->pending, node);
}

static og_status spread_down(struct cut *cut, uint32_t mark)
{
    while (cut->pending.count) {
        const og_node *node = cut->pending.items[--cut->pending.count];
        for (size_t i = 0; i < node->port_count[OG_AFTER]; i++) {
            const struct ogi_value *value = ogi_node_value(node, OG_AFTER, i);
            for (struct ogi_port *port = value ? value->readers : NULL; port; port = port->next)
                TRY(set_mark(cut, port->node, mark));
        }
    }
    return OG_OK;
}

static bool comes_from(const struct ogi_value *value, uint32_t mark)
{
    return value && value->producers && ogi_value_producer(value)->mark == mark;
}

static og_status mark_paths_to(struct cut *cut, og_node *end)
{
    TRY(set_mark(cut, end, cut->on_path));
    while (cut->pending.count) {
        const og_node *node = cut->pending.items[--cut->pending.count];
        struct ogi_needs needs = {0};
        for (struct ogi_value *need; (need = ogi_next_need(node, &needs));)
            if (comes_from(need, cut->after_start))
                TRY(set_mark(cut, ogi_value_producer(need), cut->on_path));
    }
    return OG_OK;
}

static bool value_varies(const struct cut *cut, const struct ogi_value *value)
{
    if (value->producers)
        return comes_from(value, cut->varies);
    return !ogi_value_mention(value, OGI_INITIALIZERS) &&
           !og_graph_get_constant(cut->graph, value->name);
}

static bool is_random(const og_node *node)
{
    return strncmp(node->op_type, "Random", 6) == 0 || og_node_is(node, "Bernoulli") ||
           og_node_is(node, "Multinomial");
}

static og_status mark_what_varies(struct cut *cut)
{
    FOR_EACH (og_node, node, cut->graph->nodes.first) {
        struct ogi_needs needs = {0};
        bool varies = is_random(node);
        for (struct ogi_value *need; !varies && (need = ogi_next_need(node, &needs));)
            varies = value_varies(cut, need);
        if (varies)
            TRY(set_mark(cut, node, cut->varies));
    }
    return spread_down(cut, cut->varies);
}

static og_status list_once(struct cut *cut, name_vector *list, struct ogi_value *value)
{
    if (!value || value->mark == cut->listed)
        return OG_OK;
    value->mark = cut->listed;
    return VECTOR_PUSH(*list, value->name);
}

static og_status list_inputs(struct cut *cut)
{
    TRY(mark_what_varies(cut));
    TRY(VECTOR_RESERVE(cut->inputs, 1)); /* NULL would mean the graph's own inputs */
    FOR_EACH (og_node, node, cut->graph->nodes.first) {
        struct ogi_needs needs = {0};
        for (struct ogi_value *need;
             node->mark == cut->on_path && (need = ogi_next_need(node, &needs));)
            if (value_varies(cut, need))
                TRY(list_once(cut, &cut->inputs, need));
    }
    return OG_OK;
}

static og_status require_nodes(const struct cut *cut, og_node *const *nodes, size_t count,
                               const char *what)
{
    if (nodes && !count)
        return ogi_fail(OG_ERROR_ARGUMENT, "the list of %ss is empty", what);
    for (size_t i = 0; nodes && i < count; i++)
        TRY(ogi_require_child(cut->graph, nodes[i], true, what));
    return OG_OK;
}

static og_status end_at_node(struct cut *cut, og_node *end, bool has_starts)
{
    if (has_starts && end->mark != cut->after_start && end->mark != cut->on_path)
        return ogi_fail(OG_ERROR_GRAPH, "node '%s' does not come after any start node",
                        og_node_label(end));
    for (size_t port = 0; port < end->port_count[OG_AFTER]; port++)
        TRY(list_once(cut, &cut->outputs, ogi_node_value(end, OG_AFTER, port)));
    TRY(VECTOR_RESERVE(cut->outputs, 1));
    return mark_paths_to(cut, end);
}

static og_status end_at_outputs(struct cut *cut)
{
    FOR_EACH (struct ogi_mention, output, cut->graph->declarations[OG_OUTPUT].first) {
        if (comes_from(output->value, cut->after_start) ||
            comes_from(output->value, cut->on_path)) {
            TRY(list_once(cut, &cut->outputs, output->value));
            TRY(mark_paths_to(cut, ogi_value_producer(output->value)));
        }
    }
    return OG_OK;
}

static og_status find_boundary(struct cut *cut, og_node *const *starts, size_t start_count,
                               og_node *const *ends, size_t end_count)
{
    TRY(ogi_require(cut->graph, "the graph to extract from"));
    TRY(require_nodes(cut, starts, start_count, "start node"));
    TRY(require_nodes(cut, ends, end_count, "end node"));
    cut->after_start = ogi_new_mark(cut->graph->model);
    cut->on_path = ogi_new_mark(cut->graph->model);
    cut->varies = ogi_new_mark(cut->graph->model);
    cut->listed = ogi_new_mark(cut->graph->model);

    for (size_t i = 0; starts && i < start_count; i++)
        TRY(set_mark(cut, starts[i], cut->after_start));
    TRY(spread_down(cut, cut->after_start));
    for (size_t i = 0; ends && i < end_count; i++)
        TRY(end_at_node(cut, ends[i], starts != NULL));
    if (!starts)
        return OG_OK;
    if (!ends)
        TRY(end_at_outputs(cut));
    for (size_t i = 0; i < start_count; i++)
        if (starts[i]->mark != cut->on_path)
            return ogi_fail(OG_ERROR_GRAPH, "node '%s' does not lead to any %s",
                            og_node_label(starts[i]), ends ? "end node" : "output");
    return list_inputs(cut);
}

og_model *og_graph_extract_nodes(og_graph *graph, og_node *const *starts, size_t start_count,
                                 og_node *const *ends, size_t end_count)
{
    struct cut cut = {.graph = graph};
    og_model *model = NULL;
    if (find_boundary(&cut, starts, start_count, ends, end_count) == OG_OK)
        model = og_graph_extract(graph, cut.inputs.items, cut.inputs.count, cut.outputs.items,
                                 cut.outputs.count, 0);
    free((void *)cut.pending.items);
    free((void *)cut.inputs.items);
    free((void *)cut.outputs.items);
    return model;
}
