#include "analysis/split_plan.h"

#include "analysis/cut_shapes.h"
#include "edit/reach.h"
#include "edit/rename.h"
#include "ir/graph.h"

static og_status list_stages(struct ogi_split_plan *plan)
{
    og_graph *graph = plan->ledger.graph;
    struct ogi_reach reach = {.mark = ogi_new_mark(graph->model)};
    plan->stage_of = ogi_malloc(plan->ledger.nodes.count, sizeof(size_t));
    og_status status = plan->stage_of ? OG_OK : OG_ERROR_MEMORY;
    FOR_EACH (struct ogi_mention, output, graph->declarations[OG_OUTPUT].first)
        status = status == OG_OK ? ogi_reach_from(&reach, output->value) : status;
    free((void *)reach.values.items);
    TRY(status);
    for (size_t i = 0; i < plan->ledger.nodes.count; i++) {
        const struct ogi_ledger_node *entry = plan->ledger.nodes.items[i];
        bool is_stage = entry->node->mark == reach.mark && !entry->is_constant;
        plan->stage_of[i] = is_stage ? plan->stages.count : SIZE_MAX;
        if (is_stage)
            TRY(VECTOR_PUSH(plan->stages, (struct ogi_stage){.entry = entry, .place = i}));
    }
    return OG_OK;
}

/* Weights */

struct weight_search {
    size_t *seen_by; /* by value: the latest stage, from 1, that came upon it */
    VECTOR(const struct ogi_ledger_node *) pending;
};

static og_status find_weights(struct ogi_split_plan *plan, struct weight_search *search,
                              size_t index)
{
    struct ogi_stage *stage = &plan->stages.items[index];
    stage->first_weight = plan->weights.count;
    TRY(VECTOR_PUSH(search->pending, stage->entry));
    while (search->pending.count) {
        const struct ogi_ledger_node *entry = search->pending.items[--search->pending.count];
        for (size_t i = 0; i < entry->value_count[OG_BEFORE]; i++) {
            const struct ogi_ledger_value *value = entry->values[OG_BEFORE][i];
            if (!value->is_constant || value->value == ogi_glanced_value(entry->node) ||
                search->seen_by[value->index] == index + 1)
                continue;
            search->seen_by[value->index] = index + 1;
            if (!ogi_dim_is(value->stored_bytes, 0))
                TRY(VECTOR_PUSH(plan->weights, value));
            else if (value->producer)
                TRY(VECTOR_PUSH(search->pending, value->producer));
        }
    }
    stage->weight_end = plan->weights.count;
    return OG_OK;
}

static og_status list_weights(struct ogi_split_plan *plan)
{
    struct weight_search search = {.seen_by =
                                       ogi_calloc(plan->ledger.values.count, sizeof(size_t))};
    og_status status = search.seen_by ? OG_OK : OG_ERROR_MEMORY;
    for (size_t i = 0; status == OG_OK && i < plan->stages.count; i++) {
        status = find_weights(plan, &search, i);
        status = status == OG_OK ? ogi_count_steps(plan->ledger.graph->model, 1) : status;
    }
    free(search.seen_by);
    free((void *)search.pending.items);
    return status;
}

static bool is_light(const struct ogi_split_plan *plan, const struct ogi_stage *stage)
{
    for (size_t i = stage->first_weight; i < stage->weight_end; i++)
        if (plan->weights.items[i]->stored_bytes.number >= OGI_LEAST_WEIGHT)
            return false;
    return ogi_dim_is(stage->entry->macs, 0) && ogi_dim_is(stage->entry->inner_bytes, 0);
}

/* Order. A file may list a node far from those that it works with. */

static bool is_read(const struct ogi_ledger_node *entry)
{
    for (size_t i = 0; i < entry->value_count[OG_AFTER]; i++)
        if (entry->values[OG_AFTER][i]->value->readers)
            return true;
    return false;
}

/* Taking a shape, or finishing an output, happens as soon as it can. Marks what only prepares. */
static void move_followers_up(struct ogi_split_plan *plan, bool *prepares)
{
    for (size_t i = 0; i < plan->stages.count; i++) {
        struct ogi_stage *stage = &plan->stages.items[i];
        const struct ogi_ledger_node *entry = stage->entry;
        bool light = is_light(plan, stage), has_source = false;
        size_t earliest = 0;
        prepares[i] = true;
        for (size_t j = 0; j < entry->value_count[OG_BEFORE]; j++) {
            const struct ogi_stage *source = ogi_stage_giving(plan, entry->values[OG_BEFORE][j]);
            if (!source)
                continue;
            has_source = true;
            earliest = source->place > earliest ? source->place : earliest;
            prepares[i] &= light && prepares[source - plan->stages.items] && is_light(plan, source);
        }
        stage->is_follower =
            has_source && light && (ogi_glanced_value(entry->node) || !is_read(entry));
        if (stage->is_follower)
            stage->place = earliest;
    }
}

/* What only prepares the model's inputs happens as late as it can. */
static void move_preparations_down(struct ogi_split_plan *plan, const bool *prepares,
                                   size_t *first_use)
{
    for (size_t i = plan->stages.count; i-- > 0;) {
        struct ogi_stage *stage = &plan->stages.items[i];
        if (prepares[i] && first_use[i])
            stage->place = first_use[i] - 1;
        for (size_t j = 0; j < stage->entry->value_count[OG_BEFORE]; j++) {
            const struct ogi_stage *source =
                ogi_stage_giving(plan, stage->entry->values[OG_BEFORE][j]);
            size_t *use = source ? &first_use[source - plan->stages.items] : NULL;
            if (use && (!*use || *use > stage->place + 1))
                *use = stage->place + 1;
        }
    }
}

