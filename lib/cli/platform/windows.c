/* The manifest in lib/base makes the arguments and the environment UTF-8. */
#define _CRT_RAND_S

#include "platform/platform.h"

#include "base/windows_text.h"
#include "support/fail.h"
#include "support/text.h"

#include <direct.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <io.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#include <shellapi.h>

/* An asterisk is for the names in a model, so MinGW must not match it against files. */
int _dowildcard = 0;

/* The console */

static struct console {
    HANDLE handle; /* NULL if the stream goes elsewhere */
    DWORD former_mode;
    bool takes_escapes;
} consoles[2];
static UINT former_code_page;
static atomic_bool are_stops_deferred, has_stop;

static HANDLE handle_of(FILE *stream)
{
    return GetStdHandle(stream == stdin    ? STD_INPUT_HANDLE
                        : stream == stdout ? STD_OUTPUT_HANDLE
                                           : STD_ERROR_HANDLE);
}

/* Windows runs this on a thread of its own. */
static BOOL WINAPI hear_stop(DWORD event)
{
    has_stop = true;
    if (!are_stops_deferred) {
        restore_terminal();
        return FALSE;
    }
    /* When the window closes, the process ends as soon as this returns. */
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT)
        Sleep(INFINITE);
    return TRUE;
}

static void set_up_console(struct console *console, FILE *stream)
{
    HANDLE handle = handle_of(stream);
    if (!GetConsoleMode(handle, &console->former_mode))
        return;
    console->handle = handle;
    console->takes_escapes = SetConsoleMode(handle, console->former_mode | ENABLE_PROCESSED_OUTPUT |
                                                        ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    if (former_code_page == 0) {
        former_code_page = GetConsoleOutputCP();
        SetConsoleOutputCP(CP_UTF8);
    }
}

static void flush_and_restore(void)
{
    fflush(stdout);
    restore_terminal();
}

void set_up_streams(void)
{
    FILE *streams[] = {stdin, stdout, stderr};
    for (size_t i = 0; i < sizeof streams / sizeof *streams; i++)
        if (_fileno(streams[i]) >= 0)
            _setmode(_fileno(streams[i]), _O_BINARY);
    /* A console would else be written to a byte at a time. */
    setvbuf(stdout, NULL, _IOFBF, 1 << 16);
    set_up_console(&consoles[0], stdout);
    set_up_console(&consoles[1], stderr);
    SetConsoleCtrlHandler(hear_stop, TRUE);
    atexit(flush_and_restore);
}

/* Backwards, since the two streams mostly share one console. */
void restore_terminal(void)
{
    for (size_t i = 2; i-- > 0;)
        if (consoles[i].handle != NULL)
            SetConsoleMode(consoles[i].handle, consoles[i].former_mode);
    if (former_code_page != 0)
        SetConsoleOutputCP(former_code_page);
}

/* _isatty() would say yes to NUL too. */
bool is_terminal(FILE *stream)
{
    return GetConsoleMode(handle_of(stream), &(DWORD){0});
}

bool is_capable_terminal(FILE *stream)
{
    return consoles[stream == stderr].takes_escapes;
}

/* The C runtime has no EPIPE to tell by, but a pipe fails for no other cause. */
void obey_closed_pipe(void)
{
    if (GetFileType(handle_of(stdout)) != FILE_TYPE_PIPE)
        return;
    restore_terminal();
    _Exit(EXIT_TROUBLE);
}

void defer_stops(bool deferred)
{
    are_stops_deferred = deferred;
}

bool was_stop_requested(void)
{
    return has_stop;
}

void obey_stop(void)
{
    if (!has_stop)
        return;
    restore_terminal();
    ExitProcess(CONTROL_C_EXIT);
}

double seconds_now(void)
{
    return (double)GetTickCount64() / 1000;
}

bool get_random(uint64_t *number)
{
    unsigned high = 0, low = 0;
    bool has_both = rand_s(&high) == 0 && rand_s(&low) == 0;
    *number = (uint64_t)high << 32 | low;
    return has_both;
}

/* Files */

enum path_kind kind_of_path(const char *path)
{
    wchar_t *wide = ogi_wide_path(path);
    if (wide == NULL)
        return NO_FILE;
    DWORD attributes = ogi_is_device_path(wide) ? FILE_ATTRIBUTE_DEVICE : GetFileAttributesW(wide);
    free(wide);
    return attributes == INVALID_FILE_ATTRIBUTES                             ? NO_FILE
           : attributes & (FILE_ATTRIBUTE_DEVICE | FILE_ATTRIBUTE_DIRECTORY) ? OTHER_FILE
                                                                             : REGULAR_FILE;
}

FILE *open_file(const char *path, const char *mode)
{
    wchar_t *wide_mode = require_memory(ogi_widen(mode)), *wide = ogi_wide_path(path);
    FILE *file = wide != NULL ? _wfopen(wide, wide_mode) : NULL;
    free(wide);
    free(wide_mode);
    return file;
}

/* A free name in the user's own temporary folder, to free(). */
static char *temporary_path(void)
{
    wchar_t folder[MAX_PATH + 1] = L"";
    uint64_t number;
    GetTempPathW(MAX_PATH + 1, folder);
    get_random(&number);
    char *narrow = require_memory(ogi_narrow(folder));
    size_t size = strlen(narrow) + sizeof "onnxgraph-0123456789abcdef";
    char *path = allocate(size, 1);
    snprintf(path, size, "%sonnxgraph-%016" PRIx64, narrow, number);
    free(narrow);
    return path;
}

char *path_in_new_folder(const char *name)
{
    char *folder = temporary_path();
    wchar_t *wide = require_memory(ogi_wide_path(folder));
    if (_wmkdir(wide) != 0)
        fail("cannot create the folder '%s': %s", folder, strerror(errno));
    struct capture path;
    fprintf(begin_capture(&path), "%s\\%s", folder, name);
    free(wide);
    free(folder);
    return end_capture(&path);
}

/*
 * No stream here writes to memory. Temporary files come nearest: they stay in the cache, and go
 * with the process. Making one is slow, so each is used again.
 */
static FILE **idle_streams;
static size_t idle_count;

FILE *open_text_stream(char **text, size_t *length)
{
    *text = NULL;
    *length = 0;
    if (idle_count > 0)
        return idle_streams[--idle_count];
    char *path = temporary_path();
    FILE *stream = open_file(path, "w+bTDN");
    if (stream == NULL)
        fail("cannot create the temporary file '%s': %s", path, strerror(errno));
    free(path);
    return stream;
}

bool close_text_stream(FILE *stream, char **text, size_t *length)
{
    int64_t end = ferror(stream) ? -1 : _ftelli64(stream);
    if (end < 0 || _fseeki64(stream, 0, SEEK_SET) != 0)
        return false;
    *length = (size_t)end;
    *text = allocate(*length + 1, 1);
    bool whole = fread(*text, 1, *length, stream) == *length;
    rewind(stream);
    APPEND(idle_streams, idle_count, stream);
    return whole;
}

char *decode_utf16(char *bytes, size_t *size)
{
    errno = EILSEQ;
    if (*size % 2 != 0 || *size > INT_MAX / 2)
        return NULL;
    if (bytes[0] == '\xfe')
        _swab(bytes, bytes, (int)*size);
    int count = (int)*size / 2 - 1, room = 3 * count + 1;
    char *text = allocate((size_t)room, 1);
    *size = (size_t)WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, (wchar_t *)(bytes + 2),
                                        count, text, room, NULL, NULL);
    if (*size > 0 || count == 0)
        return text;
    free(text);
    return NULL;
}

