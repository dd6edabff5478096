#include "ir/node.h"

#include "ir/names.h"

static const char *const SIDE_NAMES[] = {"input", "output"};

og_graph *og_node_graph(const og_node *node)
{
    return node ? ogi_node_graph(node) : NULL;
}

bool og_node_is_removed(const og_node *node)
{
    return node && !ogi_is_listed(node);
}

const char *og_node_name(const og_node *node)
{
    if (!node)
        return NULL;
    return node->label ? node->label->text : "";
}

const char *og_node_label(const og_node *node)
{
    if (!node || node->label)
        return og_node_name(node);
    for (uint32_t i = 0; i < node->port_count[OG_AFTER]; i++)
        if (node->ports[OG_AFTER][i].value)
            return node->ports[OG_AFTER][i].value->name;
    return node->op_type;
}

static og_status set_name(og_node *node, const char *name)
{
    if (strcmp(og_node_name(node), name) == 0)
        return OG_OK;
    og_graph *graph = ogi_node_graph(node);
    struct ogi_label *label;
    TRY(ogi_index_labels(graph));
    TRY(ogi_label_new(graph->model, name, strlen(name), &label));
    if (ogi_is_listed(node))
        TRY(ogi_label_leave(node));
    TRY_SET(graph->model, node->label, label);
    if (ogi_is_listed(node))
        TRY(ogi_label_enter(node));
    return ogi_touch(node, OGI_NAME);
}

og_status og_node_set_name(og_node *node, const char *name)
{
    return OGI_EDIT(node, set_name(node, ogi_text(name)));
}

const char *og_node_op_type(const og_node *node)
{
    return node ? node->op_type : NULL;
}

static og_status set_op_type(og_node *node, const char *op_type)
{
    TRY(ogi_require_name(op_type, "the operator"));
    og_model *model = ogi_model_of(node);
    const char *interned = ogi_intern(model, op_type, strlen(op_type));
    if (!interned)
        return OG_ERROR_MEMORY;
    TRY_SET(model, node->op_type, interned);
    return ogi_touch(node, OGI_CONTENT);
}

og_status og_node_set_op_type(og_node *node, const char *op_type)
{
    return OGI_EDIT(node, set_op_type(node, op_type));
}

bool ogi_is_default_domain(const char *domain)
{
    return !domain || !*domain || strcmp(domain, "ai.onnx") == 0;
}

bool ogi_same_domain(const char *a, const char *b)
{
    return ogi_is_default_domain(a) ? ogi_is_default_domain(b) : b && strcmp(a, b) == 0;
}

bool og_node_is(const og_node *node, const char *op_type)
{
    return node && op_type && strcmp(node->op_type, op_type) == 0 &&
           ogi_is_default_domain(ogi_extras(node)->domain);
}

const char *og_node_domain(const og_node *node)
{
    return node ? ogi_text(ogi_extras(node)->domain) : NULL;
}

og_status og_node_set_domain(og_node *node, const char *domain)
{
    return OGI_EDIT(node, ogi_set_extra(node, OGI_DOMAIN, domain, domain));
}

const char *og_node_overload(const og_node *node)
{
    return node ? ogi_text(ogi_extras(node)->overload) : NULL;
}

og_status og_node_set_overload(og_node *node, const char *overload)
{
    return OGI_EDIT(node, ogi_set_extra(node, OGI_OVERLOAD, overload, overload));
}

og_status ogi_node_link_ports(og_node *node, og_side side)
{
    for (uint32_t i = 0; i < node->port_count[side]; i++)
        TRY(ogi_port_link(&node->ports[side][i], side));
    return OG_OK;
}

og_status ogi_node_unlink_ports(og_node *node, og_side side)
{
    for (uint32_t i = 0; i < node->port_count[side]; i++)
        TRY(ogi_port_unlink(&node->ports[side][i], side));
    return OG_OK;
}

static struct ogi_port *new_ports(og_node *node, size_t count)
{
    struct ogi_port *ports =
        ogi_arena_array(&ogi_node_graph(node)->model->arena, count, sizeof *ports);
    for (size_t i = 0; ports && i < count; i++)
        ports[i].node = node;
    return ports;
}