static int compare_stages(const void *one, const void *other)
{
    const struct ogi_stage *a = one, *b = other;
    if (a->place != b->place)
        return a->place < b->place ? -1 : 1;
    return (a->entry->index > b->entry->index) - (a->entry->index < b->entry->index);
}

static og_status order_stages(struct ogi_split_plan *plan)
{
    bool *prepares = ogi_calloc(plan->stages.count, sizeof *prepares);
    size_t *first_use = ogi_calloc(plan->stages.count, sizeof *first_use);
    og_status status = prepares && first_use ? OG_OK : OG_ERROR_MEMORY;
    if (status == OG_OK && plan->stages.count) {
        move_followers_up(plan, prepares);
        move_preparations_down(plan, prepares, first_use);
        qsort(plan->stages.items, plan->stages.count, sizeof *plan->stages.items, compare_stages);
    }
    for (size_t i = 0; i < plan->stages.count; i++)
        plan->stage_of[plan->stages.items[i].entry->index] = i;
    free(prepares);
    free(first_use);
    return status;
}

/* Cutting at given values */

static og_status mark_ends(struct ogi_split_plan *plan, const og_split_options *options, bool *ends)
{
    for (size_t i = 0; i < options->at_count; i++) {
        struct ogi_value *value;
        TRY(ogi_require_value(plan->ledger.graph, options->at[i], &value));
        const struct ogi_ledger_value *entry = ogi_ledger_find(&plan->ledger, value);
        const struct ogi_stage *stage = ogi_stage_giving(plan, entry);
        if (!stage)
            return ogi_fail(OG_ERROR_GRAPH, "no part can end at '%s': %s", value->name,
                            !entry || entry->is_constant ? "it is a constant"
                            : entry->producer            ? "no output needs it"
                                                         : "it is an input");
        ends[stage - plan->stages.items] = true;
    }
    return OG_OK;
}

/* The latest part among those of its operands; with `ends`, the one after a part that ends there.
 */
static size_t earliest_part(const struct ogi_split_plan *plan, const struct ogi_stage *stage,
                            const bool *ends)
{
    size_t part = 0;
    for (size_t i = 0; i < stage->entry->value_count[OG_BEFORE]; i++) {
        const struct ogi_stage *source = ogi_stage_giving(plan, stage->entry->values[OG_BEFORE][i]);
        size_t after = source ? source->part + (ends && ends[source - plan->stages.items]) : 0;
        part = after > part ? after : part;
    }
    return part;
}

static og_status cut_at_ends(struct ogi_split_plan *plan, const bool *ends)
{
    struct ogi_stage *stages = plan->stages.items;
    size_t last = 0, last_end = 0;
    for (size_t i = 0; i < plan->stages.count; i++) {
        stages[i].part = earliest_part(plan, &stages[i], ends);
        if (ends[i] && stages[i].part + 1 > last) {
            last = stages[i].part + 1;
            last_end = i;
        }
    }
    /* Each part takes what its ends need, and the last one the rest. */
    bool has_rest = false;
    for (size_t i = 0; i < plan->stages.count; i++)
        stages[i].part = ends[i] ? stages[i].part : last;
    for (size_t i = plan->stages.count; i-- > 0;) {
        has_rest |= stages[i].part == last && !stages[i].is_follower;
        for (size_t j = 0; j < stages[i].entry->value_count[OG_BEFORE]; j++) {
            struct ogi_stage *source =
                ogi_stage_giving(plan, stages[i].entry->values[OG_BEFORE][j]);
            if (source && source->part > stages[i].part)
                source->part = stages[i].part;
        }
    }
    /* Followers join what they read, unless that is an end, which crosses in any case. */
    bool is_empty = true;
    for (size_t i = 0; i < plan->stages.count; i++) {
        if (has_rest && stages[i].is_follower && !ends[i])
            stages[i].part = earliest_part(plan, &stages[i], ends);
        is_empty &= stages[i].part != last;
    }
    plan->part_count = last + 1;
    return is_empty ? ogi_fail(OG_ERROR_GRAPH, "nothing is left for a part after node '%s'",
                               og_node_label(stages[last_end].entry->node))
                    : OG_OK;
}

static og_status cut_at_values(struct ogi_split_plan *plan, const og_split_options *options)
{
    bool *ends = ogi_calloc(plan->stages.count, sizeof *ends);
    og_status status = ends ? mark_ends(plan, options, ends) : OG_ERROR_MEMORY;
    if (status == OG_OK)
        status = cut_at_ends(plan, ends);
    free(ends);
    return status;
}

og_status ogi_split_plan_fill(struct ogi_split_plan *plan, og_model *model,
                              const og_split_options *options)
{
    TRY(ogi_ledger_fill(&plan->ledger, model));
    TRY(list_stages(plan));
    TRY(list_weights(plan));
    TRY(order_stages(plan));
    if (options->at_count)
        return cut_at_values(plan, options);
    if (options->parts > plan->stages.count)
        return ogi_fail(OG_ERROR_GRAPH,
                        "the outputs need too few nodes for %zu parts: %zu, besides constants",
                        options->parts, plan->stages.count);
    plan->part_count = options->parts;
    return ogi_balance_stages(plan, options->balance);
}

void ogi_split_plan_free(struct ogi_split_plan *plan)
{
    ogi_ledger_free(&plan->ledger);
    free(plan->stages.items);
    free((void *)plan->weights.items);
    free(plan->stage_of);
}
