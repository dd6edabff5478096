#include "base/arena.h"

#include "base/system.h"

#include <string.h>

/* Under AddressSanitizer each object gets a chunk of its own, so that overruns show. */
#if defined(__SANITIZE_ADDRESS__)
#define CHUNK_PER_OBJECT 1
#elif defined(__has_feature)
#define CHUNK_PER_OBJECT __has_feature(address_sanitizer)
#else
#define CHUNK_PER_OBJECT 0
#endif

enum {
    SMALLEST_CHUNK = 4096
};

struct ogi_chunk {
    struct ogi_chunk *next;
    size_t size;
    uint64_t memory[];
};

static struct ogi_chunk *add_chunk(struct ogi_arena *arena, size_t size)
{
    struct ogi_chunk *chunk = ogi_pages_alloc(size);
    if (!chunk)
        return NULL;
    chunk->next = arena->chunks;
    chunk->size = size;
    arena->chunks = chunk;
    arena->total += size;
    return chunk;
}

/* Chunks double, and end as huge pages: page faults are most of the cost of a large parse. */
static size_t next_chunk_size(const struct ogi_arena *arena)
{
    if (arena->total >= OGI_HUGE_PAGE / 2)
        return OGI_HUGE_PAGE;
    return arena->total > SMALLEST_CHUNK ? arena->total & ~(size_t)7 : SMALLEST_CHUNK;
}

void *ogi_arena_refill(struct ogi_arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2) {
        (void)ogi_out_of_memory();
        return NULL;
    }
    size_t chunk_size = next_chunk_size(arena);
    bool alone = CHUNK_PER_OBJECT || size > chunk_size / 4;
    struct ogi_chunk *chunk = add_chunk(arena, alone ? sizeof *chunk + size : chunk_size);
    if (!chunk)
        return NULL;
    if (!alone) {
        size = (size + 7) & ~(size_t)7;
        arena->next = (char *)chunk->memory + size;
        arena->room = chunk_size - sizeof *chunk - size;
    }
    return chunk->memory;
}

void *ogi_arena_array(struct ogi_arena *arena, uint64_t count, size_t item_size)
{
    bool overflows = item_size && count > SIZE_MAX / item_size;
    return ogi_arena_alloc(arena, overflows ? SIZE_MAX : (size_t)count * item_size);
}

void *ogi_arena_copy(struct ogi_arena *arena, const void *data, size_t size)
{
    void *copy = ogi_arena_alloc(arena, size < SIZE_MAX ? size + 1 : size);
    if (copy && size)
        memcpy(copy, data, size);
    return copy;
}

void ogi_arena_free(struct ogi_arena *arena)
{
    while (arena->chunks) {
        struct ogi_chunk *chunk = arena->chunks;
        arena->chunks = chunk->next;
        ogi_pages_free(chunk, chunk->size);
    }
    *arena = (struct ogi_arena){0};
}
