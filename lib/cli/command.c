#include "command.h"

#include "support/fail.h"
#include "support/files.h"
#include "support/pass_options.h"
#include "support/reshape.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    OPERAND = 1,       /* What getopt_long returns for one, in the mode that keeps their order. */
    FIRST_OPTION = 256 /* Above every short option. */
};

static size_t count_words(const char *text)
{
    size_t count = *text != '\0';
    for (; *text != '\0'; text++)
        count += *text == ' ';
    return count;
}

static void print_help(const struct command *command, const struct option_list *options)
{
    enum {
        HELP_COLUMN = 31
    };
    printf("Usage: onnxgraph %s [OPTION]...%s%s\n\n%s.\n", command->name,
           *command->operands != '\0' ? " " : "", command->operands, command->summary);
    if (command->details != NULL)
        printf("\n%s\n", command->details);

    puts("\nOptions:");
    for (size_t i = 0; i < options->count; i++) {
        const struct command_option *option = &options->items[i];
        int width = printf("  --%s %s", option->name, option->argument ? option->argument : "");
        if (width >= HELP_COLUMN) {
            putchar('\n');
            width = 0;
        }
        printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
    }
    printf("%-*sShow this help\n", HELP_COLUMN, "  -h, --help");
    printf("\nExample:\n  onnxgraph %s %s\n", command->name, command->example);
}

/* Abbreviations that a release took, and that a later option would make ambiguous. */
static const struct {
    const char *command, *abbreviation, *option;
} kept_abbreviations[] = {{"optimize", "e", "end-node"},
                          {"optimize", "o", "opset"},
                          {"optimize", "op", "opset"},
                          {"optimize", "ops", "opset"}};

enum {
    KEPT_ABBREVIATIONS = sizeof kept_abbreviations / sizeof *kept_abbreviations
};

bool is_kept_abbreviation(const struct command *command, const char *option)
{
    for (size_t i = 0; i < KEPT_ABBREVIATIONS; i++)
        if (strcmp(kept_abbreviations[i].command, command->name) == 0 &&
            strcmp(kept_abbreviations[i].abbreviation, option) == 0)
            return true;
    return false;
}

static struct option *getopt_table(const struct command *command, const struct option_list *options)
{
    size_t count = options->count;
    struct option *table = allocate(count + KEPT_ABBREVIATIONS + 2, sizeof *table);
    struct option *next = table + count;
    for (size_t i = 0; i < count; i++) {
        const struct command_option *option = &options->items[i];
        int takes = option->argument == NULL   ? no_argument
                    : *option->argument == '[' ? optional_argument
                                               : required_argument;
        table[i] = (struct option){option->name, takes, NULL, FIRST_OPTION + (int)i};
        for (size_t k = 0; k < KEPT_ABBREVIATIONS; k++)
            if (strcmp(kept_abbreviations[k].command, command->name) == 0 &&
                strcmp(kept_abbreviations[k].option, option->name) == 0)
                *next++ =
                    (struct option){kept_abbreviations[k].abbreviation, takes, NULL, table[i].val};
    }
    *next = (struct option){"help", no_argument, NULL, 'h'};
    return table;
}

/* An operand that might instead be the argument of the option before it. */
struct spare_operand {
    size_t operand;
    struct given_option *option;
};

/* Returns false if help was asked for. */
static bool parse_arguments(const struct option_list *options, int argc, char **argv,
                            struct invocation *call)
{
    const struct command *command = call->command;
    struct option *table = getopt_table(command, options);
    size_t count = 0;
    const char *option = NULL;
    struct spare_operand spare = {0};
    bool lacks_argument = false;
    int code;
    opterr = 0;
    for (int at = 1; (code = getopt_long(argc, argv, "-:h", table, NULL)) != -1; at = optind) {
        if (code == 'h')
            break;
        if (code == ':')
            fail_usage("%s needs an argument", argv[at]);
        if (code == '?' && optopt >= FIRST_OPTION)
            fail_usage("--%s takes no argument", table[optopt - FIRST_OPTION].name);
        if (code == '?')
            fail_usage("unknown option '%s'", argv[at]);
        if (code != OPERAND)
            option = table[code - FIRST_OPTION].name;
        else if (option != NULL && !is_further_shape(option, optarg))
            option = NULL;
        if (option == NULL && lacks_argument)
            spare = (struct spare_operand){count, &call->options[call->option_count - 1]};
        lacks_argument = code != OPERAND && optarg == NULL && table[code - FIRST_OPTION].has_arg;
        if (option == NULL)
            call->operands[count++] = optarg;
        else
            call->options[call->option_count++] = (struct given_option){option, optarg};
    }
    free(table);
    if (code == 'h')
        return false;

    while (optind < argc)
        call->operands[count++] = argv[optind++];
    size_t wanted = count_words(command->operands);
    if (count > wanted && spare.option != NULL) {
        const char **place = call->operands + spare.operand;
        spare.option->argument = *place;
        memmove((void *)place, (const void *)(place + 1),
                (count-- - spare.operand) * sizeof *place);
    }
    if (count > wanted)
        fail_usage("extra operand '%s'", call->operands[wanted]);
    if (count + (strchr(command->operands, '[') != NULL) < wanted)
        fail_usage("missing operand: %s takes %s", command->name, command->operands);
    return true;
}

int run_command(const struct command *command, int argc, char **argv)
{
    set_failure_context(command->name, command->answers_by_status ? EXIT_TROUBLE : EXIT_FAILURE);
    struct option_list options = list_options(command);
    struct invocation call = {
        .command = command,
        .operands = allocate(argc, sizeof(const char *)),
        .options = allocate(argc, sizeof(struct given_option)),
    };
    int status = EXIT_SUCCESS;
    if (parse_arguments(&options, argc, argv, &call)) {
        read_threads_option(&call);
        status = command->run(&call);
    } else {
        print_help(command, &options);
    }
    free(call.operands);
    free(call.options);
    free_options(&options);
    return status;
}

static const struct given_option *last_use(const struct invocation *call, const char *name)
{
    for (size_t i = call->option_count; i-- > 0;) {
        if (strcmp(call->options[i].name, name) == 0)
            return &call->options[i];
    }
    return NULL;
}

bool has_option(const struct invocation *call, const char *name)
{
    return last_use(call, name) != NULL;
}

const char *option_argument(const struct invocation *call, const char *name)
{
    const struct given_option *option = last_use(call, name);
    return option != NULL ? option->argument : NULL;
}

int64_t option_number(const struct invocation *call, const char *name, int64_t fallback)
{
    const char *text = option_argument(call, name);
    int64_t number = fallback;
    if (text != NULL && (!parse_integer(text, &number) || number < 0))
        fail_usage("--%s needs a whole number from 0 up, not '%s'", name, text);
    return number;
}

bool parse_integer(const char *text, int64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return errno == 0 && end != text && *end == '\0';
}
