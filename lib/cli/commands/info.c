#include "command.h"
#include "support/describe.h"
#include "support/fail.h"
#include "support/files.h"
#include "support/json.h"
#include "support/seen.h"
#include "support/text.h"
#include "support/walk.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_COUNT = 5
};

struct operator_count {
    char *name;
    uint64_t count;
};

struct tensor_totals {
    uint64_t tensors;
    uint64_t elements;
    uint64_t bytes;
};

struct summary {
    struct operator_count *operators;
    size_t operator_count;
    uint64_t nodes;
    struct tensor_totals initializers;
    struct tensor_totals constants;
    const og_tensor *largest[LARGEST_COUNT];
    size_t largest_count;
    const char **data_files;
    size_t data_file_count;
    /* Operators by their place plus one, and data files. */
    struct seen seen;
};

static uint64_t add_saturating(uint64_t a, uint64_t b)
{
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

static void rank_tensor(struct summary *summary, const og_tensor *tensor)
{
    size_t place = summary->largest_count;
    for (; place > 0 && stored_size(summary->largest[place - 1]) < stored_size(tensor); place--) {
        if (place < LARGEST_COUNT)
            summary->largest[place] = summary->largest[place - 1];
    }
    if (place < LARGEST_COUNT)
        summary->largest[place] = tensor;
    summary->largest_count += summary->largest_count < LARGEST_COUNT;
}

static void count_tensor(struct summary *summary, struct tensor_totals *totals,
                         const og_tensor *tensor)
{
    totals->tensors++;
    totals->elements = add_saturating(totals->elements, og_tensor_count(tensor));
    totals->bytes = add_saturating(totals->bytes, stored_size(tensor));
    rank_tensor(summary, tensor);
    const char *file = og_tensor_location(tensor);
    if (file != NULL && (*seen_text(&summary->seen, false, file))++ == 0)
        APPEND(summary->data_files, summary->data_file_count, file);
}

static void count_node(struct summary *summary, const og_node *node)
{
    uint64_t *place = seen_operator(&summary->seen, node);
    if (*place == 0) {
        struct capture name;
        write_operator(begin_capture(&name), node);
        APPEND(summary->operators, summary->operator_count,
               (struct operator_count){end_capture(&name), 0});
        *place = summary->operator_count;
    }
    summary->operators[*place - 1].count++;
    if (constant_of(node) != NULL)
        count_tensor(summary, &summary->constants, constant_of(node));
}

static int commonest_first(const void *left, const void *right)
{
    const struct operator_count *a = left, *b = right;
    return a->count != b->count ? (a->count < b->count ? 1 : -1) : strcmp(a->name, b->name);
}

static struct summary summarize(og_model *model)
{
    struct summary summary = {0};
    og_graph **graphs = list_graphs(model);
    size_t tensors = 0;
    for (og_graph **graph = graphs; *graph != NULL; graph++) {
        summary.nodes += og_graph_node_count(*graph);
        tensors += og_graph_initializer_count(*graph);
    }
    summary.seen = make_seen(2 * (size_t)summary.nodes + tensors);
    for (og_graph **graph = graphs; *graph != NULL; graph++) {
        for (size_t i = 0; i < og_graph_initializer_count(*graph); i++)
            count_tensor(&summary, &summary.initializers, og_graph_initializer(*graph, i));
        og_node *node;
        FOR_EACH (node, *graph)
            count_node(&summary, node);
    }
    if (summary.operator_count > 0)
        qsort(summary.operators, summary.operator_count, sizeof *summary.operators,
              commonest_first);
    free_seen(&summary.seen);
    free(graphs);
    return summary;
}

static void print_heading(const char *title, bool alone)
{
    set_style(stdout, STYLE_BOLD);
    printf(alone ? "\n%s" : "%-12s", title);
    set_style(stdout, STYLE_PLAIN);
    fputs(alone ? "\n" : "", stdout);
}

static void print_totals(const char *title, const struct tensor_totals *totals, const char *holder)
{
    print_heading(title, false);
    write_count(stdout, totals->elements);
    fputs(" (", stdout);
    write_size(stdout, totals->bytes);
    fputs(") in ", stdout);
    write_count(stdout, totals->tensors);
    printf(" %s%s\n", holder, plural(totals->tensors));
}

static void print_overview(og_model *model, const struct summary *summary)
{
    const char *text;
    print_heading("Graph", false);
    write_printable(stdout, og_graph_name(og_model_graph(model)));
    print_heading("\nProducer    ", false);
    write_printable(stdout, og_model_producer_name(model));
    putchar(' ');
    write_printable(stdout, og_model_producer_version(model));
    print_heading("\nIR version  ", false);
    printf("%" PRId64 "\n", og_model_ir_version(model));
    print_heading("Opsets", false);
    write_opsets(stdout, og_model_graph(model));
    print_heading("\nNodes       ", false);
    write_count(stdout, summary->nodes);
    size_t inner = (size_t)summary->nodes - og_graph_node_count(og_model_graph(model));
    if (inner > 0)
        printf(", of which %zu in subgraphs or functions", inner);
    putchar('\n');
    print_totals("Parameters", &summary->initializers, "initializer");
    if (summary->constants.tensors > 0)
        print_totals("Constants", &summary->constants, "Constant node");
    if (summary->data_file_count > 0) {
        print_heading("Data files", false);
        write_name(stdout, summary->data_files[0]);
        if (summary->data_file_count > 1)
            printf(" and %zu more", summary->data_file_count - 1);
        putchar('\n');
    }
    for (size_t i = 0; (text = og_model_metadata_key(model, i)) != NULL; i++) {
        if (i == 0)
            print_heading("Metadata", true);
        fputs("  ", stdout);
        write_name(stdout, text);
        const char *value = og_model_get_metadata(model, text);
        fputs(" = ", stdout);
        write_short_string(stdout, value, strlen(value));
        putchar('\n');
    }
}

static void print_interface(og_graph *graph, og_role role)
{
    print_heading(role == OG_INPUT ? "Inputs" : "Outputs", true);
    for (size_t i = 0; i < og_graph_declaration_count(graph, role); i++) {
        const og_type *type = og_graph_declaration(graph, role, i);
        if (role == OG_INPUT && !is_fed_input(graph, type))
            continue;
        fputs("  ", stdout);
        write_declaration(stdout, type);
        bool optional =
            role == OG_INPUT && og_graph_get_initializer(graph, og_type_name(type)) != NULL;
        puts(optional ? " (has a default)" : "");
    }
}

static void print_text(og_model *model, const struct summary *summary)
{
    print_overview(model, summary);
    print_interface(og_model_graph(model), OG_INPUT);
    print_interface(og_model_graph(model), OG_OUTPUT);
    print_heading("Operators", true);
    for (size_t i = 0; i < summary->operator_count; i++)
        printf("%9" PRIu64 "  %s\n", summary->operators[i].count, summary->operators[i].name);
    for (size_t i = 0; i < summary->largest_count; i++) {
        if (i == 0)
            print_heading("Largest tensors", true);
        struct capture size;
        write_size(begin_capture(&size), stored_size(summary->largest[i]));
        printf("%12s  ", end_capture(&size));
        free(size.text);
        write_name(stdout, og_tensor_name(summary->largest[i]));
        fputs(": ", stdout);
        write_tensor_type(stdout, summary->largest[i]);
        putchar('\n');
    }
}

static json_t *encode_totals(const struct tensor_totals *totals)
{
    return json_pack("{sososo}", "tensors", encode_count(totals->tensors), "elements",
                     encode_count(totals->elements), "bytes", encode_count(totals->bytes));
}

static void print_json(og_model *model, const struct summary *summary)
{
    og_graph *graph = og_model_graph(model);
    json_t *opsets = json_object(), *metadata = json_object(), *operators = json_object();
    json_t *largest = json_array(), *files = json_array();
    const char *key;
    for (size_t i = 0; (key = og_model_opset_domain(model, i)) != NULL; i++)
        put(opsets, domain_label(key), json_integer(og_model_opset(model, key)));
    for (size_t i = 0; (key = og_model_metadata_key(model, i)) != NULL; i++)
        put(metadata, key, encode_text(og_model_get_metadata(model, key)));
    for (size_t i = 0; i < summary->operator_count; i++)
        put(operators, summary->operators[i].name, encode_count(summary->operators[i].count));
    for (size_t i = 0; i < summary->largest_count; i++)
        push(largest, encode_tensor(summary->largest[i]));
    for (size_t i = 0; i < summary->data_file_count; i++)
        push(files, encode_text(summary->data_files[i]));

    json_t *info = json_object();
    put(info, "graph", encode_text(og_graph_name(graph)));
    put(info, "producer_name", encode_text(og_model_producer_name(model)));
    put(info, "producer_version", encode_text(og_model_producer_version(model)));
    put(info, "ir_version", json_integer(og_model_ir_version(model)));
    put(info, "opsets", opsets);
    put(info, "metadata", metadata);
    put(info, "inputs", encode_interface(graph, OG_INPUT));
    put(info, "outputs", encode_interface(graph, OG_OUTPUT));
    put(info, "nodes", encode_count(summary->nodes));
    put(info, "functions", encode_count(og_model_function_count(model)));
    put(info, "operators", operators);
    put(info, "parameters", encode_totals(&summary->initializers));
    put(info, "constants", encode_totals(&summary->constants));
    put(info, "largest_tensors", largest);
    put(info, "data_files", files);
    write_document(stdout, info);
}

static int run(const struct invocation *call)
{
    og_model *model = open_model(call->operands[0]);
    struct summary summary = summarize(model);
    (has_option(call, "json") ? print_json : print_text)(model, &summary);
    for (size_t i = 0; i < summary.operator_count; i++)
        free(summary.operators[i].name);
    free(summary.operators);
    free(summary.data_files);
    og_model_free(model);
    return EXIT_SUCCESS;
}

const struct command info_command = {
    .name = "info",
    .operands = "IN",
    .summary = "Show the interface, operators and size of a model",
    .details = "The counts include subgraphs and functions. No weight is read.",
    .example = "model.onnx",
    .options = (const struct command_option[]){JSON_OPTION, {0}},
    .run = run,
};
