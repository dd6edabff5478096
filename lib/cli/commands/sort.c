#include "command.h"
#include "support/fail.h"
#include "support/files.h"

#include <stdlib.h>

static int run(const struct invocation *call)
{
    og_model *model = open_model(call->operands[0]);
    require_ok(og_graph_sort(og_model_graph(model)));
    for (size_t i = 0; i < og_model_function_count(model); i++)
        require_ok(og_graph_sort(og_model_function(model, i)));
    save_and_free(model, call->operands[1], NULL);
    return EXIT_SUCCESS;
}

const struct command sort_command = {
    .name = "sort",
    .operands = "IN OUT",
    .summary = "Put the nodes in topological order",
    .details = "A node moves only to get in front of one that needs it.",
    .example = "model.onnx sorted.onnx",
    .run = run,
};
