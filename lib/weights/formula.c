/* Element-wise arithmetic on arrays: floats as doubles, integers as int64 that wrap around. */
#include "weights/transform.h"

#include <math.h>
#include <string.h>

enum {
    BATCH = 512
};

enum {
    BINARY = 1,
    GIVES_BOOL = 2
};

/* The loops work in place on `x`. One for integers returns false for an undefined result. */
struct operation {
    const char *name;
    unsigned flags;
    void (*real)(double *x, const double *y, size_t count);
    bool (*whole)(int64_t *x, const int64_t *y, size_t count);
};

#define REAL(name, expression)                                        \
    static void real_##name(double *x, const double *y, size_t count) \
    {                                                                 \
        for (size_t i = 0; i < count; i++) {                          \
            double a = x[i], b = y[i];                                \
            (void)b;                                                  \
            x[i] = (expression);                                      \
        }                                                             \
    }

#define WHOLE_IF(name, defined, expression)                              \
    static bool whole_##name(int64_t *x, const int64_t *y, size_t count) \
    {                                                                    \
        for (size_t i = 0; i < count; i++) {                             \
            int64_t a = x[i], b = y[i];                                  \
            (void)b;                                                     \
            if (!(defined))                                              \
                return false;                                            \
            x[i] = (int64_t)(expression);                                \
        }                                                                \
        return true;                                                     \
    }

#define WHOLE(name, expression) WHOLE_IF(name, true, expression)
#define BOTH(name, expression) REAL(name, expression) WHOLE(name, expression)

/* clang-format off */
BOTH(same, a)
BOTH(equal, a == b)
BOTH(less, a < b)
BOTH(less_or_equal, a <= b)
BOTH(greater, a > b)
BOTH(greater_or_equal, a >= b)
BOTH(relu, a < 0 ? 0 : a)
BOTH(sign, a > 0 ? 1 : a < 0 ? -1 : a)
REAL(add, a + b)
REAL(subtract, a - b)
REAL(multiply, (a * b))
REAL(divide, a / b)
REAL(power, pow(a, b))
REAL(remainder, fmod(a, b))
REAL(min, a < b || isnan(a) ? a : b)
REAL(max, a > b || isnan(a) ? a : b)
REAL(negate, -a)
REAL(abs, fabs(a))
REAL(reciprocal, 1 / a)
REAL(sigmoid, 1 / (1 + exp(-a)))
REAL(round, fabs(a - trunc(a)) == 0.5 ? 2 * round(a / 2) : round(a))
REAL(is_nan, isnan(a) != 0)
REAL(sqrt, sqrt(a)) REAL(exp, exp(a)) REAL(log, log(a)) REAL(erf, erf(a))
REAL(floor, floor(a)) REAL(ceil, ceil(a))
REAL(sin, sin(a)) REAL(cos, cos(a)) REAL(tan, tan(a))
REAL(asin, asin(a)) REAL(acos, acos(a)) REAL(atan, atan(a))
REAL(sinh, sinh(a)) REAL(cosh, cosh(a)) REAL(tanh, tanh(a))
REAL(asinh, asinh(a)) REAL(acosh, acosh(a)) REAL(atanh, atanh(a))
WHOLE(add, (uint64_t)a + (uint64_t)b)
WHOLE(subtract, (uint64_t)a - (uint64_t)b)
WHOLE(multiply, (uint64_t)a * (uint64_t)b)
WHOLE(min, a < b ? a : b)
WHOLE(max, a > b ? a : b)
WHOLE(negate, -(uint64_t)a)
WHOLE(abs, a < 0 ? -(uint64_t)a : (uint64_t)a)
WHOLE(not, !a)
WHOLE(and, (a & b))
WHOLE(or, a | b)
WHOLE(xor, a ^ b)
WHOLE(invert, ~a)
WHOLE_IF(divide, b && a != INT64_MIN, a / b)
WHOLE_IF(remainder, b && a != INT64_MIN, a % b)
WHOLE_IF(modulo, b && a != INT64_MIN, a % b && (a < 0) != (b < 0) ? a % b + b : a % b)
/* Runtimes work out integer powers in floating point, which is exact only so far. */
WHOLE_IF(power, b >= 0 && fabs(pow((double)a, (double)b)) < 0x1p53, pow((double)a, (double)b))

