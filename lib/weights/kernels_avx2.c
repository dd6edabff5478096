/* The kernels for x86-64 processors that have AVX2 and F16C. */
#include "weights/kernels.h"

#if defined(__x86_64__)

#include <cpuid.h>
#include <immintrin.h>

#define VECTORIZED __attribute__((target("avx2,f16c")))

enum {
    LANES = 8,
    BYTE_LANES = 16
};

/* Transposing. Interleaving the two halves of a list of rows, often enough, gives its columns. */

VECTORIZED static inline void transpose_singles(char *out, ptrdiff_t out_pitch, const char *in,
                                                ptrdiff_t in_pitch)
{
    for (ptrdiff_t half = 0; half < 2; half++, in += sizeof(__m128i)) {
        __m256i rows[4], pairs[4];
        for (ptrdiff_t i = 0; i < 4; i++)
            rows[i] = _mm256_inserti128_si256(
                _mm256_castsi128_si256(_mm_loadu_si128((const void *)(in + i * in_pitch))),
                _mm_loadu_si128((const void *)(in + (i + 4) * in_pitch)), 1);
        for (ptrdiff_t i = 0; i < 2; i++) {
            pairs[2 * i] = _mm256_unpacklo_epi32(rows[i], rows[i + 2]);
            pairs[2 * i + 1] = _mm256_unpackhi_epi32(rows[i], rows[i + 2]);
        }
        for (ptrdiff_t i = 0; i < 2; i++, out += 2 * out_pitch) {
            _mm256_storeu_si256((void *)out, _mm256_unpacklo_epi32(pairs[i], pairs[i + 2]));
            _mm256_storeu_si256((void *)(out + out_pitch),
                                _mm256_unpackhi_epi32(pairs[i], pairs[i + 2]));
        }
    }
}

VECTORIZED static inline void interleave_halves(__m128i *out, const __m128i *in)
{
    for (ptrdiff_t i = 0; i < LANES / 2; i++) {
        out[2 * i] = _mm_unpacklo_epi16(in[i], in[i + LANES / 2]);
        out[2 * i + 1] = _mm_unpackhi_epi16(in[i], in[i + LANES / 2]);
    }
}

VECTORIZED static inline void transpose_halves(char *out, ptrdiff_t out_pitch, const char *in,
                                               ptrdiff_t in_pitch)
{
    __m128i rows[LANES], mixed[LANES];
    for (ptrdiff_t i = 0; i < LANES; i++)
        rows[i] = _mm_loadu_si128((const void *)(in + i * in_pitch));
    interleave_halves(mixed, rows);
    interleave_halves(rows, mixed);
    interleave_halves(mixed, rows);
    for (ptrdiff_t i = 0; i < LANES; i++)
        _mm_storeu_si128((void *)(out + i * out_pitch), mixed[i]);
}

VECTORIZED static inline void interleave_bytes(__m128i *out, const __m128i *in)
{
    for (ptrdiff_t i = 0; i < BYTE_LANES / 2; i++) {
        out[2 * i] = _mm_unpacklo_epi8(in[i], in[i + BYTE_LANES / 2]);
        out[2 * i + 1] = _mm_unpackhi_epi8(in[i], in[i + BYTE_LANES / 2]);
    }
}

VECTORIZED static inline void transpose_bytes(char *out, ptrdiff_t out_pitch, const char *in,
                                              ptrdiff_t in_pitch)
{
    __m128i rows[BYTE_LANES], mixed[BYTE_LANES];
    for (ptrdiff_t i = 0; i < BYTE_LANES; i++)
        rows[i] = _mm_loadu_si128((const void *)(in + i * in_pitch));
    for (int round = 0; round < 2; round++) {
        interleave_bytes(mixed, rows);
        interleave_bytes(rows, mixed);
    }
    for (ptrdiff_t i = 0; i < BYTE_LANES; i++)
        _mm_storeu_si128((void *)(out + i * out_pitch), rows[i]);
}

VECTORIZED static void transpose(const struct ogi_transposition *job, size_t width)
{
    if (width == sizeof(float))
        ogi_transpose_by_squares(job, sizeof(float), LANES, transpose_singles);
    else if (width == sizeof(uint16_t))
        ogi_transpose_by_squares(job, sizeof(uint16_t), LANES, transpose_halves);
    else if (width == 1)
        ogi_transpose_by_squares(job, 1, BYTE_LANES, transpose_bytes);
    else
        ogi_scalar_kernels.transpose(job, width);
}

/* Casts */

VECTORIZED static inline __m256i magnitudes(__m256i bits)
{
    return _mm256_and_si256(bits, _mm256_set1_epi32(INT32_MAX));
}

VECTORIZED static inline __m256i are_finite(__m256i magnitude)
{
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(OGI_INFINITY_BITS), magnitude);
}

