/* `axes` moved from an attribute to an input, at a different opset for each operator. */
#include "ir/node.h"
#include "schema/traits.h"

#include <inttypes.h>

static og_status set_axes_input(og_node *node, size_t input, const int64_t *axes, size_t count)
{
    char *name = ogi_format("%s_axes", node->label ? node->label->text : node->op_type);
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
    struct ogi_place place;
    if (ogi_find_place(og_node_schema(node), "axes", &place))
        return place.attr ? og_node_set_ints(node, "axes", axes, count)
                          : set_axes_input(node, place.input, axes, count);
    return ogi_fail(OG_ERROR_UNSUPPORTED, "node '%s': %s has no axes at opset %" PRId64,
                    og_node_label(node), node->op_type, opset);
}

og_status og_node_set_axes(og_node *node, const int64_t *axes, size_t count)
{
    return OGI_EDIT(node, set_axes(node, axes, count));
}