static const struct operation operations[] = {
    {"Abs", 0, real_abs, whole_abs},
    {"Acos", 0, real_acos, NULL},
    {"Acosh", 0, real_acosh, NULL},
    {"Add", BINARY, real_add, whole_add},
    {"And", BINARY, NULL, whole_and},
    {"Asin", 0, real_asin, NULL},
    {"Asinh", 0, real_asinh, NULL},
    {"Atan", 0, real_atan, NULL},
    {"Atanh", 0, real_atanh, NULL},
    {"BitwiseAnd", BINARY, NULL, whole_and},
    {"BitwiseNot", 0, NULL, whole_invert},
    {"BitwiseOr", BINARY, NULL, whole_or},
    {"BitwiseXor", BINARY, NULL, whole_xor},
    {"Ceil", 0, real_ceil, NULL},
    {"Cos", 0, real_cos, NULL},
    {"Cosh", 0, real_cosh, NULL},
    {"Div", BINARY, real_divide, whole_divide},
    {"Equal", BINARY | GIVES_BOOL, real_equal, whole_equal},
    {"Erf", 0, real_erf, NULL},
    {"Exp", 0, real_exp, NULL},
    {"Floor", 0, real_floor, NULL},
    {"Fmod", BINARY, real_remainder, whole_remainder}, /* Mod with `fmod` set */
    {"Greater", BINARY | GIVES_BOOL, real_greater, whole_greater},
    {"GreaterOrEqual", BINARY | GIVES_BOOL, real_greater_or_equal, whole_greater_or_equal},
    {"IsNaN", GIVES_BOOL, real_is_nan, NULL},
    {"Less", BINARY | GIVES_BOOL, real_less, whole_less},
    {"LessOrEqual", BINARY | GIVES_BOOL, real_less_or_equal, whole_less_or_equal},
    {"Log", 0, real_log, NULL},
    {"Max", BINARY, real_max, whole_max},
    {"Min", BINARY, real_min, whole_min},
    {"Mod", BINARY, NULL, whole_modulo},
    {"Mul", BINARY, real_multiply, whole_multiply},
    {"Neg", 0, real_negate, whole_negate},
    {"Not", 0, NULL, whole_not},
    {"Or", BINARY, NULL, whole_or},
    {"Pow", BINARY, real_power, whole_power},
    {"Reciprocal", 0, real_reciprocal, NULL},
    {"Relu", 0, real_relu, whole_relu},
    {"Round", 0, real_round, NULL},
    {"Sigmoid", 0, real_sigmoid, NULL},
    {"Sign", 0, real_sign, whole_sign},
    {"Sin", 0, real_sin, NULL},
    {"Sinh", 0, real_sinh, NULL},
    {"Sqrt", 0, real_sqrt, NULL},
    {"Sub", BINARY, real_subtract, whole_subtract},
    {"Tan", 0, real_tan, NULL},
    {"Tanh", 0, real_tanh, NULL},
    {"Xor", BINARY, NULL, whole_xor},
};
/* clang-format on */

static const struct operation conversion = {"Cast", 0, real_same, whole_same};

/* With floats alone, these round as they would by way of doubles. */
static bool computes_in_singles(const struct operation *operation)
{
    return operation == &conversion || operation->real == real_add ||
           operation->real == real_subtract || operation->real == real_multiply ||
           operation->real == real_divide;
}

struct formula {
    struct ogi_transform transform;
    const struct operation *operation;
    enum {
        IN_INTEGERS,
        IN_DOUBLES,
        IN_SINGLES
    } arithmetic;
    og_dtype dtype;
};

union batch {
    double reals[BATCH];
    int64_t wholes[BATCH];
    float singles[BATCH];
};

static bool load_batch(const struct formula *formula, og_dtype dtype, const char *raw, size_t count,
                       union batch *batch)
{
    if (formula->arithmetic == IN_SINGLES)
        ogi_load_singles(dtype, raw, count, batch->singles);
    else if (formula->arithmetic == IN_DOUBLES)
        ogi_load_doubles(dtype, raw, count, batch->reals);
    for (size_t i = 0; formula->arithmetic == IN_INTEGERS && i < count; i++) {
        batch->wholes[i] = ogi_element_int(dtype, raw, i);
        if (dtype == OG_UINT64 && batch->wholes[i] < 0)
            return false;
    }
    return true;
}

static void apply_to_singles(const struct operation *operation, float *x, const float *y,
                             size_t count)
{
    for (size_t i = 0; operation->real == real_add && i < count; i++)
        x[i] += y[i];
    for (size_t i = 0; operation->real == real_subtract && i < count; i++)
        x[i] -= y[i];
    for (size_t i = 0; operation->real == real_multiply && i < count; i++)
        x[i] *= y[i];
    for (size_t i = 0; operation->real == real_divide && i < count; i++)
        x[i] /= y[i];
}

/* False for an undefined result. `first` is the place in the `operands`, which lie end to end. */
static bool compute_batch(const struct formula *formula, char *const *operands, size_t first,
                          size_t count, char *out)
{
    const struct ogi_transform *transform = &formula->transform;
    OGI_KNOWN(transform->source_count == 1 || transform->source_count == 2);
    union batch batches[2], *x = &batches[0], *y = &batches[transform->source_count - 1];
    for (size_t i = 0; i < transform->source_count; i++) {
        og_dtype dtype = transform->sources[i].dtype;
        if (!load_batch(formula, dtype, operands[i] + first * ogi_dtype_width(dtype), count,
                        &batches[i]))
            return false;
    }
    if (formula->arithmetic == IN_SINGLES) {
        apply_to_singles(formula->operation, x->singles, y->singles, count);
        ogi_store_singles(formula->dtype, out, count, x->singles);
        return true;
    }
    if (formula->arithmetic == IN_DOUBLES) {
        formula->operation->real(x->reals, y->reals, count);
        return ogi_store_doubles(formula->dtype, out, count, x->reals);
    }
    if (!formula->operation->whole(x->wholes, y->wholes, count))
        return false;
    ogi_store_ints(formula->dtype, out, count, x->wholes);
    return true;
}

