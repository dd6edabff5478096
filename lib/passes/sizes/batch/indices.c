/* Operators that address elements. Indices along the batch's axis are shifted for each sample. */
#include "passes/sizes/batch/batch.h"

#include "ops/eval_value.h"
#include "ops/inference.h"

/* The axes of the data that one index, or one tuple of them, addresses. */
struct addressing {
    int first_axis, depth;
    /* The leading axes of the indices, which the result has too. */
    int index_rank;
};

static bool addresses(struct addressing addressing, int axis)
{
    return axis >= addressing.first_axis && axis < addressing.first_axis + addressing.depth;
}

static bool is_never_negative(struct ogi_batch *batch, const char *indices)
{
    struct ogi_array array = {0};
    int64_t *numbers = NULL;
    og_status status = ogi_evaluate_value(batch->run->facts, batch->run->graph, indices, &array);
    if (status == OG_OK)
        status = ogi_array_ints(&array, &numbers);
    bool answer = status == OG_OK;
    for (uint64_t i = 0; answer && i < array.count; i++)
        answer = numbers[i] >= 0;
    free(numbers);
    ogi_array_release(&array);
    ogi_rewrite_check(batch->run, status == OG_ERROR_UNSUPPORTED ? OG_OK : status);
    return answer;
}

/* The place in the data at which each sample's positions stand together. */
static struct ogi_batch_place place_in_data(struct ogi_batch *batch, struct addressing addressing)
{
    struct ogi_batch_value data = ogi_batch_input(batch, 0);
    struct ogi_batch_place place = data.place;
    if (data.role != OGI_BATCHED || !addresses(addressing, place.axis))
        place = (struct ogi_batch_place){.axis = addressing.first_axis, .merger = batch->node};
    place.outer = ogi_dim_of(1);
    place.inner = ogi_batch_divide(batch, data.old->dims[place.axis], batch->old_size);
    return place;
}

static struct ogi_batch_place place_in_indices(struct ogi_batch *batch,
                                               struct addressing addressing)
{
    for (size_t i = 1; i < og_node_input_count(batch->node); i++) {
        struct ogi_batch_value input = ogi_batch_input(batch, i);
        if (input.role == OGI_BATCHED && input.place.axis < addressing.index_rank)
            return input.place;
    }
    const struct ogi_fact *indices = ogi_batch_input(batch, 1).old;
    struct ogi_batch_place place =
        ogi_pure_place(ogi_batch_sized_axis(batch, indices, addressing.index_rank));
    place.is_guess = true;
    if (place.axis >= 0)
        return place;
    place.axis = 0;
    place.inner = ogi_batch_divide(batch, indices->dims[0], batch->old_size);
    place.merger = batch->node;
    return place;
}

