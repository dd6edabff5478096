/* What the rules that rebuild a region share. */
#ifndef OGI_PASSES_NPU_REGION_H
#define OGI_PASSES_NPU_REGION_H

#include "rewrite/pass.h"

/* Whether the list attribute is absent, or holds nothing but `value`. */
bool ogi_attr_is_all(const og_node *node, const char *name, int64_t value);
/* Whether `auto_pad` makes the node's padding depend on its input. */
bool ogi_pads_itself(const og_node *node);
/* Whether runtimes can be trusted with a Slice, beside this node, along an axis of this size. */
bool ogi_can_slice(const og_node *node, ogi_dim size);

/* The rest is for use in a rewrite. */

/* Like ogi_build(), with this name for the node: scripts for auto_optimizer look for it. */
const char *ogi_build_named(struct ogi_run *run, const char *op_type, const og_operand *operands,
                            size_t operand_count, const char *format, ...) OGI_PRINTF(5, 6);
/* Like ogi_add_array(), for the result of arithmetic that ended with `status`. It is released. */
const char *ogi_add_result(struct ogi_run *run, const char *label, og_status status,
                           struct ogi_array *array);
/* A new constant: `count` positions of a tensor's last axis. */
const char *ogi_add_columns(struct ogi_run *run, const og_tensor *tensor, int64_t first,
                            int64_t count);

#endif
