/* What convolutions, products, normalizations, recurrent layers and attention demand. */
#include "ops/demand.h"

#include <inttypes.h>

static bool is_operator(const struct ogi_inference *call, const char *op_type)
{
    return strcmp(og_node_op_type(call->node), op_type) == 0;
}

/* Unknown unless the attribute is a positive number. */
static ogi_dim size_attribute(const struct ogi_inference *call, const char *name)
{
    int64_t size = ogi_int_attribute(call, name, 0);
    return size > 0 ? ogi_dim_of(size) : ogi_dim_unknown();
}

static void demand_window_lists(struct ogi_inference *call, int64_t axes)
{
    ogi_demand_length(call, "kernel_shape", axes);
    ogi_demand_length(call, "strides", axes);
    ogi_demand_length(call, "dilations", axes);
    ogi_demand_length(call, "output_padding", axes);
    ogi_demand_length(call, "pads", 2 * axes);
}

void ogi_demand_window(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    size_t weights = is_operator(call, "QLinearConv") ? 3 : 1;
    const og_attr *kernel = ogi_attribute(call, "kernel_shape");
    int rank = ogi_input(call, 0)->rank;
    demand_window_lists(call, rank >= 0 ? rank - 2 : kernel ? (int64_t)og_attr_count(kernel) : -1);
    if (is_operator(call, "MaxUnpool") || call->objections)
        return;
    ogi_demand_multiple(call, weights, 0, ogi_int_attribute(call, "group", 1));
    struct ogi_shape shape = ogi_input_shape(call, weights);
    for (int i = 2; kernel && i < shape.rank; i++)
        shape.dims[i] = ogi_dim_of(ogi_ints_attribute(call, "kernel_shape", (size_t)i - 2, 0));
    ogi_demand_dims(call, weights, &shape);
}

void ogi_demand_conv_transpose(struct ogi_inference *call, struct ogi_letters *letters)
{
    ogi_demand_window(call, letters);
    OGI_LETTER(letters, 'M') =
        ogi_times(call, ogi_input_dim(call, 1, 1), ogi_int_attribute(call, "group", 1));
}

void ogi_demand_unpool(struct ogi_inference *call, struct ogi_letters *letters)
{
    ogi_demand_window(call, letters);
    ogi_demand_same_shapes(call, letters);
}

/* At each place of the output, a tap of the kernel has an offset for each axis, and a mask. */
void ogi_demand_deform_conv(struct ogi_inference *call, struct ogi_letters *letters)
{
    const struct ogi_fact *weights = ogi_input(call, 1), *output = call->outputs[0];
    ogi_demand_window(call, letters);
    if (call->objections || weights->rank < 3 || !output || output->rank != weights->rank)
        return;
    struct ogi_shape shape = {0};
    ogi_shape_extend(&shape, output, 0, output->rank);
    shape.dims[1] = ogi_times(call, ogi_product(call, weights->dims + 2, weights->rank - 2),
                              ogi_int_attribute(call, "offset_group", 1));
    ogi_demand_dims(call, 4, &shape);
    shape.dims[1] = ogi_times(call, shape.dims[1], shape.rank - 2);
    ogi_demand_dims(call, 2, &shape);
}

void ogi_demand_causal_conv(struct ogi_inference *call, struct ogi_letters *letters)
{
    OGI_LETTER(letters, 'S') = ogi_times(call, ogi_plus(call, ogi_input_dim(call, 1, 2), -1),
                                         ogi_int_attribute(call, "dilation", 1));
}

void ogi_demand_col2im(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    ogi_dim axes = ogi_input_dim(call, 1, 0);
    if (ogi_dim_is_number(axes) && axes.number <= OGI_MAX_RANK)
        demand_window_lists(call, axes.number);
}

void ogi_demand_grid_sample(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    struct ogi_shape grid = ogi_shape_of_rank(ogi_input(call, 0)->rank);
    if (ogi_require_rank(call, 0, 3, OGI_MAX_RANK)) {
        grid.dims[grid.rank - 1] = ogi_dim_of(grid.rank - 2);
        ogi_demand_dims(call, 1, &grid);
    }
}

void ogi_demand_gemm(struct ogi_inference *call, struct ogi_letters *letters)
{
    ogi_demand_shapes(call, ",__", letters);
    ogi_demand_broadcast(call, 2, call->outputs[0]);
}

void ogi_demand_quantized_gemm(struct ogi_inference *call, struct ogi_letters *letters)
{
    OGI_LETTER(letters, 'N') = ogi_input_dim(call, 3, ogi_int_attribute(call, "transB", 0) ? 0 : 1);
    ogi_demand_broadcast(call, 6, call->outputs[0]);
}

