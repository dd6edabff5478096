/* Ways to resize that an older Resize lacks. Where lengths are known, the arithmetic folds. */
#include "passes/convert/conversion.h"

#include "passes/convert/spell/spell.h"

static bool says(const struct ogi_site *site, const char *attribute, const char *text)
{
    og_operand fallback;
    if (og_node_get_attr(site->node, attribute))
        return strcmp(og_node_get_string(site->node, attribute, ""), text) == 0;
    return ogi_implied_operand(og_node_schema(site->node), attribute, &fallback) &&
           fallback.texts && strcmp(*fallback.texts, text) == 0;
}

static bool transforms(const struct ogi_site *site, const char *mode)
{
    return says(site, "coordinate_transformation_mode", mode);
}

/* Planning */

struct plan {
    struct ogi_ints axes;
    bool has_sizes, keeps_ratio;
    const ogi_dim *given; /* a size or a scale for each of the axes, or NULL */
};

/* The site's state becomes the plan. */
static bool plan_resize(struct ogi_site *site)
{
    int rank = ogi_site_fact(site, "x")->rank;
    struct plan *plan = site->state = ogi_site_allocate(site, sizeof *plan);
    if (!plan || ogi_node_opset(site->node) < 11 ||
        !ogi_get_ints(site->run, site->node, "axes", SIZE_MAX, &plan->axes))
        return false;
    for (int axis = plan->axes.count ? rank : 0; axis < rank; axis++)
        plan->axes.at[plan->axes.count++] = axis;
    if (rank < 1 || !ogi_normalize_axes(plan->axes.at, plan->axes.count, rank))
        return ogi_site_decline(site, "the rank of its input is not known");
    plan->has_sizes =
        ogi_spell_has(site, "sizes") && !ogi_dim_is(ogi_spell_dim(site, "sizes", 0), 0);
    plan->keeps_ratio = plan->has_sizes && !says(site, "keep_aspect_ratio_policy", "stretch");
    size_t count = 0;
    plan->given = ogi_fact_elements(
        site->run->facts, ogi_site_fact(site, plan->has_sizes ? "sizes" : "scales"), &count);
    if (count != plan->axes.count)
        plan->given = NULL;
    return plan->has_sizes || ogi_spell_has(site, "scales");
}

/* What was given for an entry of the plan, and the length of its axis; NaN if it is not known. */

static float given_at(const struct plan *plan, size_t entry)
{
    double number = 0;
    return plan->given && ogi_dim_real(plan->given[entry], &number) ? (float)number : NAN;
}

static float length_at(const struct ogi_site *site, size_t entry)
{
    ogi_dim length = ogi_spell_dim(site, "x", ((const struct plan *)site->state)->axes.at[entry]);
    return ogi_dim_is_number(length) && length.number > 0 ? (float)length.number : NAN;
}

/* The one scale that brings all the axes within their sizes, or beyond them; or NaN. */
static float common_scale(const struct ogi_site *site)
{
    const struct plan *plan = site->state;
    bool shrinks = says(site, "keep_aspect_ratio_policy", "not_larger");
    float common = NAN;
    for (size_t i = 0; i < plan->axes.count; i++) {
        float scale = given_at(plan, i) / length_at(site, i);
        if (!(scale > 0))
            return NAN;
        common = (shrinks ? fminf : fmaxf)(common, scale);
    }
    return common;
}

/* A scale rounds a length down, where a ratio that is kept rounds it to the nearest. */
static bool bind_scales(struct ogi_site *site)
{
    if (says(site, "keep_aspect_ratio_policy", "stretch") || !plan_resize(site) ||
        transforms(site, "tf_crop_and_resize") || transforms(site, "align_corners"))
        return false;
    const struct plan *plan = site->state;
    size_t rank = (size_t)ogi_site_fact(site, "x")->rank;
    float scale = plan->keeps_ratio ? common_scale(site) : NAN;
    double scales[OGI_MAX_RANK];
    for (size_t i = 0; i < rank; i++)
        scales[i] = 1;
    for (size_t i = 0; i < plan->axes.count; i++) {
        float before = length_at(site, i), after = roundf(scale * before);
        if (floor((double)scale * before) != after || floorf(scale * before) != after)
            return false;
        scales[plan->axes.at[i]] = scale;
    }
    ogi_site_bind(site, "ratios", (og_operand){.reals = scales, .count = rank});
    return true;
}

