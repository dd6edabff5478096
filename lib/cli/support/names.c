#include "support/names.h"

#include "base/suggest.h"
#include "support/fail.h"
#include "support/text.h"
#include "support/walk.h"

#include <stdlib.h>
#include <string.h>

bool is_value_name(og_graph *graph, const char *name)
{
    return (og_graph_value_flags(graph, name) & OG_VALUE_DEFINED & ~OG_VALUE_OUTER) != 0;
}

bool is_node_name(og_graph *graph, const char *name)
{
    return *name != '\0' &&
           (og_graph_get_node(graph, name) != NULL || og_graph_get_prev_node(graph, name) != NULL);
}

/* Copy up to an unescaped `separator` or the end, and leave `*text` there. */
static char *take_name(const char **text, char separator)
{
    const char *at = *text;
    char *name = allocate(strlen(at) + 1, 1);
    for (size_t length = 0; *at != '\0' && *at != separator; at++) {
        if (at[0] == '\\' && at[1] != '\0' && strchr(",=\\", at[1]) != NULL)
            at++;
        name[length++] = *at;
    }
    *text = at;
    return name;
}

char *unescape_name(const char *text)
{
    return take_name(&text, '\0');
}

struct names one_name(const char *name)
{
    struct names names = {0};
    APPEND(names.items, names.count, require_memory(strdup(name)));
    return names;
}

void split_names(struct names *names, const char *list)
{
    do {
        APPEND(names->items, names->count, take_name(&list, ','));
    } while (*list++ != '\0');
}

/* People write "a, b", but a name may also start with a space. */
static void trim_unless_known(char *name, og_graph *graph, known_fn known)
{
    if (known == NULL || !known(graph, name)) {
        const char *start = name + strspn(name, " ");
        memmove(name, start, strlen(start) + 1);
    }
}

static void add_argument(struct names *names, const struct given_option *option, og_graph *graph,
                         known_fn known)
{
    size_t first = names->count;
    if (known != NULL && known(graph, option->argument))
        APPEND(names->items, names->count, require_memory(strdup(option->argument)));
    else
        split_names(names, option->argument);
    for (size_t i = first; i < names->count; i++) {
        trim_unless_known(names->items[i], graph, known);
        if (names->items[i][0] == '\0')
            fail_usage("--%s has an empty name", option->name);
    }
}

struct names argument_names(const struct given_option *option, og_graph *graph, known_fn known)
{
    struct names names = {0};
    add_argument(&names, option, graph, known);
    return names;
}

struct names option_names(const struct invocation *call, const char *option, og_graph *graph,
                          known_fn known)
{
    struct names names = {0};
    for (size_t i = 0; i < call->option_count; i++) {
        if (strcmp(call->options[i].name, option) == 0)
            add_argument(&names, &call->options[i], graph, known);
    }
    return names;
}

void free_names(struct names *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->items[i]);
    free(names->items);
}

char *split_pair(const struct given_option *option, const char *form, const char **rest)
{
    const char *at = option->argument;
    char *name = take_name(&at, '=');
    if (*at != '=' || *name == '\0')
        fail_usage("--%s needs %s, not '%s'", option->name, form, option->argument);
    *rest = at + 1;
    return name;
}

/* The length of `text` up to the first of the separators that is not escaped. */
static size_t measure_part(const char *text, const char *separators)
{
    size_t length = 0;
    while (text[length] != '\0' && strchr(separators, text[length]) == NULL)
        length += text[length] == '\\' && text[length + 1] != '\0' ? 2 : 1;
    return length;
}

struct names split_pairs(const char *list)
{
    struct names pairs = {0};
    const char *at = list + measure_part(list, "=");
    while (*(at += measure_part(at, ",")) != '\0') {
        const char *next = at + 1 + strspn(at + 1, " ");
        if (next[measure_part(next, ",=")] == '=') {
            APPEND(pairs.items, pairs.count, copy_start(list, (size_t)(at - list)));
            list = next;
        }
        at = next;
    }
    APPEND(pairs.items, pairs.count, require_memory(strdup(list)));
    return pairs;
}

/* Counts the nodes that have the name, or else produce it, and gives the last. */
static size_t count_nodes(og_graph **graphs, const char *name, og_node **found)
{
    size_t count = 0;
    for (og_graph **graph = graphs; *graph != NULL && *name != '\0'; graph++) {
        og_node *node;
        FOR_EACH (node, *graph) {
            if (strcmp(og_node_name(node), name) == 0) {
                *found = node;
                count++;
            }
        }
        if (count > 0 && graph == graphs)
            break; /* The main graph's names come first. */
    }
    if (count > 0)
        return count;
    for (og_graph **graph = graphs; *graph != NULL; graph++) {
        if ((og_graph_value_flags(*graph, name) & OG_VALUE_PRODUCED) != 0) {
            *found = og_graph_get_prev_node(*graph, name);
            count++;
        }
    }
    return count;
}

