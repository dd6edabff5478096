/* Operators that rearrange, repeat, join or cut whole tensors. */
#include "ops/rules.h"

/* The elements of input 0 divided by the product of `shape` without one axis. */
static ogi_dim remaining_size(struct ogi_inference *call, const struct ogi_shape *shape, int open)
{
    struct ogi_shape source = ogi_input_shape(call, 0);
    ogi_dim divisor = ogi_dim_of(1);
    for (int i = 0; i < shape->rank; i++) {
        if (i == open)
            continue;
        int twin = 0;
        while (twin < source.rank && !ogi_dim_equal(source.dims[twin], shape->dims[i]))
            twin++;
        if (twin < source.rank && !ogi_dim_is(shape->dims[i], 0))
            source.dims[twin] = ogi_dim_of(1);
        else
            divisor = ogi_dim_multiply(call->algebra, divisor, shape->dims[i]);
    }
    return ogi_dim_divide(call->algebra, ogi_product(call, source.dims, source.rank), divisor);
}

static void check_element_count(struct ogi_inference *call, const struct ogi_shape *shape,
                                const struct ogi_rule_list *target)
{
    const struct ogi_fact *data = ogi_input(call, 0);
    ogi_dim before = ogi_product(call, data->dims, data->rank);
    ogi_dim after =
        ogi_dim_is_number(before) ? ogi_product(call, shape->dims, shape->rank) : before;
    if (!ogi_dim_is_number(after) || after.number == before.number)
        return;
    char text[OGI_FACT_TEXT_SIZE];
    struct ogi_fact wanted = {.dtype = data->dtype, .rank = target->count, .dims = target->items};
    ogi_contradict(call, 0, 0, "the elements do not fill %s",
                   ogi_fact_describe(call->facts, &wanted, text));
}

void ogi_infer_reshape(struct ogi_inference *call)
{
    struct ogi_rule_list target;
    if (!ogi_operand_list(call, "shape", 1, &target))
        return;
    bool copies_zeros = !ogi_int_attribute(call, "allowzero", 0);
    struct ogi_shape shape = ogi_shape_of_rank(target.count);
    int open = -1;
    int open_count = 0;
    bool may_be_empty = false;
    for (int i = 0; i < shape.rank; i++) {
        ogi_dim size = target.items[i];
        if (ogi_dim_is(size, 0) && copies_zeros)
            size = ogi_input_dim(call, 0, i);
        if (ogi_dim_lowest(size) >= 0) {
            shape.dims[i] = size;
            may_be_empty |= ogi_dim_lowest(size) == 0;
        } else {
            open = i;
            open_count++;
        }
    }
    /* A -1 beside a 0 fails, but an unknown entry beside a 0 may be anything. */
    if (open_count == 1 && (ogi_dim_is(target.items[open], -1) || !may_be_empty))
        shape.dims[open] = remaining_size(call, &shape, open);
    check_element_count(call, &shape, &target);
    ogi_set_shape(call, 0, &shape);
}

void ogi_infer_flatten(struct ogi_inference *call)
{
    const struct ogi_fact *data = ogi_input(call, 0);
    int64_t given = ogi_int_attribute(call, "axis", 1);
    int axis = given == data->rank ? data->rank : ogi_axis(call, given, data->rank);
    struct ogi_shape shape = ogi_shape_of_rank(2);
    if (axis >= 0) {
        struct ogi_shape source = ogi_input_shape(call, 0);
        shape.dims[0] = ogi_product(call, source.dims, axis);
        shape.dims[1] = ogi_product(call, source.dims + axis, source.rank - axis);
    } else if (given == 0) {
        shape.dims[0] = ogi_dim_of(1);
    }
    ogi_set_shape(call, 0, &shape);
}

void ogi_infer_squeeze(struct ogi_inference *call)
{
    const struct ogi_fact *data = ogi_input(call, 0);
    struct ogi_rule_list list;
    int axes[OGI_MAX_FOLLOWED];
    bool listed = ogi_operand_list(call, "axes", 1, &list);
    if (!ogi_axes(call, &list, data->rank, axes)) {
        struct ogi_shape shape = ogi_shape_of_rank(list.count > 0 ? data->rank - list.count : -1);
        ogi_set_shape(call, 0, &shape);
        return;
    }
    bool dropped[OGI_MAX_RANK] = {0};
    for (int i = 0; i < list.count; i++)
        dropped[axes[i]] = true;
    struct ogi_shape shape = {0};
    for (int i = 0; i < data->rank; i++) {
        bool is_one = ogi_dim_is(data->dims[i], 1);
        if (dropped[i] && !is_one && ogi_dim_is_number(data->dims[i]))
            ogi_contradict(call, 0, 0, "axis %d is not of size 1", i);
        /* Runtimes differ on whether an empty list means no axis or every axis. */
        if (list.count == 0 && (listed || !is_one) &&
            !ogi_dim_differ(call->algebra, data->dims[i], ogi_dim_of(1)))
            return;
        if (listed ? !dropped[i] : !is_one)
            ogi_shape_append(&shape, data->dims[i]);
    }
    ogi_set_shape(call, 0, &shape);
}

