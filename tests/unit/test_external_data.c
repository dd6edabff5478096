/* Weights in data files, in every layout that a save must leave working. */
#define _XOPEN_SOURCE 700

#include "base/system.h"
#include "edits.h"
#include "host.h"
#include "wire.h"

#include <sys/stat.h>
#include <unistd.h>

static struct bytes original_data(void)
{
    return read_file(data_path("cases/external/model.onnx.data"));
}

static const char *make_source(void)
{
    write_file(scratch_path("a/model.onnx.data"), original_data());
    return copy_file(data_path("cases/external/model.onnx"), scratch_path("a/model.onnx"));
}

static og_tensor *weight(og_model *model, const char *name)
{
    return og_graph_get_initializer(og_model_graph(model), name);
}

static void assert_weights(og_model *model)
{
    const uint8_t *data = original_data().data;
    assert_same_bytes(tensor_bytes(weight(model, "w1")), ((struct bytes){data + 1600, 1600}));
    assert_same_bytes(tensor_bytes(weight(model, "w2")), ((struct bytes){data, 1600}));
}

static og_model *save_and_parse(og_model *model, const char *name, og_save_options options)
{
    options.size = sizeof options;
    assert_ok(og_model_save(model, scratch_path(name), &options));
    return parse_file(scratch_path(name));
}

static const og_save_options defaults;

static uint64_t inode(const char *name)
{
    struct ogi_file_info info;
    assert_int_equal(ogi_path_info(scratch_path(name), true, &info), 0);
    return info.inode;
}

static void saved_beside_its_source_a_model_writes_no_weight(void **state)
{
    og_model *model = parse_file(make_source());
    uint64_t data_file = inode("a/model.onnx.data");
    for (int i = 0; i < 3; i++)
        model = save_and_parse(model, "a/model.onnx", defaults);
    assert_same_bytes(read_file(scratch_path("a/model.onnx")),
                      read_file(data_path("cases/external/model.onnx")));
    assert_ok(og_graph_rename_value(og_model_graph(model), "h", "hidden"));
    assert_ok(og_tensor_reshape(weight(model, "w1"), INTS(400)));
    bool has_alias = make_link("a", scratch_path("alias"));
    assert_weights(
        save_and_parse(model, has_alias ? "alias/edited.onnx" : "A/edited.onnx", defaults));
    assert_string_equal(list_folder(scratch_path("a")), "edited.onnx model.onnx model.onnx.data");
    assert_int_equal(inode("a/model.onnx.data"), data_file);
    assert_same_bytes(read_file(scratch_path("a/model.onnx.data")), original_data());
}

static void saved_elsewhere_the_data_in_use_comes_along(void **state)
{
    og_model *model = parse_file(make_source());
    save_and_parse(model, "b/copy.onnx", defaults);
    og_model *part = keep_model(og_graph_extract(og_model_graph(model), NAMES("h"), NULL, 0, 0));
    const char *location =
        og_tensor_location(weight(save_and_parse(part, "c/part.onnx", defaults), "w2"));
    assert_int_equal(read_file(scratch_path(formatted("c/%s", location))).size, 1600);
    assert_int_equal(remove(scratch_path("a/model.onnx.data")), 0);
    assert_weights(parse_file(scratch_path("b/copy.onnx")));
}

static void an_existing_data_file_is_reused_or_left_alone(void **state)
{
    og_model *model = parse_file(make_source());
    const char *location =
        og_tensor_location(weight(save_and_parse(model, "b/m.onnx", defaults), "w1"));
    const char *listing = list_folder(scratch_path("b"));
    assert_weights(save_and_parse(model, "b/m.onnx", defaults));
    assert_string_equal(list_folder(scratch_path("b")), listing);

    const char *taken = scratch_path(formatted("c/%s", location));
    struct bytes other = read_file(scratch_path(formatted("b/%s", location)));
    ((uint8_t *)other.data)[other.size - 1] ^= 1;
    write_file(taken, other);
    assert_weights(save_and_parse(model, "c/m.onnx", defaults));
    assert_same_bytes(read_file(taken), other);
    listing = list_folder(scratch_path("c"));
    assert_weights(save_and_parse(model, "c/m.onnx", defaults));
    assert_string_equal(list_folder(scratch_path("c")), listing);
}

