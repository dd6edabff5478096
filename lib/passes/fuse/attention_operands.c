/* Recognizing attention: its sizes, and the earliest forms of its queries, keys and values. */
#include "passes/fuse/attention.h"

struct finder {
    struct ogi_run *run;
    og_graph *graph;
    struct ogi_attention *block;
};

/* The sizes of a stack. */
struct extent {
    int lead_rank;
    ogi_dim lead[OGI_MAX_RANK];
    ogi_dim count, rows, columns;
};

static const struct ogi_fact *fact_of(const struct finder *finder, const char *value)
{
    return ogi_facts_get(finder->run->facts, finder->graph, value);
}

static bool decline(const struct finder *finder, const char *reason)
{
    ogi_decline(finder->run, finder->block->softmax, "%s", reason);
    return false;
}

/* `perm` may be NULL. */
static bool measure(const struct finder *finder, const char *value, const struct ogi_ints *perm,
                    struct extent *extent)
{
    const struct ogi_fact *fact = fact_of(finder, value);
    if (fact->rank < 2 || (perm && (int)perm->count != fact->rank))
        return false;
    for (int axis = 0; axis < fact->rank; axis++)
        extent->lead[axis] = fact->dims[perm ? perm->at[axis] : axis];
    extent->lead_rank = fact->rank - 2;
    extent->count = ogi_dims_product(finder->run, extent->lead, extent->lead_rank);
    extent->rows = extent->lead[fact->rank - 2];
    extent->columns = extent->lead[fact->rank - 1];
    return true;
}

static ogi_dim lead_from_end(const struct extent *extent, int back)
{
    return back <= extent->lead_rank ? extent->lead[extent->lead_rank - back] : ogi_dim_of(1);
}

/* The sizes at the places that matter. */
struct survey {
    struct extent operands[OGI_ATTENTION_OPERANDS];
    struct extent product, softmax, weights, context;
};

static bool take_survey(const struct finder *finder, struct survey *survey)
{
    const struct ogi_attention *block = finder->block;
    for (int i = 0; i < OGI_ATTENTION_OPERANDS; i++) {
        const struct ogi_stack *given = &block->operands[i].given;
        if (!measure(finder, given->value, &given->perm, &survey->operands[i]))
            return false;
    }
    return measure(finder, og_node_output(block->product, 0), NULL, &survey->product) &&
           measure(finder, og_node_output(block->softmax, 0), NULL, &survey->softmax) &&
           measure(finder, block->inner[block->weights_end - 1].value, NULL, &survey->weights) &&
           measure(finder, og_node_output(block->context, 0), &block->context_perm,
                   &survey->context);
}

static bool has_rows_of_product(const struct survey *survey, const struct extent *scores)
{
    return ogi_dim_equal(scores->count, survey->product.count) &&
           ogi_dim_equal(scores->rows, survey->product.rows);
}

/* Whether the Softmax and the second product see the rows that the first one made. */
static bool keeps_rows(const struct finder *finder, const struct survey *survey)
{
    ogi_dim keys = survey->product.columns;
    /* A mask may call that count by another name, but a MatMul runs only if it is the values'. */
    bool has_columns = ogi_dim_equal(survey->weights.columns, keys) ||
                       (og_node_is(finder->block->context, "MatMul") &&
                        ogi_dim_equal(survey->operands[OGI_VALUES].rows, keys));
    return has_columns && has_rows_of_product(survey, &survey->weights) &&
           (ogi_dim_equal(survey->softmax.columns, keys) ||
            has_rows_of_product(survey, &survey->softmax));
}

/* How many neighbours in the product's stack share a matrix of the operand; 0 if it is not so. */
static int64_t count_sharers(const struct finder *finder, const struct extent *operand,
                             const struct extent *product)
{
    int back = 1;
    while (back <= product->lead_rank && ogi_dim_is(lead_from_end(operand, back), 1))
        back++;
    for (; back <= product->lead_rank; back++)
        if (!ogi_dim_equal(lead_from_end(operand, back), lead_from_end(product, back)))
            return 0;
    ogi_dim sharers;
    return ogi_divides_evenly(finder->run, product->count, operand->count, &sharers) &&
                   ogi_dim_is_number(sharers)
               ? sharers.number
               : 0;
}

