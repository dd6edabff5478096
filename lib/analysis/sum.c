#include "analysis/sum.h"

#include "ops/polynomial.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MOST_SUMMANDS = 256 /* look-ups walk them */
};

typedef VECTOR(char) text_vector;

static og_status append(text_vector *text, const char *more)
{
    size_t length = strlen(more);
    TRY(VECTOR_RESERVE(*text, length + 1));
    memcpy(text->items + text->count, more, length + 1);
    text->count += length;
    return OG_OK;
}

/* Leaves the text empty if a factor has none. */
static og_status write_product(struct ogi_algebra *algebra, const struct ogi_term *term,
                               text_vector *text)
{
    for (int i = OGI_MAX_DEGREE; i-- > 0;) {
        struct ogi_atom *atom = term->factors[i];
        if (!atom)
            continue;
        struct ogi_polynomial alone = {.count = 1, .items = {{1, {atom}}}};
        const char *factor = ogi_dim_text(algebra, ogi_polynomial_finish(algebra, &alone));
        if (!factor) {
            text->count = 0;
            break;
        }
        bool is_compound = atom->kind == OGI_ATOM_SYMBOL && strpbrk(factor, " +-*/,()");
        TRY(append(text, text->count ? "*" : ""));
        TRY(append(text, is_compound ? "(" : ""));
        TRY(append(text, factor));
        TRY(append(text, is_compound ? ")" : ""));
    }
    return algebra->failed ? ogi_out_of_memory() : OG_OK;
}

static og_status keep_text(struct ogi_summer *summer, og_status status, text_vector *text,
                           const char **kept)
{
    if (status == OG_OK) {
        *kept = ogi_arena_copy(summer->texts, text->count ? text->items : "", text->count);
        status = *kept ? OG_OK : OG_ERROR_MEMORY;
    }
    free(text->items);
    return status;
}

static og_status name_product(struct ogi_summer *summer, const struct ogi_term *term,
                              const char **product)
{
    union ogi_word *word =
        ogi_map_put(&summer->products, (const void *)term->factors, sizeof term->factors);
    if (!word)
        return OG_ERROR_MEMORY;
    *product = word->pointer;
    if (!*product) {
        text_vector text = {0};
        TRY(keep_text(summer, write_product(summer->algebra, term, &text), &text, product));
        word->pointer = (void *)*product;
    }
    return OG_OK;
}

static size_t find_term(const struct ogi_sum *sum, const char *product)
{
    size_t index = 0;
    while (index < sum->terms.count && sum->terms.items[index].product != product)
        index++;
    return index;
}

static int64_t coefficient_of(const struct ogi_sum *sum, const char *product)
{
    size_t index = find_term(sum, product);
    return index < sum->terms.count ? sum->terms.items[index].coefficient : 0;
}

static bool add_signed(int64_t a, int64_t b, int sign, int64_t *result)
{
    return !(sign < 0 ? __builtin_sub_overflow(a, b, result)
                      : __builtin_add_overflow(a, b, result));
}

static void set_term(struct ogi_sum *sum, struct ogi_summand term)
{
    size_t index = find_term(sum, term.product);
    sum->terms.count += index == sum->terms.count;
    sum->terms.items[index] = term;
    if (term.coefficient == 0)
        memmove(&sum->terms.items[index], &sum->terms.items[index + 1],
                (--sum->terms.count - index) * sizeof term);
}

og_status ogi_sum_add(struct ogi_summer *summer, struct ogi_sum *sum, ogi_dim dim, int sign)
{
    struct ogi_summand results[OGI_MAX_TERMS];
    int64_t number = 0;
    bool fits = !ogi_dim_is_anonymous(dim) && add_signed(sum->number, dim.number, sign, &number);
    int count = fits && dim.terms ? dim.terms->count : 0;
    for (int i = 0; fits && i < count; i++) {
        const struct ogi_term *term = &dim.terms->items[i];
        TRY(name_product(summer, term, &results[i].product));
        int64_t before = coefficient_of(sum, results[i].product);
        fits = *results[i].product && (before || sum->terms.count < MOST_SUMMANDS) &&
               add_signed(before, term->coefficient, sign, &results[i].coefficient);
    }
    if (!fits) {
        sum->unknown += sign > 0;
        return OG_OK;
    }
    TRY(VECTOR_RESERVE(sum->terms, count));
    sum->number = number;
    for (int i = 0; i < count; i++)
        set_term(sum, results[i]);
    return OG_OK;
}

og_status ogi_sum_assign(struct ogi_sum *sum, const struct ogi_sum *from)
{
    sum->number = from->number;
    sum->unknown = from->unknown;
    sum->terms.count = 0;
    for (size_t i = 0; i < from->terms.count; i++)
        TRY(VECTOR_PUSH(sum->terms, from->terms.items[i]));
    return OG_OK;
}

bool ogi_sum_is_within(const struct ogi_sum *a, const struct ogi_sum *b)
{
    bool within = a->number <= b->number;
    for (size_t i = 0; within && i < a->terms.count; i++)
        within = a->terms.items[i].coefficient <= coefficient_of(b, a->terms.items[i].product);
    for (size_t i = 0; within && i < b->terms.count; i++)
        within = coefficient_of(a, b->terms.items[i].product) <= b->terms.items[i].coefficient;
    return within;
}

static og_status write_sum(const struct ogi_sum *sum, text_vector *text)
{
    for (size_t i = 0; i <= sum->terms.count; i++) {
        bool is_term = i < sum->terms.count;
        int64_t number = is_term ? sum->terms.items[i].coefficient : sum->number;
        uint64_t magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number;
        char digits[24];
        if (number == 0 && i > 0)
            continue;
        (void)snprintf(digits, sizeof digits, "%" PRIu64 "%s", magnitude, is_term ? "*" : "");
        TRY(append(text, number < 0 ? (i ? " - " : "-") : (i ? " + " : "")));
        TRY(append(text, is_term && magnitude == 1 ? "" : digits));
        TRY(append(text, is_term ? sum->terms.items[i].product : ""));
    }
    return OG_OK;
}

static og_status write_largest(const struct ogi_sum *sums, size_t count, text_vector *text)
{
    for (size_t i = 0; i < count; i++) {
        TRY(append(text, i ? ", " : count > 1 ? "max(" : ""));
        TRY(write_sum(&sums[i], text));
    }
    return append(text, count > 1 ? ")" : "");
}

og_status ogi_amount_of_sums(struct ogi_summer *summer, const struct ogi_sum *sums, size_t count,
                             og_amount *amount)
{
    bool is_number = count == 1 && sums->terms.count == 0;
    *amount = (og_amount){.number = is_number ? sums->number : -1, .unknown = sums->unknown};
    text_vector text = {0};
    return is_number
               ? OG_OK
               : keep_text(summer, write_largest(sums, count, &text), &text, &amount->formula);
}

og_status ogi_amount_of_dim(struct ogi_summer *summer, ogi_dim dim, og_amount *amount)
{
    struct ogi_sum sum = {0};
    og_status status = ogi_sum_add(summer, &sum, dim, 1);
    if (status == OG_OK)
        status = ogi_amount_of_sums(summer, &sum, 1, amount);
    free(sum.terms.items);
    return status;
}