/* Other programs */

/* So that the C runtime of the other program reads it back as it is. */
static void write_argument(FILE *out, const char *text)
{
    fputc('"', out);
    for (;; text++) {
        size_t backslashes = strspn(text, "\\");
        text += backslashes;
        size_t count = *text == '"' ? 2 * backslashes + 1 : *text ? backslashes : 2 * backslashes;
        while (count-- > 0)
            fputc('\\', out);
        if (*text == '\0')
            break;
        fputc(*text, out);
    }
    fputs("\" ", out);
}

/* To free(), or NULL. Never in the working folder, where it might have come with a model. */
static wchar_t *find_program(const char *name, const wchar_t *folders)
{
    wchar_t *wide = ogi_widen(name), *path = NULL;
    bool can_search = wide != NULL && *folders != L'\0';
    DWORD room = can_search ? SearchPathW(folders, wide, L".exe", 0, NULL, NULL) : 0;
    if (room > 0)
        SearchPathW(folders, wide, L".exe", room, path = allocate(room, sizeof *path), NULL);
    free(wide);
    return path;
}

/* PATH may have quotes, which SearchPathW() keeps, and gaps, which it reads as the working folder.
 */
static wchar_t *find_on_path(const char *name)
{
    const wchar_t *given = _wgetenv(L"PATH");
    if (given == NULL)
        return NULL;
    wchar_t *folders = allocate(wcslen(given) + 1, sizeof *folders);
    size_t length = 0;
    for (; *given != L'\0'; given++) {
        bool is_gap = *given == L';' && (length == 0 || folders[length - 1] == L';');
        if (!is_gap && *given != L'"')
            folders[length++] = *given;
    }
    if (length > 0 && folders[length - 1] == L';')
        folders[length - 1] = L'\0';
    wchar_t *path = find_program(name, folders);
    free(folders);
    return path;
}

