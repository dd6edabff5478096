/* Comparisons, casts and element-wise arithmetic. */
#include "passes/convert/spell/spell.h"

#include "weights/array.h"

static bool is_integer(struct ogi_site *site)
{
    return ogi_dtype_is_integer(ogi_site_fact(site, "x")->dtype);
}

static bool is_exact_modulo(struct ogi_site *site)
{
    return is_integer(site) ||
           ogi_site_decline(site, "the remainder of floats cannot be computed exactly without Mod");
}

static void cast_like(struct ogi_site *site)
{
    og_dtype dtype = ogi_spell_dtype(site, "like");
    BIND_INT("type", dtype);
    bool is_same = dtype == ogi_site_fact(site, "x")->dtype;
    ogi_site_replace(site, is_same ? "@x" : "Cast[@n, to=@type](@x)");
}

static void is_inf(struct ogi_site *site)
{
    BIND_REAL("largest", ogi_spell_widen(site, "x") == OG_DOUBLE ? DBL_MAX : FLT_MAX);
    bool positive = ogi_spell_int(site, "detect_positive", 1);
    bool negative = ogi_spell_int(site, "detect_negative", 1);
    ogi_site_replace(site, positive && negative ? "Abs(@x) -> Greater(@largest)"
                           : positive           ? "Greater(@x, @largest)"
                           : negative           ? "Neg(@x) -> Greater(@largest)"
                                                : "Less(@x, @x)");
}

static void modulo(struct ogi_site *site)
{
    og_dtype dtype = ogi_spell_dtype(site, "x");
    og_dtype wide = og_dtype_bits(dtype) < 32 ? OG_INT32 : dtype == OG_UINT32 ? OG_INT64 : dtype;
    ogi_spell_cast(site, "x", wide);
    ogi_spell_cast(site, "divisor", wide);
    BUILD("y:Sub(@x, Div(@x, @divisor) -> Mul(@divisor))");
    if (!ogi_spell_int(site, "fmod", 0) && wide != OG_UINT64)
        BUILD("Mul(Sign(@y), Sign(@divisor)) -> Less(0) -> y:Where(Add(@y, @divisor), @y)");
    ogi_spell_cast(site, "y", dtype);
}

static void sum(struct ogi_site *site)
{
    LABEL_INPUTS("y");
    size_t count = og_node_input_count(site->node);
    for (size_t i = 1; i < count; i++) {
        ogi_site_label(site, "term", VALUE(og_node_input(site->node, i)), NULL);
        BUILD("y:Add(@y, @term)");
    }
    BIND_INT("terms", (int64_t)count);
}

static void clip(struct ogi_site *site)
{
    og_operand bound;
    LABEL_INPUTS("y");
    if (ogi_given_operand(site->node, "min", &bound))
        BUILD("y:Max(@y, @n.min)");
    if (ogi_given_operand(site->node, "max", &bound))
        BUILD("y:Min(@y, @n.max)");
}

/* A NaN on either side wins. The pattern's "x" may be any of the inputs, since they commute. */
static void pick_float(struct ogi_site *site)
{
    LABEL_INPUTS("x");
    for (size_t i = 1; i < og_node_input_count(site->node); i++) {
        ogi_site_label(site, "next", VALUE(og_node_input(site->node, i)), NULL);
        BUILD(og_node_is(site->node, "Max") ? "wins:Less(@x, @next)" : "wins:Less(@next, @x)");
        BUILD("Or(@wins, IsNaN(@next)) -> x:Where(@next, @x)");
    }
}

/* An odd polynomial, fitted to atanh(erf(x)) up to 4, leaves a relative error below 1e-7. */
static void error_function(struct ogi_site *site)
{
    og_dtype dtype = ogi_spell_widen(site, "x");
    BUILD("x:Clip[min=-4.0, max=4.0](@x); square:Mul(@x, @x);"
          "Mul(@square, 1.41852898e-7) -> Add(-5.66848772e-6) -> Mul(@square) -> Add(8.76374037e-5)"
          " -> Mul(@square) -> Add(-6.19784868e-4) -> Mul(@square) -> Add(-1.91830552e-4)"
          " -> Mul(@square) -> Add(0.102769056) -> Mul(@square) -> Add(1.12837927)"
          " -> Mul(@x) -> y:Tanh");
    ogi_spell_cast(site, "y", dtype);
}

static void bernoulli(struct ogi_site *site)
{
    BIND_INT("type", ogi_spell_int(site, "dtype", ogi_spell_dtype(site, "x")));
}

