/*
 * Files are opened through Win32, so that others may rename and delete them as on POSIX, and are
 * then given to the C runtime, so that they are descriptors like the caller's.
 */
#define _CRT_RAND_S

#include "base/system.h"

#include "base/memory.h"
#include "base/windows_text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <io.h>
#include <process.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <windows.h>

enum {
    NATIVE_ERROR = 1 << 30, /* marks a Win32 code that errno has no name for */
    SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE
};

static int error_from(DWORD code)
{
    switch (code) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
    case ERROR_DELETE_PENDING:
        return ENOENT;
    case ERROR_INVALID_NAME:
    case ERROR_BAD_PATHNAME:
        return EINVAL;
    case ERROR_DIRECTORY:
        return ENOTDIR;
    case ERROR_FILENAME_EXCED_RANGE:
        return ENAMETOOLONG;
    case ERROR_CANT_RESOLVE_FILENAME:
        return ELOOP;
    case ERROR_ACCESS_DENIED:
        return EACCES;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return ENOSPC;
    case ERROR_BROKEN_PIPE:
    case ERROR_NO_DATA:
    case ERROR_PIPE_NOT_CONNECTED:
        return EPIPE;
    case ERROR_INVALID_HANDLE:
        return EBADF;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
        return ENOMEM;
    default:
        return NATIVE_ERROR | (int)(code & 0xffff);
    }
}

static int error_unless(BOOL succeeded)
{
    return succeeded ? 0 : error_from(GetLastError());
}

const char *ogi_system_error(int error_number, char *buffer, size_t size)
{
    if (!(error_number & NATIVE_ERROR))
        return strerror_s(buffer, size, error_number) == 0 ? buffer : "unknown error";
    wchar_t text[256];
    DWORD code = (DWORD)(error_number & ~NATIVE_ERROR);
    DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                                      FORMAT_MESSAGE_MAX_WIDTH_MASK,
                                  NULL, code, 0, text, COUNT_OF(text), NULL);
    while (length > 0 && wcschr(L" .", text[length - 1]))
        text[--length] = L'\0';
    if (!length || !WideCharToMultiByte(CP_UTF8, 0, text, -1, buffer, (int)size, NULL, NULL))
        (void)snprintf(buffer, size, "Windows error %lu", code);
    return buffer;
}

/* Memory and threads */

/* Huge pages need a privilege here, and calloc leaves large blocks untouched by itself. */
void *ogi_pages_alloc(size_t size)
{
    return ogi_calloc(size, 1);
}

void ogi_pages_free(void *memory, size_t size)
{
    (void)size;
    free(memory);
}

uint64_t ogi_random(void)
{
    unsigned high = 0, low = 0;
    (void)rand_s(&high);
    (void)rand_s(&low);
    return (uint64_t)high << 32 | low;
}

