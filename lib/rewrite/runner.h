/* What the parts of the runner share. */
#ifndef OGI_REWRITE_RUNNER_H
#define OGI_REWRITE_RUNNER_H

#include "rewrite/pass.h"

/* Take in the caller's options, those with members of their own as settings. */
og_status ogi_read_pass_options(struct ogi_run *run, const og_pass_options *given);
/* Fail unless each name is that of a pass. */
og_status ogi_require_passes(const char *const *names, size_t count);
/* Note that the pass has run, and so has heeded its options. */
void ogi_heed_options(struct ogi_run *run, const og_pass *pass);
void ogi_warn_of_unheeded_options(struct ogi_run *run);
void ogi_release_settings(struct ogi_run *run);

/* Drop the reasons so far, after telling the caller those whose nodes remain if `tell` is set. */
void ogi_end_declines(struct ogi_run *run, bool tell);

/* For a message: the symbols that several axes of the inputs have. Empty if there is none. */
og_status ogi_list_shared_symbols(og_model *model, char list[OGI_MESSAGE_SIZE]);

/* After rewrites at opset 10: keep runtimes from taking a Slice for as long as its input. */
og_status ogi_declare_old_slices(struct ogi_run *run);

/* A visitor. Checkers hold a subgraph's value to outer value_info, which no pass keeps true. */
og_status ogi_drop_misplaced_value_info(og_graph *graph, void *unused);

#endif
