/* Whether one node is what its schema asks for. The builder and the strict check both ask this. */
#ifndef OGI_SCHEMA_CONFORM_H
#define OGI_SCHEMA_CONFORM_H

#include "base/error.h"
#include "schema/schema.h"

/* As much of a value's type as a schema speaks of. */
struct ogi_port_type {
    enum ogi_type_form form;
    og_dtype dtype; /* OG_UNDEFINED if it is not known, and then anything goes */
};

struct ogi_complaint {
    og_fault fault;
    int64_t needed_opset; /* the first that would not complain of this; 0 if none would */
    /* What follows the node's name, such as "has no attribute 'axsi'; did you mean 'axis'?". */
    char message[OGI_MESSAGE_SIZE];
};

typedef void ogi_complaint_fn(void *context, const struct ogi_complaint *complaint);

/* Why the standard has no such operator at this opset. */
void ogi_explain_absence(const char *domain, const char *op_type, int64_t opset,
                         struct ogi_complaint *complaint);
/* Why this version has no attribute of that name. */
void ogi_explain_unknown_attr(const og_schema *schema, const char *name,
                              struct ogi_complaint *complaint);

/*
 * Complain of each fault in the node's ports and attributes.
 *
 * `types` has one for each input and then each output, or is NULL to leave types unchecked.
 */
void ogi_check_conformance(const og_node *node, const og_schema *schema,
                           const struct ogi_port_type *types, ogi_complaint_fn *complain,
                           void *context);

/* Such as "a list of integers". */
const char *ogi_attr_kind_text(og_attr_kind kind);

#endif
