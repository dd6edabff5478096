/* The lists of a graph. These calls assume that their arguments were checked. */
#ifndef OGI_IR_GRAPH_H
#define OGI_IR_GRAPH_H

#include "ir/value.h"

/* A model with no graph yet. NULL on failure. */
og_model *ogi_model_new(void);
/* The oldest IR version, from 4 on, that allows this opset of the default domain. */
int64_t ogi_ir_version_for_opset(int64_t opset);
/* Raise it to at least `version`. The weights that IR 3 lists as inputs stay constants. */
og_status ogi_raise_ir_version(og_model *model, int64_t version);

/* An empty graph that is in no list yet. NULL on failure. */
og_graph *ogi_graph_new(void *parent, enum ogi_part part, enum ogi_graph_form form);
/* Free what graphs hold outside the arena. */
void ogi_free_graph_tables(og_model *model);

/* Put a node, initializer or declaration in its list and in the index, leaving the graph unedited.
 */
og_status ogi_graph_link(void *item, void *before);
/* The same as an edit; it moves an item that is in its list already. */
og_status ogi_graph_place(void *item, void *before);
og_status ogi_graph_unlink(void *item);

og_status ogi_append_node(og_graph *graph, const char *name, const char *op_type, og_node **node);

og_status ogi_declare(og_graph *graph, og_role role, struct ogi_value *value,
                      og_type **declaration);
/* The value's declaration that says the most, or NULL. */
og_type *ogi_value_type(const struct ogi_value *value);
/* Give `type` what is known of a value: its declared type, or its tensor's. */
og_status ogi_type_describe(og_type *type, og_graph *graph, const char *value);
og_status ogi_drop_value_info(struct ogi_value *value);

/* Under IR 3 every initializer is also an input, and a constant all the same. */
static inline bool ogi_lists_weights_as_inputs(const og_model *model)
{
    return model->ir_version < 4;
}

/* The function or top-level graph that the graph lies in. */
og_graph *ogi_root_graph(const og_graph *graph);

/* The subgraphs directly below a node, through all its attributes. NULL past the last. */
og_graph *ogi_first_subgraph(const og_node *node);
og_graph *ogi_next_subgraph(const og_graph *subgraph);

#define FOR_EACH_SUBGRAPH(subgraph, node)                         \
    for (og_graph *subgraph = ogi_first_subgraph(node); subgraph; \
         subgraph = ogi_next_subgraph(subgraph))

/* Visit a graph and then all below it, or the main graph and all functions, until one fails. */
typedef og_status ogi_graph_fn(og_graph *graph, void *context);
og_status ogi_walk_graph(og_graph *graph, ogi_graph_fn *visit, void *context);
og_status ogi_walk_model(og_model *model, ogi_graph_fn *visit, void *context);

/*
 * The same for nodes, in list order, those of a subgraph before its owner. `visit` may edit the
 * graph: the nodes that it adds are not visited.
 */
typedef og_status ogi_node_fn(void *context, og_node *node);
og_status ogi_visit_nodes(og_graph *graph, ogi_node_fn *visit, void *context);
og_status ogi_visit_all_nodes(og_model *model, ogi_node_fn *visit, void *context);

/* The values that a node needs: its inputs, then what its subgraphs capture. Zero it to start. */
struct ogi_needs {
    uint32_t input;
    const og_graph *subgraph;
    const struct ogi_capture *capture;
};

struct ogi_value *ogi_next_capture(const og_node *node, struct ogi_needs *needs);

static inline struct ogi_value *ogi_next_need(const og_node *node, struct ogi_needs *needs)
{
    while (needs->input < node->port_count[OG_BEFORE]) {
        struct ogi_value *value = node->ports[OG_BEFORE][needs->input++].value;
        if (value)
            return value;
    }
    return ogi_node_graph(node)->has_subgraphs ? ogi_next_capture(node, needs) : NULL;
}

#endif
