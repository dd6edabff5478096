/* Sampling an image at a grid of points, and making such a grid. */
#include "passes/convert/spell/spell.h"

enum {
    MOST_AXES = 3,
    MOST_TAPS = 64 /* 4 along each of those */
};

/* How many pixels along one axis a point draws on. */
static int taps_of_mode(const struct ogi_site *site)
{
    const char *mode = og_node_get_string(site->node, "mode", "linear");
    return strcmp(mode, "nearest") == 0 ? 1 : strstr(mode, "cubic") ? 4 : 2;
}

/* Label "tap" as the pixels around "position", and "share" as how much each counts. */
static void weigh_taps(struct ogi_site *site, int taps)
{
    if (taps == 1) {
        BUILD("tap:Round(@position); share:Add(Mul(@tap, 0.0), 1.0)");
        return;
    }
    BUILD("tap:Add(Floor(@position), @offsets); gap:Abs(Sub(@position, @tap))");
    if (taps == 2)
        BUILD("share:Sub(1.0, @gap)");
    else
        BUILD("Mul(@gap, 1.25) -> Sub(2.25) -> Mul(@gap) -> Mul(@gap) -> near:Add(1.0);"
              "Mul(@gap, -0.75) -> Add(3.75) -> Mul(@gap) -> Sub(6.0) -> Mul(@gap) -> far:Add(3.0);"
              "share:Where(Less(@gap, 1.0), @near, @far)");
}

/* Label "pixel" as where in the image each tap reads. */
static void bring_inside(struct ogi_site *site, bool aligns)
{
    if (ogi_spell_text_is(site, "padding_mode", "zeros", "reflection")) {
        BUILD(aligns ? "mirror:Add(@last, @last); period:Max(@mirror, 1.0)"
                     : "period:Add(@extent, @extent); mirror:Sub(@period, 1.0)");
        BUILD("tap:Sub(@tap, Div(@tap, @period) -> Floor -> Mul(@period));"
              "tap:Min(@tap, Sub(@mirror, @tap))");
    }
    /* A point that is no number fails both comparisons, and reads pixel 0. */
    BUILD("pixel:Where(Greater(@tap, 0.0), Min(@tap, @last), 0.0)");
    if (ogi_spell_text_is(site, "padding_mode", "zeros", "zeros"))
        BUILD("share:Where(Less(Abs(Sub(@pixel, @tap)), 0.5), @share, 0.0)");
}

/* Fold one more axis into "index" and "weight", which are [batch, points, taps of all axes]. */
static void sample_axis(struct ogi_site *site, int axis, int axes, int taps)
{
    int64_t offsets[MOST_TAPS];
    int count = 1, run = 1;
    for (int i = 0; i < axes; i++) {
        count *= taps;
        run *= i < axis ? taps : 1;
    }
    for (int i = 0; i < count; i++)
        offsets[i] = i / run % taps - (taps == 4);
    BIND_INTS("offsets", offsets, count);
    BIND_LIST("coordinate", axes - 1 - axis);
    ogi_spell_size(site, "size", "x", 2 + axis);
    BUILD("extent:Cast[to=@points.#type](@size); last:Sub(@extent, 1.0);"
          "Gather[axis=2](@points, @coordinate) -> position:Add(1.0)");
    bool aligns = ogi_spell_int(site, "align_corners", 0);
    BUILD(aligns ? "Mul(@position, 0.5) -> position:Mul(@last)"
                 : "Mul(@position, @extent) -> Sub(1.0) -> position:Mul(0.5)");
    weigh_taps(site, taps);
    bring_inside(site, aligns);
    BUILD("index:Add(Mul(@index, @size), Cast[to='int64'](@pixel))");
    if (axis)
        BUILD("weight:Mul(@weight, @share)");
    else
        ogi_spell_let(site, "weight", "share");
}

static void grid_sample(struct ogi_site *site)
{
    int axes = ogi_spell_rank(site, "x") - 2;
    if (axes < 1 || axes > MOST_AXES) {
        REFUSE("it samples along %d axes", axes);
        return;
    }
    og_dtype dtype = ogi_spell_widen(site, "x");
    BIND_LIST("listed", 0, -1, axes);
    BUILD("points:Reshape(@grid, @listed)");
    ogi_spell_widen(site, "points");
    ogi_spell_positions(site, "index", "x", 0, 2);
    for (int axis = 0; axis < axes; axis++)
        sample_axis(site, axis, axes, taps_of_mode(site));

    ogi_spell_cast(site, "weight", ogi_spell_dtype(site, "x"));
    ogi_spell_size(site, "depth", "x", 1);
    ogi_spell_move_axis(site, "x", 1, axes + 1);
    BIND_INT("channel_axis", axes + 1);
    BUILD("values:Gather(Flatten[axis=@channel_axis](@x), @index);"
          "MatMul(Unsqueeze(@weight, [2]), @values)"
          " -> y:Reshape(Concat[axis=0](Slice(Shape(@grid), [0], [-1]), @depth))");
    ogi_spell_move_axis(site, "y", axes + 1, 1);
    ogi_spell_cast(site, "y", dtype);
}

/* Each axis adds its column of the matrix, times a ramp from -1 to 1, to the last column. */
static void affine_grid(struct ogi_site *site)
{
    int64_t axes = ogi_spell_fixed_size(site, "size", 0) - 2;
    if (axes < 1 || axes > MOST_AXES) {
        REFUSE("its size has %lld items", (long long)axes + 2);
        return;
    }
    og_dtype dtype = ogi_spell_widen(site, "theta");
    ogi_spell_bind_span(site, "spatial", 1, axes + 1);
    BIND_INT("column", axes);
    BUILD("y:Unsqueeze(Gather[axis=2](@theta, @column), @spatial)");
    for (int axis = 0; axis < axes; axis++) {
        BIND_LIST("item", 2 + axis);
        BIND_INT("column", axes - 1 - axis);
        BUILD("length:Gather(@size, @item); extent:Cast[to=@theta.#type](@length)");
        ogi_spell_count(site, "ramp", "length");
        ogi_spell_stand_up(site, "ramp", (int)axes - axis);
        BUILD("Cast[to=@theta.#type](@ramp) -> ramp:Mul(2.0)");
        /* A single aligned point is at 1, as in ONNX Runtime. */
        BUILD(ogi_spell_int(site, "align_corners", 0)
                  ? "last:Sub(@extent, 1.0);"
                    "Sub(@ramp, Mul(@last, 2.0)) -> Div(Max(@last, 1.0)) -> ramp:Add(1.0)"
                  : "Add(@ramp, 1.0) -> Div(@extent) -> ramp:Sub(1.0)");
        BUILD("y:Add(@y, Gather[axis=2](@theta, @column) -> Unsqueeze(@spatial) -> Mul(@ramp))");
    }
    ogi_spell_cast(site, "y", dtype);
}

const struct ogi_rule ogi_spell_sampling[] = {
    {"GridSample|com.microsoft::GridSample(x:_, grid:_)", "@y", SPELLED, ogi_spell_is_float,
     grid_sample},
    {"AffineGrid(theta:_, size:_)", "@y", SPELLED, .rewrite = affine_grid},
    {0},
};
