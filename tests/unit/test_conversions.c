/* to-float16, raise-opset and convert from C. The Python tests judge their results. */
#include "faults.h"
#include "support.h"

static const og_pass_options options = {.size = sizeof options, .opset = 21};

static void converted_weights_can_be_read_from_any_byte(void **state)
{
    static float weights[20000];
    static uint16_t expected[COUNT(weights)];
    for (size_t index = 0; index < COUNT(weights); index++) {
        weights[index] = (float)(1024 + index % 1024);
        expected[index] = (uint16_t)(0x6400 + index % 1024);
    }
    og_model *model = model_from("x -> y: w = const; y = Gather(w, i); i = ArgMax(x)");
    og_tensor *tensor = og_graph_get_initializer(og_model_graph(model), "w");
    assert_ok(og_tensor_set(tensor, OG_FLOAT, INTS(COUNT(weights)), weights, sizeof weights));
    assert_ok(og_model_run_passes(model, NAMES("to-float16"), NULL, NULL));
    assert_int_equal(og_tensor_dtype(tensor), OG_FLOAT16);

    char *bytes = keep(malloc(sizeof expected));
    for (size_t offset = 0; offset < 3; offset++) {
        for (size_t size = sizeof expected - offset; size > 0; size /= 3) {
            assert_ok(og_tensor_read(tensor, offset, bytes, size));
            assert_memory_equal(bytes, (const char *)expected + offset, size);
        }
    }
}

static void a_refusal_undoes_the_nodes_before_it(void **state)
{
    og_model *model = model_from("x -> y: s = Softmax(x); y = Mystery(s)");
    assert_ok(og_model_set_opset(model, NULL, 11));
    struct bytes before = saved(model, 0);
    assert_fails(og_model_run_passes(model, NAMES("raise-opset"), &options, NULL),
                 OG_ERROR_UNSUPPORTED, "node 'Mystery'");
    assert_fails(og_model_run_passes(model, NAMES("raise-opset"), NULL, NULL), OG_ERROR_ARGUMENT,
                 "must be given");
    assert_same_bytes(saved(model, 0), before);
}

static void list_misfit(void *context, const og_misfit *misfit)
{
    const char **list = context;
    *list = formatted("%s%s%s ", *list, misfit->obstacle ? "!" : "", misfit->node);
    assert_true(*misfit->cause);
    assert_int_equal(!misfit->help, !misfit->obstacle);
}

static void convert_tells_of_every_misfit_and_undoes_all(void **state)
{
    og_model *model = model_from("x -> y: h = HardSwish(x); m = Mystery(h); y = Riddle(m)");
    struct bytes before = saved(model, 0);
    const char *heard = "";
    og_convert_options target = {.size = sizeof target,
                                 .opset = 11,
                                 .misfit = list_misfit,
                                 .misfit_context = (void *)&heard};
    size_t rewrites = 1;
    assert_fails(og_model_convert(model, &target, NULL, &rewrites), OG_ERROR_UNSUPPORTED,
                 "the first of 2 refusals");
    assert_string_equal(heard, "HardSwish !Mystery !Riddle ");
    assert_int_equal(rewrites, 0);
    assert_same_bytes(saved(model, 0), before);
}

static void convert_rejects_bad_targets(void **state)
{
    og_model *model = model_from("x -> y: y = Relu(x)");
    const size_t size = sizeof(og_convert_options);
    const og_convert_options targets[] = {
        {size, .opset = 8},       {size, .opset = 1000},
        {size, .opset = -1},      {size, .ir_version = 1000},
        {size, .flags = 1 << 20}, {size, .without_count = 1},
        {size, .op_count = 1},    {.size = 1},
    };
    for (size_t index = 0; index < COUNT(targets); index++)
        assert_fails(og_model_convert(model, &targets[index], NULL, NULL), OG_ERROR_ARGUMENT, "");
    assert_fails(og_model_convert(model, NULL, NULL, NULL), OG_ERROR_ARGUMENT, "NULL");
    assert_fails(og_model_convert(NULL, targets, NULL, NULL), OG_ERROR_ARGUMENT, "NULL");
}

static og_status run_job(og_model *model, const char *name)
{
    const og_convert_options target = {.size = sizeof target,
                                       .opset = 9,
                                       .without = (const char *const[]){"Swish"},
                                       .without_count = 1};
    return strcmp(name, "convert") == 0 ? og_model_convert(model, &target, NULL, NULL)
                                        : og_model_run_passes(model, &name, 1, &options, NULL);
}

static void fail_each_allocation(struct bytes source, const char *pass)
{
    og_model *clean = parse_bytes(source);
    assert_ok(run_job(clean, pass));
    assert_valid(clean);
    struct bytes converted = saved(clean, 0);
    assert_true(converted.size != source.size ||
                memcmp(converted.data, source.data, source.size) != 0);
    const char *struck = "";
    for (size_t countdown = 0; struck; countdown++) {
        og_model *model = parse_bytes(source);
        faults = (struct faults){.kind = ALLOCATION_FAILS, .countdown = countdown};
        og_status status = run_job(model, pass);
        struck = faults.struck;
        faults = (struct faults){0};
        if (status != OG_OK)
            assert_fails(status, OG_ERROR_MEMORY, "out of memory");
        assert_same_bytes(saved(model, 0), status == OG_OK ? converted : source);
    }
}

