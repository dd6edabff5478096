/* Convolution, pooling and resampling. */
#include "ops/audit.h"
#include "ops/rules.h"

#include <inttypes.h>
#include <math.h>

/* A sliding window along one spatial axis. */
struct window {
    ogi_dim extent; /* of the kernel, with its dilation */
    int64_t stride;
    int64_t pad_before;
    ogi_dim padding;
    bool same; /* padded so that only the stride changes the size */
    bool valid;
};

static struct window read_window(struct ogi_inference *call, ogi_dim kernel, int axis, int count)
{
    size_t at = (size_t)axis;
    const char *mode = ogi_text_attribute(call, "auto_pad", "");
    struct window window = {
        .stride = ogi_ints_attribute(call, "strides", at, 1),
        .same = strncmp(mode, "SAME", 4) == 0,
        .valid = strcmp(mode, "VALID") == 0,
    };
    if (at < og_attr_count(ogi_attribute(call, "kernel_shape")))
        kernel = ogi_dim_of(ogi_ints_attribute(call, "kernel_shape", at, 0));
    int64_t dilation = ogi_ints_attribute(call, "dilations", at, 1);
    window.extent = ogi_plus(call, ogi_times(call, ogi_plus(call, kernel, -1), dilation), 1);
    window.pad_before = ogi_ints_attribute(call, "pads", at, 0);
    window.padding = ogi_plus(call, ogi_dim_of(window.pad_before),
                              ogi_ints_attribute(call, "pads", at + (size_t)count, 0));
    /* The two exclude each other, and runtimes differ on which one counts. */
    if ((window.same || window.valid) && !ogi_dim_is(window.padding, 0))
        window = (struct window){.extent = ogi_dim_unknown()};
    return window;
}

static ogi_dim window_count(struct ogi_inference *call, ogi_dim size, const struct window *window)
{
    struct ogi_algebra *algebra = call->algebra;
    if (window->same)
        return ogi_over_up(call, size, window->stride);
    ogi_dim room =
        ogi_dim_subtract(algebra, ogi_dim_add(algebra, size, window->padding), window->extent);
    ogi_dim whole = ogi_over_up(call, ogi_plus(call, room, 1), window->stride);
    if (!ogi_int_attribute(call, "ceil_mode", 0))
        return ogi_dim_is_number(room) && room.number < 0 ? ogi_dim_unknown() : whole;
    /* A window that would start in the padding at the end does not count. */
    ogi_dim begun =
        ogi_dim_min(algebra, ogi_plus(call, ogi_over_up(call, room, window->stride), 1),
                    ogi_over_up(call, ogi_plus(call, size, window->pad_before), window->stride));
    if (ogi_dim_is_number(begun) && begun.number <= 0)
        return ogi_dim_unknown();
    /* ONNX's inference counts that window before opset 22. Wide windows never start there. */
    bool may_start_late = !ogi_dim_at_most(algebra, ogi_plus(call, window->padding, window->stride),
                                           ogi_plus(call, window->extent, window->pad_before));
    if (may_start_late && (call->opset < 22 || *og_node_domain(call->node)) &&
        !ogi_dim_equal(begun, ogi_plus(call, ogi_over_up(call, room, window->stride), 1)))
        return ogi_dim_unknown();
    /* With VALID the standard ignores ceil_mode, and ONNX Runtime does not. */
    return window->valid && !ogi_dim_equal(begun, whole) ? ogi_dim_unknown() : begun;
}

/* Batch and channels of input 0, and unknown spatial dimensions. The weights also tell the rank. */
static struct ogi_shape start_shape(struct ogi_inference *call, size_t weights)
{
    int64_t rank = ogi_input(call, 0)->rank;
    int64_t wanted = ogi_input(call, weights)->rank;
    size_t kernel_rank = og_attr_count(ogi_attribute(call, "kernel_shape"));
    if (wanted < 0 && kernel_rank)
        wanted = (int64_t)kernel_rank + 2;
    if (rank >= 0 && wanted >= 0 && rank != wanted)
        ogi_contradict(call, 0, weights, "the kernel does not fit the rank");
    ogi_require_rank(call, 0, 2, OGI_MAX_RANK);
    rank = rank < 0 ? wanted : rank;
    struct ogi_shape shape = ogi_shape_of_rank(rank >= 2 && !call->contradicted ? rank : -1);
    shape.dims[0] = ogi_input_dim(call, 0, 0);
    shape.dims[1] = ogi_input_dim(call, 0, 1);
    return shape;
}

/*
 * Runtimes round the count of windows toward zero, and let a pool be empty. A branch or a body may
 * be guarded by a test of just this size.
 */
