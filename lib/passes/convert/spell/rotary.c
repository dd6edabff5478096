/* RotaryEmbedding: pairs of items are the two parts of complex numbers, and are turned. */
#include "passes/convert/spell/attention.h"

enum {
    WIDEST = 1 << 16
};

static void bind_orders(struct ogi_site *site, int64_t half)
{
    int64_t *order = ogi_site_allocate(site, 4 * (size_t)half * sizeof *order);
    if (!order)
        return;
    for (int64_t i = 0; i < 2 * half; i++) {
        order[i] = i % half * 2 + i / half;
        order[2 * half + order[i]] = i;
    }
    BIND_INTS("even", order, half);
    BIND_INTS("odd", order + half, half);
    BIND_INTS("woven", order + 2 * half, 2 * half);
}

void ogi_spell_rotate(struct ogi_site *site, const char *label, int head_axis, int64_t half,
                      bool is_interleaved)
{
    if (half <= 0 || half > WIDEST) {
        REFUSE("it turns %lld pairs", (long long)half);
        return;
    }
    ogi_spell_let(site, "unturned", label);
    BIND_LIST("head_axis", head_axis);
    BIND_LIST("half", half);
    BIND_LIST("width", 2 * half);
    BIND_LIST("end", INT64_MAX);
    bind_orders(site, half);
    BUILD("c:Unsqueeze(@cos, @head_axis); s:Unsqueeze(@sin, @head_axis)");
    if (is_interleaved)
        BUILD("real:Gather[axis=3](@unturned, @even); imaginary:Gather[axis=3](@unturned, @odd)");
    else
        BUILD("real:Slice(@unturned, [0], @half, [3]);"
              "imaginary:Slice(@unturned, @half, @width, [3])");
    BUILD("turned:Concat[axis=3](Sub(Mul(@real, @c), Mul(@imaginary, @s)),"
          "                      Add(Mul(@real, @s), Mul(@imaginary, @c)))");
    if (is_interleaved)
        BUILD("turned:Gather[axis=3](@turned, @woven)");
    if (!ogi_dim_is(ogi_spell_dim(site, label, 3), 2 * half))
        BUILD("turned:Concat[axis=3](@turned, Slice(@unturned, @width, @end, [3]))");
    ogi_spell_let(site, label, "turned");
}

static void rotary(struct ogi_site *site)
{
    int64_t half = ogi_spell_int(site, "rotary_embedding_dim", 0) / 2;
    int64_t heads = ogi_spell_int(site, "num_heads", 0);
    bool is_folded = ogi_spell_rank(site, "y") == 3;
    int64_t size = ogi_spell_extent(site, "y", is_folded ? 2 : 3, is_folded ? 3 : 4);
    if (!half && size > 0 && (!is_folded || heads > 0))
        half = size / (is_folded ? heads : 1) / 2;
    half = half ? half : ogi_spell_fixed_size(site, "cos", -1);
    if (is_folded && !heads && half > 0)
        heads = ogi_spell_fixed_size(site, "y", 2) / 2 / half;
    if (ogi_dim_differ(site->run->algebra, ogi_spell_dim(site, "cos", -1), ogi_dim_of(half)))
        REFUSE("its tables are not half as wide as what it turns");
    ogi_spell_with(site, "positions", "cos:Gather(@cos, @positions); sin:Gather(@sin, @positions)");
    if (is_folded)
        ogi_spell_unfold_heads(site, "y", heads);
    ogi_spell_rotate(site, "y", is_folded ? 2 : 1, half, ogi_spell_int(site, "interleaved", 0));
    if (is_folded)
        ogi_spell_fold_heads(site);
}

/* ONNX Runtime's also takes a single position, which is the first of a run. */
static void fused_rotary(struct ogi_site *site)
{
    if (ogi_spell_int(site, "is_packed_batching", 0) ||
        og_node_get_float(site->node, "scale", 1) != 1)
        REFUSE("it has packed batches or a scale");
    if (ogi_spell_rank(site, "positions") < 2) {
        ogi_spell_positions(site, "step", "y", ogi_spell_rank(site, "y") - 2, 0);
        BUILD("Add(@step, @positions) -> positions:Unsqueeze[axes=[0]]");
    }
    rotary(site);
}

const struct ogi_rule ogi_spell_rotary[] = {
    {"RotaryEmbedding(y:_, cos:_, sin:_, positions:_?)", "@y", SPELLED, .rewrite = rotary},
    {"com.microsoft::RotaryEmbedding(y:_, positions:_, cos:_, sin:_)", "@y", SPELLED,
     .rewrite = fused_rotary},
    {0},
};
