/* What the operators that make, index and reshape tensors demand. */
#include "ops/demand.h"

#include <inttypes.h>

void ogi_demand_axis(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    og_operand fallback;
    if (ogi_attr_default(ogi_schema_attr(og_node_schema(call->node), "axis"), &fallback))
        (void)ogi_axis(call, ogi_int_attribute(call, "axis", *fallback.ints),
                       ogi_input(call, 0)->rank);
}

void ogi_demand_same_shapes(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    struct ogi_shape shape = ogi_input_shape(call, 0);
    ogi_demand_dims(call, 1, &shape);
}

/* Sources and types */

void ogi_demand_constant(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    (void)ogi_demand_one_of(call, "value sparse_value value_int value_ints value_float "
                                  "value_floats value_string value_strings");
}

void ogi_demand_constant_of_shape(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    const og_tensor *value = og_attr_tensor(ogi_attribute(call, "value"), 0);
    if (value && og_tensor_count(value) != 1)
        ogi_object(call, OG_FAULT_ATTRIBUTE, "'value' must have one element");
}

void ogi_demand_optional(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    if (!ogi_is_given(call, 0) && !ogi_attribute(call, "type"))
        ogi_object(call, OG_FAULT_PORTS, "it must have an input or the attribute 'type'");
}

void ogi_demand_bit_cast(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    og_dtype from = ogi_input(call, 0)->dtype, to = ogi_dtype_attribute(call, "to", OG_UNDEFINED);
    if (og_dtype_bits(from) && to && og_dtype_bits(from) != og_dtype_bits(to))
        ogi_object(call, OG_FAULT_TYPE, "%s and %s differ in width", og_dtype_name(from),
                   og_dtype_name(to));
}

void ogi_demand_sequence_insert(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    const struct ogi_fact *held = ogi_input(call, 0)->element;
    og_dtype added = ogi_input(call, 1)->dtype;
    if (held && held->dtype && added && held->dtype != added)
        ogi_object(call, OG_FAULT_TYPE, "a sequence of %s cannot take %s",
                   og_dtype_name(held->dtype), og_dtype_name(added));
}

void ogi_demand_packing(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    if (ogi_demand_one_of(call, "bits radix"))
        (void)ogi_demand_one_of(call, "bits group_size");
}

/* Layout */

/* Object to an axis that the list has twice. */
static void demand_distinct_axes(struct ogi_inference *call, size_t input)
{
    struct ogi_rule_list list;
    int axes[OGI_MAX_FOLLOWED];
    bool is_seen[OGI_MAX_RANK] = {0};
    ogi_operand_list(call, "axes", input, &list);
    if (!ogi_axes(call, &list, ogi_input(call, 0)->rank, axes))
        return;
    for (int i = 0; i < list.count; i++) {
        if (is_seen[axes[i]])
            ogi_contradict(call, 0, 0, "axis %d is given twice", axes[i]);
        is_seen[axes[i]] = true;
    }
}

void ogi_demand_flatten(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    if (call->opset < 11 && ogi_int_attribute(call, "axis", 1) < 0)
        ogi_object(call, OG_FAULT_ATTRIBUTE, "'axis' is negative; that needs opset 11");
}

void ogi_demand_reshape(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    struct ogi_rule_list target;
    int rank = ogi_input(call, 0)->rank, open_count = 0;
    bool copies_zeros = !ogi_int_attribute(call, "allowzero", 0);
    ogi_input_list(call, 1, &target);
    for (int i = 0; i < target.count; i++) {
        ogi_dim size = target.items[i];
        open_count += ogi_dim_is(size, -1);
        if (open_count > 1)
            ogi_contradict(call, 0, 0, "the new shape has -1 twice");
        else if (ogi_dim_is_number(size) && size.number < -1)
            ogi_contradict(call, 0, 0, "the new shape has the size %" PRId64, size.number);
        else if (ogi_dim_is(size, 0) && copies_zeros && rank >= 0 && i >= rank)
            ogi_contradict(call, 0, 0, "the new shape copies axis %d, which is not there", i);
    }
}

/* P is the number of pads: two for each axis that is padded. */
void ogi_demand_pad(struct ogi_inference *call, struct ogi_letters *letters)
{
    ogi_dim axes = ogi_is_given(call, 3) ? ogi_input_dim(call, 3, 0) : OGI_LETTER(letters, 'R');
    OGI_LETTER(letters, 'P') = ogi_times(call, axes, 2);
}

void ogi_demand_reverse_sequence(struct ogi_inference *call, struct ogi_letters *letters)
{
    OGI_LETTER(letters, 'B') = ogi_input_dim(call, 0, ogi_int_attribute(call, "batch_axis", 1));
}

void ogi_demand_depth_to_space(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    int64_t block = ogi_int_attribute(call, "blocksize", 0);
    if (block > 0 && block <= INT32_MAX)
        ogi_demand_multiple(call, 0, 1, block * block);
}

void ogi_demand_space_to_depth(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    for (int axis = 2; axis < 4; axis++)
        ogi_demand_multiple(call, 0, axis, ogi_int_attribute(call, "blocksize", 0));
}

void ogi_demand_split(struct ogi_inference *call, struct ogi_letters *letters)
{
    int64_t parts = ogi_int_attribute(call, "num_outputs", 0);
    OGI_LETTER(letters, 'N') = ogi_dim_of((int64_t)call->output_count);
    if (call->opset >= 18 && ogi_is_given(call, 1) == (parts > 0))
        ogi_object(call, OG_FAULT_ATTRIBUTE,
                   "it must have either input 1 (split) or 'num_outputs'");
    else if (parts > 0 && (size_t)parts < call->output_count)
        ogi_object(call, OG_FAULT_PORTS, "it has %zu outputs, but 'num_outputs' is %" PRId64,
                   call->output_count, parts);
}

