/* The tensors behind values, whether they are initializers or Constant nodes. */
#ifndef OGI_IR_CONSTANT_H
#define OGI_IR_CONSTANT_H

#include "ir/value.h"

/* The value's initializer, overridable or sparse too, or its Constant's dense tensor; or NULL. */
og_status ogi_value_tensor(const struct ogi_value *value, og_tensor **tensor);

/* Define `value` as a copy of a tensor of any model. */
og_status ogi_define_constant(struct ogi_value *value, const og_tensor *from, og_tensor **tensor);

/* What og_graph_get_constant() gives, with a failure told apart from "no constant". */
og_status ogi_constant_of(const struct ogi_value *value, og_tensor **constant);

/* Whether the tensor stands for what a Constant's value_ints or the like hold now. */
bool ogi_is_current_view(const og_tensor *tensor);
/* These former values of the attribute are about to be freed, and their address to be reused. */
void ogi_forget_view(const og_attr *attr, const void *values, og_attr_kind kind);

#endif
