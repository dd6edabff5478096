/* Joining models, prefixing their names, and cutting them by nodes. */
#include "support.h"

#define PAIR(output, input) (const char *const[]){output}, (const char *const[]){input}, 1

static og_model *joined(const char *first, const char *second, uint32_t flags)
{
    og_model *model =
        keep_model(og_model_concat(model_from(first), model_from(second), NULL, NULL, 0, flags));
    assert_valid(model);
    return reloaded(model);
}

#define assert_joined(first, second, flags, text) \
    assert_graph(og_model_graph(joined(first, second, flags)), text)

static void a_model_joins_itself(void **state)
{
    const char *text = "x -> y: w = const; t = Add(x, w); y = Relu(t)";
    og_graph *graph = og_model_graph(joined(text, text, 0));
    assert_graph(graph, "x -> y: w = const; w_1 = const; t = Add(x, w); y_1 = Relu(t); "
                        "t_1 = Add(y_1, w_1); y = Relu(t_1)");
    assert_string_equal(og_node_name(og_graph_get_nth_node(graph, NULL, -1)), "Relu_1");
    assert_string_equal(og_graph_name(graph), "main_main");
    assert_non_null(og_graph_get_declaration(graph, OG_VALUE_INFO, "y_1"));
}

static void what_stays_in_the_interface(void **state)
{
    const char *first = "x, mask -> h, side: h = Mul(x, mask); side = Neg(x)";
    const char *second = "h, mask -> y: y = Sub(h, mask)";
    const char *body = "h = Mul(x, mask); side = Neg(x); y = Sub(h, mask";
    assert_joined(first, second, 0, formatted("x, mask, mask_1 -> side, y: %s_1)", body));
    assert_joined(first, second, OG_CONCAT_SHARE_INPUTS | OG_CONCAT_KEEP_OUTPUTS,
                  formatted("x, mask -> h, side, y: %s)", body));
    assert_joined("x -> y: y = Neg(x)", "y -> y, z: z = Abs(y)", 0,
                  "x -> y, z: y_1 = Neg(x); z = Abs(y_1); y = Identity(y_1)");
    assert_joined("x -> x", "a -> b: b = Abs(a)", 0, "x -> b: b = Abs(x)");
    assert_joined("x -> y: y = Neg(x)", "a -> w: w = const", 0, "x -> w: w = const; y = Neg(x)");

    og_model *fork = model_from("a, b -> c: c = Sub(a, b)");
    og_model *stem = model_from("x -> y: y = Neg(x)");
    og_model *model = og_model_concat(stem, fork, (const char *[]){"y", "y"}, NAMES("a", "b"), 0);
    assert_graph(og_model_graph(keep_model(model)), "x -> c: y = Neg(x); c = Sub(y, y)");
    model = og_model_concat(stem, stem, (const char *[]){NULL}, (const char *[]){NULL}, 0, 0);
    assert_graph(og_model_graph(keep_model(model)), "x, x_1 -> y, y_1: y = Neg(x); y_1 = Neg(x_1)");
}

static void subgraphs_give_way_and_follow(void **state)
{
    assert_joined("x -> y: y = If(x) then_branch{-> w: w = Neg(x)}",
                  "a -> b: w = const; b = If(a) then_branch{-> x: y = Add(a, w); x = Abs(y)}", 0,
                  "x -> b: w = const; y = If(x) then_branch{-> w_1: w_1 = Neg(x)}; "
                  "b = If(y) then_branch{-> x_1: y_1 = Add(y, w); x_1 = Abs(y_1)}");
}

static og_model *calling(const char *op_type)
{
    og_model *model = model_from("x -> y: y = F(x)");
    og_node_set_domain(og_graph_get_node(og_model_graph(model), "F"), "local");
    og_model_set_opset(model, "local", 1);
    if (op_type) {
        og_graph *function = og_model_add_function(model, "local", "F", NULL);
        og_graph_declare(function, OG_INPUT, "a");
        og_node *node = og_graph_add_wired_node(function, "n", op_type, NAMES("a"));
        assert_non_null(og_graph_declare(function, OG_OUTPUT, og_node_output(node, 0)));
    }
    return model;
}

static const char *body_of(og_model *model, int64_t index)
{
    og_graph *function =
        og_node_function(og_graph_get_nth_node(og_model_graph(model), NULL, index));
    return function ? og_node_op_type(og_graph_get_nth_node(function, NULL, 0)) : "none";
}