/* How many heads stood side by side before the queries became a stack; 0 if that does not show. */
static int64_t count_heads_in_rows(const struct finder *finder, const struct extent *queries)
{
    const struct ogi_stack *given = &finder->block->operands[OGI_QUERIES].given;
    struct ogi_view view;
    int64_t heads = 0;
    bool is_going = ogi_view_start(finder->run, finder->graph, given->value, &given->perm, &view);
    for (int hop = 0; is_going && hop < OGI_MOST_HOPS; hop++) {
        const struct ogi_digit *lead = &view.digits[view.count < 2 ? 0 : view.count - 2];
        ogi_dim in_row, rest;
        if (view.count >= 2 && lead->role == OGI_LEAD && lead[1].role == OGI_COLUMN &&
            ogi_dim_is(lead->place, 1) &&
            ogi_divides_evenly(finder->run, ogi_dim_from_end(fact_of(finder, view.value), 1),
                               queries->columns, &in_row)) {
            if (!ogi_divides_evenly(finder->run, lead->size, in_row, &rest))
                in_row = lead->size;
            if (ogi_dim_is_number(in_row) && in_row.number > heads)
                heads = in_row.number;
        }
        is_going = ogi_view_step(finder->run, &view, OGI_THROUGH_SCALES);
    }
    return heads;
}

/* Any split of the stack into batch and heads is right. The model's own needs the fewest nodes. */
static ogi_dim choose_heads(const struct finder *finder, const struct survey *survey)
{
    const struct extent *queries = &survey->operands[OGI_QUERIES];
    int64_t heads = queries->lead_rank == 2 ? 0 : count_heads_in_rows(finder, queries);
    if (heads > 1)
        return ogi_dim_of(heads);
    if (queries->lead_rank >= 2)
        return ogi_dims_product(finder->run, queries->lead + 1, queries->lead_rank - 1);
    for (size_t i = 0; i < finder->block->step_count; i++)
        if (finder->block->steps[i].frame->rank == OGI_ATTENTION_AXES)
            return finder->block->steps[i].frame->dims[OGI_HEAD];
    return ogi_dim_of(1);
}

static void set_dims(ogi_dim *dims, ogi_dim batch, ogi_dim heads, const struct extent *extent)
{
    dims[OGI_BATCH] = batch;
    dims[OGI_HEAD] = heads;
    dims[OGI_TOKEN] = extent->rows;
    dims[OGI_FEATURE] = extent->columns;
}

/*
 * Where the stack is reshaped, or has other axes than batch and heads, it must be one stack from
 * start to end. A mask cannot have widened it then, as that would have added elements.
 */
static bool split_whole_stack(const struct finder *finder, const struct survey *survey)
{
    struct ogi_attention *block = finder->block;
    ogi_dim heads = choose_heads(finder, survey);
    ogi_dim batch;
    if (!keeps_rows(finder, survey) ||
        !ogi_dim_equal(survey->context.count, survey->product.count) ||
        !ogi_divides_evenly(finder->run, survey->product.count, heads, &batch))
        return false;
    for (size_t i = 0; i <= block->step_count; i++) {
        const struct ogi_score_step *step = i ? &block->steps[i - 1] : &block->factor;
        if (step->value && fact_of(finder, step->value)->rank > step->frame->rank)
            return false;
    }
    for (int i = 0; i < OGI_ATTENTION_OPERANDS; i++) {
        int64_t sharers = count_sharers(finder, &survey->operands[i],
                                        i == OGI_VALUES ? &survey->context : &survey->product);
        ogi_dim own_heads;
        if (!sharers || (i == OGI_QUERIES && sharers != 1) ||
            !ogi_divides_evenly(finder->run, heads, ogi_dim_of(sharers), &own_heads))
            return false;
        set_dims(block->operands[i].dims, batch, own_heads, &survey->operands[i]);
    }
    set_dims(block->dims, batch, heads, &survey->context);
    return true;
}

/* Otherwise the operands and masks broadcast along a batch axis, and perhaps one for the heads. */
static bool split_by_axes(const struct finder *finder, const struct survey *survey)
{
    struct ogi_attention *block = finder->block;
    if (block->is_regrouped || survey->context.lead_rank > 2)
        return false;
    for (int i = 0; i < OGI_ATTENTION_OPERANDS; i++) {
        const struct extent *own = &survey->operands[i];
        set_dims(block->operands[i].dims, lead_from_end(own, block->is_direct ? 2 : 1),
                 block->is_direct ? lead_from_end(own, 1) : ogi_dim_of(1), own);
    }
    const struct ogi_fact *frame = fact_of(finder, og_node_output(block->softmax, 0));
    block->factor.frame = frame;
    for (size_t i = 0; i < block->step_count; i++)
        block->steps[i].frame = frame;
    set_dims(block->dims, block->operands[OGI_QUERIES].dims[OGI_BATCH],
             block->is_direct ? lead_from_end(&survey->context, 1) : ogi_dim_of(1),
             &survey->context);
    return true;
}

