/* Matrix products and recurrent layers. */
#include "ops/rules.h"

enum {
    LETTER_COUNT = 52
};

static void check_inner(struct ogi_inference *call, size_t second, ogi_dim left, ogi_dim right)
{
    if (!ogi_unify(&left, right))
        ogi_contradict(call, 0, second, "the inner dimensions differ");
}

static void set_product(struct ogi_inference *call, size_t second, struct ogi_shape *a,
                        struct ogi_shape *b)
{
    bool left_ranked = ogi_require_rank(call, 0, 1, OGI_MAX_RANK);
    if (!ogi_require_rank(call, second, 1, OGI_MAX_RANK) || !left_ranked)
        return;
    check_inner(call, second, a->dims[a->rank - 1], b->dims[b->rank > 1 ? b->rank - 2 : 0]);
    struct ogi_shape shape = *a;
    shape.rank = a->rank > 1 ? a->rank - 2 : 0;
    if (!ogi_shape_broadcast(call, &shape, b->dims, b->rank > 1 ? b->rank - 2 : 0))
        ogi_contradict(call, 0, second, "the leading dimensions cannot be broadcast");
    if (a->rank > 1)
        ogi_shape_append(&shape, a->dims[a->rank - 2]);
    if (b->rank > 1)
        ogi_shape_append(&shape, b->dims[b->rank - 1]);
    ogi_set_shape(call, 0, &shape);
}

static void multiply_inputs(struct ogi_inference *call, size_t second, og_dtype dtype)
{
    struct ogi_shape a = ogi_input_shape(call, 0);
    struct ogi_shape b = ogi_input_shape(call, second);
    call->dtypes[0] = dtype;
    set_product(call, second, &a, &b);
}

void ogi_infer_matmul(struct ogi_inference *call)
{
    multiply_inputs(call, 1, call->dtypes[0]);
}

void ogi_infer_matmul_integer(struct ogi_inference *call)
{
    multiply_inputs(call, 1, OG_INT32);
}

void ogi_infer_matmul_integer_to_float(struct ogi_inference *call)
{
    multiply_inputs(call, 1, ogi_input(call, 2)->dtype);
}

void ogi_infer_quantized_matmul(struct ogi_inference *call)
{
    multiply_inputs(call, 3, ogi_input(call, 7)->dtype);
}

static struct ogi_shape transposed_input(struct ogi_inference *call, size_t index, const char *swap,
                                         const char *rotate)
{
    struct ogi_shape shape = ogi_input_shape(call, index);
    if (shape.rank > 2 && ogi_int_attribute(call, rotate, 0)) {
        ogi_dim first = shape.dims[0];
        ogi_shape_remove(&shape, 0);
        ogi_shape_insert(&shape, shape.rank - 1, first);
    }
    if (shape.rank >= 2 && ogi_int_attribute(call, swap, 0)) {
        ogi_dim last = shape.dims[shape.rank - 1];
        shape.dims[shape.rank - 1] = shape.dims[shape.rank - 2];
        shape.dims[shape.rank - 2] = last;
    }
    return shape;
}

void ogi_infer_fused_matmul(struct ogi_inference *call)
{
    struct ogi_shape a = transposed_input(call, 0, "transA", "transBatchA");
    struct ogi_shape b = transposed_input(call, 1, "transB", "transBatchB");
    set_product(call, 1, &a, &b);
}

static void set_gemm(struct ogi_inference *call, size_t second)
{
    bool a_swapped = ogi_int_attribute(call, "transA", 0) != 0;
    bool b_swapped = ogi_int_attribute(call, "transB", 0) != 0;
    ogi_require_rank(call, 0, 2, 2);
    ogi_require_rank(call, second, 2, 2);
    check_inner(call, second, ogi_input_dim(call, 0, !a_swapped),
                ogi_input_dim(call, second, b_swapped));
    OGI_SET_DIMS(call, 0, ogi_input_dim(call, 0, a_swapped),
                 ogi_input_dim(call, second, !b_swapped));
}

void ogi_infer_gemm(struct ogi_inference *call)
{
    /* From opset 29, A may have any rank. */
    if (call->opset >= 29)
        ogi_infer_fused_matmul(call);
    else
        set_gemm(call, 1);
}

void ogi_infer_quantized_gemm(struct ogi_inference *call)
{
    call->dtypes[0] = ogi_is_given(call, 8) ? ogi_input(call, 8)->dtype : OG_FLOAT;
    set_gemm(call, 3);
}

void ogi_infer_packed_matmul(struct ogi_inference *call)
{
    struct ogi_shape shape = ogi_input_shape(call, 0);
    bool transposed = ogi_int_attribute(call, "transB", 1) != 0;
    if (shape.rank > 0)
        shape.dims[shape.rank - 1] =
            ogi_dim_of(ogi_int_attribute(call, transposed ? "N" : "K", -1));
    ogi_set_shape(call, 0, &shape);
}

void ogi_infer_grouped_matmul(struct ogi_inference *call)
{
    OGI_SET_DIMS(call, 0, ogi_input_dim(call, 0, 0), ogi_input_dim(call, 2, 1),
                 ogi_input_dim(call, 1, ogi_int_attribute(call, "transB", 0) ? 1 : 2));
}

