/*
 * The weight is seen as a matrix, in which a group is either part of a row or part of a column. The
 * groups form a matrix too, and their grids are an array that scales and zero points are read from.
 */
#include "weights/quantize.h"

#include "base/counts.h"
#include "weights/kernels.h"
#include "weights/scan.h"
#include "weights/transform.h"

#include <math.h>
#include <string.h>

enum {
    TILE_ELEMENTS = 256 << 10 /* of the weight, at once: a tall group still gets long reads */
};

/* The storage type of an array of grids. */
#define GRID_DTYPE OG_UINT64

struct quantizer {
    struct ogi_transform transform;
    struct ogi_quantization how;
    og_dtype dtype;
    uint64_t columns;
    uint64_t slab;          /* so many rows are cut into bands, of which the last may be lower */
    uint64_t height, width; /* of a group; one of them is 1 */
};

static uint64_t band_of(const struct quantizer *quantizer, uint64_t row)
{
    return row / quantizer->slab * ogi_parts_in(quantizer->slab, quantizer->height) +
           row % quantizer->slab / quantizer->height;
}

static uint64_t first_row_of(const struct quantizer *quantizer, uint64_t band)
{
    uint64_t bands = ogi_parts_in(quantizer->slab, quantizer->height);
    return band / bands * quantizer->slab + band % bands * quantizer->height;
}

/* The groups that hold these elements, and the elements of these groups. */

static struct ogi_rectangle groups_of(const struct quantizer *quantizer, struct ogi_rectangle part)
{
    uint64_t band = band_of(quantizer, part.row), column = part.column / quantizer->width;
    return (struct ogi_rectangle){
        band, column, (size_t)(band_of(quantizer, part.row + part.rows - 1) + 1 - band),
        (size_t)(ogi_parts_in(part.column + part.columns, quantizer->width) - column)};
}

static struct ogi_rectangle elements_of(const struct quantizer *quantizer,
                                        struct ogi_rectangle groups)
{
    uint64_t row = first_row_of(quantizer, groups.row), column = groups.column * quantizer->width;
    return (struct ogi_rectangle){
        row, column, (size_t)(first_row_of(quantizer, groups.row + groups.rows) - row),
        (size_t)ogi_least(groups.columns * quantizer->width, quantizer->columns - column)};
}

/* Grids */

/* Away from zero, so that the grid still reaches all its numbers. */
static float storable(float scale, og_dtype dtype)
{
    scale = fabsf(scale) < FLT_MIN ? copysignf(FLT_MIN, scale) : scale;
    if (dtype == OG_FLOAT)
        return scale;
    uint16_t half;
    float rounded;
    ogi_scalar_kernels.narrow(&half, &scale, 1, dtype, false);
    ogi_scalar_kernels.widen(&rounded, &half, 1, dtype);
    half += fabsf(rounded) < fabsf(scale);
    ogi_scalar_kernels.widen(&rounded, &half, 1, dtype);
    return rounded;
}

/* The scale is NaN for numbers that no grid holds. */
static struct ogi_grid grid_between(const struct quantizer *quantizer, float low, float high)
{
    const struct ogi_quantization *how = &quantizer->how;
    float middle = (float)(1U << (how->bits - 1)), steps = 2 * middle - 1;
    float limit = (float)ogi_dtype_largest(quantizer->dtype) / 2;
    if (!(high <= limit && low >= -limit))
        return (struct ogi_grid){NAN, 0};
    float extreme = high > -low ? high : low;
    float scale = how->scheme == OGI_ZERO_POINTS  ? (high - low) / steps
                  : how->scheme == OGI_FULL_RANGE ? extreme / -middle
                                                  : fabsf(extreme) / (middle - 1);
    scale = extreme == 0 ? 1 : storable(scale, quantizer->dtype);
    if (how->scheme != OGI_ZERO_POINTS)
        return (struct ogi_grid){scale, how->is_signed ? 0 : middle};
    float zero = (float)(int)(-low / scale + OGI_NEARLY_HALF);
    return (struct ogi_grid){scale, zero < steps ? zero : steps};
}

/* Tiles of the weight */

