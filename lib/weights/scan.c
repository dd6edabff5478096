#include "weights/scan.h"

#include "base/counts.h"
#include "base/memory.h"
#include "ir/ir.h"

#include <onnxgraph/tensor.h>

#include <string.h>

enum {
    RUN_SIZE = 256 << 10,
    BAND_SIZE = 16 << 20 /* for a payload that has a tiling, but must be read in order */
};

bool ogi_next_tile(const struct ogi_payload *payload, size_t room, bool in_order,
                   struct ogi_patch *tile)
{
    const struct ogi_tiling *tiling = &payload->tiling;
    uint64_t pitch = tiling->pitch, start = tile->start + tile->length;
    if (start % pitch == 0 && tile->rows > 1)
        start += (tile->rows - 1) * pitch;
    if (start >= payload->size)
        return false;
    uint64_t column = start % pitch, whole_rows = (payload->size - start + column) / pitch;
    size_t rows = column ? tile->rows : ogi_at_most(whole_rows, room / tiling->unit);
    if (column == 0 && (in_order || room / pitch >= tiling->rows)) {
        size_t fitting = (size_t)(room / pitch);
        rows =
            ogi_at_most(rows, fitting > tiling->rows ? fitting - fitting % tiling->rows : fitting);
    } else if (column == 0) {
        rows = ogi_at_most(rows, tiling->rows);
    }
    rows += !rows;
    size_t length = room / rows;
    length -= length > tiling->unit ? length % tiling->unit : 0;
    length = ogi_at_most(pitch - column, ogi_at_most(payload->size - start, length));
    *tile = (struct ogi_patch){start, length, rows, pitch, length};
    return true;
}

og_status ogi_scan_unordered(const struct ogi_payload *payload, ogi_scan_fn *visit, void *context)
{
    size_t room = ogi_at_most(payload->size, RUN_SIZE);
    char *bytes = ogi_malloc(room, 1);
    og_status status = bytes ? OG_OK : OG_ERROR_MEMORY;
    struct ogi_read_cursor cursor = {0};
    struct ogi_patch piece = {0};
    while (status == OG_OK) {
        if (payload->tiling.pitch) {
            if (!ogi_next_tile(payload, room, false, &piece))
                break;
        } else {
            piece.start += piece.length;
            piece.length = ogi_at_most(payload->size - piece.start, room);
            piece.rows = 1;
            if (!piece.length)
                break;
        }
        status = ogi_read_patch(payload, &cursor, &piece, bytes);
        if (status == OG_OK)
            status = visit(context, bytes, piece.rows * piece.length);
    }
    free(bytes);
    return status;
}

static size_t band_size(const og_tensor *tensor)
{
    return tensor->payload && tensor->payload->tiling.pitch ? BAND_SIZE : OGI_SCAN_PIECE;
}

og_status ogi_scan_tensor(const og_tensor *tensor, uint64_t limit, ogi_scan_fn *visit,
                          void *context)
{
    uint64_t size = ogi_least(og_tensor_size(tensor), limit);
    if (size == 0)
        return OG_OK;
    size_t room = ogi_at_most(size, band_size(tensor));
    char *band = ogi_malloc(room, 1);
    og_status status = band ? OG_OK : OG_ERROR_MEMORY;
    for (uint64_t start = 0; status == OG_OK && start < size; start += room) {
        size_t length = ogi_at_most(size - start, room);
        status = og_tensor_read(tensor, start, band, length);
        for (size_t done = 0; status == OG_OK && done < length; done += OGI_SCAN_PIECE)
            status = visit(context, band + done, ogi_at_most(length - done, OGI_SCAN_PIECE));
    }
    free(band);
    return status;
}

og_status ogi_same_bytes(const og_tensor *a, const og_tensor *b, bool *same)
{
    uint64_t size = og_tensor_size(a);
    size_t room = ogi_at_most(size, band_size(a) > band_size(b) ? band_size(a) : band_size(b));
    char *bands = ogi_malloc(room, 2);
    og_status status = bands ? OG_OK : OG_ERROR_MEMORY;
    *same = true;
    for (uint64_t start = 0; status == OG_OK && *same && start < size; start += room) {
        size_t length = ogi_at_most(size - start, room);
        status = og_tensor_read(a, start, bands, length);
        if (status == OG_OK)
            status = og_tensor_read(b, start, bands + room, length);
        *same = status == OG_OK && memcmp(bands, bands + room, length) == 0;
    }
    free(bands);
    return status;
}
