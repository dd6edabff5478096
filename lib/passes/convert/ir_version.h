/* The IR version that a model's content needs. */
#ifndef OGI_PASSES_CONVERT_IR_VERSION_H
#define OGI_PASSES_CONVERT_IR_VERSION_H

#include "ir/graph.h"

struct ogi_ir_need {
    int64_t version;
    char reason[OGI_MESSAGE_SIZE]; /* such as "its opset 17" */
};

/* Metadata does not count, since a reader that does not know it passes over it. */
og_status ogi_find_ir_need(og_model *model, struct ogi_ir_need *need);

#endif
