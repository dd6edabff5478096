/* Swish is x * sigmoid(alpha * x): SiLU with an alpha of 1, and "quick Gelu" with 1.702. */
#include "passes/fuse/formula.h"

static bool check(struct ogi_site *site)
{
    const og_node *function = ogi_site_node(site, "f");
    struct ogi_cubic u;
    if (!ogi_formula_cubic(site, og_node_input(function, 0), &u) || u.at[0] != 0 || u.at[2] != 0 ||
        u.at[3] != 0)
        return false;
    double alpha = og_node_is(function, "Exp") ? -u.at[1] : u.at[1];
    if (ogi_site_fact(site, "x")->dtype == OG_DOUBLE && (float)alpha != alpha)
        return ogi_site_decline(site, "Swish would round its factor to a float");
    ogi_site_bind(site, "alpha", REAL(NULL, alpha));
    return ogi_formula_keeps_shape(site);
}

/* The default is written too: ONNX Runtime expands Swish as a function, which needs it. */
static const struct ogi_rule rules[] = {
    {"Mul(x:_, f:Sigmoid!)", "Swish[alpha=@alpha](@x)", "became Swish", .check = check},
    {"Div(x:_, Add!(1, f:Exp!))", "Swish[alpha=@alpha](@x)", "became Swish", .check = check},
    {0},
};

const struct og_pass ogi_pass_fuse_swish = {
    .name = "fuse-swish",
    .summary = "Form Swish from x * sigmoid(alpha * x) (opset 24)",
    .flags = OG_PASS_EXACT,
    .group = "fuse",
    .rules = rules,
    .enters_functions = true,
};
