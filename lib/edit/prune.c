/* Removing what nothing needs. */
#include "edit/reach.h"
#include "ir/graph.h"
#include "ir/node.h"
#include "ir/record.h"

static og_status reach_for_training(struct ogi_reach *reach, struct ogi_value *value)
{
    return value && ogi_training_uses(value) ? ogi_reach_from(reach, value) : OG_OK;
}

static bool keeps_input(const struct ogi_value *input, uint32_t flags)
{
    const og_graph *graph = input->graph;
    bool is_weight =
        ogi_lists_weights_as_inputs(graph->model) && ogi_value_mention(input, OGI_INITIALIZERS);
    return graph->form != OGI_MAIN_GRAPH || !(is_weight || flags & OG_PRUNE_INPUTS) ||
           ogi_training_uses(input);
}

static og_status mark_needed(struct ogi_reach *reach, og_graph *graph, uint32_t flags)
{
    FOR_EACH (struct ogi_mention, output, graph->declarations[OG_OUTPUT].first)
        TRY(ogi_reach_from(reach, output->value));
    FOR_EACH (struct ogi_mention, input, graph->declarations[OG_INPUT].first)
        if (input->value && keeps_input(input->value, flags))
            TRY(ogi_reach_from(reach, input->value));
    if (ogi_extras(graph->model)->children) {
        FOR_EACH (struct ogi_mention, initializer, graph->initializers.first)
            TRY(reach_for_training(reach, initializer->value));
        FOR_EACH (og_node, node, graph->nodes.first)
            for (uint32_t i = 0; i < node->port_count[OG_AFTER]; i++)
                TRY(reach_for_training(reach, node->ports[OG_AFTER][i].value));
    }
    return ogi_reach_annotations(reach, graph);
}

static og_status remove_unneeded(const struct ogi_reach *reach, struct ogi_element *first)
{
    for (struct ogi_element *item = first, *next; item; item = next) {
        next = item->next;
        if (item->kind == OGI_NODE) {
            if (((og_node *)item)->mark != reach->mark)
                TRY(ogi_graph_unlink(item));
            continue;
        }
        const struct ogi_value *value = ((struct ogi_mention *)item)->value;
        if (value && !ogi_reach_keeps(reach, value))
            TRY(item->kind == OGI_RECORD ? ogi_remove_annotation((struct ogi_record *)item)
                                         : ogi_graph_unlink(item));
    }
    return OG_OK;
}

static og_status sweep(struct ogi_reach *reach, og_graph *graph, uint32_t flags)
{
    TRY(mark_needed(reach, graph, flags));
    TRY(remove_unneeded(reach, graph->nodes.first));
    TRY(remove_unneeded(reach, graph->initializers.first));
    if (graph->form == OGI_MAIN_GRAPH)
        TRY(remove_unneeded(reach, graph->declarations[OG_INPUT].first));
    TRY(remove_unneeded(reach, graph->declarations[OG_VALUE_INFO].first));
    return remove_unneeded(reach, ogi_extras(graph)->children);
}

/* Subgraphs come first: what their dead nodes capture is then no longer needed out here. */
static og_status prune(og_graph *graph, void *flags)
{
    if (*(uint32_t *)flags & ~(uint32_t)OG_PRUNE_INPUTS)
        return ogi_fail(OG_ERROR_ARGUMENT, "unknown flag for pruning");
    if (graph->has_subgraphs)
        FOR_EACH (og_node, node, graph->nodes.first)
            FOR_EACH_SUBGRAPH (subgraph, node)
                TRY(prune(subgraph, flags));
    struct ogi_reach reach = {.mark = ogi_new_mark(graph->model)};
    og_status status = sweep(&reach, graph, *(uint32_t *)flags);
    free(reach.values.items);
    return status;
}

og_status og_graph_prune(og_graph *graph, uint32_t flags)
{
    return OGI_EDIT(graph, prune(graph, &flags));
}

/* The graphs that are not part of any function. */
static og_status walk_entry_graphs(og_model *model, ogi_graph_fn *visit, void *context)
{
    TRY(ogi_walk_graph(og_model_graph(model), visit, context));
    FOR_EACH (struct ogi_record, training, ogi_extras(model)->children)
        FOR_EACH (struct ogi_element, item, ogi_extras(training)->children)
            if (item->kind == OGI_GRAPH)
                TRY(ogi_walk_graph((og_graph *)item, visit, context));
    return OG_OK;
}

