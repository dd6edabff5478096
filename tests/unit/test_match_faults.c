/* Matching, joining, cutting and the rules built on them, when the n-th allocation fails. */
#include "faults.h"
#include "sweep.h"

#include "base/error.h"

static og_status freed(og_model *model)
{
    og_status status = status_of(model);
    og_model_free(model);
    return status;
}

static og_status replace_a_match(og_model *model)
{
    const char *pattern = "*!? -> x:_ -> last:*[#inputs>0.5]";
    og_match **matches = og_graph_match(og_model_graph(model), pattern,
                                        OG_MATCH_SUBGRAPHS | OG_MATCH_DISJOINT, NULL);
    og_status status = matches ? og_match_replace(*matches, "d::F[@last, s=[a]](G(@x), [1], 2.0)")
                               : og_error_code();
    og_free((void *)matches);
    return status;
}

static og_status join_itself(og_model *model)
{
    const char *const none[] = {NULL};
    return freed(og_model_concat(model, model, none, none, 0, 0));
}

static og_status add_a_prefix(og_model *model)
{
    return og_model_add_prefix(model, "p/");
}

static og_status cut_the_last_node(og_model *model)
{
    og_node *last = og_graph_get_nth_node(og_model_graph(model), NULL, -1);
    return freed(og_graph_extract_nodes(og_model_graph(model), &last, 1, NULL, 0));
}

static og_status count_costs(og_model *model)
{
    og_profile *profile = og_model_profile(model);
    og_status status = status_of(profile);
    og_profile_free(profile);
    return status;
}

static og_status split_in_two(og_model *model)
{
    og_split *split =
        og_model_split(model, &(og_split_options){sizeof(og_split_options), .parts = 2});
    og_status status = status_of(split);
    og_split_free(split);
    return status;
}

static og_status cut_after_the_table(og_model *model)
{
    og_model *part =
        og_graph_extract(og_model_graph(model), NAMES("b"), NULL, 0, OG_EXTRACT_ADD_INPUTS);
    assert_null(og_graph_get_initializer(og_model_graph(part), "table"));
    return freed(part);
}

static og_status set_the_input(og_model *model)
{
    static const double rows[] = {1, 0};
    return og_graph_set_constant(og_model_graph(model), "x", OG_DOUBLE, INTS(2), rows, sizeof rows);
}

static og_status run_rules(og_model *model)
{
    size_t count;
    TRY(og_model_run_passes(
        model, NAMES("reflect-pad-to-slices", "split-large-kernel-conv", "conv1d-to-conv2d"),
        &(og_pass_options){.size = sizeof(og_pass_options), .max_kernel = 16}, &count));
    assert_int_equal(count, 5);
    return OG_OK;
}

static void hear_nothing(void *context, const og_note *note)
{
}

/* One of these rules changes a shape, and one only nearly fits. */
static og_status apply_users_rules(og_model *model)
{
    static const char *const texts[] = {
        "format 1\n# A comment.\nPow(x:_, 2) => Mul(@x, @x)\n"
        "ReduceMean[axes is [1]](x:_[#rank=2]) => ReduceSum[axes=[0]](Div(@x, 3.0))",
        "Pow(x:_, 3) => @x; Relu(x:_) => Max(@x, 0); Add(x:_, y:_) => Sub(@x, Neg(@y))",
    };
    og_rules *rules = og_rules_new();
    og_status status = status_of(rules);
    for (size_t i = 0; status == OG_OK && i < COUNT(texts); i++) {
        size_t before = og_rules_count(rules);
        status = og_rules_add(rules, texts[i], strlen(texts[i]), "fixes.rules");
        assert_int_equal(og_rules_count(rules), before + (status == OG_OK ? 2 + i : 0));
    }
    og_pass_options options = {sizeof options, .flags = OG_RUN_EXPLAIN, .note = hear_nothing};
    size_t count = 0;
    if (status == OG_OK)
        status = og_model_rewrite(model, rules, &options, &count);
    assert_true(count == 0 || status == OG_OK);
    og_rules_free(rules);
    return status;
}

