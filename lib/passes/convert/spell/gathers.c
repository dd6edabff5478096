/* Ways to pick elements, as a plain Gather. */
#include "passes/convert/spell/spell.h"

/* Label "offset" as that of "index" along the next axis of "x", within "offset" along those before.
 */
static void add_to_offset(struct ogi_site *site, int64_t axis, bool may_be_negative)
{
    ogi_spell_size(site, "room", "x", axis);
    if (may_be_negative)
        BUILD("index:Add(@index, Where(Less(@index, 0), Squeeze(@room, [0]), 0))");
    if (axis)
        BUILD("Mul(@offset, Squeeze(@room, [0])) -> index:Add(@index)");
    ogi_spell_let(site, "offset", "index");
}

int ogi_spell_tuple_offsets(struct ogi_site *site)
{
    int64_t depth = ogi_spell_fixed_size(site, "indices", -1);
    if (depth < 1 || depth > ogi_spell_rank(site, "x")) {
        REFUSE("its indices do not fit its data");
        return -1;
    }
    BIND_INT("last", ogi_spell_rank(site, "indices") - 1);
    for (int64_t axis = 0; axis < depth; axis++) {
        BIND_INT("column", axis);
        BUILD("index:Gather[axis=@last](@indices, @column)");
        add_to_offset(site, axis, true);
    }
    return (int)depth;
}

static void gather_slices(struct ogi_site *site)
{
    int depth = ogi_spell_tuple_offsets(site), rank = ogi_spell_rank(site, "x");
    BIND_LIST("depth", depth);
    BIND_LIST("rank", rank);
    if (depth == rank)
        BUILD("x:Reshape(@x, [-1])");
    else if (depth > 1)
        BUILD("x:Reshape(@x, Concat[axis=0]([-1], Slice(Shape(@x), @depth, @rank)))");
}

static void gather_elements(struct ogi_site *site)
{
    int rank = ogi_spell_rank(site, "x");
    int along = ogi_spell_axis(site, "x", ogi_spell_int(site, "axis", 0));
    ogi_spell_cast(site, "indices", OG_INT64);
    for (int axis = 0; axis < rank; axis++) {
        if (axis == along)
            ogi_spell_let(site, "index", "indices");
        else
            ogi_spell_positions(site, "index", "indices", axis, rank - 1 - axis);
        add_to_offset(site, axis, axis == along);
    }
}

/* Count the labelled bound from the front, and keep it from `lowest` to "highest". */
static void clamp_bound(struct ogi_site *site, const char *label, int64_t lowest)
{
    BIND_INT("lowest", lowest);
    ogi_spell_let(site, "bound", label);
    BUILD("bound:Add(@bound, Where(Less(@bound, 0), @room, 0));"
          "bound:Where(Less(@bound, @lowest), @lowest, @bound);"
          "bound:Where(Less(@highest, @bound), @highest, @bound)");
    ogi_spell_let(site, label, "bound");
}

static void slice_axis(struct ogi_site *site, int axis, int64_t step)
{
    BIND_INT("axis", axis);
    BIND_INT("step", step);
    BIND_INT("slack", step > 0 ? step - 1 : step + 1);
    ogi_spell_size(site, "room", "x", axis);
    ogi_spell_let(site, "highest", "room");
    if (step < 0)
        BUILD("highest:Sub(@room, 1)");
    BUILD("start:Gather(@starts, @entry); end:Gather(@ends, @entry)");
    clamp_bound(site, "start", 0);
    clamp_bound(site, "end", step > 0 ? 0 : -1);
    BUILD("length:Sub(@end, @start)");
    if (step != 1)
        BUILD("Add(@length, @slack) -> length:Div(@step)");
    BUILD("length:Where(Less(@length, 0), 0, @length)");
    ogi_spell_count(site, "picks", "length");
    if (step != 1)
        BUILD("picks:Mul(@picks, @step)");
    BUILD("x:Gather[axis=@axis](@x, Add(@picks, @start))");
}

static void slice(struct ogi_site *site)
{
    struct ogi_ints axes, steps;
    bool has_axes = ogi_spell_has(site, "axes"), has_steps = ogi_spell_has(site, "steps");
    if ((has_axes && !ogi_spell_constant(site, "axes", &axes)) ||
        (has_steps && !ogi_spell_constant(site, "steps", &steps)))
        return;
    int64_t count = has_axes ? (int64_t)axes.count : ogi_spell_fixed_size(site, "starts", 0);
    if (count > OGI_MAX_RANK || (has_steps && (int64_t)steps.count != count)) {
        REFUSE("its operands differ in length");
        return;
    }
    ogi_spell_cast(site, "starts", OG_INT64);
    ogi_spell_cast(site, "ends", OG_INT64);
    for (int64_t i = 0; i < count; i++) {
        int64_t step = has_steps ? steps.at[i] : 1;
        if (!step || step < INT32_MIN || step > INT32_MAX)
            REFUSE("its step is %lld", (long long)step);
        BIND_LIST("entry", i);
        slice_axis(site, ogi_spell_axis(site, "x", has_axes ? axes.at[i] : i), step);
    }
}

const struct ogi_rule ogi_spell_gathers[] = {
    {"GatherND[batch_dims=0|none](x:_, indices:_)", "Gather(@x, @offset)", SPELLED,
     .rewrite = gather_slices},
    {"GatherElements(x:_, indices:_)", "Gather(Reshape(@x, [-1]), @offset)", SPELLED,
     .rewrite = gather_elements},
    {"Slice(x:_, starts:_, ends:_, axes:_?, steps:_?)", "@x", SPELLED, .rewrite = slice},
    {0},
};
