/* A 1-D convolution, and the cheap operators that follow it, become 2-D with a height of one. */
#include "passes/npu/layout.h"

enum {
    HEIGHT = 2
};

/* The new axis goes before the last, which also keeps a broadcast operand of any rank aligned. */
static const char *enter(struct ogi_run *run, const og_node *node, const char *value)
{
    int rank = ogi_facts_get(run->facts, run->graph, value)->rank;
    if (rank == 0 || rank == 1)
        return value;
    int64_t axis = rank < 0 ? HEIGHT : rank - 1;
    const og_tensor *constant = og_graph_get_constant(run->graph, value);
    if (og_dtype_bits(og_tensor_dtype(constant)) >= 8 && (rank == 2 || rank == 3)) {
        const int64_t *old = og_tensor_dims(constant);
        int64_t dims[] = {old[0], old[1], 1, 1};
        dims[axis] = 1;
        dims[axis + 1] = old[axis];
        struct ogi_array array = {0};
        og_status status = ogi_array_of_tensor(&array, constant);
        if (status == OG_OK)
            status = ogi_array_reshape(&array, &array, dims, (size_t)rank + 1);
        return ogi_add_result(run, "2d", status, &array);
    }
    return ogi_build_named(run, "Unsqueeze", ARGS(VALUE(value), INTS("axes", &axis, 1)),
                           "Unsqueeze_before_%s", og_node_label(node));
}

static const char *leave(struct ogi_run *run, const og_node *node, size_t port,
                         const struct ogi_fact *fact)
{
    (void)fact;
    return ogi_build_named(run, "Squeeze",
                           ARGS(VALUE(og_node_output(node, port)), INTEGER("axes", HEIGHT)),
                           "Squeeze_after_%s_%zu", run->subject, port);
}

static const struct ogi_axis_layout with_height = {enter, leave};

static const struct {
    char name[13];
    size_t count;
    int64_t height;
} lists[] = {{"kernel_shape", 1, 1}, {"strides", 1, 1}, {"dilations", 1, 1}, {"pads", 2, 0}};

static bool is_conv1d(struct ogi_run *run, const og_node *node)
{
    bool is_proven = false;
    for (size_t i = 0; i < 2; i++) {
        int rank = ogi_facts_input(run->facts, node, i)->rank;
        if (!ogi_has_input(node, i) || (rank >= 0 && rank != 3))
            return false;
        is_proven |= rank == 3;
    }
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        size_t count;
        if (!og_node_get_ints(node, lists[i].name, &count))
            continue;
        if (count != lists[i].count)
            return false;
        is_proven = true;
    }
    return is_proven;
}

static og_status convert_conv(struct ogi_run *run, og_node *node)
{
    TRY(ogi_rewrite_begin(run, node));
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const int64_t *old = og_node_get_ints(node, lists[i].name, NULL);
        if (!old)
            continue;
        int64_t values[] = {lists[i].height, old[0], lists[i].height, old[lists[i].count - 1]};
        og_node_set_ints(node, lists[i].name, values, 2 * lists[i].count);
    }
    ogi_layout_move(run, &with_height, node, 2);
    return ogi_rewrite_commit(run, "made 2-D");
}

static bool has_axis(const og_node *node)
{
    return og_node_is(node, "Concat") || og_node_is(node, "Split");
}

/* The number of inputs that get a height if the node joins a region; 0 if it cannot. */
static size_t data_input_count(const og_node *node)
{
    if (has_axis(node)) {
        int64_t axis = og_node_get_int(node, "axis", og_node_is(node, "Concat"));
        if (axis < -3 || axis > 2)
            return 0;
        return og_node_is(node, "Concat") ? og_node_input_count(node) : 1;
    }
    if (og_node_is(node, "BatchNormalization"))
        return og_node_output_count(node) == 1 && og_node_get_int(node, "spatial", 1);
    return og_node_is(node, "InstanceNormalization") ? 1 : ogi_elementwise_arity(node);
}

static og_status visit(struct ogi_run *run, og_node *node)
{
    if (og_node_is(node, "Conv"))
        return is_conv1d(run, node) ? convert_conv(run, node) : OG_OK;
    size_t count = data_input_count(node);
    if (!ogi_layout_reaches(run, node, count))
        return OG_OK;
    for (size_t i = 0; i < count; i++) {
        int rank = ogi_facts_input(run->facts, node, i)->rank;
        bool is_moved = ogi_layout_moved(run, og_node_graph(node), og_node_input(node, i));
        if (!is_moved && (rank < 0 || rank > 3))
            return OG_OK;
    }

    TRY(ogi_rewrite_begin(run, node));
    if (has_axis(node)) {
        int64_t axis = (og_node_get_int(node, "axis", og_node_is(node, "Concat")) + 3) % 3;
        og_node_set_int(node, "axis", axis == HEIGHT ? HEIGHT + 1 : axis);
    }
    ogi_layout_move(run, &with_height, node, count);
    return ogi_rewrite_commit(run, "made 2-D, like the convolution before it");
}

const struct og_pass ogi_pass_conv1d_to_conv2d = {
    .name = "conv1d-to-conv2d",
    .summary = "Make 1-D convolutions, and the element-wise nodes after them, 2-D",
    .flags = OG_PASS_EXACT,
    .group = "npu",
    .runs_by_default = true,
    .visit_node = visit,
    .once = true,
};
