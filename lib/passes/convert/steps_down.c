/*
 * What lowering an operator takes besides what its schemas say. What these refuse, and what needs
 * several nodes, may yet find a rule in remedies.c.
 */
#include "passes/convert/step.h"

#include "ir/attr.h"
#include "ir/dtype.h"

#include <math.h>

static void refuse_feature(struct ogi_opset_step *step, int64_t opset, const char *feature)
{
    ogi_refuse(step->run, opset, "%s %s; that needs opset %d", og_node_op_type(step->node), feature,
               (int)opset);
}

/* Types and quantization */

/* These two matter only for 8-bit floats, which the check of types will refuse. */
static void drop_saturate(struct ogi_opset_step *step)
{
    ogi_step_drop(step, "saturate");
}

static void drop_round_mode(struct ogi_opset_step *step)
{
    ogi_step_drop(step, "round_mode");
}

static void drop_stash_type(struct ogi_opset_step *step)
{
    ogi_step_drop(step, "stash_type");
}

static void constant_12(struct ogi_opset_step *step)
{
    og_node *node = step->node;
    if (og_node_get_attr(node, "value") || og_node_get_attr(node, "sparse_value"))
        return;
    const og_attr *attr = og_node_attr(node, 0);
    const og_tensor *tensor = og_graph_get_constant(step->run->graph, og_node_output(node, 0));
    if (!attr || !tensor)
        return;
    og_tensor_assign(og_attr_tensor(og_node_add_attr(node, "value", OG_ATTR_TENSOR), 0), tensor);
    ogi_step_drop(step, og_attr_name(attr));
}

static void quantization_23(struct ogi_opset_step *step)
{
    const char *name = og_node_is(step->node, "QuantizeLinear") ? "precision" : "output_dtype";
    if (ogi_step_integer(step, name, 0) == ogi_step_input(step, 1)->dtype)
        ogi_step_drop(step, name);
}

/* Only the zero point can say what type the result has. */
static void quantize_21(struct ogi_opset_step *step)
{
    struct ogi_run *run = step->run;
    og_dtype dtype = (og_dtype)ogi_step_integer(step, "output_dtype", 0);
    ogi_step_drop(step, "output_dtype");
    if (!dtype || dtype == OG_UINT8 || ogi_has_input(step->node, 2))
        return;
    const char *shape = ogi_build(run, "shape", "Shape", ARGS(VALUE(og_node_input(step->node, 1))));
    const char *zero = ogi_build_constant(run, "zero", &INTEGER(NULL, 0), dtype);
    ogi_step_set_input(step, 2,
                       ogi_build(run, "zero_point", "Expand", ARGS(VALUE(zero), VALUE(shape))));
}

static void quantization_13(struct ogi_opset_step *step)
{
    const struct ogi_fact *scale = ogi_step_input(step, 1);
    if (scale->rank != 0 && !(scale->rank == 1 && ogi_dim_is(scale->dims[0], 1)))
        refuse_feature(step, 13, "has more than one scale");
    ogi_step_drop(step, "axis");
}

static void mod_28(struct ogi_opset_step *step)
{
    if (!ogi_step_integer(step, "fmod", 0) && !ogi_dtype_is_integer(ogi_step_input(step, 0)->dtype))
        refuse_feature(step, 28, "of floats takes the sign of the divisor");
}

/* Its bounds were floats until opset 11, and ONNX Runtime has no kernel for it until 12. */
static void clip_12(struct ogi_opset_step *step)
{
    if (ogi_step_input(step, 0)->dtype == OG_DOUBLE)
        refuse_feature(step, 12, "takes doubles");
}

/* A lower bound above the upper one came to mean the upper one. Before, it was an error. */
static void clip_11(struct ogi_opset_step *step)
{
    og_operand low = ogi_step_operand(step, "min"), high = ogi_step_operand(step, "max");
    if (low.reals && high.reals && ogi_operand_count(&low) && ogi_operand_count(&high) &&
        *low.reals > *high.reals)
        ogi_step_set(step, REAL("min", *high.reals));
}

/* Shapes and axes */

