#include "handover.h"

#include "support/fail.h"
#include "support/text.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Each is a module in the Python package's _commands, and a script in pyproject.toml. */
const struct external_command external_commands[] = {
    {"compare", "A B", "Run two models, and show where their results part", "onnxgraph[compare]"},
    {"calibrate", "IN", "Measure which nodes must stay in float32", "onnxgraph[compare]"},
    {NULL, NULL, NULL, NULL},
};

/* The path of a command's program in the folder of `neighbour`, if that has one. Free it. */
static char *program_beside(const char *neighbour, const struct external_command *command)
{
    const char *slash = strrchr(neighbour, '/');
    int folder_length = slash != NULL ? (int)(slash + 1 - neighbour) : 0;
    struct capture program;
    fprintf(begin_capture(&program), "%.*sonnxgraph-%s", folder_length, neighbour, command->name);
    return end_capture(&program);
}

void hand_over(const struct external_command *command, const char *own_path, char **argv)
{
    set_failure_context(command->name, EXIT_TROUBLE);
    char resolved[PATH_MAX] = "";
    if (readlink("/proc/self/exe", resolved, sizeof resolved - 1) > 0)
        own_path = resolved;
    argv[0] = program_beside(own_path, command);
    if (access(argv[0], X_OK) != 0) {
        free(argv[0]);
        argv[0] = program_beside("", command);
    }
    execvp(argv[0], argv);
    if (errno != ENOENT || strchr(argv[0], '/') != NULL)
        fail("cannot run '%s': %s", argv[0], strerror(errno));
    fail("%s is neither beside this program nor on PATH. Install it with: pip install '%s'",
         argv[0], command->package);
}
