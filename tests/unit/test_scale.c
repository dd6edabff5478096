/* Models past 2 GiB, made of sparse files, and graphs too long for recursion. */
#include "host.h"
#include "wire.h"

static const int64_t gib = 1 << 30;

static void assert_ends_with(og_model *model, const char *name, const char *four_bytes)
{
    og_tensor *tensor = og_graph_get_initializer(og_model_graph(model), name);
    char end[4];
    assert_ok(og_tensor_read(tensor, og_tensor_size(tensor) - 4, end, 4));
    assert_memory_equal(end, four_bytes, 4);
}

static void offsets_past_4_gib_work(void **state)
{
    write_at(scratch_path("a/data"), 5 * gib - 4, RAW("hugetail"));
    write_file(scratch_path("a/m.onnx"),
               model_around(JOIN(external_initializer("huge", 5 * gib / 4, "data", NULL, NULL),
                                 external_initializer("tail", 1, "data", "5368709120", "4"))));
    og_model *model = parse_file(scratch_path("a/m.onnx"));
    assert_ends_with(model, "huge", "huge");
    og_save_options options = {.size = sizeof options, .storage = OG_STORAGE_INLINE};
    assert_fails(og_model_save(model, scratch_path("a/inline.onnx"), &options), OG_ERROR_LIMIT,
                 "2 GiB");
    assert_refused(og_model_save_memory(model, &(size_t){0}, NULL), OG_ERROR_LIMIT, "2 GiB");
    assert_ok(og_graph_rename_value(og_model_graph(model), "tail", "last"));
    assert_ok(og_model_save(model, scratch_path("a/m.onnx"), NULL));
    assert_string_equal(list_folder(scratch_path("a")), "data m.onnx");
    assert_ends_with(parse_file(scratch_path("a/m.onnx")), "last", "tail");
}

/* A copy fills the holes of a sparse file, so this is left to where a size_t could cut it short. */
static void past_4_gib_data_is_copied_and_packed_in_32_bits(void **state)
{
    if (sizeof(size_t) > 4)
        skip();
    write_at(scratch_path("a/data"), 4 * gib + 4092, RAW("hugetail"));
    write_file(scratch_path("a/m.onnx"),
               model_around(JOIN(external_initializer("huge", gib + 1024, "data", NULL, NULL),
                                 external_initializer("tail", 1, "data", "4294971392", "4"))));
    og_model *model = parse_file(scratch_path("a/m.onnx"));
    assert_fails(og_model_load_data(model), OG_ERROR_MEMORY, "memory");
    for (int packs = 0; packs < 2; packs++) {
        og_save_options options = {.size = sizeof options,
                                   .storage = packs ? OG_STORAGE_EXTERNAL : OG_STORAGE_KEEP,
                                   .data_threshold = 1};
        assert_ok(og_model_save(model, scratch_path("b/m.onnx"), &options));
        og_model *copy = og_model_parse(scratch_path("b/m.onnx"), NULL);
        assert_ends_with(copy, "huge", "huge");
        assert_ends_with(copy, "tail", "tail");
        og_model_free(copy);
        assert_true(remove_folder(scratch_path("b")));
    }
}

static void past_2_gib_weights_go_external_without_entering_memory(void **state)
{
    struct bytes tensor = JOIN(number_field(1, gib), number_field(2, OG_UINT8), text_field(8, "w"),
                               tag(9, DELIMITED), varint(gib));
    struct bytes graph = JOIN(tag(5, DELIMITED), varint(tensor.size + gib), tensor);
    struct bytes head =
        JOIN(model_around(RAW("")), tag(7, DELIMITED), varint(graph.size + gib), graph);
    write_file(scratch_path("m.onnx"), head);
    write_at(scratch_path("m.onnx"), (int64_t)head.size + gib - 4, RAW("last"));

    long before = peak_mib();
    og_model *model = parse_file(scratch_path("m.onnx"));
    og_graph *main_graph = og_model_graph(model);
    assert_non_null(
        og_graph_copy_initializer(main_graph, "v", og_graph_initializer(main_graph, 0)));
    assert_ok(og_model_save(model, scratch_path("out/m.onnx"), NULL));
    assert_true(read_file(scratch_path("out/m.onnx")).size < 1000);
    model = parse_file(scratch_path("out/m.onnx"));
    assert_ends_with(model, "w", "last");
    assert_ends_with(model, "v", "last");
    assert_true(peak_mib() - before < 64);
}

