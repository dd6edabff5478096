#include "passes/convert/spell/spell.h"

const struct ogi_rule *const ogi_decompositions[] = {
    ogi_spell_activations,
    NULL,
};
