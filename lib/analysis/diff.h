/* The inside of a diff. */
#ifndef OGI_ANALYSIS_DIFF_H
#define OGI_ANALYSIS_DIFF_H

#include "analysis/pairing.h"

#include <onnxgraph/diff.h>

struct ogi_listed_change {
    og_change change;
    size_t first_detail;
};

struct og_diff {
    /* Indexed by og_side. */
    struct ogi_diff_side sides[2];
    struct ogi_hasher hasher;
    VECTOR(struct ogi_listed_change) changes;
    VECTOR(og_detail) details;
};

/* Fill the changes and details of two paired sides. */
og_status ogi_list_changes(og_diff *diff);

#endif
