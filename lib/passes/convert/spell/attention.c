/* The steps of attention, and the standard's Attention. */
#include "passes/convert/spell/attention.h"

#include "weights/array.h"

/* Heads */

void ogi_spell_unfold_heads(struct ogi_site *site, const char *label, int64_t heads)
{
    if (heads <= 0) {
        REFUSE("it does not say how many heads it has");
        return;
    }
    int64_t size = ogi_spell_extent(site, label, 2, 3);
    BIND_LIST("unfolded", 0, 0, heads, size > 0 ? size / heads : -1);
    ogi_spell_let(site, "heads", label);
    BUILD("heads:Reshape(@heads, @unfolded)");
    ogi_spell_let(site, label, "heads");
}

void ogi_spell_split_heads(struct ogi_site *site, const char *label, int64_t heads)
{
    ogi_spell_unfold_heads(site, label, heads);
    BUILD("heads:Transpose[perm=[0, 2, 1, 3]](@heads)");
    ogi_spell_let(site, label, "heads");
}

void ogi_spell_fold_heads(struct ogi_site *site)
{
    BIND_LIST("folded", 0, 0, ogi_spell_extent(site, "y", 2, 4));
    BUILD("y:Reshape(@y, @folded)");
}

void ogi_spell_merge_heads(struct ogi_site *site)
{
    BUILD("y:Transpose[perm=[0, 2, 1, 3]](@y)");
    ogi_spell_fold_heads(site);
}

void ogi_spell_repeat_heads(struct ogi_site *site, const char *label, const char *like, int axis)
{
    ogi_dim own = ogi_spell_dim(site, label, axis);
    if (ogi_dim_equal(own, ogi_spell_dim(site, like, axis)))
        return;
    ogi_spell_size(site, "own_heads", label, axis);
    ogi_spell_size(site, "all_heads", like, axis);
    ogi_spell_count(site, "head", "all_heads");
    ogi_spell_let(site, "repeated", label);
    BIND_INT("head_axis", axis);
    BUILD("repeated:Gather[axis=@head_axis](@repeated, Div(@head, Div(@all_heads, @own_heads)))");
    ogi_spell_let(site, label, "repeated");
}

/* Positions and masks */

void ogi_spell_append_to_past(struct ogi_site *site)
{
    if (ogi_spell_has(site, "past_k")) {
        ogi_spell_size(site, "offset", "past_k", 2);
        BUILD("k:Concat[axis=2](@past_k, @k); v:Concat[axis=2](@past_v, @v)");
    }
    ogi_spell_let(site, "present_k", "k");
    ogi_spell_let(site, "present_v", "v");
}

void ogi_spell_number_tokens(struct ogi_site *site)
{
    ogi_spell_positions(site, "row", "q", 2, 1);
    ogi_spell_with(site, "offset", "row:Add(@row, @offset)");
    ogi_spell_positions(site, "column", "k", 2, 0);
}

void ogi_spell_hide(struct ogi_site *site, const char *text)
{
    ogi_site_label(site, "also_hidden", VALUE(ogi_site_build(site, text)), NULL);
    if (ogi_spell_has(site, "hidden"))
        BUILD("hidden:Or(@hidden, @also_hidden)");
    else
        ogi_spell_let(site, "hidden", "also_hidden");
}

void ogi_spell_lengthen_bias(struct ogi_site *site)
{
    if (!ogi_spell_has(site, "bias") ||
        ogi_dim_equal(ogi_spell_dim(site, "bias", -1), ogi_spell_dim(site, "k", 2)))
        return;
    static const int64_t zeros[OGI_MAX_RANK];
    int rank = ogi_spell_rank(site, "bias");
    if (rank <= 0)
        return;
    BIND_INTS("unpadded", zeros, 2 * rank - 1);
    ogi_spell_size(site, "keys", "k", 2);
    ogi_spell_size(site, "covered", "bias", -1);
    BUILD("bias:Pad(@bias, Concat[axis=0](@unpadded, Sub(@keys, @covered)), @masked)");
}

/* Scores */

/* The queries take the scale, so that the products are no larger than they must be. */
static void scale_queries(struct ogi_site *site)
{
    double scale = og_node_get_float(site->node, "scale", 0);
    /* To ONNX Runtime's operators 0 means the default. */
    bool is_given = og_node_is(site->node, "Attention")
                        ? og_node_get_attr(site->node, "scale") != NULL
                        : scale != 0;
    int64_t size = ogi_spell_extent(site, "q", 3, 4);
    ogi_spell_let(site, "scaled", "q");
    if (is_given || size > 0) {
        scale = is_given ? scale : 1 / sqrt((double)size);
        BIND_REAL("scale", scale);
        if (scale != 1)
            BUILD("scaled:Mul(@q, @scale)");
        return;
    }
    ogi_spell_size(site, "size", "q", 3);
    ogi_spell_cast(site, "size", ogi_spell_dtype(site, "q"));
    BUILD("scaled:Div(@q, Sqrt(@size))");
}

/* MatMul broadcasts a single head by itself. */
static void share_heads(struct ogi_site *site, const char *label)
{
    if (!ogi_dim_is(ogi_spell_dim(site, label, 1), 1))
        ogi_spell_repeat_heads(site, label, "q", 1);
}

