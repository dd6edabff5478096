/* A call becomes a copy of its function's body, which is fitted to the call in a scratch model. */
#include "passes/convert/decompositions.h"

#include "ir/names.h"

#include <stdio.h>

enum {
    DEEPEST_CALL = 100,
    /* A few functions that each call the next twice would otherwise fill any memory. */
    MOST_NODES = 1 << 22
};

/* Whether a function can be inlined */

struct survey {
    struct ogi_run *run;
    struct ogi_map *sizes; /* of the functions seen so far, plus 1 */
    int depth;
    uint64_t size;
    char *obstacle;
};

static og_status survey_function(struct survey *outer, og_graph *function);

static og_status survey_node(void *context, og_node *node)
{
    struct survey *survey = context;
    if (*survey->obstacle)
        return OG_OK;
    survey->size++;
    if (og_node_function(node))
        return survey_function(survey, og_node_function(node));
    const char *domain = og_node_domain(node);
    int64_t inside = og_graph_opset(og_node_graph(node), domain);
    int64_t outside = og_model_opset(survey->run->model, domain);
    if (inside && outside && og_node_schema(node) &&
        og_node_schema(node) != og_schema_find(domain, og_node_op_type(node), outside))
        (void)snprintf(survey->obstacle, OGI_MESSAGE_SIZE,
                       "its function has a %s of opset %lld, which differs at the model's opset "
                       "%lld; convert the model to one opset first",
                       og_node_op_type(node), (long long)inside, (long long)outside);
    return OG_OK;
}

static og_status survey_function(struct survey *outer, og_graph *function)
{
    union ogi_word *known = ogi_map_put(outer->sizes, (const void *)&function, sizeof(void *));
    if (!known)
        return OG_ERROR_MEMORY;
    struct survey inner = {outer->run, outer->sizes, outer->depth + 1, 0, outer->obstacle};
    if (inner.depth > DEEPEST_CALL)
        (void)snprintf(outer->obstacle, OGI_MESSAGE_SIZE,
                       "its function calls itself, or calls nest more than %d deep", DEEPEST_CALL);
    else if (!known->number)
        TRY(ogi_visit_nodes(function, survey_node, &inner));
    if (*outer->obstacle)
        return OG_OK;
    known->number = known->number ? known->number : inner.size + 1;
    outer->size += known->number - 1;
    if (outer->size > MOST_NODES)
        (void)snprintf(outer->obstacle, OGI_MESSAGE_SIZE, "it stands for more than %d nodes",
                       MOST_NODES);
    return OG_OK;
}

/* Fitting the copy */

struct fitting {
    struct ogi_run *run;
    const og_node *call;
    og_graph *body;
};

static const char *after_call(struct ogi_run *run, const char *name)
{
    size_t size = strlen(run->subject) + strlen(name) + 2;
    char *joined = ogi_arena_alloc(&run->scratch, size);
    if (joined)
        (void)snprintf(joined, size, "%s_%s", run->subject, name);
    return joined;
}

/* The new name is free in the copy as well as in the model. */
static og_status rename_afresh(struct fitting *fitting, og_graph *graph, const char *value)
{
    if (!*value)
        return OG_OK;
    const char *name = after_call(fitting->run, value);
    for (const char *tried = ""; name && strcmp(name, tried) != 0;) {
        tried = og_graph_new_value_name(fitting->run->graph, name);
        name = tried ? og_graph_new_value_name(graph, tried) : NULL;
    }
    return name ? og_graph_rename_value(graph, value, name) : OG_ERROR_MEMORY;
}

static og_status rename_definitions(og_graph *graph, void *context)
{
    for (size_t i = 0; i < og_graph_declaration_count(graph, OG_INPUT); i++)
        TRY(rename_afresh(context, graph, og_type_name(og_graph_declaration(graph, OG_INPUT, i))));
    for (size_t i = 0; i < og_graph_initializer_count(graph); i++)
        TRY(rename_afresh(context, graph, og_tensor_name(og_graph_initializer(graph, i))));
    og_node **nodes = og_graph_get_nodes(graph, NULL, NULL);
    og_status status = nodes ? OG_OK : OG_ERROR_MEMORY;
    for (size_t n = 0; status == OG_OK && nodes[n]; n++)
        for (size_t i = 0; status == OG_OK && i < og_node_output_count(nodes[n]); i++)
            status = rename_afresh(context, graph, og_node_output(nodes[n], i));
    og_free((void *)nodes);
    return status;
}

