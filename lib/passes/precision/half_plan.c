/* The walk over graphs and their values. */
#include "passes/precision/planner.h"

#include "base/wildcard.h"
#include "ir/constant.h"

enum {
    MAX_DEPTH = 256 /* of subgraphs and calls together */
};

typedef struct ogi_planned_value planned_value;

planned_value *ogi_find_planned(const struct ogi_half_scope *scope, const char *name)
{
    for (; scope && name && *name; scope = scope->outer) {
        const union ogi_word *word = ogi_map_find_text(&scope->values, name);
        if (word)
            return word->pointer;
    }
    return NULL;
}

/* The value, new and float32 as before, unless the graph has defined it already. */
static planned_value *define_value(struct ogi_half_planner *planner, struct ogi_half_scope *scope,
                                   const char *name)
{
    union ogi_word *word = ogi_map_put_text(&scope->values, name);
    if (!word || word->pointer)
        return word ? word->pointer : NULL;
    planned_value *value = ogi_arena_alloc(&planner->plan->arena, sizeof *value);
    if (!value || VECTOR_PUSH(planner->plan->values, value) != OG_OK)
        return NULL;
    bool is_annotated = og_graph_value_flags(scope->graph, name) & OG_VALUE_ANNOTATED;
    *value = (planned_value){.graph = scope->graph,
                             .name = name,
                             .dtype = ogi_tensor_dtype_of(planner->facts, scope->graph, name),
                             .made = OGI_SINGLE,
                             .named = is_annotated ? OGI_SINGLE : OGI_EITHER,
                             .wanted = {[OGI_SINGLE] = is_annotated}};
    return word->pointer = value;
}

static og_status note_constant(const struct ogi_half_planner *planner, planned_value *value)
{
    /* The public call would take a lack of memory for the answer "no constant". */
    og_tensor *tensor = NULL;
    TRY(ogi_value_tensor(ogi_value_resolve(value->graph, value->name), &tensor));
    tensor = og_graph_get_constant(value->graph, value->name);
    if (!tensor)
        return OG_OK;
    value->dtype = og_tensor_dtype(tensor);
    value->constant = tensor;
    value->made = OGI_EITHER;
    value->is_bookkeeping = og_tensor_count(tensor) <= OGI_MAX_FOLLOWED;
    TRY(ogi_measure_constant(&value->magnitude, tensor, (size_t)planner->run->options.threads));
    /* It must be clamped as a constant, if at all: a Cast would make it infinite. */
    if (value->magnitude.extent.largest > ogi_largest_half(planner->plan->dtype))
        value->is_bookkeeping = false;
    return OG_OK;
}

og_status ogi_plan_read(struct ogi_half_planner *planner, const struct ogi_half_scope *scope,
                        og_node *node, size_t port, enum ogi_precision precision)
{
    planned_value *value = ogi_find_planned(scope, og_node_input(node, port));
    if (!value || value->dtype != OG_FLOAT)
        return OG_OK;
    if (precision != OGI_EITHER)
        value->wanted[precision] = true;
    return VECTOR_PUSH(planner->plan->reads,
                       (struct ogi_planned_read){node, port, value, precision});
}

static const char *declared_name(og_graph *graph, og_role role, size_t index)
{
    return og_type_name(og_graph_declaration(graph, role, index));
}

og_status ogi_plan_sources(struct ogi_half_planner *planner, struct ogi_half_scope *scope,
                           enum ogi_precision precision)
{
    og_graph *graph = scope->graph;
    for (size_t index = 0; index < og_graph_declaration_count(graph, OG_INPUT); index++) {
        planned_value *value = define_value(planner, scope, declared_name(graph, OG_INPUT, index));
        if (!value)
            return OG_ERROR_MEMORY;
        /* Under IR 3 a constant is listed among the inputs. */
        if (!og_graph_get_constant(graph, value->name))
            value->made = value->named = precision;
    }
    for (size_t index = 0; index < og_graph_initializer_count(graph); index++) {
        planned_value *value =
            define_value(planner, scope, og_tensor_name(og_graph_initializer(graph, index)));
        TRY(value ? note_constant(planner, value) : OG_ERROR_MEMORY);
    }
    return OG_OK;
}

void ogi_plan_output(planned_value *value, enum ogi_precision precision)
{
    if (value) {
        value->named = precision;
        value->wanted[precision] = true;
    }
}

planned_value **ogi_planned_ends(struct ogi_half_planner *planner,
                                 const struct ogi_half_scope *scope, og_role role)
{
    size_t count = og_graph_declaration_count(scope->graph, role);
    planned_value **ends = ogi_arena_array(&planner->plan->arena, count + 1, sizeof(void *));
    for (size_t index = 0; ends && index < count; index++)
        ends[index] = ogi_find_planned(scope, declared_name(scope->graph, role, index));
    return ends;
}