static og_status walk_function(og_graph *function, ogi_graph_fn *visit, void *context)
{
    FOR_EACH (og_attr, attr, function->attrs)
        for (size_t i = 0; og_attr_graph(attr, i); i++)
            TRY(ogi_walk_graph(og_attr_graph(attr, i), visit, context));
    return ogi_walk_graph(function, visit, context);
}

struct calls {
    struct ogi_map seen;
    VECTOR(og_graph *) functions;
};

static og_status note_calls(og_graph *graph, void *context)
{
    struct calls *calls = context;
    FOR_EACH (og_node, node, graph->nodes.first) {
        og_graph *function = og_node_function(node);
        uintptr_t key = (uintptr_t)function;
        if (!function || ogi_map_find(&calls->seen, &key, sizeof key))
            continue;
        if (!ogi_map_put(&calls->seen, &key, sizeof key))
            return OG_ERROR_MEMORY;
        TRY(VECTOR_PUSH(calls->functions, function));
    }
    return OG_OK;
}

static og_status remove_uncalled(og_model *model, struct calls *calls)
{
    TRY(walk_entry_graphs(model, note_calls, calls));
    for (size_t i = 0; i < calls->functions.count; i++)
        TRY(walk_function(calls->functions.items[i], note_calls, calls));
    for (struct ogi_element *function = model->functions.first, *next; function; function = next) {
        uintptr_t key = (uintptr_t)function;
        next = function->next;
        if (!ogi_map_find(&calls->seen, &key, sizeof key))
            TRY(og_model_remove_function(model, (og_graph *)function));
    }
    return OG_OK;
}

static og_status prune_functions(og_model *model)
{
    struct calls calls = {0};
    og_status status = model->functions.count ? remove_uncalled(model, &calls) : OG_OK;
    ogi_map_free(&calls.seen);
    free(calls.functions.items);
    return status;
}

og_status og_model_prune_functions(og_model *model)
{
    return OGI_EDIT(model, prune_functions(model));
}

static og_status note_domains(og_graph *graph, void *domains)
{
    if (graph->form == OGI_FUNCTION && !ogi_map_put_text(domains, og_function_domain(graph)))
        return OG_ERROR_MEMORY;
    FOR_EACH (og_node, node, graph->nodes.first)
        if (*og_node_domain(node) && !ogi_map_put_text(domains, og_node_domain(node)))
            return OG_ERROR_MEMORY;
    return OG_OK;
}

/* Of several imports of one domain, the last is the one that counts. */
static og_status remove_repeats(struct ogi_element **opsets, struct ogi_map *latest)
{
    FOR_EACH (struct ogi_record, opset, *opsets) {
        union ogi_word *word =
            ogi_map_put_text(latest, ogi_is_default_domain(opset->key) ? "" : opset->key);
        if (!word)
            return OG_ERROR_MEMORY;
        if (word->pointer)
            TRY(ogi_chain_remove(opsets, word->pointer));
        word->pointer = opset;
    }
    return OG_OK;
}

static og_status import_once(struct ogi_element **opsets)
{
    struct ogi_map latest = {0};
    og_status status = remove_repeats(opsets, &latest);
    ogi_map_free(&latest);
    return status;
}

static og_status remove_unused_imports(og_model *model, struct ogi_map *domains)
{
    TRY(import_once(&model->opsets));
    FOR_EACH (og_graph, function, model->functions.first)
        TRY(import_once(&function->opsets));
    TRY(walk_entry_graphs(model, note_domains, domains));
    FOR_EACH (og_graph, function, model->functions.first)
        TRY(walk_function(function, note_domains, domains));
    for (struct ogi_element *opset = model->opsets, *next; opset; opset = next) {
        const char *domain = ((struct ogi_record *)opset)->key;
        next = opset->next;
        if (!ogi_is_default_domain(domain) && !ogi_map_find_text(domains, domain))
            TRY(ogi_chain_remove(&model->opsets, opset));
    }
    return OG_OK;
}

static og_status prune_opsets(og_model *model)
{
    struct ogi_map domains = {0};
    og_status status = remove_unused_imports(model, &domains);
    ogi_map_free(&domains);
    return status;
}

og_status og_model_prune_opsets(og_model *model)
{
    return OGI_EDIT(model, prune_opsets(model));
}
