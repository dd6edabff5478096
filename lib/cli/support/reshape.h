/* The options that change the sizes of a model's inputs. */
#ifndef SUPPORT_RESHAPE_H
#define SUPPORT_RESHAPE_H

#include "command.h"

#include <onnxgraph/onnxgraph.h>

#define SHAPE_OPTIONS                                                                \
    {"input-shape", "NAME=DIMS", "Set an input's shape, such as x=batch,3,224,224"}, \
        {"overwrite-input-shape", "SHAPE", "Another name for --input-shape"},        \
        {"batch", "SIZE", "Set the batch size, to a number or a symbol"},            \
    {                                                                                \
        "dim", "SYMBOL=SIZE", "Set symbolic dimensions in all inputs"                \
    }
#define LENIENT_OPTION                                              \
    {                                                               \
        "lenient", NULL, "Go on where shapes contradict each other" \
    }

/** @return Whether a word after this option is one more shape for it, as onnxsim allows. */
bool is_further_shape(const char *option, const char *word);

/** What the options ask for. Zero it to start. */
struct size_changes {
    struct size_change *items;
    size_t count;
};

/** If the option is one of SHAPE_OPTIONS, add it. An input that it names may be renamed later. */
void read_shape_option(struct size_changes *changes, og_model *model,
                       const struct given_option *option);
/** @return All of a command line's SHAPE_OPTIONS. */
struct size_changes read_shape_options(og_model *model, const struct invocation *call);

/**
 * Make the changes and free them, heeding --lenient. Without changes or flags it does nothing.
 *
 * @param flags     OG_SIZES_* flags.
 * @param listener  May be NULL. With --json it hears of mended nodes, which are otherwise shown.
 */
void change_sizes(og_model *model, struct size_changes changes, uint32_t flags,
                  const struct invocation *call, const og_pass_options *listener);

/** Like require_ok(), but point to --lenient if that would go on. */
void require_fitting_shapes(og_status status);

#endif
