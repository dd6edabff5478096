/*
 * Moving a region of the graph to another layout, such as from three axes to four, a node at a
 * time.
 *
 * A moved node is followed by exits, which give its outputs their old names and layout. When a
 * reader moves too it reads from before the exit, which goes once nothing needs it. The notes are
 * in the run's memo, so a pass that does this has one round.
 */
#ifndef OGI_PASSES_NPU_LAYOUT_H
#define OGI_PASSES_NPU_LAYOUT_H

#include "passes/npu/region.h"

struct ogi_axis_layout {
    /* Give `value`, which `node` reads, in the new layout. */
    const char *(*enter)(struct ogi_run *run, const og_node *node, const char *value);
    /* Give an output as `fact` says it was, from a new node. */
    const char *(*leave)(struct ogi_run *run, const og_node *node, size_t port,
                         const struct ogi_fact *fact);
};

/* If a moved node of this graph computes the value, its name in the new layout; else NULL. */
const char *ogi_layout_moved(struct ogi_run *run, og_graph *graph, const char *value);
/* Whether that is so for one of the node's first `count` inputs. */
bool ogi_layout_reaches(struct ogi_run *run, const og_node *node, size_t count);

/* Note that `value` comes out of an exit that reads `moved`. */
og_status ogi_layout_note(struct ogi_run *run, og_graph *graph, const char *value,
                          const char *moved);

/* In a rewrite: a value in the new layout, made once however many nodes ask. */
const char *ogi_layout_enter(struct ogi_run *run, const struct ogi_axis_layout *layout,
                             const og_node *node, const char *value);
/* In a rewrite anchored at `node`: move its first `count` inputs and all its outputs. */
void ogi_layout_move(struct ogi_run *run, const struct ogi_axis_layout *layout, og_node *node,
                     size_t count);

/* How many inputs an element-wise node broadcasts against each other; 0 for any other node. */
size_t ogi_elementwise_arity(const og_node *node);

#endif
