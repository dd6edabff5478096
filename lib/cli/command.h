/* A subcommand as data: its operands, its options and its help all come from one description. */
#ifndef COMMAND_H
#define COMMAND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct command_option {
    const char *name;
    /** What the help calls its argument; NULL if it takes none. In brackets, it may be left out. */
    const char *argument;
    const char *help;
};

#define JSON_OPTION                    \
    {                                  \
        "json", NULL, "Report as JSON" \
    }

struct given_option {
    const char *name;
    const char *argument;
};

/** A command line, parsed. The options are in the order given. */
struct invocation {
    const struct command *command;
    /** NULL-terminated. */
    const char **operands;
    struct given_option *options;
    size_t option_count;
};

struct command {
    const char *name;
    /** A word for each operand, such as "IN OUT". The last may be optional, in brackets. */
    const char *operands;
    const char *summary;
    const char *details;
    /** What follows "onnxgraph NAME" in the help's example. */
    const char *example;
    /** Ends with a nameless one. May be NULL. */
    const struct command_option *options;
    /** It takes the options of these passes or groups too, "*" for all. Ends with NULL, or is NULL.
     */
    const char *const *passes;
    /** Exit status 1 is one of its answers, as with grep and diff, so a failure gives 2. */
    bool answers_by_status;
    /** @return The exit status. */
    int (*run)(const struct invocation *call);
};

/** Parse the arguments that follow `argv[0]` and run the command. @return The exit status. */
int run_command(const struct command *command, int argc, char **argv);

/** @return Whether the option was given. */
bool has_option(const struct invocation *call, const char *name);
/** @return The argument of its last use, or NULL. */
const char *option_argument(const struct invocation *call, const char *name);
/** @return That argument as a number from 0 up, or `fallback`. Anything else is a usage error. */
int64_t option_number(const struct invocation *call, const char *name, int64_t fallback);

/** @return Whether all of `text` is a decimal integer that fits `number`. */
bool parse_integer(const char *text, int64_t *number);

extern const struct command info_command, print_command, check_command, find_command, diff_command,
    dot_command, copy_command, extract_command, sort_command, prune_command, concat_command,
    edit_command, infer_command, simplify_command, passes_command, optimize_command,
    rewrite_command, profile_command, split_command, fuse_command, convert_command, view_command,
    quantize_command, completion_command;

/** All of them, in the order of the help. Ends with NULL. */
extern const struct command *const commands[];

/** @return Whether a release took this word as short for another option of the command. */
bool is_kept_abbreviation(const struct command *command, const char *option);

#endif