og_status ogi_node_make_ports(og_node *node, og_side side, size_t count)
{
    if (count && !(node->ports[side] = new_ports(node, count)))
        return OG_ERROR_MEMORY;
    node->port_count[side] = (uint32_t)count;
    return OG_OK;
}

og_status ogi_node_reserve_ports(og_node *node, og_side side, size_t more)
{
    size_t count = node->port_count[side];
    uint8_t room = node->port_room[side];
    if (more <= (room ? ((size_t)1 << (room - 1)) - count : 0))
        return OG_OK;
    if (more > INT32_MAX - count)
        return ogi_fail(OG_ERROR_LIMIT, "node '%s' has too many ports", og_node_label(node));
    room = 1;
    while ((size_t)1 << (room - 1) < count + more)
        room++;
    og_model *model = ogi_model_of(node);
    struct ogi_port *ports = new_ports(node, (size_t)1 << (room - 1));
    if (!ports)
        return OG_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++)
        ports[i].value = node->ports[side][i].value;

    if (ogi_is_listed(node))
        TRY(ogi_node_unlink_ports(node, side));
    TRY_SET(model, node->ports[side], ports);
    TRY_SET(model, node->port_room[side], room);
    return ogi_is_listed(node) ? ogi_node_link_ports(node, side) : OG_OK;
}

static og_status touch_ports(og_node *node, og_side side)
{
    return ogi_touch(node, side == OG_BEFORE ? OGI_INPUTS : OGI_OUTPUTS);
}

static og_status repoint(struct ogi_port *port, og_side side, struct ogi_value *value)
{
    if (port->value == value)
        return OG_OK;
    bool is_linked = ogi_is_listed(port->node);
    if (is_linked)
        TRY(ogi_port_unlink(port, side));
    TRY_SET(ogi_model_of(port->node), port->value, value);
    if (is_linked)
        TRY(ogi_port_link(port, side));
    return touch_ports(port->node, side);
}

static bool has_port(const og_node *node, const struct ogi_value *value)
{
    for (og_side side = OG_BEFORE; side <= OG_AFTER; side++)
        for (uint32_t i = 0; i < node->port_count[side]; i++)
            if (node->ports[side][i].value == value)
                return true;
    return false;
}

/* A sharding spec names one of its node's ports, so it follows when the port does. */
static og_status rename_shardings(og_node *node, const struct ogi_value *from, const char *to)
{
    FOR_EACH (struct ogi_record, configuration, ogi_extras(node)->children)
        FOR_EACH (struct ogi_record, sharding, ogi_extras(configuration)->children)
            if (strcmp(ogi_text(sharding->key), from->name) == 0 && !has_port(node, from))
                TRY(ogi_set_text(sharding, OGI_NAME, &sharding->key, to));
    return OG_OK;
}

og_status ogi_port_set(struct ogi_port *port, og_side side, struct ogi_value *value)
{
    const struct ogi_value *old = port->value;
    TRY(repoint(port, side, value));
    return old && value ? rename_shardings(port->node, old, value->name) : OG_OK;
}

static og_status add_omitted_port(og_node *node, og_side side)
{
    og_model *model = ogi_model_of(node);
    TRY(ogi_node_reserve_ports(node, side, 1));
    TRY_SET(model, node->port_count[side], node->port_count[side] + 1);
    return touch_ports(node, side);
}

og_status ogi_node_put_port(og_node *node, og_side side, size_t index, struct ogi_value *value)
{
    while (node->port_count[side] <= index)
        TRY(add_omitted_port(node, side));
    return ogi_port_set(&node->ports[side][index], side, value);
}

static og_status no_such_port(const og_node *node, og_side side, size_t index)
{
    return ogi_fail(OG_ERROR_ARGUMENT, "node '%s' has no %s %zu", og_node_label(node),
                    SIDE_NAMES[side], index);
}

og_status ogi_require_port(const og_node *node, og_side side, size_t index)
{
    return ogi_node_value(node, side, index) ? OG_OK : no_such_port(node, side, index);
}