static og_status plan_node(struct ogi_half_planner *planner, struct ogi_half_scope *scope,
                           og_node *node)
{
    planned_value *output = NULL;
    for (size_t index = 0; index < og_node_output_count(node); index++) {
        if (!*og_node_output(node, index))
            continue;
        output = define_value(planner, scope, og_node_output(node, index));
        if (!output)
            return OG_ERROR_MEMORY;
        output->producer = node;
    }
    bool is_kept = scope->is_kept || ogi_is_kept(&planner->keep, node);
    if (og_node_is(node, "Constant") && output) {
        TRY(note_constant(planner, output));
        const struct ogi_magnitude *setting = ogi_setting_of(scope, og_node_attr(node, 0));
        if (setting)
            output->magnitude = *setting;
        if (is_kept) {
            output->constant = NULL;
            output->made = OGI_SINGLE;
        }
        return OG_OK;
    }
    /* A function that takes a graph keeps its types, since those of that graph are hidden. */
    if (og_node_function(node) && !is_kept && !ogi_first_subgraph(node))
        return ogi_plan_call(planner, scope, node);
    return ogi_plan_operator(planner, scope, node, is_kept);
}

og_status ogi_plan_nodes(struct ogi_half_planner *planner, struct ogi_half_scope *scope)
{
    if (planner->depth == MAX_DEPTH)
        return ogi_fail(OG_ERROR_LIMIT, "calls and subgraphs nest over %d deep", MAX_DEPTH);
    planner->depth++;
    og_node *node = NULL;
    for (int64_t index = 0; (node = og_graph_get_nth_node(scope->graph, NULL, index)); index++)
        TRY(plan_node(planner, scope, node));
    planner->depth--;
    return OG_OK;
}

/* The interface */

static bool converts_end(const struct ogi_run *run, const planned_value *value)
{
    size_t count;
    const char *const *wildcards = ogi_option_texts(run, "convert-io", &count);
    for (size_t i = 0; value && value->dtype == OG_FLOAT && i < count; i++)
        if (strcmp(wildcards[i], value->name) == 0 ||
            (!og_graph_value_flags(value->graph, wildcards[i]) &&
             ogi_wildcard_fits(wildcards[i], value->name)))
            return true;
    return false;
}

static bool fits_an_end(const struct ogi_half_scope *scope, const char *wildcard)
{
    for (og_role role = OG_INPUT; role <= OG_OUTPUT; role++) {
        for (size_t i = 0; i < og_graph_declaration_count(scope->graph, role); i++) {
            const char *name = declared_name(scope->graph, role, i);
            if (strcmp(wildcard, name) == 0 || ogi_wildcard_fits(wildcard, name))
                return true;
        }
    }
    return false;
}

static og_status plan_main_graph(struct ogi_half_planner *planner, struct ogi_half_scope *scope)
{
    size_t count;
    const char *const *wildcards = ogi_option_texts(planner->run, "convert-io", &count);
    for (size_t i = 0; i < count; i++)
        if (!fits_an_end(scope, wildcards[i]))
            return ogi_fail(OG_ERROR_NOT_FOUND, "there is no input or output '%s' to convert",
                            wildcards[i]);
    TRY(ogi_plan_sources(planner, scope, OGI_SINGLE));
    for (size_t i = 0; i < og_graph_declaration_count(scope->graph, OG_INPUT); i++) {
        planned_value *value = ogi_find_planned(scope, declared_name(scope->graph, OG_INPUT, i));
        if (!value->constant && converts_end(planner->run, value)) {
            value->made = value->named = OGI_HALF;
            planner->plan->converted_ends++;
        }
    }
    TRY(ogi_plan_nodes(planner, scope));
    for (size_t i = 0; i < og_graph_declaration_count(scope->graph, OG_OUTPUT); i++) {
        planned_value *value = ogi_find_planned(scope, declared_name(scope->graph, OG_OUTPUT, i));
        bool converts = converts_end(planner->run, value);
        ogi_plan_output(value, converts ? OGI_HALF : OGI_SINGLE);
        planner->plan->converted_ends += converts;
    }
    return OG_OK;
}

og_status ogi_half_plan(struct ogi_half_plan *plan, struct ogi_run *run)
{
    struct ogi_half_planner planner = {.plan = plan, .run = run};
    struct ogi_map outlooks = {0};
    struct ogi_half_scope scope = {.graph = og_model_graph(run->model), .outlooks = &outlooks};
    og_status status = ogi_read_keep_lists(&planner.keep, run);
    /* Unlike the run's own facts these believe value_info, which alone types a custom operator. */
    if (status == OG_OK)
        status = ogi_facts_infer(run->model, OG_INFER_LENIENT, &planner.facts);
    if (status == OG_OK)
        status = ogi_look_ahead(&outlooks, scope.graph);
    if (status == OG_OK)
        status = plan_main_graph(&planner, &scope);
    if (status == OG_OK)
        status = ogi_facts_status(planner.facts);
    ogi_facts_free(planner.facts);
    ogi_free_keep_lists(&planner.keep);
    ogi_map_free(&planner.functions);
    ogi_map_free(&scope.values);
    ogi_map_free(&outlooks);
    return status;
}

void ogi_half_plan_free(struct ogi_half_plan *plan)
{
    free((void *)plan->values.items);
    free(plan->reads.items);
    free((void *)plan->functions.items);
    free(plan->calls.items);
    free(plan->kept.items);
    ogi_arena_free(&plan->arena);
}
