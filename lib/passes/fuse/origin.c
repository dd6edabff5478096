#include "passes/fuse/origin.h"

#include "ir/dtype.h"

#include <math.h>

enum {
    MOST_OPERATIONS = 8 /* in a row, that compute one number */
};

og_node *ogi_local_producer(og_graph *graph, const char *value)
{
    og_node *node = value ? og_graph_get_prev_node(graph, value) : NULL;
    return og_node_graph(node) == graph ? node : NULL;
}

bool ogi_keeps_elements(struct ogi_run *run, const og_node *node)
{
    if (!ogi_has_input(node, 0))
        return false;
    if (ogi_node_is_one_of(node, OP_TYPES("Cast", "CastLike"))) {
        og_dtype dtype = ogi_facts_input(run->facts, node, 0)->dtype;
        return dtype != OG_UNDEFINED && dtype == ogi_facts_output(run->facts, node, 0)->dtype;
    }
    return ogi_node_is_one_of(node,
                              OP_TYPES("Reshape", "Identity", "Squeeze", "Unsqueeze", "Flatten"));
}

const char *ogi_before_reshapes(struct ogi_run *run, og_graph *graph, const char *value)
{
    for (int hop = 0; hop < OGI_MOST_HOPS; hop++) {
        const og_node *node = ogi_local_producer(graph, value);
        if (!ogi_keeps_elements(run, node))
            break;
        value = og_node_input(node, 0);
    }
    return value;
}

static bool compute_number(struct ogi_run *run, og_graph *graph, const char *value, int depth,
                           double *number)
{
    const struct ogi_fact *fact = ogi_facts_get(run->facts, graph, value ? value : "");
    if (fact->rank < 0 || !ogi_dim_is(ogi_dims_product(run, fact->dims, fact->rank), 1))
        return false;
    const ogi_dim *elements = ogi_fact_elements(run->facts, fact, NULL);
    if (elements && ogi_dim_real(elements[0], number))
        return true;
    const og_node *node = og_graph_get_prev_node(graph, value);
    bool is_binary = ogi_node_is_one_of(node, OP_TYPES("Mul", "Div", "Pow"));
    bool is_unary = ogi_node_is_one_of(node, OP_TYPES("Sqrt", "Reciprocal", "Cast", "CastLike")) ||
                    ogi_keeps_elements(run, node);
    double other = 0;
    if (depth == MOST_OPERATIONS || !ogi_dtype_is_float(fact->dtype) || !(is_binary || is_unary) ||
        !compute_number(run, graph, og_node_input(node, 0), depth + 1, number) ||
        (is_binary && !compute_number(run, graph, og_node_input(node, 1), depth + 1, &other)))
        return false;
    *number = og_node_is(node, "Mul")          ? *number * other
              : og_node_is(node, "Div")        ? *number / other
              : og_node_is(node, "Pow")        ? pow(*number, other)
              : og_node_is(node, "Sqrt")       ? sqrt(*number)
              : og_node_is(node, "Reciprocal") ? 1 / *number
                                               : *number;
    return true;
}

bool ogi_known_number(struct ogi_run *run, og_graph *graph, const char *value, double *number)
{
    return value && ogi_dtype_is_float(ogi_facts_get(run->facts, graph, value)->dtype) &&
           compute_number(run, graph, value, 0, number);
}

const char *ogi_undo_scaling(struct ogi_run *run, const og_node *node, double *scale)
{
    if (og_node_is(node, "Neg") && ogi_has_input(node, 0)) {
        *scale = -*scale;
        return og_node_input(node, 0);
    }
    bool divides = og_node_is(node, "Div");
    for (size_t port = 2; port-- > divides && (divides || og_node_is(node, "Mul"));) {
        double number;
        if (ogi_known_number(run, og_node_graph(node), og_node_input(node, port), &number) &&
            isnormal(number) && ogi_has_input(node, 1 - port)) {
            *scale *= divides ? 1 / number : number;
            return og_node_input(node, 1 - port);
        }
    }
    return NULL;
}

ogi_dim ogi_dims_product(struct ogi_run *run, const ogi_dim *dims, int count)
{
    ogi_dim product = ogi_dim_of(1);
    for (int i = 0; i < count; i++)
        product = ogi_dim_multiply(run->algebra, product, dims[i]);
    return product;
}

bool ogi_divides_evenly(struct ogi_run *run, ogi_dim whole, ogi_dim part, ogi_dim *quotient)
{
    *quotient = ogi_dim_divide(run->algebra, whole, part);
    return ogi_dim_equal(ogi_dim_multiply(run->algebra, *quotient, part), whole);
}

