/* What differs between two paired models. */
#ifndef COMPARE_CHANGES_H
#define COMPARE_CHANGES_H

#include "compare/pairing.h"

/** One way in which an item differs, as printable text. */
struct detail {
    /** Such as "attribute alpha" or "input 0". */
    char *what;
    /** NULL where the item has no such thing. */
    char *before;
    char *after;
    /** How much of a tensor's data differs, or NULL. */
    char *note;
    /** It says only that a port reads another value. */
    bool rewiring;
};

/** An item was added if `before` is NONE, and removed if `after` is. With both, it is the model. */
struct change {
    uint32_t before;
    uint32_t after;
    struct detail *details;
    size_t detail_count;
};

struct changes {
    struct change *items;
    size_t count;
};

/** @return The changes, in the later model's order. */
struct changes list_changes(const struct pairing *pairing);
void free_changes(struct changes *changes);

#endif
