/*
 * The steps of attention, for the standard's operator and for ONNX Runtime's. They act on "q", "k"
 * and "v", which are [batch, heads, length, size] once they are split.
 */
#ifndef OGI_PASSES_CONVERT_SPELL_ATTENTION_H
#define OGI_PASSES_CONVERT_SPELL_ATTENTION_H

#include "passes/convert/spell/spell.h"

/* From [batch, length, heads * size] to [batch, length, heads, size]. */
void ogi_spell_unfold_heads(struct ogi_site *site, const char *label, int64_t heads);
/* The same, and then the heads go in front of the length. */
void ogi_spell_split_heads(struct ogi_site *site, const char *label, int64_t heads);
/* Undo these on "y". */
void ogi_spell_fold_heads(struct ogi_site *site);
void ogi_spell_merge_heads(struct ogi_site *site);
/* Repeat each head of a value until it has as many as `like`. Both have them along `axis`. */
void ogi_spell_repeat_heads(struct ogi_site *site, const char *label, const char *like, int axis);

/* Put any "past_k" and "past_v" in front. Label "present_k", "present_v" and the past's "offset".
 */
void ogi_spell_append_to_past(struct ogi_site *site);
/* Label "row" and "column" as the positions of the queries, from any "offset" on, and of the keys.
 */
void ogi_spell_number_tokens(struct ogi_site *site);
/* Label "hidden" as where it was true already, or the text is. */
void ogi_spell_hide(struct ogi_site *site, const char *text);
/* Lengthen the last axis of "bias" to the number of keys, with "masked". */
void ogi_spell_lengthen_bias(struct ogi_site *site);

/* Label "products" as the scaled scores, "capped" as those after the softcap, and "scores" too. */
void ogi_spell_score(struct ogi_site *site);
/* Add any "bias" to "scores", with "masked" wherever any "hidden" is true. */
void ogi_spell_mask(struct ogi_site *site);
/* Label "y" as "weights" times "v". */
void ogi_spell_weigh(struct ogi_site *site);

/*
 * Rotate the first 2 * `half` items of the last axis of a value of four axes by "cos" and "sin",
 * which are [batch, length, half].
 */
void ogi_spell_rotate(struct ogi_site *site, const char *label, int head_axis, int64_t half,
                      bool is_interleaved);

#endif
