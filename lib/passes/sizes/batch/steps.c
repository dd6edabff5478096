/* How a shared value with open sizes changes along an axis, told from the nodes that build it. */
#include "passes/sizes/batch/batch.h"

#include "ops/inference.h"

enum {
    MOST_VISITS = 512
};

struct search {
    struct ogi_batch *batch;
    int visits;
};

/* Along the axis that is `from_back` axes from the end, at this `entry` of the last or at all. */
struct line {
    int from_back;
    int64_t entry;
};

static struct ogi_batch_step step_of(struct search *search, const char *name, struct line line);

static struct ogi_batch_step unknown_step(void)
{
    return (struct ogi_batch_step){ogi_dim_unknown(), false};
}

static const struct ogi_fact *old_fact(const struct search *search, const char *name)
{
    return ogi_batch_get(search->batch, name).old;
}

static struct ogi_batch_step operand_step(struct search *search, const og_node *node, size_t index,
                                          struct line line)
{
    return step_of(search, og_node_input(node, index), line);
}

/* A short list, whose elements are known as sizes. */
static struct ogi_batch_step listed_step(struct search *search, const struct ogi_fact *fact,
                                         const ogi_dim *elements, size_t count, struct line line)
{
    struct ogi_algebra *algebra = search->batch->algebra;
    int axis = fact->rank - line.from_back;
    size_t stride =
        (size_t)ogi_batch_product(search->batch, fact->dims + axis + 1, line.from_back - 1).number;
    size_t length = (size_t)fact->dims[axis].number;
    struct ogi_batch_step step = {ogi_dim_subtract(algebra, elements[stride], elements[0]), true};
    for (size_t i = 0; i < count; i++) {
        step.is_never_negative &= ogi_dim_at_most(algebra, ogi_dim_of(0), elements[i]);
        if (i / stride % length &&
            !ogi_dim_equal(elements[i], ogi_dim_add(algebra, elements[i - stride], step.size)))
            return unknown_step();
    }
    return step;
}

static ogi_dim only_element(struct search *search, const char *name)
{
    size_t count = 0;
    const ogi_dim *elements =
        ogi_fact_elements(search->batch->run->facts, old_fact(search, name), &count);
    return elements && count == 1 ? *elements : ogi_dim_unknown();
}

static struct ogi_batch_step arithmetic_step(struct search *search, const og_node *node,
                                             struct line line)
{
    struct ogi_algebra *algebra = search->batch->algebra;
    line.entry = -1;
    struct ogi_batch_step a = operand_step(search, node, 0, line);
    struct ogi_batch_step b = operand_step(search, node, 1, line);
    struct ogi_batch_step step = {.is_never_negative = a.is_never_negative && b.is_never_negative};
    if (og_node_is(node, "Add") || (ogi_dim_is(a.size, 0) && ogi_dim_is(b.size, 0))) {
        step.size = ogi_dim_add(algebra, a.size, b.size);
    } else {
        size_t factor = ogi_dim_is(a.size, 0) ? 0 : 1;
        step.size = ogi_dim_multiply(algebra, factor ? a.size : b.size,
                                     only_element(search, og_node_input(node, factor)));
    }
    return step;
}

/* Tuples of indices are joined from one operand for each entry. */
static struct ogi_batch_step tuple_step(struct search *search, const og_node *concat,
                                        struct line line)
{
    const struct ogi_fact *tuples = old_fact(search, og_node_output(concat, 0));
    int64_t axis = og_node_get_int(concat, "axis", 0);
    if (line.entry < 0 || line.from_back == 1 || (axis != -1 && axis != tuples->rank - 1))
        return unknown_step();
    for (size_t i = 0; i < og_node_input_count(concat); i++) {
        const struct ogi_fact *part = old_fact(search, og_node_input(concat, i));
        if (part->rank <= 0 || !ogi_dim_is(part->dims[part->rank - 1], 1))
            return unknown_step();
    }
    return operand_step(search, concat, (size_t)line.entry, (struct line){line.from_back, -1});
}

/* Unsqueeze and Reshape keep a leading axis if it keeps its size. */
static struct ogi_batch_step reshaped_step(struct search *search, const og_node *node,
                                           struct line line, bool is_flat)
{
    const struct ogi_fact *data = old_fact(search, og_node_input(node, 0));
    const struct ogi_fact *result = old_fact(search, og_node_output(node, 0));
    if (!is_flat && (line.from_back != result->rank || data->rank <= 0 ||
                     !ogi_dim_equal(data->dims[0], result->dims[0])))
        return unknown_step();
    return operand_step(search, node, 0, (struct line){data->rank + is_flat, -1});
}