void ogi_spell_score(struct ogi_site *site)
{
    scale_queries(site);
    share_heads(site, "k");
    BUILD("products:MatMul(@scaled, Transpose[perm=[0, 1, 3, 2]](@k))");
    ogi_spell_let(site, "capped", "products");
    float softcap = og_node_get_float(site->node, "softcap", 0);
    BIND_REAL("softcap", softcap);
    if (softcap > 0)
        BUILD("Div(@products, @softcap) -> Tanh -> capped:Mul(@softcap)");
    ogi_spell_let(site, "scores", "capped");
}

void ogi_spell_mask(struct ogi_site *site)
{
    if (!ogi_spell_has(site, "bias") && ogi_spell_has(site, "hidden"))
        BIND_REAL("bias", 0);
    ogi_spell_with(site, "hidden", "bias:Where(@hidden, @masked, @bias)");
    ogi_spell_with(site, "bias", "scores:Add(@scores, @bias)");
}

void ogi_spell_weigh(struct ogi_site *site)
{
    share_heads(site, "v");
    BUILD("y:MatMul(@weights, @v)");
}

/* The standard's operator */

static void hide_by_position(struct ogi_site *site)
{
    int64_t left = ogi_spell_int(site, "left_window_size", -1);
    int64_t right = ogi_spell_int(site, "right_window_size", -1);
    if (ogi_spell_has(site, "lengths")) {
        ogi_spell_stand_up(site, "lengths", 3);
        ogi_spell_size(site, "queries", "q", 2);
        BUILD("offset:Sub(@lengths, @queries)");
    }
    ogi_spell_number_tokens(site);
    BIND_INT("left", left);
    BIND_INT("right", right < INT32_MAX ? right : INT32_MAX);
    if (ogi_spell_int(site, "is_causal", 0))
        ogi_spell_hide(site, "Greater(@column, @row)");
    else if (right >= 0)
        ogi_spell_hide(site, "Greater(@column, Add(@row, @right))");
    if (left >= 0 && left < INT32_MAX)
        ogi_spell_hide(site, "Less(@column, Sub(@row, @left))");
    if (ogi_spell_has(site, "lengths"))
        ogi_spell_hide(site, "Less(@column, @lengths) -> Not");
}

static void attend(struct ogi_site *site, og_dtype dtype)
{
    /* A causal mask alone leaves each query its first key. */
    bool may_hide_all = ogi_spell_has(site, "bias") || ogi_spell_has(site, "lengths") ||
                        ogi_spell_int(site, "left_window_size", -1) >= 0;
    hide_by_position(site);
    ogi_spell_score(site);
    ogi_spell_mask(site);
    ogi_spell_let(site, "weights", "scores");
    ogi_spell_cast(site, "weights", (og_dtype)ogi_spell_int(site, "softmax_precision", dtype));
    BUILD("weights:Softmax[axis=3](@weights)");
    ogi_spell_cast(site, "weights", dtype);
    BIND_REAL("lowest", -ogi_dtype_largest(dtype));
    if (may_hide_all && ogi_site_fact(site, "bias")->rank != 0)
        BUILD("ReduceMax[axes=[-1]](@bias) -> Less(@lowest) -> weights:Where(0.0, @weights)");
    ogi_spell_cast(site, "v", dtype);
    ogi_spell_weigh(site);
}

static void attention(struct ogi_site *site)
{
    LABEL_INPUTS("q", "k", "v", "bias", "past_k", "past_v", "lengths");
    og_dtype dtype = ogi_spell_dtype(site, "q");
    bool is_folded = og_node_get_attr(site->node, "q_num_heads") && ogi_spell_rank(site, "q") == 3;
    if (is_folded) {
        ogi_spell_split_heads(site, "q", ogi_spell_int(site, "q_num_heads", 0));
        ogi_spell_split_heads(site, "k", ogi_spell_int(site, "kv_num_heads", 0));
        ogi_spell_split_heads(site, "v", ogi_spell_int(site, "kv_num_heads", 0));
    }
    ogi_spell_append_to_past(site);

    BIND_REAL("masked", -INFINITY);
    if (ogi_spell_has(site, "bias") && ogi_spell_dtype(site, "bias") == OG_BOOL)
        BUILD("bias:Where(@bias, 0.0, @masked)");
    ogi_spell_cast(site, "bias", dtype);
    if (ogi_node_opset(site->node) >= 24)
        ogi_spell_lengthen_bias(site);
    attend(site, dtype);
    if (is_folded)
        ogi_spell_merge_heads(site);

    static const char *const stages[] = {"products", "capped", "scores", "weights"};
    uint64_t stage = (uint64_t)ogi_spell_int(site, "qk_matmul_output_mode", 0);
    ogi_spell_let(site, "stage", stage < COUNT_OF(stages) ? stages[stage] : NULL);
}

const struct ogi_rule ogi_spell_attention[] = {
    {"Attention", "@y, @present_k, @present_v, @stage", SPELLED, .rewrite = attention},
    {0},
};
