/* HardSwish is x * clip(x / 6 + 1 / 2, 0, 1), which is more often written x * relu6(x + 3) / 6. */
#include "passes/fuse/formula.h"

/* The top of the gate, if it is a multiple of HardSwish's; else 0. */
static double read_gate(struct ogi_site *site)
{
    const og_node *gate = ogi_site_node(site, "f");
    double top = gate || ogi_site_node(site, "unit") ? 1 : 6;
    struct ogi_cubic u;
    if (!ogi_formula_cubic(site, ogi_site_value(site, "u"), &u) || u.at[2] != 0 || u.at[3] != 0)
        return 0;
    if (gate) {
        double alpha = og_node_get_float(gate, "alpha", 0.2f);
        u = (struct ogi_cubic){
            {alpha * u.at[0] + og_node_get_float(gate, "beta", 0.5f), alpha * u.at[1]}};
    }
    return ogi_formula_is_near(site, u.at[0], top / 2) &&
                   ogi_formula_is_near(site, u.at[1], top / 6)
               ? top
               : 0;
}

static bool check(struct ogi_site *site)
{
    double top = read_gate(site);
    double factor = 1;
    const char *number = ogi_site_value(site, "k");
    if (top == 0 || (number && !ogi_formula_number(site, number, &factor)))
        return false;
    if (!ogi_formula_is_near(site, factor, ogi_site_node(site, "divide") ? top : 1 / top))
        return ogi_site_decline(site, "it is scaled otherwise than HardSwish");
    if (ogi_site_fact(site, "x")->dtype == OG_DOUBLE)
        return ogi_site_decline(site, "HardSwish has its 1/6 only as a float");
    return ogi_formula_keeps_shape(site);
}

#define GATE                                                                                     \
    "(Clip![min is 0, max is 6](u:_, ...) or Clip![min is 0, max is 6](Relu!(u:_), ...) or"      \
    " Min!(Relu!(u:_), 6) or Min!(Max!(u:_, 0), 6) or Max!(Min!(u:_, 6), 0) or Relu!(Min!(u:_, " \
    "6)))"
#define SCALED(v) "(Mul(" v ", k:const) or divide:Div(" v ", k:const))"
#define HARD_SWISH(pattern)                                          \
    {                                                                \
        pattern, "HardSwish(@x)", "became HardSwish", .check = check \
    }

static const struct ogi_rule rules[] = {
    HARD_SWISH("Mul(x:_, f:HardSigmoid!(u:_))"),
    HARD_SWISH("Mul(x:_, unit:Clip![min is 0, max is 1](u:_, ...))"),
    HARD_SWISH(SCALED("Mul!(x:_, " GATE ")")),
    HARD_SWISH("Mul(x:_, " SCALED(GATE) ")"),
    HARD_SWISH("Mul(" SCALED("x:_") ", " GATE ")"),
    {0},
};

const struct og_pass ogi_pass_fuse_hard_swish = {
    .name = "fuse-hard-swish",
    .summary = "Form HardSwish from x * relu6(x + 3) / 6 or x * HardSigmoid(x) (opset 14)",
    .flags = OG_PASS_EXACT,
    .group = "fuse",
    .rules = rules,
    .enters_functions = true,
};
