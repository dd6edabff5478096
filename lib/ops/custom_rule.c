/* The shape rules that callers give a model. */
#include "ir/shape_rules.h"
#include "ops/rule.h"

#include <inttypes.h>

/* An unknown type in the scratch model. Each call of a rule uses the same few again. */
static og_type *blank_type(struct ogi_facts *facts, size_t index)
{
    if (!facts->scratch)
        facts->scratch = og_model_new(0);
    og_graph *graph = og_model_graph(facts->scratch);
    if (!graph)
        return NULL;
    og_type *type = og_graph_declaration(graph, OG_VALUE_INFO, index);
    if (!type)
        type = og_graph_declare(graph, OG_VALUE_INFO, "port");
    return type && og_type_reset(type, OG_TYPE_UNKNOWN) == OG_OK ? type : NULL;
}

static og_status run(struct ogi_inference *call, const struct ogi_shape_rule *rule, og_type **types)
{
    og_type **outputs = types + call->input_count;
    for (size_t i = 0; i < call->input_count + call->output_count; i++) {
        types[i] = blank_type(call->facts, i);
        if (!types[i])
            return OG_ERROR_MEMORY;
        if (ogi_is_given(call, i))
            TRY(ogi_fact_write(call->facts, ogi_input(call, i), types[i]));
        else if (i < call->input_count)
            types[i] = NULL;
    }
    og_status status =
        rule->infer(rule->context, call->node, (const og_type *const *)types, outputs);
    if (status == OG_ERROR_GRAPH) {
        ogi_contradict(call, 0, 1, "its shape rule refuses the inputs");
        return call->status;
    }
    if (status != OG_OK)
        return ogi_fail(status, "%s '%s': its shape rule failed with status %" PRId32,
                        og_node_op_type(call->node), og_node_label(call->node), status);
    for (size_t i = 0; i < call->output_count; i++)
        call->outputs[i] = ogi_fact_of_type(call->facts, outputs[i]);
    return OG_OK;
}

bool ogi_infer_by_custom_rule(struct ogi_inference *call)
{
    const struct ogi_shape_rule *rule = ogi_find_shape_rule(call->facts->model, call->node);
    if (!rule)
        return false;
    /* The rule reads the node itself, so it could not see the values of a function's attributes. */
    if (ogi_has_attribute_reference(call->node))
        return true;
    og_type **types = ogi_calloc(call->input_count + call->output_count, sizeof(void *));
    call->status = types ? run(call, rule, types) : OG_ERROR_MEMORY;
    free((void *)types);
    return true;
}