/* The batch of the result. Inference may not know that a cache has that of its new tokens. */
static ogi_dim broadcast_batch(const struct finder *finder)
{
    const struct ogi_attention *block = finder->block;
    struct ogi_algebra *algebra = finder->run->algebra;
    ogi_dim batch = ogi_dim_of(1);
    for (int i = 0; i < OGI_ATTENTION_OPERANDS; i++)
        batch = ogi_dim_broadcast(algebra, batch, block->operands[i].dims[OGI_BATCH]);
    for (size_t i = 0; i <= block->step_count; i++) {
        const char *value = i ? block->steps[i - 1].value : block->factor.value;
        if (value)
            batch = ogi_dim_broadcast(
                algebra, batch, ogi_dim_from_end(fact_of(finder, value), block->is_direct ? 4 : 3));
    }
    return batch;
}

/* How well a value serves as rows. Its own last axis must be the row, or it takes a Reshape. */
static int rate_rows(const struct finder *finder, const char *value, const ogi_dim *dims,
                     int64_t parts)
{
    const struct ogi_fact *fact = fact_of(finder, value);
    bool has_front = fact->rank >= 3 && ogi_dim_equal(fact->dims[0], dims[OGI_BATCH]) &&
                     ogi_dim_equal(fact->dims[1], dims[OGI_TOKEN]);
    if (!has_front && !ogi_dim_is_number(dims[OGI_BATCH]) && !ogi_dim_is_number(dims[OGI_TOKEN]))
        return 0;
    return (has_front && fact->rank == 3 ? 3 : 1) + (parts == 1);
}

static void take_stack(struct ogi_stack *stack, const struct ogi_view *view, int rank)
{
    stack->value = view->value;
    stack->scale = view->scale;
    stack->perm.count = rank < 0 ? 0 : (size_t)rank;
    for (int axis = 0; axis < rank; axis++)
        stack->perm.at[axis] = axis;
}

/* Go back from `operand->heads` as far as moves lead, and keep the best of each form. */
static void trace(const struct finder *finder, struct ogi_attention_operand *operand,
                  unsigned through)
{
    struct ogi_run *run = finder->run;
    struct ogi_view view;
    const int rank = (int)operand->heads.perm.count;
    const ogi_dim all_heads = operand->dims[OGI_HEAD];
    bool is_going =
        ogi_view_start(run, finder->graph, operand->heads.value, &operand->heads.perm, &view);
    view.scale = operand->heads.scale;
    operand->rows.value = NULL;
    const struct ogi_fact *first = fact_of(finder, operand->heads.value);
    const struct ogi_view start = view;
    int heads_rating = 0;
    int rows_rating = 1;
    int64_t repeats = 1;
    for (int hop = 0; is_going && hop < OGI_MOST_HOPS; hop++) {
        const struct ogi_fact *fact = fact_of(finder, view.value);
        ogi_dim dims[OGI_ATTENTION_AXES];
        memcpy(dims, operand->dims, sizeof dims);
        if (!ogi_divides_evenly(run, all_heads, ogi_dim_of(view.repeats), &dims[OGI_HEAD]))
            break;
        int rating = ogi_has_dims(fact, dims, OGI_ATTENTION_AXES) ? 2 : 1;
        if (ogi_view_is_plain(&view) && fact->rank >= 0 &&
            (rating >= heads_rating || view.repeats > repeats)) {
            if (view.repeats > repeats) {
                operand->rows.value = NULL;
                rows_rating = 1;
            }
            take_stack(&operand->heads, &view, fact->rank);
            operand->dims[OGI_HEAD] = dims[OGI_HEAD];
            heads_rating = rating;
            repeats = view.repeats;
        } else if (!heads_rating && ogi_views_agree(&view, &start) &&
                   ogi_has_dims(fact, first->dims, rank)) {
            operand->heads.value = view.value;
            operand->heads.scale = view.scale;
        }
        struct ogi_head_rows rows = {.value = view.value, .scale = view.scale};
        if (view.repeats == repeats &&
            ogi_view_is_rows(run, &view, dims, &rows.part, &rows.parts) &&
            (rating = rate_rows(finder, view.value, dims, rows.parts)) >= rows_rating) {
            operand->rows = rows;
            rows_rating = rating;
        }
        is_going = ogi_view_step(run, &view, through);
    }
}

