/*
 * Which vertex of one model is which of another. Structure counts first and names break ties, as
 * both kinds of name change from export to export.
 */
#ifndef OGI_ANALYSIS_PAIRING_H
#define OGI_ANALYSIS_PAIRING_H

#include "analysis/fingerprint.h"

struct ogi_diff_side {
    og_outline *outline;
    struct ogi_fingerprint *prints;
    uint64_t *scope_labels;
    /* For each vertex and each scope, its counterpart on the other side, or OG_NO_INDEX. */
    uint32_t *partners;
    uint32_t *scope_partners;
};

/* Set the partners, which start as OG_NO_INDEX. */
og_status ogi_pair_sides(struct ogi_diff_side *before, struct ogi_diff_side *after);

#endif
