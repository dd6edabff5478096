#include "command.h"
#include "support/describe.h"
#include "support/fail.h"
#include "support/files.h"
#include "support/json.h"
#include "support/text.h"
#include "support/walk.h"

#include <stdlib.h>

static void start_line(int depth, const char *keyword)
{
    printf("%*s", 2 * depth, "");
    if (keyword != NULL) {
        set_style(stdout, STYLE_BOLD);
        fputs(keyword, stdout);
        set_style(stdout, STYLE_PLAIN);
        putchar(' ');
    }
}

static void print_declarations(og_graph *graph, og_role role, int depth)
{
    for (size_t i = 0; i < og_graph_declaration_count(graph, role); i++) {
        const og_type *type = og_graph_declaration(graph, role, i);
        if (role == OG_INPUT && !is_fed_input(graph, type))
            continue;
        start_line(depth, role == OG_INPUT ? "input" : "output");
        write_declaration(stdout, type);
        putchar('\n');
    }
}

static void print_body(og_graph *graph, int depth)
{
    print_declarations(graph, OG_INPUT, depth);
    for (size_t i = 0; i < og_graph_initializer_count(graph); i++) {
        const og_tensor *tensor = og_graph_initializer(graph, i);
        start_line(depth, "initializer");
        write_name(stdout, og_tensor_name(tensor));
        fputs(": ", stdout);
        write_tensor(stdout, tensor);
        putchar('\n');
    }
    og_node *node;
    og_attr *attr;
    FOR_EACH (node, graph) {
        start_line(depth, NULL);
        write_node(stdout, node);
        putchar('\n');
        FOR_EACH_ATTR (attr, node) {
            for (size_t i = 0; og_attr_graph(attr, i) != NULL; i++) {
                start_line(depth + 1, "graph");
                write_name(stdout, og_attr_name(attr));
                putchar('\n');
                print_body(og_attr_graph(attr, i), depth + 2);
            }
        }
    }
    print_declarations(graph, OG_OUTPUT, depth);
}

static void print_text(og_model *model)
{
    og_graph *graph = og_model_graph(model);
    start_line(0, "graph");
    write_name(stdout, og_graph_name(graph));
    fputs(": opsets ", stdout);
    write_opsets(stdout, graph);
    putchar('\n');
    print_body(graph, 1);
    for (size_t i = 0; i < og_model_function_count(model); i++) {
        og_graph *function = og_model_function(model, i);
        putchar('\n');
        write_place(stdout, function);
        fputs(": ", stdout);
        write_function_header(stdout, function);
        putchar('\n');
        print_body(function, 1);
    }
}

static void print_json_graph(og_graph *graph)
{
    struct array_writer initializers = {stdout, 0}, nodes = {stdout, 0};
    write_member(stdout, "{\"name\": ", encode_text(og_graph_name(graph)));
    write_member(stdout, ",\n\"place\": ", encode_place(graph));
    write_member(stdout, ",\n\"inputs\": ", encode_interface(graph, OG_INPUT));
    write_member(stdout, ",\n\"outputs\": ", encode_interface(graph, OG_OUTPUT));
    fputs(",\n\"initializers\": ", stdout);
    for (size_t i = 0; i < og_graph_initializer_count(graph); i++)
        write_item(&initializers, encode_tensor(og_graph_initializer(graph, i)));
    end_array(&initializers);
    fputs(", \"nodes\": ", stdout);
    og_node *node;
    FOR_EACH (node, graph) {
        json_t *item = encode_node(node);
        put(item, "attributes", encode_attributes(node));
        write_item(&nodes, item);
    }
    end_array(&nodes);
    putchar('}');
}

static void print_json(og_model *model)
{
    og_graph **graphs = list_graphs(model);
    for (og_graph **graph = graphs; *graph != NULL; graph++) {
        fputs(graph == graphs ? "[" : ",\n", stdout);
        print_json_graph(*graph);
    }
    puts("]");
    free(graphs);
}

static int run(const struct invocation *call)
{
    og_model *model = open_model(call->operands[0]);
    (has_option(call, "json") ? print_json : print_text)(model);
    og_model_free(model);
    return EXIT_SUCCESS;
}

const struct command print_command = {
    .name = "print",
    .operands = "IN",
    .summary = "Write the graph as text, a node a line",
    .details = "A value's type is shown where the model declares it; 'infer' declares them all.",
    .example = "model.onnx | grep Softmax",
    .options = (const struct command_option[]){JSON_OPTION, {0}},
    .run = run,
};
