/* Reductions, and running sums and products. */
#include "passes/convert/spell/spell.h"

static void bind_spatial_axes(struct ogi_site *site)
{
    ogi_spell_bind_span(site, "axes", 2, ogi_spell_rank(site, "x"));
}

static void euclidean_norm(struct ogi_site *site)
{
    og_dtype dtype = ogi_spell_widen(site, "x");
    BUILD("Mul(@x, @x) -> ReduceSum[@n] -> y:Sqrt");
    ogi_spell_cast(site, "y", dtype);
}

static void mean(struct ogi_site *site)
{
    struct ogi_ints axes;
    int rank = ogi_spell_rank(site, "x");
    if (!ogi_get_ints(site->run, site->node, "axes", 1, &axes))
        REFUSE("its axes are not constant");
    else if (!axes.count && !ogi_spell_int(site, "noop_with_empty_axes", 0))
        for (int axis = 0; axis < rank; axis++)
            axes.at[axes.count++] = axis;
    if (!ogi_rewrite_is_sound(site->run))
        return;
    og_dtype dtype = ogi_spell_widen(site, "x");
    BUILD("y:ReduceSum[@n](@x)");
    for (size_t i = 0; i < axes.count; i++) {
        ogi_spell_size(site, "size", "x", axes.at[i]);
        if (i)
            BUILD("size:Mul(@terms, @size)");
        ogi_spell_let(site, "terms", "size");
    }
    ogi_spell_with(site, "terms", "y:Div(@y, Squeeze(@terms, [0]) -> Cast[to=@x.#type])");
    ogi_spell_cast(site, "y", dtype);
}

/* An infinite peak is left out of it, since its distance from itself is no number. */
static void log_sum_exp(struct ogi_site *site)
{
    BUILD("peak:ReduceMax[@n, keepdims=1](@x); peak:Where(IsNaN(Sub(@peak, @peak)), 0.0, @peak);"
          "Sub(@x, @peak) -> Exp -> ReduceSum[@n, keepdims=1] -> Log -> y:Add(@peak)");
    if (!ogi_spell_int(site, "keepdims", 1))
        BUILD("y:ReduceSum[@n](@y)");
}

/* Label "earlier" as "y" moved along the axis, with "neutral" coming in. */
static void move_along(struct ogi_site *site, int axis, int64_t length, int64_t distance)
{
    int rank = ogi_spell_rank(site, "y");
    if (rank < 0)
        return;
    bool is_reversed = ogi_spell_int(site, "reverse", 0);
    int64_t pads[OGI_MAX_RANK] = {0};
    pads[is_reversed ? rank + axis : axis] = distance;
    BIND_INTS("pads", pads, 2 * rank);
    BIND_LIST("along", axis);
    BIND_LIST("start", is_reversed ? distance : 0);
    BIND_LIST("end", is_reversed ? length : length - distance);
    BUILD("Slice(@y, @start, @end, @along) -> earlier:Pad(@pads, @neutral)");
}

static int running_axis(struct ogi_site *site)
{
    struct ogi_ints given = {1, {ogi_spell_int(site, "axis", 0)}};
    if (ogi_spell_has(site, "axis") && !ogi_spell_constant(site, "axis", &given))
        return -1;
    return ogi_spell_axis(site, "y", *given.at);
}

/* Each step doubles how many elements a result covers. `join` makes "y" of "y" and "earlier". */
static void accumulate(struct ogi_site *site, double neutral, const char *join)
{
    int axis = running_axis(site);
    int64_t length = ogi_spell_fixed_size(site, "y", axis);
    og_dtype dtype = ogi_spell_dtype(site, "y");
    if (ogi_dtype_is_float(dtype))
        ogi_spell_widen(site, "y");
    BIND_REAL("neutral", neutral);
    if (length > 0 && ogi_spell_int(site, "exclusive", 0)) {
        move_along(site, axis, length, 1);
        ogi_spell_let(site, "y", "earlier");
    }
    for (int64_t distance = 1; distance < length; distance *= 2) {
        move_along(site, axis, length, distance);
        BUILD(join);
    }
    ogi_spell_cast(site, "y", dtype);
}