static void demand_room(struct ogi_inference *call, int axis, const struct window *window,
                        bool is_pool)
{
    ogi_dim padded = ogi_dim_add(call->algebra, ogi_input_dim(call, 0, axis), window->padding);
    ogi_dim lack = ogi_dim_subtract(call->algebra, window->extent, padded);
    if (!window->same && !call->facts->conditional && window->stride > 0 &&
        ogi_dim_is_number(lack) && ogi_dim_is_number(padded) &&
        lack.number / window->stride > is_pool)
        ogi_object(call, OG_FAULT_SHAPE,
                   "the kernel spans %" PRId64 " elements, but '%.200s' has %" PRId64
                   " with its padding",
                   window->extent.number, og_node_input(call->node, 0), padded.number);
}

static struct ogi_shape slide(struct ogi_inference *call, size_t weights)
{
    struct ogi_shape shape = start_shape(call, weights);
    for (int i = 2; i < shape.rank; i++) {
        struct window window =
            read_window(call, ogi_input_dim(call, weights, i), i - 2, shape.rank - 2);
        demand_room(call, i, &window, weights == SIZE_MAX);
        /* ONNX Runtime pads a pool as if it had no dilation. */
        bool is_disputed = window.same && weights == SIZE_MAX &&
                           ogi_ints_attribute(call, "dilations", (size_t)i - 2, 1) != 1;
        shape.dims[i] = is_disputed ? ogi_dim_unknown()
                                    : window_count(call, ogi_input_dim(call, 0, i), &window);
    }
    return shape;
}

static void convolve(struct ogi_inference *call, size_t weights, og_dtype dtype)
{
    struct ogi_shape shape = slide(call, weights);
    int64_t groups = ogi_int_attribute(call, "group", 1);
    call->dtypes[0] = dtype;
    if (!ogi_unify(&shape.dims[1], ogi_times(call, ogi_input_dim(call, weights, 1), groups)))
        ogi_contradict(call, 0, weights, "the numbers of channels differ");
    shape.dims[1] = ogi_input_dim(call, weights, 0);
    ogi_set_shape(call, 0, &shape);
}

void ogi_infer_conv(struct ogi_inference *call)
{
    convolve(call, 1, call->dtypes[0]);
}

void ogi_infer_conv_integer(struct ogi_inference *call)
{
    convolve(call, 1, OG_INT32);
}

static const struct ogi_fact *with_axis_moved(struct ogi_inference *call,
                                              const struct ogi_fact *fact, bool to_back)
{
    if (!fact || fact->rank < 3)
        return fact;
    struct ogi_shape shape = {0};
    int from = to_back ? 1 : fact->rank - 1;
    ogi_shape_extend(&shape, fact, 0, fact->rank);
    ogi_shape_remove(&shape, from);
    ogi_shape_insert(&shape, to_back ? shape.rank : 1, fact->dims[from]);
    return ogi_fact_tensor(call->facts, fact->dtype, shape.dims, shape.rank);
}

/* Apply a rule that expects channels first, where the first `count` inputs have them last. */
static void infer_channels_last(struct ogi_inference *call, ogi_shape_fn *rule, size_t count)
{
    const struct ogi_fact *given[2];
    count = count < call->input_count ? count : call->input_count;
    for (size_t i = 0; i < count; i++) {
        given[i] = call->inputs[i];
        call->inputs[i] = with_axis_moved(call, given[i], false);
    }
    rule(call);
    for (size_t i = 0; i < count; i++)
        call->inputs[i] = given[i];
    for (size_t i = 0; count && i < call->output_count; i++)
        call->outputs[i] = with_axis_moved(call, call->outputs[i], true);
}

void ogi_infer_nhwc_conv(struct ogi_inference *call)
{
    infer_channels_last(call, ogi_infer_conv, 2);
}

void ogi_infer_nhwc_fused_conv(struct ogi_inference *call)
{
    infer_channels_last(call, ogi_infer_conv, 1);
}

static void convolve_quantized(struct ogi_inference *call)
{
    convolve(call, 3, ogi_input(call, 7)->dtype);
}

void ogi_infer_quantized_conv(struct ogi_inference *call)
{
    infer_channels_last(call, convolve_quantized, ogi_int_attribute(call, "channels_last", 0) != 0);
}

/* The size that a window slides over to give `count` positions. */
static ogi_dim covered_size(struct ogi_inference *call, ogi_dim count, const struct window *window)
{
    ogi_dim reach = ogi_times(call, ogi_plus(call, count, -1), window->stride);
    return ogi_dim_subtract(call->algebra, ogi_dim_add(call->algebra, reach, window->extent),
                            window->padding);
}