static bool gives_whole_length(const struct ogi_site *site, size_t entry)
{
    const struct plan *plan = site->state;
    float scale = plan->keeps_ratio ? common_scale(site) : given_at(plan, entry);
    float after = scale * length_at(site, entry);
    return (plan->has_sizes && !plan->keeps_ratio) || scale == floorf(scale) ||
           after - floorf(after) < 1e-3F;
}

static bool can_sample(struct ogi_site *site)
{
    if (transforms(site, "tf_crop_and_resize") || transforms(site, "tf_half_pixel_for_nn") ||
        !plan_resize(site))
        return false;
    if (!says(site, "mode", "nearest") && !ogi_spell_is_float(site))
        return ogi_site_decline(site, "it interpolates what is not known to be a float");
    const struct plan *plan = site->state;
    /* Runtimes disagree on where the last corner then lies. */
    for (size_t i = 0; transforms(site, "align_corners") && i < plan->axes.count; i++)
        if (!gives_whole_length(site, i))
            return ogi_site_decline(site, "it aligns the corners of a length that may be rounded");
    return true;
}

/* Sampling. It is done in floats, as by runtimes, since a nearest sample may hang on the last bit.
 */

/* Label "source" as where on the axis each result lies. */
static void locate_sources(struct ogi_site *site)
{
    ogi_spell_count(site, "position", "length");
    BUILD("position:Cast[to='float'](@position); after:Cast[to='float'](@length)");
    if (transforms(site, "asymmetric"))
        BUILD("source:Div(@position, @scale)");
    else if (transforms(site, "align_corners"))
        BUILD("Mul(@position, @last) -> source:Div(Max(Sub(@after, 1.0), 1.0))");
    else
        BUILD("Add(@position, 0.5) -> Div(@scale) -> source:Sub(0.5)");
    if (transforms(site, "pytorch_half_pixel"))
        BUILD("source:Where(Greater(@after, 1.0), @source, 0.0)");
    if (transforms(site, "half_pixel_symmetric"))
        BUILD("Sub(1.0, Div(@after, Mul(@scale, @before))) -> Mul(Mul(@before, 0.5))"
              " -> source:Add(@source)");
}

static void gather_at_indices(struct ogi_site *site)
{
    BUILD("Max(@index, 0.0) -> inside:Min(@last);"
          "x:Gather[axis=@axis](@x, Cast[to='int64'](@inside))");
}

static void take_nearest(struct ogi_site *site)
{
    BUILD(says(site, "nearest_mode", "floor")               ? "index:Floor(@source)"
          : says(site, "nearest_mode", "ceil")              ? "index:Ceil(@source)"
          : says(site, "nearest_mode", "round_prefer_ceil") ? "Add(@source, 0.5) -> index:Floor"
                                                            : "Sub(@source, 0.5) -> index:Ceil");
    gather_at_indices(site);
}

static void weigh_distances(struct ogi_site *site)
{
    if (!says(site, "mode", "cubic")) {
        BUILD("Sub(1.0, @distance) -> weight:Max(0.0)");
        return;
    }
    double a = og_node_get_float(site->node, "cubic_coeff_a", -0.75F);
    BIND_REAL("a", a);
    BIND_REAL("a2", a + 2);
    BIND_REAL("a3", a + 3);
    BUILD("d:Min(@distance, 2.0);"
          "Mul(@d, @a2) -> Sub(@a3) -> Mul(@d) -> Mul(@d) -> near:Add(1.0);"
          "Sub(@d, 5.0) -> Mul(@d) -> Add(8.0) -> Mul(@d) -> Sub(4.0) -> far:Mul(@a);"
          "weight:Where(Greater(@d, 1.0), @far, @near)");
}

