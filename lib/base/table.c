#include "base/table.h"

#include "base/system.h"

#include <string.h>

static uint32_t next_slot(const struct ogi_table *table, uint32_t index)
{
    return index + 1 == table->capacity ? 0 : index + 1;
}

void *ogi_table_find(const struct ogi_table *table, uint32_t hash, const char *key,
                     size_t key_offset)
{
    if (!table->slots)
        return NULL;
    for (uint32_t i = ogi_table_home(table, hash); table->slots[i].hash; i = next_slot(table, i)) {
        if (table->slots[i].hash != hash)
            continue;
        char *item;
        memcpy(&item, table->slots[i].item, sizeof item);
        if (strcmp(item + key_offset, key) == 0)
            return item;
    }
    return NULL;
}

static struct ogi_slot *empty_slot(const struct ogi_table *table, uint32_t hash)
{
    uint32_t i = ogi_table_home(table, hash);
    while (table->slots[i].hash)
        i = next_slot(table, i);
    return &table->slots[i];
}

static size_t most_items(size_t capacity)
{
    return capacity / 4 * 3;
}

og_status ogi_table_reserve(struct ogi_table *table, size_t count)
{
    if (count <= most_items(table->capacity))
        return OG_OK;
    if (count > UINT32_MAX / 16)
        return ogi_out_of_memory();
    size_t capacity = count / 3 * 4 + 8;
    if (capacity < (size_t)table->capacity * 2)
        capacity = (size_t)table->capacity * 2;
    struct ogi_table grown = {ogi_pages_alloc(capacity * sizeof(struct ogi_slot)),
                              (uint32_t)capacity, table->count};
    if (!grown.slots)
        return OG_ERROR_MEMORY;
    /* Homes rise with the hash, so this reads and writes both arrays in order. */
    for (uint32_t i = 0; i < table->capacity; i++)
        if (table->slots[i].hash)
            *empty_slot(&grown, table->slots[i].hash) = table->slots[i];
    ogi_table_free(table);
    *table = grown;
    return OG_OK;
}

og_status ogi_table_add(struct ogi_table *table, uint32_t hash, void *item)
{
    TRY(ogi_table_reserve(table, (size_t)table->count + 1));
    struct ogi_slot *slot = empty_slot(table, hash);
    slot->hash = hash;
    memcpy(slot->item, &item, sizeof item);
    table->count++;
    return OG_OK;
}

void ogi_table_free(struct ogi_table *table)
{
    ogi_pages_free(table->slots, table->capacity * sizeof(struct ogi_slot));
    *table = (struct ogi_table){0};
}
