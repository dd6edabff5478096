/* The rule of each operator, and those rules that a row of the table can state. */
#include "passes/sizes/batch/batch.h"

#include "ir/node.h"

/*
 * For the rules of this file, `inputs` has a character for each input, and `outputs` a digit for
 * each output. A digit is the axis of the batch. `b` is axis 0, which may have size 1, and `m` the
 * same in a mask that broadcasts to four axes. `*` broadcasts against the others. `-`, like all
 * ports past the end, is one for the whole batch.
 */
struct operator_row {
    const char *op_type;
    ogi_batch_rule *rule;
    const char *inputs, *outputs;
};

static const struct operator_row *find_row(const og_node *node);

static char port_code(const char *codes, size_t index)
{
    return (char)(index < strlen(codes) ? codes[index] : '-');
}

static void follow_fixed_axes(struct ogi_batch *batch, const char *inputs, const char *outputs)
{
    struct ogi_batch_labels *labels = ogi_batch_new_labels(batch);
    if (!labels)
        return;
    for (size_t i = 0; inputs[i]; i++) {
        int rank = ogi_batch_input(batch, i).old->rank;
        if (inputs[i] == 'm' && rank >= 0 && rank < 4)
            labels[i].missing = 4 - rank;
        else if (inputs[i] == 'm' || (inputs[i] == 'b' && rank > 1))
            labels[i].of[0] = 0;
        else if (inputs[i] != '-' && inputs[i] != 'b')
            labels[i].of[inputs[i] - '0'] = 0;
        labels[i].broadcasts = inputs[i] == 'm' || inputs[i] == 'b';
    }
    struct ogi_batch_place place = ogi_batch_align(batch, labels, false);
    place.is_guess = false;
    ogi_batch_infer(batch);
    for (size_t i = 0; i < og_node_output_count(batch->node); i++) {
        const char *name = og_node_output(batch->node, i);
        place.axis = port_code(outputs, i) - '0';
        if (port_code(outputs, i) != '-')
            ogi_batch_set_output(batch, i, place);
        else if (ogi_is_used(batch->run->graph, name))
            ogi_batch_refuse(batch, "its output '%s' would mix the samples", name);
    }
}

static void fixed(struct ogi_batch *batch)
{
    const struct operator_row *row = find_row(batch->node);
    follow_fixed_axes(batch, row->inputs, row->outputs);
}

static void recurrent(struct ogi_batch *batch)
{
    if (og_node_get_int(batch->node, "layout", 0))
        follow_fixed_axes(batch, "0---000", "000");
    else
        follow_fixed_axes(batch, "1---011", "211");
}

static void batch_normalization(struct ogi_batch *batch)
{
    if (og_node_get_int(batch->node, "training_mode", 0) || og_node_output_count(batch->node) > 1)
        ogi_batch_refuse(batch, "it would mix the samples, since it is in training mode");
    follow_fixed_axes(batch, "0", "0");
}

/* Without positions, the tables have a row for each token of each sample. */
static void rotary_embedding(struct ogi_batch *batch)
{
    follow_fixed_axes(batch, ogi_has_input(batch->node, 3) ? "0--0" : "000", "0");
}

/* A single position is where all samples start. */
static void runtime_rotary_embedding(struct ogi_batch *batch)
{
    follow_fixed_axes(batch, ogi_batch_input(batch, 1).old->rank > 1 ? "00" : "0", "0");
}

static void fourier_transform(struct ogi_batch *batch)
{
    struct ogi_ints axis;
    int rank = ogi_batch_input(batch, 0).old->rank;
    if (!ogi_get_ints(batch->run, batch->node, NULL, 2, &axis))
        axis = (struct ogi_ints){.count = 1};
    int64_t along = axis.count ? axis.at[0]
                               : og_node_get_int(batch->node, "axis",
                                                 ogi_node_opset(batch->node) < 20 ? 1 : -2);
    follow_fixed_axes(batch, along == 0 || along == -rank ? "-" : "0", "0");
}

/* A list of features is one sample, and only a table has a row for each. */
static void tabular(struct ogi_batch *batch)
{
    struct ogi_batch_value features = ogi_batch_input(batch, 0);
    if (features.old->rank < 2)
        ogi_batch_refuse(batch, "the batch axis is lost in '%s'", features.name);
    follow_fixed_axes(batch, "0", "00");
}

