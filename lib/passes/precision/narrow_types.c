/*
 * Each node is narrowed alone, with a Cast on every port. A neighbour that is narrowed later reads
 * from before those, so they remain only at the borders of a region.
 */
#include "passes/precision/narrow.h"

#include <stdio.h>

enum {
    INTS = 1,
    FLOATS = 2,
    BOTH = INTS | FLOATS
};

#define PORT(index) (1U << (index))
#define FIRST(count) (PORT(count) - 1)
#define EVERY UINT32_MAX

/* Ports that share one type, which the operator allows in 32 bits wherever it does in 64. */
static const struct port_group {
    unsigned families;
    uint32_t inputs;
    uint32_t outputs;
    const char *const *op_types;
} GROUPS[] = {
    {BOTH, EVERY, PORT(0),
     OP_TYPES("Abs", "Add", "Clip", "Concat", "Div", "Einsum", "Gemm", "MatMul", "Max", "Min",
              "Mod", "Mul", "Neg", "PRelu", "Range", "Relu", "Shrink", "Sign", "Sub")},
    {BOTH, PORT(0), PORT(0),
     OP_TYPES("CenterCropPad", "Col2Im", "Compress", "CumProd", "CumSum", "DepthToSpace", "Expand",
              "Flatten", "Gather", "GatherElements", "GatherND", "GridSample", "Pow", "ReduceL1",
              "ReduceL2", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum",
              "ReduceSumSquare", "Reshape", "Resize", "ReverseSequence", "Slice", "SpaceToDepth",
              "Squeeze", "Tile", "TopK", "Transpose", "Trilu", "Unique", "Unsqueeze", "Upsample")},
    {BOTH, PORT(0), EVERY, OP_TYPES("Split")},
    {BOTH, PORT(0), 0, OP_TYPES("ArgMax", "ArgMin", "NonZero")},
    {BOTH, EVERY, 0, OP_TYPES("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual")},
    {BOTH, PORT(0) | PORT(2), PORT(0), OP_TYPES("Pad", "Scatter", "ScatterElements", "ScatterND")},
    {BOTH, PORT(1) | PORT(2), PORT(0), OP_TYPES("Where")},
    {BOTH, PORT(1), 0, OP_TYPES("Pow")},
    {INTS, EVERY, PORT(0), OP_TYPES("BitwiseAnd", "BitwiseNot", "BitwiseOr", "BitwiseXor")},
    {INTS, FIRST(5) & ~PORT(0), 0, OP_TYPES("Slice")},
    {INTS, PORT(1), 0,
     OP_TYPES("CumProd", "CumSum", "Gather", "GatherElements", "Scatter", "ScatterElements")},
    {FLOATS, EVERY, PORT(0),
     OP_TYPES("Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "AveragePool", "Ceil", "Celu",
              "Conv", "ConvTranspose", "Cos", "Cosh", "DeformConv", "Det", "Elu", "Erf", "Exp",
              "Floor", "Gelu", "GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool",
              "GroupNormalization", "HardSigmoid", "HardSwish", "Hardmax", "InstanceNormalization",
              "LRN", "LayerNormalization", "LeakyRelu", "Log", "LogSoftmax", "LpNormalization",
              "LpPool", "MaxPool", "Mean", "MeanVarianceNormalization", "Mish", "RMSNormalization",
              "Reciprocal", "Round", "Selu", "Sigmoid", "Sin", "Sinh", "Softmax", "Softplus",
              "Softsign", "Sqrt", "Sum", "Swish", "Tan", "Tanh", "ThresholdedRelu")},
    {FLOATS, PORT(0), PORT(0),
     OP_TYPES("DFT", "Dropout", "MaxUnpool", "ReduceLogSum", "ReduceLogSumExp")},
    {FLOATS, PORT(0), 0, OP_TYPES("IsInf", "IsNaN")},
    {FLOATS, PORT(1), 0, OP_TYPES("GridSample")},
    {FLOATS, FIRST(2), PORT(0), OP_TYPES("MaxRoiPool", "RoiAlign")},
    {FLOATS, EVERY, EVERY, OP_TYPES("BatchNormalization")},
    {FLOATS, ~PORT(4), EVERY, OP_TYPES("GRU", "LSTM", "RNN")},
};