static void a_chain_of_a_million_is_sorted_saved_extracted_and_pruned(void **state)
{
    enum {
        LENGTH = 1000000
    };
    og_model *model = model_from("0 -> 1000000");
    og_graph *graph = og_model_graph(model);
    for (int i = LENGTH; i > 0; i--) {
        char input[16];
        char output[16];
        (void)snprintf(input, sizeof input, "%d", i - 1);
        (void)snprintf(output, sizeof output, "%d", i);
        og_node *node = og_graph_add_node(graph, NULL, "Neg");
        assert_ok(og_node_add_input(node, input));
        assert_ok(og_node_add_output(node, output));
    }
    assert_fails(og_model_check(model, NULL, NULL), OG_ERROR_GRAPH, "999999");
    assert_ok(og_model_save(model, scratch_path("m.onnx"), NULL));
    assert_ok(og_graph_sort(graph));
    for (int i = 0; i < LENGTH; i++)
        assert_int_equal(strtol(og_node_input(og_graph_get_nth_node(graph, NULL, i), 0), NULL, 10),
                         i);
    assert_same_bytes(saved(model, OG_SAVE_UNSORTED), read_file(scratch_path("m.onnx")));

    og_model *part = og_graph_extract(graph, NAMES("1"), NULL, 0, 0);
    assert_int_equal(og_graph_node_count(og_model_graph(part)), LENGTH - 1);
    og_model_free(part);
    assert_ok(og_graph_replace_value(graph, "1000000", "1"));
    assert_ok(og_graph_prune(graph, 0));
    assert_graph(graph, "0 -> 1000000: 1000000 = Neg(0)");
}

/* Work that grew with the square of these counts would pass the test's time limit. */
static void many_readers_and_equal_names_cost_linear_time(void **state)
{
    enum {
        READERS = 200000
    };
    og_model *model = model_from("x -> x");
    og_graph *graph = og_model_graph(model);
    for (int i = 0; i < READERS; i++) {
        og_tensor *weight = og_graph_add_initializer(graph, "w", OG_INT8, NULL, 0, "a", 1);
        og_node *node =
            og_graph_add_wired_node(graph, "n", "Add", NAMES("x", og_tensor_name(weight)));
        assert_ok(og_node_set_name(node, "same"));
        assert_int_equal(og_graph_get_only_reader(graph, "x"), NULL);
    }
    assert_ok(og_graph_rename_value(graph, "x", "z"));
    size_t count;
    og_node **readers = keep(og_graph_get_next_nodes(graph, "z", &count));
    assert_int_equal(count, READERS);
    for (size_t i = 0; i < count; i++)
        assert_ok(og_graph_remove_node(graph, readers[i % 2 ? i / 2 : count - 1 - i / 2]));
    assert_ok(og_graph_prune(graph, 0));
    assert_graph(graph, "z -> z");
}

static void stepping_by_position_while_editing_costs_linear_time(void **state)
{
    enum {
        LENGTH = 200000
    };
    og_model *model = model_from("x -> x");
    og_graph *graph = og_model_graph(model);
    for (int i = 0; i < LENGTH; i++) {
        assert_non_null(og_graph_add_initializer(graph, "w", OG_INT8, NULL, 0, "a", 1));
        assert_non_null(og_graph_add_node(graph, NULL, "Abs"));
    }
    for (size_t i = 0; i < LENGTH; i++) {
        assert_non_null(og_graph_copy_initializer(graph, "v", og_graph_initializer(graph, i)));
        og_node *node = og_graph_get_nth_node(graph, NULL, 2 * (int64_t)i);
        assert_true(og_node_is(node, "Abs"));
        assert_ok(og_graph_place_node(graph, og_graph_add_node(graph, NULL, "Neg"), node));
    }
    for (size_t i = 0; i < LENGTH; i++)
        assert_ok(og_graph_remove_initializer(graph, og_graph_initializer(graph, i)));
    assert_string_equal(og_tensor_name(og_graph_initializer(graph, 0)), "w_1");
}

static void reading_varints_one_by_one_costs_linear_time(void **state)
{
    enum {
        LENGTH = 200000
    };
    uint8_t *varints = keep(malloc(LENGTH));
    for (size_t i = 0; i < LENGTH; i++)
        varints[i] = (uint8_t)(i % 101);
    og_model *model = parse_bytes(
        model_around(MESSAGE(5, number_field(1, LENGTH), number_field(2, OG_INT64),
                             bytes_field(7, (struct bytes){varints, LENGTH}), text_field(8, "w"))));
    og_tensor *tensor = og_graph_initializer(og_model_graph(model), 0);
    for (size_t i = 0; i < LENGTH; i++) {
        int64_t value;
        assert_ok(og_tensor_read_ints(tensor, i, &value, 1));
        assert_int_equal(value, i % 101);
    }
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        TEST(offsets_past_4_gib_work),
        TEST(past_4_gib_data_is_copied_and_packed_in_32_bits),
        TEST(past_2_gib_weights_go_external_without_entering_memory),
        TEST(a_chain_of_a_million_is_sorted_saved_extracted_and_pruned),
        TEST(many_readers_and_equal_names_cost_linear_time),
        TEST(stepping_by_position_while_editing_costs_linear_time),
        TEST(reading_varints_one_by_one_costs_linear_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
