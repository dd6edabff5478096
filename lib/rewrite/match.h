/* What the parts of the matcher share. */
#ifndef OGI_REWRITE_MATCH_H
#define OGI_REWRITE_MATCH_H

#include "rewrite/pattern.h"

#include <onnxgraph/onnxgraph.h>

/* What a label stands for. A value is kept as a port, so that it follows later edits. */
struct ogi_binding {
    og_node *node; /* NULL in a part left out */
    size_t port;
    bool is_node;
    bool is_output;
};

struct og_match {
    og_node **nodes;
    const char **labels;
    struct ogi_binding *bindings;
    size_t node_count;
    size_t label_count;
};

/* The matches so far. Zero it to start. */
struct ogi_findings {
    VECTOR(og_node *) nodes;
    VECTOR(struct ogi_binding) bindings; /* one a label, match after match */
    VECTOR(size_t) node_counts;
};

/* The findings in one block, as og_graph_match() returns them. NULL with OG_ERROR_MEMORY. */
og_match **ogi_pack_matches(const struct ogi_findings *findings, const struct ogi_pattern *pattern);

/* Like og_graph_match(), with this node alone as the last. */
og_match **ogi_match_node(og_node *node, const char *pattern);

/* OGI_NO_INDEX if the match has no such label. */
int ogi_match_find_label(const og_match *match, const char *label);

/* Tests of one node or value by itself. They answer false after a failure, which is kept here. */
struct ogi_probe {
    og_graph *graph;
    og_status status;
    uint64_t work; /* in rough steps, to tell which answers are worth keeping */
};

bool ogi_operator_fits(const struct ogi_operator_name *wanted, const og_node *node);
/* All but the operator. */
bool ogi_node_fits(struct ogi_probe *probe, const struct ogi_search_plan *plan, int vertex,
                   const og_node *node);
bool ogi_value_fits(struct ogi_probe *probe, const struct ogi_search_plan *plan, int vertex,
                    const char *value);

#endif
