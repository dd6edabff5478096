/* What the element types mean. */
#ifndef OGI_IR_DTYPE_H
#define OGI_IR_DTYPE_H

#include <onnxgraph/common.h>

enum {
    OGI_MAX_RANK = 32 /* nothing is inferred or computed for a higher one */
};

/* Bool counts as an integer; complex types are neither. */
bool ogi_dtype_is_integer(og_dtype dtype);
bool ogi_dtype_is_float(og_dtype dtype);

/* Element `index` of raw data of an integer type. */
int64_t ogi_element_int(og_dtype dtype, const void *data, size_t index);
/* Element `index` of raw data of an integer or float type. */
double ogi_element_double(og_dtype dtype, const void *data, size_t index);

/* The product of the dimensions; false if one is negative or it is too large for any file. */
bool ogi_element_count(const int64_t *dims, size_t rank, uint64_t *count);
/* The bytes that so many elements take. */
uint64_t ogi_data_size(og_dtype dtype, uint64_t count);

#endif
