/* Operators that pick or place elements by their position. */
#include "passes/convert/spell/spell.h"

/* Label "distance" as how far right of the main diagonal each element of a matrix of "x" lies. */
static void measure_diagonals(struct ogi_site *site)
{
    ogi_spell_positions(site, "row", "x", -2, 1);
    ogi_spell_positions(site, "column", "x", -1, 0);
    BUILD("distance:Sub(@column, @row)");
}

static void triangle(struct ogi_site *site)
{
    measure_diagonals(site);
    if (!ogi_spell_has(site, "k"))
        BIND_INT("k", 0);
    BUILD(ogi_spell_int(site, "upper", 1) ? "outside:Less(@distance, @k)"
                                          : "outside:Greater(@distance, @k)");
    ogi_site_replace(site, ogi_site_fact(site, "x")->dtype == OG_BOOL ? "And(@x, Not(@outside))"
                                                                      : "Where(@outside, 0, @x)");
}

static void eye(struct ogi_site *site)
{
    measure_diagonals(site);
    BIND_INT("type", ogi_spell_int(site, "dtype", ogi_spell_dtype(site, "x")));
}

static void range(struct ogi_site *site)
{
    og_dtype dtype = ogi_spell_dtype(site, "start");
    og_dtype wide = ogi_dtype_is_integer(dtype) ? OG_INT64 : dtype == OG_DOUBLE ? dtype : OG_FLOAT;
    ogi_spell_cast(site, "start", wide);
    ogi_spell_cast(site, "limit", wide);
    ogi_spell_cast(site, "delta", wide);
    BUILD("span:Sub(@limit, @start)");
    if (wide == OG_INT64)
        BUILD("Add(@span, @delta) -> Sub(Where(Less(@delta, 0), -1, 1)) -> length:Div(@delta)");
    else
        BUILD("Div(@span, @delta) -> Ceil -> length:Cast[to='int64']");
    BUILD("Where(Less(@length, 0), 0, @length) -> length:Reshape([1])");
    ogi_spell_count(site, "y", "length");
    ogi_spell_cast(site, "y", wide);
    BUILD("Mul(@y, @delta) -> y:Add(@start)");
    ogi_spell_cast(site, "y", dtype);
}

static void tensor_scatter(struct ogi_site *site)
{
    int rank = ogi_spell_rank(site, "cache");
    int axis = ogi_spell_axis(site, "cache", ogi_spell_int(site, "axis", -2));
    BIND_INT("axis", axis);
    ogi_spell_positions(site, "slots", "update", axis, rank - 1 - axis);
    ogi_spell_stand_up(site, "first", rank - 1);
    ogi_spell_with(site, "first", "slots:Add(@slots, @first)");
    if (ogi_spell_text_is(site, "mode", "linear", "circular")) {
        ogi_spell_size(site, "room", "cache", axis);
        BUILD("slots:Mod(@slots, @room)");
    }
}

static void crop_or_pad(struct ogi_site *site)
{
    struct ogi_ints axes;
    int rank = ogi_spell_rank(site, "x");
    if (!ogi_get_ints(site->run, site->node, "axes", SIZE_MAX, &axes) ||
        !ogi_normalize_axes(axes.at, axes.count, rank))
        REFUSE("its axes do not fit its input");
    else if (axes.count)
        BIND_INTS("axes", axes.at, axes.count);
    else
        ogi_spell_bind_span(site, "axes", 0, rank);
    ogi_spell_cast(site, "shape", OG_INT64);
    BUILD("excess:Sub(Gather(Shape(@x), @axes), @shape); is_short:Less(@excess, 0);"
          "start:Where(@is_short, 0, Div(@excess, 2)); lack:Where(@is_short, Sub(0, @excess), 0);"
          "front:Div(@lack, 2); pads:Concat[axis=0](@front, Sub(@lack, @front));"
          "Slice(@x, @start, Add(@start, @shape), @axes) -> y:Pad(@pads, none, @axes)");
}

/* Losses */

/* From the logarithms "x" of probabilities to the loss "y". */
static void negative_likelihood(struct ogi_site *site)
{
    og_dtype dtype = ogi_spell_widen(site, "x");
    ogi_spell_cast(site, "weight", ogi_spell_dtype(site, "x"));
    ogi_spell_cast(site, "class", OG_INT64);
    if (og_node_get_attr(site->node, "ignore_index"))
        BUILD("ignored:Equal(@class, @n.ignore_index); class:Where(@ignored, 0, @class)");
    BUILD("GatherElements[axis=1](@x, Unsqueeze(@class, [1])) -> Squeeze([1]) -> y:Neg");
    if (ogi_spell_has(site, "weight")) {
        BUILD("weight:Gather(@weight, @class); y:Mul(@y, @weight)");
    } else {
        BUILD("weight:ConstantOfShape[value=1](Shape(@class))");
        ogi_spell_cast(site, "weight", ogi_spell_dtype(site, "x"));
    }
    ogi_spell_with(site, "ignored", "y:Where(@ignored, 0, @y); weight:Where(@ignored, 0, @weight)");
    if (!ogi_spell_text_is(site, "reduction", "mean", "none"))
        BUILD("y:ReduceSum[keepdims=0](@y)");
    if (ogi_spell_text_is(site, "reduction", "mean", "mean"))
        BUILD("y:Div(@y, ReduceSum[keepdims=0](@weight))");
    ogi_spell_cast(site, "y", dtype);
}

static void cross_entropy(struct ogi_site *site)
{
    og_dtype dtype = ogi_spell_widen(site, "x");
    BUILD("x:Sub(@x, ReduceMax[axes=[1]](@x)); x:Sub(@x, Exp(@x) -> ReduceSum[axes=[1]] -> Log)");
    negative_likelihood(site);
    ogi_spell_cast(site, "x", dtype);
    ogi_spell_cast(site, "y", dtype);
}

const struct ogi_rule ogi_spell_indexing[] = {
    {"Trilu|com.microsoft::Trilu(x:_, k:_?)", NULL, SPELLED, .rewrite = triangle},
    {"n:EyeLike(x:_)", "Equal(@distance, @n.k) -> Cast[to=@type]", SPELLED, .rewrite = eye},
    {"Range(start:_, limit:_, delta:_)", "@y", SPELLED, .rewrite = range},
    {"TensorScatter(cache:_, update:_, first:_?)",
     "ScatterElements[axis=@axis](@cache, Expand(@slots, Shape(@update)), @update)", SPELLED,
     .rewrite = tensor_scatter},
    {"CenterCropPad(x:_, shape:_)", "@y", SPELLED, .rewrite = crop_or_pad},
    {"n:NegativeLogLikelihoodLoss(x:_, class:_, weight:_?)", "@y", SPELLED,
     .rewrite = negative_likelihood},
    {"n:SoftmaxCrossEntropyLoss(x:_, class:_, weight:_?)", "@y, @x", SPELLED,
     .rewrite = cross_entropy},
    {0},
};
