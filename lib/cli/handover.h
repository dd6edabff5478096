/* Commands that are programs of their own, named onnxgraph-NAME, as git's are. */
#ifndef HANDOVER_H
#define HANDOVER_H

struct external_command {
    const char *name;
    const char *operands;
    const char *summary;
    /** What pip has to install. */
    const char *package;
};

/** Ends with a nameless one. */
extern const struct external_command external_commands[];

/**
 * Become the command's program, from this program's folder or else from PATH. If there is none,
 * fail with EXIT_TROUBLE and say what to install.
 *
 * @param own_path  How this program was started, for systems that cannot tell where it lies.
 * @param argv      NULL-terminated. All but the first are passed on.
 */
_Noreturn void hand_over(const struct external_command *command, const char *own_path, char **argv);

#endif
