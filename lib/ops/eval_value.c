#include "ops/eval_value.h"

#include "ops/eval.h"
#include "ops/operators.h"

#include <onnxgraph/onnxgraph.h>

enum {
    MOST_NODES = 1024,
    DEEPEST_CHAIN = 64,
    MOST_ELEMENTS = 1 << 24
};

struct effort {
    struct ogi_facts *facts;
    int nodes;
    int depth;
};

static og_status evaluate_value(struct effort *effort, og_graph *graph, const char *value,
                                struct ogi_array *result);

static og_status shape_like(struct ogi_array *array, const struct ogi_fact *fact)
{
    if (!ogi_fact_static_shape(fact, array->dims) ||
        !ogi_element_count(array->dims, (size_t)fact->rank, &array->count) ||
        array->count > MOST_ELEMENTS)
        return ogi_no_result();
    array->dtype = fact->dtype;
    array->rank = (size_t)fact->rank;
    return OG_OK;
}

static og_status evaluate_node(struct effort *effort, const og_node *node, struct ogi_array *arrays)
{
    struct ogi_evaluation call = {.node = node,
                                  .input_count = og_node_input_count(node),
                                  .inputs = arrays,
                                  .output_count = og_node_output_count(node),
                                  .outputs = arrays + og_node_input_count(node)};
    for (size_t i = 0; i < call.output_count; i++)
        TRY(shape_like(&call.outputs[i], ogi_facts_output(effort->facts, node, i)));
    for (size_t i = 0; i < call.input_count; i++)
        if (!i || *og_node_input(node, i))
            TRY(evaluate_value(effort, og_node_graph(node), og_node_input(node, i), &arrays[i]));
    return ogi_operator_find(node)->evaluate(&call);
}

static og_status evaluate_output(struct effort *effort, const og_node *node, const char *value,
                                 struct ogi_array *result)
{
    size_t first = og_node_input_count(node), count = first + og_node_output_count(node);
    struct ogi_array *arrays = ogi_calloc(count, sizeof *arrays);
    if (!arrays)
        return OG_ERROR_MEMORY;
    effort->depth++;
    og_status status = evaluate_node(effort, node, arrays);
    effort->depth--;
    for (size_t i = 0; i < count; i++) {
        if (status == OG_OK && i >= first && strcmp(og_node_output(node, i - first), value) == 0)
            status = ogi_array_reshape(result, &arrays[i], arrays[i].dims, arrays[i].rank);
        ogi_array_release(&arrays[i]);
    }
    free(arrays);
    return status;
}

static og_status evaluate_value(struct effort *effort, og_graph *graph, const char *value,
                                struct ogi_array *result)
{
    const struct ogi_fact *fact = ogi_facts_get(effort->facts, graph, value);
    if (fact->constant)
        return ogi_array_of_tensor(result, fact->constant);
    int64_t numbers[OGI_MAX_FOLLOWED], dims[OGI_MAX_RANK];
    size_t count;
    if (ogi_fact_ints(effort->facts, fact, numbers, &count) && ogi_fact_static_shape(fact, dims))
        return ogi_array_of_ints(result, fact->dtype, dims, (size_t)fact->rank, numbers);

    const og_node *node = *value ? og_graph_get_prev_node(graph, value) : NULL;
    const struct ogi_operator *entry = ogi_operator_find(node);
    if (!entry || !entry->evaluate || og_node_function(node) || !og_node_input_count(node) ||
        ++effort->nodes > MOST_NODES || effort->depth >= DEEPEST_CHAIN)
        return ogi_no_result();
    return evaluate_output(effort, node, value, result);
}

og_status ogi_evaluate_value(struct ogi_facts *facts, og_graph *graph, const char *value,
                             struct ogi_array *result)
{
    return evaluate_value(&(struct effort){.facts = facts}, graph, value, result);
}