VECTORIZED static inline __m256i clamped(__m256i bits, __m256i low, __m256i high)
{
    __m256i magnitude = magnitudes(bits);
    __m256i bounded = _mm256_min_epi32(_mm256_max_epi32(magnitude, low), high);
    /* The sign instruction gives zero for zero. */
    __m256i change = _mm256_xor_si256(_mm256_sign_epi32(bounded, magnitude), magnitude);
    return _mm256_xor_si256(bits, _mm256_and_si256(change, are_finite(magnitude)));
}

VECTORIZED static inline __m128i to_bfloat16(__m256i bits)
{
    __m256i is_odd = _mm256_and_si256(_mm256_srli_epi32(bits, 16), _mm256_set1_epi32(1));
    __m256i rounded = _mm256_add_epi32(bits, _mm256_add_epi32(is_odd, _mm256_set1_epi32(0x7fff)));
    __m256i is_nan = _mm256_cmpgt_epi32(magnitudes(bits), _mm256_set1_epi32(OGI_INFINITY_BITS));
    __m256i quiet = _mm256_or_si256(bits, _mm256_set1_epi32(0x00400000));
    __m256i halves = _mm256_srli_epi32(_mm256_blendv_epi8(rounded, quiet, is_nan), 16);
    return _mm_packus_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
}

VECTORIZED static void narrow(void *out, const float *in, size_t count, og_dtype dtype, bool clamps)
{
    bool is_ieee = dtype == OG_FLOAT16;
    __m256i low =
        _mm256_set1_epi32(is_ieee ? OGI_SMALLEST_FLOAT16_BITS : OGI_SMALLEST_BFLOAT16_BITS);
    __m256i high =
        _mm256_set1_epi32(is_ieee ? OGI_LARGEST_FLOAT16_BITS : OGI_LARGEST_BFLOAT16_BITS);
    char *next = out;
    for (; count >= LANES; count -= LANES, in += LANES, next += sizeof(__m128i)) {
        __m256i bits = _mm256_loadu_si256((const void *)in);
        bits = clamps ? clamped(bits, low, high) : bits;
        _mm_storeu_si128((void *)next, is_ieee ? _mm256_cvtps_ph(_mm256_castsi256_ps(bits),
                                                                 _MM_FROUND_TO_NEAREST_INT)
                                               : to_bfloat16(bits));
    }
    _mm256_zeroupper();
    ogi_scalar_kernels.narrow(next, in, count, dtype, clamps);
}

VECTORIZED static void widen(float *out, const void *in, size_t count, og_dtype dtype)
{
    const char *next = in;
    for (; count >= LANES; count -= LANES, out += LANES, next += sizeof(__m128i)) {
        __m128i halves = _mm_loadu_si128((const void *)next);
        _mm256_storeu_ps(out, dtype == OG_FLOAT16 ? _mm256_cvtph_ps(halves)
                                                  : _mm256_castsi256_ps(_mm256_slli_epi32(
                                                        _mm256_cvtepu16_epi32(halves), 16)));
    }
    _mm256_zeroupper();
    ogi_scalar_kernels.widen(out, next, count, dtype);
}

VECTORIZED static void extend(struct ogi_extremes *seen, const float *in, size_t count)
{
    /* Less one and without a sign, zero is the largest number and so is never the smallest. */
    __m256i largest = _mm256_setzero_si256(), lowest = largest, all_ones = _mm256_set1_epi32(-1);
    __m256i smallest = all_ones;
    for (; count >= LANES; count -= LANES, in += LANES) {
        __m256i bits = _mm256_loadu_si256((const void *)in), magnitude = magnitudes(bits);
        magnitude = _mm256_and_si256(magnitude, are_finite(magnitude));
        largest = _mm256_max_epi32(largest, magnitude);
        lowest = _mm256_max_epi32(lowest, _mm256_and_si256(magnitude, _mm256_srai_epi32(bits, 31)));
        smallest = _mm256_min_epu32(smallest, _mm256_add_epi32(magnitude, all_ones));
    }
    float found[3 * LANES];
    _mm256_storeu_si256((void *)found, largest);
    _mm256_storeu_si256((void *)&found[LANES], _mm256_sub_epi32(smallest, all_ones));
    _mm256_storeu_si256((void *)&found[LANES + LANES],
                        _mm256_or_si256(lowest, _mm256_set1_epi32(INT32_MIN)));
    _mm256_zeroupper();
    ogi_scalar_kernels.extend(seen, found, sizeof found / sizeof *found);
    ogi_scalar_kernels.extend(seen, in, count);
}

/* Quantizing */

