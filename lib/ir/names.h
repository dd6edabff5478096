/* The index of node names, and new names for nodes and values. */
#ifndef OGI_IR_NAMES_H
#define OGI_IR_NAMES_H

#include "ir/value.h"

/* A label that no node has yet; NULL for an empty name. */
og_status ogi_label_new(og_model *model, const char *text, size_t length, struct ogi_label **label);

/* Build the index. It is not journaled, so this must come before any edit of the names in it. */
og_status ogi_index_labels(og_graph *graph);
og_status ogi_label_enter(og_node *node);
og_status ogi_label_leave(og_node *node);

/* `name`, or a copy with a suffix if a node of the graph has it. */
og_status ogi_new_node_name(og_graph *graph, const char *name, const char **unique);

/* A value of `graph`, called `stem` + `ending` or so, whose name nothing in the model uses. */
og_status ogi_new_value(og_graph *graph, const char *stem, const char *ending,
                        struct ogi_value **value);
/* A new value named after the node. */
og_status ogi_new_node_value(og_node *node, const char *ending, struct ogi_value **value);
/* The value to define for a caller: `name` itself if nothing defines it yet, even if it is read. */
og_status ogi_value_to_define(og_graph *graph, const char *name, struct ogi_value **value);

/* Whether it hangs from a node that has been removed. */
bool ogi_graph_is_discarded(const og_graph *graph);

/* These two take no longer if many nodes share the name. */
bool ogi_names_a_node(og_graph *graph, const char *name);
/* An address that the nodes of its graph and name have in common; NULL if no other ever had it. */
og_status ogi_shared_name(const og_node *node, const void **identity);

#endif
