/* The changes of operators that need more than a new version number, for raise_opset.c. */
#ifndef OGI_PASSES_CONVERT_OPSET_STEPS_H
#define OGI_PASSES_CONVERT_OPSET_STEPS_H

#include "rewrite/pass.h"

/* One node on its way up, in an open rewrite. The nodes that a step adds are of the target. */
struct ogi_raising {
    struct ogi_run *run;
    og_node *node;
    int64_t target;
    /* The function attributes that some call may leave out, by the address of their handle. */
    const struct ogi_map *optional_attrs;
    /* Set by a step that cannot convert the node: why. Static text. */
    const char *obstacle;
    bool changed;
};

/* Take the node through every change of its operator after opset `from`. */
void ogi_raise_node(struct ogi_raising *raising, int64_t from);

/* Whether the operator has any such change. */
bool ogi_raising_has_steps(const char *op_type, int64_t from, int64_t target);

#endif
