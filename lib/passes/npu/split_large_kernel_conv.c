/* A convolution with a long kernel becomes the sum of convolutions with pieces of that kernel. */
#include "passes/npu/region.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    DEFAULT_MAX_KERNEL = 192,
    GRAIN = 16,
    MOST_AXES = 3,
    MOST_PIECES = 4096
};

struct side {
    int64_t kernel;
    int64_t pads[2];
    int64_t piece_count;
};

struct splitting {
    og_node *conv;
    const char *input;
    size_t axis_count;
    struct side sides[MOST_AXES];
    int64_t piece_count;
    bool pads_first;
};

/* One piece along one axis. It needs less of the padded input: less padding first, then less data.
 */
struct span {
    int64_t start;
    int64_t length;
    int64_t pads[2];
    int64_t crops[2];
};

static int64_t max_kernel(const struct ogi_run *run)
{
    int64_t given = ogi_option_integer(run, "max-kernel", 0);
    return given > 0 ? given : DEFAULT_MAX_KERNEL;
}

static int64_t divide_up(int64_t number, int64_t divisor)
{
    return number / divisor + (number % divisor != 0);
}

static struct span span_of(const struct side *side, int64_t piece)
{
    int64_t grains = divide_up(side->kernel, GRAIN);
    int64_t start = GRAIN * divide_up(piece * grains, side->piece_count);
    int64_t end = GRAIN * divide_up((piece + 1) * grains, side->piece_count);
    end = end < side->kernel ? end : side->kernel;
    struct span span = {.start = start, .length = end - start};
    int64_t unneeded[] = {start, side->kernel - end};
    for (size_t i = 0; i < 2; i++) {
        int64_t left = side->pads[i] - unneeded[i];
        span.pads[i] = left > 0 ? left : 0;
        span.crops[i] = left > 0 ? 0 : -left;
    }
    return span;
}

/* On a short input a piece may see nothing but padding, which cropping the input cannot express. */
static bool always_sees_data(const struct side *side, ogi_dim size)
{
    int64_t shortest =
        ogi_dim_is_number(size) ? size.number : side->kernel - side->pads[0] - side->pads[1];
    for (int64_t piece = 0; piece < side->piece_count; piece++) {
        struct span span = span_of(side, piece);
        int64_t crop = span.crops[0] + span.crops[1];
        if (crop > 0 && crop >= shortest)
            return false;
    }
    return true;
}

static bool plan(struct ogi_run *run, og_node *conv, struct splitting *splitting)
{
    const og_tensor *weight = og_node_constant(conv, 1);
    size_t rank = og_tensor_rank(weight);
    size_t pad_count;
    const int64_t *pads = og_node_get_ints(conv, "pads", &pad_count);
    if (rank < 3 || rank > 2 + MOST_AXES || (pads && pad_count != 2 * (rank - 2)) ||
        !ogi_has_input(conv, 0) || !ogi_attr_is_all(conv, "strides", 1) ||
        !ogi_attr_is_all(conv, "dilations", 1) || ogi_pads_itself(conv) || ogi_node_opset(conv) < 2)
        return false;

    const struct ogi_fact *input = ogi_facts_input(run->facts, conv, 0);
    *splitting = (struct splitting){conv, og_node_input(conv, 0), rank - 2, .piece_count = 1};
    for (size_t axis = 0; axis < splitting->axis_count; axis++) {
        struct side *side = &splitting->sides[axis];
        side->kernel = og_tensor_dims(weight)[2 + axis];
        for (size_t i = 0; pads && i < 2; i++) {
            side->pads[i] = pads[i * splitting->axis_count + axis];
            if (side->pads[i] < 0 || side->pads[i] > INT32_MAX)
                return false;
        }
        if (side->kernel < 1 || side->kernel > INT32_MAX)
            return false;
        side->piece_count =
            divide_up(divide_up(side->kernel, GRAIN), divide_up(max_kernel(run), GRAIN));
        splitting->piece_count *= side->piece_count;
        if (splitting->piece_count > MOST_PIECES)
            return false;
        ogi_dim size = input->rank == (int)rank ? input->dims[2 + axis] : ogi_dim_unknown();
        if (side->piece_count > 1 && !ogi_can_slice(conv, size))
            return false;
        splitting->pads_first |= !always_sees_data(side, size);
    }
    return splitting->piece_count > 1;
}

