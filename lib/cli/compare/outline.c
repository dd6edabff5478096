#include "compare/outline.h"

#include "support/describe.h"
#include "support/fail.h"
#include "support/table.h"
#include "support/walk.h"

#include <stdlib.h>

static void add_vertex(struct outline *outline, struct vertex vertex)
{
    vertex.first_edge = outline->edge_count;
    vertex.first_use = NONE;
    const struct vertex *previous =
        outline->vertex_count > 0 ? &outline->vertices[outline->vertex_count - 1] : NULL;
    if (previous != NULL && previous->scope == vertex.scope && previous->kind == vertex.kind)
        vertex.position = previous->position + 1;
    APPEND(outline->vertices, outline->vertex_count, vertex);
}

/* Add an edge into the last vertex. */
static void add_edge(struct outline *outline, const char *value)
{
    uint32_t reader = outline->vertex_count - 1;
    APPEND(outline->edges, outline->edge_count, (struct edge){value, NONE, 0, reader, NONE});
    outline->vertices[reader].edge_count++;
}

static void add_declarations(struct outline *outline, uint32_t scope, og_role role)
{
    og_graph *graph = outline->scopes[scope].graph;
    enum vertex_kind kind = role == OG_INPUT ? VERTEX_INPUT : VERTEX_OUTPUT;
    for (size_t i = 0; i < og_graph_declaration_count(graph, role); i++) {
        og_type *declaration = og_graph_declaration(graph, role, i);
        if (role == OG_INPUT && !is_fed_input(graph, declaration))
            continue;
        add_vertex(outline,
                   (struct vertex){.kind = kind, .scope = scope, .declaration = declaration});
        if (role == OG_OUTPUT || og_graph_get_initializer(graph, og_type_name(declaration)))
            add_edge(outline, og_type_name(declaration));
    }
}

static void add_scope(struct outline *outline, og_graph *graph, uint32_t owner, uint64_t label)
{
    APPEND(outline->scopes, outline->scope_count, (struct scope){graph, owner, label, 0, 0});
}

static void add_node(struct outline *outline, uint32_t scope, og_node *node)
{
    add_vertex(outline, (struct vertex){.kind = VERTEX_NODE,
                                        .scope = scope,
                                        .node = node,
                                        .constant = constant_of(node)});
    for (size_t i = 0; i < og_node_input_count(node); i++)
        add_edge(outline, og_node_input(node, i));

    og_attr *attr;
    FOR_EACH_ATTR (attr, node) {
        for (size_t i = 0; og_attr_graph(attr, i) != NULL; i++)
            add_scope(outline, og_attr_graph(attr, i), outline->vertex_count - 1,
                      hash_text(i, og_attr_name(attr)));
    }
}

static void fill_scope(struct outline *outline, uint32_t scope)
{
    og_graph *graph = outline->scopes[scope].graph;
    outline->scopes[scope].first = outline->vertex_count;
    for (size_t i = 0; i < og_graph_initializer_count(graph); i++)
        add_vertex(outline, (struct vertex){.kind = VERTEX_INITIALIZER,
                                            .scope = scope,
                                            .constant = og_graph_initializer(graph, i)});
    add_declarations(outline, scope, OG_INPUT);
    og_node *node;
    FOR_EACH (node, graph)
        add_node(outline, scope, node);
    add_declarations(outline, scope, OG_OUTPUT);
    outline->scopes[scope].end = outline->vertex_count;
}

static const char *defined_value(const struct vertex *vertex, size_t port)
{
    if (vertex->kind == VERTEX_NODE)
        return og_node_output(vertex->node, port);
    return port == 0 && vertex->kind != VERTEX_OUTPUT ? vertex_label(vertex) : NULL;
}

/* A definition is stored as its port in the high half, and its vertex plus one in the low half. */
static void set_source(struct edge *edge, uint64_t definition)
{
    edge->source = (uint32_t)definition - 1;
    edge->source_port = (uint32_t)(definition >> 32);
}

static struct table index_definitions(struct outline *outline)
{
    size_t count = 0;
    for (uint32_t v = 0; v < outline->vertex_count; v++)
        count += outline->vertices[v].node ? og_node_output_count(outline->vertices[v].node) : 1;

    struct table definitions = make_table(count);
    for (uint32_t v = 0; v < outline->vertex_count; v++) {
        const struct vertex *vertex = &outline->vertices[v];
        const char *value;
        for (uint64_t port = 0; (value = defined_value(vertex, port)) != NULL; port++) {
            uint64_t *entry = table_entry(&definitions, hash_text(vertex->scope, value));
            /* An input stands between its default and the readers. */
            if (vertex->kind == VERTEX_INPUT && vertex->edge_count > 0)
                set_source(&outline->edges[vertex->first_edge], *entry);
            if (*value != '\0')
                *entry = port << 32 | (v + 1);
        }
    }
    return definitions;
}

static void connect(struct outline *outline)
{
    struct table definitions = index_definitions(outline);
    /* Backwards, so that each list of uses comes out in list order. */
    for (uint32_t e = outline->edge_count; e-- > 0;) {
        struct edge *edge = &outline->edges[e];
        for (uint32_t inside = edge->reader; edge->source == NONE && inside != NONE;) {
            uint32_t scope = outline->vertices[inside].scope;
            set_source(edge, table_value(&definitions, hash_text(scope, edge->value)));
            inside = outline->scopes[scope].owner;
        }
        if (edge->source != NONE) {
            edge->next_use = outline->vertices[edge->source].first_use;
            outline->vertices[edge->source].first_use = e;
        }
    }
    free(definitions.slots);
}

struct outline make_outline(og_model *model)
{
    struct outline outline = {.model = model};
    add_scope(&outline, og_model_graph(model), NONE, 0);
    for (size_t i = 0; i < og_model_function_count(model); i++) {
        og_graph *function = og_model_function(model, i);
        uint64_t label = hash_text(0, og_function_domain(function));
        label =
            hash_text(hash_text(label, og_graph_name(function)), og_function_overload(function));
        add_scope(&outline, function, NONE, label);
    }
    for (uint32_t scope = 0; scope < outline.scope_count; scope++)
        fill_scope(&outline, scope);
    connect(&outline);
    return outline;
}

void free_outline(struct outline *outline)
{
    free(outline->vertices);
    free(outline->edges);
    free(outline->scopes);
}

const char *vertex_label(const struct vertex *vertex)
{
    if (vertex->kind == VERTEX_NODE)
        return og_node_label(vertex->node);
    return vertex->kind == VERTEX_INITIALIZER ? og_tensor_name(vertex->constant)
                                              : og_type_name(vertex->declaration);
}

const struct edge *edge_into(const struct outline *outline, uint32_t vertex, uint32_t port)
{
    static const struct edge omitted = {"", NONE, 0, NONE, NONE};
    const struct vertex *reader = &outline->vertices[vertex];
    return port < reader->edge_count ? &outline->edges[reader->first_edge + port] : &omitted;
}
