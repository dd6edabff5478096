/* What raising an operator takes besides what its schemas say. */
#include "passes/convert/step.h"

#include "ir/dtype.h"

#include <ctype.h>
#include <float.h>

/* The opsets before 7 */

static void drop_consumed_inputs(struct ogi_opset_step *step)
{
    if (og_node_get_attr(step->node, "consumed_inputs"))
        ogi_step_drop(step, "consumed_inputs");
}

/* Line input 1 up with input 0 from `axis` on, where now both are lined up at their ends. */
static void align_at(struct ogi_opset_step *step, int64_t axis)
{
    int rank = ogi_step_input(step, 0)->rank, own_rank = ogi_step_input(step, 1)->rank;
    if (rank < 0 || own_rank < 0) {
        ogi_refuse(step->run, 0, "it broadcasts along an axis, and an input's rank is not known");
        return;
    }
    int64_t axes[OGI_MAX_RANK];
    size_t count = 0;
    axis = axis < 0 ? axis + rank : axis;
    for (; own_rank && axis >= 0 && (int64_t)count < rank - own_rank - axis; count++)
        axes[count] = own_rank + (int64_t)count;
    if (count)
        ogi_step_set_input(
            step, 1,
            ogi_build(step->run, "align", "Unsqueeze",
                      ARGS(VALUE(og_node_input(step->node, 1)), INTS("axes", axes, count))));
}

static void broadcast_7(struct ogi_opset_step *step)
{
    if (!ogi_schema_attr(step->old, "broadcast"))
        return;
    if (ogi_step_integer(step, "broadcast", 0) && og_node_get_attr(step->node, "axis"))
        align_at(step, ogi_step_integer(step, "axis", 0));
    ogi_step_drop(step, "broadcast");
    ogi_step_drop(step, "axis");
}

/* A list of slopes had one for each channel. */
static void prelu_7(struct ogi_opset_step *step)
{
    const struct ogi_fact *input = ogi_step_input(step, 0), *slope = ogi_step_input(step, 1);
    if (slope->rank == 1 && !ogi_dim_is(slope->dims[0], 1) &&
        (input->rank < 2 || !ogi_dim_differ(step->run->algebra, input->dims[1], slope->dims[0])))
        align_at(step, 1);
}

static void drop_is_test(struct ogi_opset_step *step)
{
    og_node *node = step->node;
    for (size_t i = og_node_output_count(node); ogi_step_integer(step, "is_test", 0) && i-- > 1;) {
        if (ogi_is_used(step->run->graph, og_node_output(node, i)))
            break;
        og_node_remove_output(node, i);
    }
    ogi_step_drop(step, "is_test");
}

static void recurrent_7(struct ogi_opset_step *step)
{
    ogi_step_drop(step, "output_sequence");
    /* The first GRU misspelled its default. */
    if (ogi_step_says(step, "direction", "foward"))
        ogi_step_drop(step, "direction");
}

static void cast_6(struct ogi_opset_step *step)
{
    og_operand to = ogi_step_operand(step, "to");
    char name[16] = "";
    for (size_t i = 0; to.texts && to.texts[0][i] && i + 1 < sizeof name; i++)
        name[i] = (char)tolower((unsigned char)to.texts[0][i]);
    if (og_dtype_from_name(name))
        ogi_step_set(step, INTEGER("to", og_dtype_from_name(name)));
}

static void concat_4(struct ogi_opset_step *step)
{
    if (!og_node_get_attr(step->node, "axis"))
        ogi_step_set(step, INTEGER("axis", 1));
}

static void pad_2(struct ogi_opset_step *step)
{
    og_operand pads = ogi_step_operand(step, "paddings");
    pads.name = "pads";
    ogi_step_drop(step, "paddings");
    ogi_step_set(step, pads);
}

