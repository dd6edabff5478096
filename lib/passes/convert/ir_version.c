#include "passes/convert/ir_version.h"

#include "ir/attr.h"
#include "ir/node.h"

static void require(struct ogi_ir_need *need, int64_t version, const char *format, ...)
    OGI_PRINTF(3, 4);

static void require(struct ogi_ir_need *need, int64_t version, const char *format, ...)
{
    if (version <= need->version)
        return;
    need->version = version;
    va_list arguments;
    va_start(arguments, format);
    ogi_format_message(need->reason, format, arguments);
    va_end(arguments);
}

static void require_dtype(struct ogi_ir_need *need, og_dtype dtype, const char *name)
{
    /* The newest element type of each IR version, from 8 on. */
    static const og_dtype newest[] = {OG_BFLOAT16,   OG_FLOAT8E5M2FNUZ, OG_INT4,
                                      OG_FLOAT4E2M1, OG_FLOAT8E8M0,     OG_INT2};
    int64_t version = dtype > OG_BFLOAT16 ? 8 : dtype == OG_BFLOAT16 ? 4 : 0;
    for (size_t i = 0; i < COUNT_OF(newest) && dtype > newest[i]; i++)
        version++;
    require(need, version, "the type %s of '%s'",
            og_dtype_name(dtype) ? og_dtype_name(dtype) : "unknown to us", name);
}

static void require_type(struct ogi_ir_need *need, const og_type *type, const char *name)
{
    for (; og_type_get_kind(type); type = og_type_element(type)) {
        if (og_type_get_kind(type) == OG_TYPE_OPTIONAL)
            require(need, 8, "the optional type of '%s'", name);
        if (og_type_get_kind(type) == OG_TYPE_SPARSE_TENSOR)
            require(need, 8, "the sparse type of '%s'", name);
        require_dtype(need, og_type_dtype(type), name);
    }
}

static void require_tensor(struct ogi_ir_need *need, const og_tensor *tensor, const char *name)
{
    if (og_tensor_is_sparse(tensor))
        require(need, 6, "the sparse tensor '%s'", name);
    require_dtype(need, og_tensor_dtype(tensor), name);
}

static void require_node(struct ogi_ir_need *need, const og_node *node)
{
    const char *label = og_node_label(node);
    if (*og_node_overload(node))
        require(need, 10, "the overload of node '%s'", label);
    if (ogi_extras(node)->children)
        require(need, 11, "the device configuration of node '%s'", label);
    FOR_EACH (const og_attr, attr, node->attrs) {
        for (size_t i = 0; og_attr_tensor(attr, i); i++)
            require_tensor(need, og_attr_tensor(attr, i), label);
        for (size_t i = 0; og_attr_type(attr, i); i++)
            require_type(need, og_attr_type(attr, i), label);
    }
}

static void require_function(struct ogi_ir_need *need, const og_graph *function)
{
    const char *name = og_graph_name(function);
    require(need, 8, "the function '%s'", name);
    FOR_EACH (const og_attr, attr, function->attrs)
        if (og_attr_get_kind(attr) != OG_ATTR_UNDEFINED)
            require(need, 9, "the default of '%s' in function '%s'", og_attr_name(attr), name);
    if (*og_function_overload(function))
        require(need, 10, "the overload of function '%s'", name);
}

static og_status require_graph(og_graph *graph, void *need)
{
    if (og_function_domain(graph))
        require_function(need, graph);
    if (ogi_extras(graph)->children)
        require(need, 5, "the quantization annotations of graph '%s'", og_graph_name(graph));
    FOR_EACH (const og_tensor, tensor, graph->initializers.first) {
        const char *name = og_tensor_name(tensor);
        if (!ogi_lists_weights_as_inputs(graph->model))
            require(need, 4, "the initializer '%s'", name);
        require_tensor(need, tensor, name);
    }
    for (og_role role = OG_INPUT; role <= OG_VALUE_INFO; role++)
        FOR_EACH (const og_type, type, graph->declarations[role].first)
            require_type(need, type, og_type_name(type));
    FOR_EACH (const og_node, node, graph->nodes.first)
        require_node(need, node);
    return OG_OK;
}

og_status ogi_find_ir_need(og_model *model, struct ogi_ir_need *need)
{
    static const int64_t for_ml[] = {0, 3, 6, 8, 9, 10};
    int64_t opset = og_model_opset(model, ""), ml = og_model_opset(model, "ai.onnx.ml");
    *need = (struct ogi_ir_need){0};
    require(need, 3, "its opset imports");
    require(need, opset < 9 ? 3 : ogi_ir_version_for_opset(opset), "its opset %d", (int)opset);
    if (ml > 0)
        require(need, for_ml[ml < 5 ? ml : 5], "its opset %d of ai.onnx.ml", (int)ml);
    if (ogi_extras(model)->children)
        require(need, 7, "its training data");
    return ogi_walk_model(model, require_graph, need);
}
