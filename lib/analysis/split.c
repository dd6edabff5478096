/* Making the models of a split, and their report, from its plan. */
#include "analysis/cut_shapes.h"
#include "analysis/split_plan.h"
#include "analysis/sum.h"
#include "ir/graph.h"

enum {
    MOST_PARTS = 4096
};

typedef VECTOR(const og_crossing *) crossing_vector;

struct split_part {
    og_part shown;
    og_cost cost;
    crossing_vector received, tied;
};

struct og_split {
    struct ogi_arena arena;
    struct split_part *parts;
    size_t count;
};

/* Parts are counted from 1 here, so that 0 is none. */
struct value_use {
    size_t first_holder, latest_user;
    bool crosses;
};

struct splitter {
    og_split *split;
    struct ogi_split_plan plan;
    struct ogi_summer summer;
    struct value_use *uses;
    /* Of the part that is being made. */
    size_t index;
    VECTOR(const char *) inputs, outputs;
    struct ogi_sum macs, parameter_bytes, activation_bytes;
};

static void find_what_crosses(struct splitter *job)
{
    for (size_t i = 0; i < job->plan.stages.count; i++) {
        const struct ogi_stage *stage = &job->plan.stages.items[i];
        for (size_t j = 0; j < stage->entry->value_count[OG_BEFORE]; j++) {
            const struct ogi_ledger_value *value = stage->entry->values[OG_BEFORE][j];
            const struct ogi_stage *source = ogi_stage_giving(&job->plan, value);
            job->uses[value->index].crosses |= source && source->part != stage->part;
        }
    }
}

static bool is_first_use(struct splitter *job, const struct ogi_ledger_value *value)
{
    struct value_use *use = &job->uses[value->index];
    bool is_first = use->latest_user != job->index + 1;
    use->latest_user = job->index + 1;
    return is_first;
}

static og_status list_crossing(struct splitter *job, crossing_vector *list,
                               const struct ogi_ledger_value *value, size_t source)
{
    const char *name = value->value->name;
    og_crossing *crossing = ogi_arena_alloc(&job->split->arena, sizeof *crossing);
    if (!crossing)
        return OG_ERROR_MEMORY;
    crossing->name = ogi_arena_copy(&job->split->arena, name, strlen(name));
    crossing->source = source;
    TRY(crossing->name ? VECTOR_PUSH(*list, crossing) : OG_ERROR_MEMORY);
    return ogi_amount_of_dim(&job->summer, value->is_constant ? value->stored_bytes : value->bytes,
                             &crossing->bytes);
}

static og_status take_operands(struct splitter *job, const struct ogi_stage *stage)
{
    const struct ogi_ledger *ledger = &job->plan.ledger;
    for (size_t i = 0; i < stage->entry->value_count[OG_BEFORE]; i++) {
        const struct ogi_ledger_value *value = stage->entry->values[OG_BEFORE][i];
        const struct ogi_stage *source = ogi_stage_giving(&job->plan, value);
        const char *name = value->value->name;
        if (!source || source->part == stage->part || !is_first_use(job, value))
            continue;
        if (!ogi_fact_is_typed(ogi_facts_get(ledger->facts, ledger->graph, name))) {
            TRY(ogi_facts_status(ledger->facts));
            return ogi_fail(OG_ERROR_GRAPH,
                            "'%s', from %s '%s', would cross between parts, but its type is "
                            "unknown; declare it, or cut elsewhere",
                            name, og_node_op_type(source->entry->node),
                            og_node_label(source->entry->node));
        }
        TRY(VECTOR_PUSH(job->inputs, name));
        TRY(list_crossing(job, &job->split->parts[job->index].received, value, source->part));
    }
    return OG_OK;
}

