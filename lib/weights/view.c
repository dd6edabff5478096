/* Making views. They sink to the stored weights and compose there, so a stack of them reads once.
 */
#include "weights/view.h"

#include <string.h>

enum {
    WORTHWHILE_READ = 2048, /* bytes */
    MOST_OPERANDS = 2
};

void ogi_lattice_steps(const struct ogi_lattice *lattice, int64_t *steps)
{
    int64_t step = 1;
    for (size_t axis = lattice->rank; axis-- > 0; step *= lattice->dims[axis])
        steps[axis] = step;
}

void ogi_lattice_split(struct ogi_lattice *lattice, size_t axis, int64_t length)
{
    for (size_t moved = lattice->rank++; moved > axis; moved--) {
        lattice->dims[moved] = lattice->dims[moved - 1];
        lattice->strides[moved] = lattice->strides[moved - 1];
    }
    lattice->dims[axis] /= length;
    lattice->strides[axis] *= length;
    lattice->dims[axis + 1] = length;
}

static bool stays_within(uint64_t count, const int64_t *dims, size_t rank, int64_t first,
                         const int64_t *strides)
{
    int64_t lowest = first, highest = first;
    for (size_t axis = 0; axis < rank; axis++) {
        int64_t reach;
        int64_t *end = strides[axis] < 0 ? &lowest : &highest;
        if (__builtin_mul_overflow(dims[axis] - 1, strides[axis], &reach) ||
            __builtin_add_overflow(*end, reach, end))
            return false;
    }
    return lowest >= 0 && (uint64_t)highest < count;
}

static struct ogi_lattice merged(int64_t first, const int64_t *dims, size_t rank,
                                 const int64_t *strides)
{
    struct ogi_lattice lattice = {first, .dims = {1}};
    for (size_t axis = 0; axis < rank; axis++) {
        if (dims[axis] == 1)
            continue;
        if (lattice.rank && lattice.strides[lattice.rank - 1] == strides[axis] * dims[axis])
            lattice.dims[lattice.rank - 1] *= dims[axis];
        else
            lattice.dims[lattice.rank++] = dims[axis];
        lattice.strides[lattice.rank - 1] = strides[axis];
    }
    lattice.rank += !lattice.rank;
    return lattice;
}

/* Restate a lattice on a view's result as one on its source. False if it takes no single one. */
static bool compose(struct ogi_lattice *outer, const struct ogi_lattice *inner)
{
    int64_t steps[OGI_MAX_RANK], lowest[OGI_MAX_RANK], highest[OGI_MAX_RANK];
    ogi_lattice_steps(inner, steps);
    int64_t first = inner->first;
    for (size_t k = 0; k < inner->rank; k++) {
        lowest[k] = highest[k] = outer->first / steps[k] % inner->dims[k];
        first += lowest[k] * inner->strides[k];
    }
    for (size_t axis = outer->rank; axis-- > 0;) {
        size_t k = 0;
        while (k < inner->rank && steps[k] > llabs(outer->strides[axis]))
            k++;
        if (k == inner->rank)
            continue;
        OGI_KNOWN(steps[k] > 0);
        int64_t hop = outer->strides[axis] / steps[k];
        OGI_KNOWN(hop != 0);
        int64_t lap = inner->dims[k] / llabs(hop);
        if (outer->strides[axis] % steps[k])
            return false;
        /* An axis that runs on past the inner one's end is two, of which the outer comes next. */
        if ((outer->dims[axis] - 1) * llabs(hop) >= inner->dims[k]) {
            if (inner->dims[k] % hop || outer->dims[axis] % lap || outer->rank == OGI_MAX_RANK)
                return false;
            ogi_lattice_split(outer, axis++, lap);
        }
        *(hop < 0 ? &lowest[k] : &highest[k]) += (outer->dims[axis] - 1) * hop;
        if (lowest[k] < 0 || highest[k] >= inner->dims[k])
            return false;
        outer->strides[axis] = hop * inner->strides[k];
    }
    *outer = merged(first, outer->dims, outer->rank, outer->strides);
    return true;
}

