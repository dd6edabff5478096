/* Which operators the caller of a conversion rules out. */
#ifndef OGI_PASSES_CONVERT_OPERATOR_FILTER_H
#define OGI_PASSES_CONVERT_OPERATOR_FILTER_H

#include "rewrite/pass.h"

/* Zero it first, and free it even after a failure. It points into the options. */
struct ogi_operator_filter {
    bool is_standard_only;
    bool has_list;
    struct ogi_map names;
};

og_status ogi_read_operator_filter(struct ogi_operator_filter *filter, struct ogi_run *run,
                                   const og_convert_options *options);
void ogi_free_operator_filter(struct ogi_operator_filter *filter);

/* Why the node may not stay, as static text; or NULL, as for a NULL filter. */
const char *ogi_why_ruled_out(const struct ogi_operator_filter *filter, const og_node *node);

#endif
