/* ONNX Runtime's attention operators, as its CPU kernels compute them. */
#include "passes/convert/spell/attention.h"

static void refuse_attributes(struct ogi_site *site, const char *const *names)
{
    for (; *names; names++)
        if (ogi_spell_int(site, *names, 0))
            REFUSE("it sets '%s', which has no decomposition", *names);
}

static void refuse_inputs_from(struct ogi_site *site, size_t first)
{
    for (size_t i = first; i < og_node_input_count(site->node); i++)
        if (ogi_has_input(site->node, i))
            REFUSE("its input %zu, '%s', has no decomposition", i, og_node_input(site->node, i));
}

/* It is finite, so a query that sees nothing gives no NaN. In float16 it leaves room for a score.
 */
static double lowest_score(struct ogi_site *site)
{
    return ogi_spell_dtype(site, "q") == OG_FLOAT16 ? -30000 : -0x1.fep127;
}

/* A list holds where each sample's keys end, and then perhaps where they start. */
static void find_padding_by_index(struct ogi_site *site)
{
    ogi_dim batch = ogi_spell_dim(site, "q", 0), length = ogi_spell_dim(site, "mask", 0);
    if (ogi_dim_is_number(batch) && ogi_dim_is_number(length) && length.number / 3 >= batch.number)
        REFUSE("its mask is of the kind for packed batches");
    ogi_spell_cast(site, "mask", OG_INT64);
    ogi_spell_stand_up(site, "mask", 3);
    if (ogi_dim_equal(batch, length)) {
        BUILD("Less(@column, @mask) -> padding:Not");
        return;
    }
    ogi_spell_size(site, "batch", "q", 0);
    BUILD("bounds:Concat[axis=0](@mask, Mul(@mask, 0));"
          "ends:Slice(@bounds, [0], @batch); starts:Slice(@bounds, @batch, Mul(@batch, 2));"
          "Less(@column, @ends) -> Not -> padding:Or(Less(@column, @starts))");
}

static void add_padding_to_bias(struct ogi_site *site)
{
    int rank = ogi_spell_rank(site, "mask");
    if (rank == 1)
        find_padding_by_index(site);
    else if (rank == 2)
        BUILD("Less(@mask, 1) -> padding:Unsqueeze[axes=[1, 2]]");
    else if (rank == 3)
        BUILD("Less(@mask, 1) -> padding:Unsqueeze[axes=[1]]");
    else
        REFUSE("its mask has %d axes", rank);
    BIND_REAL("filter",
              fmax(og_node_get_float(site->node, "mask_filter_value", -10000), lowest_score(site)));
    BUILD("penalty:Where(@padding, @filter, 0.0)");
    if (ogi_spell_has(site, "bias"))
        BUILD("bias:Add(@bias, @penalty)");
    else
        ogi_spell_let(site, "bias", "penalty");
}

/* From the heads to "y", under any "mask" and "bias". */
static void attend(struct ogi_site *site)
{
    bool sees_all = !ogi_dim_equal(ogi_spell_dim(site, "q", 2), ogi_spell_dim(site, "k", 2));
    ogi_spell_append_to_past(site);
    ogi_spell_number_tokens(site);
    BIND_REAL("masked", lowest_score(site));
    if (ogi_spell_has(site, "mask"))
        add_padding_to_bias(site);
    if (ogi_spell_int(site, "unidirectional", 0))
        ogi_spell_hide(site, "Greater(@column, @row)");
    /* A single query sees every key, even of another sequence. */
    if (sees_all && ogi_spell_has(site, "hidden")) {
        ogi_spell_size(site, "queries", "q", 2);
        BUILD("hidden:And(@hidden, Greater(@queries, 1))");
    }
    ogi_spell_score(site);
    ogi_spell_mask(site);
    BUILD("weights:Softmax[axis=3](@scores)");
    ogi_spell_weigh(site);
    ogi_spell_merge_heads(site);
}

/* Label the three parts of the last axis of "packed". */
static void cut_in_three(struct ogi_site *site, const char *const labels[3], const int64_t sizes[3])
{
    BIND_INTS("sizes", sizes, 3);
    BUILD("parts:Split[axis=-1, split=@sizes](@packed)");
    for (size_t i = 0; i < 3; i++)
        ogi_site_label(site, labels[i], VALUE(og_node_output(ogi_site_node(site, "parts"), i)),
                       NULL);
}

static void attend_to_projection(struct ogi_site *site)
{
    refuse_attributes(site, OP_TYPES("do_rotary", "past_present_share_buffer"));
    int64_t third = ogi_spell_fixed_size(site, "packed", -1) / 3;
    int64_t sizes[3];
    for (size_t i = 0; i < 3; i++)
        sizes[i] = ogi_spell_item(site, "qkv_hidden_sizes", i, third);
    static const char *const parts[] = {"q", "k", "v"};
    cut_in_three(site, parts, sizes);
    for (size_t i = 0; i < 3; i++)
        ogi_spell_split_heads(site, parts[i], ogi_spell_int(site, "num_heads", 0));
    ogi_spell_with(site, "past", "past_k:Gather(@past, 0); past_v:Gather(@past, 1)");
    attend(site);
    if (ogi_spell_wants(site, 1))
        BUILD("present:Concat[axis=0](Unsqueeze(@present_k, [0]), Unsqueeze(@present_v, [0]))");
}

