#include "passes/simplify/conv_affine.h"

#include "weights/scan.h"

#include <math.h>

#define SMALLEST_NORMAL_HALF 0x1p-14

/* A ConvTranspose weight is [group, inputs, outputs, ...] once its first axis is split. */
static og_status scale_weight(const struct ogi_conv_affine *affine, struct ogi_array *weight)
{
    TRY(ogi_array_of_tensor(weight, og_node_constant(affine->conv, 1)));
    const struct ogi_array shape = *weight;
    bool transposed = og_node_is(affine->conv, "ConvTranspose");
    int64_t outputs = shape.dims[transposed], groups = (int64_t)affine->channels / outputs;
    int64_t inputs = transposed ? shape.dims[0] / groups : 1;
    const int64_t dims[] = {groups, inputs, outputs,
                            (int64_t)shape.count / (groups * inputs * outputs)};
    TRY(ogi_array_reshape(weight, weight, dims, COUNT_OF(dims)));

    struct ogi_array scale = {0};
    og_status status = ogi_array_of_doubles(&scale, OG_DOUBLE, (int64_t[]){groups, 1, outputs, 1},
                                            COUNT_OF(dims), affine->scale);
    if (status == OG_OK)
        status = ogi_array_apply(weight, "Mul", weight, &scale);
    ogi_array_release(&scale);
    return status == OG_OK ? ogi_array_reshape(weight, weight, shape.dims, shape.rank) : status;
}

static og_status find_largest(void *context, const void *halves, size_t size)
{
    enum {
        BATCH = 512
    };
    float values[BATCH], *largest = context;
    for (size_t first = 0, total = size / sizeof(uint16_t); first < total; first += BATCH) {
        size_t count = total - first < BATCH ? total - first : BATCH;
        ogi_load_singles(OG_FLOAT16, (const uint16_t *)halves + first, count, values);
        for (size_t i = 0; i < count; i++)
            *largest = fmaxf(*largest, fabsf(values[i]));
    }
    return OG_OK;
}

/* Scaling can take float16 out of its narrow range: to infinity, or every element to nearly 0. */
static og_status check_half_range(const struct ogi_array *weight)
{
    float largest = 0;
    TRY(ogi_scan_unordered(weight->payload, find_largest, &largest));
    return isfinite(largest) && largest >= SMALLEST_NORMAL_HALF ? OG_OK : ogi_no_result();
}

/* The new weight and bias; one that stays as it is gets no payload. */
static og_status derive(struct ogi_run *run, const struct ogi_conv_affine *affine,
                        struct ogi_array *weight, struct ogi_array *bias)
{
    const og_node *conv = affine->conv;
    const og_tensor *old_weight = og_node_constant(conv, 1), *old_bias = og_node_constant(conv, 2);
    double *values = affine->shift + affine->channels;
    if (old_bias)
        TRY(og_tensor_read_doubles(old_bias, 0, values, affine->channels));
    og_dtype dtype = og_tensor_dtype(old_weight);
    double largest = ogi_dtype_largest(dtype);
    bool scales = false, needs_bias = old_bias;
    for (size_t i = 0; i < affine->channels; i++) {
        values[i] = values[i] * affine->scale[i] + affine->shift[i];
        if (!(fabs(values[i]) <= largest) || !isfinite(affine->scale[i]))
            return ogi_no_result();
        scales |= affine->scale[i] != 1;
        needs_bias |= values[i] != 0;
    }

    /* A scaled copy of a weight that others use would make the model grow. */
    og_graph *graph = og_node_graph(conv);
    if (scales && og_tensor_size(old_weight) > run->options.max_growth &&
        !ogi_has_one_user(graph, og_node_input(conv, 1)))
        return ogi_no_result();
    if (scales)
        TRY(scale_weight(affine, weight));
    if (scales && dtype == OG_FLOAT16)
        TRY(check_half_range(weight));
    int64_t length = (int64_t)affine->channels;
    return needs_bias ? ogi_array_of_doubles(bias, dtype, &length, 1, values) : OG_OK;
}

/* 0 unless the weights are constant floats of a fitting shape. */
static size_t count_channels(const og_node *conv)
{
    const og_tensor *weight = og_node_constant(conv, 1);
    og_dtype dtype = og_tensor_dtype(weight);
    if (!ogi_dtype_is_float(dtype) || !ogi_dtype_is_plain(dtype) || og_tensor_rank(weight) < 3 ||
        !og_tensor_count(weight))
        return 0;
    const int64_t *dims = og_tensor_dims(weight);
    int64_t channels = dims[0], groups = og_node_get_int(conv, "group", 1);
    if (og_node_is(conv, "ConvTranspose"))
        channels = groups > 0 && dims[0] % groups == 0 ? dims[1] * groups : 0;
    if (ogi_has_input(conv, 2) && og_tensor_count(og_node_constant(conv, 2)) != (uint64_t)channels)
        return 0;
    return (uint64_t)channels <= OGI_MAX_COMPUTED / sizeof(double) ? (size_t)channels : 0;
}

og_status ogi_fuse_into_conv(struct ogi_run *run, og_node *node, size_t index,
                             ogi_affine_fn *describe)
{
    og_node *conv = ogi_sole_producer(node, index, NULL);
    if (!ogi_node_is_one_of(conv, OP_TYPES("Conv", "ConvTranspose")) || ogi_node_opset(node) < 7 ||
        !og_node_output_count(node))
        return OG_OK;
    struct ogi_conv_affine affine = {.conv = conv,
                                     .rank = og_tensor_rank(og_node_constant(conv, 1)),
                                     .channels = count_channels(conv)};
    if (!affine.channels)
        return OG_OK;
    affine.scale = ogi_calloc(affine.channels, 3 * sizeof(double));
    if (!affine.scale)
        return OG_ERROR_MEMORY;
    affine.shift = affine.scale + affine.channels;
    for (size_t i = 0; i < affine.channels; i++)
        affine.scale[i] = 1;

    struct ogi_array weight = {0}, bias = {0};
    og_status status = describe(node, index, &affine);
    if (status == OG_OK)
        status = derive(run, &affine, &weight, &bias);
    if (status == OG_OK && (status = ogi_rewrite_begin(run, conv)) == OG_OK) {
        ogi_rewrite_touch(run, node);
        if (weight.payload)
            og_node_set_input(conv, 1, ogi_add_array(run, "weight", &weight));
        if (bias.payload)
            ogi_set_input(conv, 2, ogi_add_array(run, "bias", &bias));
        og_graph_remove_node(run->graph, node);
        og_node_set_output(conv, 0, og_node_output(node, 0));
        status =
            ogi_rewrite_commit(run, "took in %s '%s'", og_node_op_type(node), og_node_label(node));
    }
    ogi_array_release(&weight);
    ogi_array_release(&bias);
    free(affine.scale);
    return status == OG_ERROR_UNSUPPORTED ? OG_OK : status;
}
