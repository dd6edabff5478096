/* Products of matrices and tensors. */
#include "passes/sizes/batch/batch.h"

static int input_rank(struct ogi_batch *batch, size_t index)
{
    return ogi_batch_input(batch, index).old->rank;
}

/* The quantized forms have a scale and a zero point after each factor. */
static size_t second_factor(const og_node *node)
{
    const char *op_type = og_node_op_type(node);
    return ogi_is_one_of(op_type, OP_TYPES("QLinearMatMul", "QGemm")) ? 3 : 1;
}

void ogi_batch_matmul(struct ogi_batch *batch)
{
    const og_node *node = batch->node;
    struct ogi_batch_labels *labels = ogi_batch_new_labels(batch);
    if (og_node_get_int(node, "transBatchA", 0) || og_node_get_int(node, "transBatchB", 0))
        ogi_batch_refuse(batch, "the batch cannot be followed through its transposes");
    if (!labels)
        return;
    size_t second = second_factor(node);
    int left = input_rank(batch, 0), right = input_rank(batch, second);
    if (left == 1 && right <= 2 && og_node_is(node, "MatMul") && ogi_batch_lift(batch, NULL))
        return;
    int stacked = (left > right ? left : right) - 2;
    if (left >= 2) {
        ogi_label_broadcast(&labels[0], left - 2, stacked);
        labels[0].of[left - (og_node_get_int(node, "transA", 0) ? 1 : 2)] = (int8_t)stacked;
    }
    if (right >= 2) {
        ogi_label_broadcast(&labels[second], right - 2, stacked);
        labels[second].of[right - (og_node_get_int(node, "transB", 0) ? 2 : 1)] =
            (int8_t)(stacked + (left >= 2));
    }
    ogi_batch_follow(batch, labels, false);
}

void ogi_batch_gemm(struct ogi_batch *batch)
{
    const og_node *node = batch->node;
    struct ogi_batch_labels *labels = ogi_batch_new_labels(batch);
    if (!labels)
        return;
    size_t second = second_factor(node), bias = 2 * second;
    labels[0].of[og_node_get_int(node, "transA", 0) ? 1 : 0] = 0;
    labels[second].of[og_node_get_int(node, "transB", 0) ? 0 : 1] = 1;
    if (ogi_has_input(node, bias))
        ogi_label_broadcast(&labels[bias], input_rank(batch, bias), 2);
    ogi_batch_follow(batch, labels, false);
}

/* Einsum */

/* A term, with a byte below 'A' for each axis of an ellipsis, which counts from the back. */
struct term {
    int rank;
    unsigned char letters[OGI_MAX_RANK];
};

/* Read up to a comma, an arrow or the end, and leave `*text` there. */
static bool read_term(const char **text, int rank, struct term *term)
{
    size_t length = strcspn(*text, ",-");
    const char *at = *text;
    *text += length;
    int unnamed = rank;
    for (size_t i = 0; i < length; i++)
        unnamed -= at[i] != '.' && at[i] != ' ';
    term->rank = 0;
    if (rank < 0 || unnamed < 0)
        return false;
    for (; at < *text; at++) {
        while (*at == '.' && unnamed > 0)
            term->letters[term->rank++] = (unsigned char)unnamed--;
        if (*at != '.' && *at != ' ')
            term->letters[term->rank++] = (unsigned char)*at;
    }
    return term->rank == rank;
}

static bool read_equation(struct ogi_batch *batch, struct term *terms, struct term *result)
{
    const char *text = og_node_get_string(batch->node, "equation", "");
    int uses[UINT8_MAX + 1] = {0};
    for (size_t i = 0; i < og_node_input_count(batch->node); i++) {
        text += *text == ',';
        if (!read_term(&text, input_rank(batch, i), &terms[i]))
            return false;
        for (int axis = 0; axis < terms[i].rank; axis++)
            uses[terms[i].letters[axis]]++;
    }
    if (strncmp(text, "->", 2) == 0) {
        text += 2;
        return read_term(&text, ogi_batch_old_output(batch, 0)->rank, result);
    }
    for (int letter = OGI_MAX_RANK; letter > 0; letter--)
        if (uses[letter])
            result->letters[result->rank++] = (unsigned char)letter;
    for (int letter = 'A'; letter <= 'z' && result->rank < OGI_MAX_RANK; letter++)
        if (uses[letter] == 1)
            result->letters[result->rank++] = (unsigned char)letter;
    return true;
}

/* A diagonal would pair the samples. */
static bool has_twice(const struct term *terms, size_t count, unsigned char letter)
{
    for (size_t i = 0; i < count; i++) {
        int uses = 0;
        for (int axis = 0; axis < terms[i].rank; axis++)
            uses += terms[i].letters[axis] == letter;
        if (uses > 1)
            return true;
    }
    return false;
}

void ogi_batch_einsum(struct ogi_batch *batch)
{
    size_t count = og_node_input_count(batch->node);
    struct ogi_batch_labels *labels = ogi_batch_new_labels(batch);
    struct term *terms = ogi_arena_array(&batch->run->scratch, count, sizeof *terms), result = {0};
    ogi_rewrite_check(batch->run, terms ? OG_OK : OG_ERROR_MEMORY);
    if (!labels || !terms || !read_equation(batch, terms, &result)) {
        ogi_batch_refuse(batch, "its equation does not fit its inputs");
        return;
    }
    for (size_t i = 0; i < count; i++) {
        labels[i].broadcasts = true;
        for (int axis = 0; axis < terms[i].rank; axis++) {
            unsigned char letter = terms[i].letters[axis];
            const unsigned char *kept = memchr(result.letters, letter, (size_t)result.rank);
            if (kept && !has_twice(terms, count, letter))
                labels[i].of[axis] = (int8_t)(kept - result.letters);
        }
    }
    ogi_batch_follow(batch, labels, false);
}
