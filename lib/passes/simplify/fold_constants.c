#include "rewrite/pass.h"

#include "ops/eval.h"
#include "ops/operators.h"

bool ogi_can_evaluate(const og_node *node)
{
    if (!ogi_reads_only_constants(node) || !og_node_output_count(node))
        return false;
    const struct ogi_operator *entry = ogi_operator_find(node);
    return entry && entry->evaluate && !og_node_function(node);
}

/* The part of a constant's bytes that folding one reader helps to free. */
static og_status share_of(struct ogi_run *run, const og_node *node, size_t index, uint64_t *share)
{
    og_graph *graph = og_node_graph(node);
    const char *value = og_node_input(node, index);
    const og_tensor *tensor = og_node_constant(node, index);
    union ogi_word *known = ogi_map_put(run->memo, (const void *)&tensor, sizeof(void *));
    if (!known)
        return OG_ERROR_MEMORY;
    /* It is worked out before the first reader goes, and kept with 1 added. */
    if (!known->number) {
        size_t count;
        og_node **readers = og_graph_get_next_nodes(graph, value, &count);
        if (!readers)
            return OG_ERROR_MEMORY;
        bool freed = !(og_graph_value_flags(graph, value) &
                       (OG_VALUE_OUTER | OG_VALUE_OUTPUT | OG_VALUE_ANNOTATED));
        for (size_t i = 0; freed && i < count; i++)
            freed = readers[i] == node || ogi_can_evaluate(readers[i]);
        og_free((void *)readers);
        known->number = 1 + (freed && count ? og_tensor_size(tensor) / count : 0);
    }
    *share = known->number - 1;
    return OG_OK;
}

/* Whether the outputs would take more room than the inputs that go, beyond the allowance. */
static og_status inflates(struct ogi_run *run, const struct ogi_evaluation *call, bool *answer)
{
    uint64_t size = 0, share;
    for (size_t i = 0; i < call->output_count; i++) {
        uint64_t more = ogi_data_size(call->outputs[i].dtype, call->outputs[i].count);
        size = more > UINT64_MAX - size ? UINT64_MAX : size + more;
    }
    for (size_t i = 0; size > run->options.max_growth && i < call->input_count; i++) {
        if (!ogi_has_input(call->node, i))
            continue;
        TRY(share_of(run, call->node, i, &share));
        /* A constant that is read twice is freed once. */
        const void *key[] = {call->node, og_node_constant(call->node, i)};
        union ogi_word *counted = ogi_map_put(run->memo, (const void *)key, sizeof key);
        if (!counted)
            return OG_ERROR_MEMORY;
        if (!counted->number++)
            size -= share < size ? share : size;
    }
    *answer = size > run->options.max_growth;
    return OG_OK;
}

/* A quantized weight that is widened by hand, as by Cast and Mul, stays quantized. */
static bool dequantizes(const og_node *node, og_dtype result)
{
    const og_tensor *input = og_node_constant(node, 0);
    return og_tensor_count(input) > 1 &&
           (og_tensor_dtype(input) == OG_INT8 || og_tensor_dtype(input) == OG_UINT8) &&
           og_dtype_bits(result) > 8 && ogi_node_is_one_of(node, OP_TYPES("Cast", "CastLike"));
}

static bool matches(const struct ogi_array *array, const struct ogi_fact *fact)
{
    bool same = array->dtype == fact->dtype && (int)array->rank == fact->rank;
    for (size_t axis = 0; same && axis < array->rank; axis++)
        same = ogi_dim_is(fact->dims[axis], array->dims[axis]);
    return same;
}

static og_status evaluate(struct ogi_run *run, og_node *node, struct ogi_array *arrays)
{
    struct ogi_evaluation call = {.node = node,
                                  .input_count = og_node_input_count(node),
                                  .inputs = arrays,
                                  .output_count = og_node_output_count(node),
                                  .outputs = arrays + og_node_input_count(node)};
    /* The inputs may have become constant since the round began. */
    TRY(ogi_facts_infer_node(run->facts, node));
    for (size_t i = 0; i < call.output_count; i++) {
        const struct ogi_fact *fact = ogi_facts_output(run->facts, node, i);
        struct ogi_array *out = &call.outputs[i];
        if (!ogi_fact_static_shape(fact, out->dims) ||
            !ogi_element_count(out->dims, (size_t)fact->rank, &out->count))
            return ogi_no_result();
        out->dtype = fact->dtype;
        out->rank = (size_t)fact->rank;
    }
    bool too_large;
    TRY(inflates(run, &call, &too_large));
    if (too_large || dequantizes(node, call.outputs->dtype))
        return ogi_no_result();

    for (size_t i = 0; i < call.input_count; i++) {
        if (ogi_has_input(node, i))
            TRY(ogi_array_of_tensor(&arrays[i], og_node_constant(node, i)));
    }
    TRY(ogi_operator_find(node)->evaluate(&call));
    for (size_t i = 0; i < call.output_count; i++) {
        if (!matches(&call.outputs[i], ogi_facts_output(run->facts, node, i)))
            return ogi_no_result();
    }
    return OG_OK;
}

/* A result that is shared is an operand's own data, and stays where that is. */
static void keep_external(const struct ogi_array *arrays, size_t input_count, size_t count)
{
    bool is_external = false;
    for (size_t i = 0; i < input_count; i++)
        is_external |= ogi_stems_from_external(arrays[i].payload);
    for (size_t i = input_count; is_external && i < count; i++)
        if (arrays[i].payload && atomic_load(&arrays[i].payload->references) == 1)
            arrays[i].payload->stems_from_external = true;
}

static og_status visit(struct ogi_run *run, og_node *node)
{
    if (!ogi_can_evaluate(node))
        return OG_OK;

    size_t input_count = og_node_input_count(node);
    size_t count = input_count + og_node_output_count(node);
    struct ogi_array *arrays = ogi_calloc(count, sizeof *arrays);
    if (!arrays)
        return OG_ERROR_MEMORY;
    og_status status = evaluate(run, node, arrays);
    if (status == OG_OK && (status = ogi_rewrite_begin(run, node)) == OG_OK) {
        keep_external(arrays, input_count, count);
        ogi_fold_node(run, node, arrays + input_count);
        status = ogi_rewrite_commit(run, "%s of constants folded", og_node_op_type(node));
    }
    for (size_t i = 0; i < count; i++)
        ogi_array_release(&arrays[i]);
    free(arrays);
    return status == OG_ERROR_UNSUPPORTED ? OG_OK : status;
}

const struct og_pass ogi_pass_fold_constants = {
    .name = "fold-constants",
    .summary = "Compute nodes whose inputs are constant, unless the model would grow",
    .flags = OG_PASS_SIMPLIFY | OG_PASS_EXACT,
    .group = "simplify",
    .runs_by_default = true,
    .visit_node = visit,
    .enters_functions = true,
};
