#include "rewrite/pass.h"

#include "weights/array.h"

/* The binary digits of a type: those of its largest number, and those that it keeps of any. */
static const struct format {
    bool is_signed;
    int range, precision;
} formats[] = {
    [OG_BOOL] = {false, 1, 1},      [OG_UINT8] = {false, 8, 8},     [OG_INT8] = {true, 7, 7},
    [OG_UINT16] = {false, 16, 16},  [OG_INT16] = {true, 15, 15},    [OG_UINT32] = {false, 32, 32},
    [OG_INT32] = {true, 31, 31},    [OG_UINT64] = {false, 64, 64},  [OG_INT64] = {true, 63, 63},
    [OG_FLOAT16] = {true, 16, 11},  [OG_BFLOAT16] = {true, 128, 8}, [OG_FLOAT] = {true, 128, 24},
    [OG_DOUBLE] = {true, 1024, 53},
};

static bool keeps_every_value(og_dtype from, og_dtype to)
{
    return (ogi_dtype_is_float(to) || !ogi_dtype_is_float(from)) &&
           formats[to].is_signed >= formats[from].is_signed &&
           formats[to].range >= formats[from].range &&
           formats[to].precision >= formats[from].precision;
}

static bool can_skip(og_dtype from, og_dtype middle, og_dtype to)
{
    if (!ogi_dtype_is_plain(from) || !ogi_dtype_is_plain(middle) || !ogi_dtype_is_plain(to) ||
        !keeps_every_value(from, middle))
        return false;
    /* An integer that does not fit wraps around, but as a float it would not. */
    return ogi_dtype_is_float(from) == ogi_dtype_is_float(middle) || ogi_dtype_is_float(to) ||
           to == OG_BOOL || keeps_every_value(from, to);
}

static og_status visit(struct ogi_run *run, og_node *node)
{
    og_dtype to = ogi_facts_output(run->facts, node, 0)->dtype;
    if (to == OG_UNDEFINED || !ogi_has_input(node, 0))
        return OG_OK;
    if (og_node_is(node, "CastLike")) {
        TRY(ogi_rewrite_begin(run, node));
        og_node_set_op_type(node, "Cast");
        ogi_keep_inputs(node, 1);
        og_node_set_int(node, "to", to);
        TRY(ogi_rewrite_commit(run, "CastLike became Cast"));
    }

    og_node *first = og_node_is_removed(node) ? NULL : ogi_producer(node, 0, "Cast");
    if (first && can_skip(ogi_facts_input(run->facts, first, 0)->dtype,
                          ogi_facts_input(run->facts, node, 0)->dtype, to)) {
        TRY(ogi_rewrite_begin(run, node));
        og_node_set_input(node, 0, og_node_input(first, 0));
        TRY(ogi_rewrite_commit(run, "merged with Cast '%s'", og_node_label(first)));
    }

    if (og_node_is_removed(node))
        return OG_OK;
    if (ogi_facts_input(run->facts, node, 0)->dtype == to)
        return ogi_forward(run, node, og_node_input(node, 0), "keeps the type, and was removed");
    return ogi_merge_with_twin(run, node);
}

const struct og_pass ogi_pass_merge_casts = {
    .name = "merge-casts",
    .summary = "Merge consecutive and repeated Cast nodes, where no step loses a value",
    .flags = OG_PASS_SIMPLIFY | OG_PASS_EXACT,
    .group = "simplify",
    .runs_by_default = true,
    .op_types = OP_TYPES("Cast", "CastLike"),
    .visit_node = visit,
    .enters_functions = true,
};
