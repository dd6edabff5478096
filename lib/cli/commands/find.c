#include "command.h"
#include "platform/platform.h"
#include "support/describe.h"
#include "support/fail.h"
#include "support/files.h"
#include "support/json.h"
#include "support/patterns.h"
#include "support/seen.h"
#include "support/text.h"
#include "support/walk.h"

#include <stdlib.h>
#include <string.h>

static void print_match(const og_match *match, size_t number)
{
    const og_graph *graph = og_node_graph(og_match_last_node(match));
    set_style(stdout, STYLE_BOLD);
    printf("match %zu%s", number, is_main_graph(graph) ? "" : " in ");
    write_place(stdout, graph);
    set_style(stdout, STYLE_PLAIN);
    putchar('\n');
    for (size_t i = 0; i < og_match_node_count(match); i++) {
        fputs("  ", stdout);
        write_node(stdout, og_match_nth_node(match, i));
        putchar('\n');
    }
    const char *label;
    for (size_t i = 0; (label = og_match_label(match, i)) != NULL; i++) {
        const og_node *node = og_match_node(match, label);
        const char *name = node != NULL ? og_node_label(node) : og_match_value(match, label);
        if (name == NULL)
            continue;
        printf("  @%s is %s ", label, node != NULL ? "node" : "value");
        write_name(stdout, name);
        putchar('\n');
    }
}

static json_t *encode_match(const og_match *match)
{
    json_t *nodes = json_array(), *labels = json_object();
    for (size_t i = 0; i < og_match_node_count(match); i++)
        push(nodes, encode_node(og_match_nth_node(match, i)));
    const char *label;
    for (size_t i = 0; (label = og_match_label(match, i)) != NULL; i++)
        put(labels, label,
            json_pack("{soso}", "node", encode_text(og_node_name(og_match_node(match, label))),
                      "value", encode_text(og_match_value(match, label))));
    return json_pack("{sososo}", "place", encode_place(og_node_graph(og_match_last_node(match))),
                     "nodes", nodes, "labels", labels);
}

/* Another program reads these, so they are exact, except on a terminal. */
static void print_names(og_match *const *matches, size_t count)
{
    size_t nodes = 0, unlisted = 0;
    for (size_t i = 0; i < count; i++)
        nodes += og_match_node_count(matches[i]);
    struct seen seen = make_seen(nodes);
    bool terminal = is_terminal(stdout);
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < og_match_node_count(matches[i]); j++) {
            const og_node *node = og_match_nth_node(matches[i], j);
            const char *name = og_node_name(node);
            if ((*seen_text(&seen, *name == '\0', og_node_label(node)))++ > 0)
                continue;
            if (*name == '\0' || strpbrk(name, "\r\n") != NULL)
                unlisted++;
            else if (terminal)
                write_printable(stdout, name), putchar('\n');
            else
                puts(name);
        }
    }
    if (unlisted > 0)
        warn("left out %zu node%s with no name, or a line break in it", unlisted, plural(unlisted));
    free_seen(&seen);
}

static int run(const struct invocation *call)
{
    const char *pattern = call->operands[1];
    if (has_option(call, "names") && has_option(call, "json"))
        fail_usage("--names and --json do not go together");
    check_pattern(pattern);
    og_model *model = open_model(call->operands[0]);

    size_t list_count = og_model_function_count(model) + 1, count = 0;
    og_match ***lists = allocate(list_count, sizeof *lists);
    og_match **matches = NULL;
    for (size_t i = 0; i < list_count; i++) {
        og_graph *graph = i == 0 ? og_model_graph(model) : og_model_function(model, i - 1);
        lists[i] = require(og_graph_match(graph, pattern, OG_MATCH_SUBGRAPHS, NULL));
        for (og_match **match = lists[i]; *match != NULL; match++)
            APPEND(matches, count, *match);
    }

    if (has_option(call, "names")) {
        print_names(matches, count);
    } else if (has_option(call, "json")) {
        struct array_writer array = {stdout, 0};
        for (size_t i = 0; i < count; i++)
            write_item(&array, encode_match(matches[i]));
        end_array(&array);
    } else {
        for (size_t i = 0; i < count; i++)
            print_match(matches[i], i + 1);
    }
    char *hint = count == 0 ? require(og_pattern_hint(pattern, model)) : NULL;
    if (hint != NULL && *hint != '\0')
        warn("%s", hint);
    og_free(hint);
    for (size_t i = 0; i < list_count; i++)
        og_free(lists[i]);
    free(lists);
    free(matches);
    og_model_free(model);
    return count > 0 ? 0 : 1;
}

const struct command find_command = {
    .name = "find",
    .operands = "IN PATTERN",
    .summary = "List the places where a pattern of nodes fits",
    .details = "A pattern is a chain such as 'Conv -> Relu'. 'Add|Sub' is either operator and\n"
               "'*' any, 'Mul(_, const)' gives operands, and 'Conv[group=1]' tests an attribute.\n"
               "Exit status: 0 if there is a match, 1 if there is none, 2 for trouble.",
    .example = "model.onnx 'Pow -> ReduceMean' --names > keep.cfg",
    .options =
        (const struct command_option[]){
            {"names", NULL, "Print each matched node's name once, a line each"},
            JSON_OPTION,
            {0},
        },
    .answers_by_status = true,
    .run = run,
};
