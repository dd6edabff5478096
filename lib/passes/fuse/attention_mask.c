/* Turning what a model does to its attention scores into one tensor that is added to them. */
#include "passes/fuse/attention.h"

#include <float.h>
#include <math.h>

enum {
    MOST_DEPTH = 10,
    MOST_SCANNED = 1 << 22 /* elements of a constant */
};

/* Adding a score to a number below this leaves it as it is, even in a double. */
static const double absorbing = -1e30;

double ogi_lowest_float(og_dtype dtype)
{
    return dtype == OG_FLOAT16    ? -0x1.ffcp15
           : dtype == OG_BFLOAT16 ? -0x1.fep127
           : dtype == OG_FLOAT    ? -FLT_MAX
                                  : -DBL_MAX;
}

static double next_to_lowest(og_dtype dtype)
{
    return dtype == OG_FLOAT16    ? -0x1.ff8p15
           : dtype == OG_BFLOAT16 ? -0x1.fcp127
           : dtype == OG_FLOAT    ? -0x1.fffffcp127
                                  : -0x1.ffffffffffffep1023;
}

/* The size of a run of the frame's axes in a value, which `wanted` then makes whole if need be. */
static ogi_dim merge_axes(struct ogi_run *run, const struct ogi_fact *frame, int first, int end,
                          ogi_dim *wanted)
{
    ogi_dim own = ogi_dims_product(run, wanted + first, end - first);
    if (ogi_dim_is(own, 1) || end - first == 1)
        return own;
    memcpy(wanted + first, frame->dims + first, (size_t)(end - first) * sizeof *wanted);
    return ogi_dims_product(run, wanted + first, end - first);
}

/* Whether the last two axes of a frame are queries and keys. It has as many elements as `dims`. */
static bool has_matrices(struct ogi_run *run, const struct ogi_fact *frame, const ogi_dim *dims)
{
    int lead = frame->rank - 2;
    return lead >= 0 && ogi_dim_equal(frame->dims[lead], dims[2]) &&
           (ogi_dim_equal(frame->dims[lead + 1], dims[3]) ||
            ogi_dim_equal(ogi_dims_product(run, frame->dims, lead),
                          ogi_dims_product(run, dims, 2)));
}

const char *ogi_build_for_heads(const struct ogi_sizes *sizes, const struct ogi_attention *block,
                                const struct ogi_score_step *step)
{
    struct ogi_run *run = sizes->run;
    const struct ogi_fact *fact = ogi_built_fact(run, step->value);
    const struct ogi_fact *frame = step->frame;
    if (block->is_direct)
        return step->value;
    ogi_dim dims[] = {block->dims[OGI_BATCH], block->dims[OGI_HEAD], block->dims[OGI_TOKEN],
                      block->key_count};
    int lead = frame->rank - 2;
    if (block->is_regrouped && !has_matrices(run, frame, dims))
        return ogi_build_reshape(
            sizes, ogi_build_expand(sizes, step->value, frame->dims, frame->rank), dims, 4);

    ogi_dim wanted[OGI_MAX_RANK];
    for (int axis = 0; axis < frame->rank; axis++)
        wanted[axis] = ogi_dim_from_end(fact, frame->rank - axis);
    int split = lead;
    while (split >= 0 &&
           !ogi_dim_equal(ogi_dims_product(run, frame->dims + split, lead - split), dims[1]))
        split--;
    if (ogi_dim_is(ogi_dims_product(run, wanted, lead), 1)) {
        if (fact->rank <= 4)
            return step->value;
        dims[0] = dims[1] = ogi_dim_of(1);
    } else if (split >= 0) {
        dims[0] = merge_axes(run, frame, 0, split, wanted);
        dims[1] = merge_axes(run, frame, split, lead, wanted);
    } else {
        memcpy(wanted, frame->dims, (size_t)lead * sizeof *wanted);
    }
    dims[2] = wanted[lead];
    dims[3] = wanted[lead + 1];
    return ogi_build_reshape(sizes, ogi_build_expand(sizes, step->value, wanted, frame->rank), dims,
                             4);
}

