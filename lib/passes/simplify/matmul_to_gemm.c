#include "rewrite/rule.h"

/* Gemm broadcasts its addend to the product, never the other way. */
static bool addend_fits(struct ogi_site *site)
{
    const struct ogi_fact *product = ogi_site_fact(site, "product");
    const struct ogi_fact *addend = ogi_site_fact(site, "c");
    bool fits = addend->rank >= 0 && addend->rank <= 2 && product->rank == 2;
    for (int back = 1; fits && back <= addend->rank; back++) {
        ogi_dim dim = addend->dims[addend->rank - back];
        fits = ogi_dim_is(dim, 1) || ogi_dim_equal(dim, product->dims[2 - back]);
    }
    if (!fits)
        return ogi_site_decline(site, "its addend may be larger than the product");
    ogi_site_report(site, "Add and MatMul '%s' became a Gemm",
                    og_node_label(ogi_site_node(site, "product")));
    return ogi_producer(site->node, 0, NULL) != ogi_producer(site->node, 1, NULL);
}

static void take_in_transpose(struct ogi_site *site)
{
    bool is_second = ogi_site_value(site, "b");
    const char *flag = is_second ? "transB" : "transA";
    og_node_set_input(site->node, is_second, ogi_site_value(site, is_second ? "b" : "a"));
    ogi_set_operands(site->run, site->node,
                     ARGS(INTEGER(flag, !og_node_get_int(site->node, flag, 0))));
    ogi_site_report(site, "took in Transpose '%s'", og_node_label(ogi_site_node(site, "t")));
}

#define MATRIX "_[#rank is 2, #type is 'float'|'double'|'float16']"

static const struct ogi_rule rules[] = {
    {"Add[#opset >= 7](product:MatMul!(a:" MATRIX ", b:" MATRIX "), c:_)", "Gemm(@a, @b, @c)",
     .check = addend_fits},
    {"Gemm(t:Transpose[perm is [1, 0]](a:_), ...)", .rewrite = take_in_transpose},
    {"Gemm(_, t:Transpose[perm is [1, 0]](b:_), ...)", .rewrite = take_in_transpose},
    {0},
};

const struct og_pass ogi_pass_matmul_to_gemm = {
    .name = "matmul-to-gemm",
    .summary = "Turn a MatMul of matrices and an Add into a Gemm, which takes in Transposes too",
    .flags = OG_PASS_SIMPLIFY | OG_PASS_EXACT,
    .group = "simplify",
    .runs_by_default = true,
    .rules = rules,
    .enters_functions = true,
};