void ogi_infer_determinant(struct ogi_inference *call)
{
    if (ogi_require_rank(call, 0, 2, OGI_MAX_RANK))
        ogi_set_dims(call, 0, ogi_input(call, 0)->dims, ogi_input(call, 0)->rank - 2);
}

struct einsum {
    ogi_dim sizes[LETTER_COUNT];
    size_t uses[LETTER_COUNT];
    struct ogi_shape ellipsis;
};

/* In ASCII order, which is that of an implicit result; -1 for anything else. */
static int letter_index(char letter)
{
    if (letter >= 'A' && letter <= 'Z')
        return letter - 'A';
    return letter >= 'a' && letter <= 'z' ? letter - 'a' + LETTER_COUNT / 2 : -1;
}

/* Read the `length` characters that label an input; false if they do not fit it. */
static bool read_term(struct ogi_inference *call, struct einsum *einsum, const char *term,
                      size_t length, size_t index)
{
    const struct ogi_fact *fact = ogi_input(call, index);
    int64_t letters = 0;
    for (size_t i = 0; i < length; i++)
        letters += letter_index(term[i]) >= 0;
    bool open = memchr(term, '.', length) != NULL;
    if (fact->rank >= 0 && (open ? letters > fact->rank : letters != fact->rank)) {
        ogi_contradict(call, index, index, "the equation does not fit the rank");
        return false;
    }
    int axis = 0;
    for (size_t i = 0; i < length; i++) {
        int letter = letter_index(term[i]);
        if (letter >= 0) {
            ogi_dim size = fact->rank >= 0 ? fact->dims[axis++] : ogi_dim_unknown();
            struct ogi_shape known = {einsum->uses[letter]++ ? 1 : 0, {einsum->sizes[letter]}};
            if (!ogi_shape_broadcast(call, &known, &size, 1))
                ogi_contradict(call, 0, index, "the sizes of '%c' differ", term[i]);
            einsum->sizes[letter] = known.dims[0];
        } else if (term[i] == '.' && open) {
            int width = fact->rank >= 0 ? fact->rank - (int)letters : -1;
            open = false;
            if (!ogi_shape_broadcast(call, &einsum->ellipsis, width > 0 ? fact->dims + axis : NULL,
                                     width))
                return false;
            axis += width;
        }
    }
    return true;
}

static void append_shape(struct ogi_shape *shape, const struct ogi_shape *more)
{
    ogi_shape_extend(shape, &(struct ogi_fact){.rank = more->rank, .dims = more->dims}, 0,
                     more->rank);
}

void ogi_infer_einsum(struct ogi_inference *call)
{
    const char *text = ogi_text_attribute(call, "equation", "");
    struct einsum einsum = {0};
    for (size_t i = 0; i < call->input_count; i++) {
        size_t length = strcspn(text, ",-");
        bool last = i + 1 == call->input_count;
        if (last == (text[length] == ',') || !read_term(call, &einsum, text, length, i))
            return;
        text += length + !last;
    }
    struct ogi_shape shape = {0};
    bool open = true;
    if (!*text) {
        append_shape(&shape, &einsum.ellipsis);
        for (int letter = 0; letter < LETTER_COUNT; letter++)
            if (einsum.uses[letter] == 1)
                ogi_shape_append(&shape, einsum.sizes[letter]);
    }
    for (; *text; text++) {
        int letter = letter_index(*text);
        if (letter >= 0)
            ogi_shape_append(&shape,
                             einsum.uses[letter] ? einsum.sizes[letter] : ogi_dim_unknown());
        if (*text == '.' && open)
            append_shape(&shape, &einsum.ellipsis);
        open &= *text != '.';
    }
    ogi_set_shape(call, 0, &shape);
}

static void set_recurrent(struct ogi_inference *call, ogi_dim hidden)
{
    bool batch_first = ogi_int_attribute(call, "layout", 0) != 0;
    bool both = strcmp(ogi_text_attribute(call, "direction", ""), "bidirectional") == 0;
    ogi_dim directions = ogi_dim_of(both ? 2 : 1);
    ogi_dim steps = ogi_input_dim(call, 0, batch_first);
    ogi_dim batch = ogi_input_dim(call, 0, !batch_first);
    if (ogi_attribute(call, "hidden_size"))
        hidden = ogi_dim_of(ogi_int_attribute(call, "hidden_size", -1));
    ogi_require_rank(call, 0, 3, 3);
    if (batch_first)
        OGI_SET_DIMS(call, 0, batch, steps, directions, hidden);
    else
        OGI_SET_DIMS(call, 0, steps, directions, batch, hidden);
    for (size_t i = 1; i < 3; i++)
        OGI_SET_DIMS(call, i, batch_first ? batch : directions, batch_first ? directions : batch,
                     hidden);
}

void ogi_infer_recurrent(struct ogi_inference *call)
{
    set_recurrent(call, ogi_input_dim(call, 2, 2));
}

void ogi_infer_quantized_recurrent(struct ogi_inference *call)
{
    set_recurrent(call, ogi_input_dim(call, 2, 1));
}