static og_status take_weights(struct splitter *job, const struct ogi_stage *stage)
{
    for (size_t i = stage->first_weight; i < stage->weight_end; i++) {
        const struct ogi_ledger_value *weight = job->plan.weights.items[i];
        struct value_use *use = &job->uses[weight->index];
        if (!is_first_use(job, weight))
            continue;
        TRY(ogi_sum_add(&job->summer, &job->parameter_bytes, weight->stored_bytes, 1));
        if (!use->first_holder)
            use->first_holder = job->index + 1;
        else if (weight->stored_bytes.number >= OGI_LEAST_WEIGHT)
            TRY(list_crossing(job, &job->split->parts[job->index].tied, weight,
                              use->first_holder - 1));
    }
    return ogi_sum_add(&job->summer, &job->parameter_bytes, stage->entry->inner_bytes, 1);
}

static og_status take_stage(struct splitter *job, const struct ogi_stage *stage)
{
    TRY(take_operands(job, stage));
    TRY(take_weights(job, stage));
    for (size_t i = 0; i < stage->entry->value_count[OG_AFTER]; i++) {
        const struct ogi_ledger_value *value = stage->entry->values[OG_AFTER][i];
        TRY(ogi_sum_add(&job->summer, &job->activation_bytes, value->bytes, 1));
        if (job->uses[value->index].crosses && !ogi_value_mention(value->value, OGI_OUTPUTS))
            TRY(VECTOR_PUSH(job->outputs, value->value->name));
    }
    return ogi_sum_add(&job->summer, &job->macs, stage->entry->macs, 1);
}

/* The model's outputs that no stage computes come from the last part. */
static og_status take_interface(struct splitter *job)
{
    const struct ogi_ledger *ledger = &job->plan.ledger;
    FOR_EACH (struct ogi_mention, output, ledger->graph->declarations[OG_OUTPUT].first) {
        const struct ogi_stage *source =
            ogi_stage_giving(&job->plan, ogi_ledger_find(ledger, output->value));
        if (output->value && (source ? source->part : job->split->count - 1) == job->index)
            TRY(VECTOR_PUSH(job->outputs, output->value->name));
    }
    return VECTOR_RESERVE(job->inputs, 1); /* NULL would mean the graph's own inputs */
}

static og_status close_sum(struct splitter *job, struct ogi_sum *sum, og_amount *amount)
{
    TRY(ogi_amount_of_sums(&job->summer, sum, 1, amount));
    return ogi_sum_assign(sum, &(struct ogi_sum){0});
}

/* The graph's metadata tells of the whole, and torch's lists every weight: one copy is enough. */
static og_status tidy_part(og_graph *graph, size_t index)
{
    size_t count = 0;
    while (index > 0 && og_graph_metadata_key(graph, count))
        count++;
    while (count > 0) {
        const char *key = og_graph_metadata_key(graph, --count);
        TRY(key && *key ? og_graph_set_metadata(graph, key, NULL) : OG_OK);
    }
    return og_graph_sort(graph);
}

static og_status make_part(struct splitter *job)
{
    struct split_part *part = &job->split->parts[job->index];
    job->inputs.count = job->outputs.count = 0;
    TRY(take_interface(job));
    for (size_t i = 0; i < job->plan.stages.count; i++)
        if (job->plan.stages.items[i].part == job->index)
            TRY(take_stage(job, &job->plan.stages.items[i]));
    TRY(close_sum(job, &job->macs, &part->cost.macs));
    TRY(close_sum(job, &job->parameter_bytes, &part->cost.parameter_bytes));
    TRY(close_sum(job, &job->activation_bytes, &part->cost.activation_bytes));
    part->shown = (og_part){
        .model = og_graph_extract(job->plan.ledger.graph, job->inputs.items, job->inputs.count,
                                  job->outputs.items, job->outputs.count, OG_EXTRACT_ADD_INPUTS),
        .cost = &part->cost,
        .received = part->received.items,
        .received_count = part->received.count,
        .tied = part->tied.items,
        .tied_count = part->tied.count,
    };
    part->cost.name = "";
    part->cost.node_count = og_graph_node_count(og_model_graph(part->shown.model));
    return part->shown.model ? tidy_part(og_model_graph(part->shown.model), job->index)
                             : ogi_last_failure();
}

