/* A function's body suits many types, so a call gets a copy that is planned for its inputs. */
#include "passes/precision/planner.h"

#include <math.h>

typedef struct ogi_planned_value planned_value;

/* All that a body's plan depends on, of one input or attribute. It is hashed, so it has no padding.
 */
struct argument {
    struct ogi_magnitude magnitude;
    og_dtype dtype;
    uint32_t is_bookkeeping;
};

static og_graph *copy_function(struct ogi_half_planner *planner, og_graph *original)
{
    const char *domain = og_function_domain(original);
    const char *overload = og_function_overload(original);
    char *name = NULL;
    size_t number = planner->plan->functions.count;
    do {
        free(name);
        name = ogi_format("%s_%s_%zu", og_graph_name(original), og_dtype_name(planner->plan->dtype),
                          number++);
    } while (name && og_model_get_function(planner->run->model, domain, name, overload));
    /* A model cannot hold two functions of one name, so the copy is renamed elsewhere. */
    og_model *elsewhere = name ? og_model_new(0) : NULL;
    og_graph *copy = elsewhere ? og_model_copy_function(elsewhere, original) : NULL;
    if (copy && og_graph_set_name(copy, name) == OG_OK)
        copy = og_model_copy_function(planner->run->model, copy);
    else
        copy = NULL;
    og_model_free(elsewhere);
    free(name);
    return copy;
}

/* Inputs arrive in half unless the body needs more, and outputs leave as they are made. */
static og_status plan_body(struct ogi_half_planner *planner, struct ogi_planned_function *function,
                           struct ogi_half_scope *body, const struct argument *arguments)
{
    TRY(ogi_facts_infer_function(planner->facts, body->graph));
    TRY(ogi_plan_sources(planner, body, OGI_EITHER));
    function->inputs = ogi_planned_ends(planner, body, OG_INPUT);
    if (!function->inputs)
        return OG_ERROR_MEMORY;
    for (size_t index = 0; function->inputs[index]; index++) {
        function->inputs[index]->dtype = arguments[index].dtype;
        function->inputs[index]->magnitude = arguments[index].magnitude;
        function->inputs[index]->is_bookkeeping = arguments[index].is_bookkeeping;
        function->inputs[index]->wanted[OGI_SINGLE] = function->inputs[index]->dtype != OG_FLOAT;
    }
    TRY(ogi_plan_nodes(planner, body));
    for (planned_value **input = function->inputs; *input; input++)
        (*input)->made = (*input)->named = (*input)->wanted[OGI_SINGLE] ? OGI_SINGLE : OGI_HALF;
    function->outputs = ogi_planned_ends(planner, body, OG_OUTPUT);
    if (!function->outputs)
        return OG_ERROR_MEMORY;
    for (size_t index = 0; index < og_graph_declaration_count(body->graph, OG_OUTPUT); index++) {
        planned_value *output = function->outputs[index];
        if (!output)
            continue;
        bool is_exact = output->is_bookkeeping ||
                        ogi_is_clamped(output->magnitude.extent, planner->plan->dtype);
        ogi_plan_output(output, output->made != OGI_EITHER ? output->made
                                : is_exact                 ? OGI_SINGLE
                                                           : OGI_HALF);
    }
    return OG_OK;
}

/* Calls with different weights share a copy, as long as those fit. */
static struct argument argument_of(const planned_value *value, og_dtype half)
{
    if (!value || !og_dtype_name(value->dtype))
        return (struct argument){0};
    struct argument argument = {value->magnitude, value->dtype, value->is_bookkeeping};
    bool is_small = value->magnitude.count <= OGI_MAX_FOLLOWED;
    if (!(is_small ? ogi_may_not_fit : ogi_is_clamped)(value->magnitude.extent, half)) {
        argument.magnitude.count = 0;
        argument.magnitude.extent = (struct ogi_extent){0};
    }
    return argument;
}

const struct ogi_magnitude *ogi_setting_of(const struct ogi_half_scope *scope, const og_attr *attr)
{
    const union ogi_word *word = scope->settings && attr && *og_attr_reference(attr)
                                     ? ogi_map_find_text(scope->settings, og_attr_reference(attr))
                                     : NULL;
    return word ? word->pointer : NULL;
}

static og_status measure_attr(struct ogi_magnitude *magnitude, const og_attr *attr)
{
    if (og_attr_get_kind(attr) == OG_ATTR_TENSOR)
        return ogi_measure_constant(magnitude, og_attr_tensor(attr, 0), 1);
    size_t count = 0;
    const float *numbers = og_attr_floats(attr, &count);
    *magnitude = (struct ogi_magnitude){.is_fixed = true, .count = count};
    struct ogi_extent *extent = &magnitude->extent;
    for (size_t i = 0; i < count; i++) {
        float size = fabsf(numbers[i]);
        if (!isfinite(size) || size == 0)
            continue;
        extent->smallest = extent->largest > 0 ? fminf(extent->smallest, size) : size;
        extent->largest = fmaxf(extent->largest, size);
        extent->lowest = fminf(extent->lowest, numbers[i]);
    }
    return OG_OK;
}

