#include "command.h"
#include "support/fail.h"
#include "support/files.h"
#include "support/names.h"
#include "support/wildcards.h"

#include <stdlib.h>
#include <string.h>

struct joints {
    const char **outputs, **inputs;
    size_t output_count, input_count;
};

static void add_joints(struct joints *joints, og_model *first, const char *output, og_model *second,
                       const char *input)
{
    struct names outputs = fitting_values(first, output, OUTPUT_VALUE);
    for (size_t i = 0; i < outputs.count; i++) {
        char *partner = paired_name(output, input, &outputs, i);
        struct names inputs = fitting_values(second, partner, INPUT_VALUE);
        for (size_t j = 0; j < inputs.count; j++) {
            APPEND(joints->outputs, joints->output_count,
                   og_type_name(resolve_declaration(first, OG_OUTPUT, outputs.items[i])));
            APPEND(joints->inputs, joints->input_count,
                   og_type_name(resolve_declaration(second, OG_INPUT, inputs.items[j])));
        }
        free_names(&inputs);
        free(partner);
    }
    free_names(&outputs);
}

static int run(const struct invocation *call)
{
    og_model *first = open_model(call->operands[0]);
    og_model *second = open_model(call->operands[1]);
    struct joints joints = {0};
    for (size_t i = 0; i < call->option_count; i++) {
        if (strcmp(call->options[i].name, "connect") != 0)
            continue;
        struct names pairs = split_pairs(call->options[i].argument);
        for (size_t j = 0; j < pairs.count; j++) {
            const char *rest;
            char *output = split_pair(&(struct given_option){"connect", pairs.items[j]},
                                      "OUTPUT=INPUT", &rest);
            char *input = unescape_name(rest);
            add_joints(&joints, first, output, second, input);
            free(output);
            free(input);
        }
        free_names(&pairs);
    }

    uint32_t flags = (has_option(call, "keep-outputs") ? OG_CONCAT_KEEP_OUTPUTS : 0) |
                     (has_option(call, "share-inputs") ? OG_CONCAT_SHARE_INPUTS : 0);
    og_model *joined = require(
        og_model_concat(first, second, joints.outputs, joints.inputs, joints.input_count, flags));
    free(joints.outputs);
    free(joints.inputs);
    og_model_free(first);
    og_model_free(second);
    save_and_free(joined, call->operands[2], NULL);
    return EXIT_SUCCESS;
}

const struct command concat_command = {
    .name = "concat",
    .operands = "A B OUT",
    .summary = "Join two models, feeding outputs of A to inputs of B",
    .details = "Without --connect, those of equal name are joined, or else the only output to\n"
               "the only input. Other names that clash get a suffix.",
    .example = "resize.onnx model.onnx both.onnx --connect resized=image",
    .options =
        (const struct command_option[]){
            {"connect", "OUTPUT=INPUT", "Join these two; may be repeated"},
            {"keep-outputs", NULL, "Keep the joined outputs as outputs too"},
            {"share-inputs", NULL, "Make one input of two with the same name"},
            {0},
        },
    .run = run,
};
