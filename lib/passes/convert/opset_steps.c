#include "passes/convert/opset_steps.h"

#include "ir/dtype.h"

#include <float.h>

/* Building blocks */

static const struct ogi_fact *input_fact(const struct ogi_raising *raising, size_t index)
{
    return ogi_facts_input(raising->run->facts, raising->node, index);
}

static const char *add(struct ogi_raising *raising, const char *label, const char *op_type,
                       const char *const *inputs, size_t input_count)
{
    return og_node_output(ogi_add_node(raising->run, label, op_type, inputs, input_count), 0);
}

/* A list of `count` numbers, or with rank 0 a scalar. */
static const char *add_numbers(struct ogi_raising *raising, const char *label, og_dtype dtype,
                               size_t rank, const double *values, size_t count)
{
    struct ogi_array array = {0};
    int64_t length = (int64_t)count;
    og_status status = ogi_array_of_doubles(&array, dtype, &length, rank, values);
    ogi_rewrite_check(raising->run, status);
    const char *name = status == OG_OK ? ogi_add_array(raising->run, label, &array) : NULL;
    ogi_array_release(&array);
    return name;
}

static const char *add_int(struct ogi_raising *raising, const char *label, int64_t value)
{
    return ogi_add_ints(raising->run, label, &value, 1);
}

/* Put a new node behind the node's output, under whose name it gives its result. */
static og_node *add_after(struct ogi_raising *raising, size_t port, const char *label,
                          const char *op_type)
{
    og_node *node = raising->node;
    og_node *after = ogi_add_node(raising->run, label, op_type, NULL, 0);
    const char *inner = og_node_output(after, 0);
    og_node_set_output(after, 0, og_node_output(node, port));
    og_node_set_output(node, port, inner);
    og_node_add_input(after, inner);
    og_graph_place_node(og_node_graph(node), node, after);
    ogi_rewrite_touch(raising->run, node);
    ogi_rewrite_touch(raising->run, after);
    raising->changed = true;
    return after;
}

static void reshape_output(struct ogi_raising *raising, const char *shape)
{
    og_node *reshape = add_after(raising, 0, "restore", "Reshape");
    og_node_add_input(reshape, shape);
    if (raising->target >= 14)
        og_node_set_int(reshape, "allowzero", 1);
}

static void set_input(struct ogi_raising *raising, size_t index, const char *value)
{
    ogi_set_input(raising->node, index, value);
    raising->changed = true;
}

static void set_int(struct ogi_raising *raising, const char *name, int64_t value)
{
    og_node_set_int(raising->node, name, value);
    raising->changed = true;
}

static void set_string(struct ogi_raising *raising, const char *name, const char *text)
{
    og_node_set_string(raising->node, name, text);
    raising->changed = true;
}

/* Remove an attribute and give it, still readable; NULL if the node has none. */
static const og_attr *take_attr(struct ogi_raising *raising, const char *name)
{
    const og_attr *attr = og_node_get_attr(raising->node, name);
    if (attr) {
        og_node_remove_attr(raising->node, name);
        raising->changed = true;
    }
    return attr;
}

static bool is_reference(const og_attr *attr)
{
    return attr && *og_attr_reference(attr);
}

/* Whether the attribute's value, or its absence, is the same in every call of the function. */
static bool require_literal(struct ogi_raising *raising, const char *name)
{
    if (is_reference(og_node_get_attr(raising->node, name)))
        raising->obstacle =
            "the conversion depends on an attribute that the function's caller sets";
    return !raising->obstacle;
}

static bool may_be_left_out(const struct ogi_raising *raising, const og_attr *reference)
{
    og_graph *function = og_node_graph(raising->node);
    while (og_graph_owner(function))
        function = og_node_graph(og_graph_owner(function));
    for (size_t index = 0; index < og_function_attr_count(function); index++) {
        const og_attr *attr = og_function_attr(function, index);
        if (strcmp(og_attr_name(attr), og_attr_reference(reference)) == 0)
            return ogi_map_find(raising->optional_attrs, (const void *)&attr, sizeof(og_attr *));
    }
    return true;
}

