#include "edit/damage.h"

#include "edit/sort.h"
#include "ir/graph.h"
#include "ir/node.h"

og_status ogi_fail_undefined(const struct ogi_value *value)
{
    while (value->readers && ogi_port_is_capture(value->readers))
        value = ogi_captured_as(value->readers);
    if (!value->readers)
        return ogi_fail(OG_ERROR_GRAPH, "nothing produces '%s', an output of graph '%s'",
                        value->name, og_graph_name(value->graph));
    return ogi_fail(OG_ERROR_GRAPH, "node '%s' reads '%s', which nothing defines",
                    og_node_label(value->readers->node), value->name);
}

og_status ogi_fail_redefined(const struct ogi_value *value)
{
    const struct ogi_port *port = value->producers;
    if (port && port->next)
        return ogi_fail(OG_ERROR_GRAPH,
                        "'%s' is defined twice: nodes '%s' and '%s' both produce it", value->name,
                        og_node_label(port->next->node), og_node_label(port->node));
    if (port)
        return ogi_fail(OG_ERROR_GRAPH,
                        "'%s' is defined twice: node '%s' produces it, and it is an %s",
                        value->name, og_node_label(port->node),
                        ogi_value_mention(value, OGI_INPUTS) ? "input" : "initializer");
    return ogi_fail(OG_ERROR_GRAPH,
                    "'%s' is defined twice: it is listed twice as an input or initializer",
                    value->name);
}

static og_status found(struct ogi_value *value, uint8_t damage, bool is_existing)
{
    if (is_existing)
        value->damage |= damage;
    if (value->damage & damage)
        return OG_OK;
    return damage == OGI_WAS_UNDEFINED ? ogi_fail_undefined(value) : ogi_fail_redefined(value);
}

/* What a subgraph lacks it captures, so only the outermost graph can tell that it is undefined. */
static og_status check_use(struct ogi_value *value, bool is_existing)
{
    if (!value || value->graph->owner || ogi_value_is_defined(value))
        return OG_OK;
    return found(value, OGI_WAS_UNDEFINED, is_existing);
}

static og_status check_definition(struct ogi_value *value, bool is_existing)
{
    return value && ogi_value_is_redefined(value) ? found(value, OGI_WAS_REDEFINED, is_existing)
                                                  : OG_OK;
}

static og_status check_values(og_graph *graph, bool is_existing, bool *is_sorted)
{
    *is_sorted = true;
    FOR_EACH_OF_MANY (og_node, node, graph->nodes.first) {
        struct ogi_needs needs = {0};
        for (struct ogi_value *value; (value = ogi_next_need(node, &needs));) {
            if (!value->producers)
                TRY(check_use(value, is_existing));
            else if (value->producers->node->order >= node->order)
                *is_sorted = false;
        }
        for (uint32_t i = 0; i < node->port_count[OG_AFTER]; i++)
            TRY(check_definition(node->ports[OG_AFTER][i].value, is_existing));
    }
    FOR_EACH_OF_MANY (struct ogi_mention, initializer, graph->initializers.first)
        TRY(check_definition(initializer->value, is_existing));
    FOR_EACH (struct ogi_mention, input, graph->declarations[OG_INPUT].first)
        TRY(check_definition(input->value, is_existing));
    FOR_EACH (struct ogi_mention, output, graph->declarations[OG_OUTPUT].first)
        TRY(check_use(output->value, is_existing));
    return OG_OK;
}

static og_status note_cycle(og_node *node, struct ogi_value *value, void *context)
{
    (void)node, (void)context;
    value->damage |= OGI_WAS_CYCLIC;
    return OG_OK;
}

static og_status note_graph(og_graph *graph, void *context)
{
    bool is_sorted;
    graph->is_rewired = false;
    TRY(check_values(graph, true, &is_sorted));
    return is_sorted ? OG_OK : ogi_find_cycles(graph, note_cycle, context);
}

og_status ogi_note_existing_damage(og_model *model)
{
    return ogi_walk_model(model, note_graph, NULL);
}

struct readiness {
    bool check;
    bool sort;
};

static og_status allow_cycle(og_node *node, struct ogi_value *value, void *context)
{
    (void)node, (void)value, (void)context;
    return OG_OK;
}

static og_status refuse_new_cycle(og_node *node, struct ogi_value *value, void *context)
{
    return value->damage & OGI_WAS_CYCLIC ? OG_OK : ogi_refuse_cycle(node, value, context);
}

static og_status ready_nodes(og_graph *graph, const struct readiness *wanted)
{
    bool is_sorted = false;
    if (wanted->check)
        TRY(check_values(graph, false, &is_sorted));
    if (is_sorted)
        return OG_OK;
    if (wanted->sort)
        return ogi_sort_nodes(graph, wanted->check ? ogi_refuse_cycle : allow_cycle,
                              OGI_WAS_CYCLIC);
    return wanted->check ? ogi_find_cycles(graph, refuse_new_cycle, NULL) : OG_OK;
}

static og_status ready_graph(og_graph *graph, void *context)
{
    const struct readiness *wanted = context;
    if (graph->is_rewired)
        TRY(ready_nodes(graph, wanted));
    const og_graph *rewired = graph;
    while (rewired && !rewired->is_rewired)
        rewired = ogi_outer_graph(rewired);
    return rewired && wanted->sort ? ogi_rename_hiding_outputs(graph) : OG_OK;
}

og_status ogi_ready_to_save(og_model *model, bool check, bool sort)
{
    return ogi_walk_model(model, ready_graph, &(struct readiness){check, sort});
}
