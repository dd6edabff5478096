#include "support/seen.h"

#include "platform/platform.h"
#include "support/fail.h"

#include <stdlib.h>

struct seen make_seen(size_t count)
{
    struct seen seen = {.table = ogi_digest_table_new(count)};
    require_memory(seen.table.slots);
    if (!get_random(&seen.seed))
        seen.seed = (uintptr_t)seen.table.slots;
    return seen;
}

void free_seen(struct seen *seen)
{
    free(seen->table.slots);
}

uint64_t *seen_text(struct seen *seen, bool kind, const char *text)
{
    return ogi_digest_entry(&seen->table, ogi_digest_text(seen->seed + kind, text));
}

uint64_t *seen_operator(struct seen *seen, const og_node *node)
{
    uint64_t hash = ogi_digest_text(seen->seed + 2, og_node_op_type(node));
    if (!og_node_is(node, og_node_op_type(node)))
        hash = ogi_digest_text(hash, og_node_domain(node));
    if (*og_node_overload(node) != '\0')
        hash = ogi_digest_text(hash + 1, og_node_overload(node));
    return ogi_digest_entry(&seen->table, hash);
}