static void a_named_data_file_is_replaced_even_while_it_is_read(void **state)
{
    og_model *model = parse_file(make_source());
    og_save_options options = {.data_name = "model.onnx.data"};
    for (int i = 0; i < 3; i++) {
        assert_weights(save_and_parse(model, "a/model.onnx", options));
        assert_string_equal(list_folder(scratch_path("a")), "model.onnx model.onnx.data");
    }
    assert_weights(model);
    /* The offsets that this model was parsed with no longer describe the file of that name. */
    assert_weights(save_and_parse(model, "a/other.onnx", defaults));

    static const char *const bad_names[] = {"../out.data", "..", "model.onnx"};
    for (size_t i = 0; i < COUNT(bad_names); i++) {
        options = (og_save_options){.size = sizeof options, .data_name = bad_names[i]};
        assert_fails(og_model_save(model, scratch_path("a/model.onnx"), &options),
                     OG_ERROR_ARGUMENT, bad_names[i]);
    }
}

static void a_model_is_not_saved_over_its_own_data(void **state)
{
    og_model *model = parse_file(make_source());
    if (og_model_save(model, scratch_path("a/model.onnx.data"), NULL) == OG_OK)
        assert_weights(parse_file(scratch_path("a/model.onnx.data")));
    else
        assert_same_bytes(read_file(scratch_path("a/model.onnx.data")), original_data());
}

static void a_changed_weight_leaves_the_shared_file_alone(void **state)
{
    og_model *model = parse_file(make_source());
    assert_ok(
        og_tensor_set(weight(model, "w2"), OG_FLOAT, INTS(20, 20), original_data().data + 4, 1600));
    og_model *edited = save_and_parse(model, "a/edited.onnx", defaults);
    assert_same_bytes(tensor_bytes(weight(edited, "w2")), tensor_bytes(weight(model, "w2")));
    assert_string_equal(og_tensor_location(weight(edited, "w1")), "model.onnx.data");
    assert_weights(parse_file(scratch_path("a/model.onnx")));
}

static void weights_from_two_folders_with_one_name_stay_apart(void **state)
{
    og_model *model = parse_file(make_source());
    write_file(scratch_path("b/model.onnx.data"), RAW("four"));
    write_file(scratch_path("b/model.onnx"),
               model_around(external_initializer("w", 1, "model.onnx.data", NULL, NULL)));
    og_graph_copy_initializer(og_model_graph(model), "w",
                              weight(parse_file(scratch_path("b/model.onnx")), "w"));
    static const char *const targets[] = {"a/both.onnx", "b/both.onnx", "c/both.onnx"};
    for (size_t i = 0; i < COUNT(targets); i++) {
        og_model *both = save_and_parse(model, targets[i], defaults);
        assert_weights(both);
        assert_same_bytes(tensor_bytes(weight(both, "w")), RAW("four"));
    }
}

static void storage_moves_weights_out_and_in_wherever_they_sit(void **state)
{
    og_save_options options = {.storage = OG_STORAGE_EXTERNAL, .data_threshold = 8};
    og_model *model = parse_everything();
    og_graph *branch =
        og_attr_graph(og_node_attr(og_graph_get_node(og_model_graph(model), "branch"), 0), 0);
    og_graph_add_initializer(branch, "inner", OG_INT8, INTS(8), "a branch", 8);
    og_graph_add_initializer(og_model_function(model, 0), "fixed", OG_INT8, INTS(8), "function", 8);
    model = save_and_parse(save_and_parse(model, "a/m.onnx", options), "b/m.onnx", defaults);
    assert_valid(model);
    assert_non_null(og_tensor_location(weight(model, "w")));
    assert_null(og_tensor_location(weight(model, "gain")));
    assert_null(og_tensor_location(weight(model, "labels")));
    assert_false(holds_bytes(read_file(scratch_path("b/m.onnx")), RAW("a branch")));
    assert_same_bytes(tensor_bytes(og_graph_get_constant(og_model_function(model, 0), "fixed")),
                      RAW("function"));

    model = save_and_parse(model, "c/m.onnx", (og_save_options){.storage = OG_STORAGE_INLINE});
    assert_string_equal(list_folder(scratch_path("c")), "m.onnx");
    assert_true(holds_bytes(read_file(scratch_path("c/m.onnx")), RAW("a branch")));
    assert_valid(model);
}

