/* Deciding which part of a split each node goes to. */
#ifndef OGI_ANALYSIS_SPLIT_PLAN_H
#define OGI_ANALYSIS_SPLIT_PLAN_H

#include "analysis/ledger.h"

#include <onnxgraph/split.h>

/* A needed node that is not computed from constants alone. Those that are go wherever they serve.
 */
struct ogi_stage {
    const struct ogi_ledger_node *entry;
    size_t part;
    size_t place;     /* the index of the node beside which it runs */
    bool is_follower; /* it is best kept with what it reads */
    /* The stored values that it needs: a range of the plan's `weights`. */
    size_t first_weight, weight_end;
};

/* Zero it to start. */
struct ogi_split_plan {
    struct ogi_ledger ledger;
    size_t part_count;
    VECTOR(struct ogi_stage) stages; /* in an order in which they can run */
    VECTOR(const struct ogi_ledger_value *) weights;
    size_t *stage_of; /* by node: its index in `stages`, or SIZE_MAX */
};

/* Free the plan even after a failure. */
og_status ogi_split_plan_fill(struct ogi_split_plan *plan, og_model *model,
                              const og_split_options *options);
void ogi_split_plan_free(struct ogi_split_plan *plan);

/* The stage that computes the value; NULL for an input or a constant. */
static inline struct ogi_stage *ogi_stage_giving(const struct ogi_split_plan *plan,
                                                 const struct ogi_ledger_value *value)
{
    size_t index = value && value->producer ? plan->stage_of[value->producer->index] : SIZE_MAX;
    return index == SIZE_MAX ? NULL : &plan->stages.items[index];
}

/* Give the stages their parts: `part_count` runs of about equal cost, between which little crosses.
 */
og_status ogi_balance_stages(struct ogi_split_plan *plan, og_balance balance);

#endif
