#include "ir/graph.h"

#include "ir/names.h"
#include "ir/node.h"
#include "ir/order.h"
#include "ir/trim.h"

og_graph *ogi_graph_new(void *parent, enum ogi_part part, enum ogi_graph_form form)
{
    og_graph *graph = ogi_element_new(parent, OGI_GRAPH, part);
    if (!graph)
        return NULL;
    og_model *model = ogi_model_of(parent);
    graph->model = model;
    graph->form = (uint8_t)form;
    graph->made_before = model->last_made_graph;
    model->last_made_graph = graph;
    if (form == OGI_SUBGRAPH)
        graph->owner = ogi_parent(parent, OGI_NODE);
    if (graph->owner)
        ogi_node_graph(graph->owner)->has_subgraphs = true;
    return graph;
}

void ogi_free_graph_tables(og_model *model)
{
    for (og_graph *graph = model->last_made_graph; graph; graph = graph->made_before) {
        ogi_table_free(&graph->values);
        ogi_table_free(&graph->labels);
    }
}

og_model *og_graph_model(const og_graph *graph)
{
    return graph ? graph->model : NULL;
}

og_node *og_graph_owner(const og_graph *graph)
{
    return graph ? graph->owner : NULL;
}

const char *og_graph_name(const og_graph *graph)
{
    return graph ? ogi_text(graph->name) : NULL;
}

og_graph *ogi_root_graph(const og_graph *graph)
{
    while (graph->owner)
        graph = ogi_outer_graph(graph);
    return (og_graph *)graph;
}

static struct ogi_list *list_of(const struct ogi_element *item)
{
    og_graph *graph = (og_graph *)item->parent;
    return item->kind == OGI_NODE     ? &graph->nodes
           : item->kind == OGI_TENSOR ? &graph->initializers
                                      : &graph->declarations[item->part - OGI_INPUTS];
}

static og_status refresh_subgraphs(const og_node *node)
{
    FOR_EACH_SUBGRAPH (subgraph, node)
        TRY(ogi_refresh_captures(subgraph));
    return OG_OK;
}

static og_status link_in_list(struct ogi_element *item, void *before)
{
    TRY(ogi_list_link(list_of(item), item, before));
    if (item->kind != OGI_NODE)
        return OG_OK;
    TRY(ogi_mark_rewired((og_graph *)item->parent));
    return ogi_number_node((og_node *)item);
}

og_status ogi_graph_link(void *item, void *before)
{
    TRY(link_in_list(item, before));
    if (ogi_element(item)->kind != OGI_NODE)
        return ogi_mention_link(item);
    og_node *node = item;
    TRY(ogi_label_enter(node));
    TRY(ogi_node_link_ports(node, OG_BEFORE));
    TRY(ogi_node_link_ports(node, OG_AFTER));
    return refresh_subgraphs(node);
}

og_status ogi_graph_place(void *item, void *before)
{
    if (item == before)
        return OG_OK;
    if (ogi_is_listed(item)) {
        TRY(ogi_list_remove(list_of(item), item));
        return link_in_list(item, before);
    }
    if (ogi_element(item)->kind == OGI_NODE)
        TRY(ogi_index_labels(ogi_node_graph(item)));
    TRY(ogi_graph_link(item, before));
    return ogi_touch_parent(item);
}

og_status ogi_graph_unlink(void *item)
{
    if (ogi_element(item)->kind == OGI_TENSOR)
        ogi_count_churn(item);
    if (ogi_element(item)->kind != OGI_NODE) {
        TRY(ogi_list_remove(list_of(item), item));
        return ogi_mention_unlink(item);
    }
    og_node *node = item;
    TRY(ogi_index_labels(ogi_node_graph(node)));
    TRY(ogi_list_remove(list_of(item), node));
    TRY(ogi_label_leave(node));
    TRY(ogi_node_unlink_ports(node, OG_BEFORE));
    TRY(ogi_node_unlink_ports(node, OG_AFTER));
    return refresh_subgraphs(node);
}

