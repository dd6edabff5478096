#include "ops/rule.h"

#include "ir/attr.h"
#include "ops/audit.h"

#include <inttypes.h>
#include <stdio.h>

ogi_dim ogi_input_dim(const struct ogi_inference *call, size_t index, int64_t axis)
{
    const struct ogi_fact *fact = ogi_input(call, index);
    if (axis >= fact->rank || axis < -fact->rank)
        return ogi_dim_unknown();
    return fact->dims[axis < 0 ? axis + fact->rank : axis];
}

struct ogi_shape ogi_input_shape(const struct ogi_inference *call, size_t index)
{
    const struct ogi_fact *fact = ogi_input(call, index);
    struct ogi_shape shape = {0};
    ogi_shape_extend(&shape, fact, 0, fact->rank);
    return shape;
}

ogi_dim ogi_input_scalar(struct ogi_inference *call, size_t index)
{
    size_t count = 0;
    const ogi_dim *elements = ogi_fact_elements(call->facts, ogi_input(call, index), &count);
    return count == 1 ? elements[0] : ogi_dim_unknown();
}

void ogi_input_list(struct ogi_inference *call, size_t index, struct ogi_rule_list *list)
{
    size_t count = 0;
    if (ogi_is_given(call, index) && !ogi_fact_is_small(ogi_input(call, index), &count)) {
        list->count = -1;
        return;
    }
    const ogi_dim *elements = ogi_fact_elements(call->facts, ogi_input(call, index), NULL);
    list->count = (int)count;
    for (size_t i = 0; i < count; i++)
        list->items[i] = elements ? elements[i] : ogi_dim_unknown();
}

bool ogi_operand_list(struct ogi_inference *call, const char *attribute, size_t index,
                      struct ogi_rule_list *list)
{
    const og_attr *attr = ogi_attribute(call, attribute);
    if (!attr) {
        ogi_input_list(call, index, list);
        return ogi_is_given(call, index);
    }
    size_t count = og_attr_count(attr);
    const int64_t *integers = count <= OGI_MAX_FOLLOWED ? og_attr_ints(attr, NULL) : NULL;
    const float *reals = count <= OGI_MAX_FOLLOWED ? og_attr_floats(attr, NULL) : NULL;
    list->count = integers || reals ? (int)count : -1;
    for (int i = 0; i < list->count; i++)
        list->items[i] = integers ? ogi_dim_of(integers[i]) : ogi_dim_of_real(reals[i]);
    return true;
}

struct ogi_shape ogi_input_as_shape(struct ogi_inference *call, size_t index)
{
    struct ogi_rule_list list;
    ogi_input_list(call, index, &list);
    struct ogi_shape shape = {.rank = list.count < 0 || !ogi_is_given(call, index) ? -1 : 0};
    for (int i = 0; i < list.count; i++)
        ogi_shape_append(&shape, list.items[i]);
    return shape;
}

bool ogi_has_attribute_reference(const og_node *node)
{
    for (size_t i = 0; i < og_node_attr_count(node); i++)
        if (*og_attr_reference(og_node_attr(node, i)))
            return true;
    return false;
}

static const og_attr *function_default(const og_graph *function, const char *name)
{
    for (size_t i = 0; i < og_function_attr_count(function); i++) {
        const og_attr *attr = og_function_attr(function, i);
        if (strcmp(og_attr_name(attr), name) == 0)
            return og_attr_get_kind(attr) == OG_ATTR_UNDEFINED ? NULL : attr;
    }
    return NULL;
}

static const og_attr *resolve(const og_attr *attr, const struct ogi_frame *frame)
{
    if (!attr || !frame || !*og_attr_reference(attr))
        return attr;
    const char *name = og_attr_reference(attr);
    const og_attr *given = resolve(og_node_get_attr(frame->caller, name), frame->outer);
    return given ? given : function_default(frame->function, name);
}

const og_attr *ogi_attribute(const struct ogi_inference *call, const char *name)
{
    return resolve(og_node_get_attr(call->node, name), call->scope->frame);
}

int64_t ogi_int_attribute(const struct ogi_inference *call, const char *name, int64_t fallback)
{
    return ogi_ints_attribute(call, name, 0, fallback);
}

