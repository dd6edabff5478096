/* Recording what inference finds in the model's declarations. */
#include "ir/graph.h"
#include "ops/facts.h"

#include <onnxgraph/onnxgraph.h>

enum {
    KNOWN_FLAGS = OG_INFER_LENIENT | OG_INFER_REFRESH | OG_INFER_KEEP_OUTPUTS
};

struct annotation {
    struct ogi_facts *facts;
    uint32_t flags;
    VECTOR(og_graph *) graphs; /* still to do */
};

/* The rank stays, since the checker wants one for each of the model's outputs. */
static og_status drop_unproven_sizes(const struct ogi_fact *fact, og_type *type)
{
    for (; og_type_element(type); type = og_type_element(type))
        fact = fact->element ? fact->element : fact;
    for (int64_t i = 0; i < og_type_rank(type); i++) {
        bool proven = i < fact->rank && ogi_dim_is_number(fact->dims[i]);
        if (!proven && og_type_dim(type, (size_t)i) >= 0)
            TRY(og_type_set_dim(type, (size_t)i, -1));
    }
    return OG_OK;
}

static og_status annotate_interface(struct annotation *annotation, og_graph *graph, og_role role)
{
    struct ogi_facts *facts = annotation->facts;
    for (size_t i = 0; i < og_graph_declaration_count(graph, role); i++) {
        og_type *type = og_graph_declaration(graph, role, i);
        const struct ogi_fact *fact = ogi_facts_get(facts, graph, og_type_name(type));
        if (!ogi_fact_is_typed(fact) && og_type_get_kind(type) == OG_TYPE_UNKNOWN)
            continue;
        if (annotation->flags & OG_INFER_REFRESH) {
            TRY(drop_unproven_sizes(fact, type));
            TRY(ogi_fact_write(facts, fact, type));
        } else {
            TRY(ogi_fact_write_interface(facts, fact, type));
        }
    }
    return OG_OK;
}

static og_status annotate_node(struct annotation *annotation, og_graph *graph, const og_node *node)
{
    TRY(ogi_count_steps(graph->model, 1));
    for (size_t i = 0; i < og_node_output_count(node); i++) {
        const char *name = og_node_output(node, i);
        const struct ogi_fact *fact = ogi_facts_get(annotation->facts, graph, name);
        if (!ogi_fact_is_typed(fact))
            continue;
        og_type *type = og_graph_get_declaration(graph, OG_VALUE_INFO, name);
        if (!type && og_graph_get_declaration(graph, OG_OUTPUT, name))
            continue;
        if (!type)
            type = og_graph_declare(graph, OG_VALUE_INFO, name);
        TRY(type ? ogi_fact_write(annotation->facts, fact, type) : ogi_last_failure());
    }
    FOR_EACH_SUBGRAPH (subgraph, node)
        TRY(VECTOR_PUSH(annotation->graphs, subgraph));
    return OG_OK;
}

static og_status annotate_graph(struct annotation *annotation, og_graph *graph)
{
    bool nested = og_graph_owner(graph) != NULL;
    FOR_EACH (og_node, node, graph->nodes.first)
        TRY(annotate_node(annotation, graph, node));
    if (nested)
        TRY(annotate_interface(annotation, graph, OG_INPUT));
    if (nested || !(annotation->flags & OG_INFER_KEEP_OUTPUTS))
        TRY(annotate_interface(annotation, graph, OG_OUTPUT));
    return OG_OK;
}

static og_status annotate(struct annotation *annotation, og_model *model)
{
    if (annotation->flags & OG_INFER_REFRESH) {
        TRY(og_graph_clear_value_info(og_model_graph(model)));
        for (size_t i = 0; i < og_model_function_count(model); i++)
            TRY(og_graph_clear_value_info(og_model_function(model, i)));
    }
    TRY(annotate_graph(annotation, og_model_graph(model)));
    while (annotation->graphs.count)
        TRY(annotate_graph(annotation, annotation->graphs.items[--annotation->graphs.count]));
    return ogi_facts_status(annotation->facts);
}

static og_status infer_shapes(og_model *model, uint32_t flags)
{
    if (flags & ~(uint32_t)KNOWN_FLAGS)
        return ogi_fail(OG_ERROR_ARGUMENT, "og_model_infer_shapes: unknown flags");
    struct annotation annotation = {.flags = flags};
    TRY(ogi_facts_infer(model, flags, &annotation.facts));
    og_status status = annotate(&annotation, model);
    free((void *)annotation.graphs.items);
    ogi_facts_free(annotation.facts);
    return status;
}

og_status og_model_infer_shapes(og_model *model, uint32_t flags)
{
    return OGI_EDIT(model, infer_shapes(model, flags));
}