static bool keeps_repetition(const struct search *search, const og_node *node, struct line line)
{
    if (og_node_is(node, "MatMul"))
        return line.from_back > 2 && old_fact(search, og_node_input(node, 0))->rank > 1 &&
               old_fact(search, og_node_input(node, 1))->rank > 1;
    if (ogi_node_is_one_of(node, OP_TYPES("LayerNormalization", "Softmax")))
        return true;
    /* Before opset 7 an attribute said where the second operand fits. */
    return node && ogi_node_has_trait(node, OGI_ELEMENTWISE | OGI_BROADCASTS) &&
           !ogi_node_has_trait(node, OGI_RANDOM) && !og_node_get_attr(node, "axis");
}

static bool are_operands_repeated(struct search *search, const og_node *node, struct line line)
{
    for (size_t i = 0; i < og_node_input_count(node); i++)
        if (ogi_has_input(node, i) && !ogi_dim_is(operand_step(search, node, i, line).size, 0))
            return false;
    return true;
}

/* The axes of the indices lead in the result, but for that of GatherND's tuples. */
static bool repeats_lookup(struct search *search, const og_node *node, struct line line)
{
    int index_rank = old_fact(search, og_node_input(node, 1))->rank;
    int axis = old_fact(search, og_node_output(node, 0))->rank - line.from_back;
    if (og_node_get_int(node, "axis", 0) || og_node_get_int(node, "batch_dims", 0) || axis < 0 ||
        axis >= index_rank - og_node_is(node, "GatherND"))
        return false;
    line.from_back = index_rank - axis;
    return ogi_dim_is(operand_step(search, node, 1, line).size, 0);
}

static struct ogi_batch_step transposed_step(struct search *search, const og_node *node,
                                             struct line line)
{
    struct ogi_ints perm;
    if (!ogi_get_perm(search->batch->run, node, &perm) || (size_t)line.from_back > perm.count)
        return unknown_step();
    line.from_back = (int)perm.count - (int)perm.at[perm.count - (size_t)line.from_back];
    return operand_step(search, node, 0, line);
}

static struct ogi_batch_step produced_step(struct search *search, const og_node *node,
                                           struct line line, bool is_flat)
{
    struct ogi_batch_step step = unknown_step();
    if (ogi_node_is_one_of(node, OP_TYPES("Add", "Mul")))
        return arithmetic_step(search, node, line);
    if (ogi_node_is_one_of(node, OP_TYPES("Unsqueeze", "Reshape")))
        return reshaped_step(search, node, line, is_flat);
    if (og_node_is(node, "Concat"))
        return tuple_step(search, node, line);
    line.entry = -1;
    if (ogi_node_is_one_of(node, OP_TYPES("Expand", "Identity")))
        return operand_step(search, node, 0, line);
    if (og_node_is(node, "Transpose"))
        return transposed_step(search, node, line);
    if (og_node_is(node, "Range")) {
        step.is_never_negative = operand_step(search, node, 0, line).is_never_negative &&
                                 operand_step(search, node, 2, line).is_never_negative;
    } else if (og_node_is(node, "ConstantOfShape")) {
        step.size = ogi_dim_of(0);
    } else if (og_node_is(node, "Tile")) {
        if (ogi_dim_is(operand_step(search, node, 0, line).size, 0))
            step.size = ogi_dim_of(0);
    } else if (ogi_node_is_one_of(node, OP_TYPES("Gather", "GatherND"))) {
        if (repeats_lookup(search, node, line))
            step.size = ogi_dim_of(0);
    } else if (keeps_repetition(search, node, line) && are_operands_repeated(search, node, line)) {
        step.size = ogi_dim_of(0);
    }
    return step;
}

static struct ogi_batch_step step_of(struct search *search, const char *name, struct line line)
{
    struct ogi_run *run = search->batch->run;
    const struct ogi_fact *fact = old_fact(search, name);
    if (fact->rank < 0 || ++search->visits > MOST_VISITS)
        return unknown_step();
    bool is_flat =
        fact->rank < line.from_back || ogi_dim_is(fact->dims[fact->rank - line.from_back], 1);
    size_t count = 0;
    const ogi_dim *elements =
        fact->dtype == OG_INT64 ? ogi_fact_elements(run->facts, fact, &count) : NULL;
    if (elements && count && !is_flat)
        return listed_step(search, fact, elements, count, line);
    struct ogi_batch_step step = {ogi_dim_unknown(), true};
    for (size_t i = 0; elements && i < count; i++)
        step.is_never_negative &= ogi_dim_at_most(run->algebra, ogi_dim_of(0), elements[i]);
    if (!elements)
        step = produced_step(search, og_graph_get_prev_node(run->graph, name), line, is_flat);
    if (is_flat)
        step.size = ogi_dim_of(0);
    return step;
}

struct ogi_batch_step ogi_batch_step_along(struct ogi_batch *batch, struct ogi_batch_value value,
                                           int axis, int64_t entry)
{
    return step_of(&(struct search){.batch = batch}, value.name,
                   (struct line){value.old->rank - axis, entry});
}