static void each_call_keeps_its_function(void **state)
{
    const char *bodies[][2] = {{"Neg", "Abs"}, {NULL, "Abs"}, {"Neg", NULL}};
    for (size_t i = 0; i < COUNT(bodies); i++) {
        og_model *model =
            og_model_concat(calling(bodies[i][0]), calling(bodies[i][1]), NULL, NULL, 0, 0);
        model = reloaded(keep_model(model));
        for (int64_t k = 0; k < 2; k++)
            assert_string_equal(body_of(model, k), bodies[i][k] ? bodies[i][k] : "none");
    }
}

static og_type *declared(og_model *model, og_role role)
{
    return og_graph_declaration(og_model_graph(model), role, 0);
}

static void a_symbol_stays_only_where_a_joint_shows_it_to_be_the_same(void **state)
{
    og_model *model = model_from("x -> y: y = F(x)");
    const char *symbols[][2] = {{"batch", "in"}, {"batch", "out"}};
    for (og_role role = OG_INPUT; role <= OG_OUTPUT; role++) {
        og_type_set_shape(declared(model, role), INTS(-1, -1));
        for (size_t axis = 0; axis < 2; axis++)
            og_type_set_dim_symbol(declared(model, role), axis, symbols[role][axis]);
    }
    og_type *output =
        declared(keep_model(og_model_concat(model, model, NULL, NULL, 0, 0)), OG_OUTPUT);
    assert_string_equal(og_type_dim_symbol(output, 0), "batch");
    assert_string_equal(og_type_dim_symbol(output, 1), "out_1");
}

static void what_cannot_be_joined_is_named(void **state)
{
    og_model *first = model_from("x -> y: y = Neg(x)");
    og_model *second = model_from("a, b -> c: c = Add(a, b)");
    assert_refused(og_model_concat(first, second, NULL, NULL, 0, 0), OG_ERROR_NOT_FOUND,
                   "say what");
    assert_refused(og_model_concat(first, second, PAIR("x", "a"), 0), OG_ERROR_NOT_FOUND,
                   "no output 'x'");
    assert_refused(og_model_concat(first, second, PAIR("y", "c"), 0), OG_ERROR_NOT_FOUND,
                   "no input 'c'");
    assert_refused(og_model_concat(first, second, (const char *[]){"y", "y"}, NAMES("a", "a"), 0),
                   OG_ERROR_ARGUMENT, "'a' is joined twice");
    assert_refused(og_model_concat(first, NULL, NULL, NULL, 0, 0), OG_ERROR_ARGUMENT, "");

    og_type_set_tensor(declared(second, OG_INPUT), OG_FLOAT, INTS(3));
    assert_refused(og_model_concat(first, second, PAIR("y", "a"), 0), OG_ERROR_GRAPH,
                   "cannot join 'y' to 'a': axis 0 is 2 in one and 3 in the other");
    og_type_set_tensor(declared(second, OG_INPUT), OG_FLOAT, INTS(2, 1));
    assert_refused(og_model_concat(first, second, PAIR("y", "a"), 0), OG_ERROR_GRAPH, "rank 1");
    og_type_set_tensor(declared(second, OG_INPUT), OG_INT64, INTS(2));
    assert_refused(og_model_concat(first, second, PAIR("y", "a"), 0), OG_ERROR_GRAPH, "int64");

    og_model_set_opset(first, "unused", 1);
    og_model_set_opset(second, "unused", 2);
    keep_model(og_model_concat(first, second, PAIR("y", "b"), 0));
    og_model_set_opset(second, "", 13);
    og_model *joined = keep_model(og_model_concat(first, second, PAIR("y", "b"), 0));
    assert_int_equal(og_model_opset(joined, ""), 17);
    og_graph_add_node(og_model_graph(first), NULL, "Mystery");
    og_graph_add_node(og_model_graph(second), NULL, "Riddle");
    assert_refused(og_model_concat(first, second, PAIR("y", "b"), 0), OG_ERROR_UNSUPPORTED,
                   "'ai.onnx' at opset 17 and the second at 13, and neither can be converted");
}

