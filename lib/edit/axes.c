/* `axes` moved from an attribute to an input, at a different opset for each operator. */
#include "ir/node.h"

#include <inttypes.h>

enum {
    NEVER = INT16_MAX
};

static const struct axes_form {
    const char *op_type;
    int attribute_since;
    int input_since;
    size_t input;
} FORMS[] = {
    {"Squeeze", 1, 13, 1},         {"Unsqueeze", 1, 13, 1},
    {"ReduceSum", 1, 13, 1},       {"ReduceL1", 1, 18, 1},
    {"ReduceL2", 1, 18, 1},        {"ReduceLogSum", 1, 18, 1},
    {"ReduceLogSumExp", 1, 18, 1}, {"ReduceMax", 1, 18, 1},
    {"ReduceMean", 1, 18, 1},      {"ReduceMin", 1, 18, 1},
    {"ReduceProd", 1, 18, 1},      {"ReduceSumSquare", 1, 18, 1},
    {"Slice", 1, 10, 3},           {"Pad", NEVER, 18, 3},
    {"Resize", 18, NEVER, 0},      {"CenterCropPad", 18, NEVER, 0},
};

static og_status set_axes_input(og_node *node, size_t input, const int64_t *axes, size_t count)
{
    char *name = ogi_format("%s_axes", og_node_label(node));
    if (!name)
        return OG_ERROR_MEMORY;
    og_graph *graph = ogi_node_graph(node);
    int64_t length = (int64_t)count;
    og_tensor *tensor =
        og_graph_add_initializer(graph, name, OG_INT64, &length, 1, axes, count * sizeof *axes);
    free(name);
    if (!tensor)
        return ogi_last_failure();
    TRY(og_node_remove_attr(node, "axes"));
    return ogi_node_put_port(node, OG_BEFORE, input, ogi_value_find(graph, og_tensor_name(tensor)));
}

static og_status set_axes(og_node *node, const int64_t *axes, size_t count)
{
    int64_t opset = og_graph_opset(ogi_node_graph(node), NULL);
    for (const struct axes_form *form = FORMS; form < FORMS + COUNT_OF(FORMS); form++) {
        if (!og_node_is(node, form->op_type))
            continue;
        if (opset >= form->input_since)
            return set_axes_input(node, form->input, axes, count);
        if (opset >= form->attribute_since)
            return og_node_set_ints(node, "axes", axes, count);
    }
    return ogi_fail(OG_ERROR_UNSUPPORTED, "node '%s': %s has no axes at opset %" PRId64,
                    og_node_label(node), node->op_type, opset);
}

og_status og_node_set_axes(og_node *node, const int64_t *axes, size_t count)
{
    return OGI_EDIT(node, set_axes(node, axes, count));
}
