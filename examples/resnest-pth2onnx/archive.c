#define _POSIX_C_SOURCE 200809L

#include "archive.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <zip.h>

enum {
    /* Real files stay under 4: a float16 element is loaded once and then widened. */
    MAX_EXPANSION = 32,
    MAX_KEY_LENGTH = 64,
    /* A top folder, which is named after the file, and an entry within it. */
    ENTRY_NAME_SIZE = 1024
};

static const struct storage_type storage_types[] = {
    {"torch.FloatStorage", 4, ENCODING_FLOAT32},
    {"torch.HalfStorage", 2, ENCODING_FLOAT16},
    {"torch.BFloat16Storage", 2, ENCODING_BFLOAT16},
    {"torch.DoubleStorage", 8, ENCODING_FLOAT64},
    {"torch.LongStorage", 8, ENCODING_OTHER},
    {"torch.IntStorage", 4, ENCODING_OTHER},
    {"torch.ShortStorage", 2, ENCODING_OTHER},
    {"torch.CharStorage", 1, ENCODING_OTHER},
    {"torch.ByteStorage", 1, ENCODING_OTHER},
    {"torch.BoolStorage", 1, ENCODING_OTHER},
    {"torch.ComplexFloatStorage", 8, ENCODING_OTHER},
    {"torch.ComplexDoubleStorage", 16, ENCODING_OTHER},
    {"torch.QInt8Storage", 1, ENCODING_OTHER},
    {"torch.QUInt8Storage", 1, ENCODING_OTHER},
    {"torch.QInt32Storage", 4, ENCODING_OTHER},
    {"torch.QUInt4x2Storage", 1, ENCODING_OTHER},
    {"torch.QUInt2x4Storage", 1, ENCODING_OTHER},
    {"torch.storage.UntypedStorage", 1, ENCODING_OTHER},
};

bool archive_spend(struct archive *archive, uint64_t size, struct problem *problem)
{
    if (size > archive->allowance || size >= SIZE_MAX)
        return FAIL(problem, "the file describes over %d times more data than it holds",
                    MAX_EXPANSION);
    archive->allowance -= size;
    return true;
}

static uint64_t storage_size(const struct storage *storage)
{
    return storage->count * storage->type->element_size;
}

static int compare_storages(const void *left, const void *right)
{
    return strcmp(((const struct storage *)left)->key, ((const struct storage *)right)->key);
}

static bool is_storage_key(const struct value *key)
{
    return value_is(key, VALUE_TEXT) && key->length <= MAX_KEY_LENGTH;
}

static struct storage *find_storage(const struct archive *archive, const struct value *key)
{
    if (!is_storage_key(key))
        return NULL;
    struct storage wanted = {.key = key->text};
    return bsearch(&wanted, archive->storages, archive->storage_count, sizeof wanted,
                   compare_storages);
}

/* Its arguments are ("storage", type, key, device, count), and in the legacy format a view. */
static bool is_storage_reference(const struct value *value)
{
    return value_is(value, VALUE_REFERENCE) &&
           value_is_text(value_item(value->arguments, 0), "storage");
}

struct storage *archive_storage(const struct archive *archive, const struct value *reference)
{
    if (!is_storage_reference(reference))
        return NULL;
    return find_storage(archive, value_item(reference->arguments, 2));
}

static bool describe_storage(struct storage *storage, const struct value *record,
                             struct problem *problem)
{
    const struct value *type = value_item(record, 1);
    const struct value *key = value_item(record, 2);
    const struct value *count = value_item(record, 4);
    const struct value *view = value_item(record, 5);
    if (!value_is(type, VALUE_GLOBAL) || !is_storage_key(key) || !value_is(count, VALUE_INTEGER) ||
        count->integer < 0 || count->integer > INT64_MAX / 16)
        return FAIL(problem, "the record of a storage is damaged");
    if (view && view->kind != VALUE_NONE)
        return FAIL(problem, "it has views of storages, which only early PyTorch releases wrote; "
                             "load it and save it again");
    *storage = (struct storage){.key = key->text, .count = (uint64_t)count->integer};
    for (size_t index = 0; index < sizeof storage_types / sizeof *storage_types; index++)
        if (value_is_global(type, storage_types[index].name))
            storage->type = &storage_types[index];
    return storage->type || FAIL(problem, "the storage type %s is unknown", type->text);
}

