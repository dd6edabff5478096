/* Past a limit comes a quick refusal, and below them memory follows the size of the file. */
#define _XOPEN_SOURCE 700

#include "edits.h"
#include "faults.h"
#include "host.h"
#include "wire.h"

#include <fcntl.h>
#include <time.h>
#include <unistd.h>

enum {
    MIB = 1 << 20
};

static struct bytes repeated(struct bytes part, size_t count)
{
    uint8_t *data = keep(malloc(part.size * count));
    for (size_t i = 0; i < count; i++)
        memcpy(data + i * part.size, part.data, part.size);
    return (struct bytes){data, part.size * count};
}

/* Messages within each other, whose field numbers go round `numbers`, from the outside in. */
static struct bytes nested(const int64_t *numbers, size_t number_count, size_t rounds)
{
    size_t room = 6 * number_count * rounds;
    uint8_t *start = (uint8_t *)keep(malloc(room)) + room;
    size_t size = 0;
    for (size_t i = number_count * rounds; i-- > 0;) {
        struct bytes head = JOIN(tag(numbers[i % number_count], DELIMITED), varint(size));
        memcpy(start -= head.size, head.data, head.size);
        size += head.size;
    }
    return (struct bytes){start, size};
}

static struct bytes nested_graphs(size_t depth)
{
    return model_around(nested(INTS(1, 5, 6), depth));
}

static struct bytes nested_types(size_t depth)
{
    return model_around(MESSAGE(11, text_field(1, "x"), bytes_field(2, nested(INTS(4, 1), depth))));
}

/* Parse a file, taking at most `budget` bytes of memory in all and a few seconds. */
static og_model *parse_within(struct bytes file, og_parse_options options, size_t budget)
{
    const char *path = scratch_path("m.onnx");
    write_file(path, file);
    options.size = sizeof options;
    faults = (struct faults){0};
    clock_t start = clock();
    og_model *model = og_model_parse(path, &options);
    assert_in_range(faults.bytes_allocated, 0, budget);
    assert_in_range((clock() - start) / CLOCKS_PER_SEC, 0, 20);
    return model ? keep_model(model) : NULL;
}

static const og_parse_options defaults;

static void nesting_is_limited(void **state)
{
    assert_refused(parse_within(nested_graphs(20000), defaults, MIB), OG_ERROR_LIMIT, "nest");
    assert_refused(parse_within(nested_types(20000), defaults, MIB), OG_ERROR_LIMIT, "nest");
    struct bytes groups =
        JOIN(repeated(tag(99, GROUP_START), MIB), repeated(tag(99, GROUP_END), MIB));
    assert_refused(parse_within(model_around(groups), defaults, MIB), OG_ERROR_FORMAT, "nest");
    assert_non_null(parse_within(nested_graphs(60), defaults, MIB));
    assert_refused(parse_within(nested_graphs(70), defaults, MIB), OG_ERROR_LIMIT, "max_depth");
    assert_refused(parse_within(nested_graphs(3), (og_parse_options){.max_depth = 2}, MIB),
                   OG_ERROR_LIMIT, "max_depth");
    assert_null(parse_within(nested_graphs(200), (og_parse_options){.max_depth = 1000}, MIB));
}

static void the_deepest_model_allowed_works(void **state)
{
    const struct bytes files[] = {nested_graphs(126), nested_types(126)};
    for (size_t i = 0; i < COUNT(files); i++) {
        og_model *model = parse_within(files[i], (og_parse_options){.max_depth = 128}, MIB);
        assert_true(saved(keep_model(og_model_copy(model)), OG_SAVE_REENCODE).size > 126);
        assert_ok(og_graph_sort(og_model_graph(model)));
        assert_ok(og_graph_prune(og_model_graph(model), 0));
    }
}

