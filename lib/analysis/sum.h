/* Sums of symbolic sizes. One dim holds a dozen terms; the total of a whole model needs more. */
#ifndef OGI_ANALYSIS_SUM_H
#define OGI_ANALYSIS_SUM_H

#include "ops/dim.h"

#include <onnxgraph/profile.h>

/* What sums share: the text of each product of symbols, and the texts of results. */
struct ogi_summer {
    struct ogi_algebra *algebra;
    struct ogi_arena *texts;
    struct ogi_map products; /* free it at the end */
};

struct ogi_summand {
    const char *product; /* equal products have the same address */
    int64_t coefficient;
};

/* Zero it to start, and free `terms.items` to end. */
struct ogi_sum {
    int64_t number;
    VECTOR(struct ogi_summand) terms;
    size_t unknown; /* how many additions it had to leave out */
};

/* Add a dim or, with a `sign` of -1, take one away that was added. */
og_status ogi_sum_add(struct ogi_summer *summer, struct ogi_sum *sum, ogi_dim dim, int sign);
og_status ogi_sum_assign(struct ogi_sum *sum, const struct ogi_sum *from);
/* Whether no coefficient of `a` exceeds that of `b`. */
bool ogi_sum_is_within(const struct ogi_sum *a, const struct ogi_sum *b);

/* The largest of `count` sums, at least one. The first says how much is unknown. */
og_status ogi_amount_of_sums(struct ogi_summer *summer, const struct ogi_sum *sums, size_t count,
                             og_amount *amount);
og_status ogi_amount_of_dim(struct ogi_summer *summer, ogi_dim dim, og_amount *amount);

#endif