static void tile_6(struct ogi_opset_step *step)
{
    og_operand tiles = ogi_step_operand(step, "tiles"), axis = ogi_step_operand(step, "axis");
    int rank = ogi_step_input(step, 0)->rank;
    if (!ogi_has_input(step->node, 2))
        return;
    if (!ogi_operand_is_numbers(&tiles) || !ogi_operand_is_numbers(&axis) || rank < 0 ||
        ogi_operand_count(&tiles) != 1 || ogi_operand_count(&axis) != 1 ||
        !(ogi_operand_real(&tiles, 0) >= 0 && ogi_operand_real(&tiles, 0) < 0x1p53)) {
        ogi_refuse(step->run, 0, "its count, its axis or the rank of its input is not known");
        return;
    }
    int64_t repeats[OGI_MAX_RANK];
    for (int i = 0; i < rank; i++) {
        bool is_tiled = ogi_operand_real(&axis, 0) == i || ogi_operand_real(&axis, 0) == i - rank;
        repeats[i] = is_tiled ? (int64_t)ogi_operand_real(&tiles, 0) : 1;
    }
    ogi_keep_inputs(step->node, 1);
    ogi_step_set(step, INTS("repeats", repeats, (size_t)rank));
}

static void upsample_7(struct ogi_opset_step *step)
{
    const double scales[] = {1, 1, og_node_get_float(step->node, "height_scale", 1),
                             og_node_get_float(step->node, "width_scale", 1)};
    ogi_step_drop(step, "height_scale");
    ogi_step_drop(step, "width_scale");
    ogi_step_set(step, (og_operand){.name = "scales", .reals = scales, .count = 4});
    if (ogi_step_says(step, "mode", "bilinear"))
        ogi_step_set(step, STRING("mode", "linear"));
}

/* Restoring a shape */

/* Until opset 14 a 0 in a Reshape's target stands for another size, but -1 can come to 0. */
static const char *reshape_like(struct ogi_opset_step *step, const char *value, const char *model)
{
    struct ogi_run *run = step->run;
    const struct ogi_fact *fact = ogi_facts_get(run->facts, run->graph, model);
    int64_t dims[OGI_MAX_RANK];
    int open = fact->rank < 0 ? 2 : 0;
    for (int axis = 0; axis < fact->rank; axis++) {
        bool is_sure = ogi_dim_is_number(fact->dims[axis]) && fact->dims[axis].number > 0;
        dims[axis] = is_sure ? fact->dims[axis].number : -1;
        open += !is_sure;
    }
    if (open < 2)
        return ogi_build(run, "restore", "Reshape",
                         ARGS(VALUE(value), INTS(NULL, dims, (size_t)fact->rank)));
    const char *shape = ogi_build(run, "shape", "Shape", ARGS(VALUE(model)));
    if (step->to != 13)
        return ogi_build(run, "restore", "Reshape",
                         ARGS(VALUE(value), VALUE(shape), INTEGER("allowzero", step->to > 13)));
    const char *sizes =
        ogi_build(run, "sizes", "Cast", ARGS(VALUE(shape), INTEGER("to", OG_FLOAT)));
    const char *least = ogi_build(run, "least", "ArgMin", ARGS(VALUE(sizes)));
    const char *whole = ogi_build(run, "whole", "Max", ARGS(VALUE(shape), INTEGER(NULL, 1)));
    const char *target =
        ogi_build(run, "target", "ScatterElements",
                  ARGS(VALUE(whole), VALUE(least), INTS(NULL, (const int64_t[]){-1}, 1)));
    const char *near = ogi_build(run, "unflatten", "Reshape", ARGS(VALUE(value), VALUE(target)));
    return ogi_build(run, "restore", "Expand", ARGS(VALUE(near), VALUE(shape)));
}

/* Have the node work on its input as a matrix. */
static void flatten_around(struct ogi_opset_step *step, og_operand axis)
{
    const char *input = og_node_input(step->node, 0), *output = og_node_output(step->node, 0);
    axis.name = "axis";
    ogi_step_set_input(step, 0,
                       ogi_build(step->run, "flatten", "Flatten", ARGS(VALUE(input), axis)));
    ogi_step_rejoin(step, reshape_like(step, ogi_step_divert(step, 0), input), output);
}

/* The opsets from 7 on */

static bool is_training(const og_node *batch_norm)
{
    for (size_t index = 1; index < og_node_output_count(batch_norm); index++)
        if (*og_node_output(batch_norm, index))
            return true;
    return false;
}