static const char *build_number(struct ogi_run *run, double number, og_dtype dtype)
{
    return ogi_build_constant(run, "number", &REAL(NULL, number), dtype);
}

static bool is_fill(const struct ogi_score_step *step)
{
    return step->action == OGI_KEEPS_WHERE || step->action == OGI_FILLS_WHERE;
}

/* A fill drops the scores, as adding does only with a number that absorbs them. */
static double fill_of(const struct ogi_attention *block, const struct ogi_score_step *step)
{
    bool may_deepen = block->step_count == 1 && step->number > absorbing;
    return may_deepen ? ogi_lowest_float(block->dtype) : step->number;
}

void ogi_note_mask_assumption(struct ogi_run *run, const struct ogi_attention *block)
{
    for (size_t i = 0; i < block->step_count; i++) {
        if (is_fill(&block->steps[i]) && fill_of(block, &block->steps[i]) > absorbing) {
            ogi_note(run, OG_NOTE_ASSUMPTION, og_node_label(block->softmax),
                     "the mask '%s' must leave each query some key", block->steps[i].value);
            return;
        }
    }
}

static const char *apply_step(const struct ogi_sizes *sizes, const struct ogi_attention *block,
                              const struct ogi_score_step *step, const char *bias)
{
    struct ogi_run *run = sizes->run;
    const char *value = step->value ? ogi_build_for_heads(sizes, block, step)
                                    : build_number(run, step->number, block->dtype);
    if (is_fill(step)) {
        const char *ports[] = {bias ? bias : build_number(run, 0, block->dtype),
                               build_number(run, fill_of(block, step), block->dtype)};
        bool fills = step->action == OGI_FILLS_WHERE;
        return ogi_build(run, "mask", "Where",
                         ARGS(VALUE(value), VALUE(ports[fills]), VALUE(ports[!fills])));
    }
    if (!bias)
        return step->action == OGI_ADDS ? value : ogi_build(run, "mask", "Neg", ARGS(VALUE(value)));
    const char *op_type = step->action == OGI_ADDS         ? "Add"
                          : step->action == OGI_SUBTRACTS  ? "Sub"
                          : step->action == OGI_MULTIPLIES ? "Mul"
                                                           : "Max";
    return ogi_build(run, "mask", op_type, ARGS(VALUE(bias), VALUE(value)));
}

const char *ogi_build_score_bias(const struct ogi_sizes *sizes, const struct ogi_attention *block)
{
    const char *bias = NULL;
    for (size_t i = 0; i < block->step_count && ogi_rewrite_is_sound(sizes->run); i++)
        bias = apply_step(sizes, block, &block->steps[i], bias);
    return bias;
}

static double bound_constant(struct ogi_run *run, const og_tensor *tensor)
{
    uint64_t count = og_tensor_count(tensor);
    if (count > MOST_SCANNED || og_tensor_is_sparse(tensor))
        return INFINITY;
    double bound = 0;
    double numbers[512];
    for (uint64_t first = 0; first < count; first += COUNT_OF(numbers)) {
        size_t length = count - first < COUNT_OF(numbers) ? count - first : COUNT_OF(numbers);
        ogi_rewrite_check(run, og_tensor_read_doubles(tensor, first, numbers, length));
        if (!ogi_rewrite_is_sound(run))
            break;
        for (size_t i = 0; i < length; i++)
            bound = isfinite(numbers[i]) && fabs(numbers[i]) > bound ? fabs(numbers[i]) : bound;
    }
    return bound;
}

