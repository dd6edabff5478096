#include "passes/simplify/conv_affine.h"

#include "ir/dtype.h"

#include <math.h>

static og_status describe(const og_node *node, size_t index, struct ogi_conv_affine *affine)
{
    (void)index;
    size_t channels = affine->channels;
    for (size_t i = 1; i <= 4; i++) {
        const og_tensor *parameter = og_node_constant(node, i);
        if (og_tensor_count(parameter) != channels ||
            !ogi_dtype_is_float(og_tensor_dtype(parameter)))
            return ogi_no_result();
    }
    double *mean = ogi_malloc(channels, 2 * sizeof(double));
    if (!mean)
        return OG_ERROR_MEMORY;
    double *variance = mean + channels;
    double *const parameters[] = {affine->scale, affine->shift, mean, variance};
    og_status status = OG_OK;
    for (size_t i = 0; status == OG_OK && i < COUNT_OF(parameters); i++)
        status = og_tensor_read_doubles(og_node_constant(node, i + 1), 0, parameters[i], channels);
    double epsilon = og_node_get_float(node, "epsilon", 1e-5f);
    for (size_t i = 0; status == OG_OK && i < channels; i++) {
        affine->scale[i] /= sqrt(variance[i] + epsilon);
        affine->shift[i] -= mean[i] * affine->scale[i];
    }
    free(mean);
    return status;
}

/* In training, which further outputs also stand for, it uses the statistics of the batch. */
static og_status visit(struct ogi_run *run, og_node *node)
{
    if (og_node_output_count(node) != 1 || og_node_get_int(node, "training_mode", 0) ||
        !og_node_get_int(node, "spatial", 1))
        return OG_OK;
    return ogi_fuse_into_conv(run, node, 0, describe);
}

const struct og_pass ogi_pass_fuse_conv_batchnorm = {
    .name = "fuse-conv-batchnorm",
    .summary = "Fold a BatchNormalization into the convolution before it",
    .flags = OG_PASS_SIMPLIFY | OG_PASS_EXACT,
    .group = "simplify",
    .runs_by_default = true,
    .op_types = OP_TYPES("BatchNormalization"),
    .visit_node = visit,
    .enters_functions = true,
};
