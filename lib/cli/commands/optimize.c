#include "command.h"
#include "support/fail.h"
#include "support/files.h"
#include "support/pass_options.h"
#include "support/rewrites.h"

#include <stdlib.h>
#include <string.h>

static struct names chosen_passes(const struct invocation *call)
{
    struct names names = option_passes(call, "passes");
    if (names.count > 0)
        return names;
    for (size_t i = 0; i < og_pass_count(); i++) {
        const og_pass *pass = og_pass_at(i);
        if (og_pass_runs_by_default(pass))
            APPEND(names.items, names.count, require_memory(strdup(og_pass_name(pass))));
    }
    return names;
}

/* Other options without their pass get a warning, but scripts know these as usage errors. */
static void require_pass_for_options(const struct invocation *call, const struct names *passes)
{
    static const struct {
        const char *option, *pass;
    } needs[] = {
        {"keep-nodes", "to-float16"},
        {"keep-nodes-file", "to-float16"},
        {"keep-ops", "to-float16"},
        {"opset", "raise-opset"},
    };
    for (size_t i = 0; i < sizeof needs / sizeof *needs; i++) {
        bool present = !has_option(call, needs[i].option);
        for (size_t j = 0; j < passes->count; j++)
            present |= is_option_of(og_pass_find(passes->items[j]), needs[i].option);
        if (!present)
            fail_usage("--%s needs --passes %s", needs[i].option, needs[i].pass);
    }
}

static int run(const struct invocation *call)
{
    require_output(call);
    struct names names = chosen_passes(call);
    require_pass_for_options(call, &names);
    og_model *model = open_model(call->operands[0]);
    struct run passes;
    begin_run(&passes, model, call);
    og_status status = og_model_run_passes(model, (const char *const *)names.items, names.count,
                                           &passes.options, NULL);
    end_run(&passes, status, model, call, true);
    free_names(&names);
    return EXIT_SUCCESS;
}

const struct command optimize_command = {
    .name = "optimize",
    .operands = "IN [OUT]",
    .summary = "Run passes by name, and report each rewrite",
    .details = "Without --passes it runs those that 'onnxgraph passes' marks [default]:\n"
               "simplifying passes and accelerator rules that keep the results. Others run\n"
               "only when named.",
    .example = "model.onnx half.onnx --passes to-float16 --keep-ops Softmax",
    .options =
        (const struct command_option[]){
            {"passes", "PASSES", "Run these passes, in this order"},
            SKIP_OPTION,
            DRY_RUN_OPTION,
            SYMBOLS_OPTION,
            EXPLAIN_OPTION,
            JSON_OPTION,
            {0},
        },
    .passes = (const char *const[]){"*", NULL},
    .run = run,
};