static void memory_and_loading_take_the_weights_in(void **state)
{
    og_model *model = parse_file(make_source());
    assert_weights(reloaded(model));
    struct bytes file = read_file(scratch_path("a/model.onnx"));
    assert_fails(og_tensor_check(weight(parse_bytes(file), "w1")), OG_ERROR_IO, "model.onnx.data");
    og_parse_options options = {.size = sizeof options, .data_folder = scratch_path("a")};
    assert_weights(keep_model(og_model_parse_memory(file.data, file.size, &options)));

    assert_ok(og_model_load_data(model));
    write_file(scratch_path("a/model.onnx.data"), RAW(""));
    write_file(scratch_path("a/model.onnx"), RAW(""));
    assert_null(og_tensor_location(weight(model, "w1")));
    assert_weights(save_and_parse(model, "a/model.onnx", defaults));
}

static void the_links_of_a_hugging_face_cache_work(void **state)
{
    copy_file(data_path("cases/external/model.onnx"), scratch_path("blobs/1"));
    write_file(scratch_path("blobs/2"), original_data());
    if (!make_link("../../blobs/1", scratch_path("snapshots/main/model.onnx")))
        skip();
    assert_true(make_link("../../blobs/2", scratch_path("snapshots/main/model.onnx.data")));
    og_model *model = parse_file(scratch_path("snapshots/main/model.onnx"));
    assert_weights(save_and_parse(model, "out/model.onnx", defaults));
    assert_weights(save_and_parse(model, "snapshots/main/edited.onnx", defaults));
    assert_weights(save_and_parse(model, "snapshots/main/model.onnx", defaults));
    assert_string_equal(list_folder(scratch_path("blobs")), "1 2");
    assert_same_bytes(read_file(scratch_path("blobs/2")), original_data());
}

static const char *path_pointing_at(const char *location, const char *offset, const char *length)
{
    write_file(scratch_path("a/m.onnx"),
               model_around(external_initializer("w", 1, location, offset, length)));
    return scratch_path("a/m.onnx");
}

static void data_must_be_a_regular_file_inside_the_folder(void **state)
{
    write_file(scratch_path("outside"), RAW("four"));
    write_file(scratch_path("ab/data"), RAW("four"));
    write_file(scratch_path("a/sub/data"), RAW("four"));
    make_link("../outside", scratch_path("a/link"));
    make_link("..", scratch_path("a/up"));
#if !defined(_WIN32)
    assert_int_equal(mkfifo(scratch_path("a/pipe"), 0600), 0);
#endif
    const char *refused[] = {"../outside", scratch_path("outside"), "link", "up/outside",
                             "../ab/data", "sub/../../outside",     "pipe", "sub"};
    for (size_t i = 0; i < COUNT(refused); i++) {
        og_model *model = parse_file(path_pointing_at(refused[i], NULL, NULL));
        assert_int_not_equal(og_tensor_read(weight(model, "w"), 0, &(float){0}, 4), OG_OK);
        assert_contains(og_error_message(), refused[i]);
        assert_int_not_equal(og_model_save(model, scratch_path("b/m.onnx"), NULL), OG_OK);
        assert_string_equal(list_folder(scratch_path("b")), "");
    }
    og_model *model = parse_file(path_pointing_at("./sub/data", NULL, NULL));
    assert_same_bytes(tensor_bytes(weight(save_and_parse(model, "b/m.onnx", defaults), "w")),
                      RAW("four"));
}