static void reshape_14(struct ogi_opset_step *step)
{
    bool allows_zero = ogi_step_integer(step, "allowzero", 0) != 0;
    ogi_step_drop(step, "allowzero");
    const struct ogi_fact *input = ogi_step_input(step, 0);
    bool may_be_empty = input->rank < 0, is_empty = false;
    for (int axis = 0; axis < input->rank; axis++) {
        may_be_empty |= ogi_dim_lowest(input->dims[axis]) < 1;
        is_empty |= ogi_dim_is(input->dims[axis], 0);
    }
    if (!allows_zero || !may_be_empty)
        return;
    size_t count = 0;
    const ogi_dim *sizes = ogi_fact_elements(step->run->facts, ogi_step_input(step, 1), &count);
    bool is_sure = sizes != NULL;
    for (size_t i = 0; sizes && i < count; i++) {
        if ((int)i < input->rank && ogi_dim_equal(sizes[i], input->dims[i]))
            continue;
        if (ogi_dim_is(sizes[i], 0))
            refuse_feature(step, 14, "makes an axis of length 0");
        is_sure &= ogi_dim_is_number(sizes[i]) || ogi_dim_lowest(sizes[i]) > 0;
    }
    if (!is_sure && is_empty)
        refuse_feature(step, 14, "gives an empty tensor a shape that is not known");
    if (!is_sure)
        step->assumption = "no size that a Reshape is given is 0, which before opset 14 stands "
                           "for the size of its input";
}

static void shape_15(struct ogi_opset_step *step)
{
    int rank = ogi_step_input(step, 0)->rank;
    if (rank >= 0 && ogi_step_integer(step, "end", 0) >= rank)
        ogi_step_drop(step, "end");
}

static void reduce_with_axes(struct ogi_opset_step *step)
{
    og_operand axes = ogi_step_operand(step, "axes");
    if (axes.ints && ogi_operand_count(&axes))
        ogi_step_drop(step, "noop_with_empty_axes");
}

static void reduce_18(struct ogi_opset_step *step)
{
    if (!og_node_is(step->node, "ReduceSum"))
        reduce_with_axes(step);
}

/* The parts had to be equal, unless their sizes were given. */
static void split_18(struct ogi_opset_step *step)
{
    struct ogi_run *run = step->run;
    const struct ogi_fact *input = ogi_step_input(step, 0);
    int64_t axis = ogi_step_integer(step, "axis", 0);
    size_t count = og_node_output_count(step->node);
    ogi_step_drop(step, "num_outputs");
    if (ogi_has_input(step->node, 1) || count < 2)
        return;
    bool has_axis = input->rank > 0 && ogi_normalize_axes(&axis, 1, input->rank);
    ogi_dim length = has_axis ? input->dims[axis] : ogi_dim_unknown();
    ogi_dim parts = ogi_dim_of((int64_t)count), part = ogi_dim_divide(run->algebra, length, parts);
    if (ogi_dim_equal(ogi_dim_multiply(run->algebra, part, parts), length))
        return;
    if (!ogi_dim_is_number(length)) {
        refuse_feature(step, 18, "may make parts of unequal size");
        return;
    }
    int64_t *sizes = ogi_arena_array(&run->scratch, count, sizeof *sizes), left = length.number;
    ogi_rewrite_check(run, sizes ? OG_OK : OG_ERROR_MEMORY);
    for (size_t i = 0; sizes && i < count; left -= sizes[i++])
        sizes[i] = left <= part.number ? left : part.number + 1;
    ogi_step_set(step, INTS("split", sizes, count));
}

/* It spanned all axes from `axis` on, so the one that it spans now has to be the last. */
static void softmax_13(struct ogi_opset_step *step)
{
    const struct ogi_fact *input = ogi_step_input(step, 0);
    int64_t axis = ogi_step_integer(step, "axis", -1);
    if (axis == -1 || ogi_only_long_axis(input, axis) == (axis < 0 ? axis + input->rank : axis))
        return;
    if (input->rank < 0 || !ogi_normalize_axes(&axis, 1, input->rank)) {
        refuse_feature(step, 13, "spans an inner axis of a value of unknown rank");
        return;
    }
    int64_t perm[OGI_MAX_RANK], last = input->rank - 1;
    for (int64_t i = 0; i <= last; i++)
        perm[i] = i == axis ? last : i == last ? axis : i;
    og_operand swap = INTS("perm", perm, (size_t)input->rank);
    const char *output = og_node_output(step->node, 0);
    ogi_step_set_input(
        step, 0,
        ogi_build(step->run, "swap", "Transpose", ARGS(VALUE(og_node_input(step->node, 0)), swap)));
    ogi_step_set(step, INTEGER("axis", last));
    const char *swapped = ogi_step_divert(step, 0);
    ogi_step_rejoin(
        step, ogi_build(step->run, "swap_back", "Transpose", ARGS(VALUE(swapped), swap)), output);
}

