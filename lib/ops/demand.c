/* Demanding a shape of an input, and saying which one when it is not met. */
#include "ops/demand.h"

#include <inttypes.h>
#include <stdio.h>

void ogi_refuse_input(struct ogi_inference *call, size_t input, const char *format, ...)
{
    char demand[OGI_MESSAGE_SIZE], type[OGI_FACT_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    ogi_format_message(demand, format, arguments);
    va_end(arguments);
    ogi_object(call, OG_FAULT_SHAPE, "input %zu ('%.200s') is %s, but must %s", input,
               og_node_input(call->node, input),
               ogi_fact_describe(call->facts, ogi_input(call, input), type), demand);
}

static bool are_other_numbers(ogi_dim a, ogi_dim b)
{
    return !ogi_unify(&a, b);
}

static void append(char text[OGI_FACT_TEXT_SIZE], const char *more)
{
    size_t length = strlen(text);
    (void)snprintf(text + length, OGI_FACT_TEXT_SIZE - length, "%s", more);
}

static void append_size(char text[OGI_FACT_TEXT_SIZE], ogi_dim size)
{
    char digits[24] = "?";
    if (ogi_dim_is_number(size))
        (void)snprintf(digits, sizeof digits, "%" PRId64, size.number);
    append(text, digits);
}

static const char *dims_text(const ogi_dim *dims, int rank, char text[OGI_FACT_TEXT_SIZE])
{
    *text = '\0';
    for (int i = 0; i < rank; i++) {
        append(text, i ? "," : "");
        append_size(text, dims[i]);
    }
    return text;
}

void ogi_demand_dims(struct ogi_inference *call, size_t input, const struct ogi_shape *shape)
{
    const struct ogi_fact *fact = ogi_input(call, input);
    if (fact->rank < 0 || shape->rank < 0)
        return;
    bool fits = fact->rank == shape->rank;
    for (int i = 0; fits && i < fact->rank; i++)
        fits = !are_other_numbers(fact->dims[i], shape->dims[i]);
    char text[OGI_FACT_TEXT_SIZE];
    if (!fits)
        ogi_refuse_input(call, input, "be [%s]", dims_text(shape->dims, shape->rank, text));
}

void ogi_demand_broadcast(struct ogi_inference *call, size_t input, const struct ogi_fact *target)
{
    const struct ogi_fact *fact = ogi_input(call, input);
    if (fact->rank < 0 || !target || target->rank < 0)
        return;
    bool fits = fact->rank <= target->rank;
    for (int i = 0; fits && i < fact->rank; i++)
        fits = ogi_dim_is(fact->dims[i], 1) ||
               !are_other_numbers(fact->dims[i], target->dims[target->rank - fact->rank + i]);
    char text[OGI_FACT_TEXT_SIZE];
    if (!fits)
        ogi_refuse_input(call, input, "broadcast to [%s]",
                         dims_text(target->dims, target->rank, text));
}

void ogi_demand_multiple(struct ogi_inference *call, size_t input, int axis, int64_t divisor)
{
    ogi_dim size = ogi_input_dim(call, input, axis);
    if (ogi_dim_is_number(size) && divisor > 0 && size.number % divisor)
        ogi_refuse_input(call, input, "have a multiple of %" PRId64 " along axis %d", divisor,
                         axis);
}

/* Spelt shapes */

static bool is_letter(char character)
{
    return character >= 'A' && character <= 'Z';
}

static ogi_dim spelt_size(char character, const struct ogi_letters *letters)
{
    if (character >= '0' && character <= '9')
        return ogi_dim_of(character - '0');
    return is_letter(character) ? OGI_LETTER(letters, character) : ogi_dim_unknown();
}

static bool may_be_single(const struct ogi_fact *fact)
{
    for (int i = 0; i < fact->rank; i++)
        if (are_other_numbers(fact->dims[i], ogi_dim_of(1)))
            return false;
    return true;
}

/* The letters learn their sizes only from an alternative that fits. */
static bool fits_alternative(const struct ogi_fact *fact, const char *axes, int length,
                             struct ogi_letters *letters)
{
    if (*axes == '.' || *axes == '!')
        return *axes == '.' ? fact->rank == 0 : may_be_single(fact);
    bool is_open = memchr(axes, '*', (size_t)length) != NULL;
    if (is_open ? fact->rank < length - 1 : fact->rank != length)
        return false;
    struct ogi_letters learnt = *letters;
    for (int i = 0, axis = 0; i < length; i++, axis++) {
        if (axes[i] == '*')
            axis += fact->rank - length;
        else if (are_other_numbers(fact->dims[axis], spelt_size(axes[i], &learnt)))
            return false;
        else if (is_letter(axes[i]) && ogi_dim_is_number(fact->dims[axis]))
            OGI_LETTER(&learnt, axes[i]) = fact->dims[axis];
    }
    *letters = learnt;
    return true;
}

static void append_alternative(char text[OGI_FACT_TEXT_SIZE], const char *axes, int length,
                               const struct ogi_letters *letters)
{
    append(text, *text ? " or " : "");
    if (*axes == '.' || *axes == '!') {
        append(text, *axes == '.' ? "a scalar" : "a single element");
        return;
    }
    for (int i = 0; i < length; i++) {
        ogi_dim size = spelt_size(axes[i], letters);
        bool is_twin = is_letter(axes[i]) && strchr(axes, axes[i]) != axes + i;
        is_twin |= is_letter(axes[i]) && memchr(axes + i + 1, axes[i], (size_t)(length - i - 1));
        append(text, i ? "," : "[");
        if (axes[i] == '*' || (is_twin && !ogi_dim_is_number(size)))
            append(text, axes[i] == '*' ? "..." : "n");
        else
            append_size(text, size);
    }
    append(text, "]");
}

static void demand_shape(struct ogi_inference *call, size_t input, const char *shape,
                         const char *end, struct ogi_letters *letters)
{
    const struct ogi_fact *fact = ogi_input(call, input);
    if (fact->rank < 0 || shape == end)
        return;
    for (const char *axes = shape; axes < end; axes += strcspn(axes, "|,") + 1)
        if (fits_alternative(fact, axes, (int)strcspn(axes, "|,"), letters))
            return;
    char text[OGI_FACT_TEXT_SIZE] = "";
    for (const char *axes = shape; axes < end; axes += strcspn(axes, "|,") + 1)
        append_alternative(text, axes, (int)strcspn(axes, "|,"), letters);
    ogi_refuse_input(call, input, "be %s", text);
}

void ogi_demand_shapes(struct ogi_inference *call, const char *shapes, struct ogi_letters *letters)
{
    for (size_t input = 0; *shapes; input++) {
        const char *end = shapes + strcspn(shapes, ",");
        demand_shape(call, input, shapes, end, letters);
        shapes = *end ? end + 1 : end;
    }
}
