/* Comparing numbers, attributes and tensors with what a pattern writes. */
#include "rewrite/match.h"

#include <math.h>

static bool holds(enum ogi_comparison comparison, int order)
{
    switch (comparison) {
    case OGI_LESS:
        return order < 0;
    case OGI_AT_MOST:
        return order <= 0;
    case OGI_GREATER:
        return order > 0;
    case OGI_AT_LEAST:
        return order >= 0;
    default:
        return order == 0;
    }
}

static bool real_fits(double real, double rounding, enum ogi_comparison comparison,
                      const struct ogi_scalar *wanted)
{
    if (wanted->text || isnan(real))
        return false;
    double tolerance = wanted->is_approximate ? fmax(rounding, 1e-3) : rounding;
    bool is_equal =
        real == wanted->real ||
        (isfinite(wanted->real) && fabs(real - wanted->real) <= tolerance * fabs(wanted->real));
    return holds(comparison, is_equal ? 0 : real < wanted->real ? -1 : 1);
}

bool ogi_integer_fits(int64_t integer, enum ogi_comparison comparison,
                      const struct ogi_scalar *wanted)
{
    if (!wanted->is_integer || wanted->is_approximate)
        return real_fits((double)integer, 0, comparison, wanted);
    return holds(comparison, (integer > wanted->integer) - (integer < wanted->integer));
}

/* How far rounding to the type can move a number, in proportion. The 8-bit types must be exact. */
static double rounding_of(og_dtype dtype)
{
    return dtype == OG_FLOAT      ? 0x1p-24
           : dtype == OG_FLOAT16  ? 0x1p-11
           : dtype == OG_BFLOAT16 ? 0x1p-8
                                  : 0;
}

static bool count_fits(uint64_t count, const struct ogi_literal *literal)
{
    return literal->is_list ? count == literal->count : count > 0;
}

static const struct ogi_scalar *item_for(const struct ogi_literal *literal, uint64_t index)
{
    return &literal->items[literal->is_list ? index : 0];
}

/* Reads a little at a time, as a weight nearly always differs at its first element. */
bool ogi_tensor_fits(struct ogi_probe *probe, const og_tensor *tensor,
                     enum ogi_comparison comparison, const struct ogi_literal *literal)
{
    og_dtype dtype = og_tensor_dtype(tensor);
    uint64_t count = og_tensor_count(tensor);
    if (!og_dtype_bits(dtype) || dtype == OG_COMPLEX64 || dtype == OG_COMPLEX128 ||
        !count_fits(count, literal))
        return false;
    union {
        int64_t integers[256];
        double reals[256];
    } chunk;
    for (uint64_t first = 0; first < count; first += COUNT_OF(chunk.reals)) {
        size_t size = count - first < COUNT_OF(chunk.reals) ? count - first : COUNT_OF(chunk.reals);
        og_status status = dtype == OG_INT64
                               ? og_tensor_read_ints(tensor, first, chunk.integers, size)
                               : og_tensor_read_doubles(tensor, first, chunk.reals, size);
        if (status != OG_OK) {
            probe->status = status;
            return false;
        }
        probe->work += size;
        for (size_t i = 0; i < size; i++) {
            const struct ogi_scalar *wanted = item_for(literal, first + i);
            if (dtype == OG_INT64
                    ? !ogi_integer_fits(chunk.integers[i], comparison, wanted)
                    : !real_fits(chunk.reals[i], rounding_of(dtype), comparison, wanted))
                return false;
        }
    }
    return true;
}

static bool attribute_item_fits(struct ogi_probe *probe, const og_attr *attr, size_t index,
                                enum ogi_comparison comparison, const struct ogi_scalar *wanted)
{
    og_attr_kind kind = og_attr_get_kind(attr);
    if (kind == OG_ATTR_INT || kind == OG_ATTR_INTS) {
        const int64_t *integers = og_attr_ints(attr, NULL);
        if (integers)
            return ogi_integer_fits(integers[index], comparison, wanted);
    } else if (kind == OG_ATTR_FLOAT || kind == OG_ATTR_FLOATS) {
        const float *reals = og_attr_floats(attr, NULL);
        if (reals)
            return real_fits(reals[index], rounding_of(OG_FLOAT), comparison, wanted);
    } else if (kind == OG_ATTR_STRING || kind == OG_ATTR_STRINGS) {
        size_t length;
        const char *text = og_attr_string(attr, index, &length);
        if (text)
            return wanted->text && strlen(wanted->text) == length && !strcmp(text, wanted->text);
    } else {
        return false;
    }
    probe->status = ogi_last_failure();
    return false;
}

bool ogi_attribute_fits(struct ogi_probe *probe, const og_attr *attr,
                        enum ogi_comparison comparison, const struct ogi_literal *literal)
{
    if (!attr || literal->is_none)
        return !attr && literal->is_none;
    if (og_attr_get_kind(attr) == OG_ATTR_TENSOR)
        return ogi_tensor_fits(probe, og_attr_tensor(attr, 0), comparison, literal);
    size_t count = og_attr_count(attr);
    if (!count_fits(count, literal))
        return false;
    for (size_t i = 0; i < count; i++, probe->work++)
        if (!attribute_item_fits(probe, attr, i, comparison, item_for(literal, i)))
            return false;
    return true;
}

bool ogi_operand_fits(const og_operand *operand, const struct ogi_literal *literal)
{
    bool is_list = ogi_operand_is_list(operand);
    if (is_list ? !count_fits(operand->count, literal) : !literal->count)
        return false;
    for (size_t i = 0; i < (is_list ? operand->count : literal->count); i++) {
        const struct ogi_scalar *wanted = item_for(literal, i);
        size_t k = is_list ? i : 0;
        if (operand->texts ? !wanted->text || strcmp(wanted->text, operand->texts[k]) != 0
            : operand->ints
                ? !ogi_integer_fits(operand->ints[k], OGI_EQUAL, wanted)
                : !real_fits(operand->reals[k], rounding_of(OG_FLOAT), OGI_EQUAL, wanted))
            return false;
    }
    return true;
}