/* Keys and values have their groups alike, or else each head stands for itself. */
static bool trace_operands(const struct finder *finder)
{
    struct ogi_attention_operand *operands = finder->block->operands;
    ogi_dim heads[OGI_ATTENTION_OPERANDS];
    for (int i = 0; i < OGI_ATTENTION_OPERANDS; i++)
        heads[i] = operands[i].dims[OGI_HEAD];
    for (int has_groups = 1; has_groups >= 0; has_groups--) {
        for (int i = 0; i < OGI_ATTENTION_OPERANDS; i++) {
            operands[i].heads = operands[i].given;
            operands[i].dims[OGI_HEAD] = heads[i];
            bool may_repeat = has_groups && i != OGI_QUERIES &&
                              ogi_dim_equal(heads[i], finder->block->dims[OGI_HEAD]);
            trace(finder, &operands[i],
                  (i == OGI_VALUES ? 0 : OGI_THROUGH_SCALES) |
                      (may_repeat ? OGI_THROUGH_REPEATS : 0));
        }
        if (ogi_dim_equal(operands[OGI_KEYS].dims[OGI_HEAD], operands[OGI_VALUES].dims[OGI_HEAD]))
            return true;
    }
    /* What is left can only be mended by broadcasting. */
    for (int i = OGI_KEYS; i <= OGI_VALUES; i++)
        if (!finder->block->is_direct && !ogi_dim_is(heads[i], 1) &&
            !ogi_dim_equal(heads[i], finder->block->dims[OGI_HEAD]))
            return false;
    return true;
}

/* Go on from the context to where its heads are side by side again. */
static void find_joined(const struct finder *finder, const struct ogi_view *context,
                        const ogi_dim *dims, const char *value, bool is_alone, int *budget)
{
    struct ogi_run *run = finder->run;
    struct ogi_attention *block = finder->block;
    const ogi_dim shape[] = {dims[OGI_BATCH], dims[OGI_TOKEN],
                             ogi_dim_multiply(run->algebra, dims[OGI_HEAD], dims[OGI_FEATURE])};
    struct ogi_view view = ogi_view_of_rows(run, finder->graph, value, dims);
    while (strcmp(view.value, context->value) != 0 && ogi_view_step(run, &view, 0))
        continue;
    if (strcmp(view.value, context->value) == 0 && ogi_views_agree(&view, context) &&
        fact_of(finder, value)->rank >= 0 && (is_alone || !block->is_joined_alone)) {
        block->joined = ogi_local_producer(finder->graph, value);
        block->is_joined_alone = is_alone;
        if (ogi_has_dims(fact_of(finder, value), shape, 3))
            *budget = 0;
    }
    is_alone = is_alone && ogi_has_one_user(finder->graph, value);
    for (og_node *const *reader = ogi_readers_of(run, finder->graph, value); *reader && *budget > 0;
         reader++) {
        --*budget;
        if ((og_node_is(*reader, "Transpose") || ogi_keeps_elements(run, *reader)) &&
            strcmp(og_node_input(*reader, 0), value) == 0)
            find_joined(finder, context, dims, og_node_output(*reader, 0), is_alone, budget);
    }
}

/* The Concat of a past and new tokens, if the model takes the one in or gives the whole out. */
static og_node *find_cache(const struct finder *finder, const struct ogi_attention_operand *operand)
{
    const char *present = operand->heads.value;
    og_node *concat = ogi_local_producer(finder->graph, present);
    int64_t axis = og_node_get_int(concat, "axis", 0);
    if (!og_node_is(concat, "Concat") || og_node_input_count(concat) != 2 ||
        (axis != OGI_TOKEN && axis != OGI_TOKEN - OGI_ATTENTION_AXES) ||
        !ogi_ints_count_up(&operand->heads.perm) ||
        !ogi_has_dims(fact_of(finder, present), operand->dims, OGI_ATTENTION_AXES) ||
        ogi_facts_input(finder->run->facts, concat, 0)->rank != OGI_ATTENTION_AXES ||
        ogi_facts_input(finder->run->facts, concat, 1)->rank != OGI_ATTENTION_AXES)
        return NULL;
    const char *past = og_node_input(concat, 0);
    bool comes_in = !ogi_local_producer(finder->graph, past) && !og_node_constant(concat, 0);
    return comes_in || og_graph_value_flags(finder->graph, present) & OG_VALUE_OUTPUT ? concat
                                                                                      : NULL;
}

