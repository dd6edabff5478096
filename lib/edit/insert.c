/* Splicing a node into a graph. */
#include "edit/rename.h"
#include "ir/graph.h"
#include "ir/names.h"
#include "ir/node.h"

static og_status admit(og_graph *graph, og_node *node)
{
    TRY(ogi_require_child(graph, node, false, "node"));
    return ogi_is_listed(node) ? OG_OK : ogi_graph_place(node, NULL);
}

static og_status wire(og_node *node, struct ogi_value *input, struct ogi_value *output)
{
    TRY(ogi_node_put_port(node, OG_BEFORE, 0, input));
    return ogi_node_put_port(node, OG_AFTER, 0, output);
}

static og_status insert_before(struct ogi_port *port, og_node *node)
{
    struct ogi_value *output;
    TRY(ogi_new_node_value(node, "_output", &output));
    TRY(wire(node, port->value, output));
    return ogi_port_set(port, OG_BEFORE, output);
}

/* The new node may change the type, so what was declared goes with the anchor's output. */
static og_status pass_on_type(struct ogi_value *from, struct ogi_value *to)
{
    struct ogi_mention *value_info = ogi_value_mention(from, OGI_VALUE_INFO);
    if (value_info)
        return ogi_mention_set(value_info, to);
    const og_type *type = ogi_value_type(from);
    og_type *declaration;
    if (!type)
        return OG_OK;
    TRY(ogi_declare(to->graph, OG_VALUE_INFO, to, &declaration));
    return og_type_assign(declaration, type);
}

static og_status insert_after(struct ogi_port *port, og_node *node)
{
    struct ogi_value *value = port->value;
    struct ogi_value *input;
    TRY(ogi_new_node_value(node, "_input", &input));
    TRY(ogi_port_set(port, OG_AFTER, input));
    TRY(pass_on_type(value, input));
    TRY(wire(node, input, value));
    /* Further inputs that read the value mean the anchor's result, not the node's own. */
    for (uint32_t i = 1; i < node->port_count[OG_BEFORE]; i++)
        if (node->ports[OG_BEFORE][i].value == value)
            TRY(ogi_port_set(&node->ports[OG_BEFORE][i], OG_BEFORE, input));
    return OG_OK;
}

static og_status insert_node(og_graph *graph, og_node *anchor, size_t port, og_side side,
                             og_node *node)
{
    TRY(ogi_require_child(graph, anchor, true, "anchor"));
    TRY(admit(graph, node));
    if (side != OG_BEFORE && side != OG_AFTER)
        return ogi_fail(OG_ERROR_ARGUMENT, "the side must be OG_BEFORE or OG_AFTER");
    if (node == anchor)
        return ogi_fail(OG_ERROR_ARGUMENT, "node '%s' cannot be its own anchor",
                        og_node_label(node));
    TRY(ogi_require_port(anchor, side, port));
    return side == OG_BEFORE ? insert_before(&anchor->ports[side][port], node)
                             : insert_after(&anchor->ports[side][port], node);
}

og_status og_graph_insert_node(og_graph *graph, og_node *anchor, size_t port, og_side side,
                               og_node *node)
{
    return OGI_EDIT(graph, insert_node(graph, anchor, port, side, node));
}

static og_status insert_on_value(og_graph *graph, const char *name, og_node *node)
{
    struct ogi_value *value;
    TRY(ogi_require_value(graph, name, &value));
    TRY(admit(graph, node));
    og_node *producer = ogi_value_producer(value);
    for (size_t i = 0; i < og_node_output_count(producer); i++)
        if (ogi_node_value(producer, OG_AFTER, i) == value)
            return insert_node(graph, producer, i, OG_AFTER, node);
    struct ogi_value *output;
    TRY(ogi_new_node_value(node, "_output", &output));
    TRY(ogi_move_readers(value, output, node));
    return wire(node, value, output);
}

og_status og_graph_insert_on_value(og_graph *graph, const char *value, og_node *node)
{
    return OGI_EDIT(graph, insert_on_value(graph, value, node));
}