static const struct ogi_fact *branch_output(const struct ogi_opset_step *step, const char *name,
                                            size_t index)
{
    og_graph *branch = og_attr_graph(og_node_get_attr(step->node, name), 0);
    const char *value = og_type_name(og_graph_declaration(branch, OG_OUTPUT, index));
    return value ? ogi_facts_get(step->run->facts, branch, value) : ogi_step_input(step, SIZE_MAX);
}

/* Both branches had to give the same shapes. */
static void if_11(struct ogi_opset_step *step)
{
    for (size_t i = 0; i < og_node_output_count(step->node); i++) {
        const struct ogi_fact *one = branch_output(step, "then_branch", i);
        const struct ogi_fact *other = branch_output(step, "else_branch", i);
        bool are_alike = one->rank >= 0 && one->rank == other->rank;
        for (int axis = 0; are_alike && axis < one->rank; axis++)
            are_alike = ogi_dim_equal(one->dims[axis], other->dims[axis]);
        if (!are_alike)
            refuse_feature(step, 11, "has branches whose shapes may differ");
    }
}

static void gemm_29(struct ogi_opset_step *step)
{
    if (ogi_step_input(step, 0)->rank != 2)
        refuse_feature(step, 29, "takes what may be no matrix");
}

static void attention_24(struct ogi_opset_step *step)
{
    struct ogi_run *run = step->run;
    const struct ogi_fact *keys = ogi_step_input(step, 1), *mask = ogi_step_input(step, 3);
    const struct ogi_fact *past = ogi_step_input(step, 4);
    if (mask->rank < 1 || keys->rank < 3)
        return;
    ogi_dim length = keys->dims[keys->rank - 2];
    if (ogi_has_input(step->node, 4))
        length =
            past->rank == 4 ? ogi_dim_add(run->algebra, length, past->dims[2]) : ogi_dim_unknown();
    if (ogi_dim_differ(run->algebra, mask->dims[mask->rank - 1], length))
        refuse_feature(step, 24, "has a mask that is shorter than its keys");
}

/* Indexing */

static void scatter_29(struct ogi_opset_step *step)
{
    if (ogi_step_says(step, "reduction", "mean"))
        refuse_feature(step, 29, "takes the mean of its updates");
}

static void scatter_18(struct ogi_opset_step *step)
{
    if (ogi_step_says(step, "reduction", "max") || ogi_step_says(step, "reduction", "min"))
        refuse_feature(step, 18, "takes an extreme of its updates");
}

static void scatter_elements_11(struct ogi_opset_step *step)
{
    if (!ogi_step_says(step, "reduction", "none"))
        refuse_feature(step, 16, "reduces its updates");
    ogi_step_drop(step, "reduction");
    ogi_step_rename(step, "Scatter");
}

/* Negative indices came with opset 11. Runtimes took them before, but a compiler may not. */
static void gather_11(struct ogi_opset_step *step)
{
    const struct ogi_fact *input = ogi_step_input(step, 0);
    int64_t axis = ogi_step_integer(step, "axis", 0);
    struct ogi_ints indices;
    int rank = ogi_step_input(step, 1)->rank;
    if (input->rank < 1 || !ogi_normalize_axes(&axis, 1, input->rank) || rank < 0 || rank > 1 ||
        !ogi_dim_is_number(input->dims[axis]) ||
        !ogi_get_ints(step->run, step->node, NULL, 1, &indices))
        return;
    bool has_negative = false;
    for (size_t i = 0; i < indices.count; i++) {
        has_negative |= indices.at[i] < 0;
        indices.at[i] += indices.at[i] < 0 ? input->dims[axis].number : 0;
    }
    if (has_negative)
        ogi_step_set(step, rank ? INTS("indices", indices.at, indices.count)
                                : INTEGER("indices", indices.at[0]));
}

