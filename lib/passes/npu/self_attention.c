#include "passes/npu/self_attention.h"

#include <math.h>

static bool same_elements(struct ogi_run *run, og_graph *graph, const char *a, const char *b)
{
    return strcmp(ogi_before_reshapes(run, graph, a), ogi_before_reshapes(run, graph, b)) == 0;
}

/* These give NULL, or the reason why not. */

static const char *read_sizes(struct ogi_self_attention *block)
{
    const struct ogi_attention *core = &block->core;
    for (int axis = 0; axis < OGI_ATTENTION_AXES; axis++) {
        block->dims[axis] = core->dims[axis].number;
        if (!ogi_dim_is_number(core->dims[axis]) || block->dims[axis] < 1 ||
            block->dims[axis] > INT32_MAX)
            return "its sizes are not fixed; set the model's input shapes first";
    }
    if (core->operands[OGI_KEYS].cache)
        return "it has a cache";
    for (int i = 0; i < OGI_ATTENTION_OPERANDS; i++)
        for (int axis = 0; axis < OGI_ATTENTION_AXES; axis++)
            if (!ogi_dim_is(core->operands[i].dims[axis], block->dims[axis]))
                return "its queries, keys and values differ in shape";
    if (core->softcap != 0 || core->factor.value || core->softmax_dtype != core->dtype)
        return "its scores are capped, scaled by a tensor or cast";
    return NULL;
}

/* Trace one of queries, keys and values to columns of a projection. */
static const char *find_heads(struct ogi_run *run, struct ogi_self_attention *block, int which)
{
    og_graph *graph = og_node_graph(block->core.softmax);
    const struct ogi_head_rows *rows = &block->core.operands[which].rows;
    struct ogi_projection *projection = &block->heads[which];
    int64_t width = block->dims[OGI_HEAD] * block->dims[OGI_FEATURE];
    struct ogi_columns columns = {rows->value, rows->parts * width, rows->part * width, 1,
                                  rows->scale};
    for (int hop = 0; rows->value && hop < OGI_MOST_HOPS && ogi_columns_step(run, graph, &columns);)
        hop++;
    if (!ogi_read_projection(graph, columns.value, projection) || columns.step != 1 ||
        columns.width != projection->width || (which == OGI_VALUES && columns.scale != 1))
        return "its heads are not cut straight from dense layers with constant weights";
    projection->first = columns.start;
    block->scale *= columns.scale;
    if (columns.scale != 1 && block->core.dtype == OG_FLOAT16)
        return "its scale would move behind a product that float16 might not hold";
    if (!same_elements(run, graph, projection->input, block->heads[0].input) ||
        projection->depth != block->heads[0].depth)
        return "its queries, keys and values do not come from one input";
    return NULL;
}

static bool closes_block(struct ogi_run *run, struct ogi_self_attention *block, og_node *end)
{
    og_graph *graph = og_node_graph(end);
    const struct ogi_fact *result = ogi_facts_input(run->facts, end, 0);
    if (!og_node_is(end, "Add") || !ogi_fact_static_shape(result, NULL) ||
        !ogi_fact_same_shape(result, ogi_facts_input(run->facts, end, 1)))
        return false;
    for (size_t port = 0; port < 2; port++) {
        const char *projected = ogi_before_reshapes(run, graph, og_node_input(end, port));
        block->end = end;
        block->residual = og_node_input(end, 1 - port);
        if (ogi_read_projection(graph, projected, &block->output) &&
            same_elements(run, graph, block->output.input, og_node_output(block->core.joined, 0)) &&
            block->output.depth == block->dims[OGI_HEAD] * block->dims[OGI_FEATURE] &&
            result->rank >= 1 && ogi_dim_is(ogi_dim_from_end(result, 1), block->output.width))
            return true;
    }
    return false;
}

static bool find_end(struct ogi_run *run, struct ogi_self_attention *block, const og_node *node,
                     int *budget)
{
    og_node *const *reader = ogi_readers_of(run, og_node_graph(node), og_node_output(node, 0));
    for (; *reader && --*budget > 0; reader++) {
        bool is_on_the_way = ogi_keeps_elements(run, *reader) ||
                             ogi_node_is_one_of(*reader, OP_TYPES("MatMul", "Gemm", "Add"));
        if (closes_block(run, block, *reader) ||
            (is_on_the_way && find_end(run, block, *reader, budget)))
            return true;
    }
    return false;
}

bool ogi_find_self_attention(struct ogi_run *run, og_node *softmax,
                             struct ogi_self_attention *block)
{
    if (!ogi_find_attention(run, softmax, &block->core))
        return false;
    block->scale = block->core.scale;
    const char *reason = ogi_node_opset(softmax) < 8 ? "it takes opset 8" : read_sizes(block);
    for (int i = 0; !reason && i < OGI_ATTENTION_OPERANDS; i++)
        reason = find_heads(run, block, i);
    if (!reason && !isfinite(block->scale))
        reason = "its scale is not finite";
    int budget = OGI_MOST_HOPS;
    if (!reason && !(block->core.joined && find_end(run, block, block->core.joined, &budget)))
        reason = "its heads are not joined, put through a dense layer and added to a residual";
    if (reason)
        ogi_decline(run, softmax, "%s", reason);
    return !reason;
}
