#include "passes/precision/float16_plan.h"

#include "ir/constant.h"
#include "passes/precision/port_roles.h"

#include <math.h>

#define LARGEST_FLOAT16 65504.0

enum {
    MAX_DEPTH = 256, /* of subgraphs and calls together */
    BOOKKEEPING_BIT = 0x80
};

typedef struct ogi_planned_value planned_value;

struct planner {
    struct ogi_float16_plan *plan;
    og_model *model;
    struct ogi_facts *facts;
    struct ogi_map kept_nodes; /* by name; the word is 1 once the model is seen to have it */
    struct ogi_map kept_op_types;
    struct ogi_map functions; /* by the original and the types of its inputs */
    int depth;
};

struct scope {
    og_graph *graph;
    const struct scope *outer;
    bool is_kept; /* with the node that owns it */
    struct ogi_map values;
};

static og_status plan_nodes(struct planner *planner, struct scope *scope);

/* Values */

static planned_value *find_value(const struct scope *scope, const char *name)
{
    for (; scope && name && *name; scope = scope->outer) {
        const union ogi_word *word = ogi_map_find_text(&scope->values, name);
        if (word)
            return word->pointer;
    }
    return NULL;
}

static og_dtype inferred_dtype(struct planner *planner, og_graph *graph, const char *name)
{
    const struct ogi_fact *fact = ogi_facts_get(planner->facts, graph, name);
    return fact->kind == OG_TYPE_TENSOR ? fact->dtype : OG_UNDEFINED;
}

/* The value, new and float32 as before, unless the graph has defined it already. */
static planned_value *define_value(struct planner *planner, struct scope *scope, const char *name)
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
                             .dtype = inferred_dtype(planner, scope->graph, name),
                             .made = OGI_SINGLE,
                             .named = is_annotated ? OGI_SINGLE : OGI_EITHER,
                             .wanted = {[OGI_SINGLE] = is_annotated}};
    return word->pointer = value;
}

static og_status note_constant(planned_value *value)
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
    size_t count = og_tensor_count(tensor);
    value->is_bookkeeping = count <= OGI_MAX_FOLLOWED;
    if (value->dtype != OG_FLOAT || !value->is_bookkeeping)
        return OG_OK;
    /* A mask's "minus infinity" must be clamped as a constant: a Cast would make it infinite. */
    double numbers[OGI_MAX_FOLLOWED];
    TRY(og_tensor_read_doubles(tensor, 0, numbers, count));
    for (size_t index = 0; index < count; index++)
        if (isfinite(numbers[index]) && fabs(numbers[index]) > LARGEST_FLOAT16)
            value->is_bookkeeping = false;
    return OG_OK;
}

static og_status plan_read(struct planner *planner, const struct scope *scope, og_node *node,
                           size_t port, enum ogi_precision precision)
{
    planned_value *value = find_value(scope, og_node_input(node, port));
    if (!value || value->dtype != OG_FLOAT)
        return OG_OK;
    if (precision != OGI_EITHER)
        value->wanted[precision] = true;
    return VECTOR_PUSH(planner->plan->reads,
                       (struct ogi_planned_read){node, port, value, precision});
}

/* Graphs */

static const char *declared_name(og_graph *graph, og_role role, size_t index)
{
    return og_type_name(og_graph_declaration(graph, role, index));
}

static og_status define_sources(struct planner *planner, struct scope *scope,
                                enum ogi_precision input_precision)
{
    og_graph *graph = scope->graph;
    for (size_t index = 0; index < og_graph_declaration_count(graph, OG_INPUT); index++) {
        planned_value *value = define_value(planner, scope, declared_name(graph, OG_INPUT, index));
        if (!value)
            return OG_ERROR_MEMORY;
        /* Under IR 3 a constant is listed among the inputs. */
        if (!og_graph_get_constant(graph, value->name))
            value->made = value->named = input_precision;
    }
    for (size_t index = 0; index < og_graph_initializer_count(graph); index++) {
        planned_value *value =
            define_value(planner, scope, og_tensor_name(og_graph_initializer(graph, index)));
        TRY(value ? note_constant(value) : OG_ERROR_MEMORY);
    }
    return OG_OK;
}

/* A main graph or subgraph, whose float32 inputs and outputs get this precision. */
static og_status plan_graph(struct planner *planner, struct scope scope, enum ogi_precision ends)
{
    og_status status = define_sources(planner, &scope, ends);
    if (status == OG_OK)
        status = plan_nodes(planner, &scope);
    for (size_t index = 0; index < og_graph_declaration_count(scope.graph, OG_OUTPUT); index++) {
        planned_value *value = find_value(&scope, declared_name(scope.graph, OG_OUTPUT, index));
        if (value) {
            value->named = ends;
            value->wanted[ends] = true;
        }
    }
    ogi_map_free(&scope.values);
    return status;
}

