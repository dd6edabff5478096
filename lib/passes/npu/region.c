#include "passes/npu/region.h"

bool ogi_attr_is_all(const og_node *node, const char *name, int64_t value)
{
    size_t count;
    const int64_t *values = og_node_get_ints(node, name, &count);
    for (size_t i = 0; values && i < count; i++)
        if (values[i] != value)
            return false;
    return values || !og_node_get_attr(node, name);
}

bool ogi_pads_itself(const og_node *node)
{
    return strncmp(og_node_get_string(node, "auto_pad", ""), "SAME", 4) == 0;
}

/* ONNX infers that a Slice of opset 10 keeps a symbolic size, and ONNX Runtime plans by that. */
bool ogi_can_slice(const og_node *node, ogi_dim size)
{
    return ogi_node_opset(node) != 10 || ogi_dim_is_number(size);
}

const char *ogi_build_named(struct ogi_run *run, const char *op_type, const og_operand *operands,
                            size_t operand_count, const char *format, ...)
{
    char name[OGI_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    ogi_format_message(name, format, arguments);
    va_end(arguments);
    struct ogi_node_spec spec = {op_type, operands, operand_count, .name = name};
    return og_node_output(ogi_build_node(run, &spec), 0);
}

const char *ogi_add_result(struct ogi_run *run, const char *label, og_status status,
                           struct ogi_array *array)
{
    ogi_rewrite_check(run, status);
    const char *name = status == OG_OK ? ogi_add_array(run, label, array) : NULL;
    ogi_array_release(array);
    return name;
}

const char *ogi_add_columns(struct ogi_run *run, const og_tensor *tensor, int64_t first,
                            int64_t count)
{
    struct ogi_array array = {0};
    og_status status = ogi_array_of_tensor(&array, tensor);
    if (status == OG_OK)
        status = ogi_array_slice(&array, &array, array.rank - 1, first, count, 1);
    return ogi_add_result(run, "columns", status, &array);
}