int64_t ogi_ints_attribute(const struct ogi_inference *call, const char *name, size_t index,
                           int64_t fallback)
{
    size_t count = 0;
    const int64_t *values = og_attr_ints(ogi_attribute(call, name), &count);
    return values && index < count ? values[index] : fallback;
}

const char *ogi_text_attribute(const struct ogi_inference *call, const char *name,
                               const char *fallback)
{
    const char *text = og_attr_string(ogi_attribute(call, name), 0, NULL);
    return text ? text : fallback;
}

og_dtype ogi_dtype_attribute(const struct ogi_inference *call, const char *name, og_dtype fallback)
{
    int64_t number = ogi_int_attribute(call, name, 0);
    if (number == 0)
        return fallback;
    return number > 0 && number <= INT32_MAX && og_dtype_name((og_dtype)number) ? (og_dtype)number
                                                                                : OG_UNDEFINED;
}

og_dtype ogi_attribute_dtype(const og_attr *attr)
{
    switch (ogi_attr_item_kind(og_attr_get_kind(attr))) {
    case OG_ATTR_INT:
        return OG_INT64;
    case OG_ATTR_FLOAT:
        return OG_FLOAT;
    case OG_ATTR_STRING:
        return OG_STRING;
    default:
        return og_tensor_dtype(og_attr_tensor(attr, 0));
    }
}

int ogi_axis(struct ogi_inference *call, int64_t axis, int rank)
{
    if (axis < rank && axis >= -rank)
        return (int)(axis < 0 ? axis + rank : axis);
    if (rank >= 0)
        ogi_contradict(call, 0, 0, "axis %" PRId64 " is out of range", axis);
    return -1;
}

bool ogi_axes(struct ogi_inference *call, const struct ogi_rule_list *list, int rank,
              int axes[OGI_MAX_FOLLOWED])
{
    for (int i = 0; i < list->count; i++) {
        if (!ogi_dim_is_number(list->items[i]))
            return false;
        axes[i] = ogi_axis(call, list->items[i].number, rank);
        if (axes[i] < 0)
            return false;
    }
    return list->count >= 0 && rank >= 0;
}

void ogi_list_all_axes(struct ogi_rule_list *list, int rank)
{
    list->count = rank;
    for (int i = 0; i < rank; i++)
        list->items[i] = ogi_dim_of(i);
}

struct ogi_shape ogi_shape_of_rank(int64_t rank)
{
    struct ogi_shape shape = {.rank = rank >= 0 && rank <= OGI_MAX_RANK ? (int)rank : -1};
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = ogi_dim_unknown();
    return shape;
}

void ogi_shape_append(struct ogi_shape *shape, ogi_dim dim)
{
    ogi_shape_insert(shape, shape->rank, dim);
}

void ogi_shape_extend(struct ogi_shape *shape, const struct ogi_fact *fact, int first, int end)
{
    if (fact->rank < 0 || first < 0 || end > fact->rank)
        shape->rank = -1;
    for (int i = first; shape->rank >= 0 && i < end; i++)
        ogi_shape_append(shape, fact->dims[i]);
}

void ogi_shape_insert(struct ogi_shape *shape, int axis, ogi_dim dim)
{
    if (axis < 0 || axis > shape->rank || shape->rank == OGI_MAX_RANK) {
        shape->rank = -1;
        return;
    }
    for (int i = shape->rank++; i > axis; i--)
        shape->dims[i] = shape->dims[i - 1];
    shape->dims[axis] = dim;
}

void ogi_shape_remove(struct ogi_shape *shape, int axis)
{
    shape->rank = axis >= 0 && axis < shape->rank ? shape->rank - 1 : -1;
    for (int i = axis; i < shape->rank && i >= 0; i++)
        shape->dims[i] = shape->dims[i + 1];
}

bool ogi_shape_broadcast(struct ogi_inference *call, struct ogi_shape *shape, const ogi_dim *dims,
                         int rank)
{
    if (rank < 0)
        shape->rank = -1;
    while (shape->rank >= 0 && shape->rank < rank)
        ogi_shape_insert(shape, 0, ogi_dim_of(1));
    for (int i = 0; shape->rank >= 0 && i < rank; i++) {
        ogi_dim *dim = &shape->dims[shape->rank - rank + i];
        if (ogi_dim_is_number(*dim) && ogi_dim_is_number(dims[i]) && dim->number != 1 &&
            dims[i].number != 1 && dim->number != dims[i].number)
            return false;
        *dim = ogi_dim_broadcast(call->algebra, *dim, dims[i]);
    }
    return true;
}

