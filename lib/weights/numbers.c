#include "weights/numbers.h"

#include "weights/kernels.h"

#include <math.h>
#include <string.h>

bool ogi_dtype_is_plain(og_dtype dtype)
{
    return dtype == OG_FLOAT || dtype == OG_DOUBLE || dtype == OG_FLOAT16 || dtype == OG_BFLOAT16 ||
           (ogi_dtype_is_integer(dtype) && ogi_dtype_width(dtype));
}

void ogi_load_singles(og_dtype dtype, const void *data, size_t count, float *values)
{
    if (dtype == OG_FLOAT)
        memcpy(values, data, count * sizeof *values);
    else
        ogi_kernels()->widen(values, data, count, dtype);
}

void ogi_store_singles(og_dtype dtype, void *data, size_t count, const float *values)
{
    if (dtype == OG_FLOAT)
        memcpy(data, values, count * sizeof *values);
    else
        ogi_kernels()->narrow(data, values, count, dtype, false);
}

void ogi_load_doubles(og_dtype dtype, const void *data, size_t count, double *values)
{
    if (dtype != OG_FLOAT) {
        for (size_t i = 0; i < count; i++)
            values[i] = ogi_element_double(dtype, data, i);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        float value;
        memcpy(&value, (const char *)data + i * sizeof value, sizeof value);
        values[i] = value;
    }
}

/* The nearest 16-bit float with so many fraction bits; of two, the even one. */
static inline uint16_t narrow_float(double value, int fraction_bits)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint16_t sign = (uint16_t)(bits >> 48) & 0x8000;
    uint64_t infinity = 0x7fffU >> fraction_bits << fraction_bits;
    if (isnan(value))
        return (uint16_t)(sign | infinity | 1U << (fraction_bits - 1));

    int bias = (1 << (14 - fraction_bits)) - 1;
    int exponent = (int)(bits >> 52 & 0x7ff) - 1023 + bias;
    int shift = 52 - fraction_bits + (exponent < 1 ? 1 - exponent : 0);
    if (shift > 54)
        return sign;
    uint64_t fraction = (bits & (((uint64_t)1 << 52) - 1)) | (uint64_t)1 << 52;
    fraction += ((uint64_t)1 << (shift - 1)) - 1 + (fraction >> shift & 1);
    /* The leading one, and any carry of the rounding, add to the exponent. */
    uint64_t size = (fraction >> shift) + (exponent < 1 ? 0 : (exponent - 1) << fraction_bits);
    return (uint16_t)(sign | (size < infinity ? size : infinity));
}

#define STORE_EACH(type, expression)                                         \
    for (size_t i = 0; i < count; i++) {                                     \
        type element = (type)(expression);                                   \
        memcpy((char *)data + i * sizeof element, &element, sizeof element); \
    }

static bool store_truncated(og_dtype dtype, void *data, size_t count, const double *values)
{
    bool is_signed =
        dtype == OG_INT8 || dtype == OG_INT16 || dtype == OG_INT32 || dtype == OG_INT64;
    size_t width = ogi_dtype_width(dtype);
    double limit = ldexp(1, (int)width * 8 - (is_signed || dtype == OG_UINT64));
    for (size_t i = 0; i < count; i++) {
        double whole = trunc(values[i]);
        if (!(whole < limit && whole >= (is_signed ? -limit : 0)))
            return false;
        int64_t integer = (int64_t)whole;
        ogi_store_ints(dtype, (char *)data + i * width, 1, &integer);
    }
    return true;
}

bool ogi_store_doubles(og_dtype dtype, void *data, size_t count, const double *values)
{
    switch (dtype) {
    case OG_FLOAT:
        STORE_EACH(float, values[i]);
        return true;
    case OG_DOUBLE:
        STORE_EACH(double, values[i]);
        return true;
    case OG_FLOAT16:
        STORE_EACH(uint16_t, narrow_float(values[i], 10));
        return true;
    case OG_BFLOAT16:
        STORE_EACH(uint16_t, narrow_float(values[i], 7));
        return true;
    case OG_BOOL:
        STORE_EACH(uint8_t, values[i] != 0);
        return true;
    default:
        return store_truncated(dtype, data, count, values);
    }
}

void ogi_store_ints(og_dtype dtype, void *data, size_t count, const int64_t *values)
{
    size_t width = ogi_dtype_width(dtype);
    if (dtype == OG_FLOAT) {
        STORE_EACH(float, values[i]);
    } else if (dtype == OG_BOOL || ogi_dtype_is_float(dtype)) {
        for (size_t i = 0; i < count; i++) {
            double real = (double)values[i];
            ogi_store_doubles(dtype, (char *)data + i * width, 1, &real);
        }
    } else {
        for (size_t i = 0; i < count; i++)
            memcpy((char *)data + i * width, &values[i], width);
    }
}
