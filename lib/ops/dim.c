#include "ops/polynomial.h"

#include "ir/type.h"

enum {
    PROOF_DEPTH = 4
};

static const struct ogi_terms unknown_mark = {.anonymous = true, .lowest = INT64_MIN};
static const struct ogi_terms real_mark = {.anonymous = true, .lowest = INT64_MIN};

void ogi_algebra_free(struct ogi_algebra *algebra)
{
    ogi_arena_free(&algebra->arena);
    ogi_map_free(&algebra->interned);
    ogi_map_free(&algebra->named);
}

ogi_dim ogi_dim_unknown(void)
{
    return (ogi_dim){0, &unknown_mark};
}

bool ogi_dim_is_known(ogi_dim dim)
{
    return !dim.terms || dim.terms->count;
}

bool ogi_dim_is_anonymous(ogi_dim dim)
{
    return dim.terms && dim.terms->anonymous;
}

ogi_dim ogi_dim_of_real(double real)
{
    ogi_dim dim = {0, &real_mark};
    memcpy(&dim.number, &real, sizeof real);
    return dim;
}

bool ogi_dim_real(ogi_dim dim, double *real)
{
    if (dim.terms == &real_mark)
        memcpy(real, &dim.number, sizeof *real);
    else if (!dim.terms)
        *real = (double)dim.number;
    return !dim.terms || dim.terms == &real_mark;
}

/* Atoms */

static ogi_dim dim_of_atom(struct ogi_algebra *algebra, struct ogi_atom *atom)
{
    if (!atom) {
        algebra->failed = true;
        return ogi_dim_unknown();
    }
    struct ogi_polynomial single = {.count = 1, .items = {{1, {atom}}}};
    return ogi_polynomial_finish(algebra, &single);
}

static struct ogi_atom *new_atom(struct ogi_algebra *algebra, struct ogi_atom contents)
{
    struct ogi_atom *atom = ogi_arena_alloc(&algebra->arena, sizeof *atom);
    if (atom) {
        *atom = contents;
        atom->order = ++algebra->atom_count;
    }
    return atom;
}

static ogi_dim compound(struct ogi_algebra *algebra, enum ogi_atom_kind kind, ogi_dim left,
                        ogi_dim right, int64_t lowest)
{
    if (!ogi_dim_is_known(left) || !ogi_dim_is_known(right))
        return ogi_dim_unknown();
    uint64_t key[] = {kind, (uint64_t)left.number, (uintptr_t)left.terms, (uint64_t)right.number,
                      (uintptr_t)right.terms};
    union ogi_word *word = ogi_map_put(&algebra->interned, key, sizeof key);
    if (word && !word->pointer) {
        bool anonymous = ogi_dim_is_anonymous(left) || ogi_dim_is_anonymous(right);
        word->pointer =
            new_atom(algebra, (struct ogi_atom){kind, 0, anonymous, lowest, NULL, left, right});
    }
    return dim_of_atom(algebra, word ? word->pointer : NULL);
}

ogi_dim ogi_dim_fresh(struct ogi_algebra *algebra)
{
    return dim_of_atom(algebra, new_atom(algebra, (struct ogi_atom){.anonymous = true}));
}

ogi_dim ogi_dim_named(struct ogi_algebra *algebra, const char *name)
{
    if (ogi_is_placeholder(name))
        return ogi_dim_unknown();

    union ogi_word *word = ogi_map_put_text(&algebra->named, name);
    if (word && !word->pointer) {
        const char *copy = ogi_arena_copy(&algebra->arena, name, strlen(name));
        ogi_dim *dim = copy ? ogi_arena_alloc(&algebra->arena, sizeof *dim) : NULL;
        if (dim)
            *dim = dim_of_atom(algebra, new_atom(algebra, (struct ogi_atom){.name = copy}));
        word->pointer = dim;
    }
    if (word && word->pointer)
        return *(const ogi_dim *)word->pointer;
    return dim_of_atom(algebra, NULL);
}

/* Arithmetic */

/* a * a_scale + b * b_scale */
static ogi_dim combine(struct ogi_algebra *algebra, ogi_dim a, int64_t a_scale, ogi_dim b,
                       int64_t b_scale)
{
    if (!ogi_dim_is_known(a) || !ogi_dim_is_known(b))
        return ogi_dim_unknown();
    struct ogi_polynomial sum = {0};
    ogi_polynomial_add(&sum, a, &(struct ogi_term){.coefficient = a_scale});
    ogi_polynomial_add(&sum, b, &(struct ogi_term){.coefficient = b_scale});
    return ogi_polynomial_finish(algebra, &sum);
}

