/* Arithmetic on counts and sizes. */
#ifndef OGI_BASE_COUNTS_H
#define OGI_BASE_COUNTS_H

#include <stddef.h>
#include <stdint.h>

static inline uint64_t ogi_least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* The same where the limit is a size in memory, and so the result is one. */
static inline size_t ogi_at_most(uint64_t count, size_t limit)
{
    return (size_t)ogi_least(count, limit);
}

/* The last part may be shorter. */
static inline uint64_t ogi_parts_in(uint64_t length, uint64_t part)
{
    return (length + part - 1) / part;
}

#endif
