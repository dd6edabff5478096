#include "command.h"
#include "support/fail.h"
#include "support/files.h"
#include "support/names.h"

#include <stdlib.h>
#include <string.h>

static int run(const struct invocation *call)
{
    og_model *first = open_model(call->operands[0]);
    og_model *second = open_model(call->operands[1]);
    const char **outputs = NULL, **inputs = NULL;
    size_t output_count = 0, input_count = 0;
    for (size_t i = 0; i < call->option_count; i++) {
        if (strcmp(call->options[i].name, "connect") != 0)
            continue;
        struct names pairs = split_pairs(call->options[i].argument);
        for (size_t j = 0; j < pairs.count; j++) {
            const char *rest;
            char *output = split_pair(&(struct given_option){"connect", pairs.items[j]},
                                      "OUTPUT=INPUT", &rest);
            char *input = unescape_name(rest);
            APPEND(outputs, output_count,
                   og_type_name(resolve_declaration(first, OG_OUTPUT, output)));
            APPEND(inputs, input_count, og_type_name(resolve_declaration(second, OG_INPUT, input)));
            free(output);
            free(input);
        }
        free_names(&pairs);
    }

    uint32_t flags = (has_option(call, "keep-outputs") ? OG_CONCAT_KEEP_OUTPUTS : 0) |
                     (has_option(call, "share-inputs") ? OG_CONCAT_SHARE_INPUTS : 0);
    og_model *joined = require(og_model_concat(first, second, outputs, inputs, input_count, flags));
    free(outputs);
    free(inputs);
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
