/* A BatchNormalization between a Transpose and its inverse becomes a Mul and an Add. */
#include "rewrite/rule.h"

#include "weights/array.h"

#include <math.h>

enum {
    SCALE,
    BIAS,
    MEAN,
    VARIANCE,
    PARAMETER_COUNT
};

/* The shape that puts the channels where the untransposed data has them. */
static bool lay_out(struct ogi_site *site, int64_t dims[OGI_MAX_FOLLOWED], size_t *rank)
{
    struct ogi_ints there;
    struct ogi_ints back;
    if (!ogi_get_perm(site->run, ogi_site_node(site, "there"), &there) ||
        !ogi_get_perm(site->run, site->node, &back) || there.count != back.count || there.count < 2)
        return false;
    for (size_t i = 0; i < there.count; i++) {
        if (there.at[back.at[i]] != (int64_t)i)
            return false;
        dims[i] = 1;
    }
    *rank = there.count - (size_t)there.at[1];
    return true;
}

static bool read_parameters(struct ogi_site *site, const og_node *norm, size_t count,
                            double *parameters[PARAMETER_COUNT])
{
    for (size_t i = 0; i < PARAMETER_COUNT; i++) {
        const og_tensor *tensor = og_node_constant(norm, i + 1);
        if (og_tensor_count(tensor) != count || !ogi_dtype_is_plain(og_tensor_dtype(tensor))) {
            ogi_site_decline(site, "the parameters of '%s' do not fit", og_node_label(norm));
            return false;
        }
        parameters[i] = ogi_site_allocate(site, (count + 1) * sizeof(double));
        if (!parameters[i] ||
            !ogi_site_check(site, og_tensor_read_doubles(tensor, 0, parameters[i], count)))
            return false;
    }
    return true;
}

static bool check(struct ogi_site *site)
{
    const og_node *norm = ogi_site_node(site, "norm");
    int64_t dims[OGI_MAX_FOLLOWED];
    size_t rank;
    if (!lay_out(site, dims, &rank))
        return ogi_site_decline(site, "it does not undo the first Transpose");
    size_t count = (size_t)og_tensor_count(og_node_constant(norm, 1));
    double *parameters[PARAMETER_COUNT] = {0};
    if (!read_parameters(site, norm, count, parameters))
        return false;
    double epsilon = og_node_get_float(norm, "epsilon", 1e-5f);
    for (size_t i = 0; i < count; i++) {
        parameters[SCALE][i] /= sqrt(parameters[VARIANCE][i] + epsilon);
        parameters[BIAS][i] -= parameters[MEAN][i] * parameters[SCALE][i];
        if (!isfinite(parameters[SCALE][i]) || !isfinite(parameters[BIAS][i]))
            return ogi_site_decline(site, "the factors of '%s' are not finite",
                                    og_node_label(norm));
    }
    dims[0] = (int64_t)count;
    og_operand channels = {.count = count, .is_list = true, .dims = dims, .rank = rank};
    channels.reals = parameters[SCALE];
    ogi_site_bind(site, "factor", channels);
    channels.reals = parameters[BIAS];
    ogi_site_bind(site, "offset", channels);
    return true;
}

/* Both new nodes are named after the normalization, and not after the last Transpose. */
static void rewrite(struct ogi_site *site)
{
    site->run->subject = og_node_label(ogi_site_node(site, "norm"));
    const char *sum = ogi_site_build(site, "mul:Mul(@x, @factor) -> add:Add(@offset)");
    og_node *add = ogi_site_node(site, "add");
    const char *name = og_node_name(add);
    ogi_put_results(site->run, site->node, &sum, 1);
    if (ogi_rewrite_is_sound(site->run))
        og_node_set_name(add, name);
}

static const struct ogi_rule rules[] = {
    {"norm:BatchNormalization![#opset>=7, #outputs=1, training_mode=0|none, spatial!=0]"
     "    (there:Transpose!(x:_), const[#rank=1], const[#rank=1], const[#rank=1], const[#rank=1])"
     " -> Transpose",
     NULL, "replaced, with its two Transposes, by Mul and Add", check, rewrite},
    {0},
};

const struct og_pass ogi_pass_fold_transposed_batch_norm = {
    .name = "fold-transposed-batch-norm",
    .summary = "Replace Transpose, BatchNormalization, Transpose back by Mul and Add",
    .flags = OG_PASS_EXACT,
    .group = "npu",
    .runs_by_default = true,
    .rules = rules,
};
