/* Numbers kept by text, to tell what was seen before. */
#ifndef SUPPORT_SEEN_H
#define SUPPORT_SEEN_H

#include "base/digest.h"

#include <onnxgraph/onnxgraph.h>

struct seen {
    struct ogi_digest_table table;
    uint64_t seed;
};

/** @return A table with room for `count` keys. */
struct seen make_seen(size_t count);
void free_seen(struct seen *seen);

/** @return The number of a text, which starts as 0, to read or set. Each `kind` has its own. */
uint64_t *seen_text(struct seen *seen, bool kind, const char *text);
/** @return The same for a node's domain, operator and overload. */
uint64_t *seen_operator(struct seen *seen, const og_node *node);

#endif
