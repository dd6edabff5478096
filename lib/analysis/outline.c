#include "analysis/outline.h"

#include "ir/constant.h"
#include "ir/node.h"

static og_status require_room(size_t count)
{
    return count < OG_NO_INDEX ? OG_OK : ogi_fail(OG_ERROR_LIMIT, "the model has too many parts");
}

static og_status add_vertex(og_outline *outline, og_vertex vertex)
{
    size_t count = outline->vertices.count;
    TRY(require_room(count));
    vertex.first_edge = (uint32_t)outline->edges.count;
    vertex.first_use = OG_NO_INDEX;
    const og_vertex *previous = count ? &outline->vertices.items[count - 1] : NULL;
    if (previous && previous->scope == vertex.scope && previous->kind == vertex.kind)
        vertex.position = previous->position + 1;
    return VECTOR_PUSH(outline->vertices, vertex);
}

/* Add an edge into the last vertex. */
static og_status add_edge(og_outline *outline, const char *value)
{
    TRY(require_room(outline->edges.count));
    uint32_t reader = (uint32_t)outline->vertices.count - 1;
    outline->vertices.items[reader].edge_count++;
    return VECTOR_PUSH(outline->edges, (og_edge){value, OG_NO_INDEX, 0, reader, OG_NO_INDEX});
}

static og_status add_declarations(og_outline *outline, uint32_t scope, og_role role)
{
    og_graph *graph = outline->scopes.items[scope].graph;
    og_vertex_kind kind = role == OG_INPUT ? OG_VERTEX_INPUT : OG_VERTEX_OUTPUT;
    FOR_EACH (og_type, type, graph->declarations[role].first) {
        const char *name = og_type_name(type);
        bool has_default = role == OG_INPUT && og_graph_get_initializer(graph, name);
        if (has_default && ogi_lists_weights_as_inputs(outline->model))
            continue;
        TRY(add_vertex(
            outline,
            (og_vertex){.kind = kind, .scope = scope, .label = name, .declaration = type}));
        if (role == OG_OUTPUT || has_default)
            TRY(add_edge(outline, name));
    }
    return OG_OK;
}

static og_status add_scope(og_outline *outline, og_graph *graph, uint32_t owner)
{
    TRY(require_room(outline->scopes.count));
    return VECTOR_PUSH(outline->scopes, (og_scope){.graph = graph, .owner = owner});
}

static og_status add_node(og_outline *outline, uint32_t scope, og_node *node)
{
    og_vertex vertex = {
        .kind = OG_VERTEX_NODE, .scope = scope, .label = og_node_label(node), .node = node};
    if (og_node_is(node, "Constant") && og_node_output_count(node) == 1 && *og_node_output(node, 0))
        TRY(ogi_constant_of(ogi_node_value(node, OG_AFTER, 0), &vertex.constant));
    TRY(add_vertex(outline, vertex));
    for (size_t i = 0; i < og_node_input_count(node); i++)
        TRY(add_edge(outline, og_node_input(node, i)));
    FOR_EACH_SUBGRAPH (subgraph, node)
        TRY(add_scope(outline, subgraph, (uint32_t)outline->vertices.count - 1));
    return OG_OK;
}

static og_status fill_scope(og_outline *outline, uint32_t scope)
{
    og_graph *graph = outline->scopes.items[scope].graph;
    outline->scopes.items[scope].first = (uint32_t)outline->vertices.count;
    for (size_t i = 0; i < og_graph_initializer_count(graph); i++) {
        og_tensor *tensor = og_graph_initializer(graph, i);
        TRY(add_vertex(outline, (og_vertex){.kind = OG_VERTEX_INITIALIZER,
                                            .scope = scope,
                                            .label = og_tensor_name(tensor),
                                            .constant = tensor}));
    }
    TRY(add_declarations(outline, scope, OG_INPUT));
    FOR_EACH (og_node, node, graph->nodes.first)
        TRY(add_node(outline, scope, node));
    TRY(add_declarations(outline, scope, OG_OUTPUT));
    outline->scopes.items[scope].end = (uint32_t)outline->vertices.count;
    return OG_OK;
}

const char *ogi_vertex_output(const og_vertex *vertex, size_t port)
{
    if (vertex->node)
        return og_node_output(vertex->node, port);
    return port == 0 && vertex->kind != OG_VERTEX_OUTPUT ? vertex->label : NULL;
}

static uint64_t key_of(const og_outline *outline, const og_graph *graph, const char *value)
{
    return ogi_digest_text(outline->model->seed + (uintptr_t)graph, value);
}

