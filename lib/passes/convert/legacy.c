/* The experimental operators of the first opsets, which the oldest zoo models use. */
#include "passes/convert/conversion.h"

static bool bind_bias(struct ogi_site *site)
{
    size_t count = 0;
    const float *given = og_node_get_floats(site->node, "bias", &count);
    double *bias = ogi_site_allocate(site, (count + 1) * sizeof *bias);
    for (size_t i = 0; bias && i < count; i++)
        bias[i] = given[i];
    count += !count;
    const int64_t dims[] = {(int64_t)count, 1, 1};
    ogi_site_bind(site, "bias",
                  (og_operand){.reals = bias, .count = count, .dims = dims, .rank = 3});
    return bias != NULL;
}

/* The border is left, top, right and bottom. A height and a width take the place of the last two.
 */
static bool bind_window(struct ogi_site *site)
{
    size_t count = 0, size_count = 0;
    const int64_t *border = og_node_get_ints(site->node, "border", &count);
    const int64_t *size = og_node_get_ints(site->node, "scale", &size_count);
    if (count != 4 || (size_count != 0 && size_count != 2))
        return ogi_site_decline(site, "it needs a border of 4 numbers, and a scale of 2 or none");
    int64_t starts[] = {border[1], border[0]}, ends[2];
    for (size_t i = 0; i < 2; i++) {
        int64_t length = size_count ? size[i] : border[3 - i];
        if (starts[i] < 0 || length < 0 || length > INT64_MAX - starts[i])
            return ogi_site_decline(site, "its border or its scale is out of range");
        ends[i] = size_count ? starts[i] + length : length ? -length : INT64_MAX;
    }
    ogi_site_bind(site, "starts", INTS(NULL, starts, 2));
    ogi_site_bind(site, "ends", INTS(NULL, ends, 2));
    return true;
}

const struct ogi_rule ogi_legacy_rules[] = {
    {"n:Affine(x:_)", "Add(Mul(@x, @n.alpha), @n.beta)", .message = "became Mul and Add"},
    {"Crop(x:_)", "Slice(@x, @starts, @ends, [2, 3])", "became Slice", .check = bind_window},
    {"DynamicSlice", "Slice", .message = "became Slice"},
    {"n:ImageScaler(x:_)", "Add(Mul(@x, @n.scale), @bias)", "became Mul and Add",
     .check = bind_bias},
    {"n:ParametricSoftplus(x:_)", "Mul(Softplus(Mul(@x, @n.beta)), @n.alpha)",
     .message = "was spelled out"},
    {"n:Scale(x:_)", "Mul(@x, @n.scale)", .message = "became Mul"},
    {"n:ScaledTanh(x:_)", "Mul(Tanh(Mul(@x, @n.beta)), @n.alpha)", .message = "was spelled out"},
    {0},
};
