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

static const char *const option_kinds[] = {
    [OG_OPTION_FLAG] = "flag",   [OG_OPTION_INTEGER] = "integer", [OG_OPTION_REAL] = "real",
    [OG_OPTION_TEXT] = "text",   [OG_OPTION_TEXTS] = "texts",     [OG_OPTION_NODE] = "node",
    [OG_OPTION_NODES] = "nodes", [OG_OPTION_VALUES] = "values",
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
    printf("%s (%s)\n    %s\n", og_pass_runs_by_default(pass) ? " [default]" : "",
           og_pass_group(pass), og_pass_summary(pass));
    for (size_t i = 0; og_pass_option_name(pass, i) != NULL; i++)
        printf("    --%s: %s\n", og_pass_option_name(pass, i), og_pass_option_summary(pass, i));
}

static json_t *encode_pass(const og_pass *pass)
{
    json_t *flags = json_array();
    for (size_t i = 0; i < sizeof traits / sizeof *traits; i++) {
        if ((og_pass_flags(pass) & traits[i].flag) != 0)
            push(flags, json_string(traits[i].name));
    }
    json_t *options = json_array();
    for (size_t i = 0; og_pass_option_name(pass, i) != NULL; i++)
        push(options, json_pack("{ssssss}", "name", og_pass_option_name(pass, i), "kind",
                                option_kinds[og_pass_option_kind(pass, i)], "summary",
                                og_pass_option_summary(pass, i)));
    return json_pack("{sssssosssbso}", "name", og_pass_name(pass), "summary", og_pass_summary(pass),
                     "flags", flags, "group", og_pass_group(pass), "default",
                     (int)og_pass_runs_by_default(pass), "options", options);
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