void ogi_infer_unsqueeze(struct ogi_inference *call)
{
    const struct ogi_fact *data = ogi_input(call, 0);
    struct ogi_rule_list list;
    int axes[OGI_MAX_FOLLOWED];
    if (!ogi_operand_list(call, "axes", 1, &list) || list.count < 0 || data->rank < 0)
        return;
    struct ogi_shape shape = ogi_shape_of_rank(data->rank + list.count);
    if (ogi_axes(call, &list, shape.rank, axes)) {
        for (int i = 0; i < list.count; i++) {
            if (ogi_dim_is_known(shape.dims[axes[i]])) {
                ogi_contradict(call, 0, 0, "axis %d is given twice", axes[i]);
                return;
            }
            shape.dims[axes[i]] = ogi_dim_of(1);
        }
        for (int i = 0, next = 0; i < shape.rank; i++)
            if (!ogi_dim_is_known(shape.dims[i]))
                shape.dims[i] = data->dims[next++];
    }
    ogi_set_shape(call, 0, &shape);
}

bool ogi_read_permutation(const struct ogi_inference *call, int permutation[OGI_MAX_RANK])
{
    int rank = ogi_input(call, 0)->rank;
    const og_attr *given = ogi_attribute(call, "perm");
    bool seen[OGI_MAX_RANK] = {0};
    for (int i = 0; i < rank; i++) {
        int64_t axis = ogi_ints_attribute(call, "perm", (size_t)i, rank - 1 - i);
        if (axis < 0 || axis >= rank || seen[axis])
            return false;
        seen[axis] = true;
        permutation[i] = (int)axis;
    }
    return rank >= 0 && (!given || og_attr_count(given) == (size_t)rank);
}

void ogi_infer_transpose(struct ogi_inference *call)
{
    const struct ogi_fact *data = ogi_input(call, 0);
    size_t count = og_attr_count(ogi_attribute(call, "perm"));
    struct ogi_shape shape = ogi_shape_of_rank(count ? (int64_t)count : data->rank);
    int permutation[OGI_MAX_RANK] = {0};
    if (ogi_read_permutation(call, permutation)) {
        for (int i = 0; i < shape.rank; i++)
            shape.dims[i] = data->dims[permutation[i]];
    } else if (data->rank >= 0 && count) {
        ogi_contradict(call, 0, 0, "its 'perm' of length %zu does not permute the axes", count);
    }
    ogi_set_shape(call, 0, &shape);
}

size_t ogi_concatenate(struct ogi_inference *call, const struct ogi_fact *const *parts,
                       size_t count, int64_t axis, struct ogi_shape *shape)
{
    ogi_dim total = ogi_dim_of(0);
    int at = -1;
    shape->rank = -1;
    for (size_t i = 0; i < count; i++) {
        const struct ogi_fact *part = parts[i];
        if (!part || part->rank < 0) {
            total = ogi_dim_unknown();
            continue;
        }
        if (shape->rank < 0) {
            at = ogi_axis(call, axis, part->rank);
            if (at < 0)
                return 0;
            *shape = ogi_shape_of_rank(part->rank);
        }
        if (part->rank != shape->rank)
            return i;
        total = ogi_dim_add(call->algebra, total, part->dims[at]);
        for (int j = 0; j < part->rank; j++)
            if (j != at && !ogi_unify(&shape->dims[j], part->dims[j]))
                return i;
    }
    if (at >= 0)
        shape->dims[at] = total;
    return 0;
}

