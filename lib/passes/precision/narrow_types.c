/*
 * Each node is narrowed alone, with a Cast on every port. A neighbour that is narrowed later reads
 * from before those, so they remain only at the borders of a region.
 */
#include "passes/precision/narrow.h"
#include "passes/precision/port_roles.h"

#include <stdio.h>

static og_dtype narrow_dtype(og_dtype wide)
{
    return wide == OG_INT64 ? OG_INT32 : wide == OG_DOUBLE ? OG_FLOAT : OG_UNDEFINED;
}

/* A group is the ports that the schema gives one type. */
static bool is_in_group(const og_schema *schema, og_side side, size_t index, int group)
{
    const struct ogi_formal_port *port = ogi_schema_port(schema, side, index);
    return port && port->group == group;
}

/* The narrow type, if the group's inputs all have one wide type; else OG_UNDEFINED. */
static og_dtype narrow_type_of(struct ogi_run *run, const og_node *node, const og_schema *schema,
                               int group)
{
    og_dtype narrow = OG_UNDEFINED;
    for (size_t i = 0; i < og_node_input_count(node); i++) {
        if (!is_in_group(schema, OG_BEFORE, i, group) || !ogi_has_input(node, i))
            continue;
        const struct ogi_fact *fact = ogi_facts_input(run->facts, node, i);
        og_dtype dtype = narrow_dtype(fact->dtype);
        if (!ogi_port_takes(ogi_schema_port(schema, OG_BEFORE, i), dtype) ||
            (narrow && dtype != narrow))
            return OG_UNDEFINED;
        narrow = dtype;
    }
    return narrow;
}

static og_status narrow_group(struct ogi_run *run, og_node *node, const og_schema *schema,
                              int group, og_dtype dtype)
{
    og_dtype wide = dtype == OG_INT32 ? OG_INT64 : OG_DOUBLE;
    char slot[24];
    TRY(ogi_rewrite_begin(run, node));
    for (size_t i = 0; i < og_node_input_count(node); i++) {
        (void)snprintf(slot, sizeof slot, "%zu", i);
        if (is_in_group(schema, OG_BEFORE, i, group) && ogi_has_input(node, i))
            ogi_narrow_input(run, node, i, dtype, slot);
    }
    for (size_t i = 0; i < og_node_output_count(node); i++) {
        (void)snprintf(slot, sizeof slot, "%zu", i);
        if (is_in_group(schema, OG_AFTER, i, group) &&
            ogi_is_used(run->graph, og_node_output(node, i)))
            ogi_cast_output(run, node, i, wide, slot);
    }
    return ogi_rewrite_commit(run, "%s went from %s to %s", og_node_op_type(node),
                              og_dtype_name(wide), og_dtype_name(dtype));
}

/* It has no typed input, so it is narrowed for the sake of a reader that now casts its result. */
static og_status narrow_fill(struct ogi_run *run, og_node *cast)
{
    og_node *fill = ogi_sole_producer(cast, 0, "ConstantOfShape");
    og_tensor *value = og_attr_tensor(og_node_get_attr(fill, "value"), 0);
    og_dtype wide = og_tensor_dtype(value);
    og_dtype dtype = narrow_dtype(wide);
    if (!dtype || og_node_get_int(cast, "to", 0) != dtype || og_tensor_count(value) != 1)
        return OG_OK;
    struct ogi_array array = {0};
    TRY(ogi_rewrite_begin(run, fill));
    ogi_rewrite_touch(run, cast);
    ogi_rewrite_check(run, ogi_narrow_tensor(&array, value, dtype));
    if (array.payload)
        ogi_array_store(&array, value);
    ogi_array_release(&array);
    og_graph_bypass_node(run->graph, cast, 0);
    return ogi_rewrite_commit(run, "ConstantOfShape went from %s to %s", og_dtype_name(wide),
                              og_dtype_name(dtype));
}

static og_status visit(struct ogi_run *run, og_node *node)
{
    if (og_node_is(node, "Cast"))
        return narrow_fill(run, node);
    const og_schema *schema = og_node_schema(node);
    /* The first two compute nothing, and runtimes have OneHot for few mixtures of types. */
    if (!og_node_is(node, og_node_op_type(node)) || !og_schema_is_standard(schema) ||
        !ogi_can_change_width(schema) || ogi_first_subgraph(node) ||
        ogi_node_is_one_of(node, OP_TYPES("Identity", "CastLike", "OneHot")))
        return OG_OK;
    for (size_t i = 0; i < schema->port_count[OG_BEFORE]; i++) {
        int group = ogi_schema_port(schema, OG_BEFORE, i)->group;
        og_dtype dtype = group ? narrow_type_of(run, node, schema, group) : OG_UNDEFINED;
        if (dtype && !ogi_is_unused(node))
            TRY(narrow_group(run, node, schema, group, dtype));
    }
    return OG_OK;
}

const struct og_pass ogi_pass_narrow_types = {
    .name = "narrow-types",
    .summary = "Compute in int32 and float instead of int64 and double, keeping the interface",
    .flags = OG_PASS_CHANGES_RESULTS,
    .group = "precision",
    .visit_node = visit,
};
