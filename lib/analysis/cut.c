/* Extraction, with the types that inference finds for the values at the cut. */
#include "analysis/cut_shapes.h"
#include "edit/extract.h"
#include "ops/facts.h"

static bool is_complete(const og_type *type)
{
    return og_type_element(type) || (og_type_dtype(type) && og_type_rank(type) >= 0);
}

static og_status infer_around(og_graph *graph, struct ogi_facts **facts)
{
    TRY(ogi_facts_infer(og_graph_model(graph), OG_INFER_LENIENT, facts));
    while (og_graph_owner(graph))
        graph = og_node_graph(og_graph_owner(graph));
    return og_function_domain(graph) ? ogi_facts_infer_function(*facts, graph) : OG_OK;
}

/* The source is inferred only if a declaration is missing, so a typed cut costs what it copies. */
static og_status type_boundaries(og_graph *part, og_graph *source, struct ogi_facts **facts)
{
    for (og_role role = OG_INPUT; role <= OG_OUTPUT; role++) {
        for (size_t i = 0; i < og_graph_declaration_count(part, role); i++) {
            og_type *type = og_graph_declaration(part, role, i);
            if (is_complete(type))
                continue;
            if (!*facts)
                TRY(infer_around(source, facts));
            const struct ogi_fact *fact = ogi_facts_get(*facts, source, og_type_name(type));
            TRY(ogi_fact_is_typed(fact) ? ogi_fact_write_interface(*facts, fact, type)
                                        : ogi_facts_status(*facts));
        }
    }
    return OG_OK;
}

og_model *og_graph_extract(og_graph *graph, const char *const *inputs, size_t input_count,
                           const char *const *outputs, size_t output_count, uint32_t flags)
{
    og_model *part = ogi_extract(graph, inputs, input_count, outputs, output_count, flags);
    struct ogi_facts *facts = NULL;
    if (part && (type_boundaries(og_model_graph(part), graph, &facts) != OG_OK ||
                 ogi_shed_weights(og_model_graph(part), graph, inputs, input_count) != OG_OK)) {
        og_model_free(part);
        part = NULL;
    }
    ogi_facts_free(facts);
    return part;
}