/* Tiling */

/* The rows of a source that has a tiling of its own must stay together. */
static struct ogi_tiling inherited_tiling(const struct ogi_lattice *lattice, const int64_t *steps,
                                          struct ogi_tiling source, size_t width)
{
    int64_t pitch = (int64_t)(source.pitch / width);
    for (size_t axis = 0; axis < lattice->rank; axis++) {
        int64_t stride = llabs(lattice->strides[axis]);
        if (stride && pitch % stride == 0 && pitch / stride < lattice->dims[axis])
            return (struct ogi_tiling){(uint64_t)(steps[axis] * (pitch / stride)) * width,
                                       source.rows, (uint32_t)width};
    }
    return (struct ogi_tiling){0};
}

/* A tile's rows go along the axis on which the source continues, far enough for a good read. */
static struct ogi_tiling tiling_of(const struct ogi_lattice *lattice, struct ogi_tiling source,
                                   size_t width)
{
    int64_t steps[OGI_MAX_RANK];
    ogi_lattice_steps(lattice, steps);
    if (source.pitch)
        return inherited_tiling(lattice, steps, source, width);
    size_t last = lattice->rank - 1, along = last;
    int64_t run = llabs(lattice->strides[last]) == 1 ? lattice->dims[last] : 1;
    int64_t least = run > 1 || !lattice->strides[last] ? INT64_MAX : llabs(lattice->strides[last]);
    for (size_t axis = 0; axis < last; axis++) {
        if (lattice->strides[axis] && llabs(lattice->strides[axis]) < least) {
            least = llabs(lattice->strides[axis]);
            along = axis;
        }
    }
    int64_t rows = WORTHWHILE_READ / (int64_t)width / run;
    rows = rows < lattice->dims[along] ? rows : lattice->dims[along];
    if (along == last || rows < 2 || least - run > OGI_CHEAP_GAP / (int64_t)width ||
        steps[along] <= OGI_BLOCK_ELEMENTS / rows)
        return (struct ogi_tiling){0};
    return (struct ogi_tiling){(uint64_t)steps[along] * width, (uint32_t)rows,
                               (uint32_t)((size_t)run * width)};
}

/* Making one */

static struct ogi_array source_of(const struct ogi_transform *transform, size_t index)
{
    struct ogi_transform_source source = transform->sources[index];
    size_t width = ogi_dtype_width(source.dtype);
    OGI_KNOWN(width > 0);
    uint64_t count = source.payload->size / width;
    return (struct ogi_array){source.dtype, 1, {(int64_t)count}, count, source.payload};
}

static og_status arrange(struct ogi_array *result, const struct ogi_array *from,
                         const struct ogi_array *shape, const struct ogi_lattice *lattice);

static og_status arrange_operands(struct ogi_array *result, const struct ogi_transform *formula,
                                  const struct ogi_array *shape, const struct ogi_lattice *lattice)
{
    struct ogi_array operands[MOST_OPERANDS] = {0};
    og_status status = OG_OK;
    for (size_t i = 0; status == OG_OK && i < formula->source_count; i++) {
        struct ogi_array source = source_of(formula, i);
        status = arrange(&operands[i], &source, shape, lattice);
    }
    if (status == OG_OK) {
        struct ogi_transform *copy = ogi_transform_copy(formula, operands);
        status =
            copy ? ogi_transform_finish(copy, result, shape->dtype, shape->dims, shape->rank, false)
                 : OG_ERROR_MEMORY;
    }
    for (size_t i = 0; i < MOST_OPERANDS; i++)
        ogi_array_release(&operands[i]);
    return status;
}

