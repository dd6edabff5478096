#include "command.h"
#include "compare/details.h"
#include "compare/drawing.h"
#include "support/describe.h"
#include "support/fail.h"
#include "support/files.h"
#include "support/json.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

enum verdict {
    ADDED,
    REMOVED,
    CHANGED
};

static const struct {
    const char *word;
    char sign;
    enum style style;
} verdicts[] = {
    {"added", '+', STYLE_GREEN}, {"removed", '-', STYLE_RED}, {"changed", '~', STYLE_YELLOW}};

static const char *const kind_names[] = {[OG_VERTEX_INITIALIZER] = "initializer",
                                         [OG_VERTEX_INPUT] = "input",
                                         [OG_VERTEX_NODE] = "node",
                                         [OG_VERTEX_OUTPUT] = "output"};

static enum verdict verdict_of(const og_change *change)
{
    if ((change->before == OG_NO_INDEX) == (change->after == OG_NO_INDEX))
        return CHANGED;
    return change->before == OG_NO_INDEX ? ADDED : REMOVED;
}

static const og_vertex *vertex_at(const og_diff *diff, og_side side, const og_change *change)
{
    return og_outline_vertex(og_diff_outline(diff, side),
                             side == OG_BEFORE ? change->before : change->after);
}

static const og_graph *graph_of(const og_diff *diff, const og_change *change)
{
    og_side side = change->after != OG_NO_INDEX ? OG_AFTER : OG_BEFORE;
    const og_vertex *vertex = vertex_at(diff, side, change);
    return og_outline_scope(og_diff_outline(diff, side), vertex != NULL ? vertex->scope : 0)->graph;
}

static void write_whole(FILE *out, const og_vertex *vertex)
{
    if (vertex->node != NULL) {
        write_node(out, vertex->node);
    } else if (vertex->declaration != NULL) {
        write_declaration(out, vertex->declaration);
    } else {
        write_name(out, vertex->label);
        fputs(": ", out);
        write_tensor(out, vertex->constant);
    }
}

static void print_changed_item(const og_vertex *before, const og_vertex *after)
{
    write_name(stdout, after->label);
    if (after->node != NULL) {
        fputs(" (", stdout);
        write_operator(stdout, after->node);
        putchar(')');
    }
    if (after->declaration == NULL && strcmp(before->label, after->label) != 0) {
        fputs(", formerly ", stdout);
        write_name(stdout, before->label);
    }
}

static void print_detail(const struct detail_text *detail)
{
    printf("    %s: %s", detail->what, detail->before != NULL ? detail->before : "(none)");
    if (detail->note == NULL || detail->before == NULL || detail->after == NULL ||
        strcmp(detail->before, detail->after) != 0)
        printf(" -> %s", detail->after != NULL ? detail->after : "(none)");
    if (detail->note != NULL)
        printf("; %s", detail->note);
    putchar('\n');
}

static void print_change(const og_diff *diff, size_t index)
{
    const og_change *change = og_diff_change(diff, index);
    const og_vertex *before = vertex_at(diff, OG_BEFORE, change);
    const og_vertex *after = vertex_at(diff, OG_AFTER, change);
    const og_vertex *subject = after != NULL ? after : before;
    enum verdict verdict = verdict_of(change);
    set_style(stdout, verdicts[verdict].style);
    printf("%c %s", verdicts[verdict].sign, subject != NULL ? kind_names[subject->kind] : "model");
    set_style(stdout, STYLE_PLAIN);
    if (subject != NULL) {
        putchar(' ');
        if (before != NULL && after != NULL)
            print_changed_item(before, after);
        else
            write_whole(stdout, subject);
    }
    putchar('\n');
    for (size_t i = 0; i < change->detail_count; i++) {
        struct detail_text text = describe_detail(diff, index, i);
        print_detail(&text);
        free_detail_text(&text);
    }
}

