/* The contents of a value that follows from constants and known sizes, for looking at. */
#ifndef OGI_OPS_EVAL_VALUE_H
#define OGI_OPS_EVAL_VALUE_H

#include "ops/facts.h"
#include "weights/array.h"

/*
 * Compute the value as `graph` sees it, without changing the model. OG_ERROR_UNSUPPORTED if it
 * depends on an input's data or an open size, or would take much work.
 */
og_status ogi_evaluate_value(struct ogi_facts *facts, og_graph *graph, const char *value,
                             struct ogi_array *result);

#endif
