/* Which nodes stay in float32 by their structure, and why. */
#ifndef OGI_PASSES_PRECISION_FRAGILE_H
#define OGI_PASSES_PRECISION_FRAGILE_H

#include "passes/precision/outlook.h"
#include "weights/float16.h"

enum ogi_hazard {
    OGI_NO_HAZARD,
    OGI_HAZARD_STATISTIC,
    OGI_HAZARD_SUM,
    OGI_HAZARD_EXPONENTIAL,
    OGI_HAZARD_PHASE,
    OGI_HAZARD_COUNT,
    OGI_HAZARD_CONSTANT,
    OGI_HAZARDS
};

/* Why the readers of a value must stay in float32 too, and for how long. */
enum ogi_scale {
    OGI_ORDINARY,
    OGI_WIDE,    /* it may overflow or vanish, until a division brings it back */
    OGI_INVERSE, /* one over such a value, until it is multiplied in */
    OGI_HUGE,    /* it comes from a constant that does not fit */
    OGI_COUNT,   /* whole numbers of any size */
    OGI_DERIVED  /* worked out from those and constants alone; data may meet it in half */
};

/* What is known of a float32 value. Zeroed, it is ordinary data. */
struct ogi_magnitude {
    uint8_t range;     /* enum ogi_scale */
    uint8_t hazard;    /* enum ogi_hazard: where that range comes from */
    uint16_t is_fixed; /* it does not depend on the model's data */
    /* Of a constant, also after it has been moved about: */
    struct ogi_extent extent;
    uint64_t count;
};

struct ogi_judge {
    const struct ogi_map *outlooks;
    struct ogi_facts *facts;
    og_dtype dtype; /* the narrow one */
};

struct ogi_verdict {
    enum ogi_hazard hazard; /* if any, the node stays in float32 */
    enum ogi_scale range;   /* of its outputs */
    const char *misfit;     /* the constant that does not fit, if this node reads it */
};

/* Reads all of the tensor, if that is float32. */
og_status ogi_measure_constant(struct ogi_magnitude *magnitude, const og_tensor *tensor,
                               size_t threads);
/* `inputs` has an entry for each input, NULL unless it is float32. */
struct ogi_verdict ogi_judge_node(const struct ogi_judge *judge, const og_node *node,
                                  const struct ogi_magnitude *const *inputs);
/* Whether any reader of such a constant might have to stay in float32. */
bool ogi_may_not_fit(struct ogi_extent extent, og_dtype dtype);
/* Whether converting it would do more than round: to its largest element, at least. */
bool ogi_is_clamped(struct ogi_extent extent, og_dtype dtype);
/* The hazard as a report words it. */
const char *ogi_hazard_text(enum ogi_hazard hazard);

#endif
