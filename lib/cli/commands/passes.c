#include "command.h"
#include "support/json.h"
#include "support/text.h"

#include <stdlib.h>

static const struct {
    uint32_t flag;
    const char *name;
    bool warns;
} traits[] = {
    {OG_PASS_SIMPLIFY, "simplify", false},
    {OG_PASS_EXACT, "exact", false},
    {OG_PASS_CHANGES_RESULTS, "changes-results", true},
    {OG_PASS_NONSTANDARD, "nonstandard", true},
    {OG_PASS_NEEDS_OPTIONS, "needs-options", true},
};

static void print_pass(const og_pass *pass)
{
    set_style(stdout, STYLE_BOLD);
    fputs(og_pass_name(pass), stdout);
    set_style(stdout, STYLE_PLAIN);
    for (size_t i = 0; i < sizeof traits / sizeof *traits; i++) {
        if ((og_pass_flags(pass) & traits[i].flag) == 0)
            continue;
        set_style(stdout, traits[i].warns ? STYLE_YELLOW : STYLE_GREEN);
        printf(" [%s]", traits[i].name);
        set_style(stdout, STYLE_PLAIN);
    }
    printf("\n    %s\n", og_pass_summary(pass));
}

static json_t *encode_pass(const og_pass *pass)
{
    json_t *flags = json_array();
    for (size_t i = 0; i < sizeof traits / sizeof *traits; i++) {
        if ((og_pass_flags(pass) & traits[i].flag) != 0)
            push(flags, json_string(traits[i].name));
    }
    return json_pack("{ssssso}", "name", og_pass_name(pass), "summary", og_pass_summary(pass),
                     "flags", flags);
}

static int run(const struct invocation *call)
{
    bool json = has_option(call, "json");
    struct array_writer array = {stdout, 0};
    for (size_t i = 0; i < og_pass_count(); i++) {
        if (json)
            write_item(&array, encode_pass(og_pass_at(i)));
        else
            print_pass(og_pass_at(i));
    }
    if (json)
        end_array(&array);
    return EXIT_SUCCESS;
}

const struct command passes_command = {
    .name = "passes",
    .operands = "",
    .summary = "List the passes that simplify and optimize can run",
    .example = "| grep changes-results",
    .options = (const struct command_option[]){JSON_OPTION, {0}},
    .run = run,
};
