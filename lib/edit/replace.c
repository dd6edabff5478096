/* Putting one value or node in the place of another, and keeping the graph's outputs defined. */
#include "edit/rename.h"
#include "ir/graph.h"
#include "ir/names.h"
#include "ir/node.h"

/* Something outside the graph knows the value by its name. */
static bool keeps_its_name(const struct ogi_value *value)
{
    return ogi_value_mention(value, OGI_OUTPUTS) || ogi_training_uses(value);
}

/* Give the definition of `value` a new name, and with it only the ports of `follower`. */
static og_status set_definition_aside(struct ogi_value *value, const og_node *follower)
{
    if (!ogi_value_is_defined(value))
        return OG_OK;
    struct ogi_value *aside;
    TRY(ogi_new_value(value->graph, value->name, "", &aside));
    while (value->producers)
        TRY(ogi_port_set(value->producers, OG_AFTER, aside));
    for (struct ogi_mention *tensor; (tensor = ogi_value_mention(value, OGI_INITIALIZERS));)
        TRY(ogi_mention_set(tensor, aside));
    for (struct ogi_port *reader = value->readers, *next; reader; reader = next) {
        next = reader->next;
        if (reader->node == follower)
            TRY(ogi_move_reader(reader, aside));
    }
    return OG_OK;
}

/* An Identity, if one is needed, goes in front of `place`. */
static og_status replace_value(struct ogi_value *from, struct ogi_value *to, og_node *place)
{
    if (from == to)
        return OG_OK;
    og_node *producer = ogi_value_producer(to);
    if (!keeps_its_name(from))
        return ogi_move_readers(from, to, producer);
    if (ogi_value_mention(from, OGI_INPUTS))
        return ogi_fail(OG_ERROR_GRAPH,
                        "'%s' is both an input and an output, so it cannot be replaced",
                        from->name);
    TRY(set_definition_aside(from, producer));
    /* Inputs and outer values have no producer here, and a branch may not return those. */
    if (producer && !keeps_its_name(to)) {
        TRY(ogi_drop_value_info(to));
        return ogi_rename(to, from);
    }
    og_node *identity;
    TRY(ogi_append_node(from->graph, "Identity", "Identity", &identity));
    if (producer && place && producer->order >= place->order)
        place = (og_node *)producer->element.next;
    TRY(ogi_graph_place(identity, place));
    TRY(ogi_node_put_port(identity, OG_BEFORE, 0, to));
    return ogi_node_put_port(identity, OG_AFTER, 0, from);
}

static og_status replace_by_name(og_graph *graph, const char *from, const char *to)
{
    struct ogi_value *old;
    struct ogi_value *target;
    TRY(ogi_require_value(graph, from, &old));
    TRY(ogi_require_value(graph, to, &target));
    return replace_value(old, target, ogi_value_producer(old));
}

og_status og_graph_replace_value(og_graph *graph, const char *from, const char *to)
{
    return OGI_EDIT(graph, replace_by_name(graph, from, to));
}

static og_status bypass_node(og_graph *graph, og_node *node, size_t port)
{
    TRY(ogi_require_child(graph, node, true, "node"));
    TRY(ogi_require_port(node, OG_BEFORE, port));
    og_node *place = (og_node *)node->element.next;
    TRY(ogi_graph_unlink(node));
    for (size_t i = 0; i < node->port_count[OG_AFTER]; i++) {
        struct ogi_value *output = ogi_node_value(node, OG_AFTER, i);
        if (!output)
            continue;
        if (i > 0 && (output->readers || keeps_its_name(output)))
            return ogi_fail(OG_ERROR_GRAPH,
                            "node '%s' cannot be bypassed: its output '%s' is in use",
                            og_node_label(node), output->name);
        if (!keeps_its_name(output))
            TRY(ogi_drop_value_info(output));
    }
    struct ogi_value *output = ogi_node_value(node, OG_AFTER, 0);
    return output ? replace_value(output, ogi_node_value(node, OG_BEFORE, port), place) : OG_OK;
}

og_status og_graph_bypass_node(og_graph *graph, og_node *node, size_t port)
{
    return OGI_EDIT(graph, bypass_node(graph, node, port));
}

static og_status take_ports(og_node *heir, const og_node *node, og_side side)
{
    for (uint32_t i = 0; i < node->port_count[side]; i++)
        TRY(ogi_node_put_port(heir, side, i, node->ports[side][i].value));
    return OG_OK;
}

static og_status replace_node(og_graph *graph, og_node *node, og_node *replacement)
{
    TRY(ogi_require_child(graph, node, true, "node"));
    TRY(ogi_require_child(graph, replacement, false, "replacement"));
    if (node == replacement)
        return OG_OK;
    TRY(ogi_graph_place(replacement, node));
    TRY(ogi_graph_unlink(node));
    if (replacement->port_count[OG_BEFORE] == 0)
        TRY(take_ports(replacement, node, OG_BEFORE));
    return take_ports(replacement, node, OG_AFTER);
}

og_status og_graph_replace_node(og_graph *graph, og_node *node, og_node *replacement)
{
    return OGI_EDIT(graph, replace_node(graph, node, replacement));
}
