/* The details of a change as printable text. */
#ifndef COMPARE_DETAILS_H
#define COMPARE_DETAILS_H

#include <onnxgraph/onnxgraph.h>

struct detail_text {
    /** Such as "attribute alpha" or "input 0". */
    char *what;
    /** NULL where the item has no such thing. */
    char *before;
    char *after;
    /** How much of a tensor's data differs, or NULL. */
    char *note;
};

/** @return The texts of a detail of the change with the index `change`. */
struct detail_text describe_detail(const og_diff *diff, size_t change, size_t index);
void free_detail_text(struct detail_text *text);

#endif
