/* Exporters spell out the zeros that a recurrent layer starts from anyway, at the batch's size. */
#include "rewrite/pass.h"

#include "ops/rule.h"

enum {
    FIRST_STATE = 5, /* initial_h, which an LSTM follows with initial_c */
    MOST_STEPS = 64
};

static const char *const MOVES_ELEMENTS[] = {
    "Cast",  "CastLike", "Expand",  "Flatten", "Gather",    "Identity",  "Reshape",
    "Slice", "Split",    "Squeeze", "Tile",    "Transpose", "Unsqueeze", NULL,
};

/* Each node on the way takes one of the `steps`. */
static og_status is_zero(og_graph *graph, const char *value, int *steps, bool *answer)
{
    const og_tensor *constant = og_graph_get_constant(graph, value);
    const og_node *node = og_graph_get_prev_node(graph, value);
    if (constant)
        return ogi_is_filled_with(constant, 0, answer);
    *answer = node && --*steps > 0 && !ogi_has_attribute_reference(node);
    if (*answer && og_node_is(node, "ConstantOfShape")) {
        const og_attr *filling = og_node_get_attr(node, "value");
        return filling ? ogi_is_filled_with(og_attr_tensor(filling, 0), 0, answer) : OG_OK;
    }
    size_t count = og_node_is(node, "Concat") ? og_node_input_count(node)
                                              : ogi_node_is_one_of(node, MOVES_ELEMENTS);
    *answer = *answer && count;
    for (size_t i = 0; *answer && i < count; i++)
        TRY(is_zero(og_node_graph(node), og_node_input(node, i), steps, answer));
    return OG_OK;
}

static og_status visit(struct ogi_run *run, og_node *node)
{
    for (size_t i = FIRST_STATE; i <= FIRST_STATE + 1u && !og_node_is_removed(node); i++) {
        bool is_needless = false;
        if (ogi_has_input(node, i))
            TRY(is_zero(og_node_graph(node), og_node_input(node, i), &(int){MOST_STEPS},
                        &is_needless));
        if (!is_needless)
            continue;
        const char *port = i == FIRST_STATE ? "initial_h" : "initial_c";
        TRY(ogi_rewrite_begin(run, node));
        ogi_set_operands(run, node, ARGS(NAMED(port, "")));
        TRY(ogi_rewrite_commit(run, "%s is zero, and was left out", port));
    }
    return OG_OK;
}

const struct og_pass ogi_pass_remove_zero_states = {
    .name = "remove-zero-states",
    .summary = "Leave out the initial states of an LSTM, GRU or RNN that are zero",
    .flags = OG_PASS_SIMPLIFY | OG_PASS_EXACT,
    .group = "simplify",
    .op_types = OP_TYPES("LSTM", "GRU", "RNN"),
    .visit_node = visit,
    .enters_functions = true,
};