void ogi_infer_conv_transpose(struct ogi_inference *call)
{
    struct ogi_shape shape = start_shape(call, 1);
    int64_t given = (int64_t)og_attr_count(ogi_attribute(call, "output_shape"));
    if (!ogi_unify(&shape.dims[1], ogi_input_dim(call, 1, 0)))
        ogi_contradict(call, 0, 1, "the numbers of channels differ");
    shape.dims[1] = ogi_times(call, ogi_input_dim(call, 1, 1), ogi_int_attribute(call, "group", 1));
    for (int i = 2; i < shape.rank; i++) {
        struct window window = read_window(call, ogi_input_dim(call, 1, i), i - 2, shape.rank - 2);
        int64_t extra = ogi_ints_attribute(call, "output_padding", (size_t)i - 2, 0);
        ogi_dim size = ogi_input_dim(call, 0, i);
        if (given)
            shape.dims[i] = ogi_dim_of(
                ogi_ints_attribute(call, "output_shape", (size_t)(given - shape.rank + i), -1));
        else if (!window.same)
            shape.dims[i] = ogi_plus(call, covered_size(call, size, &window), extra);
        else if (!extra && ogi_dim_lowest(window.extent) >= window.stride)
            shape.dims[i] = ogi_times(call, size, window.stride);
    }
    ogi_set_shape(call, 0, &shape);
}

void ogi_infer_causal_conv(struct ogi_inference *call)
{
    ogi_dim history = ogi_times(call, ogi_plus(call, ogi_input_dim(call, 1, 2), -1),
                                ogi_int_attribute(call, "dilation", 1));
    ogi_set_like_input(call, 0, 0);
    OGI_SET_DIMS(call, 1, ogi_input_dim(call, 0, 0), ogi_input_dim(call, 0, 1), history);
}

static void pool(struct ogi_inference *call)
{
    struct ogi_shape shape = slide(call, SIZE_MAX);
    call->dtypes[1] = OG_INT64;
    ogi_set_shape(call, 0, &shape);
    ogi_set_shape(call, 1, &shape);
}

void ogi_infer_pool(struct ogi_inference *call)
{
    infer_channels_last(call, pool, ogi_int_attribute(call, "channels_last", 0) != 0);
}

void ogi_infer_nhwc_pool(struct ogi_inference *call)
{
    infer_channels_last(call, pool, 1);
}

void ogi_infer_global_pool(struct ogi_inference *call)
{
    struct ogi_shape shape = ogi_input_shape(call, 0);
    int first = ogi_int_attribute(call, "channels_last", 0) ? 1 : 2;
    for (int i = 0; i < shape.rank - 2; i++)
        shape.dims[first + i] = ogi_dim_of(1);
    ogi_set_shape(call, 0, &shape);
}

void ogi_infer_unpool(struct ogi_inference *call)
{
    struct ogi_shape shape = start_shape(call, SIZE_MAX);
    struct ogi_shape given = ogi_input_as_shape(call, 2);
    for (int i = 2; i < shape.rank && !ogi_is_given(call, 2); i++) {
        struct window window = read_window(call, ogi_dim_unknown(), i - 2, shape.rank - 2);
        shape.dims[i] = covered_size(call, ogi_input_dim(call, 0, i), &window);
    }
    ogi_set_shape(call, 0, given.rank >= 0 ? &given : &shape);
}

void ogi_infer_roi_pool(struct ogi_inference *call)
{
    OGI_SET_DIMS(call, 0, ogi_input_dim(call, 1, 0), ogi_input_dim(call, 0, 1),
                 ogi_dim_of(ogi_ints_attribute(call, "pooled_shape", 0, -1)),
                 ogi_dim_of(ogi_ints_attribute(call, "pooled_shape", 1, -1)));
}

void ogi_infer_roi_align(struct ogi_inference *call)
{
    ogi_dim regions = ogi_input_dim(call, 1, 0);
    if (!ogi_unify(&regions, ogi_input_dim(call, 2, 0)))
        ogi_contradict(call, 1, 2, "the numbers of regions differ");
    OGI_SET_DIMS(call, 0, regions, ogi_input_dim(call, 0, 1),
                 ogi_dim_of(ogi_int_attribute(call, "output_height", 1)),
                 ogi_dim_of(ogi_int_attribute(call, "output_width", 1)));
}

void ogi_infer_grid_sample(struct ogi_inference *call)
{
    const struct ogi_fact *grid = ogi_input(call, 1);
    struct ogi_shape shape = {2, {ogi_input_dim(call, 0, 0), ogi_input_dim(call, 0, 1)}};
    if (!ogi_unify(&shape.dims[0], ogi_input_dim(call, 1, 0)))
        ogi_contradict(call, 0, 1, "the batch sizes differ");
    ogi_shape_extend(&shape, grid, 1, grid->rank - 1);
    ogi_set_shape(call, 0, &shape);
}