void ogi_demand_grouped_matmul(struct ogi_inference *call, struct ogi_letters *letters)
{
    bool is_transposed = ogi_int_attribute(call, "transB", 0) != 0;
    ogi_demand_shapes(call, is_transposed ? "MK,GNK,M_,GN" : "MK,GKN,M_,GN", letters);
}

void ogi_demand_packed_matmul(struct ogi_inference *call, struct ogi_letters *letters)
{
    OGI_LETTER(letters, 'K') = size_attribute(call, "K");
    OGI_LETTER(letters, 'N') = size_attribute(call, "N");
}

void ogi_demand_prelu(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    /* ONNX Runtime also lets the slope enlarge the input. */
    struct ogi_shape shape = ogi_input_shape(call, 0);
    if (!ogi_shape_broadcast(call, &shape, ogi_input(call, 1)->dims, ogi_input(call, 1)->rank))
        ogi_demand_broadcast(call, 1, ogi_input(call, 0));
}

void ogi_demand_batch_normalization(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    bool has_mode = call->opset >= 14;
    bool trains = has_mode ? ogi_int_attribute(call, "training_mode", 0) : call->output_count > 1;
    size_t wanted = !trains ? 1 : has_mode ? 3 : 5;
    if (call->output_count != wanted)
        ogi_object(call, OG_FAULT_PORTS, "it has %zu outputs, but gives %zu %s training",
                   call->output_count, wanted, trains ? "in" : "outside");
}

void ogi_demand_group_normalization(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    ogi_demand_multiple(call, 0, 1, ogi_int_attribute(call, "num_groups", 1));
}

void ogi_demand_layer_normalization(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    for (size_t i = 1; i < call->input_count; i++)
        ogi_demand_broadcast(call, i, ogi_input(call, 0));
}

void ogi_demand_loss(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    struct ogi_shape targets = ogi_input_shape(call, 0);
    ogi_shape_remove(&targets, 1);
    ogi_demand_dims(call, 1, &targets);
}

void ogi_demand_quantization(struct ogi_inference *call, struct ogi_letters *letters)
{
    struct ogi_shape scale = ogi_input_shape(call, 1);
    int64_t block = ogi_int_attribute(call, "block_size", 0);
    ogi_dim count = ogi_product(call, scale.dims, scale.rank);
    /* One scale serves the whole tensor, whatever the axis. */
    if (!ogi_dim_is_number(count) || count.number == 1) {
        ogi_demand_shapes(call, ogi_dim_is(count, 1) ? ",,!" : "", letters);
        return;
    }
    struct ogi_shape wanted = ogi_input_shape(call, 0);
    int axis = ogi_axis(call, ogi_int_attribute(call, "axis", 1), wanted.rank);
    if (axis < 0)
        return;
    if (block > 0)
        wanted.dims[axis] = ogi_over_up(call, wanted.dims[axis], block);
    else
        wanted = (struct ogi_shape){1, {wanted.dims[axis]}};
    ogi_demand_dims(call, 1, &wanted);
    ogi_demand_dims(call, 2, &wanted);
}

void ogi_demand_recurrent(struct ogi_inference *call, struct ogi_letters *letters)
{
    int64_t gates = is_operator(call, "LSTM") ? 4 : is_operator(call, "GRU") ? 3 : 1;
    bool both = strcmp(ogi_text_attribute(call, "direction", ""), "bidirectional") == 0;
    ogi_dim hidden = ogi_attribute(call, "hidden_size") ? size_attribute(call, "hidden_size")
                                                        : ogi_input_dim(call, 2, 2);
    OGI_LETTER(letters, 'D') = ogi_dim_of(both ? 2 : 1);
    OGI_LETTER(letters, 'H') = hidden;
    OGI_LETTER(letters, 'G') = ogi_times(call, hidden, gates);
    OGI_LETTER(letters, 'C') = ogi_times(call, hidden, 2 * gates);
    OGI_LETTER(letters, 'P') = ogi_times(call, hidden, 3);
    ogi_demand_shapes(call,
                      ogi_int_attribute(call, "layout", 0) ? "B_I,DGI,DGH,DC,B,BDH,BDH,DP"
                                                           : "_BI,DGI,DGH,DC,B,DBH,DBH,DP",
                      letters);
}

