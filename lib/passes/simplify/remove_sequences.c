/*
 * Where the items of a sequence are known values, its readers can take those. A SplitToSequence of
 * known length first becomes a Split, whose parts are such items; of any other, an item is a Slice.
 */
#include "rewrite/pass.h"

#include "ops/rule.h"

enum {
    MOST_ITEMS = 1024 /* and most edits to a sequence, as each reader goes through them anew */
};

/* Known items */

struct items {
    size_t count;
    const char *at[MOST_ITEMS];
};

/* The place that input `index` gives, or else `last`, which is also the last one allowed. */
static bool get_position(struct ogi_run *run, const og_node *node, size_t index, size_t count,
                         int64_t last, size_t *position)
{
    struct ogi_ints given;
    if (!ogi_get_ints(run, node, NULL, index, &given) || given.count != ogi_has_input(node, index))
        return false;
    int64_t place = !given.count ? last : given.at[0] + (given.at[0] < 0 ? (int64_t)count : 0);
    *position = (size_t)place;
    return place >= 0 && place <= last;
}

static bool replay(struct ogi_run *run, const og_node *edit, struct items *items)
{
    size_t at, count = items->count;
    if (og_node_is(edit, "SequenceErase")) {
        if (!get_position(run, edit, 1, count, (int64_t)count - 1, &at))
            return false;
        memmove((void *)&items->at[at], (const void *)&items->at[at + 1],
                (--items->count - at) * sizeof *items->at);
        return true;
    }
    if (count == MOST_ITEMS || !ogi_has_input(edit, 1) ||
        !get_position(run, edit, 2, count, (int64_t)count, &at))
        return false;
    memmove((void *)&items->at[at + 1], (const void *)&items->at[at],
            (items->count++ - at) * sizeof *items->at);
    items->at[at] = og_node_input(edit, 1);
    return true;
}

/* The edits between a sequence's source and a reader, the latest first. */
struct history {
    og_node *source;
    size_t count;
    const og_node *edits[MOST_ITEMS];
};

static void trace(const og_node *reader, struct history *history)
{
    history->count = 0;
    history->source = og_node_producer(reader, 0);
    while (history->count < MOST_ITEMS &&
           ogi_node_is_one_of(history->source, OP_TYPES("SequenceInsert", "SequenceErase"))) {
        history->edits[history->count++] = history->source;
        history->source = og_node_producer(history->source, 0);
    }
}

static bool list_items(struct ogi_run *run, const struct history *history, struct items *items)
{
    items->count = og_node_input_count(history->source);
    if (!ogi_node_is_one_of(history->source, OP_TYPES("SequenceConstruct", "SequenceEmpty")) ||
        items->count > MOST_ITEMS)
        return false;
    for (size_t i = 0; i < items->count; i++)
        items->at[i] = og_node_input(history->source, i);
    for (size_t i = history->count; i-- > 0;) {
        if (!replay(run, history->edits[i], items))
            return false;
    }
    return true;
}

static const char *join_items(struct ogi_run *run, const og_node *node, const struct items *items)
{
    og_operand *operands = ogi_arena_array(&run->scratch, items->count + 1, sizeof *operands);
    if (!operands) {
        ogi_rewrite_check(run, OG_ERROR_MEMORY);
        return NULL;
    }
    int64_t axis = og_node_get_int(node, "axis", 0);
    for (size_t i = 0; i < items->count; i++) {
        operands[i] = VALUE(items->at[i]);
        if (og_node_get_int(node, "new_axis", 0))
            operands[i].value =
                ogi_build(run, NULL, "Unsqueeze", ARGS(operands[i], INTS("axes", &axis, 1)));
    }
    operands[items->count] = (og_operand){.name = "axis", .ints = &axis};
    return ogi_build(run, NULL, "Concat", operands, items->count + 1);
}

static og_status read_items(struct ogi_run *run, og_node *node, const struct items *items)
{
    size_t count = items->count, at = 0;
    bool picks = og_node_is(node, "SequenceAt"), counts = og_node_is(node, "SequenceLength");
    if (picks ? !get_position(run, node, 1, count, (int64_t)count - 1, &at) : !count && !counts)
        return ogi_decline(run, node, "it is not known to read an item that is there");
    TRY(ogi_rewrite_begin(run, node));
    const char *result =
        picks    ? items->at[at]
        : counts ? ogi_build_constant(run, "length", &INTEGER(NULL, (int64_t)count), OG_INT64)
                 : join_items(run, node, items);
    ogi_put_results(run, node, &result, 1);
    return ogi_rewrite_commit(run, "%s needs no sequence, as the items are known",
                              og_node_op_type(node));
}

/* SplitToSequence */

