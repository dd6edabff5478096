#ifndef OGI_WEIGHTS_FLOAT16_H
#define OGI_WEIGHTS_FLOAT16_H

#include <onnxgraph/common.h>

/*
 * Make a float32 tensor float16. Its data is converted whenever it is read or saved.
 *
 * Unlike Cast, this leaves finite numbers finite and non-zero ones non-zero, since a mask's large
 * constant or a divisor's small one would otherwise give NaN.
 */
og_status ogi_tensor_to_float16(og_tensor *tensor);

#endif
