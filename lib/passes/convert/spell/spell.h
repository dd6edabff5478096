/*
 * What the families of decompositions share. All of it is for a rule's `rewrite`, and unchecked:
 * after a refusal nothing more is built. Values go by their labels, and a label may be given again.
 *
 * Write only what means the same in every opset from 9 on: Softmax over the last axis, Shape whole,
 * Where in place of the Min and Max of integers. Lowering then has nothing to bridge.
 */
#ifndef OGI_PASSES_CONVERT_SPELL_SPELL_H
#define OGI_PASSES_CONVERT_SPELL_SPELL_H

#include "ir/dtype.h"
#include "passes/convert/decompositions.h"

#include <math.h>

extern const struct ogi_rule ogi_spell_activations[];
extern const struct ogi_rule ogi_spell_arithmetic[];
extern const struct ogi_rule ogi_spell_attention[];
extern const struct ogi_rule ogi_spell_bits[];
extern const struct ogi_rule ogi_spell_einsum[];
extern const struct ogi_rule ogi_spell_fused_attention[];
extern const struct ogi_rule ogi_spell_gathers[];
extern const struct ogi_rule ogi_spell_indexing[];
extern const struct ogi_rule ogi_spell_layout[];
extern const struct ogi_rule ogi_spell_normalizations[];
extern const struct ogi_rule ogi_spell_products[];
extern const struct ogi_rule ogi_spell_quantization[];
extern const struct ogi_rule ogi_spell_quantized_operators[];
extern const struct ogi_rule ogi_spell_reductions[];
extern const struct ogi_rule ogi_spell_reshaping[];
extern const struct ogi_rule ogi_spell_roi_align[];
extern const struct ogi_rule ogi_spell_rotary[];
extern const struct ogi_rule ogi_spell_sampling[];
extern const struct ogi_rule ogi_spell_scatters[];
extern const struct ogi_rule ogi_spell_signals[];

#define SPELLED .message = "spelled out"

/* These act on the `site` in scope. */
#define BUILD(text) ((void)ogi_site_build(site, text))
#define BIND_INT(label, number) ogi_site_bind(site, label, INTEGER(NULL, number))
#define BIND_REAL(label, number) ogi_site_bind(site, label, REAL(NULL, number))
#define BIND_INTS(label, list, count) ogi_site_bind(site, label, INTS(NULL, list, (size_t)(count)))
#define BIND_LIST(label, ...)                          \
    BIND_INTS(label, ((const int64_t[]){__VA_ARGS__}), \
              sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t))
/* Label the node's inputs, in order, and the node itself "n". */
#define LABEL_INPUTS(...) ogi_spell_label_inputs(site, OP_TYPES(__VA_ARGS__))
#define REFUSE(...) ogi_refuse(site->run, 0, __VA_ARGS__)

/* Labels */

void ogi_spell_label_input(struct ogi_site *site, const char *label, size_t index);
void ogi_spell_label_inputs(struct ogi_site *site, const char *const *labels);
/* Whether the label stands for anything. */
bool ogi_spell_has(const struct ogi_site *site, const char *label);
/* Build the text if it does. */
void ogi_spell_with(struct ogi_site *site, const char *label, const char *text);
/* Let `label` stand for what `other` does, which may be nothing, as NULL is. */
void ogi_spell_let(struct ogi_site *site, const char *label, const char *other);
/* Bind the list first, first + 1, and so on up to `end`, which is left out. */
void ogi_spell_bind_span(struct ogi_site *site, const char *label, int64_t first, int64_t end);

/* The node */

int64_t ogi_spell_int(const struct ogi_site *site, const char *attribute, int64_t fallback);
bool ogi_spell_text_is(const struct ogi_site *site, const char *attribute, const char *fallback,
                       const char *text);
/* Item `index` of a list of integers. */
int64_t ogi_spell_item(const struct ogi_site *site, const char *attribute, size_t index,
                       int64_t fallback);
/* Whether anything needs that output. */
bool ogi_spell_wants(const struct ogi_site *site, size_t output);

/* What must be known. Each refuses, and gives -1, false or OG_UNDEFINED. */

int ogi_spell_rank(struct ogi_site *site, const char *label);
/* The axis, counted from the front. */
int ogi_spell_axis(struct ogi_site *site, const char *label, int64_t axis);
int64_t ogi_spell_fixed_size(struct ogi_site *site, const char *label, int64_t axis);
og_dtype ogi_spell_dtype(struct ogi_site *site, const char *label);
bool ogi_spell_constant(struct ogi_site *site, const char *label, struct ogi_ints *numbers);

/* Sizes. A negative axis counts from the back. */

ogi_dim ogi_spell_dim(const struct ogi_site *site, const char *label, int64_t axis);
/* The product of the sizes from axis `first` up to `end`, or -1 if it is no known number. */
int64_t ogi_spell_extent(const struct ogi_site *site, const char *label, int first, int end);
/* Label that size of a value as a list of one int64, which is a constant if it can be. */
void ogi_spell_size(struct ogi_site *site, const char *result, const char *label, int64_t axis);
/* Label the int64 list 0, 1, 2 and so on, as long as the list of one int64 `length` says. */
void ogi_spell_count(struct ogi_site *site, const char *result, const char *length);
/* The same, as long as that axis, and with `trailing` axes of size 1 after its own. */
void ogi_spell_positions(struct ogi_site *site, const char *result, const char *label, int64_t axis,
                         int trailing);
/* Add that many axes of size 1 to a list, if the label stands for one. */
void ogi_spell_stand_up(struct ogi_site *site, const char *label, int trailing);
void ogi_spell_move_axis(struct ogi_site *site, const char *label, int from, int to);

/* Types */

/* Label the value again, in that type, if the label stands for one. */
void ogi_spell_cast(struct ogi_site *site, const char *label, og_dtype dtype);
/* Make it float, unless it is double, and give the type that it had. */
og_dtype ogi_spell_widen(struct ogi_site *site, const char *label);
/* A check: whether "x" is known to be of a float type. */
bool ogi_spell_is_float(struct ogi_site *site);

/* Parts that several families use */

/* Label "y" as the Gelu of "x". */
void ogi_spell_gelu(struct ogi_site *site, bool with_tanh);
/* Label "y" as "x" normalized over its last axis, times "scale", plus any "bias". */
void ogi_spell_layer_norm(struct ogi_site *site, double epsilon, bool centers);
/* Label "offset" as where each tuple of "indices" leads in the axes of "x" that it indexes, if
 * those were one. Gives their number. */
int ogi_spell_tuple_offsets(struct ogi_site *site);
/* Label what three inputs of the node stand for: levels, scale and any zero point, per `axis`. */
void ogi_spell_dequantize_inputs(struct ogi_site *site, const char *result, size_t levels,
                                 size_t scale, size_t zero, int axis);

#endif
