/* Einsum, as a MatMul for each operand after the first. */
#include "passes/convert/spell/spell.h"

/* An index is a letter, or from ELLIPSIS on one of the axes that "..." covers, the last first. */
enum {
    ELLIPSIS = 128,
    INDEX_COUNT = ELLIPSIS + OGI_MAX_RANK
};

/* The index of each axis of a labelled value. */
struct term {
    const char *label;
    int rank;
    int indices[OGI_MAX_RANK];
};

static int find_index(const struct term *term, int index)
{
    for (int axis = 0; axis < term->rank; axis++)
        if (term->indices[axis] == index)
            return axis;
    return -1;
}

static void append(struct ogi_site *site, struct term *term, int index)
{
    if (term->rank < OGI_MAX_RANK / 2)
        term->indices[term->rank++] = index;
    else
        REFUSE("its equation has too many indices");
}

/* Reading the equation */

static bool is_letter(int character)
{
    return (character | ' ') >= 'a' && (character | ' ') <= 'z';
}

static int count_letters(const char *text, size_t length)
{
    int count = 0;
    for (size_t i = 0; i < length && count <= OGI_MAX_RANK; i++)
        count += is_letter(text[i]);
    return count;
}

static void read_term(struct ogi_site *site, struct term *term, const char *text, size_t length,
                      int covered)
{
    for (size_t i = 0; i < length; i++) {
        if (is_letter(text[i]))
            append(site, term, text[i]);
        else if (text[i] != '.' && text[i] != ' ')
            REFUSE("its equation cannot be read");
        while (text[i] == '.' && covered > 0)
            append(site, term, ELLIPSIS + --covered);
    }
}

/* Fill in a term for each input and then the result's, and count how often each index occurs. */
static bool read_equation(struct ogi_site *site, struct term *terms, size_t count, int *uses)
{
    const char *text = og_node_get_string(site->node, "equation", "");
    int widest = 0;
    for (size_t i = 0; i < count && ogi_rewrite_is_sound(site->run); i++) {
        size_t length = strcspn(text, ",-");
        ogi_site_label(site, "operand", VALUE(og_node_input(site->node, i)), NULL);
        int rank = ogi_spell_rank(site, "operand"), covered = rank - count_letters(text, length);
        widest = covered > widest ? covered : widest;
        read_term(site, &terms[i], text, length, covered);
        if (terms[i].rank != rank || (text[length] == ',') != (i + 1 < count))
            REFUSE("its equation does not fit its inputs");
        for (int axis = 0; axis < terms[i].rank; axis++)
            uses[terms[i].indices[axis]]++;
        text += length + (text[length] == ',');
    }
    struct term *result = &terms[count];
    const char *arrow = strchr(text, '>');
    const char *written = arrow ? arrow + 1 : "...";
    read_term(site, result, written, strlen(written), widest);
    for (int index = 0; !arrow && index < ELLIPSIS; index++)
        if (uses[index] == 1)
            append(site, result, index);
    for (int axis = 0; axis < result->rank; axis++)
        if (!uses[result->indices[axis]]++ || find_index(result, result->indices[axis]) != axis)
            REFUSE("its result repeats an index, or has one that no input has");
    return ogi_rewrite_is_sound(site->run);
}

/* One operand */

static void sum_axis(struct ogi_site *site, struct term *term, int axis)
{
    ogi_spell_let(site, "summed", term->label);
    BIND_LIST("axes", axis);
    BUILD("summed:ReduceSum[axes=@axes, keepdims=0](@summed)");
    ogi_spell_let(site, term->label, "summed");
    term->rank--;
    memmove(&term->indices[axis], &term->indices[axis + 1],
            (size_t)(term->rank - axis) * sizeof *term->indices);
}

/* Label the input, and stop counting its indices, so that `uses` tells what is needed later. */
static void take_operand(struct ogi_site *site, struct term *term, size_t input, int *uses)
{
    term->label = input ? "b" : "a";
    ogi_site_label(site, term->label, VALUE(og_node_input(site->node, input)), NULL);
    for (int axis = term->rank; axis-- > 0;) {
        uses[term->indices[axis]]--;
        int twin = find_index(term, term->indices[axis]);
        if (twin == axis)
            continue;
        ogi_spell_positions(site, "row", term->label, twin, term->rank - 1 - twin);
        ogi_spell_positions(site, "column", term->label, axis, term->rank - 1 - axis);
        ogi_spell_let(site, "diagonal", term->label);
        BUILD("diagonal:Where(Equal(@row, @column), @diagonal, 0)");
        ogi_spell_let(site, term->label, "diagonal");
        sum_axis(site, term, axis);
    }
}