static void offsets_and_lengths_are_not_trusted(void **state)
{
    write_file(scratch_path("a/data"), RAW("eight..."));
    static const char *const rows[][2] = {
        {"5", NULL},  {"-4", "4"}, {"x", "4"},  {"18446744073709551614", "4"},
        {"0", "400"}, {"0", "3"},  {"0", "-1"}, {"99999999999999999999999", "4"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        og_model *model = og_model_parse(path_pointing_at("data", rows[i][0], rows[i][1]), NULL);
        assert_fails(model ? og_tensor_check(weight(keep_model(model), "w")) : og_error_code(),
                     OG_ERROR_FORMAT, "'w'");
    }

    assert_same_bytes(tensor_bytes(weight(parse_file(path_pointing_at("data", "4", NULL)), "w")),
                      RAW("t..."));
}

static void a_model_without_its_data_can_be_edited(void **state)
{
    const char *path = copy_file(data_path("cases/external/model.onnx"), scratch_path("a/m.onnx"));
    og_model *model = parse_file(path);
    assert_ok(og_graph_rename_value(og_model_graph(model), "h", "hidden"));
    assert_ok(og_model_save(model, path, NULL));
    assert_fails(og_model_save(model, scratch_path("b/m.onnx"), NULL), OG_ERROR_IO,
                 "model.onnx.data");
    assert_fails(og_model_load_data(model), OG_ERROR_IO, "model.onnx.data");
    assert_string_equal(list_folder(scratch_path("b")), "");
    write_file(scratch_path("a/model.onnx.data"), original_data());
    assert_weights(parse_file(path));
}

static void a_new_data_file_never_takes_the_name_of_a_missing_one(void **state)
{
    og_model *other = parse_file(make_source());
    const char *path = copy_file(data_path("cases/external/model.onnx"), scratch_path("b/m.onnx"));
    og_model *model = parse_file(path);
    assert_non_null(og_graph_copy_initializer(og_model_graph(model), "v1", weight(other, "w1")));
    assert_non_null(og_graph_copy_initializer(og_model_graph(model), "v2", weight(other, "w2")));
    model = save_and_parse(model, "b/model.onnx", defaults);
    assert_fails(og_tensor_check(weight(model, "w1")), OG_ERROR_IO, "model.onnx.data");
    assert_same_bytes(tensor_bytes(weight(model, "v1")), tensor_bytes(weight(other, "w1")));
}

static void missing_data_that_is_no_longer_used_need_not_be_loaded(void **state)
{
    og_model *model = parse_file(path_pointing_at("missing", NULL, NULL));
    og_tensor *removed = weight(model, "w");
    assert_ok(og_graph_remove_initializer(og_model_graph(model), removed));
    assert_ok(og_model_load_data(model));
    assert_fails(og_tensor_check(removed), OG_ERROR_IO, "missing");
}

static void a_folder_as_the_data_file_is_refused_before_anything_is_written(void **state)
{
    og_model *model = parse_file(make_source());
    write_file(scratch_path("b/weights/file"), RAW(""));
    og_save_options options = {.size = sizeof options, .data_name = "weights"};
    assert_fails(og_model_save(model, scratch_path("b/m.onnx"), &options), OG_ERROR_IO, "folder");
    assert_string_equal(list_folder(scratch_path("b")), "weights");
}

static void a_data_file_that_shrinks_is_an_error(void **state)
{
    og_model *model = parse_file(make_source());
    assert_weights(model);
    resize_file(scratch_path("a/model.onnx.data"), 2000);
    assert_fails(og_tensor_read(weight(model, "w2"), 0, &(float){0}, 4), OG_ERROR_IO, "changed");
    assert_fails(og_model_save(model, scratch_path("b/m.onnx"), NULL), OG_ERROR_IO, "changed");
    assert_fails(og_model_save(model, scratch_path("a/m.onnx"), NULL), OG_ERROR_IO, "changed");
}

static void the_working_folder_may_change_after_the_parse(void **state)
{
    make_source();
    assert_int_equal(chdir(scratch_path("a")), 0);
    og_model *model = parse_file("model.onnx");
    assert_int_equal(chdir(scratch_path("b/.")), 0);
    assert_ok(og_model_save(model, "model.onnx", NULL));
    assert_int_equal(chdir(data_path("")), 0);
    assert_weights(parse_file(scratch_path("b/model.onnx")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(saved_beside_its_source_a_model_writes_no_weight),
        TEST(saved_elsewhere_the_data_in_use_comes_along),
        TEST(an_existing_data_file_is_reused_or_left_alone),
        TEST(a_named_data_file_is_replaced_even_while_it_is_read),
        TEST(a_model_is_not_saved_over_its_own_data),
        TEST(a_changed_weight_leaves_the_shared_file_alone),
        TEST(weights_from_two_folders_with_one_name_stay_apart),
        TEST(storage_moves_weights_out_and_in_wherever_they_sit),
        TEST(memory_and_loading_take_the_weights_in),
        TEST(the_links_of_a_hugging_face_cache_work),
        TEST(data_must_be_a_regular_file_inside_the_folder),
        TEST(offsets_and_lengths_are_not_trusted),
        TEST(a_model_without_its_data_can_be_edited),
        TEST(a_new_data_file_never_takes_the_name_of_a_missing_one),
        TEST(missing_data_that_is_no_longer_used_need_not_be_loaded),
        TEST(a_folder_as_the_data_file_is_refused_before_anything_is_written),
        TEST(a_data_file_that_shrinks_is_an_error),
        TEST(the_working_folder_may_change_after_the_parse),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