bool ogi_has_dims(const struct ogi_fact *fact, const ogi_dim *dims, int rank)
{
    for (int axis = 0; fact->rank == rank && axis < rank; axis++)
        if (!ogi_dim_equal(fact->dims[axis], dims[axis]))
            return false;
    return fact->rank == rank;
}

ogi_dim ogi_dim_from_end(const struct ogi_fact *fact, int back)
{
    return fact->rank < 0       ? ogi_dim_unknown()
           : back <= fact->rank ? fact->dims[fact->rank - back]
                                : ogi_dim_of(1);
}

int64_t ogi_row_width(const struct ogi_fact *fact)
{
    ogi_dim width = ogi_dim_from_end(fact, 1);
    return ogi_dim_is_number(width) && width.number <= INT32_MAX ? width.number : 0;
}

/* The length of an output along an axis, or -1. */
static int64_t length_of(struct ogi_run *run, const og_node *node, size_t port, int64_t axis)
{
    const struct ogi_fact *fact = ogi_facts_output(run->facts, node, port);
    return axis < fact->rank && ogi_dim_is_number(fact->dims[axis]) ? fact->dims[axis].number : -1;
}

static bool read_bounds(struct ogi_run *run, const og_node *node, const char *output, int rank,
                        struct ogi_pick *pick)
{
    int64_t axis = og_node_get_int(node, "axis", 0);
    struct ogi_slice slice;
    if (og_node_is(node, "Slice")) {
        if (!ogi_get_slice(run, node, &slice) || slice.axes.count != 1)
            return false;
        axis = slice.axes.at[0];
        *pick = (struct ogi_pick){(int)axis, 0, slice.starts.at[0], slice.steps.at[0],
                                  length_of(run, node, 0, axis)};
        return true;
    }
    if (!ogi_normalize_axes(&axis, 1, rank))
        return false;
    *pick = (struct ogi_pick){(int)axis, 0, 0, 1, 1};
    if (og_node_is(node, "Gather")) {
        bool is_single = ogi_get_ints(run, node, NULL, 1, &slice.starts) && slice.starts.count == 1;
        pick->start = is_single ? slice.starts.at[0] : 0;
        return is_single;
    }
    for (size_t port = 0; port < og_node_output_count(node); port++) {
        pick->count = length_of(run, node, port, axis);
        if (pick->count < 0 || pick->count > INT32_MAX ||
            strcmp(og_node_output(node, port), output) == 0)
            break;
        pick->start += pick->count;
    }
    return true;
}

bool ogi_read_pick(struct ogi_run *run, const og_node *node, const char *output,
                   struct ogi_pick *pick)
{
    if (!ogi_node_is_one_of(node, OP_TYPES("Split", "Slice", "Gather")))
        return false;
    const struct ogi_fact *input = ogi_facts_input(run->facts, node, 0);
    if (input->rank < 1 || !read_bounds(run, node, output, input->rank, pick) ||
        !ogi_dim_is_number(input->dims[pick->axis]))
        return false;
    pick->size = input->dims[pick->axis].number;
    if (pick->start < 0)
        pick->start += pick->size;
    return pick->size <= INT32_MAX && pick->count >= 1 && pick->count <= pick->size &&
           pick->step >= 1 && pick->step <= pick->size && pick->start >= 0 &&
           pick->start < pick->size - (pick->count - 1) * pick->step;
}

static bool widen_rows(struct ogi_run *run, const og_node *node, struct ogi_columns *columns)
{
    struct ogi_pick pick;
    if (!ogi_read_pick(run, node, columns->value, &pick))
        return false;
    const struct ogi_fact *input = ogi_facts_input(run->facts, node, 0);
    ogi_dim inner = ogi_dims_product(run, input->dims + pick.axis + 1, input->rank - pick.axis - 1);
    if (!ogi_dim_is_number(inner) || inner.number > INT32_MAX || columns->width > INT32_MAX)
        return false;
    if (pick.count * inner.number == columns->width && (pick.step == 1 || inner.number == 1)) {
        columns->width = pick.size * inner.number;
        columns->start = pick.start * inner.number + columns->start * pick.step;
        columns->step *= pick.step;
    } else if (pick.count == 1 && inner.number == 1) {
        columns->width *= pick.size;
        columns->start = columns->start * pick.size + pick.start;
        columns->step *= pick.size;
    } else {
        return false;
    }
    return true;
}

bool ogi_columns_step(struct ogi_run *run, og_graph *graph, struct ogi_columns *columns)
{
    const og_node *node = ogi_local_producer(graph, columns->value);
    const char *before = ogi_undo_scaling(run, node, &columns->scale);
    if (!before && !ogi_keeps_elements(run, node) && !widen_rows(run, node, columns))
        return false;
    columns->value = before ? before : og_node_input(node, 0);
    return true;
}
