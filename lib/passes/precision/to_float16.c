/* Carries out a float16 plan: a value that is wanted in both precisions gets a twin. */
#include "passes/precision/float16_plan.h"
#include "weights/float16.h"

#include <stdio.h>

enum {
    FIRST_OPSET = 6 /* before it, Cast named its type in text */
};

typedef struct ogi_planned_value planned_value;

static const og_dtype dtypes[] = {[OGI_SINGLE] = OG_FLOAT, [OGI_HALF] = OG_FLOAT16};
static const char *const suffixes[] = {[OGI_SINGLE] = "float32", [OGI_HALF] = "float16"};

struct tally {
    size_t constants;
    size_t casts;
};

static enum ogi_precision other_than(enum ogi_precision precision)
{
    return precision == OGI_HALF ? OGI_SINGLE : OGI_HALF;
}

static void declare_half(og_graph *graph, const char *name)
{
    for (og_role role = OG_INPUT; role <= OG_VALUE_INFO; role++) {
        og_type *type = og_graph_get_declaration(graph, role, name);
        if (og_type_dtype(type) == OG_FLOAT)
            og_type_set_dtype(type, OG_FLOAT16);
    }
}

static og_status make_producer_half(og_node *node)
{
    if (og_node_is(node, "Cast"))
        return og_node_set_int(node, "to", OG_FLOAT16);
    if (!og_node_is(node, "ConstantOfShape"))
        return OG_OK;
    og_tensor *fill = og_attr_tensor(og_node_get_attr(node, "value"), 0);
    if (fill)
        return ogi_tensor_to_float16(fill);
    fill = og_attr_tensor(og_node_add_attr(node, "value", OG_ATTR_TENSOR), 0);
    if (!fill)
        return ogi_last_failure();
    return og_tensor_set(fill, OG_FLOAT16, (int64_t[]){1}, 1, &(uint16_t){0}, sizeof(uint16_t));
}

/* Right behind `leader`, or with NULL at the start. */
static void place_behind(og_graph *graph, og_node *node, og_node *leader)
{
    og_node *before = leader ? leader : og_graph_get_nth_node(graph, NULL, 0);
    if (before != node)
        og_graph_place_node(graph, node, before);
    if (leader)
        og_graph_place_node(graph, leader, node);
}

static og_status add_constant_twin(planned_value *value, const char *hint)
{
    enum ogi_precision twin = other_than(value->made);
    og_tensor *copy = og_graph_copy_initializer(value->graph, hint, value->constant);
    if (!copy)
        return ogi_last_failure();
    value->names[twin] = og_tensor_name(copy);
    return twin == OGI_HALF ? ogi_tensor_to_float16(copy) : OG_OK;
}

static void rename_at_source(const planned_value *value, const char *name)
{
    for (size_t port = 0; port < og_node_output_count(value->producer); port++)
        if (strcmp(og_node_output(value->producer, port), value->name) == 0)
            og_node_set_output(value->producer, port, name);
    if (!value->producer)
        og_tensor_set_name(og_graph_get_initializer(value->graph, value->name), name);
}

static og_status add_cast_twin(planned_value *value, const char *hint)
{
    enum ogi_precision twin = other_than(value->made);
    const char *name = og_graph_new_value_name(value->graph, hint);
    char *label = name ? ogi_format("%s_to_%s", value->name, suffixes[twin]) : NULL;
    if (!label)
        return ogi_last_failure();
    value->names[other_than(value->named)] = name;
    if (value->named == twin)
        rename_at_source(value, name);
    og_node *cast = og_graph_add_node(value->graph, label, "Cast");
    free(label);
    if (!cast)
        return ogi_last_failure();
    og_node_add_input(cast, value->names[value->made]);
    og_node_add_output(cast, value->names[twin]);
    place_behind(value->graph, cast, value->producer);
    return og_node_set_int(cast, "to", dtypes[twin]);
}

static og_status convert_value(planned_value *value, struct tally *tally)
{
    if (value->constant && value->named != OGI_EITHER)
        value->made = value->named;
    if (value->made == OGI_EITHER)
        value->made = value->wanted[OGI_HALF] && !value->wanted[OGI_SINGLE] ? OGI_HALF : OGI_SINGLE;
    if (value->named == OGI_EITHER)
        value->named = value->made;
    value->names[value->named] = value->name;

    if (value->wanted[other_than(value->made)]) {
        char *hint = ogi_format("%s_%s", value->name, suffixes[other_than(value->named)]);
        if (!hint)
            return OG_ERROR_MEMORY;
        og_status status = (value->constant ? add_constant_twin : add_cast_twin)(value, hint);
        free(hint);
        TRY(status);
        tally->casts += !value->constant;
    }
    tally->constants += value->constant && value->names[OGI_HALF];
    if (value->named == OGI_HALF)
        declare_half(value->graph, value->name);
    if (value->made != OGI_HALF)
        return OG_OK;
    return value->constant ? ogi_tensor_to_float16(value->constant)
                           : make_producer_half(value->producer);
}

