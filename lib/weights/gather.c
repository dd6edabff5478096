/* Reading a view: a block is cut into boxes, and each box is fetched in as few reads as pay. */
#include "weights/kernels.h"
#include "weights/view.h"

#include <string.h>

enum {
    WINDOW_SIZE = 320 << 10, /* the most bytes read from the source at once */
    CACHE_LINE = 64,
    SHORTEST_TRANSPOSED = 4
};

struct axis {
    int64_t extent;
    int64_t stride; /* in the source, in elements */
    int64_t step;   /* in the result, in bytes */
};

struct box {
    const struct ogi_transform *transform;
    struct ogi_read_cursor *cursor;
    char *window;
    int64_t width;
    size_t rank;
    struct axis axes[OGI_MAX_RANK + 1];
};

/* From memory to memory */

static inline void copy_strided(char *out, const char *from, int64_t count, int64_t stride,
                                int64_t width)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(out + i * width, from + i * stride * width, (size_t)width);
}

static void copy_run(char *out, const char *from, int64_t count, int64_t stride, int64_t width)
{
    if (stride == 1)
        memcpy(out, from, (size_t)(count * width));
    else if (width == 4 && stride == 0) /* Constants turn each memcpy into a move. */
        copy_strided(out, from, count, 0, 4);
    else if (width == 4)
        copy_strided(out, from, count, stride, 4);
    else if (width == 8)
        copy_strided(out, from, count, stride, 8);
    else if (width == 2)
        copy_strided(out, from, count, stride, 2);
    else
        copy_strided(out, from, count, stride, width);
}

/* The axis `across`, unless it is the last, is left to the kernel that transposes. */
static void copy_axes(const struct box *box, size_t index, size_t across, const char *from,
                      char *out)
{
    const struct axis *axis = &box->axes[index];
    if (index + 1 < box->rank) {
        for (int64_t i = 0; i < (index == across ? 1 : axis->extent); i++)
            copy_axes(box, index + 1, across, from + i * axis->stride * box->width,
                      out + i * axis->step);
    } else if (across == index) {
        copy_run(out, from, axis->extent, axis->stride, box->width);
    } else {
        ogi_kernels()->transpose(
            &(struct ogi_transposition){out, from, (ptrdiff_t)box->axes[across].step,
                                        (ptrdiff_t)(axis->stride * box->width),
                                        (size_t)box->axes[across].extent, (size_t)axis->extent},
            (size_t)box->width);
    }
}

static void copy_box(const struct box *box, const char *from, char *out)
{
    size_t last = box->rank - 1, across = last;
    const struct axis *axes = box->axes;
    if (llabs(axes[last].stride) > 1 && axes[last].extent >= SHORTEST_TRANSPOSED)
        for (size_t i = 0; i < last; i++)
            if (axes[i].stride == 1 && axes[i].extent >= SHORTEST_TRANSPOSED)
                across = i;
    copy_axes(box, 0, across, from, out);
}

/* From the source to memory */

/* What a box spans in the source, in elements, if one axis is left out. */
struct spread {
    int64_t below; /* its first element */
    int64_t span;
    struct axis *widest; /* NULL if it is one element */
    bool is_dense;
};

static struct spread spread_of(struct box *box, const struct axis *left_out)
{
    struct spread spread = {.span = 1};
    for (struct axis *axis = box->axes; axis < box->axes + box->rank; axis++) {
        int64_t reach = axis == left_out ? 0 : (axis->extent - 1) * axis->stride;
        spread.below += reach < 0 ? -reach : 0;
        spread.span += llabs(reach);
        if (reach && (!spread.widest || llabs(axis->stride) > llabs(spread.widest->stride)))
            spread.widest = axis;
    }
    int64_t stride = spread.widest ? llabs(spread.widest->stride) : 0;
    int64_t gap = stride - (spread.span - (spread.widest ? spread.widest->extent - 1 : 0) * stride);
    spread.is_dense = spread.span <= WINDOW_SIZE / box->width && gap <= OGI_CHEAP_GAP / box->width;
    return spread;
}

/* A read for each place along `axis`. In the window they lie a little apart, to spare the cache. */
static og_status read_rows(struct box *box, struct axis *axis, struct spread row, int64_t pitch,
                           int64_t first, char *out)
{
    int64_t stride = axis->stride, back = stride < 0 ? axis->extent - 1 : 0;
    struct ogi_patch patch = {(uint64_t)(first - row.below + back * stride), (size_t)row.span,
                              (size_t)axis->extent, (uint64_t)llabs(stride),
                              (size_t)(pitch * box->width)};
    TRY(ogi_read_source(box->transform, 0, box->cursor, &patch, box->window));
    axis->stride = stride < 0 ? -pitch : pitch;
    copy_box(box, box->window + (row.below + back * pitch) * box->width, out);
    axis->stride = stride;
    return OG_OK;
}