struct workspace {
    const struct quantizer *quantizer;
    struct ogi_read_cursor *cursor;
    struct ogi_rectangle tile, groups;
    float *singles;           /* the tile */
    struct ogi_bounds bounds; /* of the groups */
};

static og_status open_workspace(struct workspace *space, size_t elements, size_t groups)
{
    size_t halves = space->quantizer->dtype == OG_FLOAT ? 0 : elements / 2 + 1;
    space->singles = ogi_malloc(elements + halves + 2 * groups, sizeof(float));
    if (!space->singles)
        return OG_ERROR_MEMORY;
    space->bounds.highest = (int32_t *)space->singles + elements + halves;
    space->bounds.lowest = (uint32_t *)space->bounds.highest + groups;
    return OG_OK;
}

static og_status load_tile(struct workspace *space, struct ogi_rectangle tile)
{
    const struct quantizer *quantizer = space->quantizer;
    size_t count = tile.rows * tile.columns;
    void *stored = quantizer->dtype == OG_FLOAT ? space->singles : space->singles + count;
    struct ogi_patch patch = {tile.row * quantizer->columns + tile.column, tile.columns, tile.rows,
                              .pitch = quantizer->columns};
    space->tile = tile;
    TRY(ogi_read_source_packed(&quantizer->transform, 0, space->cursor, &patch, stored));
    if (quantizer->dtype != OG_FLOAT)
        ogi_kernels()->widen(space->singles, stored, count, quantizer->dtype);
    return OG_OK;
}

static void start_groups(struct workspace *space, struct ogi_rectangle groups)
{
    space->groups = groups;
    for (size_t i = 0; i < groups.rows * groups.columns; i++) {
        space->bounds.highest[i] = 0;
        space->bounds.lowest[i] = OGI_SIGN_BIT;
    }
}

/* The tile starts where a group does, or lies within the width of one. */
static void bound_tile(struct workspace *space)
{
    const struct quantizer *quantizer = space->quantizer;
    struct ogi_rectangle tile = space->tile, groups = space->groups;
    size_t skipped = (size_t)(tile.column / quantizer->width - groups.column);
    for (size_t row = 0; row < tile.rows; row++) {
        size_t at = (size_t)(band_of(quantizer, tile.row + row) - groups.row) * groups.columns;
        struct ogi_bounds bounds = {space->bounds.highest + at + skipped,
                                    space->bounds.lowest + at + skipped};
        ogi_kernels()->bound(bounds, space->singles + row * tile.columns, tile.columns,
                             (size_t)ogi_least(quantizer->width, tile.columns));
    }
}

static void finish_groups(const struct workspace *space, char *out, size_t out_pitch)
{
    for (size_t row = 0, at = 0; row < space->groups.rows; row++) {
        for (size_t column = 0; column < space->groups.columns; column++, at++) {
            struct ogi_grid grid =
                grid_between(space->quantizer, ogi_float_of_bits(space->bounds.lowest[at]),
                             ogi_float_of_bits((uint32_t)space->bounds.highest[at]));
            memcpy(out + row * out_pitch + column * sizeof grid, &grid, sizeof grid);
        }
    }
}

/* Measuring the groups */

static og_status bound_elements(struct workspace *space, struct ogi_rectangle all)
{
    const struct quantizer *quantizer = space->quantizer;
    const struct ogi_tiling *tiling = &quantizer->transform.sources[0].payload->tiling;
    size_t fewest_rows = tiling->pitch ? (size_t)ogi_least(tiling->rows, all.rows) : 1;
    size_t widest = (size_t)ogi_least(TILE_ELEMENTS / fewest_rows, all.columns);
    struct ogi_rectangle tile = {.row = all.row};
    for (; tile.row < all.row + all.rows; tile.row += tile.rows) {
        tile.rows = (size_t)ogi_least(TILE_ELEMENTS / widest, all.row + all.rows - tile.row);
        for (size_t done = 0; done < all.columns; done += tile.columns) {
            uint64_t rest_of_group = quantizer->width - done % quantizer->width;
            tile.column = all.column + done;
            tile.columns = all.columns - done;
            if (widest < all.columns)
                tile.columns = (size_t)ogi_least(
                    tile.columns, widest < quantizer->width ? ogi_least(widest, rest_of_group)
                                                            : widest - widest % quantizer->width);
            TRY(load_tile(space, tile));
            bound_tile(space);
        }
    }
    return OG_OK;
}