static void feature_extractor(struct ogi_batch *batch)
{
    /* Converters also look each sample's label up in a list of classes. */
    if (ogi_batch_input(batch, 0).old->rank == 1)
        follow_fixed_axes(batch, "-0", "1");
    else
        tabular(batch);
}

/* Broadcasting */

static void label_broadcast_inputs(struct ogi_batch *batch, struct ogi_batch_labels *labels)
{
    const struct operator_row *row = find_row(batch->node);
    int total = ogi_batch_old_output(batch, 0)->rank;
    /* Before opset 7 an attribute said where the second operand fits. */
    size_t count = og_node_get_attr(batch->node, "axis") ? 1 : og_node_input_count(batch->node);
    for (size_t i = 0; i < count; i++) {
        if (row && port_code(row->inputs, i) == '-')
            continue;
        ogi_label_broadcast(&labels[i], ogi_batch_input(batch, i).old->rank, total);
        labels[i].broadcasts = !row || row->inputs[i] == '*';
    }
}

static void broadcast(struct ogi_batch *batch)
{
    struct ogi_batch_labels *labels = ogi_batch_new_labels(batch);
    if (!labels)
        return;
    label_broadcast_inputs(batch, labels);
    ogi_batch_follow(batch, labels, false);
}

/* The first input alone has the batch, on any axis but the last `busy_count`. */
static void follow_first_input(struct ogi_batch *batch, int busy_count)
{
    struct ogi_batch_labels *labels = ogi_batch_new_labels(batch);
    struct ogi_batch_value data = ogi_batch_input(batch, 0);
    if (!labels)
        return;
    ogi_label_axes(labels, 0, ogi_old_tensor(&data)->rank - busy_count, 0);
    labels[1].is_ignored = og_node_is(batch->node, "CastLike");
    ogi_batch_follow(batch, labels, false);
}

static void elementwise(struct ogi_batch *batch)
{
    follow_first_input(batch, 0);
}

static void on_rows(struct ogi_batch *batch)
{
    follow_first_input(batch, 1);
}

static void sequence_of_inputs(struct ogi_batch *batch)
{
    struct ogi_batch_labels *labels = ogi_batch_new_labels(batch);
    struct ogi_batch_value first = ogi_batch_input(batch, 0);
    const struct ogi_fact *item = ogi_old_tensor(&first);
    size_t count = og_node_is(batch->node, "SequenceInsert") ? 2 : og_node_input_count(batch->node);
    if (!labels)
        return;
    for (size_t i = 0; i < count; i++)
        ogi_label_axes(&labels[i], 0, item->rank, 0);
    ogi_batch_follow(batch, labels, false);
}

/* The lists are in strcmp() order. Operators with the traits for it need no row. */