static void slice_11(struct ogi_opset_step *step)
{
    struct ogi_ints axes;
    bool has_negative = false;
    if (step->to < 10 || !ogi_get_ints(step->run, step->node, NULL, 3, &axes))
        return;
    for (size_t i = 0; i < axes.count; i++)
        has_negative |= axes.at[i] < 0;
    if (has_negative && ogi_normalize_axes(axes.at, axes.count, ogi_step_input(step, 0)->rank))
        ogi_step_set(step, INTS("axes", axes.at, axes.count));
    else if (has_negative)
        refuse_feature(step, 11, "counts an axis from the back of a value of unknown rank");
}

static void top_k_11(struct ogi_opset_step *step)
{
    ogi_step_drop(step, "sorted");
}

/* Training */

static void batch_normalization_14(struct ogi_opset_step *step)
{
    if (ogi_step_integer(step, "training_mode", 0))
        refuse_feature(step, 14, "is in training mode");
}

static void dropout_12(struct ogi_opset_step *step)
{
    if (ogi_step_integer(step, "training_mode", 1))
        refuse_feature(step, 12, "may be in training mode");
    else if (!ogi_only_first_output_used(step->node))
        refuse_feature(step, 12, "has a mask that is sure to be true");
    ogi_step_drop(step, "training_mode");
    ogi_step_drop(step, "seed");
    if (ogi_step_operand(step, "ratio").value)
        ogi_step_drop(step, "ratio");
}

static void dropout_10(struct ogi_opset_step *step)
{
    if (!ogi_only_first_output_used(step->node))
        refuse_feature(step, 10, "has a mask of bools");
    if (og_node_output_count(step->node) == 2) {
        og_node_remove_output(step->node, 1);
        step->changed = true;
    }
}

/* Windows */

static int64_t item_of(const og_operand *list, size_t index, int64_t fallback)
{
    return list->ints && index < list->count ? list->ints[index] : fallback;
}

/*
 * Get pads with which rounding down makes the windows that rounding up does. `overhangs` is set if
 * a last window is left out for starting in the padding. False if that takes an unknown size.
 */
static bool pads_for_ceiling(struct ogi_opset_step *step, int64_t *pads, size_t rank,
                             bool *overhangs)
{
    const struct ogi_fact *input = ogi_step_input(step, 0);
    og_operand kernel = ogi_step_literal(step, "kernel_shape"),
               old = ogi_step_literal(step, "pads");
    og_operand strides = ogi_step_literal(step, "strides");
    og_operand dilations = ogi_step_literal(step, "dilations");
    for (size_t i = 0; i < rank; i++) {
        int64_t sizes[] = {item_of(&kernel, i, 1), item_of(&dilations, i, 1),
                           item_of(&strides, i, 1), item_of(&old, i, 0),
                           item_of(&old, rank + i, 0)};
        for (size_t k = 0; k < COUNT_OF(sizes); k++)
            if (sizes[k] < (k < 3) || sizes[k] > INT32_MAX)
                return false;
        int64_t window = (sizes[0] - 1) * sizes[1] + 1, stride = sizes[2];
        pads[i] = sizes[3];
        pads[rank + i] = sizes[4];
        if (stride == 1)
            continue;
        if (!ogi_dim_is_number(input->dims[i + 2]) || !ogi_dim_is_modest(input->dims[i + 2])) {
            /* This suits any length, unless a window can start in the padding. */
            pads[rank + i] += stride - 1;
            if (pads[rank + i] >= sizes[0])
                return false;
            continue;
        }
        int64_t end = pads[i] + input->dims[i + 2].number;
        int64_t last = (end + pads[rank + i] - window + stride - 1) / stride * stride;
        *overhangs |= last >= end;
        if (last < end && last + window - end > pads[rank + i])
            pads[rank + i] = last + window - end;
    }
    return true;
}