static bool has_typed_ends(struct planner *planner, og_graph *graph)
{
    for (og_role role = OG_INPUT; role <= OG_OUTPUT; role++)
        for (size_t index = 0; index < og_graph_declaration_count(graph, role); index++)
            if (inferred_dtype(planner, graph, declared_name(graph, role, index)) == OG_UNDEFINED)
                return false;
    return true;
}

/* Functions */

static og_graph *copy_function(struct planner *planner, og_graph *original)
{
    const char *domain = og_function_domain(original);
    const char *overload = og_function_overload(original);
    char *name = NULL;
    size_t number = planner->plan->functions.count;
    do {
        free(name);
        name = ogi_format("%s_float16_%zu", og_graph_name(original), number++);
    } while (name && og_model_get_function(planner->model, domain, name, overload));
    /* A model cannot hold two functions of one name, so the copy is renamed elsewhere. */
    og_model *elsewhere = name ? og_model_new(0) : NULL;
    og_graph *copy = elsewhere ? og_model_copy_function(elsewhere, original) : NULL;
    if (copy && og_graph_set_name(copy, name) == OG_OK)
        copy = og_model_copy_function(planner->model, copy);
    else
        copy = NULL;
    og_model_free(elsewhere);
    free(name);
    return copy;
}

static planned_value **list_ends(struct planner *planner, const struct scope *scope, og_role role)
{
    size_t count = og_graph_declaration_count(scope->graph, role);
    planned_value **ends = ogi_arena_array(&planner->plan->arena, count + 1, sizeof(void *));
    for (size_t index = 0; ends && index < count; index++)
        ends[index] = find_value(scope, declared_name(scope->graph, role, index));
    return ends;
}

/* Its inputs arrive as float16 unless the body needs more, and its outputs leave as they are made.
 */
static og_status plan_body(struct planner *planner, struct ogi_planned_function *function,
                           struct scope *body, const unsigned char *types)
{
    TRY(ogi_facts_infer_function(planner->facts, body->graph));
    TRY(define_sources(planner, body, OGI_EITHER));
    function->inputs = list_ends(planner, body, OG_INPUT);
    if (!function->inputs)
        return OG_ERROR_MEMORY;
    for (size_t index = 0; function->inputs[index]; index++) {
        function->inputs[index]->dtype = types[index] & ~BOOKKEEPING_BIT;
        function->inputs[index]->is_bookkeeping = types[index] & BOOKKEEPING_BIT;
        function->inputs[index]->wanted[OGI_SINGLE] = function->inputs[index]->dtype != OG_FLOAT;
    }
    TRY(plan_nodes(planner, body));
    for (planned_value **input = function->inputs; *input; input++)
        (*input)->made = (*input)->named = (*input)->wanted[OGI_SINGLE] ? OGI_SINGLE : OGI_HALF;
    function->outputs = list_ends(planner, body, OG_OUTPUT);
    if (!function->outputs)
        return OG_ERROR_MEMORY;
    for (size_t index = 0; index < og_graph_declaration_count(body->graph, OG_OUTPUT); index++) {
        planned_value *output = function->outputs[index];
        if (!output)
            continue;
        output->named = output->made;
        if (output->made == OGI_EITHER)
            output->named = output->is_bookkeeping ? OGI_SINGLE : OGI_HALF;
        output->wanted[output->named] = true;
    }
    return OG_OK;
}

static og_status specialize(struct planner *planner, const struct scope *scope, const og_node *call,
                            struct ogi_planned_function **result)
{
    og_graph *original = og_node_function(call);
    size_t count = og_graph_declaration_count(original, OG_INPUT);
    unsigned char *key = ogi_arena_alloc(&planner->plan->arena, sizeof(og_graph *) + count);
    if (!key)
        return OG_ERROR_MEMORY;
    memcpy(key, (const void *)&original, sizeof(og_graph *));
    unsigned char *types = key + sizeof(og_graph *);
    for (size_t index = 0; index < count; index++) {
        const planned_value *value = find_value(scope, og_node_input(call, index));
        if (value && og_dtype_name(value->dtype))
            types[index] =
                (unsigned char)value->dtype | (value->is_bookkeeping ? BOOKKEEPING_BIT : 0);
    }
    union ogi_word *word = ogi_map_put(&planner->functions, key, sizeof(og_graph *) + count);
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
    TRY(VECTOR_PUSH(planner->plan->functions, function));
    struct scope body = {.graph = function->copy};
    og_status status = plan_body(planner, function, &body, types);
    ogi_map_free(&body.values);
    return status;
}