VECTORIZED static inline void bound_group(struct ogi_bounds bounds, const float *in, size_t count)
{
    __m256i highest = _mm256_set1_epi32(*bounds.highest);
    __m256i lowest = _mm256_set1_epi32((int32_t)*bounds.lowest);
    for (size_t i = 0; i < count; i += LANES) {
        /* The last vector may overlap the one before it. */
        __m256i bits = _mm256_loadu_si256((const void *)&in[count - i < LANES ? count - LANES : i]);
        highest = _mm256_max_epi32(highest, bits);
        lowest = _mm256_max_epu32(lowest, bits);
    }
    __m128i high =
        _mm_max_epi32(_mm256_castsi256_si128(highest), _mm256_extracti128_si256(highest, 1));
    __m128i low =
        _mm_max_epu32(_mm256_castsi256_si128(lowest), _mm256_extracti128_si256(lowest, 1));
    high = _mm_max_epi32(high, _mm_srli_si128(high, 8));
    low = _mm_max_epu32(low, _mm_srli_si128(low, 8));
    *bounds.highest = _mm_cvtsi128_si32(_mm_max_epi32(high, _mm_srli_si128(high, 4)));
    *bounds.lowest = (uint32_t)_mm_cvtsi128_si32(_mm_max_epu32(low, _mm_srli_si128(low, 4)));
}

VECTORIZED static void bound(struct ogi_bounds bounds, const float *in, size_t count, size_t width)
{
    for (; width == 1 && count >= LANES; count -= LANES, in += LANES) {
        __m256i bits = _mm256_loadu_si256((const void *)in);
        void *highest = bounds.highest, *lowest = bounds.lowest;
        _mm256_storeu_si256(highest, _mm256_max_epi32(_mm256_loadu_si256(highest), bits));
        _mm256_storeu_si256(lowest, _mm256_max_epu32(_mm256_loadu_si256(lowest), bits));
        bounds.highest += LANES;
        bounds.lowest += LANES;
    }
    for (size_t length; (length = count < width ? count : width) >= LANES; count -= length) {
        bound_group(bounds, in, length);
        in += length;
        bounds.highest++;
        bounds.lowest++;
    }
    _mm256_zeroupper();
    ogi_scalar_kernels.bound(bounds, in, count, width);
}

VECTORIZED static inline void quantize_lanes(char *out, const float *in, __m256 inverse,
                                             __m256 zero, struct ogi_levels levels)
{
    __m256 early = levels.ties_go_up ? zero : _mm256_setzero_ps();
    __m256 level = _mm256_add_ps(_mm256_mul_ps(_mm256_loadu_ps(in), inverse), early);
    __m256 half =
        _mm256_or_ps(_mm256_and_ps(level, _mm256_set1_ps(-0.0F)), _mm256_set1_ps(OGI_NEARLY_HALF));
    level = _mm256_round_ps(_mm256_add_ps(level, half), _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
    level = _mm256_max_ps(_mm256_add_ps(level, _mm256_sub_ps(zero, early)),
                          _mm256_set1_ps(levels.lowest));
    __m256i whole = _mm256_cvttps_epi32(_mm256_min_ps(level, _mm256_set1_ps(levels.highest)));
    __m256i bytes = _mm256_shuffle_epi8(whole, _mm256_set1_epi32(0x0c080400));
    _mm_storel_epi64((void *)out, _mm_unpacklo_epi32(_mm256_castsi256_si128(bytes),
                                                     _mm256_extracti128_si256(bytes, 1)));
}

VECTORIZED static void quantize(char *out, const float *in, size_t count,
                                const struct ogi_grid *grids, size_t width,
                                struct ogi_levels levels)
{
    for (; width == 1 && count >= LANES; count -= LANES, in += LANES, out += LANES) {
        __m256 first = _mm256_loadu2_m128(&grids[4].scale, &grids[0].scale);
        __m256 second = _mm256_loadu2_m128(&grids[6].scale, &grids[2].scale);
        __m256 scale = _mm256_shuffle_ps(first, second, _MM_SHUFFLE(2, 0, 2, 0));
        quantize_lanes(out, in, _mm256_div_ps(_mm256_set1_ps(1), scale),
                       _mm256_shuffle_ps(first, second, _MM_SHUFFLE(3, 1, 3, 1)), levels);
        grids += LANES;
    }
    for (size_t length; (length = count < width ? count : width) >= LANES; count -= length) {
        __m256 inverse = _mm256_set1_ps(1 / grids->scale), zero = _mm256_set1_ps(grids->zero);
        for (size_t i = 0; i < length; i += LANES) {
            size_t at = length - i < LANES ? length - LANES : i;
            quantize_lanes(out + at, in + at, inverse, zero, levels);
        }
        in += length;
        out += length;
        grids++;
    }
    _mm256_zeroupper();
    ogi_scalar_kernels.quantize(out, in, count, grids, width, levels);
}

/* The system must also save the wide registers when it switches threads. */
static bool is_supported(void)
{
    unsigned a, b, c, d, needed = bit_OSXSAVE | bit_AVX | bit_F16C;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & needed) != needed ||
        !__get_cpuid_count(7, 0, &a, &b, &c, &d) || !(b & bit_AVX2))
        return false;
    __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    return (a & 6) == 6;
}

const struct ogi_kernels *ogi_avx2_kernels(void)
{
    static const struct ogi_kernels kernels = {"AVX2", transpose, narrow,  widen,
                                               extend, bound,     quantize};
    return is_supported() ? &kernels : NULL;
}

#else

const struct ogi_kernels *ogi_avx2_kernels(void)
{
    return NULL;
}

#endif
