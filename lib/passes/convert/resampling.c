/* Ways to resize that an older Resize lacks, for axes of known length. */
#include "passes/convert/conversion.h"

#include "ir/dtype.h"

#include <math.h>

enum {
    MOST_SAMPLES = 1 << 20 /* along one axis */
};

struct stretch {
    int64_t before, after; /* 0 for an axis that stays as it is */
    float scale;
};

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

/* The one scale that brings all the axes within their sizes, or beyond them. */
static void keep_aspect_ratio(struct stretch *plan, const struct ogi_ints *axes, bool shrinks)
{
    float scale = plan[axes->at[0]].scale;
    for (size_t i = 1; i < axes->count; i++)
        scale = (shrinks ? fminf : fmaxf)(scale, plan[axes->at[i]].scale);
    for (size_t i = 0; i < axes->count; i++) {
        struct stretch *each = &plan[axes->at[i]];
        each->scale = scale;
        each->after = (int64_t)roundf(scale * (float)each->before);
    }
}

static bool plan_axes(struct ogi_site *site, struct stretch *plan, const struct ogi_ints *axes)
{
    const struct ogi_fact *input = ogi_site_fact(site, "x");
    size_t count = 0;
    const ogi_dim *given =
        ogi_fact_elements(site->run->facts, ogi_site_fact(site, "sizes"), &count);
    bool has_sizes = given && count;
    bool stretches = !has_sizes || says(site, "keep_aspect_ratio_policy", "stretch");
    if (!has_sizes)
        given = ogi_fact_elements(site->run->facts, ogi_site_fact(site, "scales"), &count);
    if (!given || !count || count != axes->count)
        return false;
    for (size_t i = 0; i < count; i++) {
        ogi_dim length = input->dims[axes->at[i]];
        double number = 0;
        bool is_known = ogi_dim_real(given[i], &number);
        if (stretches && (has_sizes ? ogi_dim_equal(given[i], length) : is_known && number == 1))
            continue;
        if (!is_known || !(number > 0 && number < MOST_SAMPLES) || !ogi_dim_is_number(length) ||
            length.number < 1 || length.number > MOST_SAMPLES)
            return false;
        float before = (float)length.number;
        plan[axes->at[i]] =
            (struct stretch){length.number, (int64_t)(has_sizes ? number : (float)number * before),
                             has_sizes ? (float)number / before : (float)number};
    }
    if (!stretches)
        keep_aspect_ratio(plan, axes, says(site, "keep_aspect_ratio_policy", "not_larger"));
    return true;
}

/* The site's state becomes a stretch for each axis. */
static bool plan_resize(struct ogi_site *site)
{
    int rank = ogi_site_fact(site, "x")->rank;
    struct ogi_ints axes;
    struct stretch *plan = site->state = ogi_site_allocate(site, OGI_MAX_RANK * sizeof *plan);
    if (!plan || ogi_node_opset(site->node) < 11 ||
        !ogi_get_ints(site->run, site->node, "axes", SIZE_MAX, &axes))
        return false;
    for (int axis = axes.count ? rank : 0; axis < rank; axis++)
        axes.at[axes.count++] = axis;
    return (rank > 0 && ogi_normalize_axes(axes.at, axes.count, rank) &&
            plan_axes(site, plan, &axes)) ||
           ogi_site_decline(site, "the lengths of the axes that it resizes are not known");
}

/* A scale rounds a length down, where a ratio that is kept rounds it to the nearest. */
static bool bind_scales(struct ogi_site *site)
{
    if (says(site, "keep_aspect_ratio_policy", "stretch") || !plan_resize(site) ||
        transforms(site, "tf_crop_and_resize") || transforms(site, "align_corners"))
        return false;
    const struct stretch *plan = site->state;
    size_t rank = (size_t)ogi_site_fact(site, "x")->rank;
    double scales[OGI_MAX_RANK];
    for (size_t i = 0; i < rank; i++) {
        scales[i] = plan[i].before ? plan[i].scale : 1;
        if ((int64_t)(scales[i] * (double)plan[i].before) != plan[i].after ||
            (int64_t)(plan[i].scale * (float)plan[i].before) != plan[i].after)
            return false;
    }
    ogi_site_bind(site, "ratios", (og_operand){.reals = scales, .count = rank});
    return true;
}

/* How far the filter reaches to each side, and so half the samples for one result. */
static int64_t reach_of(const struct ogi_site *site, const struct stretch *axis, float *narrowing)
{
    bool smooths = og_node_get_int(site->node, "antialias", 0) && axis->scale < 1;
    *narrowing = smooths ? axis->scale : 1;
    return (int64_t)ceilf((says(site, "mode", "cubic") ? 2.0F : 1.0F) / *narrowing);
}

static bool can_sample(struct ogi_site *site)
{
    if (transforms(site, "tf_crop_and_resize") || transforms(site, "tf_half_pixel_for_nn") ||
        !plan_resize(site))
        return false;
    if (!says(site, "mode", "nearest") && !ogi_dtype_is_float(ogi_site_fact(site, "x")->dtype))
        return ogi_site_decline(site, "it interpolates what is not known to be a float");
    const struct stretch *plan = site->state;
    for (const struct stretch *axis = plan; axis < plan + OGI_MAX_RANK; axis++) {
        float narrowing;
        if (axis->before && (axis->after < 1 || axis->after > MOST_SAMPLES ||
                             axis->after * reach_of(site, axis, &narrowing) > MOST_SAMPLES))
            return ogi_site_decline(site, "it gives an axis that is empty or very long");
        /* Runtimes disagree on where the last corner then lies. */
        if (transforms(site, "align_corners") &&
            fabsf(axis->scale * (float)axis->before - (float)axis->after) > 1e-3F)
            return ogi_site_decline(site, "it aligns the corners of a length that is rounded");
    }
    return true;
}

