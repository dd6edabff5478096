#include "command.h"
#include "support/fail.h"
#include "support/files.h"

#include <stdlib.h>
#include <string.h>

static int run(const struct invocation *call)
{
    bool external = has_option(call, "external-data") || has_option(call, "data-name") ||
                    has_option(call, "data-threshold");
    if (external && has_option(call, "inline-data"))
        fail_usage("--inline-data does not go with the options for external data");
    if (external && strcmp(call->operands[1], "-") == 0)
        fail_usage("external data needs a file as OUT, to lie beside");

    og_save_options options = {.data_name = option_argument(call, "data-name")};
    if (external)
        options.storage = OG_STORAGE_EXTERNAL;
    else if (has_option(call, "inline-data"))
        options.storage = OG_STORAGE_INLINE;
    /* To the library 0 means its default. */
    int64_t threshold = option_number(call, "data-threshold", 1024);
    options.data_threshold = threshold > 0 ? (uint64_t)threshold : 1;
    save_and_free(open_model(call->operands[0]), call->operands[1], &options);
    return EXIT_SUCCESS;
}

const struct command copy_command = {
    .name = "copy",
    .operands = "IN OUT",
    .summary = "Copy a model, or move its weights to or from a data file",
    .example = "model.onnx split/model.onnx --external-data",
    .options =
        (const struct command_option[]){
            {"inline-data", NULL, "Put all weights in the model file"},
            {"external-data", NULL, "Put large weights in one data file beside it"},
            {"data-name", "NAME", "The same, in this file, replacing it"},
            {"data-threshold", "BYTES", "The same, from this size up (default 1024)"},
            {0},
        },
    .run = run,
};
