/* Hashes that say what a vertex is and where it stands, whatever the names and the list order. */
#ifndef COMPARE_FINGERPRINT_H
#define COMPARE_FINGERPRINT_H

#include "compare/outline.h"

/** One way of seeing a vertex, alone and in its context. */
struct view {
    uint64_t own;
    /** With all that it is computed from. */
    uint64_t upstream;
    /** With all that is computed from it. */
    uint64_t downstream;
};

struct fingerprint {
    /** The constant's type, shape and data; for another node, its attributes. */
    uint64_t content;
    /** It is a node with a constant operand that is large enough to be one of a kind. */
    bool weighted;
    /** By operator, attributes and constant operands. */
    struct view exact;
    /** By operator alone. */
    struct view rough;
};

/** Reads every weight once. @return A fingerprint for each vertex, to free(). */
struct fingerprint *take_fingerprints(const struct outline *outline);

/** @return A hash of the attribute's value. Subgraphs count only by their number. */
uint64_t hash_attr(const og_attr *attr);

#endif
