#include "command.h"
#include "support/describe.h"
#include "support/fail.h"
#include "support/files.h"
#include "support/rewrites.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Returns the line without the blanks around it. */
static char *trim(char *line)
{
    size_t length = strlen(line);
    while (length > 0 && strchr(" \t\r\n", line[length - 1]) != NULL)
        line[--length] = '\0';
    return line + strspn(line, " \t");
}

static void read_node_list(struct names *names, const char *path, og_graph *graph)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "r");
    if (file == NULL)
        fail("cannot open '%s': %s", path, strerror(errno));
    char *line = NULL;
    size_t capacity = 0, former_count = names->count;
    for (ssize_t length; (length = getline(&line, &capacity, file)) >= 0;) {
        if (strlen(line) != (size_t)length)
            fail("'%s' is not UTF-8 text with a node's name on each line", path);
        char *rest, *name = line + (strncmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
        for (name = strtok_r(name, "\r\n", &rest); name != NULL;
             name = strtok_r(NULL, "\r\n", &rest)) {
            /* A name may itself start with a blank or a #. */
            if (!is_node_name(graph, name))
                name = trim(name);
            if (is_node_name(graph, name) || (*name != '\0' && *name != '#'))
                APPEND(names->items, names->count, require_memory(strdup(name)));
        }
    }
    if (ferror(file))
        fail("cannot read '%s': %s", path, strerror(errno));
    if (names->count == former_count)
        warn("'%s' names no node to keep", path);
    free(line);
    fclose(file);
}

/* The name by which the passes know the node that the user means. */
static const char *node_for_passes(og_model *model, const char *name)
{
    if (name == NULL || og_graph_get_node(og_model_graph(model), name) != NULL)
        return name;
    return og_node_label(resolve_node(model, name));
}

static struct names kept_nodes(og_model *model, const struct invocation *call)
{
    struct names names = option_names(call, "keep-nodes", og_model_graph(model), is_node_name);
    for (size_t i = 0; i < call->option_count; i++) {
        if (strcmp(call->options[i].name, "keep-nodes-file") == 0)
            read_node_list(&names, call->options[i].argument, og_model_graph(model));
    }
    for (size_t i = 0; i < names.count; i++) {
        char *name = require_memory(strdup(node_for_passes(model, names.items[i])));
        free(names.items[i]);
        names.items[i] = name;
    }
    return names;
}

static struct names chosen_passes(const struct invocation *call)
{
    struct names names = option_passes(call, "passes");
    if (names.count > 0)
        return names;
    for (size_t i = 0; i < og_pass_count(); i++) {
        const og_pass *pass = og_pass_at(i);
        if (og_pass_runs_by_default(pass))
            APPEND(names.items, names.count, require_memory(strdup(og_pass_name(pass))));
    }
    return names;
}

/* A pass ignores the options of others, so a forgotten pass would go unnoticed. */
static void require_pass_for_options(const struct invocation *call, const struct names *passes)
{
    static const struct {
        const char *option, *pass;
    } needs[] = {
        {"keep-nodes", "to-float16"},
        {"keep-nodes-file", "to-float16"},
        {"keep-ops", "to-float16"},
        {"opset", "raise-opset"},
    };
    for (size_t i = 0; i < sizeof needs / sizeof *needs; i++) {
        bool present = !has_option(call, needs[i].option);
        for (size_t j = 0; j < passes->count; j++)
            present |= strcmp(passes->items[j], needs[i].pass) == 0;
        if (!present)
            fail_usage("--%s needs --passes %s", needs[i].option, needs[i].pass);
    }
}

static int run(const struct invocation *call)
{
    bool dry = has_option(call, "dry-run");
    if (call->operands[1] == NULL && !dry)
        fail_usage("missing operand: only --dry-run needs no OUT");
    struct names names = chosen_passes(call);
    require_pass_for_options(call, &names);
    og_model *model = open_model(call->operands[0]);
    struct names nodes = kept_nodes(model, call);
    struct names operators = option_names(call, "keep-ops", NULL, NULL);

    struct run passes;
    begin_run(&passes, model, call);
    og_pass_options *options = &passes.options;
    options->flags = dry ? OG_RUN_DRY : 0;
    options->keep_nodes = (const char *const *)nodes.items;
    options->keep_node_count = nodes.count;
    options->keep_op_types = (const char *const *)operators.items;
    options->keep_op_type_count = operators.count;
    options->opset = option_number(call, "opset", 0);
    options->max_kernel = option_number(call, "max-kernel", 0);
    options->start_node = node_for_passes(model, option_argument(call, "start-node"));
    options->end_node = node_for_passes(model, option_argument(call, "end-node"));
    og_status status =
        og_model_run_passes(model, (const char *const *)names.items, names.count, options, NULL);
    end_run(&passes, status, model, call, true);
    free_names(&operators);
    free_names(&nodes);
    free_names(&names);
    return EXIT_SUCCESS;
}

const struct command optimize_command = {
    .name = "optimize",
    .operands = "IN [OUT]",
    .summary = "Run passes by name, and report each rewrite",
    .details = "Without --passes it runs all that are exact and need no option. One that changes\n"
               "results or leaves standard ONNX runs only when it is named.",
    .example = "model.onnx half.onnx --passes to-float16 --keep-ops Softmax",
    .options =
        (const struct command_option[]){
            {"passes", "PASSES", "Run these passes, in this order"},
            SKIP_OPTION,
            {"dry-run", NULL, "Only report; OUT may be left out"},
            {"keep-nodes", "NODES", "For to-float16: nodes that stay in float32"},
            {"keep-nodes-file", "FILE", "The same, from a file with a name on each line"},
            {"keep-ops", "OPERATORS", "The same, for all nodes of these operators"},
            {"opset", "VERSION", "For raise-opset: the version to reach"},
            {"max-kernel", "SIZE", "Longest kernel side to leave whole (default 192)"},
            {"start-node", "NODE", "The first node of the first attention block"},
            {"end-node", "NODE", "Its last node"},
            JSON_OPTION,
            {0},
        },
    .run = run,
};
