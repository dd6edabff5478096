/* Hashes that stand for their data, and a table keyed by them. The command compiles this too. */
#ifndef OGI_BASE_DIGEST_H
#define OGI_BASE_DIGEST_H

#include <stddef.h>
#include <stdint.h>

uint64_t ogi_hash64(uint64_t seed, const void *data, size_t size);

/* Each adds to a hash. Start from a random one, so that no file can be made to collide. */
uint64_t ogi_digest_bytes(uint64_t hash, const void *data, size_t size);
uint64_t ogi_digest_text(uint64_t hash, const char *text);
uint64_t ogi_digest_number(uint64_t hash, uint64_t number);

struct ogi_digest_table {
    struct ogi_digest_slot {
        uint64_t key;
        uint64_t value;
    } * slots;
    size_t mask;
};

/* A table with room for `count` keys. Free its `slots`, which are NULL if memory ran out. */
struct ogi_digest_table ogi_digest_table_new(size_t count);
/* The key's value, which starts as 0, to read or set. */
uint64_t *ogi_digest_entry(struct ogi_digest_table *table, uint64_t key);
/* The key's value, or 0. */
uint64_t ogi_digest_value(const struct ogi_digest_table *table, uint64_t key);

#endif
