/* LayerNormalization, and RMSNormalization, which is the same without the mean and the bias. */
#include "passes/fuse/norm.h"

static bool is_layer_norm(struct ogi_site *site)
{
    struct ogi_norm *norm = ogi_read_norm(site);
    return norm && norm->is_centred && ogi_norm_take_weights(site, norm, true);
}

static bool is_rms_norm(struct ogi_site *site)
{
    struct ogi_norm *norm = ogi_read_norm(site);
    return norm && !norm->is_centred && ogi_norm_take_weights(site, norm, false);
}

static void rewrite(struct ogi_site *site)
{
    struct ogi_run *run = site->run;
    const struct ogi_norm *norm = site->state;
    size_t rank = (size_t)norm->axis_count;
    run->before = norm->last;
    const char *scale = ogi_norm_weight(run, norm, norm->scale, 1, norm->sizes, rank);
    const char *bias =
        norm->bias ? ogi_norm_weight(run, norm, norm->bias, 0, norm->sizes, rank) : "";
    const char *result =
        ogi_build(run, NULL, norm->is_centred ? "LayerNormalization" : "RMSNormalization",
                  ARGS(VALUE(norm->input), VALUE(scale), VALUE(bias),
                       INTEGER("axis", -norm->axis_count), REAL("epsilon", norm->epsilon)));
    ogi_put_results(run, norm->last, &result, 1);
    if (norm->has_guessed_size && ogi_rewrite_is_sound(run))
        ogi_note(run, OG_NOTE_ASSUMPTION, run->subject,
                 "assumes that the last axes of '%s' have the sizes of the weights, and not 1",
                 norm->input);
}

static const struct ogi_rule layer_rules[] = {
    OGI_NORM_RULES("became LayerNormalization", is_layer_norm, rewrite),
    {0},
};

static const struct ogi_rule rms_rules[] = {
    OGI_NORM_RULES("became RMSNormalization", is_rms_norm, rewrite),
    {0},
};

const struct og_pass ogi_pass_fuse_layer_norm = {
    .name = "fuse-layer-norm",
    .summary = "Form LayerNormalization from its formula (opset 17)",
    .flags = OG_PASS_EXACT,
    .group = "fuse",
    .rules = layer_rules,
    .enters_functions = true,
};

const struct og_pass ogi_pass_fuse_rms_norm = {
    .name = "fuse-rms-norm",
    .summary = "Form RMSNormalization from its formula (opset 23)",
    .flags = OG_PASS_EXACT,
    .group = "fuse",
    .rules = rms_rules,
    .enters_functions = true,
};
