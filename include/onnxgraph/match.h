/*
 * Finding and replacing groups of nodes by a pattern written as text; docs/patterns.md has the
 * language.
 *
 *     og_match **found = og_graph_match(graph, "Pow(x:_, 2)", 0, NULL);
 *     for (og_match **match = found; match && *match; match++)
 *         og_match_replace(*match, "Mul(@x, @x)");
 *     og_free(found);
 */
#ifndef ONNXGRAPH_MATCH_H
#define ONNXGRAPH_MATCH_H

#include <onnxgraph/common.h>

#ifdef __cplusplus
extern "C" {
#endif

/** One place where a pattern fits. It lives as long as the list that holds it. */
typedef struct og_match og_match;

enum {
    OG_MATCH_SUBGRAPHS = 1, /**< Search the subgraphs too, at any depth, after their parent. */
    OG_MATCH_DISJOINT = 2   /**< Use no node in two matches, so that all can be replaced. */
};

/**
 * Find where a pattern fits: at most one match for each node as the pattern's last, in list order.
 *
 * @param count  Receives the number of matches, 0 on failure. May be NULL.
 * @return A NULL-terminated list. One og_free() frees it and its matches; the nodes remain the
 *         model's. NULL on failure: as for og_pattern_check(), or OG_ERROR_IO if a constant that
 *         the pattern compares cannot be read.
 */
OG_API og_match **og_graph_match(og_graph *graph, const char *pattern, uint32_t flags,
                                 size_t *count);

/**
 * Check a pattern without a graph.
 *
 * @param offset  Receives the position of the fault, in bytes from the start. May be NULL.
 * @return OG_ERROR_ARGUMENT, or OG_ERROR_LIMIT for one too large, with the column and the cause.
 */
OG_API og_status og_pattern_check(const char *pattern, size_t *offset);

/**
 * Look for a slip in a valid pattern: an operator or attribute that no schema has, nor any node.
 *
 * @param model  May be NULL.
 * @return A line that names the first, and any near name; "" if there is none. Free it with
 *         og_free(). NULL on failure, as for og_pattern_check().
 * @since 1.1
 */
OG_API char *og_pattern_hint(const char *pattern, og_model *model);

/** @return The number of matched nodes, labelled or not. */
OG_API size_t og_match_node_count(const og_match *match);
/** @return The `index`-th node in the order written, but a node's operands come before it. */
OG_API og_node *og_match_nth_node(const og_match *match, size_t index);
/** @return The pattern's last node, which is also the last that og_match_nth_node() gives. */
OG_API og_node *og_match_last_node(const og_match *match);

/** @return The pattern's `index`-th label, or NULL past the last. The list owns the string. */
OG_API const char *og_match_label(const og_match *match, size_t index);
/** @return The node with this label. NULL for a value's label, or one in a part left out. */
OG_API og_node *og_match_node(const og_match *match, const char *label);

/**
 * @return The value with this label; for a node's label, the output that the pattern names, else
 *         output 0. It is read from the matched port, so it follows renames. NULL for a label that
 *         is unknown or in a part left out.
 */
OG_API const char *og_match_value(const og_match *match, const char *label);

/**
 * Replace a match by the nodes that `replacement` describes, such as `Gelu(@x)`, or by one of its
 * values, such as `@x`.
 *
 * The last new node takes the name, place and outputs of the match's last node. The other matched
 * nodes, and the constants that they read, are removed unless something still uses them.
 *
 * @return OG_ERROR_ARGUMENT for bad text, with the column; OG_ERROR_NOT_FOUND if a matched node
 *         has been removed; OG_ERROR_GRAPH if the replacement reads the last node's output, or is
 *         a value while a further output of that node is in use.
 */
OG_API og_status og_match_replace(const og_match *match, const char *replacement);

/** Like og_match_replace(), with a node that you added and gave its inputs. It keeps its name. */
OG_API og_status og_match_replace_with_node(const og_match *match, og_node *node);

#ifdef __cplusplus
}
#endif

#endif
