/* Choosing the axis that carries the batch through a node, from the labels of its inputs' axes. */
#include "passes/sizes/batch/batch.h"

#include "ops/inference.h"

struct ogi_batch_labels *ogi_batch_new_labels(struct ogi_batch *batch)
{
    /* Rules label their operator's ports without asking whether the node has them. */
    size_t count = og_node_input_count(batch->node) + OGI_MAX_RANK;
    struct ogi_batch_labels *labels = ogi_arena_array(&batch->run->scratch, count, sizeof *labels);
    if (!labels)
        ogi_rewrite_check(batch->run, OG_ERROR_MEMORY);
    for (size_t i = 0; labels && i < count; i++)
        memset(labels[i].of, -1, sizeof labels[i].of);
    return labels;
}

void ogi_label_axes(struct ogi_batch_labels *labels, int first, int end, int label)
{
    for (int axis = first < 0 ? 0 : first; axis < end && axis < OGI_MAX_RANK; axis++)
        labels->of[axis] = (int8_t)(label + axis - first);
}

void ogi_label_broadcast(struct ogi_batch_labels *labels, int count, int total)
{
    ogi_label_axes(labels, 0, count, total - count);
    labels->broadcasts = true;
    labels->missing = total - count;
}

int ogi_batch_axis(struct ogi_batch *batch, int64_t fallback)
{
    struct ogi_batch_value data = ogi_batch_input(batch, 0);
    int rank = ogi_old_tensor(&data)->rank;
    int64_t axis = og_node_get_int(batch->node, "axis", fallback);
    if (axis >= -rank && axis < rank)
        return (int)(axis < 0 ? axis + rank : axis);
    ogi_batch_refuse(batch, "its axis is not one of '%s'", data.name);
    return 0;
}

/* One of the current node's inputs that takes part. */
struct operand {
    size_t index;
    struct ogi_batch_value value;
    const struct ogi_fact *old;
    const struct ogi_batch_labels *labels;
};

struct alignment {
    struct ogi_batch *batch;
    struct operand *operands;
    size_t count;
};

static int axis_with(const struct operand *operand, int label)
{
    for (int axis = 0; axis < operand->old->rank; axis++)
        if (operand->labels->of[axis] == label)
            return axis;
    return -1;
}

/* The old size of the axes with this label; unknown unless they can carry the batch. */
static ogi_dim label_size(const struct alignment *alignment, int label)
{
    ogi_dim size = ogi_dim_unknown();
    bool has_size = false, is_present = false;
    for (size_t i = 0; i < alignment->count; i++) {
        const struct operand *each = &alignment->operands[i];
        int axis = axis_with(each, label);
        if (axis < 0 && each->value.role == OGI_BATCHED && label >= each->labels->missing)
            return ogi_dim_unknown();
        is_present |= axis >= 0;
        if (axis < 0 || (each->labels->broadcasts && ogi_dim_is(each->old->dims[axis], 1)))
            continue;
        if (has_size && !ogi_dim_equal(size, each->old->dims[axis]))
            return ogi_dim_unknown();
        size = each->old->dims[axis];
        has_size = true;
    }
    return has_size || !is_present ? size : ogi_dim_of(1);
}

static bool is_certain(struct ogi_batch_place place)
{
    return ogi_place_is_pure(place) && !place.is_guess;
}

/* The place that an input has already: rather a certain one, then that of the highest rank. */
static bool keep_place(const struct alignment *alignment, struct ogi_batch_place *place)
{
    int best = -1;
    for (size_t i = 0; i < alignment->count; i++) {
        const struct operand *each = &alignment->operands[i];
        struct ogi_batch_place own = each->value.place;
        int score = is_certain(own) * OGI_MAX_RANK + each->old->rank;
        if (each->value.role != OGI_BATCHED || score <= best)
            continue;
        own.axis = (int)each->labels->of[own.axis];
        if (own.axis < 0 || !ogi_dim_equal(label_size(alignment, own.axis),
                                           each->old->dims[each->value.place.axis]))
            continue;
        *place = own;
        best = score;
    }
    return best >= 0;
}

/* An axis of size one, or else the front of any. */
static bool find_place(const struct alignment *alignment, bool may_merge,
                       struct ogi_batch_place *place)
{
    bool is_found = false;
    for (int label = 0; label < OGI_MAX_RANK; label++) {
        ogi_dim size = label_size(alignment, label);
        if (!ogi_dim_is(size, 1) && (is_found || !may_merge || !ogi_dim_is_known(size)))
            continue;
        *place = (struct ogi_batch_place){.axis = label,
                                          .outer = ogi_dim_of(1),
                                          .inner = size,
                                          .is_guess = true,
                                          .merger = alignment->batch->node};
        is_found = true;
        if (ogi_dim_is(size, 1))
            break;
    }
    return is_found;
}

