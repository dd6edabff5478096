/* The kernels for 64-bit Arm processors, which all have NEON. */
#include "weights/kernels.h"

#if defined(__aarch64__)

#include <arm_neon.h>

enum {
    LANES = 4,
    HALF_LANES = 8,
    BYTE_LANES = 16
};

/* Transposing. Interleaving the two halves of a list of rows, often enough, gives its columns. */

static inline void interleave_singles(uint32x4_t *out, const uint32x4_t *in)
{
    for (ptrdiff_t i = 0; i < LANES / 2; i++) {
        out[2 * i] = vzip1q_u32(in[i], in[i + LANES / 2]);
        out[2 * i + 1] = vzip2q_u32(in[i], in[i + LANES / 2]);
    }
}

static inline void transpose_singles(char *out, ptrdiff_t out_pitch, const char *in,
                                     ptrdiff_t in_pitch)
{
    uint32x4_t rows[LANES], mixed[LANES];
    for (ptrdiff_t i = 0; i < LANES; i++)
        rows[i] = vreinterpretq_u32_u8(vld1q_u8((const uint8_t *)in + i * in_pitch));
    interleave_singles(mixed, rows);
    interleave_singles(rows, mixed);
    for (ptrdiff_t i = 0; i < LANES; i++)
        vst1q_u8((uint8_t *)out + i * out_pitch, vreinterpretq_u8_u32(rows[i]));
}

static inline void interleave_halves(uint16x8_t *out, const uint16x8_t *in)
{
    for (ptrdiff_t i = 0; i < HALF_LANES / 2; i++) {
        out[2 * i] = vzip1q_u16(in[i], in[i + HALF_LANES / 2]);
        out[2 * i + 1] = vzip2q_u16(in[i], in[i + HALF_LANES / 2]);
    }
}

static inline void transpose_halves(char *out, ptrdiff_t out_pitch, const char *in,
                                    ptrdiff_t in_pitch)
{
    uint16x8_t rows[HALF_LANES], mixed[HALF_LANES];
    for (ptrdiff_t i = 0; i < HALF_LANES; i++)
        rows[i] = vreinterpretq_u16_u8(vld1q_u8((const uint8_t *)in + i * in_pitch));
    interleave_halves(mixed, rows);
    interleave_halves(rows, mixed);
    interleave_halves(mixed, rows);
    for (ptrdiff_t i = 0; i < HALF_LANES; i++)
        vst1q_u8((uint8_t *)out + i * out_pitch, vreinterpretq_u8_u16(mixed[i]));
}

static inline void interleave_bytes(uint8x16_t *out, const uint8x16_t *in)
{
    for (ptrdiff_t i = 0; i < BYTE_LANES / 2; i++) {
        out[2 * i] = vzip1q_u8(in[i], in[i + BYTE_LANES / 2]);
        out[2 * i + 1] = vzip2q_u8(in[i], in[i + BYTE_LANES / 2]);
    }
}

static inline void transpose_bytes(char *out, ptrdiff_t out_pitch, const char *in,
                                   ptrdiff_t in_pitch)
{
    uint8x16_t rows[BYTE_LANES], mixed[BYTE_LANES];
    for (ptrdiff_t i = 0; i < BYTE_LANES; i++)
        rows[i] = vld1q_u8((const uint8_t *)in + i * in_pitch);
    for (int round = 0; round < 2; round++) {
        interleave_bytes(mixed, rows);
        interleave_bytes(rows, mixed);
    }
    for (ptrdiff_t i = 0; i < BYTE_LANES; i++)
        vst1q_u8((uint8_t *)out + i * out_pitch, rows[i]);
}

static void transpose(const struct ogi_transposition *job, size_t width)
{
    if (width == sizeof(float))
        ogi_transpose_by_squares(job, sizeof(float), LANES, transpose_singles);
    else if (width == sizeof(uint16_t))
        ogi_transpose_by_squares(job, sizeof(uint16_t), HALF_LANES, transpose_halves);
    else if (width == 1)
        ogi_transpose_by_squares(job, 1, BYTE_LANES, transpose_bytes);
    else
        ogi_scalar_kernels.transpose(job, width);
}

/* Casts */

static inline uint32x4_t magnitudes(uint32x4_t bits)
{
    return vandq_u32(bits, vdupq_n_u32(INT32_MAX));
}