static og_status measure(const struct ogi_transform *transform, struct ogi_read_cursor *cursor,
                         struct ogi_rectangle groups, char *out, size_t out_pitch)
{
    struct workspace space = {(const struct quantizer *)transform, .cursor = cursor};
    struct ogi_rectangle all = elements_of(space.quantizer, groups);
    TRY(open_workspace(&space, (size_t)ogi_least((uint64_t)all.rows * all.columns, TILE_ELEMENTS),
                       groups.rows * groups.columns));
    start_groups(&space, groups);
    og_status status = bound_elements(&space, all);
    if (status == OG_OK)
        finish_groups(&space, out, out_pitch);
    free(space.singles);
    return status;
}

static og_status fill_grids(const struct ogi_transform *transform, struct ogi_read_cursor *cursor,
                            const struct ogi_patch *patch, char *out)
{
    const struct quantizer *quantizer = (const struct quantizer *)transform;
    return ogi_fill_rectangles(transform, cursor, patch, out,
                               ogi_parts_in(quantizer->columns, quantizer->width), measure);
}

/* Rounding */

/* `part` lies within the tile. `grids` starts at its first group. */
static void round_part(const struct workspace *space, struct ogi_rectangle part,
                       const struct ogi_grid *grids, size_t grid_pitch, char *out, size_t out_pitch)
{
    const struct quantizer *quantizer = space->quantizer;
    const struct ogi_quantization *how = &quantizer->how;
    float lowest = how->is_signed ? -(float)(1U << (how->bits - 1)) : 0;
    struct ogi_levels levels = {lowest, lowest + (float)((1U << how->bits) - 1), how->ties_go_up};
    size_t width = (size_t)quantizer->width;
    size_t head = (size_t)ogi_least((width - part.column % width) % width, part.columns);
    uint64_t first_band = band_of(quantizer, part.row);
    const float *in = space->singles + (part.row - space->tile.row) * space->tile.columns +
                      (part.column - space->tile.column);
    for (size_t row = 0; row < part.rows; row++, in += space->tile.columns, out += out_pitch) {
        const struct ogi_grid *grid =
            grids + (band_of(quantizer, part.row + row) - first_band) * grid_pitch;
        if (head)
            ogi_kernels()->quantize(out, in, head, grid++, width, levels);
        ogi_kernels()->quantize(out + head, in + head, part.columns - head, grid, width, levels);
    }
}

static og_status round_on_held_grids(const struct ogi_transform *transform,
                                     struct ogi_read_cursor *cursor, struct ogi_rectangle part,
                                     char *out, size_t out_pitch)
{
    struct workspace space = {(const struct quantizer *)transform, .cursor = cursor};
    const struct ogi_grid *grids = ogi_payload_bytes(transform->sources[1].payload);
    size_t pitch = (size_t)ogi_parts_in(space.quantizer->columns, space.quantizer->width);
    struct ogi_rectangle groups = groups_of(space.quantizer, part);
    TRY(open_workspace(&space, part.rows * part.columns, 0));
    og_status status = load_tile(&space, part);
    if (status == OG_OK)
        round_part(&space, part, grids + groups.row * pitch + groups.column, pitch, out, out_pitch);
    free(space.singles);
    return status;
}