/* The steps cannot be counted, so each result sums the whole axis under a mask of its own. */
static void sum_under_masks(struct ogi_site *site, int axis)
{
    int trailing = ogi_spell_rank(site, "y") - 1 - axis;
    bool is_reversed = ogi_spell_int(site, "reverse", 0);
    BIND_LIST("along", axis);
    BIND_LIST("terms", axis + 1);
    ogi_spell_positions(site, "term", "y", axis, trailing);
    BUILD("result:Unsqueeze(@term, [1]); y:Unsqueeze(@y, @along)");
    if (ogi_spell_int(site, "exclusive", 0))
        BUILD(is_reversed ? "y:Where(Greater(@term, @result), @y, 0)"
                          : "y:Where(Less(@term, @result), @y, 0)");
    else
        BUILD(is_reversed ? "y:Where(Less(@term, @result), 0, @y)"
                          : "y:Where(Greater(@term, @result), 0, @y)");
    BUILD("y:ReduceSum[axes=@terms, keepdims=0](@y)");
    ogi_note(site->run, OG_NOTE_ASSUMPTION, og_node_label(site->node),
             "the axis that it sums is short: memory now grows with the square of its length");
}

static void running_sum(struct ogi_site *site)
{
    int axis = running_axis(site);
    if (axis >= 0 && !ogi_dim_is_number(ogi_spell_dim(site, "y", axis)))
        sum_under_masks(site, axis);
    else
        accumulate(site, 0, "y:Add(@y, @earlier)");
}

static void running_product(struct ogi_site *site)
{
    accumulate(site, 1, "y:Mul(@y, @earlier)");
}

/* Two equal infinities have no gap, and their sum is the answer, as it is for a NaN. */
static void running_log_sum(struct ogi_site *site)
{
    accumulate(site, -INFINITY,
               "gap:Abs(Sub(@y, @earlier));"
               "Neg(@gap) -> Exp -> Add(1.0) -> Log -> joined:Add(Max(@y, @earlier));"
               "y:Where(IsNaN(@gap), Add(@y, @earlier), @joined)");
}

const struct ogi_rule ogi_spell_reductions[] = {
    {"n:ReduceL1(x:_, ...)", "ReduceSum[@n](Abs(@x))", SPELLED},
    {"n:ReduceL2(x:_, ...)", "@y", SPELLED, ogi_spell_is_float, euclidean_norm},
    {"n:ReduceSumSquare(x:_, ...)", "ReduceSum[@n](Mul(@x, @x))", SPELLED},
    {"n:ReduceLogSum(x:_, ...)", "ReduceSum[@n](@x) -> Log", SPELLED},
    {"n:ReduceLogSumExp(x:_, ...)", "@y", SPELLED, ogi_spell_is_float, log_sum_exp},
    {"n:ReduceMin(x:_, ...)", "Neg(@x) -> ReduceMax[@n] -> Neg", SPELLED,
     .check = ogi_spell_is_float},
    {"n:ReduceMax(x:_, ...)", "Neg(@x) -> ReduceMin[@n] -> Neg", SPELLED,
     .check = ogi_spell_is_float},
    {"n:ReduceMean(x:_, ...)", "@y", SPELLED, ogi_spell_is_float, mean},
    {"GlobalAveragePool(x:_)", "ReduceMean[axes=@axes](@x)", SPELLED, .rewrite = bind_spatial_axes},
    {"GlobalMaxPool(x:_)", "ReduceMax[axes=@axes](@x)", SPELLED, .rewrite = bind_spatial_axes},
    {"CumSum(y:_, axis:_)", "@y", SPELLED, .rewrite = running_sum},
    {"CumProd(y:_, axis:_)", "@y", SPELLED, .rewrite = running_product},
    {"LogCumSumExp(y:_)", "@y", SPELLED, .rewrite = running_log_sum},
    {0},
};
