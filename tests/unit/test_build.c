/* Building a node in one call, and mending declarations; also when the n-th allocation fails. */
#include "sweep.h"

#include "base/error.h"

#define OPERANDS(...) (const og_operand[]){__VA_ARGS__}, COUNT(((og_operand[]){__VA_ARGS__}))

static const int64_t last_axis = -1;
static const double half = 0.5;

static og_graph *start(int64_t opset, og_dtype dtype)
{
    og_graph *graph = og_model_graph(keep_model(og_model_new(opset)));
    og_graph_add_input(graph, "x", dtype, INTS(2, 3));
    return graph;
}

static void the_opset_decides_the_form(void **state)
{
    for (int64_t opset = 9; opset <= 13; opset += 2) {
        og_graph *graph = start(opset, OG_FLOAT);
        const char *sum =
            og_graph_build(graph, "ReduceSum[keepdims=0]",
                           OPERANDS({.value = "x"}, {.name = "axes", .ints = &last_axis}), NULL);
        const og_node *node = og_graph_get_prev_node(graph, sum);
        const int64_t *axes = og_attr_ints(og_node_get_attr(node, "axes"), NULL);
        assert_int_equal(og_node_get_int(node, "keepdims", 1), 0);
        assert_int_equal(og_node_input_count(node), opset < 13 ? 1 : 2);
        assert_int_equal(axes ? *axes : 0, opset == 9 ? 1 : opset == 11 ? -1 : 0);
    }
}

static void numbers_get_their_type_and_shape(void **state)
{
    og_graph *graph = start(17, OG_FLOAT16);
    og_operand column = {
        .ints = (const int64_t[]){1, 2}, .count = 2, .dims = (const int64_t[]){2, 1}, .rank = 2};
    const char *sum = og_graph_build(graph, "Add", OPERANDS(column, {.value = "x"}), NULL);
    const og_tensor *constant = og_node_constant(og_graph_get_prev_node(graph, sum), 0);
    assert_int_equal(og_tensor_dtype(constant), OG_FLOAT16);
    assert_int_equal(og_tensor_rank(constant), 2);
    column.count = 1;
    assert_refused(og_graph_build(graph, "Add", OPERANDS(column, {.value = "x"}), NULL),
                   OG_ERROR_ARGUMENT, "do not fill");
}

static void options_name_and_place_it(void **state)
{
    og_graph *graph = og_model_graph(model_from("x -> y: y = Add(a, b)"));
    og_build_options options = {.size = sizeof options,
                                .name = "halves",
                                .before = og_graph_get_node(graph, "Add"),
                                .output_count = 2,
                                .outputs = (const char *const[]){"a", "b"}};
    assert_string_equal(og_graph_build(graph, "Split", OPERANDS({.value = "x"}), &options), "a");
    assert_graph(graph, "x -> y: a, b = Split(x); y = Add(a, b)");
    assert_non_null(og_graph_get_node(graph, "halves"));
    assert_refused(og_graph_build(graph, "Split", OPERANDS({.value = "x"}), &options),
                   OG_ERROR_EXISTS, "'a'");
}

static void misuse_is_refused_and_changes_nothing(void **state)
{
    og_graph *graph = start(17, OG_FLOAT);
    struct bytes before = saved(og_graph_model(graph), 0);
    og_operand x = {.value = "x"};
    assert_refused(og_graph_build(NULL, "Relu", &x, 1, NULL), OG_ERROR_ARGUMENT, "");
    assert_refused(og_graph_build(graph, NULL, &x, 1, NULL), OG_ERROR_ARGUMENT, "operator");
    assert_refused(og_graph_build(graph, "", &x, 1, NULL), OG_ERROR_ARGUMENT, "");
    assert_refused(og_graph_build(graph, "Relu", NULL, 1, NULL), OG_ERROR_ARGUMENT, "operands");
    assert_refused(og_graph_build(graph, "Add", OPERANDS(x, {0}), NULL), OG_ERROR_ARGUMENT, "none");
    assert_refused(og_graph_build(graph, "Add", OPERANDS(x, {.value = "x", .reals = &half}), NULL),
                   OG_ERROR_ARGUMENT, "more than one");
    assert_refused(og_graph_build(graph, "com.microsoft::Gelo", &x, 1, NULL), OG_ERROR_NOT_FOUND,
                   "Gelu");
    assert_refused(og_graph_build(graph, "Gelu", &x, 1, NULL), OG_ERROR_UNSUPPORTED, "20");
    assert_fails(og_model_mend_declarations(og_graph_model(graph), 64, NULL, NULL),
                 OG_ERROR_ARGUMENT, "flags");
    assert_same_bytes(saved(og_graph_model(graph), 0), before);
}

static void a_refusal_undoes_its_transaction(void **state)
{
    og_graph *graph = start(17, OG_FLOAT);
    assert_ok(og_model_begin(og_graph_model(graph)));
    const char *x = og_graph_build(graph, "Relu", OPERANDS({.value = "x"}), NULL);
    x = og_graph_build(graph, "Softmax[axsi=1]", OPERANDS({.value = x}), NULL);
    og_graph_build(graph, "Relu", OPERANDS({.value = x}), NULL);
    assert_fails(og_model_commit(og_graph_model(graph)), OG_ERROR_ARGUMENT, "axsi");
    assert_int_equal(og_graph_node_count(graph), 0);
}

static og_status build_some(og_model *model)
{
    og_graph *graph = og_model_graph(model);
    og_operand weight = {.tensor = og_graph_get_initializer(graph, "w")};
    TRY(og_model_begin(model));
    const char *x = og_graph_build(graph, "Cast[to=float]", OPERANDS({.value = "y"}), NULL);
    x = og_graph_build(graph, "Mul", OPERANDS({.value = x}, {.reals = &half}), NULL);
    x = og_graph_build(graph, "Add", OPERANDS({.value = x}, weight), NULL);
    x = og_graph_build(graph, "Split[axis=0, split=[1, 1]]", OPERANDS({.value = x}), NULL);
    x = og_graph_build(graph, "acme::Op[modes=[a, b]]", OPERANDS({.value = x}), NULL);
    og_graph_declare(graph, OG_OUTPUT, x);
    return og_model_commit(model);
}

static og_status mend(og_model *model)
{
    return og_model_mend_declarations(model, OG_MEND_INNER | OG_MEND_OUTPUTS, NULL, NULL);
}

static void any_allocation_may_fail(void **state)
{
    og_model *model = model_from("x -> y: w = const; t = Add(x, w); v = Own(t); y = Relu(v)");
    og_graph *graph = og_model_graph(model);
    og_type_set_tensor(og_graph_declare(graph, OG_VALUE_INFO, "t"), OG_FLOAT, INTS(3));
    og_type_set_tensor(og_graph_declare(graph, OG_VALUE_INFO, "v"), OG_FLOAT, INTS(3));
    fail_each_allocation(model, mend);
    fail_each_allocation(model, build_some);
    assert_ok(og_model_set_opset(model, "", 9));
    fail_each_allocation(model, build_some);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_opset_decides_the_form),       TEST(numbers_get_their_type_and_shape),
        TEST(options_name_and_place_it),        TEST(misuse_is_refused_and_changes_nothing),
        TEST(a_refusal_undoes_its_transaction), TEST(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
