#include "command.h"
#include "support/files.h"
#include "support/reshape.h"
#include "support/rewrites.h"

#include <stdlib.h>

static int run(const struct invocation *call)
{
    require_output(call);
    og_model *model = open_model(call->operands[0]);
    struct run passes;
    begin_run(&passes, model, call);
    change_sizes(model, read_shape_options(model, call), 0, call, &passes.options);
    end_run(&passes, og_model_fuse(model, &passes.options, NULL), model, call, false);
    return EXIT_SUCCESS;
}

const struct command fuse_command = {
    .name = "fuse",
    .operands = "IN [OUT]",
    .summary = "Form norms, activations and attention from formulas",
    .details = "It simplifies, and then forms the operators that the model's opset has. The\n"
               "report says what a later opset would add, and --opset raises the model first.\n"
               "The results stay the same.",
    .example = "model.onnx fused.onnx --opset 24",
    .options =
        (const struct command_option[]){
            SHAPE_OPTIONS,
            LENIENT_OPTION,
            SKIP_OPTION,
            DRY_RUN_OPTION,
            SYMBOLS_OPTION,
            EXPLAIN_OPTION,
            JSON_OPTION,
            {0},
        },
    .passes = (const char *const[]){"raise-opset", "simplify", "fuse", NULL},
    .run = run,
};
