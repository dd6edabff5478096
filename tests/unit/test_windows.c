/* What only Windows has: drives, servers, streams, devices, locks and names without case. */
#include "base/path.h"
#include "base/windows_text.h"
#include "edits.h"
#include "host.h"
#include "wire.h"

#include <errno.h>
#include <windows.h>

static const char *everything(void)
{
    return data_path("cases/everything.onnx");
}

/* Wine has no limit on length, so the form that lifts the limit is checked by itself. */
static void every_kind_of_path_gets_its_long_form(void **state)
{
    static const char *const rows[][3] = {
        {"C:/a/./b/../m.onnx", "\\\\?\\C:\\a\\m.onnx", "C:\\a\\m.onnx"},
        {"//server/share/a/../m", "\\\\?\\UNC\\server\\share\\m", "\\\\server\\share\\m"},
        {"\\\\?\\C:\\a/m", "\\\\?\\C:\\a\\m", "C:\\a\\m"},
        {"\\\\.\\C:\\m", "\\\\?\\C:\\m", "C:\\m"},
        {"\\\\.\\pipe\\p", "\\\\.\\pipe\\p", "\\\\.\\pipe\\p"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        const wchar_t *path = keep(ogi_wide_path(rows[i][0]));
        assert_string_equal(keep(ogi_narrow(path)), rows[i][1]);
        assert_string_equal(keep(ogi_narrow_path(path)), rows[i][2]);
    }
    assert_refused(og_model_parse("not UTF-8: \xe9.onnx", NULL), OG_ERROR_IO, strerror(EILSEQ));
}

static void a_path_is_cut_at_either_separator_or_the_drive(void **state)
{
    static const char *const rows[][3] = {
        {"C:\\a/b\\m", "C:\\a/b", "m"},
        {"C:\\m", "C:\\", "m"},
        {"C:m", "C:", "m"},
        {"\\m", "\\", "m"},
        {"m", ".", "m"},
        {"\\\\?\\C:\\m", "\\\\?\\C:\\", "m"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        assert_string_equal(keep(ogi_path_folder(rows[i][0])), rows[i][1]);
        assert_string_equal(ogi_path_name(rows[i][0]), rows[i][2]);
    }
    assert_string_equal(keep(og_split_path("C:\\v1.0\\part", 2)), "C:\\v1.0\\part.2");
}

static og_model *model_pointing_at(const char *location)
{
    write_file(scratch_path("a/m.onnx"),
               model_around(external_initializer("w", 1, location, NULL, NULL)));
    return parse_file(scratch_path("a/m.onnx"));
}

static og_tensor *weight_of(og_model *model)
{
    return og_graph_initializer(og_model_graph(model), 0);
}

static void data_is_never_sought_outside_the_folder(void **state)
{
    const char *outside = scratch_path("outside");
    write_file(outside, RAW("four"));
    write_file(scratch_path("a/sub/data"), RAW("four"));
    const char *refused[] = {"..\\outside",
                             "sub\\..\\..\\outside",
                             "sub/..\\../outside",
                             ".. \\outside",
                             outside,
                             outside + strlen("C:"),
                             "C:outside",
                             formatted("\\\\?\\%s", outside),
                             formatted("\\\\.\\%s", outside),
                             "sub\\data:stream",
                             "sub\\data::$DATA"};
    for (size_t i = 0; i < COUNT(refused); i++)
        assert_fails(og_tensor_check(weight_of(model_pointing_at(refused[i]))), OG_ERROR_IO,
                     "lies outside the model's folder");
    assert_true(ogi_path_escapes("\\\\server\\share\\data") && ogi_path_escapes("//server/share"));
    assert_fails(og_tensor_check(weight_of(model_pointing_at("NUL"))), OG_ERROR_IO, "NUL");

    og_model *model = model_pointing_at("SUB\\data");
    assert_ok(og_model_save(model, scratch_path("b/m.onnx"), NULL));
    assert_string_equal(list_folder(scratch_path("b")), "m.onnx m.onnx.data");
    assert_same_bytes(tensor_bytes(weight_of(parse_file(scratch_path("b/m.onnx")))), RAW("four"));
}

static void a_data_file_is_no_other_name_for_the_model_nor_a_device(void **state)
{
    static const char *const names[] = {"MÖDEL.onnx", "mödel.onnx.", "mödel.onnx ", "sub\\data",
                                        "C:data",     "data:stream", "nul",         "COM1.bin"};
    og_save_options options = {
        .size = sizeof options, .storage = OG_STORAGE_EXTERNAL, .data_threshold = 1};
    for (size_t i = 0; i < COUNT(names); i++) {
        options.data_name = names[i];
        assert_int_equal(og_model_save(parse_everything(), scratch_path("mödel.onnx"), &options),
                         OG_ERROR_ARGUMENT);
    }
    assert_string_equal(list_folder(scratch_path("")), "");
    options.data_name = "constants.bin";
    assert_ok(og_model_save(parse_everything(), scratch_path("mödel.onnx"), &options));
}

static void a_locked_or_read_only_target_is_named_and_loses_nothing(void **state)
{
    const char *path = scratch_path("m.onnx");
    write_file(path, RAW("old"));
    FILE *reader = open_stream(path, "rb");
    assert_fails(og_model_save(parse_everything(), path, NULL), OG_ERROR_IO, "m.onnx");
    assert_int_equal(fclose(reader), 0);

    assert_true(SetFileAttributesA(path, FILE_ATTRIBUTE_READONLY));
    og_status status = og_model_save(parse_everything(), path, NULL);
    assert_true(SetFileAttributesA(path, FILE_ATTRIBUTE_NORMAL));
    assert_fails(status, OG_ERROR_IO, "Permission denied");
    assert_same_bytes(read_file(path), RAW("old"));
    assert_string_equal(list_folder(scratch_path("")), "m.onnx");
}

struct writer {
    og_model *model;
    const char *path;
    og_status status;
};

static void *save_in_thread(void *context)
{
    struct writer *writer = context;
    writer->status = og_model_save(writer->model, writer->path, NULL);
    return NULL;
}

static void devices_are_written_through(void **state)
{
    assert_ok(og_model_save(parse_everything(), "NUL", NULL));

    struct writer writer = {parse_everything(),
                            formatted("\\\\.\\pipe\\onnxgraph-test-%lu", GetCurrentProcessId()), 0};
    HANDLE server = CreateNamedPipeA(writer.path, PIPE_ACCESS_INBOUND, 0, 1, 0, 0, 0, NULL);
    struct thread *thread = start_thread(save_in_thread, &writer);
    ConnectNamedPipe(server, NULL);
    struct bytes expected = read_file(everything()), got = {keep(malloc(expected.size + 1)), 0};
    for (DWORD size; ReadFile(server, (void *)(got.data + got.size),
                              (DWORD)(expected.size + 1 - got.size), &size, NULL);)
        got.size += size;
    CloseHandle(server);
    join_thread(thread);
    assert_ok(writer.status);
    assert_same_bytes(got, expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_kind_of_path_gets_its_long_form),
        TEST(a_path_is_cut_at_either_separator_or_the_drive),
        TEST(data_is_never_sought_outside_the_folder),
        TEST(a_data_file_is_no_other_name_for_the_model_nor_a_device),
        TEST(a_locked_or_read_only_target_is_named_and_loses_nothing),
        TEST(devices_are_written_through),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
