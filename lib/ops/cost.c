#include "ops/cost.h"

#include "ir/node.h"
#include "ops/operators.h"
#include "ops/rule.h"

#include <limits.h>

static ogi_dim product_from(struct ogi_algebra *algebra, const struct ogi_fact *fact, int first)
{
    ogi_dim product = fact->rank >= first ? ogi_dim_of(1) : ogi_dim_unknown();
    for (int axis = first; axis < fact->rank; axis++)
        product = ogi_dim_multiply(algebra, product, fact->dims[axis]);
    return product;
}

ogi_dim ogi_fact_element_count(struct ogi_algebra *algebra, const struct ogi_fact *fact)
{
    return product_from(algebra, fact, 0);
}

ogi_dim ogi_fact_bytes(struct ogi_algebra *algebra, const struct ogi_fact *fact)
{
    if (fact->kind == OG_TYPE_OPTIONAL && fact->element)
        return ogi_fact_bytes(algebra, fact->element);
    if (fact->kind == OG_TYPE_SEQUENCE && fact->length >= 0 && fact->element) {
        if (!fact->items)
            return ogi_dim_multiply(algebra, ogi_dim_of(fact->length),
                                    ogi_fact_bytes(algebra, fact->element));
        ogi_dim sum = ogi_dim_of(0);
        for (int i = 0; i < fact->length; i++)
            sum = ogi_dim_add(algebra, sum, ogi_fact_bytes(algebra, fact->items[i]));
        return sum;
    }
    int64_t bits = (int64_t)og_dtype_bits(fact->dtype);
    ogi_dim count = bits ? ogi_fact_element_count(algebra, fact) : ogi_dim_unknown();
    if (bits % CHAR_BIT == 0)
        return ogi_dim_multiply(algebra, count, ogi_dim_of(bits / CHAR_BIT));
    ogi_dim all_bits = ogi_dim_multiply(algebra, count, ogi_dim_of(bits));
    return ogi_dim_divide(algebra, ogi_dim_add(algebra, all_bits, ogi_dim_of(CHAR_BIT - 1)),
                          ogi_dim_of(CHAR_BIT));
}

static ogi_dim times(struct ogi_inference *call, ogi_dim a, ogi_dim b)
{
    return ogi_dim_multiply(call->algebra, a, b);
}

static ogi_dim plus(struct ogi_inference *call, ogi_dim a, ogi_dim b)
{
    return ogi_dim_add(call->algebra, a, b);
}

/* The elements of an input, from an axis on. */
static ogi_dim input_size(struct ogi_inference *call, size_t index, int first)
{
    return product_from(call->algebra, ogi_input(call, index), first);
}

static ogi_dim result_size(struct ogi_inference *call)
{
    bool has_result = call->output_count && call->outputs[0];
    return has_result ? product_from(call->algebra, call->outputs[0], 0) : ogi_dim_unknown();
}

/* In these rules, `operand` is the input that holds the weights, or the cache of attention. */

static ogi_dim convolution(struct ogi_inference *call, size_t operand)
{
    return times(call, result_size(call), input_size(call, operand, 1));
}

static ogi_dim transposed_convolution(struct ogi_inference *call, size_t operand)
{
    return times(call, input_size(call, 0, 0), input_size(call, operand, 1));
}

static ogi_dim inner_size(struct ogi_inference *call, size_t index, bool is_last,
                          const char *rotation)
{
    int rank = ogi_input(call, index)->rank;
    if (is_last || rank == 1)
        return ogi_input_dim(call, index, -1);
    return ogi_input_dim(call, index, ogi_int_attribute(call, rotation, 0) ? 0 : -2);
}

static ogi_dim matrix_product(struct ogi_inference *call, size_t operand)
{
    ogi_dim inner = inner_size(call, 0, !ogi_int_attribute(call, "transA", 0), "transBatchA");
    ogi_dim other = inner_size(call, operand, ogi_int_attribute(call, "transB", 0), "transBatchB");
    ogi_unify(&inner, other);
    return times(call, result_size(call), inner);
}

/* The weights' shape says nothing here, or they are a stack from which each row picks. */
static ogi_dim packed_product(struct ogi_inference *call, size_t operand)
{
    (void)operand;
    return times(call, result_size(call), ogi_input_dim(call, 0, -1));
}

static ogi_dim recurrence(struct ogi_inference *call, size_t operand)
{
    ogi_dim steps = times(call, ogi_input_dim(call, 0, 0), ogi_input_dim(call, 0, 1));
    return times(call, steps,
                 plus(call, input_size(call, operand, 0), input_size(call, operand + 1, 0)));
}

