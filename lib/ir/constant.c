#include "ir/constant.h"

#include "ir/attr.h"
#include "ir/copy.h"
#include "ir/graph.h"
#include "ir/names.h"
#include "ir/node.h"
#include "ir/tensor.h"

static og_status fill_view(og_tensor *view, const og_attr *attr)
{
    int64_t length = attr->count;
    size_t rank = ogi_attr_item_kind(attr->kind) != attr->kind;
    if (ogi_attr_item_kind(attr->kind) != OG_ATTR_STRING) {
        og_dtype dtype = ogi_attr_item_kind(attr->kind) == OG_ATTR_INT ? OG_INT64 : OG_FLOAT;
        return ogi_tensor_fill(view, dtype, &length, rank, attr->values,
                               attr->count * ogi_attr_value_size(attr));
    }
    TRY(ogi_tensor_fill(view, OG_STRING, &length, rank, NULL, 0));
    if (attr->count)
        ogi_element(view)->extras->strings = attr->values;
    return OG_OK;
}

/* Values never change in place, so these say whether a view still shows its attribute. */
static union ogi_word *slot_for(const og_attr *attr, const void *values, og_attr_kind kind,
                                bool add)
{
    const uintptr_t key[] = {(uintptr_t)attr, (uintptr_t)values, (uintptr_t)kind};
    struct ogi_map *views = &ogi_model_of(attr)->views;
    return add ? ogi_map_put(views, key, sizeof key) : ogi_map_find(views, key, sizeof key);
}

static union ogi_word *view_slot(const og_attr *attr, bool add)
{
    return slot_for(attr, attr->values, attr->kind, add);
}

bool ogi_is_current_view(const og_tensor *tensor)
{
    const union ogi_word *slot =
        tensor->is_view ? view_slot(ogi_parent(tensor, OGI_ATTR), false) : NULL;
    return slot && slot->pointer == tensor;
}

void ogi_forget_view(const og_attr *attr, const void *values, og_attr_kind kind)
{
    union ogi_word *slot = slot_for(attr, values, kind, false);
    if (slot)
        slot->pointer = NULL;
}

static og_status get_view(og_attr *attr, og_tensor **tensor)
{
    TRY(ogi_attr_load(attr));
    union ogi_word *slot = view_slot(attr, true);
    if (!slot)
        return OG_ERROR_MEMORY;
    if (!slot->pointer) {
        og_tensor *view = ogi_tensor_new(attr, OGI_CHILDREN, false);
        if (!view)
            return OG_ERROR_MEMORY;
        TRY(OGI_UNRECORDED(ogi_model_of(attr), fill_view(view, attr)));
        view->is_view = true;
        slot->pointer = view;
    }
    *tensor = slot->pointer;
    return OG_OK;
}

og_status ogi_adopt_view(og_tensor *tensor)
{
    if (!ogi_is_current_view(tensor))
        return OG_OK;
    og_attr *attr = ogi_parent(tensor, OGI_ATTR);
    union ogi_word *slot = view_slot(attr, false);
    TRY_SET(ogi_model_of(attr), slot->pointer, NULL);
    TRY(ogi_attr_rename(attr, "value"));
    TRY(ogi_attr_clear(attr, OG_ATTR_TENSOR));
    return ogi_attr_link_item(attr, tensor);
}

og_status ogi_value_tensor(const struct ogi_value *value, og_tensor **tensor)
{
    *tensor = ogi_value_mention(value, OGI_INITIALIZERS);
    const og_node *node = ogi_value_producer(value);
    if (*tensor || !og_node_is(node, "Constant"))
        return OG_OK;
    FOR_EACH (og_attr, attr, node->attrs) {
        if (strncmp(attr->name, "value", strlen("value")) != 0 || *og_attr_reference(attr))
            continue;
        if (attr->kind != OG_ATTR_UNDEFINED && !ogi_attr_holds_items(attr))
            return get_view(attr, tensor);
        if (attr->kind == OG_ATTR_TENSOR)
            *tensor = og_attr_tensor(attr, 0);
    }
    return OG_OK;
}