static og_status compute_block(const struct formula *formula, char *const *operands,
                               const struct ogi_patch *patch, char *out)
{
    for (size_t row = 0; row < patch->rows; row++) {
        for (size_t done = 0; done < patch->length; done += BATCH) {
            size_t count = patch->length - done < BATCH ? patch->length - done : BATCH;
            if (!compute_batch(formula, operands, row * patch->length + done, count,
                               out + row * patch->out_pitch + done * formula->transform.width))
                return ogi_no_result();
        }
    }
    return OG_OK;
}

static og_status fill_formula(const struct ogi_transform *transform, struct ogi_read_cursor *cursor,
                              const struct ogi_patch *patch, char *out)
{
    char *operands[2] = {0};
    og_status status = OG_OK;
    for (size_t i = 0; status == OG_OK && i < transform->source_count; i++) {
        operands[i] =
            ogi_malloc(patch->rows * patch->length, ogi_dtype_width(transform->sources[i].dtype));
        status = operands[i] ? ogi_read_source_packed(transform, i, cursor, patch, operands[i])
                             : OG_ERROR_MEMORY;
    }
    if (status == OG_OK)
        status = compute_block((const struct formula *)transform, operands, patch, out);
    free(operands[0]);
    free(operands[1]);
    return status;
}

/* The operands have the same shape. */
static og_status derive(struct ogi_array *result, const struct operation *operation,
                        const struct ogi_array *operands, size_t count, og_dtype dtype)
{
    og_dtype first = operands[0].dtype, last = operands[count - 1].dtype;
    bool real = ogi_dtype_is_float(first) || ogi_dtype_is_float(last);
    if (!ogi_dtype_is_plain(first) || !ogi_dtype_is_plain(last) || !ogi_dtype_is_plain(dtype) ||
        (real ? !operation->real : !operation->whole))
        return ogi_no_result();

    static const struct ogi_transform_kind kind = {fill_formula, .is_elementwise = true};
    struct formula *formula = ogi_transform_new(&kind, sizeof *formula, operands, count);
    if (!formula)
        return OG_ERROR_MEMORY;
    /* Rounding twice is harmless if the result is a float, or else as narrow as both operands. */
    bool fits_singles = ogi_fits_single(first) && ogi_fits_single(last) && ogi_fits_single(dtype) &&
                        (dtype == OG_FLOAT || count == 1 || last == dtype);
    formula->operation = operation;
    formula->arithmetic = fits_singles && computes_in_singles(operation) ? IN_SINGLES
                          : real                                         ? IN_DOUBLES
                                                                         : IN_INTEGERS;
    formula->dtype = dtype;
    /* An undefined result must show now, not when the model is saved. */
    bool may_fail = real ? !ogi_dtype_is_float(dtype) && dtype != OG_BOOL
                         : first == OG_UINT64 || last == OG_UINT64 || count > 1;
    return ogi_transform_finish(&formula->transform, result, dtype, operands[0].dims,
                                operands[0].rank, may_fail);
}

og_status ogi_array_cast(struct ogi_array *result, const struct ogi_array *from, og_dtype dtype)
{
    if (dtype == from->dtype)
        return ogi_array_reshape(result, from, from->dims, from->rank);
    return derive(result, &conversion, from, 1, dtype);
}

static int compare_names(const void *name, const void *operation)
{
    return strcmp(name, ((const struct operation *)operation)->name);
}

og_status ogi_array_apply(struct ogi_array *result, const char *op_type, const struct ogi_array *a,
                          const struct ogi_array *b)
{
    const struct operation *operation =
        bsearch(op_type, operations, COUNT_OF(operations), sizeof *operations, compare_names);
    if (!operation || !(operation->flags & BINARY) != !b)
        return ogi_no_result();
    og_dtype dtype = operation->flags & GIVES_BOOL ? OG_BOOL : a->dtype;
    if (!b)
        return derive(result, operation, a, 1, dtype);

    size_t rank = a->rank > b->rank ? a->rank : b->rank;
    int64_t dims[OGI_MAX_RANK];
    for (size_t back = 1; back <= rank; back++) {
        int64_t dim = back <= a->rank ? a->dims[a->rank - back] : 1;
        dims[rank - back] = dim == 1 && back <= b->rank ? b->dims[b->rank - back] : dim;
    }
    struct ogi_array operands[2] = {0};
    og_status status = ogi_array_broadcast(&operands[0], a, dims, rank);
    if (status == OG_OK)
        status = ogi_array_broadcast(&operands[1], b, dims, rank);
    if (status == OG_OK)
        status = derive(result, operation, operands, 2, dtype);
    ogi_array_release(&operands[0]);
    ogi_array_release(&operands[1]);
    return status;
}
