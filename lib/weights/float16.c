#include "weights/float16.h"

#include "weights/kernels.h"
#include "weights/scan.h"
#include "weights/transform.h"

#include <onnxgraph/tensor.h>

#include <string.h>

struct narrowing {
    struct ogi_transform transform;
    og_dtype dtype;
};

static og_status fill_narrowed(const struct ogi_transform *transform,
                               struct ogi_read_cursor *cursor, const struct ogi_patch *patch,
                               char *out)
{
    float *singles = ogi_malloc(patch->rows * patch->length, sizeof *singles);
    og_status status =
        singles ? ogi_read_source_packed(transform, 0, cursor, patch, singles) : OG_ERROR_MEMORY;
    for (size_t row = 0; status == OG_OK && row < patch->rows; row++)
        ogi_kernels()->narrow(out + row * patch->out_pitch, singles + row * patch->length,
                              patch->length, ((const struct narrowing *)transform)->dtype, true);
    free(singles);
    return status;
}

og_status ogi_tensor_to_half(og_tensor *tensor, og_dtype dtype)
{
    static const struct ogi_transform_kind kind = {fill_narrowed, .is_elementwise = true};
    TRY(og_tensor_check(tensor));
    /* As a list, since a tensor may have more axes than an array. */
    int64_t count = (int64_t)og_tensor_count(tensor);
    struct ogi_array array = {OG_FLOAT, 1, {count}, (uint64_t)count, ogi_tensor_payload(tensor)};
    struct narrowing *narrowing =
        array.payload ? ogi_transform_new(&kind, sizeof *narrowing, &array, 1) : NULL;
    og_status status = narrowing ? OG_OK : ogi_last_failure();
    if (narrowing) {
        narrowing->dtype = dtype;
        status = ogi_transform_finish(&narrowing->transform, &array, dtype, &count, 1, false);
    }
    if (status == OG_OK)
        status = ogi_tensor_set_payload(tensor, dtype, og_tensor_dims(tensor),
                                        og_tensor_rank(tensor), array.payload);
    ogi_array_release(&array);
    return status;
}

static og_status extend(void *seen, const void *bytes, size_t size)
{
    ogi_kernels()->extend(seen, bytes, size / sizeof(float));
    return OG_OK;
}

static float as_float(int32_t bits)
{
    float number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

og_status ogi_tensor_extent(const og_tensor *tensor, struct ogi_extent *extent)
{
    TRY(og_tensor_check(tensor));
    struct ogi_payload *payload = ogi_tensor_payload(tensor);
    struct ogi_extremes seen = {.smallest = OGI_INFINITY_BITS};
    og_status status = payload ? ogi_scan_unordered(payload, extend, &seen) : ogi_last_failure();
    ogi_payload_release(payload);
    *extent = (struct ogi_extent){
        as_float(seen.largest), seen.largest ? as_float(seen.smallest) : 0, -as_float(seen.lowest)};
    return status;
}
