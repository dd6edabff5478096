#include "rewrite/rule.h"

/* What the Pad puts before each axis, then after each; false unless it only adds. */
static bool get_pads(struct ogi_run *run, const og_node *pad, struct ogi_ints *pads)
{
    struct ogi_ints given, axes;
    if (!ogi_get_ints(run, pad, "pads", 1, &given) || !ogi_get_ints(run, pad, NULL, 3, &axes))
        return false;
    size_t count = given.count / 2;
    int rank = axes.count ? ogi_facts_input(run->facts, pad, 0)->rank : (int)count;
    if (rank < 3 || given.count % 2 || (axes.count && axes.count != count) ||
        !ogi_normalize_axes(axes.at, axes.count, rank))
        return false;
    *pads = (struct ogi_ints){.count = 2 * (size_t)rank};
    for (size_t i = 0; i < given.count; i++) {
        size_t axis = axes.count ? (size_t)axes.at[i % count] : i % count;
        pads->at[i / count * (size_t)rank + axis] = given.at[i];
        if (given.at[i] < 0 || given.at[i] > INT32_MAX || (axis < 2 && given.at[i]))
            return false;
    }
    return true;
}

static bool add_pads(struct ogi_site *site)
{
    const og_node *pad = ogi_site_node(site, "pad");
    struct ogi_ints added, own;
    bool with_zeros = og_node_get_float(pad, "value", 0) == 0;
    if (ogi_has_input(pad, 2))
        ogi_site_check(site, ogi_is_filled_with(og_node_constant(pad, 2), 0, &with_zeros));
    if (!with_zeros || !ogi_producer(site->node, 0, "Pad") || !get_pads(site->run, pad, &added))
        return ogi_site_decline(site, "its Pad is not known to add zeros around the image");
    size_t rank = added.count / 2, spatial = rank - 2;
    if (!ogi_get_ints(site->run, site->node, "pads", SIZE_MAX, &own) ||
        (own.count && own.count != 2 * spatial))
        return false;
    for (size_t i = 0; i < 2 * spatial; i++) {
        if (__builtin_add_overflow(own.count ? own.at[i] : 0,
                                   added.at[i / spatial * rank + 2 + i % spatial], &own.at[i]))
            return false;
    }
    ogi_site_bind(site, "pads", INTS(NULL, own.at, 2 * spatial));
    ogi_site_report(site, "took in Pad '%s'", og_node_label(pad));
    return true;
}

static const struct ogi_rule rules[] = {
    {"conv:Conv[auto_pad is 'NOTSET'|'VALID'](pad:Pad[mode is 'constant'](x:_, ...), w:_, b:_?)",
     "Conv[@conv, auto_pad=none, pads=@pads](@x, @w, @b)", .check = add_pads},
    {0},
};

const struct og_pass ogi_pass_fuse_pad_conv = {
    .name = "fuse-pad-conv",
    .summary = "Fold a Pad with zeros into the Conv after it",
    .flags = OG_PASS_SIMPLIFY | OG_PASS_EXACT,
    .group = "simplify",
    .runs_by_default = true,
    .rules = rules,
    .enters_functions = true,
};
