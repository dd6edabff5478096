/* What holds for a function's inputs because it does in every call that the model makes. */
#include "ops/inference.h"

#include "ir/graph.h"

enum {
    DEEPEST_CALL = 100
};

struct call {
    const og_node *node;
    const struct call *next;
};

struct survey {
    struct ogi_facts *facts;
    struct ogi_map calls; /* the list of each function's */
    struct ogi_map started;
};

static og_status note_call(void *context, og_node *node)
{
    struct survey *survey = context;
    const og_graph *function = og_node_function(node);
    if (!function)
        return OG_OK;
    union ogi_word *list = ogi_map_put(&survey->calls, (const void *)&function, sizeof(void *));
    if (list)
        list->pointer = ogi_arena_copy(&survey->calls.entries, &(struct call){node, list->pointer},
                                       sizeof(struct call));
    return list && list->pointer ? OG_OK : OG_ERROR_MEMORY;
}

/* Unlike two paths to one value, two calls may differ in type. */
static const struct ogi_fact *common_fact(struct ogi_facts *facts, const struct call *calls,
                                          size_t index)
{
    const struct ogi_fact *common = NULL;
    for (; calls; calls = calls->next) {
        const struct ogi_fact *fact = ogi_facts_input(facts, calls->node, index);
        if (fact->kind != OG_TYPE_TENSOR || !fact->dtype ||
            (common && common->dtype != fact->dtype))
            return NULL;
        common = common ? ogi_fact_join(facts, common, fact) : ogi_fact_type_only(facts, fact);
    }
    return common;
}

/* Callers come first. In one that has not been inferred, as in a cycle, only constants are known.
 */
static og_status infer_function(struct survey *survey, og_graph *function, int depth)
{
    union ogi_word *started =
        ogi_map_put(&survey->started, (const void *)&function, sizeof(void *));
    if (!started || started->number++)
        return started ? OG_OK : OG_ERROR_MEMORY;
    const union ogi_word *list =
        ogi_map_find(&survey->calls, (const void *)&function, sizeof(void *));
    const struct call *calls = list ? list->pointer : NULL;
    for (const struct call *call = calls; call && depth < DEEPEST_CALL; call = call->next) {
        og_graph *caller = ogi_root_graph(og_node_graph(call->node));
        if (og_function_domain(caller))
            TRY(infer_function(survey, caller, depth + 1));
    }
    size_t count = og_graph_declaration_count(function, OG_INPUT);
    const struct ogi_fact **inputs = ogi_facts_allocate(survey->facts, count + 1, sizeof(void *));
    if (!inputs)
        return OG_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++)
        inputs[i] = common_fact(survey->facts, calls, i);
    return ogi_infer_body(survey->facts, function, inputs, count);
}

og_status ogi_facts_infer_functions(struct ogi_facts *facts)
{
    og_model *model = facts->model;
    struct survey survey = {.facts = facts};
    /* Training graphs may make further calls. */
    og_status status = og_model_function_count(model) && !ogi_extras(model)->children
                           ? ogi_visit_all_nodes(model, note_call, &survey)
                           : OG_OK;
    for (size_t i = 0; status == OG_OK && i < og_model_function_count(model); i++)
        status = infer_function(&survey, og_model_function(model, i), 0);
    ogi_map_free(&survey.calls);
    ogi_map_free(&survey.started);
    return status;
}
