/* The options that make constants. */
#ifndef SUPPORT_CONSTANTS_H
#define SUPPORT_CONSTANTS_H

#include <onnxgraph/onnxgraph.h>

#define FREEZE_OPTION                                                         \
    {                                                                         \
        "freeze-defaults", NULL, "Make constants of inputs that have weights" \
    }

/** Set a constant or input to a list of numbers, or to the array in `@FILE.npy`. Or fail. */
void assign_constant(og_graph *graph, const char *name, const char *text);

/** After simplifying: point to --freeze-defaults if more could be done with it. */
void hint_at_freezing(og_model *model, const og_pass_options *options);

#endif
