#include "codec/pinned.h"

#include "ir/graph.h"
#include "schema/traits.h"

enum {
    LONGEST_SHAPE = 64 /* elements of a shape, or of pads, axes or scales */
};

static bool reads_as_sizes(const struct ogi_port *reader, const og_tensor *tensor)
{
    const og_node *node = reader->node;
    size_t input = (size_t)(reader - node->ports[OG_BEFORE]);
    bool is_index = tensor->dtype == OG_INT64 || tensor->dtype == OG_INT32;
    bool is_short = og_tensor_count(tensor) <= LONGEST_SHAPE;
    if (og_node_function(node))
        return is_index || is_short;
    /* ONNX Runtime folds the branch away, and does not find a condition in a data file. */
    if (og_node_is(node, "If"))
        return true;
    /* Inference follows short lists of integers through any arithmetic. */
    if (is_index)
        return is_short ||
               (input == 1 && (og_node_is(node, "Split") || og_node_is(node, "SplitToSequence")));
    return is_short &&
           (ogi_input_is_exact(og_node_schema(node), input) ||
            (input > 0 && (og_node_is(node, "Resize") || og_node_is(node, "Upsample"))));
}

static bool decides_a_shape(const struct ogi_value *value, const og_tensor *tensor)
{
    for (const struct ogi_port *reader = value ? value->readers : NULL; reader;
         reader = reader->next)
        if (ogi_port_is_capture(reader) ? decides_a_shape(ogi_captured_as(reader), tensor)
                                        : reads_as_sizes(reader, tensor))
            return true;
    return false;
}

bool ogi_must_stay_inline(const og_tensor *tensor)
{
    const og_graph *graph = ogi_parent(tensor, OGI_GRAPH);
    const og_attr *attr = ogi_parent(tensor, OGI_ATTR);
    const og_node *node = attr ? ogi_parent(attr, OGI_NODE) : NULL;
    if ((graph && ogi_root_graph(graph)->form == OGI_FUNCTION) ||
        og_node_is(node, "ConstantOfShape"))
        return true;
    bool is_constant = node && og_node_is(node, "Constant") && node->port_count[OG_AFTER];
    const struct ogi_value *value = is_constant ? node->ports[OG_AFTER][0].value
                                    : graph     ? tensor->mention.value
                                                : NULL;
    return tensor->rank <= 1 && decides_a_shape(value, tensor);
}