static void projected_attention(struct ogi_site *site)
{
    LABEL_INPUTS("x", "weight", "input_bias", "mask", "past", "bias");
    refuse_inputs_from(site, 6);
    BUILD("packed:MatMul(@x, @weight)");
    ogi_spell_with(site, "input_bias", "packed:Add(@packed, @input_bias)");
    attend_to_projection(site);
}

static void quantized_attention(struct ogi_site *site)
{
    LABEL_INPUTS("x", "weight", "input_bias", "x_scale", "weight_scale", "mask", "x_zero",
                 "weight_zero", "past");
    BUILD("packed:MatMulInteger(@x, @weight, @x_zero, @weight_zero)");
    ogi_spell_cast(site, "packed", ogi_spell_dtype(site, "x_scale"));
    BUILD("Mul(@packed, Mul(@x_scale, @weight_scale)) -> packed:Add(@input_bias)");
    attend_to_projection(site);
}

/* Keys and values that are split already have had their bias. */
static void add_input_bias(struct ogi_site *site)
{
    int64_t size = ogi_spell_fixed_size(site, "q", 2);
    int64_t sizes[] = {size, size, ogi_spell_fixed_size(site, "packed", 0) - 2 * size};
    cut_in_three(site, OP_TYPES("q_bias", "k_bias", "v_bias"), sizes);
    BUILD("q:Add(@q, @q_bias)");
    if (ogi_spell_rank(site, "k") == 3)
        BUILD("k:Add(@k, @k_bias); v:Add(@v, @v_bias)");
}

static void multi_head_attention(struct ogi_site *site)
{
    LABEL_INPUTS("q", "k", "v", "packed", "mask", "bias", "past_k", "past_v");
    refuse_inputs_from(site, 8);
    if (!ogi_spell_has(site, "k"))
        BUILD("k:Gather[axis=3](@q, 1); v:Gather[axis=3](@q, 2); q:Gather[axis=3](@q, 0);"
              "q:Reshape(@q, [0, 0, -1]); k:Reshape(@k, [0, 0, -1]); v:Reshape(@v, [0, 0, -1])");
    else if (!ogi_spell_has(site, "v"))
        BUILD("Gather[axis=3](@k, 1) -> v:Reshape([0, 0, -1]);"
              "Gather[axis=3](@k, 0) -> k:Reshape([0, 0, -1])");
    if (ogi_spell_has(site, "packed"))
        add_input_bias(site);
    int64_t heads = ogi_spell_int(site, "num_heads", 0);
    ogi_spell_split_heads(site, "q", heads);
    if (ogi_spell_rank(site, "k") == 3) {
        ogi_spell_split_heads(site, "k", heads);
        ogi_spell_split_heads(site, "v", heads);
    }
    attend(site);
}

/* GroupQueryAttention */

static void split_grouped_heads(struct ogi_site *site)
{
    int64_t heads = ogi_spell_int(site, "num_heads", 0);
    int64_t groups = ogi_spell_int(site, "kv_num_heads", 0);
    if (heads <= 0 || groups <= 0 || heads > INT32_MAX || groups > heads) {
        REFUSE("its numbers of heads do not fit each other");
        return;
    }
    if (!ogi_spell_has(site, "k")) {
        int64_t size = ogi_spell_fixed_size(site, "q", 2) / (heads + 2 * groups);
        ogi_spell_let(site, "packed", "q");
        cut_in_three(site, OP_TYPES("q", "k", "v"),
                     (int64_t[]){heads * size, groups * size, groups * size});
    }
    ogi_spell_split_heads(site, "q", heads);
    ogi_spell_split_heads(site, "k", groups);
    ogi_spell_split_heads(site, "v", groups);
}

static void rotate_grouped_heads(struct ogi_site *site)
{
    /* A first prompt counts on from the first of the given positions. */
    if (ogi_spell_has(site, "positions"))
        BUILD("run:Add(@step, Reshape(@positions, [-1]) -> Gather(0));"
              "positions:Where(Equal(@queries, @total), @run, @positions)");
    else
        BUILD("positions:Add(@step, Reshape(@offset, [-1, 1]))");
    int64_t half = ogi_spell_fixed_size(site, "cos", 1);
    BUILD("cos:Gather(@cos, @positions); sin:Gather(@sin, @positions)");
    ogi_spell_rotate(site, "q", 1, half, ogi_spell_int(site, "rotary_interleaved", 0));
    ogi_spell_rotate(site, "k", 1, half, ogi_spell_int(site, "rotary_interleaved", 0));
}