static void to_float16_survives_each_failed_allocation(void **state)
{
    static const char *const names[] = {"local_functions", "nested_captures",
                                        "ir3_weights_as_inputs"};
    for (size_t index = 0; index < COUNT(names); index++)
        fail_each_allocation(read_file(data_path(formatted("cases/%s.onnx", names[index]))),
                             "to-float16");
    og_model *model = model_from("x -> y: c = Constant(); m = Mul(x, c); y = Resize(m, _, c)");
    assert_ok(og_node_set_floats(og_graph_get_node(og_model_graph(model), "Constant"),
                                 "value_floats", &(float){1}, 1));
    fail_each_allocation(saved(model, 0), "to-float16");
}

static void raise_opset_survives_each_failed_allocation(void **state)
{
    og_model *model = model_from("x -> y, z: r = Resize(x, x); u = Unsqueeze(r); c = Clip(u); "
                                 "s = Softmax(c); y, z = Split(s)");
    og_graph *graph = og_model_graph(model);
    assert_ok(og_model_set_opset(model, NULL, 10));
    assert_ok(og_node_set_ints(og_graph_get_node(graph, "Unsqueeze"), "axes", INTS(0)));
    assert_ok(og_node_set_float(og_graph_get_node(graph, "Clip"), "min", 0));
    assert_ok(og_node_set_int(og_graph_get_node(graph, "Softmax"), "axis", 0));
    fail_each_allocation(saved(model, 0), "raise-opset");
    fail_each_allocation(read_file(data_path("cases/ir3_weights_as_inputs.onnx")), "raise-opset");
}

static void convert_survives_each_failed_allocation(void **state)
{
    og_model *model = model_from("x -> y, z: h = HardSwish(x); s = Shape(h); i = Cast(h); "
                                 "y = Max(i, i); z = Clip(h, x)");
    og_graph *graph = og_model_graph(model);
    assert_ok(og_node_set_int(og_graph_get_node(graph, "Shape"), "start", 1));
    assert_ok(og_node_set_int(og_graph_get_node(graph, "Cast"), "to", OG_INT8));
    assert_ok(og_type_set_dtype(og_graph_get_declaration(graph, OG_OUTPUT, "y"), OG_INT8));
    fail_each_allocation(saved(model, 0), "convert");
    fail_each_allocation(read_file(data_path("cases/local_functions.onnx")), "convert");
}

static void decompositions_survive_each_failed_allocation(void **state)
{
    og_model *model = model_from("x -> y: w = const; s = const; d = DequantizeLinear(w, s); "
                                 "e = Einsum(x, d); t = Trilu(e); m = MatMul(t, x); "
                                 "y = LayerNormalization(m, s)");
    og_graph *graph = og_model_graph(model);
    assert_ok(og_model_set_opset(model, NULL, 21));
    assert_ok(og_tensor_set(og_graph_get_initializer(graph, "w"), OG_INT4, INTS(2), "\xF1", 1));
    assert_ok(og_node_set_int(og_graph_get_node(graph, "DequantizeLinear"), "axis", 0));
    assert_ok(og_node_set_string(og_graph_get_node(graph, "Einsum"), "equation", "i,j"));
    fail_each_allocation(saved(model, 0), "convert");
}

static void indexing_survives_each_failed_allocation(void **state)
{
    og_model *model = model_from("x -> y: i = const; n = const; r = Resize(x, _, _, n); "
                                 "g = GatherElements(r, i); y = ScatterElements(x, i, g)");
    og_graph *graph = og_model_graph(model);
    const int64_t indices[] = {1, 0}, size = 5;
    assert_ok(og_model_set_opset(model, NULL, 18));
    assert_ok(og_tensor_set(og_graph_get_initializer(graph, "i"), OG_INT64, INTS(2), indices,
                            sizeof indices));
    assert_ok(
        og_tensor_set(og_graph_get_initializer(graph, "n"), OG_INT64, INTS(1), &size, sizeof size));
    assert_ok(og_node_set_string(og_graph_get_node(graph, "Resize"), "mode", "linear"));
    assert_ok(og_node_set_string(og_graph_get_node(graph, "ScatterElements"), "reduction", "add"));
    fail_each_allocation(saved(model, 0), "convert");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(converted_weights_can_be_read_from_any_byte),
        TEST(a_refusal_undoes_the_nodes_before_it),
        TEST(convert_tells_of_every_misfit_and_undoes_all),
        TEST(convert_rejects_bad_targets),
        TEST(convert_survives_each_failed_allocation),
        TEST(decompositions_survive_each_failed_allocation),
        TEST(indexing_survives_each_failed_allocation),
        TEST(to_float16_survives_each_failed_allocation),
        TEST(raise_opset_survives_each_failed_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
