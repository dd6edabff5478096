/* What the other parts of the library need of types. */
#ifndef OGI_IR_TYPE_H
#define OGI_IR_TYPE_H

#include "ir/value.h"

/* An unknown type that is in no list yet. NULL on failure. */
og_type *ogi_type_new(void *parent, enum ogi_part part);

/* Like og_type_reset(), leaving the type unedited. */
og_status ogi_type_clear(og_type *type, og_type_kind kind);

/* Like og_type_assign(), for a type that is in no list yet. */
og_status ogi_type_fill(og_type *type, const og_type *from);

/* Whether exporters write this symbol for any size that they do not know, so it ties nothing. */
bool ogi_is_placeholder(const char *symbol);

static inline bool ogi_is_declaration(const og_type *type)
{
    return ogi_parent(type, OGI_GRAPH) != NULL;
}

static inline bool ogi_type_has_shape(const og_type *type)
{
    return type->kind == OG_TYPE_TENSOR || type->kind == OG_TYPE_SPARSE_TENSOR;
}

#endif