/* The number of parts, or 0 if it is not known. `sizes` gets theirs, unless a tensor has them. */
static size_t count_parts(struct ogi_run *run, const og_node *node, int64_t *sizes, bool *has_sizes)
{
    const struct ogi_fact *whole = ogi_facts_input(run->facts, node, 0);
    const struct ogi_fact *split = ogi_facts_input(run->facts, node, 1);
    struct ogi_ints given;
    *has_sizes = ogi_get_ints(run, node, NULL, 1, &given);
    if (split->rank == 1) {
        if (*has_sizes)
            memcpy(sizes, given.at, given.count * sizeof *sizes);
        bool is_usable = (*has_sizes || split->dtype == OG_INT64) &&
                         ogi_dim_is_number(*split->dims) && split->dims->number <= MOST_ITEMS;
        return is_usable ? (size_t)split->dims->number : 0;
    }
    int64_t axis = og_node_get_int(node, "axis", 0);
    if (!*has_sizes || split->rank > 0 || whole->rank < 0 ||
        !ogi_normalize_axes(&axis, 1, whole->rank) || !ogi_dim_is_number(whole->dims[axis]))
        return 0;
    int64_t size = given.count ? given.at[0] : 1, rest = whole->dims[axis].number;
    size_t count = 0;
    for (; size > 0 && rest > 0 && count < MOST_ITEMS; rest -= size)
        sizes[count++] = rest < size ? rest : size;
    return rest > 0 ? 0 : count;
}

static bool drops_axis(const og_node *split)
{
    return !ogi_has_input(split, 1) && !og_node_get_int(split, "keepdims", 1);
}

static og_status spell_out_split(struct ogi_run *run, og_node *node)
{
    int64_t *sizes = ogi_arena_array(&run->scratch, MOST_ITEMS, sizeof *sizes);
    if (!sizes)
        return OG_ERROR_MEMORY;
    bool has_sizes;
    size_t count = count_parts(run, node, sizes, &has_sizes);
    if (!count)
        return OG_OK;
    og_operand *items = ogi_arena_array(&run->scratch, count, sizeof *items);
    if (!items)
        return OG_ERROR_MEMORY;
    int64_t axis = og_node_get_int(node, "axis", 0);
    TRY(ogi_rewrite_begin(run, node));
    const og_node *split = ogi_build_node(
        run, &(struct ogi_node_spec){"Split",
                                     ARGS(VALUE(og_node_input(node, 0)), INTEGER("axis", axis),
                                          has_sizes ? INTS("split", sizes, count)
                                                    : NAMED("split", og_node_input(node, 1))),
                                     .output_count = count});
    for (size_t i = 0; i < count; i++) {
        items[i] = VALUE(og_node_output(split, i));
        if (drops_axis(node))
            items[i].value =
                ogi_build(run, NULL, "Squeeze", ARGS(items[i], INTS("axes", &axis, 1)));
    }
    const char *sequence = ogi_build(run, NULL, "SequenceConstruct", items, count);
    ogi_put_results(run, node, &sequence, 1);
    return ogi_rewrite_commit(run, "SplitToSequence became a Split into %zu", count);
}

/* Parts of one size begin at its multiples, which count from the back only if that size is 1. */
static og_status cut_out_item(struct ogi_run *run, og_node *node, const og_node *split, int64_t at)
{
    bool has_size = ogi_has_input(split, 1);
    if (has_size && (ogi_facts_input(run->facts, split, 1)->rank != 0 || at < 0 || at >= INT32_MAX))
        return ogi_decline(run, node, "where its part lies is not known");
    og_operand whole = VALUE(og_node_input(split, 0)), size = VALUE(og_node_input(split, 1));
    int64_t axis = og_node_get_int(split, "axis", 0);
    TRY(ogi_rewrite_begin(run, node));
    const char *result;
    if (has_size) {
        const char *start = ogi_build(run, "start", "Mul", ARGS(size, INTS(NULL, &at, 1)));
        const char *end = ogi_build(run, "end", "Add", ARGS(VALUE(start), size));
        result = ogi_build(run, NULL, "Slice",
                           ARGS(whole, VALUE(start), VALUE(end), INTS(NULL, &axis, 1)));
    } else {
        og_operand index = {.ints = &at, .count = !drops_axis(split)};
        result = ogi_build(run, NULL, "Gather", ARGS(whole, index, INTEGER("axis", axis)));
    }
    ogi_put_results(run, node, &result, 1);
    return ogi_rewrite_commit(run, "SequenceAt takes its part from '%s'", whole.value);
}

static og_status visit(struct ogi_run *run, og_node *node)
{
    struct ogi_ints position = {0};
    if (og_node_is(node, "SequenceAt") &&
        (!ogi_get_ints(run, node, NULL, 1, &position) || position.count != 1))
        return ogi_decline(run, node, "its position is not constant");
    struct history *history = ogi_arena_alloc(&run->scratch, sizeof *history);
    struct items *items = ogi_arena_alloc(&run->scratch, sizeof *items);
    if (!history || !items)
        return OG_ERROR_MEMORY;
    trace(node, history);
    if (ogi_has_attribute_reference(history->source))
        return OG_OK;
    if (og_node_is(history->source, "SplitToSequence")) {
        TRY(spell_out_split(run, history->source));
        trace(node, history);
    }
    if (og_node_is(history->source, "SplitToSequence") && position.count && !history->count)
        return cut_out_item(run, node, history->source, position.at[0]);
    return list_items(run, history, items)
               ? read_items(run, node, items)
               : ogi_decline(run, node, "the items of its sequence are not known");
}

const struct og_pass ogi_pass_remove_sequences = {
    .name = "remove-sequences",
    .summary = "Replace a sequence that is built and read at constant places by its items",
    .flags = OG_PASS_SIMPLIFY | OG_PASS_EXACT,
    .group = "simplify",
    .op_types = OP_TYPES("SequenceAt", "SequenceLength", "ConcatFromSequence"),
    .visit_node = visit,
    .enters_functions = true,
};
