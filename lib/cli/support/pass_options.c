#include "support/pass_options.h"

#include "support/fail.h"
#include "support/text.h"
#include "support/text_file.h"
#include "support/wildcards.h"

#include <stdlib.h>
#include <string.h>

static const char file_suffix[] = "-file";

static const char *keep_joined(struct names *texts, const char *first, const char *second,
                               const char *third)
{
    struct capture text;
    fprintf(begin_capture(&text), "%s%s%s", first, second, third);
    APPEND(texts->items, texts->count, end_capture(&text));
    return text.text;
}

static const char *argument_word(og_option_kind kind)
{
    static const char *const words[] = {
        [OG_OPTION_INTEGER] = "N",       [OG_OPTION_REAL] = "NUMBER", [OG_OPTION_TEXT] = "TEXT",
        [OG_OPTION_TEXTS] = "NAMES",     [OG_OPTION_NODE] = "NODE",   [OG_OPTION_NODES] = "NODES",
        [OG_OPTION_VALUES] = "[VALUES]",
    };
    return words[kind];
}

static bool is_listed(const struct command_option *options, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(options[i].name, name) == 0)
            return true;
    }
    return false;
}

static size_t count_own_options(const struct command *command)
{
    size_t count = 0;
    while (command->options != NULL && command->options[count].name != NULL)
        count++;
    return count;
}

static void add_options_of(struct option_list *list, const struct command *command,
                           const og_pass *pass)
{
    const char *name;
    for (size_t i = 0; (name = og_pass_option_name(pass, i)) != NULL; i++) {
        og_option_kind kind = og_pass_option_kind(pass, i);
        if (is_listed(list->items, list->count, name) || is_kept_abbreviation(command, name))
            continue;
        APPEND(list->items, list->count,
               (struct command_option){name, argument_word(kind), og_pass_option_summary(pass, i)});
        if (kind == OG_OPTION_NODES)
            APPEND(list->items, list->count,
                   (struct command_option){keep_joined(&list->texts, name, file_suffix, ""), "FILE",
                                           "The same, from a file with a name on each line"});
    }
}

static bool may_run(const struct command *command, const og_pass *pass)
{
    for (const char *const *each = command->passes; each != NULL && *each != NULL; each++) {
        if (strcmp(*each, "*") == 0 || strcmp(*each, og_pass_group(pass)) == 0 ||
            strcmp(*each, og_pass_name(pass)) == 0)
            return true;
    }
    return false;
}

struct option_list list_options(const struct command *command)
{
    struct option_list list = {0};
    for (size_t i = 0; i < count_own_options(command); i++)
        APPEND(list.items, list.count, command->options[i]);
    for (size_t i = 0; i < og_pass_count(); i++) {
        if (may_run(command, og_pass_at(i)))
            add_options_of(&list, command, og_pass_at(i));
    }
    static const struct command_option threads = {"threads", "N",
                                                  "Work on N threads (default: one a core)"};
    if (strstr(command->operands, "OUT") != NULL)
        APPEND(list.items, list.count, threads);
    return list;
}

void free_options(struct option_list *list)
{
    free(list->items);
    free_names(&list->texts);
}

/* The index of the pass's option that the command's option sets; else one past its last. */
static size_t option_index(const og_pass *pass, const char *option)
{
    size_t index = 0;
    for (const char *name; (name = og_pass_option_name(pass, index)) != NULL; index++) {
        if (strncmp(option, name, strlen(name)) != 0)
            continue;
        const char *rest = option + strlen(name);
        if (*rest == '\0' ||
            (og_pass_option_kind(pass, index) == OG_OPTION_NODES && strcmp(rest, file_suffix) == 0))
            break;
    }
    return index;
}

bool is_option_of(const og_pass *pass, const char *option)
{
    return og_pass_option_name(pass, option_index(pass, option)) != NULL;
}

/* The name by which the passes know the node that the user means. */
static const char *node_for_passes(og_model *model, const char *name)
{
    if (og_graph_get_node(og_model_graph(model), name) != NULL)
        return name;
    return og_node_label(fitting_node(model, name));
}

static void set_nodes(struct names *settings, const char *name, const struct given_option *given,
                      og_model *model)
{
    struct names nodes = {0};
    if (strcmp(given->name, name) == 0)
        nodes = argument_names(given, og_model_graph(model), is_node_name);
    else if (read_name_list(&nodes, given->argument, og_model_graph(model), is_node_name) == 0)
        warn("'%s' names no node", given->argument);
    for (size_t i = 0; i < nodes.count; i++) {
        /* To a pass, a shared name means all the nodes that have it. */
        if (og_graph_get_node(og_model_graph(model), nodes.items[i]) != NULL) {
            keep_joined(settings, name, "=", nodes.items[i]);
            continue;
        }
        size_t count;
        og_node **found = expand_nodes(model, one_name(nodes.items[i]), false, &count);
        for (size_t j = 0; j < count; j++)
            keep_joined(settings, name, "=", og_node_label(found[j]));
        free(found);
    }
    free_names(&nodes);
}

static void set_option(struct names *settings, const og_pass *pass,
                       const struct given_option *given, og_model *model)
{
    size_t index = option_index(pass, given->name);
    const char *name = og_pass_option_name(pass, index), *value = given->argument;
    og_option_kind kind = og_pass_option_kind(pass, index);
    if (kind == OG_OPTION_NODES) {
        set_nodes(settings, name, given, model);
    } else if (kind == OG_OPTION_VALUES && value == NULL) {
        keep_joined(settings, name, "", "");
    } else if (kind == OG_OPTION_TEXTS || kind == OG_OPTION_VALUES) {
        struct names items = argument_names(given, og_model_graph(model), is_value_name);
        for (size_t i = 0; i < items.count; i++)
            keep_joined(settings, name, "=", items.items[i]);
        free_names(&items);
    } else {
        value = kind == OG_OPTION_NODE ? node_for_passes(model, value) : value;
        keep_joined(settings, name, "=", kind == OG_OPTION_FLAG ? "true" : value);
    }
}

struct names pass_settings(const struct invocation *call, og_model *model)
{
    const struct command *command = call->command;
    struct names settings = {0};
    for (size_t i = 0; i < call->option_count; i++) {
        const struct given_option *given = &call->options[i];
        if (is_listed(command->options, count_own_options(command), given->name))
            continue;
        size_t index = 0;
        while (index < og_pass_count() && !is_option_of(og_pass_at(index), given->name))
            index++;
        if (index == og_pass_count())
            continue;
        const og_pass *pass = og_pass_at(index);
        if (og_pass_option_kind(pass, option_index(pass, given->name)) == OG_OPTION_INTEGER)
            option_number(call, given->name, 0);
        set_option(&settings, pass, given, model);
    }
    return settings;
}
