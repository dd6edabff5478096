#include "ir/payload.h"

#include "base/memory.h"

#include <string.h>

struct memory_payload {
    struct ogi_payload payload;
    uint64_t bytes[];
};

struct ogi_payload *ogi_payload_retain(struct ogi_payload *payload)
{
    atomic_fetch_add(&payload->references, 1);
    return payload;
}

void ogi_payload_release(struct ogi_payload *payload)
{
    if (payload && atomic_fetch_sub(&payload->references, 1) == 1)
        payload->methods->destroy(payload);
}

og_status ogi_read_patch(const struct ogi_payload *payload, struct ogi_read_cursor *cursor,
                         const struct ogi_patch *patch, void *out)
{
    if (patch->pitch == patch->length && patch->out_pitch == patch->length)
        return ogi_read_payload(payload, cursor, patch->start, out, patch->rows * patch->length);
    if (patch->rows > 1 && payload->methods->read_patch)
        return payload->methods->read_patch(payload, cursor, patch, out);
    for (size_t row = 0; row < patch->rows; row++)
        TRY(ogi_read_payload(payload, cursor, patch->start + row * patch->pitch,
                             (char *)out + row * patch->out_pitch, patch->length));
    return OG_OK;
}

static og_status read_memory(const struct ogi_payload *payload, struct ogi_read_cursor *cursor,
                             uint64_t offset, void *buffer, size_t size)
{
    (void)cursor;
    if (size)
        memcpy(buffer, (const char *)((const struct memory_payload *)payload)->bytes + offset,
               size);
    return OG_OK;
}

static void destroy_memory(struct ogi_payload *payload)
{
    free(payload);
}

static const struct ogi_payload_methods MEMORY_METHODS = {.read = read_memory,
                                                          .destroy = destroy_memory};

struct ogi_payload *ogi_payload_new(uint64_t size, void **bytes)
{
    struct memory_payload *memory =
        ogi_malloc(size < SIZE_MAX / 2 ? sizeof *memory + (size_t)size : SIZE_MAX, 1);
    if (!memory)
        return NULL;
    memory->payload =
        (struct ogi_payload){.methods = &MEMORY_METHODS, .references = 1, .size = size};
    *bytes = memory->bytes;
    return &memory->payload;
}

const void *ogi_payload_bytes(const struct ogi_payload *payload)
{
    return payload->methods == &MEMORY_METHODS ? ((const struct memory_payload *)payload)->bytes
                                               : NULL;
}
