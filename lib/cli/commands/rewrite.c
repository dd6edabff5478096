#include "command.h"
#include "support/fail.h"
#include "support/files.h"
#include "support/rewrites.h"
#include "support/text_file.h"

#include <stdlib.h>
#include <string.h>

static void add_file(og_rules *rules, const char *path)
{
    char *text = read_text_file(path);
    size_t former_count = og_rules_count(rules);
    require_ok(og_rules_add(rules, text, strlen(text), path));
    free(text);
    if (og_rules_count(rules) == former_count)
        fail("'%s' holds no rule", path);
}

static void add_argument(og_rules *rules, const char *text, size_t number)
{
    char origin[32];
    snprintf(origin, sizeof origin, "--rule %zu", number);
    size_t former_count = og_rules_count(rules);
    if (og_rules_add(rules, text, strlen(text), origin) != OG_OK)
        fail_usage("%s", og_error_message());
    if (og_rules_count(rules) == former_count)
        fail_usage("--rule needs 'PATTERN => REPLACEMENT', not '%s'", text);
}

static void add_rules(og_rules *rules, const struct invocation *call)
{
    size_t number = 0;
    for (size_t i = 0; i < call->option_count; i++) {
        if (strcmp(call->options[i].name, "rules") == 0)
            add_file(rules, call->options[i].argument);
        else if (strcmp(call->options[i].name, "rule") == 0)
            add_argument(rules, call->options[i].argument, ++number);
    }
    if (og_rules_count(rules) == 0)
        fail_usage("give --rule 'PATTERN => REPLACEMENT', or --rules FILE");
}

static int run(const struct invocation *call)
{
    require_output(call);
    og_rules *rules = require(og_rules_new());
    add_rules(rules, call);
    og_model *model = open_model(call->operands[0]);
    struct run passes;
    begin_run(&passes, model, call);
    og_status status = og_model_rewrite(model, rules, &passes.options, NULL);
    og_rules_free(rules);
    end_run(&passes, status, model, call, true);
    return EXIT_SUCCESS;
}

const struct command rewrite_command = {
    .name = "rewrite",
    .operands = "IN [OUT]",
    .summary = "Apply your own rules, written as text",
    .details = "A rule is a pattern as for 'find', then => and what replaces its last node.\n"
               "x:_ labels a value, and @x is that value. New nodes get the form that the\n"
               "model's opset wants. Rules apply, in subgraphs and functions too, until none\n"
               "fits.",
    .example = "model.onnx fixed.onnx --rule 'Pow(x:_, 2) => Mul(@x, @x)'",
    .options =
        (const struct command_option[]){
            {"rule", "RULE", "PATTERN => REPLACEMENT; may be repeated"},
            {"rules", "FILE", "A file of rules; may be repeated"},
            DRY_RUN_OPTION,
            EXPLAIN_OPTION,
            JSON_OPTION,
            {0},
        },
    .run = run,
};
