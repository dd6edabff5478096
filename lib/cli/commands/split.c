#include "command.h"
#include "platform/platform.h"
#include "support/amounts.h"
#include "support/fail.h"
#include "support/files.h"
#include "support/json.h"
#include "support/names.h"
#include "support/text.h"
#include "support/wildcards.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_FORMULA = 100,
    MOST_CROSSING_ROWS = 16
};

static json_t *encode_crossings(const og_crossing *const *crossings, size_t count)
{
    json_t *array = require_memory(json_array());
    for (size_t i = 0; i < count; i++) {
        json_t *object = require_memory(json_object());
        put(object, "name", encode_text(crossings[i]->name));
        put(object, "source", encode_count(crossings[i]->source));
        put_amount(object, "bytes", crossings[i]->bytes);
        push(array, object);
    }
    return array;
}

static json_t *encode_part(const og_part *part, const char *file)
{
    json_t *object = require_memory(json_object());
    put(object, "file", encode_text(file));
    put(object, "nodes", encode_count(part->cost->node_count));
    put_cost(object, part->cost);
    put(object, "inputs", encode_interface(og_model_graph(part->model), OG_INPUT));
    put(object, "outputs", encode_interface(og_model_graph(part->model), OG_OUTPUT));
    put(object, "received", encode_crossings(part->received, part->received_count));
    put(object, "tied", encode_crossings(part->tied, part->tied_count));
    return object;
}

static void print_crossings(const char *lead, const og_crossing *const *crossings, size_t count)
{
    for (size_t i = 0; i < count && i < MOST_CROSSING_ROWS; i++) {
        printf("  %s part %zu: ", lead, crossings[i]->source);
        write_name(stdout, crossings[i]->name);
        fputs(", ", stdout);
        write_amount(stdout, crossings[i]->bytes, write_size, LONGEST_FORMULA);
        puts(crossings[i]->bytes.formula != NULL ? " bytes" : "");
    }
    if (count > MOST_CROSSING_ROWS)
        printf("  and %zu more, which --json shows\n", count - MOST_CROSSING_ROWS);
}

static void print_part(const og_part *part, const char *file)
{
    set_style(stdout, STYLE_BOLD);
    write_printable(stdout, file);
    set_style(stdout, STYLE_PLAIN);
    fputs(": ", stdout);
    write_count(stdout, part->cost->node_count);
    printf(" node%s, ", plural(part->cost->node_count));
    write_amount(stdout, part->cost->parameter_bytes, write_size, LONGEST_FORMULA);
    fputs(" of weights, ", stdout);
    write_amount(stdout, part->cost->macs, write_count, LONGEST_FORMULA);
    puts(" MACs");
    print_crossings("from", part->received, part->received_count);
    print_crossings("weight tied to", part->tied, part->tied_count);
}

static void warn_of_unknown_ranks(const og_part *part)
{
    for (size_t i = 0; i < part->received_count; i++) {
        const og_type *type =
            og_graph_get_type(og_model_graph(part->model), part->received[i]->name);
        if (og_type_get_kind(type) == OG_TYPE_TENSOR && og_type_rank(type) < 0)
            warn("the rank of '%s' is unknown, and ONNX's checker asks for it", og_type_name(type));
    }
}

static void report(const og_split *split, const char *path, bool as_json)
{
    json_t *parts = require_memory(json_array());
    for (size_t i = 0; i < og_split_count(split); i++) {
        char *file = require(og_split_path(path, i));
        warn_of_unknown_ranks(og_split_part(split, i));
        if (as_json)
            push(parts, encode_part(og_split_part(split, i), file));
        else
            print_part(og_split_part(split, i), file);
        og_free(file);
    }
    json_t *document = require_memory(json_object());
    put(document, "parts", parts);
    if (as_json)
        write_document(stdout, document);
    else
        json_decref(document);

    char *next = require(og_split_path(path, og_split_count(split)));
    if (kind_of_path(next) != NO_FILE)
        warn("%s was there before, and is no part of this split", next);
    og_free(next);
}

static og_split_options read_options(const struct invocation *call)
{
    const char *balance = option_argument(call, "by");
    og_split_options options = {.size = sizeof options,
                                .parts = (size_t)option_number(call, "parts", 0)};
    if (has_option(call, "parts") == has_option(call, "at"))
        fail_usage("give either --parts or --at");
    if (has_option(call, "parts") && options.parts == 0)
        fail_usage("--parts needs a number from 1 up");
    if (balance != NULL && has_option(call, "at"))
        fail_usage("--by needs --parts");
    if (balance != NULL && strcmp(balance, "macs") == 0)
        options.balance = OG_BALANCE_MACS;
    else if (balance != NULL && strcmp(balance, "weights") != 0)
        fail_usage("--by needs weights or macs, not '%s'", balance);
    if (strcmp(call->operands[1], "-") == 0)
        fail_usage("the parts go to files, so OUT cannot be standard output");
    return options;
}

static int run(const struct invocation *call)
{
    og_split_options options = read_options(call);
    og_model *model = open_model(call->operands[0]);
    struct names values = expand_values(
        model, option_names(call, "at", og_model_graph(model), is_value_name), COMPUTED_VALUE);
    options.at = (const char *const *)values.items;
    options.at_count = values.count;
    og_split *split = require(og_model_split(model, &options));
    free_names(&values);
    og_model_free(model);
    save_split(split, call->operands[1]);
    report(split, call->operands[1], has_option(call, "json"));
    og_split_free(split);
    return EXIT_SUCCESS;
}

const struct command split_command = {
    .name = "split",
    .operands = "IN OUT",
    .summary = "Split a model into parts that run in turn",
    .details = "For p.onnx it writes p.0.onnx, p.1.onnx and so on, all or none. A part takes, by\n"
               "name, inputs of the model and outputs of earlier parts.",
    .example = "model.onnx part.onnx --parts 3",
    .options =
        (const struct command_option[]){
            {"parts", "N", "Make N balanced parts, cut where little crosses"},
            {"by", "COST", "Balance weights (the default) or macs"},
            {"at", "VALUES", "End parts at these values instead"},
            JSON_OPTION,
            {0},
        },
    .run = run,
};
