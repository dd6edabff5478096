/*
 * A whole model as numbered vertices and edges, for drawing and comparing it.
 *
 * Initializers, inputs, nodes and outputs are all vertices. Each graph is a scope, whose vertices
 * lie together in that order, and an edge may lead from an outer scope into an inner one. An
 * outline is a snapshot: later edits do not show in it, and it must not outlive its model.
 *
 * The outline owns the structs that it gives. Later releases may add members at their ends, so ask
 * for each by its number, and do not step from one to the next. Since 1.1.
 */
#ifndef ONNXGRAPH_OUTLINE_H
#define ONNXGRAPH_OUTLINE_H

#include <onnxgraph/common.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The vertices, edges and scopes of one model. */
typedef struct og_outline og_outline;

enum {
    /** In place of the number of a vertex, an edge or a scope: there is none. */
    OG_NO_INDEX = 0x7fffffff
};

/** What a vertex stands for. A weight that IR 3 lists as an input is only an initializer. */
typedef int32_t og_vertex_kind;
enum {
    OG_VERTEX_INITIALIZER = 0,
    OG_VERTEX_INPUT = 1,
    OG_VERTEX_NODE = 2,
    OG_VERTEX_OUTPUT = 3
};

/** An initializer, an input, a node or an output. */
typedef struct og_vertex {
    og_vertex_kind kind;
    uint32_t scope;
    /** Its place among the scope's vertices of this kind. */
    uint32_t position;
    /** An edge for each input of a node; one for an output, and for an input with a default. */
    uint32_t first_edge;
    uint32_t edge_count;
    /** The first of the edges that read it, or OG_NO_INDEX. */
    uint32_t first_use;
    /** The name of its value, or og_node_label(). */
    const char *label;
    /** NULL unless it is a node. */
    og_node *node;
    /** NULL unless it is an input or an output. */
    og_type *declaration;
    /** The value of an initializer or a Constant node, or else NULL. */
    og_tensor *constant;
} og_vertex;

/** One use of a value. */
typedef struct og_edge {
    /** "" for an omitted input. */
    const char *value;
    /** The vertex that defines the value; OG_NO_INDEX if it is omitted or undefined. */
    uint32_t source;
    uint32_t source_port;
    uint32_t reader;
    /** The next edge with this source, or OG_NO_INDEX. */
    uint32_t next_use;
} og_edge;

/** A graph. Scopes are in the order of og_model_get_graphs(), so 0 is the main graph. */
typedef struct og_scope {
    og_graph *graph;
    /** The vertex of the node that holds it; OG_NO_INDEX for the main graph and for functions. */
    uint32_t owner;
    /** Its vertices are those from `first` to just before `end`. */
    uint32_t first;
    uint32_t end;
} og_scope;

/**
 * Number the parts of a model, in time proportional to their count. No weight is read.
 *
 * @return The outline, to free with og_outline_free(). NULL if `model` is NULL or memory ran out.
 * @since 1.1
 */
OG_API og_outline *og_model_outline(og_model *model);

/** Free an outline. NULL is allowed. @since 1.1 */
OG_API void og_outline_free(og_outline *outline);

/** @return The number of vertices; 0 for NULL. @since 1.1 */
OG_API uint32_t og_outline_vertex_count(const og_outline *outline);

/** @return The vertex with this number, or NULL. @since 1.1 */
OG_API const og_vertex *og_outline_vertex(const og_outline *outline, uint32_t index);

/** @return The edge with this number, or NULL. @since 1.1 */
OG_API const og_edge *og_outline_edge(const og_outline *outline, uint32_t index);

/** @return The scope with this number, or NULL. @since 1.1 */
OG_API const og_scope *og_outline_scope(const og_outline *outline, uint32_t index);

/**
 * @return The edge into a port of a vertex. Past its last port, one like that of an omitted input.
 *         NULL if there is no such vertex.
 * @since 1.1
 */
OG_API const og_edge *og_outline_edge_into(const og_outline *outline, uint32_t vertex,
                                           uint32_t port);

#ifdef __cplusplus
}
#endif

#endif
