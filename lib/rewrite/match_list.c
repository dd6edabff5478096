/* The list of matches that a caller gets, and what each of them tells. */
#include "rewrite/match.h"

#include <string.h>

static void *carve(char **block, const void *data, size_t size)
{
    void *start = *block;
    if (data)
        memcpy(start, data, size);
    *block += size;
    return start;
}

og_match **ogi_pack_matches(const struct ogi_findings *findings, const struct ogi_pattern *pattern)
{
    size_t count = findings->node_counts.count;
    size_t label_count = (size_t)pattern->label_count;
    size_t list_size = (count + 1) * sizeof(og_match *);
    size_t nodes_size = findings->nodes.count * sizeof(og_node *);
    size_t bindings_size = findings->bindings.count * sizeof(struct ogi_binding);
    size_t size = list_size + count * sizeof(og_match) + nodes_size + bindings_size;
    for (size_t i = 0; i < label_count; i++)
        size += sizeof(char *) + strlen(pattern->labels[i]) + 1;
    char *block = ogi_malloc(size, 1);
    if (!block)
        return NULL;

    og_match **list = carve(&block, NULL, list_size);
    og_match *matches = carve(&block, NULL, count * sizeof *matches);
    og_match next = {.label_count = label_count};
    next.nodes = carve(&block, findings->nodes.items, nodes_size);
    next.bindings = carve(&block, findings->bindings.items, bindings_size);
    const char **labels = carve(&block, NULL, label_count * sizeof *labels);
    for (size_t i = 0; i < label_count; i++)
        labels[i] = carve(&block, pattern->labels[i], strlen(pattern->labels[i]) + 1);
    next.labels = labels;
    for (size_t i = 0; i < count; i++) {
        next.node_count = findings->node_counts.items[i];
        matches[i] = next;
        list[i] = &matches[i];
        next.nodes += next.node_count;
        next.bindings += label_count;
    }
    list[count] = NULL;
    return list;
}

const og_match *ogi_copy_match(struct ogi_arena *arena, const og_match *match)
{
    og_match copy = *match;
    copy.nodes = ogi_arena_copy(arena, (void *)match->nodes, match->node_count * sizeof(og_node *));
    copy.bindings =
        ogi_arena_copy(arena, match->bindings, match->label_count * sizeof *match->bindings);
    return copy.nodes && copy.bindings ? ogi_arena_copy(arena, &copy, sizeof copy) : NULL;
}

size_t og_match_node_count(const og_match *match)
{
    return match ? match->node_count : 0;
}

og_node *og_match_nth_node(const og_match *match, size_t index)
{
    return match && index < match->node_count ? match->nodes[index] : NULL;
}

og_node *og_match_last_node(const og_match *match)
{
    return match ? match->nodes[match->node_count - 1] : NULL;
}

const char *og_match_label(const og_match *match, size_t index)
{
    return match && index < match->label_count ? match->labels[index] : NULL;
}

int ogi_match_find_label(const og_match *match, const char *label)
{
    return match ? ogi_find_label(match->labels, match->label_count, label) : OGI_NO_INDEX;
}

og_node *og_match_node(const og_match *match, const char *label)
{
    int index = ogi_match_find_label(match, label);
    return index != OGI_NO_INDEX && match->bindings[index].is_node ? match->bindings[index].node
                                                                   : NULL;
}

const char *og_match_value(const og_match *match, const char *label)
{
    int index = ogi_match_find_label(match, label);
    if (index == OGI_NO_INDEX)
        return NULL;
    const struct ogi_binding *binding = &match->bindings[index];
    return binding->is_output ? og_node_output(binding->node, binding->port)
                              : og_node_input(binding->node, binding->port);
}
