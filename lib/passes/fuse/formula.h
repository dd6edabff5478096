/* What the fusions of formulas share. Each of their patterns labels the formula's input `x`. */
#ifndef OGI_PASSES_FUSE_FORMULA_H
#define OGI_PASSES_FUSE_FORMULA_H

#include "rewrite/rule.h"

/* The number in a constant of one element, if broadcasting cannot give `x` more axes by it. */
bool ogi_formula_number(struct ogi_site *site, const char *value, double *number);
/* Decline if a constant of the match may give the result another shape than `x` has. */
bool ogi_formula_keeps_shape(struct ogi_site *site);
/* Whether a coefficient is the wanted one, as far as people write it and the type holds it. */
bool ogi_formula_is_near(const struct ogi_site *site, double coefficient, double wanted);

/* A polynomial in `x`, by rising power. */
struct ogi_cubic {
    double at[4];
};

/* False unless the value is such a polynomial, in whatever order it adds and multiplies. */
bool ogi_formula_cubic(struct ogi_site *site, const char *value, struct ogi_cubic *cubic);

#endif