/* The part grows to whole groups, and is halved until those fit a tile. */
static og_status measure_and_round(const struct ogi_transform *transform,
                                   struct ogi_read_cursor *cursor, struct ogi_rectangle part,
                                   char *out, size_t out_pitch)
{
    struct workspace space = {(const struct quantizer *)transform, .cursor = cursor};
    struct ogi_rectangle groups = groups_of(space.quantizer, part), rest = part;
    struct ogi_rectangle tile = elements_of(space.quantizer, groups);
    if ((uint64_t)tile.rows * tile.columns > TILE_ELEMENTS) {
        if (groups.rows > 1) {
            rest.row = first_row_of(space.quantizer, groups.row + groups.rows / 2);
            part.rows = (size_t)(rest.row - part.row);
            rest.rows -= part.rows;
        } else {
            rest.column = (groups.column + groups.columns / 2) * space.quantizer->width;
            part.columns = (size_t)(rest.column - part.column);
            rest.columns -= part.columns;
        }
        TRY(measure_and_round(transform, cursor, part, out, out_pitch));
        out += (rest.row - part.row) * out_pitch + (rest.column - part.column);
        return measure_and_round(transform, cursor, rest, out, out_pitch);
    }
    size_t count = groups.rows * groups.columns;
    struct ogi_grid *grids = ogi_malloc(count, sizeof *grids);
    og_status status =
        grids ? open_workspace(&space, tile.rows * tile.columns, count) : OG_ERROR_MEMORY;
    if (status == OG_OK)
        status = load_tile(&space, tile);
    if (status == OG_OK) {
        start_groups(&space, groups);
        bound_tile(&space);
        finish_groups(&space, (char *)grids, groups.columns * sizeof *grids);
        round_part(&space, part, grids, groups.columns, out, out_pitch);
    }
    free(space.singles);
    free(grids);
    return status;
}

static og_status fill_levels(const struct ogi_transform *transform, struct ogi_read_cursor *cursor,
                             const struct ogi_patch *patch, char *out)
{
    return ogi_fill_rectangles(
        transform, cursor, patch, out, ((const struct quantizer *)transform)->columns,
        transform->source_count > 1 ? round_on_held_grids : measure_and_round);
}

/* Scales and zero points */

struct grid_member {
    struct ogi_transform transform;
    og_dtype dtype; /* OG_UINT8 for the zero points */
};

static og_status fill_member(const struct ogi_transform *transform, struct ogi_read_cursor *cursor,
                             const struct ogi_patch *patch, char *out)
{
    og_dtype dtype = ((const struct grid_member *)transform)->dtype;
    struct ogi_grid *grids = ogi_malloc(patch->rows * patch->length, sizeof *grids);
    og_status status =
        grids ? ogi_read_source_packed(transform, 0, cursor, patch, grids) : OG_ERROR_MEMORY;
    const struct ogi_grid *grid = grids;
    for (size_t row = 0; status == OG_OK && row < patch->rows; row++, out += patch->out_pitch) {
        for (size_t i = 0; i < patch->length; i++, grid++) {
            if (dtype == OG_UINT8)
                out[i] = (char)(int)grid->zero;
            else if (dtype == OG_FLOAT)
                memcpy(out + i * sizeof(float), &grid->scale, sizeof(float));
            else
                ogi_scalar_kernels.narrow(out + i * sizeof(uint16_t), &grid->scale, 1, dtype,
                                          false);
        }
    }
    free(grids);
    return status;
}

static og_status take_member(struct ogi_array *result, const struct ogi_array *grids,
                             og_dtype dtype)
{
    static const struct ogi_transform_kind kind = {fill_member, .is_elementwise = true};
    struct grid_member *member = ogi_transform_new(&kind, sizeof *member, grids, 1);
    if (!member)
        return OG_ERROR_MEMORY;
    member->dtype = dtype;
    return ogi_transform_finish(&member->transform, result, dtype, grids->dims, grids->rank, false);
}

/* Making them */

static struct quantizer *new_quantizer(const struct ogi_transform_kind *kind,
                                       const struct ogi_array *sources, size_t source_count,
                                       const struct ogi_quantization *how)
{
    struct quantizer *quantizer = ogi_transform_new(kind, sizeof *quantizer, sources, source_count);
    if (!quantizer)
        return NULL;
    uint64_t length = (uint64_t)sources->dims[1], inner = (uint64_t)sources->dims[2];
    uint64_t block = ogi_least((uint64_t)how->block, length);
    quantizer->how = *how;
    quantizer->dtype = sources->dtype;
    quantizer->columns = inner > 1 ? inner : length;
    quantizer->slab = inner > 1 ? length : 1;
    quantizer->height = inner > 1 ? block : 1;
    quantizer->width = inner > 1 ? 1 : block;
    return quantizer;
}

