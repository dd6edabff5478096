#include "weights/transform.h"

#include "base/counts.h"

#include <string.h>

enum {
    SMALL_SIZE = 4096, /* up to here, keeping the bytes is cheaper than computing them again */
    MAX_DEPTH = 8      /* of transforms made from transforms: reading one recurses */
};

/* Cutting a read into blocks */

static size_t block_elements(const struct ogi_transform *transform)
{
    return transform->kind->block_elements ? transform->kind->block_elements : OGI_BLOCK_ELEMENTS;
}

/* Blocks as high as a tile, and cut where the tiling wants. */
static og_status fill_tiles(const struct ogi_transform *transform, struct ogi_read_cursor *cursor,
                            const struct ogi_patch *patch, char *out)
{
    const struct ogi_tiling *tiling = &transform->payload.tiling;
    size_t unit = tiling->unit / transform->width;
    uint64_t top = patch->start / patch->pitch, left = patch->start % patch->pitch;
    struct ogi_patch block = *patch;
    for (size_t row = 0; row < patch->rows; row += block.rows) {
        block.rows = ogi_at_most(tiling->rows - (top + row) % tiling->rows, patch->rows - row);
        OGI_KNOWN(block.rows > 0);
        size_t widest = block_elements(transform) / block.rows;
        for (size_t column = 0; column < patch->length; column += block.length) {
            size_t excess = widest > unit ? (size_t)((left + column + widest) % unit) : 0;
            block.start = patch->start + row * patch->pitch + column;
            block.length = ogi_at_most(widest - excess, patch->length - column);
            TRY(transform->kind->fill(transform, cursor, &block,
                                      out + row * patch->out_pitch + column * transform->width));
        }
    }
    return OG_OK;
}

static og_status fill_run(const struct ogi_transform *transform, struct ogi_read_cursor *cursor,
                          uint64_t start, size_t length, char *out)
{
    uint64_t pitch = transform->payload.tiling.pitch / transform->width;
    for (size_t taken; length; start += taken, length -= taken, out += taken * transform->width) {
        if (pitch && start % pitch == 0 && length >= pitch) {
            struct ogi_patch rows = {start, (size_t)pitch, length / (size_t)pitch, pitch,
                                     (size_t)pitch * transform->width};
            taken = rows.rows * rows.length;
            TRY(fill_tiles(transform, cursor, &rows, out));
        } else {
            taken = ogi_at_most(length, block_elements(transform));
            taken = pitch ? ogi_at_most(pitch - start % pitch, taken) : taken;
            TRY(transform->kind->fill(transform, cursor,
                                      &(struct ogi_patch){start, taken, .rows = 1}, out));
        }
    }
    return OG_OK;
}

static og_status fill_rows(const struct ogi_transform *transform, struct ogi_read_cursor *cursor,
                           const struct ogi_patch *patch, char *out)
{
    if (patch->pitch && patch->pitch * transform->width == transform->payload.tiling.pitch &&
        patch->start % patch->pitch + patch->length <= patch->pitch)
        return fill_tiles(transform, cursor, patch, out);
    struct ogi_patch block = *patch;
    for (size_t row = 0; row < patch->rows; row += block.rows) {
        block.start = patch->start + row * patch->pitch;
        block.rows = ogi_at_most(block_elements(transform) / patch->length, patch->rows - row);
        char *into = out + row * patch->out_pitch;
        if (block.rows > 1) {
            TRY(transform->kind->fill(transform, cursor, &block, into));
        } else {
            block.rows = 1;
            TRY(fill_run(transform, cursor, block.start, block.length, into));
        }
    }
    return OG_OK;
}

og_status ogi_fill_each_row(const struct ogi_transform *transform, struct ogi_read_cursor *cursor,
                            const struct ogi_patch *patch, char *out)
{
    for (size_t row = 0; row < patch->rows; row++) {
        struct ogi_patch run = {patch->start + row * patch->pitch, patch->length, .rows = 1};
        TRY(transform->kind->fill(transform, cursor, &run, out + row * patch->out_pitch));
    }
    return OG_OK;
}