static const struct operator_row STANDARD[] = {
    {"ArgMax", .rule = ogi_batch_reduce},
    {"ArgMin", .rule = ogi_batch_reduce},
    {"Attention", fixed, "000m000", "0000"},
    {"AveragePool", fixed, "0", "0"},
    {"BatchNormalization", .rule = batch_normalization},
    {"Bernoulli", .rule = elementwise},
    {"BitCast", .rule = elementwise},
    {"CastLike", .rule = elementwise},
    {"Col2Im", fixed, "0", "0"},
    {"Concat", .rule = ogi_batch_concat},
    {"ConcatFromSequence", .rule = ogi_batch_join_sequence},
    {"Conv", fixed, "0", "0"},
    {"ConvInteger", fixed, "0", "0"},
    {"ConvTranspose", fixed, "0", "0"},
    {"CumProd", .rule = ogi_batch_cumulate},
    {"CumSum", .rule = ogi_batch_cumulate},
    {"DFT", .rule = fourier_transform},
    {"DeformConv", fixed, "0-0-0", "0"},
    {"DepthToSpace", fixed, "0", "0"},
    {"DequantizeLinear", .rule = ogi_batch_quantize},
    {"Det", .rule = ogi_batch_matrices},
    {"Dropout", .rule = elementwise},
    {"Einsum", .rule = ogi_batch_einsum},
    {"Expand", .rule = ogi_batch_expand},
    {"Flatten", .rule = ogi_batch_rearrange},
    {"GRU", .rule = recurrent},
    {"Gather", .rule = ogi_batch_gather},
    {"GatherElements", .rule = ogi_batch_elements},
    {"GatherND", .rule = ogi_batch_gather_nd},
    {"Gemm", .rule = ogi_batch_gemm},
    {"GlobalAveragePool", fixed, "0", "0"},
    {"GlobalLpPool", fixed, "0", "0"},
    {"GlobalMaxPool", fixed, "0", "0"},
    {"GridSample", fixed, "00", "0"},
    {"GroupNormalization", fixed, "0", "0"},
    {"Hardmax", .rule = ogi_batch_softmax},
    {"If", .rule = ogi_batch_if},
    {"InstanceNormalization", fixed, "0", "0"},
    {"LRN", fixed, "0", "0"},
    {"LSTM", .rule = recurrent},
    {"LayerNormalization", .rule = ogi_batch_from_axis},
    {"LogSoftmax", .rule = ogi_batch_softmax},
    {"Loop", .rule = ogi_batch_loop},
    {"LpNormalization", .rule = ogi_batch_along_axis},
    {"LpPool", fixed, "0", "0"},
    {"MatMul", .rule = ogi_batch_matmul},
    {"MatMulInteger", .rule = ogi_batch_matmul},
    {"MaxPool", fixed, "0", "0"},
    {"Multinomial", fixed, "0", "0"},
    {"OneHot", .rule = ogi_batch_one_hot},
    {"PRelu", broadcast, "0*", NULL},
    {"Pad", .rule = ogi_batch_pad},
    {"QLinearConv", fixed, "0", "0"},
    {"QLinearMatMul", .rule = ogi_batch_matmul},
    {"QuantizeLinear", .rule = ogi_batch_quantize},
    {"RMSNormalization", .rule = ogi_batch_from_axis},
    {"RNN", .rule = recurrent},
    {"RandomNormalLike", .rule = elementwise},
    {"RandomUniformLike", .rule = elementwise},
    {"ReduceL1", .rule = ogi_batch_reduce},
    {"ReduceL2", .rule = ogi_batch_reduce},
    {"ReduceLogSum", .rule = ogi_batch_reduce},
    {"ReduceLogSumExp", .rule = ogi_batch_reduce},
    {"ReduceMax", .rule = ogi_batch_reduce},
    {"ReduceMean", .rule = ogi_batch_reduce},
    {"ReduceMin", .rule = ogi_batch_reduce},
    {"ReduceProd", .rule = ogi_batch_reduce},
    {"ReduceSum", .rule = ogi_batch_reduce},
    {"ReduceSumSquare", .rule = ogi_batch_reduce},
    {"RegexFullMatch", .rule = elementwise},
    {"Reshape", .rule = ogi_batch_rearrange},
    {"Resize", .rule = ogi_batch_resize},
    {"RotaryEmbedding", .rule = rotary_embedding},
    {"STFT", fixed, "0", "0"},
    {"Scan", .rule = ogi_batch_loop},
    {"Scatter", .rule = ogi_batch_elements},
    {"ScatterElements", .rule = ogi_batch_elements},
    {"ScatterND", .rule = ogi_batch_scatter_nd},
    {"SequenceAt", .rule = elementwise},
    {"SequenceConstruct", .rule = sequence_of_inputs},
    {"SequenceErase", .rule = elementwise},
    {"SequenceInsert", .rule = sequence_of_inputs},
    {"SimplifiedLayerNormalization", .rule = ogi_batch_from_axis},
    {"Slice", .rule = ogi_batch_slice},
    {"Softmax", .rule = ogi_batch_softmax},
    {"SpaceToDepth", fixed, "0", "0"},
    {"Split", .rule = ogi_batch_along_axis},
    {"SplitToSequence", .rule = ogi_batch_along_axis},
    {"Squeeze", .rule = ogi_batch_rearrange},
    {"Tile", .rule = ogi_batch_tile},
    {"TopK", .rule = ogi_batch_along_axis},
    {"Transpose", .rule = ogi_batch_transpose},
    {"Trilu", .rule = ogi_batch_matrices},
    {"Unsqueeze", .rule = ogi_batch_rearrange},
    {"Upsample", .rule = ogi_batch_resize},
};