static inline uint32x4_t are_finite(uint32x4_t magnitude)
{
    return vcltq_u32(magnitude, vdupq_n_u32(OGI_INFINITY_BITS));
}

static inline uint32x4_t clamped(uint32x4_t bits, uint32x4_t low, uint32x4_t high)
{
    uint32x4_t magnitude = magnitudes(bits);
    uint32x4_t change = veorq_u32(vminq_u32(vmaxq_u32(magnitude, low), high), magnitude);
    uint32x4_t is_ordinary = vandq_u32(are_finite(magnitude), vtstq_u32(magnitude, magnitude));
    return veorq_u32(bits, vandq_u32(change, is_ordinary));
}

static inline uint16x4_t to_bfloat16(uint32x4_t bits)
{
    uint32x4_t is_odd = vandq_u32(vshrq_n_u32(bits, 16), vdupq_n_u32(1));
    uint32x4_t rounded = vaddq_u32(bits, vaddq_u32(is_odd, vdupq_n_u32(0x7fff)));
    uint32x4_t is_nan = vcgtq_u32(magnitudes(bits), vdupq_n_u32(OGI_INFINITY_BITS));
    return vshrn_n_u32(vbslq_u32(is_nan, vorrq_u32(bits, vdupq_n_u32(0x00400000)), rounded), 16);
}

static void narrow(void *out, const float *in, size_t count, og_dtype dtype, bool clamps)
{
    bool is_ieee = dtype == OG_FLOAT16;
    uint32x4_t low = vdupq_n_u32(is_ieee ? OGI_SMALLEST_FLOAT16_BITS : OGI_SMALLEST_BFLOAT16_BITS);
    uint32x4_t high = vdupq_n_u32(is_ieee ? OGI_LARGEST_FLOAT16_BITS : OGI_LARGEST_BFLOAT16_BITS);
    uint8_t *next = out;
    for (; count >= LANES; count -= LANES, in += LANES, next += sizeof(uint16x4_t)) {
        uint32x4_t bits = vreinterpretq_u32_f32(vld1q_f32(in));
        bits = clamps ? clamped(bits, low, high) : bits;
        vst1_u8(next, is_ieee ? vreinterpret_u8_f16(vcvt_f16_f32(vreinterpretq_f32_u32(bits)))
                              : vreinterpret_u8_u16(to_bfloat16(bits)));
    }
    ogi_scalar_kernels.narrow(next, in, count, dtype, clamps);
}

static void widen(float *out, const void *in, size_t count, og_dtype dtype)
{
    const uint8_t *next = in;
    for (; count >= LANES; count -= LANES, out += LANES, next += sizeof(uint16x4_t)) {
        uint8x8_t halves = vld1_u8(next);
        vst1q_f32(out, dtype == OG_FLOAT16
                           ? vcvt_f32_f16(vreinterpret_f16_u8(halves))
                           : vreinterpretq_f32_u32(vshll_n_u16(vreinterpret_u16_u8(halves), 16)));
    }
    ogi_scalar_kernels.widen(out, next, count, dtype);
}

static void extend(struct ogi_extremes *seen, const float *in, size_t count)
{
    /* Less one, zero is the largest number and so is never the smallest. */
    uint32x4_t largest = vdupq_n_u32(0), lowest = largest, one = vdupq_n_u32(1);
    uint32x4_t smallest = vdupq_n_u32(UINT32_MAX), sign = vdupq_n_u32(1U << 31);
    for (; count >= LANES; count -= LANES, in += LANES) {
        uint32x4_t bits = vreinterpretq_u32_f32(vld1q_f32(in)), magnitude = magnitudes(bits);
        magnitude = vandq_u32(magnitude, are_finite(magnitude));
        largest = vmaxq_u32(largest, magnitude);
        lowest = vmaxq_u32(lowest, vandq_u32(magnitude, vtstq_u32(bits, sign)));
        smallest = vminq_u32(smallest, vsubq_u32(magnitude, one));
    }
    float found[3 * LANES];
    vst1q_f32(found, vreinterpretq_f32_u32(largest));
    vst1q_f32(&found[LANES], vreinterpretq_f32_u32(vaddq_u32(smallest, one)));
    vst1q_f32(&found[LANES + LANES], vreinterpretq_f32_u32(vorrq_u32(lowest, sign)));
    ogi_scalar_kernels.extend(seen, found, sizeof found / sizeof *found);
    ogi_scalar_kernels.extend(seen, in, count);
}

