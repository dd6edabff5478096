#include "passes/fuse/sizes.h"

#include "ir/ir.h"
#include "ops/polynomial.h"
#include "passes/fuse/origin.h"

enum {
    MOST_AXES = 96,
    MOST_NESTING = 8
};

/* The symbolic axes of the sources. */
struct axes {
    struct ogi_run *run;
    size_t count;
    struct axis {
        const char *value;
        int64_t index;
        ogi_dim size;
    } at[MOST_AXES];
};

const struct ogi_fact *ogi_built_fact(struct ogi_run *run, const char *value)
{
    return ogi_facts_get(run->facts, run->graph, value ? value : "");
}

bool ogi_stands_before(const og_node *node, const og_node *other)
{
    return node->order < other->order;
}

void ogi_sizes_offer(struct ogi_sizes *sizes, const char *value)
{
    if (value && sizes->count < COUNT_OF(sizes->sources))
        sizes->sources[sizes->count++] = value;
}

static void list_axes(const struct ogi_sizes *sizes, const char *own, struct axes *axes)
{
    struct ogi_run *run = axes->run = sizes->run;
    axes->count = 0;
    for (size_t i = 0; i <= sizes->count; i++) {
        const char *value = i < sizes->count ? sizes->sources[i] : own;
        const og_node *producer = ogi_local_producer(run->graph, value);
        if (producer && run->before && !ogi_stands_before(producer, run->before))
            continue;
        const struct ogi_fact *fact = ogi_built_fact(run, value);
        for (int axis = 0; axis < fact->rank && axes->count < MOST_AXES; axis++)
            if (!ogi_dim_is_number(fact->dims[axis]))
                axes->at[axes->count++] = (struct axis){value, axis, fact->dims[axis]};
    }
}

static const char *read_axis(struct ogi_run *run, const struct axis *axis)
{
    return ogi_build(
        run, "size", "Shape",
        ARGS(VALUE(axis->value), INTEGER("start", axis->index), INTEGER("end", axis->index + 1)));
}

static const char *combine(struct ogi_run *run, const char *op_type, const char *a, const char *b)
{
    return ogi_build(run, "size", op_type, ARGS(VALUE(a), VALUE(b)));
}

/* A list of one int64, or NULL if the size is not made of the axes in a simple way. */
static const char *build_size(const struct axes *axes, ogi_dim size, int depth)
{
    struct ogi_run *run = axes->run;
    const struct axis *end = axes->at + axes->count;
    if (ogi_dim_is_number(size))
        return ogi_add_ints(run, "size", &size.number, 1);
    for (const struct axis *a = axes->at; a < end; a++)
        if (ogi_dim_equal(a->size, size))
            return read_axis(run, a);
    for (const struct axis *a = axes->at; a < end; a++) {
        ogi_dim ratio;
        ogi_dim rest = ogi_dim_subtract(run->algebra, size, a->size);
        if (ogi_dim_is_number(rest))
            return combine(run, "Add", read_axis(run, a), build_size(axes, rest, depth));
        if (ogi_divides_evenly(run, a->size, size, &ratio) && ogi_dim_is_number(ratio))
            return combine(run, "Div", read_axis(run, a), build_size(axes, ratio, depth));
        if (ogi_divides_evenly(run, size, a->size, &ratio) && ogi_dim_is_number(ratio))
            return combine(run, "Mul", read_axis(run, a), build_size(axes, ratio, depth));
        for (const struct axis *b = axes->at; b <= a; b++)
            if (ogi_dim_equal(b->size, rest))
                return combine(run, "Add", read_axis(run, a), read_axis(run, b));
    }
    const struct ogi_atom *atom = ogi_dim_atom(size);
    if (!atom || atom->kind != OGI_ATOM_BROADCAST || size.number || depth == MOST_NESTING)
        return NULL;
    const char *left = build_size(axes, atom->left, depth + 1);
    const char *right = left ? build_size(axes, atom->right, depth + 1) : NULL;
    return right ? combine(run, "Max", left, right) : NULL;
}

/* With `may_leave_open`, one size that no source tells becomes -1. */
static const char *build_list(const struct ogi_sizes *sizes, const char *own, const ogi_dim *dims,
                              int rank, bool may_leave_open)
{
    struct ogi_run *run = sizes->run;
    struct axes axes;
    list_axes(sizes, own, &axes);
    og_operand parts[OGI_MAX_RANK + 1];
    size_t count = 0;
    int64_t numbers[OGI_MAX_RANK];
    size_t waiting = 0;
    for (int axis = 0; axis < rank && ogi_rewrite_is_sound(run); axis++) {
        const char *size = ogi_dim_is_number(dims[axis]) ? NULL : build_size(&axes, dims[axis], 0);
        if (size) {
            if (waiting)
                parts[count++] = VALUE(ogi_add_ints(run, "shape", numbers, waiting));
            parts[count++] = VALUE(size);
            waiting = 0;
        } else if (ogi_dim_is_number(dims[axis])) {
            numbers[waiting++] = dims[axis].number;
        } else if (may_leave_open) {
            numbers[waiting++] = -1;
            may_leave_open = false;
        } else {
            const char *text = ogi_dim_text(run->algebra, dims[axis]);
            ogi_refuse(run, 0, "no operand tells the size '%s'", text ? text : "?");
        }
    }
    if (waiting || !count)
        parts[count++] = VALUE(ogi_add_ints(run, "shape", numbers, waiting));
    if (count == 1)
        return parts[0].value;
    const int64_t first_axis = 0;
    parts[count] = (og_operand){.name = "axis", .ints = &first_axis};
    return ogi_build(run, "shape", "Concat", parts, count + 1);
}

const char *ogi_build_shape(const struct ogi_sizes *sizes, const ogi_dim *dims, int rank)
{
    return build_list(sizes, NULL, dims, rank, false);
}

const char *ogi_build_reshape(const struct ogi_sizes *sizes, const char *value, const ogi_dim *dims,
                              int rank)
{
    const struct ogi_fact *fact = ogi_built_fact(sizes->run, value);
    if (ogi_has_dims(fact, dims, rank))
        return value;
    ogi_dim target[OGI_MAX_RANK];
    int open = 0;
    int last_open = 0;
    for (int axis = 0; axis < rank; axis++) {
        target[axis] = dims[axis];
        if (ogi_dim_is_number(dims[axis]))
            continue;
        if (axis < fact->rank && ogi_dim_equal(dims[axis], fact->dims[axis])) {
            target[axis] = ogi_dim_of(0);
        } else {
            open++;
            last_open = axis;
        }
    }
    if (open == 1)
        target[last_open] = ogi_dim_of(-1);
    const char *shape = build_list(sizes, value, target, rank, true);
    return ogi_build(sizes->run, "reshape", "Reshape", ARGS(VALUE(value), VALUE(shape)));
}

const char *ogi_build_expand(const struct ogi_sizes *sizes, const char *value, const ogi_dim *dims,
                             int rank)
{
    const struct ogi_fact *fact = ogi_built_fact(sizes->run, value);
    ogi_dim target[OGI_MAX_RANK];
    bool is_needed = fact->rank < rank;
    for (int axis = 0; axis < rank; axis++) {
        bool fits = ogi_dim_equal(dims[axis], ogi_dim_from_end(fact, rank - axis));
        target[axis] = fits ? ogi_dim_of(1) : dims[axis];
        is_needed |= !fits;
    }
    if (!is_needed)
        return value;
    const char *shape = build_list(sizes, value, target, rank, false);
    return ogi_build(sizes->run, "expand", "Expand", ARGS(VALUE(value), VALUE(shape)));
}
