/* An average over a large window becomes averages over small ones, in series. */
#include "passes/npu/region.h"

#include <inttypes.h>

enum {
    LARGEST_AREA = 255
};

static int64_t smallest_factor(int64_t number)
{
    for (int64_t factor = 2; factor * factor <= number; factor++)
        if (number % factor == 0)
            return factor;
    return number;
}

/* Take the next stage's window out of `rest`. A prime side that is too long has to stay so. */
static void take_stage(int64_t rest[2], int64_t stage[2])
{
    memcpy(stage, rest, 2 * sizeof *stage);
    rest[0] = rest[1] = 1;
    while (stage[0] * stage[1] > LARGEST_AREA) {
        int longer = stage[1] > stage[0];
        int64_t factor = smallest_factor(stage[longer]);
        if (factor == stage[0] * stage[1])
            break;
        stage[longer] /= factor;
        rest[longer] *= factor;
    }
}

/* Whether the windows tile the input without overlap, and none of them hangs over its edge. */
static bool has_whole_windows(struct ogi_run *run, const og_node *node, int64_t window[2])
{
    size_t sides;
    size_t stride_count;
    const int64_t *kernel = og_node_get_ints(node, "kernel_shape", &sides);
    const int64_t *strides = og_node_get_ints(node, "strides", &stride_count);
    if (!kernel || !strides || sides != 2 || stride_count != 2 ||
        !ogi_attr_is_all(node, "pads", 0) || !ogi_attr_is_all(node, "dilations", 1))
        return false;
    bool rounds_up = og_node_get_int(node, "ceil_mode", 0) || ogi_pads_itself(node);
    const struct ogi_fact *input = ogi_facts_input(run->facts, node, 0);
    for (size_t i = 0; i < 2; i++) {
        window[i] = kernel[i];
        if (kernel[i] != strides[i] || kernel[i] < 1 || kernel[i] > INT32_MAX)
            return false;
        bool is_fixed = input->rank == 4 && ogi_dim_is_number(input->dims[2 + i]);
        if (is_fixed && input->dims[2 + i].number < kernel[i])
            return false;
        if (rounds_up && (!is_fixed || input->dims[2 + i].number % kernel[i] != 0))
            return false;
    }
    return true;
}

static og_status visit(struct ogi_run *run, og_node *node)
{
    int64_t window[2];
    int64_t stage[2];
    if (!ogi_has_input(node, 0) || !has_whole_windows(run, node, window))
        return OG_OK;
    int64_t rest[] = {window[0], window[1]};
    take_stage(rest, stage);
    if (rest[0] * rest[1] == 1)
        return OG_OK;

    TRY(ogi_rewrite_begin(run, node));
    const char *value = og_node_input(node, 0);
    int count = 0;
    for (; stage[0] * stage[1] > 1; take_stage(rest, stage))
        value = ogi_build_named(
            run, "AveragePool",
            ARGS(VALUE(value), INTS("kernel_shape", stage, 2), INTS("strides", stage, 2)), "%s_%d",
            run->subject, count++);
    ogi_put_results(run, node, &value, 1);
    return ogi_rewrite_commit(run, "split a window of %" PRId64 "x%" PRId64 " into %d stages",
                              window[0], window[1], count);
}

const struct og_pass ogi_pass_split_average_pool = {
    .name = "split-average-pool",
    .summary = "Split an AveragePool over more than 255 elements into smaller ones in series",
    .flags = OG_PASS_EXACT,
    .group = "npu",
    .runs_by_default = true,
    .op_types = OP_TYPES("AveragePool"),
    .visit_node = visit,
};