static void print_text(const og_diff *diff)
{
    size_t totals[3] = {0};
    char *heading = NULL;
    const og_graph *headed = NULL;
    const og_change *change;
    for (size_t i = 0; (change = og_diff_change(diff, i)) != NULL; i++) {
        const og_graph *graph = graph_of(diff, change);
        if (graph != headed) {
            /* The two models have a graph each for one place, so compare what they are called. */
            char *place = place_text(graph);
            if (strcmp(place, heading != NULL ? heading : "") != 0)
                printf("In %s:\n", *place != '\0' ? place : "the main graph");
            free(heading);
            heading = place;
            headed = graph;
        }
        print_change(diff, i);
        totals[verdict_of(change)]++;
    }
    free(heading);
    if (og_diff_change(diff, 0) != NULL)
        printf("%zu added, %zu removed, %zu changed\n", totals[ADDED], totals[REMOVED],
               totals[CHANGED]);
}

static json_t *encode_vertex(const og_vertex *vertex)
{
    if (vertex == NULL)
        return json_null();
    if (vertex->node != NULL)
        return encode_node(vertex->node);
    return vertex->declaration != NULL ? encode_declaration(vertex->declaration)
                                       : encode_tensor(vertex->constant);
}

static json_t *encode_change(const og_diff *diff, size_t index)
{
    const og_change *change = og_diff_change(diff, index);
    const og_vertex *before = vertex_at(diff, OG_BEFORE, change);
    const og_vertex *after = vertex_at(diff, OG_AFTER, change);
    const og_vertex *subject = after != NULL ? after : before;
    json_t *details = json_array();
    for (size_t i = 0; i < change->detail_count; i++) {
        struct detail_text text = describe_detail(diff, index, i);
        push(details, json_pack("{ssss?ss?ss*}", "what", text.what, "before", text.before, "after",
                                text.after, "note", text.note));
        free_detail_text(&text);
    }
    return json_pack("{sssssosososo}", "change", verdicts[verdict_of(change)].word, "kind",
                     subject != NULL ? kind_names[subject->kind] : "model", "place",
                     encode_place(graph_of(diff, change)), "before", encode_vertex(before), "after",
                     encode_vertex(after), "details", details);
}

static int run(const struct invocation *call)
{
    if (has_option(call, "dot") && has_option(call, "json"))
        fail_usage("--dot and --json do not go together");
    if (has_option(call, "depth") && !has_option(call, "dot"))
        fail_usage("--depth needs --dot");
    int64_t depth = option_number(call, "depth", 1);
    og_model *before = open_model(call->operands[0]);
    og_model *after = open_model(call->operands[1]);
    og_diff *diff = require(og_model_diff(before, after));

    if (has_option(call, "dot")) {
        add_shapes(after);
        draw_changes(diff, depth);
    } else if (has_option(call, "json")) {
        struct array_writer array = {stdout, 0};
        for (size_t i = 0; og_diff_change(diff, i) != NULL; i++)
            write_item(&array, encode_change(diff, i));
        end_array(&array);
    } else {
        print_text(diff);
    }
    int status = og_diff_change(diff, 0) != NULL ? 1 : 0;
    og_diff_free(diff);
    og_model_free(before);
    og_model_free(after);
    return status;
}

const struct command diff_command = {
    .name = "diff",
    .operands = "A B",
    .summary = "Compare two models: nodes, interface and weights",
    .details = "The order of nodes and the names of nodes and inner values do not count.\n"
               "Exit status: 0 if the models are the same, 1 if they differ, 2 for trouble.",
    .example = "model.onnx fixed.onnx --dot | dot -Tsvg > fix.svg",
    .options =
        (const struct command_option[]){
            {"dot", NULL, "Draw the changes in colour, for Graphviz"},
            {"depth", "N", "With --dot, draw N steps around them (default 1)"},
            JSON_OPTION,
            {0},
        },
    .answers_by_status = true,
    .run = run,
};
