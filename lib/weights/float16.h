/* Float32 tensors as float16 or bfloat16. */
#ifndef OGI_WEIGHTS_FLOAT16_H
#define OGI_WEIGHTS_FLOAT16_H

#include <onnxgraph/common.h>

/* Of a tensor's finite elements. All are zero if it has none but zeros. */
struct ogi_extent {
    float largest;  /* magnitude */
    float smallest; /* magnitude, zeros aside */
    float lowest;   /* with its sign, or zero if none is negative */
};

/* Reads all of a float32 tensor, on at most so many threads. */
og_status ogi_tensor_extent(const og_tensor *tensor, size_t threads, struct ogi_extent *extent);

/* The largest finite number of OG_FLOAT16 or OG_BFLOAT16. */
static inline float ogi_largest_half(og_dtype dtype)
{
    return dtype == OG_FLOAT16 ? 65504.0F : 0x1.fep127F;
}

/*
 * Make a float32 tensor OG_FLOAT16 or OG_BFLOAT16. Its data is converted whenever it is read or
 * saved.
 *
 * Unlike Cast, this leaves finite numbers finite and non-zero ones non-zero, since a mask's large
 * constant or a divisor's small one would otherwise give NaN.
 */
og_status ogi_tensor_to_half(og_tensor *tensor, og_dtype dtype);

#endif
