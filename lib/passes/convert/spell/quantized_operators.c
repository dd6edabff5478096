/* Operators on levels. Most become the plain operator between DequantizeLinear and QuantizeLinear.
 */
#include "passes/convert/spell/spell.h"

/* Label what the input and the two after it stand for. */
static void dequantize_from(struct ogi_site *site, const char *result, size_t first)
{
    ogi_spell_dequantize_inputs(site, result, first, first + 1, first + 2, 0);
}

/* Replace the node by the levels of "y", by the input `first` and the next. */
static void quantize_by(struct ogi_site *site, size_t first, size_t typical)
{
    ogi_spell_label_input(site, "scale", first);
    ogi_spell_label_input(site, "zero", first + 1);
    ogi_spell_label_input(site, "typical", typical);
    if (!ogi_spell_has(site, "zero"))
        ogi_site_bind(site, "zero",
                      VALUE(ogi_build_constant(site->run, "zero", &INTEGER(NULL, 0),
                                               ogi_spell_dtype(site, "typical"))));
    ogi_site_replace(site, "QuantizeLinear(@y, @scale, @zero)");
}

static bool is_operator(const struct ogi_site *site, const char *op_type)
{
    return strcmp(og_node_op_type(site->node), op_type) == 0;
}

static void binary(struct ogi_site *site)
{
    dequantize_from(site, "a", 0);
    dequantize_from(site, "b", 3);
    BUILD(is_operator(site, "QLinearAdd") ? "y:Add(@a, @b)" : "y:Mul(@a, @b)");
    quantize_by(site, 6, 0);
}

static void activation(struct ogi_site *site)
{
    dequantize_from(site, "x", 0);
    BUILD(is_operator(site, "QLinearSigmoid") ? "y:Sigmoid(@x)" : "y:LeakyRelu[@n](@x)");
    quantize_by(site, 3, 0);
}

static void softmax(struct ogi_site *site)
{
    dequantize_from(site, "x", 0);
    int rank = ogi_spell_rank(site, "x");
    int axis = ogi_spell_axis(site, "x", ogi_spell_int(site, "axis", -1));
    BIND_INT("axis", axis);
    BIND_INT("last", rank - 1);
    if (ogi_spell_int(site, "opset", 13) < 13 && axis < rank - 1) {
        BUILD("Flatten[axis=@axis](@x) -> Softmax[axis=1] -> y:Reshape(Shape(@x))");
    } else {
        ogi_spell_move_axis(site, "x", axis, rank - 1);
        BUILD("y:Softmax[axis=@last](@x)");
        ogi_spell_move_axis(site, "y", rank - 1, axis);
    }
    quantize_by(site, 3, 0);
}

static void pool(struct ogi_site *site)
{
    dequantize_from(site, "x", 0);
    int channels = ogi_spell_int(site, "channels_last", 0) ? ogi_spell_rank(site, "x") - 1 : 1;
    ogi_spell_move_axis(site, "x", channels, 1);
    BUILD(is_operator(site, "QLinearAveragePool") ? "y:AveragePool[@n, channels_last=none](@x)"
                                                  : "y:GlobalAveragePool(@x)");
    ogi_spell_move_axis(site, "y", 1, channels);
    quantize_by(site, 3, 0);
}

static void choose(struct ogi_site *site)
{
    LABEL_INPUTS("condition");
    dequantize_from(site, "a", 1);
    dequantize_from(site, "b", 4);
    BUILD("y:Where(@condition, @a, @b)");
    quantize_by(site, 7, 1);
}

static void concatenate(struct ogi_site *site)
{
    size_t count = og_node_input_count(site->node) / 3;
    og_operand *operands = ogi_site_allocate(site, (count + 1) * sizeof *operands);
    if (!operands)
        return;
    for (size_t i = 0; i < count; i++) {
        dequantize_from(site, "part", 2 + 3 * i);
        operands[i] = ogi_site_operand(site, "part");
    }
    int64_t axis = ogi_spell_int(site, "axis", 0);
    operands[count] = INTEGER("axis", axis);
    ogi_site_bind(site, "y", VALUE(ogi_build(site->run, NULL, "Concat", operands, count + 1)));
    quantize_by(site, 0, 2);
}

/* Products, whose sums stay exact integers */

static void integer_matmul(struct ogi_site *site)
{
    LABEL_INPUTS("a", "b", "a_zero", "b_zero");
    if (ogi_site_fact(site, "a_zero")->rank == 1 && ogi_spell_rank(site, "a") > 1)
        ogi_spell_stand_up(site, "a_zero", 1);
    BUILD("a:Cast[to='int32'](@a); b:Cast[to='int32'](@b)");
    ogi_spell_with(site, "a_zero", "a:Sub(@a, Cast[to='int32'](@a_zero))");
    ogi_spell_with(site, "b_zero", "b:Sub(@b, Cast[to='int32'](@b_zero))");
}

/* Label "y" as the real product of the levels "a" and "b", with any int32 "offset". */
static void multiply_levels(struct ogi_site *site)
{
    BUILD("y:MatMulInteger(@a, @b, @a_zero, @b_zero)");
    ogi_spell_with(site, "offset", "y:Add(@y, @offset)");
    ogi_spell_cast(site, "a_scale", OG_FLOAT);
    ogi_spell_cast(site, "b_scale", OG_FLOAT);
    BUILD("Cast[to='float'](@y) -> y:Mul(Mul(@a_scale, @b_scale))");
}

