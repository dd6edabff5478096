/* Whether one node computes in half precision, and what that asks of its ports and subgraphs. */
#include "passes/precision/planner.h"

#include "passes/precision/port_roles.h"

typedef struct ogi_planned_value planned_value;

struct port {
    enum ogi_port_role role;
    planned_value *value; /* NULL if it is omitted */
};

static size_t port_count(const og_node *node)
{
    return og_node_input_count(node) + og_node_output_count(node);
}

/* The inputs, then the outputs. */
static struct port port_at(const struct ogi_half_scope *scope, const og_node *node,
                           const struct ogi_port_roles *ports, size_t index)
{
    bool is_output = index >= og_node_input_count(node);
    if (is_output)
        index -= og_node_input_count(node);
    const char *name = is_output ? og_node_output(node, index) : og_node_input(node, index);
    return (struct port){ogi_port_role(ports, is_output ? OG_AFTER : OG_BEFORE, index),
                         ogi_find_planned(scope, name)};
}

/*
 * Give all tied ports the type that one is known to have, and return it. That carries types into
 * functions, and past an operator that inference does not know.
 */
static og_dtype spread_tied_type(const struct ogi_half_scope *scope, const og_node *node,
                                 const struct ogi_port_roles *ports)
{
    og_dtype tied = OG_UNDEFINED;
    for (size_t index = 0; index < port_count(node) && tied == OG_UNDEFINED; index++) {
        struct port port = port_at(scope, node, ports, index);
        if (port.value && port.role == OGI_PORT_TIED)
            tied = port.value->dtype;
    }
    for (size_t index = 0; index < port_count(node); index++) {
        struct port port = port_at(scope, node, ports, index);
        if (port.value && port.role == OGI_PORT_TIED && port.value->dtype == OG_UNDEFINED)
            port.value->dtype = tied;
    }
    return tied;
}

static bool takes_half(struct port port)
{
    return port.value && (port.role == OGI_PORT_TIED || port.role == OGI_PORT_FREE);
}

static bool has_typed_ends(struct ogi_half_planner *planner, og_graph *graph)
{
    for (og_role role = OG_INPUT; role <= OG_OUTPUT; role++)
        for (size_t index = 0; index < og_graph_declaration_count(graph, role); index++)
            if (ogi_tensor_dtype_of(planner->facts, graph,
                                    og_type_name(og_graph_declaration(graph, role, index))) ==
                OG_UNDEFINED)
                return false;
    return true;
}

/* A port of unknown type might be float32, and would then no longer fit the others. */
static bool is_typed(struct ogi_half_planner *planner, const struct ogi_half_scope *scope,
                     const og_node *node, const struct ogi_port_roles *ports)
{
    for (size_t index = 0; index < port_count(node); index++) {
        struct port port = port_at(scope, node, ports, index);
        if (takes_half(port) && port.value->dtype == OG_UNDEFINED)
            return false;
    }
    FOR_EACH_SUBGRAPH (subgraph, node)
        if (!has_typed_ends(planner, subgraph))
            return false;
    return true;
}

/* Float16 has no odd numbers past 2048, so sizes, scales and positions must not pass through it. */
static bool is_bookkeeping(const struct ogi_half_scope *scope, const og_node *node)
{
    if (og_node_is(node, "Shape") || og_node_is(node, "Size"))
        return true;
    if (og_node_is(node, "ConstantOfShape") || og_node_is(node, "Expand") ||
        og_node_is(node, "Tile") || ogi_first_subgraph(node))
        return false;
    for (size_t index = 0; index < og_node_input_count(node); index++) {
        const planned_value *value = ogi_find_planned(scope, og_node_input(node, index));
        if (value && !value->is_bookkeeping)
            return false;
    }
    return og_node_input_count(node) > 0;
}

static bool has_literal(const og_node *node, const char *name)
{
    const og_attr *attr = og_node_get_attr(node, name);
    return !attr || !*og_attr_reference(attr);
}

static bool is_float(const planned_value *value)
{
    return value && value->dtype == OG_FLOAT;
}

/* As with the standard's, a rounded scale would move every value. */
static bool is_runtime_quantizer(const og_schema *schema)
{
    for (og_side side = OG_BEFORE; side <= OG_AFTER && !og_schema_is_standard(schema); side++) {
        const struct ogi_formal_port *port = ogi_schema_port(schema, side, 0);
        if ((ogi_port_takes(port, OG_INT8) || ogi_port_takes(port, OG_UINT8)) &&
            !ogi_port_takes(port, OG_FLOAT))
            return true;
    }
    return false;
}