/* Each element of the result sums over the letters that it lacks. */
static ogi_dim einsum(struct ogi_inference *call, size_t operand)
{
    const char *equation = ogi_text_attribute(call, "equation", "");
    const char *result = strchr(equation, '>');
    ogi_dim sizes[UCHAR_MAX + 1];
    size_t uses[UCHAR_MAX + 1] = {0};
    if (call->input_count <= operand)
        return ogi_dim_of(0);
    const char *at = equation;
    for (size_t input = 0; input < call->input_count; input++, at += *at == ',') {
        const char *end = at + strcspn(at, ",-");
        int64_t letters = 0;
        for (const char *each = at; each < end; each++)
            letters += *each != '.' && *each != ' ';
        for (int64_t axis = 0; at < end; at++) {
            unsigned char letter = (unsigned char)*at;
            if (letter == '.' && axis >= 0)
                axis -= letters;
            if (letter == '.' || letter == ' ')
                continue;
            ogi_dim size = ogi_input_dim(call, input, axis++);
            sizes[letter] =
                uses[letter]++ ? ogi_dim_broadcast(call->algebra, sizes[letter], size) : size;
        }
    }
    ogi_dim macs = result_size(call);
    for (int letter = 1; letter <= UCHAR_MAX; letter++)
        if (result ? uses[letter] && !strchr(result, letter) : uses[letter] > 1)
            macs = times(call, macs, sizes[letter]);
    return macs;
}

static ogi_dim with_past(struct ogi_inference *call, ogi_dim length, size_t past, int axis)
{
    return ogi_is_given(call, past) ? plus(call, length, ogi_input_dim(call, past, axis)) : length;
}

/* Each element of the queries meets every key, and each of the result every value. */
static ogi_dim attention(struct ogi_inference *call, size_t operand)
{
    bool is_packed = ogi_input(call, 0)->rank == 5;
    size_t keys = is_packed ? 0 : 1;
    ogi_dim length = ogi_input_dim(call, keys, ogi_input(call, keys)->rank == 4 ? 2 : 1);
    ogi_dim queries = is_packed ? result_size(call) : input_size(call, 0, 0);
    return times(call, plus(call, queries, result_size(call)), with_past(call, length, operand, 2));
}

static ogi_dim group_query_attention(struct ogi_inference *call, size_t operand)
{
    enum {
        TOTAL_LENGTH = 6
    };
    ogi_dim length = ogi_input_scalar(call, TOTAL_LENGTH);
    if (ogi_dim_is_anonymous(length))
        length = with_past(call, ogi_input_dim(call, 0, 1), operand, 2);
    return times(call, ogi_times(call, result_size(call), 2), length);
}

static ogi_dim projected_attention(struct ogi_inference *call, size_t operand)
{
    ogi_dim length = ogi_input_dim(call, 0, 1);
    ogi_dim tokens = times(call, ogi_input_dim(call, 0, 0), length);
    ogi_dim width = ogi_over(call, ogi_input_dim(call, 1, 1), 3);
    if (ogi_attribute(call, "qkv_hidden_sizes"))
        width = ogi_dim_of(ogi_ints_attribute(call, "qkv_hidden_sizes", 0, 0));
    if (ogi_int_attribute(call, "past_present_share_buffer", 0))
        length = ogi_input_dim(call, operand, 3);
    else
        length = with_past(call, length, operand, 3);
    return plus(call, times(call, tokens, input_size(call, 1, 0)),
                times(call, plus(call, times(call, tokens, width), result_size(call)), length));
}

/* A token writes the state and reads it; the delta rules read it once more. */
static ogi_dim linear_attention(struct ogi_inference *call, size_t operand)
{
    (void)operand;
    bool is_delta = strstr(ogi_text_attribute(call, "update_rule", "gated_delta"), "delta");
    ogi_dim key_size =
        ogi_over(call, ogi_input_dim(call, 0, -1), ogi_int_attribute(call, "q_num_heads", 0));
    return times(call, ogi_times(call, input_size(call, 2, 0), is_delta ? 3 : 2), key_size);
}

/* A token passes through `k` experts, each of two or three matrices, `stride` inputs apart. */
static ogi_dim experts(struct ogi_inference *call, size_t stride)
{
    ogi_dim weights = ogi_dim_of(0);
    for (size_t input = 2; input <= 2 + 2 * stride; input += stride)
        if (ogi_is_given(call, input))
            weights = plus(call, weights, input_size(call, input, 1));
    if (ogi_input(call, 2)->dtype == OG_UINT8)
        weights = ogi_over(call, ogi_times(call, weights, CHAR_BIT),
                           ogi_int_attribute(call, "expert_weight_bits", 4));
    ogi_dim tokens = product_from(call->algebra, ogi_input(call, 1), 0);
    tokens = ogi_dim_divide(call->algebra, tokens, ogi_input_dim(call, 1, -1));
    return times(call, ogi_times(call, tokens, ogi_int_attribute(call, "k", 1)), weights);
}

