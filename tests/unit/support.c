#include "support.h"

#include "host.h"

static struct kept {
    struct kept *next;
    void *memory;
    og_model *model;
} * kept;

static const char *scratch_folder;

int end_test(void **state)
{
    (void)state;
    /* Windows removes no folder that holds an open file. */
    for (struct kept *entry = kept; entry; entry = entry->next)
        og_model_free(entry->model);
    int result = !scratch_folder || remove_folder(scratch_folder) ? 0 : -1;
    scratch_folder = NULL;
    while (kept) {
        struct kept *entry = kept;
        kept = entry->next;
        free(entry->memory);
        free(entry);
    }
    return result;
}

og_status status_of(const void *result)
{
    if (result)
        return OG_OK;
    return og_error_code() != OG_OK ? og_error_code() : -1;
}

void expect_status(og_status actual, og_status expected, const char *text, const char *file,
                   int line)
{
    if (actual != expected) {
        print_error("status %d, not %d; the last error is \"%s\"\n", actual, expected,
                    og_error_message());
        _fail(file, line);
    }
    if (expected != OG_OK) {
        _assert_int_equal(og_error_code(), expected, file, line);
        expect_part(og_error_message(), text, file, line);
    }
}

void expect_part(const char *text, const char *part, const char *file, int line)
{
    if (!text || !strstr(text, part)) {
        print_error("\"%s\" is not in \"%s\"\n", part, text ? text : "(null)");
        _fail(file, line);
    }
}

void expect_same_bytes(struct bytes a, struct bytes b, const char *file, int line)
{
    if (a.size == b.size && memcmp(a.data, b.data, a.size) == 0)
        return;
    size_t same = 0;
    while (same < a.size && same < b.size && a.data[same] == b.data[same])
        same++;
    print_error("%zu bytes and %zu bytes differ from byte %zu on\n", a.size, b.size, same);
    _fail(file, line);
}

static void keep_entry(void *memory, og_model *model)
{
    if (!memory && !model)
        fail_msg("got NULL; the last error is \"%s\"", og_error_message());
    struct kept *entry = malloc(sizeof *entry);
    if (!entry)
        abort();
    *entry = (struct kept){kept, memory, model};
    kept = entry;
}

void *keep(void *memory)
{
    keep_entry(memory, NULL);
    return memory;
}

og_model *keep_model(og_model *model)
{
    keep_entry(NULL, model);
    return model;
}

const char *formatted(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = keep(malloc(size));
    va_start(arguments, format);
    (void)vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

const char *data_path(const char *name)
{
    return formatted("%s/%s", TEST_DATA, name);
}

const char *scratch_path(const char *name)
{
    if (!scratch_folder)
        scratch_folder = make_scratch_folder();
    for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/'))
        make_folder(formatted("%s/%.*s", scratch_folder, (int)(slash - name), name));
    return formatted("%s/%s", scratch_folder, name);
}

struct bytes read_file(const char *path)
{
    FILE *file = open_stream(path, "rb");
    if (!file || fseek(file, 0, SEEK_END) != 0)
        fail_msg("%s is missing", path);
    size_t size = (size_t)ftell(file);
    uint8_t *data = keep(calloc(size + 1, 1));
    rewind(file);
    assert_int_equal(fread(data, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
    return (struct bytes){data, size};
}

void write_file(const char *path, struct bytes bytes)
{
    FILE *file = open_stream(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes.data, 1, bytes.size, file), bytes.size);
    assert_int_equal(fclose(file), 0);
}

const char *copy_file(const char *from, const char *to)
{
    write_file(to, read_file(from));
    return to;
}

struct listing {
    const char *names[256];
    size_t count;
};

static void add_in_order(void *context, const char *name)
{
    struct listing *listing = context;
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return;
    assert_true(listing->count < COUNT(listing->names));
    size_t place = listing->count++;
    for (; place > 0 && strcmp(listing->names[place - 1], name) > 0; place--)
        listing->names[place] = listing->names[place - 1];
    listing->names[place] = formatted("%s", name);
}

const char *list_folder(const char *path)
{
    struct listing listing = {0};
    visit_folder(path, add_in_order, &listing);
    const char *list = "";
    for (size_t i = 0; i < listing.count; i++)
        list = formatted("%s%s%s", list, i ? " " : "", listing.names[i]);
    return list;
}

og_model *parse_file(const char *path)
{
    return keep_model(og_model_parse(path, NULL));
}

og_model *parse_bytes(struct bytes bytes)
{
    return keep_model(og_model_parse_memory(bytes.data, bytes.size, NULL));
}

struct bytes saved(og_model *model, uint32_t flags)
{
    og_save_options options = {.size = sizeof options, .flags = flags};
    size_t size = 0;
    const void *data = keep(og_model_save_memory(model, &size, &options));
    return (struct bytes){memcpy(keep(calloc(size + 1, 1)), data, size), size};
}

og_model *reloaded(og_model *model)
{
    return parse_bytes(saved(model, 0));
}

struct bytes tensor_bytes(const og_tensor *tensor)
{
    size_t size = og_tensor_size(tensor);
    uint8_t *data = keep(calloc(size + 1, 1));
    assert_ok(og_tensor_read(tensor, 0, data, size));
    return (struct bytes){data, size};
}