/* Halve the box until the part of the source that it needs fits the window. */
static og_status read_box(struct box *box, int64_t first, char *out)
{
    const char *bytes = ogi_payload_bytes(box->transform->sources[0].payload);
    if (bytes) {
        copy_box(box, bytes + first * box->width, out);
        return OG_OK;
    }
    struct spread whole = spread_of(box, NULL);
    if (whole.is_dense || !whole.widest) {
        struct ogi_patch run = {(uint64_t)(first - whole.below), (size_t)whole.span, .rows = 1};
        TRY(ogi_read_source(box->transform, 0, box->cursor, &run, box->window));
        copy_box(box, box->window + whole.below * box->width, out);
        return OG_OK;
    }
    struct axis *axis = whole.widest;
    struct spread row = spread_of(box, axis);
    int64_t pitch = row.span + (row.span > CACHE_LINE ? CACHE_LINE / box->width : 0);
    bool has_gaps = llabs(axis->stride) - row.span > OGI_CHEAP_GAP / box->width;
    if (row.is_dense && has_gaps && pitch <= WINDOW_SIZE / box->width / axis->extent)
        return read_rows(box, axis, row, pitch, first, out);

    int64_t extent = axis->extent, half = extent / 2;
    axis->extent = half;
    TRY(read_box(box, first, out));
    axis->extent = extent - half;
    TRY(read_box(box, first + half * axis->stride, out + half * axis->step));
    axis->extent = extent;
    return OG_OK;
}

/* From blocks to boxes */

struct walk {
    struct ogi_lattice lattice;
    int64_t steps[OGI_MAX_RANK + 1];
    size_t row_axes; /* the first ones, which together number the patch's rows */
};

/* False if the patch's rows are no axis of the view, nor part of one. */
static bool find_row_axes(struct walk *walk, const struct ogi_patch *patch)
{
    int64_t pitch = (int64_t)patch->pitch;
    if (!pitch || patch->start % patch->pitch + patch->length > patch->pitch)
        return false;
    size_t axis = 0;
    while (walk->steps[axis] > pitch)
        axis++;
    OGI_KNOWN(walk->steps[axis] > 0);
    int64_t length = pitch / walk->steps[axis];
    if (pitch % walk->steps[axis] || walk->lattice.dims[axis] % length)
        return false;
    ogi_lattice_split(&walk->lattice, axis, length);
    ogi_lattice_steps(&walk->lattice, walk->steps);
    walk->row_axes = axis + 1;
    return true;
}

/*
 * Give the axes from `from` to before `to` the largest extents that start at element `at` and hold
 * at most `left` elements. Returns how many they hold, and adds the start to `*first`.
 */
static int64_t take(const struct walk *walk, size_t from, size_t to, int64_t at, int64_t left,
                    struct box *box, int64_t *first)
{
    int64_t taken = 0;
    for (size_t axis = from; axis < to; axis++) {
        int64_t step = walk->steps[axis], dim = walk->lattice.dims[axis];
        OGI_KNOWN(step > 0);
        int64_t index = at / step % dim;
        *first += index * walk->lattice.strides[axis];
        box->axes[axis].extent = taken ? dim : 1;
        if (!taken && at % step == 0 && left >= step) {
            box->axes[axis].extent = left / step < dim - index ? left / step : dim - index;
            taken = box->axes[axis].extent * step;
        }
    }
    return taken;
}

static og_status read_columns(const struct walk *walk, struct box *box, int64_t first, int64_t at,
                              int64_t length, char *out)
{
    for (int64_t done = 0; done < length;) {
        int64_t from = first;
        int64_t taken = take(walk, walk->row_axes, box->rank, at + done, length - done, box, &from);
        TRY(read_box(box, from, out + done * box->width));
        done += taken;
    }
    return OG_OK;
}

static og_status read_boxes(const struct walk *walk, struct box *box, const struct ogi_patch *patch,
                            char *out)
{
    int64_t start = (int64_t)patch->start, length = (int64_t)patch->length;
    if (!walk->row_axes)
        return read_columns(walk, box, walk->lattice.first, start, length, out);
    int64_t pitch = (int64_t)patch->pitch, rows = (int64_t)patch->rows;
    for (size_t axis = 0; axis < walk->row_axes; axis++)
        box->axes[axis].step = walk->steps[axis] / pitch * (int64_t)patch->out_pitch;
    for (int64_t row = 0; row < rows;) {
        int64_t first = walk->lattice.first;
        int64_t taken = take(walk, 0, walk->row_axes, (start / pitch + row) * pitch,
                             (rows - row) * pitch, box, &first);
        TRY(read_columns(walk, box, first, start % pitch, length,
                         out + row * (int64_t)patch->out_pitch));
        row += taken / pitch;
    }
    return OG_OK;
}

static og_status fill_view(const struct ogi_transform *transform, struct ogi_read_cursor *cursor,
                           const struct ogi_patch *patch, char *out)
{
    struct walk walk = {((const struct ogi_lattice_view *)transform)->lattice, {0}, 0};
    ogi_lattice_steps(&walk.lattice, walk.steps);
    if (patch->rows > 1 && !find_row_axes(&walk, patch))
        return ogi_fill_each_row(transform, cursor, patch, out);
    struct box box = {transform, cursor, .width = (int64_t)transform->width, walk.lattice.rank};
    for (size_t axis = 0; axis < box.rank; axis++)
        box.axes[axis] = (struct axis){1, walk.lattice.strides[axis], walk.steps[axis] * box.width};
    const struct ogi_payload *source = transform->sources[0].payload;
    if (!ogi_payload_bytes(source)) {
        box.window = ogi_malloc(source->size < WINDOW_SIZE ? (size_t)source->size : WINDOW_SIZE, 1);
        if (!box.window)
            return OG_ERROR_MEMORY;
    }
    og_status status = read_boxes(&walk, &box, patch, out);
    free(box.window);
    return status;
}

const struct ogi_transform_kind ogi_lattice_view_kind = {.fill = fill_view};
