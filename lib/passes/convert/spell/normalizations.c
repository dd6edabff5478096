/* Normalizations. Their statistics are taken in float at least, since squares overflow float16. */
#include "passes/convert/spell/spell.h"

static void bind_epsilon(struct ogi_site *site, float fallback)
{
    BIND_REAL("epsilon", og_node_get_float(site->node, "epsilon", fallback));
}

/* Label "y" as "x" standardized over "axes", in the wide type. Gives the type that "x" had. */
static og_dtype standardize(struct ogi_site *site, bool centers)
{
    ogi_spell_let(site, "y", "x");
    og_dtype dtype = ogi_spell_widen(site, "y");
    if (centers)
        BUILD("mean:ReduceMean[axes=@axes](@y); y:Sub(@y, @mean)");
    BUILD("Mul(@y, @y) -> variance:ReduceMean[axes=@axes];"
          "Add(@variance, @epsilon) -> deviation:Sqrt; y:Div(@y, @deviation)");
    return dtype;
}

static void scale_and_shift(struct ogi_site *site)
{
    ogi_spell_cast(site, "y", ogi_spell_dtype(site, "scale"));
    BUILD("y:Mul(@y, @scale)");
    ogi_spell_with(site, "bias", "y:Add(@y, @bias)");
}

static void label_statistics(struct ogi_site *site)
{
    og_dtype stash = (og_dtype)ogi_spell_int(site, "stash_type", OG_FLOAT);
    BUILD("inverse:Div(1.0, @deviation)");
    ogi_spell_cast(site, "mean", stash);
    ogi_spell_cast(site, "inverse", stash);
}

void ogi_spell_layer_norm(struct ogi_site *site, double epsilon, bool centers)
{
    BIND_LIST("axes", -1);
    BIND_REAL("epsilon", epsilon);
    standardize(site, centers);
    scale_and_shift(site);
}

static void layer_norm(struct ogi_site *site)
{
    int64_t axis = ogi_spell_int(site, "axis", -1);
    if (axis < 0 && axis >= -OGI_MAX_RANK)
        ogi_spell_bind_span(site, "axes", axis, 0);
    else
        ogi_spell_bind_span(site, "axes", ogi_spell_axis(site, "x", axis),
                            ogi_spell_rank(site, "x"));
    bind_epsilon(site, 1e-5F);
    standardize(site, og_node_is(site->node, "LayerNormalization"));
    scale_and_shift(site);
    label_statistics(site);
}

static void skip_layer_norm(struct ogi_site *site)
{
    bool centers = strcmp(og_node_op_type(site->node), "SkipLayerNormalization") == 0;
    if (centers)
        LABEL_INPUTS("x", "skip", "scale", "bias", "input_bias");
    else
        LABEL_INPUTS("x", "skip", "scale", "input_bias");
    ogi_spell_with(site, "input_bias", "x:Add(@x, @input_bias)");
    BUILD("x:Add(@x, @skip)");
    ogi_spell_layer_norm(site, og_node_get_float(site->node, "epsilon", 1e-12F), centers);
    label_statistics(site);
}

/* For "scale" and "bias" that hold a number for each position along axis 1 of "y". */
static void scale_channels(struct ogi_site *site)
{
    int spatial = ogi_spell_rank(site, "y") - 2;
    ogi_spell_stand_up(site, "scale", spatial);
    ogi_spell_stand_up(site, "bias", spatial);
    scale_and_shift(site);
}

static void instance_norm(struct ogi_site *site)
{
    ogi_spell_bind_span(site, "axes", 2, ogi_spell_rank(site, "x"));
    bind_epsilon(site, 1e-5F);
    standardize(site, true);
    scale_channels(site);
}

static void normalize_groups(struct ogi_site *site, int64_t groups, bool scales_groups)
{
    if (groups <= 0) {
        REFUSE("it has no groups");
        return;
    }
    int64_t size = ogi_spell_extent(site, "x", 1, ogi_spell_rank(site, "x"));
    BIND_LIST("grouped", 0, groups, size > 0 ? size / groups : -1);
    BIND_LIST("axes", 2);
    bind_epsilon(site, 1e-5F);
    BUILD("shape:Shape(@x); x:Reshape(@x, @grouped)");
    standardize(site, true);
    if (scales_groups)
        scale_channels(site);
    BUILD("y:Reshape(@y, @shape)");
    if (!scales_groups)
        scale_channels(site);
}

static void group_norm(struct ogi_site *site)
{
    normalize_groups(site, ogi_spell_int(site, "num_groups", 0), ogi_node_opset(site->node) < 21);
}

static void fused_group_norm(struct ogi_site *site)
{
    LABEL_INPUTS("x", "scale", "bias", "skip", "input_bias");
    og_dtype dtype = ogi_spell_dtype(site, "x");
    int channels = ogi_spell_int(site, "channels_last", 1) ? 3 : 1;
    if (ogi_spell_has(site, "skip") && channels == 1)
        REFUSE("its skip input is defined only with the channels last");
    if (ogi_spell_has(site, "skip") && ogi_spell_rank(site, "skip") == 2)
        BUILD("skip:Unsqueeze[axes=[1, 2]](@skip)");
    ogi_spell_with(site, "skip", "x:Add(@x, @skip)");
    ogi_spell_with(site, "input_bias", "x:Add(@x, @input_bias)");
    ogi_spell_let(site, "sum", "x");
    ogi_spell_move_axis(site, "x", channels, 1);
    normalize_groups(site, ogi_spell_int(site, "groups", 0), false);
    if (ogi_spell_int(site, "activation", 0))
        BUILD("Sigmoid(@y) -> y:Mul(@y)");
    ogi_spell_cast(site, "y", dtype);
    ogi_spell_move_axis(site, "y", 1, channels);
}