static void matmul_to_float(struct ogi_site *site)
{
    if (is_operator(site, "DynamicQuantizeMatMul")) {
        LABEL_INPUTS("a", "b", "b_scale", "b_zero", "bias");
        BUILD("a:DynamicQuantizeLinear[#outputs=3](@a)");
        const og_node *quantizer = ogi_site_node(site, "a");
        ogi_site_bind(site, "a_scale", VALUE(og_node_output(quantizer, 1)));
        ogi_site_bind(site, "a_zero", VALUE(og_node_output(quantizer, 2)));
    } else {
        LABEL_INPUTS("a", "b", "a_scale", "b_scale", "a_zero", "b_zero", "bias");
    }
    og_dtype dtype = ogi_spell_dtype(site, "b_scale");
    multiply_levels(site);
    ogi_spell_cast(site, "y", dtype);
    ogi_spell_with(site, "bias", "y:Add(@y, @bias)");
}

static void gemm(struct ogi_site *site)
{
    LABEL_INPUTS("a", "a_scale", "a_zero", "b", "b_scale", "b_zero", "offset", "y_scale");
    if (ogi_spell_int(site, "transA", 0))
        BUILD("a:Transpose[perm=[1, 0]](@a)");
    if (ogi_spell_int(site, "transB", 0))
        BUILD("b:Transpose[perm=[1, 0]](@b)");
    if (og_node_get_float(site->node, "alpha", 1) != 1)
        BUILD("b_scale:Mul(@b_scale, @n.alpha)");
    multiply_levels(site);
    if (ogi_spell_has(site, "y_scale"))
        quantize_by(site, 7, 0);
    else
        ogi_site_replace(site, "@y");
}

static void linear_matmul(struct ogi_site *site)
{
    LABEL_INPUTS("a", "a_scale", "a_zero", "b", "b_scale", "b_zero", "scale", "zero");
    if (ogi_spell_extent(site, "a_scale", 0, ogi_spell_rank(site, "a_scale")) != 1 ||
        ogi_spell_extent(site, "scale", 0, ogi_spell_rank(site, "scale")) != 1)
        REFUSE("it has a scale for each row");
    multiply_levels(site);
    ogi_spell_cast(site, "scale", OG_FLOAT);
}

/* Its weights are [directions, inputs, gates], with parameters for each direction or each gate. */
static void dequantize_gates(struct ogi_site *site, const char *label, size_t parameters)
{
    ogi_spell_let(site, "levels", label);
    ogi_spell_label_input(site, "scale", parameters);
    ogi_spell_label_input(site, "zero", parameters + 1);
    BUILD("Transpose[perm=[0, 2, 1]](@levels) -> Cast[to='float']"
          " -> Sub(Reshape(@zero, [0, -1, 1]) -> Cast[to='float'])"
          " -> gates:Mul(Reshape(@scale, [0, -1, 1]))");
    ogi_spell_let(site, label, "gates");
}

static void recurrence(struct ogi_site *site)
{
    LABEL_INPUTS("x", "w", "r", "bias", "lengths", "h", "c", "peepholes");
    dequantize_gates(site, "w", 8);
    dequantize_gates(site, "r", 10);
    ogi_note(site->run, OG_NOTE_ASSUMPTION, og_node_label(site->node),
             "a quantized LSTM may do without rounding its activations to 8 bits");
}

#define RUNTIME "com.microsoft::"

const struct ogi_rule ogi_spell_quantized_operators[] = {
    {RUNTIME "QLinearAdd|" RUNTIME "QLinearMul", NULL, SPELLED, .rewrite = binary},
    {"n:" RUNTIME "QLinearSigmoid|" RUNTIME "QLinearLeakyRelu", NULL, SPELLED,
     .rewrite = activation},
    {RUNTIME "QLinearSoftmax", NULL, SPELLED, .rewrite = softmax},
    {"n:" RUNTIME "QLinearAveragePool|" RUNTIME "QLinearGlobalAveragePool", NULL, SPELLED,
     .rewrite = pool},
    {RUNTIME "QLinearWhere", NULL, SPELLED, .rewrite = choose},
    {RUNTIME "QLinearConcat", NULL, SPELLED, .rewrite = concatenate},
    {"MatMulInteger", "MatMul(@a, @b)", SPELLED, .rewrite = integer_matmul},
    {"QLinearMatMul", "QuantizeLinear(@y, @scale, @zero)", SPELLED, .rewrite = linear_matmul},
    {RUNTIME "DynamicQuantizeMatMul|" RUNTIME "MatMulIntegerToFloat", "@y", SPELLED,
     .rewrite = matmul_to_float},
    {RUNTIME "QGemm", NULL, SPELLED, .rewrite = gemm},
    {RUNTIME "DynamicQuantizeLSTM", "LSTM[@n](@x, @w, @r, @bias, @lengths, @h, @c, @peepholes)",
     SPELLED, .rewrite = recurrence},
    {0},
};
