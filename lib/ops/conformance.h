/* Checking a node against its schema, with the types that inference found. */
#ifndef OGI_OPS_CONFORMANCE_H
#define OGI_OPS_CONFORMANCE_H

#include "ops/facts.h"
#include "schema/conform.h"

/* As much of a fact as a schema speaks of. */
struct ogi_port_type ogi_fact_port_type(const struct ogi_fact *fact);

/* As ogi_check_conformance(). It fails only for lack of memory. */
og_status ogi_check_typed_node(struct ogi_facts *facts, const og_node *node,
                               const og_schema *schema, ogi_complaint_fn *complain, void *context);

#endif
