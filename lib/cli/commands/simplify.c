#include "command.h"
#include "support/constants.h"
#include "support/fail.h"
#include "support/files.h"
#include "support/reshape.h"
#include "support/rewrites.h"

#include <stdlib.h>

static int run(const struct invocation *call)
{
    og_model *model = open_model(call->operands[0]);
    struct run passes;
    begin_run(&passes, model, call);
    passes.options.max_growth = (uint64_t)option_number(call, "max-growth", 0);
    /* To the library 0 means its default. */
    passes.options.max_growth += has_option(call, "max-growth") && passes.options.max_growth == 0;
    if (has_option(call, "freeze-defaults"))
        require_ok(og_model_freeze_defaults(model, NULL));
    change_sizes(model, read_shape_options(model, call), 0, call, &passes.options);
    og_status status = og_model_simplify(model, &passes.options, NULL);
    if (status == OG_OK) {
        erase_bar(&passes.bar);
        hint_at_freezing(model, &passes.options);
    }
    end_run(&passes, status, model, call, false);
    return EXIT_SUCCESS;
}

const struct command simplify_command = {
    .name = "simplify",
    .operands = "IN OUT",
    .summary = "Fold constants and remove redundant nodes",
    .details = "It runs the passes that 'onnxgraph passes' marks [simplify] until none finds\n"
               "more to do. The results stay the same. With fixed input shapes, more is folded.",
    .example = "model.onnx simple.onnx --input-shape image=1,3,224,224",
    .options =
        (const struct command_option[]){
            SHAPE_OPTIONS,
            LENIENT_OPTION,
            FREEZE_OPTION,
            SKIP_OPTION,
            {"max-growth", "BYTES", "How much one fold may add (default 1024)"},
            SYMBOLS_OPTION,
            EXPLAIN_OPTION,
            JSON_OPTION,
            {0},
        },
    .passes = (const char *const[]){"simplify", NULL},
    .run = run,
};
