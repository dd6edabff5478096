/* Building nodes whose shapes are symbolic. All is for use in a rewrite, unchecked. */
#ifndef OGI_PASSES_FUSE_SIZES_H
#define OGI_PASSES_FUSE_SIZES_H

#include "rewrite/pass.h"

/* Values whose shapes the new nodes may read. Those that are computed too late are passed over. */
struct ogi_sizes {
    struct ogi_run *run;
    size_t count;
    const char *sources[24];
};

/* NULL does nothing. */
void ogi_sizes_offer(struct ogi_sizes *sizes, const char *value);

/* The rewrite is refused if one of these needs a size that no source tells. */

/* A list of int64 with these sizes. */
const char *ogi_build_shape(const struct ogi_sizes *sizes, const ogi_dim *dims, int rank);
/* The value in this shape, which it may have already. */
const char *ogi_build_reshape(const struct ogi_sizes *sizes, const char *value, const ogi_dim *dims,
                              int rank);
/* The value, broadcast so that its last axes have these sizes, unless they are proven to. */
const char *ogi_build_expand(const struct ogi_sizes *sizes, const char *value, const ogi_dim *dims,
                             int rank);

/* The fact of a value in the rewrite's graph. After a refusal, NULL gives one that knows nothing.
 */
const struct ogi_fact *ogi_built_fact(struct ogi_run *run, const char *value);
/* Whether `node` stands before `other`, in the same graph. */
bool ogi_stands_before(const og_node *node, const og_node *other);

#endif
