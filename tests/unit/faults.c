#include "faults.h"

#include "base/memory.h"
#include "base/system.h"

#include <errno.h>

struct faults faults;
int open_files;

static bool strikes(enum fault_kind kind, const char *call)
{
    if (faults.kind != kind)
        return false;
    size_t number = faults.calls++;
    if (number < faults.countdown || (number > faults.countdown && !faults.lasting))
        return false;
    if (!faults.struck)
        faults.struck = call;
    return true;
}

static bool allocation_fails(size_t size)
{
    faults.bytes_allocated += size;
    return strikes(ALLOCATION_FAILS, "an allocation");
}

static bool call_fails(const char *call)
{
    if (strikes(PROCESS_DIES, call))
        _Exit(KILLED);
    return strikes(FILE_CALL_FAILS, call);
}

/* Starts the function that takes the calls of `name`. It can pass them on to __real_`name`. */
#define WRAP(type, name, parameters) \
    type __real_##name parameters;   \
    type __wrap_##name parameters

#define WRAP_FILE_CALL(name, parameters, ...)                        \
    WRAP(int, name, parameters)                                      \
    {                                                                \
        return call_fails(#name) ? EIO : __real_##name(__VA_ARGS__); \
    }

// clang-format off
WRAP(void *, malloc, (size_t size))
{
    return allocation_fails(size) ? NULL : __real_malloc(size);
}

WRAP(void *, calloc, (size_t count, size_t size))
{
    return allocation_fails(count * size) ? NULL : __real_calloc(count, size);
}

WRAP(void *, realloc, (void *memory, size_t size))
{
    return allocation_fails(size) ? NULL : __real_realloc(memory, size);
}

WRAP(void *, ogi_pages_alloc, (size_t size))
{
    if (size >= OGI_HUGE_PAGE && allocation_fails(size)) {
        (void)ogi_out_of_memory();
        return NULL;
    }
    /* The portable build takes these from calloc, which must not count them again. */
    size_t counted = faults.bytes_allocated;
    void *memory = __real_ogi_pages_alloc(size);
    if (size >= OGI_HUGE_PAGE)
        faults.bytes_allocated = counted;
    return memory;
}

WRAP(int, ogi_file_open, (const char *path, enum ogi_open_mode mode, int *fd))
{
    *fd = -1;
    int error = call_fails("ogi_file_open") ? EIO : __real_ogi_file_open(path, mode, fd);
    open_files += !error;
    return error;
}

WRAP(int, ogi_file_close, (int fd))
{
    open_files -= fd >= 0;
    int error = __real_ogi_file_close(fd);
    return fd >= 0 && call_fails("ogi_file_close") ? EIO : error;
}

WRAP(int, ogi_file_write_at, (int fd, uint64_t offset, const void *data, size_t size, size_t *done))
{
    *done = 0;
    if (faults.kind == WRITES_ARE_SHORT)
        return ++faults.calls % 3 ? __real_ogi_file_write_at(fd, offset, data, size / 2 + 1, done)
                                  : EINTR;
    return call_fails("ogi_file_write_at") ? ENOSPC
                                           : __real_ogi_file_write_at(fd, offset, data, size, done);
}

WRAP_FILE_CALL(ogi_path_info, (const char *path, bool follow, struct ogi_file_info *info),
               path, follow, info)
WRAP_FILE_CALL(ogi_file_info, (int fd, struct ogi_file_info *info), fd, info)
WRAP_FILE_CALL(ogi_file_refresh, (int fd, struct ogi_file_info *info), fd, info)
WRAP_FILE_CALL(ogi_file_read_at, (int fd, uint64_t offset, void *buffer, size_t size, size_t *done),
               fd, offset, buffer, size, done)
WRAP_FILE_CALL(ogi_stream_read, (int fd, void *buffer, size_t size, size_t *done),
               fd, buffer, size, done)
WRAP_FILE_CALL(ogi_stream_write, (int fd, const void *data, size_t size, size_t *done),
               fd, data, size, done)
WRAP_FILE_CALL(ogi_file_set_mode, (int fd, uint32_t mode), fd, mode)

WRAP_FILE_CALL(ogi_path_rename, (const char *from, const char *to), from, to)

/* Windows needs memory to name a file, and without it nobody could clean up. */
WRAP(void, ogi_path_remove, (const char *path))
{
    struct faults planned = faults;
    faults = (struct faults){0};
    __real_ogi_path_remove(path);
    faults = planned;
}

/* Thousands of real syncs would take minutes, and only a power cut could tell. */
WRAP(int, ogi_file_sync, (int fd))
{
    return call_fails("ogi_file_sync") ? EIO : 0;
}

WRAP(int, ogi_path_resolve, (const char *path, char **resolved))
{
    *resolved = NULL;
    return call_fails("ogi_path_resolve") ? EIO : __real_ogi_path_resolve(path, resolved);
}
