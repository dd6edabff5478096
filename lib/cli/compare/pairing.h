/*
 * Which vertex of one model is which of another.
 *
 * Structure counts first and names break ties, as both kinds of name change from export to export.
 * A poor pairing makes the list of changes longer, but never hides a difference.
 */
#ifndef COMPARE_PAIRING_H
#define COMPARE_PAIRING_H

#include "compare/fingerprint.h"

struct side {
    struct outline outline;
    struct fingerprint *prints;
    /** For each vertex and each scope, its counterpart on the other side, or NONE. */
    uint32_t *partners;
    uint32_t *scope_partners;
};

struct pairing {
    struct side before;
    struct side after;
};

/** Takes time in proportion to the size of the models. */
struct pairing pair_models(og_model *before, og_model *after);
void free_pairing(struct pairing *pairing);

/** @return Whether two edges bring the same value: from paired ports, or from equal constants. */
bool same_source(const struct pairing *pairing, const struct edge *before,
                 const struct edge *after);

#endif