/* With spatial = 0 each position had statistics of its own, as a channel has. */
static void batch_normalization_9(struct ogi_opset_step *step)
{
    og_node *node = step->node;
    bool is_spatial = ogi_step_integer(step, "spatial", 1) != 0;
    ogi_step_drop(step, "spatial");
    if (is_spatial || ogi_step_input(step, 1)->rank == 1)
        return;
    if (is_training(node))
        ogi_refuse(step->run, 0, "it is in training mode and not spatial");
    for (size_t i = 1; i < og_node_input_count(node); i++)
        ogi_step_set_input(step, i,
                           ogi_build(step->run, "flatten", "Reshape",
                                     ARGS(VALUE(og_node_input(node, i)), INTEGER("shape", -1))));
    flatten_around(step, INTEGER(NULL, 1));
}

static void batch_normalization_14(struct ogi_opset_step *step)
{
    og_node *node = step->node;
    size_t count = is_training(node) ? 3 : 1;
    if (count > 1)
        ogi_step_set(step, INTEGER("training_mode", 1));
    for (size_t index = og_node_output_count(node); index-- > count;) {
        if (ogi_is_used(og_node_graph(node), og_node_output(node, index)))
            ogi_refuse(step->run, 0,
                       "its saved mean or variance is used, and is no longer an output");
        og_node_remove_output(node, index);
        step->changed = true;
    }
    for (size_t index = og_node_output_count(node); index < count; index++)
        og_node_add_output(node, "");
}

/* The default bounds were those of float, and are now those of the input's type. */
static void clip_11(struct ogi_opset_step *step)
{
    og_dtype dtype = ogi_step_input(step, 0)->dtype;
    for (int sign = -1; sign <= 1; sign += 2) {
        const char *name = sign < 0 ? "min" : "max";
        og_operand bound = ogi_step_operand(step, name);
        if (dtype == OG_DOUBLE && !og_node_get_attr(step->node, name))
            ogi_step_set(step, REAL(name, sign * (double)FLT_MAX));
        else if (dtype == OG_FLOAT16 && bound.reals && sign * *bound.reals > 65504)
            ogi_step_drop(step, name);
    }
}

/* The mask had the type of the data, and is now bool. */
static void dropout_10(struct ogi_opset_step *step)
{
    const char *mask = og_node_output(step->node, 1);
    og_dtype dtype = ogi_step_input(step, 0)->dtype;
    if (!mask)
        return;
    step->changed = true;
    if (!ogi_is_used(step->run->graph, mask)) {
        og_node_remove_output(step->node, 1);
    } else if (!dtype) {
        ogi_refuse(step->run, 0, "the type of its mask is not known");
    } else {
        const char *flags = ogi_step_divert(step, 1);
        ogi_step_rejoin(
            step, ogi_build(step->run, "mask", "Cast", ARGS(VALUE(flags), INTEGER("to", dtype))),
            mask);
    }
}

static void grid_sample_20(struct ogi_opset_step *step)
{
    if (ogi_step_says(step, "mode", "bilinear"))
        ogi_step_drop(step, "mode");
    else if (ogi_step_says(step, "mode", "bicubic"))
        ogi_step_set(step, STRING("mode", "cubic"));
}

static const char *repeat_for_channels(struct ogi_opset_step *step, const char *list)
{
    struct ogi_run *run = step->run;
    const char *channels = ogi_build(
        run, "channels", "Shape",
        ARGS(VALUE(og_node_input(step->node, 0)), INTEGER("start", 1), INTEGER("end", 2)));
    const char *groups = ogi_build(run, "groups", "Shape", ARGS(VALUE(list)));
    const char *times = ogi_build(run, "times", "Div", ARGS(VALUE(channels), VALUE(groups)));
    const char *column =
        ogi_build(run, "column", "Unsqueeze", ARGS(VALUE(list), INTEGER("axes", 1)));
    const char *table = ogi_build(run, "repeat", "Expand", ARGS(VALUE(column), VALUE(times)));
    return ogi_build(run, "per_channel", "Reshape", ARGS(VALUE(table), VALUE(channels)));
}

/* Scale and bias were given for each group, and now are for each channel. */
static void group_normalization_21(struct ogi_opset_step *step)
{
    for (size_t index = 1; index <= 2; index++)
        ogi_step_set_input(step, index,
                           repeat_for_channels(step, og_node_input(step->node, index)));
    if (ogi_step_input(step, 0)->dtype == OG_DOUBLE)
        ogi_step_set(step, INTEGER("stash_type", OG_DOUBLE));
}