static ogi_dim linear_model(struct ogi_inference *call, size_t operand)
{
    (void)operand;
    ogi_dim rows = ogi_input(call, 0)->rank == 1 ? ogi_dim_of(1) : ogi_input_dim(call, 0, 0);
    return ogi_times(call, rows, (int64_t)og_attr_count(ogi_attribute(call, "coefficients")));
}

struct cost_rule {
    const char *name;
    ogi_dim (*count)(struct ogi_inference *call,
                     size_t operand); /* NULL if it depends on the way */
    size_t operand;
};

static const struct cost_rule standard[] = {
    {"Attention", attention, 4},
    {"CausalConvWithState", convolution, 1},
    {"Conv", convolution, 1},
    {"ConvInteger", convolution, 1},
    {"ConvTranspose", transposed_convolution, 1},
    {"DFT", NULL, 0},
    {"DeformConv", convolution, 1},
    {"Det", NULL, 0},
    {"Einsum", einsum, 1},
    {"GRU", recurrence, 1},
    {"Gemm", matrix_product, 1},
    {"GroupedMatMul", packed_product, 1},
    {"LSTM", recurrence, 1},
    {"LinearAttention", linear_attention, 0},
    {"MatMul", matrix_product, 1},
    {"MatMulInteger", matrix_product, 1},
    {"QLinearConv", convolution, 3},
    {"QLinearMatMul", matrix_product, 3},
    {"RNN", recurrence, 1},
    {"STFT", NULL, 0},
    {0},
};

static const struct cost_rule microsoft[] = {
    {"Attention", projected_attention, 4},
    {"CDist", packed_product, 1},
    {"ConvTransposeWithDynamicPads", transposed_convolution, 1},
    {"DynamicQuantizeLSTM", recurrence, 1},
    {"DynamicQuantizeMatMul", matrix_product, 1},
    {"FusedConv", convolution, 1},
    {"FusedGemm", matrix_product, 1},
    {"FusedMatMul", matrix_product, 1},
    {"FusedMatMulActivation", matrix_product, 1},
    {"GatedRelativePositionBias", NULL, 0},
    {"GemmFastGelu", matrix_product, 1},
    {"GemmFloat8", matrix_product, 1},
    {"GroupQueryAttention", group_query_attention, 3},
    {"Inverse", NULL, 0},
    {"MatMulBlockQuantizedFp4Weight", packed_product, 1},
    {"MatMulBlockQuantizedFp8Weight", packed_product, 1},
    {"MatMulBnb4", packed_product, 1},
    {"MatMulFpQ4", packed_product, 1},
    {"MatMulInteger16", matrix_product, 1},
    {"MatMulIntegerToFloat", matrix_product, 1},
    {"MatMulNBits", packed_product, 1},
    {"MoE", experts, 2},
    {"MultiHeadAttention", attention, 6},
    {"NhwcConv", convolution, 1},
    {"NhwcFusedConv", convolution, 1},
    {"QAttention", projected_attention, 8},
    {"QGemm", matrix_product, 3},
    {"QLinearConv", convolution, 3},
    {"QMoE", experts, 3},
    {"TransposeMatMul", matrix_product, 1},
    {0},
};

static const struct cost_rule classical[] = {
    {"LinearClassifier", linear_model, 0},
    {"LinearRegressor", linear_model, 0},
    {"SVMClassifier", NULL, 0},
    {"SVMRegressor", NULL, 0},
    {0},
};

/* Without a rule here, such an operator is unknown even if it has a shape rule. */
static bool is_named_for_products(const char *op_type)
{
    static const char *const words[] = {"Attention", "Conv", "Gemm", "MatMul", "MoE"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strstr(op_type, words[i]))
            return true;
    return false;
}

bool ogi_count_macs(struct ogi_inference *call, ogi_dim *macs)
{
    const char *domain = og_node_domain(call->node);
    const struct cost_rule *rule = ogi_is_default_domain(domain)          ? standard
                                   : strcmp(domain, "com.microsoft") == 0 ? microsoft
                                   : strcmp(domain, "ai.onnx.ml") == 0    ? classical
                                                                          : NULL;
    while (rule && rule->name && strcmp(rule->name, og_node_op_type(call->node)) != 0)
        rule++;
    bool is_listed = rule && rule->name;
    /* The cost of three or more operands depends on the order in which a runtime joins them. */
    bool counts = is_listed ? rule->count && !(rule->count == einsum && call->input_count > 2)
                            : ogi_operator_find(call->node) &&
                                  !is_named_for_products(og_node_op_type(call->node));
    *macs = !counts     ? ogi_dim_unknown()
            : is_listed ? rule->count(call, rule->operand)
                        : ogi_dim_of(0);
    return counts;
}
