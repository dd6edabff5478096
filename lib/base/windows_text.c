#include "base/windows_text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <windows.h>

#define VERBATIM L"\\\\?\\"
#define VERBATIM_SERVER L"\\\\?\\UNC\\"
#define DEVICE L"\\\\.\\"
#define LENGTH(literal) (sizeof(literal) / sizeof(wchar_t) - 1)
#define BEGINS(text, literal) (wcsncmp(text, literal, LENGTH(literal)) == 0)

static void *allocate(size_t count, size_t size, int error_if_none)
{
    void *memory = count ? calloc(count, size) : NULL;
    if (!memory)
        errno = count ? ENOMEM : error_if_none;
    return memory;
}

wchar_t *ogi_widen(const char *text)
{
    int count = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, NULL, 0);
    wchar_t *wide = allocate((size_t)count, sizeof *wide, EILSEQ);
    if (wide)
        MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, count);
    return wide;
}

char *ogi_narrow(const wchar_t *text)
{
    int size = WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, text, -1, NULL, 0, NULL, NULL);
    char *narrow = allocate((size_t)size, 1, EILSEQ);
    if (narrow)
        WideCharToMultiByte(CP_UTF8, 0, text, -1, narrow, size, NULL, NULL);
    return narrow;
}

static bool has_drive(const wchar_t *path)
{
    return path[0] != L'\0' && path[1] == L':' && path[2] == L'\\';
}

/* Windows takes a verbatim path as it stands, so dots and the working folder are settled first. */
static wchar_t *make_verbatim(const wchar_t *given)
{
    DWORD room = GetFullPathNameW(given, 0, NULL, NULL);
    wchar_t *path = allocate(room ? room + LENGTH(VERBATIM_SERVER) : 0, sizeof *path, ENOENT);
    if (!path)
        return NULL;
    wchar_t *full = path + LENGTH(VERBATIM_SERVER);
    DWORD length = GetFullPathNameW(given, room, full, NULL);
    if (length == 0 || length >= room) {
        free(path);
        errno = ENOENT;
        return NULL;
    }
    if (BEGINS(full, DEVICE) && has_drive(full + LENGTH(DEVICE)))
        full += LENGTH(DEVICE);
    bool is_whole = BEGINS(full, DEVICE) || BEGINS(full, VERBATIM);
    bool is_on_server = !is_whole && BEGINS(full, L"\\\\");
    const wchar_t *prefix = is_whole ? L"" : is_on_server ? VERBATIM_SERVER : VERBATIM;
    full += is_on_server ? 2 : 0;
    wmemmove(path + wcslen(prefix), full, wcslen(full) + 1);
    wmemcpy(path, prefix, wcslen(prefix));
    return path;
}

wchar_t *ogi_wide_path(const char *path)
{
    wchar_t *given = ogi_widen(path);
    if (!given)
        return NULL;
    for (wchar_t *at = given; (at = wcschr(at, L'/'));)
        *at = L'\\';
    if (BEGINS(given, VERBATIM))
        return given;
    wchar_t *verbatim = make_verbatim(given);
    free(given);
    return verbatim;
}

bool ogi_is_device_path(const wchar_t *path)
{
    return BEGINS(path, DEVICE);
}

char *ogi_narrow_path(const wchar_t *path)
{
    if (BEGINS(path, VERBATIM) && has_drive(path + LENGTH(VERBATIM)))
        return ogi_narrow(path + LENGTH(VERBATIM));
    if (!BEGINS(path, VERBATIM_SERVER))
        return ogi_narrow(path);
    char *narrow = ogi_narrow(path + LENGTH(VERBATIM_SERVER) - 2);
    if (narrow)
        narrow[0] = '\\';
    return narrow;
}
