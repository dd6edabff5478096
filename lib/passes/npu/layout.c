#include "passes/npu/layout.h"

struct note_key {
    const og_graph *graph;
    const char *value; /* the model gives one pointer for each name */
    uintptr_t is_moved;
};

static const char *recall(struct ogi_run *run, struct note_key key)
{
    union ogi_word *note = ogi_map_find(run->memo, &key, sizeof key);
    return note ? note->pointer : NULL;
}

static og_status remember(struct ogi_run *run, struct note_key key, const char *name)
{
    union ogi_word *note = ogi_map_put(run->memo, &key, sizeof key);
    if (note)
        note->pointer = (void *)name;
    return note ? OG_OK : OG_ERROR_MEMORY;
}

const char *ogi_layout_moved(struct ogi_run *run, og_graph *graph, const char *value)
{
    return recall(run, (struct note_key){graph, value, true});
}

bool ogi_layout_reaches(struct ogi_run *run, const og_node *node, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (ogi_layout_moved(run, og_node_graph(node), og_node_input(node, i)))
            return true;
    return false;
}

const char *ogi_layout_enter(struct ogi_run *run, const struct ogi_axis_layout *layout,
                             const og_node *node, const char *value)
{
    struct note_key key = {run->graph, value, false};
    const char *entered = ogi_layout_moved(run, run->graph, value);
    if (!entered)
        entered = recall(run, key);
    if (!entered || !(og_graph_value_flags(run->graph, entered) & OG_VALUE_DEFINED)) {
        entered = layout->enter(run, node, value);
        ogi_rewrite_check(run, remember(run, key, entered));
    }
    return entered;
}

og_status ogi_layout_note(struct ogi_run *run, og_graph *graph, const char *value,
                          const char *moved)
{
    return remember(run, (struct note_key){graph, value, true}, moved);
}

void ogi_layout_move(struct ogi_run *run, const struct ogi_axis_layout *layout, og_node *node,
                     size_t count)
{
    for (size_t i = 0; i < count; i++)
        og_node_set_input(node, i, ogi_layout_enter(run, layout, node, og_node_input(node, i)));
    ogi_rewrite_touch(run, node);

    og_node *first_exit = NULL;
    for (size_t port = 0; port < og_node_output_count(node); port++) {
        const char *value = og_node_output(node, port);
        if (!*value)
            continue;
        const struct ogi_fact *fact = ogi_facts_output(run->facts, node, port);
        og_node_set_output(node, port, og_graph_new_value_name(run->graph, value));
        if (!ogi_is_used(run->graph, value))
            continue;
        og_node *exit = og_graph_get_prev_node(run->graph, layout->leave(run, node, port, fact));
        og_node_set_output(exit, 0, value);
        ogi_rewrite_check(run, ogi_layout_note(run, run->graph, value, og_node_output(node, port)));
        first_exit = first_exit ? first_exit : exit;
    }
    if (first_exit)
        og_graph_place_node(run->graph, node, first_exit);
}

size_t ogi_elementwise_arity(const og_node *node)
{
    if (og_node_output_count(node) != 1 || !ogi_has_input(node, 0))
        return 0;
    if (ogi_node_has_trait(node, OGI_ELEMENTWISE))
        return 1;
    /* Before opset 7, attributes said how to broadcast. */
    bool is_binary = ogi_node_has_trait(node, OGI_BROADCASTS) && og_node_input_count(node) == 2;
    return is_binary && ogi_has_input(node, 1) && ogi_node_opset(node) >= 7 ? 2 : 0;
}