const struct ogi_rule ogi_spell_arithmetic[] = {
    /* Every comparison with NaN is false. */
    {"GreaterOrEqual(x:_, y:_)", "Less(@x, @y) -> Not", SPELLED, is_integer, NULL},
    {"GreaterOrEqual(x:_, y:_)", "Or(Greater(@x, @y), Equal(@x, @y))", SPELLED},
    {"LessOrEqual(x:_, y:_)", "Greater(@x, @y) -> Not", SPELLED, is_integer, NULL},
    {"LessOrEqual(x:_, y:_)", "Or(Less(@x, @y), Equal(@x, @y))", SPELLED},
    {"Equal(x:_[#type=bool], y:_)", "Xor(@x, @y) -> Not", SPELLED},
    {"Equal(x:_, y:_)", "Or(Less(@x, @y), Greater(@x, @y)) -> Not", SPELLED, is_integer, NULL},
    {"Equal(x:_, y:_)",
     "Or(Less(@x, @y), Greater(@x, @y)) -> Or(IsNaN(@x)) -> Or(IsNaN(@y)) -> Not", SPELLED,
     ogi_spell_is_float, NULL},
    {"Xor(x:_, y:_)", "And(Or(@x, @y), And(@x, @y) -> Not)", SPELLED},
    {"Or(x:_, y:_)", "And(Not(@x), Not(@y)) -> Not", SPELLED},
    {"And(x:_, y:_)", "Or(Not(@x), Not(@y)) -> Not", SPELLED},
    {"Less(x:_, y:_)", "Greater(@y, @x)", SPELLED},
    {"Greater(x:_, y:_)", "Less(@y, @x)", SPELLED},
    {"IsNaN(x:_)", "Equal(@x, @x) -> Not", SPELLED},
    {"IsInf(x:_)", NULL, SPELLED, .rewrite = is_inf},

    {"n:CastLike(x:_, like:_)", NULL, SPELLED, .rewrite = cast_like},
    {"Identity(x:_)", "@x", SPELLED},
    {"Dropout[#opset>=7](x:_, _?, 0?)", "@x", SPELLED},
    {"n:Bernoulli(x:_)", "RandomUniformLike[seed=@n](@x) -> Less(@x) -> Cast[to=@type]", SPELLED,
     .rewrite = bernoulli},

    {"Neg(x:_)", "Mul(@x, -1)", SPELLED},
    {"Abs(x:_)", "Max(@x, Neg(@x))", SPELLED, ogi_spell_is_float, NULL},
    {"Sub(x:_, y:_)", "Add(@x, Mul(@y, -1))", SPELLED},
    {"Reciprocal(x:_)", "Div(1.0, @x)", SPELLED},
    {"Sign(x:_)", "Where(Greater(@x, 0), 1, Where(Less(@x, 0), -1, @x))", SPELLED},
    {"Pow(x:_, 2[#rank=0])", "Mul(@x, @x)", SPELLED},
    {"Pow(x:_, 3[#rank=0])", "Mul(@x, @x) -> Mul(@x)", SPELLED},
    {"Sqrt(x:_)", "Pow(@x, 0.5)", SPELLED},
    {"Ceil(x:_)", "Neg(@x) -> Floor -> Neg", SPELLED},
    {"Floor(x:_)", "Neg(@x) -> Ceil -> Neg", SPELLED},
    {"Max|Min(x:_, ...)", "@x", SPELLED, ogi_spell_is_float, pick_float},
    {"Erf(x:_[#type=float|float16|bfloat16])", "@y", SPELLED, .rewrite = error_function},
    {"Tan(x:_)", "Div(Sin(@x), Cos(@x))", SPELLED},
    {"Sum", "@y", SPELLED, .rewrite = sum},
    {"Mean", "Div(@y, @terms)", SPELLED, .rewrite = sum},
    {"Clip", "@y", SPELLED, .rewrite = clip},
    {"Mod(x:_, divisor:_)", "@y", SPELLED, is_exact_modulo, modulo},
    {"com.microsoft::BiasAdd(x:_, bias:_, skip:_)", "Add(@x, @bias) -> Add(@skip)", SPELLED},

    /* A half goes to the even neighbour. The rest of an infinity is NaN, which keeps the floor. */
    {"Round(x:_)",
     "floor:Floor(@x); rest:Sub(@x, @floor); half:Mul(@floor, 0.5);"
     "tie_goes_up:And(Less(Floor(@half), @half), Not(Less(@rest, 0.5)));"
     "Where(Or(Greater(@rest, 0.5), @tie_goes_up), Add(@floor, 1.0), @floor)",
     SPELLED},

    /* Near 0, the quotient undoes the rounding that adding 1 caused. */
    {"Log1p(x:_)",
     "sum:Add(@x, 1.0); kept:Sub(@sum, 1.0); log:Log(@sum);"
     "near:Where(Equal(@kept, 0.0), @x, Mul(@log, Div(@x, @kept)));"
     "Where(Less(Abs(@x), 1.0), @near, @log)",
     SPELLED},
    {"Expm1(x:_)",
     "exp:Exp(@x); kept:Sub(@exp, 1.0);"
     "near:Where(Equal(@kept, 0.0), @x, Mul(@kept, Div(@x, Log(@exp))));"
     "Where(Less(Abs(@x), 1.0), @near, @kept)",
     SPELLED},
    {0},
};
