/* Operators with an operand that has sizes in it, and so may have the old batch built in. */
#include "passes/sizes/batch/batch.h"

/* Whether the node, as it now stands, gives its old output with the new batch at this place. */
static bool follows(struct ogi_batch *batch, struct ogi_batch_place place)
{
    struct ogi_batch_shape shape =
        ogi_placed_shape(batch, ogi_batch_old_output(batch, 0), place, batch->new_size);
    return ogi_batch_has_shape(batch, og_node_output(batch->node, 0), &shape);
}

static void require_same_for_all(struct ogi_batch *batch, size_t index)
{
    struct ogi_batch_value operand = ogi_batch_input(batch, index);
    if (operand.role == OGI_BATCHED)
        ogi_batch_refuse(batch, "the sizes in '%s' would differ by sample", operand.name);
}

/* Reshape and its kin */

/* A reshaped value has as many elements in front of the batch, and behind it, as before. */
static bool fit_place(struct ogi_batch *batch, const struct ogi_batch_value *data,
                      const struct ogi_fact *result, struct ogi_batch_place *place)
{
    const struct ogi_fact *source = data->old;
    int from = data->place.axis, to = place->axis;
    ogi_dim before = ogi_dim_multiply(batch->algebra, data->place.outer,
                                      ogi_batch_product(batch, source->dims, from));
    ogi_dim after = ogi_dim_multiply(
        batch->algebra, data->place.inner,
        ogi_batch_product(batch, source->dims + from + 1, source->rank - from - 1));
    ogi_dim rest = ogi_batch_divide(batch, result->dims[to], batch->old_size);
    place->outer = ogi_batch_divide(batch, before, ogi_batch_product(batch, result->dims, to));
    place->inner = ogi_batch_divide(batch, rest, place->outer);
    if (ogi_dim_is_known(place->inner))
        return true;
    place->inner = ogi_batch_divide(
        batch, after, ogi_batch_product(batch, result->dims + to + 1, result->rank - to - 1));
    place->outer = ogi_batch_divide(batch, rest, place->inner);
    return ogi_dim_is_known(place->outer);
}

static int ones_before(const struct ogi_fact *fact, int axis)
{
    int count = 0;
    while (count < axis && ogi_dim_is(fact->dims[axis - count - 1], 1))
        count++;
    return count;
}

/*
 * An axis of its own is best, and of those the one that the node is sure to mean, or that has as
 * many axes of size one in front as before. A -1 in a constant target is no such sign. The last
 * axis is a poor one to share, since most operators work along it.
 */
static int rate_place(struct ogi_batch *batch, const struct ogi_batch_value *data,
                      struct ogi_batch_place place, bool is_sure)
{
    const struct ogi_fact *result = ogi_batch_old_output(batch, 0);
    if (!ogi_place_is_pure(place))
        return place.is_meant ? 3 : place.axis < result->rank - 1 ? 2 : 1;
    if (is_sure)
        return 3 * OGI_MAX_RANK;
    int wanted = ogi_place_is_pure(data->place) ? ones_before(data->old, data->place.axis) : 0;
    return 2 * OGI_MAX_RANK - abs(ones_before(result, place.axis) - wanted);
}

static bool choose_place(struct ogi_batch *batch, const struct ogi_batch_value *data,
                         struct ogi_batch_place *choice)
{
    const struct ogi_fact *result = ogi_batch_old_output(batch, 0);
    bool is_literal =
        og_node_is(batch->node, "Reshape") && ogi_batch_input(batch, 1).role == OGI_SHARED;
    bool was_pure = ogi_place_is_pure(data->place);
    int best = 0, pure_count = 0;
    for (int axis = 0; axis < result->rank; axis++) {
        struct ogi_batch_place place = {.axis = axis,
                                        .merger = was_pure ? batch->node : data->place.merger};
        if (!fit_place(batch, data, result, &place))
            continue;
        bool is_natural = follows(batch, place), is_sure = is_natural && !is_literal;
        place.is_meant = is_natural && (was_pure || data->place.is_meant);
        place.is_guess = !is_sure || data->place.is_guess || !was_pure;
        pure_count += ogi_place_is_pure(place);
        int rating = rate_place(batch, data, place, is_sure);
        if (rating >= best) {
            *choice = place;
            best = rating;
        }
    }
    if (pure_count == 1)
        choice->is_guess &= data->place.is_guess && was_pure;
    return best > 0;
}