og_node *resolve_node(og_model *model, const char *name)
{
    og_graph **graphs = list_graphs(model);
    og_node *node = NULL;
    size_t count = count_nodes(graphs, name, &node);
    if (count > 1)
        fail("'%s' could be any of %zu nodes; give an output that only one of them has", name,
             count);
    if (count == 0) {
        struct ogi_suggestions nearest = {.wanted = name};
        for (og_graph **graph = graphs; *graph != NULL; graph++) {
            FOR_EACH (node, *graph)
                ogi_consider_name(&nearest, og_node_label(node));
        }
        fail("no node is named '%s'%s", name, ogi_suggestion_text(&nearest));
    }
    free(graphs);
    return node;
}

og_node *resolve_main_node(og_model *model, const char *name)
{
    og_node *node = resolve_node(model, name);
    if (og_node_graph(node) != og_model_graph(model))
        fail("node '%s' is inside a subgraph or function, not in the main graph", name);
    return node;
}

static void consider_values(struct ogi_suggestions *nearest, og_graph *graph)
{
    for (size_t i = 0; i < og_graph_declaration_count(graph, OG_INPUT); i++)
        ogi_consider_name(nearest, og_type_name(og_graph_declaration(graph, OG_INPUT, i)));
    og_node *node;
    FOR_EACH (node, graph) {
        for (size_t i = 0; i < og_node_output_count(node); i++)
            ogi_consider_name(nearest, og_node_output(node, i));
    }
    for (size_t i = 0; i < og_graph_initializer_count(graph); i++)
        ogi_consider_name(nearest, og_tensor_name(og_graph_initializer(graph, i)));
}

static _Noreturn void fail_unknown_value(og_graph **graphs, const char *name)
{
    const char *output = og_node_output(og_graph_get_node(graphs[0], name), 0);
    if (output != NULL && *name != '\0')
        fail("'%s' is a node, not a value; did you mean its output '%s'?", name, output);
    struct ogi_suggestions nearest = {.wanted = name};
    for (og_graph **graph = graphs; *graph != NULL; graph++)
        consider_values(&nearest, *graph);
    fail("no value is named '%s'%s", name, ogi_suggestion_text(&nearest));
}

og_graph *resolve_value(og_model *model, const char *name)
{
    if (is_value_name(og_model_graph(model), name))
        return og_model_graph(model);

    og_graph **graphs = list_graphs(model);
    og_graph *found = NULL;
    for (og_graph **graph = graphs; *graph != NULL; graph++) {
        if (!is_value_name(*graph, name))
            continue;
        if (found != NULL)
            fail("several subgraphs or functions have a value named '%s'", name);
        found = *graph;
    }
    if (found == NULL)
        fail_unknown_value(graphs, name);
    free(graphs);
    return found;
}

void resolve_main_value(og_model *model, const char *name)
{
    if (resolve_value(model, name) != og_model_graph(model))
        fail("value '%s' is inside a subgraph or function, not in the main graph", name);
}

og_type *resolve_declaration(og_model *model, og_role role, const char *name)
{
    og_graph *graph = og_model_graph(model);
    og_type *declaration = og_graph_get_declaration(graph, role, name);
    if (declaration != NULL)
        return declaration;

    struct ogi_suggestions nearest = {.wanted = name};
    for (size_t i = 0; i < og_graph_declaration_count(graph, role); i++)
        ogi_consider_name(&nearest, og_type_name(og_graph_declaration(graph, role, i)));
    /* An interface is short, so its first names help even when none is near. */
    bool none_near = nearest.count == 0;
    for (size_t i = 0; none_near && i < OGI_MOST_SUGGESTIONS; i++) {
        if (i < og_graph_declaration_count(graph, role))
            nearest.names[nearest.count++] = og_type_name(og_graph_declaration(graph, role, i));
    }
    fail("no %s is named '%s'%s", role == OG_INPUT ? "input" : "output", name,
         ogi_suggestion_text(&nearest));
}

bool strip_pair(char *text, char opening, char closing)
{
    size_t length = strlen(text);
    if (length < 2 || text[0] != opening || text[length - 1] != closing)
        return false;
    memmove(text, text + 1, length - 2);
    text[length - 2] = '\0';
    return true;
}

bool strip_brackets(char *text)
{
    if (strip_pair(text, '[', ']'))
        return true;
    /* (a+b)*(c+d) is no tuple. */
    if (strchr(text, ')') != strrchr(text, ')') || !strip_pair(text, '(', ')'))
        return false;
    size_t length = strlen(text);
    if (length > 1 && text[length - 1] == ',')
        text[length - 1] = '\0';
    return true;
}