og_status ogi_append_node(og_graph *graph, const char *name, const char *op_type, og_node **node)
{
    TRY(ogi_require_name(op_type, "the operator"));
    og_node *added = ogi_element_new(graph, OGI_NODE, OGI_CHILDREN);
    if (!added)
        return OG_ERROR_MEMORY;
    added->op_type = ogi_intern(graph->model, op_type, strlen(op_type));
    if (!added->op_type)
        return OG_ERROR_MEMORY;
    TRY(ogi_new_node_name(graph, ogi_text(name), &name));
    TRY(ogi_label_new(graph->model, name, strlen(name), &added->label));
    /* Room for the first ports, made now so that the journal need not note it. */
    TRY(OGI_UNRECORDED(graph->model, ogi_node_reserve_ports(added, OG_BEFORE, 1)));
    TRY(OGI_UNRECORDED(graph->model, ogi_node_reserve_ports(added, OG_AFTER, 1)));
    *node = added;
    return ogi_graph_place(added, NULL);
}

og_node *og_graph_add_node(og_graph *graph, const char *name, const char *op_type)
{
    og_node *node = NULL;
    return OGI_EDIT(graph, ogi_append_node(graph, name, op_type, &node)) ? NULL : node;
}

static og_status add_wired_node(og_graph *graph, const char *name, const char *op_type,
                                const char *const *inputs, size_t input_count, og_node **node)
{
    TRY(ogi_require(inputs || input_count == 0, "the list of inputs"));
    TRY(ogi_append_node(graph, name, op_type, node));
    TRY(ogi_node_reserve_ports(*node, OG_BEFORE, input_count));
    for (size_t i = 0; i < input_count; i++)
        TRY(og_node_add_input(*node, inputs[i]));
    struct ogi_value *output;
    TRY(ogi_new_node_value(*node, "_output", &output));
    return ogi_node_put_port(*node, OG_AFTER, 0, output);
}

og_node *og_graph_add_wired_node(og_graph *graph, const char *name, const char *op_type,
                                 const char *const *inputs, size_t input_count)
{
    og_node *node = NULL;
    og_status status =
        OGI_EDIT(graph, add_wired_node(graph, name, op_type, inputs, input_count, &node));
    return status ? NULL : node;
}

static og_status remove_item(og_graph *graph, void *item, const char *noun)
{
    TRY(ogi_require_child(graph, item, true, noun));
    return ogi_graph_unlink(item);
}

static og_status place_item(og_graph *graph, void *item, void *before, const char *noun)
{
    TRY(ogi_require_child(graph, item, false, noun));
    if (before) {
        TRY(ogi_require_child(graph, before, true, noun));
        if (list_of(before) != list_of(item))
            return ogi_fail(OG_ERROR_ARGUMENT, "the two declarations are in different lists");
    }
    return ogi_graph_place(item, before);
}

og_status og_graph_remove_node(og_graph *graph, og_node *node)
{
    return OGI_EDIT(graph, remove_item(graph, node, "node"));
}

og_status og_graph_place_node(og_graph *graph, og_node *node, og_node *before)
{
    return OGI_EDIT(graph, place_item(graph, node, before, "node"));
}

og_status og_graph_remove_declaration(og_graph *graph, og_type *declaration)
{
    return OGI_EDIT(graph, remove_item(graph, declaration, "declaration"));
}

og_status og_graph_place_declaration(og_graph *graph, og_type *declaration, og_type *before)
{
    return OGI_EDIT(graph, place_item(graph, declaration, before, "declaration"));
}

static bool needs_input(const og_graph *graph)
{
    return graph->form == OGI_MAIN_GRAPH && ogi_lists_weights_as_inputs(graph->model);
}

static og_status remove_initializer(og_graph *graph, og_tensor *tensor)
{
    TRY(remove_item(graph, tensor, "initializer"));
    struct ogi_value *value = tensor->mention.value;
    og_type *input = ogi_value_mention(value, OGI_INPUTS);
    if (input && needs_input(graph) && !ogi_value_mention(value, OGI_INITIALIZERS))
        return ogi_graph_unlink(input);
    return OG_OK;
}

og_status og_graph_remove_initializer(og_graph *graph, og_tensor *tensor)
{
    return OGI_EDIT(graph, remove_initializer(graph, tensor));
}

static og_status place_initializer(og_graph *graph, og_tensor *tensor, og_tensor *before)
{
    TRY(place_item(graph, tensor, before, "initializer"));
    struct ogi_value *value = tensor->mention.value;
    og_type *input;
    if (value && needs_input(graph) && !ogi_value_mention(value, OGI_INPUTS))
        return ogi_declare(graph, OG_INPUT, value, &input);
    return OG_OK;
}

og_status og_graph_place_initializer(og_graph *graph, og_tensor *tensor, og_tensor *before)
{
    return OGI_EDIT(graph, place_initializer(graph, tensor, before));
}
