/* Who reads a weight, and whether all of them can do with a quantized one. */
#include "passes/precision/quantize.h"

#include "ir/constant.h"

enum {
    LONGEST_DETOUR = 16 /* of nodes that only move a weight's elements */
};

const char *const ogi_quantized_op_types[] = {"MatMul", "Gemm", "Conv", "Gather", NULL};

void ogi_obstruct(struct ogi_weight *weight, const char *format, ...)
{
    if (*weight->obstacle)
        return;
    va_list arguments;
    va_start(arguments, format);
    ogi_format_message(weight->obstacle, format, arguments);
    va_end(arguments);
}

static void blame(struct ogi_weight *weight, const og_node *node, const char *cause)
{
    ogi_obstruct(weight, "'%s' (%s) reads it, %s", og_node_label(node), og_node_op_type(node),
                 cause);
}

static size_t input_index(const struct ogi_port *reader)
{
    return (size_t)(reader - reader->node->ports[OG_BEFORE]);
}

static const struct ogi_value *first_output(const og_node *node)
{
    return node->port_count[OG_AFTER] ? node->ports[OG_AFTER][0].value : NULL;
}

/* The rows of a table of sines only ever scale other data. Those of an embedding are added too. */
static bool is_only_a_factor(const struct ogi_value *value, unsigned *steps)
{
    if (!value || !value->readers || ++*steps > LONGEST_DETOUR)
        return false;
    for (const struct ogi_port *reader = value->readers; reader; reader = reader->next) {
        const og_node *node = reader->node;
        bool is_factor = og_node_is(node, "Mul")
                             ? !og_node_constant(node, 0) && !og_node_constant(node, 1)
                             : strcmp(og_node_op_type(node), "RotaryEmbedding") == 0;
        if (!is_factor && !ogi_node_has_trait(node, OGI_IGNORES_DATA) &&
            !((ogi_node_has_trait(node, OGI_MOVES) || og_node_is(node, "Cast")) &&
              is_only_a_factor(first_output(node), steps)))
            return false;
        /* All the layers of a model read the same table. */
        if (is_factor)
            *steps = 0;
    }
    return true;
}

/* False if the input is not one for weights. */
static bool find_axes(struct ogi_weight_use *use, size_t rank)
{
    const og_node *node = use->node;
    bool sums_last;
    if (og_node_is(node, "MatMul")) {
        sums_last = use->input == 0;
    } else if (og_node_is(node, "Gemm") && use->input < 2 && rank == 2) {
        sums_last = use->input ? og_node_get_int(node, "transB", 0) != 0
                               : og_node_get_int(node, "transA", 0) == 0;
    } else if (og_node_is(node, "Gather") && use->input == 0 && rank == 2) {
        sums_last = og_node_get_int(node, "axis", 0) % 2 == 0;
    } else {
        use->summed_axis = 1;
        return og_node_is(node, "Conv") && use->input == 1;
    }
    use->summed_axis = rank - (sums_last ? 1 : 2);
    use->channel_axis = rank - (sums_last ? 2 : 1);
    return true;
}

static bool is_kept(const struct ogi_keep_lists *lists, const og_node *node)
{
    while (node && !ogi_is_kept(lists, node))
        node = ogi_node_graph(node)->owner;
    return node != NULL;
}

static bool is_chosen(const struct ogi_quantize_settings *settings, const og_node *node)
{
    for (size_t i = 0; i < settings->op_type_count; i++)
        if (og_node_is(node, settings->op_types[i]))
            return true;
    return settings->op_type_count == 0 && ogi_node_is_one_of(node, ogi_quantized_op_types);
}

static bool refers_to_caller(const og_node *node)
{
    for (size_t i = 0; i < og_node_attr_count(node); i++)
        if (*og_attr_reference(og_node_attr(node, i)))
            return true;
    return false;
}

static bool suits_nbits(const struct ogi_weight *weight, struct ogi_weight_use use)
{
    if (og_node_is(use.node, "Gather"))
        return og_node_get_int(use.node, "axis", 0) % 2 == 0;
    return !og_node_is(use.node, "Conv") && use.input == 1 && og_tensor_rank(weight->tensor) == 2;
}

/* Weights are often stored in a half type, and cast for the nodes that compute in float. */
static bool is_float_cast(const og_node *node)
{
    return og_node_is(node, "Cast") && ogi_fits_single((og_dtype)og_node_get_int(node, "to", 0));
}

