/* Memory that handles keep after an edit has replaced it, until og_model_trim(). */
#ifndef OGI_IR_TRIM_H
#define OGI_IR_TRIM_H

#include "ir/element.h"

/* Zeroed room for values of this kind that the attribute is about to get. NULL on failure. */
void *ogi_attr_alloc(og_attr *attr, og_attr_kind kind, size_t size);
void ogi_free_attr_memory(og_model *model);

/* The tensor took its data, or left the model. */
static inline void ogi_count_churn(const og_tensor *tensor)
{
    if (tensor->payload && ogi_payload_bytes(tensor->payload))
        ogi_model_of(tensor)->trimming.churn += tensor->payload->size;
}

#endif
