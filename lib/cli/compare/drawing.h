/* Graphviz pictures on standard output. A constant appears inside the nodes that read it. */
#ifndef COMPARE_DRAWING_H
#define COMPARE_DRAWING_H

#include <onnxgraph/onnxgraph.h>

/** Add what shapes can be inferred, for a picture. A model whose shapes cannot be keeps its own. */
void add_shapes(og_model *model);

/** Draw all within `depth` steps of the `centres`, or with none of them the whole model. */
void draw_model(const og_outline *outline, og_node *const *centres, size_t centre_count,
                int64_t depth);

/** Draw both models as one, with the changes coloured, and all within `depth` steps of those. */
void draw_changes(const og_diff *diff, int64_t depth);

#endif
