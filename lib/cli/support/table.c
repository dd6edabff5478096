#include "support/table.h"

#include "support/fail.h"

#include <string.h>
#include <sys/random.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static uint64_t run_seed(void)
{
    static uint64_t seed;
    if (seed == 0 && getentropy(&seed, sizeof seed) != 0)
        seed = (uintptr_t)&seed;
    return seed;
}

uint64_t hash_bytes(uint64_t hash, const void *data, size_t size)
{
    return hash_number(hash, XXH3_64bits_withSeed(data, size, run_seed()));
}

uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, strlen(text));
}

uint64_t hash_number(uint64_t hash, uint64_t number)
{
    const uint64_t both[] = {hash, number};
    return XXH3_64bits_withSeed(both, sizeof both, run_seed());
}

uint64_t hash_operator(const og_node *node)
{
    uint64_t hash = hash_text(0, og_node_op_type(node));
    if (!og_node_is(node, og_node_op_type(node)))
        hash = hash_text(hash, og_node_domain(node));
    return *og_node_overload(node) != '\0' ? hash_text(hash + 1, og_node_overload(node)) : hash;
}

struct table make_table(size_t count)
{
    size_t size = 4;
    while (size <= count + count / 2)
        size *= 2;
    return (struct table){allocate(size, sizeof(struct slot)), size - 1};
}

/* The lowest bit of a stored key is always set, so 0 marks a free slot. */
static struct slot *find_slot(const struct table *table, uint64_t key)
{
    size_t at = (size_t)(key >> 1) & table->mask;
    while (table->slots[at].key != 0 && table->slots[at].key != (key | 1))
        at = (at + 1) & table->mask;
    return &table->slots[at];
}

uint64_t *table_entry(struct table *table, uint64_t key)
{
    struct slot *slot = find_slot(table, key);
    slot->key = key | 1;
    return &slot->value;
}

uint64_t table_value(const struct table *table, uint64_t key)
{
    return find_slot(table, key)->value;
}
