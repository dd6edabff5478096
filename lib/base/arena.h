/* Memory that is freed all at once, so that handles stay valid. Zero the struct to start. */
#ifndef OGI_BASE_ARENA_H
#define OGI_BASE_ARENA_H

#include "base/memory.h"

struct ogi_arena {
    char *next;
    size_t room;
    size_t total;
    struct ogi_chunk *chunks;
};

void *ogi_arena_refill(struct ogi_arena *arena, size_t size);

/* Zeroed and aligned to 8; NULL with OG_ERROR_MEMORY. */
static inline void *ogi_arena_alloc(struct ogi_arena *arena, size_t size)
{
    if (size >= arena->room)
        return ogi_arena_refill(arena, size);
    void *memory = arena->next;
    size = (size + 7) & ~(size_t)7;
    arena->next += size;
    arena->room -= size;
    return memory;
}

void *ogi_arena_array(struct ogi_arena *arena, uint64_t count, size_t item_size);

/* A copy of `size` bytes, followed by a NUL. */
void *ogi_arena_copy(struct ogi_arena *arena, const void *data, size_t size);

/* Free everything. The arena can then be used again. */
void ogi_arena_free(struct ogi_arena *arena);

#endif
