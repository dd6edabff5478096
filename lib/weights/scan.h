/* Going through all of a weight, in the pieces that it is cheapest to read in. */
#ifndef OGI_WEIGHTS_SCAN_H
#define OGI_WEIGHTS_SCAN_H

#include "ir/payload.h"

enum {
    OGI_SCAN_PIECE = 64 << 10
};

/* `bytes` are aligned for any element. Returning anything but OG_OK ends the scan with that. */
typedef og_status ogi_scan_fn(void *context, const void *bytes, size_t size);

/* The first `limit` bytes of a numeric tensor in order, OGI_SCAN_PIECE at a time. */
og_status ogi_scan_tensor(const og_tensor *tensor, uint64_t limit, ogi_scan_fn *visit,
                          void *context);
/* Every element once, in any order and in pieces of any size. */
og_status ogi_scan_unordered(const struct ogi_payload *payload, ogi_scan_fn *visit, void *context);
/* Whether two numeric tensors of one size hold the same bytes. */
og_status ogi_same_bytes(const og_tensor *a, const og_tensor *b, bool *same);

/*
 * The next piece of a payload that has a tiling, of at most `room` bytes, to be put end to end.
 * Start with a zeroed `tile`. False after the last. With `in_order` the pieces are runs that follow
 * each other.
 */
bool ogi_next_tile(const struct ogi_payload *payload, size_t room, bool in_order,
                   struct ogi_patch *tile);

#endif