ogi_dim ogi_product(struct ogi_inference *call, const ogi_dim *dims, int count)
{
    ogi_dim product = count < 0 ? ogi_dim_unknown() : ogi_dim_of(1);
    for (int i = 0; i < count; i++)
        product = ogi_dim_multiply(call->algebra, product, dims[i]);
    return product;
}

bool ogi_unify(ogi_dim *dim, ogi_dim other)
{
    if (ogi_dim_is_number(*dim))
        return !ogi_dim_is_number(other) || other.number == dim->number;
    if (ogi_dim_is_number(other) || !ogi_dim_is_known(*dim) ||
        (ogi_dim_is_anonymous(*dim) && !ogi_dim_is_anonymous(other)))
        *dim = other;
    return true;
}

void ogi_set_fact(struct ogi_inference *call, size_t index, const struct ogi_fact *fact)
{
    if (index < call->output_count)
        call->outputs[index] = fact;
}

static og_dtype output_dtype(const struct ogi_inference *call, size_t index)
{
    return call->dtypes[index < COUNT_OF(call->dtypes) ? index : COUNT_OF(call->dtypes) - 1];
}

void ogi_set_dims(struct ogi_inference *call, size_t index, const ogi_dim *dims, int rank)
{
    if (index >= call->output_count)
        return;
    /* Most operators keep the type of their first input, whose fact then serves again. */
    const struct ogi_fact *first = ogi_input(call, 0);
    struct ogi_fact wanted = {.rank = rank, .dims = dims};
    og_dtype dtype = output_dtype(call, index);
    bool same = first->kind == OG_TYPE_TENSOR && first->dtype == dtype &&
                ogi_fact_same_shape(first, &wanted);
    call->outputs[index] = same ? ogi_fact_type_only(call->facts, first)
                                : ogi_fact_tensor(call->facts, dtype, dims, rank);
}

void ogi_set_shape(struct ogi_inference *call, size_t index, const struct ogi_shape *shape)
{
    ogi_set_dims(call, index, shape->dims, shape->rank);
}

void ogi_set_like_input(struct ogi_inference *call, size_t index, size_t input)
{
    ogi_set_dims(call, index, ogi_input(call, input)->dims, ogi_input(call, input)->rank);
}

void ogi_contradict(struct ogi_inference *call, size_t first, size_t second, const char *format,
                    ...)
{
    bool is_repeat = call->contradicted;
    call->contradicted = true;
    if (is_repeat || call->status != OG_OK || (call->facts->flags & OG_INFER_LENIENT))
        return;
    char reason[OGI_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    ogi_format_message(reason, format, arguments);
    va_end(arguments);

    char operands[2][OGI_MESSAGE_SIZE / 2] = {"", ""};
    for (size_t i = 0; i < (first == second ? 1U : 2U); i++) {
        size_t index = i ? second : first;
        char type[OGI_FACT_TEXT_SIZE];
        if (index < call->input_count)
            (void)snprintf(operands[i], sizeof operands[i], "%s '%.200s' is %s", i ? " and" : ":",
                           og_node_input(call->node, index),
                           ogi_fact_describe(call->facts, ogi_input(call, index), type));
    }
    if (ogi_is_audit(call))
        ogi_object(call, OG_FAULT_SHAPE, "%s%s%s", reason, operands[0], operands[1]);
    else
        call->status = ogi_fail(OG_ERROR_GRAPH, "%s '%s': %s%s%s", og_node_op_type(call->node),
                                og_node_label(call->node), reason, operands[0], operands[1]);
}

bool ogi_require_rank(struct ogi_inference *call, size_t index, int lowest, int highest)
{
    int rank = ogi_input(call, index)->rank;
    if (rank >= 0 && (rank < lowest || rank > highest))
        ogi_contradict(call, index, index, "input %zu needs rank %d%s", index,
                       rank < lowest ? lowest : highest,
                       lowest == highest ? ""
                       : rank < lowest   ? " or more"
                                         : " or less");
    return rank >= lowest && rank <= highest;
}
