/*
 * Exporters cut a projection into heads with any mix of Reshape, Transpose, Split and Gather. So
 * that part is not matched by its operators: we follow where each element came from.
 */
#include "passes/npu/attention.h"

enum {
    MOST_HOPS = 16
};

/* Element (batch, head, token, feature) is `scale` times this element of `value`, row-major. */
struct view {
    const char *value;
    int64_t first;
    int64_t strides[OGI_ATTENTION_AXES];
    double scale;
};

struct shape {
    int rank;
    int64_t dims[OGI_MAX_RANK];
    int64_t strides[OGI_MAX_RANK];
    int64_t count;
};

struct finder {
    struct ogi_run *run;
    og_graph *graph;
    struct ogi_attention *block;
};

static bool get_shape(const struct finder *finder, const char *value, struct shape *shape)
{
    const struct ogi_fact *fact =
        ogi_facts_get(finder->run->facts, finder->graph, value ? value : "");
    if (!ogi_fact_static_shape(fact, shape->dims) || fact->rank < 1)
        return false;
    shape->rank = fact->rank;
    shape->count = 1;
    for (int axis = fact->rank; axis-- > 0;) {
        shape->strides[axis] = shape->count;
        if (shape->dims[axis] < 1 || shape->dims[axis] > (INT64_C(1) << 48) / shape->count)
            return false;
        shape->count *= shape->dims[axis];
    }
    return true;
}

static og_node *producer_of(const struct finder *finder, const char *value)
{
    og_node *node = og_graph_get_prev_node(finder->graph, value);
    return og_node_graph(node) == finder->graph ? node : NULL;
}

/* Whether output 0 has the elements of input 0, in the same order. */
static bool keeps_elements(const struct finder *finder, const og_node *node)
{
    if (og_node_is(node, "Cast"))
        return ogi_facts_input(finder->run->facts, node, 0)->dtype ==
               og_node_get_int(node, "to", -1);
    return ogi_node_is_one_of(node,
                              OP_TYPES("Reshape", "Identity", "Squeeze", "Unsqueeze", "Flatten"));
}

static const char *before_reshapes(const struct finder *finder, const char *value)
{
    for (int hop = 0; hop < MOST_HOPS && keeps_elements(finder, producer_of(finder, value)); hop++)
        value = og_node_input(producer_of(finder, value), 0);
    return value;
}

/* If the node scales a value by one known number, step back to that value. */
static bool undo_scaling(const struct finder *finder, const og_node *node, struct view *view)
{
    bool divides = og_node_is(node, "Div");
    for (size_t port = divides; port < 2 && (divides || og_node_is(node, "Mul")); port++) {
        struct ogi_facts *facts = finder->run->facts;
        size_t count;
        const ogi_dim *elements =
            ogi_fact_elements(facts, ogi_facts_input(facts, node, port), &count);
        double number;
        if (elements && count == 1 && ogi_dim_real(elements[0], &number) && number != 0) {
            view->scale *= divides ? 1 / number : number;
            view->value = og_node_input(node, 1 - port);
            return true;
        }
    }
    return false;
}

/* Carry the view from a tensor to one in which a step along axis i is `strides[i]` elements. */
static bool restride(const struct finder *finder, struct view *view, const struct shape *from,
                     const int64_t *strides)
{
    struct view result = {.value = view->value, .scale = view->scale};
    for (int axis = 0; axis < from->rank; axis++) {
        int64_t size = from->dims[axis];
        int64_t furthest = view->first / from->strides[axis] % size;
        result.first += furthest * strides[axis];
        for (int i = 0; i < OGI_ATTENTION_AXES; i++) {
            int64_t step = view->strides[i] / from->strides[axis] % size;
            furthest += step * (finder->block->dims[i] - 1);
            result.strides[i] += step * strides[axis];
        }
        /* The view would spill from this axis into the next, and so has no strides afterwards. */
        if (furthest >= size)
            return false;
    }
    *view = result;
    return true;
}

