#include "base/digest.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t ogi_hash64(uint64_t seed, const void *data, size_t size)
{
    return XXH3_64bits_withSeed(data, size, seed);
}

uint64_t ogi_digest_bytes(uint64_t hash, const void *data, size_t size)
{
    return ogi_digest_number(hash, ogi_hash64(hash, data, size));
}

uint64_t ogi_digest_text(uint64_t hash, const char *text)
{
    return ogi_digest_bytes(hash, text, strlen(text));
}

uint64_t ogi_digest_number(uint64_t hash, uint64_t number)
{
    const uint64_t both[] = {hash, number};
    return ogi_hash64(0, both, sizeof both);
}

struct ogi_digest_table ogi_digest_table_new(size_t count)
{
    size_t size = 4;
    while (size <= count + count / 2)
        size *= 2;
    return (struct ogi_digest_table){calloc(size, sizeof(struct ogi_digest_slot)), size - 1};
}

/* The lowest bit of a stored key is always set, so 0 marks a free slot. */
static struct ogi_digest_slot *find_slot(const struct ogi_digest_table *table, uint64_t key)
{
    size_t at = (size_t)(key >> 1) & table->mask;
    while (table->slots[at].key != 0 && table->slots[at].key != (key | 1))
        at = (at + 1) & table->mask;
    return &table->slots[at];
}

uint64_t *ogi_digest_entry(struct ogi_digest_table *table, uint64_t key)
{
    struct ogi_digest_slot *slot = find_slot(table, key);
    slot->key = key | 1;
    return &slot->value;
}

uint64_t ogi_digest_value(const struct ogi_digest_table *table, uint64_t key)
{
    return find_slot(table, key)->value;
}
