#include "support/walk.h"

#include "support/fail.h"

og_graph **list_graphs(og_model *model)
{
    return require(og_model_get_graphs(model, NULL));
}

bool is_main_graph(const og_graph *graph)
{
    return graph == og_model_graph(og_graph_model(graph));
}

og_attr *holding_attr(const og_graph *graph)
{
    og_attr *attr;
    FOR_EACH_ATTR (attr, og_graph_owner(graph)) {
        for (size_t i = 0; og_attr_graph(attr, i) != NULL; i++) {
            if (og_attr_graph(attr, i) == graph)
                return attr;
        }
    }
    return NULL;
}

og_tensor *constant_of(const og_node *node)
{
    if (!og_node_is(node, "Constant") || og_node_output_count(node) != 1)
        return NULL;
    return og_graph_get_constant(og_node_graph(node), og_node_output(node, 0));
}

bool is_fed_input(og_graph *graph, const og_type *input)
{
    return og_model_ir_version(og_graph_model(graph)) >= 4 ||
           og_graph_get_initializer(graph, og_type_name(input)) == NULL;
}
