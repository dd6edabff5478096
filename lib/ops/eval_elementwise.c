/* Evaluators of the operators that work element by element. */
#include "ops/eval.h"

#include "weights/array.h"

og_status ogi_evaluate_elementwise(struct ogi_evaluation *call)
{
    /* Before opset 7, `axis` lines the operands up in another way. */
    if (og_node_get_attr(call->node, "axis") || call->input_count > 2)
        return ogi_no_result();
    const char *op_type = og_node_op_type(call->node);
    if (og_node_is(call->node, "Mod") && og_node_get_int(call->node, "fmod", 0))
        op_type = "Fmod";
    return ogi_array_apply(call->outputs, op_type, call->inputs, ogi_eval_input(call, 1));
}

static og_status apply_number(struct ogi_array *array, const char *op_type, double value)
{
    struct ogi_array number = {0};
    og_status status = ogi_array_of_doubles(&number, OG_DOUBLE, NULL, 0, &value);
    if (status == OG_OK)
        status = ogi_array_apply(array, op_type, array, &number);
    ogi_array_release(&number);
    return status;
}

/* Max, Min, Sum and Mean. */
og_status ogi_evaluate_variadic(struct ogi_evaluation *call)
{
    bool mean = og_node_is(call->node, "Mean");
    const char *step = mean || og_node_is(call->node, "Sum") ? "Add" : og_node_op_type(call->node);
    struct ogi_array *out = call->outputs;
    og_dtype dtype = call->inputs->dtype;
    /* Runtimes add halves as floats, so a partial sum neither overflows nor is rounded. */
    bool widens = dtype == OG_FLOAT16 || dtype == OG_BFLOAT16;
    TRY(widens ? ogi_array_cast(out, call->inputs, OG_FLOAT) : ogi_evaluate_identity(call));
    for (size_t i = 1; i < call->input_count; i++)
        TRY(ogi_array_apply(out, step, out, ogi_eval_input(call, i)));
    if (mean)
        TRY(apply_number(out, "Div", (double)call->input_count));
    return widens ? ogi_array_cast(out, out, dtype) : OG_OK;
}

static og_status apply_bound(struct ogi_evaluation *call, const char *name, size_t index,
                             const char *op_type, double fallback)
{
    struct ogi_array *out = call->outputs;
    if (ogi_eval_input(call, index))
        return ogi_array_apply(out, op_type, out, ogi_eval_input(call, index));
    bool is_given = og_node_get_attr(call->node, name) != NULL;
    if (!is_given && !ogi_dtype_is_float(out->dtype))
        return OG_OK;
    return apply_number(out, op_type, is_given ? og_node_get_float(call->node, name, 0) : fallback);
}

og_status ogi_evaluate_clip(struct ogi_evaluation *call)
{
    TRY(ogi_evaluate_identity(call));
    /* A bound that is left out is the end of the finite numbers, so an infinity is clipped too. */
    double largest = ogi_dtype_largest(call->outputs->dtype);
    TRY(apply_bound(call, "min", 1, "Max", -largest));
    return apply_bound(call, "max", 2, "Min", largest);
}

og_status ogi_evaluate_cast(struct ogi_evaluation *call)
{
    return ogi_array_cast(call->outputs, call->inputs, call->outputs->dtype);
}

/* Copy an input, broadcast to the shape of the output. */
static og_status spread(const struct ogi_evaluation *call, size_t index, char *bytes)
{
    struct ogi_array wide = {0};
    og_status status =
        ogi_array_broadcast(&wide, &call->inputs[index], call->outputs->dims, call->outputs->rank);
    if (status == OG_OK)
        status =
            ogi_read_payload(wide.payload, NULL, 0, bytes, ogi_data_size(wide.dtype, wide.count));
    ogi_array_release(&wide);
    return status;
}

og_status ogi_evaluate_where(struct ogi_evaluation *call)
{
    struct ogi_array *out = call->outputs;
    size_t width = ogi_dtype_width(out->dtype);
    if (!width || !ogi_eval_input(call, 1) || !ogi_eval_input(call, 2) ||
        call->inputs[0].dtype != OG_BOOL || call->inputs[1].dtype != out->dtype ||
        call->inputs[2].dtype != out->dtype)
        return ogi_no_result();
    char *bytes;
    TRY(ogi_array_new(out, out->dtype, out->dims, out->rank, (void **)&bytes));
    TRY(spread(call, 2, bytes));
    char *chosen = ogi_malloc(out->count, width + 1);
    if (!chosen)
        return OG_ERROR_MEMORY;
    char *condition = chosen + out->count * width;
    og_status status = spread(call, 0, condition);
    if (status == OG_OK)
        status = spread(call, 1, chosen);
    for (size_t i = 0; status == OG_OK && i < out->count; i++) {
        if (condition[i])
            memcpy(bytes + i * width, chosen + i * width, width);
    }
    free(chosen);
    return status;
}