static og_status keep_unused_inputs(const og_split *split, og_graph *graph)
{
    FOR_EACH (og_type, input, graph->declarations[OG_INPUT].first) {
        const char *name = og_type_name(input);
        bool is_kept = og_graph_get_initializer(graph, name) != NULL;
        for (size_t i = 0; !is_kept && i < split->count; i++)
            is_kept = og_graph_get_declaration(og_model_graph(split->parts[i].shown.model),
                                               OG_INPUT, name) != NULL;
        if (is_kept)
            continue;
        og_type *copy = og_graph_declare(og_model_graph(split->parts->shown.model), OG_INPUT, name);
        TRY(copy ? og_type_assign(copy, input) : ogi_last_failure());
    }
    return OG_OK;
}

static og_status read_split_options(og_split_options *options, const og_split_options *given)
{
    TRY(ogi_read_options(options, sizeof *options, given));
    if (!options->parts == !options->at_count || (options->at_count && !options->at))
        return ogi_fail(OG_ERROR_ARGUMENT, "a split needs either a number of parts or values");
    if (options->parts > MOST_PARTS)
        return ogi_fail(OG_ERROR_LIMIT, "a split has at most %d parts", MOST_PARTS);
    if (options->balance != OG_BALANCE_WEIGHTS && options->balance != OG_BALANCE_MACS)
        return ogi_fail(OG_ERROR_ARGUMENT, "the split options have an unknown balance");
    return OG_OK;
}

static og_status make_parts(struct splitter *job, og_model *model, const og_split_options *given)
{
    og_split *split = job->split;
    og_split_options options;
    TRY(read_split_options(&options, given));
    TRY(ogi_split_plan_fill(&job->plan, model, &options));
    job->summer.algebra = job->plan.ledger.algebra;
    job->summer.texts = &split->arena;
    job->uses = ogi_calloc(job->plan.ledger.values.count, sizeof *job->uses);
    split->parts = ogi_arena_array(&split->arena, job->plan.part_count, sizeof *split->parts);
    if (!job->uses || !split->parts)
        return OG_ERROR_MEMORY;
    split->count = job->plan.part_count;
    find_what_crosses(job);
    for (job->index = 0; job->index < split->count; job->index++)
        TRY(make_part(job));
    TRY(keep_unused_inputs(split, job->plan.ledger.graph));
    return ogi_facts_status(job->plan.ledger.facts);
}

og_split *og_model_split(og_model *model, const og_split_options *options)
{
    struct splitter job = {.split = ogi_calloc(1, sizeof *job.split)};
    if (job.split && make_parts(&job, model, options) != OG_OK) {
        og_split_free(job.split);
        job.split = NULL;
    }
    ogi_split_plan_free(&job.plan);
    ogi_map_free(&job.summer.products);
    free(job.uses);
    free((void *)job.inputs.items);
    free((void *)job.outputs.items);
    free(job.macs.terms.items);
    free(job.parameter_bytes.terms.items);
    free(job.activation_bytes.terms.items);
    return job.split;
}

void og_split_free(og_split *split)
{
    if (!split)
        return;
    for (size_t i = 0; i < split->count; i++) {
        og_model_free(split->parts[i].shown.model);
        free((void *)split->parts[i].received.items);
        free((void *)split->parts[i].tied.items);
    }
    ogi_arena_free(&split->arena);
    free(split);
}

size_t og_split_count(const og_split *split)
{
    return split ? split->count : 0;
}

const og_part *og_split_part(const og_split *split, size_t index)
{
    return index < og_split_count(split) ? &split->parts[index].shown : NULL;
}

og_status og_split_save(og_split *split, const char *path, const og_save_options *options)
{
    TRY(ogi_require(split, "the split to save"));
    og_model **models = ogi_malloc(split->count, sizeof(og_model *));
    for (size_t i = 0; models && i < split->count; i++)
        models[i] = split->parts[i].shown.model;
    og_status status =
        models ? og_model_save_parts(models, split->count, path, options) : OG_ERROR_MEMORY;
    free((void *)models);
    return status;
}
