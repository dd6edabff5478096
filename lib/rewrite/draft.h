/* A node on its way through the builder. */
#ifndef OGI_REWRITE_DRAFT_H
#define OGI_REWRITE_DRAFT_H

#include "rewrite/pass.h"

struct ogi_draft {
    struct ogi_run *run;
    const struct ogi_node_spec *spec;
    const og_schema *schema; /* NULL: write what is given, as it is spelled */
    struct ogi_arena arena;
    VECTOR(og_operand) inputs; /* by position; `name` is that of a named one */
    VECTOR(og_operand) attrs;
    size_t output_count;
};

/* These return OG_OK after a refusal, which the run then holds. */

/* Sort the spec's operands into inputs and attributes (builder_form.c). */
og_status ogi_draft_arrange(struct ogi_draft *draft);
/* Make each input a value, adding constants (builder_values.c). */
og_status ogi_draft_add_constants(struct ogi_draft *draft);
/* Give the node the attributes (builder_attrs.c). */
og_status ogi_draft_write_attrs(struct ogi_draft *draft, og_node *node);

/* Put the bare node, with one output, in the graph (rewrite.c). NULL after the run's failure. */
og_node *ogi_draft_place(const struct ogi_draft *draft, const char *const *inputs);

/* The numbers as an array of that type. It is empty after a refusal. */
og_status ogi_array_of_numbers(struct ogi_run *run, const og_operand *numbers, og_dtype dtype,
                               struct ogi_array *array);

#endif
