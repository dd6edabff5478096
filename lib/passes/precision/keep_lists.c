#include "passes/precision/keep_lists.h"

static og_status note_kept(void *context, og_node *node)
{
    struct ogi_keep_lists *lists = context;
    union ogi_word *words[] = {ogi_map_find_text(&lists->nodes, og_node_label(node)),
                               ogi_map_find_text(&lists->op_types, og_node_op_type(node))};
    for (size_t index = 0; index < COUNT_OF(words); index++)
        if (words[index])
            words[index]->number = 1;
    return OG_OK;
}

static og_status fill_set(struct ogi_map *set, const char *const *names, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        if (!ogi_map_put_text(set, names[index]))
            return OG_ERROR_MEMORY;
    }
    return OG_OK;
}

/* A misspelt name would silently cost the precision that it was meant to keep. */
og_status ogi_read_keep_lists(struct ogi_keep_lists *lists, const struct ogi_run *run)
{
    size_t node_count, op_type_count;
    const char *const *nodes = ogi_option_texts(run, "keep-nodes", &node_count);
    const char *const *op_types = ogi_option_texts(run, "keep-ops", &op_type_count);
    TRY(fill_set(&lists->nodes, nodes, node_count));
    TRY(fill_set(&lists->op_types, op_types, op_type_count));
    TRY(ogi_visit_all_nodes(run->model, note_kept, lists));
    for (size_t index = 0; index < node_count; index++)
        if (!ogi_map_find_text(&lists->nodes, nodes[index])->number)
            return ogi_fail(OG_ERROR_NOT_FOUND, "there is no node '%s' to keep", nodes[index]);
    for (size_t index = 0; index < op_type_count; index++) {
        const char *op_type = op_types[index];
        if (!ogi_map_find_text(&lists->op_types, op_type)->number &&
            !ogi_schema_first(NULL, op_type))
            return ogi_fail(OG_ERROR_NOT_FOUND, "there is no operator '%s' to keep", op_type);
    }
    return OG_OK;
}

bool ogi_is_kept(const struct ogi_keep_lists *lists, const og_node *node)
{
    return ogi_map_find_text(&lists->nodes, og_node_label(node)) ||
           ogi_map_find_text(&lists->op_types, og_node_op_type(node));
}

void ogi_free_keep_lists(struct ogi_keep_lists *lists)
{
    ogi_map_free(&lists->nodes);
    ogi_map_free(&lists->op_types);
}
