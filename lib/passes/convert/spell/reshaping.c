/* Operators that change only the shape, or repeat their input. */
#include "passes/convert/spell/spell.h"

/* Bind "shape" as the output's, if that has at most one open size and is not empty. */
static bool has_simple_shape(struct ogi_site *site)
{
    const struct ogi_fact *output = ogi_facts_output(site->run->facts, site->node, 0);
    int64_t sizes[OGI_MAX_RANK];
    int open = 0;
    for (int axis = 0; axis < output->rank; axis++) {
        if (ogi_dim_is(output->dims[axis], 0))
            return false;
        sizes[axis] = ogi_dim_is_number(output->dims[axis]) ? output->dims[axis].number : -1;
        open += sizes[axis] < 0;
    }
    if (output->rank < 0 || open > 1)
        return false;
    BIND_INTS("shape", sizes, output->rank);
    return true;
}

static void reshape_to_computed(struct ogi_site *site)
{
    for (int axis = 0; axis < ogi_site_fact(site, "x")->rank; axis++)
        if (ogi_dim_is(ogi_spell_dim(site, "x", axis), 0))
            REFUSE("its input is empty");
    BUILD("y:Reshape(@x, @shape)");
    ogi_note(site->run, OG_NOTE_ASSUMPTION, og_node_label(site->node), "its input is not empty");
}

/* The sizes are picked from those of the input, behind which stands a 1. */
static void move_unit_axes(struct ogi_site *site)
{
    struct ogi_ints axes, picks = {0};
    bool adds = og_node_is(site->node, "Unsqueeze");
    int rank = ogi_spell_rank(site, "x");
    bool is_known = ogi_get_ints(site->run, site->node, "axes", 1, &axes) && axes.count;
    int longer = rank + (adds && is_known ? (int)axes.count : 0);
    if (!is_known || longer > OGI_MAX_RANK || !ogi_normalize_axes(axes.at, axes.count, longer)) {
        REFUSE("its axes are not known");
        return;
    }
    for (int axis = 0, next = 0; axis < longer; axis++) {
        bool is_listed = false;
        for (size_t i = 0; i < axes.count; i++)
            is_listed |= axes.at[i] == axis;
        if (adds)
            picks.at[picks.count++] = is_listed ? rank : next++;
        else if (!is_listed)
            picks.at[picks.count++] = axis;
    }
    BIND_INTS("picks", picks.at, picks.count);
    BUILD(adds ? "Concat[axis=0](Shape(@x), [1]) -> shape:Gather(@picks)"
               : "Shape(@x) -> shape:Gather(@picks)");
    reshape_to_computed(site);
}

static void flatten(struct ogi_site *site)
{
    int64_t axis = ogi_spell_int(site, "axis", 1), rank = ogi_spell_rank(site, "x");
    BIND_LIST("rows", 1);
    for (int64_t each = 0; each < (axis < 0 ? axis + rank : axis) && each < rank; each++) {
        ogi_spell_size(site, "size", "x", each);
        if (each)
            BUILD("size:Mul(@rows, @size)");
        ogi_spell_let(site, "rows", "size");
    }
    BUILD("shape:Concat[axis=0](@rows, [-1])");
    reshape_to_computed(site);
}

static bool keeps_shape(struct ogi_site *site)
{
    const struct ogi_fact *output = ogi_facts_output(site->run->facts, site->node, 0);
    bool is_same = output->rank >= 0 && output->rank == ogi_site_fact(site, "x")->rank;
    for (int axis = 0; is_same && axis < output->rank; axis++)
        is_same = ogi_dim_equal(output->dims[axis], ogi_spell_dim(site, "x", axis));
    return is_same;
}

static void expand(struct ogi_site *site)
{
    og_dtype dtype = ogi_spell_dtype(site, "x");
    if (dtype == OG_STRING)
        REFUSE("it repeats strings");
    BUILD("ConstantOfShape[value=1](@shape) -> ones:Cast[to=@x.#type]");
    BUILD(dtype == OG_BOOL ? "y:And(@x, @ones)" : "y:Mul(@x, @ones)");
}

static void tile(struct ogi_site *site)
{
    struct ogi_ints repeats;
    if (!ogi_spell_constant(site, "repeats", &repeats))
        return;
    for (size_t axis = 0; axis < repeats.count; axis++) {
        if (repeats.at[axis] == 1)
            continue;
        BIND_INT("axis", (int64_t)axis);
        BIND_INT("times", repeats.at[axis]);
        ogi_spell_size(site, "room", "x", (int64_t)axis);
        BUILD("length:Mul(@room, @times)");
        ogi_spell_count(site, "place", "length");
        BUILD("x:Gather[axis=@axis](@x, Mod(@place, @room))");
    }
}

const struct ogi_rule ogi_spell_reshaping[] = {
    {"Flatten|Squeeze|Unsqueeze(x:_, ...)", "Reshape(@x, @shape)", SPELLED,
     .check = has_simple_shape},
    {"Squeeze|Unsqueeze(x:_, ...)", "@y", SPELLED, .rewrite = move_unit_axes},
    {"Flatten(x:_)", "@y", SPELLED, .rewrite = flatten},
    {"Expand(x:_, _)", "@x", SPELLED, .check = keeps_shape},
    {"Expand(x:_, shape:_)", "@y", SPELLED, .rewrite = expand},
    {"Tile(x:_, repeats:_)", "@x", SPELLED, .rewrite = tile},
    {0},
};