static bool undo_transpose(const struct finder *finder, const og_node *node, struct view *view,
                           const struct shape *input, const struct shape *output)
{
    struct ogi_ints perm;
    int64_t strides[OGI_MAX_RANK];
    if (!ogi_get_perm(finder->run, node, &perm) || (int)perm.count != input->rank ||
        input->rank != output->rank)
        return false;
    for (int axis = 0; axis < input->rank; axis++)
        strides[axis] = input->strides[perm.at[axis]];
    return restride(finder, view, output, strides);
}

/* For Split, and for Gather with one index. */
static bool undo_picking(const struct finder *finder, const og_node *node, struct view *view,
                         const struct shape *input, const struct shape *output)
{
    int64_t axis = og_node_get_int(node, "axis", 0);
    if (!ogi_normalize_axes(&axis, 1, input->rank))
        return false;
    int64_t start = 0;
    struct shape part = *input;
    if (og_node_is(node, "Gather")) {
        struct ogi_ints index;
        if (!ogi_get_ints(finder->run, node, NULL, 1, &index) || index.count != 1)
            return false;
        start = index.at[0] < 0 ? index.at[0] + input->dims[axis] : index.at[0];
        part.dims[axis] = 1;
        for (int64_t i = 0; i < axis; i++)
            part.strides[i] /= input->dims[axis];
    } else {
        for (size_t port = 0; strcmp(og_node_output(node, port), view->value) != 0; port++) {
            if (!get_shape(finder, og_node_output(node, port), &part) || part.rank != input->rank)
                return false;
            start += part.dims[axis];
        }
        part = *output;
    }
    if (start < 0 || start >= input->dims[axis] || part.rank != input->rank ||
        !restride(finder, view, &part, input->strides))
        return false;
    view->first += start * input->strides[axis];
    return true;
}

static bool step_back(const struct finder *finder, struct view *view)
{
    const og_node *node = producer_of(finder, view->value);
    if (undo_scaling(finder, node, view))
        return true;
    struct shape input;
    struct shape output;
    if (!get_shape(finder, og_node_input(node, 0), &input) ||
        !get_shape(finder, view->value, &output))
        return false;
    bool picks = og_node_is(node, "Split") || og_node_is(node, "Gather");
    if (!(picks                           ? undo_picking(finder, node, view, &input, &output)
          : og_node_is(node, "Transpose") ? undo_transpose(finder, node, view, &input, &output)
                                          : keeps_elements(finder, node)))
        return false;
    view->value = og_node_input(node, 0);
    return true;
}

/* An axis of one element has no stride. */
static struct view view_of(const struct finder *finder, const char *value, int64_t batch,
                           int64_t head, int64_t token, int64_t feature)
{
    struct view view = {value, 0, {batch, head, token, feature}, 1};
    for (int i = 0; i < OGI_ATTENTION_AXES; i++)
        if (finder->block->dims[i] == 1)
            view.strides[i] = 0;
    return view;
}

/* Rows of `width` elements, one for each token, in which the heads stand side by side. */
static struct view view_of_rows(const struct finder *finder, const char *value, int64_t width)
{
    const int64_t *dims = finder->block->dims;
    return view_of(finder, value, dims[OGI_TOKEN] * width, dims[OGI_FEATURE], width, 1);
}

/* [batch, head, token, feature], or with the last two swapped. */
static struct view view_of_heads(const struct finder *finder, const char *value, bool is_swapped)
{
    const int64_t *dims = finder->block->dims;
    int64_t area = dims[OGI_TOKEN] * dims[OGI_FEATURE];
    return view_of(finder, value, dims[OGI_HEAD] * area, area, is_swapped ? 1 : dims[OGI_FEATURE],
                   is_swapped ? dims[OGI_TOKEN] : 1);
}

