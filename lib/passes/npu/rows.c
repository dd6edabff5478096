/* Keeping activations as matrices, a row for each token, through the nodes that work row by row. */
#include "passes/npu/rows.h"

struct rows {
    int64_t dims[2];
};

static bool get_rows(const struct ogi_fact *fact, struct rows *rows)
{
    int64_t dims[OGI_MAX_RANK];
    if (fact->rank < 1 || !ogi_fact_static_shape(fact, dims))
        return false;
    *rows = (struct rows){{1, dims[fact->rank - 1]}};
    for (int axis = 0; axis < fact->rank - 1; axis++)
        if (dims[axis] < 1 || __builtin_mul_overflow(rows->dims[0], dims[axis], &rows->dims[0]))
            return false;
    return rows->dims[1] > 0;
}

static const char *enter(struct ogi_run *run, const og_node *node, const char *value)
{
    const struct ogi_fact *fact = ogi_facts_get(run->facts, run->graph, value);
    struct rows rows;
    if (fact->rank <= 2 || !get_rows(fact, &rows))
        return value;
    return ogi_build_named(run, "Reshape", ARGS(VALUE(value), INTS(NULL, rows.dims, 2)),
                           "Reshape_before_%s", og_node_label(node));
}

static const char *add_exit(struct ogi_run *run, const og_node *node, size_t port,
                            const struct ogi_fact *fact)
{
    int64_t dims[OGI_MAX_RANK];
    ogi_fact_static_shape(fact, dims);
    return ogi_build_named(
        run, "Reshape",
        ARGS(VALUE(og_node_output(node, port)), INTS(NULL, dims, (size_t)fact->rank)),
        "Reshape_after_%s", og_node_label(node));
}

const struct ogi_axis_layout ogi_rows = {enter, add_exit};

static bool is_last_axis(int64_t axis, int rank)
{
    return axis == -1 || axis == rank - 1;
}

/* Whether an operand has the rows of the result, or the same row for all of them. */
static bool is_aligned(const struct ogi_fact *operand, const struct ogi_fact *result, int64_t count)
{
    struct rows rows;
    return operand->rank == 0 || (get_rows(operand, &rows) && operand->rank <= result->rank &&
                                  (rows.dims[0] == 1 || rows.dims[0] == count));
}

/* The number of inputs to flatten, if the node works row by row; else 0. */
static size_t data_input_count(struct ogi_run *run, const og_node *node, int rank)
{
    struct ogi_ints axes;
    if (og_node_is(node, "MatMul"))
        return ogi_facts_input(run->facts, node, 1)->rank == 2;
    if (og_node_is(node, "ReduceMean"))
        return og_node_get_int(node, "keepdims", 1) && ogi_get_ints(run, node, "axes", 1, &axes) &&
               axes.count == 1 && is_last_axis(axes.at[0], rank);
    if (og_node_is(node, "LayerNormalization"))
        return og_node_output_count(node) == 1 &&
               is_last_axis(og_node_get_int(node, "axis", -1), rank) &&
               ogi_facts_input(run->facts, node, 1)->rank == 1 &&
               (!ogi_has_input(node, 2) || ogi_facts_input(run->facts, node, 2)->rank == 1);
    return ogi_elementwise_arity(node);
}

/* A Reshape from rows is an exit, and one back to rows is not needed after a moved node. */
static og_status visit_reshape(struct ogi_run *run, og_node *node, struct rows result, int rank)
{
    const struct ogi_fact *input = ogi_facts_input(run->facts, node, 0);
    struct rows source;
    if (!get_rows(input, &source) || source.dims[1] != result.dims[1])
        return OG_OK;
    if (input->rank == 2 && rank > 2)
        return ogi_layout_note(run, og_node_graph(node), og_node_output(node, 0),
                               og_node_input(node, 0));
    const char *moved = ogi_layout_moved(run, og_node_graph(node), og_node_input(node, 0));
    if (rank != 2 || !moved ||
        og_graph_value_flags(og_node_graph(node), og_node_output(node, 0)) &
            (OG_VALUE_OUTPUT | OG_VALUE_ANNOTATED))
        return OG_OK;
    TRY(ogi_rewrite_begin(run, node));
    ogi_replace_node(run, node, moved);
    return ogi_rewrite_commit(run, "removed, as its input is 2-D now");
}

og_status ogi_keep_rows(struct ogi_run *run, og_node *node)
{
    const struct ogi_fact *result = ogi_facts_output(run->facts, node, 0);
    struct rows rows;
    if (!get_rows(result, &rows))
        return OG_OK;
    if (og_node_is(node, "Reshape"))
        return visit_reshape(run, node, rows, result->rank);
    size_t count = data_input_count(run, node, result->rank);
    if (result->rank <= 2 || !ogi_layout_reaches(run, node, count))
        return OG_OK;
    for (size_t i = 0; i < count; i++)
        if (!is_aligned(ogi_facts_input(run->facts, node, i), result, rows.dims[0]))
            return OG_OK;

    TRY(ogi_rewrite_begin(run, node));
    if (og_node_is(node, "ReduceMean"))
        og_node_set_axes(node, (const int64_t[]){1}, 1);
    if (og_node_is(node, "LayerNormalization"))
        og_node_set_int(node, "axis", -1);
    ogi_layout_move(run, &ogi_rows, node, count);
    return ogi_rewrite_commit(run, "made 2-D, like the attention block before it");
}
