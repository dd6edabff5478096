/*
 * The bytes behind a tensor. A payload never changes, and models on different threads may share
 * one. A pass that derives weights embeds this struct in its own, and they are computed as they
 * are read or saved.
 */
#ifndef OGI_IR_PAYLOAD_H
#define OGI_IR_PAYLOAD_H

#include "base/error.h"

#include <stdatomic.h>

/* Where a sequential read of varint data stopped. It belongs to the reading model. */
struct ogi_read_cursor;
struct ogi_payload;
struct ogi_file_info;

/* Runs of equal length at equal distances, and the distance at which they are to be put. */
struct ogi_patch {
    uint64_t start;
    size_t length;
    size_t rows;
    uint64_t pitch;
    size_t out_pitch;
};

/*
 * Some payloads are cheap to read only in tiles, as a row of a transposed matrix needs a little of
 * every row of its source. In bytes; all zero for one that is best read in order.
 */
struct ogi_tiling {
    uint64_t pitch; /* of a row */
    uint32_t rows;  /* that are best read together */
    uint32_t unit;  /* a row is best cut at multiples of it */
};

struct ogi_payload_methods {
    /* The range is within `size`. Pass `cursor` on to the payloads that this one reads. */
    og_status (*read)(const struct ogi_payload *payload, struct ogi_read_cursor *cursor,
                      uint64_t offset, void *buffer, size_t size);
    /* Whether all the data is there, without reading it. May be NULL. */
    og_status (*check)(const struct ogi_payload *payload);
    void (*destroy)(struct ogi_payload *payload);
    /* The data file that the model names for it. NULL unless it is external. */
    const char *(*location)(const struct ogi_payload *payload);
    /* Quicker than a read for each row. May be NULL. */
    og_status (*read_patch)(const struct ogi_payload *payload, struct ogi_read_cursor *cursor,
                            const struct ogi_patch *patch, char *out);
    /* Whether reading it reads that file. May be NULL, for never. */
    bool (*needs_file)(const struct ogi_payload *payload, const struct ogi_file_info *info);
};

struct ogi_payload {
    const struct ogi_payload_methods *methods;
    atomic_size_t references; /* 1 at first */
    uint64_t size;
    bool is_missing;          /* it lies in a data file that was not there to open */
    bool stems_from_external; /* it is computed from external data, and so is saved as such */
    struct ogi_tiling tiling;
};

static inline bool ogi_stems_from_external(const struct ogi_payload *payload)
{
    return payload && (payload->stems_from_external ||
                       (payload->methods->location && payload->methods->location(payload)));
}

static inline bool ogi_payload_needs_file(const struct ogi_payload *payload,
                                          const struct ogi_file_info *info)
{
    return payload && payload->methods->needs_file && payload->methods->needs_file(payload, info);
}

struct ogi_payload *ogi_payload_retain(struct ogi_payload *payload);
/* NULL does nothing. */
void ogi_payload_release(struct ogi_payload *payload);

static inline og_status ogi_read_payload(const struct ogi_payload *payload,
                                         struct ogi_read_cursor *cursor, uint64_t offset,
                                         void *buffer, size_t size)
{
    return size ? payload->methods->read(payload, cursor, offset, buffer, size) : OG_OK;
}

/* The patch is in bytes, within `size`, and not empty. */
og_status ogi_read_patch(const struct ogi_payload *payload, struct ogi_read_cursor *cursor,
                         const struct ogi_patch *patch, void *out);

/* A payload in memory, whose `*bytes` the caller fills before sharing it. NULL on failure. */
struct ogi_payload *ogi_payload_new(uint64_t size, void **bytes);
/* Those bytes, or NULL for any other kind of payload. */
const void *ogi_payload_bytes(const struct ogi_payload *payload);

/* The data of a dense numeric tensor, to release. It is not read. NULL on failure. */
struct ogi_payload *ogi_tensor_payload(const og_tensor *tensor);

/* Like og_tensor_set(), without a copy. The tensor takes a reference of its own. */
og_status ogi_tensor_set_payload(og_tensor *tensor, og_dtype dtype, const int64_t *dims,
                                 size_t rank, struct ogi_payload *payload);

#endif
