/* Hashes, and a table keyed by them. Equal hashes are taken for equal things. */
#ifndef SUPPORT_TABLE_H
#define SUPPORT_TABLE_H

#include <onnxgraph/onnxgraph.h>

/** Each run has its own seed, so no file can be made to collide. No output depends on it. */
uint64_t hash_bytes(uint64_t hash, const void *data, size_t size);
uint64_t hash_text(uint64_t hash, const char *text);
uint64_t hash_number(uint64_t hash, uint64_t number);
/** Of a node's domain, operator and overload. */
uint64_t hash_operator(const og_node *node);

struct table {
    struct slot {
        uint64_t key;
        uint64_t value;
    } * slots;
    size_t mask;
};

/** @return A table with room for `count` keys. Free its `slots`. */
struct table make_table(size_t count);
/** @return The key's value, which starts as 0, to read or set. */
uint64_t *table_entry(struct table *table, uint64_t key);
/** @return The key's value, or 0. */
uint64_t table_value(const struct table *table, uint64_t key);

#endif
