/* A tree of Concats is flattened at its root, so a long chain costs linear time. */
#include "rewrite/pass.h"

struct flattening {
    VECTOR(const char *) pending; /* the next operand is on top */
    VECTOR(const char *) operands;
    struct ogi_map uses;
    size_t merged;
};

static int64_t axis_of(struct ogi_run *run, const og_node *concat)
{
    int64_t axis = og_node_get_int(concat, "axis", 1);
    int rank = ogi_facts_output(run->facts, concat, 0)->rank;
    return axis < 0 && rank > 0 ? axis + rank : axis;
}

static bool feeds_its_like(struct ogi_run *run, const og_node *node)
{
    og_node *reader = og_node_is(node, "Concat") ? ogi_sole_reader(node, "Concat") : NULL;
    return reader && axis_of(run, reader) == axis_of(run, node);
}

static og_status push_operands(struct flattening *work, const og_node *concat)
{
    for (size_t i = og_node_input_count(concat); i-- > 0;) {
        union ogi_word *uses = ogi_map_put_text(&work->uses, og_node_input(concat, i));
        if (!uses)
            return OG_ERROR_MEMORY;
        uses->number++;
        TRY(VECTOR_PUSH(work->pending, og_node_input(concat, i)));
    }
    return OG_OK;
}

static og_status flatten(struct ogi_run *run, og_node *root, struct flattening *work)
{
    og_graph *graph = og_node_graph(root);
    TRY(push_operands(work, root));
    while (work->pending.count) {
        const char *value = work->pending.items[--work->pending.count];
        og_node *inner = og_graph_get_prev_node(graph, value);
        /* Spelling out an operand that is read twice could double the list at every level. */
        if (og_node_graph(inner) == graph && feeds_its_like(run, inner) &&
            ogi_map_find_text(&work->uses, value)->number == 1) {
            TRY(push_operands(work, inner));
            work->merged++;
        } else {
            TRY(VECTOR_PUSH(work->operands, value));
        }
    }
    if (!work->merged)
        return OG_OK;

    TRY(ogi_rewrite_begin(run, root));
    ogi_set_inputs(root, work->operands.items, work->operands.count);
    return ogi_rewrite_commit(run, "took in the operands of %zu Concat node%s", work->merged,
                              work->merged == 1 ? "" : "s");
}

static og_status visit(struct ogi_run *run, og_node *node)
{
    bool has_inner = false;
    for (size_t i = 0; !has_inner && i < og_node_input_count(node); i++)
        has_inner = ogi_producer(node, i, "Concat");
    if (!has_inner || feeds_its_like(run, node))
        return OG_OK;
    struct flattening work = {0};
    og_status status = flatten(run, node, &work);
    free((void *)work.pending.items);
    free((void *)work.operands.items);
    ogi_map_free(&work.uses);
    return status;
}

const struct og_pass ogi_pass_merge_concats = {
    .name = "merge-concats",
    .summary = "Merge consecutive Concat nodes on the same axis",
    .flags = OG_PASS_SIMPLIFY | OG_PASS_EXACT,
    .group = "simplify",
    .runs_by_default = true,
    .op_types = OP_TYPES("Concat"),
    .visit_node = visit,
    .enters_functions = true,
};