void ogi_infer_affine_grid(struct ogi_inference *call)
{
    struct ogi_shape shape = ogi_input_as_shape(call, 1);
    ogi_shape_remove(&shape, 1);
    ogi_shape_append(&shape, ogi_dim_of(shape.rank - 1));
    ogi_set_shape(call, 0, &shape);
}

void ogi_infer_col2im(struct ogi_inference *call)
{
    struct ogi_shape shape = ogi_input_as_shape(call, 1);
    struct ogi_shape block = ogi_input_as_shape(call, 2);
    ogi_shape_insert(&shape, 0,
                     ogi_dim_divide(call->algebra, ogi_input_dim(call, 0, 1),
                                    ogi_product(call, block.dims, block.rank)));
    ogi_shape_insert(&shape, 0, ogi_input_dim(call, 0, 0));
    ogi_set_shape(call, 0, &shape);
}

static ogi_dim scaled_size(struct ogi_inference *call, ogi_dim size, ogi_dim factor)
{
    double scale;
    int exponent;
    if (!ogi_dim_real(factor, &scale) || !(scale > 0x1p-30 && scale < 0x1p30))
        return ogi_dim_unknown();
    /* Runtimes multiply in single precision, so 10 * 0.7 is 7, and ONNX's inference makes it 6. */
    if (ogi_dim_is_number(size) && ogi_dim_is_modest(size)) {
        int64_t rounded = (int64_t)(float)((float)size.number * (float)scale);
        return rounded == (int64_t)((double)size.number * scale) ? ogi_dim_of(rounded)
                                                                 : ogi_dim_unknown();
    }
    if (scale == floor(scale))
        return ogi_times(call, size, (int64_t)scale);
    if (frexp(scale, &exponent) == 0.5)
        return ogi_over(call, size, (int64_t)(1 / scale));
    return ogi_dim_unknown();
}

/* Turn the wanted sizes into those that keep the aspect ratio. */
static void keep_aspect_ratio(struct ogi_rule_list *sizes, const struct ogi_shape *shape,
                              const int *axes, bool not_larger)
{
    float scale = not_larger ? INFINITY : 0;
    bool known = true;
    for (int i = 0; known && i < sizes->count; i++) {
        ogi_dim size = shape->dims[axes[i]];
        known = ogi_dim_is_number(size) && size.number > 0 && ogi_dim_is_number(sizes->items[i]);
        float ratio = known ? (float)sizes->items[i].number / (float)size.number : 0;
        scale = not_larger ? fminf(scale, ratio) : fmaxf(scale, ratio);
    }
    for (int i = 0; i < sizes->count; i++) {
        float size = roundf(scale * (float)shape->dims[axes[i]].number);
        sizes->items[i] =
            known && fabsf(size) < 0x1p62F ? ogi_dim_of((int64_t)size) : ogi_dim_unknown();
    }
}

void ogi_infer_resize(struct ogi_inference *call)
{
    struct ogi_rule_list scales;
    struct ogi_rule_list sizes;
    struct ogi_rule_list list;
    int axes[OGI_MAX_FOLLOWED];
    ogi_operand_list(call, "scales", call->input_count == 2 ? 1 : 2, &scales);
    ogi_input_list(call, 3, &sizes);
    struct ogi_shape shape = ogi_input_shape(call, 0);
    if (!ogi_operand_list(call, "axes", SIZE_MAX, &list)) {
        if (shape.rank < 0 && (sizes.count > 0 || scales.count > 0))
            shape = ogi_shape_of_rank(sizes.count > 0 ? sizes.count : scales.count);
        ogi_list_all_axes(&list, shape.rank);
    }
    if (!ogi_axes(call, &list, shape.rank, axes))
        return;

    const char *policy = ogi_text_attribute(call, "keep_aspect_ratio_policy", "stretch");
    if (sizes.count == list.count && strcmp(policy, "stretch") != 0)
        keep_aspect_ratio(&sizes, &shape, axes, strcmp(policy, "not_larger") == 0);
    /* The standard scales the cropped region, and ONNX Runtime the whole input. */
    bool crops = strcmp(ogi_text_attribute(call, "coordinate_transformation_mode", ""),
                        "tf_crop_and_resize") == 0;
    for (int i = 0; i < list.count; i++) {
        ogi_dim *size = &shape.dims[axes[i]];
        if (sizes.count == list.count)
            *size = sizes.items[i];
        else if (scales.count == list.count && !crops)
            *size = scaled_size(call, *size, scales.items[i]);
        else
            *size = ogi_dim_unknown();
    }
    ogi_set_shape(call, 0, &shape);
}
