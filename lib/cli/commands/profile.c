#include "command.h"
#include "support/amounts.h"
#include "support/fail.h"
#include "support/files.h"
#include "support/json.h"
#include "support/reshape.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    COLUMN_COUNT = 6,
    WIDEST_FORMULA = 80,
    LONGEST_TOTAL = 1200,
    MOST_LAYER_ROWS = 48,
    MOST_UNKNOWN_ROWS = 8
};

static json_t *encode_cost(const og_cost *cost, og_grouping grouping)
{
    json_t *object = require_memory(json_object());
    put(object, "name", encode_text(cost->name));
    if (grouping == OG_BY_NODE)
        put(object, "op_type", encode_text(og_node_op_type(cost->node)));
    else
        put(object, "nodes", encode_count(cost->node_count));
    if (grouping != OG_BY_OPERATOR)
        put(object, "layer", encode_text(cost->layer != NULL ? cost->layer->name : NULL));
    put_cost(object, cost);
    if (cost->reason != NULL)
        put(object, "reason", encode_text(cost->reason));
    return object;
}

static void print_json(const og_profile *profile)
{
    static const char *const keys[] = {"nodes", "operators", "layers"};
    json_t *totals = require_memory(json_object());
    put_cost(totals, og_profile_total(profile));
    put_amount(totals, "peak_activation_bytes", *og_profile_peak(profile));
    const char *key;
    json_t *value;
    putchar('{');
    json_object_foreach(totals, key, value)
    {
        printf("\n  \"%s\": ", key);
        write_member(stdout, "", json_incref(value));
        putchar(',');
    }
    json_decref(totals);
    for (og_grouping grouping = OG_BY_LAYER; grouping >= OG_BY_NODE; grouping--) {
        struct array_writer array = {.out = stdout};
        printf("\n  \"%s\": ", keys[grouping]);
        for (size_t i = 0; i < og_profile_count(profile, grouping); i++)
            write_item(&array, encode_cost(og_profile_cost(profile, grouping, i), grouping));
        end_array(&array);
        fputs(grouping == OG_BY_NODE ? "\n}\n" : ",", stdout);
    }
}

static size_t depth_of(const og_cost *cost)
{
    size_t depth = 1;
    for (; cost->layer != NULL; cost = cost->layer)
        depth++;
    return depth;
}

/* To free(). */
static char *cell_text(const og_cost *cost, int column, const og_cost *total)
{
    struct capture capture;
    FILE *out = begin_capture(&capture);
    bool has_share = cost->macs.number > 0 && total->macs.number > 0 && total->macs.unknown == 0;
    if (column == 0) {
        fprintf(out, "%*s", cost->node != NULL ? 0 : 2 * ((int)depth_of(cost) - 1), "");
        write_printable(out, cost->name);
    } else if (column == 1 && cost->node != NULL) {
        write_printable(out, og_node_op_type(cost->node));
    } else if (column == 1) {
        write_count(out, cost->node_count);
    } else if (column == 2) {
        write_amount(out, cost->macs, write_count, WIDEST_FORMULA);
    } else if (column == 3 && has_share) {
        fprintf(out, "%.1f%%", 100.0 * (double)cost->macs.number / (double)total->macs.number);
    } else if (column > 3) {
        write_amount(out, column == 4 ? cost->parameter_bytes : cost->activation_bytes, write_size,
                     WIDEST_FORMULA);
    }
    return end_capture(&capture);
}

static void print_cell(const char *text, int column, const int widths[COLUMN_COUNT])
{
    if (widths[column] > 0)
        printf(column == 0 ? "%-*s" : "  %*s", widths[column], text);
    if (column == COLUMN_COUNT - 1)
        putchar('\n');
}

static void print_table(const char *title, const og_cost **rows, size_t count, const og_cost *total)
{
    if (count == 0)
        return;
    const char *heads[COLUMN_COUNT] = {title,        rows[0]->node != NULL ? "Operator" : "Nodes",
                                       "MACs",       "",
                                       "Parameters", "Activations"};
    int widths[COLUMN_COUNT];
    for (int column = 0; column < COLUMN_COUNT; column++) {
        widths[column] = (int)strlen(heads[column]);
        for (size_t i = 0; i < count; i++) {
            char *text = cell_text(rows[i], column, total);
            widths[column] =
                (int)strlen(text) > widths[column] ? (int)strlen(text) : widths[column];
            free(text);
        }
    }
    putchar('\n');
    set_style(stdout, STYLE_BOLD);
    for (int column = 0; column < COLUMN_COUNT; column++)
        print_cell(heads[column], column, widths);
    set_style(stdout, STYLE_PLAIN);
    for (size_t i = 0; i < count; i++) {
        for (int column = 0; column < COLUMN_COUNT; column++) {
            char *text = cell_text(rows[i], column, total);
            print_cell(text, column, widths);
            free(text);
        }
    }
}

