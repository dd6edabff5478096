/* Computing in a wider type what an older version does not take. */
#include "passes/convert/conversion.h"

#include "ir/dtype.h"

/* They move, pick or compare elements, so any type that holds them all gives the same. */
static const char *const *const SELECTING = OP_TYPES(
    "Abs", "ArgMax", "ArgMin", "Clip", "Compress", "Concat", "DepthToSpace", "Equal", "Expand",
    "Flatten", "Gather", "GatherElements", "GatherND", "Greater", "GreaterOrEqual", "IsInf",
    "IsNaN", "Less", "LessOrEqual", "Max", "MaxPool", "Min", "NonZero", "Pad", "ReduceMax",
    "ReduceMin", "Relu", "Reshape", "ReverseSequence", "Sign", "Slice", "SpaceToDepth", "Split",
    "Squeeze", "Tile", "TopK", "Transpose", "Unique", "Unsqueeze", "Where");
/* On integers they wrap around, as the cast back does. */
static const char *const *const WRAPPING = OP_TYPES("Add", "CumSum", "Div", "Mul", "Neg", "Sub");

/* The types that hold every value of this one, the best supported first. */
static const og_dtype *wider_types(og_dtype dtype)
{
    static const og_dtype small[] = {OG_FLOAT, OG_INT32, OG_INT64, 0};
    static const og_dtype word[] = {OG_INT64, OG_DOUBLE, 0}, half[] = {OG_FLOAT, 0};
    if (ogi_dtype_is_integer(dtype))
        return og_dtype_bits(dtype) <= 16 ? small : og_dtype_bits(dtype) == 32 ? word : half + 1;
    return dtype == OG_FLOAT16 || dtype == OG_BFLOAT16 ? half : half + 1;
}

static bool is_exact(const og_node *node, og_dtype from, og_dtype to)
{
    if (ogi_dtype_is_float(from))
        return !ogi_node_has_trait(node, OGI_KEEPS_TYPES | OGI_RANDOM) && !ogi_first_subgraph(node);
    return ogi_node_is_one_of(node, SELECTING) ||
           (ogi_node_is_one_of(node, WRAPPING) && ogi_dtype_is_integer(to));
}

struct bridge {
    uint8_t group; /* of the node's own schema */
    og_dtype from, to;
};

static bool plan_bridge(struct ogi_run *run, const og_node *node, const og_schema *target,
                        struct bridge *bridge)
{
    for (size_t i = 0; i < og_node_input_count(node); i++) {
        const struct ogi_formal_port *own = ogi_schema_port(og_node_schema(node), OG_BEFORE, i);
        const struct ogi_formal_port *port = ogi_schema_port(target, OG_BEFORE, i);
        const struct ogi_fact *fact = ogi_facts_input(run->facts, node, i);
        if (!own || !own->group || !port || fact->kind != OG_TYPE_TENSOR || !fact->dtype ||
            ogi_port_takes(port, fact->dtype))
            continue;
        for (const og_dtype *to = wider_types(fact->dtype); *to; to++) {
            *bridge = (struct bridge){own->group, fact->dtype, *to};
            if (ogi_port_takes(port, *to) && is_exact(node, fact->dtype, *to))
                return true;
        }
    }
    return false;
}

static bool is_bridged(const struct bridge *bridge, const og_node *node, og_side side, size_t index)
{
    const struct ogi_formal_port *port = ogi_schema_port(og_node_schema(node), side, index);
    return port && port->group == bridge->group;
}

static const char *cast(struct ogi_run *run, const char *label, const char *value, og_dtype dtype)
{
    /* The greatest of no elements is the lowest number, which must not come out as true. */
    if (dtype == OG_BOOL)
        return ogi_build(run, label, "Greater", ARGS(VALUE(value), INTEGER(NULL, 0)));
    return ogi_build(run, label, "Cast", ARGS(VALUE(value), INTEGER("to", dtype)));
}

og_status ogi_bridge_types(struct ogi_run *run, og_node *node, const og_schema *target)
{
    struct bridge bridge;
    if (!og_schema_is_standard(target) || !plan_bridge(run, node, target, &bridge))
        return OG_OK;
    size_t input_count = og_node_input_count(node), output_count = og_node_output_count(node);
    size_t count = input_count + og_node_attr_count(node);
    og_operand *operands = ogi_arena_array(&run->scratch, count, sizeof *operands);
    const char **results = ogi_arena_array(&run->scratch, output_count + 1, sizeof *results);
    if (!operands || !results)
        return OG_ERROR_MEMORY;

    TRY(ogi_rewrite_begin(run, node));
    for (size_t i = 0; i < count; i++) {
        const og_attr *attr = i < input_count ? NULL : og_node_attr(node, i - input_count);
        const char *input = og_node_input(node, i);
        if (ogi_has_input(node, i) && is_bridged(&bridge, node, OG_BEFORE, i))
            input = cast(run, "widen", input, bridge.to);
        operands[i] = attr ? (og_operand){.name = og_attr_name(attr), .attr = attr} : VALUE(input);
    }
    struct ogi_node_spec spec = {og_node_op_type(node), operands, count,
                                 .output_count = output_count};
    const og_node *wide = ogi_build_node(run, &spec);
    for (size_t i = 0; wide && i < output_count; i++) {
        results[i] = og_node_output(wide, i);
        if (is_bridged(&bridge, node, OG_AFTER, i))
            results[i] = cast(run, "narrow", results[i], bridge.from);
    }
    ogi_put_results(run, node, results, output_count);
    return ogi_rewrite_commit(run, "computes in %s", og_dtype_name(bridge.to));
}