static void rewrite_as_reshape(struct ogi_batch *batch, const struct ogi_batch_value *data,
                               struct ogi_batch_place place)
{
    og_node *node = batch->node;
    struct ogi_batch_shape shape =
        ogi_placed_shape(batch, ogi_batch_old_output(batch, 0), place, batch->new_size);
    struct ogi_batch_value former = ogi_batch_input(batch, 1);
    bool is_reshape = og_node_is(node, "Reshape");
    if (is_reshape) {
        ogi_batch_report(batch, "its target has the batch on axis %d", place.axis);
    } else {
        ogi_batch_report(batch, "%s became a Reshape that keeps the batch on axis %d",
                         og_node_op_type(node), place.axis);
        ogi_rewrite_loosen(batch->run, batch->run->graph, former.name);
        ogi_recast_node(node, "Reshape", 1);
    }
    /* An entry of the former target may be a 0 that copies a size, so the axes must agree. */
    bool may_reuse = is_reshape && data->place.axis == place.axis && ogi_place_is_pure(place);
    ogi_batch_set_target(batch, node, &shape, may_reuse ? &former : NULL);
    ogi_batch_infer(batch);
}

void ogi_batch_rearrange(struct ogi_batch *batch)
{
    require_same_for_all(batch, 1);
    struct ogi_batch_value data = ogi_batch_input(batch, 0);
    const struct ogi_fact *result = ogi_batch_old_output(batch, 0);
    if (result->rank <= 0 || data.old->rank < 0)
        ogi_batch_refuse(batch, result->rank ? "the shape of its output is unknown"
                                             : "the batch axis is lost, since it gives a scalar");
    ogi_batch_infer(batch);
    if (!ogi_batch_is_sound(batch))
        return;
    struct ogi_batch_place place = ogi_pure_place(0);
    bool is_placed = choose_place(batch, &data, &place);
    /* At a batch of one, a Reshape can stand for a Transpose that brings the batch to the front. */
    bool transposes = is_placed && !ogi_place_is_pure(place) && !place.is_meant &&
                      ogi_place_is_pure(data.place) && ogi_dim_is(result->dims[0], 1);
    if (ogi_dim_is(batch->old_size, 1) && (!is_placed || transposes)) {
        struct ogi_batch_place front = {
            .outer = ogi_dim_of(1), .inner = data.old->dims[0], .merger = batch->node};
        ogi_batch_conform_input(batch, 0, front, false);
        data.place = front;
        ogi_batch_infer(batch);
        is_placed = choose_place(batch, &data, &place);
    }
    if (!is_placed)
        ogi_batch_refuse(batch, "it would mix the samples, which no axis of its output holds");
    else if (!follows(batch, place) && ogi_batch_is_sound(batch))
        rewrite_as_reshape(batch, &data, place);
    ogi_batch_set_output(batch, 0, place);
}

/* Expand and ConstantOfShape */

bool ogi_batch_fill(struct ogi_batch *batch)
{
    bool expands = og_node_is(batch->node, "Expand");
    struct ogi_batch_value data = ogi_batch_input(batch, 0);
    const struct ogi_fact *result = ogi_batch_old_output(batch, 0);
    if (expands ? data.role != OGI_SHARED || data.old->rank < 0
                : !og_node_is(batch->node, "ConstantOfShape"))
        return false;
    for (int axis = 0; axis < result->rank; axis++) {
        int own = expands ? axis - (result->rank - data.old->rank) : -1;
        struct ogi_batch_place place = {
            .axis = axis,
            .outer = ogi_dim_of(1),
            .inner = ogi_batch_divide(batch, result->dims[axis], batch->old_size),
            .is_guess = true};
        /* The same all along the axis, it could have the batch anywhere in it. */
        if ((own < 0 || ogi_dim_is(data.old->dims[own], 1)) && follows(batch, place) &&
            (ogi_place_is_pure(place) || ogi_dim_is(batch->old_size, 1))) {
            ogi_batch_set_output(batch, 0, place);
            return true;
        }
    }
    return false;
}