ogi_dim ogi_dim_add(struct ogi_algebra *algebra, ogi_dim a, ogi_dim b)
{
    if (a.terms && b.terms)
        return combine(algebra, a, 1, b, 1);
    ogi_dim sum = {0, a.terms ? a.terms : b.terms};
    if (!ogi_dim_is_known(sum) || __builtin_add_overflow(a.number, b.number, &sum.number))
        return ogi_dim_unknown();
    return sum;
}

ogi_dim ogi_dim_subtract(struct ogi_algebra *algebra, ogi_dim a, ogi_dim b)
{
    if (b.terms)
        return combine(algebra, a, 1, b, -1);
    if (!ogi_dim_is_known(a) || __builtin_sub_overflow(a.number, b.number, &a.number))
        return ogi_dim_unknown();
    return a;
}

ogi_dim ogi_dim_multiply(struct ogi_algebra *algebra, ogi_dim a, ogi_dim b)
{
    if (ogi_dim_is(a, 0) || ogi_dim_is(b, 0))
        return ogi_dim_of(0);
    if (!ogi_dim_is_known(a) || !ogi_dim_is_known(b))
        return ogi_dim_unknown();
    if (ogi_dim_is(a, 1) || ogi_dim_is(b, 1))
        return ogi_dim_is(a, 1) ? b : a;
    if (!a.terms && !b.terms)
        return __builtin_mul_overflow(a.number, b.number, &a.number) ? ogi_dim_unknown() : a;
    struct ogi_polynomial product = {0};
    for (int i = 0; b.terms && i < b.terms->count; i++)
        ogi_polynomial_add(&product, a, &b.terms->items[i]);
    ogi_polynomial_add(&product, a, &(struct ogi_term){.coefficient = b.number});
    return ogi_polynomial_finish(algebra, &product);
}

static int64_t floor_quotient(int64_t a, int64_t positive)
{
    return a / positive - (a % positive < 0);
}

