/*
 * Gelu is x / 2 * (1 + f(u)), where f(u) is erf(x / sqrt(2)) or, in its approximation,
 * tanh(sqrt(2 / pi) * (x + 0.044715 x^3)). Libraries differ in the order of the three factors,
 * which the rules list, and in how they write u, which is multiplied out.
 */
#include "passes/fuse/formula.h"

static const double erf_slope = 0.7071067811865476;
static const double tanh_slope = 0.7978845608028654;
static const double tanh_cube = 0.044715;

static bool check(struct ogi_site *site)
{
    const og_node *function = ogi_site_node(site, "f");
    bool is_erf = og_node_is(function, "Erf");
    /* 1 - erf(-u) is how erfc is exported, and sigmoid(2 u) is (1 + tanh(u)) / 2. */
    double slope = (is_erf ? erf_slope : tanh_slope) * (ogi_site_node(site, "minus") ? -1 : 1) *
                   (og_node_is(function, "Sigmoid") ? 2 : 1);
    struct ogi_cubic u;
    if (!ogi_formula_cubic(site, og_node_input(function, 0), &u))
        return false;
    if (u.at[0] != 0 || u.at[2] != 0 || !ogi_formula_is_near(site, u.at[1], slope) ||
        !ogi_formula_is_near(site, u.at[3], is_erf ? 0 : slope * tanh_cube))
        return !og_node_is(function, "Sigmoid") &&
               ogi_site_decline(site, "'%s' has other coefficients than Gelu",
                                og_node_label(function));
    ogi_site_bind(site, "form", STRING(NULL, is_erf ? "none" : "tanh"));
    return ogi_formula_keeps_shape(site);
}

#define HALF(v) "(Mul(" v ", 0.5) or Div(" v ", 2))"
#define F "f:Erf|Tanh!"
#define GATE "(Add!(1, " F ") or minus:Sub!(1, " F "))"
#define GELU(pattern)                                                         \
    {                                                                         \
        pattern, "Gelu[approximate=@form](@x)", "became Gelu", .check = check \
    }

static const struct ogi_rule rules[] = {
    GELU(HALF("Mul!(x:_, " GATE ")")),        GELU("Mul(" HALF("x:_") ", " GATE ")"),
    GELU("Mul(x:_, " HALF(GATE) ")"),         GELU("Mul(x:_, Add!(0.5, " HALF(F) "))"),
    GELU(HALF("Add!(x:_, Mul!(@x, " F "))")), GELU("Add(half:Mul(x:_, 0.5), Mul!(@half, " F "))"),
    GELU("Mul(x:_, f:Sigmoid!(Mul|Add))"),    {0},
};

const struct og_pass ogi_pass_fuse_gelu = {
    .name = "fuse-gelu",
    .summary = "Form Gelu from its formula with Erf or Tanh (opset 20)",
    .flags = OG_PASS_EXACT,
    .group = "fuse",
    .rules = rules,
    .enters_functions = true,
};