static og_status get_value(og_node *node, og_side side, const char *name, struct ogi_value **value)
{
    if (!name)
        return ogi_fail(OG_ERROR_ARGUMENT, "the value for an %s of node '%s' is NULL",
                        SIDE_NAMES[side], og_node_label(node));
    return ogi_value_get(ogi_node_graph(node), name, value);
}

static og_status set_port(og_node *node, og_side side, size_t index, const char *name)
{
    if (index >= node->port_count[side])
        return no_such_port(node, side, index);
    struct ogi_value *value;
    TRY(get_value(node, side, name, &value));
    return ogi_port_set(&node->ports[side][index], side, value);
}

static og_status insert_port(og_node *node, og_side side, size_t index, const char *name)
{
    if (index > node->port_count[side])
        return no_such_port(node, side, index);
    struct ogi_value *value;
    TRY(get_value(node, side, name, &value));
    TRY(add_omitted_port(node, side));
    struct ogi_port *ports = node->ports[side];
    for (size_t i = node->port_count[side] - 1; i > index; i--)
        TRY(repoint(&ports[i], side, ports[i - 1].value));
    return repoint(&ports[index], side, value);
}

static og_status remove_port(og_node *node, og_side side, size_t index)
{
    uint32_t count = node->port_count[side];
    if (index >= count)
        return no_such_port(node, side, index);
    for (size_t i = index; i < count; i++)
        TRY(repoint(&node->ports[side][i], side, ogi_node_value(node, side, i + 1)));
    og_model *model = ogi_model_of(node);
    TRY_SET(model, node->port_count[side], count - 1);
    return touch_ports(node, side);
}

static const char *port_name(const og_node *node, og_side side, size_t index)
{
    return node && index < node->port_count[side] ? ogi_value_name(node->ports[side][index].value)
                                                  : NULL;
}

size_t og_node_input_count(const og_node *node)
{
    return node ? node->port_count[OG_BEFORE] : 0;
}

const char *og_node_input(const og_node *node, size_t index)
{
    return port_name(node, OG_BEFORE, index);
}

og_status og_node_set_input(og_node *node, size_t index, const char *value)
{
    return OGI_EDIT(node, set_port(node, OG_BEFORE, index, value));
}

og_status og_node_add_input(og_node *node, const char *value)
{
    return OGI_EDIT(node, insert_port(node, OG_BEFORE, node->port_count[OG_BEFORE], value));
}

og_status og_node_insert_input(og_node *node, size_t index, const char *value)
{
    return OGI_EDIT(node, insert_port(node, OG_BEFORE, index, value));
}

og_status og_node_remove_input(og_node *node, size_t index)
{
    return OGI_EDIT(node, remove_port(node, OG_BEFORE, index));
}

size_t og_node_output_count(const og_node *node)
{
    return node ? node->port_count[OG_AFTER] : 0;
}

const char *og_node_output(const og_node *node, size_t index)
{
    return port_name(node, OG_AFTER, index);
}

og_status og_node_set_output(og_node *node, size_t index, const char *value)
{
    return OGI_EDIT(node, set_port(node, OG_AFTER, index, value));
}

og_status og_node_add_output(og_node *node, const char *value)
{
    return OGI_EDIT(node, insert_port(node, OG_AFTER, node->port_count[OG_AFTER], value));
}

og_status og_node_insert_output(og_node *node, size_t index, const char *value)
{
    return OGI_EDIT(node, insert_port(node, OG_AFTER, index, value));
}

og_status og_node_remove_output(og_node *node, size_t index)
{
    return OGI_EDIT(node, remove_port(node, OG_AFTER, index));
}

og_node *og_node_producer(const og_node *node, size_t index)
{
    return ogi_value_producer(ogi_value_definition(ogi_node_value(node, OG_BEFORE, index)));
}

og_node *og_node_first_reader(const og_node *node, size_t index)
{
    const struct ogi_value *value = ogi_node_value(node, OG_AFTER, index);
    return value ? ogi_earliest_node(value->readers) : NULL;
}