static og_status plan_call(struct planner *planner, struct scope *scope, og_node *node)
{
    struct ogi_planned_function *function = NULL;
    TRY(specialize(planner, scope, node, &function));
    TRY(VECTOR_PUSH(planner->plan->calls, (struct ogi_planned_call){node, function}));
    for (size_t index = 0; function->inputs[index]; index++)
        TRY(plan_read(planner, scope, node, index, function->inputs[index]->made));
    for (size_t index = 0; index < og_graph_declaration_count(function->copy, OG_OUTPUT); index++) {
        const planned_value *inner = function->outputs[index];
        planned_value *value = find_value(scope, og_node_output(node, index));
        if (inner && value && inner->dtype != OG_UNDEFINED) {
            value->dtype = inner->dtype;
            value->made = inner->named;
            value->is_bookkeeping = inner->is_bookkeeping;
        }
    }
    return OG_OK;
}

/* Operators */

struct port {
    enum ogi_port_role role;
    planned_value *value; /* NULL if it is omitted */
};

static size_t port_count(const og_node *node)
{
    return og_node_input_count(node) + og_node_output_count(node);
}

/* The inputs, then the outputs. */
static struct port port_at(const struct scope *scope, const og_node *node,
                           const struct ogi_port_roles *ports, size_t index)
{
    bool is_output = index >= og_node_input_count(node);
    if (is_output)
        index -= og_node_input_count(node);
    const char *name = is_output ? og_node_output(node, index) : og_node_input(node, index);
    return (struct port){ogi_port_role(ports, is_output ? OG_AFTER : OG_BEFORE, index),
                         find_value(scope, name)};
}

/*
 * Give all tied ports the type that one is known to have, and return it. That carries types into
 * functions, and past an operator that inference does not know.
 */