/* Sum over what nothing later needs, and `other` lacks or only broadcasts. */
static void sum_unshared(struct ogi_site *site, struct term *term, const struct term *other,
                         const int *uses)
{
    for (int axis = term->rank; axis-- > 0;) {
        int twin = find_index(other, term->indices[axis]);
        bool is_shared = twin >= 0 && ogi_dim_is(ogi_spell_dim(site, other->label, twin), 1) ==
                                          ogi_dim_is(ogi_spell_dim(site, term->label, axis), 1);
        if (!uses[term->indices[axis]] && !is_shared)
            sum_axis(site, term, axis);
    }
}

static void arrange(struct ogi_site *site, struct term *term, const struct term *order)
{
    struct ogi_ints perm = {.count = (size_t)order->rank};
    for (int axis = 0; axis < order->rank; axis++)
        perm.at[axis] = find_index(term, order->indices[axis]);
    memcpy(term->indices, order->indices, sizeof term->indices);
    if (ogi_ints_count_up(&perm))
        return;
    BIND_INTS("perm", perm.at, perm.count);
    ogi_spell_let(site, "arranged", term->label);
    BUILD("arranged:Transpose[perm=@perm](@arranged)");
    ogi_spell_let(site, term->label, "arranged");
}

/* Two operands */

static void extend(struct ogi_site *site, struct term *term, const struct term *more)
{
    for (int axis = 0; axis < more->rank; axis++)
        append(site, term, more->indices[axis]);
}

/* Label the product of the sizes of a group of indices, and add each to the list "sizes". */
static void measure(struct ogi_site *site, const char *product, const struct term *term,
                    const struct term *group)
{
    BIND_LIST("extent", 1);
    for (int i = 0; i < group->rank; i++) {
        ogi_spell_size(site, "size", term->label, find_index(term, group->indices[i]));
        BUILD("sizes:Concat[axis=0](@sizes, @size)");
        if (i)
            BUILD("extent:Mul(@extent, @size)");
        else
            ogi_spell_let(site, "extent", "size");
    }
    ogi_spell_let(site, product, "extent");
}

static void multiply(struct ogi_site *site, struct term *a, struct term *b, const int *uses)
{
    struct term batch = {0}, rows = {0}, inner = {0}, columns = {0};
    for (int axis = 0; axis < a->rank; axis++) {
        int index = a->indices[axis];
        append(site, find_index(b, index) < 0 ? &rows : uses[index] ? &batch : &inner, index);
    }
    for (int axis = 0; axis < b->rank; axis++)
        if (find_index(a, b->indices[axis]) < 0)
            append(site, &columns, b->indices[axis]);

    static const int64_t zeros[OGI_MAX_RANK];
    BIND_INTS("batch", zeros, batch.rank);
    ogi_spell_let(site, "sizes", "batch");
    measure(site, "inner", a, &inner);
    ogi_spell_let(site, "sizes", "batch");
    measure(site, "rows", a, &rows);
    measure(site, "columns", b, &columns);

    struct term left = batch, right = batch, result = batch;
    extend(site, &left, &rows);
    extend(site, &left, &inner);
    extend(site, &right, &inner);
    extend(site, &right, &columns);
    extend(site, &result, &rows);
    extend(site, &result, &columns);
    arrange(site, a, &left);
    arrange(site, b, &right);
    /* Against a plain matrix, MatMul takes any number of axes as rows. */
    bool keeps_rows = rows.rank == 1 || (!batch.rank && inner.rank == 1 && columns.rank == 1);
    if (!keeps_rows || inner.rank != 1)
        BUILD("a:Reshape(@a, Concat[axis=0](@batch, @rows, @inner))");
    if (inner.rank != 1 || columns.rank != 1)
        BUILD("b:Reshape(@b, Concat[axis=0](@batch, @inner, @columns))");
    BUILD("a:MatMul(@a, @b)");
    if (!keeps_rows || columns.rank != 1)
        BUILD("a:Reshape(@a, @sizes)");
    result.label = a->label;
    *a = result;
}

static void einsum(struct ogi_site *site)
{
    size_t count = og_node_input_count(site->node);
    struct term *terms = ogi_site_allocate(site, (count + 1) * sizeof *terms);
    int uses[INDEX_COUNT] = {0};
    if (!terms || !count || !read_equation(site, terms, count, uses))
        return;
    take_operand(site, terms, 0, uses);
    for (size_t i = 1; i < count && ogi_rewrite_is_sound(site->run); i++) {
        take_operand(site, &terms[i], i, uses);
        sum_unshared(site, terms, &terms[i], uses);
        sum_unshared(site, &terms[i], terms, uses);
        multiply(site, terms, &terms[i], uses);
    }
    sum_unshared(site, terms, &(struct term){0}, uses);
    arrange(site, terms, &terms[count]);
}

const struct ogi_rule ogi_spell_einsum[] = {
    {"Einsum", "@a", SPELLED, .rewrite = einsum},
    {0},
};
