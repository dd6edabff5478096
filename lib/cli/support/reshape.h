/* Changing the shapes of a model's inputs, and bringing all the other shapes into line. */
#ifndef SUPPORT_RESHAPE_H
#define SUPPORT_RESHAPE_H

#include "command.h"

#include <onnxgraph/onnxgraph.h>

#define SHAPE_OPTIONS                                                                \
    {"input-shape", "NAME=DIMS", "Set an input's shape, such as x=batch,3,224,224"}, \
        {"batch", "SIZE", "Set the batch size, to a number or a symbol"},            \
    {                                                                                \
        "dim", "SYMBOL=SIZE", "Set a symbolic dimension in all inputs"               \
    }
#define LENIENT_OPTION                                              \
    {                                                               \
        "lenient", NULL, "Go on where shapes contradict each other" \
    }

/** How far the declared shapes can be trusted. A later value is worse. */
enum staleness {
    SHAPES_FRESH,
    /** Open dimensions were fixed: what is declared still holds, but more can be known. */
    SHAPES_NARROWED,
    SHAPES_STALE
};

/** If the option is one of SHAPE_OPTIONS, apply it, and worsen `*staleness` to suit. */
void apply_shape_option(og_model *model, const struct given_option *option,
                        enum staleness *staleness);
/** Apply all of a command line's SHAPE_OPTIONS. */
enum staleness apply_shape_options(og_model *model, const struct invocation *call);

/** Infer all shapes, anew unless they are fresh. Fails at a contradiction, unless --lenient. */
void infer_shapes(og_model *model, enum staleness staleness, const struct invocation *call);
/** Like infer_shapes(), unless they are fresh. A model without value_info is given none. */
void refresh_shapes(og_model *model, enum staleness staleness, const struct invocation *call);

#endif