static void trace(const struct finder *finder, struct view *view)
{
    for (int hop = 0; hop < MOST_HOPS && step_back(finder, view);)
        hop++;
}

static bool same_strides(struct view a, struct view b)
{
    return memcmp(a.strides, b.strides, sizeof a.strides) == 0;
}

static bool find_projection(const struct finder *finder, const char *value,
                            struct ogi_projection *projection)
{
    const og_node *node = producer_of(finder, value);
    *projection = (struct ogi_projection){0};
    if (og_node_is(node, "Add")) {
        size_t port = og_node_constant(node, 1) ? 1 : 0;
        projection->bias = og_node_constant(node, port);
        node = ogi_producer(node, 1 - port, "MatMul");
        if (!projection->bias)
            return false;
    } else if (og_node_is(node, "Gemm")) {
        projection->bias = og_node_constant(node, 2);
        if (og_node_get_int(node, "transA", 0) || og_node_get_float(node, "alpha", 1) != 1 ||
            og_node_get_float(node, "beta", 1) != 1 || ogi_has_input(node, 2) != !!projection->bias)
            return false;
        projection->is_transposed = og_node_get_int(node, "transB", 0);
    } else if (!og_node_is(node, "MatMul")) {
        return false;
    }
    projection->input = og_node_input(node, 0);
    projection->weight = og_node_constant(node, 1);
    if (og_tensor_rank(projection->weight) != 2)
        return false;
    projection->depth = og_tensor_dims(projection->weight)[projection->is_transposed];
    projection->width = og_tensor_dims(projection->weight)[!projection->is_transposed];
    return !projection->bias || (og_tensor_rank(projection->bias) == 1 &&
                                 og_tensor_dims(projection->bias)[0] == projection->width);
}

/* Trace one of queries, keys and values to columns of a projection. */
static bool find_heads(const struct finder *finder, int which, const char *value)
{
    struct ogi_attention *block = finder->block;
    struct ogi_projection *projection = &block->heads[which];
    struct view view = view_of_heads(finder, value, which == 1);
    trace(finder, &view);
    struct shape shape;
    if (!find_projection(finder, view.value, projection) || !get_shape(finder, view.value, &shape))
        return false;
    projection->first = view.first;
    block->scale *= view.scale;
    /* The scale moves to after the product of queries and keys, which float16 might not hold. */
    bool may_scale = which < 2 && og_tensor_dtype(projection->weight) != OG_FLOAT16;
    return (may_scale || view.scale == 1) && shape.dims[shape.rank - 1] == projection->width &&
           shape.count / projection->width == block->dims[OGI_BATCH] * block->dims[OGI_TOKEN] &&
           same_strides(view, view_of_rows(finder, view.value, projection->width)) &&
           view.first + block->dims[OGI_HEAD] * block->dims[OGI_FEATURE] <= projection->width &&
           before_reshapes(finder, projection->input) ==
               before_reshapes(finder, block->heads[0].input) &&
           projection->depth == block->heads[0].depth;
}

static bool has_dims(const struct finder *finder, const char *value, int third, int fourth)
{
    const int64_t *dims = finder->block->dims;
    struct shape shape;
    return get_shape(finder, value, &shape) && shape.rank == 4 &&
           shape.dims[0] == dims[OGI_BATCH] && shape.dims[1] == dims[OGI_HEAD] &&
           shape.dims[2] == dims[third] && shape.dims[3] == dims[fourth];
}

static bool find_scores(const struct finder *finder, const char *value)
{
    struct view view = {.value = value, .scale = 1};
    for (int hop = 0;
         hop < MOST_HOPS && undo_scaling(finder, producer_of(finder, view.value), &view);)
        hop++;
    finder->block->scale = view.scale;
    const og_node *product = producer_of(finder, view.value);
    return og_node_is(product, "MatMul") &&
           has_dims(finder, og_node_input(product, 0), OGI_TOKEN, OGI_FEATURE) &&
           has_dims(finder, og_node_input(product, 1), OGI_FEATURE, OGI_TOKEN) &&
           find_heads(finder, 0, og_node_input(product, 0)) &&
           find_heads(finder, 1, og_node_input(product, 1));
}

