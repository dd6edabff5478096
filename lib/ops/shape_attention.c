/* Attention and embeddings: the standard operators, and those of com.microsoft. */
#include "ops/rules.h"

/* An operand that is [batch, heads, length, size], or [batch, length, heads * size]. */
struct heads {
    ogi_dim batch, count, length, size;
};

static struct heads read_heads(struct ogi_inference *call, size_t index,
                               const char *count_attribute)
{
    int rank = ogi_input(call, index)->rank;
    struct heads heads = {ogi_input_dim(call, index, 0), ogi_dim_unknown(), ogi_dim_unknown(),
                          ogi_dim_unknown()};
    int64_t count = ogi_int_attribute(call, count_attribute, 0);
    if (rank == 4) {
        heads.count = ogi_input_dim(call, index, 1);
        heads.length = ogi_input_dim(call, index, 2);
        heads.size = ogi_input_dim(call, index, 3);
    } else if (rank == 3 && count > 0) {
        heads.count = ogi_dim_of(count);
        heads.length = ogi_input_dim(call, index, 1);
        heads.size = ogi_over(call, ogi_input_dim(call, index, 2), count);
    }
    return heads;
}

static void set_heads(struct ogi_inference *call, size_t index, struct heads heads)
{
    OGI_SET_DIMS(call, index, heads.batch, heads.count, heads.length, heads.size);
}

static void set_merged_heads(struct ogi_inference *call, struct heads query, ogi_dim size)
{
    OGI_SET_DIMS(call, 0, query.batch, query.length,
                 ogi_dim_multiply(call->algebra, query.count, size));
}

static struct heads after_past(struct ogi_inference *call, struct heads heads, size_t past)
{
    if (ogi_is_given(call, past))
        heads.length = ogi_dim_add(call->algebra, heads.length, ogi_input_dim(call, past, 2));
    return heads;
}

void ogi_infer_attention(struct ogi_inference *call)
{
    struct heads query = read_heads(call, 0, "q_num_heads");
    struct heads key = after_past(call, read_heads(call, 1, "kv_num_heads"), 4);
    struct heads value = after_past(call, read_heads(call, 2, "kv_num_heads"), 5);
    call->dtypes[2] = ogi_input(call, 2)->dtype;
    if (ogi_input(call, 0)->rank == 3)
        set_merged_heads(call, query, value.size);
    else if (ogi_require_rank(call, 0, 4, 4))
        OGI_SET_DIMS(call, 0, query.batch, query.count, query.length, value.size);
    set_heads(call, 1, key);
    set_heads(call, 2, value);
    OGI_SET_DIMS(call, 3, query.batch, query.count, query.length, key.length);
}

void ogi_infer_linear_attention(struct ogi_inference *call)
{
    bool own_count = ogi_int_attribute(call, "v_num_heads", 0) > 0;
    struct heads query = read_heads(call, 0, "q_num_heads");
    struct heads value = read_heads(call, 2, own_count ? "v_num_heads" : "kv_num_heads");
    if (own_count)
        query.count = value.count;
    if (ogi_is_given(call, 3))
        call->dtypes[1] = call->dtypes[2] = ogi_input(call, 3)->dtype;
    set_merged_heads(call, query, value.size);
    OGI_SET_DIMS(call, 1, query.batch, value.count, query.size, value.size);
    OGI_SET_DIMS(call, 2, query.batch, query.length, value.count, query.size, value.size);
}

/* The weights project the input to query, key and value at once. */
static ogi_dim value_width(struct ogi_inference *call)
{
    if (og_attr_count(ogi_attribute(call, "qkv_hidden_sizes")) == 3)
        return ogi_dim_of(ogi_ints_attribute(call, "qkv_hidden_sizes", 2, -1));
    return ogi_over(call, ogi_input_dim(call, 1, 1), 3);
}

static void set_projected_attention(struct ogi_inference *call, size_t past)
{
    ogi_dim batch = ogi_input_dim(call, 0, 0);
    ogi_dim length = ogi_input_dim(call, 0, 1);
    ogi_dim hidden = value_width(call);
    int64_t heads = ogi_int_attribute(call, "num_heads", 0);
    OGI_SET_DIMS(call, 0, batch, length, hidden);
    if (ogi_int_attribute(call, "past_present_share_buffer", 0))
        length = ogi_input_dim(call, past, 3);
    else if (ogi_is_given(call, past))
        length = ogi_dim_add(call->algebra, length, ogi_input_dim(call, past, 3));
    OGI_SET_DIMS(call, 1, ogi_dim_of(2), batch, ogi_dim_of(heads), length,
                 ogi_over(call, hidden, heads));
}

