/* What operators demand of a node beyond their schema. Only an audit asks. */
#ifndef OGI_OPS_DEMAND_H
#define OGI_OPS_DEMAND_H

#include "ops/audit.h"
#include "ops/rule.h"

/* The sizes that the capital letters of a shape stand for; unknown until one is met. */
struct ogi_letters {
    ogi_dim sizes['Z' - 'A' + 1];
};

#define OGI_LETTER(letters, letter) ((letters)->sizes[(letter) - 'A'])

/*
 * Object to each input that provably lacks its shape.
 *
 * `shapes` has one for each input, separated by commas; an empty one demands nothing. A shape lists
 * alternatives, separated by `|`. Each is `.` for a scalar, `!` for one element of any rank, or has
 * a character for each axis: a digit, a capital letter, `_` for any size, or once `*` for any axes.
 */
void ogi_demand_shapes(struct ogi_inference *call, const char *shapes, struct ogi_letters *letters);
/* The same for one input, and a shape in which only the numbers count. */
void ogi_demand_dims(struct ogi_inference *call, size_t input, const struct ogi_shape *shape);
/* The input must broadcast to the fact's shape, without enlarging it. */
void ogi_demand_broadcast(struct ogi_inference *call, size_t input, const struct ogi_fact *target);
/* "input 2 ('bias') is float[5], but must " and then the rest. */
void ogi_refuse_input(struct ogi_inference *call, size_t input, const char *format, ...)
    OGI_PRINTF(3, 4);

/* The node must have one of these attributes, which spaces separate, and no more. Get it. */
const og_attr *ogi_demand_one_of(struct ogi_inference *call, const char *names);
/* The attribute, if the node has it, must be a list of that length. */
void ogi_demand_length(struct ogi_inference *call, const char *name, int64_t length);

/* For the audit, after the node's rule. */
void ogi_demand_attribute_values(struct ogi_inference *call, const og_schema *schema);
/* The part of that which needs no inference: whether it is one of the words, or within bounds. */
bool ogi_attribute_may_hold(const og_schema *schema, const char *name, const og_attr *attr,
                            char complaint[OGI_MESSAGE_SIZE]);
void ogi_demand_operands(struct ogi_inference *call, const og_schema *schema);

/* The demands that a shape cannot spell, by their file. Each may give letters their sizes. */
typedef void ogi_demand_fn(struct ogi_inference *call, struct ogi_letters *letters);

/* demand_layers.c */
ogi_demand_fn ogi_demand_attention, ogi_demand_batch_normalization, ogi_demand_causal_conv,
    ogi_demand_col2im, ogi_demand_conv_transpose, ogi_demand_deform_conv, ogi_demand_flex_attention,
    ogi_demand_gemm, ogi_demand_grid_sample, ogi_demand_group_normalization,
    ogi_demand_grouped_matmul, ogi_demand_layer_normalization, ogi_demand_linear_attention,
    ogi_demand_loss, ogi_demand_packed_matmul, ogi_demand_prelu, ogi_demand_quantization,
    ogi_demand_quantized_gemm, ogi_demand_recurrent, ogi_demand_rotary_embedding, ogi_demand_unpool,
    ogi_demand_window;

/* demand_learning.c */
ogi_demand_fn ogi_demand_label_encoder, ogi_demand_linear_model, ogi_demand_optimizer,
    ogi_demand_scaler, ogi_demand_tree_nodes;

/* demand_tensors.c */
ogi_demand_fn ogi_demand_axis, ogi_demand_bit_cast, ogi_demand_constant,
    ogi_demand_constant_of_shape, ogi_demand_depth_to_space, ogi_demand_einsum, ogi_demand_flatten,
    ogi_demand_gather, ogi_demand_gather_elements, ogi_demand_optional, ogi_demand_packing,
    ogi_demand_pad, ogi_demand_reshape, ogi_demand_resize, ogi_demand_reverse_sequence,
    ogi_demand_same_shapes, ogi_demand_scatter_elements, ogi_demand_scatter_nd,
    ogi_demand_sequence_insert, ogi_demand_slice, ogi_demand_space_to_depth, ogi_demand_split,
    ogi_demand_tensor_scatter, ogi_demand_top_k;

/* The size, if it is a number, must be a multiple of a positive `divisor`. */
void ogi_demand_multiple(struct ogi_inference *call, size_t input, int axis, int64_t divisor);

#endif