static void rewire(const struct ogi_planned_read *read)
{
    const planned_value *value = read->value;
    enum ogi_precision precision = read->precision == OGI_EITHER ? value->made : read->precision;
    if (precision != value->named)
        og_node_set_input(read->node, read->port, value->names[precision]);
    /* A subgraph may declare the outer values that it uses. */
    if (value->named == OGI_HALF && og_node_graph(read->node) != value->graph)
        declare_half(og_node_graph(read->node), value->name);
}

static void point_calls_at_copies(const struct ogi_float16_plan *plan)
{
    for (size_t index = 0; index < plan->calls.count; index++)
        og_node_set_op_type(plan->calls.items[index].node,
                            og_graph_name(plan->calls.items[index].function->copy));
}

/* Where no call is left for a function, its first copy takes over the name. */
static void replace_functions(og_model *model, const struct ogi_float16_plan *plan)
{
    point_calls_at_copies(plan);
    og_model_prune_functions(model);
    for (size_t index = 0; index < plan->functions.count; index++) {
        const struct ogi_planned_function *function = plan->functions.items[index];
        const char *name = og_graph_name(function->original);
        if (!og_model_get_function(model, og_function_domain(function->copy), name,
                                   og_function_overload(function->copy)))
            og_graph_set_name(function->copy, name);
    }
    point_calls_at_copies(plan);
}

/* A body that only called other functions may now hold a Cast, and so may the main graph. */
static void import_default_domain(og_model *model, const struct ogi_float16_plan *plan)
{
    for (size_t index = 0; index < plan->functions.count && !og_model_opset(model, NULL); index++)
        og_model_set_opset(model, NULL, og_graph_opset(plan->functions.items[index]->copy, NULL));
    for (size_t index = 0; index < plan->functions.count; index++) {
        og_graph *copy = plan->functions.items[index]->copy;
        int64_t own = og_graph_opset(copy, NULL);
        og_function_set_opset(copy, NULL, own ? own : og_model_opset(model, NULL));
    }
}

static og_status convert(struct ogi_run *run, struct ogi_float16_plan *plan, struct tally *tally)
{
    TRY(ogi_float16_plan(plan, run));
    for (size_t index = 0; index < plan->values.count; index++)
        if (plan->values.items[index]->dtype == OG_FLOAT)
            TRY(convert_value(plan->values.items[index], tally));
    for (size_t index = 0; index < plan->reads.count; index++)
        rewire(&plan->reads.items[index]);
    import_default_domain(run->model, plan);
    if (plan->functions.count > 0)
        replace_functions(run->model, plan);
    return OG_OK;
}

static og_status visit_model(struct ogi_run *run)
{
    int64_t opset = og_model_opset(run->model, NULL);
    if (opset > 0 && opset < FIRST_OPSET)
        return ogi_fail(OG_ERROR_UNSUPPORTED,
                        "float16 conversion needs opset %d or later: raise it first", FIRST_OPSET);
    TRY(ogi_rewrite_begin_in(run, og_model_graph(run->model), ""));
    struct ogi_float16_plan plan = {0};
    struct tally tally = {0};
    og_status status = convert(run, &plan, &tally);
    ogi_float16_plan_free(&plan);
    ogi_rewrite_check(run, status);
    if (status == OG_OK && plan.converted_nodes == 0)
        return ogi_rewrite_abandon(run);
    char remark[96] = "";
    if (plan.untyped_nodes > 0)
        (void)snprintf(remark, sizeof remark, ", nodes left for an unknown type: %zu",
                       plan.untyped_nodes);
    return ogi_rewrite_commit(run,
                              "nodes converted: %zu, constants converted: %zu, casts added: %zu%s",
                              plan.converted_nodes, tally.constants, tally.casts, remark);
}

static const struct ogi_option options[] = {
    {"keep-nodes", OG_OPTION_NODES, "Nodes that stay in float32"},
    {"keep-ops", OG_OPTION_TEXTS, "Operators whose nodes stay in float32"},
    {0},
};

const struct og_pass ogi_pass_to_float16 = {
    .name = "to-float16",
    .summary = "Compute in float16, but for the interface and the nodes and operators to keep",
    .flags = OG_PASS_CHANGES_RESULTS,
    .group = "precision",
    .options = options,
    .visit_model = visit_model,
    .once = true,
};
