#include "command.h"
#include "support/fail.h"
#include "support/files.h"
#include "support/names.h"
#include "support/wildcards.h"

#include <stdlib.h>

static struct names value_names(og_model *model, const struct invocation *call, const char *option,
                                enum value_kind kind)
{
    return expand_values(model, option_names(call, option, og_model_graph(model), is_value_name),
                         kind);
}

static og_model *extract_by_values(og_model *model, const struct invocation *call)
{
    struct names inputs = value_names(model, call, "inputs", INPUT_OR_COMPUTED_VALUE);
    struct names outputs = value_names(model, call, "outputs", COMPUTED_VALUE);
    bool adding = has_option(call, "add-inputs");
    og_model *part = og_graph_extract(og_model_graph(model), (const char *const *)inputs.items,
                                      inputs.count, (const char *const *)outputs.items,
                                      outputs.count, adding ? OG_EXTRACT_ADD_INPUTS : 0);
    if (part == NULL && og_error_code() == OG_ERROR_GRAPH && inputs.count > 0 && !adding)
        fail("%s (--add-inputs adds what is missing)", og_error_message());
    free_names(&inputs);
    free_names(&outputs);
    return require(part);
}

/* NULL if the option was not given. */
static og_node **named_nodes(og_model *model, const struct invocation *call, const char *option,
                             size_t *count)
{
    return expand_nodes(model, option_names(call, option, og_model_graph(model), is_node_name),
                        true, count);
}

static og_model *extract_by_nodes(og_model *model, const struct invocation *call)
{
    size_t start_count = 0, end_count = 0;
    og_node **starts = named_nodes(model, call, "start-nodes", &start_count);
    og_node **ends = named_nodes(model, call, "end-nodes", &end_count);
    og_model *part =
        og_graph_extract_nodes(og_model_graph(model), starts, start_count, ends, end_count);
    free(starts);
    free(ends);
    return require(part);
}

static void warn_of_untyped(og_model *part, og_role role)
{
    og_graph *graph = og_model_graph(part);
    for (size_t i = 0; i < og_graph_declaration_count(graph, role); i++) {
        const og_type *type = og_graph_declaration(graph, role, i);
        if (og_type_get_kind(type) == OG_TYPE_UNKNOWN)
            warn("the type of '%s' is unknown, and a runtime may need it", og_type_name(type));
        else if (og_type_get_kind(type) == OG_TYPE_TENSOR && og_type_rank(type) < 0)
            warn("the rank of '%s' is unknown, and ONNX's checker asks for it", og_type_name(type));
    }
}

static int run(const struct invocation *call)
{
    bool by_values = has_option(call, "inputs") || has_option(call, "outputs");
    bool by_nodes = has_option(call, "start-nodes") || has_option(call, "end-nodes");
    if (by_values == by_nodes)
        fail_usage(
            "cut either by values (--inputs, --outputs) or by nodes (--start-nodes, --end-nodes)");
    og_model *model = open_model(call->operands[0]);
    og_model *part = by_values ? extract_by_values(model, call) : extract_by_nodes(model, call);
    og_model_free(model);
    warn_of_untyped(part, OG_INPUT);
    warn_of_untyped(part, OG_OUTPUT);
    save_and_free(part, call->operands[1], NULL);
    return EXIT_SUCCESS;
}

const struct command extract_command = {
    .name = "extract",
    .operands = "IN OUT",
    .summary = "Cut out the part between some values or nodes",
    .details = "A side that is left out reaches to the model's own inputs or outputs.",
    .example = "model.onnx encoder.onnx --inputs ids,mask --outputs hidden",
    .options =
        (const struct command_option[]){
            {"inputs", "VALUES", "The values at which the part begins"},
            {"outputs", "VALUES", "The values at which it ends"},
            {"add-inputs", NULL, "Make inputs of whatever else it needs"},
            {"start-nodes", "NODES", "The first nodes of the part"},
            {"end-nodes", "NODES", "Its last nodes"},
            {0},
        },
    .run = run,
};
