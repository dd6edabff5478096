/* Scripts for the shells, written from the same tables as the help. */
#include "command.h"
#include "handover.h"
#include "support/fail.h"
#include "support/pass_options.h"

#include <stdio.h>
#include <string.h>

/* What can be offered for the word by which the help calls an operand or an argument. */
enum offer {
    OFFER_NOTHING,
    OFFER_FILES,
    OFFER_PASSES,
    OFFER_SHELLS
};

static enum offer offer_for(const char *word)
{
    static const char *const files[] = {"IN", "OUT", "A", "B", "PAGE", "FILE", "OTHER"};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        if (strcmp(word, files[i]) == 0)
            return OFFER_FILES;
    }
    if (strcmp(word, "PASSES") == 0)
        return OFFER_PASSES;
    return strcmp(word, "SHELL") == 0 ? OFFER_SHELLS : OFFER_NOTHING;
}

static void print_pass_names(void)
{
    for (size_t i = 0; i < og_pass_count(); i++)
        printf(" %s", og_pass_name(og_pass_at(i)));
}

/* A command of the Python package keeps its own table, so its help is read at the key press. */
#define OPTIONS_IN_HELP "--help 2>/dev/null | sed -n 's/^  \\(--[a-z-]*\\).*/\\1/p'"

static void print_bash_case(const struct command *command)
{
    struct option_list options = list_options(command);
    printf("    %s)\n        options='", command->name);
    for (size_t i = 0; i < options.count; i++)
        printf("--%s ", options.items[i].name);
    puts("'");
    if (offer_for(command->operands) == OFFER_SHELLS)
        puts("        choices='bash zsh'");
    puts("        case $before in");
    for (size_t i = 0; i < options.count; i++) {
        const struct command_option *option = &options.items[i];
        if (option->argument == NULL || *option->argument == '[')
            continue;
        enum offer offer = offer_for(option->argument);
        printf("        --%s) %s ;;\n", option->name,
               offer == OFFER_FILES    ? "return"
               : offer == OFFER_PASSES ? "choices=$passes"
                                       : "choices=' '");
    }
    puts("        esac ;;");
    free_options(&options);
}

static void print_bash(void)
{
    fputs("_onnxgraph() {\n"
          "    local word=$2 before=$3 command=${COMP_WORDS[1]} options= choices= head=\n"
          "    local passes='",
          stdout);
    print_pass_names();
    fputs("'\n"
          "    [[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}\n"
          "    ((COMP_CWORD > 1)) || command=help\n"
          "    case $command in\n"
          "    help) options=--version choices='",
          stdout);
    for (const struct command *const *each = commands; *each != NULL; each++)
        printf("%s ", (*each)->name);
    for (const struct external_command *each = external_commands; each->name != NULL; each++)
        printf("%s ", each->name);
    puts("help' ;;");
    for (const struct command *const *each = commands; *each != NULL; each++)
        print_bash_case(*each);
    for (const struct external_command *each = external_commands; each->name != NULL; each++)
        printf("    %s) [[ $word != -* ]] || options=$(\"$1\" %s %s) ;;\n", each->name, each->name,
               OPTIONS_IN_HELP);
    puts("    esac\n"
         "    [[ $word != -* ]] || choices=\"$options --help\"\n"
         "    [[ -n $choices ]] || return 0\n"
         "    compopt +o default 2>/dev/null\n"
         "    [[ $word != *,* ]] || head=${word%,*},\n"
         "    COMPREPLY=($(compgen -P \"$head\" -W \"$choices\" -- \"${word##*,}\"))\n"
         "}\n"
         "complete -o default -F _onnxgraph onnxgraph");
}

/* Within single quotes, with a backslash before each of the `special` characters. */
static void print_zsh_text(const char *text, const char *special)
{
    for (; *text != '\0'; text++) {
        if (*text == '\'')
            fputs("'\\'", stdout);
        else if (strchr(special, *text) != NULL)
            putchar('\\');
        putchar(*text);
    }
}