/* A value that holds what a numeric attribute does, as int64 or float. */
static const char *attr_value(struct ogi_raising *raising, const og_attr *attr)
{
    static const char *const constant_forms[] = {[OG_ATTR_FLOAT] = "value_float",
                                                 [OG_ATTR_INT] = "value_int",
                                                 [OG_ATTR_FLOATS] = "value_floats",
                                                 [OG_ATTR_INTS] = "value_ints"};
    og_attr_kind kind = og_attr_get_kind(attr);
    if (kind < 0 || (size_t)kind >= COUNT_OF(constant_forms) || !constant_forms[kind]) {
        raising->obstacle = "an attribute has the wrong type";
        return "";
    }
    if (is_reference(attr)) {
        if (raising->target < 12 || may_be_left_out(raising, attr))
            raising->obstacle = "an attribute that the function's caller may set becomes an input";
        og_node *constant = ogi_add_node(raising->run, og_attr_name(attr), "Constant", NULL, 0);
        og_node_copy_attr(constant, constant_forms[kind], attr);
        return og_node_output(constant, 0);
    }
    size_t count = 0;
    bool is_float = kind == OG_ATTR_FLOAT || kind == OG_ATTR_FLOATS;
    const void *data = is_float ? (const void *)og_attr_floats(attr, &count)
                                : (const void *)og_attr_ints(attr, &count);
    struct ogi_array array = {0};
    void *bytes = NULL;
    const char *name = NULL;
    og_status status =
        !data ? ogi_last_failure()
              : ogi_array_new(&array, is_float ? OG_FLOAT : OG_INT64, (int64_t[]){(int64_t)count},
                              kind == OG_ATTR_FLOATS || kind == OG_ATTR_INTS, &bytes);
    ogi_rewrite_check(raising->run, status);
    if (status == OG_OK && data) {
        memcpy(bytes, data, ogi_data_size(array.dtype, array.count));
        name = ogi_add_array(raising->run, og_attr_name(attr), &array);
    }
    ogi_array_release(&array);
    return name;
}

static void attr_to_input(struct ogi_raising *raising, const char *name, size_t index)
{
    const og_attr *attr = take_attr(raising, name);
    if (attr)
        set_input(raising, index, attr_value(raising, attr));
}

/* The same for a float that must get the type of input 0. */
static void float_to_input(struct ogi_raising *raising, const char *name, size_t index)
{
    og_dtype dtype = input_fact(raising, 0)->dtype;
    double number = og_node_get_float(raising->node, name, 0);
    const og_attr *attr = take_attr(raising, name);
    if (!attr)
        return;
    if (dtype != OG_UNDEFINED && !is_reference(attr)) {
        set_input(raising, index, add_numbers(raising, name, dtype, 0, &number, 1));
        return;
    }
    const char *value = attr_value(raising, attr);
    if (dtype == OG_UNDEFINED && raising->target < 15) {
        raising->obstacle = "the type of its input is not known";
    } else if (dtype == OG_UNDEFINED) {
        value = add(raising, "cast", "CastLike", INPUTS(value, og_node_input(raising->node, 0)));
    } else if (dtype != OG_FLOAT) {
        og_node *cast = ogi_add_node(raising->run, "cast", "Cast", INPUTS(value));
        og_node_set_int(cast, "to", dtype);
        value = og_node_output(cast, 0);
    }
    set_input(raising, index, value);
}

static bool has_string(const struct ogi_raising *raising, const char *name, const char *fallback,
                       const char *text)
{
    return strcmp(og_node_get_string(raising->node, name, fallback), text) == 0;
}

static bool is_empty(const struct ogi_fact *fact)
{
    return fact->rank == 1 && ogi_dim_is(fact->dims[0], 0);
}

/* The steps */

/* An empty list meant what no list does, and as an input it may not. */
static void list_to_input(struct ogi_raising *raising, const char *name)
{
    const og_attr *attr = take_attr(raising, name);
    if (attr && (is_reference(attr) || og_attr_count(attr) > 0))
        set_input(raising, 1, attr_value(raising, attr));
}

static void optional_axes_to_input(struct ogi_raising *raising)
{
    list_to_input(raising, "axes");
}

static void axes_to_input(struct ogi_raising *raising)
{
    attr_to_input(raising, "axes", 1);
}

static void refuse_integers(struct ogi_raising *raising)
{
    if (ogi_dtype_is_integer(input_fact(raising, 0)->dtype))
        raising->obstacle = "the operator no longer takes integers";
}

static bool is_training(const og_node *batch_norm)
{
    for (size_t index = 1; index < og_node_output_count(batch_norm); index++)
        if (*og_node_output(batch_norm, index))
            return true;
    return false;
}

