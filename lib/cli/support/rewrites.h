/* What the commands that run passes share: naming passes, and the report of what they did. */
#ifndef SUPPORT_REWRITES_H
#define SUPPORT_REWRITES_H

#include "support/json.h"
#include "support/names.h"
#include "support/progress.h"

#define SKIP_OPTION                                 \
    {                                               \
        "skip", "PASSES", "Do not run these passes" \
    }

#define DRY_RUN_OPTION                                      \
    {                                                       \
        "dry-run", NULL, "Only report; OUT may be left out" \
    }
#define EXPLAIN_OPTION                                          \
    {                                                           \
        "explain", NULL, "Say why near matches were left alone" \
    }
#define SYMBOLS_OPTION                                                             \
    {                                                                              \
        "no-shared-symbols", NULL, "Inputs that share a symbol may differ in size" \
    }

/** For a command with the operands IN [OUT]: a usage error if it has neither OUT nor --dry-run. */
void require_output(const struct invocation *call);

/** @return The names from an option, after failing with the nearest if one is not a pass. */
struct names option_passes(const struct invocation *call, const char *option);

struct rewrite {
    const og_pass *pass;
    char *subject;
    char *message;
};

struct remark {
    struct rewrite about;
    og_note_kind kind;
    int64_t opset;
};

/** One run of passes. It must stay where it is from begin_run() to end_run(). */
struct run {
    og_pass_options options;
    struct names skipped, settings;
    struct progress_bar bar;
    struct rewrite *rewrites;
    size_t rewrite_count;
    struct remark *notes;
    size_t note_count;
    uint64_t nodes_before;
    /** A command may give these up: lines to open the report, or more keys for its JSON. */
    char *summary;
    json_t *details;
};

/** Fill in `run->options` for --skip, --dry-run, --explain, the passes' options and the report. */
void begin_run(struct run *run, og_model *model, const struct invocation *call);

/**
 * Fail unless `status` is OG_OK, save the model unless the run was dry, report, and free both.
 *
 * Warnings go to standard error, and the other notes into the report.
 *
 * @param itemized  Give a line to each rewrite, rather than to each pass.
 */
void end_run(struct run *run, og_status status, og_model *model, const struct invocation *call,
             bool itemized);

#endif
