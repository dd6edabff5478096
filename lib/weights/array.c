/* Arrays in memory, and in a tensor. */
#include "weights/array.h"

#include <onnxgraph/tensor.h>

#include <string.h>

void ogi_array_release(struct ogi_array *array)
{
    ogi_payload_release(array->payload);
    array->payload = NULL;
}

og_status ogi_array_describe(struct ogi_array *array, og_dtype dtype, const int64_t *dims,
                             size_t rank)
{
    *array = (struct ogi_array){.dtype = dtype, .rank = rank};
    if (rank > OGI_MAX_RANK || !og_dtype_bits(dtype) ||
        !ogi_element_count(dims, rank, &array->count))
        return ogi_no_result();
    for (size_t axis = 0; axis < rank; axis++)
        array->dims[axis] = dims[axis];
    return OG_OK;
}

/* `made` has no payload if making one failed. */
static og_status deliver(struct ogi_array *result, const struct ogi_array *made)
{
    if (!made->payload)
        return ogi_last_failure();
    ogi_array_release(result);
    *result = *made;
    return OG_OK;
}

og_status ogi_array_of_tensor(struct ogi_array *result, const og_tensor *tensor)
{
    if (!tensor || og_tensor_is_sparse(tensor))
        return ogi_no_result();
    struct ogi_array made;
    TRY(ogi_array_describe(&made, og_tensor_dtype(tensor), og_tensor_dims(tensor),
                           og_tensor_rank(tensor)));
    TRY(og_tensor_check(tensor));
    made.payload = ogi_tensor_payload(tensor);
    return deliver(result, &made);
}

og_status ogi_array_new(struct ogi_array *result, og_dtype dtype, const int64_t *dims, size_t rank,
                        void **bytes)
{
    struct ogi_array made;
    TRY(ogi_array_describe(&made, dtype, dims, rank));
    uint64_t size = ogi_data_size(dtype, made.count);
    if (size > OGI_MAX_COMPUTED)
        return ogi_no_result();
    made.payload = ogi_payload_new(size, bytes);
    TRY(deliver(result, &made));
    memset(*bytes, 0, size);
    return OG_OK;
}

og_status ogi_array_of_doubles(struct ogi_array *result, og_dtype dtype, const int64_t *dims,
                               size_t rank, const double *values)
{
    void *bytes;
    if (!ogi_dtype_is_plain(dtype))
        return ogi_no_result();
    TRY(ogi_array_new(result, dtype, dims, rank, &bytes));
    return ogi_store_doubles(dtype, bytes, result->count, values) ? OG_OK : ogi_no_result();
}

og_status ogi_array_of_ints(struct ogi_array *result, og_dtype dtype, const int64_t *dims,
                            size_t rank, const int64_t *values)
{
    void *bytes;
    if (!ogi_dtype_is_plain(dtype))
        return ogi_no_result();
    TRY(ogi_array_new(result, dtype, dims, rank, &bytes));
    ogi_store_ints(dtype, bytes, result->count, values);
    return OG_OK;
}

og_status ogi_array_store(const struct ogi_array *array, og_tensor *tensor)
{
    return ogi_tensor_set_payload(tensor, array->dtype, array->dims, array->rank, array->payload);
}

/* The elements as doubles or int64, which are equally wide. */
static og_status load_all(const struct ogi_array *array, bool real, void **values)
{
    *values = NULL;
    if (array->count > OGI_MAX_COMPUTED / sizeof(double) ||
        !(ogi_dtype_is_integer(array->dtype) || (real && ogi_dtype_is_float(array->dtype))))
        return ogi_no_result();
    size_t size = ogi_data_size(array->dtype, array->count);
    void *raw = ogi_malloc(size, 1);
    void *numbers = raw ? ogi_malloc(array->count, sizeof(double)) : NULL;
    og_status status =
        numbers ? ogi_read_payload(array->payload, NULL, 0, raw, size) : OG_ERROR_MEMORY;
    if (status == OG_OK) {
        if (real)
            ogi_load_doubles(array->dtype, raw, array->count, numbers);
        for (size_t i = 0; !real && i < array->count; i++)
            ((int64_t *)numbers)[i] = ogi_element_int(array->dtype, raw, i);
        *values = numbers;
    } else {
        free(numbers);
    }
    free(raw);
    return status;
}

og_status ogi_array_doubles(const struct ogi_array *array, double **values)
{
    void *numbers;
    og_status status = load_all(array, true, &numbers);
    *values = numbers;
    return status;
}

og_status ogi_array_ints(const struct ogi_array *array, int64_t **values)
{
    void *numbers;
    og_status status = load_all(array, false, &numbers);
    *values = numbers;
    return status;
}

og_status ogi_array_reshape(struct ogi_array *result, const struct ogi_array *from,
                            const int64_t *dims, size_t rank)
{
    struct ogi_array made;
    TRY(ogi_array_describe(&made, from->dtype, dims, rank));
    if (made.count != from->count)
        return ogi_no_result();
    made.payload = ogi_payload_retain(from->payload);
    return deliver(result, &made);
}
