/* The checks find each kind of fault, by name, and nothing else. */
#include "edits.h"
#include "wire.h"

static void note_fault(void *context, og_fault fault, og_node *node, const char *message)
{
    *(uint32_t *)context |= 1U << fault;
}

static void assert_only_fault(og_model *model, og_fault fault, const char *text)
{
    uint32_t faults = 0;
    assert_fails(og_model_check(model, note_fault, &faults), OG_ERROR_GRAPH, text);
    assert_int_equal(faults, 1U << fault);
    assert_fails(og_model_check(model, NULL, NULL), OG_ERROR_GRAPH, text);
}

static void sound_models_pass(void **state)
{
    static const char *const names[] = {
        "cases/everything",      "cases/nested_captures",     "cases/empty_optional",
        "cases/local_functions", "cases/passthrough_outputs", "cases/tensor_encodings",
        "cases/external/model",  "models/control_flow",       "models/vit_dynamo",
    };
    for (size_t i = 0; i < COUNT(names); i++)
        assert_valid(parse_file(data_path(formatted("%s.onnx", names[i]))));
}

static void faults_in_the_wiring_are_found(void **state)
{
    static const struct {
        og_fault fault;
        const char *graph;
    } rows[] = {
        {OG_FAULT_UNDEFINED, "x -> y: y = Add(x, bad)"},
        {OG_FAULT_UNDEFINED, "x -> bad"},
        {OG_FAULT_UNDEFINED, "x -> y: y = If(x) g{-> t: t = Neg(bad)}"},
        {OG_FAULT_UNDEFINED, "x -> y: a = If(x) g{-> bad: bad = Neg(x)}; y = Neg(bad)"},
        {OG_FAULT_REDEFINED, "x -> bad: bad = A(x); bad = B(x)"},
        {OG_FAULT_REDEFINED, "x -> bad: bad, bad = A(x)"},
        {OG_FAULT_REDEFINED, "x -> bad: bad = const; bad = A(x)"},
        {OG_FAULT_REDEFINED, "x -> bad: bad = const; bad = const"},
        {OG_FAULT_REDEFINED, "bad, bad -> bad"},
        {OG_FAULT_REDEFINED, "x -> y: bad = A(x); y = If(x) g{-> bad: bad = Neg(x)}"},
        {OG_FAULT_ORDER, "x -> y: y = B(bad); bad = A(x)"},
        {OG_FAULT_ORDER, "x -> y: y = If(x) g{-> t: t = Neg(bad)}; bad = A(x)"},
    };
    for (size_t i = 0; i < COUNT(rows); i++)
        assert_only_fault(model_from(rows[i].graph), rows[i].fault, "bad");
    assert_only_fault(model_from("x -> y: a = A(y); y = B(a)"), OG_FAULT_CYCLE, "cycle");
    assert_only_fault(model_from("x -> y: y = If(x) g{-> x}"), OG_FAULT_INTERFACE, "x");
}

static void faults_in_names_imports_and_data_are_found(void **state)
{
    assert_only_fault(parse_file(data_path("cases/node_names.onnx")), OG_FAULT_NAME, "layer");
    assert_only_fault(parse_file(data_path("cases/bad_files/short_data.onnx")), OG_FAULT_TENSOR,
                      "w1");

    og_model *model = parse_everything();
    assert_ok(og_model_set_opset(model, "org.example", 0));
    assert_only_fault(model, OG_FAULT_OPSET, "org.example");

    model = parse_everything();
    assert_ok(og_function_remove_attr(og_model_function(model, 0), "slope"));
    assert_only_fault(model, OG_FAULT_ATTRIBUTE, "slope");

    struct bytes attribute = MESSAGE(5, text_field(1, "twice"), number_field(20, OG_ATTR_INT));
    model = parse_bytes(
        model_around(MESSAGE(1, text_field(2, "y"), text_field(4, "Op"), attribute, attribute)));
    assert_only_fault(model, OG_FAULT_ATTRIBUTE, "twice");

    model = model_from("-> weight: weight = const");
    assert_ok(og_model_set_ir_version(model, 3));
    assert_only_fault(model, OG_FAULT_INTERFACE, "weight");
}

static void note_node(void *context, og_fault fault, og_node *node, const char *message)
{
    const char **text = context;
    *text = formatted("%s%s;", *text, node ? og_node_name(node) : "");
}

static void every_fault_is_reported_with_its_node(void **state)
{
    const char *nodes = "";
    assert_fails(og_model_check(model_from("-> : a = A(first); b = B(second)"), note_node, &nodes),
                 OG_ERROR_GRAPH, "first");
    assert_string_equal(nodes, "A;B;");
}

static void the_strict_check_adds_to_the_structural_one(void **state)
{
    og_model *model = model_from("-> : a = Neg(missing); b = Sofmax(a); c = Relu(a, a)");
    uint32_t strict = 1U << OG_FAULT_OPERATOR | 1U << OG_FAULT_PORTS, faults = 0;
    assert_fails(og_model_check_strict(model, 0, note_fault, NULL, &faults), OG_ERROR_GRAPH,
                 "missing");
    assert_int_equal(faults, strict | 1U << OG_FAULT_UNDEFINED);

    faults = 0;
    assert_fails(og_model_check_strict(model, OG_CHECK_SKIP_STRUCTURE, note_fault, NULL, &faults),
                 OG_ERROR_GRAPH, "did you mean 'Softmax'");
    assert_int_equal(faults, strict);
    assert_only_fault(model, OG_FAULT_UNDEFINED, "missing");

    assert_fails(og_model_check_strict(model, 2, NULL, NULL, NULL), OG_ERROR_ARGUMENT, "flags");
    assert_fails(og_model_check_strict(NULL, 0, NULL, NULL, NULL), OG_ERROR_ARGUMENT, "model");
}

static void an_unknown_domain_is_only_warned_of(void **state)
{
    og_model *model = model_from("-> : a = Warp()");
    assert_ok(og_model_set_opset(model, "acme", 1));
    assert_ok(og_node_set_domain(og_graph_get_prev_node(og_model_graph(model), "a"), "acme"));
    uint32_t warnings = 0;
    assert_ok(og_model_check_strict(model, 0, NULL, note_fault, &warnings));
    assert_int_equal(warnings, 1U << OG_FAULT_OPERATOR);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(sound_models_pass),
        TEST(faults_in_the_wiring_are_found),
        TEST(faults_in_names_imports_and_data_are_found),
        TEST(every_fault_is_reported_with_its_node),
        TEST(the_strict_check_adds_to_the_structural_one),
        TEST(an_unknown_domain_is_only_warned_of),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
