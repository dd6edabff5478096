/* Keeping the names of two models apart: a suffix where they clash, or a prefix on all of one's. */
#include "edit/concat.h"

#include "edit/rename.h"
#include "ir/names.h"
#include "ir/node.h"
#include "ir/type.h"

#include <inttypes.h>
#include <stdio.h>

typedef VECTOR(struct ogi_value *) value_vector;

/* Whether either model has the name. `about` tells what kind of name it is. */
typedef bool taken_fn(const struct ogi_joining *job, const void *about, const char *name);

/*
 * `stem` with the first suffix that makes it free, until the second model goes. NULL on failure.
 * `*suffix` is the last that was tried for this stem.
 */
static const char *free_name(const struct ogi_joining *job, taken_fn *is_taken, const void *about,
                             const char *stem, uint64_t *suffix)
{
    size_t size = strlen(stem) + 24;
    char *name = ogi_arena_alloc(&job->second->arena, size);
    while (name) {
        (void)snprintf(name, size, "%s_%" PRIu64, stem, ++*suffix);
        if (!is_taken(job, about, name))
            break;
    }
    return name;
}

/* Values */

/* The values that the graph defines; for a main graph, those that it lacks as well. */
static og_status list_values(og_graph *graph, void *context)
{
    value_vector *values = context;
    for (size_t i = 0; i < graph->values.capacity; i++) {
        struct ogi_value *value;
        if (!graph->values.slots[i].hash)
            continue;
        memcpy((void *)&value, graph->values.slots[i].item, sizeof(void *));
        if (graph->owner ? ogi_value_is_defined(value) : ogi_value_is_live(value))
            TRY(VECTOR_PUSH(*values, value));
    }
    return OG_OK;
}

static og_status rename_to(struct ogi_value *value, const char *name)
{
    struct ogi_value *target;
    TRY(name ? ogi_value_get(value->graph, name, &target) : OG_ERROR_MEMORY);
    return ogi_rename(value, target);
}

static bool has_value(og_model *model, const char *name)
{
    return ogi_value_find(og_model_graph(model), name) || ogi_first_inner_value(model, name);
}

static bool is_value_taken(const struct ogi_joining *job, const void *about, const char *name)
{
    (void)about;
    return has_value(job->first, name) || has_value(job->second, name);
}

static bool is_interface(const struct ogi_value *value)
{
    bool is_weight = ogi_lists_weights_as_inputs(value->graph->model) &&
                     ogi_value_mention(value, OGI_INITIALIZERS);
    return ogi_value_mention(value, OGI_OUTPUTS) ||
           (ogi_value_mention(value, OGI_INPUTS) && !is_weight);
}

/* Two subgraphs never see each other, so a value clashes only with one of the other main graph. */
static og_status settle_value(const struct ogi_joining *job, struct ogi_value *value)
{
    og_model *other = value->graph->model == job->first ? job->second : job->first;
    struct ogi_value *rival = ogi_value_find(og_model_graph(other), value->name);
    if (!ogi_value_is_live(rival) || !ogi_value_is_live(value))
        return OG_OK;
    bool stays = !value->graph->owner && is_interface(value) && !is_interface(rival);
    return rename_to(stays ? rival : value,
                     free_name(job, is_value_taken, NULL, value->name, &(uint64_t){0}));
}

static og_status settle_values(const struct ogi_joining *job)
{
    value_vector values = {0};
    og_status status = ogi_walk_graph(og_model_graph(job->second), list_values, &values);
    if (status == OG_OK)
        status = ogi_walk_graph(og_model_graph(job->first), list_values, &values);
    for (size_t i = 0; status == OG_OK && i < values.count; i++)
        status = settle_value(job, values.items[i]);
    free((void *)values.items);
    return status;
}

/* Nodes */

static bool is_node_taken(const struct ogi_joining *job, const void *about, const char *name)
{
    (void)about;
    return ogi_names_a_node(og_model_graph(job->first), name) ||
           ogi_names_a_node(og_model_graph(job->second), name);
}

static og_status rename_nodes(const struct ogi_joining *job, struct ogi_map *suffixes)
{
    FOR_EACH (og_node, node, og_model_graph(job->second)->nodes.first) {
        if (!*og_node_name(node) ||
            !ogi_names_a_node(og_model_graph(job->first), og_node_name(node)))
            continue;
        union ogi_word *last = ogi_map_put_text(suffixes, og_node_name(node));
        const char *name =
            last ? free_name(job, is_node_taken, NULL, og_node_name(node), &last->number) : NULL;
        TRY(name ? og_node_set_name(node, name) : OG_ERROR_MEMORY);
    }
    return OG_OK;
}

