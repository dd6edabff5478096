#define _XOPEN_SOURCE 700 // NOLINT(bugprone-reserved-identifier)
#define _DEFAULT_SOURCE   // NOLINT(bugprone-reserved-identifier)
#define _DARWIN_C_SOURCE  // NOLINT(bugprone-reserved-identifier)

#include "platform/platform.h"

#include "support/fail.h"
#include "support/text.h"

#include <errno.h>
#include <iconv.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#if defined(__APPLE__)
#include <mach-o/dyld.h>
#endif

extern char **environ;

void set_up_streams(void)
{
}

void restore_terminal(void)
{
}

bool is_terminal(FILE *stream)
{
    return isatty(fileno(stream));
}

bool is_capable_terminal(FILE *stream)
{
    const char *terminal = getenv("TERM");
    return is_terminal(stream) && (terminal == NULL || strcmp(terminal, "dumb") != 0);
}

static volatile sig_atomic_t caught_signal;

static void note_signal(int number)
{
    caught_signal = number;
}

/* SIGPIPE has seen to it. */
void obey_closed_pipe(void)
{
}

/* A signal that the caller ignores, as nohup does, stays ignored. */
void defer_stops(bool deferred)
{
    static const int stopping_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    for (size_t i = 0; i < sizeof stopping_signals / sizeof *stopping_signals; i++) {
        struct sigaction action;
        if (sigaction(stopping_signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN) {
            action.sa_handler = deferred ? note_signal : SIG_DFL;
            sigaction(stopping_signals[i], &action, NULL);
        }
    }
    /* A limit on the size of files is then an error like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
}

bool was_stop_requested(void)
{
    return caught_signal != 0;
}

/* Dying of the signal tells a calling shell to stop too. */
void obey_stop(void)
{
    if (caught_signal != 0)
        raise(caught_signal);
}

double seconds_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

bool get_random(uint64_t *number)
{
    return getentropy(number, sizeof *number) == 0;
}

enum path_kind kind_of_path(const char *path)
{
    struct stat status;
    return stat(path, &status) != 0 ? NO_FILE : S_ISREG(status.st_mode) ? REGULAR_FILE : OTHER_FILE;
}

FILE *open_file(const char *path, const char *mode)
{
    return fopen(path, mode);
}

char *path_in_new_folder(const char *name)
{
    const char *parent = getenv("TMPDIR");
    parent = parent != NULL && *parent != '\0' ? parent : "/tmp";
    struct capture capture;
    fprintf(begin_capture(&capture), "%s/onnxgraph-XXXXXX/%s", parent, name);
    char *path = end_capture(&capture), *slash = strrchr(path, '/');
    *slash = '\0';
    if (mkdtemp(path) == NULL)
        fail("cannot create a folder in '%s': %s", parent, strerror(errno));
    *slash = '/';
    return path;
}

FILE *open_text_stream(char **text, size_t *length)
{
    return require_memory(open_memstream(text, length));
}

bool close_text_stream(FILE *stream, char **text, size_t *length)
{
    (void)text, (void)length;
    bool whole = !ferror(stream);
    return fclose(stream) == 0 && whole;
}

char *decode_utf16(char *bytes, size_t *size)
{
    size_t left = *size, room = 2 * left;
    iconv_t decoder = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)decoder == -1)
        return NULL;
    char *text = allocate(room + 1, 1), *to = text;
    int error = iconv(decoder, &bytes, &left, &to, &room) == (size_t)-1 ? errno : 0;
    iconv_close(decoder);
    *size = (size_t)(to - text);
    if (error == 0)
        return text;
    free(text);
    errno = error;
    return NULL;
}

static bool find_own_program(char path[PATH_MAX])
{
#if defined(__APPLE__)
    char started[PATH_MAX];
    return _NSGetExecutablePath(started, &(uint32_t){PATH_MAX}) == 0 && realpath(started, path);
#else
    return readlink("/proc/self/exe", path, PATH_MAX - 1) > 0;
#endif
}

int become_program(const char *name, const char *own_path, char **argv)
{
    char resolved[PATH_MAX] = "";
    if (find_own_program(resolved))
        own_path = resolved;
    const char *slash = strrchr(own_path, '/');
    int folder_length = slash != NULL ? (int)(slash + 1 - own_path) : 0;
    struct capture beside;
    fprintf(begin_capture(&beside), "%.*s%s", folder_length, own_path, name);
    argv[0] = end_capture(&beside);
    if (access(argv[0], X_OK) != 0) {
        free(argv[0]);
        argv[0] = (char *)name;
    }
    execvp(argv[0], argv);
    return errno;
}

#if defined(__APPLE__)
const char desktop_opener[] = "open";
#else
const char desktop_opener[] = "xdg-open";
#endif

int start_program(const char *program, const char *path)
{
    char *arguments[] = {(char *)program, (char *)path, NULL};
    pid_t child;
    return posix_spawnp(&child, program, NULL, NULL, arguments, environ);
}