/* All of them, an optimizer's too: in the legacy format each one's place depends on the others. */
static bool list_storages(struct archive *archive, struct problem *problem)
{
    size_t count = 0;
    for (const struct value *value = archive->pickle.newest; value; value = value->older)
        count += is_storage_reference(value);
    struct storage *storages = archive->storages = calloc(count + 1, sizeof *storages);
    if (!storages)
        return FAIL(problem, "out of memory");
    struct storage *next = storages;
    for (const struct value *value = archive->pickle.newest; value; value = value->older)
        if (is_storage_reference(value) && !describe_storage(next++, value->arguments, problem))
            return false;

    qsort(storages, count, sizeof *storages, compare_storages);
    size_t distinct = 0;
    for (next = storages; next < storages + count; next++) {
        const struct storage *last = distinct ? &storages[distinct - 1] : NULL;
        if (!last || compare_storages(last, next) != 0)
            storages[distinct++] = *next;
        else if (last->count != next->count || (last->count && last->type != next->type))
            return FAIL(problem, "the records of storage '%s' disagree", next->key);
    }
    archive->storage_count = distinct;
    return true;
}

/* The zip format */

/* The entry under the one top folder, or -1. */
static zip_int64_t find_entry(const struct archive *archive, const char *folder, const char *name)
{
    const char *first = zip_get_name(archive->zip, 0, 0);
    if (!first)
        return -1;
    char path[ENTRY_NAME_SIZE];
    (void)snprintf(path, sizeof path, "%.*s/%s%s", (int)strcspn(first, "/"), first, folder, name);
    return zip_name_locate(archive->zip, path, 0);
}

/* A buffer to free, or NULL. */
static unsigned char *read_entry(struct archive *archive, zip_uint64_t index, uint64_t *size,
                                 struct problem *problem)
{
    zip_stat_t entry;
    zip_file_t *file = NULL;
    if (zip_stat_index(archive->zip, index, 0, &entry) == 0)
        file = zip_fopen_index(archive->zip, index, 0);
    if (!file) {
        problem_set(problem, "the zip archive is damaged: %s", zip_strerror(archive->zip));
        return NULL;
    }
    unsigned char *bytes = NULL;
    if (archive_spend(archive, entry.size, problem)) {
        bytes = malloc(entry.size + 1);
        if (!bytes)
            problem_set(problem, "out of memory");
    }
    /* libzip checks the CRC on a read at the end. PyTorch can be told to leave it at 0. */
    if (bytes && (zip_fread(file, bytes, entry.size) != (zip_int64_t)entry.size ||
                  (entry.crc != 0 && zip_fread(file, bytes + entry.size, 1) != 0))) {
        bool has_cause = zip_error_code_zip(zip_file_get_error(file)) != ZIP_ER_OK;
        problem_set(problem, "the zip entry '%s' is damaged: %s", entry.name,
                    has_cause ? zip_file_strerror(file) : "its size is wrong");
        free(bytes);
        bytes = NULL;
    }
    zip_fclose(file);
    *size = entry.size;
    return bytes;
}

static bool start_libzip(struct archive *archive, struct problem *problem)
{
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t *source =
        zip_source_filep_create(archive->file, 0, (zip_int64_t)archive->file_size, &error);
    if (source) {
        archive->file = NULL; /* the source closes it */
        archive->zip = zip_open_from_source(source, ZIP_RDONLY, &error);
    }
    if (!archive->zip) {
        zip_source_free(source);
        problem_set(problem, "the zip archive is truncated, or its directory is damaged (%s)",
                    zip_error_strerror(&error));
    }
    zip_error_fini(&error);
    return archive->zip;
}

