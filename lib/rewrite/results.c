/* Putting what a rewrite has built in the place of a node. */
#include "rewrite/pass.h"

/* The entry of the node that this rewrite built to give the value, or NULL. */
static const struct ogi_built_node *builder_of(const struct ogi_run *run, const char *value)
{
    const og_node *producer = og_graph_get_prev_node(run->graph, value);
    for (size_t i = run->built.count; producer && i-- > 0;)
        if (run->built.items[i].node == producer)
            return &run->built.items[i];
    return NULL;
}

static bool is_repeated(const char *const *results, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (results[i] && strcmp(results[i], results[index]) == 0)
            return true;
    return false;
}

static void rename_result(struct ogi_run *run, const char *result, const char *name)
{
    og_node *producer = og_graph_get_prev_node(run->graph, result);
    if (ogi_is_used(run->graph, result))
        og_graph_redirect_readers(run->graph, result, name);
    for (size_t i = 0; i < og_node_output_count(producer); i++)
        if (strcmp(og_node_output(producer, i), result) == 0)
            og_node_set_output(producer, i, name);
}

/* What each output becomes: a built value that can take its name, or NULL once it is settled. */
static void settle_old_values(struct ogi_run *run, og_node *node, const char *const *results,
                              const char **heirs, size_t count)
{
    for (size_t i = 0; i < count && ogi_rewrite_is_sound(run); i++) {
        const char *name = og_node_output(node, i);
        bool is_used = ogi_is_used(run->graph, name);
        if (!*name || !results[i] || !*results[i])
            continue;
        if (builder_of(run, results[i]) && !is_repeated(results, i))
            heirs[i] = results[i];
        else if (is_used && (count > 1 ? og_graph_value_flags(run->graph, name) & OG_VALUE_OUTPUT ||
                                             builder_of(run, results[i])
                                       : !ogi_can_replace_value(run->graph, name, results[i])))
            heirs[i] = ogi_build(run, NULL, "Identity", ARGS(VALUE(results[i])));
        else if (is_used)
            og_graph_replace_value(run->graph, name, results[i]);
    }
}

void ogi_put_results(struct ogi_run *run, og_node *node, const char *const *results, size_t count)
{
    size_t output_count = og_node_output_count(node);
    count = count < output_count ? count : output_count;
    for (size_t i = 0; i < output_count; i++) {
        const char *name = og_node_output(node, i);
        if ((i >= count || !results[i] || !*results[i]) && ogi_is_used(run->graph, name))
            ogi_refuse(run, 0, "the output '%s' is in use, and nothing replaces it", name);
    }
    const char **heirs = ogi_rewrite_is_sound(run) ? ogi_calloc(count, sizeof *heirs) : NULL;
    if (ogi_rewrite_is_sound(run) && !heirs)
        ogi_rewrite_check(run, OG_ERROR_MEMORY);
    if (!heirs)
        return;

    ogi_rewrite_touch(run, node);
    settle_old_values(run, node, results, heirs, count);
    og_graph_remove_node(run->graph, node);
    const struct ogi_built_node *first = count && heirs[0] ? builder_of(run, heirs[0]) : NULL;
    if (first && !first->has_own_name)
        og_node_set_name(first->node, og_node_name(node));
    for (size_t i = 0; i < count && ogi_rewrite_is_sound(run); i++)
        if (heirs[i])
            rename_result(run, heirs[i], og_node_output(node, i));
    free((void *)heirs);
}
