#include "passes/simplify/reshape.h"

#include "rewrite/rule.h"

/* Whether the node leaves the elements in their order, as a Transpose of unit axes does too. */
static bool only_reshapes(struct ogi_run *run, const og_node *node)
{
    if (!og_node_is(node, "Transpose"))
        return ogi_node_is_one_of(node, OP_TYPES("Reshape", "Flatten", "Squeeze", "Unsqueeze"));
    const struct ogi_fact *input = ogi_facts_input(run->facts, node, 0);
    struct ogi_ints perm;
    if (input->rank < 0 || !ogi_get_perm(run, node, &perm))
        return false;
    int64_t latest = -1;
    for (size_t i = 0; i < perm.count; i++) {
        if (ogi_dim_is(input->dims[perm.at[i]], 1))
            continue;
        if (perm.at[i] < latest)
            return false;
        latest = perm.at[i];
    }
    return true;
}

/* The axes that an Unsqueeze gives its output, or another node takes from its input, as bits. */
static bool get_unit_axes(struct ogi_run *run, const og_node *node, uint64_t *bits)
{
    const struct ogi_fact *wide = !og_node_is(node, "Unsqueeze")
                                      ? ogi_facts_input(run->facts, node, 0)
                                      : ogi_facts_output(run->facts, node, 0);
    struct ogi_ints axes;
    if (!ogi_get_ints(run, node, "axes", 1, &axes) || !axes.count ||
        !ogi_normalize_axes(axes.at, axes.count, wide->rank))
        return false;
    *bits = 0;
    for (size_t i = 0; i < axes.count; i++)
        *bits |= (uint64_t)1 << axes.at[i];
    return true;
}

/* The axes of two Squeezes, or of two Unsqueezes, as those of one. */
static bool join_axes(struct ogi_run *run, const og_node *first, const og_node *second,
                      struct ogi_ints *axes)
{
    bool squeeze = og_node_is(second, "Squeeze");
    uint64_t outer, inner;
    if (!og_node_is(first, og_node_op_type(second)) ||
        !(squeeze || og_node_is(second, "Unsqueeze")) ||
        !get_unit_axes(run, squeeze ? first : second, &outer) ||
        !get_unit_axes(run, squeeze ? second : first, &inner))
        return false;
    /* The inner axes count only those that the outer ones leave. */
    axes->count = 0;
    for (int axis = 0; axis < 64; axis++) {
        if ((outer >> axis | inner) & 1)
            axes->at[axes->count++] = axis;
        if (!(outer >> axis & 1))
            inner >>= 1;
    }
    return true;
}

/* Whether a Reshape's target means the same for an input like `other`: a 0 copies a size. */
static bool target_suits(struct ogi_run *run, const og_node *node, const struct ogi_fact *other)
{
    if (og_node_get_int(node, "allowzero", 0))
        return true;
    const struct ogi_fact *input = ogi_facts_input(run->facts, node, 0);
    size_t count;
    const ogi_dim *entries =
        ogi_fact_elements(run->facts, ogi_facts_input(run->facts, node, 1), &count);
    for (int axis = 0; entries && axis < (int)count; axis++) {
        if (ogi_dim_is(entries[axis], -1) || ogi_dim_lowest(entries[axis]) > 0 ||
            (input->rank >= 0 && axis >= input->rank))
            continue;
        if (axis >= input->rank || axis >= other->rank ||
            !ogi_dim_equal(input->dims[axis], other->dims[axis]))
            return false;
    }
    return entries != NULL;
}

static bool restores_axes(struct ogi_site *site)
{
    uint64_t dropped, added;
    return get_unit_axes(site->run, ogi_site_node(site, "reduce"), &dropped) &&
           get_unit_axes(site->run, site->node, &added) && dropped == added;
}

static bool restores_shape(struct ogi_site *site)
{
    const og_node *reduce = ogi_site_node(site, "reduce");
    const struct ogi_fact *whole = ogi_facts_input(site->run->facts, reduce, 0);
    const struct ogi_fact *result = ogi_facts_output(site->run->facts, site->node, 0);
    uint64_t dropped;
    bool restores = whole->rank >= 0 && result->rank == whole->rank &&
                    get_unit_axes(site->run, reduce, &dropped);
    for (int axis = 0; restores && axis < whole->rank; axis++)
        restores = ogi_dim_equal(result->dims[axis],
                                 dropped >> axis & 1 ? ogi_dim_of(1) : whole->dims[axis]);
    return restores;
}

static void keep_axes(struct ogi_site *site)
{
    og_node *reduce = ogi_site_node(site, "reduce");
    ogi_rewrite_touch(site->run, reduce);
    og_graph_remove_node(site->run->graph, site->node);
    ogi_set_operands(site->run, reduce, ARGS(INTEGER("keepdims", 1)));
    og_node_set_output(reduce, 0, og_node_output(site->node, 0));
    ogi_site_report(site, "%s '%s' keeps the axes that this put back", og_node_op_type(reduce),
                    og_node_label(reduce));
}

#define REDUCTION                                                                           \
    "reduce:ReduceL1|ReduceL2|ReduceLogSum|ReduceLogSumExp|ReduceMax|ReduceMean|ReduceMin|" \
    "ReduceProd|ReduceSum|ReduceSumSquare![keepdims is 0]"

static const struct ogi_rule rules[] = {
    {"Unsqueeze(" REDUCTION ", ...)", .check = restores_axes, .rewrite = keep_axes},
    {"Reshape(" REDUCTION ", _)", .check = restores_shape, .rewrite = keep_axes},
    {0},
};

static og_status visit(struct ogi_run *run, og_node *node)
{
    og_node *first = ogi_producer(node, 0, NULL);
    if (!only_reshapes(run, first) || !only_reshapes(run, node) || !ogi_has_input(first, 0))
        return OG_OK;
    const char *source = og_node_input(first, 0);
    const struct ogi_fact *from = ogi_facts_input(run->facts, first, 0);
    if (ogi_fact_same_shape(from, ogi_facts_output(run->facts, node, 0)) &&
        ogi_can_replace(node, source))
        return ogi_forward(run, node, source, "undoes the change of shape before it");

    struct ogi_ints list;
    if (join_axes(run, first, node, &list)) {
        TRY(ogi_rewrite_begin(run, node));
        og_node_set_input(node, 0, source);
        ogi_set_operands(run, node, ARGS(INTS("axes", list.at, list.count)));
    } else if (og_node_is(node, "Reshape") && target_suits(run, node, from)) {
        TRY(ogi_rewrite_begin(run, node));
        og_node_set_input(node, 0, source);
    } else if (ogi_sole_producer(node, 0, NULL) &&
               ogi_find_reshape_target(run, node, from, &list)) {
        TRY(ogi_rewrite_begin(run, node));
        const char *result = ogi_build(run, NULL, "Reshape",
                                       ARGS(VALUE(source), INTS("shape", list.at, list.count)));
        ogi_put_results(run, node, &result, 1);
    } else {
        return OG_OK;
    }
    return ogi_rewrite_commit(run, "merged with %s '%s'", og_node_op_type(first),
                              og_node_label(first));
}

const struct og_pass ogi_pass_merge_reshapes = {
    .name = "merge-reshapes",
    .summary = "Merge consecutive Reshape, Flatten, Squeeze and Unsqueeze nodes",
    .flags = OG_PASS_SIMPLIFY | OG_PASS_EXACT,
    .group = "simplify",
    .runs_by_default = true,
    .op_types = OP_TYPES("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose"),
    .rules = rules,
    .visit_node = visit,
    .enters_functions = true,
};
