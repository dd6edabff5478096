/* Operators that work along some axes, and treat the others one position at a time. */
#include "passes/sizes/batch/batch.h"

#include <inttypes.h>

static uint32_t bit(int axis)
{
    return axis >= 0 && axis < OGI_MAX_RANK ? UINT32_C(1) << axis : 0;
}

static uint32_t bits_from(int axis)
{
    return axis <= 0 ? UINT32_MAX : ~(bit(axis) - 1);
}

static int data_rank(struct ogi_batch *batch)
{
    struct ogi_batch_value data = ogi_batch_input(batch, 0);
    return ogi_old_tensor(&data)->rank;
}

/* The axes that are not `busy` get their positions, which close up if the others are dropped. */
static void label_free_axes(struct ogi_batch_labels *labels, int rank, uint32_t busy, bool drops)
{
    for (int axis = 0, label = 0; axis < rank; axis++) {
        if (!(busy & bit(axis)))
            labels->of[axis] = (int8_t)label;
        label += !drops || !(busy & bit(axis));
    }
}

static void work_along(struct ogi_batch *batch, uint32_t busy, bool drops)
{
    struct ogi_batch_labels *labels = ogi_batch_new_labels(batch);
    if (!labels)
        return;
    label_free_axes(labels, data_rank(batch), busy, drops);
    ogi_batch_follow(batch, labels, true);
}

/* The same for a node that `name` tells of the first busy axis, or with `lists` of them all. */
static void work_along_named(struct ogi_batch *batch, uint32_t busy, bool drops, const char *name,
                             bool lists)
{
    int64_t shifted[OGI_MAX_RANK];
    int rank = data_rank(batch), count = 0;
    for (int axis = 0; axis < rank; axis++)
        if (busy & bit(axis))
            shifted[count++] = axis + 1;
    og_operand axes = {
        .name = name, .ints = shifted, .count = lists ? (size_t)count : 0, .is_list = lists};
    if (count < rank || !ogi_batch_lift(batch, &axes))
        work_along(batch, busy, drops);
}

static void work_along_axis(struct ogi_batch *batch, uint32_t busy, bool drops)
{
    work_along_named(batch, busy, drops, "axis", false);
}

/* The axes in an attribute or an input, or `fallback` if there are none. */
static uint32_t listed_axes(struct ogi_batch *batch, const char *name, size_t index,
                            uint32_t fallback)
{
    struct ogi_ints axes;
    ogi_batch_restore_input(batch, index);
    if (!ogi_get_ints(batch->run, batch->node, name, index, &axes) ||
        !ogi_normalize_axes(axes.at, axes.count, data_rank(batch))) {
        ogi_batch_refuse(batch, "its axes are not known");
        return 0;
    }
    uint32_t listed = 0;
    for (size_t i = 0; i < axes.count; i++)
        listed |= bit((int)axes.at[i]);
    return listed ? listed : fallback;
}

void ogi_batch_along_axis(struct ogi_batch *batch)
{
    const og_node *node = batch->node;
    bool is_split = ogi_node_is_one_of(node, OP_TYPES("Split", "SplitToSequence"));
    bool drops = !ogi_has_input(node, 1) && !og_node_get_int(node, "keepdims", 1);
    work_along_axis(batch, bit(ogi_batch_axis(batch, is_split ? 0 : -1)), drops);
}

void ogi_batch_from_axis(struct ogi_batch *batch)
{
    work_along_axis(batch, bits_from(ogi_batch_axis(batch, -1)), false);
}

void ogi_batch_softmax(struct ogi_batch *batch)
{
    bool flattens = og_node_get_int(batch->node, "opset", ogi_node_opset(batch->node)) < 13;
    int axis = ogi_batch_axis(batch, flattens ? 1 : -1);
    work_along_axis(batch, flattens ? bits_from(axis) : bit(axis), false);
}

void ogi_batch_cumulate(struct ogi_batch *batch)
{
    work_along_axis(batch, listed_axes(batch, NULL, 1, UINT32_MAX), false);
}

void ogi_batch_matrices(struct ogi_batch *batch)
{
    work_along(batch, bits_from(data_rank(batch) - 2), false);
}

/* Whether nothing but the conditions of Ifs comes of the value. */
static bool only_steers(struct ogi_batch *batch, const char *value, int depth)
{
    og_graph *graph = batch->run->graph;
    og_node **readers = og_graph_get_next_nodes(graph, value, NULL);
    ogi_rewrite_check(batch->run, readers ? OG_OK : OG_ERROR_MEMORY);
    bool steers = readers && readers[0] && !readers[1] && depth > 0 &&
                  !(og_graph_value_flags(graph, value) & OG_VALUE_OUTPUT);
    const og_node *reader = steers ? readers[0] : NULL;
    og_free((void *)readers);
    if (og_node_is(reader, "If"))
        return strcmp(og_node_input(reader, 0), value) == 0;
    return steers && ogi_node_has_trait(reader, OGI_ELEMENTWISE | OGI_BROADCASTS) &&
           only_steers(batch, og_node_output(reader, 0), depth - 1);
}

