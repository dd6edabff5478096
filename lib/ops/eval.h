/*
 * Evaluators: the outputs of an operator whose inputs are all constant. One that cannot give
 * exactly what a runtime would fails with OG_ERROR_UNSUPPORTED.
 */
#ifndef OGI_OPS_EVAL_H
#define OGI_OPS_EVAL_H

#include "ops/facts.h"
#include "weights/array.h"

#include <onnxgraph/attr.h>
#include <onnxgraph/node.h>

struct ogi_evaluation {
    const og_node *node;
    /* There is at least one input and one output. An omitted input has no payload. */
    size_t input_count;
    const struct ogi_array *inputs;
    /* They come with the type and shape that inference gave, and without a payload. */
    size_t output_count;
    struct ogi_array *outputs;
};

/* An optional input, or NULL. */
static inline const struct ogi_array *ogi_eval_input(const struct ogi_evaluation *call,
                                                     size_t index)
{
    return index < call->input_count && call->inputs[index].payload ? &call->inputs[index] : NULL;
}

/* A list with an entry for at most each axis: the attribute `name` (may be NULL), else that input,
 * else an empty one. */
og_status ogi_eval_list(const struct ogi_evaluation *call, const char *name, size_t index,
                        int64_t values[OGI_MAX_RANK], size_t *count);
/* Make an axis of input 0 count from the front. */
og_status ogi_eval_axis(const struct ogi_evaluation *call, int64_t axis, size_t *result);
/* Give output 0 zeros in memory, of its inferred type and shape. */
og_status ogi_blank_output(struct ogi_evaluation *call, char **bytes);
/* The product of the dimensions from `first` up to `end`; 0 for an empty array. */
uint64_t ogi_array_span(const struct ogi_array *array, size_t first, size_t end);

typedef og_status ogi_evaluator(struct ogi_evaluation *call);

ogi_evaluator ogi_evaluate_cast, ogi_evaluate_clip, ogi_evaluate_elementwise, ogi_evaluate_variadic,
    ogi_evaluate_where;
ogi_evaluator ogi_evaluate_concat, ogi_evaluate_constant_of_shape, ogi_evaluate_expand,
    ogi_evaluate_identity, ogi_evaluate_pad, ogi_evaluate_range, ogi_evaluate_reshape,
    ogi_evaluate_slice, ogi_evaluate_split, ogi_evaluate_tile, ogi_evaluate_transpose;
ogi_evaluator ogi_evaluate_gather, ogi_evaluate_gather_elements, ogi_evaluate_gather_nd,
    ogi_evaluate_scatter_nd, ogi_evaluate_trilu;
ogi_evaluator ogi_evaluate_arg_extreme, ogi_evaluate_cumsum, ogi_evaluate_matmul,
    ogi_evaluate_reduce;

/* The first position and the number of positions that Slice takes from an axis of size `dim`.
 * False where runtimes disagree. `step` is not 0. */
bool ogi_resolve_slice(int64_t dim, int64_t start, int64_t end, int64_t step, int64_t *first,
                       int64_t *count);

#endif