void ogi_batch_expand(struct ogi_batch *batch)
{
    require_same_for_all(batch, 1);
    struct ogi_batch_labels *labels = ogi_batch_new_labels(batch);
    const struct ogi_fact *data = ogi_batch_input(batch, 0).old;
    const struct ogi_fact *result = ogi_batch_old_output(batch, 0);
    if (result->rank < data->rank)
        ogi_batch_refuse(batch, "the shape of its output is unknown");
    if (!labels || !ogi_batch_is_sound(batch))
        return;
    struct ogi_batch_shape target =
        ogi_placed_shape(batch, result, ogi_pure_place(-1), ogi_dim_of(1));
    for (int axis = 0, added = result->rank - data->rank; axis < data->rank; axis++) {
        if (ogi_dim_equal(data->dims[axis], result->dims[added + axis])) {
            labels->of[axis] = (int8_t)(added + axis);
            target.dims[added + axis] = ogi_dim_of(1);
        }
    }
    labels[1].is_ignored = true;
    struct ogi_batch_place place = ogi_batch_align(batch, labels, false);
    ogi_batch_infer(batch);
    if (!follows(batch, place) && ogi_batch_is_sound(batch)) {
        struct ogi_batch_value former = ogi_batch_input(batch, 1);
        ogi_batch_set_input(batch, 1, ogi_batch_list(batch, target.dims, target.rank, &former));
        ogi_batch_report(batch, "its shape leaves axis %d to the batch", place.axis);
        ogi_batch_infer(batch);
    }
    ogi_batch_set_output(batch, 0, place);
}

/* Resize */

static void set_resize_sizes(struct ogi_batch *batch, struct ogi_batch_place place)
{
    struct ogi_batch_value former = ogi_batch_input(batch, 3);
    struct ogi_batch_shape shape =
        ogi_placed_shape(batch, ogi_batch_old_output(batch, 0), place, batch->new_size);
    struct ogi_ints axes = {0};
    (void)ogi_get_ints(batch->run, batch->node, "axes", SIZE_MAX, &axes);
    if (!ogi_normalize_axes(axes.at, axes.count, shape.rank))
        return;
    ogi_dim sizes[OGI_MAX_RANK];
    int count = axes.count ? (int)axes.count : shape.rank;
    for (int i = 0; i < count; i++)
        sizes[i] = shape.dims[axes.count ? axes.at[i] : i];
    ogi_batch_set_input(batch, 3, ogi_batch_list(batch, sizes, count, &former));
    ogi_batch_report(batch, "its sizes have the batch on axis %d", place.axis);
}

void ogi_batch_resize(struct ogi_batch *batch)
{
    const og_node *node = batch->node;
    require_same_for_all(batch, 3);
    struct ogi_batch_labels *labels = ogi_batch_new_labels(batch);
    const struct ogi_fact *data = ogi_batch_input(batch, 0).old;
    const struct ogi_fact *result = ogi_batch_old_output(batch, 0);
    const char *mode = og_node_get_string(node, "coordinate_transformation_mode", "");
    if (strncmp(mode, "tf_crop", strlen("tf_crop")) == 0)
        ogi_batch_refuse(batch, "the batch cannot be followed through its crop");
    if (!labels)
        return;
    for (int axis = 0; axis < 2 && axis < data->rank && axis < result->rank; axis++)
        if (ogi_dim_equal(data->dims[axis], result->dims[axis]))
            labels->of[axis] = (int8_t)axis;
    labels[3].is_ignored = true;
    struct ogi_batch_place place = ogi_batch_align(batch, labels, false);
    ogi_batch_infer(batch);
    if (ogi_has_input(node, 3) && !follows(batch, place) && ogi_batch_is_sound(batch)) {
        set_resize_sizes(batch, place);
        ogi_batch_infer(batch);
    }
    ogi_batch_set_output(batch, 0, place);
}