/* `is_needed`: the version has no ceil_mode at all, rather than one that counts differently. */
static void round_down(struct ogi_opset_step *step, bool is_needed)
{
    int rank = ogi_step_input(step, 0)->rank - 2;
    int64_t pads[2 * OGI_MAX_RANK];
    bool overhangs = false;
    if (!ogi_step_integer(step, "ceil_mode", 0) || !ogi_step_says(step, "auto_pad", "NOTSET"))
        return;
    if (rank < 1 || !pads_for_ceiling(step, pads, (size_t)rank, &overhangs)) {
        if (is_needed)
            refuse_feature(step, 10, "has a ceil_mode, and axes whose lengths are not known");
        step->assumption = "the runtime leaves out a pooling window that starts in the padding, "
                           "which only opset 22 demands";
        return;
    }
    if (!is_needed && !overhangs)
        return;
    og_operand old = ogi_step_literal(step, "pads"), list = INTS("pads", pads, 2 * (size_t)rank);
    if (ogi_step_integer(step, "count_include_pad", 0) && !ogi_operand_equals(&list, &old)) {
        if (!ogi_operand_equals(&old, &INTEGER(NULL, 0)))
            refuse_feature(step, is_needed ? 10 : 22, "counts only a part of its padding");
        ogi_step_drop(step, "count_include_pad");
    }
    ogi_step_drop(step, "ceil_mode");
    ogi_step_set(step, list);
}

static void pool_22(struct ogi_opset_step *step)
{
    if (ogi_schema_attr(step->old, "ceil_mode"))
        round_down(step, false);
}

static void lack_ceil_mode(struct ogi_opset_step *step)
{
    round_down(step, true);
}

static void pad_19(struct ogi_opset_step *step)
{
    if (ogi_step_says(step, "mode", "wrap"))
        refuse_feature(step, 19, "wraps around");
}

static void grid_sample_20(struct ogi_opset_step *step)
{
    if (ogi_step_input(step, 0)->rank != 4)
        refuse_feature(step, 20, "samples what may be no image");
    if (ogi_step_says(step, "mode", "linear"))
        ogi_step_drop(step, "mode");
    else if (ogi_step_says(step, "mode", "cubic"))
        ogi_step_set(step, STRING("mode", "bicubic"));
}

/* Resizing */

static const char TRANSFORMATION[] = "coordinate_transformation_mode";

/* The scales, if they are known or give just the sizes that it asks for. */
static size_t get_scales(struct ogi_opset_step *step, double scales[OGI_MAX_RANK])
{
    const struct ogi_fact *input = ogi_step_input(step, 0);
    const struct ogi_fact *output = ogi_facts_output(step->run->facts, step->node, 0);
    og_operand given = ogi_step_operand(step, "scales");
    if (given.reals && given.count && given.count <= OGI_MAX_RANK) {
        memcpy(scales, given.reals, given.count * sizeof *scales);
        return given.count;
    }
    if (input->rank < 0 || output->rank != input->rank ||
        !ogi_step_says(step, "keep_aspect_ratio_policy", "stretch"))
        return 0;
    for (int axis = 0; axis < input->rank; axis++) {
        ogi_dim before = input->dims[axis], after = output->dims[axis];
        bool are_numbers = ogi_dim_is_number(before) && ogi_dim_is_number(after) && before.number;
        float scale = are_numbers ? (float)after.number / (float)before.number : 1;
        if (are_numbers ? floorf(scale * (float)before.number) != (float)after.number ||
                              floor((double)scale * (double)before.number) != (double)after.number
                        : !ogi_dim_equal(before, after))
            return 0;
        scales[axis] = scale;
    }
    return (size_t)input->rank;
}

struct scaling {
    bool grows;    /* no axis shrinks */
    bool is_whole; /* every scale is a whole number */
};

static struct scaling get_scaling(struct ogi_opset_step *step)
{
    double scales[OGI_MAX_RANK];
    size_t count = get_scales(step, scales);
    struct scaling scaling = {count > 0, count > 0};
    for (size_t i = 0; i < count; i++) {
        scaling.grows &= scales[i] >= 1;
        scaling.is_whole &= scales[i] == floor(scales[i]);
    }
    return scaling;
}

/* The two modes differ only where a scale gives a length that must be rounded. */
static void resize_19(struct ogi_opset_step *step)
{
    if (!ogi_step_says(step, TRANSFORMATION, "half_pixel_symmetric"))
        return;
    bool has_sizes =
        ogi_has_input(step->node, 3) && ogi_step_says(step, "keep_aspect_ratio_policy", "stretch");
    if (!has_sizes && !get_scaling(step).is_whole)
        refuse_feature(step, 19, "samples by half_pixel_symmetric");
    ogi_step_set(step, STRING(TRANSFORMATION, "half_pixel"));
}