static int64_t floor_remainder(int64_t a, int64_t positive)
{
    return a % positive + (a % positive < 0 ? positive : 0);
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Whole multiples move out of the floor and common factors cancel, so equal values look alike. */
static ogi_dim divide_by_number(struct ogi_algebra *algebra, ogi_dim a, int64_t divisor)
{
    if (!a.terms)
        return ogi_dim_of(floor_quotient(a.number, divisor));
    const struct ogi_atom *inner = ogi_dim_atom(a);
    int64_t product;
    if (inner && inner->kind == OGI_ATOM_FLOOR && ogi_dim_is_number(inner->right) &&
        !__builtin_mul_overflow(inner->right.number, divisor, &product)) {
        a = combine(algebra, inner->left, 1, ogi_dim_of(a.number), inner->right.number);
        divisor = product;
        if (!a.terms || !a.terms->count)
            return ogi_dim_unknown();
    }

    struct ogi_polynomial whole = {0};
    struct ogi_polynomial rest = {0};
    int64_t common = divisor;
    for (int i = 0; i < a.terms->count; i++) {
        struct ogi_term term = a.terms->items[i];
        int64_t remainder = floor_remainder(term.coefficient, divisor);
        common = common_divisor(common, remainder);
        if (remainder == 0)
            term.coefficient /= divisor;
        ogi_polynomial_add_term(remainder ? &rest : &whole, &term);
    }
    ogi_dim quotient = ogi_dim_add(algebra, ogi_polynomial_finish(algebra, &whole),
                                   ogi_dim_of(floor_quotient(a.number, divisor)));
    if (rest.count == 0)
        return quotient;
    for (int i = 0; i < rest.count; i++)
        rest.items[i].coefficient /= common;
    ogi_dim numerator = ogi_dim_add(algebra, ogi_polynomial_finish(algebra, &rest),
                                    ogi_dim_of(floor_remainder(a.number, divisor) / common));
    divisor /= common;
    int64_t lowest = ogi_dim_lowest(numerator);
    if (lowest != INT64_MIN)
        lowest = floor_quotient(lowest, divisor);
    return ogi_dim_add(algebra, quotient,
                       compound(algebra, OGI_ATOM_FLOOR, numerator, ogi_dim_of(divisor), lowest));
}

ogi_dim ogi_dim_divide(struct ogi_algebra *algebra, ogi_dim a, ogi_dim b)
{
    if (!ogi_dim_is_known(a) || !ogi_dim_is_known(b) || ogi_dim_is(b, 0))
        return ogi_dim_unknown();
    if (ogi_dim_is(b, 1))
        return a;
    if (b.terms) {
        ogi_dim exact = ogi_polynomial_divide(algebra, a, b);
        if (ogi_dim_is_known(exact))
            return exact;
        bool signless = ogi_dim_lowest(a) >= 0 && ogi_dim_lowest(b) >= 0;
        return compound(algebra, OGI_ATOM_FLOOR, a, b, signless ? 0 : INT64_MIN);
    }
    if (b.number > 0)
        return divide_by_number(algebra, a, b.number);
    a = ogi_dim_subtract(algebra, ogi_dim_of(0), a);
    if (b.number == INT64_MIN || !ogi_dim_is_known(a))
        return ogi_dim_unknown();
    return divide_by_number(algebra, a, -b.number);
}

/* Order */

bool ogi_dim_equal(ogi_dim a, ogi_dim b)
{
    return a.terms == b.terms && a.number == b.number && ogi_dim_is_known(a);
}

int64_t ogi_dim_lowest(ogi_dim dim)
{
    if (!dim.terms || !dim.terms->count)
        return dim.terms ? INT64_MIN : dim.number;
    int64_t lowest = ogi_terms_lowest(dim.terms->items, dim.terms->count);
    if (lowest < dim.terms->lowest)
        lowest = dim.terms->lowest;
    if (lowest == INT64_MIN || __builtin_add_overflow(lowest, dim.number, &lowest))
        return INT64_MIN;
    return lowest;
}

static void raise_lowest(ogi_dim dim, int64_t lowest)
{
    if (!dim.terms || !dim.terms->count || lowest == INT64_MIN ||
        __builtin_sub_overflow(lowest, dim.number, &lowest) || lowest <= dim.terms->lowest)
        return;
    ((struct ogi_terms *)dim.terms)->lowest = lowest;
    /* If 2 * n is at least 1, so is n. */
    const struct ogi_term *term = dim.terms->items;
    struct ogi_atom *atom = ogi_term_atom(term);
    if (dim.terms->count > 1 || !atom || term->coefficient < 0)
        return;
    lowest = floor_quotient(lowest - 1, term->coefficient) + 1;
    if (atom->lowest < lowest)
        atom->lowest = lowest;
}

void ogi_dim_note_size(ogi_dim dim)
{
    raise_lowest(dim, 0);
}

/* Replaces a minimum or a floor by what bounds it, until the signs decide. */
static bool never_negative(struct ogi_algebra *algebra, ogi_dim dim, int depth)
{
    if (ogi_dim_lowest(dim) >= 0)
        return true;
    for (int i = 0; depth > 0 && dim.terms && i < dim.terms->count; i++) {
        struct ogi_atom *atom = ogi_term_atom(&dim.terms->items[i]);
        int64_t scale = dim.terms->items[i].coefficient;
        bool is_floor = atom && atom->kind == OGI_ATOM_FLOOR && ogi_dim_is_number(atom->right);
        if (!atom || scale == INT64_MIN || (!is_floor && atom->kind != OGI_ATOM_MIN))
            continue;
        ogi_dim rest = combine(algebra, dim, 1, dim_of_atom(algebra, atom), -scale);
        if (is_floor) {
            /* The dim is an integer, so it is enough that divisor * dim > -divisor. */
            ogi_dim slack = ogi_dim_of(atom->right.number - 1);
            ogi_dim bound = scale > 0 ? ogi_dim_subtract(algebra, atom->left, slack) : atom->left;
            bound = combine(algebra, rest, atom->right.number, bound, scale);
            return never_negative(algebra, ogi_dim_add(algebra, bound, slack), depth - 1);
        }
        bool left =
            never_negative(algebra, combine(algebra, rest, 1, atom->left, scale), depth - 1);
        if (left == (scale < 0))
            return left;
        return never_negative(algebra, combine(algebra, rest, 1, atom->right, scale), depth - 1);
    }
    return false;
}

bool ogi_dim_at_most(struct ogi_algebra *algebra, ogi_dim a, ogi_dim b)
{
    if (!ogi_dim_is_known(a) || !ogi_dim_is_known(b))
        return false;
    if (a.terms == b.terms)
        return a.number <= b.number;
    if (ogi_dim_is(a, INT64_MIN) || ogi_dim_is(b, INT64_MAX))
        return true;
    return never_negative(algebra, ogi_dim_subtract(algebra, b, a), PROOF_DEPTH);
}

bool ogi_dim_differ(struct ogi_algebra *algebra, ogi_dim a, ogi_dim b)
{
    if (a.terms == b.terms)
        return ogi_dim_is_known(a) && a.number != b.number;
    return ogi_dim_at_most(algebra, ogi_dim_add(algebra, a, ogi_dim_of(1)), b) ||
           ogi_dim_at_most(algebra, ogi_dim_add(algebra, b, ogi_dim_of(1)), a);
}

bool ogi_dim_is_modest(ogi_dim dim)
{
    const int64_t limit = dim.terms ? 1 << 24 : INT32_MAX;
    for (int i = 0; dim.terms && i < dim.terms->count; i++)
        if (dim.terms->items[i].coefficient > limit || dim.terms->items[i].coefficient < -limit)
            return false;
    return ogi_dim_is_known(dim) && dim.number <= limit && dim.number >= -limit;
}

/* One order for the operands of a commutative atom: by age, with a number last. */
static void put_in_order(ogi_dim *a, ogi_dim *b)
{
    if (!b->terms ||
        (a->terms && a->terms->items[0].factors[0]->order <= b->terms->items[0].factors[0]->order))
        return;
    ogi_dim first = *b;
    *b = *a;
    *a = first;
}

ogi_dim ogi_dim_min(struct ogi_algebra *algebra, ogi_dim a, ogi_dim b)
{
    if (!ogi_dim_is_known(a) || !ogi_dim_is_known(b))
        return ogi_dim_unknown();
    if (ogi_dim_at_most(algebra, a, b))
        return a;
    if (ogi_dim_at_most(algebra, b, a))
        return b;
    put_in_order(&a, &b);
    ogi_dim shift = ogi_dim_of(a.number);
    a.number = 0;
    b = ogi_dim_subtract(algebra, b, shift);
    int64_t lowest = ogi_dim_lowest(a) < ogi_dim_lowest(b) ? ogi_dim_lowest(a) : ogi_dim_lowest(b);
    return ogi_dim_add(algebra, compound(algebra, OGI_ATOM_MIN, a, b, lowest), shift);
}

ogi_dim ogi_dim_max(struct ogi_algebra *algebra, ogi_dim a, ogi_dim b)
{
    ogi_dim least = ogi_dim_min(algebra, a, b);
    if (ogi_dim_equal(least, a) || ogi_dim_equal(least, b))
        return ogi_dim_equal(least, a) ? b : a;
    ogi_dim most = ogi_dim_subtract(algebra, ogi_dim_add(algebra, a, b), least);
    raise_lowest(most, ogi_dim_lowest(a));
    raise_lowest(most, ogi_dim_lowest(b));
    return most;
}

/* Whether broadcasting `whole` with `part` can only give `whole`. */
static bool absorbs(ogi_dim whole, ogi_dim part)
{
    const struct ogi_atom *atom = whole.number == 0 ? ogi_dim_atom(whole) : NULL;
    if (atom && atom->kind == OGI_ATOM_BROADCAST &&
        (ogi_dim_equal(atom->left, part) || ogi_dim_equal(atom->right, part)))
        return true;
    /* A table of positions cut to the sequence: if the sequence is 1, so is the cut. */
    atom = part.number == 0 ? ogi_dim_atom(part) : NULL;
    if (atom && atom->kind == OGI_ATOM_MIN && ogi_dim_equal(atom->left, whole) &&
        ogi_dim_lowest(atom->right) >= 1)
        return true;
    return ogi_dim_is(part, 1) || ogi_dim_equal(whole, part);
}

ogi_dim ogi_dim_broadcast(struct ogi_algebra *algebra, ogi_dim a, ogi_dim b)
{
    if (absorbs(a, b))
        return a;
    if (absorbs(b, a) || ogi_dim_is_number(b))
        return b;
    if (ogi_dim_is_number(a) || ogi_dim_lowest(a) > 1)
        return a;
    if (ogi_dim_lowest(b) > 1)
        return b;
    if (!ogi_dim_is_known(a) || !ogi_dim_is_known(b))
        return ogi_dim_unknown();
    put_in_order(&a, &b);
    return compound(algebra, OGI_ATOM_BROADCAST, a, b, 0);
}
