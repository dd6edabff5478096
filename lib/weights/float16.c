#include "weights/float16.h"

#include "base/counts.h"
#include "base/system.h"
#include "ir/ir.h"
#include "weights/kernels.h"
#include "weights/scan.h"
#include "weights/transform.h"

#include <onnxgraph/tensor.h>

enum {
    SHARED_PIECE = 128 << 10,
    BYTES_FOR_A_THREAD = 1 << 20
};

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

/* The threads take pieces as they come, so that one which starts late holds up none. */
struct shared_scan {
    const struct ogi_payload *payload;
    uint64_t next;
    struct ogi_extremes seen;
    bool has_failed;
};

static void scan_pieces(void *context, struct ogi_crew *crew, size_t index)
{
    (void)index;
    struct shared_scan *scan = context;
    struct ogi_extremes seen = {.smallest = OGI_INFINITY_BITS};
    struct ogi_read_cursor cursor = {0};
    float *piece = ogi_malloc(SHARED_PIECE, 1);
    bool has_failed = !piece;
    while (!has_failed) {
        ogi_crew_lock(crew);
        uint64_t start = scan->next;
        size_t size = ogi_at_most(scan->payload->size - start, SHARED_PIECE);
        scan->next += size;
        ogi_crew_unlock(crew);
        if (!size)
            break;
        has_failed = ogi_read_payload(scan->payload, &cursor, start, piece, size) != OG_OK;
        if (!has_failed)
            extend(&seen, piece, size);
    }
    free(piece);
    const float ends[] = {ogi_float_of_bits(seen.largest), ogi_float_of_bits(seen.smallest),
                          -ogi_float_of_bits(seen.lowest)};
    ogi_crew_lock(crew);
    extend(&scan->seen, ends, sizeof ends);
    scan->has_failed |= has_failed;
    ogi_crew_unlock(crew);
}

static og_status find_extremes(const struct ogi_payload *payload, size_t threads,
                               struct ogi_extremes *seen)
{
    uint64_t useful = payload->tiling.pitch ? 1 : payload->size / BYTES_FOR_A_THREAD;
    if (threads > 1 && useful > 1) {
        struct shared_scan scan = {payload, .seen = *seen};
        ogi_run_threads(ogi_at_most(useful, threads), scan_pieces, &scan);
        *seen = scan.seen;
        if (!scan.has_failed)
            return OG_OK;
    }
    /* After a failure too, whose message is another thread's. */
    return ogi_scan_unordered(payload, extend, seen);
}

og_status ogi_tensor_extent(const og_tensor *tensor, size_t threads, struct ogi_extent *extent)
{
    TRY(og_tensor_check(tensor));
    struct ogi_payload *payload = ogi_tensor_payload(tensor);
    struct ogi_extremes seen = {.smallest = OGI_INFINITY_BITS};
    og_status status = payload ? find_extremes(payload, threads, &seen) : ogi_last_failure();
    ogi_payload_release(payload);
    *extent = (struct ogi_extent){ogi_float_of_bits(seen.largest),
                                  seen.largest ? ogi_float_of_bits(seen.smallest) : 0,
                                  -ogi_float_of_bits(seen.lowest)};
    return status;
}
