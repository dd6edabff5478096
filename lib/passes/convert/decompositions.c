#include "passes/convert/spell/spell.h"

const struct ogi_rule *const ogi_decompositions[] = {
    ogi_spell_activations,
    ogi_spell_arithmetic,
    ogi_spell_attention,
    ogi_spell_bits,
    ogi_spell_einsum,
    ogi_spell_fused_attention,
    ogi_spell_gathers,
    ogi_spell_indexing,
    ogi_spell_layout,
    ogi_spell_normalizations,
    ogi_spell_products,
    ogi_spell_quantization,
    ogi_spell_quantized_operators,
    ogi_spell_reductions,
    ogi_spell_roi_align,
    ogi_spell_rotary,
    ogi_spell_sampling,
    ogi_spell_scatters,
    ogi_spell_signals,
    NULL,
};
