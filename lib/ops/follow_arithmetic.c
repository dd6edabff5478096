/* Following small tensors through arithmetic. Only what is exact in every runtime is followed. */
#include "ir/dtype.h"
#include "ops/rules.h"

#include <float.h>
#include <math.h>

enum operation {
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    REMAINDER,
    MINIMUM,
    MAXIMUM,
    EQUAL,
    LESS,
    LESS_OR_EQUAL,
    GREATER,
    GREATER_OR_EQUAL,
    AND,
    OR,
    XOR
};

/* The value as an element of this type; unknown where it might wrap or round another way. */
static ogi_dim fit(og_dtype dtype, ogi_dim value)
{
    double real;
    if (dtype == OG_FLOAT || dtype == OG_DOUBLE) {
        if (!ogi_dim_real(value, &real) || !(fabs(real) <= FLT_MAX) ||
            (ogi_dim_is_number(value) && fabs(real) > 0x1p53))
            return ogi_dim_unknown();
        return ogi_dim_of_real(dtype == OG_FLOAT ? (float)real : real);
    }
    if (!ogi_dim_is_known(value) && ogi_dim_real(value, &real) && fabs(real) < 0x1p62)
        value = ogi_dim_of((int64_t)real);
    bool tiny = ogi_dim_is(value, 0) || ogi_dim_is(value, 1);
    bool fits = dtype == OG_INT64 || (dtype == OG_INT32 && ogi_dim_is_modest(value)) ||
                (tiny && ogi_dtype_is_integer(dtype) && og_dtype_bits(dtype) >= 8);
    return fits && ogi_dim_is_known(value) ? value : ogi_dim_unknown();
}

static ogi_dim verdict(bool proven, bool refuted)
{
    return proven || refuted ? ogi_dim_of(proven) : ogi_dim_unknown();
}

static ogi_dim apply_to_reals(enum operation operation, double a, double b)
{
    switch (operation) {
    case ADD:
        return ogi_dim_of_real(a + b);
    case SUBTRACT:
        return ogi_dim_of_real(a - b);
    case MULTIPLY:
        return ogi_dim_of_real(a * b);
    case DIVIDE:
        return b != 0 ? ogi_dim_of_real(a / b) : ogi_dim_unknown();
    case MINIMUM:
        return ogi_dim_of_real(fmin(a, b));
    case MAXIMUM:
        return ogi_dim_of_real(fmax(a, b));
    case EQUAL:
        return ogi_dim_of(a == b);
    case LESS:
        return ogi_dim_of(a < b);
    case LESS_OR_EQUAL:
        return ogi_dim_of(a <= b);
    default:
        return ogi_dim_unknown();
    }
}

/* Integer Div rounds towards zero, which is down only if the signs agree. */
static ogi_dim truncated_quotient(struct ogi_inference *call, ogi_dim a, ogi_dim b)
{
    struct ogi_algebra *algebra = call->algebra;
    ogi_dim zero = ogi_dim_of(0);
    if (ogi_dim_is_number(a) && ogi_dim_is_number(b))
        return b.number && a.number != INT64_MIN ? ogi_dim_of(a.number / b.number)
                                                 : ogi_dim_unknown();
    ogi_dim quotient = ogi_dim_divide(algebra, a, b);
    bool agree = ogi_dim_at_most(algebra, zero, a) && ogi_dim_at_most(algebra, zero, b);
    return agree || ogi_dim_equal(ogi_dim_multiply(algebra, quotient, b), a) ? quotient
                                                                             : ogi_dim_unknown();
}

