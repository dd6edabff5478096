/* Scatters that combine their updates. Every update meets every place, which suits short axes. */
#include "passes/convert/spell/spell.h"

static bool reduces_by(const struct ogi_site *site, const char *reduction)
{
    return ogi_spell_text_is(site, "reduction", "none", reduction);
}

static bool combines_numbers(struct ogi_site *site)
{
    og_dtype dtype = ogi_site_fact(site, "x")->dtype;
    return !reduces_by(site, "none") &&
           (ogi_dtype_is_float(dtype) || ogi_dtype_is_integer(dtype) ||
            ogi_site_decline(site, "its updates are not known to be numbers"));
}

/*
 * Label "y" as "corner" combined with the "updates" along `axis` whose "indices" name each place.
 * An update that misses a place stands there as something that changes nothing.
 */
static void combine(struct ogi_site *site, int axis, int rank)
{
    BIND_LIST("pairs", axis + 1);
    BIND_LIST("along", axis);
    ogi_spell_size(site, "room", "corner", axis);
    ogi_spell_positions(site, "place", "corner", axis, rank - 1 - axis);
    BUILD("Where(Less(@indices, 0), Add(@indices, @room), @indices) -> Unsqueeze(@pairs)"
          " -> hits:Equal(@place); updates:Unsqueeze(@updates, @pairs)");
    if (reduces_by(site, "add") || reduces_by(site, "mul")) {
        BUILD(reduces_by(site, "add")
                  ? "Where(@hits, @updates, 0) -> ReduceSum[axes=@along, keepdims=0]"
                    " -> y:Add(@corner)"
                  : "Where(@hits, @updates, 1) -> ReduceProd[axes=@along, keepdims=0]"
                    " -> y:Mul(@corner)");
        return;
    }
    BIND_INT("axis", axis);
    BUILD(
        "own:Unsqueeze(@corner, @along); y:Concat[axis=@axis](@own, Where(@hits, @updates, @own))");
    BUILD(reduces_by(site, "max") ? "y:ReduceMax[axes=@along, keepdims=0](@y)"
                                  : "y:ReduceMin[axes=@along, keepdims=0](@y)");
}

/* Along the other axes, the indices may cover only a corner of the data. */
static void scatter_elements(struct ogi_site *site)
{
    int rank = ogi_spell_rank(site, "x");
    int axis = ogi_spell_axis(site, "x", ogi_spell_int(site, "axis", 0));
    struct ogi_ints cut = {0};
    for (int other = 0; other < rank; other++)
        if (other != axis &&
            !ogi_dim_equal(ogi_spell_dim(site, "x", other), ogi_spell_dim(site, "indices", other)))
            cut.at[cut.count++] = other;
    static const int64_t zeros[OGI_MAX_RANK];
    BIND_INTS("cut", cut.at, cut.count);
    BIND_INTS("origin", zeros, cut.count);
    ogi_spell_cast(site, "indices", OG_INT64);
    ogi_spell_let(site, "corner", "x");
    if (cut.count)
        BUILD("corner:Slice(@x, @origin, Gather(Shape(@indices), @cut), @cut)");
    combine(site, axis, rank);
    BIND_INT("axis", axis);
    if (cut.count)
        BUILD("y:ScatterElements[axis=@axis](@x, Expand(@place, Shape(@y)), @y)");
}

/* The indexed axes become the rows of a matrix, and the others its columns. */
static void scatter_slices(struct ogi_site *site)
{
    BIND_INT("outer", ogi_spell_rank(site, "indices") - 1);
    BIND_INT("depth", ogi_spell_tuple_offsets(site));
    BUILD("corner:Flatten[axis=@depth](@x); updates:Flatten[axis=@outer](@updates);"
          "indices:Flatten[axis=@outer](@offset)");
    if (reduces_by(site, "add") && ogi_dtype_is_float(ogi_spell_dtype(site, "x"))) {
        ogi_spell_positions(site, "place", "corner", 0, 1);
        BUILD("Equal(@place, Transpose(@indices)) -> Cast[to=@x.#type] -> MatMul(@updates)"
              " -> y:Add(@corner)");
        ogi_note(site->run, OG_NOTE_ASSUMPTION, og_node_label(site->node),
                 "the updates that it adds are finite");
    } else {
        combine(site, 0, 2);
    }
    BUILD("y:Reshape(@y, Shape(@x))");
}

const struct ogi_rule ogi_spell_scatters[] = {
    {"ScatterElements[reduction](x:_, indices:_, updates:_)", "@y", SPELLED, combines_numbers,
     scatter_elements},
    {"ScatterND[reduction](x:_, indices:_, updates:_)", "@y", SPELLED, combines_numbers,
     scatter_slices},
    {0},
};
