/* Any text as a file of rules, on a small model: they end, and leave it sound or as it was. */
#include "fuzz.h"

#include <onnxgraph/onnxgraph.h>

static void hear(void *context, const og_note *note)
{
    (void)context;
    REQUIRE(note->message);
}

static og_model *small_model(void)
{
    static const char *const steps[] = {"Relu", "Sigmoid", "Softmax", "Transpose", "ReduceMean"};
    static const int64_t dims[] = {2, 4};
    og_model *model = og_model_new(17);
    og_graph *graph = og_model_graph(model);
    const char *value = og_type_name(og_graph_add_input(graph, "x", OG_FLOAT, dims, 2));
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        value = og_graph_build(graph, steps[i], &(og_operand){.value = value}, 1, NULL);
    value = og_graph_build(graph, "Mul", (og_operand[]){{.value = value}, {.value = "x"}}, 2, NULL);
    REQUIRE(og_graph_add_output(graph, value, OG_FLOAT, dims, 2));
    return model;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    og_rules *rules = og_rules_new();
    if (og_rules_add(rules, size ? (const char *)data : "", size, NULL) != OG_OK) {
        REQUIRE(og_rules_count(rules) == 0);
    } else {
        og_model *model = small_model();
        size_t node_count = og_graph_node_count(og_model_graph(model));
        og_pass_options options = {.size = sizeof options, .note = hear, .flags = OG_RUN_EXPLAIN};
        if (og_model_rewrite(model, rules, &options, NULL) != OG_OK)
            REQUIRE(og_graph_node_count(og_model_graph(model)) == node_count);
        REQUIRE(og_model_check(model, NULL, NULL) == OG_OK);
        og_model_free(model);
    }
    og_rules_free(rules);
    return 0;
}