/* With spatial = 0 each position had statistics of its own, as a channel has. */
static void batch_normalization_9(struct ogi_raising *raising)
{
    og_node *node = raising->node;
    bool is_spatial = og_node_get_int(node, "spatial", 1) != 0;
    if (!require_literal(raising, "spatial") || !take_attr(raising, "spatial") || is_spatial ||
        input_fact(raising, 1)->rank == 1)
        return;
    if (is_training(node)) {
        raising->obstacle = "it is in training mode and not spatial";
        return;
    }
    const char *input = og_node_input(node, 0);
    const char *shape = add(raising, "shape", "Shape", INPUTS(input));
    const char *flat = add_int(raising, "flat", -1);
    set_input(raising, 0, add(raising, "flatten", "Flatten", INPUTS(input)));
    for (size_t index = 1; index < og_node_input_count(node); index++)
        set_input(raising, index,
                  add(raising, "flatten", "Reshape", INPUTS(og_node_input(node, index), flat)));
    reshape_output(raising, shape);
}

static void batch_normalization_14(struct ogi_raising *raising)
{
    og_node *node = raising->node;
    size_t count = is_training(node) ? 3 : 1;
    if (count > 1)
        set_int(raising, "training_mode", 1);
    for (size_t index = og_node_output_count(node); index-- > count;) {
        if (ogi_is_used(og_node_graph(node), og_node_output(node, index)))
            raising->obstacle = "its saved mean or variance is used, and is no longer an output";
        og_node_remove_output(node, index);
        raising->changed = true;
    }
    for (size_t index = og_node_output_count(node); index < count; index++)
        og_node_add_output(node, "");
}

static void clip_11(struct ogi_raising *raising)
{
    /* The default bounds were those of float, and are now those of the input's type. */
    if (input_fact(raising, 0)->dtype == OG_DOUBLE) {
        if (!og_node_get_attr(raising->node, "min"))
            og_node_set_float(raising->node, "min", -FLT_MAX);
        if (!og_node_get_attr(raising->node, "max"))
            og_node_set_float(raising->node, "max", FLT_MAX);
    }
    float_to_input(raising, "min", 1);
    float_to_input(raising, "max", 2);
}

static void dft_20(struct ogi_raising *raising)
{
    if (!og_node_get_attr(raising->node, "axis"))
        set_int(raising, "axis", 1);
    attr_to_input(raising, "axis", 2);
}

/* The mask had the type of the data, and is now bool. */
static void dropout_10(struct ogi_raising *raising)
{
    og_node *node = raising->node;
    og_dtype dtype = input_fact(raising, 0)->dtype;
    if (og_node_output_count(node) < 2)
        return;
    raising->changed = true;
    if (!ogi_is_used(og_node_graph(node), og_node_output(node, 1)))
        og_node_remove_output(node, 1);
    else if (dtype == OG_UNDEFINED)
        raising->obstacle = "the type of its mask is not known";
    else
        og_node_set_int(add_after(raising, 1, "mask", "Cast"), "to", dtype);
}

static void dropout_12(struct ogi_raising *raising)
{
    attr_to_input(raising, "ratio", 1);
}

static void grid_sample_20(struct ogi_raising *raising)
{
    if (!require_literal(raising, "mode"))
        return;
    if (has_string(raising, "mode", "", "bilinear"))
        set_string(raising, "mode", "linear");
    else if (has_string(raising, "mode", "", "bicubic"))
        set_string(raising, "mode", "cubic");
}

/* Each element of a constant list, `times` times over. */
static const char *repeat_constant(struct ogi_raising *raising, const og_tensor *list,
                                   int64_t times)
{
    struct ogi_array array = {0};
    int64_t count = (int64_t)og_tensor_count(list);
    og_status status = ogi_array_of_tensor(&array, list);
    if (status == OG_OK)
        status = ogi_array_view(&array, &array, (int64_t[]){count, times}, 2, 0, (int64_t[]){1, 0});
    if (status == OG_OK)
        status = ogi_array_reshape(&array, &array, (int64_t[]){(int64_t)array.count}, 1);
    ogi_rewrite_check(raising->run, status);
    const char *name = status == OG_OK ? ogi_add_array(raising->run, "per_channel", &array) : NULL;
    ogi_array_release(&array);
    return name;
}

