#include "support/browser.h"

#include "support/fail.h"
#include "support/text.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

extern char **environ;

char *new_page_path(void)
{
    const char *parent = getenv("TMPDIR");
    parent = parent != NULL && *parent != '\0' ? parent : "/tmp";
    struct capture capture;
    fprintf(begin_capture(&capture), "%s/onnxgraph-XXXXXX/view.html", parent);
    char *path = end_capture(&capture), *slash = strrchr(path, '/');
    *slash = '\0';
    if (mkdtemp(path) == NULL)
        fail("cannot create a folder in '%s': %s", parent, strerror(errno));
    *slash = '/';
    return path;
}

static const char *desktop_opener(void)
{
    struct utsname system;
    return uname(&system) >= 0 && strcmp(system.sysname, "Darwin") == 0 ? "open" : "xdg-open";
}

/* It is not waited for, since a browser that was not yet running stays until it is closed. */
void open_in_browser(const char *path)
{
    const char *program = getenv("BROWSER");
    program = program != NULL && *program != '\0' ? program : desktop_opener();
    char *arguments[] = {(char *)program, (char *)path, NULL};
    pid_t child;
    int error = posix_spawnp(&child, program, NULL, NULL, arguments, environ);
    if (error != 0)
        warn("cannot start '%s' (%s); open the page yourself, or set BROWSER", program,
             strerror(error));
}
