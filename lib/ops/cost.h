/* The multiply-accumulates of operators. */
#ifndef OGI_OPS_COST_H
#define OGI_OPS_COST_H

#include "ops/inference.h"

/*
 * Count those of a node that has just been inferred, without its subgraphs. An operator that forms
 * no sums of products has none. False if the operator is one that cannot be counted; otherwise
 * `*macs` is unknown only where a shape is.
 */
bool ogi_count_macs(struct ogi_inference *call, ogi_dim *macs);

/* The number of elements of a tensor; unknown for anything else. */
ogi_dim ogi_fact_element_count(struct ogi_algebra *algebra, const struct ogi_fact *fact);
/* The bytes of a tensor, or of all that a sequence or optional holds. */
ogi_dim ogi_fact_bytes(struct ogi_algebra *algebra, const struct ogi_fact *fact);

#endif