static struct ogi_port_roles ports_of(const struct ogi_half_scope *scope, const og_node *node,
                                      og_dtype dtype)
{
    if (og_node_is(node, "Cast") && has_literal(node, "to")) {
        bool does_nothing = is_float(ogi_find_planned(scope, og_node_input(node, 0))) &&
                            og_node_get_int(node, "to", 0) == OG_FLOAT;
        return does_nothing ? ogi_port_roles(og_schema_find(NULL, "Identity", 13), dtype)
                            : (struct ogi_port_roles){.ignores_input_type = true};
    }
    /* ONNX Runtime cannot accumulate these in float16. */
    if ((og_node_is(node, "ScatterElements") || og_node_is(node, "ScatterND")) &&
        (!has_literal(node, "reduction") ||
         strcmp(og_node_get_string(node, "reduction", "none"), "none") != 0))
        return (struct ogi_port_roles){0};
    const og_schema *schema = og_node_function(node) ? NULL : og_node_schema(node);
    return ogi_port_roles(schema && !is_runtime_quantizer(schema) ? schema : NULL, dtype);
}

/* Whether an attribute alone decides the type of its output. */
static bool makes_either(const og_node *node, const struct ogi_port_roles *ports, og_dtype dtype)
{
    return (og_node_is(node, "Cast") && ports->ignores_input_type) ||
           (og_node_is(node, "ConstantOfShape") && has_literal(node, "value") &&
            ogi_port_takes(ogi_schema_port(og_node_schema(node), OG_AFTER, 0), dtype));
}

/* The first opset at which the node could go over to the narrow type; 0 if there is none. */
static int64_t opset_with_half(const og_node *node, og_dtype dtype)
{
    const og_schema *schema = og_node_is(node, og_node_op_type(node)) ? og_node_schema(node) : NULL;
    while (schema && (schema = ogi_schema_next(schema))) {
        struct ogi_port_roles roles = ogi_port_roles(schema, dtype);
        if (roles.tied_group || roles.has_free_ports)
            return schema->since;
    }
    return 0;
}

/* Hazards */

/* What is known of the node's outputs before it is judged. */
static og_status inherit(const struct ogi_half_scope *scope, og_node *node,
                         struct ogi_magnitude *result)
{
    const og_tensor *fill = og_attr_tensor(og_node_get_attr(node, "value"), 0);
    if (og_node_is(node, "ConstantOfShape") && fill && has_literal(node, "value"))
        return ogi_measure_constant(result, fill, 1);
    bool has_no_data =
        og_node_is(node, "ConstantOfShape") || ogi_node_has_trait(node, OGI_IGNORES_DATA);
    size_t count = og_node_is(node, "CastLike") ? 1 : og_node_input_count(node), floats = 0;
    *result = (struct ogi_magnitude){.is_fixed = !ogi_first_subgraph(node) &&
                                                 !ogi_node_has_trait(node, OGI_RANDOM)};
    for (size_t index = 0; index < count && !has_no_data; index++) {
        const planned_value *value = ogi_find_planned(scope, og_node_input(node, index));
        result->is_fixed &= !value || value->magnitude.is_fixed;
        floats += is_float(value);
    }
    const planned_value *first = ogi_find_planned(scope, og_node_input(node, 0));
    if (result->is_fixed && floats == 1 && is_float(first) &&
        (ogi_node_has_trait(node, OGI_MOVES) ||
         ogi_node_is_one_of(node, OP_TYPES("Cast", "CastLike")))) {
        result->extent = first->magnitude.extent;
        result->count = first->magnitude.count;
    }
    return OG_OK;
}

static og_status judge(struct ogi_half_planner *planner, const struct ogi_half_scope *scope,
                       og_node *node, struct ogi_verdict *verdict)
{
    size_t count = og_node_input_count(node);
    const struct ogi_magnitude **inputs = ogi_calloc(count + 1, sizeof(void *));
    if (!inputs)
        return OG_ERROR_MEMORY;
    bool has_floats = is_float(ogi_find_planned(scope, og_node_output(node, 0)));
    for (size_t index = 0; index < count; index++) {
        const planned_value *value = ogi_find_planned(scope, og_node_input(node, index));
        inputs[index] = is_float(value) && !(index == 1 && og_node_is(node, "CastLike"))
                            ? &value->magnitude
                            : NULL;
        has_floats |= inputs[index] != NULL;
    }
    struct ogi_judge judge = {scope->outlooks, planner->facts, planner->plan->dtype};
    if (has_floats && !planner->plan->converts_all && !ogi_node_has_trait(node, OGI_IGNORES_DATA))
        *verdict = ogi_judge_node(&judge, node, inputs);
    free((void *)inputs);
    return OG_OK;
}

/* Subgraphs */

/* What an If gives must stay in float32 if one branch needs that. */
static void judge_branch(planned_value *const *outputs, size_t count, og_dtype dtype,
                         struct ogi_verdict *verdict)
{
    for (size_t index = 0; index < count; index++) {
        const planned_value *value = outputs[index];
        if (!is_float(value) || verdict->range == OGI_HUGE)
            continue;
        if (ogi_is_clamped(value->magnitude.extent, dtype))
            *verdict = (struct ogi_verdict){OGI_HAZARD_CONSTANT, OGI_HUGE, value->name};
        else if (value->magnitude.range != OGI_ORDINARY && value->magnitude.range != OGI_DERIVED)
            *verdict = (struct ogi_verdict){value->magnitude.hazard, value->magnitude.range, NULL};
    }
}

