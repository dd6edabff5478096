/* The options "keep-nodes" and "keep-ops" of the passes that lower precision. */
#ifndef OGI_PASSES_PRECISION_KEEP_LISTS_H
#define OGI_PASSES_PRECISION_KEEP_LISTS_H

#include "rewrite/pass.h"

/* Rows for a pass's table of options. */
#define OGI_KEEP_OPTIONS                                                          \
    {"keep-nodes", OG_OPTION_NODES, "Nodes that keep their precision"},           \
    {                                                                             \
        "keep-ops", OG_OPTION_TEXTS, "Operators whose nodes keep their precision" \
    }

/* By name; the word is 1 once the model is seen to have it. */
struct ogi_keep_lists {
    struct ogi_map nodes, op_types;
};

/* Fill zeroed lists. Fails for a name that neither the model nor the standard has. */
og_status ogi_read_keep_lists(struct ogi_keep_lists *lists, const struct ogi_run *run);
bool ogi_is_kept(const struct ogi_keep_lists *lists, const og_node *node);
void ogi_free_keep_lists(struct ogi_keep_lists *lists);

#endif