void ogi_infer_projected_attention(struct ogi_inference *call)
{
    set_projected_attention(call, 4);
}

void ogi_infer_quantized_attention(struct ogi_inference *call)
{
    call->dtypes[0] = call->dtypes[1] = ogi_input(call, 2)->dtype;
    set_projected_attention(call, 8);
}

/* An operand that is [batch, length, heads, 2 or 3, size]. */
static struct heads read_packed_heads(struct ogi_inference *call, size_t index)
{
    return (struct heads){ogi_input_dim(call, index, 0), ogi_input_dim(call, index, 2),
                          ogi_input_dim(call, index, 1), ogi_input_dim(call, index, 4)};
}

void ogi_infer_multi_head_attention(struct ogi_inference *call)
{
    struct heads query = read_heads(call, 0, "num_heads");
    struct heads key = read_heads(call, 1, "num_heads");
    struct heads value = read_heads(call, 2, "num_heads");
    if (ogi_input(call, 0)->rank == 5)
        query = key = value = read_packed_heads(call, 0);
    else if (ogi_input(call, 1)->rank == 5)
        key = value = read_packed_heads(call, 1);
    set_merged_heads(call, query, value.size);
    key = after_past(call, key, 6);
    value = after_past(call, value, 7);
    /* With a shared buffer the cache keeps its size. */
    if (ogi_is_given(call, 8))
        key.length = value.length = ogi_dim_unknown();
    set_heads(call, 1, key);
    set_heads(call, 2, value);
    OGI_SET_DIMS(call, 3, query.batch, query.count, query.length, key.length);
}

void ogi_infer_group_query_attention(struct ogi_inference *call)
{
    struct heads query = read_heads(call, 0, "num_heads");
    ogi_dim shared = ogi_dim_of(ogi_int_attribute(call, "kv_num_heads", -1));
    if (!ogi_is_given(call, 1))
        query.size =
            ogi_dim_divide(call->algebra, ogi_input_dim(call, 0, 2),
                           ogi_dim_add(call->algebra, query.count, ogi_times(call, shared, 2)));
    set_merged_heads(call, query, query.size);
    /* The cache grows to the total length, unless it is already a larger buffer. */
    ogi_dim length = ogi_input_scalar(call, 6);
    if (ogi_is_given(call, 3))
        length = ogi_dim_max(call->algebra, length, ogi_input_dim(call, 3, 2));
    if (ogi_int_attribute(call, "sliding_window_cache", 0))
        length = ogi_dim_unknown();
    for (size_t i = 1; i < 3; i++) {
        bool cached = ogi_is_given(call, i + 2);
        if (cached)
            call->dtypes[i] = ogi_input(call, i + 2)->dtype;
        OGI_SET_DIMS(call, i, query.batch, shared, length,
                     cached ? ogi_input_dim(call, i + 2, 3) : query.size);
    }
    OGI_SET_DIMS(call, 3, query.batch, query.count, query.length, ogi_input_scalar(call, 6));
}

/* One step of decoding, whose caches are buffers that keep their size. */
void ogi_infer_masked_attention(struct ogi_inference *call)
{
    struct heads query = read_heads(call, 0, "num_heads");
    ogi_dim size = ogi_is_given(call, 1) ? read_heads(call, 2, "num_heads").size
                                         : ogi_over(call, query.size, 3);
    bool is_shared = ogi_int_attribute(call, "past_present_share_buffer", 0) != 0;
    set_merged_heads(call, query, size);
    for (size_t i = 1; i < 3; i++)
        OGI_SET_DIMS(call, i, query.batch, query.count,
                     is_shared ? ogi_input_dim(call, 4 + i, 2) : ogi_dim_unknown(),
                     ogi_input_dim(call, 4 + i, 3));
    call->dtypes[3] = OG_UNDEFINED; /* the model chooses it by a declaration */
    OGI_SET_DIMS(call, 3, query.batch, query.count, query.length, ogi_dim_unknown());
}

/* In these the tokens of all sequences lie along one axis. */

void ogi_infer_packed_attention(struct ogi_inference *call)
{
    OGI_SET_DIMS(call, 0, ogi_input_dim(call, 0, 0), value_width(call));
}

