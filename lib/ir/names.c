#include "ir/names.h"

#include <inttypes.h>
#include <stdio.h>

static const size_t TEXT_OFFSET = offsetof(struct ogi_label, text);

og_status ogi_label_new(og_model *model, const char *text, size_t length, struct ogi_label **label)
{
    *label = NULL;
    if (length == 0)
        return OG_OK;
    *label = ogi_arena_alloc(&model->arena, sizeof **label + length + 1);
    if (!*label)
        return OG_ERROR_MEMORY;
    memcpy((*label)->text, text, length);
    return OG_OK;
}

static uint32_t hash_of(const og_graph *graph, const char *text)
{
    return ogi_hash(graph->model->seed, text, strlen(text));
}

struct namesake {
    const struct ogi_label *label;
    struct namesake *next;
};

static struct namesake *namesakes_of(const og_model *model, const struct ogi_label *first)
{
    const union ogi_word *list =
        ogi_map_find(&model->namesakes, (const void *)&first, sizeof(void *));
    return list ? list->pointer : NULL;
}

static og_status add_namesake(og_model *model, const struct ogi_label *first,
                              const struct ogi_label *label)
{
    union ogi_word *list = ogi_map_put(&model->namesakes, (const void *)&first, sizeof(void *));
    struct namesake *namesake = list ? ogi_arena_alloc(&model->arena, sizeof *namesake) : NULL;
    if (!namesake)
        return OG_ERROR_MEMORY;
    *namesake = (struct namesake){label, list->pointer};
    while (namesake->next && !namesake->next->label->node)
        namesake->next = namesake->next->next;
    TRY_SET(model, list->pointer, namesake);
    return OG_OK;
}

/* After a failure it is run again, and a label that it meets twice is only listed twice. */
static og_status index_label(og_graph *graph, og_node *node, uint32_t hash)
{
    struct ogi_label *label = node->label;
    struct ogi_label *first = ogi_table_find(&graph->labels, hash, label->text, TEXT_OFFSET);
    label->node = node;
    if (!first)
        return ogi_table_add(&graph->labels, hash, label);
    return OGI_UNRECORDED(graph->model, add_namesake(graph->model, first, label));
}

og_status ogi_index_labels(og_graph *graph)
{
    if (graph->has_labels)
        return OG_OK;
    TRY(ogi_table_reserve(&graph->labels, graph->nodes.count + graph->nodes.count / 4));

    /* In batches, so that the cache misses of many look-ups overlap. */
    enum {
        BATCH = 32
    };
    struct ogi_element *next = graph->nodes.first;
    while (next) {
        og_node *nodes[BATCH];
        uint32_t hashes[BATCH];
        size_t count = 0;
        for (; next && count < BATCH; next = (struct ogi_element *)ogi_step_ahead(next)) {
            nodes[count] = (og_node *)next;
            if (!nodes[count]->label)
                continue;
            hashes[count] = hash_of(graph, nodes[count]->label->text);
            ogi_table_prefetch(&graph->labels, hashes[count++]);
        }
        for (size_t i = 0; i < count; i++)
            TRY(index_label(graph, nodes[i], hashes[i]));
    }
    graph->has_labels = true;
    return OG_OK;
}

og_status ogi_label_enter(og_node *node)
{
    og_graph *graph = ogi_node_graph(node);
    og_model *model = graph->model;
    if (!node->label || !graph->has_labels)
        return OG_OK;
    const char *text = node->label->text;
    uint32_t hash = hash_of(graph, text);
    struct ogi_label *label = ogi_table_find(&graph->labels, hash, text, TEXT_OFFSET);
    if (!label) {
        label = node->label;
        TRY(ogi_table_add(&graph->labels, hash, label));
    }
    if (label->node) {
        const struct ogi_label *first = label;
        TRY(ogi_label_new(model, text, strlen(text), &label));
        if (!label) /* only an empty name has none */
            return OG_OK;
        TRY(add_namesake(model, first, label));
    }
    TRY_SET(model, label->node, node);
    if (node->label != label)
        TRY_SET(model, node->label, label);
    return OG_OK;
}

og_status ogi_label_leave(og_node *node)
{
    if (node->label)
        TRY_SET(ogi_node_graph(node)->model, node->label->node, NULL);
    return OG_OK;
}

static struct ogi_label *first_label(const og_graph *graph, const char *name)
{
    return ogi_table_find(&graph->labels, hash_of(graph, name), name, TEXT_OFFSET);
}

og_node *og_graph_get_node(og_graph *graph, const char *node_name)
{
    if (!graph || !node_name || !*node_name)
        return NULL;
    if (ogi_index_labels(graph) != OG_OK) {
        /* NULL would mean "not there", so answer without the index. */
        FOR_EACH (og_node, node, graph->nodes.first)
            if (strcmp(og_node_name(node), node_name) == 0)
                return node;
        return NULL;
    }
    const struct ogi_label *first = first_label(graph, node_name);
    og_node *earliest = first ? first->node : NULL;
    for (const struct namesake *other = namesakes_of(graph->model, first); other;
         other = other->next) {
        og_node *node = other->label->node;
        if (node && (!earliest || node->order < earliest->order))
            earliest = node;
    }
    return earliest;
}

