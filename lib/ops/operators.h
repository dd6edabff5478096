/* What each operator computes. An element-wise one needs a row only to be followed or folded. */
#ifndef OGI_OPS_OPERATORS_H
#define OGI_OPS_OPERATORS_H

#include <onnxgraph/common.h>

struct ogi_inference;
struct ogi_evaluation;

struct ogi_operator {
    const char *name;
    /* Gives the outputs' types and shapes. */
    void (*infer)(struct ogi_inference *call);
    /* Gives the symbolic elements of a small output 0, whose shape is known. May be NULL. */
    void (*follow)(struct ogi_inference *call);
    /* Computes the outputs from constant inputs. May be NULL. */
    og_status (*evaluate)(struct ogi_evaluation *call);
};

/* The entry for an operator, or for that of a node; NULL if there is none. */
const struct ogi_operator *ogi_operator_named(const char *domain, const char *name);
const struct ogi_operator *ogi_operator_find(const og_node *node);

#endif
