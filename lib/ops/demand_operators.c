/* The shapes that each operator demands of its inputs, in the spelling of demand.h. */
#include "ops/demand.h"

/* R is the rank of input 0. The lists are in strcmp() order. */
struct demands {
    const char *op_type;
    int since; /* older versions are not judged */
    const char *shapes;
    ogi_demand_fn *more; /* runs first; may be NULL */
};

static const struct demands standard[] = {
    {"AffineGrid", 0, "_23|_34,4|5", NULL},
    {"Attention", 0, "B__|B__E,BL_|BHLE,BL_|BHLF,,BHPE,BHPF,B", ogi_demand_attention},
    {"AveragePool", 0, "", ogi_demand_window},
    {"BatchNormalization", 9, "_C*|_,C,C,C,C", ogi_demand_batch_normalization},
    {"BitCast", 0, "", ogi_demand_bit_cast},
    {"BlackmanWindow", 0, "!", NULL},
    {"CausalConvWithState", 0, "BC_,C1_,C,BCS", ogi_demand_causal_conv},
    {"CenterCropPad", 0, ",_", NULL},
    {"Clip", 11, ",!,!", NULL},
    {"Col2Im", 0, "___,S,S", ogi_demand_col2im},
    {"Compress", 0, "_*,_", NULL},
    {"Constant", 0, "", ogi_demand_constant},
    {"ConstantOfShape", 0, "_", ogi_demand_constant_of_shape},
    {"Conv", 0, "___*,M*,M", ogi_demand_window},
    {"ConvInteger", 0, "___*,M*,!,!|M", ogi_demand_window},
    {"ConvTranspose", 0, "___*,,M", ogi_demand_conv_transpose},
    {"CumProd", 0, "_*,!", NULL},
    {"CumSum", 0, "_*,!", NULL},
    {"DFT", 0, "*_1|*_2,!,!", NULL},
    {"DeformConv", 0, "B__*,M*,,M", ogi_demand_deform_conv},
    {"DepthToSpace", 0, "", ogi_demand_depth_to_space},
    {"DequantizeLinear", 0, "", ogi_demand_quantization},
    {"DequantizePacked", 0, "_", NULL},
    {"Det", 0, "*MM", NULL},
    {"Dropout", 12, ",.,.", NULL},
    {"Einsum", 0, "", ogi_demand_einsum},
    {"Expand", 0, ",.|_", NULL},
    {"EyeLike", 0, "__", NULL},
    {"Flatten", 0, "", ogi_demand_flatten},
    {"GRU", 0, "", ogi_demand_recurrent},
    {"Gather", 0, "_*", ogi_demand_gather},
    {"GatherElements", 0, "", ogi_demand_gather_elements},
    {"GatherND", 0, "_*,_*", NULL},
    {"GeGLU", 0, "", ogi_demand_same_shapes},
    {"Gemm", 7, "", ogi_demand_gemm},
    {"GridSample", 0, "", ogi_demand_grid_sample},
    {"GroupNormalization", 21, "_C*,C,C", ogi_demand_group_normalization},
    {"GroupedMatMul", 0, "", ogi_demand_grouped_matmul},
    {"HammingWindow", 0, "!", NULL},
    {"HannWindow", 0, "!", NULL},
    {"Hardmax", 11, "", ogi_demand_axis},
    {"If", 0, "!", NULL},
    {"ImageDecoder", 0, "_", NULL},
    {"InstanceNormalization", 0, "_C*,C,C", NULL},
    {"LSTM", 0, "", ogi_demand_recurrent},
    {"LayerNormalization", 17, "", ogi_demand_layer_normalization},
    {"LinearAttention", 0, "BT_,BT_,BT_,BHKV,BT_,BT1|BTH", ogi_demand_linear_attention},
    {"LogCumSumExp", 0, "", ogi_demand_axis},
    {"LogSoftmax", 11, "", ogi_demand_axis},
    {"Loop", 0, "!,!", NULL},
    {"LpNormalization", 0, "", ogi_demand_axis},
    {"LpPool", 2, "", ogi_demand_window},
    {"MatMulInteger", 0, "*M_|_,*N,!|M|*M1,!|N|*1N", NULL},
    {"MaxPool", 0, "", ogi_demand_window},
    {"MaxRoiPool", 0, "____,_5", NULL},
    {"MaxUnpool", 0, ",,R", ogi_demand_unpool},
    {"MelWeightMatrix", 0, "!,!,!,!,!", NULL},
    {"Multinomial", 0, "__", NULL},
    {"NegativeLogLikelihoodLoss", 0, "_C*,,C", ogi_demand_loss},
    {"NonMaxSuppression", 0, "BN4,B_N,!,!,!", NULL},
    {"OneHot", 0, ",!,2", NULL},
    {"Optional", 0, "", ogi_demand_optional},
    {"PRelu", 7, "", ogi_demand_prelu},
    {"Pack", 0, "_*", ogi_demand_packing},
    {"Pad", 11, ",P|1P,!,_", ogi_demand_pad},
    {"QLinearConv", 0, "___*,!,!,M*,!|M,!|M,!,!,M", ogi_demand_window},
    {"QLinearMatMul", 0, "*M_|_,!|M|*M1,!|M|*M1,*N,!|N|*1N,!|N|*1N,!|M|*M1|N|*1N,!|M|*M1|N|*1N",
     NULL},
    {"QuantizeLinear", 0, "", ogi_demand_quantization},
    {"RMSNormalization", 0, "", ogi_demand_layer_normalization},
    {"RNN", 0, "", ogi_demand_recurrent},
    {"Range", 0, "!,!,!", NULL},
    {"ReduceL1", 0, ",.|_", NULL},
    {"ReduceL2", 0, ",.|_", NULL},
    {"ReduceLogSum", 0, ",.|_", NULL},
    {"ReduceLogSumExp", 0, ",.|_", NULL},
    {"ReduceMax", 0, ",.|_", NULL},
    {"ReduceMean", 0, ",.|_", NULL},
    {"ReduceMin", 0, ",.|_", NULL},
    {"ReduceProd", 0, ",.|_", NULL},
    {"ReduceSum", 0, ",.|_", NULL},
    {"ReduceSumSquare", 0, ",.|_", NULL},
    {"Reshape", 5, ",_", ogi_demand_reshape},
    {"Resize", 0, "", ogi_demand_resize},
    {"ReverseSequence", 0, "__*,B", ogi_demand_reverse_sequence},
    {"RoiAlign", 0, "____,N4,N", NULL},
    {"RotaryEmbedding", 0, "___|____,_E|__E,_E|__E,__", ogi_demand_rotary_embedding},
    {"STFT", 0, "__|__1|__2,!,_,!", NULL},
    {"Scatter", 0, "", ogi_demand_scatter_elements},
    {"ScatterElements", 0, "", ogi_demand_scatter_elements},
    {"ScatterND", 0, "_*,_*", ogi_demand_scatter_nd},
    {"SequenceAt", 0, ",!", NULL},
    {"SequenceErase", 0, ",!", NULL},
    {"SequenceInsert", 0, ",,!", ogi_demand_sequence_insert},
    {"SimplifiedLayerNormalization", 0, "", ogi_demand_layer_normalization},
    {"Slice", 10, ",N,N,N,N", ogi_demand_slice},
    {"Softmax", 11, "", ogi_demand_axis},
    {"SoftmaxCrossEntropyLoss", 0, "_C*,,C", ogi_demand_loss},
    {"SpaceToDepth", 0, "", ogi_demand_space_to_depth},
    {"Split", 13, ",N", ogi_demand_split},
    {"SplitToSequence", 0, ",.|_", NULL},
    {"Squeeze", 13, ",.|_", NULL},
    {"StringNormalizer", 0, "_|1_", NULL},
    {"SwiGLU", 0, "", ogi_demand_same_shapes},
    {"TensorScatter", 0, "B_*,,B", ogi_demand_tensor_scatter},
    {"TfIdfVectorizer", 0, "_|__", NULL},
    {"Tile", 6, ",R", NULL},
    {"TopK", 10, ",1", ogi_demand_top_k},
    {"Trilu", 0, "*__,!", NULL},
    {"Unpack", 0, "_*,.", ogi_demand_packing},
    {"Unsqueeze", 13, ",.|_", NULL},
    {"Upsample", 9, ",R", NULL},
};