og_status ogi_fill_rectangles(const struct ogi_transform *transform, struct ogi_read_cursor *cursor,
                              const struct ogi_patch *patch, char *out, uint64_t columns,
                              ogi_rectangle_fn *fill)
{
    struct ogi_rectangle part = {patch->start / columns, patch->start % columns, patch->rows,
                                 patch->length};
    if (patch->rows > 1)
        return patch->pitch == columns && part.column + part.columns <= columns
                   ? fill(transform, cursor, part, out, patch->out_pitch)
                   : ogi_fill_each_row(transform, cursor, patch, out);
    for (size_t left = patch->length; left > 0; part.row += part.rows, part.column = 0) {
        part.columns = ogi_at_most(columns - part.column, left);
        part.rows = part.columns == columns ? left / part.columns : 1;
        TRY(fill(transform, cursor, part, out, part.columns * transform->width));
        out += part.rows * part.columns * transform->width;
        left -= part.rows * part.columns;
    }
    return OG_OK;
}

/* The payload */

static og_status read_transform(const struct ogi_payload *payload, struct ogi_read_cursor *cursor,
                                uint64_t offset, void *buffer, size_t size)
{
    const struct ogi_transform *transform = (const struct ogi_transform *)payload;
    size_t width = transform->width;
    char *out = buffer;
    for (size_t length; size; out += length, offset += length, size -= length) {
        size_t skip = (size_t)(offset % width);
        length = size - size % width;
        if (skip || !length) {
            _Alignas(uint64_t) char element[OGI_WIDEST_ELEMENT];
            TRY(fill_run(transform, cursor, offset / width, 1, element));
            length = ogi_at_most(width - skip, size);
            memcpy(out, element + skip, length);
        } else {
            TRY(fill_run(transform, cursor, offset / width, length / width, out));
        }
    }
    return OG_OK;
}

static og_status read_transform_patch(const struct ogi_payload *payload,
                                      struct ogi_read_cursor *cursor, const struct ogi_patch *patch,
                                      char *out)
{
    const struct ogi_transform *transform = (const struct ogi_transform *)payload;
    size_t width = transform->width;
    if (patch->start % width == 0 && patch->length % width == 0 && patch->pitch % width == 0) {
        struct ogi_patch elements = {patch->start / width, patch->length / width, patch->rows,
                                     patch->pitch / width, patch->out_pitch};
        return fill_rows(transform, cursor, &elements, out);
    }
    for (size_t row = 0; row < patch->rows; row++)
        TRY(read_transform(payload, cursor, patch->start + row * patch->pitch,
                           out + row * patch->out_pitch, patch->length));
    return OG_OK;
}

static og_status check_transform(const struct ogi_payload *payload)
{
    const struct ogi_transform *transform = (const struct ogi_transform *)payload;
    for (size_t i = 0; i < transform->source_count; i++) {
        const struct ogi_payload *source = transform->sources[i].payload;
        if (source->methods->check)
            TRY(source->methods->check(source));
    }
    return OG_OK;
}

static bool transform_needs_file(const struct ogi_payload *payload,
                                 const struct ogi_file_info *info)
{
    const struct ogi_transform *transform = (const struct ogi_transform *)payload;
    for (size_t i = 0; i < transform->source_count; i++)
        if (ogi_payload_needs_file(transform->sources[i].payload, info))
            return true;
    return false;
}

static void destroy_transform(struct ogi_payload *payload)
{
    struct ogi_transform *transform = (struct ogi_transform *)payload;
    for (size_t i = 0; i < transform->source_count; i++)
        ogi_payload_release(transform->sources[i].payload);
    free(transform);
}

static const struct ogi_payload_methods METHODS = {read_transform,       check_transform,
                                                   destroy_transform,    NULL,
                                                   read_transform_patch, transform_needs_file};

const struct ogi_transform *ogi_as_transform(const struct ogi_payload *payload)
{
    return payload->methods == &METHODS ? (const struct ogi_transform *)payload : NULL;
}

/* Sources */

og_status ogi_read_source(const struct ogi_transform *transform, size_t index,
                          struct ogi_read_cursor *cursor, const struct ogi_patch *patch, void *out)
{
    const struct ogi_transform_source *source = &transform->sources[index];
    size_t width = ogi_dtype_width(source->dtype);
    struct ogi_patch bytes = {patch->start * width, patch->length * width, patch->rows,
                              patch->pitch * width, patch->out_pitch};
    return ogi_read_patch(source->payload, cursor, &bytes, out);
}