/* How far from zero the finite elements of a value can be. */
static double bound_of(struct ogi_run *run, const char *value, int depth)
{
    const og_tensor *constant = value ? og_graph_get_constant(run->graph, value) : NULL;
    if (constant)
        return bound_constant(run, constant);
    const og_node *node = value ? og_graph_get_prev_node(run->graph, value) : NULL;
    if (depth == MOST_DEPTH || !node)
        return INFINITY;
    if (og_node_is(node, "ConstantOfShape")) {
        og_attr *attr = og_node_get_attr(node, "value");
        return attr ? bound_constant(run, og_attr_tensor(attr, 0)) : 0;
    }
    if (og_node_is(node, "Cast")) {
        og_dtype from = ogi_facts_input(run->facts, node, 0)->dtype;
        return from == OG_BOOL ? 1 : from == OG_INT32 || from == OG_INT64 ? 0x1p63 : INFINITY;
    }
    if (ogi_keeps_elements(run, node) ||
        ogi_node_is_one_of(node, OP_TYPES("Transpose", "Expand", "Tile", "Slice", "Gather", "Neg")))
        return bound_of(run, og_node_input(node, 0), depth + 1);
    bool chooses = og_node_is(node, "Where");
    if (!chooses && !ogi_node_is_one_of(node, OP_TYPES("Add", "Sub", "Mul")))
        return INFINITY;
    double a = bound_of(run, og_node_input(node, chooses), depth + 1);
    double b = isinf(a) ? a : bound_of(run, og_node_input(node, chooses + 1), depth + 1);
    return isinf(b) ? b : chooses ? fmax(a, b) : og_node_is(node, "Mul") ? a * b : a + b;
}

static bool is_number(struct ogi_run *run, const og_node *node, size_t port, double wanted)
{
    double number;
    return ogi_known_number(run, run->graph, og_node_input(node, port), &number) &&
           number == wanted;
}

/*
 * By the standard, a row that is all the lowest number gets equal weights, as it did in the model.
 * ONNX Runtime takes that number for -inf and gives zeros, but agrees on the next one.
 */
static const char *avoid_lowest(struct ogi_run *run, const char *bias, og_dtype dtype)
{
    double lowest = ogi_lowest_float(dtype);
    if (bound_of(run, bias, 0) < -lowest / 2)
        return bias;
    const char *next = build_number(run, next_to_lowest(dtype), dtype);
    const og_node *where = bias ? og_graph_get_prev_node(run->graph, bias) : NULL;
    for (size_t port = 1; port < 3 && og_node_is(where, "Where"); port++) {
        const char *ports[] = {og_node_input(where, 3 - port), next};
        if (is_number(run, where, port, lowest) && bound_of(run, ports[0], 0) < -lowest / 2)
            return ogi_build(run, "mask", "Where",
                             ARGS(VALUE(og_node_input(where, 0)), VALUE(ports[port == 1]),
                                  VALUE(ports[port == 2])));
    }
    const char *is_lowest = ogi_build(run, "is_lowest", "Equal",
                                      ARGS(VALUE(bias), VALUE(build_number(run, lowest, dtype))));
    return ogi_build(run, "mask", "Where", ARGS(VALUE(is_lowest), VALUE(next), VALUE(bias)));
}

/* The boolean mask that a bias of 0 and -inf spells, or NULL. */
static const char *as_boolean(struct ogi_run *run, const char *bias)
{
    const og_node *where = bias ? og_graph_get_prev_node(run->graph, bias) : NULL;
    if (!og_node_is(where, "Where") || ogi_facts_input(run->facts, where, 0)->rank < 0)
        return NULL;
    if (is_number(run, where, 1, 0) && is_number(run, where, 2, -INFINITY))
        return og_node_input(where, 0);
    if (is_number(run, where, 2, 0) && is_number(run, where, 1, -INFINITY))
        return ogi_build(run, "mask", "Not", ARGS(VALUE(og_node_input(where, 0))));
    return NULL;
}

/* The standard pads a short last axis, and ONNX Runtime broadcasts neither of the last two. */
const char *ogi_build_attention_mask(const struct ogi_sizes *sizes,
                                     const struct ogi_attention *block)
{
    const char *bias = ogi_build_score_bias(sizes, block);
    if (!bias)
        return NULL;
    const char *mask = as_boolean(sizes->run, bias);
    mask = mask ? mask : avoid_lowest(sizes->run, bias, block->dtype);
    return ogi_build_expand(sizes, mask,
                            (const ogi_dim[]){block->dims[OGI_TOKEN], block->key_count}, 2);
}
