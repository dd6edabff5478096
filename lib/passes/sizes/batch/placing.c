/* Moving the batch within a value, and repeating a shared value for each sample. */
#include "passes/sizes/batch/batch.h"

#include "ops/eval_value.h"
#include "ops/inference.h"

#include <inttypes.h>

int ogi_batch_sized_axis(const struct ogi_batch *batch, const struct ogi_fact *old, int count)
{
    for (int axis = 0; axis < count && axis < old->rank; axis++)
        if (ogi_dim_equal(old->dims[axis], batch->old_size))
            return axis;
    return -1;
}

static bool is_same_place(struct ogi_batch_place a, struct ogi_batch_place b)
{
    return a.axis == b.axis && ogi_dim_equal(a.outer, b.outer) && ogi_dim_equal(a.inner, b.inner);
}

/* The shape with up to three axes for the place's one. `*at` receives that of the batch. */
static struct ogi_batch_shape split_shape(const struct ogi_fact *old, struct ogi_batch_place place,
                                          ogi_dim size, int *at)
{
    struct ogi_batch_shape shape = {0};
    *at = 0;
    for (int axis = 0; axis < old->rank; axis++) {
        if (axis != place.axis) {
            shape.dims[shape.rank++] = old->dims[axis];
            continue;
        }
        if (!ogi_dim_is(place.outer, 1))
            shape.dims[shape.rank++] = place.outer;
        *at = shape.rank;
        shape.dims[shape.rank++] = size;
        if (!ogi_dim_is(place.inner, 1))
            shape.dims[shape.rank++] = place.inner;
    }
    return shape;
}

/* Moving */

static const char *transpose(struct ogi_batch *batch, const char *name, const int64_t *perm,
                             int rank)
{
    return ogi_build(batch->run, NULL, "Transpose",
                     ARGS(VALUE(name), INTS("perm", perm, (size_t)rank)));
}

