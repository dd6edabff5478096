/*
 * List the nodes of T2T-ViT's performer attention, for the --keep_dtype file of Ascend's compiler.
 * Does the job of t2t_gen_cfg.py in Ascend's ModelZoo-PyTorch.
 */
#include "same_file.h"

#include <onnxgraph/onnxgraph.h>

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] = "usage: t2t-gen-cfg ONNX_FILE CFG_FILE\n";
static const char help[] =
    "\nWrite the names of the nodes that must keep their precision, one a line: all that lies\n"
    "between each Split with three outputs and the matching Div after a ReduceSum.\n\n"
    "  -h, --help  show this text\n";

static bool fail(const char *problem)
{
    fprintf(stderr, "t2t-gen-cfg: %s\n", problem);
    return false;
}

/* What computes the `ends` from the `starts`. */
static og_model *extract(og_graph *graph, const char **starts, const char **ends, size_t count)
{
    return og_graph_extract(graph, starts, count, ends, count, OG_EXTRACT_ADD_INPUTS);
}

/* Fill the lists with the value that enters each region and the one that leaves it. */
static bool find_regions(og_graph *graph, const char **starts, const char **ends, size_t *count)
{
    size_t start_count = 0;
    size_t end_count = 0;
    og_node *node;
    for (int64_t i = 0; (node = og_graph_get_nth_node(graph, NULL, i)); i++) {
        if (og_node_is(node, "Split") && og_node_output_count(node) == 3)
            starts[start_count++] = og_node_input(node, 0);
        if (og_node_is(node, "ReduceSum") && og_node_is(og_node_first_reader(node, 0), "Div"))
            ends[end_count++] = og_node_output(og_node_first_reader(node, 0), 0);
    }
    if (start_count != end_count || start_count == 0) {
        fprintf(stderr,
                "t2t-gen-cfg: cannot pair %zu starts (Split with three outputs) with %zu ends "
                "(ReduceSum -> Div); is this a T2T-ViT model?\n",
                start_count, end_count);
        return false;
    }

    for (size_t i = 0; i < start_count; i++) {
        og_model *region = extract(graph, &starts[i], &ends[i], 1);
        if (!region)
            return fail(og_error_message());
        bool paired = og_graph_value_flags(og_model_graph(region), starts[i]) & OG_VALUE_READ;
        og_model_free(region);
        if (!paired)
            return fail("cannot pair the starts and ends: a Div does not depend on its Split");
    }
    *count = start_count;
    return true;
}

static bool write_names(og_graph *regions, const char *path)
{
    og_node *node;
    for (int64_t i = 0; (node = og_graph_get_nth_node(regions, NULL, i)); i++) {
        const char *name = og_node_name(node);
        if (!og_node_is(node, "Constant") && (!*name || strpbrk(name, "\r\n")))
            return fail("a node to list has no name, or one with a line break");
    }

    FILE *file = fopen(path, "wb");
    if (file) {
        for (int64_t i = 0; (node = og_graph_get_nth_node(regions, NULL, i)); i++) {
            bool repeated = og_graph_get_node(regions, og_node_name(node)) != node;
            if (!og_node_is(node, "Constant") && !repeated)
                fprintf(file, "%s\n", og_node_name(node));
        }
        bool failed = ferror(file);
        if (fclose(file) == 0 && !failed)
            return true;
    }
    fputs("t2t-gen-cfg: cannot write ", stderr);
    perror(path);
    return false;
}

static bool generate(og_graph *graph, const char *path)
{
    size_t room = og_graph_node_count(graph) + 1;
    const char **starts = calloc(room, sizeof(char *));
    const char **ends = calloc(room, sizeof(char *));
    size_t count = 0;
    bool done = starts && ends ? find_regions(graph, starts, ends, &count) : fail("out of memory");
    if (done) {
        /* All regions at once, so that a node that two of them share is listed once. */
        og_model *regions = extract(graph, starts, ends, count);
        done = regions ? write_names(og_model_graph(regions), path) : fail(og_error_message());
        og_model_free(regions);
    }
    free(starts);
    free(ends);
    return done;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    int flag = getopt_long(argc, argv, "h", options, NULL);
    if (flag == 'h') {
        printf("%s%s", usage, help);
        return 0;
    }
    if (flag != -1 || argc - optind != 2) {
        fprintf(stderr, "%s%s", flag == -1 ? "t2t-gen-cfg: give two file names\n" : "", usage);
        return 2;
    }

    if (is_same_file(argv[optind], argv[optind + 1])) {
        fail("CFG_FILE is the model itself, which would be lost");
        return 1;
    }

    og_model *model = og_model_parse(argv[optind], NULL);
    bool done =
        model ? generate(og_model_graph(model), argv[optind + 1]) : fail(og_error_message());
    og_model_free(model);
    return done ? 0 : 1;
}
