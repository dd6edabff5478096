/*
 * An audit is an inference that goes on after a fault, and notes for each node what is wrong with
 * its types and shapes. It asks more of a node than its outputs depend on.
 */
#ifndef OGI_OPS_AUDIT_H
#define OGI_OPS_AUDIT_H

#include "ops/inference.h"
#include "schema/schema.h"

enum {
    OGI_INFER_AUDIT = 1 << 16 /* for ogi_facts_infer() */
};

/* It lives as long as its table of facts. */
struct ogi_objection {
    struct ogi_objection *next;
    og_fault fault;
    char message[]; /* names the node */
};

/* The first objection to a node, or NULL. Faults that need no inference are not among them. */
const struct ogi_objection *ogi_facts_objections(const struct ogi_facts *facts,
                                                 const og_node *node);

/* The opset that a node is judged by; 0 if its domain is not imported. */
int64_t ogi_opset_at(const og_node *node);

/* For rules */

static inline bool ogi_is_audit(const struct ogi_inference *call)
{
    return call->facts->flags & OGI_INFER_AUDIT;
}

/* Note a fault of the node. Outside an audit it does nothing. */
void ogi_object(struct ogi_inference *call, og_fault fault, const char *format, ...)
    OGI_PRINTF(3, 4);

/* For the walk: judge a node whose rule has run. The outputs of a faulty one become unknown. */
void ogi_audit_node(struct ogi_inference *call);

#endif
