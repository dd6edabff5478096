#include "command.h"
#include "support/fail.h"
#include "support/files.h"

#include <stdlib.h>

static int run(const struct invocation *call)
{
    og_model *model = open_model(call->operands[0]);
    require_ok(og_graph_prune(og_model_graph(model),
                              has_option(call, "unused-inputs") ? OG_PRUNE_INPUTS : 0));
    for (size_t i = 0; i < og_model_function_count(model); i++)
        require_ok(og_graph_prune(og_model_function(model, i), 0));
    require_ok(og_model_prune_functions(model));
    if (has_option(call, "unused-opsets"))
        require_ok(og_model_prune_opsets(model));
    save_and_free(model, call->operands[1], NULL);
    return EXIT_SUCCESS;
}

const struct command prune_command = {
    .name = "prune",
    .operands = "IN OUT",
    .summary = "Remove what no output needs",
    .example = "model.onnx pruned.onnx",
    .options =
        (const struct command_option[]){
            {"unused-inputs", NULL, "Also remove the inputs that nothing reads"},
            {"unused-opsets", NULL, "Also drop unused and repeated imports"},
            {0},
        },
    .run = run,
};
