/*
 * Arithmetic on constant tensors that reads no more than it must.
 *
 * A small result is computed at once. A large one is a transform, computed a block at a time
 * whenever it is read or saved, so deriving a weight costs no memory. Every `result` is the
 * caller's to release, also after a failure, and may be the same array as an operand, which it then
 * replaces; so zero an array before its first use. OG_ERROR_UNSUPPORTED means that the operands
 * have no well-defined result, or a type or size that is not handled.
 */
#ifndef OGI_WEIGHTS_ARRAY_H
#define OGI_WEIGHTS_ARRAY_H

#include "base/memory.h"
#include "ir/payload.h"
#include "weights/numbers.h"

#include <string.h>

/* The most bytes of one array that is held in memory. */
#define OGI_MAX_COMPUTED ((uint64_t)64 << 20)

struct ogi_array {
    og_dtype dtype;
    size_t rank;
    int64_t dims[OGI_MAX_RANK];
    uint64_t count;
    struct ogi_payload *payload;
};

#define ogi_no_result() ogi_fail(OG_ERROR_UNSUPPORTED, "the constant cannot be computed")

/* It can be released again. */
void ogi_array_release(struct ogi_array *array);

/* Type and shape alone, with no payload yet. What `array` held is not released. */
og_status ogi_array_describe(struct ogi_array *array, og_dtype dtype, const int64_t *dims,
                             size_t rank);
/* The data of a dense numeric tensor, unread. */
og_status ogi_array_of_tensor(struct ogi_array *result, const og_tensor *tensor);
/* Zeros in memory, whose `*bytes` the caller may fill. */
og_status ogi_array_new(struct ogi_array *result, og_dtype dtype, const int64_t *dims, size_t rank,
                        void **bytes);
/* Numbers, rounded or wrapped to `dtype`. */
og_status ogi_array_of_doubles(struct ogi_array *result, og_dtype dtype, const int64_t *dims,
                               size_t rank, const double *values);
og_status ogi_array_of_ints(struct ogi_array *result, og_dtype dtype, const int64_t *dims,
                            size_t rank, const int64_t *values);
/* Give a tensor this type, shape and data. */
og_status ogi_array_store(const struct ogi_array *array, og_tensor *tensor);

/* All the elements of an array of moderate size, in `*values` to free. */
og_status ogi_array_doubles(const struct ogi_array *array, double **values);
og_status ogi_array_ints(const struct ogi_array *array, int64_t **values);

/* The same elements in another shape. */
og_status ogi_array_reshape(struct ogi_array *result, const struct ogi_array *from,
                            const int64_t *dims, size_t rank);
/* How many elements apart the neighbours along each axis are. */
void ogi_array_strides(const struct ogi_array *array, int64_t strides[OGI_MAX_RANK]);
/* Element (i, j, ...) is element `first` + i * strides[0] + j * strides[1] + ... of `from`. */
og_status ogi_array_view(struct ogi_array *result, const struct ogi_array *from,
                         const int64_t *dims, size_t rank, int64_t first, const int64_t *strides);
og_status ogi_array_transpose(struct ogi_array *result, const struct ogi_array *from,
                              const int64_t *perm);
/* `count` positions along one axis, from `start` on, `step` apart. */
og_status ogi_array_slice(struct ogi_array *result, const struct ogi_array *from, size_t axis,
                          int64_t start, int64_t count, int64_t step);
og_status ogi_array_broadcast(struct ogi_array *result, const struct ogi_array *from,
                              const int64_t *dims, size_t rank);
og_status ogi_array_concat(struct ogi_array *result, const struct ogi_array *parts, size_t count,
                           size_t axis);

/* As Cast does it, among bool, the whole-byte integers, float16, bfloat16, float and double. */
og_status ogi_array_cast(struct ogi_array *result, const struct ogi_array *from, og_dtype dtype);
/* A byte for each integer of 2 or 4 `bits`. Those in a uint8, low bits first, lengthen the last
 * axis. */
og_status ogi_array_unpack(struct ogi_array *result, const struct ogi_array *from, size_t bits);
/*
 * The reverse, from bytes of which 4 or 8 `bits` count, as uint8 of rank 2: each `row_length` of
 * them fill a row of `row_bytes`, which ends in zeros.
 */
og_status ogi_array_pack(struct ogi_array *result, const struct ogi_array *from, size_t bits,
                         uint64_t row_length, uint64_t row_bytes);
/* An element-wise operator without attributes, such as "Mul" or "Sqrt", with broadcasting. The
 * result has the type of `a`, or is bool. `b` is NULL for one operand. */
og_status ogi_array_apply(struct ogi_array *result, const char *op_type, const struct ogi_array *a,
                          const struct ogi_array *b);

#endif
