/* What the passes that write Reshape targets share. */
#ifndef OGI_PASSES_SIMPLIFY_RESHAPE_H
#define OGI_PASSES_SIMPLIFY_RESHAPE_H

#include "rewrite/pass.h"

/* Whether it is a Reshape with a -1 at `axis`. That fails when the other sizes hold a 0, so a new
 * target may fail then too. */
bool ogi_reshape_leaves_open(struct ogi_run *run, const og_node *node, size_t axis);

/*
 * Find a constant target, of sizes, 0s and at most one -1, that turns a tensor like `from` into the
 * output of `node` in every run, also when it is empty.
 */
bool ogi_find_reshape_target(struct ogi_run *run, const og_node *node, const struct ogi_fact *from,
                             struct ogi_ints *target);

#endif
