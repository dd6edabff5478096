/* Parsing and saving through paths, links, pipes and descriptors. */
#define _XOPEN_SOURCE 700

#include "edits.h"
#include "host.h"
#include "wire.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utime.h>

static const char *copy_of_bert(void)
{
    return copy_file(data_path("models/bert.onnx"), scratch_path("model.onnx"));
}

static void saving_over_the_source_works_again_and_again(void **state)
{
    const char *path = copy_of_bert();
    struct bytes original = read_file(path);
    assert_int_equal(chmod(path, 0640), 0);
    og_model *model = parse_file(path);
    for (int i = 0; i < 3; i++) {
        assert_ok(og_model_set_doc(model, i == 2 ? NULL : "moves every weight"));
        assert_ok(og_model_save(model, path, NULL));
    }
    assert_same_bytes(read_file(path), original);
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_true(ON_WINDOWS || (status.st_mode & 0777) == 0640);
    assert_string_equal(list_folder(scratch_path("")), "model.onnx");
}

static void a_link_is_replaced_and_its_target_spared(void **state)
{
    const char *blob = copy_of_bert();
    const char *link = scratch_path("link.onnx");
    if (!make_link(blob, link))
        skip();
    og_model *model = parse_file(link);
    assert_ok(og_model_set_doc(model, "new"));
    assert_ok(og_model_save(model, link, NULL));
    assert_same_bytes(read_file(blob), read_file(data_path("models/bert.onnx")));
    assert_string_equal(og_model_doc(parse_file(link)), "new");
}

static void a_name_of_the_greatest_length_can_be_saved(void **state)
{
    const char *path = scratch_path(formatted("%0250d.onnx", 0));
    assert_ok(og_model_save(parse_everything(), path, NULL));
    assert_same_bytes(read_file(path), read_file(data_path("cases/everything.onnx")));
}

static void a_long_path_in_any_script_works(void **state)
{
    const char *folder = "模型 é";
    for (int i = 0; i < 6; i++)
        folder = formatted("%s/%080d🙂", folder, i);
    const char *path = scratch_path(formatted("%s/ü.onnx", folder));
    og_save_options options = {
        .size = sizeof options, .storage = OG_STORAGE_EXTERNAL, .data_threshold = 8};
    assert_ok(og_model_save(parse_everything(), path, &options));
    og_model *model = parse_file(path);
    assert_ok(og_model_save(model, path, NULL));
    assert_valid(parse_file(path));
    assert_string_equal(list_folder(scratch_path(folder)), "ü.onnx ü.onnx.data");
}

static void a_bad_target_is_named(void **state)
{
    og_model *model = parse_everything();
    assert_fails(og_model_save(model, formatted("%sabsent/m.onnx", scratch_path("")), NULL),
                 OG_ERROR_IO, "absent/m.onnx");
    assert_fails(og_model_save(model, scratch_path("folder/."), NULL), OG_ERROR_IO, "folder");
    assert_int_not_equal(og_model_save(model, "", NULL), OG_OK);
    assert_fails(og_model_save_fd(model, -1, NULL), OG_ERROR_IO, "descriptor");
    assert_refused(og_model_parse_fd(1000, NULL), OG_ERROR_IO, "descriptor");
    assert_string_equal(list_folder(scratch_path("")), "folder");
}

struct transfer {
    og_model *model;
    const char *path; /* or NULL, for `fd` */
    int fd;
    og_status status;
};

static void *save_in_thread(void *context)
{
    struct transfer *transfer = context;
    if (transfer->path) {
        transfer->status = og_model_save(transfer->model, transfer->path, NULL);
    } else {
        transfer->status = og_model_save_fd(transfer->model, transfer->fd, NULL);
        close(transfer->fd);
    }
    return NULL;
}

static void a_model_passes_through_pipes(void **state)
{
    for (int way = 0; way < (ON_WINDOWS ? 1 : 3); way++) {
        struct transfer transfer = {.model = parse_file(copy_of_bert())};
        int ends[2];
        make_pipe(ends);
        transfer.fd = ends[1];
#if !defined(_WIN32)
        if (way == 1)
            assert_int_equal(
                fcntl(ends[0], F_SETFL, O_NONBLOCK) | fcntl(ends[1], F_SETFL, O_NONBLOCK), 0);
        if (way == 2) {
            transfer.path = scratch_path("pipe");
            assert_int_equal(mkfifo(transfer.path, 0600) | close(ends[1]), 0);
        }
#endif
        struct thread *thread = start_thread(save_in_thread, &transfer);
        og_model *model = keep_model(transfer.path ? og_model_parse(transfer.path, NULL)
                                                   : og_model_parse_fd(ends[0], NULL));
        join_thread(thread);
        assert_int_equal(close(ends[0]), 0);
        assert_ok(transfer.status);
        assert_same_bytes(saved(model, 0), read_file(data_path("models/bert.onnx")));
    }
}

