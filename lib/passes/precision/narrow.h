/* What the passes that move values from 64 to 32 bits share. */
#ifndef OGI_PASSES_PRECISION_NARROW_H
#define OGI_PASSES_PRECISION_NARROW_H

#include "rewrite/pass.h"

/* The tensor as `dtype`, OG_INT32 or OG_FLOAT, with what is out of range clamped. */
og_status ogi_narrow_tensor(struct ogi_array *result, const og_tensor *tensor, og_dtype dtype);

/*
 * In a rewrite: make an int64 or double input read its value as `dtype`: from a clamped
 * copy of a constant, from before a Cast that widened it, or through `Cast_before_<node>_<label>`.
 */
void ogi_narrow_input(struct ogi_run *run, og_node *node, size_t index, og_dtype dtype,
                      const char *label);

/* In a rewrite: pass an output through `Cast_after_<node>_<label>`, which takes over its name. */
void ogi_cast_output(struct ogi_run *run, og_node *node, size_t index, og_dtype dtype,
                     const char *label);

#endif