/* ai.onnx.ml and the previews, which share no name. */
static const struct demands further[] = {
    {"Adagrad", 0, "!,!", ogi_demand_optimizer},
    {"Adam", 0, "!,!", ogi_demand_optimizer},
    {"FlexAttention", 0, "B__E,BHLE,BHL_", ogi_demand_flex_attention},
    {"LabelEncoder", 2, "", ogi_demand_label_encoder},
    {"LinearClassifier", 0, "F|_F", ogi_demand_linear_model},
    {"LinearRegressor", 0, "F|_F", ogi_demand_linear_model},
    {"Momentum", 0, "!,!", ogi_demand_optimizer},
    {"Normalizer", 0, "_|__", NULL},
    {"SVMClassifier", 0, "_|__", NULL},
    {"SVMRegressor", 0, "_|__", NULL},
    {"Scaler", 0, "F|_F*", ogi_demand_scaler},
    {"TreeEnsemble", 0, "__", ogi_demand_tree_nodes},
    {"TreeEnsembleClassifier", 0, "_|__", ogi_demand_tree_nodes},
    {"TreeEnsembleRegressor", 0, "_|__", ogi_demand_tree_nodes},
    {"ZipMap", 0, "_|__", NULL},
};

static const struct demands microsoft[] = {
    {"Attention", 0, "__I,IO,O", NULL},
    {"BiasAdd", 0, "BLC,C,BLC", NULL},
    {"BiasGelu", 0, "*C,C", NULL},
    {"BiasSplitGelu", 0, "*C,C", NULL},
    {"DynamicQuantizeMatMul", 0, ",*N,!|N|*1N,!|N|*1N,N", NULL},
    {"EmbedLayerNormalization", 0, "BL,BL,_H,_H,_H,H,H", NULL},
    {"FastGelu", 0, "*C,C", NULL},
    {"FusedConv", 0, "___*,M*,M", ogi_demand_window},
    {"FusedGemm", 0, "", ogi_demand_gemm},
    {"MatMulIntegerToFloat", 0, ",*N,,,,!|N|*1N,N", NULL},
    {"MatMulNBits", 0, "*K,,,,,N", ogi_demand_packed_matmul},
    {"QAttention", 0, "__I,IO,O,!,!|O,,!,!|O", NULL},
    {"QGemm", 0, "__,!,!,__,!|N,!|N,,!,!", ogi_demand_quantized_gemm},
    {"QLinearAdd", 0, ",!,!,,!,!,!,!", NULL},
    {"QLinearAveragePool", 0, ",!,!,!,!", NULL},
    {"QLinearGlobalAveragePool", 0, ",!,!,!,!", NULL},
    {"QLinearLeakyRelu", 0, ",!,!,!,!", NULL},
    {"QLinearMul", 0, ",!,!,,!,!,!,!", NULL},
    {"QLinearSigmoid", 0, ",!,!,!,!", NULL},
    {"QLinearSoftmax", 0, ",!,!,!,!", NULL},
    {"QLinearWhere", 0, ",,!,!,,!,!,!,!", NULL},
    {"SkipLayerNormalization", 0, "*H,*H,H,H,H", NULL},
    {"SkipSimplifiedLayerNormalization", 0, "*H,*H,H,H", NULL},
};

static int compare_name(const void *name, const void *row)
{
    return strcmp(name, ((const struct demands *)row)->op_type);
}

static const struct demands *demands_of(const og_schema *schema)
{
    const char *domain = ogi_schema_domain(schema), *name = ogi_schema_name(schema);
    if (!*domain)
        return bsearch(name, standard, COUNT_OF(standard), sizeof *standard, compare_name);
    if (og_schema_is_standard(schema))
        return bsearch(name, further, COUNT_OF(further), sizeof *further, compare_name);
    return bsearch(name, microsoft, COUNT_OF(microsoft), sizeof *microsoft, compare_name);
}

void ogi_demand_operands(struct ogi_inference *call, const og_schema *schema)
{
    const struct demands *demands = demands_of(schema);
    if (!demands || schema->since < demands->since)
        return;
    struct ogi_letters letters;
    for (size_t i = 0; i < COUNT_OF(letters.sizes); i++)
        letters.sizes[i] = ogi_dim_unknown();
    if (ogi_input(call, 0)->rank >= 0)
        OGI_LETTER(&letters, 'R') = ogi_dim_of(ogi_input(call, 0)->rank);
    if (demands->more)
        demands->more(call, &letters);
    ogi_demand_shapes(call, demands->shapes, &letters);
}