/* With constant parameters, all but the last Mul and Add folds. */
static void batch_norm(struct ogi_site *site)
{
    og_dtype dtype = ogi_spell_dtype(site, "x");
    static const char *const parameters[] = {"scale", "bias", "mean", "variance"};
    for (size_t i = 0; i < COUNT_OF(parameters); i++)
        ogi_spell_cast(site, parameters[i], dtype == OG_DOUBLE ? OG_DOUBLE : OG_FLOAT);
    bind_epsilon(site, 1e-5F);
    BUILD(
        "scale:Div(@scale, Add(@variance, @epsilon) -> Sqrt); bias:Sub(@bias, Mul(@mean, @scale))");
    ogi_spell_cast(site, "scale", dtype);
    ogi_spell_cast(site, "bias", dtype);
    ogi_spell_let(site, "y", "x");
    scale_channels(site);
}

static void blend_statistic(struct ogi_site *site, const char *running, const char *current)
{
    ogi_spell_let(site, "current", current);
    ogi_spell_let(site, "running", running);
    ogi_spell_cast(site, "current", ogi_spell_dtype(site, running));
    BUILD("Reshape(@current, [-1]) -> Mul(@rest) -> running:Add(Mul(@running, @momentum))");
    ogi_spell_let(site, running, "running");
}

static void training_batch_norm(struct ogi_site *site)
{
    int rank = ogi_spell_rank(site, "x");
    int64_t axes[OGI_MAX_RANK] = {0};
    for (int axis = 2; axis < rank; axis++)
        axes[axis - 1] = axis;
    BIND_INTS("axes", axes, rank > 2 ? rank - 1 : 1);
    bind_epsilon(site, 1e-5F);
    og_dtype dtype = standardize(site, true);
    scale_channels(site);
    ogi_spell_cast(site, "y", dtype);
    float momentum = og_node_get_float(site->node, "momentum", 0.9F);
    BIND_REAL("momentum", momentum);
    BIND_REAL("rest", 1.0 - momentum);
    blend_statistic(site, "running_mean", "mean");
    blend_statistic(site, "running_variance", "variance");
}

static void mean_variance_norm(struct ogi_site *site)
{
    og_dtype dtype = ogi_spell_widen(site, "x");
    bind_epsilon(site, 1e-9F);
    BUILD("y:Sub(@x, ReduceMean[axes=@n.axes](@x));"
          "y:Div(@y, Mul(@y, @y) -> ReduceMean[axes=@n.axes] -> Sqrt -> Add(@epsilon))");
    ogi_spell_cast(site, "y", dtype);
}

static void lp_norm(struct ogi_site *site)
{
    og_dtype dtype = ogi_spell_widen(site, "x");
    BIND_LIST("axes", ogi_spell_int(site, "axis", -1));
    if (ogi_spell_int(site, "p", 2) == 1)
        BUILD("Abs(@x) -> norm:ReduceSum[axes=@axes]");
    else
        BUILD("Mul(@x, @x) -> ReduceSum[axes=@axes] -> norm:Sqrt");
    BUILD("y:Div(@x, Where(Greater(@norm, 0.0), @norm, Add(@norm, 1.0)))");
    ogi_spell_cast(site, "y", dtype);
}

const struct ogi_rule ogi_spell_normalizations[] = {
    {"LayerNormalization(x:_, scale:_, bias:_?)", "@y, @mean, @inverse", SPELLED,
     .rewrite = layer_norm},
    {"RMSNormalization|SimplifiedLayerNormalization(x:_, scale:_)", "@y, @inverse", SPELLED,
     .rewrite = layer_norm},
    {"com.microsoft::SkipLayerNormalization|com.microsoft::SkipSimplifiedLayerNormalization",
     "@y, @mean, @inverse, @x", SPELLED, .rewrite = skip_layer_norm},
    {"InstanceNormalization(x:_, scale:_, bias:_)", "@y", SPELLED, .rewrite = instance_norm},
    {"GroupNormalization(x:_, scale:_, bias:_)", "@y", SPELLED, .rewrite = group_norm},
    {"com.microsoft::GroupNorm|com.microsoft::SkipGroupNorm", "@y, @sum", SPELLED,
     .rewrite = fused_group_norm},
    {"BatchNormalization[training_mode=1](x:_, scale:_, bias:_, running_mean:_, "
     "running_variance:_)",
     "@y, @running_mean, @running_variance", SPELLED, .rewrite = training_batch_norm},
    {"BatchNormalization[#opset>=7, #outputs=1, training_mode=0|none, spatial=1|none]"
     "(x:_, scale:_, bias:_, mean:_, variance:_)",
     "@y", SPELLED, .rewrite = batch_norm},
    {"n:MeanVarianceNormalization[#opset>=9](x:_)", "@y", SPELLED, .rewrite = mean_variance_norm},
    {"LpNormalization(x:_)", "@y", SPELLED, .rewrite = lp_norm},
    {0},
};
