/*
 * The inner loops on weights. Every set gives the same bits, for NaN and subnormal numbers too.
 * Data behind a `void *` or `char *` need not be aligned.
 */
#ifndef OGI_WEIGHTS_KERNELS_H
#define OGI_WEIGHTS_KERNELS_H

#include <onnxgraph/common.h>

#include <string.h>

static inline float ogi_float_of_bits(uint32_t bits)
{
    float number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

/* Element j of row i of `out` is element i of row j of `in`. Pitches are in bytes. */
struct ogi_transposition {
    char *out;
    const char *in;
    ptrdiff_t out_pitch, in_pitch;
    size_t rows, columns; /* of `out` */
};

/* Magnitudes of finite floats, as their bits, which are in the same order. */
struct ogi_extremes {
    int32_t largest;
    int32_t smallest; /* zeros aside; start it at OGI_INFINITY_BITS */
    int32_t lowest;   /* the largest among the negative ones */
};

/*
 * For each of a row of groups, the bits of its highest float and of its lowest. Those with most
 * bits are the furthest from zero, NaN included. Start them at 0 and OGI_SIGN_BIT.
 */
struct ogi_bounds {
    int32_t *highest;
    uint32_t *lowest;
};

#define OGI_SIGN_BIT 0x80000000U

/* The integer q stands for (q - zero) * scale. */
struct ogi_grid {
    float scale, zero;
};

/* The ends of the integers. A tie between two goes away from the zero point, or else up. */
struct ogi_levels {
    float lowest, highest;
    bool ties_go_up;
};

/* Adding this, with its sign, and cutting off the fraction rounds any float as roundf() does. */
#define OGI_NEARLY_HALF 0x1.fffffep-2F

enum {
    OGI_INFINITY_BITS = 0x7f800000,
    /* The bits of the floats at the ends of each narrow type. */
    OGI_SMALLEST_FLOAT16_BITS = 0x33800000,
    OGI_LARGEST_FLOAT16_BITS = 0x477fe000,
    OGI_SMALLEST_BFLOAT16_BITS = 0x00010000,
    OGI_LARGEST_BFLOAT16_BITS = 0x7f7f0000
};

struct ogi_kernels {
    const char *name;
    void (*transpose)(const struct ogi_transposition *job, size_t width);
    /*
     * To the nearest OG_FLOAT16 or OG_BFLOAT16, ties to even. With `clamps`, finite numbers stay
     * finite, and non-zero ones non-zero.
     */
    void (*narrow)(void *out, const float *in, size_t count, og_dtype dtype, bool clamps);
    void (*widen)(float *out, const void *in, size_t count, og_dtype dtype);
    void (*extend)(struct ogi_extremes *seen, const float *in, size_t count);
    /* In these two, each `width` numbers in turn are of one group. The last may have fewer. */
    void (*bound)(struct ogi_bounds bounds, const float *in, size_t count, size_t width);
    /* To the nearest level, a byte each. NaN gives the lowest level. */
    void (*quantize)(char *out, const float *in, size_t count, const struct ogi_grid *grids,
                     size_t width, struct ogi_levels levels);
};

/* The best set for this processor. */
const struct ogi_kernels *ogi_kernels(void);

/* What the others must agree with, and use for the ends of their runs. */
extern const struct ogi_kernels ogi_scalar_kernels;
/* NULL where the processor lacks them. */
const struct ogi_kernels *ogi_avx2_kernels(void);
const struct ogi_kernels *ogi_neon_kernels(void);

/* The whole job, by `square` on as many squares of `side` elements as fit. */
static inline void ogi_transpose_by_squares(const struct ogi_transposition *job, size_t width,
                                            size_t side,
                                            void (*square)(char *out, ptrdiff_t out_pitch,
                                                           const char *in, ptrdiff_t in_pitch))
{
    const struct ogi_transposition all = *job;
    size_t rows = all.rows - all.rows % side, columns = all.columns - all.columns % side;
    for (size_t row = 0; row < rows; row += side)
        for (size_t column = 0; column < columns; column += side)
            square(all.out + (ptrdiff_t)row * all.out_pitch + column * width, all.out_pitch,
                   all.in + (ptrdiff_t)column * all.in_pitch + row * width, all.in_pitch);
    if (columns < all.columns)
        ogi_scalar_kernels.transpose(
            &(struct ogi_transposition){all.out + columns * width,
                                        all.in + (ptrdiff_t)columns * all.in_pitch, all.out_pitch,
                                        all.in_pitch, rows, all.columns - columns},
            width);
    if (rows < all.rows)
        ogi_scalar_kernels.transpose(
            &(struct ogi_transposition){all.out + (ptrdiff_t)rows * all.out_pitch,
                                        all.in + rows * width, all.out_pitch, all.in_pitch,
                                        all.rows - rows, all.columns},
            width);
}

#endif
