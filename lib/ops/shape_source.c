/* Operators that make a tensor from a description of it. */
#include "ops/rules.h"

#include <math.h>

/* A list too long to follow can still be read as a constant. */
static bool set_listed_constant(struct ogi_inference *call, const char *name, og_dtype dtype,
                                int rank)
{
    const og_attr *attr = ogi_attribute(call, name);
    if (!attr)
        return false;
    call->dtypes[0] = dtype;
    const og_tensor *tensor = NULL;
    if (og_attr_count(attr) > OGI_MAX_FOLLOWED)
        tensor = og_graph_get_constant(call->scope->graph, og_node_output(call->node, 0));
    if (tensor)
        ogi_set_fact(call, 0, ogi_fact_of_tensor(call->facts, tensor, true));
    else
        ogi_set_dims(call, 0, (ogi_dim[]){ogi_dim_of((int64_t)og_attr_count(attr))}, rank);
    return true;
}

void ogi_infer_constant(struct ogi_inference *call)
{
    const og_tensor *tensor = og_attr_tensor(ogi_attribute(call, "value"), 0);
    if (!tensor)
        tensor = og_attr_tensor(ogi_attribute(call, "sparse_value"), 0);
    if (tensor)
        ogi_set_fact(call, 0,
                     ogi_fact_of_tensor(call->facts, tensor, !og_tensor_is_sparse(tensor)));
    else
        (void)(set_listed_constant(call, "value_int", OG_INT64, 0) ||
               set_listed_constant(call, "value_ints", OG_INT64, 1) ||
               set_listed_constant(call, "value_float", OG_FLOAT, 0) ||
               set_listed_constant(call, "value_floats", OG_FLOAT, 1) ||
               set_listed_constant(call, "value_string", OG_STRING, 0) ||
               set_listed_constant(call, "value_strings", OG_STRING, 1));
}

void ogi_infer_constant_of_shape(struct ogi_inference *call)
{
    const og_tensor *value = og_attr_tensor(ogi_attribute(call, "value"), 0);
    struct ogi_shape shape = ogi_input_as_shape(call, 0);
    call->dtypes[0] = value ? og_tensor_dtype(value) : OG_FLOAT;
    ogi_set_shape(call, 0, &shape);
}

static int clamp_axis(int64_t axis, int rank)
{
    if (axis < 0)
        return axis < -rank ? 0 : (int)axis + rank;
    return axis > rank ? rank : (int)axis;
}

void ogi_read_shape_range(const struct ogi_inference *call, int *first, int *end)
{
    int rank = ogi_input(call, 0)->rank;
    *first = clamp_axis(ogi_int_attribute(call, "start", 0), rank);
    *end = clamp_axis(ogi_int_attribute(call, "end", rank), rank);
    *end = *end < *first ? *first : *end;
}

void ogi_infer_shape(struct ogi_inference *call)
{
    int first;
    int end;
    ogi_read_shape_range(call, &first, &end);
    call->dtypes[0] = OG_INT64;
    OGI_SET_DIMS(call, 0,
                 ogi_input(call, 0)->rank < 0 ? ogi_dim_unknown() : ogi_dim_of(end - first));
}

void ogi_infer_count(struct ogi_inference *call)
{
    call->dtypes[0] = OG_INT64;
    ogi_set_dims(call, 0, NULL, 0);
}

static ogi_dim real_range_length(og_dtype dtype, ogi_dim start, ogi_dim limit, ogi_dim delta)
{
    double first;
    double last;
    double step;
    if (!ogi_dim_real(start, &first) || !ogi_dim_real(limit, &last) ||
        !ogi_dim_real(delta, &step) || step == 0)
        return ogi_dim_unknown();
    double length = ceil((last - first) / step);
    if (!(fabs(length) < 0x1p62))
        return ogi_dim_unknown();
    /* Where the precision of the arithmetic matters, runtimes differ. */
    if (dtype != OG_DOUBLE && (length != ceil((double)((float)last - (float)first) / step) ||
                               length != ceilf(((float)last - (float)first) / (float)step)))
        return ogi_dim_unknown();
    return ogi_dim_of(length > 0 ? (int64_t)length : 0);
}

void ogi_infer_range(struct ogi_inference *call)
{
    ogi_dim start = ogi_input_scalar(call, 0);
    ogi_dim limit = ogi_input_scalar(call, 1);
    ogi_dim delta = ogi_is_given(call, 2) ? ogi_input_scalar(call, 2) : ogi_dim_of(1);
    if (!ogi_dim_is_known(start)) {
        OGI_SET_DIMS(call, 0, real_range_length(call->dtypes[0], start, limit, delta));
        return;
    }
    /* Rounding up is rounding the negative down. */
    ogi_dim length = ogi_times(
        call, ogi_dim_divide(call->algebra, ogi_dim_subtract(call->algebra, start, limit), delta),
        -1);
    if (ogi_dim_is_number(delta) && delta.number > 0)
        length = ogi_over_up(call, ogi_dim_subtract(call->algebra, limit, start), delta.number);
    OGI_SET_DIMS(call, 0, ogi_dim_max(call->algebra, length, ogi_dim_of(0)));
}

static void set_from_attributes(struct ogi_inference *call, const char *dtype)
{
    struct ogi_rule_list list;
    call->dtypes[0] = ogi_dtype_attribute(call, dtype, OG_FLOAT);
    if (ogi_operand_list(call, "shape", SIZE_MAX, &list) && list.count <= OGI_MAX_RANK)
        ogi_set_dims(call, 0, list.items, list.count);
}

void ogi_infer_random(struct ogi_inference *call)
{
    set_from_attributes(call, "dtype");
}

void ogi_infer_dequantize_packed(struct ogi_inference *call)
{
    set_from_attributes(call, "output_dtype");
}

void ogi_infer_multinomial(struct ogi_inference *call)
{
    call->dtypes[0] = ogi_dtype_attribute(call, "dtype", OG_INT32);
    OGI_SET_DIMS(call, 0, ogi_input_dim(call, 0, 0),
                 ogi_dim_of(ogi_int_attribute(call, "sample_size", 1)));
}
