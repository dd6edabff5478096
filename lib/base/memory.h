/* Heap memory. A failure records OG_ERROR_MEMORY, and no size can overflow. Free with free(). */
#ifndef OGI_BASE_MEMORY_H
#define OGI_BASE_MEMORY_H

#include "base/error.h"

#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define ogi_out_of_memory() ogi_fail(OG_ERROR_MEMORY, "out of memory")

/* `count` items, not zeroed; never NULL for a count of 0. It is wide, as a tensor's count is. */
void *ogi_malloc(uint64_t count, size_t item_size);
void *ogi_calloc(uint64_t count, size_t item_size);

char *ogi_format(const char *format, ...) OGI_PRINTF(1, 2);

/* A growing array. Zero it to start, and free its `items` to end. */
#define VECTOR(type)     \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* Make room for `more` further items. */
#define VECTOR_RESERVE(vector, more)                                                   \
    ((vector).capacity - (vector).count >= (size_t)(more)                              \
         ? OG_OK                                                                       \
         : ogi_grow((void *)&(vector).items, &(vector).capacity, (vector).count, more, \
                    sizeof(*(vector).items))) // NOLINT(bugprone-sizeof-expression)

#define VECTOR_PUSH(vector, ...)        \
    (VECTOR_RESERVE(vector, 1) != OG_OK \
         ? OG_ERROR_MEMORY              \
         : ((vector).items[(vector).count++] = (__VA_ARGS__), OG_OK))

og_status ogi_grow(void *items_address, size_t *capacity, size_t count, size_t more,
                   size_t item_size);

/* Copy a caller's sized options struct, which may be NULL, older or newer, into `ours`. */
og_status ogi_read_options(void *ours, size_t our_size, const void *theirs);

#endif
