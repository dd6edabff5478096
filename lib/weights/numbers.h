/* Runs of elements, to and from the two types that arithmetic is done in. */
#ifndef OGI_WEIGHTS_NUMBERS_H
#define OGI_WEIGHTS_NUMBERS_H

#include "ir/dtype.h"

#include <float.h>

/* The bytes of an element; 0 for strings and packed types. */
static inline size_t ogi_dtype_width(og_dtype dtype)
{
    size_t bits = og_dtype_bits(dtype);
    return bits % 8 ? 0 : bits / 8;
}

/* Whether ogi_store_doubles() can write the type. */
bool ogi_dtype_is_plain(og_dtype dtype);

/* The largest finite number of a plain float type. */
static inline double ogi_dtype_largest(og_dtype dtype)
{
    if (dtype == OG_FLOAT16 || dtype == OG_BFLOAT16)
        return dtype == OG_FLOAT16 ? 65504 : 0x1.fep127;
    return dtype == OG_FLOAT ? FLT_MAX : DBL_MAX;
}

/* Float, float16 and bfloat16, which vector kernels load and store. */
static inline bool ogi_fits_single(og_dtype dtype)
{
    return dtype == OG_FLOAT || dtype == OG_FLOAT16 || dtype == OG_BFLOAT16;
}

void ogi_load_singles(og_dtype dtype, const void *data, size_t count, float *values);
void ogi_store_singles(og_dtype dtype, void *data, size_t count, const float *values);

void ogi_load_doubles(og_dtype dtype, const void *data, size_t count, double *values);
/* False if a number does not fit an integer type, since runtimes then disagree. */
bool ogi_store_doubles(og_dtype dtype, void *data, size_t count, const double *values);
/* Integer types wrap around. */
void ogi_store_ints(og_dtype dtype, void *data, size_t count, const int64_t *values);

#endif