/* Quantizing */

static inline void bound_group(struct ogi_bounds bounds, const float *in, size_t count)
{
    int32x4_t highest = vdupq_n_s32(*bounds.highest);
    uint32x4_t lowest = vdupq_n_u32(*bounds.lowest);
    for (size_t i = 0; i < count; i += LANES) {
        /* The last vector may overlap the one before it. */
        float32x4_t numbers = vld1q_f32(&in[count - i < LANES ? count - LANES : i]);
        highest = vmaxq_s32(highest, vreinterpretq_s32_f32(numbers));
        lowest = vmaxq_u32(lowest, vreinterpretq_u32_f32(numbers));
    }
    *bounds.highest = vmaxvq_s32(highest);
    *bounds.lowest = vmaxvq_u32(lowest);
}

static void bound(struct ogi_bounds bounds, const float *in, size_t count, size_t width)
{
    for (; width == 1 && count >= LANES; count -= LANES, in += LANES) {
        float32x4_t numbers = vld1q_f32(in);
        vst1q_s32(bounds.highest,
                  vmaxq_s32(vld1q_s32(bounds.highest), vreinterpretq_s32_f32(numbers)));
        vst1q_u32(bounds.lowest,
                  vmaxq_u32(vld1q_u32(bounds.lowest), vreinterpretq_u32_f32(numbers)));
        bounds.highest += LANES;
        bounds.lowest += LANES;
    }
    for (size_t length; (length = count < width ? count : width) >= LANES; count -= length) {
        bound_group(bounds, in, length);
        in += length;
        bounds.highest++;
        bounds.lowest++;
    }
    ogi_scalar_kernels.bound(bounds, in, count, width);
}

static inline int16x4_t quantize_lanes(const float *in, float32x4_t scale, float32x4_t zero,
                                       struct ogi_levels levels)
{
    float32x4_t early = levels.ties_go_up ? zero : vdupq_n_f32(0);
    float32x4_t steps = vmulq_f32(vld1q_f32(in), vdivq_f32(vdupq_n_f32(1), scale));
    float32x4_t level = vaddq_f32(vrndaq_f32(vaddq_f32(steps, early)), vsubq_f32(zero, early));
    level = vmaxnmq_f32(level, vdupq_n_f32(levels.lowest));
    return vmovn_s32(vcvtq_s32_f32(vminq_f32(level, vdupq_n_f32(levels.highest))));
}

static inline void store_levels(char *out, int16x4_t first, int16x4_t second)
{
    vst1_s8((int8_t *)out, vmovn_s16(vcombine_s16(first, second)));
}

static void quantize(char *out, const float *in, size_t count, const struct ogi_grid *grids,
                     size_t width, struct ogi_levels levels)
{
    for (; width == 1 && count >= HALF_LANES; count -= HALF_LANES) {
        float32x4x2_t first = vld2q_f32(&grids[0].scale), second = vld2q_f32(&grids[LANES].scale);
        store_levels(out, quantize_lanes(in, first.val[0], first.val[1], levels),
                     quantize_lanes(in + LANES, second.val[0], second.val[1], levels));
        in += HALF_LANES;
        out += HALF_LANES;
        grids += HALF_LANES;
    }
    for (size_t length; (length = count < width ? count : width) >= HALF_LANES; count -= length) {
        float32x4_t scale = vdupq_n_f32(grids->scale), zero = vdupq_n_f32(grids->zero);
        for (size_t i = 0; i < length; i += HALF_LANES) {
            size_t at = length - i < HALF_LANES ? length - HALF_LANES : i;
            store_levels(out + at, quantize_lanes(in + at, scale, zero, levels),
                         quantize_lanes(in + at + LANES, scale, zero, levels));
        }
        in += length;
        out += length;
        grids++;
    }
    ogi_scalar_kernels.quantize(out, in, count, grids, width, levels);
}

const struct ogi_kernels *ogi_neon_kernels(void)
{
    static const struct ogi_kernels kernels = {"NEON", transpose, narrow,  widen,
                                               extend, bound,     quantize};
    return &kernels;
}

#else

const struct ogi_kernels *ogi_neon_kernels(void)
{
    return NULL;
}

#endif
