#include "command.h"
#include "support/assign.h"
#include "support/constants.h"
#include "support/fail.h"
#include "support/files.h"
#include "support/names.h"
#include "support/reshape.h"
#include "support/verdict.h"
#include "support/wildcards.h"

#include <stdlib.h>
#include <string.h>

static void rename_value(og_model *model, const struct given_option *option)
{
    const char *rest;
    char *from = split_pair(option, "OLD=NEW", &rest);
    char *to = unescape_name(rest);
    if (*to == '\0')
        fail_usage("--%s needs OLD=NEW, not '%s'", option->name, option->argument);
    struct names values = fitting_values(model, from, ANY_VALUE);
    for (size_t i = 0; i < values.count; i++) {
        char *name = paired_name(from, to, &values, i);
        require_ok(
            og_graph_rename_value(resolve_value(model, values.items[i]), values.items[i], name));
        free(name);
    }
    free_names(&values);
    free(from);
    free(to);
}

static void rename_values(og_model *model, const struct given_option *option)
{
    struct names pairs = split_pairs(option->argument);
    for (size_t i = 0; i < pairs.count; i++)
        rename_value(model, &(struct given_option){option->name, pairs.items[i]});
    free_names(&pairs);
}

static void add_outputs(og_model *model, const struct given_option *option)
{
    og_graph *graph = og_model_graph(model);
    struct names names =
        expand_values(model, argument_names(option, graph, is_value_name), COMPUTED_VALUE);
    for (size_t i = 0; i < names.count; i++) {
        if (og_graph_get_declaration(graph, OG_OUTPUT, names.items[i]) == NULL)
            require(og_graph_declare(graph, OG_OUTPUT, names.items[i]));
    }
    free_names(&names);
}

static void remove_outputs(og_model *model, const struct given_option *option)
{
    og_graph *graph = og_model_graph(model);
    struct names names =
        expand_values(model, argument_names(option, graph, is_value_name), OUTPUT_VALUE);
    for (size_t i = 0; i < names.count; i++)
        require_ok(og_graph_remove_declaration(
            graph, resolve_declaration(model, OG_OUTPUT, names.items[i])));
    free_names(&names);
}

static bool is_in_use(og_graph *graph, const char *value)
{
    return (og_graph_value_flags(graph, value) &
            (OG_VALUE_READ | OG_VALUE_OUTPUT | OG_VALUE_ANNOTATED)) != 0;
}

/* ONNX Runtime warns of each initializer that nothing reads. */
static void remove_orphaned_constants(og_graph *graph, const og_node *removed)
{
    for (size_t i = 0; i < og_node_input_count(removed); i++) {
        const char *value = og_node_input(removed, i);
        if (!is_value_name(graph, value) || og_graph_get_constant(graph, value) == NULL ||
            is_in_use(graph, value))
            continue;
        og_node *producer = og_graph_get_prev_node(graph, value);
        require_ok(producer != NULL ? og_graph_remove_node(graph, producer)
                                    : og_graph_remove_initializer(
                                          graph, og_graph_get_initializer(graph, value)));
    }
}

static void remove_node(og_node *node)
{
    og_graph *graph = og_node_graph(node);
    bool used = false;
    for (size_t i = 0; i < og_node_output_count(node); i++)
        used |= is_in_use(graph, og_node_output(node, i));
    /* In Mul(2, x) the data comes second. */
    size_t port = 0;
    while (port < og_node_input_count(node) &&
           (og_node_constant(node, port) != NULL || *og_node_input(node, port) == '\0'))
        port++;
    require_ok(used ? og_graph_bypass_node(graph, node, port < og_node_input_count(node) ? port : 0)
                    : og_graph_remove_node(graph, node));
    remove_orphaned_constants(graph, node);
}

static void remove_nodes(og_model *model, const struct given_option *option)
{
    /* Look them all up first: a removal may rename the value by which the next is given. */
    size_t count;
    og_node **nodes = expand_nodes(
        model, argument_names(option, og_model_graph(model), is_node_name), false, &count);
    for (size_t i = 0; i < count; i++) {
        if (!og_node_is_removed(nodes[i]))
            remove_node(nodes[i]);
    }
    free(nodes);
}

static void set_attr(og_model *model, const struct given_option *option)
{
    static const char form[] = "NODE:NAME=VALUE";
    const char *value;
    char *node = split_pair(option, form, &value);
    /* A node's name may hold colons, and an attribute's does not. */
    char *colon = strrchr(node, ':');
    if (colon == NULL || colon[1] == '\0')
        fail_usage("--%s needs %s, not '%s'", option->name, form, option->argument);
    *colon = '\0';
    size_t count;
    og_node **nodes = expand_nodes(model, one_name(node), false, &count);
    for (size_t i = 0; i < count; i++)
        assign_attr(nodes[i], colon + 1, value);
    free(nodes);
    free(node);
}