/* The call's attribute, or else the function's default; NULL if there is neither. */
static const og_attr *argument(const struct fitting *fitting, const char *name)
{
    const og_attr *given = og_node_get_attr(fitting->call, name);
    for (size_t i = 0; !given && i < og_function_attr_count(fitting->body); i++) {
        const og_attr *fallback = og_function_attr(fitting->body, i);
        if (og_attr_get_kind(fallback) && strcmp(og_attr_name(fallback), name) == 0)
            return fallback;
    }
    return given;
}

/* What the call passes for a value of the body: "" if nothing, and NULL if it is no input. */
static const char *passed_for(const struct fitting *fitting, const char *value)
{
    if (!(og_graph_value_flags(fitting->body, value) & OG_VALUE_INPUT))
        return NULL;
    size_t index = 0;
    while (strcmp(og_type_name(og_graph_declaration(fitting->body, OG_INPUT, index)), value) != 0)
        index++;
    return ogi_has_input(fitting->call, index) ? og_node_input(fitting->call, index) : "";
}

static og_status fit_node(void *context, og_node *node)
{
    const struct fitting *fitting = context;
    for (size_t i = og_node_attr_count(node); i-- > 0;) {
        const char *name = og_attr_name(og_node_attr(node, i));
        const char *reference = og_attr_reference(og_node_attr(node, i));
        const og_attr *value = *reference ? argument(fitting, reference) : NULL;
        if (value && !og_node_copy_attr(node, name, value))
            return ogi_last_failure();
        if (*reference && !value)
            TRY(og_node_remove_attr(node, name));
    }
    for (size_t i = 0; i < og_node_input_count(node); i++) {
        const char *passed = passed_for(fitting, og_node_input(node, i));
        if (passed && !*passed)
            TRY(og_node_set_input(node, i, ""));
    }
    return OG_OK;
}

/* Moving it in */

static og_status import_domain_of(void *context, og_node *node)
{
    const struct fitting *fitting = context;
    og_model *model = fitting->run->model;
    og_graph *root = ogi_root_graph(fitting->run->graph);
    const char *domain = og_node_domain(node);
    int64_t version = og_graph_opset(fitting->body, domain);
    if (version && !og_model_opset(model, domain))
        TRY(og_model_set_opset(model, domain, version));
    if (version && !og_graph_opset(root, domain))
        TRY(og_function_set_opset(root, domain, version));
    return OG_OK;
}

static og_status move_in(struct ogi_run *run, const og_node *node)
{
    const char *name =
        after_call(run, *og_node_name(node) ? og_node_name(node) : og_node_op_type(node));
    TRY(name ? ogi_new_node_name(run->graph, name, &name) : OG_ERROR_MEMORY);
    og_node *copy = og_graph_copy_node(run->graph, node);
    TRY(copy ? og_node_set_name(copy, name) : ogi_last_failure());
    TRY(og_graph_place_node(run->graph, copy, run->before));
    return VECTOR_PUSH(run->built, (struct ogi_built_node){copy, false});
}

static og_status wire_up(struct fitting *fitting, og_node *call)
{
    struct ogi_run *run = fitting->run;
    for (size_t i = 0; i < og_graph_declaration_count(fitting->body, OG_INPUT); i++) {
        const char *input = og_type_name(og_graph_declaration(fitting->body, OG_INPUT, i));
        if (ogi_has_input(call, i) && ogi_is_used(run->graph, input))
            TRY(og_graph_redirect_readers(run->graph, input, og_node_input(call, i)));
    }
    for (size_t i = 0; i < run->built.count; i++)
        ogi_rewrite_touch(run, run->built.items[i].node);
    size_t count = og_graph_declaration_count(fitting->body, OG_OUTPUT);
    const char **results = ogi_arena_array(&run->scratch, count + 1, sizeof *results);
    if (!results)
        return OG_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const char *output = og_type_name(og_graph_declaration(fitting->body, OG_OUTPUT, i));
        results[i] = passed_for(fitting, output) ? passed_for(fitting, output) : output;
    }
    ogi_put_results(run, call, results, count);
    return OG_OK;
}

