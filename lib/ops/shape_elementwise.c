/* Operators that keep or broadcast their inputs' shapes. */
#include "ops/rules.h"

void ogi_infer_same(struct ogi_inference *call)
{
    ogi_set_like_input(call, 0, 0);
}

void ogi_infer_identity(struct ogi_inference *call)
{
    ogi_set_fact(call, 0, ogi_input(call, 0));
}

void ogi_infer_predicate(struct ogi_inference *call)
{
    call->dtypes[0] = OG_BOOL;
    ogi_infer_same(call);
}

void ogi_infer_cast(struct ogi_inference *call)
{
    call->dtypes[0] = ogi_dtype_attribute(call, "to", OG_UNDEFINED);
    ogi_infer_same(call);
}

void ogi_infer_cast_like(struct ogi_inference *call)
{
    call->dtypes[0] = ogi_input(call, 1)->dtype;
    ogi_infer_same(call);
}

void ogi_infer_same_with_dtype(struct ogi_inference *call)
{
    call->dtypes[0] = ogi_dtype_attribute(call, "dtype", call->dtypes[0]);
    ogi_infer_same(call);
}

void ogi_infer_dropout(struct ogi_inference *call)
{
    if (call->opset >= 10)
        call->dtypes[1] = OG_BOOL;
    ogi_set_like_input(call, 0, 0);
    ogi_set_like_input(call, 1, 0);
}

/* The earlier input that input `index` cannot be broadcast with. */
static size_t clashing_input(struct ogi_inference *call, size_t index)
{
    const struct ogi_fact *fact = ogi_input(call, index);
    for (size_t i = 1; i < index; i++) {
        struct ogi_shape shape = ogi_input_shape(call, i);
        if (!ogi_shape_broadcast(call, &shape, fact->dims, fact->rank))
            return i;
    }
    return 0;
}

/* Every `stride`-th input of the first `count` takes part. */
static void broadcast_inputs(struct ogi_inference *call, size_t count, size_t stride)
{
    struct ogi_shape shape = ogi_input_shape(call, 0);
    for (size_t i = stride; i < count; i += stride) {
        if (!ogi_shape_broadcast(call, &shape, ogi_input(call, i)->dims,
                                 ogi_input(call, i)->rank)) {
            ogi_contradict(call, clashing_input(call, i), i, "the shapes cannot be broadcast");
            return;
        }
    }
    ogi_set_shape(call, 0, &shape);
}

void ogi_infer_power(struct ogi_inference *call)
{
    /* Before opset 7 the second operand is fitted to the first. */
    broadcast_inputs(call, call->opset < 7 ? 1 : call->input_count, 1);
}

void ogi_infer_broadcast(struct ogi_inference *call)
{
    for (size_t i = 1; !call->dtypes[0] && i < call->input_count; i++)
        call->dtypes[0] = ogi_input(call, i)->dtype;
    ogi_infer_power(call);
}

void ogi_infer_comparison(struct ogi_inference *call)
{
    call->dtypes[0] = OG_BOOL;
    ogi_infer_power(call);
}

void ogi_infer_where(struct ogi_inference *call)
{
    call->dtypes[0] = ogi_input(call, ogi_input(call, 1)->dtype ? 1 : 2)->dtype;
    broadcast_inputs(call, 3, 1);
}

void ogi_infer_quantized_broadcast(struct ogi_inference *call)
{
    broadcast_inputs(call, 4, 3);
}

void ogi_infer_quantize(struct ogi_inference *call)
{
    call->dtypes[0] = ogi_is_given(call, 2) ? ogi_input(call, 2)->dtype
                                            : ogi_dtype_attribute(call, "output_dtype", OG_UINT8);
    ogi_infer_same(call);
}

void ogi_infer_dequantize(struct ogi_inference *call)
{
    og_dtype scale = ogi_input(call, 1)->dtype;
    bool only_float = call->opset < 19 && !scale && !*og_node_domain(call->node);
    call->dtypes[0] = ogi_dtype_attribute(call, "output_dtype", only_float ? OG_FLOAT : scale);
    ogi_infer_same(call);
}

void ogi_infer_dynamic_quantize(struct ogi_inference *call)
{
    call->dtypes[0] = call->dtypes[2] = OG_UINT8;
    call->dtypes[1] = OG_FLOAT;
    ogi_infer_same(call);
    ogi_set_dims(call, 1, NULL, 0);
    ogi_set_dims(call, 2, NULL, 0);
}