/* The list gave the position of a string, or the string at a position. */
static void label_encoder_2(struct ogi_opset_step *step)
{
    og_operand labels = ogi_step_operand(step, "classes_strings");
    og_dtype dtype = ogi_step_input(step, 0)->dtype;
    int64_t *positions = ogi_arena_array(&step->run->scratch, labels.count + 1, sizeof *positions);
    ogi_rewrite_check(step->run, positions ? OG_OK : OG_ERROR_MEMORY);
    if (!dtype || !labels.texts)
        ogi_refuse(step->run, 0, "its labels or the type of its input are not known");
    for (size_t i = 0; positions && i < labels.count; i++)
        positions[i] = (int64_t)i;
    ogi_step_drop(step, "classes_strings");
    ogi_step_drop(step, dtype == OG_STRING ? "default_string" : "default_int64");
    labels.name = dtype == OG_STRING ? "keys_strings" : "values_strings";
    ogi_step_set(step, labels);
    ogi_step_set(
        step, INTS(dtype == OG_STRING ? "values_int64s" : "keys_int64s", positions, labels.count));
}

#define SAMPLED_AS_BEFORE STRING("coordinate_transformation_mode", "asymmetric")

/* Nearest sampling rounded down along an axis that grows, and up along one that shrinks. */
static void resize_11(struct ogi_opset_step *step)
{
    struct ogi_run *run = step->run;
    const char *scales = og_node_input(step->node, 1);
    size_t count = 0;
    const ogi_dim *elements = ogi_fact_elements(run->facts, ogi_step_input(step, 1), &count);
    bool may_grow = !elements, may_shrink = !elements;
    for (size_t axis = 0; elements && axis < count; axis++) {
        double scale = 0;
        bool is_known = ogi_dim_real(elements[axis], &scale);
        may_grow = may_grow || !is_known || scale > 1;
        may_shrink = may_shrink || !is_known || scale < 1;
    }
    if (may_grow && may_shrink && !ogi_step_says(step, "mode", "linear")) {
        const char *one = ogi_build_constant(run, "one", &REAL(NULL, 1), OG_FLOAT);
        const char *down = ogi_build(run, "down", "Min", ARGS(VALUE(scales), VALUE(one)));
        scales = ogi_build(run, "up", "Max", ARGS(VALUE(scales), VALUE(one)));
        ogi_step_set_input(
            step, 0,
            ogi_build(run, "shrink", "Resize",
                      ARGS(VALUE(og_node_input(step->node, 0)), NAMED("scales", down),
                           SAMPLED_AS_BEFORE, STRING("nearest_mode", "ceil"))));
    }
    ogi_step_set(step, NAMED("scales", scales));
    ogi_step_set(step, STRING("nearest_mode", may_shrink && !may_grow ? "ceil" : "floor"));
}

static bool is_empty(const struct ogi_fact *fact)
{
    return fact->rank == 1 && ogi_dim_is(fact->dims[0], 0);
}

static void resize_13(struct ogi_opset_step *step)
{
    /* An empty tensor stood for an input that is now left out. */
    for (size_t i = 1; i < og_node_input_count(step->node); i++)
        if (is_empty(ogi_step_input(step, i)) ||
            (i == 2 && ogi_has_input(step->node, 3) && !is_empty(ogi_step_input(step, 3))))
            ogi_step_set_input(step, i, "");

    const char *transformation = "coordinate_transformation_mode";
    if (!ogi_step_says(step, transformation, "tf_half_pixel_for_nn"))
        return;
    /* That mode is gone. It lay half a pixel beyond half_pixel, which rounding can make up for. */
    bool is_nearest = ogi_step_says(step, "mode", "nearest");
    if (is_nearest && ogi_step_says(step, "nearest_mode", "floor"))
        ogi_step_set(step, STRING("nearest_mode", "round_prefer_ceil"));
    else if (is_nearest && ogi_step_says(step, "nearest_mode", "round_prefer_floor"))
        ogi_step_set(step, STRING("nearest_mode", "ceil"));
    else
        ogi_refuse(step->run, 0, "nothing samples as its tf_half_pixel_for_nn mode did");
    ogi_step_set(step, STRING(transformation, "half_pixel"));
}

static void move_attr(og_node *from, const char *name, og_node *to, const char *new_name)
{
    const og_attr *attr = og_node_get_attr(from, name);
    if (attr)
        og_node_copy_attr(to, new_name, attr);
}

