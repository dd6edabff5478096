/* The options that passes declare, as options of a command. */
#ifndef SUPPORT_PASS_OPTIONS_H
#define SUPPORT_PASS_OPTIONS_H

#include "support/names.h"

/** A command's own options, then those of its passes. A list of nodes gets a NAME-file too. */
struct option_list {
    struct command_option *items;
    size_t count;
    struct names texts;
};

/** @return The list, to free with free_options(). */
struct option_list list_options(const struct command *command);
void free_options(struct option_list *list);

/** @return Whether the command's option of this name sets one of the pass. */
bool is_option_of(const og_pass *pass, const char *option);

/** @return The og_pass_options.settings that the passes' options on the command line ask for. */
struct names pass_settings(const struct invocation *call, og_model *model);

#endif