static void edits_cannot_nest_without_limit(void **state)
{
    og_model *model = model_from("x -> x");
    og_graph *graph = og_model_graph(model);
    og_type *type = og_graph_get_type(graph, "x");
    for (int depth = 0; graph; depth++) {
        assert_in_range(depth, 0, 130);
        og_attr *attr = og_node_add_attr(og_graph_add_node(graph, "n", "If"), "g", OG_ATTR_GRAPH);
        graph = og_attr_graph(attr, 0);
    }
    assert_int_equal(og_error_code(), OG_ERROR_LIMIT);
    for (int depth = 0; og_type_reset(type, OG_TYPE_SEQUENCE) == OG_OK; depth++) {
        assert_in_range(depth, 0, 130);
        type = og_type_element(type);
    }
    assert_int_equal(og_error_code(), OG_ERROR_LIMIT);
}

/* Files that make the most items out of the fewest bytes. */
static struct bytes dense_file(size_t index)
{
    enum {
        ITEMS = 20000
    };
    struct bytes empty[27];
    for (uint32_t number = 1; number < COUNT(empty); number++)
        empty[number] = repeated(text_field(number, ""), ITEMS);
    const struct bytes graphs[] = {
        empty[1],
        empty[5],
        empty[11],
        empty[14],
        empty[15],
        empty[16],
        MESSAGE(1, empty[1]),
        MESSAGE(1, empty[5]),
        MESSAGE(1, MESSAGE(5, number_field(20, OG_ATTR_GRAPHS), empty[11])),
        MESSAGE(1, MESSAGE(5, number_field(20, OG_ATTR_SPARSE_TENSORS), empty[23])),
        MESSAGE(1, MESSAGE(10, empty[2])),
        MESSAGE(5, MESSAGE(1, repeated(varint(1), ITEMS))),
        MESSAGE(11, MESSAGE(2, MESSAGE(1, MESSAGE(2, empty[1])))),
    };
    const struct bytes models[] = {empty[8], empty[20], empty[25]};
    if (index < COUNT(graphs))
        return model_around(graphs[index]);
    index -= COUNT(graphs);
    return index < COUNT(models) ? JOIN(model_around(RAW("")), models[index]) : RAW("");
}

static void items_are_limited_and_cost_memory_in_proportion(void **state)
{
    enum {
        MOST_BYTES_PER_BYTE = 400 /* as docs/limits.md says */
    };
    struct bytes file;
    for (size_t i = 0; (file = dense_file(i)).size; i++) {
        if (parse_within(file, (og_parse_options){.max_items = 1000}, 2 * MIB))
            fail_msg("dense file %zu passed the limit", i);
        assert_fails(og_error_code(), OG_ERROR_LIMIT, "max_items");
        og_model *model = parse_within(file, defaults, MOST_BYTES_PER_BYTE * file.size);
        if (!model) {
            assert_fails(og_error_code(), OG_ERROR_LIMIT, "more than");
            continue;
        }
        assert_same_bytes(saved(model, 0), file);
        (void)og_model_check(model, NULL, NULL);
        assert_int_equal(end_test(state), 0);
    }
}

static void size_is_limited_for_files_memory_and_endless_streams(void **state)
{
    struct bytes file = read_file(data_path("cases/everything.onnx"));
    og_parse_options options = {.size = sizeof options, .max_size = file.size};
    assert_non_null(parse_within(file, options, MIB));
    options.max_size--;
    assert_refused(parse_within(file, options, MIB), OG_ERROR_LIMIT, "max_size");
    assert_refused(og_model_parse_memory(file.data, file.size, &options), OG_ERROR_LIMIT,
                   "max_size");
    if (!ON_WINDOWS)
        assert_refused(og_model_parse("/dev/zero", &options), OG_ERROR_LIMIT, "max_size");
    resize_file(scratch_path("m.onnx"), 5LL << 30);
    assert_refused(og_model_parse(scratch_path("m.onnx"), NULL), OG_ERROR_LIMIT, "m.onnx");
}