/* A filter that smooths reaches as much further as the axis shrinks. */
static void interpolate(struct ogi_site *site, int axis)
{
    int rank = ogi_spell_rank(site, "x"), support = says(site, "mode", "cubic") ? 2 : 1;
    bool smooths = ogi_spell_int(site, "antialias", 0);
    BIND_REAL("reach", support);
    BIND_LIST("taps", 2 * (int64_t)support);
    if (smooths)
        BUILD("narrowing:Min(@scale, 1.0); Div(@reach, @narrowing) -> reach:Ceil;"
              "Mul(@reach, 2.0) -> taps:Cast[to='int64']");
    else
        BUILD("taps:Cast[to='int64'](@taps)");
    ogi_spell_count(site, "tap", "taps");
    ogi_spell_stand_up(site, "source", 1);
    BUILD("Cast[to='float'](@tap) -> Add(1.0) -> Sub(@reach) -> index:Add(Floor(@source));"
          "Sub(@source, @index) -> distance:Abs");
    if (smooths)
        BUILD("distance:Mul(@distance, @narrowing)");
    weigh_distances(site);
    gather_at_indices(site);
    if (ogi_spell_int(site, "exclude_outside", 0))
        BUILD("Sub(@index, @inside) -> Abs -> Less(0.5) -> weight:Where(@weight, 0.0)");
    BUILD("weight:Div(@weight, ReduceSum[axes=[1]](@weight))");
    ogi_spell_cast(site, "weight", ogi_spell_dtype(site, "x"));
    ogi_spell_bind_span(site, "later", 2, rank + 1 - axis);
    if (axis < rank - 1)
        BUILD("weight:Unsqueeze(@weight, @later)");
    BIND_LIST("tap_axis", axis + 1);
    BUILD("Mul(@x, @weight) -> x:ReduceSum[axes=@tap_axis, keepdims=0]");
}

static bool stays(const struct ogi_site *site, size_t entry)
{
    const struct plan *plan = site->state;
    if (!plan->has_sizes)
        return given_at(plan, entry) == 1;
    return plan->given && !plan->keeps_ratio &&
           ogi_dim_equal(plan->given[entry], ogi_spell_dim(site, "x", plan->axes.at[entry]));
}

static void sample_each_axis(struct ogi_site *site)
{
    const struct plan *plan = site->state;
    ogi_spell_let(site, "input", "x");
    BIND_INTS("axes", plan->axes.at, plan->axes.count);
    if (plan->keeps_ratio) {
        BUILD("Shape(@x) -> Gather(@axes) -> lengths:Cast[to='float'];"
              "scale:Div(Cast[to='float'](@sizes), @lengths)");
        BUILD(says(site, "keep_aspect_ratio_policy", "not_larger") ? "scale:ReduceMin(@scale)"
                                                                   : "scale:ReduceMax(@scale)");
    }
    for (size_t i = 0; i < plan->axes.count; i++) {
        if (stays(site, i))
            continue;
        BIND_LIST("entry", (int64_t)i);
        BIND_INT("axis", plan->axes.at[i]);
        ogi_spell_size(site, "before", "input", plan->axes.at[i]);
        BUILD("before:Cast[to='float'](@before); last:Sub(@before, 1.0)");
        if (plan->keeps_ratio)
            BUILD("Mul(@scale, @before) -> Add(0.5) -> length:Cast[to='int64']");
        else if (plan->has_sizes)
            BUILD("length:Gather(@sizes, @entry); Cast[to='float'](@length) -> scale:Div(@before)");
        else
            BUILD("scale:Gather(@scales, @entry); Mul(@scale, @before) -> length:Cast[to='int64']");
        locate_sources(site);
        if (says(site, "mode", "nearest"))
            take_nearest(site);
        else
            interpolate(site, (int)plan->axes.at[i]);
    }
}

const struct ogi_rule ogi_resampling_rules[] = {
    {"n:Resize(x:_, _?, scales:_?, sizes:_)",
     "Resize[@n, axes=none, keep_aspect_ratio_policy=none, scales=@ratios](@x)",
     "has scales for its sizes", .check = bind_scales},
    {"Resize(x:_, _?, scales:_?, sizes:_?)", "@x", "became Gathers", can_sample, sample_each_axis},
    {0},
};
