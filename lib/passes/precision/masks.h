/* Masks that stay finite in half precision. */
#ifndef OGI_PASSES_PRECISION_MASKS_H
#define OGI_PASSES_PRECISION_MASKS_H

#include "rewrite/pass.h"

enum {
    /* Three such masks and a score still fit in float16, and its exponential is zero. */
    OGI_MASK_VALUE = -20000
};

/*
 * In a rewrite: wherever a number beyond OGI_MASK_VALUE hides scores from a softmax, use that one.
 * The graphs must be sorted. `*count` grows by the number of places.
 */
og_status ogi_soften_masks(struct ogi_run *run, size_t *count);

#endif
