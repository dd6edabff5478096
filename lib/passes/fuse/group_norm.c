/* A group norm is exported as a Reshape to [batch, groups, ...], a norm of the rest, and a Reshape.
 */
#include "passes/fuse/norm.h"
#include "passes/simplify/reshape.h"

enum {
    FIRST_OPSET = 21 /* that of opset 18 has a scale for each group, and is withdrawn */
};

/* Label the input `whole`; with a `target`, if it must first get the shape of the result. */
static bool find_input(struct ogi_site *site, const char *grouped, const og_node *ungroup)
{
    struct ogi_run *run = site->run;
    ogi_site_bind(site, "whole", VALUE(grouped));
    ogi_site_extend(site, grouped, "Reshape(whole:_, _)");
    const struct ogi_fact *whole = ogi_site_fact(site, "whole");
    struct ogi_ints target;
    if (ogi_fact_same_shape(whole, ogi_facts_output(run->facts, ungroup, 0)))
        return true;
    if (!ogi_find_reshape_target(run, ungroup, whole, &target))
        return ogi_site_decline(site, "its result may have another shape than its input");
    ogi_site_bind(site, "target", INTS(NULL, target.at, target.count));
    return true;
}

/* Go on from a norm of each group, which `ungroup` reads. */
static bool check_groups(struct ogi_site *site, struct ogi_norm *norm, og_node *ungroup)
{
    const struct ogi_fact *grouped = ogi_facts_input(site->run->facts, ungroup, 0);
    const struct ogi_fact *result = ogi_facts_output(site->run->facts, ungroup, 0);
    if (grouped->rank < 3 || result->rank < 2 || !ogi_dim_equal(grouped->dims[0], result->dims[0]))
        return ogi_site_decline(site, "its Reshape is not known to keep the batch");
    ogi_dim groups = grouped->dims[1], channels = result->dims[1];
    if (!ogi_dim_is_number(groups) || !ogi_dim_is_number(channels) || groups.number < 1 ||
        channels.number % groups.number)
        return ogi_site_decline(site, "its channels are not known to make whole groups");
    ogi_site_bind(site, "groups", INTEGER(NULL, groups.number));
    ogi_site_bind(site, "epsilon", REAL(NULL, norm->epsilon));
    norm->last = ungroup;
    norm->axis_count = result->rank - 1;
    for (int i = 0; i < norm->axis_count; i++)
        norm->sizes[i] = i ? 1 : channels.number;
    return find_input(site, norm->input, ungroup) && ogi_norm_take_weights(site, norm, true);
}

static bool check_instances(struct ogi_site *site)
{
    const og_node *instances = ogi_site_node(site, "norm");
    struct ogi_norm *norm = site->state = ogi_site_allocate(site, sizeof *norm);
    if (!norm || !ogi_producer(site->node, 0, "InstanceNormalization"))
        return false;
    norm->input = og_node_input(instances, 0);
    norm->dtype = ogi_site_fact(site, "norm")->dtype;
    norm->epsilon = og_node_get_float(instances, "epsilon", 1e-5f);
    return check_groups(site, norm, site->node);
}

/* A norm of the last axis of [batch, tokens, width] is a layer norm, whatever follows it. */
static bool check_formula(struct ogi_site *site)
{
    struct ogi_norm *norm = ogi_read_norm(site);
    og_node *ungroup = norm ? ogi_sole_reader(norm->last, "Reshape") : NULL;
    return ungroup && norm->is_centred && !norm->scale && !norm->obstacle &&
           ogi_facts_input(site->run->facts, ungroup, 0)->rank == norm->axis_count + 2 &&
           ogi_site_extend(site, norm->input, "Reshape(x:_, _)") &&
           ogi_fact_same_shape(ogi_site_fact(site, "x"),
                               ogi_facts_output(site->run->facts, ungroup, 0)) &&
           check_groups(site, norm, ungroup);
}

static void rewrite(struct ogi_site *site)
{
    struct ogi_run *run = site->run;
    const struct ogi_norm *norm = site->state;
    if (ogi_node_opset(site->node) < FIRST_OPSET) {
        ogi_refuse(run, FIRST_OPSET, "GroupNormalization needs opset %d", FIRST_OPSET);
        return;
    }
    run->before = norm->last;
    if (ogi_site_operand(site, "target").ints)
        ogi_site_bind(site, "whole", VALUE(ogi_site_build(site, "Reshape(@whole, @target)")));
    const char *scale = ogi_norm_weight(run, norm, norm->scale, 1, norm->sizes, 1);
    const char *bias = ogi_norm_weight(run, norm, norm->bias, 0, norm->sizes, 1);
    ogi_site_bind(site, "scale", VALUE(scale));
    ogi_site_bind(site, "bias", VALUE(bias));
    const char *result = ogi_site_build(
        site, "GroupNormalization[num_groups=@groups, epsilon=@epsilon](@whole, @scale, @bias)");
    ogi_put_results(run, norm->last, &result, 1);
}

static const struct ogi_rule rules[] = {
    {"Reshape(norm:InstanceNormalization!(_, 1, 0), _)", NULL, "became GroupNormalization",
     check_instances, rewrite},
    OGI_NORM_RULES("became GroupNormalization", check_formula, rewrite),
    {0},
};

const struct og_pass ogi_pass_fuse_group_norm = {
    .name = "fuse-group-norm",
    .summary = "Form GroupNormalization from a norm between two Reshapes (opset 21)",
    .flags = OG_PASS_EXACT,
    .group = "fuse",
    .rules = rules,
    .enters_functions = true,
};
