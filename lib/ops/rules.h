/* The shape rules and followers that the operator table lists, by the file that holds them. */
#ifndef OGI_OPS_RULES_H
#define OGI_OPS_RULES_H

#include "ops/rule.h"

typedef void ogi_shape_fn(struct ogi_inference *call);

/* shape_attention.c */
ogi_shape_fn ogi_infer_attention, ogi_infer_embedding, ogi_infer_flex_attention,
    ogi_infer_gated_position_bias, ogi_infer_gather_block_quantized,
    ogi_infer_group_query_attention, ogi_infer_linear_attention, ogi_infer_masked_attention,
    ogi_infer_multi_head_attention, ogi_infer_packed_attention,
    ogi_infer_packed_multi_head_attention, ogi_infer_paged_attention, ogi_infer_projected_attention,
    ogi_infer_quantized_attention, ogi_infer_quantized_embedding, ogi_infer_relative_position_bias,
    ogi_infer_split_gelu;

/* shape_control.c */
ogi_shape_fn ogi_infer_if, ogi_infer_loop, ogi_infer_scan, ogi_infer_sequence_map;

/* shape_elementwise.c */
ogi_shape_fn ogi_infer_broadcast, ogi_infer_cast, ogi_infer_cast_like, ogi_infer_comparison,
    ogi_infer_dequantize, ogi_infer_dropout, ogi_infer_dynamic_quantize, ogi_infer_identity,
    ogi_infer_power, ogi_infer_predicate, ogi_infer_quantize, ogi_infer_quantized_broadcast,
    ogi_infer_same, ogi_infer_same_with_dtype, ogi_infer_where;

/* shape_index.c */
ogi_shape_fn ogi_infer_compress, ogi_infer_gather, ogi_infer_gather_elements, ogi_infer_gather_nd,
    ogi_infer_non_max_suppression, ogi_infer_nonzero, ogi_infer_one_hot, ogi_infer_slice,
    ogi_infer_top_k, ogi_infer_unique;

/* shape_layout.c */
ogi_shape_fn ogi_infer_center_crop_pad, ogi_infer_concat, ogi_infer_depth_to_space,
    ogi_infer_expand, ogi_infer_flatten, ogi_infer_pack, ogi_infer_pad, ogi_infer_reshape,
    ogi_infer_space_to_depth, ogi_infer_split, ogi_infer_squeeze, ogi_infer_tile,
    ogi_infer_transpose, ogi_infer_unpack, ogi_infer_unsqueeze;

/* shape_learning.c */
ogi_shape_fn ogi_infer_cast_map, ogi_infer_category_mapper, ogi_infer_dict_vectorizer,
    ogi_infer_feature_extractor, ogi_infer_feature_vectorizer, ogi_infer_label_encoder,
    ogi_infer_linear_classifier, ogi_infer_one_hot_encoder, ogi_infer_optimizer,
    ogi_infer_regressor, ogi_infer_same_as_float, ogi_infer_svm_classifier,
    ogi_infer_tree_classifier, ogi_infer_tree_ensemble, ogi_infer_tree_regressor, ogi_infer_zip_map;

/* shape_matrix.c */
ogi_shape_fn ogi_infer_determinant, ogi_infer_einsum, ogi_infer_fused_matmul, ogi_infer_gemm,
    ogi_infer_grouped_matmul, ogi_infer_matmul, ogi_infer_matmul_integer,
    ogi_infer_matmul_integer_to_float, ogi_infer_packed_matmul, ogi_infer_quantized_gemm,
    ogi_infer_quantized_matmul, ogi_infer_quantized_recurrent, ogi_infer_recurrent;

/* shape_media.c */
ogi_shape_fn ogi_infer_dft, ogi_infer_image_decoder, ogi_infer_mel_weights, ogi_infer_stft,
    ogi_infer_string_normalizer, ogi_infer_string_split, ogi_infer_tf_idf, ogi_infer_window;

/* shape_reduce.c */
ogi_shape_fn ogi_infer_arg_reduce, ogi_infer_batch_normalization, ogi_infer_layer_normalization,
    ogi_infer_loss, ogi_infer_reduce, ogi_infer_rms_normalization,
    ogi_infer_skip_layer_normalization;

/* shape_runtime.c */
ogi_shape_fn ogi_infer_beam_search, ogi_infer_block_matmul, ogi_infer_distances,
    ogi_infer_greedy_search, ogi_infer_hash, ogi_infer_ordered_matmul, ogi_infer_packed_mlp,
    ogi_infer_packed_projections, ogi_infer_quantized_concat, ogi_infer_quantized_where,
    ogi_infer_remove_padding, ogi_infer_restore_padding, ogi_infer_same_twice,
    ogi_infer_time_warping, ogi_infer_tokenizer, ogi_infer_unfold;

/* shape_sequence.c */
ogi_shape_fn ogi_infer_concat_from_sequence, ogi_infer_optional, ogi_infer_optional_get,
    ogi_infer_optional_has, ogi_infer_sequence_at, ogi_infer_sequence_construct,
    ogi_infer_sequence_empty, ogi_infer_sequence_erase, ogi_infer_sequence_insert,
    ogi_infer_split_to_sequence;

/* shape_source.c */
ogi_shape_fn ogi_infer_constant, ogi_infer_constant_of_shape, ogi_infer_count,
    ogi_infer_dequantize_packed, ogi_infer_multinomial, ogi_infer_random, ogi_infer_range,
    ogi_infer_shape;

/* shape_window.c */
ogi_shape_fn ogi_infer_affine_grid, ogi_infer_causal_conv, ogi_infer_col2im, ogi_infer_conv,
    ogi_infer_conv_integer, ogi_infer_conv_transpose, ogi_infer_global_pool, ogi_infer_grid_sample,
    ogi_infer_nhwc_conv, ogi_infer_nhwc_fused_conv, ogi_infer_nhwc_pool, ogi_infer_pool,
    ogi_infer_quantized_conv, ogi_infer_resize, ogi_infer_roi_align, ogi_infer_roi_pool,
    ogi_infer_unpool;

/* follow_arithmetic.c */
ogi_shape_fn ogi_follow_absolute, ogi_follow_add, ogi_follow_and, ogi_follow_cast,
    ogi_follow_ceiling, ogi_follow_clip, ogi_follow_divide, ogi_follow_equal, ogi_follow_floor,
    ogi_follow_greater, ogi_follow_greater_or_equal, ogi_follow_less, ogi_follow_less_or_equal,
    ogi_follow_maximum, ogi_follow_minimum, ogi_follow_multiply, ogi_follow_negate, ogi_follow_not,
    ogi_follow_or, ogi_follow_reduce_maximum, ogi_follow_reduce_minimum, ogi_follow_reduce_product,
    ogi_follow_reduce_sum, ogi_follow_relu, ogi_follow_remainder, ogi_follow_subtract,
    ogi_follow_where, ogi_follow_xor;

/* follow_move.c */
ogi_shape_fn ogi_follow_concat, ogi_follow_constant, ogi_follow_constant_of_shape,
    ogi_follow_gather, ogi_follow_range, ogi_follow_repeat, ogi_follow_same, ogi_follow_scatter,
    ogi_follow_sequence_length, ogi_follow_shape, ogi_follow_size, ogi_follow_slice,
    ogi_follow_split, ogi_follow_transpose;

#endif