static const struct operator_row MICROSOFT[] = {
    {"Attention", fixed, "0--01m", "01"},
    {"BiasGelu", .rule = on_rows},
    {"BiasSplitGelu", .rule = on_rows},
    {"DequantizeLinear", .rule = ogi_batch_quantize},
    {"EmbedLayerNormalization", fixed, "00-----0b", "000"},
    {"FastGelu", .rule = on_rows},
    {"FusedConv", fixed, "0--0", "0"},
    {"FusedGemm", .rule = ogi_batch_gemm},
    {"FusedMatMul", .rule = ogi_batch_matmul},
    {"GatherBlockQuantized", fixed, "-0", "0"},
    {"Gelu", .rule = elementwise},
    {"GroupNorm", fixed, "0", "0"},
    {"GroupQueryAttention", fixed, "000000---0m", "0000"},
    {"MatMulBnb4", .rule = on_rows},
    {"MatMulNBits", .rule = on_rows},
    {"MultiHeadAttention", fixed, "000-0m00", "0000"},
    {"NhwcConv", fixed, "0", "0"},
    {"NhwcMaxPool", fixed, "0", "0"},
    {"QGemm", .rule = ogi_batch_gemm},
    {"QLinearAdd", broadcast, "*--*", NULL},
    {"QLinearAveragePool", fixed, "0", "0"},
    {"QLinearConcat", .rule = ogi_batch_concat},
    {"QLinearConv", fixed, "0", "0"},
    {"QLinearGlobalAveragePool", fixed, "0", "0"},
    {"QLinearLeakyRelu", .rule = elementwise},
    {"QLinearMul", broadcast, "*--*", NULL},
    {"QLinearSigmoid", .rule = elementwise},
    {"QLinearSoftmax", .rule = ogi_batch_softmax},
    {"QLinearWhere", broadcast, "**--*", NULL},
    {"QuantizeLinear", .rule = ogi_batch_quantize},
    {"QuickGelu", .rule = elementwise},
    {"RotaryEmbedding", .rule = runtime_rotary_embedding},
    {"SkipLayerNormalization", fixed, "00", "0000"},
    {"SkipSimplifiedLayerNormalization", fixed, "00", "0000"},
};

static const struct operator_row LEARNING[] = {
    {"ArrayFeatureExtractor", .rule = feature_extractor},
    {"Binarizer", .rule = elementwise},
    {"CategoryMapper", .rule = elementwise},
    {"Imputer", .rule = tabular},
    {"LabelEncoder", .rule = elementwise},
    {"LinearClassifier", .rule = tabular},
    {"LinearRegressor", .rule = tabular},
    {"Normalizer", .rule = tabular},
    {"OneHotEncoder", .rule = elementwise},
    {"SVMClassifier", .rule = tabular},
    {"SVMRegressor", .rule = tabular},
    {"Scaler", .rule = tabular},
    {"TreeEnsemble", .rule = tabular},
    {"TreeEnsembleClassifier", .rule = tabular},
    {"TreeEnsembleRegressor", .rule = tabular},
    {"ZipMap", .rule = tabular},
};

static int compare_op_type(const void *op_type, const void *row)
{
    return strcmp(op_type, ((const struct operator_row *)row)->op_type);
}

static const struct operator_row *find_row(const og_node *node)
{
    const char *domain = og_node_domain(node), *op_type = og_node_op_type(node);
    if (ogi_is_default_domain(domain))
        return bsearch(op_type, STANDARD, COUNT_OF(STANDARD), sizeof *STANDARD, compare_op_type);
    if (strcmp(domain, "com.microsoft") == 0)
        return bsearch(op_type, MICROSOFT, COUNT_OF(MICROSOFT), sizeof *MICROSOFT, compare_op_type);
    if (strcmp(domain, "ai.onnx.ml") == 0)
        return bsearch(op_type, LEARNING, COUNT_OF(LEARNING), sizeof *LEARNING, compare_op_type);
    return NULL;
}

ogi_batch_rule *ogi_batch_find_rule(const struct ogi_batch *batch)
{
    const struct operator_row *row = find_row(batch->node);
    if (row)
        return row->rule;
    return ogi_node_has_trait(batch->node, OGI_ELEMENTWISE)  ? elementwise
           : ogi_node_has_trait(batch->node, OGI_BROADCASTS) ? broadcast
                                                             : NULL;
}