void ogi_batch_reduce(struct ogi_batch *batch)
{
    enum {
        LONGEST_CONDITION = 8
    };
    const og_node *node = batch->node;
    bool has_one_axis = ogi_node_is_one_of(node, OP_TYPES("ArgMax", "ArgMin"));
    uint32_t busy =
        has_one_axis
            ? bit(ogi_batch_axis(batch, 0))
            : listed_axes(batch, "axes", 1,
                          og_node_get_int(node, "noop_with_empty_axes", 0) ? 0 : UINT32_MAX);
    /* A model that had several samples decide together has no meaning for one alone to keep. */
    if (busy == UINT32_MAX && batch->old_size.number > 1 &&
        only_steers(batch, og_node_output(node, 0), LONGEST_CONDITION)) {
        ogi_note(batch->run, OG_NOTE_WARNING, og_node_label(node),
                 "the samples choose a branch together, as the %" PRId64 " old ones did",
                 batch->old_size.number);
        return;
    }
    work_along_named(batch, busy, !og_node_get_int(node, "keepdims", 1),
                     has_one_axis ? "axis" : "axes", !has_one_axis);
}

void ogi_batch_pad(struct ogi_batch *batch)
{
    struct ogi_facts *facts = batch->run->facts;
    ogi_batch_restore_input(batch, 1);
    struct ogi_ints axes, listed;
    ogi_dim numbers[OGI_MAX_FOLLOWED];
    size_t count = 0;
    const ogi_dim *pads = ogi_fact_elements(facts, ogi_batch_input(batch, 1).old, &count);
    if (!pads && ogi_get_ints(batch->run, batch->node, "pads", 1, &listed)) {
        for (pads = numbers, count = 0; count < listed.count; count++)
            numbers[count] = ogi_dim_of(listed.at[count]);
    }
    if (!pads || !ogi_get_ints(batch->run, batch->node, NULL, 3, &axes) ||
        !ogi_normalize_axes(axes.at, axes.count, data_rank(batch))) {
        ogi_batch_refuse(batch, "its pads are not known");
        return;
    }
    uint32_t busy = 0;
    for (size_t i = 0; i < count / 2; i++)
        if (!ogi_dim_is(pads[i], 0) || !ogi_dim_is(pads[count / 2 + i], 0))
            busy |= bit((int)(i < axes.count ? axes.at[i] : (int64_t)i));
    work_along(batch, busy, false);
}

void ogi_batch_tile(struct ogi_batch *batch)
{
    size_t count = 0;
    const ogi_dim *repeats =
        ogi_fact_elements(batch->run->facts, ogi_batch_input(batch, 1).old, &count);
    uint32_t busy = UINT32_MAX;
    for (size_t i = 0; repeats && i < count; i++)
        if (ogi_dim_is(repeats[i], 1))
            busy &= ~bit((int)i);
    work_along(batch, busy, false);
}

void ogi_batch_transpose(struct ogi_batch *batch)
{
    struct ogi_batch_labels *labels = ogi_batch_new_labels(batch);
    struct ogi_ints perm;
    if (!labels || !ogi_get_perm(batch->run, batch->node, &perm)) {
        ogi_batch_refuse(batch, "its order of axes is not known");
        return;
    }
    for (size_t i = 0; i < perm.count; i++)
        labels->of[perm.at[i]] = (int8_t)i;
    ogi_batch_follow(batch, labels, false);
}

void ogi_batch_concat(struct ogi_batch *batch)
{
    struct ogi_batch_labels *labels = ogi_batch_new_labels(batch);
    const struct ogi_fact *joined = ogi_batch_old_output(batch, 0);
    int64_t axis = og_node_get_int(batch->node, "axis", 1);
    /* QLinearConcat has a scale and a zero point in front, and after each operand. */
    size_t step = og_node_is(batch->node, "Concat") ? 1 : 3;
    for (size_t i = step - 1; labels && i < og_node_input_count(batch->node); i += step)
        label_free_axes(&labels[i], joined->rank, bit((int)(axis < 0 ? axis + joined->rank : axis)),
                        false);
    if (labels)
        ogi_batch_follow(batch, labels, true);
}

/* The output has a further axis, at the node's `axis`. */
static void insert_axis(struct ogi_batch *batch, int64_t fallback)
{
    struct ogi_batch_labels *labels = ogi_batch_new_labels(batch);
    int rank = data_rank(batch);
    int64_t axis = og_node_get_int(batch->node, "axis", fallback);
    axis += axis < 0 ? rank + 1 : 0;
    for (int i = 0; labels && i < rank; i++)
        labels->of[i] = (int8_t)(i + (i >= axis));
    if (labels)
        ogi_batch_follow(batch, labels, false);
}

void ogi_batch_one_hot(struct ogi_batch *batch)
{
    insert_axis(batch, -1);
}

void ogi_batch_join_sequence(struct ogi_batch *batch)
{
    if (og_node_get_int(batch->node, "new_axis", 0))
        insert_axis(batch, 0);
    else
        work_along(batch, bit(ogi_batch_axis(batch, 0)), false);
}

void ogi_batch_quantize(struct ogi_batch *batch)
{
    const struct ogi_fact *scale = ogi_batch_input(batch, 1).old;
    bool is_single = scale->rank == 0 || (scale->rank == 1 && ogi_dim_is(scale->dims[0], 1));
    uint32_t busy = is_single ? 0 : bit(ogi_batch_axis(batch, 1));
    struct ogi_batch_labels *labels = ogi_batch_new_labels(batch);
    /* Scales for blocks have all the axes. */
    for (size_t i = 0; labels && i < (scale->rank > 1 ? 3 : 1); i++)
        label_free_axes(&labels[i], data_rank(batch), busy, false);
    if (labels)
        ogi_batch_follow(batch, labels, false);
}