/* `axes` gives the stored axis for each of the value's. */
static og_status add_use(struct ogi_weight *weight, const struct ogi_quantize_settings *settings,
                         const struct ogi_port *reader, const size_t *axes)
{
    struct ogi_weight_use use = {reader->node, .input = input_index(reader)};
    const og_node *node = use.node;
    unsigned steps = 0;
    if (is_kept(&settings->keep, node))
        blame(weight, node, "and is to be kept");
    else if (og_node_function(node))
        blame(weight, node, "and is a function: run inline-functions first");
    else if (settings->writes_nbits && is_float_cast(node))
        blame(weight, node, "which only the format qdq can hold");
    else if (!is_chosen(settings, node))
        blame(weight, node, "and is not among the operators to quantize");
    else if (refers_to_caller(node) || !find_axes(&use, og_tensor_rank(weight->tensor)))
        blame(weight, node, "but not as a weight");
    else if (og_node_is(node, "Gather") && is_only_a_factor(first_output(node), &steps))
        blame(weight, node, "as a table of factors and not as an embedding");
    else if (settings->writes_nbits && !suits_nbits(weight, use))
        blame(weight, node, "in a way that only the format qdq can hold");
    use.summed_axis = axes[use.summed_axis];
    use.channel_axis = axes[use.channel_axis];
    if (settings->writes_nbits && weight->uses.count &&
        weight->uses.items->summed_axis != use.summed_axis)
        blame(weight, node,
              "along another axis than others do, which only the format qdq can hold");
    return VECTOR_PUSH(weight->uses, use);
}

/* False if the node does more than to pass the weight on. MatMulNBits would skip a Cast. */
static bool move_axes(const og_node *node, const struct ogi_quantize_settings *settings,
                      size_t rank, const size_t *axes, size_t *moved)
{
    size_t count = 0;
    const int64_t *perm = og_node_get_ints(node, "perm", &count);
    bool is_identity =
        og_node_is(node, "Identity") || (is_float_cast(node) && !settings->writes_nbits);
    if ((!is_identity && !og_node_is(node, "Transpose")) || refers_to_caller(node))
        return false;
    for (size_t i = 0; i < rank; i++) {
        uint64_t from = is_identity ? i : count == rank ? (uint64_t)perm[i] : rank - 1 - i;
        if (from >= rank)
            return false;
        moved[i] = axes[from];
    }
    return true;
}

static og_status follow(struct ogi_weight *weight, const struct ogi_quantize_settings *settings,
                        const struct ogi_value *value, const size_t *axes, unsigned steps)
{
    if (ogi_value_flags(value) & (OG_VALUE_OUTPUT | OG_VALUE_ANNOTATED))
        ogi_obstruct(weight, "'%s' is an output, or has an annotation", value->name);
    for (const struct ogi_port *reader = value ? value->readers : NULL;
         reader && !*weight->obstacle; reader = reader->next) {
        size_t moved[OGI_MAX_RANK] = {0};
        if (ogi_port_is_capture(reader))
            TRY(follow(weight, settings, ogi_captured_as(reader), axes, steps));
        else if (steps < LONGEST_DETOUR && !is_kept(&settings->keep, reader->node) &&
                 move_axes(reader->node, settings, og_tensor_rank(weight->tensor), axes, moved))
            TRY(follow(weight, settings, first_output(reader->node), moved, steps + 1));
        else if (settings->writes_nbits || !ogi_node_has_trait(reader->node, OGI_IGNORES_DATA))
            TRY(add_use(weight, settings, reader, axes));
    }
    return OG_OK;
}

og_status ogi_find_weight_uses(struct ogi_weight *weight,
                               const struct ogi_quantize_settings *settings)
{
    og_tensor *constant;
    size_t axes[OGI_MAX_RANK];
    for (size_t i = 0; i < OGI_MAX_RANK; i++)
        axes[i] = i;
    TRY(ogi_constant_of(weight->value, &constant));
    if (!ogi_fits_single(og_tensor_dtype(weight->tensor)))
        ogi_obstruct(weight, "it is %s", og_dtype_name(og_tensor_dtype(weight->tensor)));
    else if (og_tensor_is_sparse(weight->tensor) || og_tensor_rank(weight->tensor) > OGI_MAX_RANK)
        ogi_obstruct(weight, "it is sparse, or has too many axes");
    else if (!constant || ogi_training_uses(weight->value))
        ogi_obstruct(weight, "callers may override it, or it is trained");
    TRY(follow(weight, settings, weight->value, axes, 0));
    if (weight->uses.count == 0)
        ogi_obstruct(weight, "nothing reads its elements");
    return OG_OK;
}