static og_status replace_call(struct ogi_run *run, og_node *call, og_model *scratch)
{
    struct fitting fitting = {run, call, og_model_copy_function(scratch, og_node_function(call))};
    TRY(fitting.body ? og_graph_sort(fitting.body) : ogi_last_failure());
    TRY(ogi_walk_graph(fitting.body, rename_definitions, &fitting));
    TRY(ogi_visit_nodes(fitting.body, import_domain_of, &fitting));
    TRY(ogi_visit_nodes(fitting.body, fit_node, &fitting));
    og_node **nodes = og_graph_get_nodes(fitting.body, NULL, NULL);
    og_status status = nodes ? OG_OK : OG_ERROR_MEMORY;
    for (size_t i = 0; status == OG_OK && nodes[i]; i++)
        status = move_in(run, nodes[i]);
    og_free((void *)nodes);
    return status == OG_OK ? wire_up(&fitting, call) : status;
}

typedef VECTOR(og_node *) call_list;

static og_status note_call(void *context, og_node *node)
{
    return og_node_function(node) ? VECTOR_PUSH(*(call_list *)context, node) : OG_OK;
}

static og_status inline_one(struct ogi_run *run, og_node *call, call_list *further)
{
    size_t rewrites = run->rewrites;
    TRY(ogi_rewrite_begin(run, call));
    og_model *scratch = og_model_new(1);
    ogi_rewrite_check(run, scratch ? replace_call(run, call, scratch) : OG_ERROR_MEMORY);
    og_model_free(scratch);
    TRY(ogi_rewrite_commit(run, "call of %s replaced by its body", og_node_op_type(call)));
    for (size_t i = run->built.count; run->rewrites != rewrites && i-- > 0;) {
        TRY(note_call(further, run->built.items[i].node));
        FOR_EACH_SUBGRAPH (subgraph, run->built.items[i].node)
            TRY(ogi_visit_nodes(subgraph, note_call, further));
    }
    return OG_OK;
}

og_status ogi_inline_call(struct ogi_run *run, og_node *call)
{
    char obstacle[OGI_MESSAGE_SIZE] = "";
    struct ogi_map sizes = {0};
    og_status status = survey_node(&(struct survey){run, &sizes, 0, 0, obstacle}, call);
    ogi_map_free(&sizes);
    if (status != OG_OK || *obstacle)
        return status != OG_OK ? status : ogi_decline(run, call, "%s", obstacle);
    call_list calls = {0};
    status = note_call(&calls, call);
    while (status == OG_OK && calls.count) {
        og_node *next = calls.items[--calls.count];
        if (!og_node_is_removed(next))
            status = inline_one(run, next, &calls);
    }
    free((void *)calls.items);
    return status;
}

static og_status inline_if_call(void *context, og_node *node)
{
    struct ogi_run *run = context;
    og_status status =
        !og_node_is_removed(node) && og_node_function(node) ? ogi_inline_call(run, node) : OG_OK;
    ogi_arena_free(&run->scratch);
    return status;
}

static og_status visit_model(struct ogi_run *run)
{
    if (!og_model_function_count(run->model))
        return OG_OK;
    TRY(ogi_visit_nodes(og_model_graph(run->model), inline_if_call, run));
    size_t count = og_model_function_count(run->model);
    TRY(ogi_rewrite_begin_in(run, og_model_graph(run->model), ""));
    og_model_prune_functions(run->model);
    og_model_prune_opsets(run->model);
    count -= og_model_function_count(run->model);
    return count ? ogi_rewrite_commit(run, "functions that nothing calls removed: %zu", count)
                 : ogi_rewrite_abandon(run);
}

const struct og_pass ogi_pass_inline_functions = {
    .name = "inline-functions",
    .summary = "Replace each call of a local function by its body, and remove the functions",
    .flags = OG_PASS_EXACT,
    .group = "convert",
    .visit_model = visit_model,
    .once = true,
};
