#include "handover.h"

#include "platform/platform.h"
#include "support/fail.h"
#include "support/text.h"

#include <errno.h>
#include <string.h>

/* Each is a module in the Python package's _commands, and a script in pyproject.toml. */
const struct external_command external_commands[] = {
    {"compare", "A B", "Run two models, and show where their results part", "onnxgraph[compare]"},
    {"calibrate", "IN", "Measure which nodes must stay in float32", "onnxgraph[compare]"},
    {NULL, NULL, NULL, NULL},
};

void hand_over(const struct external_command *command, const char *own_path, char **argv)
{
    set_failure_context(command->name, EXIT_TROUBLE);
    struct capture name;
    fprintf(begin_capture(&name), "onnxgraph-%s", command->name);
    int error = become_program(end_capture(&name), own_path, argv);
    if (error != ENOENT || argv[0] != name.text)
        fail("cannot run '%s': %s", argv[0], strerror(error));
    fail("%s is neither beside this program nor on PATH. Install it with: pip install '%s'",
         argv[0], command->package);
}