static ogi_dim apply_to_integers(struct ogi_inference *call, enum operation operation, ogi_dim a,
                                 ogi_dim b)
{
    struct ogi_algebra *algebra = call->algebra;
    switch (operation) {
    case ADD:
        return ogi_dim_add(algebra, a, b);
    case SUBTRACT:
        return ogi_dim_subtract(algebra, a, b);
    case MULTIPLY:
        return ogi_dim_multiply(algebra, a, b);
    case DIVIDE:
        return truncated_quotient(call, a, b);
    case REMAINDER: {
        ogi_dim quotient = ogi_int_attribute(call, "fmod", 0) ? truncated_quotient(call, a, b)
                                                              : ogi_dim_divide(algebra, a, b);
        return ogi_dim_subtract(algebra, a, ogi_dim_multiply(algebra, quotient, b));
    }
    case MINIMUM:
        return ogi_dim_min(algebra, a, b);
    case MAXIMUM:
        return ogi_dim_max(algebra, a, b);
    case EQUAL:
        return verdict(ogi_dim_equal(a, b), ogi_dim_differ(algebra, a, b));
    case LESS:
        return verdict(ogi_dim_at_most(algebra, ogi_plus(call, a, 1), b),
                       ogi_dim_at_most(algebra, b, a));
    case LESS_OR_EQUAL:
        return verdict(ogi_dim_at_most(algebra, a, b),
                       ogi_dim_at_most(algebra, ogi_plus(call, b, 1), a));
    case AND:
        return verdict(ogi_dim_is(a, 1) && ogi_dim_is(b, 1), ogi_dim_is(a, 0) || ogi_dim_is(b, 0));
    case OR:
        return verdict(ogi_dim_is(a, 1) || ogi_dim_is(b, 1), ogi_dim_is(a, 0) && ogi_dim_is(b, 0));
    default:
        return verdict(ogi_dim_differ(algebra, a, b), ogi_dim_equal(a, b));
    }
}

static ogi_dim apply(struct ogi_inference *call, enum operation operation, ogi_dim a, ogi_dim b)
{
    bool swap = operation == GREATER || operation == GREATER_OR_EQUAL;
    ogi_dim left = swap ? b : a;
    ogi_dim right = swap ? a : b;
    if (swap)
        operation = operation == GREATER ? LESS : LESS_OR_EQUAL;
    double x;
    double y;
    if (ogi_dtype_is_integer(ogi_input(call, 0)->dtype))
        return fit(call->dtypes[0], apply_to_integers(call, operation, left, right));
    if (!ogi_dim_real(left, &x) || !ogi_dim_real(right, &y) || isnan(x) || isnan(y))
        return ogi_dim_unknown();
    return fit(call->dtypes[0], apply_to_reals(operation, x, y));
}

static bool is_followed(const struct ogi_fact *fact)
{
    return fact->constant || fact->elements;
}

static void combine_inputs(struct ogi_inference *call, enum operation operation)
{
    /* A weight is not read just because it is added to something unknown. */
    for (size_t i = 0; operation != AND && operation != OR && i < call->input_count; i++)
        if (!is_followed(ogi_input(call, i)))
            return;
    for (size_t i = 0; call->opset >= 7 && i < call->element_count; i++) {
        ogi_dim value = ogi_broadcast_element(call, 0, i);
        for (size_t input = 1; input < call->input_count; input++)
            value = apply(call, operation, value, ogi_broadcast_element(call, input, i));
        call->elements[i] = value;
    }
}

/* Only over a whole tensor of integers. */
static void reduce_input(struct ogi_inference *call, enum operation operation)
{
    size_t count = 0;
    if (call->element_count != 1 || !ogi_dtype_is_integer(call->dtypes[0]))
        return;
    const ogi_dim *source = ogi_fact_elements(call->facts, ogi_input(call, 0), &count);
    for (size_t i = 0; i < count; i++)
        call->elements[0] = i ? apply(call, operation, call->elements[0], source[i]) : source[0];
}

#define FOLLOWER(name, method, operation)              \
    void ogi_follow_##name(struct ogi_inference *call) \
    {                                                  \
        method(call, operation);                       \
    }

FOLLOWER(add, combine_inputs, ADD)
FOLLOWER(subtract, combine_inputs, SUBTRACT)
FOLLOWER(multiply, combine_inputs, MULTIPLY)
FOLLOWER(divide, combine_inputs, DIVIDE)
FOLLOWER(remainder, combine_inputs, REMAINDER)
FOLLOWER(minimum, combine_inputs, MINIMUM)
FOLLOWER(maximum, combine_inputs, MAXIMUM)
FOLLOWER(equal, combine_inputs, EQUAL)
FOLLOWER(less, combine_inputs, LESS)
FOLLOWER(less_or_equal, combine_inputs, LESS_OR_EQUAL)
FOLLOWER(greater, combine_inputs, GREATER)
FOLLOWER(greater_or_equal, combine_inputs, GREATER_OR_EQUAL)
FOLLOWER(and, combine_inputs, AND)
FOLLOWER(or, combine_inputs, OR)
FOLLOWER(xor, combine_inputs, XOR)
FOLLOWER(reduce_sum, reduce_input, ADD)
FOLLOWER(reduce_product, reduce_input, MULTIPLY)
FOLLOWER(reduce_minimum, reduce_input, MINIMUM)
FOLLOWER(reduce_maximum, reduce_input, MAXIMUM)