/* Sampling */

/* In floats, as runtimes do, since a nearest sample may hang on the last bit. */
static float source_of(const struct ogi_site *site, const struct stretch *axis, int64_t index)
{
    float position = (float)index, before = (float)axis->before, after = (float)axis->after;
    if (transforms(site, "asymmetric"))
        return position / axis->scale;
    if (transforms(site, "align_corners"))
        return axis->after == 1 ? 0 : position * (before - 1) / (after - 1);
    if (transforms(site, "pytorch_half_pixel") && axis->after == 1)
        return 0;
    float offset = transforms(site, "half_pixel_symmetric")
                       ? before / 2 * (1 - after / (axis->scale * before))
                       : 0;
    return offset + (position + 0.5F) / axis->scale - 0.5F;
}

static int64_t within(const struct stretch *axis, int64_t index)
{
    return index < 0 ? 0 : index < axis->before ? index : axis->before - 1;
}

static void take_nearest(struct ogi_site *site, const struct stretch *axis)
{
    int64_t *indices = ogi_site_allocate(site, (size_t)axis->after * sizeof *indices);
    for (int64_t i = 0; indices && i < axis->after; i++) {
        float source = source_of(site, axis, i);
        float rounded = says(site, "nearest_mode", "floor")               ? floorf(source)
                        : says(site, "nearest_mode", "ceil")              ? ceilf(source)
                        : says(site, "nearest_mode", "round_prefer_ceil") ? floorf(source + 0.5F)
                                                                          : ceilf(source - 0.5F);
        indices[i] = within(axis, (int64_t)rounded);
    }
    if (!indices)
        return;
    ogi_site_bind(site, "indices", INTS(NULL, indices, (size_t)axis->after));
    ogi_site_build(site, "x:Gather[axis=@axis](@x, @indices)");
}

static double weight_at(const struct ogi_site *site, double distance)
{
    if (!says(site, "mode", "cubic"))
        return fmax(1 - distance, 0);
    double a = og_node_get_float(site->node, "cubic_coeff_a", -0.75F);
    if (distance <= 1)
        return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
    return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

static void interpolate(struct ogi_site *site, const struct stretch *axis, size_t later_axes)
{
    float narrowing;
    int64_t reach = reach_of(site, axis, &narrowing), dims[OGI_MAX_RANK + 1] = {axis->after};
    size_t taps = 2 * (size_t)reach, count = taps * (size_t)axis->after;
    int64_t *indices = ogi_site_allocate(site, count * sizeof *indices);
    double *weights = ogi_site_allocate(site, count * sizeof *weights);
    if (!indices || !weights)
        return;
    bool excludes = og_node_get_int(site->node, "exclude_outside", 0) != 0;
    for (size_t first = 0; first < count; first += taps) {
        double source = source_of(site, axis, (int64_t)(first / taps)), total = 0;
        int64_t index = (int64_t)floor(source) - reach + 1;
        for (size_t i = first; i < first + taps; i++, index++) {
            indices[i] = within(axis, index);
            if (!excludes || indices[i] == index)
                weights[i] = weight_at(site, fabs(source - (double)index) * narrowing);
            total += weights[i];
        }
        for (size_t i = first; total != 0 && i < first + taps; i++)
            weights[i] /= total;
    }
    for (size_t i = 1; i < later_axes + 2; i++)
        dims[i] = i == 1 ? (int64_t)taps : 1;
    ogi_site_bind(site, "indices",
                  (og_operand){.ints = indices, .count = count, .dims = dims, .rank = 2});
    ogi_site_bind(
        site, "weights",
        (og_operand){.reals = weights, .count = count, .dims = dims, .rank = later_axes + 2});
    ogi_site_build(site, "x:ReduceSum[axes=@tap_axis, keepdims=0]("
                         "    Mul(Gather[axis=@axis](@x, @indices), @weights))");
}

static void sample_each_axis(struct ogi_site *site)
{
    const struct stretch *plan = site->state;
    int rank = ogi_site_fact(site, "x")->rank;
    for (int axis = 0; axis < rank; axis++) {
        ogi_site_bind(site, "axis", INTEGER(NULL, axis));
        ogi_site_bind(site, "tap_axis", INTEGER(NULL, axis + 1));
        if (plan[axis].before && says(site, "mode", "nearest"))
            take_nearest(site, &plan[axis]);
        else if (plan[axis].before)
            interpolate(site, &plan[axis], (size_t)(rank - 1 - axis));
    }
}

const struct ogi_rule ogi_resampling_rules[] = {
    {"n:Resize(x:_, _?, scales:_?, sizes:_)",
     "Resize[@n, axes=none, keep_aspect_ratio_policy=none, scales=@ratios](@x)",
     "has scales for its sizes", .check = bind_scales},
    {"Resize(x:_, _?, scales:_?, sizes:_?)", "@x", "became Gathers", can_sample, sample_each_axis},
    {0},
};