static og_dtype spread_tied_type(const struct scope *scope, const og_node *node,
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

/* A port of unknown type might be float32, and would then no longer fit the others. */
static bool is_typed(struct planner *planner, const struct scope *scope, const og_node *node,
                     const struct ogi_port_roles *ports)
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
static bool is_bookkeeping(const struct scope *scope, const og_node *node)
{
    if (og_node_is(node, "Shape") || og_node_is(node, "Size"))
        return true;
    if (og_node_is(node, "ConstantOfShape") || og_node_is(node, "Expand") ||
        og_node_is(node, "Tile") || ogi_first_subgraph(node))
        return false;
    for (size_t index = 0; index < og_node_input_count(node); index++) {
        const planned_value *value = find_value(scope, og_node_input(node, index));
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

static struct ogi_port_roles ports_of(const struct scope *scope, const og_node *node)
{
    if (og_node_is(node, "Cast") && has_literal(node, "to")) {
        bool does_nothing = is_float(find_value(scope, og_node_input(node, 0))) &&
                            og_node_get_int(node, "to", 0) == OG_FLOAT;
        return does_nothing ? ogi_port_roles(og_schema_find(NULL, "Identity", 1), OG_FLOAT16)
                            : (struct ogi_port_roles){.ignores_input_type = true};
    }
    /* ONNX Runtime cannot accumulate these in float16. */
    if ((og_node_is(node, "ScatterElements") || og_node_is(node, "ScatterND")) &&
        (!has_literal(node, "reduction") ||
         strcmp(og_node_get_string(node, "reduction", "none"), "none") != 0))
        return (struct ogi_port_roles){0};
    const og_schema *schema = ogi_schema_at(NULL, og_node_op_type(node), ogi_node_opset(node));
    bool is_standard = og_node_is(node, og_node_op_type(node)) && og_schema_is_standard(schema);
    return ogi_port_roles(is_standard ? schema : NULL, OG_FLOAT16);
}

/* Whether an attribute alone decides the type of its output. */
static bool makes_either(const og_node *node, const struct ogi_port_roles *ports)
{
    return (og_node_is(node, "Cast") && ports->ignores_input_type) ||
           (og_node_is(node, "ConstantOfShape") && has_literal(node, "value"));
}

static og_status plan_operator(struct planner *planner, struct scope *scope, og_node *node,
                               bool is_kept)
{
    struct ogi_port_roles roles = ports_of(scope, node), *ports = &roles;
    og_dtype tied = spread_tied_type(scope, node, ports);
    bool bookkeeping = is_bookkeeping(scope, node);
    bool may_convert =
        !is_kept && !bookkeeping &&
        (roles.tied_group ? tied == OG_FLOAT || tied == OG_UNDEFINED : roles.has_free_ports);
    bool converts = may_convert && is_typed(planner, scope, node, ports);
    planner->plan->converted_nodes += converts && tied == OG_FLOAT;
    planner->plan->untyped_nodes += may_convert && !converts;

    for (size_t index = 0; index < port_count(node); index++) {
        struct port port = port_at(scope, node, ports, index);
        enum ogi_precision precision = converts && takes_half(port) ? OGI_HALF : OGI_SINGLE;
        if (index < og_node_input_count(node)) {
            bool is_indifferent = port.role == OGI_PORT_ANY && !is_kept;
            TRY(plan_read(planner, scope, node, index, is_indifferent ? OGI_EITHER : precision));
        } else if (port.value) {
            /* If its type comes out only later, its first readers will have gone unrecorded. */
            bool is_open = !is_kept && is_float(port.value) && makes_either(node, ports);
            port.value->made = is_open ? OGI_EITHER : precision;
            port.value->is_bookkeeping = bookkeeping;
        }
    }
    FOR_EACH_SUBGRAPH (subgraph, node) {
        struct scope inner = {.graph = subgraph, .outer = scope, .is_kept = is_kept};
        TRY(plan_graph(planner, inner, converts ? OGI_HALF : OGI_SINGLE));
    }
    return OG_OK;
}

static og_status plan_node(struct planner *planner, struct scope *scope, og_node *node)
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
    bool is_kept = scope->is_kept || ogi_map_find_text(&planner->kept_nodes, og_node_label(node)) ||
                   ogi_map_find_text(&planner->kept_op_types, og_node_op_type(node));
    if (og_node_is(node, "Constant") && output) {
        TRY(note_constant(output));
        if (is_kept) {
            output->constant = NULL;
            output->made = OGI_SINGLE;
        }
        return OG_OK;
    }
    /* A function that takes a graph keeps its types, since those of that graph are hidden. */
    if (og_node_function(node) && !is_kept && !ogi_first_subgraph(node))
        return plan_call(planner, scope, node);
    return plan_operator(planner, scope, node, is_kept);
}

static og_status plan_nodes(struct planner *planner, struct scope *scope)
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

/* What to keep */

static og_status note_kept(void *context, og_node *node)
{
    struct planner *planner = context;
    union ogi_word *words[] = {ogi_map_find_text(&planner->kept_nodes, og_node_label(node)),
                               ogi_map_find_text(&planner->kept_op_types, og_node_op_type(node))};
    for (size_t index = 0; index < COUNT_OF(words); index++)
        if (words[index])
            words[index]->number = 1;
    return OG_OK;
}

static og_status fill_set(struct ogi_map *set, const char *const *names, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        if (!ogi_map_put_text(set, names[index]))
            return OG_ERROR_MEMORY;
    }
    return OG_OK;
}

/* A misspelt name would silently cost the precision that it was meant to keep. */
static og_status read_keep_lists(struct planner *planner, const struct ogi_run *run)
{
    size_t node_count, op_type_count;
    const char *const *nodes = ogi_option_texts(run, "keep-nodes", &node_count);
    const char *const *op_types = ogi_option_texts(run, "keep-ops", &op_type_count);
    TRY(fill_set(&planner->kept_nodes, nodes, node_count));
    TRY(fill_set(&planner->kept_op_types, op_types, op_type_count));
    TRY(ogi_visit_all_nodes(planner->model, note_kept, planner));
    for (size_t index = 0; index < node_count; index++)
        if (!ogi_map_find_text(&planner->kept_nodes, nodes[index])->number)
            return ogi_fail(OG_ERROR_NOT_FOUND, "there is no node '%s' to keep in float32",
                            nodes[index]);
    for (size_t index = 0; index < op_type_count; index++) {
        const char *op_type = op_types[index];
        if (!ogi_map_find_text(&planner->kept_op_types, op_type)->number &&
            !ogi_schema_first(NULL, op_type))
            return ogi_fail(OG_ERROR_NOT_FOUND, "there is no operator '%s' to keep in float32",
                            op_type);
    }
    return OG_OK;
}

og_status ogi_float16_plan(struct ogi_float16_plan *plan, struct ogi_run *run)
{
    struct planner planner = {.plan = plan, .model = run->model};
    og_status status = read_keep_lists(&planner, run);
    /* Unlike the run's own facts these believe value_info, which alone types a custom operator. */
    if (status == OG_OK)
        status = ogi_facts_infer(run->model, OG_INFER_LENIENT, &planner.facts);
    if (status == OG_OK)
        status =
            plan_graph(&planner, (struct scope){.graph = og_model_graph(run->model)}, OGI_SINGLE);
    if (status == OG_OK)
        status = ogi_facts_status(planner.facts);
    ogi_facts_free(planner.facts);
    ogi_map_free(&planner.kept_nodes);
    ogi_map_free(&planner.kept_op_types);
    ogi_map_free(&planner.functions);
    return status;
}

void ogi_float16_plan_free(struct ogi_float16_plan *plan)
{
    free((void *)plan->values.items);
    free(plan->reads.items);
    free((void *)plan->functions.items);
    free(plan->calls.items);
    ogi_arena_free(&plan->arena);
}
