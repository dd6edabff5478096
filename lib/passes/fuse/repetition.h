/* Proving that a table repeats its elements, from its constants or from how it is computed. */
#ifndef OGI_PASSES_FUSE_REPETITION_H
#define OGI_PASSES_FUSE_REPETITION_H

#include "rewrite/pass.h"

/* Whether the value is made of runs of `distance` elements, each followed by a copy of itself. */
bool ogi_holds_runs_twice(struct ogi_run *run, og_graph *graph, const char *value,
                          int64_t distance);

#endif
