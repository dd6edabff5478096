/* Any bytes as a model: parse, check, read, edit, extract, infer, simplify and save. */
#include "fuzz.h"

#include <onnxgraph/onnxgraph.h>

#include <string.h>

struct saved {
    void *data;
    size_t size;
};

static struct saved save(og_model *model, uint32_t flags)
{
    og_save_options options = {.size = sizeof options, .flags = flags};
    struct saved saved = {0};
    saved.data = og_model_save_memory(model, &saved.size, &options);
    return saved;
}

/* A save may fail, as for missing external data, but what it writes must parse. */
static void require_parsable(og_model *model, uint32_t flags)
{
    struct saved saved = save(model, flags);
    if (saved.data) {
        og_parse_options options = {.size = sizeof options, .max_depth = 128};
        og_model *again = og_model_parse_memory(saved.data, saved.size, &options);
        REQUIRE(again);
        og_model_free(again);
    }
    og_free(saved.data);
}

static void require_unchanged(og_model *model, struct saved before)
{
    struct saved now = save(model, 0);
    REQUIRE(!now.data == !before.data);
    REQUIRE(!now.data || (now.size == before.size && !memcmp(now.data, before.data, now.size)));
    og_free(now.data);
}

static void read_tensor(const og_tensor *tensor)
{
    if (!tensor)
        return;
    read_tensor(og_tensor_sparse_values(tensor));
    read_tensor(og_tensor_sparse_indices(tensor));
    uint64_t last = og_tensor_count(tensor) - 1;
    (void)og_tensor_check(tensor);
    (void)og_tensor_read_doubles(tensor, last, &(double){0}, 1);
    (void)og_tensor_read_ints(tensor, 0, &(int64_t){0}, 1);
    (void)og_tensor_string(tensor, last, NULL);
}

static void read_graph(og_graph *graph)
{
    for (size_t i = 0; i < og_graph_initializer_count(graph); i++)
        read_tensor(og_graph_initializer(graph, i));
    og_free(og_graph_get_captures(graph, NULL));
    og_node *node;
    for (int64_t i = 0; (node = og_graph_get_nth_node(graph, NULL, i)); i++) {
        read_tensor(og_graph_get_constant(graph, og_node_output(node, 0)));
        og_attr *attr;
        for (size_t k = 0; (attr = og_node_attr(node, k)); k++) {
            (void)og_attr_ints(attr, NULL);
            (void)og_attr_floats(attr, NULL);
            for (size_t item = 0; item < og_attr_count(attr); item++) {
                (void)og_attr_string(attr, item, NULL);
                read_tensor(og_attr_tensor(attr, item));
                read_graph(og_attr_graph(attr, item));
            }
        }
    }
}

/* Any of these may fail on a broken graph. */
static void edit(og_model *model)
{
    og_graph *graph = og_model_graph(model);
    og_node *first = og_graph_get_nth_node(graph, NULL, 0);
    og_node *last = og_graph_get_nth_node(graph, NULL, -1);
    og_graph_insert_node(graph, first, 0, OG_AFTER, og_graph_add_node(graph, "new", "Identity"));
    og_graph_rename_value(graph, og_node_input(last, 0), "t");
    og_tensor_set(og_node_own_constant(first, 1), OG_INT8, NULL, 0, "", 1);
    og_type_set_dim(og_graph_declaration(graph, OG_INPUT, 0), 0, 1);
    og_graph_bypass_node(graph, last, 0);
    og_graph_sort(graph);
    og_graph_prune(graph, OG_PRUNE_INPUTS);
    og_model_prune_functions(model);
    og_model_prune_opsets(model);
}

static void run_other_passes(og_model *model)
{
    og_pass_options options = {.size = sizeof options,
                               .opset = 21,
                               .max_kernel = 8,
                               .settings = (const char *[]){"bits=4", "block=16"},
                               .setting_count = 2};
    const og_pass *pass;
    for (size_t i = 0; (pass = og_pass_at(i)); i++)
        if (!(og_pass_flags(pass) & OG_PASS_SIMPLIFY))
            (void)og_model_run_passes(model, &(const char *){og_pass_name(pass)}, 1, &options,
                                      NULL);
    og_convert_options target = {.size = sizeof target, .opset = 9};
    (void)og_model_convert(model, &target, NULL, NULL);
}

static bool passes_check(og_model *model)
{
    if (og_model_check(model, NULL, NULL) == OG_OK)
        return true;
    (void)fprintf(stderr, "%s\n", og_error_message());
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    og_model *model = og_model_parse_memory(data, size, NULL);
    if (!model) {
        REQUIRE(og_error_code() == OG_ERROR_FORMAT || og_error_code() == OG_ERROR_LIMIT);
        return 0;
    }
    struct saved original = save(model, 0);
    REQUIRE(!original.data || (original.size == size && !memcmp(original.data, data, size)));
    bool is_sound = og_model_check(model, NULL, NULL) == OG_OK;
    REQUIRE(og_model_check_strict(model, 0, NULL, NULL, NULL) != OG_OK || is_sound);
    read_graph(og_model_graph(model));
    for (size_t i = 0; i < og_model_function_count(model); i++)
        read_graph(og_model_function(model, i));
    require_parsable(model, OG_SAVE_REENCODE | OG_SAVE_UNCHECKED);

    og_model *part = og_graph_extract(og_model_graph(model), NULL, 0, NULL, 0, 0);
    require_parsable(part, OG_SAVE_UNCHECKED);
    og_model_free(part);

    REQUIRE(og_model_begin(model) == OG_OK);
    edit(model);
    require_parsable(model, OG_SAVE_UNCHECKED);
    REQUIRE(og_model_rollback(model) == OG_OK);
    require_unchanged(model, original);

    REQUIRE(og_model_begin(model) == OG_OK);
    (void)og_model_infer_shapes(model, OG_INFER_LENIENT);
    require_parsable(model, OG_SAVE_UNCHECKED);
    run_other_passes(model);
    require_parsable(model, OG_SAVE_UNCHECKED);
    REQUIRE(og_model_rollback(model) == OG_OK);
    require_unchanged(model, original);

    /* Simplifying may refuse a model, but must not damage a sound one. */
    if (og_model_simplify(model, NULL, NULL) != OG_OK)
        require_unchanged(model, original);
    else if (is_sound)
        REQUIRE(passes_check(model));
    require_parsable(model, OG_SAVE_UNCHECKED);

    og_free(original.data);
    og_model_free(model);
    return 0;
}