static void no_length_or_dimension_is_believed(void **state)
{
    struct bytes lie = JOIN(varint(INT32_MAX), RAW("short"));
    static const uint32_t fields[] = {1, 4, 6, 7, 8, 9, 12, 99};
    for (size_t i = 0; i < COUNT(fields); i++)
        assert_refused(
            parse_within(model_around(MESSAGE(5, tag(fields[i], DELIMITED), lie)), defaults, MIB),
            OG_ERROR_FORMAT, "m.onnx");

    static const og_dtype dtypes[] = {OG_FLOAT, OG_INT64, OG_STRING};
    for (size_t i = 0; i < COUNT(dtypes); i++) {
        struct bytes tensor = MESSAGE(5, number_field(1, 1 << 28), number_field(2, dtypes[i]),
                                      text_field(8, "w"), number_field(7, 1), text_field(6, "s"));
        og_model *model = parse_within(model_around(tensor), defaults, MIB);
        og_save_options options = {.size = sizeof options, .storage = OG_STORAGE_EXTERNAL};
        (void)og_model_save(model, scratch_path("out.onnx"), &options);
        (void)og_tensor_string(og_graph_initializer(og_model_graph(model), 0), 0, NULL);
        (void)og_model_load_data(keep_model(og_model_copy(model)));
        assert_fails(og_model_check(model, NULL, NULL), OG_ERROR_GRAPH, "w");
        assert_in_range(faults.bytes_allocated, 0, 8 * MIB);
    }
    write_file(scratch_path("data"), RAW("four"));
    og_model *model = parse_within(
        model_around(external_initializer("w", 1 << 28, "data", "0", "1073741824")), defaults, MIB);
    assert_int_not_equal(og_model_load_data(model), OG_OK);
    assert_null(og_model_save_memory(model, &(size_t){0}, NULL));
    assert_in_range(faults.bytes_allocated, 0, 8 * MIB);
}

static void weights_take_no_memory_wherever_they_sit(void **state)
{
    struct bytes data = repeated(RAW("\1\1\1\1\1\1\1\1"), MIB / 2);
    struct bytes head = JOIN(number_field(1, MIB), number_field(2, OG_FLOAT));
    struct bytes constant =
        MESSAGE(5, text_field(1, "value"), MESSAGE(5, head, bytes_field(9, data)));
    const struct bytes graphs[] = {
        MESSAGE(5, head, bytes_field(4, data)),
        MESSAGE(5, number_field(1, 4 * MIB), number_field(2, OG_INT64), bytes_field(7, data)),
        MESSAGE(5, number_field(2, OG_STRING), bytes_field(6, data)),
        MESSAGE(15, MESSAGE(1, head, bytes_field(9, data))),
        MESSAGE(1, constant),
        MESSAGE(1, MESSAGE(5, MESSAGE(6, MESSAGE(1, constant)))),
        MESSAGE(1, MESSAGE(5, bytes_field(4, data), number_field(20, OG_ATTR_STRING))),
        MESSAGE(1, MESSAGE(5, repeated(JOIN(tag(7, FIXED32), RAW("four")), MIB),
                           number_field(20, OG_ATTR_FLOATS))),
        bytes_field(99, data),
    };
    for (size_t i = 0; i < COUNT(graphs); i++) {
        og_model *model = parse_within(model_around(graphs[i]), defaults, MIB);
        assert_ok(og_graph_set_name(og_model_graph(model), "edited"));
        assert_ok(og_model_save(keep_model(og_model_copy(model)), scratch_path("out.onnx"), NULL));
        assert_in_range(faults.bytes_allocated, 0, 3 * MIB);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(nesting_is_limited),
        TEST(the_deepest_model_allowed_works),
        TEST(edits_cannot_nest_without_limit),
        TEST(items_are_limited_and_cost_memory_in_proportion),
        TEST(size_is_limited_for_files_memory_and_endless_streams),
        TEST(no_length_or_dimension_is_believed),
        TEST(weights_take_no_memory_wherever_they_sit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
