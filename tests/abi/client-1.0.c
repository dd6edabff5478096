/* A program written for release 1.0. It uses each struct and callback that 1.0 has. */
#define _DEFAULT_SOURCE /* NOLINT: for MAP_ANONYMOUS */
#include "onnxgraph-1.0.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define REQUIRE(condition) require(condition, #condition)

static void require(bool holds, const char *text)
{
    if (holds)
        return;
    fprintf(stderr, "not so: %s (%s)\n", text, og_error_message());
    exit(1);
}

/* Zeroed options at the end of readable memory: touching a later release's member is a crash. */
static void *new_options(size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
    return memcpy(pages + page - size, &size, sizeof size);
}

static bool count_progress(void *count, uint64_t done, uint64_t total)
{
    ++*(size_t *)count;
    return done <= total;
}

static void count_rewrite(void *count, const og_pass *pass, const char *subject,
                          const char *message)
{
    REQUIRE(og_pass_find(og_pass_name(pass)) == pass && subject != NULL && *message != '\0');
    ++*(size_t *)count;
}

static void keep_fault(void *kept, og_fault fault, og_node *node, const char *message)
{
    REQUIRE(node != NULL && *message != '\0');
    *(og_fault *)kept = fault;
}

static og_status give_seven(void *context, const og_node *node, const og_type *const *inputs,
                            og_type *const *outputs)
{
    REQUIRE(strcmp(og_node_op_type(node), context) == 0 && og_type_dim(inputs[0], 1) == 3);
    og_type_set_dtype(outputs[0], OG_FLOAT);
    return og_type_set_shape(outputs[0], (const int64_t[]){7}, 1);
}

static og_model *parse(const char *path)
{
    og_parse_options *options = new_options(sizeof *options);
    options->max_items = 1;
    REQUIRE(og_model_parse(path, options) == NULL && og_error_code() == OG_ERROR_LIMIT);
    options->max_items = 0;
    og_model *model = og_model_parse(path, options);
    REQUIRE(model != NULL);
    return model;
}

static void try_edits_and_undo_them(og_model *model)
{
    og_graph *graph = og_model_graph(model);
    REQUIRE(og_model_begin(model) == OG_OK);
    og_node *node = og_graph_add_wired_node(graph, "own", "Seven", (const char *[]){"input"}, 1);
    REQUIRE(og_model_set_shape_rule(model, "", "Seven", give_seven, "Seven") == OG_OK);
    REQUIRE(og_model_infer_shapes(model, 0) == OG_OK);
    REQUIRE(og_type_dim(og_graph_get_type(graph, og_node_output(node, 0)), 0) == 7);

    og_fault fault = 0;
    REQUIRE(og_node_add_input(node, "nowhere") == OG_OK);
    REQUIRE(og_model_check(model, keep_fault, &fault) == OG_ERROR_GRAPH);
    REQUIRE(fault == OG_FAULT_UNDEFINED);
    REQUIRE(og_model_rollback(model) == OG_OK && og_model_check(model, NULL, NULL) == OG_OK);
}

static void simplify_and_rewrite(og_model *model)
{
    size_t reported = 0, count = 0;
    og_pass_options *options = new_options(sizeof *options);
    options->report = count_rewrite;
    options->report_context = &reported;
    REQUIRE(og_model_simplify(model, options, &count) == OG_OK && count > 0 && reported == count);

    og_match **found = og_graph_match(og_model_graph(model), "GlobalAveragePool(x:_)", 0, &count);
    REQUIRE(count == 1 && og_match_replace(found[0], "ReduceMean[axes=[2, 3]](@x)") == OG_OK);
    og_free(found);
}

static void save(og_model *model, const char *path)
{
    size_t calls = 0;
    og_save_options *options = new_options(sizeof *options);
    options->storage = OG_STORAGE_EXTERNAL;
    options->data_name = "weights.bin";
    options->progress = count_progress;
    options->progress_context = &calls;
    REQUIRE(og_model_save(model, path, options) == OG_OK && calls > 0);
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);
    og_model *model = parse(argv[1]);
    try_edits_and_undo_them(model);
    simplify_and_rewrite(model);
    save(model, argv[2]);
    og_model_free(model);
    puts(og_version());
    return 0;
}