/* A Constant of the body may take its value from the call, as the epsilon of a norm does. */
static og_status read_settings(const struct ogi_half_scope *scope, const og_node *call,
                               og_dtype half, struct argument *settings)
{
    const og_graph *function = og_node_function(call);
    for (size_t index = 0; index < og_function_attr_count(function); index++) {
        const og_attr *fallback = og_function_attr(function, index);
        const og_attr *given = og_node_get_attr(call, og_attr_name(fallback));
        const struct ogi_magnitude *handed_on = ogi_setting_of(scope, given);
        planned_value value = {.dtype = OG_FLOAT};
        if (handed_on && handed_on->count)
            value.magnitude = *handed_on;
        else
            TRY(measure_attr(&value.magnitude, given && !handed_on ? given : fallback));
        settings[index] = argument_of(&value, half);
    }
    return OG_OK;
}

static og_status name_settings(struct ogi_map *names, const og_graph *function,
                               struct argument *settings)
{
    for (size_t index = 0; index < og_function_attr_count(function); index++) {
        union ogi_word *word =
            ogi_map_put_text(names, og_attr_name(og_function_attr(function, index)));
        if (!word)
            return OG_ERROR_MEMORY;
        word->pointer = &settings[index].magnitude;
    }
    return OG_OK;
}

static og_status specialize(struct ogi_half_planner *planner, const struct ogi_half_scope *scope,
                            const og_node *call, struct ogi_planned_function **result)
{
    og_graph *original = og_node_function(call);
    size_t inputs = og_graph_declaration_count(original, OG_INPUT);
    size_t count = inputs + og_function_attr_count(original);
    size_t size = count * sizeof(struct argument) + sizeof(og_graph *);
    struct argument *arguments = ogi_arena_alloc(&planner->plan->arena, size);
    if (!arguments)
        return OG_ERROR_MEMORY;
    for (size_t index = 0; index < inputs; index++)
        arguments[index] =
            argument_of(ogi_find_planned(scope, og_node_input(call, index)), planner->plan->dtype);
    TRY(read_settings(scope, call, planner->plan->dtype, arguments + inputs));
    memcpy(arguments + count, (const void *)&original, sizeof(og_graph *));
    union ogi_word *word = ogi_map_put(&planner->functions, arguments, size);
    if (!word)
        return OG_ERROR_MEMORY;
    struct ogi_planned_function *function = *result = word->pointer;
    if (function && !function->outputs)
        return ogi_fail(OG_ERROR_GRAPH, "function '%s' calls itself", og_graph_name(original));
    if (function)
        return OG_OK;

    function = *result = word->pointer = ogi_arena_alloc(&planner->plan->arena, sizeof *function);
    if (!function)
        return OG_ERROR_MEMORY;
    function->original = original;
    function->copy = copy_function(planner, original);
    if (!function->copy)
        return ogi_last_failure();
    TRY(og_graph_sort(function->copy));
    struct ogi_map outlooks = {0}, settings = {0};
    struct ogi_half_scope body = {
        .graph = function->copy, .outlooks = &outlooks, .settings = &settings};
    og_status status = ogi_look_ahead(&outlooks, body.graph);
    if (status == OG_OK)
        status = name_settings(&settings, original, arguments + inputs);
    if (status == OG_OK)
        status = plan_body(planner, function, &body, arguments);
    ogi_map_free(&outlooks);
    ogi_map_free(&settings);
    ogi_map_free(&body.values);
    return status == OG_OK ? VECTOR_PUSH(planner->plan->functions, function) : status;
}

og_status ogi_plan_call(struct ogi_half_planner *planner, struct ogi_half_scope *scope,
                        og_node *node)
{
    struct ogi_planned_function *function = NULL;
    TRY(specialize(planner, scope, node, &function));
    TRY(VECTOR_PUSH(planner->plan->calls, (struct ogi_planned_call){node, function}));
    for (size_t index = 0; function->inputs[index]; index++)
        TRY(ogi_plan_read(planner, scope, node, index, function->inputs[index]->made));
    for (size_t index = 0; index < og_graph_declaration_count(function->copy, OG_OUTPUT); index++) {
        const planned_value *inner = function->outputs[index];
        planned_value *value = ogi_find_planned(scope, og_node_output(node, index));
        if (inner && value && inner->dtype != OG_UNDEFINED) {
            value->dtype = inner->dtype;
            value->made = inner->named;
            value->is_bookkeeping = inner->is_bookkeeping;
            value->magnitude = inner->magnitude;
        }
    }
    return OG_OK;
}