static void patterns_and_composition(void **state)
{
    const char *const files[] = {"cases/local_functions.onnx", "cases/nested_captures.onnx"};
    for (size_t i = 0; i < COUNT(files); i++) {
        og_model *model = parse_file(data_path(files[i]));
        fail_each_allocation(model, replace_a_match);
        fail_each_allocation(model, join_itself);
        fail_each_allocation(model, add_a_prefix);
        fail_each_allocation(model, cut_the_last_node);
        fail_each_allocation(model, count_costs);
        fail_each_allocation(model, apply_users_rules);
    }
}

static void splitting_and_constants(void **state)
{
    static const float table[40];
    og_model *model =
        model_from("x -> y: a = Gather(table, x); b = Relu(a); s = Shape(a); y = Reshape(b, s)");
    og_graph *graph = og_model_graph(model);
    og_type *input = og_graph_declaration(graph, OG_INPUT, 0);
    og_type_set_tensor(input, OG_INT64, INTS(1));
    og_type_set_dim_symbol(input, 0, "n");
    og_type_clear_shape(og_graph_declaration(graph, OG_OUTPUT, 0));
    og_graph_add_initializer(graph, "table", OG_FLOAT, INTS(10, 4), table, sizeof table);
    fail_each_allocation(model, count_costs);
    fail_each_allocation(model, split_in_two);
    fail_each_allocation(model, cut_after_the_table);
    fail_each_allocation(model, set_the_input);
}

static og_status open_the_batch(og_model *model)
{
    return og_model_set_batch(model, 0, "n", 0, NULL);
}

static void rebatching(void **state)
{
    static const float token[2];
    static const int64_t flat[] = {-1}, picks[] = {5, 0};
    og_model *model =
        model_from("x -> y: a = Concat(token, x); b = Reshape(a, flat); y = Gather(b, picks)");
    og_graph *graph = og_model_graph(model);
    og_type_set_shape(og_graph_declaration(graph, OG_INPUT, 0), INTS(1, 4));
    og_type_clear_shape(og_graph_declaration(graph, OG_OUTPUT, 0));
    og_graph_add_initializer(graph, "token", OG_FLOAT, INTS(1, 2), token, sizeof token);
    og_graph_add_initializer(graph, "flat", OG_INT64, INTS(1), flat, sizeof flat);
    og_graph_add_initializer(graph, "picks", OG_INT64, INTS(1, 2), picks, sizeof picks);
    og_node_set_int(og_graph_get_node(graph, "Concat"), "axis", 1);
    fail_each_allocation(model, open_the_batch);
}

static void rules(void **state)
{
    static const float weight[20];
    static const int64_t pads[] = {0, 0, 2, 0, 0, 3};
    og_model *model = model_from("x -> y: a = Pad(x, pads); y = Conv(a, w)");
    og_graph *graph = og_model_graph(model);
    og_type_set_shape(og_graph_declaration(graph, OG_INPUT, 0), INTS(1, 1, 30));
    og_type_clear_shape(og_graph_declaration(graph, OG_OUTPUT, 0));
    og_graph_add_initializer(graph, "pads", OG_INT64, INTS(6), pads, sizeof pads);
    og_graph_add_initializer(graph, "w", OG_FLOAT, INTS(1, 1, 20), weight, sizeof weight);
    og_node_set_string(og_graph_get_node(graph, "Pad"), "mode", "reflect");
    fail_each_allocation(model, run_rules);
}

static void users_rules(void **state)
{
    static const float two = 2;
    og_model *model = model_from("x -> y: a = Pow(x, two); b = Relu(a); y = ReduceMean(b)");
    og_graph *graph = og_model_graph(model);
    og_type_set_shape(og_graph_declaration(graph, OG_INPUT, 0), INTS(2, 3));
    og_type_clear_shape(og_graph_declaration(graph, OG_OUTPUT, 0));
    og_graph_add_initializer(graph, "two", OG_FLOAT, NULL, 0, &two, sizeof two);
    og_model_set_opset(model, NULL, 13);
    og_node_set_ints(og_graph_get_node(graph, "ReduceMean"), "axes", INTS(1));
    assert_ok(og_model_infer_shapes(model, 0));
    fail_each_allocation(model, apply_users_rules);
    assert_ok(apply_users_rules(model));
    assert_int_equal(og_type_dim(og_graph_declaration(graph, OG_OUTPUT, 0), 1), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(patterns_and_composition),
                                       TEST(splitting_and_constants), TEST(rebatching), TEST(rules),
                                       TEST(users_rules)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
