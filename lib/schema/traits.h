/* What the specifications say of operators only in prose. */
#ifndef OGI_SCHEMA_TRAITS_H
#define OGI_SCHEMA_TRAITS_H

#include "schema/schema.h"

enum {
    /* An element of output 0 comes from the same one of input 0. Further inputs are scalars. */
    OGI_ELEMENTWISE = 1,
    /* It comes from the same element of all inputs, which are broadcast against each other. */
    OGI_BROADCASTS = 2,
    OGI_COMMUTATIVE = 4,
    /* Two runs on the same inputs may differ. */
    OGI_RANDOM = 8,
    /* It looks at the shape of its input, and not at the elements. */
    OGI_IGNORES_DATA = 16,
    /* Inputs of another width would change more than its rounding, or runtimes lack them. */
    OGI_KEEPS_TYPES = 32,
    /* Its outputs hold elements of its inputs, in other places; a scatter may reduce them. */
    OGI_MOVES = 64,
    /* It adds or multiplies together the elements along some axes of input 0. */
    OGI_SUMS = 128
};

/* The traits of an operator; none for one that is unknown. */
unsigned ogi_traits(const char *domain, const char *op_type);
/* Whether the node's operator has any of these. A call of a function has none. */
bool ogi_node_has_trait(const og_node *node, unsigned traits);

/* Whether the input holds positions, sizes or settings, which half precision would spoil. */
bool ogi_input_is_exact(const og_schema *schema, size_t index);

/* Whether an integer attribute of this name holds an element type. */
bool ogi_names_dtype(const char *attribute);

/* The type called `nearest->wanted`, by ONNX or by numpy; or OG_UNDEFINED, with suggestions. */
og_dtype ogi_dtype_named(struct ogi_suggestions *nearest);

/* Where one version of an operator keeps what another may keep elsewhere, such as `axes`. */
struct ogi_place {
    const struct ogi_formal_attr *attr; /* NULL unless it is an attribute */
    size_t input;                       /* SIZE_MAX unless it is an input */
    bool wants_list;                    /* the input has one axis, even for one number */
};

/* False if this version has neither, under the name that any version gives it. */
bool ogi_find_place(const og_schema *schema, const char *name, struct ogi_place *place);
/* The first later version that has it, or NULL. */
const og_schema *ogi_version_with(const og_schema *schema, const char *name);
/* The attribute that a later version takes as input `index`, or NULL. */
const struct ogi_formal_attr *ogi_attr_for_input(const og_schema *schema, size_t index);

/* Whether an earlier version had input `index` as an attribute. */
bool ogi_input_was_attr(const og_schema *schema, size_t index);

/*
 * What holds where a node does not give `name`: its default, or how this version behaves if only a
 * later one has a say. One number may stand for a list of them. False if nothing simple does.
 */
bool ogi_implied_operand(const og_schema *schema, const char *name, og_operand *value);
/* What to write at an input that this version requires and a later one lets you omit; or false. */
bool ogi_input_filler(const og_schema *schema, size_t index, og_operand *value);

#endif