typedef bool is_taken_fn(const og_graph *graph, const char *name);

static bool names_a_node(const og_graph *graph, const char *name)
{
    const struct ogi_label *first = first_label(graph, name);
    if (!first || first->node)
        return first != NULL;
    const struct namesake *other = namesakes_of(graph->model, first);
    while (other && !other->label->node)
        other = other->next;
    return other != NULL;
}

bool ogi_names_a_node(og_graph *graph, const char *name)
{
    return ogi_index_labels(graph) == OG_OK ? names_a_node(graph, name)
                                            : og_graph_get_node(graph, name) != NULL;
}

og_status ogi_shared_name(const og_node *node, const void **identity)
{
    og_graph *graph = ogi_node_graph(node);
    TRY(ogi_index_labels(graph));
    const struct ogi_label *first =
        node->label && graph->model->namesakes.count ? first_label(graph, node->label->text) : NULL;
    *identity = first && namesakes_of(graph->model, first) ? first : NULL;
    return OG_OK;
}

bool ogi_graph_is_discarded(const og_graph *graph)
{
    const og_node *owner = og_graph_owner(graph);
    while (owner && !og_node_is_removed(owner))
        owner = og_graph_owner(og_node_graph(owner));
    return owner != NULL;
}

/* A subgraph that a rollback has discarded must not cost later values their names. */
static bool any_value(const og_graph *graph, const char *name,
                      bool (*test)(const struct ogi_value *))
{
    enum {
        MOST_ASKED = 64
    };
    /* A function's names need only differ from its own, and thousands may once have had this one.
     */
    bool stands_alone = graph->form == OGI_FUNCTION && !graph->has_subgraphs;
    struct ogi_value *value = ogi_first_inner_value(graph->model, name);
    for (size_t asked = 0; value; value = ogi_next_inner_value(value), asked++) {
        if (stands_alone && asked == MOST_ASKED)
            return test(ogi_value_find(graph, name));
        if (test(value) && (!ogi_graph_is_discarded(value->graph) || ogi_graph_is_discarded(graph)))
            return true;
    }
    return test(ogi_value_find((const og_graph *)graph->model->graph, name));
}

static bool names_a_value(const og_graph *graph, const char *name)
{
    return any_value(graph, name, ogi_value_is_live);
}

/* Counting on from the last suffix keeps many requests for one name linear. */
static og_status make_unique(og_graph *graph, is_taken_fn *is_taken, const char *name,
                             const char **unique)
{
    *unique = name;
    if (!is_taken(graph, name))
        return OG_OK;
    og_model *model = graph->model;
    size_t size = strlen(name) + sizeof "_18446744073709551615";
    union ogi_word *last = ogi_map_put_text(&model->suffixes, name);
    char *text = last ? ogi_arena_alloc(&model->arena, size) : NULL;
    if (!text)
        return OG_ERROR_MEMORY;
    uint64_t suffix = last->number;
    do
        (void)snprintf(text, size, "%s_%" PRIu64, name, ++suffix);
    while (is_taken(graph, text));
    TRY_SET(model, last->number, suffix);
    *unique = text;
    return OG_OK;
}

og_status ogi_new_node_name(og_graph *graph, const char *name, const char **unique)
{
    TRY(ogi_index_labels(graph));
    return make_unique(graph, names_a_node, name, unique);
}

og_status ogi_new_value(og_graph *graph, const char *stem, const char *ending,
                        struct ogi_value **value)
{
    char usual[256];
    size_t stem_length = strlen(stem);
    size_t size = stem_length + strlen(ending) + 1;
    char *hint = size <= sizeof usual ? usual : ogi_arena_alloc(&graph->model->arena, size);
    if (!hint)
        return OG_ERROR_MEMORY;
    memcpy(hint, stem, stem_length + 1);
    memcpy(hint + stem_length, ending, size - stem_length);
    const char *name;
    TRY(make_unique(graph, names_a_value, hint, &name));
    return ogi_value_get(graph, name, value);
}

og_status ogi_new_node_value(og_node *node, const char *ending, struct ogi_value **value)
{
    return ogi_new_value(ogi_node_graph(node), node->label ? node->label->text : node->op_type,
                         ending, value);
}

og_status ogi_value_to_define(og_graph *graph, const char *name, struct ogi_value **value)
{
    if (any_value(graph, name, ogi_value_is_defined))
        return ogi_new_value(graph, name, "", value);
    return ogi_value_get(graph, name, value);
}

static og_status new_value_name(og_graph *graph, const char *hint, struct ogi_value **value)
{
    TRY(ogi_require_name(hint, "the value's name"));
    return ogi_new_value(graph, hint, "", value);
}

const char *og_graph_new_value_name(og_graph *graph, const char *hint)
{
    struct ogi_value *value = NULL;
    return OGI_EDIT(graph, new_value_name(graph, hint, &value)) ? NULL : value->name;
}
