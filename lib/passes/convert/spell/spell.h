/* What the families of decompositions share. */
#ifndef OGI_PASSES_CONVERT_SPELL_SPELL_H
#define OGI_PASSES_CONVERT_SPELL_SPELL_H

#include "passes/convert/decompositions.h"

#define SPELLED .message = "spelled out"

extern const struct ogi_rule ogi_spell_activations[];

#endif
