/* The job behind `onnxgraph fuse`. */
#include "rewrite/pass.h"

#include "ir/journal.h"

/* Simplifying first leaves the fusions fewer spellings to know, and afterwards it tidies up. */
static og_status fuse(struct ogi_run *run, const void *context)
{
    (void)context;
    const og_pass *raise = og_pass_find("raise-opset");
    if (ogi_option_integer(run, "opset", INT64_MIN) != INT64_MIN)
        TRY(ogi_run_team(run, &raise, 1));
    TRY(ogi_run_all(run, OG_PASS_SIMPLIFY, NULL));
    size_t rewrites = run->rewrites;
    TRY(ogi_run_all(run, 0, "fuse"));
    return run->rewrites == rewrites ? OG_OK : ogi_run_all(run, OG_PASS_SIMPLIFY, NULL);
}

og_status og_model_fuse(og_model *model, const og_pass_options *options, size_t *rewrites)
{
    if (rewrites)
        *rewrites = 0;
    return OGI_EDIT(model, ogi_run_job(model, options, fuse, NULL, rewrites));
}