/* Takes over `program`, which may be NULL. */
static int launch(wchar_t *program, char *const *argv, HANDLE *process)
{
    if (program == NULL)
        return ENOENT;
    /* A batch file would be given to cmd.exe, which takes parts of an argument for commands. */
    if (!GetBinaryTypeW(program, &(DWORD){0})) {
        free(program);
        return ENOEXEC;
    }
    struct capture line;
    begin_capture(&line);
    for (; *argv != NULL; argv++)
        write_argument(line.stream, *argv);
    wchar_t *wide_line = ogi_widen(end_capture(&line));
    STARTUPINFOW startup = {.cb = sizeof startup,
                            .dwFlags = STARTF_USESTDHANDLES,
                            .hStdInput = handle_of(stdin),
                            .hStdOutput = handle_of(stdout),
                            .hStdError = handle_of(stderr)};
    PROCESS_INFORMATION started;
    int error = wide_line == NULL ? errno : 0;
    if (!error &&
        !CreateProcessW(program, wide_line, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &started))
        error = GetLastError() == ERROR_ACCESS_DENIED ? EACCES : ENOEXEC;
    if (!error) {
        CloseHandle(started.hThread);
        *process = started.hProcess;
    }
    free(line.text);
    free(wide_line);
    free(program);
    return error;
}

/* No process can take another's place here, so this one waits and ends as the other does. */
int become_program(const char *name, const char *own_path, char **argv)
{
    (void)own_path;
    static wchar_t folder[1 << 15];
    GetModuleFileNameW(NULL, folder, sizeof folder / sizeof *folder);
    wchar_t *separator = wcsrchr(folder, L'\\');
    *(separator != NULL ? separator + 1 : folder) = L'\0';
    wchar_t *program = find_program(name, folder);
    if (program == NULL)
        program = find_on_path(name);
    argv[0] = program != NULL ? require_memory(ogi_narrow(program)) : (char *)name;

    HANDLE process;
    defer_stops(true);
    int error = launch(program, argv, &process);
    if (error != 0)
        return error;
    DWORD status = EXIT_TROUBLE;
    WaitForSingleObject(process, INFINITE);
    GetExitCodeProcess(process, &status);
    exit((int)status);
}

const char desktop_opener[] = "the default browser";

int start_program(const char *program, const char *path)
{
    if (program == desktop_opener) {
        wchar_t *wide = require_memory(ogi_widen(path));
        bool opened = (INT_PTR)ShellExecuteW(NULL, NULL, wide, NULL, NULL, SW_SHOWNORMAL) > 32;
        free(wide);
        return opened ? 0 : ENOENT;
    }
    HANDLE process;
    char *arguments[] = {(char *)program, (char *)path, NULL};
    int error = launch(find_on_path(program), arguments, &process);
    if (error == 0)
        CloseHandle(process);
    return error;
}