/* Every port had a batch axis in front. So a Scan over that axis now holds the Scan itself. */
static void scan_9(struct ogi_opset_step *step)
{
    og_node *node = step->node;
    if (ogi_has_input(node, 0)) {
        ogi_refuse(step->run, 0, "Scan no longer takes sequence lengths");
        return;
    }
    og_node_remove_input(node, 0);
    const og_attr *old_body = og_node_get_attr(node, "body");
    og_node_remove_attr(node, "body");
    og_graph *body = og_attr_graph(og_node_add_attr(node, "body", OG_ATTR_GRAPH), 0);
    og_graph_set_name(body, "batch_item");
    og_node *inner = og_graph_add_node(body, NULL, "Scan");
    og_node_copy_attr(inner, "body", old_body);
    move_attr(node, "num_scan_inputs", inner, "num_scan_inputs");
    move_attr(node, "directions", inner, "scan_input_directions");
    ogi_step_drop(step, "directions");
    ogi_step_set(step, INTEGER("num_scan_inputs", (int64_t)og_node_input_count(node)));
    for (size_t index = 0; index < og_node_input_count(node); index++) {
        const char *item = og_graph_new_value_name(body, "batch_item_input");
        og_graph_declare(body, OG_INPUT, item);
        og_node_add_input(inner, item);
    }
    for (size_t index = 0; index < og_node_output_count(node); index++) {
        const char *item = og_graph_new_value_name(body, "batch_item_output");
        og_node_add_output(inner, item);
        og_graph_declare(body, OG_OUTPUT, item);
    }
}

static void scatter_11(struct ogi_opset_step *step)
{
    ogi_step_rename(step, "ScatterElements");
}

/* It spanned all axes from `axis` on, and now spans that one. */
static void softmax_13(struct ogi_opset_step *step)
{
    og_operand axis = ogi_step_operand(step, "axis");
    if (axis.ints && *axis.ints == -1)
        return;
    int64_t only = axis.ints ? ogi_only_long_axis(ogi_step_input(step, 0), *axis.ints) : -1;
    if (only < 0) {
        ogi_step_drop(step, "axis");
        flatten_around(step, axis);
    } else if (only != *axis.ints) {
        ogi_step_set(step, INTEGER("axis", only));
    }
}

/* Without sizes it now says how many parts it makes, which the builder sees to. */
static void split_18(struct ogi_opset_step *step)
{
    step->changed |= !ogi_has_input(step->node, 1);
}

static void upsample_10(struct ogi_opset_step *step)
{
    ogi_step_rename(step, "Resize");
}

static void upsample_11(struct ogi_opset_step *step)
{
    ogi_step_set(step, SAMPLED_AS_BEFORE);
    ogi_step_set(step, STRING("nearest_mode", "floor"));
}

const struct ogi_change ogi_changes_up[] = {
    {"*", 6, drop_consumed_inputs},
    {"*", 7, broadcast_7},
    {"BatchNormalization", 7, drop_is_test},
    {"BatchNormalization", 9, batch_normalization_9},
    {"BatchNormalization", 14, batch_normalization_14},
    {"Cast", 6, cast_6},
    {"Clip", 11, clip_11},
    {"Concat", 4, concat_4},
    {"Dropout", 7, drop_is_test},
    {"Dropout", 10, dropout_10},
    {"GRU", 7, recurrent_7},
    {"GridSample", 20, grid_sample_20},
    {"GroupNormalization", 21, group_normalization_21},
    {"Hardmax", 13, softmax_13},
    {"LSTM", 7, recurrent_7},
    {"LabelEncoder", 2, label_encoder_2},
    {"PRelu", 7, prelu_7},
    {"Pad", 2, pad_2},
    {"RNN", 7, recurrent_7},
    {"Resize", 11, resize_11},
    {"Resize", 13, resize_13},
    {"Scan", 9, scan_9},
    {"Scatter", 11, scatter_11},
    {"*Softmax", 13, softmax_13},
    {"Split", 18, split_18},
    {"Tile", 6, tile_6},
    {"Upsample", 7, upsample_7},
    {"Upsample", 10, upsample_10},
    {"Upsample", 11, upsample_11},
    {0},
};