/* Slice */

static void replace_bound(struct ogi_batch *batch, const char *name, size_t index, size_t entry,
                          int64_t bound)
{
    struct ogi_run *run = batch->run;
    struct ogi_batch_value former = ogi_batch_input(batch, index);
    struct ogi_ints numbers = {0};
    ogi_dim bounds[OGI_MAX_FOLLOWED];
    size_t count = 0;
    const ogi_dim *elements = ogi_fact_elements(run->facts, former.old, &count);
    if (!elements && ogi_get_ints(run, batch->node, name, index, &numbers))
        count = numbers.count;
    for (size_t i = 0; i < count; i++)
        bounds[i] = elements ? elements[i] : ogi_dim_of(numbers.at[i]);
    if (entry >= count || ogi_dim_is(bounds[entry], bound))
        return;
    bounds[entry] = ogi_dim_of(bound);
    const char *list = ogi_batch_list(batch, bounds, (int)count, &former);
    if (former.old->dtype == OG_INT32)
        list = ogi_build(run, NULL, "Cast", ARGS(VALUE(list), INTEGER("to", OG_INT32)));
    ogi_rewrite_loosen(run, run->graph, former.name);
    ogi_set_operands(run, batch->node, ARGS(NAMED(name, list)));
}

static bool get_slice_axes(struct ogi_batch *batch, struct ogi_ints *axes, struct ogi_ints *steps)
{
    const struct ogi_fact *starts = ogi_batch_input(batch, 1).old;
    if (!ogi_get_ints(batch->run, batch->node, "axes", 3, axes) ||
        !ogi_get_ints(batch->run, batch->node, NULL, 4, steps))
        return false;
    if (!axes->count) {
        int64_t count = starts->rank == 1 && ogi_dim_is_number(starts->dims[0])
                            ? starts->dims[0].number
                            : (int64_t)og_attr_count(og_node_get_attr(batch->node, "starts"));
        for (int64_t axis = 0; axis < count && axis < OGI_MAX_FOLLOWED; axis++)
            axes->at[axes->count++] = axis;
    }
    return axes->count &&
           ogi_normalize_axes(axes->at, axes->count, ogi_batch_input(batch, 0).old->rank);
}

void ogi_batch_slice(struct ogi_batch *batch)
{
    struct ogi_batch_labels *labels = ogi_batch_new_labels(batch);
    const struct ogi_fact *data = ogi_batch_input(batch, 0).old;
    const struct ogi_fact *result = ogi_batch_old_output(batch, 0);
    struct ogi_ints axes, steps;
    if (!labels || result->rank != data->rank || !get_slice_axes(batch, &axes, &steps)) {
        ogi_batch_refuse(batch, "its axes are not known");
        return;
    }
    ogi_label_axes(labels, 0, data->rank, 0);
    for (size_t i = 0; i < axes.count; i++) {
        int64_t axis = axes.at[i];
        if (!ogi_dim_equal(data->dims[axis], result->dims[axis]) ||
            (i < steps.count && steps.at[i] != 1))
            labels->of[axis] = -1;
    }
    if (data->rank == 1 && labels->of[0] < 0 &&
        ogi_batch_lift(batch, &INTS("axes", (const int64_t[]){1}, 1)))
        return;
    struct ogi_batch_place place = ogi_batch_align(batch, labels, true);
    ogi_batch_infer(batch);
    for (size_t i = 0; i < axes.count && ogi_batch_is_sound(batch); i++) {
        if (axes.at[i] != place.axis || follows(batch, place))
            continue;
        bool is_narrow = ogi_batch_input(batch, 2).old->dtype == OG_INT32;
        replace_bound(batch, "starts", 1, i, 0);
        replace_bound(batch, "ends", 2, i, is_narrow ? INT32_MAX : INT64_MAX);
        ogi_batch_report(batch, "it takes the whole batch, on axis %d", place.axis);
        ogi_batch_infer(batch);
    }
    ogi_batch_set_output(batch, 0, place);
}
