/* onnxgraph: look at ONNX models and change them from the shell. */
#include "base/suggest.h"
#include "command.h"
#include "handover.h"
#include "platform/platform.h"
#include "support/fail.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const struct command *const commands[] = {
    &info_command,  &print_command,    &check_command,   &find_command,       &diff_command,
    &dot_command,   &view_command,     &profile_command, &copy_command,       &extract_command,
    &sort_command,  &prune_command,    &split_command,   &concat_command,     &edit_command,
    &infer_command, &simplify_command, &passes_command,  &optimize_command,   &rewrite_command,
    &fuse_command,  &quantize_command, &convert_command, &completion_command, NULL,
};

static void print_entry(FILE *out, const char *name, const char *operands, const char *summary)
{
    fprintf(out, "  %-11s%-11s%s\n", name, operands, summary);
}

static void print_overview(FILE *out)
{
    fputs("Usage: onnxgraph COMMAND [OPTION]... OPERAND...\n\n"
          "Look at ONNX models and change them, without loading their weights.\n\nCommands:\n",
          out);
    for (const struct command *const *each = commands; *each != NULL; each++)
        print_entry(out, (*each)->name, (*each)->operands, (*each)->summary);
    fputs("\nCommands of the Python package:\n", out);
    for (const struct external_command *each = external_commands; each->name != NULL; each++)
        print_entry(out, each->name, each->operands, each->summary);
    fputs("\nA file named - is standard input or output. 'onnxgraph COMMAND --help' gives a\n"
          "command's options and an example, and 'onnxgraph --version' the version.\n",
          out);
}

/* Run the command that `argv[0]` names. */
static int run_named(const char *own_path, int argc, char **argv)
{
    const char *name = argv[0];
    struct ogi_suggestions nearest = {.wanted = name};
    for (const struct command *const *each = commands; *each != NULL; each++) {
        if (strcmp((*each)->name, name) == 0)
            return run_command(*each, argc, argv);
        ogi_consider_name(&nearest, (*each)->name);
    }
    for (const struct external_command *each = external_commands; each->name != NULL; each++) {
        if (strcmp(each->name, name) == 0)
            hand_over(each, own_path, argv);
        ogi_consider_name(&nearest, each->name);
    }
    if (name[0] == '-')
        fail_usage("unknown option '%s'", name);
    fail_usage("unknown command '%s'%s", name, ogi_suggestion_text(&nearest));
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_TROUBLE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("onnxgraph %s\n", og_version());
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--help") != 0 && strcmp(argv[1], "-h") != 0 &&
        strcmp(argv[1], "help") != 0)
        return run_named(argv[0], argc - 1, argv + 1);
    if (argc > 2)
        return run_named(argv[0], 2, (char *[]){argv[2], "--help", NULL});
    print_overview(stdout);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    set_up_streams();
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        obey_closed_pipe();
        fail("cannot write to standard output: %s", strerror(errno));
    }
    return status;
}