static bool has_port(uint32_t ports, size_t index)
{
    return index < 32 ? ports >> index & 1 : ports == EVERY;
}

/* The narrow type, if the group's inputs all have one wide type; else OG_UNDEFINED. */
static og_dtype narrow_type_of(struct ogi_run *run, const og_node *node,
                               const struct port_group *group)
{
    og_dtype wide = OG_UNDEFINED;
    for (size_t i = 0; i < og_node_input_count(node); i++) {
        if (!has_port(group->inputs, i) || !ogi_has_input(node, i))
            continue;
        og_dtype dtype = ogi_facts_input(run->facts, node, i)->dtype;
        if (dtype == OG_UNDEFINED || (wide && dtype != wide))
            return OG_UNDEFINED;
        wide = dtype;
    }
    if (wide == OG_INT64 && group->families & INTS)
        return OG_INT32;
    return wide == OG_DOUBLE && group->families & FLOATS ? OG_FLOAT : OG_UNDEFINED;
}

static og_status narrow_group(struct ogi_run *run, og_node *node, const struct port_group *group,
                              og_dtype dtype)
{
    og_dtype wide = dtype == OG_INT32 ? OG_INT64 : OG_DOUBLE;
    char slot[24];
    TRY(ogi_rewrite_begin(run, node));
    for (size_t i = 0; i < og_node_input_count(node); i++) {
        (void)snprintf(slot, sizeof slot, "%zu", i);
        if (has_port(group->inputs, i) && ogi_has_input(node, i))
            ogi_narrow_input(run, node, i, dtype, slot);
    }
    for (size_t i = 0; i < og_node_output_count(node); i++) {
        (void)snprintf(slot, sizeof slot, "%zu", i);
        if (has_port(group->outputs, i) && ogi_is_used(run->graph, og_node_output(node, i)))
            ogi_cast_output(run, node, i, wide, slot);
    }
    return ogi_rewrite_commit(run, "%s went from %s to %s", og_node_op_type(node),
                              og_dtype_name(wide), og_dtype_name(dtype));
}

/* It has no typed input, so it is narrowed for the sake of a reader that now casts its result. */
static og_status narrow_fill(struct ogi_run *run, og_node *cast)
{
    og_node *fill = ogi_sole_producer(cast, 0, "ConstantOfShape");
    og_tensor *value = og_attr_tensor(og_node_get_attr(fill, "value"), 0);
    og_dtype wide = og_tensor_dtype(value);
    og_dtype dtype = wide == OG_INT64 ? OG_INT32 : wide == OG_DOUBLE ? OG_FLOAT : OG_UNDEFINED;
    if (!dtype || og_node_get_int(cast, "to", 0) != dtype || og_tensor_count(value) != 1)
        return OG_OK;
    struct ogi_array array = {0};
    TRY(ogi_rewrite_begin(run, fill));
    ogi_rewrite_touch(run, cast);
    ogi_rewrite_check(run, ogi_narrow_tensor(&array, value, dtype));
    if (array.payload)
        ogi_array_store(&array, value);
    ogi_array_release(&array);
    og_graph_bypass_node(run->graph, cast, 0);
    return ogi_rewrite_commit(run, "ConstantOfShape went from %s to %s", og_dtype_name(wide),
                              og_dtype_name(dtype));
}

static og_status visit(struct ogi_run *run, og_node *node)
{
    if (og_node_is(node, "Cast"))
        return narrow_fill(run, node);
    for (const struct port_group *group = GROUPS; group < GROUPS + COUNT_OF(GROUPS); group++) {
        og_dtype dtype = narrow_type_of(run, node, group);
        if (dtype && !ogi_is_unused(node) && ogi_node_is_one_of(node, group->op_types))
            TRY(narrow_group(run, node, group, dtype));
    }
    return OG_OK;
}

const struct og_pass ogi_pass_narrow_types = {
    .name = "narrow-types",
    .summary = "Compute in int32 and float instead of int64 and double, keeping the interface",
    .flags = OG_PASS_CHANGES_RESULTS,
    .visit_node = visit,
};
