/* The scalar kernels, and the choice of a set. */
#include "weights/kernels.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

enum {
    MAGNITUDE = 0x7fffffff,
    QUIET = 0x00400000,
    SMALLEST_NORMAL_FLOAT16_BITS = 0x38800000,
    FLOAT16_OVERFLOW_BITS = 0x477ff000,
    EXPONENT_SHIFT = (127 - 15) << 23,
    FLOAT16_INFINITY = 0x7c00
};

static inline void transpose_elements(const struct ogi_transposition *job, size_t width)
{
    const struct ogi_transposition all = *job;
    for (size_t row = 0; row < all.rows; row++)
        for (size_t column = 0; column < all.columns; column++)
            memcpy(all.out + (ptrdiff_t)row * all.out_pitch + column * width,
                   all.in + (ptrdiff_t)column * all.in_pitch + row * width, width);
}

static void transpose(const struct ogi_transposition *job, size_t width)
{
    if (width == 1) /* A constant width turns each memcpy into a move. */
        transpose_elements(job, 1);
    else if (width == 2)
        transpose_elements(job, 2);
    else if (width == 4)
        transpose_elements(job, 4);
    else if (width == 8)
        transpose_elements(job, 8);
    else
        transpose_elements(job, width);
}

static uint32_t bits_of(const float *number)
{
    uint32_t bits;
    memcpy(&bits, number, sizeof bits);
    return bits;
}

static uint32_t shift_to_nearest(uint32_t number, uint32_t shift)
{
    return (number + (1U << (shift - 1)) - 1 + (number >> shift & 1)) >> shift;
}

static uint32_t float16_of(uint32_t magnitude)
{
    if (magnitude > OGI_INFINITY_BITS)
        return FLOAT16_INFINITY | ((magnitude | QUIET) >> 13 & 0x3ff);
    if (magnitude >= FLOAT16_OVERFLOW_BITS)
        return FLOAT16_INFINITY;
    if (magnitude >= SMALLEST_NORMAL_FLOAT16_BITS)
        return shift_to_nearest(magnitude - EXPONENT_SHIFT, 13);
    uint32_t shift = 126 - (magnitude >> 23);
    return shift > 24 ? 0 : shift_to_nearest((magnitude & 0x7fffff) | 0x800000, shift);
}

static uint32_t bfloat16_of(uint32_t magnitude)
{
    return magnitude > OGI_INFINITY_BITS ? (magnitude | QUIET) >> 16
                                         : shift_to_nearest(magnitude, 16);
}

static void narrow(void *out, const float *in, size_t count, og_dtype dtype, bool clamps)
{
    uint32_t low = dtype == OG_FLOAT16 ? OGI_SMALLEST_FLOAT16_BITS : OGI_SMALLEST_BFLOAT16_BITS;
    uint32_t high = dtype == OG_FLOAT16 ? OGI_LARGEST_FLOAT16_BITS : OGI_LARGEST_BFLOAT16_BITS;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = bits_of(&in[i]), magnitude = bits & MAGNITUDE;
        if (clamps && magnitude && magnitude < OGI_INFINITY_BITS)
            magnitude = magnitude < low ? low : magnitude > high ? high : magnitude;
        magnitude = dtype == OG_FLOAT16 ? float16_of(magnitude) : bfloat16_of(magnitude);
        uint16_t half = (uint16_t)(magnitude | (bits >> 16 & 0x8000));
        memcpy((char *)out + i * sizeof half, &half, sizeof half);
    }
}

static uint32_t float_of_float16(uint32_t half)
{
    uint32_t sign = (half & 0x8000) << 16, magnitude = half & 0x7fff;
    if (magnitude >= FLOAT16_INFINITY)
        return sign | OGI_INFINITY_BITS | magnitude << 13 |
               (magnitude > FLOAT16_INFINITY ? QUIET : 0);
    if (magnitude >= 0x400)
        return sign | ((magnitude << 13) + EXPONENT_SHIFT);
    return sign | bits_of(&(float){(float)magnitude * 0x1p-24F});
}

static void widen(float *out, const void *in, size_t count, og_dtype dtype)
{
    for (size_t i = 0; i < count; i++) {
        uint16_t half;
        memcpy(&half, (const char *)in + i * sizeof half, sizeof half);
        uint32_t bits = dtype == OG_FLOAT16 ? float_of_float16(half) : (uint32_t)half << 16;
        memcpy(&out[i], &bits, sizeof bits);
    }
}

static void extend(struct ogi_extremes *seen, const float *in, size_t count)
{
    struct ogi_extremes now = *seen;
    for (size_t i = 0; i < count; i++) {
        int32_t bits = (int32_t)bits_of(&in[i]), magnitude = bits & MAGNITUDE;
        magnitude &= -(magnitude < OGI_INFINITY_BITS);
        int32_t negative = magnitude & -(bits < 0);
        int32_t non_zero = magnitude | (OGI_INFINITY_BITS & -(magnitude == 0));
        now.largest = magnitude > now.largest ? magnitude : now.largest;
        now.lowest = negative > now.lowest ? negative : now.lowest;
        now.smallest = non_zero < now.smallest ? non_zero : now.smallest;
    }
    *seen = now;
}

static void bound(struct ogi_bounds bounds, const float *in, size_t count, size_t width)
{
    for (size_t i = 0; i < count; bounds.highest++, bounds.lowest++) {
        int32_t highest = *bounds.highest;
        uint32_t lowest = *bounds.lowest;
        for (size_t end = count - i < width ? count : i + width; i < end; i++) {
            uint32_t bits = bits_of(&in[i]);
            highest = (int32_t)bits > highest ? (int32_t)bits : highest;
            lowest = bits > lowest ? bits : lowest;
        }
        *bounds.highest = highest;
        *bounds.lowest = lowest;
    }
}

static void quantize(char *out, const float *in, size_t count, const struct ogi_grid *grids,
                     size_t width, struct ogi_levels levels)
{
    for (size_t i = 0; i < count; grids++) {
        float inverse = 1 / grids->scale, early = levels.ties_go_up ? grids->zero : 0;
        for (size_t end = count - i < width ? count : i + width; i < end; i++) {
            /* Apart from the sum, with which a compiler might else fuse it. */
            float steps = in[i] * inverse;
            float level = roundf(steps + early) + (grids->zero - early);
            level = level > levels.lowest ? level : levels.lowest;
            out[i] = (char)(int)(level < levels.highest ? level : levels.highest);
        }
    }
}

const struct ogi_kernels ogi_scalar_kernels = {"scalar", transpose, narrow,  widen,
                                               extend,   bound,     quantize};

const struct ogi_kernels *ogi_kernels(void)
{
    /* Asking the processor is slow in a virtual machine, and its answer never changes. */
    static const struct ogi_kernels *_Atomic chosen;
    const struct ogi_kernels *kernels = atomic_load_explicit(&chosen, memory_order_relaxed);
    if (!kernels) {
        kernels = ogi_avx2_kernels();
        kernels = kernels ? kernels : ogi_neon_kernels();
        kernels = kernels ? kernels : &ogi_scalar_kernels;
        atomic_store_explicit(&chosen, kernels, memory_order_relaxed);
    }
    return kernels;
}
