/* Whether hand edits have left a model right, by the strict check. */
#ifndef SUPPORT_VERDICT_H
#define SUPPORT_VERDICT_H

#include <onnxgraph/onnxgraph.h>

/** @return Whether it has no fault, but for attributes that their operators do not know. */
bool is_faultless(og_model *model);

/** Fail at the first such fault, or without `refuses` warn of each. */
void judge_edits(og_model *model, bool refuses);

#endif