static void weights_of_ir3_stay_constants(void **state)
{
    og_model *old = model_from("x, w -> y: w = const; y = Add(x, w)");
    og_model_set_ir_version(old, 3);
    og_model *model = og_model_concat(old, model_from("a -> b: b = Neg(a)"), NULL, NULL, 0, 0);
    assert_graph(og_model_graph(keep_model(model)), "x -> b: w = const; y = Add(x, w); b = Neg(y)");
    model = keep_model(og_model_concat(old, old, NULL, NULL, 0, 0));
    assert_valid(model);
    assert_int_equal(og_graph_declaration_count(og_model_graph(model), OG_INPUT), 3);
}

static void a_prefix_reaches_every_name(void **state)
{
    og_model *model =
        model_from("x -> y: px = const; y = If(x) then_branch{-> ppx: ppx = Add(x, px)}");
    assert_ok(og_model_add_prefix(model, "p"));
    assert_graph(og_model_graph(reloaded(model)),
                 "px -> py: ppx = const; py = If(px) then_branch{-> pppx: pppx = Add(px, ppx)}");
    og_node *node = og_graph_get_node(og_model_graph(model), "pIf");
    assert_non_null(og_graph_get_node(og_attr_graph(og_node_attr(node, 0), 0), "pAdd"));
    assert_fails(og_model_add_prefix(model, NULL), OG_ERROR_ARGUMENT, "prefix");
}

static og_model *cut(og_graph *graph, const char *start, const char *end)
{
    og_node *nodes[] = {og_graph_get_node(graph, start), og_graph_get_node(graph, end)};
    return og_graph_extract_nodes(graph, start ? &nodes[0] : NULL, 1, end ? &nodes[1] : NULL, 1);
}

#define assert_cut(graph, start, end, text) \
    assert_graph(og_model_graph(keep_model(cut(graph, start, end))), text)

static void cutting_by_nodes(void **state)
{
    og_graph *graph = og_model_graph(model_from(
        "x, z -> f, g: w = const; v = Identity(w); a = Exp(x); s = Abs(z); b = Mul(a, v); "
        "c = If(b) then_branch{-> t: t = Neg(s)}; d, e = Split(c); f = Relu(d); g = Cos(a)"));
    assert_cut(graph, "Mul", "Split",
               "a, s -> d, e: w = const; v = Identity(w); b = Mul(a, v); "
               "c = If(b) then_branch{-> t: t = Neg(s)}; d, e = Split(c)");
    assert_cut(graph, "Split", NULL, "c -> f: d, e = Split(c); f = Relu(d)");
    assert_cut(graph, NULL, "Cos", "x -> g: a = Exp(x); g = Cos(a)");
    assert_cut(graph, "Identity", "Identity", "-> v: w = const; v = Identity(w)");
    assert_refused(cut(graph, "Mul", "Cos"), OG_ERROR_GRAPH, "'Cos' does not come after");
    assert_refused(cut(graph, "Mul", "absent"), OG_ERROR_ARGUMENT, "end node");
    og_node *nodes[] = {og_graph_get_node(graph, "Abs"), og_graph_get_node(graph, "Cos")};
    assert_refused(og_graph_extract_nodes(graph, nodes, 2, &nodes[1], 1), OG_ERROR_GRAPH,
                   "'Abs' does not lead to any end node");
}

static void weights_of_ir_3_stay_constants_in_subgraphs_too(void **state)
{
    og_model *first = model_from("c -> y: y = If(c) then_branch{-> a: w = const; a = Neg(w)}");
    og_node *owner = og_graph_get_nth_node(og_model_graph(first), "If", 0);
    assert_non_null(og_graph_declare(og_attr_graph(og_node_attr(owner, 0), 0), OG_INPUT, "w"));
    assert_ok(og_model_set_ir_version(first, 3));
    og_model *both =
        keep_model(og_model_concat(first, model_from("y -> z: z = Abs(y)"), NULL, NULL, 0, 0));
    assert_graph(og_model_graph(both),
                 "c -> z: y = If(c) then_branch{-> a: w = const; a = Neg(w)}; z = Abs(y)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(weights_of_ir_3_stay_constants_in_subgraphs_too),
        TEST(a_model_joins_itself),
        TEST(what_stays_in_the_interface),
        TEST(subgraphs_give_way_and_follow),
        TEST(each_call_keeps_its_function),
        TEST(a_symbol_stays_only_where_a_joint_shows_it_to_be_the_same),
        TEST(what_cannot_be_joined_is_named),
        TEST(weights_of_ir3_stay_constants),
        TEST(a_prefix_reaches_every_name),
        TEST(cutting_by_nodes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
