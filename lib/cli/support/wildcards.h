/*
 * Names with `*` and `?` in them. A name that the model has stands for itself, and a wildcard that
 * fits nothing is a failure.
 */
#ifndef SUPPORT_WILDCARDS_H
#define SUPPORT_WILDCARDS_H

#include "support/names.h"

/** Which of the main graph's values a wildcard may fit. */
enum value_kind {
    ANY_VALUE,
    INPUT_VALUE,
    OUTPUT_VALUE,
    COMPUTED_VALUE,
    INPUT_OR_COMPUTED_VALUE,
    INPUT_OR_CONSTANT_VALUE
};

/** @return The values that `name` fits, in the graph's order; a plain name itself, unchecked. */
struct names fitting_values(og_model *model, const char *name, enum value_kind kind);

/** @return The values of the main graph that a list stands for, each once. It frees the list. */
struct names expand_values(og_model *model, struct names list, enum value_kind kind);

/**
 * Look up a list of nodes, and free it. A wildcard fits their names, or failing that their outputs.
 *
 * @return The nodes, each once, to free(); NULL for an empty list.
 */
og_node **expand_nodes(og_model *model, struct names list, bool in_main_graph, size_t *count);

/** @return The one node that `name` fits. */
og_node *fitting_node(og_model *model, const char *name);

/**
 * Find the other side of a pair such as `past.*=cache.*`, where the star carries over.
 *
 * @param values  What `from` fits. Without such a star it must be one value.
 * @return The partner of `values->items[index]`, to free().
 */
char *paired_name(const char *from, const char *to, const struct names *values, size_t index);

#endif
