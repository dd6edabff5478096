#include "weights/float16.h"

#include "base/memory.h"
#include "ir/ir.h"
#include "ir/payload.h"

#include <onnxgraph/tensor.h>

#include <string.h>

enum {
    BATCH = 8192, /* elements */
    /* As the bits of a float32: */
    SMALLEST_HALF = 0x33800000,
    SMALLEST_NORMAL_HALF = 0x38800000,
    LARGEST_HALF = 0x477fe000,
    SMALLEST_BFLOAT = 0x00010000,
    LARGEST_BFLOAT = 0x7f7f0000,
    INFINITE = 0x7f800000,
    ONE_HALF = 0x3f000000,
    EXPONENT_SHIFT = (127 - 15) << 23
};

struct narrowed {
    struct ogi_payload base;
    struct ogi_payload *source;
    og_dtype dtype;
};

/* Rounds to the nearest, ties to even. It has no branches, so that the compiler vectorizes it. */
static uint16_t to_float16(uint32_t bits)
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

static uint16_t to_bfloat16(uint32_t bits)
{
    int32_t magnitude = (int32_t)(bits & 0x7fffffff);
    int32_t clamped = magnitude < SMALLEST_BFLOAT ? SMALLEST_BFLOAT : magnitude;
    clamped = clamped > LARGEST_BFLOAT ? LARGEST_BFLOAT : clamped;
    int32_t half = (clamped + 0x7fff + (clamped >> 16 & 1)) >> 16;
    half += (magnitude >= INFINITE) + ((magnitude > INFINITE) << 6);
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
        if (((const struct narrowed *)payload)->dtype == OG_FLOAT16)
            for (size_t index = 0; index < count; index++)
                halves[index] = to_float16(singles[index]);
        else
            for (size_t index = 0; index < count; index++)
                halves[index] = to_bfloat16(singles[index]);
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

og_status ogi_tensor_to_half(og_tensor *tensor, og_dtype dtype)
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
    narrowed->dtype = dtype;
    og_status status = ogi_tensor_set_payload(tensor, dtype, og_tensor_dims(tensor),
                                              og_tensor_rank(tensor), &narrowed->base);
    ogi_payload_release(&narrowed->base);
    return status;
}

/* Magnitudes are in the order of their bits, and integers need no care for NaN. */
struct extremes {
    int32_t largest, smallest, lowest;
};

static struct extremes widened(struct extremes seen, const int32_t *numbers, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        int32_t magnitude = numbers[index] & 0x7fffffff;
        magnitude &= -(magnitude < INFINITE);
        int32_t negative = magnitude & -(numbers[index] < 0);
        int32_t non_zero = magnitude | (INFINITE & -(magnitude == 0));
        seen.largest = magnitude > seen.largest ? magnitude : seen.largest;
        seen.lowest = negative > seen.lowest ? negative : seen.lowest;
        seen.smallest = non_zero < seen.smallest ? non_zero : seen.smallest;
    }
    return seen;
}

static float as_float(int32_t bits)
{
    float number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

og_status ogi_tensor_extent(const og_tensor *tensor, struct ogi_extent *extent)
{
    TRY(og_tensor_check(tensor));
    struct ogi_payload *source = ogi_tensor_payload(tensor);
    if (!source)
        return ogi_last_failure();
    struct extremes seen = {.smallest = INFINITE};
    struct ogi_read_cursor cursor = {0};
    int32_t numbers[BATCH];
    og_status status = OG_OK;
    for (uint64_t at = 0; status == OG_OK && at < source->size; at += sizeof numbers) {
        size_t size = source->size - at < sizeof numbers ? source->size - at : sizeof numbers;
        status = source->methods->read(source, &cursor, at, numbers, size);
        if (status == OG_OK)
            seen = widened(seen, numbers, size / sizeof *numbers);
    }
    ogi_payload_release(source);
    *extent = (struct ogi_extent){
        as_float(seen.largest), seen.largest ? as_float(seen.smallest) : 0, -as_float(seen.lowest)};
    return status;
}