static og_status settle_nodes(const struct ogi_joining *job)
{
    struct ogi_map suffixes = {0};
    og_status status = rename_nodes(job, &suffixes);
    ogi_map_free(&suffixes);
    return status;
}

/* Functions */

struct renaming {
    struct ogi_map names; /* by function */
    og_model *model;
};

/* A function must not take over what is an ordinary operator in the other model, either. */
static og_status note_namesakes(og_graph *graph, void *context)
{
    struct renaming *renaming = context;
    FOR_EACH (og_node, node, graph->nodes.first) {
        og_graph *function = og_node_function(node)
                                 ? NULL
                                 : og_model_get_function(renaming->model, og_node_domain(node),
                                                         node->op_type, og_node_overload(node));
        if (function && !ogi_map_put(&renaming->names, (void *)&function, sizeof(og_graph *)))
            return OG_ERROR_MEMORY;
    }
    return OG_OK;
}

static og_graph *namesake(og_model *model, const og_graph *function, const char *name)
{
    return og_model_get_function(model, og_function_domain(function), name,
                                 og_function_overload(function));
}

static bool is_function_taken(const struct ogi_joining *job, const void *function, const char *name)
{
    return namesake(job->first, function, name) || namesake(job->second, function, name);
}

static union ogi_word *new_name_of(struct renaming *renaming, const og_graph *function)
{
    return ogi_map_find(&renaming->names, (const void *)&function, sizeof(og_graph *));
}

static og_status rename_calls(og_graph *graph, void *context)
{
    FOR_EACH (og_node, node, graph->nodes.first) {
        union ogi_word *name = new_name_of(context, og_node_function(node));
        if (name)
            TRY(og_node_set_op_type(node, name->pointer));
    }
    return OG_OK;
}

static og_status settle_functions(const struct ogi_joining *job, struct renaming *renaming)
{
    og_model *model = renaming->model;
    if (!model->functions.count)
        return OG_OK;
    TRY(ogi_walk_model(model == job->first ? job->second : job->first, note_namesakes, renaming));
    FOR_EACH (og_graph, function, model->functions.first) {
        if (!new_name_of(renaming, function) &&
            (model == job->first || !namesake(job->first, function, og_graph_name(function))))
            continue;
        union ogi_word *name = ogi_map_put(&renaming->names, (void *)&function, sizeof(og_graph *));
        if (!name || !(name->pointer = (void *)free_name(job, is_function_taken, function,
                                                         og_graph_name(function), &(uint64_t){0})))
            return OG_ERROR_MEMORY;
    }
    TRY(ogi_walk_model(model, rename_calls, renaming));
    FOR_EACH (og_graph, function, model->functions.first)
        if (new_name_of(renaming, function))
            TRY(og_graph_set_name(function, new_name_of(renaming, function)->pointer));
    return OG_OK;
}

/* Symbols. Runtimes take dimensions with one symbol to be equal, and reuse buffers by that. */

struct symbols {
    const struct ogi_joining *job;
    struct ogi_map known[2]; /* in the first and second model; the latter maps to a new symbol */
    og_status (*visit)(struct symbols *symbols, og_type *type, size_t axis, const char *symbol);
};

static og_status visit_symbols(og_graph *graph, void *context)
{
    struct symbols *symbols = context;
    for (og_role role = OG_INPUT; role <= OG_VALUE_INFO; role++)
        FOR_EACH (og_type, declaration, graph->declarations[role].first)
            for (og_type *type = declaration; type; type = og_type_element(type))
                for (int64_t axis = 0; axis < og_type_rank(type); axis++)
                    if (og_type_dim_symbol(type, (size_t)axis))
                        TRY(symbols->visit(symbols, type, (size_t)axis,
                                           og_type_dim_symbol(type, (size_t)axis)));
    return OG_OK;
}

static og_status note_symbol(struct symbols *symbols, og_type *type, size_t axis,
                             const char *symbol)
{
    (void)axis;
    bool is_second = ogi_model_of(type) == symbols->job->second;
    return ogi_map_put_text(&symbols->known[is_second], symbol) ? OG_OK : OG_ERROR_MEMORY;
}

static bool is_symbol_taken(const struct ogi_joining *job, const void *about, const char *name)
{
    (void)job;
    const struct symbols *symbols = about;
    return ogi_map_find_text(&symbols->known[0], name) ||
           ogi_map_find_text(&symbols->known[1], name);
}

