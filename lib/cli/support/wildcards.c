#include "support/wildcards.h"

#include "base/wildcard.h"
#include "support/fail.h"
#include "support/json.h"
#include "support/text.h"
#include "support/walk.h"

#include <stdlib.h>
#include <string.h>

static bool is_wildcard(og_model *model, const char *name, known_fn known)
{
    if (strpbrk(name, "*?") == NULL)
        return false;
    og_graph **graphs = list_graphs(model);
    bool is_exact = false;
    for (og_graph **graph = graphs; !is_exact && *graph != NULL; graph++)
        is_exact = known(*graph, name);
    free(graphs);
    return !is_exact;
}

/* A JSON object serves as a set of any bytes. */
static bool is_new(json_t *seen, const void *key, size_t size)
{
    if (json_object_getn(seen, key, size) != NULL)
        return false;
    require_memory(json_object_setn_new_nocheck(seen, key, size, json_null()) == 0 ? seen : NULL);
    return true;
}

static bool is_of_kind(og_graph *graph, const char *name, enum value_kind kind)
{
    uint32_t flags = og_graph_value_flags(graph, name);
    bool is_constant = og_graph_get_constant(graph, name) != NULL;
    switch (kind) {
    case INPUT_VALUE:
        return (flags & OG_VALUE_INPUT) != 0 && !is_constant;
    case OUTPUT_VALUE:
        return (flags & OG_VALUE_OUTPUT) != 0;
    case COMPUTED_VALUE:
        return (flags & OG_VALUE_PRODUCED) != 0 && !is_constant;
    case INPUT_OR_COMPUTED_VALUE:
        return !is_constant;
    case INPUT_OR_CONSTANT_VALUE:
        return (flags & OG_VALUE_INPUT) != 0 || is_constant;
    default:
        return true;
    }
}

struct value_search {
    og_graph *graph;
    const char *wildcard;
    enum value_kind kind;
    struct names found;
};

static void consider_value(struct value_search *search, const char *name)
{
    if (*name != '\0' && ogi_wildcard_fits(search->wildcard, name) &&
        is_of_kind(search->graph, name, search->kind))
        APPEND(search->found.items, search->found.count, require_memory(strdup(name)));
}

struct names fitting_values(og_model *model, const char *name, enum value_kind kind)
{
    static const char *const nouns[] = {"value",
                                        "input",
                                        "output",
                                        "computed value",
                                        "input or computed value",
                                        "input or constant"};
    og_graph *graph = og_model_graph(model);
    struct value_search search = {graph, name, kind, {0}};
    if (!is_wildcard(model, name, is_value_name))
        return one_name(name);
    for (size_t i = 0; i < og_graph_declaration_count(graph, OG_INPUT); i++)
        consider_value(&search, og_type_name(og_graph_declaration(graph, OG_INPUT, i)));
    for (size_t i = 0; i < og_graph_initializer_count(graph); i++) {
        const char *value = og_tensor_name(og_graph_initializer(graph, i));
        if ((og_graph_value_flags(graph, value) & OG_VALUE_INPUT) == 0)
            consider_value(&search, value);
    }
    og_node *node;
    FOR_EACH (node, graph) {
        for (size_t i = 0; i < og_node_output_count(node); i++)
            consider_value(&search, og_node_output(node, i));
    }
    if (search.found.count == 0)
        fail("no %s fits '%s'", nouns[kind], name);
    return search.found;
}

struct names expand_values(og_model *model, struct names list, enum value_kind kind)
{
    struct names values = {0};
    json_t *seen = require_memory(json_object());
    for (size_t i = 0; i < list.count; i++) {
        struct names found = fitting_values(model, list.items[i], kind);
        for (size_t j = 0; j < found.count; j++) {
            const char *value = found.items[j];
            if (kind == OUTPUT_VALUE)
                resolve_declaration(model, OG_OUTPUT, value);
            else
                resolve_main_value(model, value);
            if (is_new(seen, value, strlen(value)))
                APPEND(values.items, values.count, require_memory(strdup(value)));
        }
        free_names(&found);
    }
    json_decref(seen);
    free_names(&list);
    return values;
}

struct node_search {
    json_t *seen;
    og_node **found;
    size_t count;
};

static void add_node(struct node_search *search, og_node *node)
{
    if (is_new(search->seen, (const void *)&node, sizeof(og_node *)))
        APPEND(search->found, search->count, node);
}

static bool fits_node(const char *wildcard, const og_node *node, bool by_output)
{
    for (size_t i = 0; i < (by_output ? og_node_output_count(node) : 1); i++) {
        const char *name = by_output ? og_node_output(node, i) : og_node_name(node);
        if (!by_output && *name == '\0' && og_node_output_count(node) > 0)
            name = og_node_output(node, 0);
        if (*name != '\0' && ogi_wildcard_fits(wildcard, name))
            return true;
    }
    return false;
}

static void add_fitting_nodes(struct node_search *search, og_model *model, const char *wildcard,
                              bool in_main_graph)
{
    og_graph **graphs = list_graphs(model);
    bool fits = false;
    for (int by_output = 0; !fits && by_output < 2; by_output++) {
        for (size_t i = 0; graphs[i] != NULL && (i == 0 || !in_main_graph); i++) {
            og_node *node;
            FOR_EACH (node, graphs[i]) {
                if (fits_node(wildcard, node, by_output)) {
                    add_node(search, node);
                    fits = true;
                }
            }
        }
    }
    free(graphs);
    if (!fits)
        fail("no node fits '%s'", wildcard);
}

og_node **expand_nodes(og_model *model, struct names list, bool in_main_graph, size_t *count)
{
    struct node_search search = {.seen = require_memory(json_object())};
    for (size_t i = 0; i < list.count; i++) {
        const char *name = list.items[i];
        if (is_wildcard(model, name, is_node_name))
            add_fitting_nodes(&search, model, name, in_main_graph);
        else
            add_node(&search,
                     in_main_graph ? resolve_main_node(model, name) : resolve_node(model, name));
    }
    json_decref(search.seen);
    free_names(&list);
    *count = search.count;
    return search.found;
}

og_node *fitting_node(og_model *model, const char *name)
{
    size_t count;
    og_node **nodes = expand_nodes(model, one_name(name), false, &count);
    if (count != 1)
        fail("'%s' fits %zu nodes, where one is needed", name, count);
    og_node *node = nodes[0];
    free(nodes);
    return node;
}

char *paired_name(const char *from, const char *to, const struct names *values, size_t index)
{
    const char *value = values->items[index];
    const char *star = strchr(from, '*'), *slot = strchr(to, '*');
    bool is_exact = values->count == 1 && strcmp(from, value) == 0;
    if (is_exact || (values->count == 1 && (slot == NULL || star == NULL)))
        return require_memory(strdup(to));
    if (star == NULL || slot == NULL || strchr(star + 1, '*') != NULL ||
        strchr(slot + 1, '*') != NULL || strchr(from, '?') != NULL)
        fail("'%s' fits %zu value%s; to pair names, give each side one *, as in 'past.*=cache.*'",
             from, values->count, plural(values->count));
    struct capture capture;
    fprintf(begin_capture(&capture), "%.*s%.*s%s", (int)(slot - to), to,
            (int)(strlen(value) - (strlen(from) - 1)), value + (star - from), slot + 1);
    return end_capture(&capture);
}