static void a_closed_pipe_is_an_error_and_no_signal(void **state)
{
    int ends[2];
    make_pipe(ends);
    assert_int_equal(close(ends[0]), 0);
    assert_fails(og_model_save_fd(parse_file(copy_of_bert()), ends[1], NULL), OG_ERROR_IO, "pipe");
    assert_int_equal(close(ends[1]), 0);
}

static void descriptors_are_used_from_where_they_stand(void **state)
{
    const char *path = scratch_path("archive");
    write_file(path, RAW("head"));
    int fd = open(path, O_RDWR | O_APPEND);
    assert_ok(og_model_save_fd(parse_file(copy_of_bert()), fd, NULL));
    assert_int_equal(lseek(fd, 4, SEEK_SET), 4);
    assert_same_bytes(saved(keep_model(og_model_parse_fd(fd, NULL)), 0),
                      read_file(data_path("models/bert.onnx")));
    assert_int_equal(close(fd), 0);
}

struct progress {
    int calls_left;
    uint64_t done;
    uint64_t total;
};

static bool note_progress(void *context, uint64_t done, uint64_t total)
{
    struct progress *progress = context;
    assert_true(done >= progress->done && (total == 0 || done <= total));
    progress->done = done;
    progress->total = total;
    return progress->calls_left-- > 0;
}

static void progress_is_heard_and_can_cancel(void **state)
{
    enum {
        SIZE = 40 << 20
    };
    og_model *model = model_from("->");
    og_graph_add_initializer(og_model_graph(model), "w", OG_INT8, INTS(SIZE), keep(calloc(SIZE, 1)),
                             SIZE);
    assert_ok(og_model_save(model, scratch_path("model.onnx"), NULL));
    struct progress progress = {0};
    og_parse_options parse = {
        .size = sizeof parse, .progress = note_progress, .progress_context = &progress};
    assert_refused(og_model_parse(scratch_path("model.onnx"), &parse), OG_ERROR_CANCELLED, "");
    progress = (struct progress){.calls_left = 1000};
    model = keep_model(og_model_parse(scratch_path("model.onnx"), &parse));
    assert_true(progress.done > SIZE && progress.done == progress.total);

    for (og_storage storage = OG_STORAGE_KEEP; storage <= OG_STORAGE_EXTERNAL; storage += 2) {
        og_save_options save = {.size = sizeof save,
                                .storage = storage,
                                .progress = note_progress,
                                .progress_context = &progress};
        const char *target = scratch_path(formatted("%d/out.onnx", storage));
        int calls = 0;
        for (;; calls = calls * 2 + 1) {
            progress = (struct progress){.calls_left = calls};
            if (og_model_save(model, target, &save) == OG_OK)
                break;
            assert_int_equal(og_error_code(), OG_ERROR_CANCELLED);
            assert_string_equal(list_folder(scratch_path(formatted("%d", storage))), "");
        }
        assert_true(calls > 1 && progress.done > SIZE && progress.done == progress.total);
    }
}

static void options_of_an_older_or_newer_size_are_understood(void **state)
{
    const char *path = data_path("cases/everything.onnx");
    struct {
        og_parse_options known;
        uint64_t newer;
    } options = {.known = {.size = offsetof(og_parse_options, max_size), .max_size = 1}};
    keep_model(og_model_parse(path, &options.known));
    options.known = (og_parse_options){.size = sizeof options};
    og_model *model = keep_model(og_model_parse(path, &options.known));
    options.newer = 1;
    assert_refused(og_model_parse(path, &options.known), OG_ERROR_UNSUPPORTED, "newer");
    assert_refused(og_model_parse(path, &(og_parse_options){0}), OG_ERROR_ARGUMENT, "size");
    og_save_options save = {.size = sizeof save, .storage = 3};
    assert_int_not_equal(og_model_save(model, scratch_path("m.onnx"), &save), OG_OK);
    save = (og_save_options){.size = sizeof save, .flags = 1U << 30};
    assert_int_not_equal(og_model_save(model, scratch_path("m.onnx"), &save), OG_OK);
}

