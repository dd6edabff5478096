#include "command.h"
#include "compare/drawing.h"
#include "support/fail.h"
#include "support/files.h"
#include "support/names.h"
#include "support/wildcards.h"

#include <stdlib.h>

static int run(const struct invocation *call)
{
    if (has_option(call, "depth") && !has_option(call, "around"))
        fail_usage("--depth needs --around");
    int64_t depth = option_number(call, "depth", 2);
    og_model *model = open_model(call->operands[0]);
    size_t count;
    og_node **centres = expand_nodes(
        model, option_names(call, "around", og_model_graph(model), is_node_name), false, &count);

    add_shapes(model);
    og_outline *outline = require(og_model_outline(model));
    draw_model(outline, centres, count, depth);
    og_outline_free(outline);
    free(centres);
    og_model_free(model);
    return EXIT_SUCCESS;
}

const struct command dot_command = {
    .name = "dot",
    .operands = "IN",
    .summary = "Draw the graph, with its shapes, for Graphviz",
    .example = "model.onnx --around /norm/Mul | dot -Tsvg > part.svg",
    .options =
        (const struct command_option[]){
            {"around", "NODES", "Draw only the neighbourhood of these nodes"},
            {"depth", "N", "How many steps it reaches (default 2)"},
            {0},
        },
    .run = run,
};