static const char *repeat_for_channels(struct ogi_raising *raising, const char *list)
{
    const char *input = og_node_input(raising->node, 0);
    og_node *channels = ogi_add_node(raising->run, "channels", "Shape", INPUTS(input));
    og_node_set_int(channels, "start", 1);
    og_node_set_int(channels, "end", 2);
    const char *groups = add(raising, "groups", "Shape", INPUTS(list));
    const char *times = add(raising, "times", "Div", INPUTS(og_node_output(channels, 0), groups));
    const char *axes = add_int(raising, "axes", 1);
    const char *column = add(raising, "column", "Unsqueeze", INPUTS(list, axes));
    const char *table = add(raising, "repeat", "Expand", INPUTS(column, times));
    return add(raising, "per_channel", "Reshape", INPUTS(table, og_node_output(channels, 0)));
}

/* Scale and bias were given for each group, and now are for each channel. */
static void group_normalization_21(struct ogi_raising *raising)
{
    const struct ogi_fact *input = input_fact(raising, 0);
    bool has_channels = input->rank > 1 && ogi_dim_is_number(input->dims[1]);
    for (size_t index = 1; index <= 2; index++) {
        const og_tensor *list = og_node_constant(raising->node, index);
        int64_t groups = (int64_t)og_tensor_count(list);
        set_input(raising, index,
                  has_channels && groups > 0
                      ? repeat_constant(raising, list, input->dims[1].number / groups)
                      : repeat_for_channels(raising, og_node_input(raising->node, index)));
    }
    if (input->dtype == OG_DOUBLE)
        set_int(raising, "stash_type", OG_DOUBLE);
}

static void hamming_window_29(struct ogi_raising *raising)
{
    og_node_set_float(raising->node, "alpha", 25.0F / 46);
    og_node_set_float(raising->node, "beta", 21.0F / 46);
    raising->changed = true;
}

static void pad_11(struct ogi_raising *raising)
{
    const og_attr *value = og_node_get_attr(raising->node, "value");
    if (!is_reference(value) && og_node_get_float(raising->node, "value", 0) == 0)
        take_attr(raising, "value");
    attr_to_input(raising, "pads", 1);
    float_to_input(raising, "value", 2);
}

/* Give a Resize the inputs and attributes with which it samples as that of opset 10 did. */
static void resize_as_before(struct ogi_raising *raising, og_node *node, const char *scales,
                             const char *nearest_mode)
{
    /* Until opset 13 the region of interest cannot be left out. */
    ogi_set_input(node, 1,
                  raising->target < 13 ? add_numbers(raising, "roi", OG_FLOAT, 1, &(double){0}, 0)
                                       : "");
    ogi_set_input(node, 2, scales);
    og_node_set_string(node, "coordinate_transformation_mode", "asymmetric");
    og_node_set_string(node, "nearest_mode", nearest_mode);
    raising->changed = true;
}

/* Nearest sampling rounded down along an axis that grows, and up along one that shrinks. */
static void resize_11(struct ogi_raising *raising)
{
    og_node *node = raising->node;
    const char *scales = og_node_input(node, 1);
    size_t count = 0;
    const ogi_dim *elements =
        ogi_fact_elements(raising->run->facts, input_fact(raising, 1), &count);
    bool may_grow = !elements;
    bool may_shrink = !elements;
    for (size_t axis = 0; elements && axis < count; axis++) {
        double scale = 0;
        bool is_known = ogi_dim_real(elements[axis], &scale);
        may_grow = may_grow || !is_known || scale > 1;
        may_shrink = may_shrink || !is_known || scale < 1;
    }
    if (may_grow && may_shrink && !has_string(raising, "mode", "nearest", "linear") &&
        require_literal(raising, "mode")) {
        const char *one = add_numbers(raising, "one", OG_FLOAT, 0, &(double){1}, 1);
        const char *down = add(raising, "down", "Min", INPUTS(scales, one));
        scales = add(raising, "up", "Max", INPUTS(scales, one));
        og_node *shrink =
            ogi_add_node(raising->run, "shrink", "Resize", INPUTS(og_node_input(node, 0)));
        raising->run->before = shrink;
        resize_as_before(raising, shrink, down, "ceil");
        raising->run->before = node;
        set_input(raising, 0, og_node_output(shrink, 0));
    }
    resize_as_before(raising, node, scales, may_shrink && !may_grow ? "ceil" : "floor");
}