/* Attention gives the present with its result, so nothing but the block may need it earlier. */
static bool claim_cache(const struct finder *finder, const struct ogi_attention_operand *operand,
                        const og_node *reader)
{
    struct ogi_attention *block = finder->block;
    const og_node *end = block->is_joined_alone ? block->joined : block->context;
    const char *value = operand->given.value;
    while (value && block->inner_count < COUNT_OF(block->inner)) {
        struct ogi_inner_value *inner = &block->inner[block->inner_count++];
        *inner = (struct ogi_inner_value){value, reader};
        if (strcmp(value, operand->heads.value) == 0)
            return !ogi_other_reader(finder->run, inner, end);
        if (ogi_other_reader(finder->run, inner, NULL) ||
            og_graph_value_flags(finder->graph, value) & (OG_VALUE_OUTPUT | OG_VALUE_ANNOTATED))
            return false;
        reader = ogi_local_producer(finder->graph, value);
        double scale = 1;
        value = ogi_undo_scaling(finder->run, reader, &scale);
        value = value ? value : og_node_input(reader, 0);
    }
    return false;
}

static bool take_cache(const struct finder *finder)
{
    struct ogi_attention *block = finder->block;
    struct ogi_attention_operand *keys = &block->operands[OGI_KEYS];
    struct ogi_attention_operand *values = &block->operands[OGI_VALUES];
    keys->cache = find_cache(finder, keys);
    values->cache = find_cache(finder, values);
    if (!keys->cache || !values->cache || keys->cache == values->cache ||
        !claim_cache(finder, keys, block->product) || !claim_cache(finder, values, block->context))
        return false;
    for (struct ogi_attention_operand *operand = keys; operand <= values; operand++) {
        operand->heads.value = og_node_input(operand->cache, 1);
        const struct ogi_fact *fresh = fact_of(finder, operand->heads.value);
        memcpy(operand->dims, fresh->dims, sizeof operand->dims);
        trace(finder, operand, 0);
    }
    return true;
}

/* A cache cannot be broadcast. */
static bool suits_cache(const struct ogi_attention *block)
{
    const ogi_dim *keys = block->operands[OGI_KEYS].dims;
    const ogi_dim *values = block->operands[OGI_VALUES].dims;
    return ogi_dim_equal(keys[OGI_BATCH], block->dims[OGI_BATCH]) &&
           ogi_dim_equal(values[OGI_BATCH], block->dims[OGI_BATCH]) &&
           ogi_dim_equal(keys[OGI_HEAD], values[OGI_HEAD]) &&
           ogi_dim_equal(keys[OGI_TOKEN], values[OGI_TOKEN]);
}

bool ogi_find_attention_operands(struct ogi_run *run, struct ogi_attention *block)
{
    struct finder finder = {run, og_node_graph(block->softmax), block};
    struct survey survey;
    if (!take_survey(&finder, &survey))
        return decline(&finder, "the rank of its queries, keys or values is not known");
    if (fact_of(&finder, block->operands[OGI_VALUES].given.value)->dtype != block->dtype)
        return decline(&finder, "its values have another type than its queries");
    if (ogi_dim_differ(run->algebra, survey.operands[OGI_QUERIES].columns,
                       survey.operands[OGI_KEYS].columns) ||
        ogi_dim_differ(run->algebra, survey.weights.columns, survey.operands[OGI_VALUES].rows))
        return decline(&finder, "a product broadcasts along the axis that it sums over");
    block->is_direct = !block->is_regrouped && survey.context.lead_rank == 2;
    bool is_whole = !block->is_direct && split_whole_stack(&finder, &survey);
    if ((!is_whole && !split_by_axes(&finder, &survey)) || !trace_operands(&finder))
        return decline(&finder, "its scores are not proven to keep their batch, heads and tokens");
    /* The second product proves this count. Only a mask can make that of the keys another. */
    block->key_count = ogi_dim_equal(survey.softmax.columns, survey.product.columns)
                           ? survey.operands[OGI_KEYS].rows
                           : survey.operands[OGI_VALUES].rows;

    ogi_dim dims[OGI_ATTENTION_AXES];
    memcpy(dims, block->dims, sizeof dims);
    if (!is_whole)
        dims[OGI_BATCH] = lead_from_end(&survey.context, block->is_direct ? 2 : 1);
    struct ogi_view context;
    int budget = OGI_MOST_HOPS;
    if (ogi_view_start(run, finder.graph, og_node_output(block->context, 0), &block->context_perm,
                       &context))
        find_joined(&finder, &context, dims, context.value, true, &budget);

    struct ogi_attention with_cache = *block;
    finder.block = &with_cache;
    bool has_cache = take_cache(&finder);
    if (has_cache && !is_whole)
        with_cache.dims[OGI_BATCH] = broadcast_batch(&finder);
    finder.block = block;
    if (has_cache && suits_cache(&with_cache))
        *block = with_cache;
    else if (!is_whole)
        block->dims[OGI_BATCH] = broadcast_batch(&finder);
    return true;
}