static bool check_byte_order(struct archive *archive, struct problem *problem)
{
    zip_int64_t index = find_entry(archive, "", "byteorder");
    if (index < 0)
        return true;
    uint64_t size = 0;
    unsigned char *order = read_entry(archive, (zip_uint64_t)index, &size, problem);
    if (!order)
        return false;
    bool is_little = size == strlen("little") && memcmp(order, "little", size) == 0;
    free(order);
    return is_little || FAIL(problem, "it was saved on a big-endian machine");
}

static bool read_zipped_pickle(struct archive *archive, struct problem *problem)
{
    zip_int64_t index = find_entry(archive, "", "data.pkl");
    if (index < 0)
        return FAIL(problem, "it is a zip archive, but not a PyTorch checkpoint: it has no "
                             "data.pkl. If the checkpoint is inside, unzip it first");
    uint64_t size = 0;
    unsigned char *bytes = read_entry(archive, (zip_uint64_t)index, &size, problem);
    if (!bytes)
        return false;
    /* Values take far more room than their pickle, so it may not expand as other data may. */
    bool done = size <= archive->file_size || FAIL(problem, "data.pkl is larger than the file");
    done = done && pickle_read(&archive->pickle, NULL, bytes, size, problem);
    free(bytes);
    return done;
}

static bool open_zip(struct archive *archive, struct problem *problem)
{
    if (!start_libzip(archive, problem))
        return false;
    if (find_entry(archive, "", "constants.pkl") >= 0)
        return FAIL(problem, "it is a TorchScript archive, not a checkpoint; save "
                             "torch.jit.load(path).state_dict() instead");
    if (!check_byte_order(archive, problem) || !read_zipped_pickle(archive, problem) ||
        !list_storages(archive, problem))
        return false;
    for (size_t index = 0; index < archive->storage_count; index++) {
        struct storage *storage = &archive->storages[index];
        storage->place = (uint64_t)(find_entry(archive, "data/", storage->key) + 1);
    }
    return true;
}

/* The legacy format */

static bool read_at(struct archive *archive, uint64_t offset, void *bytes, size_t size,
                    struct problem *problem)
{
    if (fseeko(archive->file, (off_t)offset, SEEK_SET) == 0 &&
        fread(bytes, 1, size, archive->file) == size)
        return true;
    return FAIL(problem, "%s", feof(archive->file) ? "the file is truncated" : strerror(errno));
}

static bool read_next_pickle(struct archive *archive, struct pickle *pickle,
                             struct problem *problem)
{
    pickle_free(pickle);
    uint64_t position = (uint64_t)ftello(archive->file);
    return pickle_read(pickle, archive->file, NULL, archive->file_size - position, problem);
}

/* Storages follow the list of their keys, each after its count. */
static bool place_storages(struct archive *archive, const struct value *keys,
                           struct problem *problem)
{
    uint64_t offset = (uint64_t)ftello(archive->file);
    for (size_t index = 0; value_item(keys, index); index++) {
        struct storage *storage = find_storage(archive, keys->items[index]);
        uint64_t count = 0;
        if (!storage)
            return FAIL(problem, "the list of storages is damaged");
        if (sizeof count + storage_size(storage) > archive->file_size - offset)
            return FAIL(problem, "the file is truncated: it ends after %zu of its %zu storages",
                        index, keys->count);
        if (!read_at(archive, offset, &count, sizeof count, problem))
            return false;
        if (count != storage->count)
            return FAIL(problem,
                        "storage '%s' is damaged: it has %" PRIu64 " elements instead of %" PRIu64,
                        storage->key, count, storage->count);
        offset += sizeof count;
        storage->place = offset + 1;
        offset += storage_size(storage);
    }
    return true;
}

