#include "rewrite/rule.h"

static bool compose(struct ogi_site *site)
{
    const og_node *first = ogi_site_node(site, "first");
    struct ogi_ints inner, *perm = site->state = ogi_site_allocate(site, sizeof *perm);
    if (!perm || !ogi_get_perm(site->run, first, &inner) ||
        !ogi_get_perm(site->run, site->node, perm) || inner.count != perm->count)
        return ogi_site_decline(site, "the order of the axes is not known");
    for (size_t i = 0; i < perm->count; i++)
        perm->at[i] = inner.at[perm->at[i]];
    return true;
}

static bool cancels(struct ogi_site *site)
{
    return compose(site) && ogi_ints_count_up(site->state) &&
           ogi_can_replace(site->node, ogi_site_value(site, "x"));
}

static void merge(struct ogi_site *site)
{
    const struct ogi_ints *perm = site->state;
    og_node_set_input(site->node, 0, ogi_site_value(site, "x"));
    if (perm->count)
        ogi_set_operands(site->run, site->node, ARGS(INTS("perm", perm->at, perm->count)));
    ogi_site_report(site, "merged with Transpose '%s'",
                    og_node_label(ogi_site_node(site, "first")));
}

static const struct ogi_rule rules[] = {
    {"Transpose(first:Transpose(x:_))", "@x", "Transpose undoes the one before it",
     .check = cancels},
    {"Transpose(first:Transpose(x:_))", .check = compose, .rewrite = merge},
    {0},
};

const struct og_pass ogi_pass_merge_transposes = {
    .name = "merge-transposes",
    .summary = "Merge consecutive Transpose nodes",
    .flags = OG_PASS_SIMPLIFY | OG_PASS_EXACT,
    .group = "simplify",
    .runs_by_default = true,
    .rules = rules,
    .enters_functions = true,
};