/* The cache grows to the total length if it is shorter. Each sample writes at its own offset. */
static void write_to_cache(struct ogi_site *site)
{
    if (ogi_spell_has(site, "past_k")) {
        ogi_spell_size(site, "room", "past_k", 2);
        BUILD("growth:Where(Less(@room, @total), Sub(@total, @room), 0);"
              "pads:Concat[axis=0]([0, 0, 0, 0, 0, 0], @growth, [0]);"
              "Add(Unsqueeze(@step, [1]), @offset) -> slots:Expand(Shape(@k));"
              "k:ScatterElements[axis=2](Pad(@past_k, @pads), @slots, @k);"
              "v:ScatterElements[axis=2](Pad(@past_v, @pads), @slots, @v)");
    }
    ogi_spell_let(site, "present_k", "k");
    ogi_spell_let(site, "present_v", "v");
}

static void hide_in_cache(struct ogi_site *site)
{
    int64_t window = ogi_spell_int(site, "local_window_size", -1);
    BIND_INT("window", window - 1);
    ogi_spell_number_tokens(site);
    ogi_spell_hide(site, "Greater(@column, @last)");
    if (ogi_spell_int(site, "causal", 1))
        ogi_spell_hide(site, "Greater(@column, @row)");
    if (window >= 0)
        ogi_spell_hide(site, "Less(@column, Sub(@row, @window))");
    BIND_REAL("masked", lowest_score(site));
    ogi_spell_lengthen_bias(site);
}

static void group_query_attention(struct ogi_site *site)
{
    LABEL_INPUTS("q", "k", "v", "past_k", "past_v", "last", "total", "cos", "sin", "positions",
                 "bias", "sink");
    refuse_inputs_from(site, 12);
    refuse_attributes(site, OP_TYPES("sliding_window_cache", "kv_cache_bit_width"));
    split_grouped_heads(site);
    ogi_spell_size(site, "queries", "q", 2);
    ogi_spell_count(site, "step", "queries");
    BUILD("Cast[to='int64'](@last) -> last:Reshape([-1, 1, 1, 1]);"
          "Cast[to='int64'](@total) -> total:Reshape([1]);"
          "Add(@last, 1) -> offset:Sub(@queries); offset:Where(Less(@offset, 0), 0, @offset)");
    if (ogi_spell_int(site, "do_rotary", 0))
        rotate_grouped_heads(site);
    write_to_cache(site);
    hide_in_cache(site);
    ogi_spell_score(site);
    ogi_spell_mask(site);
    BUILD("weights:Softmax[axis=3](@scores)");

    /* A sink is one more score, whose weight goes to no value. */
    ogi_spell_stand_up(site, "sink", 2);
    if (!ogi_spell_has(site, "sink") && ogi_spell_int(site, "smooth_softmax", 0) == 1)
        BIND_REAL("sink", 0);
    ogi_spell_with(site, "sink",
                   "ReduceLogSumExp[axes=[3]](@scores) -> Sub(@sink) -> Sigmoid"
                   " -> weights:Mul(@weights)");
    ogi_spell_weigh(site);
    ogi_spell_merge_heads(site);
}

/* Embeddings */

/* The mask's index is the number of its ones. */
static void embed(struct ogi_site *site)
{
    if (!ogi_spell_has(site, "positions"))
        ogi_spell_positions(site, "positions", "ids", 1, 0);
    BUILD("x:Add(Gather(@word_table, @ids), Gather(@position_table, @positions))");
    ogi_spell_with(site, "segments", "x:Add(@x, Gather(@segment_table, @segments))");
    ogi_spell_layer_norm(site, og_node_get_float(site->node, "epsilon", 1e-12F), true);
    if (ogi_spell_has(site, "mask"))
        BUILD("Equal(@mask, 1) -> Cast[to='int32'] -> index:ReduceSum[axes=[1], keepdims=0]");
    else
        BUILD("Mul(@ids, 0) -> index:ReduceSum[axes=[1], keepdims=0]");
}

static void embedding(struct ogi_site *site)
{
    LABEL_INPUTS("ids", "segments", "word_table", "position_table", "segment_table", "scale",
                 "bias", "mask", "positions");
    embed(site);
}

static void quantized_embedding(struct ogi_site *site)
{
    static const char *const tables[] = {"word_table", "position_table", "segment_table", "scale",
                                         "bias"};
    LABEL_INPUTS("ids", "segments", "word_table", "position_table", "segment_table", "scale",
                 "bias", "mask");
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (ogi_spell_has(site, tables[i]))
            ogi_spell_dequantize_inputs(site, tables[i], 2 + i, 8 + i, 13 + i, 0);
    embed(site);
}

const struct ogi_rule ogi_spell_fused_attention[] = {
    {"com.microsoft::Attention", "@y, @present", SPELLED, .rewrite = projected_attention},
    {"com.microsoft::QAttention", "@y, @present", SPELLED, .rewrite = quantized_attention},
    {"com.microsoft::MultiHeadAttention", "@y, @present_k, @present_v", SPELLED,
     .rewrite = multi_head_attention},
    {"com.microsoft::GroupQueryAttention", "@y, @present_k, @present_v", SPELLED,
     .rewrite = group_query_attention},
    {"com.microsoft::EmbedLayerNormalization", "@y, @index, @x", SPELLED, .rewrite = embedding},
    {"com.microsoft::QEmbedLayerNormalization", "@y, @index", SPELLED,
     .rewrite = quantized_embedding},
    {0},
};