static void set_source(og_edge *edge, uint64_t definition)
{
    edge->source = definition ? (uint32_t)definition - 1 : OG_NO_INDEX;
    edge->source_port = (uint32_t)(definition >> 32);
}

static og_status index_definitions(og_outline *outline)
{
    const og_vertex *vertices = outline->vertices.items;
    size_t count = 0;
    for (uint32_t v = 0; v < outline->vertices.count; v++)
        count += vertices[v].node ? og_node_output_count(vertices[v].node) : 1;
    outline->definitions = ogi_digest_table_new(count);
    if (!outline->definitions.slots)
        return ogi_out_of_memory();

    for (uint32_t v = 0; v < outline->vertices.count; v++) {
        const og_graph *graph = outline->scopes.items[vertices[v].scope].graph;
        const char *value;
        for (uint64_t port = 0; (value = ogi_vertex_output(&vertices[v], port)); port++) {
            uint64_t *entry =
                ogi_digest_entry(&outline->definitions, key_of(outline, graph, value));
            /* An input stands between its default and the readers. */
            if (vertices[v].kind == OG_VERTEX_INPUT && vertices[v].edge_count)
                set_source(&outline->edges.items[vertices[v].first_edge], *entry);
            if (*value)
                *entry = port << 32 | (v + 1);
        }
    }
    return OG_OK;
}

void ogi_outline_resolve(const og_outline *outline, const og_graph *graph, og_edge *edge)
{
    for (; graph && edge->source == OG_NO_INDEX; graph = og_node_graph(og_graph_owner(graph)))
        set_source(edge,
                   ogi_digest_value(&outline->definitions, key_of(outline, graph, edge->value)));
}

static og_status fill(og_outline *outline)
{
    TRY(add_scope(outline, og_model_graph(outline->model), OG_NO_INDEX));
    FOR_EACH (og_graph, function, outline->model->functions.first)
        TRY(add_scope(outline, function, OG_NO_INDEX));
    for (uint32_t scope = 0; scope < outline->scopes.count; scope++)
        TRY(fill_scope(outline, scope));
    TRY(index_definitions(outline));

    /* Backwards, so that each list of uses comes out in list order. */
    og_vertex *vertices = outline->vertices.items;
    for (uint32_t e = (uint32_t)outline->edges.count; e-- > 0;) {
        og_edge *edge = &outline->edges.items[e];
        ogi_outline_resolve(outline, outline->scopes.items[vertices[edge->reader].scope].graph,
                            edge);
        if (edge->source != OG_NO_INDEX) {
            edge->next_use = vertices[edge->source].first_use;
            vertices[edge->source].first_use = e;
        }
    }
    return OG_OK;
}

og_outline *og_model_outline(og_model *model)
{
    og_outline *outline =
        ogi_require(model, "the model") == OG_OK ? ogi_calloc(1, sizeof *outline) : NULL;
    if (!outline)
        return NULL;
    outline->model = model;
    if (fill(outline) == OG_OK)
        return outline;
    og_outline_free(outline);
    return NULL;
}

void og_outline_free(og_outline *outline)
{
    if (!outline)
        return;
    free(outline->vertices.items);
    free(outline->edges.items);
    free(outline->scopes.items);
    free(outline->definitions.slots);
    free(outline);
}

uint32_t og_outline_vertex_count(const og_outline *outline)
{
    return outline ? (uint32_t)outline->vertices.count : 0;
}

const og_vertex *og_outline_vertex(const og_outline *outline, uint32_t index)
{
    return outline && index < outline->vertices.count ? &outline->vertices.items[index] : NULL;
}

const og_edge *og_outline_edge(const og_outline *outline, uint32_t index)
{
    return outline && index < outline->edges.count ? &outline->edges.items[index] : NULL;
}

const og_scope *og_outline_scope(const og_outline *outline, uint32_t index)
{
    return outline && index < outline->scopes.count ? &outline->scopes.items[index] : NULL;
}

const og_edge *og_outline_edge_into(const og_outline *outline, uint32_t vertex, uint32_t port)
{
    static const og_edge omitted = {"", OG_NO_INDEX, 0, OG_NO_INDEX, OG_NO_INDEX};
    const og_vertex *reader = og_outline_vertex(outline, vertex);
    if (!reader)
        return NULL;
    return port < reader->edge_count ? &outline->edges.items[reader->first_edge + port] : &omitted;
}