/* A formula counts as more than any number. */
static int compare_amounts(og_amount a, og_amount b)
{
    return ((uint64_t)a.number < (uint64_t)b.number) - ((uint64_t)a.number > (uint64_t)b.number);
}

static int dearest_first(const void *one, const void *other)
{
    const og_cost *a = *(const og_cost *const *)one, *b = *(const og_cost *const *)other;
    int order = compare_amounts(a->macs, b->macs);
    order = order != 0 ? order : compare_amounts(a->activation_bytes, b->activation_bytes);
    return order != 0 ? order : strcmp(a->name, b->name);
}

/* `rows` may be NULL. Only layers have a depth. */
static size_t gather(const og_profile *profile, og_grouping grouping, size_t depth,
                     const og_cost **rows)
{
    size_t count = 0;
    for (size_t i = 0; i < og_profile_count(profile, grouping); i++) {
        const og_cost *cost = og_profile_cost(profile, grouping, i);
        if (grouping == OG_BY_LAYER && depth_of(cost) > depth)
            continue;
        if (rows != NULL)
            rows[count] = cost;
        count++;
    }
    return count;
}

/* As deep as fits a screen, and past the modules that only wrap another. */
static size_t default_depth(const og_profile *profile)
{
    size_t depth = 1;
    for (size_t shown; (shown = gather(profile, OG_BY_LAYER, depth, NULL)) <
                       og_profile_count(profile, OG_BY_LAYER);
         depth++) {
        if (shown > depth + 2 && gather(profile, OG_BY_LAYER, depth + 1, NULL) > MOST_LAYER_ROWS)
            break;
    }
    return depth;
}

static void print_list(const og_profile *profile, og_grouping grouping, size_t depth)
{
    static const char *const titles[] = {"Node", "Operator", "Layer"};
    const og_cost **rows = allocate(og_profile_count(profile, grouping), sizeof(og_cost *));
    size_t count = gather(profile, grouping, depth, rows);
    if (grouping == OG_BY_OPERATOR)
        qsort((void *)rows, count, sizeof(og_cost *), dearest_first);
    print_table(titles[grouping], rows, count, og_profile_total(profile));
    free((void *)rows);
}

static void print_total(const char *label, og_amount amount, number_writer write_number)
{
    printf("%-18s", label);
    write_amount(stdout, amount, write_number, LONGEST_TOTAL);
    putchar('\n');
}

static void print_unknown(const og_profile *profile)
{
    size_t count = 0;
    for (size_t i = 0; i < og_profile_count(profile, OG_BY_NODE); i++) {
        const og_cost *cost = og_profile_cost(profile, OG_BY_NODE, i);
        if (cost->reason == NULL || count++ >= MOST_UNKNOWN_ROWS)
            continue;
        fputs(count == 1 ? "\nUnknown, and shown as ?:\n  " : "  ", stdout);
        write_printable(stdout, og_node_op_type(cost->node));
        putchar(' ');
        write_name(stdout, cost->name);
        printf(": %s\n", cost->reason);
    }
    if (count > MOST_UNKNOWN_ROWS)
        printf("  and %zu more, which --nodes shows\n", count - MOST_UNKNOWN_ROWS);
}

static void print_report(const og_profile *profile, const struct invocation *call)
{
    const og_cost *total = og_profile_total(profile);
    size_t depth = (size_t)option_number(call, "depth", (int64_t)default_depth(profile));
    print_total("MACs", total->macs, write_count);
    print_total("Parameters", total->parameter_bytes, write_size);
    print_total("Activations", total->activation_bytes, write_size);
    print_total("Peak activations", *og_profile_peak(profile), write_size);
    print_list(profile, OG_BY_OPERATOR, 0);
    print_list(profile, OG_BY_LAYER, depth);
    if (has_option(call, "nodes"))
        print_list(profile, OG_BY_NODE, 0);
    print_unknown(profile);
    if (total->activation_bytes.formula != NULL)
        puts("\nSome sizes are open. --batch, --dim or --input-shape gives numbers, and --json "
             "whole formulas.");
}

static int run(const struct invocation *call)
{
    og_model *model = open_model(call->operands[0]);
    change_sizes(model, read_shape_options(model, call), 0, call, NULL);
    og_profile *profile = require(og_model_profile(model));
    if (has_option(call, "json"))
        print_json(profile);
    else
        print_report(profile, call);
    og_profile_free(profile);
    og_model_free(model);
    return EXIT_SUCCESS;
}

const struct command profile_command = {
    .name = "profile",
    .operands = "IN",
    .summary = "Count multiply-accumulates, parameters and activations",
    .details = "It sums them by operator and by layer, and reads no weight. Open sizes give\n"
               "formulas, and what cannot be counted is shown as a question mark.",
    .example = "model.onnx --dim batch=1,sequence=128",
    .options =
        (const struct command_option[]){
            SHAPE_OPTIONS,
            LENIENT_OPTION,
            {"depth", "N", "Show this many levels of layers"},
            {"nodes", NULL, "Show each node too"},
            JSON_OPTION,
            {0},
        },
    .run = run,
};
