/* Raises the default domain's opset, in the main graph and in every function. */
#include "passes/convert/conversion.h"

#include <inttypes.h>

enum {
    OLDEST_TARGET = 7
};

og_status ogi_raise_opset(struct ogi_run *run, int64_t target)
{
    struct ogi_conversion conversion = {.run = run, .domain = "", .target = target};
    og_status status = ogi_convert(&conversion);
    if (status == OG_OK)
        status = ogi_conclude_conversion(&conversion);
    ogi_release_conversion(&conversion);
    return status;
}

static og_status visit_model(struct ogi_run *run)
{
    int64_t target = ogi_option_integer(run, "opset", 0), from = og_model_opset(run->model, NULL);
    if (target < OLDEST_TARGET || target > og_newest_opset(NULL))
        return ogi_fail(OG_ERROR_ARGUMENT, "the opset to reach must be given, from %d to %d",
                        OLDEST_TARGET, (int)og_newest_opset(NULL));
    if (from > target)
        return ogi_fail(OG_ERROR_UNSUPPORTED,
                        "the opset is %" PRId64 ", and cannot be lowered to %" PRId64
                        " by this pass; 'convert' does that",
                        from, target);
    return ogi_raise_opset(run, target);
}

static const struct ogi_option options[] = {
    {"opset", OG_OPTION_INTEGER, "The version of the default domain to reach"},
    {0},
};

const struct og_pass ogi_pass_raise_opset = {
    .name = "raise-opset",
    .summary = "Convert the model to the newer opset given in the `opset` option",
    .flags = OG_PASS_EXACT | OG_PASS_NEEDS_OPTIONS,
    .group = "convert",
    .options = options,
    .visit_model = visit_model,
    .once = true,
};
