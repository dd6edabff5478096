#include "base/system.h"
#include "ir/graph.h"
#include "ir/record.h"
#include "ir/trim.h"

const char *og_version(void)
{
    return OG_VERSION;
}

og_model *ogi_model_new(void)
{
    og_model *model = ogi_calloc(1, sizeof *model);
    if (model) {
        model->element.kind = OGI_MODEL;
        model->element.edited = OGI_ALL_PARTS;
        model->seed = ogi_random();
        model->functions_stamp = model->last_functions_stamp = model->list_version = 1;
    }
    return model;
}

int64_t ogi_ir_version_for_opset(int64_t opset)
{
    /* The newest opset of each IR version, from 4 on. */
    static const int64_t NEWEST_OPSETS[] = {9, 10, 11, 14, 18, 20, 22, 23, 24, 27};
    int64_t version = 4;
    for (size_t i = 0; i < COUNT_OF(NEWEST_OPSETS) && opset > NEWEST_OPSETS[i]; i++)
        version++;
    return version;
}

static og_status start_model(og_model *model, int64_t opset)
{
    og_graph *graph = ogi_graph_new(model, OGI_CHILDREN, OGI_MAIN_GRAPH);
    if (!graph)
        return OG_ERROR_MEMORY;
    graph->name = "main";
    model->ir_version = ogi_ir_version_for_opset(opset);
    TRY(ogi_chain_link(&model->graph, graph, NULL));
    return ogi_set_opset(model, "", opset);
}

og_model *og_model_new(int64_t opset)
{
    og_model *model = ogi_model_new();
    if (model && start_model(model, opset) == OG_OK)
        return model;
    og_model_free(model);
    return NULL;
}

void og_model_free(og_model *model)
{
    if (!model)
        return;
    ogi_journal_free(model);
    for (size_t i = 0; i < model->payload_holders.count; i++)
        ogi_payload_release(model->payload_holders.items[i]->payload);
    free(model->payload_holders.items);
    for (size_t i = 0; i < model->sources.count; i++)
        ogi_source_release(model->sources.items[i]);
    free(model->sources.items);
    ogi_free_graph_tables(model);
    ogi_free_attr_memory(model);
    ogi_map_free(&model->properties.by_key);
    ogi_table_free(&model->texts);
    ogi_table_free(&model->inner_values);
    ogi_map_free(&model->suffixes);
    ogi_map_free(&model->namesakes);
    ogi_map_free(&model->views);
    ogi_map_free(&model->shape_rules);
    ogi_map_free(&model->function_index);
    ogi_arena_free(&model->arena);
    free(model);
}

og_graph *og_model_graph(og_model *model)
{
    return model ? (og_graph *)model->graph : NULL;
}

og_status og_model_set_progress(og_model *model, og_progress_fn progress, void *context)
{
    if (!model)
        return ogi_fail_null(__func__);
    model->progress = progress;
    model->progress_context = context;
    return OG_OK;
}

og_status ogi_count_steps(og_model *model, uint64_t steps)
{
    enum {
        STEPS_BETWEEN_REPORTS = 4096
    };
    uint64_t before = model->steps;
    model->steps += steps;
    if (model->progress && before / STEPS_BETWEEN_REPORTS != model->steps / STEPS_BETWEEN_REPORTS &&
        !model->progress(model->progress_context, model->steps, 0))
        return ogi_fail(OG_ERROR_CANCELLED, "the call was cancelled");
    return OG_OK;
}

static og_status set_number(og_model *model, enum ogi_part part, int64_t *field, int64_t number)
{
    if (*field == number)
        return OG_OK;
    TRY_SET(model, *field, number);
    return ogi_touch(model, part);
}

int64_t og_model_ir_version(const og_model *model)
{
    return model ? model->ir_version : 0;
}

og_status og_model_set_ir_version(og_model *model, int64_t version)
{
    return OGI_EDIT(model, set_number(model, OGI_IR_VERSION, &model->ir_version, version));
}

static og_status undeclare_initializers(og_graph *graph, void *context)
{
    (void)context;
    FOR_EACH (struct ogi_mention, tensor, graph->initializers.first) {
        og_type *input = ogi_value_mention(tensor->value, OGI_INPUTS);
        if (input)
            TRY(og_graph_remove_declaration(graph, input));
    }
    return OG_OK;
}

og_status ogi_raise_ir_version(og_model *model, int64_t version)
{
    if (version <= model->ir_version)
        return OG_OK;
    bool listed_weights = ogi_lists_weights_as_inputs(model);
    TRY(og_model_set_ir_version(model, version));
    if (listed_weights && !ogi_lists_weights_as_inputs(model))
        return ogi_walk_model(model, undeclare_initializers, NULL);
    return OG_OK;
}

int64_t og_model_version(const og_model *model)
{
    return model ? model->version : 0;
}

og_status og_model_set_version(og_model *model, int64_t version)
{
    return OGI_EDIT(model, set_number(model, OGI_MODEL_VERSION, &model->version, version));
}

const char *og_model_producer_name(const og_model *model)
{
    return model ? ogi_text(model->producer_name) : NULL;
}

const char *og_model_producer_version(const og_model *model)
{
    return model ? ogi_text(model->producer_version) : NULL;
}

static og_status set_producer(og_model *model, const char *name, const char *version)
{
    TRY(ogi_set_text(model, OGI_PRODUCER, &model->producer_name, name));
    return ogi_set_text(model, OGI_PRODUCER, &model->producer_version, version);
}

og_status og_model_set_producer(og_model *model, const char *name, const char *version)
{
    return OGI_EDIT(model, set_producer(model, name, version));
}

const char *og_model_domain(const og_model *model)
{
    return model ? ogi_text(ogi_extras(model)->domain) : NULL;
}

og_status og_model_set_domain(og_model *model, const char *domain)
{
    return OGI_EDIT(model, ogi_set_extra(model, OGI_DOMAIN, domain, domain));
}