void ogi_infer_concat(struct ogi_inference *call)
{
    for (size_t i = 1; !call->dtypes[0] && i < call->input_count; i++)
        call->dtypes[0] = ogi_input(call, i)->dtype;
    struct ogi_shape shape;
    int64_t axis = ogi_int_attribute(call, "axis", 1);
    size_t misfit = ogi_concatenate(call, call->inputs, call->input_count, axis, &shape);
    if (!misfit) {
        ogi_set_shape(call, 0, &shape);
        return;
    }
    size_t other = 0;
    while (other + 1 < misfit &&
           !ogi_concatenate(call,
                            (const struct ogi_fact *[]){call->inputs[other], call->inputs[misfit]},
                            2, axis, &shape))
        other++;
    ogi_contradict(call, other, misfit, "the shapes differ outside the joined axis");
}

/* Unlike a followed list, this one may be of any length. */
static ogi_dim listed_part(struct ogi_inference *call, size_t index)
{
    const struct ogi_fact *list = ogi_input(call, 1);
    int64_t size = ogi_ints_attribute(call, "split", index, -1);
    size_t count = 0;
    const ogi_dim *elements = ogi_fact_elements(call->facts, list, &count);
    if (elements)
        return index < count ? elements[index] : ogi_dim_unknown();
    if (list->dtype == OG_INT64 && index < og_tensor_count(list->constant) &&
        og_tensor_read_ints(list->constant, index, &size, 1) != OG_OK)
        size = -1;
    return size >= 0 ? ogi_dim_of(size) : ogi_dim_unknown();
}

void ogi_infer_split(struct ogi_inference *call)
{
    struct ogi_shape shape = ogi_input_shape(call, 0);
    int axis = ogi_axis(call, ogi_int_attribute(call, "axis", 0), shape.rank);
    if (axis < 0)
        return;
    bool listed = ogi_is_given(call, 1) || og_attr_count(ogi_attribute(call, "split"));
    int64_t parts = ogi_int_attribute(call, "num_outputs", (int64_t)call->output_count);
    ogi_dim whole = shape.dims[axis];
    ogi_dim rest = whole;
    bool uneven = call->opset >= 18;
    ogi_dim even = uneven ? ogi_over_up(call, whole, parts) : ogi_over(call, whole, parts);
    for (size_t i = 0; i < call->output_count; i++) {
        bool last = (int64_t)i + 1 == parts;
        shape.dims[axis] = listed ? listed_part(call, i) : last && uneven ? rest : even;
        rest = ogi_dim_subtract(call->algebra, rest, shape.dims[axis]);
        ogi_set_shape(call, i, &shape);
    }
    if (ogi_dim_is_number(rest) && rest.number != 0 && parts == (int64_t)call->output_count)
        ogi_contradict(call, 0, 0, "the parts do not add up to axis %d", axis);
}

void ogi_infer_expand(struct ogi_inference *call)
{
    const struct ogi_fact *data = ogi_input(call, 0);
    struct ogi_shape target = ogi_input_as_shape(call, 1);
    struct ogi_shape shape = ogi_input_shape(call, 0);
    for (int i = 0; i < target.rank; i++)
        if (ogi_dim_is_number(target.dims[i]) && target.dims[i].number < 0)
            target.dims[i] = ogi_dim_unknown();
    if (!ogi_shape_broadcast(call, &shape, target.dims, target.rank)) {
        char text[OGI_FACT_TEXT_SIZE];
        struct ogi_fact wanted = {.dtype = data->dtype, .rank = target.rank, .dims = target.dims};
        ogi_contradict(call, 0, 0, "the shape cannot be broadcast to %s",
                       ogi_fact_describe(call->facts, &wanted, text));
    }
    ogi_set_shape(call, 0, &shape);
}

void ogi_infer_tile(struct ogi_inference *call)
{
    struct ogi_shape repeats = ogi_input_as_shape(call, 1);
    int rank = ogi_input(call, 0)->rank;
    struct ogi_shape shape = ogi_shape_of_rank(rank >= 0 || call->opset < 6 ? rank : repeats.rank);
    if (call->opset >= 6 && repeats.rank >= 0 &&
        ogi_require_rank(call, 0, repeats.rank, repeats.rank))
        for (int i = 0; i < rank; i++)
            shape.dims[i] =
                ogi_dim_multiply(call->algebra, ogi_input_dim(call, 0, i), repeats.dims[i]);
    ogi_set_shape(call, 0, &shape);
}

