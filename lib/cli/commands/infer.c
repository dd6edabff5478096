#include "command.h"
#include "support/files.h"
#include "support/reshape.h"

#include <stdlib.h>

static int run(const struct invocation *call)
{
    og_model *model = open_model(call->operands[0]);
    struct size_changes sizes = read_shape_options(model, call);
    bool is_stale = has_option(call, "refresh");
    if (sizes.count > 0 || is_stale)
        change_sizes(model, sizes, OG_SIZES_ANNOTATE | (is_stale ? OG_SIZES_REFRESH : 0), call,
                     NULL);
    else
        require_fitting_shapes(
            og_model_infer_shapes(model, has_option(call, "lenient") ? OG_INFER_LENIENT : 0));
    save_and_free(model, call->operands[1], NULL);
    return EXIT_SUCCESS;
}

const struct command infer_command = {
    .name = "infer",
    .operands = "IN OUT",
    .summary = "Work out the type and shape of every value",
    .example = "model.onnx - --batch 1 | onnxgraph print -",
    .options =
        (const struct command_option[]){
            SHAPE_OPTIONS,
            {"refresh", NULL, "Believe no declared shape but the inputs'"},
            LENIENT_OPTION,
            {0},
        },
    .run = run,
};