og_status ogi_read_source_packed(const struct ogi_transform *transform, size_t index,
                                 struct ogi_read_cursor *cursor, const struct ogi_patch *patch,
                                 void *out)
{
    struct ogi_patch packed = *patch;
    packed.out_pitch = patch->length * ogi_dtype_width(transform->sources[index].dtype);
    return ogi_read_source(transform, index, cursor, &packed, out);
}

/* Making one */

void *ogi_transform_new(const struct ogi_transform_kind *kind, size_t size,
                        const struct ogi_array *sources, size_t source_count)
{
    struct ogi_transform *transform =
        ogi_calloc(1, size + source_count * sizeof *transform->sources);
    if (!transform)
        return NULL;
    transform->payload.methods = &METHODS;
    atomic_init(&transform->payload.references, 1);
    transform->kind = kind;
    transform->struct_size = size;
    transform->sources = (struct ogi_transform_source *)((char *)transform + size);
    transform->source_count = source_count;
    for (size_t i = 0; i < source_count; i++) {
        transform->sources[i] =
            (struct ogi_transform_source){ogi_payload_retain(sources[i].payload), sources[i].dtype};
        transform->payload.stems_from_external |= ogi_stems_from_external(sources[i].payload);
        const struct ogi_transform *inner = ogi_as_transform(sources[i].payload);
        if (inner && inner->depth >= transform->depth)
            transform->depth = inner->depth + 1;
    }
    return transform;
}

void *ogi_transform_copy(const struct ogi_transform *model, const struct ogi_array *sources)
{
    struct ogi_transform *copy =
        ogi_transform_new(model->kind, model->struct_size, sources, model->source_count);
    if (copy)
        memcpy(copy + 1, model + 1, model->struct_size - sizeof *model);
    return copy;
}

static void take_over_tiling(struct ogi_transform *transform)
{
    for (size_t i = 0; i < transform->source_count && !transform->payload.tiling.pitch; i++) {
        struct ogi_tiling tiling = transform->sources[i].payload->tiling;
        size_t width = ogi_dtype_width(transform->sources[i].dtype);
        OGI_KNOWN(width > 0);
        transform->payload.tiling =
            (struct ogi_tiling){tiling.pitch / width * transform->width, tiling.rows,
                                (uint32_t)(tiling.unit / width * transform->width)};
    }
}

static og_status compute_now(const struct ogi_transform *transform, struct ogi_array *made)
{
    void *bytes;
    struct ogi_array shape = *made;
    TRY(ogi_array_new(made, shape.dtype, shape.dims, shape.rank, &bytes));
    made->payload->stems_from_external = transform->payload.stems_from_external;
    return ogi_read_payload(&transform->payload, NULL, 0, bytes, (size_t)transform->payload.size);
}

og_status ogi_transform_finish(struct ogi_transform *transform, struct ogi_array *result,
                               og_dtype dtype, const int64_t *dims, size_t rank, bool now)
{
    struct ogi_array made;
    og_status status = ogi_array_describe(&made, dtype, dims, rank);
    transform->width = ogi_dtype_width(dtype);
    if (status == OG_OK && !transform->width)
        status = ogi_no_result();
    if (status == OG_OK) {
        uint64_t size = transform->payload.size = ogi_data_size(dtype, made.count);
        if (transform->kind->is_elementwise)
            take_over_tiling(transform);
        /* A weight that is too large to hold may go twice as deep. */
        unsigned deepest = size > OGI_MAX_COMPUTED ? 2 * MAX_DEPTH : MAX_DEPTH;
        if (now || size <= SMALL_SIZE || transform->depth >= deepest)
            status = compute_now(transform, &made);
        else
            made.payload = ogi_payload_retain(&transform->payload);
    }
    ogi_payload_release(&transform->payload);
    if (status == OG_OK) {
        ogi_array_release(result);
        *result = made;
    } else {
        ogi_array_release(&made);
    }
    return status;
}
