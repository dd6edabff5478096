#include "edit/sort.h"

#include "edit/rename.h"
#include "ir/graph.h"
#include "ir/node.h"
#include "ir/order.h"

struct visit {
    og_node *node;
    struct ogi_needs needs;
};

/* Depth first, so a node is hoisted only as far as its first reader and all else keeps its order.
 */
struct walk {
    ogi_cycle_fn *on_cycle;
    void *context;
    unsigned ignored_damage;
    uint32_t open;
    uint32_t placed;
    VECTOR(struct visit) stack;
    og_node **order;
    size_t count;
    bool has_moved;
};

og_status ogi_refuse_cycle(og_node *node, struct ogi_value *value, void *context)
{
    (void)context;
    return ogi_fail(OG_ERROR_GRAPH,
                    "there is a cycle: node '%s' reads '%s', which depends on its own output",
                    og_node_label(node), value->name);
}

static og_status open_node(struct walk *walk, og_node *node)
{
    node->mark = walk->open;
    return VECTOR_PUSH(walk->stack, (struct visit){.node = node});
}

static og_status place_with_producers(struct walk *walk, og_node *start)
{
    TRY(open_node(walk, start));
    while (walk->stack.count > 0) {
        struct visit *top = &walk->stack.items[walk->stack.count - 1];
        struct ogi_value *value = ogi_next_need(top->node, &top->needs);
        if (!value) {
            top->node->mark = walk->placed;
            walk->order[walk->count++] = top->node;
            walk->stack.count--;
            continue;
        }
        og_node *producer = value->damage & walk->ignored_damage ? NULL : ogi_value_producer(value);
        if (!producer || producer->mark == walk->placed)
            continue;
        if (producer->mark == walk->open) {
            TRY(walk->on_cycle(top->node, value, walk->context));
        } else {
            walk->has_moved = true;
            TRY(open_node(walk, producer));
        }
    }
    return OG_OK;
}

static og_status walk_graph(og_graph *graph, struct walk walk, bool reorder)
{
    walk.open = ogi_new_mark(graph->model);
    walk.placed = ogi_new_mark(graph->model);
    walk.order = ogi_malloc(graph->nodes.count, sizeof(og_node *));
    og_status status = walk.order ? OG_OK : OG_ERROR_MEMORY;
    FOR_EACH_OF_MANY (og_node, node, graph->nodes.first)
        if (status == OG_OK && node->mark != walk.placed)
            status = place_with_producers(&walk, node);
    free(walk.stack.items);
    if (status == OG_OK && reorder && walk.has_moved)
        status = ogi_reorder_nodes(graph, walk.order);
    free(walk.order);
    return status;
}

og_status ogi_find_cycles(og_graph *graph, ogi_cycle_fn *on_cycle, void *context)
{
    return walk_graph(graph, (struct walk){.on_cycle = on_cycle, .context = context}, false);
}

og_status ogi_sort_nodes(og_graph *graph, ogi_cycle_fn *on_cycle, unsigned ignored_damage)
{
    return walk_graph(graph, (struct walk){.on_cycle = on_cycle, .ignored_damage = ignored_damage},
                      true);
}

const struct ogi_value *ogi_hidden_value(const struct ogi_value *output)
{
    for (const og_node *owner = output->graph->owner; owner; owner = ogi_node_graph(owner)->owner) {
        const struct ogi_value *outer = ogi_value_find(ogi_node_graph(owner), output->name);
        const og_node *producer = ogi_value_producer(outer);
        if (producer ? producer->order < owner->order : ogi_value_is_defined(outer))
            return outer;
    }
    return NULL;
}

og_status ogi_rename_hiding_outputs(og_graph *graph)
{
    if (!graph->owner)
        return OG_OK;
    FOR_EACH (og_node, node, graph->nodes.first) {
        for (uint32_t i = 0; i < node->port_count[OG_AFTER]; i++) {
            struct ogi_value *output = node->ports[OG_AFTER][i].value;
            if (output && ogi_hidden_value(output))
                TRY(ogi_step_aside(output));
        }
    }
    return OG_OK;
}

static og_status sort_graph(og_graph *graph, void *already_sorted)
{
    if (graph != already_sorted)
        TRY(ogi_sort_nodes(graph, ogi_refuse_cycle, 0));
    return ogi_rename_hiding_outputs(graph);
}

og_status og_graph_sort(og_graph *graph)
{
    return OGI_EDIT(graph, ogi_walk_graph(graph, sort_graph, NULL));
}

/* Kahn's algorithm. A node's `mark` counts the needs that it still waits for. */
static size_t queue_breadth_first(og_graph *graph, og_node **queue)
{
    size_t count = 0;
    FOR_EACH (og_node, node, graph->nodes.first) {
        struct ogi_needs needs = {0};
        node->mark = 0;
        for (struct ogi_value *value; (value = ogi_next_need(node, &needs));)
            node->mark += value->producers != NULL;
        if (node->mark == 0)
            queue[count++] = node;
    }
    uint32_t released = ogi_new_mark(graph->model);
    for (size_t head = 0; head < count; head++) {
        og_node *node = queue[head];
        for (uint32_t i = 0; i < node->port_count[OG_AFTER]; i++) {
            struct ogi_value *value = node->ports[OG_AFTER][i].value;
            if (!value || value->mark == released || ogi_value_producer(value) != node)
                continue;
            value->mark = released;
            size_t first = count;
            for (struct ogi_port *reader = value->readers; reader; reader = reader->next)
                if (--reader->node->mark == 0)
                    queue[count++] = reader->node;
            (void)ogi_sort_by_position(queue + first, count - first);
        }
    }
    return count;
}

static og_status sort_breadth_first(og_graph *graph)
{
    TRY(ogi_find_cycles(graph, ogi_refuse_cycle, NULL));
    og_node **queue = ogi_malloc(graph->nodes.count, sizeof(og_node *));
    if (!queue)
        return OG_ERROR_MEMORY;
    size_t count = queue_breadth_first(graph, queue);
    bool has_moved = false;
    for (size_t i = 1; i < count; i++)
        has_moved |= queue[i - 1]->order > queue[i]->order;
    og_status status = has_moved ? ogi_reorder_nodes(graph, queue) : OG_OK;
    free(queue);
    return status == OG_OK ? ogi_walk_graph(graph, sort_graph, graph) : status;
}

og_status og_graph_sort_breadth_first(og_graph *graph)
{
    return OGI_EDIT(graph, sort_breadth_first(graph));
}