static void resize_13(struct ogi_raising *raising)
{
    /* An empty tensor stood for an input that is now left out. */
    for (size_t index = 1; index < og_node_input_count(raising->node); index++)
        if (is_empty(input_fact(raising, index)) ||
            (index == 2 && ogi_has_input(raising->node, 3) && !is_empty(input_fact(raising, 3))))
            set_input(raising, index, "");

    const char *transformation = "coordinate_transformation_mode";
    if (!require_literal(raising, transformation) ||
        !has_string(raising, transformation, "", "tf_half_pixel_for_nn") ||
        !require_literal(raising, "mode") || !require_literal(raising, "nearest_mode"))
        return;
    /* That mode is gone. It lay half a pixel beyond half_pixel, which rounding can make up for. */
    bool is_nearest = has_string(raising, "mode", "nearest", "nearest");
    if (is_nearest && has_string(raising, "nearest_mode", "", "floor"))
        set_string(raising, "nearest_mode", "round_prefer_ceil");
    else if (is_nearest &&
             has_string(raising, "nearest_mode", "round_prefer_floor", "round_prefer_floor"))
        set_string(raising, "nearest_mode", "ceil");
    else
        raising->obstacle = "nothing samples as its tf_half_pixel_for_nn mode did";
    set_string(raising, transformation, "half_pixel");
}

static void roi_align_16(struct ogi_raising *raising)
{
    set_string(raising, "coordinate_transformation_mode", "output_half_pixel");
}