/* The end of a specification for _arguments. */
static void print_zsh_value(const char *word)
{
    static const char *const actions[] = {
        [OFFER_NOTHING] = " ",
        [OFFER_FILES] = "_files",
        [OFFER_PASSES] = "_sequence compadd - $passes",
        [OFFER_SHELLS] = "(bash zsh)",
    };
    putchar(':');
    print_zsh_text(word, ":");
    printf(":%s", actions[offer_for(word)]);
}

static void print_zsh_case(const struct command *command)
{
    struct option_list options = list_options(command);
    printf("    %s) _arguments -S '--help[Show the help]'", command->name);
    for (size_t i = 0; i < options.count; i++) {
        const struct command_option *option = &options.items[i];
        bool needs_argument = option->argument != NULL && *option->argument != '[';
        printf(" \\\n        '*--%s%s[", option->name, needs_argument ? "=" : "");
        print_zsh_text(option->help, "[]\\");
        putchar(']');
        if (needs_argument)
            print_zsh_value(option->argument);
        putchar('\'');
    }
    char word[32];
    int length;
    for (const char *rest = command->operands;
         sscanf(rest += strspn(rest, "[] "), "%31[A-Z]%n", word, &length) == 1; rest += length) {
        fputs(" '", stdout);
        print_zsh_value(word);
        putchar('\'');
    }
    puts(" ;;");
    free_options(&options);
}

static void print_zsh_entry(const char *name, const char *summary)
{
    printf("        '%s:", name);
    print_zsh_text(summary, "");
    puts("'");
}

static void print_zsh(void)
{
    fputs("#compdef onnxgraph\n_onnxgraph() {\n    local program=$words[1]\n    local -a passes=(",
          stdout);
    print_pass_names();
    puts(" ) subcommands=(");
    for (const struct command *const *each = commands; *each != NULL; each++)
        print_zsh_entry((*each)->name, (*each)->summary);
    for (const struct external_command *each = external_commands; each->name != NULL; each++)
        print_zsh_entry(each->name, each->summary);
    print_zsh_entry("help", "Show the help of a command");
    puts("    )\n"
         "    local command=help\n"
         "    ((CURRENT == 2)) || { command=$words[2]; shift words; ((CURRENT--)); }\n"
         "    case $command in\n"
         "    help) _arguments --help --version ':command:{_describe command subcommands}' ;;");
    for (const struct command *const *each = commands; *each != NULL; each++)
        print_zsh_case(*each);
    for (const struct external_command *each = external_commands; each->name != NULL; each++)
        printf("    %s) _arguments --help \\*${^$($program %s %s)} '*:file:_files' ;;\n",
               each->name, each->name, OPTIONS_IN_HELP);
    puts("    esac\n"
         "}\n"
         "# Loaded from fpath, this text is the first call's body.\n"
         "if (($funcstack[(Ie)_onnxgraph])); then\n"
         "    _onnxgraph \"$@\"\n"
         "else\n"
         "    compdef _onnxgraph onnxgraph\n"
         "fi");
}

static int run(const struct invocation *call)
{
    const char *shell = call->operands[0];
    if (strcmp(shell, "bash") == 0)
        print_bash();
    else if (strcmp(shell, "zsh") == 0)
        print_zsh();
    else
        fail_usage("SHELL is bash or zsh, not '%s'", shell);
    return 0;
}

const struct command completion_command = {
    .name = "completion",
    .operands = "SHELL",
    .summary = "Write the script that makes Tab work in bash or zsh",
    .details = "To use it, put this into ~/.bashrc, or with zsh into ~/.zshrc after compinit:\n"
               "  eval \"$(onnxgraph completion bash)\"",
    .example = "zsh > ~/.zfunc/_onnxgraph",
    .run = run,
};
