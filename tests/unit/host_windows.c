#include "host.h"

#include "base/system.h"
#include "base/windows_text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <io.h>
#include <windows.h>

#include <psapi.h>

static const wchar_t *wide(const char *path)
{
    return keep(ogi_wide_path(path));
}

const char *make_scratch_folder(void)
{
    char parent[4 * MAX_PATH];
    assert_true(GetTempPathA(sizeof parent, parent));
    const char *folder = formatted("%sonnxgraph-%" PRIx64, parent, ogi_random());
    assert_true(CreateDirectoryW(wide(folder), NULL));
    return folder;
}

void make_folder(const char *path)
{
    CreateDirectoryW(wide(path), NULL);
}

static void visit_all(const char *path, void (*visit)(void *, const char *), void *context)
{
    WIN32_FIND_DATAW entry;
    HANDLE search = FindFirstFileW(wide(formatted("%s/*", path)), &entry);
    assert_true(search != INVALID_HANDLE_VALUE);
    do
        visit(context, keep(ogi_narrow(entry.cFileName)));
    while (FindNextFileW(search, &entry));
    FindClose(search);
}

/* A file that was replaced while it was open, where the file system keeps its name till then. */
static bool is_on_its_way_out(const char *name)
{
    return strstr(name, ".tmp.old");
}

/* With the models closed, such a file must be gone by itself: so it is left to fail the test. */
static void remove_entry(void *folder, const char *name)
{
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || is_on_its_way_out(name))
        return;
    const char *path = formatted("%s/%s", (const char *)folder, name);
    if (!DeleteFileW(wide(path)) && !RemoveDirectoryW(wide(path)))
        remove_folder(path);
}

bool remove_folder(const char *path)
{
    visit_all(path, remove_entry, (void *)path);
    return RemoveDirectoryW(wide(path));
}

struct visitor {
    void (*visit)(void *context, const char *name);
    void *context;
};

static void visit_if_staying(void *context, const char *name)
{
    const struct visitor *visitor = context;
    if (!is_on_its_way_out(name))
        visitor->visit(visitor->context, name);
}

void visit_folder(const char *path, void (*visit)(void *context, const char *name), void *context)
{
    visit_all(path, visit_if_staying, &(struct visitor){visit, context});
}

FILE *open_stream(const char *path, const char *mode)
{
    return _wfopen(wide(path), keep(ogi_widen(mode)));
}

static HANDLE open_at(const char *path, int64_t offset)
{
    HANDLE file = CreateFileW(wide(path), GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_DELETE, NULL,
                              OPEN_ALWAYS, 0, NULL);
    DeviceIoControl(file, FSCTL_SET_SPARSE, NULL, 0, NULL, 0, &(DWORD){0}, NULL);
    assert_true(SetFilePointerEx(file, (LARGE_INTEGER){.QuadPart = offset}, NULL, FILE_BEGIN));
    return file;
}

void write_at(const char *path, int64_t offset, struct bytes bytes)
{
    HANDLE file = open_at(path, offset);
    assert_true(WriteFile(file, bytes.data, (DWORD)bytes.size, &(DWORD){0}, NULL));
    CloseHandle(file);
}

void resize_file(const char *path, int64_t size)
{
    HANDLE file = open_at(path, size);
    assert_true(SetEndOfFile(file));
    CloseHandle(file);
}

bool make_link(const char *target, const char *path)
{
    wchar_t *wide_target = keep(ogi_widen(target));
    for (wchar_t *at = wide_target; (at = wcschr(at, L'/'));)
        *at = L'\\';
    DWORD attributes = GetFileAttributesW(wide(formatted("%s/../%s", path, target)));
    bool is_folder = attributes != INVALID_FILE_ATTRIBUTES && attributes & FILE_ATTRIBUTE_DIRECTORY;
    /* Wine says yes, and makes nothing. */
    return CreateSymbolicLinkW(wide(path), wide_target,
                               SYMBOLIC_LINK_FLAG_ALLOW_UNPRIVILEGED_CREATE |
                                   (is_folder ? SYMBOLIC_LINK_FLAG_DIRECTORY : 0)) &&
           GetFileAttributesW(wide(path)) != INVALID_FILE_ATTRIBUTES;
}

/* In text mode, which the library must not mind. */
void make_pipe(int ends[2])
{
    assert_int_equal(_pipe(ends, 4096, _O_TEXT), 0);
}

struct thread {
    void *(*work)(void *);
    void *context;
    HANDLE handle;
};

static DWORD WINAPI run_thread(void *context)
{
    const struct thread *thread = context;
    thread->work(thread->context);
    return 0;
}

struct thread *start_thread(void *(*work)(void *), void *context)
{
    struct thread *thread = keep(malloc(sizeof *thread));
    *thread = (struct thread){work, context, NULL};
    thread->handle = CreateThread(NULL, 0, run_thread, thread, 0, NULL);
    assert_non_null(thread->handle);
    return thread;
}

void join_thread(struct thread *thread)
{
    assert_int_equal(WaitForSingleObject(thread->handle, INFINITE), WAIT_OBJECT_0);
    CloseHandle(thread->handle);
}

long peak_mib(void)
{
    PROCESS_MEMORY_COUNTERS counters;
    assert_true(K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters));
    return (long)(counters.PeakWorkingSetSize >> 20);
}
