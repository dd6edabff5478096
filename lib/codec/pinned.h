/* The tensors that readers only understand inside the model file. */
#ifndef OGI_CODEC_PINNED_H
#define OGI_CODEC_PINNED_H

#include <onnxgraph/common.h>

/* Whether it may decide a shape or branch, or lies where ONNX's loader does not look for it. */
bool ogi_must_stay_inline(const og_tensor *tensor);

#endif