size_t ogi_core_count(void)
{
    DWORD_PTR allowed = 0, all;
    (void)GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
    /* A process that spans several groups of processors has no mask. */
    return allowed ? (size_t)__builtin_popcountll(allowed)
                   : GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

struct ogi_crew {
    SRWLOCK lock;
    ogi_work_fn *work;
    void *context;
};

struct crew_member {
    struct ogi_crew *crew;
    size_t index;
    uintptr_t thread;
};

static unsigned __stdcall run_member(void *argument)
{
    const struct crew_member *member = argument;
    member->crew->work(member->crew->context, member->crew, member->index);
    return 0;
}

void ogi_run_threads(size_t count, ogi_work_fn *work, void *context)
{
    struct ogi_crew crew = {SRWLOCK_INIT, work, context};
    struct crew_member members[OGI_MOST_THREADS];
    size_t started = 1;
    for (; started < count && started < OGI_MOST_THREADS; started++) {
        struct crew_member *member = &members[started];
        *member = (struct crew_member){.crew = &crew, .index = started};
        member->thread = _beginthreadex(NULL, OGI_THREAD_STACK, run_member, member,
                                        STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
        if (!member->thread)
            break;
    }
    work(context, &crew, 0);
    while (--started > 0) {
        WaitForSingleObject((HANDLE)members[started].thread, INFINITE);
        CloseHandle((HANDLE)members[started].thread);
    }
}

void ogi_crew_lock(struct ogi_crew *crew)
{
    AcquireSRWLockExclusive(&crew->lock);
}

void ogi_crew_unlock(struct ogi_crew *crew)
{
    ReleaseSRWLockExclusive(&crew->lock);
}

/* Descriptors */

static HANDLE handle_of(int fd)
{
    return (HANDLE)_get_osfhandle(fd);
}

static DWORD at_once(size_t size)
{
    /* Network drives refuse much larger transfers. */
    return size < 16 << 20 ? (DWORD)size : 16 << 20;
}

static OVERLAPPED place(uint64_t offset)
{
    return (OVERLAPPED){.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
}

int ogi_file_close(int fd)
{
    return fd < 0 || _close(fd) == 0 ? 0 : errno;
}

int ogi_file_read_at(int fd, uint64_t offset, void *buffer, size_t size, size_t *done)
{
    for (*done = 0; *done < size;) {
        OVERLAPPED start = place(offset + *done);
        DWORD got = 0;
        if (!ReadFile(handle_of(fd), (char *)buffer + *done, at_once(size - *done), &got, &start) &&
            GetLastError() != ERROR_HANDLE_EOF)
            return error_from(GetLastError());
        if (got == 0)
            break;
        *done += got;
    }
    return 0;
}

int ogi_file_write_at(int fd, uint64_t offset, const void *data, size_t size, size_t *done)
{
    OVERLAPPED start = place(offset);
    DWORD written = 0;
    int error = error_unless(WriteFile(handle_of(fd), data, at_once(size), &written, &start));
    *done = written;
    return error;
}

#if defined(_UCRT)
/* Older MinGW headers lack it. */
_CRTIMP _invalid_parameter_handler
    _set_thread_local_invalid_parameter_handler(_invalid_parameter_handler);

static void carry_on(const wchar_t *expression, const wchar_t *function, const wchar_t *file,
                     unsigned line, uintptr_t reserved)
{
    (void)expression, (void)function, (void)file, (void)line, (void)reserved;
}
#endif

/* Returns the former mode, or -1 for a descriptor that is not open, which must not end the host. */
static int make_binary(int fd)
{
#if defined(_UCRT)
    _invalid_parameter_handler former = _set_thread_local_invalid_parameter_handler(carry_on);
#endif
    int mode = _setmode(fd, _O_BINARY);
#if defined(_UCRT)
    _set_thread_local_invalid_parameter_handler(former);
#endif
    return mode;
}

/* The C runtime does the transfer, since it alone knows whether the descriptor appends. */
static int transfer(int fd, void *into, const void *from, size_t size, size_t *done)
{
    *done = 0;
    int mode = make_binary(fd);
    if (mode < 0)
        return EBADF;
    _doserrno = 0;
    int result = into ? _read(fd, into, at_once(size)) : _write(fd, from, at_once(size));
    int error = result >= 0 ? 0 : _doserrno ? error_from(_doserrno) : errno;
    (void)_setmode(fd, mode);
    *done = error ? 0 : (size_t)result;
    return error;
}

int ogi_stream_read(int fd, void *buffer, size_t size, size_t *done)
{
    return transfer(fd, buffer, NULL, size, done);
}

int ogi_stream_write(int fd, const void *data, size_t size, size_t *done)
{
    return transfer(fd, NULL, data, size, done);
}

bool ogi_file_share(int from, uint64_t from_offset, int to, uint64_t to_offset, uint64_t size)
{
    (void)from, (void)from_offset, (void)to, (void)to_offset, (void)size;
    return false;
}

void ogi_file_reserve(int fd, uint64_t size)
{
    FILE_ALLOCATION_INFO room = {.AllocationSize.QuadPart = (LONGLONG)size};
    (void)SetFileInformationByHandle(handle_of(fd), FileAllocationInfo, &room, sizeof room);
}

/* A file has no mode here: it takes its folder's permissions. */
int ogi_file_set_mode(int fd, uint32_t mode)
{
    (void)fd, (void)mode;
    return 0;
}

int ogi_file_sync(int fd)
{
    return error_unless(FlushFileBuffers(handle_of(fd)));
}

/* What a file is */

static bool is_link(HANDLE file)
{
    /* Other reparse points, such as OneDrive's, are files like any other. */
    FILE_ATTRIBUTE_TAG_INFO tag;
    return GetFileInformationByHandleEx(file, FileAttributeTagInfo, &tag, sizeof tag) &&
           IsReparseTagNameSurrogate(tag.ReparseTag);
}

static int measure(HANDLE file, struct ogi_file_info *info)
{
    enum {
        TICKS_PER_SECOND = 10000000
    };
    FILE_BASIC_INFO times;
    FILE_STANDARD_INFO sizes;
    if (!GetFileInformationByHandleEx(file, FileBasicInfo, &times, sizeof times) ||
        !GetFileInformationByHandleEx(file, FileStandardInfo, &sizes, sizeof sizes))
        return error_from(GetLastError());
    info->name_count = sizes.NumberOfLinks;
    info->size = (uint64_t)sizes.EndOfFile.QuadPart;
    info->modified_seconds = times.LastWriteTime.QuadPart / TICKS_PER_SECOND;
    info->modified_nanoseconds = times.LastWriteTime.QuadPart % TICKS_PER_SECOND * 100;
    return 0;
}

static int describe(HANDLE file, struct ogi_file_info *info)
{
    *info = (struct ogi_file_info){.kind = OGI_STREAM};
    if (GetFileType(file) != FILE_TYPE_DISK)
        return 0;
    BY_HANDLE_FILE_INFORMATION facts;
    if (!GetFileInformationByHandle(file, &facts))
        return error_from(GetLastError());
    DWORD attributes = facts.dwFileAttributes;
    *info = (struct ogi_file_info){
        .kind = attributes & FILE_ATTRIBUTE_REPARSE_POINT && is_link(file) ? OGI_LINK
                : attributes & FILE_ATTRIBUTE_DIRECTORY                    ? OGI_FOLDER
                                                                           : OGI_REGULAR,
        .device = facts.dwVolumeSerialNumber,
        .inode = (uint64_t)facts.nFileIndexHigh << 32 | facts.nFileIndexLow,
    };
    /* ReFS and some network drives have no number that fits, and give all their files the same. */
    if (info->inode == 0 || info->inode == UINT64_MAX) {
        FILE_ID_INFO id = {0};
        uint64_t halves[2];
        (void)GetFileInformationByHandleEx(file, FileIdInfo, &id, sizeof id);
        memcpy(halves, &id.FileId, sizeof halves);
        info->device ^= halves[1] << 32 | halves[1] >> 32;
        info->inode = halves[0] ^ ((uint64_t)facts.ftCreationTime.dwHighDateTime << 32 |
                                   facts.ftCreationTime.dwLowDateTime);
    }
    return measure(file, info);
}

int ogi_file_info(int fd, struct ogi_file_info *info)
{
    return describe(handle_of(fd), info);
}

/* A file's number is slow to get, and on FAT it changes with the name. */
int ogi_file_refresh(int fd, struct ogi_file_info *info)
{
    return measure(handle_of(fd), info);
}

/* Paths */

static int open_handle(const wchar_t *path, DWORD access, DWORD creation, DWORD flags, HANDLE *file)
{
    /* The flag lets a folder be opened too, so that the caller can say what it is. */
    *file = CreateFileW(path, access, SHARE_ALL, NULL, creation, flags | FILE_FLAG_BACKUP_SEMANTICS,
                        NULL);
    return error_unless(*file != INVALID_HANDLE_VALUE);
}

int ogi_file_open(const char *path, enum ogi_open_mode mode, int *fd)
{
    *fd = -1;
    wchar_t *wide = ogi_wide_path(path);
    if (!wide)
        return errno;
    bool writes = mode == OGI_WRITE_EXISTING || mode == OGI_CREATE_NEW;
    HANDLE file;
    int error = open_handle(wide, writes ? GENERIC_WRITE : GENERIC_READ,
                            mode == OGI_CREATE_NEW ? CREATE_NEW : OPEN_EXISTING, 0, &file);
    if (!error && (*fd = _open_osfhandle((intptr_t)file, _O_BINARY | _O_NOINHERIT)) < 0) {
        error = errno;
        CloseHandle(file);
        if (mode == OGI_CREATE_NEW)
            DeleteFileW(wide);
    }
    free(wide);
    return error;
}

int ogi_path_info(const char *path, bool follow_link, struct ogi_file_info *info)
{
    wchar_t *wide = ogi_wide_path(path);
    if (!wide)
        return errno;
    int error = 0;
    HANDLE file;
    /* To look at a pipe would be to take the connection that its server waits for. */
    if (ogi_is_device_path(wide)) {
        *info = (struct ogi_file_info){.kind = OGI_STREAM};
    } else if (!(error = open_handle(wide, FILE_READ_ATTRIBUTES, OPEN_EXISTING,
                                     follow_link ? 0 : FILE_FLAG_OPEN_REPARSE_POINT, &file))) {
        error = describe(file, info);
        CloseHandle(file);
    }
    free(wide);
    return error;
}

static int give_resolved(wchar_t *path, char **resolved)
{
    /* Only a root keeps the separator at its end. */
    size_t end = wcslen(path);
    if (end > 1 && path[end - 1] == L'\\' && path[end - 2] != L':')
        path[end - 1] = L'\0';
    return (*resolved = ogi_narrow_path(path)) ? 0 : errno;
}

static int final_path(HANDLE file, char **resolved)
{
    DWORD room = GetFinalPathNameByHandleW(file, NULL, 0, VOLUME_NAME_DOS);
    if (!room)
        return error_from(GetLastError());
    wchar_t *path = calloc(room + 1, sizeof *path);
    if (!path)
        return ENOMEM;
    DWORD length = GetFinalPathNameByHandleW(file, path, room + 1, VOLUME_NAME_DOS);
    int error = length > room ? ENOENT : error_unless(length > 0);
    if (!error)
        error = give_resolved(path, resolved);
    free(path);
    return error;
}

static bool passes_no_link(wchar_t *path)
{
    /* The drive itself may be one. */
    const size_t root = wcslen(L"\\\\?\\C:\\");
    for (size_t end = root + 1, length = wcslen(path); end <= length; end++) {
        wchar_t kept = path[end];
        if (kept != L'\\' && kept != L'\0')
            continue;
        path[end] = L'\0';
        DWORD attributes = GetFileAttributesW(path);
        path[end] = kept;
        if (attributes != INVALID_FILE_ATTRIBUTES && attributes & FILE_ATTRIBUTE_REPARSE_POINT)
            return false;
    }
    return true;
}

int ogi_path_resolve(const char *path, char **resolved)
{
    *resolved = NULL;
    wchar_t *wide = ogi_wide_path(path);
    if (!wide)
        return errno;
    int error;
    HANDLE file;
    if (ogi_is_device_path(wide)) {
        error = (*resolved = ogi_narrow(wide)) ? 0 : errno;
    } else if (!(error = open_handle(wide, FILE_READ_ATTRIBUTES, OPEN_EXISTING, 0, &file))) {
        error = final_path(file, resolved);
        CloseHandle(file);
        /* Some RAM disks cannot name their files. Without links, the given name is as good. */
        if (error && error != ENOMEM && passes_no_link(wide))
            error = give_resolved(wide, resolved);
    }
    free(wide);
    return error;
}

bool ogi_is_same_name(const char *name, const char *other)
{
    wchar_t first[MAX_PATH], second[MAX_PATH];
    return MultiByteToWideChar(CP_UTF8, 0, name, -1, first, MAX_PATH) &&
           MultiByteToWideChar(CP_UTF8, 0, other, -1, second, MAX_PATH) &&
           CompareStringOrdinal(first, -1, second, -1, TRUE) == CSTR_EQUAL;
}

/* Replacing */

/* Replaces even a file that is open, in one step. NTFS can, from Windows 10 on. */
static int rename_as_posix(const wchar_t *from, const wchar_t *to)
{
    /* FileRenameInfoEx, spelled out since older headers lack it. */
    enum {
        RENAME_WITH_FLAGS = 22,
        REPLACE_AS_POSIX = 1 | 2
    };
    size_t bytes = wcslen(to) * sizeof *to;
    FILE_RENAME_INFO *request = calloc(1, sizeof *request + bytes);
    if (!request)
        return ENOMEM;
    memcpy(request, &(DWORD){REPLACE_AS_POSIX}, sizeof(DWORD));
    request->FileNameLength = (DWORD)bytes;
    memcpy((char *)request + offsetof(FILE_RENAME_INFO, FileName), to, bytes);
    HANDLE file;
    int error = open_handle(from, DELETE, OPEN_EXISTING, 0, &file);
    if (!error) {
        error = error_unless(SetFileInformationByHandle(
            file, (FILE_INFO_BY_HANDLE_CLASS)RENAME_WITH_FLAGS, request, sizeof *request + bytes));
        CloseHandle(file);
    }
    free(request);
    return error;
}

/* Elsewhere an open file can only step aside. It then goes when its last reader closes it. */
static int rename_in_two_steps(const wchar_t *from, const wchar_t *to)
{
    size_t room = wcslen(from) + sizeof ".old";
    wchar_t *aside = calloc(room, sizeof *aside);
    if (!aside)
        return ENOMEM;
    wcscat(wcscpy(aside, from), L".old");
    int error = error_unless(MoveFileExW(to, aside, 0));
    if (!error) {
        error = error_unless(MoveFileExW(from, to, MOVEFILE_REPLACE_EXISTING));
        if (error)
            MoveFileExW(aside, to, 0);
        else
            DeleteFileW(aside);
    }
    free(aside);
    return error;
}

static int try_rename(const wchar_t *from, const wchar_t *to)
{
    int error = error_unless(MoveFileExW(from, to, MOVEFILE_REPLACE_EXISTING));
    if (error != EACCES && error != error_from(ERROR_SHARING_VIOLATION))
        return error;
    error = rename_as_posix(from, to);
    bool is_final = !error || error == ENOMEM || error == error_from(ERROR_SHARING_VIOLATION);
    if (is_final)
        return error;
    error = rename_in_two_steps(from, to);
    return error == ENOENT ? EACCES : error;
}

static int rename_patiently(const wchar_t *from, const wchar_t *to)
{
    DWORD attributes = GetFileAttributesW(to);
    if (attributes != INVALID_FILE_ATTRIBUTES &&
        attributes & (FILE_ATTRIBUTE_READONLY | FILE_ATTRIBUTE_DIRECTORY))
        return EACCES;
    /* Virus scanners and indexers hold a new file for a moment. */
    for (DWORD pause = 1;; pause *= 2) {
        int error = try_rename(from, to);
        if (!error || error == ENOMEM || pause > 256)
            return error;
        Sleep(pause);
    }
}

static int on_both(int (*call)(const wchar_t *, const wchar_t *), const char *from, const char *to)
{
    wchar_t *wide_from = ogi_wide_path(from);
    wchar_t *wide_to = wide_from ? ogi_wide_path(to) : NULL;
    int error = wide_to ? call(wide_from, wide_to) : errno;
    free(wide_from);
    free(wide_to);
    return error;
}

int ogi_path_rename(const char *from, const char *to)
{
    return on_both(rename_patiently, from, to);
}

void ogi_path_remove(const char *path)
{
    wchar_t *wide = ogi_wide_path(path);
    if (wide)
        DeleteFileW(wide);
    free(wide);
}
