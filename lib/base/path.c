#include "base/path.h"

#include "base/memory.h"

#include <string.h>

#if defined(_WIN32)
#define IS_WINDOWS true
#define SEPARATORS "\\/" /* the first is the one that we write */
#else
#define IS_WINDOWS false
#define SEPARATORS "/"
#endif

static bool is_separator(char c)
{
    return c != '\0' && strchr(SEPARATORS, c);
}

static size_t drive_length(const char *path)
{
    return IS_WINDOWS && path[0] != '\0' && path[1] == ':' ? 2 : 0;
}

const char *ogi_path_name(const char *path)
{
    const char *name = path + drive_length(path);
    for (const char *at = name; *at; at++)
        if (is_separator(*at))
            name = at + 1;
    return name;
}

char *ogi_path_folder(const char *path)
{
    size_t length = (size_t)(ogi_path_name(path) - path);
    /* A root is its separator. */
    if (length > drive_length(path) + 1 && path[length - 2] != ':')
        length--;
    return length ? ogi_format("%.*s", (int)length, path) : ogi_format(".");
}

char *ogi_path_join(const char *folder, const char *name)
{
    bool is_closed = *folder && is_separator(folder[strlen(folder) - 1]);
    return ogi_format("%s%.*s%s", folder, !is_closed, SEPARATORS, name);
}

bool ogi_path_is_rooted(const char *path)
{
    return is_separator(path[0]) || drive_length(path) > 0;
}

static bool is_parent(const char *name, size_t length)
{
    /* Windows drops the dots and spaces at the end of a name. */
    return strncmp(name, "..", 2) == 0 && (IS_WINDOWS ? strspn(name, ". ") : 2) == length;
}

bool ogi_path_escapes(const char *path)
{
    for (const char *at = path; *at; at += strspn(at, SEPARATORS)) {
        size_t length = strcspn(at, SEPARATORS);
        if (is_parent(at, length))
            return true;
        at += length;
    }
    /* After a file's name, a colon picks one of its hidden streams. */
    return ogi_path_is_rooted(path) || (IS_WINDOWS && strchr(path, ':'));
}

bool ogi_path_is_inside(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return length > 0 && strncmp(path, folder, length) == 0 &&
           (is_separator(path[length]) || is_separator(folder[length - 1]));
}

static char lower(char c)
{
    return c >= 'A' && c <= 'Z' ? (char)(c - 'A' + 'a') : c;
}

static bool begins_with_any_case(const char *text, const char *start)
{
    for (; *start; text++, start++)
        if (lower(*text) != lower(*start))
            return false;
    return true;
}

/* On Windows these are devices in every folder, and with any ending. */
static bool is_device(const char *name)
{
    static const char devices[][8] = {"conin$", "conout$", "con", "prn",
                                      "aux",    "nul",     "com", "lpt"};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        if (!begins_with_any_case(name, devices[i]))
            continue;
        const char *rest = name + strlen(devices[i]);
        bool is_numbered = i >= COUNT_OF(devices) - 2;
        if (is_numbered && (*rest < '1' || *rest++ > '9'))
            return false;
        rest += strspn(rest, " ");
        return *rest == '\0' || *rest == '.';
    }
    return false;
}

bool ogi_is_file_name(const char *name)
{
    if (!*name || strpbrk(name, SEPARATORS) || strcmp(name, ".") == 0 || ogi_path_escapes(name))
        return false;
    return !IS_WINDOWS || (!strchr(". ", name[strlen(name) - 1]) && !is_device(name));
}
