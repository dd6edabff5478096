/*
 * Fitting a model to a compiler: another opset, an older IR version, fewer operators.
 *
 *     og_convert_options target = {.size = sizeof target, .opset = 11};
 *     if (og_model_convert(model, &target, NULL, NULL) != OG_OK)
 *         puts(og_error_message());
 *
 * docs/convert.md says what can be converted. Since 1.1.
 */
#ifndef ONNXGRAPH_CONVERT_H
#define ONNXGRAPH_CONVERT_H

#include <onnxgraph/passes.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A node that does not fit the target as it is. Later releases may add members. */
typedef struct og_misfit {
    /** As for og_rewrite_fn. */
    const char *node;
    /** "" for the default domain. */
    const char *domain;
    const char *op_type;
    /** The local function that it lies in, or "". */
    const char *function;
    /** Why it does not fit. This and the next two are lines without control characters. */
    const char *cause;
    /** Why it cannot be mended; NULL if it can. */
    const char *obstacle;
    /** What would get past the obstacle, such as fixed input shapes; NULL if there is none. */
    const char *help;
} og_misfit;

/** Hears of a misfit, which lasts only for the call. It must not use the model. */
typedef void (*og_misfit_fn)(void *context, const og_misfit *misfit);

enum {
    /** Inline local functions, and spell out every operator that ONNX does not define. */
    OG_CONVERT_STANDARD_ONLY = 1
};

/** Zero it, set `size` to its sizeof, then set what you need. */
typedef struct og_convert_options {
    size_t size;
    /** OG_CONVERT_* flags. */
    uint32_t flags;
    /** The version of the default domain: a later one, or an earlier one from 9 on. 0: its own. */
    int64_t opset;
    /** 0: it rises as the opset needs, and falls with the opset as far as the content allows. */
    int64_t ir_version;
    /** Operators to spell out, such as "Gelu" in any domain, or "com.microsoft::Gelu". */
    const char *const *without;
    size_t without_count;
    /** Unless NULL, all other operators are spelled out. "Gelu" is the standard one alone. */
    const char *const *ops;
    size_t op_count;
    /** Hears of each misfit, whether or not the conversion succeeds. */
    og_misfit_fn misfit;
    void *misfit_context;
} og_convert_options;

/**
 * Convert the model, its subgraphs and its functions, whole or not at all.
 *
 * The results stay the same, up to floating-point rounding. So do the names of nodes, inputs and
 * outputs; a new node is named after the one that it replaces. Functions are inlined if they
 * cannot be converted as they are. The report and the notes name a pass "convert".
 *
 * @param target    What the model is to fit.
 * @param options   May be NULL. With OG_RUN_DRY, the misfits are a report on the model as it is.
 * @param rewrites  Receives the number of rewrites, 0 on failure. May be NULL.
 * @return OG_ERROR_UNSUPPORTED for a misfit with an obstacle, or content that needs a later IR
 *         version; OG_ERROR_ARGUMENT for a version out of range; OG_ERROR_NOT_FOUND for an unknown
 *         operator in `without`; else as for og_model_run_passes().
 * @since 1.1
 */
OG_API og_status og_model_convert(og_model *model, const og_convert_options *target,
                                  const og_pass_options *options, size_t *rewrites);

#ifdef __cplusplus
}
#endif

#endif
