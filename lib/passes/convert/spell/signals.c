/* Windows, and Fourier transforms as products with a table of sines and cosines. */
#include "passes/convert/spell/spell.h"

#define FULL_TURN 6.283185307179586

static void window(struct ogi_site *site)
{
    og_dtype dtype = (og_dtype)ogi_spell_int(site, "output_datatype", OG_FLOAT);
    BUILD("Cast[to='int64'](@length) -> length:Reshape([1])");
    ogi_spell_count(site, "step", "length");
    if (!ogi_spell_int(site, "periodic", 1))
        BUILD("length:Sub(@length, 1)");
    ogi_spell_cast(site, "step", dtype == OG_DOUBLE ? dtype : OG_FLOAT);
    ogi_spell_cast(site, "length", dtype == OG_DOUBLE ? dtype : OG_FLOAT);
    BIND_REAL("turn", FULL_TURN);
    BIND_REAL("level", og_node_is(site->node, "HammingWindow") ? 25.0 / 46 : 0.5);
    BUILD("angle:Mul(@step, Div(@turn, @length)); wave:Cos(@angle)");
    if (og_node_is(site->node, "BlackmanWindow"))
        BUILD("Mul(@angle, 2.0) -> Cos -> Mul(0.08) -> Sub(Mul(@wave, 0.5)) -> y:Add(0.42)");
    else if (ogi_schema_attr(og_node_schema(site->node), "alpha"))
        BUILD("y:Sub(@n.alpha, Mul(@wave, @n.beta))");
    else
        BUILD("Add(@wave, 1.0) -> Mul(@level) -> y:Sub(@wave)");
    ogi_spell_cast(site, "y", dtype);
}

/*
 * Label "table" as [bins * 2, parts, samples]: what each part of each "sample" of "x" adds to each
 * part of each bin of a transform of "length". Angles are reduced while they are still integers.
 */
static void tabulate(struct ogi_site *site, bool is_onesided, double turn)
{
    int64_t parts = ogi_spell_fixed_size(site, "x", -1);
    ogi_spell_let(site, "bins", "length");
    if (is_onesided)
        BUILD("Div(@length, 2) -> bins:Add(1)");
    ogi_spell_count(site, "bin", "bins");
    ogi_spell_stand_up(site, "bin", 3);
    BIND_REAL("turn", turn);
    BUILD("Mul(@bin, @sample) -> Mod(@length) -> Cast[to=@x.#type]"
          " -> angle:Mul(Div(@turn, Cast[to=@x.#type](@length)));"
          "cos:Cos(@angle); sin:Sin(@angle); table:Concat[axis=1](@cos, @sin)");
    if (parts == 2)
        BUILD("table:Concat[axis=2](@table, Concat[axis=1](Neg(@sin), @cos))");
    BUILD("table:Reshape(@table, Concat[axis=0](Mul(@bins, 2), Slice(Shape(@table), [2], [4])))");
}

static void label_length(struct ogi_site *site, const char *fallback, int axis)
{
    if (ogi_spell_has(site, "length"))
        BUILD("Cast[to='int64'](@length) -> length:Reshape([1])");
    else
        ogi_spell_size(site, "length", fallback, axis);
}

/* Keep the table's real results. A sample counts twice, unless it is its own mirror image. */
static void mirror_spectrum(struct ogi_site *site)
{
    BUILD("Mul(@sample, 2) -> Mod(@length) -> Greater(0) -> Cast[to=@x.#type] -> weight:Add(1.0);"
          "Gather(@table, Mul(Reshape(@bin, [-1]), 2)) -> table:Mul(@weight)");
}

static void fourier(struct ogi_site *site)
{
    bool is_inverse = ogi_spell_int(site, "inverse", 0);
    bool is_onesided = ogi_spell_int(site, "onesided", 0);
    struct ogi_ints given = {
        1, {ogi_spell_int(site, "axis", ogi_node_opset(site->node) < 20 ? 1 : -2)}};
    if (ogi_spell_has(site, "axis") && !ogi_spell_constant(site, "axis", &given))
        return;
    int rank = ogi_spell_rank(site, "x"), axis = ogi_spell_axis(site, "x", *given.at);
    if (axis < 0 || axis == rank - 1) {
        REFUSE("its axis is that of the real and imaginary parts");
        return;
    }
    og_dtype dtype = ogi_spell_widen(site, "x");
    bool gives_reals = is_inverse && is_onesided, has_length = ogi_spell_has(site, "length");
    BIND_LIST("along", axis);
    BIND_LIST("parts", gives_reals ? 1 : 2);
    label_length(site, "x", axis);
    if (has_length)
        BUILD(gives_reals ? "x:Slice(@x, [0], Add(Div(@length, 2), 1), @along)"
                          : "x:Slice(@x, [0], @length, @along)");
    else if (gives_reals)
        BUILD("Sub(@length, 1) -> length:Mul(2)");
    ogi_spell_positions(site, "sample", "x", axis, 0);
    tabulate(site, is_onesided && !is_inverse, is_inverse ? FULL_TURN : -FULL_TURN);
    if (gives_reals)
        mirror_spectrum(site);
    if (is_inverse)
        BUILD("table:Div(@table, Cast[to=@x.#type](@length))");

    static const int64_t zeros[OGI_MAX_RANK];
    BIND_INTS("others", zeros, rank - 2);
    ogi_spell_move_axis(site, "x", axis, rank - 1);
    BUILD("Reshape(@x, Concat[axis=0](@others, [-1])) -> MatMul(Transpose(Flatten(@table)))"
          " -> y:Reshape(Concat[axis=0](@others, @bins, @parts))");
    ogi_spell_move_axis(site, "y", rank - 2, axis);
    ogi_spell_cast(site, "y", dtype);
}

static void short_time_fourier(struct ogi_site *site)
{
    struct ogi_ints step;
    if (!ogi_spell_constant(site, "step", &step))
        return;
    BIND_LIST("stride", *step.at);
    og_dtype dtype = ogi_spell_widen(site, "x");
    if (ogi_spell_rank(site, "x") == 2)
        BUILD("x:Unsqueeze(@x, [2])");
    ogi_spell_cast(site, "window", ogi_spell_dtype(site, "x"));
    bool has_window = ogi_spell_has(site, "window");
    label_length(site, has_window ? "window" : "x", has_window ? 0 : 1);
    ogi_spell_count(site, "sample", "length");
    tabulate(site, ogi_spell_int(site, "onesided", 1), -FULL_TURN);
    ogi_spell_with(site, "window", "table:Mul(@table, @window)");
    BUILD("Transpose[perm=[0, 2, 1]](@x) -> Conv[strides=@stride](@table)"
          " -> Transpose[perm=[0, 2, 1]] -> y:Reshape(Concat[axis=0]([0, 0], @bins, [2]))");
    ogi_spell_cast(site, "y", dtype);
}

const struct ogi_rule ogi_spell_signals[] = {
    {"n:HannWindow|HammingWindow|BlackmanWindow(length:_)", "@y", SPELLED, .rewrite = window},
    {"DFT(x:_, length:_?, axis:_?)", "@y", SPELLED, .rewrite = fourier},
    {"STFT(x:_, step:_, window:_?, length:_?)", "@y", SPELLED, .rewrite = short_time_fourier},
    {0},
};
