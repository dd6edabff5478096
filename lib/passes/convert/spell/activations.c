/* Activations, as their formulas. No Exp gets a positive number that could overflow in float16. */
#include "passes/convert/spell/spell.h"

void ogi_spell_gelu(struct ogi_site *site, bool with_tanh)
{
    /* The factors are sqrt(2 / pi), the same times 0.044715, and 1 / sqrt(2). */
    if (with_tanh)
        BUILD("Mul(@x, @x) -> Mul(0.035677408136300125) -> Add(0.7978845608028654) -> Mul(@x)"
              " -> step:Tanh");
    else
        BUILD("Mul(@x, 0.7071067811865476) -> step:Erf");
    BUILD("Add(@step, 1.0) -> Mul(0.5) -> y:Mul(@x)");
}

static void gelu(struct ogi_site *site)
{
    LABEL_INPUTS("x", "bias");
    ogi_spell_with(site, "bias", "x:Add(@x, @bias)");
    ogi_spell_gelu(site, ogi_spell_text_is(site, "approximate", "", "tanh") ||
                             strcmp(og_node_op_type(site->node), "FastGelu") == 0);
}

static void gated_gelu(struct ogi_site *site)
{
    og_dtype dtype = ogi_spell_widen(site, "x");
    ogi_spell_widen(site, "value");
    ogi_spell_gelu(site, ogi_spell_text_is(site, "approximate", "", "tanh"));
    BUILD("y:Mul(@y, @value)");
    ogi_spell_cast(site, "y", dtype);
}

static void split_gelu(struct ogi_site *site)
{
    BUILD("Add(@x, @bias) -> halves:Split[axis=-1, #outputs=2]");
    ogi_site_label(site, "x", VALUE(ogi_site_build(site, "@halves.1")), NULL);
    ogi_spell_gelu(site, false);
}

static void matmul_gelu(struct ogi_site *site)
{
    BUILD("x:MatMul(@x, @weight)");
    ogi_spell_with(site, "bias", "x:Add(@x, @bias)");
    ogi_spell_gelu(site, true);
}

/* Label "y" as the exponentials of "x" less its largest, and "axes" as those that sum to 1. */
static void exponentiate(struct ogi_site *site)
{
    bool flattens = ogi_node_opset(site->node) < 13;
    int64_t axis = ogi_spell_int(site, "axis", flattens ? 1 : -1);
    ogi_spell_bind_span(site, "axes", axis, axis + 1);
    if (flattens && axis != -1)
        ogi_spell_bind_span(site, "axes", ogi_spell_axis(site, "x", axis),
                            ogi_spell_rank(site, "x"));
    BUILD("shifted:Sub(@x, ReduceMax[axes=@axes](@x)); y:Exp(@shifted)");
}

const struct ogi_rule ogi_spell_activations[] = {
    /* Piecewise linear */
    {"Relu(x:_)", "Max(@x, 0)", SPELLED},
    {"n:LeakyRelu[alpha>0, alpha<=1](x:_)", "Mul(@x, @n.alpha) -> Max(@x)", SPELLED},
    {"n:LeakyRelu(x:_)", "Sub(Relu(@x), Neg(@x) -> Relu -> Mul(@n.alpha))", SPELLED},
    {"PRelu(x:_, slope:_)", "Sub(Relu(@x), Neg(@x) -> Relu -> Mul(@slope))", SPELLED,
     ogi_spell_is_float, NULL},
    {"PRelu(x:_, slope:_)", "Where(Less(@x, 0), Mul(@x, @slope), @x)", SPELLED},
    {"n:ThresholdedRelu(x:_)", "Where(Greater(@x, @n.alpha), @x, 0.0)", SPELLED},
    {"n:Shrink(x:_)",
     "high:Where(Greater(@x, @n.lambd), Sub(@x, @n.bias), 0.0);"
     "Where(Greater(Neg(@x), @n.lambd), Add(@x, @n.bias), @high)",
     SPELLED, ogi_spell_is_float, NULL},
    {"n:HardSigmoid(x:_)", "Mul(@x, @n.alpha) -> Add(@n.beta) -> Clip(0.0, 1.0)", SPELLED},
    {"HardSwish(x:_)", "HardSigmoid[alpha=0.16666667, beta=0.5](@x) -> Mul(@x)", SPELLED},

    /* Exponential */
    {"n:Elu(x:_)", "Min(@x, 0.0) -> Exp -> Sub(1.0) -> Mul(@n.alpha) -> Add(Relu(@x))", SPELLED},
    {"n:Selu(x:_)", "Elu[alpha=@n.alpha](@x) -> Mul(@n.gamma)", SPELLED},
    {"Celu[alpha is 1](x:_)", "Elu(@x)", SPELLED},
    {"n:Celu(x:_)",
     "Min(@x, 0.0) -> Div(@n.alpha) -> Exp -> Sub(1.0) -> Mul(@n.alpha) -> Add(Relu(@x))", SPELLED},
    {"Softplus(x:_)", "Abs(@x) -> Neg -> Exp -> Add(1.0) -> Log -> Add(Relu(@x))", SPELLED},
    {"Mish(x:_)", "Softplus(@x) -> Tanh -> Mul(@x)", SPELLED},
    {"Softmax(x:_)", "Div(@y, ReduceSum[axes=@axes](@y))", SPELLED, .rewrite = exponentiate},
    {"LogSoftmax(x:_)", "Sub(@shifted, ReduceSum[axes=@axes](@y) -> Log)", SPELLED,
     .rewrite = exponentiate},

    /* Saturating. Where this Exp overflows, the quotient is the 0 that it should be. */
    {"Sigmoid(x:_)", "Div(1.0, Neg(@x) -> Exp -> Add(1.0))", SPELLED},
    {"Tanh(x:_)", "Mul(@x, 2.0) -> Sigmoid -> Mul(2.0) -> Sub(1.0)", SPELLED},
    {"Softsign(x:_)", "Div(@x, Abs(@x) -> Add(1.0))", SPELLED},

    /* Gated */
    {"Swish[alpha is 1](x:_)", "Sigmoid(@x) -> Mul(@x)", SPELLED},
    {"com.microsoft::QuickGelu[alpha is 1](x:_)", "Sigmoid(@x) -> Mul(@x)", SPELLED},
    {"n:Swish|com.microsoft::QuickGelu(x:_)", "Mul(@x, @n.alpha) -> Sigmoid -> Mul(@x)", SPELLED},
    {"n:SwiGLU(x:_, value:_)", "Swish[@n](@x) -> Mul(@value)", SPELLED},
    {"Gelu|com.microsoft::Gelu|com.microsoft::BiasGelu|com.microsoft::FastGelu", "@y", SPELLED,
     .rewrite = gelu},
    {"GeGLU(x:_, value:_)", "@y", SPELLED, .rewrite = gated_gelu},
    {"com.microsoft::BiasSplitGelu(x:_, bias:_)", "Mul(@halves.0, @y)", SPELLED,
     .rewrite = split_gelu},
    {"com.microsoft::GemmFastGelu(x:_, weight:_, bias:_?)", "@y", SPELLED, .rewrite = matmul_gelu},
    {0},
};