/* Five pickles: a magic number, a version, facts about the writer, the object, and its keys. */
static bool open_legacy(struct archive *archive, struct problem *problem)
{
    struct pickle other = {0};
    bool done = true;
    for (int index = 0; done && index < 3; index++)
        done = read_next_pickle(archive, &other, problem);
    const struct value *is_little = value_lookup(other.root, "little_endian");
    if (value_is(is_little, VALUE_INTEGER) && !is_little->integer)
        done = FAIL(problem, "it was saved on a big-endian machine");
    done = done && read_next_pickle(archive, &archive->pickle, problem) &&
           list_storages(archive, problem) && read_next_pickle(archive, &other, problem) &&
           place_storages(archive, other.root, problem);
    pickle_free(&other);
    return done;
}

/* Either format */

/* A file that ends inside the signature counts, so that it is reported as truncated. */
static bool has_signature(const char *start, size_t size, size_t offset, const char *signature)
{
    for (; offset < size && *signature; offset++, signature++)
        if (start[offset] != *signature)
            return false;
    return true;
}

static const char *describe_other_file(const char *start)
{
    static const char lfs_pointer[] = "version https://git-lfs";
    if (strncmp(start, lfs_pointer, strlen(lfs_pointer)) == 0)
        return "a Git LFS pointer (run `git lfs pull`)";
    if (start[strspn(start, " \t\r\n")] == '<')
        return "an HTML or XML page, as a failed download leaves";
    if (start[0] == '\x80')
        return "a plain pickle";
    if (start[0] == '\x1f' && start[1] == '\x8b')
        return "compressed with gzip";
    if (start[8] == '{' && start[9] == '"')
        return "a safetensors file";
    return "of an unknown format";
}

bool archive_open(struct archive *archive, FILE *file, struct problem *problem)
{
    static const char magic_number[] = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
    archive->file = file;
    off_t end = fseeko(file, 0, SEEK_END) == 0 ? ftello(file) : -1;
    if (end < 0)
        return FAIL(problem, "it must be a regular file: %s", strerror(errno));
    if (end == 0)
        return FAIL(problem, "the file is empty");
    archive->file_size = (uint64_t)end;
    archive->allowance = MAX_EXPANSION * archive->file_size;

    char start[32] = {0};
    size_t size = archive->file_size < sizeof start ? archive->file_size : sizeof start - 1;
    if (!read_at(archive, 0, start, size, problem))
        return false;
    rewind(file);
    if (has_signature(start, size, 0, "PK\3\4"))
        return open_zip(archive, problem);
    /* From protocol 4 on, the nine bytes of a frame come before the number. */
    if (start[0] == '\x80' && has_signature(start, size, start[1] < 4 ? 2 : 11, magic_number))
        return open_legacy(archive, problem);
    return FAIL(problem, "not a checkpoint that torch.save() wrote: it is %s",
                describe_other_file(start));
}

bool archive_load(struct archive *archive, struct storage *storage, struct problem *problem)
{
    uint64_t size = storage_size(storage);
    if (storage->bytes)
        return true;
    if (!storage->place)
        return FAIL(problem, "storage '%s' is missing from the file", storage->key);
    if (archive->zip) {
        storage->bytes = read_entry(archive, storage->place - 1, &size, problem);
        if (!storage->bytes)
            return false;
        if (size == storage_size(storage))
            return true;
        problem_set(problem,
                    "storage '%s' is damaged: it has %" PRIu64 " bytes instead of %" PRIu64,
                    storage->key, size, storage_size(storage));
    } else {
        if (!archive_spend(archive, size, problem))
            return false;
        storage->bytes = malloc(size + 1);
        if (!storage->bytes)
            return FAIL(problem, "out of memory");
        if (read_at(archive, storage->place - 1, storage->bytes, size, problem))
            return true;
    }
    archive_unload(storage);
    return false;
}

void archive_unload(struct storage *storage)
{
    free(storage->bytes);
    storage->bytes = NULL;
}

void archive_close(struct archive *archive)
{
    for (size_t index = 0; index < archive->storage_count; index++)
        archive_unload(&archive->storages[index]);
    free(archive->storages);
    pickle_free(&archive->pickle);
    if (archive->zip)
        zip_discard(archive->zip);
    if (archive->file)
        (void)fclose(archive->file);
}