og_status ogi_constant_of(const struct ogi_value *value, og_tensor **constant)
{
    og_tensor *tensor;
    *constant = NULL;
    TRY(ogi_value_tensor(value, &tensor));
    if (!tensor || tensor->is_sparse || ogi_training_assigns(value))
        return OG_OK;
    const og_graph *graph = value->graph;
    bool is_ir3_weight = graph->form == OGI_MAIN_GRAPH && ogi_lists_weights_as_inputs(graph->model);
    if (is_ir3_weight || !ogi_value_mention(value, OGI_INPUTS))
        *constant = tensor;
    return OG_OK;
}

static og_tensor *constant_behind(const struct ogi_value *value)
{
    og_tensor *constant;
    og_status status = ogi_constant_of(value, &constant);
    if (status != OG_OK)
        ogi_fail_look_up(value->graph->model, status);
    return constant;
}

og_tensor *og_graph_get_constant(og_graph *graph, const char *value)
{
    return constant_behind(ogi_value_resolve(graph, value));
}

og_tensor *og_node_constant(const og_node *node, size_t index)
{
    return constant_behind(ogi_value_definition(ogi_node_value(node, OG_BEFORE, index)));
}

static bool allows_initializers(const og_graph *graph)
{
    return graph->form != OGI_FUNCTION &&
           (graph->form != OGI_SUBGRAPH || !ogi_lists_weights_as_inputs(graph->model));
}

/* A tensor that will define `value` once it is placed: a copy of `from`, or else empty. */
static og_status draft_constant(struct ogi_value *value, const og_tensor *from, bool is_sparse,
                                og_tensor **tensor)
{
    og_graph *graph = value->graph;
    void *parent = graph;
    enum ogi_part part = OGI_INITIALIZERS;
    if (!allows_initializers(graph)) {
        og_node *node;
        og_attr *attr;
        if (is_sparse)
            return ogi_fail(OG_ERROR_UNSUPPORTED, "graph '%s' can have no sparse initializer",
                            og_graph_name(graph));
        TRY(ogi_append_node(graph, value->name, "Constant", &node));
        /* It needs no other node, and in front it leaves a sorted graph sorted. */
        TRY(ogi_graph_place(node, graph->nodes.first));
        TRY(ogi_node_put_port(node, OG_AFTER, 0, value));
        TRY(ogi_add_attr(node, "value", OG_ATTR_UNDEFINED, &attr));
        TRY(ogi_attr_clear(attr, OG_ATTR_TENSOR));
        parent = attr;
        part = OGI_CHILDREN;
    }
    *tensor = from ? ogi_copy(parent, part, from) : ogi_tensor_new(parent, part, is_sparse);
    if (!*tensor)
        return ogi_last_failure();
    if (parent == graph)
        (*tensor)->mention.value = value;
    return OGI_UNRECORDED(graph->model, ogi_tensor_relabel(*tensor, value->name));
}

static og_status place_constant(og_tensor *tensor)
{
    og_graph *graph = ogi_parent(tensor, OGI_GRAPH);
    return graph ? og_graph_place_initializer(graph, tensor, NULL)
                 : ogi_attr_link_item(ogi_parent(tensor, OGI_ATTR), tensor);
}

og_status ogi_define_constant(struct ogi_value *value, const og_tensor *from, og_tensor **tensor)
{
    TRY(draft_constant(value, from, from->is_sparse, tensor));
    return place_constant(*tensor);
}

static og_status value_to_define(og_graph *graph, const char *name, struct ogi_value **value)
{
    TRY(ogi_require_name(name, "the initializer's name"));
    TRY(ogi_value_to_define(graph, name, value));
    /* What is left of an earlier value of this name would contradict the new one. */
    return ogi_drop_value_info(*value);
}

static og_status add_initializer(og_graph *graph, const char *name, og_dtype dtype,
                                 const int64_t *dims, size_t rank, const void *data, size_t size,
                                 og_tensor **tensor)
{
    struct ogi_value *value;
    TRY(value_to_define(graph, name, &value));
    TRY(draft_constant(value, NULL, false, tensor));
    TRY(og_tensor_set(*tensor, dtype, dims, rank, data, size));
    return place_constant(*tensor);
}

