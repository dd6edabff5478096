/* What the files of the pass "quantize" share. */
#ifndef OGI_PASSES_PRECISION_QUANTIZE_H
#define OGI_PASSES_PRECISION_QUANTIZE_H

#include "passes/precision/keep_lists.h"

struct ogi_quantize_settings {
    unsigned bits;
    int64_t block; /* 0: by channel */
    bool is_symmetric;
    bool writes_nbits;
    const char *const *op_types;
    size_t op_type_count;
    struct ogi_keep_lists keep;
};

/* A node that multiplies by a weight or looks up its rows. The axes are of the weight as stored. */
struct ogi_weight_use {
    og_node *node;
    size_t input;
    size_t summed_axis, channel_axis;
};

/* Set the first two and zero the rest. Free `uses`. */
struct ogi_weight {
    struct ogi_value *value;
    og_tensor *tensor;
    VECTOR(struct ogi_weight_use) uses;
    char obstacle[OGI_MESSAGE_SIZE]; /* why it is left alone, or "" */
};

/* The operators whose weights can be quantized. The list ends with NULL. */
extern const char *const ogi_quantized_op_types[];

/* Fill in the uses, through Identity, Transpose, Cast and subgraphs, or else the obstacle. */
og_status ogi_find_weight_uses(struct ogi_weight *weight,
                               const struct ogi_quantize_settings *settings);
/* Give it an obstacle, unless it has one. */
void ogi_obstruct(struct ogi_weight *weight, const char *format, ...) OGI_PRINTF(2, 3);

/* How a weight with uses is to be stored. */
struct ogi_quantized_form {
    int64_t dims[3]; /* the groups lie along the middle one */
    int64_t block;
    bool is_by_channel;
    uint64_t groups, bytes;
    int64_t opset; /* the first that can hold it */
};

struct ogi_quantized_form ogi_choose_form(const struct ogi_weight *weight,
                                          const struct ogi_quantize_settings *settings);
/* A whole rewrite, or an obstacle if the weight's numbers do not allow it. */
og_status ogi_quantize_weight(struct ogi_run *run, struct ogi_weight *weight,
                              const struct ogi_quantize_settings *settings, bool holds_grids);

#endif