void ogi_infer_packed_multi_head_attention(struct ogi_inference *call)
{
    OGI_SET_DIMS(call, 0, ogi_input_dim(call, 0, 0),
                 ogi_is_given(call, 2) ? ogi_input_dim(call, 2, 1)
                                       : ogi_dim_multiply(call->algebra, ogi_input_dim(call, 0, 1),
                                                          ogi_input_dim(call, 0, 3)));
}

void ogi_infer_paged_attention(struct ogi_inference *call)
{
    int64_t heads = ogi_int_attribute(call, "num_heads", 0);
    ogi_dim size = ogi_dim_of(ogi_int_attribute(call, "v_head_size", 0));
    ogi_dim packed = ogi_times(call, ogi_dim_of(ogi_int_attribute(call, "kv_num_heads", 0)),
                               ogi_is_given(call, 1) ? 0 : 2);
    if (size.number <= 0)
        size =
            ogi_dim_divide(call->algebra, ogi_input_dim(call, 0, 1), ogi_plus(call, packed, heads));
    OGI_SET_DIMS(call, 0, ogi_input_dim(call, 0, 0), ogi_times(call, size, heads));
    for (size_t i = 1; i < 3; i++)
        ogi_set_fact(call, i, ogi_fact_type_only(call->facts, ogi_input(call, i + 2)));
}

void ogi_infer_flex_attention(struct ogi_inference *call)
{
    struct heads result = read_heads(call, 0, "");
    result.size = ogi_input_dim(call, 2, 3);
    ogi_infer_declared_subgraphs(call);
    set_heads(call, 0, result);
}

void ogi_infer_gated_position_bias(struct ogi_inference *call)
{
    size_t sized = ogi_is_given(call, 6) ? 6 : 0;
    ogi_dim length = ogi_input_dim(call, sized, 1);
    OGI_SET_DIMS(call, 0, ogi_input_dim(call, sized, 0),
                 ogi_dim_of(ogi_int_attribute(call, "num_heads", -1)), length, length);
}

static void set_embedding(struct ogi_inference *call, og_dtype dtype)
{
    ogi_dim batch = ogi_input_dim(call, 0, 0);
    call->dtypes[0] = call->dtypes[2] = dtype;
    call->dtypes[1] = OG_INT32;
    for (size_t i = 0; i < 3; i += 2)
        OGI_SET_DIMS(call, i, batch, ogi_input_dim(call, 0, 1), ogi_input_dim(call, 2, 1));
    OGI_SET_DIMS(call, 1, batch);
}

void ogi_infer_embedding(struct ogi_inference *call)
{
    set_embedding(call, ogi_input(call, 2)->dtype);
}

void ogi_infer_quantized_embedding(struct ogi_inference *call)
{
    set_embedding(call, OG_FLOAT);
}

void ogi_infer_gather_block_quantized(struct ogi_inference *call)
{
    const struct ogi_fact *data = ogi_input(call, 0);
    int64_t bits = ogi_int_attribute(call, "bits", 4);
    call->dtypes[0] = ogi_input(call, 2)->dtype;
    ogi_set_gathered(call, ogi_int_attribute(call, "gather_axis", 0));
    const struct ogi_fact *packed = call->output_count ? call->outputs[0] : NULL;
    if (!packed || packed->rank < 1 || (data->dtype && data->dtype != OG_UINT8))
        return;
    /* Bytes hold several elements of the last axis each. */
    struct ogi_shape shape = {0};
    ogi_shape_extend(&shape, packed, 0, packed->rank - 1);
    ogi_shape_append(&shape, ogi_over(call, ogi_times(call, packed->dims[packed->rank - 1], 8),
                                      data->dtype ? bits : 0));
    ogi_set_shape(call, 0, &shape);
}

void ogi_infer_split_gelu(struct ogi_inference *call)
{
    OGI_SET_DIMS(call, 0, ogi_input_dim(call, 0, 0), ogi_input_dim(call, 0, 1),
                 ogi_over(call, ogi_input_dim(call, 0, 2), 2));
}

void ogi_infer_relative_position_bias(struct ogi_inference *call)
{
    OGI_SET_DIMS(call, 0, ogi_dim_of(1), ogi_input_dim(call, 0, 1), ogi_input_scalar(call, 1),
                 ogi_input_scalar(call, 2));
}