void ogi_infer_pad(struct ogi_inference *call)
{
    struct ogi_shape shape = ogi_input_shape(call, 0);
    struct ogi_rule_list pads;
    struct ogi_rule_list list;
    int axes[OGI_MAX_FOLLOWED];
    if (!ogi_operand_list(call, call->opset < 2 ? "paddings" : "pads", 1, &pads))
        pads.count = -1;
    if (!ogi_operand_list(call, "axes", 3, &list))
        ogi_list_all_axes(&list, shape.rank);
    if (!ogi_axes(call, &list, shape.rank, axes)) {
        shape = ogi_shape_of_rank(shape.rank);
        list.count = 0;
    } else if (pads.count >= 0 && pads.count != 2 * list.count) {
        ogi_contradict(call, 0, 0, "it has %d pads for %d axes", pads.count, list.count);
        return;
    }
    for (int i = 0; i < list.count; i++) {
        ogi_dim added = pads.count < 0
                            ? ogi_dim_unknown()
                            : ogi_dim_add(call->algebra, pads.items[i], pads.items[list.count + i]);
        shape.dims[axes[i]] = ogi_dim_add(call->algebra, shape.dims[axes[i]], added);
    }
    ogi_set_shape(call, 0, &shape);
}

void ogi_infer_center_crop_pad(struct ogi_inference *call)
{
    struct ogi_shape shape = ogi_input_shape(call, 0);
    struct ogi_shape sizes = ogi_input_as_shape(call, 1);
    struct ogi_rule_list list;
    int axes[OGI_MAX_FOLLOWED];
    if (!ogi_operand_list(call, "axes", SIZE_MAX, &list))
        ogi_list_all_axes(&list, shape.rank);
    if (!ogi_axes(call, &list, shape.rank, axes))
        return;
    for (int i = 0; i < list.count; i++)
        shape.dims[axes[i]] = sizes.rank == list.count ? sizes.dims[i] : ogi_dim_unknown();
    ogi_set_shape(call, 0, &shape);
}

void ogi_infer_depth_to_space(struct ogi_inference *call)
{
    int64_t block = ogi_int_attribute(call, "blocksize", 0);
    if (block > 0 && ogi_require_rank(call, 0, 4, 4))
        OGI_SET_DIMS(call, 0, ogi_input_dim(call, 0, 0),
                     ogi_over(call, ogi_over(call, ogi_input_dim(call, 0, 1), block), block),
                     ogi_times(call, ogi_input_dim(call, 0, 2), block),
                     ogi_times(call, ogi_input_dim(call, 0, 3), block));
}

void ogi_infer_space_to_depth(struct ogi_inference *call)
{
    int64_t block = ogi_int_attribute(call, "blocksize", 0);
    if (block > 0 && ogi_require_rank(call, 0, 4, 4))
        OGI_SET_DIMS(call, 0, ogi_input_dim(call, 0, 0),
                     ogi_times(call, ogi_times(call, ogi_input_dim(call, 0, 1), block), block),
                     ogi_over(call, ogi_input_dim(call, 0, 2), block),
                     ogi_over(call, ogi_input_dim(call, 0, 3), block));
}

static void replace_axis(struct ogi_inference *call, int64_t given, ogi_dim size)
{
    struct ogi_shape shape = ogi_input_shape(call, 0);
    int axis = ogi_axis(call, given, shape.rank);
    if (axis >= 0)
        shape.dims[axis] = size;
    ogi_set_shape(call, 0, &shape);
}

/* The bits that a group of codes in this radix takes, or 0. */
static int64_t group_width(int64_t radix, int64_t group_size)
{
    int64_t states = 1;
    for (int64_t i = 0; i < group_size; i++)
        if (radix < 2 || __builtin_mul_overflow(states, radix, &states))
            return 0;
    return states > 1 ? 64 - __builtin_clzll((uint64_t)states - 1) : 0;
}

void ogi_infer_pack(struct ogi_inference *call)
{
    call->dtypes[0] = ogi_dtype_attribute(call, "output_type", OG_UINT8);
    int64_t axis = ogi_int_attribute(call, "axis", -1);
    int64_t group_size = ogi_int_attribute(call, "group_size", 1);
    int64_t width = ogi_int_attribute(call, "bits",
                                      group_width(ogi_int_attribute(call, "radix", 0), group_size));
    ogi_dim bits =
        ogi_times(call, ogi_over_up(call, ogi_input_dim(call, 0, axis), group_size), width);
    replace_axis(call, axis,
                 ogi_over_up(call, bits, width ? (int64_t)og_dtype_bits(call->dtypes[0]) : 0));
}

void ogi_infer_unpack(struct ogi_inference *call)
{
    call->dtypes[0] = OG_UINT8;
    replace_axis(call, ogi_int_attribute(call, "axis", -1), ogi_input_scalar(call, 1));
}
