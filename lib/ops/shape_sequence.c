/* Sequences and optionals. */
#include "ops/rules.h"

static const struct ogi_fact *element_of(const struct ogi_fact *container)
{
    return container->element ? container->element : &ogi_nothing_known;
}

static void set_sequence(struct ogi_inference *call, const struct ogi_fact *element, int length)
{
    ogi_set_fact(call, 0, ogi_fact_container(call->facts, OG_TYPE_SEQUENCE, element, length));
}

/* A sequence of these items, of which there is at least one. A short one remembers each. */
static void set_items(struct ogi_inference *call, const struct ogi_fact *const *items, size_t count)
{
    const struct ogi_fact *element = items[0] ? items[0] : &ogi_nothing_known;
    const struct ogi_fact **kept =
        count <= OGI_MAX_FOLLOWED ? ogi_facts_allocate(call->facts, count, sizeof(void *)) : NULL;
    for (size_t i = 0; i < count; i++) {
        const struct ogi_fact *item = items[i] ? items[i] : &ogi_nothing_known;
        element = ogi_fact_join(call->facts, element, item);
        if (kept)
            kept[i] = ogi_fact_instance(call->facts, item);
    }
    struct ogi_fact sequence = *ogi_fact_container(call->facts, OG_TYPE_SEQUENCE, element,
                                                   count <= INT32_MAX ? (int)count : -1);
    sequence.items = kept;
    ogi_set_fact(call, 0, ogi_fact_new(call->facts, sequence));
}

/* The position that an input gives in a sequence of known items, up to `last`; else -1. */
static int position(struct ogi_inference *call, size_t index, int last)
{
    const struct ogi_fact *sequence = ogi_input(call, 0);
    ogi_dim given = ogi_is_given(call, index) ? ogi_input_scalar(call, index) : ogi_dim_of(last);
    if ((!sequence->items && sequence->length != 0) || !ogi_dim_is_number(given) ||
        given.number > last || given.number < -sequence->length)
        return -1;
    return (int)(given.number < 0 ? given.number + sequence->length : given.number);
}

void ogi_infer_sequence_empty(struct ogi_inference *call)
{
    og_dtype dtype = ogi_dtype_attribute(call, "dtype", OG_FLOAT);
    set_sequence(call, ogi_fact_tensor(call->facts, dtype, NULL, -1), 0);
}

void ogi_infer_sequence_construct(struct ogi_inference *call)
{
    if (call->input_count)
        set_items(call, call->inputs, call->input_count);
    else
        set_sequence(call, &ogi_nothing_known, -1);
}

void ogi_infer_sequence_insert(struct ogi_inference *call)
{
    const struct ogi_fact *sequence = ogi_input(call, 0);
    const struct ogi_fact *added = ogi_input(call, 1);
    int length = sequence->length;
    int at = position(call, 2, length);
    if (at < 0) {
        const struct ogi_fact *element =
            length == 0 ? added : ogi_fact_join(call->facts, element_of(sequence), added);
        set_sequence(call, element, length >= 0 && length < INT32_MAX ? length + 1 : -1);
        return;
    }
    const struct ogi_fact *items[OGI_MAX_FOLLOWED + 1] = {0};
    for (int i = 0; i <= length; i++)
        items[i] = i == at ? added : sequence->items[i - (i > at)];
    set_items(call, items, (size_t)length + 1);
}

void ogi_infer_sequence_erase(struct ogi_inference *call)
{
    const struct ogi_fact *sequence = ogi_input(call, 0);
    int length = sequence->length;
    int at = position(call, 1, length - 1);
    if (at < 0 || length < 2) {
        set_sequence(call, element_of(sequence), length > 0 ? length - 1 : -1);
        return;
    }
    const struct ogi_fact *items[OGI_MAX_FOLLOWED] = {0};
    for (int i = 0; i < length - 1; i++)
        items[i] = sequence->items[i + (i >= at)];
    set_items(call, items, (size_t)length - 1);
}

void ogi_infer_sequence_at(struct ogi_inference *call)
{
    const struct ogi_fact *sequence = ogi_input(call, 0);
    int at = position(call, 1, sequence->length - 1);
    ogi_set_fact(call, 0, at >= 0 ? sequence->items[at] : element_of(sequence));
}