static og_status plan_subgraphs(struct ogi_half_planner *planner,
                                const struct ogi_half_scope *scope, og_node *node, bool is_kept,
                                bool converts, struct ogi_verdict *verdict)
{
    VECTOR(planned_value *) ends = {0};
    og_status status = OG_OK;
    bool is_hazard = verdict->hazard;
    FOR_EACH_SUBGRAPH (subgraph, node) {
        struct ogi_half_scope inner = {.graph = subgraph,
                                       .outer = scope,
                                       .outlooks = scope->outlooks,
                                       .is_kept = is_kept || is_hazard,
                                       .settings = scope->settings};
        if (status == OG_OK)
            status =
                ogi_plan_sources(planner, &inner, converts && !is_hazard ? OGI_HALF : OGI_SINGLE);
        if (status == OG_OK)
            status = ogi_plan_nodes(planner, &inner);
        for (size_t i = 0; status == OG_OK && i < og_graph_declaration_count(subgraph, OG_OUTPUT);
             i++)
            status = VECTOR_PUSH(ends, ogi_find_planned(&inner, og_type_name(og_graph_declaration(
                                                                    subgraph, OG_OUTPUT, i))));
        ogi_map_free(&inner.values);
    }
    if (og_node_is(node, "If") && !planner->plan->converts_all)
        judge_branch(ends.items, ends.count, planner->plan->dtype, verdict);
    for (size_t i = 0; i < ends.count; i++)
        ogi_plan_output(ends.items[i], converts && !verdict->hazard ? OGI_HALF : OGI_SINGLE);
    free((void *)ends.items);
    return status;
}

/* The node */

static og_status plan_ports(struct ogi_half_planner *planner, const struct ogi_half_scope *scope,
                            og_node *node, const struct ogi_port_roles *ports, bool converts,
                            bool is_kept)
{
    for (size_t index = 0; index < port_count(node); index++) {
        struct port port = port_at(scope, node, ports, index);
        enum ogi_precision precision = converts && takes_half(port) ? OGI_HALF : OGI_SINGLE;
        if (index < og_node_input_count(node)) {
            bool is_indifferent = port.role == OGI_PORT_ANY && !is_kept;
            TRY(ogi_plan_read(planner, scope, node, index,
                              is_indifferent ? OGI_EITHER : precision));
        } else if (port.value) {
            /* If its type comes out only later, its first readers will have gone unrecorded. */
            bool is_open =
                !is_kept && is_float(port.value) && makes_either(node, ports, planner->plan->dtype);
            port.value->made = is_open ? OGI_EITHER : precision;
        }
    }
    return OG_OK;
}

og_status ogi_plan_operator(struct ogi_half_planner *planner, struct ogi_half_scope *scope,
                            og_node *node, bool is_kept)
{
    struct ogi_half_plan *plan = planner->plan;
    struct ogi_port_roles roles = ports_of(scope, node, plan->dtype);
    og_dtype tied = spread_tied_type(scope, node, &roles);
    bool bookkeeping = is_bookkeeping(scope, node), is_free = !is_kept && !bookkeeping;
    bool may_convert = is_free && (roles.tied_group ? tied == OG_FLOAT || tied == OG_UNDEFINED
                                                    : roles.has_free_ports);
    bool converts = may_convert && is_typed(planner, scope, node, &roles);
    plan->untyped_nodes += may_convert && !converts;

    struct ogi_verdict verdict = {0};
    struct ogi_magnitude magnitude;
    TRY(inherit(scope, node, &magnitude));
    TRY(judge(planner, scope, node, &verdict));
    TRY(plan_subgraphs(planner, scope, node, is_kept, converts, &verdict));
    if (verdict.hazard && converts)
        TRY(VECTOR_PUSH(plan->kept, (struct ogi_fragile_node){node, verdict}));
    converts &= !verdict.hazard;
    plan->converted_nodes += converts && tied == OG_FLOAT;
    TRY(plan_ports(planner, scope, node, &roles, converts, is_kept || verdict.hazard));

    magnitude.range = (uint8_t)verdict.range;
    magnitude.hazard = (uint8_t)(verdict.range ? verdict.hazard : OGI_NO_HAZARD);
    for (size_t index = 0; index < og_node_output_count(node); index++) {
        planned_value *value = ogi_find_planned(scope, og_node_output(node, index));
        if (value) {
            value->is_bookkeeping = bookkeeping;
            value->magnitude = magnitude;
        }
    }
    bool lacks_type = !roles.tied_group && !roles.has_free_ports && !roles.ignores_input_type;
    bool has_floats = is_float(ogi_find_planned(scope, og_node_input(node, 0))) ||
                      is_float(ogi_find_planned(scope, og_node_output(node, 0)));
    int64_t opset = is_free && !verdict.hazard && lacks_type && has_floats
                        ? opset_with_half(node, plan->dtype)
                        : 0;
    plan->helpful_opset = opset > plan->helpful_opset ? opset : plan->helpful_opset;
    return OG_OK;
}