static void resize_18(struct ogi_opset_step *step)
{
    if (!ogi_has_input(step->node, 3))
        ogi_step_drop(step, "keep_aspect_ratio_policy");
}

static void resize_11(struct ogi_opset_step *step)
{
    struct scaling scaling = get_scaling(step);
    bool is_asymmetric = ogi_step_says(step, TRANSFORMATION, "asymmetric");
    bool is_centred = ogi_step_says(step, TRANSFORMATION, "half_pixel") ||
                      ogi_step_says(step, TRANSFORMATION, "pytorch_half_pixel");
    bool floors = ogi_step_says(step, "nearest_mode", "floor");
    bool rounds = !floors && !ogi_step_says(step, "nearest_mode", "ceil");
    if (ogi_step_says(step, "mode", "nearest")
            ? !(is_asymmetric && floors && scaling.grows) &&
                  !(is_centred && rounds && scaling.is_whole)
            : !(is_asymmetric && ogi_step_says(step, "mode", "linear")))
        refuse_feature(step, 11, "samples in a way that is newer, or by scales that are not known");
    double scales[OGI_MAX_RANK];
    size_t count = ogi_has_input(step->node, 3) ? get_scales(step, scales) : 0;
    if (count)
        ogi_step_set(step, (og_operand){.name = "scales", .reals = scales, .count = count});
    else if (ogi_has_input(step->node, 3))
        refuse_feature(step, 11, "has sizes that no known scales give");
    const char *const *name = OP_TYPES("roi", "sizes", TRANSFORMATION, "nearest_mode",
                                       "cubic_coeff_a", "exclude_outside", "extrapolation_value");
    for (; *name; name++)
        ogi_step_drop(step, *name);
}

static void resize_10(struct ogi_opset_step *step)
{
    if (!get_scaling(step).grows)
        refuse_feature(step, 10, "may shrink an axis");
    if (ogi_step_integer(step, "antialias", 0) || og_node_get_attr(step->node, "axes"))
        refuse_feature(step, 18, "smooths, or names its axes");
    ogi_step_drop(step, "antialias");
    ogi_step_drop(step, "keep_aspect_ratio_policy");
    ogi_step_rename(step, "Upsample");
}

const struct ogi_change ogi_changes_down[] = {
    {"Attention", 24, attention_24},
    {"BatchNormalization", 14, batch_normalization_14},
    {"Cast*", 24, drop_round_mode},
    {"Cast*", 19, drop_saturate},
    {"Clip", 12, clip_12},
    {"Clip", 11, clip_11},
    {"Constant", 12, constant_12},
    {"DequantizeLinear", 23, quantization_23},
    {"DequantizeLinear", 13, quantization_13},
    {"Dropout", 12, dropout_12},
    {"Dropout", 10, dropout_10},
    {"Gather", 11, gather_11},
    {"Gemm", 29, gemm_29},
    {"GridSample", 20, grid_sample_20},
    {"Hardmax", 13, softmax_13},
    {"If", 11, if_11},
    {"Mod", 28, mod_28},
    {"Pad", 19, pad_19},
    {"*Pool", 22, pool_22},
    {"LpPool", 18, lack_ceil_mode},
    {"AveragePool", 10, lack_ceil_mode},
    {"MaxPool", 10, lack_ceil_mode},
    {"QuantizeLinear", 23, quantization_23},
    {"QuantizeLinear", 21, quantize_21},
    {"QuantizeLinear", 19, drop_saturate},
    {"QuantizeLinear", 13, quantization_13},
    {"Range", 27, drop_stash_type},
    {"Reduce*", 18, reduce_18},
    {"ReduceSum", 13, reduce_with_axes},
    {"Reshape", 14, reshape_14},
    {"Resize", 19, resize_19},
    {"Resize", 18, resize_18},
    {"Resize", 11, resize_11},
    {"Resize", 10, resize_10},
    {"Scatter*", 29, scatter_29},
    {"Scatter*", 18, scatter_18},
    {"ScatterElements", 11, scatter_elements_11},
    {"Shape", 15, shape_15},
    {"Slice", 11, slice_11},
    {"*Softmax", 13, softmax_13},
    {"Split", 18, split_18},
    {"TopK", 11, top_k_11},
    {0},
};