static bool find_weights(const struct finder *finder, const char *value)
{
    const og_node *softmax = producer_of(finder, before_reshapes(finder, value));
    int64_t axis =
        og_node_get_int(softmax, "axis", ogi_node_opset(finder->block->end) < 13 ? 1 : -1);
    if (!og_node_is(softmax, "Softmax") || (axis != -1 && axis != 3) ||
        !has_dims(finder, value, OGI_TOKEN, OGI_TOKEN) ||
        !has_dims(finder, og_node_input(softmax, 0), OGI_TOKEN, OGI_TOKEN))
        return false;
    struct ogi_attention *block = finder->block;
    const og_node *masking = ogi_producer(softmax, 0, NULL);
    block->subtracts_mask = og_node_is(masking, "Sub");
    if (!block->subtracts_mask && !og_node_is(masking, "Add"))
        return find_scores(finder, og_node_input(softmax, 0));
    for (size_t port = 0; port < (block->subtracts_mask ? 1 : 2); port++) {
        block->mask = og_node_input(masking, 1 - port);
        if (block->mask && find_scores(finder, og_node_input(masking, port)))
            return true;
    }
    return false;
}

/* The MatMul of the attention weights and the values. Its shape is that of the block. */
static const og_node *find_context(const struct finder *finder, const char *value)
{
    const og_node *node = producer_of(finder, value);
    for (int hop = 0;
         hop < MOST_HOPS && (og_node_is(node, "Transpose") || keeps_elements(finder, node)); hop++)
        node = ogi_producer(node, 0, NULL);
    struct shape shape;
    if (!og_node_is(node, "MatMul") || !get_shape(finder, og_node_output(node, 0), &shape) ||
        shape.rank != OGI_ATTENTION_AXES)
        return NULL;
    memcpy(finder->block->dims, shape.dims, sizeof finder->block->dims);
    return node;
}

static bool find_block(const struct finder *finder, const char *projected)
{
    struct ogi_attention *block = finder->block;
    struct shape result;
    if (!find_projection(finder, before_reshapes(finder, projected), &block->output) ||
        !get_shape(finder, projected, &result) ||
        result.dims[result.rank - 1] != block->output.width)
        return false;
    const og_node *context = find_context(finder, block->output.input);
    if (!context || block->output.depth != block->dims[OGI_HEAD] * block->dims[OGI_FEATURE] ||
        result.count / block->output.width != block->dims[OGI_BATCH] * block->dims[OGI_TOKEN])
        return false;
    struct view view = view_of_rows(finder, block->output.input, block->output.depth);
    trace(finder, &view);
    return view.value == og_node_output(context, 0) &&
           same_strides(view, view_of_heads(finder, view.value, false)) &&
           has_dims(finder, og_node_input(context, 1), OGI_TOKEN, OGI_FEATURE) &&
           find_weights(finder, og_node_input(context, 0)) &&
           find_heads(finder, 2, og_node_input(context, 1));
}

bool ogi_find_attention(struct ogi_run *run, og_node *end, struct ogi_attention *block)
{
    const struct finder finder = {run, og_node_graph(end), block};
    if (!og_node_is(end, "Add") || ogi_node_opset(end) < 8 ||
        !ogi_fact_same_shape(ogi_facts_input(run->facts, end, 0),
                             ogi_facts_input(run->facts, end, 1)))
        return false;
    for (size_t port = 0; port < 2; port++) {
        *block = (struct ogi_attention){.end = end, .residual = og_node_input(end, 1 - port)};
        if (find_block(&finder, og_node_input(end, port)))
            return true;
    }
    return false;
}
