/* Weights as small integers, each rounded to the nearest point of its group's grid. */
#ifndef OGI_WEIGHTS_QUANTIZE_H
#define OGI_WEIGHTS_QUANTIZE_H

#include "weights/array.h"

enum {
    OGI_LONGEST_BLOCK = 1024
};

enum ogi_grid_scheme {
    OGI_ZERO_POINTS, /* from the least number to the greatest, zero among them */
    OGI_FULL_RANGE,  /* the largest magnitude is the lowest integer, so a scale may be negative */
    OGI_BALANCED     /* the lowest integer is not used, and scales are positive */
};

struct ogi_quantization {
    unsigned bits;
    enum ogi_grid_scheme scheme;
    bool is_signed; /* else a symmetric grid has its zero in the middle of the integers */
    int64_t block;  /* up to OGI_LONGEST_BLOCK, or the whole axis */
    /* Measure the groups once and hold the result, 8 bytes for each, rather than at every read. */
    bool holds_grids;
    bool ties_go_up; /* rather than away from zero */
};

/* A byte for each weight and each zero point. The scales have the weight's type. */
struct ogi_quantized {
    struct ogi_array levels, scales, zero_points;
};

/*
 * Quantize a float, float16 or bfloat16 array of rank 3 in blocks along its middle axis. This reads
 * it once, and gives OG_ERROR_UNSUPPORTED if an element is not finite or within half of its type's
 * range. Zero `result` before, and release it after, also on failure.
 */
og_status ogi_array_quantize(struct ogi_quantized *result, const struct ogi_array *weight,
                             const struct ogi_quantization *how);
void ogi_quantized_release(struct ogi_quantized *quantized);

#endif