static og_status rename_symbol(struct symbols *symbols, og_type *type, size_t axis,
                               const char *symbol)
{
    union ogi_word *name = ogi_map_find_text(&symbols->known[1], symbol);
    if (!ogi_map_find_text(&symbols->known[0], symbol) || ogi_is_placeholder(symbol))
        return OG_OK;
    if (!name->pointer)
        name->pointer =
            (void *)free_name(symbols->job, is_symbol_taken, symbols, symbol, &(uint64_t){0});
    return name->pointer ? og_type_set_dim_symbol(type, axis, name->pointer) : OG_ERROR_MEMORY;
}

static og_status settle_symbols(struct symbols *symbols)
{
    const struct ogi_joining *job = symbols->job;
    symbols->visit = note_symbol;
    TRY(ogi_walk_graph(og_model_graph(job->first), visit_symbols, symbols));
    TRY(ogi_walk_graph(og_model_graph(job->second), visit_symbols, symbols));
    for (size_t i = 0; i < job->joints.count; i++) {
        const struct ogi_joint *joint = &job->joints.items[i];
        for (int64_t axis = 0; axis < og_type_rank(joint->input); axis++) {
            const char *ours = og_type_dim_symbol(joint->source, (size_t)axis);
            const char *theirs = og_type_dim_symbol(joint->input, (size_t)axis);
            union ogi_word *name = theirs ? ogi_map_find_text(&symbols->known[1], theirs) : NULL;
            if (name && ours && !strchr("?-", *ours) &&
                (!name->pointer || strcmp(ours, theirs) == 0))
                name->pointer = (void *)ours;
        }
    }
    symbols->visit = rename_symbol;
    return ogi_walk_graph(og_model_graph(job->second), visit_symbols, symbols);
}

og_status ogi_resolve_clashes(const struct ogi_joining *job)
{
    TRY(settle_values(job));
    TRY(settle_nodes(job));
    og_model *models[] = {job->second, job->first};
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        struct renaming renaming = {.model = models[i]};
        og_status status = settle_functions(job, &renaming);
        ogi_map_free(&renaming.names);
        TRY(status);
    }
    struct symbols symbols = {.job = job};
    og_status status = settle_symbols(&symbols);
    ogi_map_free(&symbols.known[0]);
    ogi_map_free(&symbols.known[1]);
    return status;
}

/* The prefix */

static size_t depth_of(const og_graph *graph)
{
    size_t depth = 0;
    while ((graph = ogi_outer_graph(graph)))
        depth++;
    return depth;
}

/* A value that already has another's new name is longer, and so is out of the way in time. */
static int longest_first(const void *left, const void *right)
{
    const struct ogi_value *a = *(const struct ogi_value *const *)left;
    const struct ogi_value *b = *(const struct ogi_value *const *)right;
    size_t lengths[] = {strlen(a->name), strlen(b->name)};
    if (lengths[0] != lengths[1])
        return lengths[0] > lengths[1] ? -1 : 1;
    return (int)depth_of(a->graph) - (int)depth_of(b->graph);
}

static og_status prefix_nodes(og_graph *graph, void *prefix)
{
    FOR_EACH (og_node, node, graph->nodes.first) {
        if (!*og_node_name(node))
            continue;
        char *name = ogi_format("%s%s", (const char *)prefix, og_node_name(node));
        og_status status = name ? og_node_set_name(node, name) : OG_ERROR_MEMORY;
        free(name);
        TRY(status);
    }
    return OG_OK;
}

static og_status add_prefix(og_model *model, const char *prefix)
{
    TRY(ogi_require(prefix, "the prefix"));
    if (!*prefix)
        return OG_OK;
    value_vector values = {0};
    og_status status = ogi_walk_graph(og_model_graph(model), list_values, &values);
    if (status == OG_OK && values.count)
        qsort((void *)values.items, values.count, sizeof(struct ogi_value *), longest_first);
    for (size_t i = 0; status == OG_OK && i < values.count; i++) {
        char *name = ogi_format("%s%s", prefix, values.items[i]->name);
        status = rename_to(values.items[i], name);
        free(name);
    }
    free((void *)values.items);
    TRY(status);
    return ogi_walk_graph(og_model_graph(model), prefix_nodes, (void *)prefix);
}

og_status og_model_add_prefix(og_model *model, const char *prefix)
{
    return OGI_EDIT(model, add_prefix(model, prefix));
}
