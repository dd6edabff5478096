/* Hashes that say what a vertex is and where it stands, whatever the names and the list order. */
#ifndef OGI_ANALYSIS_FINGERPRINT_H
#define OGI_ANALYSIS_FINGERPRINT_H

#include "analysis/outline.h"

/* One way of seeing a vertex, alone and in its context. */
struct ogi_diff_view {
    uint64_t own;
    /* With all that it is computed from. */
    uint64_t upstream;
    /* With all that is computed from it. */
    uint64_t downstream;
};

struct ogi_fingerprint {
    /* The constant's type, shape and data; for another node, its attributes. */
    uint64_t content;
    /* It is a node with a constant operand that is large enough to be one of a kind. */
    bool weighted;
    /* By operator, attributes and constant operands. */
    struct ogi_diff_view exact;
    /* By operator alone. */
    struct ogi_diff_view rough;
};

/* Hashes of one hasher can be compared. The first failure stays, and later hashes mean nothing. */
struct ogi_hasher {
    uint64_t seed;
    og_status status;
    /* OGI_HASHER_CHUNK bytes to read weights into. */
    void *chunk;
};

enum {
    OGI_HASHER_CHUNK = 256 * 1024
};

/* Subgraphs count only by their number. */
uint64_t ogi_hash_attr(struct ogi_hasher *hasher, const og_attr *attr);
uint64_t ogi_hash_type(uint64_t hash, const og_type *type);

/* Fill a zeroed fingerprint for each vertex, and for each scope a label that tells it from the
 * others with its owner. Reads every weight once. */
og_status ogi_take_fingerprints(struct ogi_hasher *hasher, const og_outline *outline,
                                struct ogi_fingerprint *prints, uint64_t *labels);

#endif
