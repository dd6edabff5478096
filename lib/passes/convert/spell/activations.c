/* Activations, as their formulas. */
#include "passes/convert/spell/spell.h"

const struct ogi_rule ogi_spell_activations[] = {
    {"HardSwish(x:_)", "HardSigmoid[alpha=0.16666667, beta=0.5](@x) -> Mul(@x)", SPELLED},
    {"Mish(x:_)", "Softplus(@x) -> Tanh -> Mul(@x)", SPELLED},
    {"Gelu[approximate is 'none'](x:_)",
     "Mul(@x, 0.7071067811865476) -> Erf -> Add(1.0) -> Mul(Mul(@x, 0.5))", SPELLED},
    {0},
};
