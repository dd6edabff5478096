#include "ir/order.h"

static const uint64_t STRIDE = UINT64_C(1) << 32;
/* Nodes tend to be inserted one after another, so each takes little of the gap. */
static const uint64_t INSERTION_STRIDE = UINT64_C(1) << 16;

static og_node *next_node(const og_node *node)
{
    return (og_node *)node->element.next;
}

og_status ogi_number_node(og_node *node)
{
    og_graph *graph = ogi_node_graph(node);
    bool is_first = graph->nodes.first == &node->element;
    uint64_t order = is_first ? 0 : ((og_node *)node->element.prev)->order;

    /* Spread the shortest run that has room for the square of its length: amortized O(log n). */
    uint64_t count = 1;
    og_node *end = next_node(node);
    for (; end && end->order - order <= count * count; end = next_node(end))
        count++;
    uint64_t step = end ? (end->order - order) / (count + 1) : STRIDE;
    if (end && count == 1 && step > INSERTION_STRIDE)
        step = INSERTION_STRIDE;
    for (; node != end; node = next_node(node)) {
        order += step;
        TRY_SET(graph->model, node->order, order);
    }
    return OG_OK;
}

/* One journal action restores a whole list; an entry for each pointer would be far larger. */
struct old_order {
    og_graph *graph;
    size_t count;
    uint64_t *orders; /* NULL if they were evenly spaced, as they are after a parse */
    og_node *nodes[];
};

static void append(struct ogi_list *list, og_node *node, uint64_t order)
{
    struct ogi_element *element = &node->element;
    node->order = order;
    element->next = NULL;
    if (list->first) {
        element->prev = list->first->prev;
        element->prev->next = element;
    } else {
        list->first = element;
    }
    list->first->prev = element;
}

static void relink(og_graph *graph, og_node *const *nodes, const uint64_t *orders, size_t count)
{
    enum {
        LOOK_AHEAD = 16
    };
    graph->nodes.first = NULL;
    for (size_t i = 0; i < count; i++) {
        if (i + LOOK_AHEAD < count)
            __builtin_prefetch(&nodes[i + LOOK_AHEAD]->element.next);
        append(&graph->nodes, nodes[i], orders ? orders[i] : (i + 1) * STRIDE);
    }
    graph->model->list_version++;
}

static void settle_order(void *data, bool undone)
{
    struct old_order *old = data;
    if (undone)
        relink(old->graph, old->nodes, old->orders, old->count);
    free(old->orders);
    free(old);
}

static og_status remember_order(struct old_order *old)
{
    bool is_even = true;
    FOR_EACH_OF_MANY (og_node, node, old->graph->nodes.first) {
        old->nodes[old->count++] = node;
        is_even &= node->order == old->count * STRIDE;
    }
    if (!is_even && !(old->orders = ogi_malloc(old->count, sizeof *old->orders)))
        return OG_ERROR_MEMORY;
    for (size_t i = 0; !is_even && i < old->count; i++)
        old->orders[i] = old->nodes[i]->order;
    return ogi_journal_action(old->graph->model, settle_order, old);
}

og_status ogi_reorder_nodes(og_graph *graph, og_node *const *nodes)
{
    TRY(ogi_touch(graph, OGI_CHILDREN));
    struct old_order *old = ogi_malloc(1, sizeof *old + graph->nodes.count * sizeof(og_node *));
    if (!old)
        return OG_ERROR_MEMORY;
    *old = (struct old_order){.graph = graph};
    if (remember_order(old) != OG_OK) {
        settle_order(old, false);
        return OG_ERROR_MEMORY;
    }
    relink(graph, nodes, NULL, graph->nodes.count);
    return OG_OK;
}

static int compare_positions(const void *a, const void *b)
{
    uint64_t first = (*(og_node *const *)a)->order;
    uint64_t second = (*(og_node *const *)b)->order;
    return (first > second) - (first < second);
}

size_t ogi_sort_by_position(og_node **nodes, size_t count)
{
    if (count < 2)
        return count;
    qsort(nodes, count, sizeof(og_node *), compare_positions);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++)
        if (nodes[i] != nodes[kept - 1])
            nodes[kept++] = nodes[i];
    return kept;
}