static og_status arrange(struct ogi_array *result, const struct ogi_array *from,
                         const struct ogi_array *shape, const struct ogi_lattice *lattice)
{
    if (shape->count == from->count && lattice->rank == 1 &&
        (shape->count <= 1 || lattice->strides[0] == 1))
        return ogi_array_reshape(result, from, shape->dims, shape->rank);
    size_t width = ogi_dtype_width(from->dtype);
    const struct ogi_transform *inner = ogi_as_transform(from->payload);
    if (inner && inner->width == width && shape->count) {
        struct ogi_lattice composed = *lattice;
        if (inner->kind == &ogi_lattice_view_kind &&
            compose(&composed, &((const struct ogi_lattice_view *)inner)->lattice)) {
            struct ogi_array source = source_of(inner, 0);
            return arrange(result, &source, shape, &composed);
        }
        /* A broadcast would repeat the arithmetic. */
        if (inner->kind->is_elementwise && shape->count <= from->count) {
            struct ogi_array typed = *shape;
            typed.dtype = from->dtype;
            return arrange_operands(result, inner, &typed, lattice);
        }
    }
    struct ogi_lattice_view *view =
        ogi_transform_new(&ogi_lattice_view_kind, sizeof *view, from, 1);
    if (!view)
        return OG_ERROR_MEMORY;
    view->lattice = *lattice;
    if (width && shape->count)
        view->transform.payload.tiling = tiling_of(lattice, from->payload->tiling, width);
    return ogi_transform_finish(&view->transform, result, from->dtype, shape->dims, shape->rank,
                                false);
}

og_status ogi_array_view(struct ogi_array *result, const struct ogi_array *from,
                         const int64_t *dims, size_t rank, int64_t first, const int64_t *strides)
{
    struct ogi_array shape;
    TRY(ogi_array_describe(&shape, from->dtype, dims, rank));
    if (shape.count && !stays_within(from->count, dims, rank, first, strides))
        return ogi_no_result();
    struct ogi_lattice lattice = merged(first, dims, shape.count ? rank : 0, strides);
    return arrange(result, from, &shape, &lattice);
}

void ogi_array_strides(const struct ogi_array *array, int64_t strides[OGI_MAX_RANK])
{
    int64_t step = array->count > 0;
    for (size_t axis = array->rank; axis-- > 0; step *= array->dims[axis])
        strides[axis] = step;
}

og_status ogi_array_transpose(struct ogi_array *result, const struct ogi_array *from,
                              const int64_t *perm)
{
    int64_t own[OGI_MAX_RANK], dims[OGI_MAX_RANK], strides[OGI_MAX_RANK];
    ogi_array_strides(from, own);
    for (size_t axis = 0; axis < from->rank; axis++) {
        if ((uint64_t)perm[axis] >= from->rank)
            return ogi_no_result();
        dims[axis] = from->dims[perm[axis]];
        strides[axis] = own[perm[axis]];
    }
    return ogi_array_view(result, from, dims, from->rank, 0, strides);
}

og_status ogi_array_slice(struct ogi_array *result, const struct ogi_array *from, size_t axis,
                          int64_t start, int64_t count, int64_t step)
{
    if (count <= 1)
        step = 1;
    if (count == 0)
        start = 0;
    if (axis >= from->rank || count < 0 ||
        (count && !stays_within((uint64_t)from->dims[axis], &count, 1, start, &step)))
        return ogi_no_result();
    int64_t dims[OGI_MAX_RANK], strides[OGI_MAX_RANK];
    ogi_array_strides(from, strides);
    memcpy(dims, from->dims, sizeof dims);
    dims[axis] = count;
    start *= strides[axis];
    strides[axis] *= step;
    return ogi_array_view(result, from, dims, from->rank, start, strides);
}

og_status ogi_array_broadcast(struct ogi_array *result, const struct ogi_array *from,
                              const int64_t *dims, size_t rank)
{
    if (rank < from->rank || rank > OGI_MAX_RANK)
        return ogi_no_result();
    int64_t own[OGI_MAX_RANK], strides[OGI_MAX_RANK] = {0};
    ogi_array_strides(from, own);
    for (size_t axis = 0, target = rank - from->rank; axis < from->rank; axis++, target++) {
        if (from->dims[axis] == dims[target])
            strides[target] = own[axis];
        else if (from->dims[axis] != 1)
            return ogi_no_result();
    }
    return ogi_array_view(result, from, dims, rank, 0, strides);
}
