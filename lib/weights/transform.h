/*
 * The one kind of payload that is computed from others. A read of any size is cut into blocks that
 * fit the cache, in the shape that the sources are cheapest to read in, and a kind of transform
 * only says how to fill one block.
 */
#ifndef OGI_WEIGHTS_TRANSFORM_H
#define OGI_WEIGHTS_TRANSFORM_H

#include "weights/array.h"

enum {
    OGI_BLOCK_ELEMENTS = 64 << 10,
    OGI_WIDEST_ELEMENT = 16
};

struct ogi_transform;

struct ogi_transform_kind {
    /* The patch has at most a block of elements, and counts in them but for its `out_pitch`. */
    og_status (*fill)(const struct ogi_transform *transform, struct ogi_read_cursor *cursor,
                      const struct ogi_patch *patch, char *out);
    /*
     * Whether each element is made from those at the same place in the sources. A view of it is
     * then made of views of them, so that views meet and compose.
     */
    bool is_elementwise;
    size_t block_elements; /* 0 for OGI_BLOCK_ELEMENTS */
};

struct ogi_transform_source {
    struct ogi_payload *payload;
    og_dtype dtype;
};

/* The first member of each kind. */
struct ogi_transform {
    struct ogi_payload payload;
    const struct ogi_transform_kind *kind;
    size_t struct_size;
    size_t width; /* of an element, in bytes */
    unsigned depth;
    size_t source_count;
    struct ogi_transform_source *sources;
};

/* A zeroed transform of `size` bytes that holds on to the data of `sources`. NULL on failure. */
void *ogi_transform_new(const struct ogi_transform_kind *kind, size_t size,
                        const struct ogi_array *sources, size_t source_count);
/* The same work on other sources of the same types. */
void *ogi_transform_copy(const struct ogi_transform *model, const struct ogi_array *sources);

/*
 * Make it the data of `result`, or free it. With `now` it is computed whatever its size. An
 * element-wise one takes over its sources' tiling; any other has set its own.
 */
og_status ogi_transform_finish(struct ogi_transform *transform, struct ogi_array *result,
                               og_dtype dtype, const int64_t *dims, size_t rank, bool now);

/* NULL for any other payload. */
const struct ogi_transform *ogi_as_transform(const struct ogi_payload *payload);

/* Read a patch of a source, which counts in its elements but for its `out_pitch`. */
og_status ogi_read_source(const struct ogi_transform *transform, size_t index,
                          struct ogi_read_cursor *cursor, const struct ogi_patch *patch, void *out);
/* The same, with the rows put end to end. */
og_status ogi_read_source_packed(const struct ogi_transform *transform, size_t index,
                                 struct ogi_read_cursor *cursor, const struct ogi_patch *patch,
                                 void *out);

/* For a kind that has no quicker way to fill several rows. */
og_status ogi_fill_each_row(const struct ogi_transform *transform, struct ogi_read_cursor *cursor,
                            const struct ogi_patch *patch, char *out);

/* Part of a matrix. */
struct ogi_rectangle {
    uint64_t row, column;
    size_t rows, columns;
};

typedef og_status ogi_rectangle_fn(const struct ogi_transform *transform,
                                   struct ogi_read_cursor *cursor, struct ogi_rectangle part,
                                   char *out, size_t out_pitch);

/* For a kind that sees its result as a matrix of so many columns. */
og_status ogi_fill_rectangles(const struct ogi_transform *transform, struct ogi_read_cursor *cursor,
                              const struct ogi_patch *patch, char *out, uint64_t columns,
                              ogi_rectangle_fn *fill);

#endif