static void map_input(struct ogi_inference *call,
                      ogi_dim (*function)(struct ogi_inference *, ogi_dim))
{
    size_t count = 0;
    const ogi_dim *source = ogi_fact_elements(call->facts, ogi_input(call, 0), &count);
    for (size_t i = 0; i < count && i < call->element_count; i++)
        call->elements[i] = fit(call->dtypes[0], function(call, source[i]));
}

static ogi_dim on_real(ogi_dim value, double (*function)(double))
{
    double real;
    bool is_real = !ogi_dim_is_known(value) && ogi_dim_real(value, &real);
    return is_real ? ogi_dim_of_real(function(real)) : ogi_dim_unknown();
}

static ogi_dim cast(struct ogi_inference *call, ogi_dim value)
{
    double real;
    if (call->dtypes[0] != OG_BOOL)
        return value;
    if (ogi_dim_real(value, &real))
        return ogi_dim_of(real != 0);
    return verdict(ogi_dim_differ(call->algebra, value, ogi_dim_of(0)), false);
}

static ogi_dim negate(struct ogi_inference *call, ogi_dim value)
{
    return apply(call, MULTIPLY, value, ogi_dim_of(-1));
}

static ogi_dim invert(struct ogi_inference *call, ogi_dim value)
{
    return apply(call, EQUAL, value, ogi_dim_of(0));
}

static ogi_dim rectify(struct ogi_inference *call, ogi_dim value)
{
    return apply(call, MAXIMUM, value, ogi_dim_of(0));
}

static ogi_dim magnitude(struct ogi_inference *call, ogi_dim value)
{
    return ogi_dim_is_known(value) ? apply(call, MAXIMUM, value, negate(call, value))
                                   : on_real(value, fabs);
}

static ogi_dim round_down(struct ogi_inference *call, ogi_dim value)
{
    (void)call;
    return on_real(value, floor);
}

static ogi_dim round_up(struct ogi_inference *call, ogi_dim value)
{
    (void)call;
    return on_real(value, ceil);
}

FOLLOWER(cast, map_input, cast)
FOLLOWER(negate, map_input, negate)
FOLLOWER(not, map_input, invert)
FOLLOWER(relu, map_input, rectify)
FOLLOWER(absolute, map_input, magnitude)
FOLLOWER(floor, map_input, round_down)
FOLLOWER(ceiling, map_input, round_up)

void ogi_follow_clip(struct ogi_inference *call)
{
    if (call->opset < 11 || !is_followed(ogi_input(call, 0)))
        return;
    for (size_t i = 0; i < call->element_count; i++) {
        ogi_dim value = ogi_broadcast_element(call, 0, i);
        for (size_t bound = 1; bound < 3; bound++)
            if (ogi_is_given(call, bound))
                value = apply(call, bound == 1 ? MAXIMUM : MINIMUM, value,
                              ogi_input_scalar(call, bound));
        call->elements[i] = value;
    }
}

void ogi_follow_where(struct ogi_inference *call)
{
    for (size_t i = 0; i < call->element_count; i++) {
        ogi_dim condition = ogi_broadcast_element(call, 0, i);
        if (ogi_dim_is_number(condition))
            call->elements[i] = ogi_broadcast_element(call, condition.number ? 1 : 2, i);
        else if (ogi_dtype_is_integer(call->dtypes[0]) &&
                 ogi_dim_equal(ogi_broadcast_element(call, 1, i),
                               ogi_broadcast_element(call, 2, i)))
            call->elements[i] = ogi_broadcast_element(call, 1, i);
    }
}
