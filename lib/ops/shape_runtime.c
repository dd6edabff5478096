/* Operators of com.microsoft that have no standard twin: quantized, text, padding and search. */
#include "ops/rules.h"

/* Two settings come first, and then each tensor with its scale and zero point. */
void ogi_infer_quantized_concat(struct ogi_inference *call)
{
    size_t count = call->input_count / 3;
    const struct ogi_fact **parts = ogi_facts_allocate(call->facts, count + 1, sizeof(void *));
    if (!parts)
        return;
    for (size_t i = 0; i < count; i++)
        parts[i] = ogi_input(call, 2 + 3 * i);
    struct ogi_shape shape;
    size_t misfit = ogi_concatenate(call, parts, count, ogi_int_attribute(call, "axis", 0), &shape);
    if (misfit)
        ogi_contradict(call, 2, 2 + 3 * misfit, "the shapes differ outside the joined axis");
    call->dtypes[0] = ogi_input(call, 1)->dtype;
    ogi_set_shape(call, 0, &shape);
}

void ogi_infer_quantized_where(struct ogi_inference *call)
{
    struct ogi_shape shape = ogi_input_shape(call, 0);
    for (size_t i = 1; i <= 4; i += 3)
        if (!ogi_shape_broadcast(call, &shape, ogi_input(call, i)->dims, ogi_input(call, i)->rank))
            ogi_contradict(call, i == 1 ? 0 : 1, i, "the shapes cannot be broadcast");
    call->dtypes[0] = ogi_input(call, 1)->dtype;
    ogi_set_shape(call, 0, &shape);
}

void ogi_infer_same_twice(struct ogi_inference *call)
{
    ogi_set_like_input(call, 0, 0);
    ogi_set_like_input(call, 1, 0);
}

static void set_last_axis(struct ogi_inference *call, size_t output, ogi_dim size)
{
    struct ogi_shape shape = ogi_input_shape(call, 0);
    if (shape.rank > 0)
        shape.dims[shape.rank - 1] = size;
    ogi_set_shape(call, output, &shape);
}

/* The order of the weights decides which of their axes is the result's. */
void ogi_infer_ordered_matmul(struct ogi_inference *call)
{
    set_last_axis(call, 0,
                  ogi_input(call, 2)->rank == 2 ? ogi_input_dim(call, 2, 1) : ogi_dim_unknown());
}

void ogi_infer_packed_mlp(struct ogi_inference *call)
{
    set_last_axis(call, 0, ogi_dim_of(ogi_int_attribute(call, "N", -1)));
    ogi_set_like_input(call, 1, 0);
}

void ogi_infer_packed_projections(struct ogi_inference *call)
{
    for (size_t i = 0; i < 3; i++)
        set_last_axis(call, i, ogi_dim_of(ogi_int_attribute(call, i ? "Nkv" : "Nq", -1)));
    ogi_set_like_input(call, 3, 0);
}

void ogi_infer_block_matmul(struct ogi_inference *call)
{
    set_last_axis(call, 0, ogi_input_dim(call, 1, 0));
}

void ogi_infer_unfold(struct ogi_inference *call)
{
    struct ogi_shape shape = ogi_input_shape(call, 0);
    int axis = ogi_axis(call, ogi_int_attribute(call, "dim", -1), shape.rank);
    int64_t size = ogi_int_attribute(call, "size", -1);
    if (axis < 0 || size < 0)
        return;
    shape.dims[axis] = ogi_over_up(call, ogi_plus(call, shape.dims[axis], 1 - size),
                                   ogi_int_attribute(call, "step", 1));
    ogi_shape_append(&shape, ogi_dim_of(size));
    ogi_set_shape(call, 0, &shape);
}

/* What scikit-learn's converter writes */

void ogi_infer_tokenizer(struct ogi_inference *call)
{
    struct ogi_shape shape = ogi_input_shape(call, 0);
    ogi_shape_append(&shape, ogi_dim_unknown());
    ogi_set_shape(call, 0, &shape);
}

void ogi_infer_hash(struct ogi_inference *call)
{
    call->dtypes[0] = ogi_int_attribute(call, "positive", 1) ? OG_UINT32 : OG_INT32;
    ogi_infer_same(call);
}

void ogi_infer_distances(struct ogi_inference *call)
{
    OGI_SET_DIMS(call, 0, ogi_input_dim(call, 0, 0), ogi_input_dim(call, 1, 0));
}

/* Tokens without their padding */

void ogi_infer_remove_padding(struct ogi_inference *call)
{
    ogi_dim batch = ogi_input_dim(call, 0, 0);
    call->dtypes[1] = call->dtypes[2] = call->dtypes[3] = OG_INT32;
    OGI_SET_DIMS(call, 0, ogi_dim_unknown(), ogi_input_dim(call, 0, 2));
    OGI_SET_DIMS(call, 1, batch, ogi_input_dim(call, 0, 1));
    OGI_SET_DIMS(call, 2, ogi_plus(call, batch, 1));
    OGI_SET_DIMS(call, 3, ogi_dim_of(1));
}

void ogi_infer_restore_padding(struct ogi_inference *call)
{
    OGI_SET_DIMS(call, 0, ogi_input_dim(call, 1, 0), ogi_input_dim(call, 1, 1),
                 ogi_input_dim(call, 0, 1));
}

/* Generation. The first two inputs are the prompt and the greatest length. */

void ogi_infer_beam_search(struct ogi_inference *call)
{
    ogi_dim batch = ogi_input_dim(call, 0, 0), returned = ogi_input_scalar(call, 4);
    ogi_dim unknown = ogi_dim_unknown();
    ogi_infer_declared_subgraphs(call);
    call->dtypes[0] = OG_INT32;
    call->dtypes[1] = call->dtypes[2] = call->dtypes[3] = ogi_input(call, 5)->dtype;
    OGI_SET_DIMS(call, 0, batch, returned, ogi_input_scalar(call, 1));
    OGI_SET_DIMS(call, 1, batch, returned);
    OGI_SET_DIMS(call, 2, unknown, batch, ogi_input_scalar(call, 3), unknown);
    OGI_SET_DIMS(call, 4, batch);
    call->dtypes[3] = OG_FLOAT;
    OGI_SET_DIMS(call, 3, batch, returned, unknown, unknown, unknown);
}

void ogi_infer_greedy_search(struct ogi_inference *call)
{
    ogi_dim batch = ogi_input_dim(call, 0, 0);
    ogi_infer_declared_subgraphs(call);
    call->dtypes[0] = OG_INT32;
    call->dtypes[1] = OG_FLOAT;
    OGI_SET_DIMS(call, 0, batch, ogi_input_scalar(call, 1));
    OGI_SET_DIMS(call, 1, batch, ogi_dim_unknown());
}

void ogi_infer_time_warping(struct ogi_inference *call)
{
    call->dtypes[0] = OG_INT32;
    OGI_SET_DIMS(call, 0, ogi_dim_of(2), ogi_dim_unknown());
}