og_tensor *og_graph_add_initializer(og_graph *graph, const char *name, og_dtype dtype,
                                    const int64_t *dims, size_t rank, const void *data, size_t size)
{
    og_tensor *tensor = NULL;
    og_status status =
        OGI_EDIT(graph, add_initializer(graph, name, dtype, dims, rank, data, size, &tensor));
    return status ? NULL : tensor;
}

static og_status add_sparse_initializer(og_graph *graph, const char *name, og_dtype dtype,
                                        const int64_t *dims, size_t rank, og_tensor **tensor)
{
    static const int64_t none = 0;
    struct ogi_value *value;
    TRY(value_to_define(graph, name, &value));
    TRY(draft_constant(value, NULL, true, tensor));
    TRY(og_tensor_set_sparse_dims(*tensor, dims, rank));
    TRY(og_tensor_set(og_tensor_sparse_values(*tensor), dtype, &none, 1, NULL, 0));
    TRY(og_tensor_set(og_tensor_sparse_indices(*tensor), OG_INT64, &none, 1, NULL, 0));
    return place_constant(*tensor);
}

og_tensor *og_graph_add_sparse_initializer(og_graph *graph, const char *name, og_dtype dtype,
                                           const int64_t *dims, size_t rank)
{
    og_tensor *tensor = NULL;
    return OGI_EDIT(graph, add_sparse_initializer(graph, name, dtype, dims, rank, &tensor))
               ? NULL
               : tensor;
}

static og_status copy_initializer(og_graph *graph, const char *name, const og_tensor *from,
                                  og_tensor **tensor)
{
    struct ogi_value *value;
    TRY(ogi_require(from, "the tensor to copy"));
    TRY(value_to_define(graph, name, &value));
    return ogi_define_constant(value, from, tensor);
}

og_tensor *og_graph_copy_initializer(og_graph *graph, const char *name, const og_tensor *tensor)
{
    og_tensor *copy = NULL;
    return OGI_EDIT(graph, copy_initializer(graph, name, tensor, &copy)) ? NULL : copy;
}

static bool is_only_use(const struct ogi_value *value, const struct ogi_port *port)
{
    return value->readers == port && !port->next && !ogi_value_mention(value, OGI_OUTPUTS) &&
           !ogi_training_uses(value);
}

/* Exporters share equal weights through Identity nodes. The count ends a cycle of them. */
static const struct ogi_value *behind_identities(const struct ogi_value *value)
{
    for (size_t steps = 0; value && steps <= value->graph->nodes.count + OGI_MAX_DEPTH; steps++) {
        const og_node *producer = ogi_value_producer(value);
        if (!og_node_is(producer, "Identity"))
            break;
        value = ogi_value_definition(ogi_node_value(producer, OG_BEFORE, 0));
    }
    return value;
}

static og_status own_constant(og_node *node, size_t index, og_tensor **tensor)
{
    TRY(ogi_require_port(node, OG_BEFORE, index));
    struct ogi_port *port = &node->ports[OG_BEFORE][index];
    const struct ogi_value *value = behind_identities(ogi_value_definition(port->value));
    TRY(ogi_value_tensor(value, tensor));
    if (!*tensor || (*tensor)->is_sparse)
        return ogi_fail(OG_ERROR_NOT_FOUND, "input %zu of node '%s', '%s', is not a constant",
                        index, og_node_label(node), port->value->name);
    if (is_only_use(value, port))
        return OG_OK;
    struct ogi_value *copy;
    TRY(ogi_new_value(ogi_node_graph(node), port->value->name, "", &copy));
    TRY(ogi_define_constant(copy, *tensor, tensor));
    return ogi_port_set(port, OG_BEFORE, copy);
}

og_tensor *og_node_own_constant(og_node *node, size_t index)
{
    og_tensor *tensor = NULL;
    return OGI_EDIT(node, own_constant(node, index, &tensor)) ? NULL : tensor;
}