/* Each sample's number times `steps`, in a shape that broadcasts to the indices. */
static const char *build_offsets(struct ogi_batch *batch, int rank, struct ogi_batch_place place,
                                 const ogi_dim *steps, int depth)
{
    struct ogi_run *run = batch->run;
    ogi_dim dims[OGI_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = axis == place.axis ? batch->old_size : ogi_dim_of(1);
    struct ogi_batch_value order = {.old = ogi_fact_tensor(run->facts, OG_INT64, dims, rank),
                                    .role = OGI_BATCHED,
                                    .place = ogi_pure_place(place.axis)};
    const char *count = ogi_batch_list(batch, &batch->new_size, 1, NULL);
    if (ogi_node_opset(batch->node) >= 11) {
        count = ogi_batch_reshape(batch, count, &(struct ogi_batch_shape){0});
        order.name = ogi_build(run, "samples", "Range",
                               ARGS(INTEGER(NULL, 0), VALUE(count), INTEGER(NULL, 1)));
    } else {
        const char *zeros = ogi_build(run, NULL, "ConstantOfShape", ARGS(VALUE(count)));
        const char *ones = ogi_build(run, NULL, "Exp", ARGS(VALUE(zeros)));
        order.name = ogi_build(run, "samples", "NonZero", ARGS(VALUE(ones)));
    }
    struct ogi_batch_shape shape = ogi_placed_shape(batch, order.old, order.place, batch->new_size);
    order.name = ogi_batch_reshape(batch, order.name, &shape);
    const char *numbers = ogi_batch_conform(batch, order, place, true);
    const char *factors = ogi_batch_list(batch, steps, depth, NULL);
    return ogi_build(run, "offsets", "Mul", ARGS(VALUE(numbers), VALUE(factors)));
}

/* One sample's indices, as int64 that count from the front. */
static struct ogi_batch_value plain_indices(struct ogi_batch *batch, struct ogi_batch_value indices,
                                            const ogi_dim *sizes, int depth)
{
    struct ogi_run *run = batch->run;
    /* Indices that span several samples have been shown to, wherever they are shifted. */
    bool is_plain = !ogi_batch_is_sound(batch) || !ogi_dim_is(batch->old_size, 1) ||
                    (indices.role == OGI_SHARED && is_never_negative(batch, indices.name));
    if (indices.old->dtype != OG_INT64)
        indices.name =
            ogi_build(run, NULL, "Cast", ARGS(VALUE(indices.name), INTEGER("to", OG_INT64)));
    if (!is_plain) {
        const char *limits = ogi_batch_list(batch, sizes, depth, NULL);
        indices.name = ogi_build(run, NULL, "Mod", ARGS(VALUE(indices.name), VALUE(limits)));
    }
    return indices;
}

/* Make each sample's indices address its own part of the data, which has the batch at `in_data`. */
static void shift_indices(struct ogi_batch *batch, struct addressing addressing,
                          struct ogi_batch_place in_data, struct ogi_batch_place place)
{
    const struct ogi_fact *data = ogi_batch_input(batch, 0).old;
    struct ogi_batch_value indices = ogi_batch_restore(batch, ogi_batch_input(batch, 1));
    const char *original = og_node_input(batch->node, 1);
    ogi_dim steps[OGI_MAX_RANK];
    for (int i = 0; i < addressing.depth; i++)
        steps[i] = addressing.first_axis + i == in_data.axis ? in_data.inner : ogi_dim_of(0);
    if (!ogi_dim_is_known(in_data.inner) || !ogi_dim_is_known(place.inner) ||
        (indices.role == OGI_BATCHED && !ogi_dim_is(batch->old_size, 1)))
        ogi_batch_refuse(batch, "it would mix the samples, which '%s' addresses", original);

    if (indices.role == OGI_SHARED)
        indices = ogi_batch_first_sample(batch, indices, place, steps, addressing.depth);
    indices = plain_indices(batch, indices, data->dims + addressing.first_axis, addressing.depth);
    const char *own = indices.role == OGI_SHARED ? ogi_batch_repeat(batch, indices, place, true)
                                                 : ogi_batch_conform(batch, indices, place, false);
    const char *offsets = build_offsets(batch, indices.old->rank, place, steps, addressing.depth);
    ogi_batch_set_input(batch, 1,
                        ogi_build(batch->run, "indices", "Add", ARGS(VALUE(own), VALUE(offsets))));
    ogi_batch_conform_input(batch, 0, in_data, false);
    ogi_batch_report(batch, "the indices '%s' are shifted to each sample's data", original);
}

static bool needs_shift(struct ogi_batch *batch, struct addressing addressing)
{
    struct ogi_batch_value data = ogi_batch_input(batch, 0);
    return data.role == OGI_BATCHED && addressing.index_rank > 0 &&
           (addresses(addressing, data.place.axis) ||
            ogi_batch_input(batch, 1).role == OGI_BATCHED);
}

static void gather_shifted(struct ogi_batch *batch, struct addressing addressing)
{
    struct ogi_batch_place place = place_in_indices(batch, addressing);
    shift_indices(batch, addressing, place_in_data(batch, addressing), place);
    ogi_batch_infer(batch);
    place.axis += addressing.first_axis;
    place.is_guess = true;
    ogi_batch_set_output(batch, 0, place);
}

void ogi_batch_gather(struct ogi_batch *batch)
{
    struct ogi_batch_labels *labels = ogi_batch_new_labels(batch);
    struct ogi_batch_value data = ogi_batch_input(batch, 0);
    struct addressing addressing = {ogi_batch_axis(batch, 0), 1,
                                    ogi_batch_input(batch, 1).old->rank};
    int axis = addressing.first_axis;
    if (!labels || !ogi_batch_is_sound(batch))
        return;
    if (needs_shift(batch, addressing)) {
        gather_shifted(batch, addressing);
    } else if (data.role == OGI_BATCHED && data.place.axis == axis && !addressing.index_rank &&
               ogi_dim_is(data.old->dims[axis], 1)) {
        /* It takes the only position that there was, as a Squeeze does. */
        ogi_batch_rearrange(batch);
    } else {
        ogi_label_axes(&labels[0], 0, axis, 0);
        ogi_label_axes(&labels[1], 0, addressing.index_rank, axis);
        ogi_label_axes(&labels[0], axis + 1, data.old->rank, axis + addressing.index_rank);
        ogi_batch_follow(batch, labels, true);
    }
}

/* Tuples of indices lie along the last axis. */
static bool read_tuples(struct ogi_batch *batch, struct addressing *addressing)
{
    const struct ogi_fact *data = ogi_batch_input(batch, 0).old;
    const struct ogi_fact *indices = ogi_batch_input(batch, 1).old;
    int64_t first = og_node_get_int(batch->node, "batch_dims", 0);
    ogi_dim depth = indices->rank > 0 ? indices->dims[indices->rank - 1] : ogi_dim_unknown();
    if (first < 0 || first >= indices->rank || !ogi_dim_is_number(depth) || depth.number <= 0 ||
        depth.number > data->rank - first) {
        ogi_batch_refuse(batch, "the shape of its indices is unknown");
        return false;
    }
    *addressing = (struct addressing){(int)first, (int)depth.number, indices->rank - 1};
    return true;
}

void ogi_batch_gather_nd(struct ogi_batch *batch)
{
    struct ogi_batch_labels *labels = ogi_batch_new_labels(batch);
    struct addressing tuples;
    if (!labels || !read_tuples(batch, &tuples))
        return;
    if (!tuples.first_axis && needs_shift(batch, tuples)) {
        gather_shifted(batch, tuples);
        return;
    }
    ogi_label_axes(&labels[0], 0, tuples.first_axis, 0);
    ogi_label_axes(&labels[1], 0, tuples.index_rank, 0);
    ogi_label_axes(&labels[0], tuples.first_axis + tuples.depth,
                   ogi_batch_input(batch, 0).old->rank, tuples.index_rank);
    ogi_batch_follow(batch, labels, true);
}

void ogi_batch_scatter_nd(struct ogi_batch *batch)
{
    struct ogi_batch_labels *labels = ogi_batch_new_labels(batch);
    struct ogi_batch_value updates = ogi_batch_input(batch, 2);
    struct addressing tuples;
    if (!labels || !read_tuples(batch, &tuples))
        return;
    if (!needs_shift(batch, tuples) && ogi_batch_input(batch, 1).role != OGI_BATCHED &&
        (updates.role != OGI_BATCHED || updates.place.axis >= tuples.index_rank)) {
        ogi_label_axes(&labels[0], tuples.depth, ogi_batch_input(batch, 0).old->rank, tuples.depth);
        ogi_label_axes(&labels[2], tuples.index_rank, updates.old->rank, tuples.depth);
        ogi_batch_follow(batch, labels, true);
        return;
    }
    if (!tuples.index_rank)
        ogi_batch_refuse(batch, "it writes one place for all samples, and each has its own");
    struct ogi_batch_place in_data = place_in_data(batch, tuples);
    struct ogi_batch_place place = place_in_indices(batch, tuples);
    shift_indices(batch, tuples, in_data, place);
    ogi_batch_conform_input(batch, 2, place, false);
    ogi_batch_infer(batch);
    ogi_batch_set_output(batch, 0, in_data);
}

void ogi_batch_elements(struct ogi_batch *batch)
{
    struct ogi_batch_labels *labels = ogi_batch_new_labels(batch);
    struct ogi_batch_value data = ogi_batch_input(batch, 0);
    int axis = ogi_batch_axis(batch, 0);
    if (!labels)
        return;
    for (size_t i = 0; i < 3; i++) {
        ogi_label_axes(&labels[i], 0, data.old->rank, 0);
        labels[i].of[axis] = -1;
    }
    /* In a table, each index finds its own row. */
    if (data.role == OGI_SHARED && og_node_is(batch->node, "GatherElements"))
        labels[1].of[axis] = (int8_t)axis;
    ogi_batch_follow(batch, labels, true);
}