static og_tensor *largest_initializer(og_model *model)
{
    og_tensor *largest = NULL;
    og_tensor *tensor;
    for (size_t i = 0; (tensor = og_graph_initializer(og_model_graph(model), i)); i++)
        if (og_tensor_size(tensor) > og_tensor_size(largest))
            largest = tensor;
    return largest;
}

static void a_source_that_changed_is_an_error_unless_loaded(void **state)
{
    for (int rewrite = 0; rewrite < 2; rewrite++) {
        const char *path = copy_of_bert();
        struct bytes original = read_file(path);
        assert_int_equal(utime(path, &(struct utimbuf){1000000000, 1000000000}), 0);
        og_model *model = parse_file(path);
        og_model *loaded = parse_file(path);
        assert_ok(og_model_load_data(loaded));
        write_file(path,
                   (struct bytes){keep(calloc(original.size, 1)), rewrite ? original.size : 9});

        assert_fails(og_tensor_read(largest_initializer(model), 0, &(float){0}, 4), OG_ERROR_IO,
                     "model.onnx");
        assert_fails(og_model_save(model, scratch_path("out.onnx"), NULL), OG_ERROR_IO, "changed");
        assert_fails(og_model_load_data(model), OG_ERROR_IO, "changed");
        assert_string_equal(list_folder(scratch_path("")), "model.onnx");
        assert_same_bytes(saved(loaded, 0), original);
    }
}

static void a_deleted_source_still_serves(void **state)
{
    og_model *model = parse_file(copy_of_bert());
    assert_int_equal(remove(scratch_path("model.onnx")), 0);
    assert_same_bytes(saved(model, 0), read_file(data_path("models/bert.onnx")));
}

static void a_wrong_file_is_called_what_it_is(void **state)
{
    const struct {
        struct bytes content;
        const char *cause;
    } rows[] = {
        {read_file(data_path("cases/bad_files/lfs_pointer.onnx")), "Git LFS"},
        {read_file(data_path("cases/bad_files/truncated.onnx")), "truncated"},
        {RAW(""), "empty"},
        {RAW("<!DOCTYPE html>\n<html><body>404</body></html>\n"), "HTML"},
        {RAW("\xef\xbb\xbf\r\n<html><head><title>403 Forbidden</title></head></html>"), "HTML"},
        {read_file(data_path("models/resnest.pth")), "zip"},
        {read_file(data_path("models/resnest_legacy.pth")), "PyTorch"},
        {RAW("\x14\0\0\0ORTM\0\0\0\0\0\0\x0a\0\x0c\0\x04\0\x08\0\x0a\0\0\0"), ".ort"},
        {RAW("ir_version: 8\ngraph {\n  name: \"main\"\n}\n"), "text"},
        {read_file(data_path("cases/everything.txtpb")), "text"},
        {RAW("<\n   ir_version: 8,\n   opset_import: [\"\" : 18]\n>\nmain () => () {}\n"), "text"},
        {RAW("{\n  \"ir_version\": \"8\",\n  \"graph\": {}\n}"), "text"},
        {number_field(1, 8), "no graph"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        write_file(scratch_path("wrong.onnx"), rows[i].content);
        assert_refused(og_model_parse(scratch_path("wrong.onnx"), NULL), OG_ERROR_FORMAT,
                       rows[i].cause);
        assert_contains(og_error_message(), "wrong.onnx");
        assert_refused(og_model_parse_memory(rows[i].content.data, rows[i].content.size, NULL),
                       OG_ERROR_FORMAT, rows[i].cause);
    }
    assert_null(og_model_parse(scratch_path(""), NULL));
    assert_contains(og_error_message(), "folder");
    assert_refused(og_model_parse(scratch_path("absent.onnx"), NULL), OG_ERROR_IO, "absent.onnx");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(saving_over_the_source_works_again_and_again),
        TEST(a_link_is_replaced_and_its_target_spared),
        TEST(a_name_of_the_greatest_length_can_be_saved),
        TEST(a_long_path_in_any_script_works),
        TEST(a_bad_target_is_named),
        TEST(a_model_passes_through_pipes),
        TEST(a_closed_pipe_is_an_error_and_no_signal),
        TEST(descriptors_are_used_from_where_they_stand),
        TEST(progress_is_heard_and_can_cancel),
        TEST(options_of_an_older_or_newer_size_are_understood),
        TEST(a_source_that_changed_is_an_error_unless_loaded),
        TEST(a_deleted_source_still_serves),
        TEST(a_wrong_file_is_called_what_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
