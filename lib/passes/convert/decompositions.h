/*
 * Operators spelled out in simpler ones. docs/decompositions.md lists them.
 *
 * Each rule's pattern is the one node that it replaces, so whoever applies the rules decides which
 * nodes go. Try an operator's rules in order. A rule reads the node as the opset in force defines
 * it, and builds what that opset holds. Its result may need spelling out in turn, but never leads
 * back to the same operator. The results are typed and shaped at once, if the inputs were.
 */
#ifndef OGI_PASSES_CONVERT_DECOMPOSITIONS_H
#define OGI_PASSES_CONVERT_DECOMPOSITIONS_H

#include "rewrite/rule.h"

/* Lists of rules that each end with {0}; then NULL. */
extern const struct ogi_rule *const ogi_decompositions[];

/* Replaces every call of a local function that it can, and then removes the uncalled functions. */
extern const struct og_pass ogi_pass_inline_functions;

/* A whole rewrite: replace one call, and the calls that this brings in, or decline it. */
og_status ogi_inline_call(struct ogi_run *run, og_node *call);

#endif
