/*
 * Once its bounds are constant, ONNX infers that a Slice of opset 10 keeps a symbolic size, and
 * ONNX Runtime plans its memory by that. A declared symbol prevails, so such a result gets its own.
 */
#include "rewrite/runner.h"

#include "ir/graph.h"

#include <stdio.h>

static bool is_misleading(struct ogi_run *run, const og_type *declared, size_t axis, ogi_dim before)
{
    const char *symbol = og_type_dim_symbol(declared, axis);
    const char *inherited = ogi_dim_text(ogi_facts_algebra(run->facts), before);
    if (!symbol || !*symbol)
        return !declared || og_type_dim(declared, axis) < 0;
    return inherited && strcmp(symbol, inherited) == 0;
}

static og_status declare_axis(struct ogi_run *run, const og_node *slice, size_t axis)
{
    og_graph *graph = og_node_graph(slice);
    const char *value = og_node_output(slice, 0);
    const struct ogi_fact *input = ogi_facts_input(run->facts, slice, 0);
    const struct ogi_fact *output = ogi_facts_output(run->facts, slice, 0);
    og_type *declared = og_graph_get_type(graph, value);
    if (ogi_dim_is_number(input->dims[axis]) ||
        ogi_dim_equal(input->dims[axis], output->dims[axis]) ||
        !is_misleading(run, declared, axis, input->dims[axis]))
        return OG_OK;
    if (!declared && !(declared = og_graph_declare(graph, OG_VALUE_INFO, value)))
        return ogi_last_failure();
    if (og_type_rank(declared) != output->rank) {
        int64_t unknown[OGI_MAX_RANK];
        memset(unknown, -1, sizeof unknown);
        TRY(og_type_set_tensor(declared, output->dtype, unknown, (size_t)output->rank));
    }
    size_t size = strlen(value) + sizeof "_size_00";
    char *symbol = ogi_arena_alloc(&run->scratch, size);
    if (!symbol)
        return OG_ERROR_MEMORY;
    (void)snprintf(symbol, size, "%s_size_%zu", value, axis);
    return og_type_set_dim_symbol(declared, axis, symbol);
}

static og_status declare_result(void *context, og_node *node)
{
    struct ogi_run *run = context;
    if (!og_node_is(node, "Slice") || !og_node_constant(node, 1) || !og_node_constant(node, 2) ||
        !(og_graph_value_flags(og_node_graph(node), og_node_output(node, 0)) & OG_VALUE_READ))
        return OG_OK;
    if (!run->facts)
        TRY(ogi_facts_infer(run->model, OG_INFER_LENIENT | OG_INFER_REFRESH, &run->facts));
    const struct ogi_fact *output = ogi_facts_output(run->facts, node, 0);
    struct ogi_slice slice;
    if (!output->dtype || output->rank < 0 || !ogi_get_slice(run, node, &slice) ||
        ogi_facts_input(run->facts, node, 0)->rank != output->rank)
        return ogi_facts_status(run->facts);
    for (size_t i = 0; i < slice.axes.count; i++)
        TRY(declare_axis(run, node, (size_t)slice.axes.at[i]));
    return ogi_facts_status(run->facts);
}

og_status ogi_declare_old_slices(struct ogi_run *run)
{
    if (og_model_opset(run->model, NULL) != 10)
        return OG_OK;
    og_status status = ogi_visit_nodes(og_model_graph(run->model), declare_result, run);
    ogi_facts_free(run->facts);
    run->facts = NULL;
    return status;
}