static void set_metadata(og_model *model, const struct given_option *option)
{
    const char *value;
    char *key = split_pair(option, "KEY=VALUE", &value);
    require_ok(og_model_set_metadata(model, key, value));
    free(key);
}

static void freeze_defaults(og_model *model, const struct given_option *option)
{
    (void)option;
    require_ok(og_model_freeze_defaults(model, NULL));
}

static const struct {
    const char *option;
    void (*apply)(og_model *model, const struct given_option *option);
    bool changes_shapes;
} edits[] = {
    {"rename", rename_values, false},
    {"add-output", add_outputs, false},
    {"remove-output", remove_outputs, false},
    {"remove-node", remove_nodes, true},
    {"set-attr", set_attr, true},
    {"set-metadata", set_metadata, false},
    {"freeze-defaults", freeze_defaults, false},
};

/* An input takes its new constant at the sizes that were asked for before. */
static void set_constants(og_model *model, const struct given_option *option,
                          struct size_changes *sizes, const struct invocation *call)
{
    struct names pairs = split_pairs(option->argument);
    for (size_t i = 0; i < pairs.count; i++) {
        const char *text;
        char *name = split_pair(&(struct given_option){option->name, pairs.items[i]},
                                "NAME=VALUES or NAME=@FILE.npy", &text);
        struct names values = fitting_values(model, name, INPUT_OR_CONSTANT_VALUE);
        for (size_t j = 0; j < values.count; j++) {
            og_graph *graph = resolve_value(model, values.items[j]);
            if (sizes->count > 0 && og_graph_get_constant(graph, values.items[j]) == NULL) {
                change_sizes(model, *sizes, 0, call, NULL);
                *sizes = (struct size_changes){0};
            }
            assign_constant(graph, values.items[j], text);
        }
        free_names(&values);
        free(name);
    }
    free_names(&pairs);
}

static void show_warning(void *context, const og_note *note)
{
    (void)context;
    warn("%s", note->message);
}

static bool changes_nodes(const struct invocation *call)
{
    bool changes = has_option(call, "set-constant");
    for (size_t i = 0; i < sizeof edits / sizeof *edits; i++)
        changes |= edits[i].changes_shapes && has_option(call, edits[i].option);
    return changes;
}

static int run(const struct invocation *call)
{
    if (call->option_count == 0)
        fail_usage("no edit given");
    og_model *model = open_model(call->operands[0]);
    struct size_changes sizes = {0};
    bool is_stale = changes_nodes(call);
    /* A model that is faulty already may be repaired in several steps. */
    bool must_stay_right = is_stale && !has_option(call, "lenient") && is_faultless(model);
    require_ok(og_model_begin(model));
    for (size_t i = 0; i < call->option_count; i++) {
        read_shape_option(&sizes, model, &call->options[i]);
        if (strcmp(call->options[i].name, "set-constant") == 0)
            set_constants(model, &call->options[i], &sizes, call);
        for (size_t j = 0; j < sizeof edits / sizeof *edits; j++) {
            if (strcmp(call->options[i].name, edits[j].option) == 0)
                edits[j].apply(model, &call->options[i]);
        }
    }
    if (has_option(call, "remove-output") &&
        og_graph_declaration_count(og_model_graph(model), OG_OUTPUT) == 0)
        fail("the model would have no output left; --add-output gives it another");
    change_sizes(model, sizes, is_stale ? OG_SIZES_REFRESH : 0, call, NULL);
    require_ok(og_model_mend_declarations(model, OG_MEND_NEW_OUTPUTS, show_warning, NULL));
    require_ok(og_model_commit(model));
    if (is_stale)
        judge_edits(model, must_stay_right);
    save_and_free(model, call->operands[1], NULL);
    return EXIT_SUCCESS;
}

const struct command edit_command = {
    .name = "edit",
    .operands = "IN OUT",
    .summary = "Make small changes, all or none",
    .details = "The options may be repeated, and apply in the order given. Shapes that they make\n"
               "stale are inferred anew. In a name, write \\, and \\= for those characters.",
    .example = "model.onnx new.onnx --rename input.1=image --batch 8",
    .options =
        (const struct command_option[]){
            {"rename", "OLD=NEW", "Rename a value, input or output"},
            SHAPE_OPTIONS,
            {"add-output", "VALUES", "Expose inner values as outputs"},
            {"remove-output", "VALUES", "Take values off the list of outputs"},
            {"remove-node", "NODES", "Remove nodes, passing on their first data input"},
            {"set-attr", "NODE:NAME=VALUE", "Set an attribute to a number, a list or a text"},
            {"set-constant", "NAME=VALUES", "Set a constant or input: 1,6,2 or @FILE.npy"},
            FREEZE_OPTION,
            {"set-metadata", "KEY=VALUE", "Set a metadata property of the model"},
            LENIENT_OPTION,
            {0},
        },
    .run = run,
};
