/* The inside of an outline. */
#ifndef OGI_ANALYSIS_OUTLINE_H
#define OGI_ANALYSIS_OUTLINE_H

#include "base/digest.h"
#include "ir/graph.h"

#include <onnxgraph/outline.h>

struct og_outline {
    og_model *model;
    VECTOR(og_vertex) vertices;
    VECTOR(og_edge) edges;
    VECTOR(og_scope) scopes;
    /* By graph and name: the port in the high half, and the vertex plus one in the low half. */
    struct ogi_digest_table definitions;
};

/* Set the source of an edge from its value, as `graph` sees that. */
void ogi_outline_resolve(const og_outline *outline, const og_graph *graph, og_edge *edge);

/* The value that a vertex defines at a port; "" if it is omitted, NULL past the last. */
const char *ogi_vertex_output(const og_vertex *vertex, size_t port);

#endif