/* Every port had a batch axis in front. So a Scan over that axis now holds the Scan itself. */
static void scan_9(struct ogi_raising *raising)
{
    og_node *node = raising->node;
    if (ogi_has_input(node, 0)) {
        raising->obstacle = "Scan no longer takes sequence lengths";
        return;
    }
    og_node_remove_input(node, 0);
    const og_attr *count = take_attr(raising, "num_scan_inputs");
    const og_attr *directions = take_attr(raising, "directions");
    const og_attr *step = take_attr(raising, "body");
    set_int(raising, "num_scan_inputs", (int64_t)og_node_input_count(node));

    og_graph *body = og_attr_graph(og_node_add_attr(node, "body", OG_ATTR_GRAPH), 0);
    og_graph_set_name(body, "batch_item");
    og_node *inner = og_graph_add_node(body, NULL, "Scan");
    og_node_copy_attr(inner, "body", step);
    og_node_copy_attr(inner, "num_scan_inputs", count);
    if (directions)
        og_node_copy_attr(inner, "scan_input_directions", directions);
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

static void scatter_11(struct ogi_raising *raising)
{
    og_node_set_op_type(raising->node, "ScatterElements");
    raising->changed = true;
}

static void slice_10(struct ogi_raising *raising)
{
    attr_to_input(raising, "starts", 1);
    attr_to_input(raising, "ends", 2);
    attr_to_input(raising, "axes", 3);
}

/* It spanned all axes from `axis` on, and now spans that one. */
static void softmax_13(struct ogi_raising *raising)
{
    og_node *node = raising->node;
    const struct ogi_fact *fact = input_fact(raising, 0);
    int64_t axis = og_node_get_int(node, "axis", 1);
    if (!is_reference(og_node_get_attr(node, "axis"))) {
        if (axis == -1 || (fact->rank > 0 && axis == fact->rank - 1))
            return;
        if (ogi_normalize_axes(&axis, 1, fact->rank) && fact->rank > 0) {
            int64_t last = fact->rank - 1;
            while (axis < last && ogi_dim_is(fact->dims[axis], 1))
                axis++;
            while (axis < last && ogi_dim_is(fact->dims[last], 1))
                last--;
            if (axis == last) {
                set_int(raising, "axis", axis);
                return;
            }
        }
    }
    const char *input = og_node_input(node, 0);
    const char *shape = add(raising, "shape", "Shape", INPUTS(input));
    og_node *flatten = ogi_add_node(raising->run, "flatten", "Flatten", INPUTS(input));
    const og_attr *attr = take_attr(raising, "axis");
    if (attr)
        og_node_copy_attr(flatten, "axis", attr);
    set_input(raising, 0, og_node_output(flatten, 0));
    reshape_output(raising, shape);
}

static void split_13(struct ogi_raising *raising)
{
    list_to_input(raising, "split");
}

static void split_18(struct ogi_raising *raising)
{
    if (ogi_has_input(raising->node, 1))
        return;
    ogi_keep_inputs(raising->node, 1);
    set_int(raising, "num_outputs", (int64_t)og_node_output_count(raising->node));
}

static void top_k_10(struct ogi_raising *raising)
{
    const og_attr *k = og_node_get_attr(raising->node, "k");
    if (k && !is_reference(k))
        og_node_set_ints(raising->node, "k", (int64_t[]){og_node_get_int(raising->node, "k", 0)},
                         1);
    attr_to_input(raising, "k", 1);
    if (k && is_reference(k)) {
        const char *shape = add_int(raising, "shape", 1);
        set_input(raising, 1,
                  add(raising, "list", "Reshape", INPUTS(og_node_input(raising->node, 1), shape)));
    }
}

static void upsample_9(struct ogi_raising *raising)
{
    attr_to_input(raising, "scales", 1);
}

static void upsample_10(struct ogi_raising *raising)
{
    og_node_set_op_type(raising->node, "Resize");
    raising->changed = true;
}

static void upsample_11(struct ogi_raising *raising)
{
    resize_as_before(raising, raising->node, og_node_input(raising->node, 1), "floor");
}

/* Every other change only allows more: types, optional ports, attributes, negative axes. */
static const struct step {
    const char *op_type; /* as the node has it at the start */
    int opset;
    void (*take)(struct ogi_raising *raising);
} steps[] = {
    {"BatchNormalization", 9, batch_normalization_9},
    {"BatchNormalization", 14, batch_normalization_14},
    {"Clip", 11, clip_11},
    {"DFT", 20, dft_20},
    {"Dropout", 10, dropout_10},
    {"Dropout", 12, dropout_12},
    {"Erf", 13, refuse_integers},
    {"GridSample", 20, grid_sample_20},
    {"GroupNormalization", 21, group_normalization_21},
    {"HammingWindow", 29, hamming_window_29},
    {"Hardmax", 13, softmax_13},
    {"LogSoftmax", 13, softmax_13},
    {"Pad", 11, pad_11},
    {"ReduceL1", 18, optional_axes_to_input},
    {"ReduceL2", 18, optional_axes_to_input},
    {"ReduceLogSum", 18, optional_axes_to_input},
    {"ReduceLogSum", 28, refuse_integers},
    {"ReduceLogSumExp", 18, optional_axes_to_input},
    {"ReduceLogSumExp", 28, refuse_integers},
    {"ReduceMax", 18, optional_axes_to_input},
    {"ReduceMean", 18, optional_axes_to_input},
    {"ReduceMin", 18, optional_axes_to_input},
    {"ReduceProd", 18, optional_axes_to_input},
    {"ReduceSum", 13, optional_axes_to_input},
    {"ReduceSumSquare", 18, optional_axes_to_input},
    {"Resize", 11, resize_11},
    {"Resize", 13, resize_13},
    {"RoiAlign", 16, roi_align_16},
    {"Scan", 9, scan_9},
    {"Scatter", 11, scatter_11},
    {"Slice", 10, slice_10},
    {"Softmax", 13, softmax_13},
    {"Split", 13, split_13},
    {"Split", 18, split_18},
    {"Squeeze", 13, optional_axes_to_input},
    {"TopK", 10, top_k_10},
    {"Unsqueeze", 13, axes_to_input},
    {"Upsample", 9, upsample_9},
    {"Upsample", 10, upsample_10},
    {"Upsample", 11, upsample_11},
};

static bool applies(const struct step *step, const char *op_type, int64_t from, int64_t target)
{
    return from < step->opset && step->opset <= target && strcmp(step->op_type, op_type) == 0;
}

bool ogi_raising_has_steps(const char *op_type, int64_t from, int64_t target)
{
    for (size_t index = 0; index < COUNT_OF(steps); index++)
        if (applies(&steps[index], op_type, from, target))
            return true;
    return false;
}

void ogi_raise_node(struct ogi_raising *raising, int64_t from)
{
    const char *op_type = og_node_op_type(raising->node);
    for (size_t index = 0; index < COUNT_OF(steps) && !raising->obstacle; index++)
        if (applies(&steps[index], op_type, from, raising->target))
            steps[index].take(raising);
}
