/* Matrix products and convolutions that have other steps built in. */
#include "passes/convert/spell/spell.h"

/* Apply the node's activation to "y", with any "alpha" and "beta". */
static void activate(struct ogi_site *site)
{
    static const struct {
        const char *name, *text;
    } activations[] = {
        {"", "@y"},
        {"Relu", "Relu(@y)"},
        {"Tanh", "Tanh(@y)"},
        {"Sigmoid", "Sigmoid(@y)"},
        {"Softplus", "Softplus(@y)"},
        {"Softsign", "Softsign(@y)"},
        {"Clip", "Clip(@y, @alpha, @beta)"},
        {"Elu", "Elu[alpha=@alpha](@y)"},
        {"LeakyRelu", "LeakyRelu[alpha=@alpha](@y)"},
        {"ThresholdedRelu", "ThresholdedRelu[alpha=@alpha](@y)"},
        {"Selu", "Selu[alpha=@alpha, gamma=@n.activation_gamma](@y)"},
        {"HardSigmoid", "HardSigmoid[alpha=@alpha, beta=@beta](@y)"},
        {"HardSwish", "HardSigmoid[alpha=0.16666667, beta=0.5](@y) -> Mul(@y)"},
    };
    const char *name = og_node_get_string(site->node, "activation", "");
    for (size_t i = 0; i < COUNT_OF(activations); i++) {
        if (strcmp(name, activations[i].name) == 0) {
            ogi_site_replace(site, activations[i].text);
            return;
        }
    }
    REFUSE("its activation '%s' has no decomposition", name);
}

static void fused_convolution(struct ogi_site *site)
{
    size_t count = 0;
    const float *parameters = og_node_get_floats(site->node, "activation_params", &count);
    for (size_t i = 0; i < count && i < 2; i++)
        BIND_REAL(i ? "beta" : "alpha", parameters[i]);
    LABEL_INPUTS("x", "weight", "bias", "skip");
    BUILD("y:Conv[@n, activation=none, activation_params=none](@x, @weight, @bias)");
    ogi_spell_with(site, "skip", "y:Add(@y, @skip)");
    activate(site);
}

static void fused_gemm(struct ogi_site *site)
{
    if (og_node_get_attr(site->node, "activation_alpha"))
        BIND_REAL("alpha", og_node_get_float(site->node, "activation_alpha", 0));
    if (og_node_get_attr(site->node, "activation_beta"))
        BIND_REAL("beta", og_node_get_float(site->node, "activation_beta", 0));
    BUILD("y:Gemm[alpha=@n, beta=@n, transA=@n, transB=@n](@a, @b, @c)");
    activate(site);
}

static void orient(struct ogi_site *site, const char *label, const char *batch, const char *matrix)
{
    bool moves_batch = ogi_spell_int(site, batch, 0), transposes = ogi_spell_int(site, matrix, 0);
    int rank = moves_batch || transposes ? ogi_spell_rank(site, label) : 0;
    if (moves_batch && rank > 2)
        ogi_spell_move_axis(site, label, 0, transposes ? rank - 1 : rank - 2);
    else if (transposes && rank > 1)
        ogi_spell_move_axis(site, label, rank - 2, rank - 1);
}

static void fused_matmul(struct ogi_site *site)
{
    orient(site, "a", "transBatchA", "transA");
    orient(site, "b", "transBatchB", "transB");
    BUILD("y:MatMul(@a, @b)");
    if (og_node_get_float(site->node, "alpha", 1) != 1)
        BUILD("y:Mul(@y, @n.alpha)");
}

static void grouped_matmul(struct ogi_site *site)
{
    if (ogi_spell_int(site, "transB", 0))
        BUILD("weights:Transpose[perm=[0, 2, 1]](@weights)");
    BUILD("MatMul(Unsqueeze(@x, [1, 2]), Gather(@weights, @groups)) -> y:Squeeze([2])");
    ogi_spell_with(site, "bias", "y:Add(@y, Gather(@bias, @groups))");
}

static void causal_convolution(struct ogi_site *site)
{
    LABEL_INPUTS("x", "weight", "bias", "past");
    int64_t dilation = ogi_spell_int(site, "dilation", 1);
    if (dilation < 1 || dilation > INT32_MAX) {
        REFUSE("its dilation is %lld", (long long)dilation);
        return;
    }
    BIND_INT("channels", ogi_spell_fixed_size(site, "weight", 0));
    BIND_LIST("pads", 0, 0, (ogi_spell_fixed_size(site, "weight", 2) - 1) * dilation, 0, 0, 0);
    BIND_LIST("dilations", dilation);
    BIND_LIST("end", INT64_MAX);
    ogi_spell_size(site, "length", "x", 2);
    BUILD(ogi_spell_has(site, "past") ? "x:Concat[axis=2](@past, @x)" : "x:Pad(@x, @pads)");
    BUILD("y:Conv[group=@channels, dilations=@dilations](@x, @weight, @bias);"
          "present:Slice(@x, @length, @end, [2])");
    if (!ogi_spell_text_is(site, "activation", "none", "none"))
        BUILD("Sigmoid(@y) -> y:Mul(@y)");
}

const struct ogi_rule ogi_spell_products[] = {
    {"com.microsoft::FusedConv", NULL, SPELLED, .rewrite = fused_convolution},
    {"n:com.microsoft::FusedGemm(a:_, b:_, c:_?)", NULL, SPELLED, .rewrite = fused_gemm},
    {"n:com.microsoft::FusedMatMul|com.microsoft::TransposeMatMul(a:_, b:_)", "@y", SPELLED,
     .rewrite = fused_matmul},
    {"GroupedMatMul(x:_, weights:_, groups:_, bias:_?)", "@y", SPELLED, .rewrite = grouped_matmul},
    {"CausalConvWithState", "@y, @present", SPELLED, .rewrite = causal_convolution},
    {0},
};
