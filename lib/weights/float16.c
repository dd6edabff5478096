#include "weights/float16.h"

#include "base/memory.h"
#include "ir/payload.h"

#include <onnxgraph/tensor.h>

#include <string.h>

enum {
    BATCH = 8192, /* elements */
    /* As the bits of a float32: */
    SMALLEST_HALF = 0x33800000,
    SMALLEST_NORMAL_HALF = 0x38800000,
    LARGEST_HALF = 0x477fe000,
    INFINITE = 0x7f800000,
    ONE_HALF = 0x3f000000,
    EXPONENT_SHIFT = (127 - 15) << 23
};

struct narrowed {
    struct ogi_payload base;
    struct ogi_payload *source;
};

/* Rounds to the nearest, ties to even. It has no branches, so that the compiler vectorizes it. */
static uint16_t narrow(uint32_t bits)
{
    int32_t magnitude = (int32_t)(bits & 0x7fffffff);
    int32_t clamped = magnitude < SMALLEST_HALF ? SMALLEST_HALF : magnitude;
    clamped = clamped > LARGEST_HALF ? LARGEST_HALF : clamped;
    int32_t normal = (clamped - EXPONENT_SHIFT + 0xfff + (clamped >> 13 & 1)) >> 13;

    /* Beside 0.5, the last bit of a float32 is worth as much as that of a subnormal float16. */
    float sum = 0;
    int32_t subnormal = 0;
    memcpy(&sum, &clamped, sizeof sum);
    sum += 0.5F;
    memcpy(&subnormal, &sum, sizeof subnormal);

    int32_t is_subnormal = -(clamped < SMALLEST_NORMAL_HALF);
    int32_t half = ((subnormal - ONE_HALF) & is_subnormal) | (normal & ~is_subnormal);
    /* Infinity is the code after the largest number, and any code after that is a NaN. */
    half += (magnitude >= INFINITE) + ((magnitude > INFINITE) << 9);
    return (uint16_t)((uint32_t)(half & -(magnitude != 0)) | (bits >> 16 & 0x8000));
}

static og_status read_narrowed(const struct ogi_payload *payload, struct ogi_read_cursor *cursor,
                               uint64_t offset, void *buffer, size_t size)
{
    const struct ogi_payload *source = ((const struct narrowed *)payload)->source;
    uint32_t singles[BATCH];
    uint16_t halves[BATCH];
    for (char *next = buffer; size > 0;) {
        /* A read may start or end in the middle of an element. */
        size_t skipped = offset % 2;
        size_t part = size < sizeof halves - skipped ? size : sizeof halves - skipped;
        size_t count = (skipped + part + 1) / 2;
        TRY(source->methods->read(source, cursor, offset / 2 * 4, singles, count * 4));
        for (size_t index = 0; index < count; index++)
            halves[index] = narrow(singles[index]);
        memcpy(next, (const char *)halves + skipped, part);
        next += part;
        offset += part;
        size -= part;
    }
    return OG_OK;
}

static og_status check_narrowed(const struct ogi_payload *payload)
{
    const struct ogi_payload *source = ((const struct narrowed *)payload)->source;
    return source->methods->check ? source->methods->check(source) : OG_OK;
}

static void destroy_narrowed(struct ogi_payload *payload)
{
    ogi_payload_release(((struct narrowed *)payload)->source);
    free(payload);
}

og_status ogi_tensor_to_float16(og_tensor *tensor)
{
    static const struct ogi_payload_methods methods = {
        .read = read_narrowed, .check = check_narrowed, .destroy = destroy_narrowed};
    TRY(og_tensor_check(tensor));
    struct ogi_payload *source = ogi_tensor_payload(tensor);
    struct narrowed *narrowed = source ? ogi_calloc(1, sizeof *narrowed) : NULL;
    if (!narrowed) {
        ogi_payload_release(source);
        return ogi_last_failure();
    }
    narrowed->base.methods = &methods;
    narrowed->base.size = source->size / 2;
    atomic_init(&narrowed->base.references, 1);
    narrowed->source = source;
    og_status status = ogi_tensor_set_payload(tensor, OG_FLOAT16, og_tensor_dims(tensor),
                                              og_tensor_rank(tensor), &narrowed->base);
    ogi_payload_release(&narrowed->base);
    return status;
}
