#include "command.h"
#include "compare/drawing.h"
#include "support/describe.h"
#include "support/fail.h"
#include "support/files.h"
#include "support/json.h"
#include "support/text.h"
#include "support/walk.h"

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

static const char *const kind_names[] = {[VERTEX_INITIALIZER] = "initializer",
                                         [VERTEX_INPUT] = "input",
                                         [VERTEX_NODE] = "node",
                                         [VERTEX_OUTPUT] = "output"};

static enum verdict verdict_of(const struct change *change)
{
    if ((change->before == NONE) == (change->after == NONE))
        return CHANGED;
    return change->before == NONE ? ADDED : REMOVED;
}

static const struct vertex *vertex_at(const struct side *side, uint32_t vertex)
{
    return vertex != NONE ? &side->outline.vertices[vertex] : NULL;
}

static const og_graph *graph_of(const struct pairing *pairing, const struct change *change)
{
    const struct side *side = change->after != NONE ? &pairing->after : &pairing->before;
    const struct vertex *vertex =
        vertex_at(side, change->after != NONE ? change->after : change->before);
    return side->outline.scopes[vertex != NULL ? vertex->scope : 0].graph;
}

static void write_whole(FILE *out, const struct vertex *vertex)
{
    if (vertex->node != NULL) {
        write_node(out, vertex->node);
    } else if (vertex->declaration != NULL) {
        write_declaration(out, vertex->declaration);
    } else {
        write_name(out, vertex_label(vertex));
        fputs(": ", out);
        write_tensor(out, vertex->constant);
    }
}

static void print_changed_item(const struct vertex *before, const struct vertex *after)
{
    write_name(stdout, vertex_label(after));
    if (after->node != NULL) {
        fputs(" (", stdout);
        write_operator(stdout, after->node);
        putchar(')');
    }
    if (after->declaration == NULL && strcmp(vertex_label(before), vertex_label(after)) != 0) {
        fputs(", formerly ", stdout);
        write_name(stdout, vertex_label(before));
    }
}

static void print_detail(const struct detail *detail)
{
    printf("    %s: %s", detail->what, detail->before != NULL ? detail->before : "(none)");
    if (detail->note == NULL || detail->before == NULL || detail->after == NULL ||
        strcmp(detail->before, detail->after) != 0)
        printf(" -> %s", detail->after != NULL ? detail->after : "(none)");
    if (detail->note != NULL)
        printf("; %s", detail->note);
    putchar('\n');
}

static void print_change(const struct pairing *pairing, const struct change *change)
{
    const struct vertex *before = vertex_at(&pairing->before, change->before);
    const struct vertex *after = vertex_at(&pairing->after, change->after);
    const struct vertex *subject = after != NULL ? after : before;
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
    for (size_t i = 0; i < change->detail_count; i++)
        print_detail(&change->details[i]);
}

static void print_text(const struct pairing *pairing, const struct changes *changes)
{
    size_t totals[3] = {0};
    char *heading = NULL;
    const og_graph *headed = NULL;
    for (size_t i = 0; i < changes->count; i++) {
        const struct change *change = &changes->items[i];
        const og_graph *graph = graph_of(pairing, change);
        if (graph != headed) {
            /* The two models have a graph each for one place, so compare what they are called. */
            char *place = place_text(graph);
            if (strcmp(place, heading != NULL ? heading : "") != 0)
                printf("In %s:\n", *place != '\0' ? place : "the main graph");
            free(heading);
            heading = place;
            headed = graph;
        }
        print_change(pairing, change);
        totals[verdict_of(change)]++;
    }
    free(heading);
    if (changes->count > 0)
        printf("%zu added, %zu removed, %zu changed\n", totals[ADDED], totals[REMOVED],
               totals[CHANGED]);
}

static json_t *encode_vertex(const struct vertex *vertex)
{
    if (vertex == NULL)
        return json_null();
    if (vertex->node != NULL)
        return encode_node(vertex->node);
    return vertex->declaration != NULL ? encode_declaration(vertex->declaration)
                                       : encode_tensor(vertex->constant);
}

static json_t *encode_change(const struct pairing *pairing, const struct change *change)
{
    const struct vertex *before = vertex_at(&pairing->before, change->before);
    const struct vertex *after = vertex_at(&pairing->after, change->after);
    const struct vertex *subject = after != NULL ? after : before;
    json_t *details = json_array();
    for (size_t i = 0; i < change->detail_count; i++) {
        const struct detail *detail = &change->details[i];
        push(details, json_pack("{ssss?ss?ss*}", "what", detail->what, "before", detail->before,
                                "after", detail->after, "note", detail->note));
    }
    return json_pack("{sssssosososo}", "change", verdicts[verdict_of(change)].word, "kind",
                     subject != NULL ? kind_names[subject->kind] : "model", "place",
                     encode_place(graph_of(pairing, change)), "before", encode_vertex(before),
                     "after", encode_vertex(after), "details", details);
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
    struct pairing pairing = pair_models(before, after);
    struct changes changes = list_changes(&pairing);

    if (has_option(call, "dot")) {
        add_shapes(after);
        draw_changes(&pairing, &changes, depth);
    } else if (has_option(call, "json")) {
        struct array_writer array = {stdout, 0};
        for (size_t i = 0; i < changes.count; i++)
            write_item(&array, encode_change(&pairing, &changes.items[i]));
        end_array(&array);
    } else {
        print_text(&pairing, &changes);
    }
    int status = changes.count > 0 ? 1 : 0;
    free_changes(&changes);
    free_pairing(&pairing);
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