/* Heads lie along the last axis of an input of rank 3, and an attribute must count them. */
static ogi_dim demand_heads(struct ogi_inference *call, size_t input, const char *name)
{
    if (ogi_input(call, input)->rank != 3)
        return ogi_input_dim(call, input, ogi_input(call, input)->rank == 4 ? 1 : OGI_MAX_RANK);
    ogi_dim count = size_attribute(call, name);
    if (ogi_dim_is_number(count))
        ogi_demand_multiple(call, input, 2, count.number);
    else
        ogi_object(call, OG_FAULT_ATTRIBUTE, "input %zu has rank 3, which needs a positive '%s'",
                   input, name);
    return count;
}

static void demand_shared_heads(struct ogi_inference *call, ogi_dim queries, ogi_dim keys)
{
    if (ogi_dim_is_number(queries) && ogi_dim_is_number(keys) && keys.number > 0 &&
        queries.number % keys.number)
        ogi_object(call, OG_FAULT_SHAPE,
                   "%" PRId64 " query heads cannot share %" PRId64 " key heads", queries.number,
                   keys.number);
}

static bool has_output(const struct ogi_inference *call, size_t index)
{
    return index < call->output_count && *og_node_output(call->node, index);
}

void ogi_demand_attention(struct ogi_inference *call, struct ogi_letters *letters)
{
    ogi_dim queries = demand_heads(call, 0, "q_num_heads");
    ogi_dim keys = demand_heads(call, 1, "kv_num_heads");
    demand_shared_heads(call, queries, keys);
    OGI_LETTER(letters, 'H') = keys;
    if (ogi_input(call, 1)->rank == 3 && ogi_dim_is_number(keys)) {
        ogi_demand_multiple(call, 2, ogi_input(call, 2)->rank == 3 ? 2 : 1, keys.number);
        OGI_LETTER(letters, 'E') = ogi_over(call, ogi_input_dim(call, 1, 2), keys.number);
        if (ogi_input(call, 2)->rank == 3)
            OGI_LETTER(letters, 'F') = ogi_over(call, ogi_input_dim(call, 2, 2), keys.number);
    }
    /* A mask may be shorter than the keys. */
    const ogi_dim scores[] = {ogi_input_dim(call, 0, 0), queries, ogi_input_dim(call, 0, -2),
                              ogi_dim_unknown()};
    ogi_demand_broadcast(call, 3, ogi_fact_tensor(call->facts, OG_UNDEFINED, scores, 4));
    if (ogi_is_given(call, 4) != ogi_is_given(call, 5))
        ogi_object(call, OG_FAULT_PORTS, "it must have both past_key and past_value, or neither");
    if (has_output(call, 1) != has_output(call, 2))
        ogi_object(call, OG_FAULT_PORTS,
                   "it must have both present_key and present_value, or neither");
}

void ogi_demand_flex_attention(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    demand_shared_heads(call, ogi_input_dim(call, 0, 1), ogi_input_dim(call, 1, 1));
}

static void demand_update_input(struct ogi_inference *call, size_t input, const char *port,
                                const char *word)
{
    const char *rule = ogi_text_attribute(call, "update_rule", "gated_delta");
    bool is_needed = strstr(rule, word) != NULL;
    if (is_needed != ogi_is_given(call, input))
        ogi_object(call, OG_FAULT_PORTS, "the update rule '%s' %s input %zu (%s)", rule,
                   is_needed ? "needs" : "takes no", input, port);
}

void ogi_demand_linear_attention(struct ogi_inference *call, struct ogi_letters *letters)
{
    bool has_own_count = ogi_int_attribute(call, "v_num_heads", 0) > 0;
    ogi_dim queries = demand_heads(call, 0, "q_num_heads");
    ogi_dim keys = demand_heads(call, 1, "kv_num_heads");
    ogi_dim values = demand_heads(call, 2, has_own_count ? "v_num_heads" : "kv_num_heads");
    demand_shared_heads(call, queries, keys);
    demand_update_input(call, 4, "decay", "gated");
    demand_update_input(call, 5, "beta", "delta");
    OGI_LETTER(letters, 'H') = values;
    OGI_LETTER(letters, 'K') = ogi_dim_divide(call->algebra, ogi_input_dim(call, 1, 2), keys);
    OGI_LETTER(letters, 'V') = ogi_dim_divide(call->algebra, ogi_input_dim(call, 2, 2), values);
}

void ogi_demand_rotary_embedding(struct ogi_inference *call, struct ogi_letters *letters)
{
    (void)letters;
    (void)demand_heads(call, 0, "num_heads");
    const ogi_dim places[] = {ogi_input_dim(call, 0, 0), ogi_input_dim(call, 0, -2)};
    ogi_demand_broadcast(call, 3, ogi_fact_tensor(call->facts, OG_UNDEFINED, places, 2));
    struct ogi_shape cosines = ogi_input_shape(call, 1);
    ogi_demand_dims(call, 2, &cosines);
}