static void pad_first(struct ogi_run *run, struct splitting *splitting)
{
    size_t rank = 2 + splitting->axis_count;
    int64_t pads[2 * (2 + MOST_AXES)] = {0};
    for (size_t axis = 0; axis < splitting->axis_count; axis++) {
        for (size_t i = 0; i < 2; i++) {
            pads[i * rank + 2 + axis] = splitting->sides[axis].pads[i];
            splitting->sides[axis].pads[i] = 0;
        }
    }
    splitting->input =
        ogi_build_named(run, "Pad", ARGS(VALUE(splitting->input), INTS("pads", pads, 2 * rank)),
                        "pad_%s", run->subject);
}

static const char *add_piece(struct ogi_run *run, const struct splitting *splitting, int64_t piece)
{
    size_t count = splitting->axis_count;
    struct ogi_slice crop = {0};
    int64_t kernel[MOST_AXES];
    int64_t pads[2 * MOST_AXES];
    char offsets[MOST_AXES * 24];
    size_t used = 0;
    struct ogi_array weight = {0};
    og_status status = ogi_array_of_tensor(&weight, og_node_constant(splitting->conv, 1));
    int64_t later_pieces = splitting->piece_count;
    for (size_t axis = 0; axis < count; axis++) {
        const struct side *side = &splitting->sides[axis];
        later_pieces /= side->piece_count;
        struct span span = span_of(side, piece / later_pieces % side->piece_count);
        kernel[axis] = span.length;
        pads[axis] = span.pads[0];
        pads[count + axis] = span.pads[1];
        used += (size_t)snprintf(offsets + used, sizeof offsets - used, "_%" PRId64, span.start);
        if (status == OG_OK)
            status = ogi_array_slice(&weight, &weight, 2 + axis, span.start, span.length, 1);
        if (span.crops[0] || span.crops[1]) {
            crop.starts.at[crop.starts.count++] = span.crops[0];
            crop.ends.at[crop.ends.count++] = span.crops[1] ? -span.crops[1] : INT64_MAX;
            crop.axes.at[crop.axes.count++] = 2 + (int64_t)axis;
        }
    }
    const char *weight_name = ogi_add_result(run, "weight", status, &weight);

    const char *input = splitting->input;
    size_t cropped = crop.axes.count;
    if (cropped)
        input = ogi_build_named(run, "Slice",
                                ARGS(VALUE(input), INTS("starts", crop.starts.at, cropped),
                                     INTS("ends", crop.ends.at, cropped),
                                     INTS("axes", crop.axes.at, cropped)),
                                "slice_conv_%s%s", run->subject, offsets);
    bool has_bias = piece == 0 && ogi_has_input(splitting->conv, 2);
    return ogi_build_named(run, "Conv",
                           ARGS(VALUE(input), VALUE(weight_name),
                                VALUE(has_bias ? og_node_input(splitting->conv, 2) : ""),
                                INTEGER("group", og_node_get_int(splitting->conv, "group", 1)),
                                INTS("kernel_shape", kernel, count), INTS("pads", pads, 2 * count)),
                           "conv_%s%s", run->subject, offsets);
}

static og_status visit(struct ogi_run *run, og_node *node)
{
    struct splitting splitting;
    if (!plan(run, node, &splitting))
        return OG_OK;
    size_t count = (size_t)splitting.piece_count;
    og_operand *terms = ogi_malloc(count, sizeof *terms);
    og_status status = terms ? ogi_rewrite_begin(run, node) : OG_ERROR_MEMORY;
    if (status == OG_OK) {
        if (splitting.pads_first)
            pad_first(run, &splitting);
        for (size_t piece = 0; piece < count; piece++)
            terms[piece] = VALUE(add_piece(run, &splitting, (int64_t)piece));
        const char *sum = ogi_build_named(run, "Sum", terms, count, "sum_%s", run->subject);
        ogi_put_results(run, node, &sum, 1);
        status = ogi_rewrite_commit(run, "split its kernel into %zu pieces", count);
    }
    free(terms);
    return status;
}

static const struct ogi_option options[] = {
    {"max-kernel", OG_OPTION_INTEGER, "Longest kernel side to leave whole (default 192)"},
    {0},
};

const struct og_pass ogi_pass_split_large_kernel_conv = {
    .name = "split-large-kernel-conv",
    .summary = "Split a Conv with a kernel side above 192 (max_kernel) into a sum of smaller ones",
    .flags = OG_PASS_EXACT,
    .group = "npu",
    .runs_by_default = true,
    .options = options,
    .op_types = OP_TYPES("Conv"),
    .visit_node = visit,
};
