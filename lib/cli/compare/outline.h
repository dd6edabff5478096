/*
 * A whole model as numbered vertices and edges, for comparing and drawing it.
 *
 * Inputs, initializers, nodes and outputs are all vertices. Each graph is a scope, whose vertices
 * lie together, and an edge may lead from an outer scope into an inner one.
 */
#ifndef COMPARE_OUTLINE_H
#define COMPARE_OUTLINE_H

#include <onnxgraph/onnxgraph.h>

#define NONE UINT32_MAX

enum vertex_kind {
    VERTEX_INITIALIZER,
    VERTEX_INPUT,
    VERTEX_NODE,
    VERTEX_OUTPUT
};

struct vertex {
    enum vertex_kind kind;
    uint32_t scope;
    /** Its place among the scope's vertices of this kind. */
    uint32_t position;
    /** An edge for each input of a node; one for an output, and for an input with a default. */
    uint32_t first_edge;
    uint32_t edge_count;
    /** The first of the edges that read it, or NONE. */
    uint32_t first_use;
    og_node *node;
    og_type *declaration;
    /** The value of an initializer or a Constant node. */
    og_tensor *constant;
};

struct edge {
    const char *value;
    /** NONE for an omitted or undefined value. */
    uint32_t source;
    uint32_t source_port;
    uint32_t reader;
    uint32_t next_use;
};

struct scope {
    og_graph *graph;
    /** The vertex of the node that holds it; NONE for the main graph and for functions. */
    uint32_t owner;
    /** Tells it from the other scopes with this owner. */
    uint64_t label;
    uint32_t first;
    uint32_t end;
};

/** Scope 0 is the main graph, and a scope comes after that of its owner. */
struct outline {
    og_model *model;
    struct vertex *vertices;
    struct edge *edges;
    struct scope *scopes;
    uint32_t vertex_count;
    uint32_t edge_count;
    uint32_t scope_count;
};

/** @return The outline, which is valid until the model's wiring changes. */
struct outline make_outline(og_model *model);
void free_outline(struct outline *outline);

/** @return The name of the vertex's value, or og_node_label(). */
const char *vertex_label(const struct vertex *vertex);
/** @return The edge into `port` of a vertex; past the last, that of an omitted input. */
const struct edge *edge_into(const struct outline *outline, uint32_t vertex, uint32_t port);

#endif