static void refuse_mixing(struct ogi_batch *batch, const struct operand *culprit)
{
    const struct ogi_batch_value *value = &culprit->value;
    bool has_labels = false;
    for (int axis = 0; axis < culprit->old->rank; axis++)
        has_labels |= culprit->labels->of[axis] >= 0;
    if (culprit->index && !has_labels)
        ogi_batch_refuse(batch, "it takes one '%s' for all samples, and each has its own",
                         value->name);
    else if (!ogi_place_is_pure(value->place) && value->place.merger)
        ogi_batch_refuse(batch,
                         "it would mix the samples, which %s '%s' has put along axis %d of '%s'",
                         og_node_op_type(value->place.merger), og_node_label(value->place.merger),
                         value->place.axis, value->name);
    else
        ogi_batch_refuse(batch, "it would mix the samples, which lie along axis %d of '%s'",
                         value->place.axis, value->name);
}

static struct ogi_batch_place choose_place(const struct alignment *alignment, bool names_axes)
{
    struct ogi_batch *batch = alignment->batch;
    const struct operand *culprit = NULL;
    const og_node *merger = NULL;
    bool is_aimed_at = false;
    for (size_t i = 0; i < alignment->count; i++) {
        const struct operand *each = &alignment->operands[i];
        if (each->value.role != OGI_BATCHED)
            continue;
        bool is_blocked = each->labels->of[each->value.place.axis] < 0;
        if (!culprit || (is_blocked && !is_aimed_at))
            culprit = each;
        is_aimed_at |= is_blocked && is_certain(each->value.place);
        merger = ogi_place_is_pure(each->value.place) ? merger : each->value.place.merger;
    }
    struct ogi_batch_place place = ogi_pure_place(0);
    if (!culprit || ((!is_aimed_at || !names_axes) && keep_place(alignment, &place)))
        return place;
    if ((is_aimed_at && names_axes) || !ogi_dim_is(batch->old_size, 1) ||
        !find_place(alignment, !is_aimed_at, &place))
        refuse_mixing(batch, culprit);
    place.merger = merger ? merger : place.merger;
    return place;
}

/* Broadcasting supplies leading axes to a shared value, but one that gets the batch needs them. */
static void add_leading_axes(struct ogi_batch *batch, const struct operand *operand,
                             struct ogi_batch_place place)
{
    int count = operand->labels->missing - place.axis;
    int64_t axes[OGI_MAX_RANK];
    ogi_dim dims[2 * OGI_MAX_RANK];
    for (int axis = 0; axis < count; axis++) {
        axes[axis] = axis;
        dims[axis] = ogi_dim_of(1);
    }
    struct ogi_batch_value value = operand->value;
    memcpy(dims + count, operand->old->dims, (size_t)operand->old->rank * sizeof *dims);
    value.old =
        ogi_fact_tensor(batch->run->facts, operand->old->dtype, dims, count + operand->old->rank);
    value.name = ogi_build(batch->run, NULL, "Unsqueeze",
                           ARGS(VALUE(value.name), INTS("axes", axes, (size_t)count)));
    value.place.axis += count;
    place.axis = 0;
    ogi_batch_set_input(batch, operand->index, ogi_batch_conform(batch, value, place, true));
    ogi_batch_report(batch, "'%s' gets leading axes for the batch", operand->value.name);
}

struct ogi_batch_place ogi_batch_align(struct ogi_batch *batch,
                                       const struct ogi_batch_labels *labels, bool names_axes)
{
    size_t count = og_node_input_count(batch->node);
    struct alignment alignment = {
        batch, ogi_arena_array(&batch->run->scratch, count + 1, sizeof(struct operand)), 0};
    if (!alignment.operands) {
        ogi_rewrite_check(batch->run, OG_ERROR_MEMORY);
        return ogi_pure_place(0);
    }
    for (size_t i = 0; i < count; i++) {
        if (labels[i].is_ignored || !ogi_has_input(batch->node, i))
            continue;
        ogi_batch_restore_input(batch, i);
        struct ogi_batch_value value = ogi_batch_input(batch, i);
        const struct ogi_fact *old = ogi_old_tensor(&value);
        if (old->rank < 0 && (labels[i].broadcasts || value.role == OGI_BATCHED))
            ogi_batch_refuse(batch, "the shape of '%s' is unknown", value.name);
        alignment.operands[alignment.count++] = (struct operand){i, value, old, &labels[i]};
    }
    if (!ogi_batch_is_sound(batch))
        return ogi_pure_place(0);

    struct ogi_batch_place place = choose_place(&alignment, names_axes);
    for (size_t i = 0; i < alignment.count && ogi_batch_is_sound(batch); i++) {
        const struct operand *each = &alignment.operands[i];
        struct ogi_batch_place own = place;
        own.axis = axis_with(each, place.axis);
        if (own.axis >= 0)
            ogi_batch_conform_input(batch, each->index, own, each->labels->broadcasts);
        else if (each->value.role == OGI_BATCHED)
            add_leading_axes(batch, each, place);
    }
    return place;
}

void ogi_batch_follow(struct ogi_batch *batch, const struct ogi_batch_labels *labels,
                      bool names_axes)
{
    struct ogi_batch_place place = ogi_batch_align(batch, labels, names_axes);
    ogi_batch_infer(batch);
    for (size_t i = 0; i < og_node_output_count(batch->node); i++)
        ogi_batch_set_output(batch, i, place);
}
