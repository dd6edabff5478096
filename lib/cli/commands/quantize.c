#include "command.h"
#include "support/fail.h"
#include "support/files.h"
#include "support/rewrites.h"

#include <stdlib.h>

static const char *const passes[] = {"quantize", NULL};

static int run(const struct invocation *call)
{
    require_output(call);
    if (!has_option(call, "bits"))
        fail_usage("missing option: --bits 8 or --bits 4");
    og_model *model = open_model(call->operands[0]);
    struct run job;
    begin_run(&job, model, call);
    og_status status = og_model_run_passes(model, passes, 1, &job.options, NULL);
    if (status == OG_ERROR_ARGUMENT)
        fail_usage("%s", og_error_message());
    end_run(&job, status, model, call, false);
    return EXIT_SUCCESS;
}

const struct command quantize_command = {
    .name = "quantize",
    .operands = "IN [OUT]",
    .summary = "Store the weights as integers of 8 or 4 bits",
    .details = "Each weight is rounded to the nearest, with no data, as the model is saved.\n"
               "Without --block, 8 bits go by channel, and 4 bits and nbits in blocks of 128.\n"
               "The report lists the weights that are left alone. The results change.",
    .example = "model.onnx small.onnx --bits 4 --block 32",
    .options =
        (const struct command_option[]){
            DRY_RUN_OPTION,
            JSON_OPTION,
            {0},
        },
    .passes = passes,
    .run = run,
};