static const char *swap_axes(struct ogi_batch *batch, const char *name, int rank, int a, int b)
{
    int64_t perm[OGI_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        perm[axis] = axis == a ? b : axis == b ? a : axis;
    return transpose(batch, name, perm, rank);
}

/* Take an axis out, and put it back in so that it becomes axis `to`. */
static const char *shift_axis(struct ogi_batch *batch, const char *name, int rank, int from, int to)
{
    int64_t perm[OGI_MAX_RANK + 2];
    for (int axis = 0, next = 0; axis < rank; axis++) {
        next += axis != to && next == from;
        perm[axis] = axis == to ? from : next++;
    }
    return transpose(batch, name, perm, rank);
}

/* The way leads through the order in which each sample's elements stand together. */
static const char *reorder(struct ogi_batch *batch, struct ogi_batch_value value,
                           struct ogi_batch_place place)
{
    int from, to;
    struct ogi_batch_shape source = split_shape(value.old, value.place, batch->new_size, &from);
    struct ogi_batch_shape target = split_shape(value.old, place, batch->new_size, &to);
    ogi_dim before = ogi_batch_product(batch, source.dims, from);
    ogi_dim after = ogi_batch_product(batch, target.dims, to);
    const char *name = value.name;
    if (ogi_dim_equal(before, after))
        return name;
    if (!ogi_dim_is(before, 1))
        name = shift_axis(batch, ogi_batch_reshape(batch, name, &source), source.rank, from, 0);
    if (ogi_dim_is(after, 1))
        return name;
    memmove(target.dims + 1, target.dims, (size_t)to * sizeof *target.dims);
    target.dims[0] = batch->new_size;
    return shift_axis(batch, ogi_batch_reshape(batch, name, &target), target.rank, 0, to);
}

struct ogi_batch_value ogi_batch_move(struct ogi_batch *batch, struct ogi_batch_value value,
                                      struct ogi_batch_place place)
{
    if (is_same_place(value.place, place) || !ogi_batch_is_sound(batch))
        return value;
    if (!ogi_dim_is(batch->old_size, 1) || value.old->element) {
        ogi_batch_refuse(batch, "it would mix the samples in '%s'", value.name);
    } else if (ogi_place_is_pure(value.place) && ogi_place_is_pure(place)) {
        value.name = swap_axes(batch, value.name, value.old->rank, value.place.axis, place.axis);
    } else {
        struct ogi_batch_shape shape = ogi_placed_shape(batch, value.old, place, batch->new_size);
        value.name = ogi_batch_reshape(batch, reorder(batch, value, place), &shape);
    }
    value.place = place;
    return value;
}

/* One sample of several */

/* The array has the axes [before, batch, after]. */
static og_status check_samples(const struct ogi_array *array, const ogi_dim *steps, int step_count,
                               bool *is_regular)
{
    double *numbers = NULL;
    og_status status = ogi_array_doubles(array, &numbers);
    uint64_t samples = (uint64_t)array->dims[1], after = (uint64_t)array->dims[2];
    *is_regular = status == OG_OK;
    for (uint64_t i = 0; *is_regular && i < array->count; i++) {
        uint64_t sample = i / after % samples;
        ogi_dim step = step_count ? steps[i % (uint64_t)step_count] : ogi_dim_of(0);
        double first = numbers[i - sample * after], stride = (double)step.number;
        *is_regular = ogi_dim_is_number(step) && numbers[i] == first + (double)sample * stride &&
                      (!step.number || (first >= 0 && first < stride));
    }
    free(numbers);
    return status;
}

static og_status cut_constant(struct ogi_batch *batch, struct ogi_batch_value *value,
                              struct ogi_batch_place place, const ogi_dim *steps, int step_count,
                              struct ogi_array *array)
{
    struct ogi_run *run = batch->run;
    TRY(ogi_evaluate_value(run->facts, run->graph, value->name, array));
    int64_t dims[OGI_MAX_RANK], samples = batch->old_size.number;
    int64_t parts[] = {place.outer.number, samples, place.inner.number};
    size_t rank = array->rank;
    for (int axis = 0; axis < (int)rank; axis++) {
        dims[axis] = array->dims[axis] / (axis == place.axis ? samples : 1);
        if (axis != place.axis)
            parts[axis < place.axis ? 0 : 2] *= dims[axis];
    }
    bool is_regular;
    TRY(ogi_array_reshape(array, array, parts, COUNT_OF(parts)));
    TRY(check_samples(array, steps, step_count, &is_regular));
    if (!is_regular) {
        ogi_batch_refuse(batch, "'%s' treats the %" PRId64 " old samples differently", value->name,
                         samples);
        return OG_OK;
    }
    TRY(ogi_array_slice(array, array, 1, 0, 1, 1));
    TRY(ogi_array_reshape(array, array, dims, rank));
    value->name = ogi_add_array(run, "sample", array);
    return OG_OK;
}

/*
 * For a value with open sizes. An index of the first sample cannot be too large for its part, or
 * that of the last would be out of range.
 */
static bool has_steps(struct ogi_batch *batch, struct ogi_batch_value value,
                      struct ogi_batch_place place, const ogi_dim *steps, int step_count)
{
    if (!step_count)
        return ogi_dim_is(ogi_batch_step_along(batch, value, place.axis, -1).size, 0);
    for (int i = 0; i < step_count; i++) {
        struct ogi_batch_step step = ogi_batch_step_along(batch, value, place.axis, i);
        if (!ogi_dim_equal(step.size, steps[i]) ||
            (!ogi_dim_is(steps[i], 0) && !step.is_never_negative))
            return false;
    }
    return ogi_place_is_pure(place);
}

struct ogi_batch_value ogi_batch_first_sample(struct ogi_batch *batch, struct ogi_batch_value value,
                                              struct ogi_batch_place place, const ogi_dim *steps,
                                              int step_count)
{
    struct ogi_run *run = batch->run;
    if (ogi_dim_is(batch->old_size, 1) || !ogi_batch_is_sound(batch))
        return value;
    struct ogi_batch_shape shape = ogi_placed_shape(batch, value.old, place, ogi_dim_of(1));
    ogi_dim size = shape.dims[place.axis];
    struct ogi_array array = {0};
    og_status status = cut_constant(batch, &value, place, steps, step_count, &array);
    ogi_array_release(&array);
    if (status != OG_ERROR_UNSUPPORTED)
        ogi_rewrite_check(run, status);
    else if (ogi_dim_is_number(size) && has_steps(batch, value, place, steps, step_count))
        value.name = ogi_build(run, "sample", "Slice",
                               ARGS(VALUE(value.name), INTEGER("starts", 0),
                                    INTEGER("ends", size.number), INTEGER("axes", place.axis)));
    else
        ogi_batch_refuse(batch, "'%s' spans the old batch, and may differ by sample", value.name);
    value.old = ogi_fact_tensor(run->facts, value.old->dtype, shape.dims, shape.rank);
    return value;
}

/* Repeating */

/* The value's own axis is split as in `own`, and has `samples` of the batch. */
static const char *widen(struct ogi_batch *batch, struct ogi_batch_value value,
                         struct ogi_batch_place own, ogi_dim samples, struct ogi_batch_place place)
{
    if (!ogi_batch_is_sound(batch))
        return NULL;
    int at;
    struct ogi_batch_shape wide = split_shape(value.old, place, batch->new_size, &at);
    struct ogi_batch_shape narrow = wide;
    narrow.dims[at] = samples;
    if (!ogi_dim_is(place.outer, 1))
        narrow.dims[at - 1] = own.outer;
    if (!ogi_dim_is(place.inner, 1))
        narrow.dims[at + 1] = own.inner;
    for (int axis = 0; axis < wide.rank; axis++)
        if (ogi_dim_equal(wide.dims[axis], narrow.dims[axis]))
            wide.dims[axis] = ogi_dim_of(1);
    const char *name = ogi_batch_reshape(batch, value.name, &narrow);
    const char *repeats = ogi_batch_list(batch, wide.dims, wide.rank, NULL);
    name = ogi_build(batch->run, NULL, "Expand", ARGS(VALUE(name), VALUE(repeats)));
    struct ogi_batch_shape shape = ogi_placed_shape(batch, value.old, place, batch->new_size);
    return ogi_batch_reshape(batch, name, &shape);
}

const char *ogi_batch_repeat(struct ogi_batch *batch, struct ogi_batch_value sample,
                             struct ogi_batch_place place, bool broadcasts)
{
    if ((broadcasts && ogi_place_is_pure(place)) || ogi_dim_is(batch->new_size, 1))
        return sample.name;
    return widen(batch, sample, place, ogi_dim_of(1), place);
}

const char *ogi_batch_conform(struct ogi_batch *batch, struct ogi_batch_value value,
                              struct ogi_batch_place place, bool broadcasts)
{
    value = ogi_batch_restore(batch, value);
    if (value.role == OGI_BATCHED && is_same_place(value.place, place))
        return value.name;
    if (value.role == OGI_UNTRACKED || place.axis >= value.old->rank)
        ogi_batch_refuse(batch, "the batch cannot be followed in '%s'", value.name);
    if (!ogi_batch_is_sound(batch))
        return NULL;
    ogi_dim size = value.old->dims[place.axis];
    bool spans = ogi_dim_equal(size, ogi_place_size(batch, place, batch->old_size));
    if (value.role == OGI_BATCHED && spans)
        return ogi_batch_move(batch, value, place).name;
    if (value.role == OGI_BATCHED && broadcasts && ogi_dim_equal(size, batch->old_size)) {
        value = ogi_batch_move(batch, value, ogi_pure_place(place.axis));
        return widen(batch, value, value.place, batch->new_size, place);
    }
    if (value.role == OGI_SHARED && broadcasts && ogi_dim_is(size, 1))
        return value.name;
    if (!spans)
        ogi_batch_refuse(batch, "axis %d of '%s' does not fit the batch", place.axis, value.name);
    return ogi_batch_repeat(batch, ogi_batch_first_sample(batch, value, place, NULL, 0), place,
                            broadcasts);
}

void ogi_batch_conform_input(struct ogi_batch *batch, size_t index, struct ogi_batch_place place,
                             bool broadcasts)
{
    struct ogi_batch_value input = ogi_batch_input(batch, index);
    const char *name = ogi_batch_conform(batch, input, place, broadcasts);
    if (!ogi_batch_is_sound(batch) || strcmp(name, input.name) == 0)
        return;
    ogi_batch_set_input(batch, index, name);
    if (input.role == OGI_BATCHED)
        ogi_batch_report(batch, "'%s' gets the batch on axis %d", input.name, place.axis);
    else
        ogi_batch_report(batch, "'%s' serves each sample, along axis %d", input.name, place.axis);
}