/* An empty tensor stands for an omitted one, and one of unknown size may be either. */
static bool is_filled(const struct ogi_inference *call, size_t input)
{
    ogi_dim length = ogi_input_dim(call, input, 0);
    return ogi_dim_is_number(length) && length.number > 0;
}

static bool is_absent(const struct ogi_inference *call, size_t input)
{
    return !ogi_is_given(call, input) || ogi_dim_is(ogi_input_dim(call, input, 0), 0);
}

void ogi_demand_resize(struct ogi_inference *call, struct ogi_letters *letters)
{
    const og_attr *axes = ogi_attribute(call, "axes");
    if (og_attr_count(axes))
        OGI_LETTER(letters, 'R') = ogi_dim_of((int64_t)og_attr_count(axes));
    demand_distinct_axes(call, SIZE_MAX);
    ogi_demand_shapes(call, call->opset < 11 ? ",R" : ",,R|0,R|0", letters);
    if (call->opset >= 11 &&
        ((is_filled(call, 2) && is_filled(call, 3)) || (is_absent(call, 2) && is_absent(call, 3))))
        ogi_object(call, OG_FAULT_PORTS, "it must have either input 2 (scales) or input 3 (sizes)");
}

/* The first letter of the result that no input has, or 0. */
static char stray_letter(const char *equation)
{
    const char *arrow = strstr(equation, "->");
    for (const char *at = arrow; at && *at; at++)
        if (!strchr(" ,.->", *at) && strchr(equation, *at) > arrow)
            return *at;
    return '\0';
}

void ogi_demand_einsum(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    const char *equation = ogi_text_attribute(call, "equation", "");
    size_t terms = 1;
    bool is_legible = true;
    for (const char *at = equation; *at; at++) {
        terms += *at == ',';
        is_legible &= (*at >= 'a' && *at <= 'z') || (*at >= 'A' && *at <= 'Z') ||
                      strchr(" ,.->", *at) != NULL;
    }
    if (!is_legible)
        ogi_object(call, OG_FAULT_ATTRIBUTE, "the equation '%s' must name axes by letters",
                   equation);
    else if (terms != call->input_count)
        ogi_object(call, OG_FAULT_PORTS, "it has %zu inputs, but the equation '%s' has %zu",
                   call->input_count, equation, terms);
    else if (stray_letter(equation))
        ogi_object(call, OG_FAULT_ATTRIBUTE, "the equation '%s' gives '%c', which no input has",
                   equation, stray_letter(equation));
}

/* Indices */

void ogi_demand_slice(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    struct ogi_rule_list steps;
    demand_distinct_axes(call, 3);
    ogi_input_list(call, 4, &steps);
    for (int i = 0; i < steps.count; i++)
        if (ogi_dim_is(steps.items[i], 0))
            ogi_contradict(call, 4, 4, "a step is 0");
}

void ogi_demand_gather(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    struct ogi_rule_list indices;
    ogi_dim size = ogi_input_dim(call, 0, ogi_int_attribute(call, "axis", 0));
    /* A branch or a body may be guarded by a test of just this size. */
    if (!ogi_dim_is_number(size) || call->facts->conditional)
        return;
    ogi_input_list(call, 1, &indices);
    for (int i = 0; i < indices.count; i++) {
        ogi_dim index = indices.items[i];
        if (ogi_dim_is_number(index) &&
            (index.number >= size.number || index.number < -size.number))
            ogi_contradict(call, 0, 0, "index %" PRId64 " is out of range", index.number);
    }
}

void ogi_demand_gather_elements(struct ogi_inference *call, struct ogi_letters *letters)
{
    struct ogi_shape indices = ogi_shape_of_rank(ogi_input(call, 0)->rank);
    ogi_demand_axis(call, letters);
    ogi_demand_dims(call, 1, &indices);
}

void ogi_demand_scatter_elements(struct ogi_inference *call, struct ogi_letters *letters)
{
    struct ogi_shape updates = ogi_input_shape(call, 1);
    ogi_demand_gather_elements(call, letters);
    if (!call->objections)
        ogi_demand_dims(call, 2, &updates);
}

void ogi_demand_scatter_nd(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    const struct ogi_fact *data = ogi_input(call, 0), *indices = ogi_input(call, 1);
    int64_t batch_rank = ogi_int_attribute(call, "batch_dims", 0);
    ogi_dim depth = ogi_input_dim(call, 1, -1);
    if (data->rank < 0 || !ogi_dim_is_number(depth) || batch_rank < 0)
        return;
    if (depth.number > data->rank - batch_rank) {
        ogi_contradict(call, 0, 1, "the indices address more axes than there are");
        return;
    }
    struct ogi_shape updates = {0};
    ogi_shape_extend(&updates, indices, 0, indices->rank - 1);
    ogi_shape_extend(&updates, data, (int)(batch_rank + depth.number), data->rank);
    ogi_demand_dims(call, 2, &updates);
}

void ogi_demand_tensor_scatter(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    struct ogi_shape update = ogi_input_shape(call, 0);
    int axis = ogi_axis(call, ogi_int_attribute(call, "axis", -2), update.rank);
    if (axis < 0)
        return;
    update.dims[axis] = ogi_dim_unknown();
    ogi_demand_dims(call, 1, &update);
}

void ogi_demand_top_k(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    ogi_dim size = ogi_input_dim(call, 0, ogi_int_attribute(call, "axis", -1));
    ogi_dim k = ogi_input_scalar(call, 1);
    if (ogi_dim_is_number(size) && ogi_dim_is_number(k) && (k.number > size.number || k.number < 0))
        ogi_contradict(call, 0, 0, "it cannot take %" PRId64 " elements", k.number);
}
