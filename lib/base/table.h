/*
 * A hash table of items that hold their own key as NUL-terminated text. Items are never removed.
 * map.h is the convenient form; this one is for the name indexes, where every byte counts.
 */
#ifndef OGI_BASE_TABLE_H
#define OGI_BASE_TABLE_H

#include "base/digest.h"
#include "base/memory.h"

/* Twelve bytes, so that a probe compares hashes without touching the items. */
struct ogi_slot {
    uint32_t hash; /* 0 in an empty slot */
    unsigned char item[sizeof(void *)];
};

/* Zero it to start. */
struct ogi_table {
    struct ogi_slot *slots;
    uint32_t capacity;
    uint32_t count;
};

/* Never 0. */
static inline uint32_t ogi_hash(uint64_t seed, const void *data, size_t size)
{
    return (uint32_t)ogi_hash64(seed, data, size) | 1;
}

static inline uint32_t ogi_table_home(const struct ogi_table *table, uint32_t hash)
{
    return (uint32_t)((uint64_t)hash * table->capacity >> 32);
}

/* Start fetching the slot for a look-up that comes soon. */
static inline void ogi_table_prefetch(const struct ogi_table *table, uint32_t hash)
{
    if (table->slots)
        __builtin_prefetch(&table->slots[ogi_table_home(table, hash)]);
}

/* The item whose text, `key_offset` bytes into it, is `key`; or NULL. */
void *ogi_table_find(const struct ogi_table *table, uint32_t hash, const char *key,
                     size_t key_offset);

/* Make room for `count` items in all. */
og_status ogi_table_reserve(struct ogi_table *table, size_t count);

/* Add an item whose key is not in the table. */
og_status ogi_table_add(struct ogi_table *table, uint32_t hash, void *item);

void ogi_table_free(struct ogi_table *table);

#endif
