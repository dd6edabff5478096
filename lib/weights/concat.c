/* Arrays that are joined from others. */
#include "weights/transform.h"

#include <string.h>

/* A line holds a run of each part; `ends` says where each run stops. */
struct concatenation {
    struct ogi_transform transform;
    uint64_t ends[];
};

static uint64_t line_length(const struct concatenation *joined)
{
    return joined->ends[joined->transform.source_count - 1];
}

struct place {
    size_t part;
    uint64_t index; /* in the part */
    uint64_t run;   /* the length of its runs */
    uint64_t room;  /* to the end of this one */
};

static struct place place_of(const struct concatenation *joined, uint64_t index)
{
    uint64_t column = index % line_length(joined);
    size_t low = 0;
    for (size_t high = joined->transform.source_count - 1; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (joined->ends[middle] <= column)
            low = middle + 1;
        else
            high = middle;
    }
    uint64_t start = low ? joined->ends[low - 1] : 0, run = joined->ends[low] - start;
    return (struct place){low, index / line_length(joined) * run + column - start, run,
                          joined->ends[low] - column};
}

/* Rows that lie whole lines apart meet each part at the same columns. */
static og_status fill_columns(const struct concatenation *joined, struct ogi_read_cursor *cursor,
                              const struct ogi_patch *patch, char *out)
{
    struct ogi_patch piece = *patch;
    for (size_t done = 0; done < patch->length; done += piece.length) {
        struct place place = place_of(joined, patch->start + done);
        piece.start = place.index;
        piece.length =
            place.room < patch->length - done ? (size_t)place.room : patch->length - done;
        piece.pitch = patch->pitch / line_length(joined) * place.run;
        TRY(ogi_read_source(&joined->transform, place.part, cursor, &piece,
                            out + done * joined->transform.width));
    }
    return OG_OK;
}

static og_status fill_run(const struct concatenation *joined, struct ogi_read_cursor *cursor,
                          uint64_t start, size_t length, char *out)
{
    size_t width = joined->transform.width;
    uint64_t line = line_length(joined);
    struct ogi_patch lines = {start, 0, (size_t)(length / line), line, 0};
    if (lines.rows) {
        lines.length = (size_t)line;
        lines.out_pitch = lines.length * width;
        TRY(fill_columns(joined, cursor, &lines, out));
    }
    size_t done = lines.rows * lines.length;
    return fill_columns(joined, cursor, &(struct ogi_patch){start + done, length - done, .rows = 1},
                        out + done * width);
}

static og_status fill_concatenation(const struct ogi_transform *transform,
                                    struct ogi_read_cursor *cursor, const struct ogi_patch *patch,
                                    char *out)
{
    const struct concatenation *joined = (const struct concatenation *)transform;
    if (patch->rows > 1 && patch->pitch % line_length(joined) == 0)
        return fill_columns(joined, cursor, patch, out);
    struct ogi_patch piece = *patch;
    for (size_t row = 0; row < patch->rows; row += piece.rows) {
        struct place place = place_of(joined, patch->start + row * patch->pitch);
        char *into = out + row * patch->out_pitch;
        piece.rows = 1;
        if (place.room < patch->length) {
            TRY(fill_run(joined, cursor, patch->start + row * patch->pitch, patch->length, into));
            continue;
        }
        /* As many rows as lie within this run. */
        uint64_t more = patch->pitch ? (place.room - patch->length) / patch->pitch : 0;
        piece.rows += more < patch->rows - row - 1 ? (size_t)more : patch->rows - row - 1;
        piece.start = place.index;
        TRY(ogi_read_source(transform, place.part, cursor, &piece, into));
    }
    return OG_OK;
}

/* That of the first part whose rows are also rows, or parts of rows, of the whole. */
static void choose_tiling(struct concatenation *joined, size_t width)
{
    struct ogi_transform *transform = &joined->transform;
    OGI_KNOWN(width > 0);
    for (size_t i = 0; i < transform->source_count && !transform->payload.tiling.pitch; i++) {
        struct ogi_tiling tiling = transform->sources[i].payload->tiling;
        uint64_t start = i ? joined->ends[i - 1] : 0, run = joined->ends[i] - start;
        uint64_t line = line_length(joined) * width;
        if (tiling.pitch && run && tiling.pitch % (run * width) == 0)
            tiling.pitch = tiling.pitch / (run * width) * line;
        else if (!tiling.pitch || line % tiling.pitch || start * width % tiling.pitch)
            continue;
        transform->payload.tiling = tiling;
    }
}

og_status ogi_array_concat(struct ogi_array *result, const struct ogi_array *parts, size_t count,
                           size_t axis)
{
    if (!count || axis >= parts[0].rank)
        return ogi_no_result();
    size_t rank = parts[0].rank;
    int64_t dims[OGI_MAX_RANK];
    memcpy(dims, parts[0].dims, sizeof dims);
    for (size_t i = 1; i < count; i++) {
        if (parts[i].dtype != parts[0].dtype || parts[i].rank != rank ||
            __builtin_add_overflow(dims[axis], parts[i].dims[axis], &dims[axis]))
            return ogi_no_result();
        for (size_t other = 0; other < rank; other++) {
            if (other != axis && parts[i].dims[other] != dims[other])
                return ogi_no_result();
        }
    }

    static const struct ogi_transform_kind kind = {.fill = fill_concatenation};
    struct concatenation *joined =
        ogi_transform_new(&kind, sizeof *joined + count * sizeof(uint64_t), parts, count);
    if (!joined)
        return OG_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        uint64_t run = 1;
        for (size_t inner = axis; inner < rank; inner++)
            run *= (uint64_t)parts[i].dims[inner];
        joined->ends[i] = (i ? joined->ends[i - 1] : 0) + run;
    }
    choose_tiling(joined, ogi_dtype_width(parts[0].dtype));
    return ogi_transform_finish(&joined->transform, result, parts[0].dtype, dims, rank, false);
}
