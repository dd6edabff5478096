/* Keeping weights out of a part that would use them only for a shape or a type. */
#ifndef OGI_ANALYSIS_CUT_SHAPES_H
#define OGI_ANALYSIS_CUT_SHAPES_H

#include "ir/value.h"

enum {
    OGI_LEAST_WEIGHT = 65 /* bytes; a smaller constant is a shape, a scale or the like */
};

/* The value of which the node reads only the shape or the element type; or NULL. */
struct ogi_value *ogi_glanced_value(const og_node *node);

/*
 * Answer such nodes from the shapes of the part's inputs, where that frees it of weights. Inputs
 * that are then unused go, unless they are among the `given` names.
 */
og_status ogi_shed_weights(og_graph *part, const og_graph *source, const char *const *given,
                           size_t given_count);

#endif