static const struct ogi_fact *part_of(struct ogi_inference *call, int axis, ogi_dim size)
{
    struct ogi_shape shape = ogi_input_shape(call, 0);
    if (axis < 0)
        shape.rank = -1;
    else if (!ogi_is_given(call, 1) && !ogi_int_attribute(call, "keepdims", 1))
        ogi_shape_remove(&shape, axis);
    else
        shape.dims[axis] = size;
    return ogi_fact_tensor(call->facts, call->dtypes[0], shape.dims, shape.rank);
}

/* Cut an axis into parts of one size, of which the last may be short. False if they are many. */
static bool list_even_parts(ogi_dim whole, ogi_dim size, struct ogi_rule_list *sizes)
{
    if (!ogi_dim_is_number(whole) || !ogi_dim_is_number(size) || size.number <= 0 ||
        whole.number / size.number >= OGI_MAX_FOLLOWED)
        return false;
    sizes->count = 0;
    for (int64_t rest = whole.number; rest > 0; rest -= size.number)
        sizes->items[sizes->count++] = rest < size.number ? ogi_dim_of(rest) : size;
    return true;
}

void ogi_infer_split_to_sequence(struct ogi_inference *call)
{
    int axis = ogi_axis(call, ogi_int_attribute(call, "axis", 0), ogi_input(call, 0)->rank);
    struct ogi_rule_list sizes = {.count = -1};
    ogi_dim size = ogi_dim_unknown();
    if (ogi_input(call, 1)->rank == 1) {
        ogi_input_list(call, 1, &sizes);
    } else if (axis >= 0 && (!ogi_is_given(call, 1) || ogi_input(call, 1)->rank == 0)) {
        ogi_dim whole = ogi_input_dim(call, 0, axis);
        size = ogi_is_given(call, 1) ? ogi_input_scalar(call, 1) : ogi_dim_of(1);
        ogi_dim count = ogi_dim_divide(call->algebra, whole, size);
        if (!list_even_parts(whole, size, &sizes) &&
            !ogi_dim_equal(ogi_dim_multiply(call->algebra, count, size), whole))
            size = ogi_dim_unknown();
    }
    if (sizes.count <= 0) {
        set_sequence(call, part_of(call, axis, size), -1);
        return;
    }
    const struct ogi_fact *items[OGI_MAX_FOLLOWED];
    for (int i = 0; i < sizes.count; i++)
        items[i] = part_of(call, axis, sizes.items[i]);
    set_items(call, items, (size_t)sizes.count);
}

void ogi_infer_concat_from_sequence(struct ogi_inference *call)
{
    const struct ogi_fact *sequence = ogi_input(call, 0);
    const struct ogi_fact *element = element_of(sequence);
    int64_t given = ogi_int_attribute(call, "axis", 0);
    ogi_dim length = sequence->length >= 0 ? ogi_dim_of(sequence->length) : ogi_dim_unknown();
    struct ogi_shape shape = {0};
    ogi_shape_extend(&shape, element, 0, element->rank);
    call->dtypes[0] = element->dtype;
    if (ogi_int_attribute(call, "new_axis", 0)) {
        if (shape.rank >= 0)
            ogi_shape_insert(&shape, ogi_axis(call, given, shape.rank + 1), length);
    } else if (sequence->items) {
        if (ogi_concatenate(call, sequence->items, (size_t)sequence->length, given, &shape))
            ogi_contradict(call, 0, 0, "the items differ outside the joined axis");
    } else {
        int axis = ogi_axis(call, given, shape.rank);
        if (axis >= 0)
            shape.dims[axis] = ogi_dim_multiply(call->algebra, shape.dims[axis], length);
    }
    ogi_set_shape(call, 0, &shape);
}

void ogi_infer_optional(struct ogi_inference *call)
{
    const struct ogi_fact *element =
        ogi_is_given(call, 0)
            ? ogi_input(call, 0)
            : ogi_fact_shapeless(
                  call->facts,
                  ogi_fact_of_type(call->facts, og_attr_type(ogi_attribute(call, "type"), 0)));
    ogi_set_fact(call, 0, ogi_fact_container(call->facts, OG_TYPE_OPTIONAL, element, -1));
}

void ogi_infer_optional_get(struct ogi_inference *call)
{
    const struct ogi_fact *fact = ogi_input(call, 0);
    ogi_set_fact(call, 0, fact->kind == OG_TYPE_OPTIONAL ? element_of(fact) : fact);
}

void ogi_infer_optional_has(struct ogi_inference *call)
{
    call->dtypes[0] = OG_BOOL;
    ogi_set_dims(call, 0, NULL, 0);
}
