/* Operations on bits, as arithmetic in int64. A Cast between integers keeps the low bits. */
#include "passes/convert/spell/spell.h"

/* 1, 2, 4 and so on. The 64th has wrapped around to the lowest number, and the 65th to 0. */
static void bind_powers(struct ogi_site *site, size_t count)
{
    int64_t powers[65] = {[63] = INT64_MIN};
    for (int i = 0; i < 63; i++)
        powers[i] = (int64_t)1 << i;
    BIND_INTS("powers", powers, count);
}

static og_dtype widen_operands(struct ogi_site *site)
{
    og_dtype dtype = ogi_spell_dtype(site, "x");
    ogi_spell_cast(site, "x", OG_INT64);
    ogi_spell_cast(site, "other", OG_INT64);
    return dtype;
}

/* Label "y" as the result for "a" and "b", which are not negative. Each bit gets its own place. */
static void combine_words(struct ogi_site *site)
{
    BUILD("a_bits:Mod(Div(Unsqueeze(@a, [-1]), @powers), 2);"
          "b_bits:Mod(Div(Unsqueeze(@b, [-1]), @powers), 2);"
          "Mul(@a_bits, @b_bits) -> Mul(@powers) -> y:ReduceSum[axes=[-1], keepdims=0]");
    if (og_node_is(site->node, "BitwiseOr"))
        BUILD("y:Sub(Add(@a, @b), @y)");
    else if (og_node_is(site->node, "BitwiseXor"))
        BUILD("y:Sub(Add(@a, @b), Add(@y, @y))");
}

static void combine(struct ogi_site *site)
{
    og_dtype dtype = widen_operands(site);
    size_t bits = og_dtype_bits(dtype), word = bits < 32 ? bits : 32;
    bind_powers(site, word);
    BIND_INT("base", (int64_t)1 << word);
    BUILD("a:Mod(@x, @base); b:Mod(@other, @base)");
    combine_words(site);
    if (bits > word) {
        ogi_spell_let(site, "low", "y");
        BUILD("a:Mod(Div(Sub(@x, @a), @base), @base); b:Mod(Div(Sub(@other, @b), @base), @base)");
        combine_words(site);
        BUILD("Cast[to='int32'](@y) -> Cast[to='int64'] -> Mul(@base) -> y:Add(@low)");
    }
    ogi_spell_cast(site, "y", dtype);
}

static void invert(struct ogi_site *site)
{
    og_dtype dtype = widen_operands(site);
    BUILD("y:Sub(-1, @x)");
    ogi_spell_cast(site, "y", dtype);
}

/* A count that is out of range shifts every bit out. */
static void shift(struct ogi_site *site)
{
    og_dtype dtype = widen_operands(site);
    bool is_left = ogi_spell_text_is(site, "direction", "", "LEFT");
    if (!is_left && dtype == OG_UINT64)
        REFUSE("no signed type holds every uint64");
    bind_powers(site, 65);
    BIND_INT("all", is_left ? 64 : 63);
    BUILD("factor:Gather(@powers, Where(Or(Less(@other, 0), Greater(@other, 63)), @all, @other))");
    if (is_left)
        BUILD("y:Mul(@x, @factor)");
    else
        BUILD("negative:Less(@x, 0); y:Div(Where(@negative, Sub(-1, @x), @x), @factor);"
              "y:Where(@negative, Sub(-1, @y), @y)");
    ogi_spell_cast(site, "y", dtype);
}

static bool stays_integer(struct ogi_site *site)
{
    og_dtype to = (og_dtype)ogi_spell_int(site, "to", 0);
    return (ogi_dtype_is_integer(ogi_site_fact(site, "x")->dtype) && ogi_dtype_is_integer(to) &&
            to != OG_BOOL) ||
           ogi_site_decline(site, "only the bits of integers can be reached without BitCast");
}

const struct ogi_rule ogi_spell_bits[] = {
    {"BitwiseAnd|BitwiseOr|BitwiseXor(x:_, other:_)", "@y", SPELLED, .rewrite = combine},
    {"BitwiseNot(x:_)", "@y", SPELLED, .rewrite = invert},
    {"BitShift(x:_, other:_)", "@y", SPELLED, .rewrite = shift},
    {"n:BitCast(x:_)", "Cast[to=@n](@x)", SPELLED, .check = stays_integer},
    {0},
};
