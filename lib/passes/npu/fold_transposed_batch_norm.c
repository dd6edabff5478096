/* A BatchNormalization between a Transpose and its inverse becomes a Mul and an Add, without them.
 */
#include "rewrite/build.h"

#include "ops/recipe.h"

#include <math.h>

enum {
    SCALE,
    BIAS,
    MEAN,
    VARIANCE,
    PARAMETER_COUNT
};

struct folding {
    og_dtype dtype;
    size_t rank;
    int64_t dims[OGI_MAX_FOLLOWED];
    double *parameters[PARAMETER_COUNT];
    struct ogi_array factor;
    struct ogi_array offset;
};

/* Give the constants the shape that puts the channels where the untransposed data has them. */
static bool lay_out(struct ogi_run *run, const og_match *match, struct folding *folding)
{
    const og_node *norm = og_match_node(match, "norm");
    struct ogi_ints there;
    struct ogi_ints back;
    if (!ogi_get_perm(run, og_match_node(match, "there"), &there) ||
        !ogi_get_perm(run, og_match_last_node(match), &back) || there.count != back.count ||
        there.count < 2 || there.count > OGI_MAX_RANK)
        return false;
    for (size_t i = 0; i < there.count; i++) {
        if (there.at[back.at[i]] != (int64_t)i)
            return false;
        folding->dims[i] = 1;
    }
    folding->rank = there.count - (size_t)there.at[1];
    folding->dims[0] = (int64_t)og_tensor_count(og_node_constant(norm, 1));
    for (size_t i = 1; i <= PARAMETER_COUNT; i++) {
        const og_tensor *parameter = og_node_constant(norm, i);
        if (og_tensor_rank(parameter) != 1 || og_tensor_dims(parameter)[0] != folding->dims[0])
            return false;
    }
    /* From opset 15 the parameters need not have the type of the data. */
    folding->dtype = ogi_node_opset(norm) < 15 ? og_tensor_dtype(og_node_constant(norm, 1))
                                               : ogi_facts_input(run->facts, norm, 0)->dtype;
    return folding->dtype != OG_UNDEFINED;
}

static og_status compute(const og_node *norm, struct folding *folding)
{
    double **parameters = folding->parameters;
    for (size_t i = 0; i < PARAMETER_COUNT; i++) {
        TRY(ogi_array_of_tensor(&folding->factor, og_node_constant(norm, i + 1)));
        TRY(ogi_array_doubles(&folding->factor, &parameters[i]));
    }
    double epsilon = og_node_get_float(norm, "epsilon", 1e-5f);
    double largest = ogi_dtype_largest(folding->dtype);
    for (int64_t i = 0; i < folding->dims[0]; i++) {
        parameters[SCALE][i] /= sqrt(parameters[VARIANCE][i] + epsilon);
        parameters[BIAS][i] -= parameters[MEAN][i] * parameters[SCALE][i];
        if (!(fabs(parameters[SCALE][i]) <= largest && fabs(parameters[BIAS][i]) <= largest))
            return ogi_no_result();
    }
    TRY(ogi_array_of_doubles(&folding->factor, folding->dtype, folding->dims, folding->rank,
                             parameters[SCALE]));
    return ogi_array_of_doubles(&folding->offset, folding->dtype, folding->dims, folding->rank,
                                parameters[BIAS]);
}

static og_status replace(struct ogi_run *run, const og_match *match, const struct folding *folding)
{
    TRY(ogi_rewrite_begin(run, og_match_node(match, "norm")));
    const char *factor = ogi_add_array(run, "factor", &folding->factor);
    const char *offset = ogi_add_array(run, "offset", &folding->offset);
    og_node *product = ogi_add_node(run, "mul", "Mul", INPUTS(og_match_value(match, "x"), factor));
    og_node *sum = ogi_add_node(run, "add", "Add", INPUTS(og_node_output(product, 0), offset));
    ogi_take_over(run, og_match_last_node(match), sum);
    return ogi_rewrite_commit(run, "replaced, with its two Transposes, by Mul and Add");
}

static og_status rewrite(struct ogi_run *run, const og_match *match)
{
    struct folding folding = {0};
    if (!lay_out(run, match, &folding))
        return OG_OK;
    og_status status = compute(og_match_node(match, "norm"), &folding);
    if (status == OG_OK)
        status = replace(run, match, &folding);
    for (size_t i = 0; i < PARAMETER_COUNT; i++)
        free(folding.parameters[i]);
    ogi_array_release(&folding.factor);
    ogi_array_release(&folding.offset);
    return status == OG_ERROR_UNSUPPORTED ? OG_OK : status;
}

static og_status visit(struct ogi_run *run, og_node *node)
{
    if (!ogi_producer(node, 0, "BatchNormalization") || ogi_node_opset(node) < 7)
        return OG_OK;
    return ogi_if_matched(run, node,
                          "norm:BatchNormalization![#outputs=1, training_mode=0|none, spatial!=0]"
                          "    (there:Transpose!(x:_), const, const, const, const) -> Transpose",
                          rewrite);
}

const struct og_pass ogi_pass_fold_transposed_batch_norm = {
    .name = "fold-transposed-batch-norm",
    .summary = "Replace Transpose, BatchNormalization, Transpose back by Mul and Add",
    .flags = OG_PASS_EXACT,
    .op_types = OP_TYPES("Transpose"),
    .visit_node = visit,
};