/* How many rows of the weight are best read together. */
static uint32_t rows_together(const struct quantizer *quantizer)
{
    const struct ogi_tiling *tiling = &quantizer->transform.sources[0].payload->tiling;
    return tiling->pitch == quantizer->columns * ogi_dtype_width(quantizer->dtype) ? tiling->rows
                                                                                   : 1;
}

static og_status make_grids(struct ogi_array *grids, const struct ogi_array *weight,
                            const struct ogi_quantization *how)
{
    static const struct ogi_transform_kind kind = {.fill = fill_grids};
    struct quantizer *quantizer = new_quantizer(&kind, weight, 1, how);
    if (!quantizer)
        return OG_ERROR_MEMORY;
    uint32_t bands = (uint32_t)ogi_parts_in(rows_together(quantizer), quantizer->height);
    if (bands > 1)
        quantizer->transform.payload.tiling = (struct ogi_tiling){
            ogi_parts_in(quantizer->columns, quantizer->width) * sizeof(struct ogi_grid), bands,
            sizeof(struct ogi_grid)};
    int64_t dims[] = {weight->dims[0],
                      (int64_t)ogi_parts_in((uint64_t)weight->dims[1], (uint64_t)how->block),
                      weight->dims[2]};
    return ogi_transform_finish(&quantizer->transform, grids, GRID_DTYPE, dims, 3,
                                how->holds_grids || how->block > OGI_LONGEST_BLOCK);
}

static og_status make_levels(struct ogi_array *levels, const struct ogi_array *weight,
                             const struct ogi_array *grids, const struct ogi_quantization *how)
{
    static const struct ogi_transform_kind kind = {fill_levels, .block_elements = TILE_ELEMENTS};
    bool is_held = ogi_payload_bytes(grids->payload) != NULL;
    struct quantizer *quantizer =
        new_quantizer(&kind, (struct ogi_array[]){*weight, *grids}, is_held ? 2 : 1, how);
    if (!quantizer)
        return OG_ERROR_MEMORY;
    uint64_t rows = rows_together(quantizer);
    rows = is_held ? rows : ogi_parts_in(rows, quantizer->height) * quantizer->height;
    if (rows > 1 && rows * quantizer->columns > TILE_ELEMENTS / 8)
        quantizer->transform.payload.tiling = (struct ogi_tiling){
            quantizer->columns, (uint32_t)rows, is_held ? 1 : (uint32_t)quantizer->width};
    return ogi_transform_finish(&quantizer->transform, levels, how->is_signed ? OG_INT8 : OG_UINT8,
                                weight->dims, 3, false);
}

static og_status require_numbers(void *context, const void *bytes, size_t size)
{
    (void)context;
    const struct ogi_grid *grids = bytes;
    for (size_t i = 0; i < size / sizeof *grids; i++)
        if (isnan(grids[i].scale))
            return ogi_fail(OG_ERROR_UNSUPPORTED, "it holds NaN, infinity or a number close to it");
    return OG_OK;
}

og_status ogi_array_quantize(struct ogi_quantized *result, const struct ogi_array *weight,
                             const struct ogi_quantization *how)
{
    if (weight->rank != 3 || !weight->count || !ogi_fits_single(weight->dtype) || how->block < 1)
        return ogi_no_result();
    struct ogi_array grids = {0};
    og_status status = make_grids(&grids, weight, how);
    if (status == OG_OK)
        status = ogi_scan_unordered(grids.payload, require_numbers, NULL);
    if (status == OG_OK)
        status = make_levels(&result->levels, weight, &grids, how);
    if (status == OG_OK)
        status = take_member(&result->scales, &grids, weight->dtype);
    if (status == OG_OK && how->scheme == OGI_ZERO_POINTS)
        status = take_member(&result->zero_points, &grids, OG_UINT8);
    ogi_array_release(&grids);
    return status;
}

void ogi_quantized_release(struct ogi_quantized *quantized)
{
    ogi_array_release(&quantized->levels);
    ogi_array_release(&quantized->scales);
    ogi_array_release(&quantized->zero_points);
}
