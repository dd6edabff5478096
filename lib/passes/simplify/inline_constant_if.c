#include "rewrite/pass.h"

static bool can_move(og_graph *branch, const og_node *node)
{
    if (!branch || og_graph_declaration_count(branch, OG_INPUT) ||
        og_graph_declaration_count(branch, OG_OUTPUT) != og_node_output_count(node))
        return false;
    for (size_t i = 0; i < og_graph_initializer_count(branch); i++) {
        if (og_tensor_is_sparse(og_graph_initializer(branch, i)))
            return false;
    }
    return true;
}

/* A branch may use names that other subgraphs, or later nodes, have too; so all get new ones. */
static void rename_own_values(struct ogi_run *run, og_graph *branch, og_node **nodes)
{
    for (size_t i = 0; i < og_graph_initializer_count(branch); i++) {
        const char *name = og_tensor_name(og_graph_initializer(branch, i));
        og_graph_rename_value(branch, name, og_graph_new_value_name(run->graph, name));
    }
    for (; *nodes; nodes++) {
        for (size_t i = 0; i < og_node_output_count(*nodes); i++) {
            const char *name = og_node_output(*nodes, i);
            if (*name)
                og_graph_rename_value(branch, name, og_graph_new_value_name(run->graph, name));
        }
    }
}

static void move_initializers(struct ogi_run *run, og_graph *branch)
{
    for (size_t left = og_graph_initializer_count(branch); left > 0; left--) {
        og_tensor *tensor = og_graph_initializer(branch, 0);
        og_graph_remove_initializer(branch, tensor);
        const char *name = og_tensor_name(tensor);
        og_tensor *copy = og_graph_copy_initializer(run->graph, name, tensor);
        if (copy && strcmp(og_tensor_name(copy), name) != 0)
            og_graph_rename_value(run->graph, og_tensor_name(copy), name);
        ogi_rewrite_loosen(run, run->graph, name);
    }
}

static void move_node(struct ogi_run *run, og_node *node)
{
    bool name_taken = *og_node_name(node) && og_graph_get_node(run->graph, og_node_name(node));
    og_node *copy = og_graph_copy_node(run->graph, node);
    if (name_taken) {
        const char *other = og_node_output(node, 0);
        og_node_set_name(copy, other && !og_graph_get_node(run->graph, other) ? other : NULL);
    }
    og_graph_place_node(run->graph, copy, run->before);
    ogi_rewrite_touch(run, copy);
    ogi_rewrite_check(run, VECTOR_PUSH(run->built, (struct ogi_built_node){copy, true}));
    /* An output may need an Identity, which not every opset has for every type. */
    if (run->facts && ogi_rewrite_is_sound(run))
        ogi_rewrite_check(run, ogi_facts_infer_node(run->facts, copy));
}

static void hand_over_outputs(struct ogi_run *run, og_node *node, og_graph *branch)
{
    size_t count = og_node_output_count(node);
    const char **results = ogi_arena_array(&run->scratch, count + 1, sizeof *results);
    ogi_rewrite_check(run, results ? OG_OK : OG_ERROR_MEMORY);
    for (size_t i = 0; results && i < count; i++)
        results[i] = og_type_name(og_graph_declaration(branch, OG_OUTPUT, i));
    if (results)
        ogi_put_results(run, node, results, count);
}

static og_status visit(struct ogi_run *run, og_node *node)
{
    struct ogi_ints condition;
    if (!ogi_get_ints(run, node, NULL, 0, &condition) || condition.count != 1)
        return OG_OK;
    const char *which = condition.at[0] ? "then_branch" : "else_branch";
    og_graph *branch = og_attr_graph(og_node_get_attr(node, which), 0);
    if (!can_move(branch, node))
        return OG_OK;

    og_node **nodes = og_graph_get_nodes(branch, NULL, NULL);
    og_status status = nodes ? ogi_rewrite_begin(run, node) : OG_ERROR_MEMORY;
    if (status == OG_OK) {
        rename_own_values(run, branch, nodes);
        move_initializers(run, branch);
        for (size_t i = 0; nodes[i]; i++)
            move_node(run, nodes[i]);
        hand_over_outputs(run, node, branch);
        status = ogi_rewrite_commit(run, "If replaced by its %s", which);
    }
    og_free((void *)nodes);
    return status;
}

const struct og_pass ogi_pass_inline_constant_if = {
    .name = "inline-constant-if",
    .summary = "Replace an If whose condition is known by the branch that it takes",
    .flags = OG_PASS_SIMPLIFY | OG_PASS_EXACT,
    .group = "simplify",
    .runs_by_default = true,
    .op_types = OP_TYPES("If"),
    .visit_node = visit,
    .enters_functions = true,
};
