/* What the files that make a plan share: half_plan.c walks, and the others plan one node each. */
#ifndef OGI_PASSES_PRECISION_PLANNER_H
#define OGI_PASSES_PRECISION_PLANNER_H

#include "passes/precision/half_plan.h"
#include "passes/precision/keep_lists.h"

struct ogi_half_planner {
    struct ogi_half_plan *plan;
    struct ogi_run *run;
    struct ogi_facts *facts;
    struct ogi_keep_lists keep;
    struct ogi_map functions; /* by the original and what is known of its inputs */
    int depth;
};

struct ogi_half_scope {
    og_graph *graph;
    const struct ogi_half_scope *outer;
    const struct ogi_map *outlooks; /* of the main graph or function */
    bool is_kept;                   /* with the node that owns it */
    struct ogi_map values;
    const struct ogi_map *settings; /* of a function's body: see ogi_setting_of() */
};

/* OG_UNDEFINED if it is unknown, or no tensor. */
static inline og_dtype ogi_tensor_dtype_of(struct ogi_facts *facts, og_graph *graph,
                                           const char *name)
{
    const struct ogi_fact *fact = ogi_facts_get(facts, graph, name);
    return fact->kind == OG_TYPE_TENSOR ? fact->dtype : OG_UNDEFINED;
}

/* NULL for an omitted or undefined one. */
struct ogi_planned_value *ogi_find_planned(const struct ogi_half_scope *scope, const char *name);
/* The values of the graph's inputs or outputs, and then NULL. They last as long as the plan. */
struct ogi_planned_value **ogi_planned_ends(struct ogi_half_planner *planner,
                                            const struct ogi_half_scope *scope, og_role role);
og_status ogi_plan_read(struct ogi_half_planner *planner, const struct ogi_half_scope *scope,
                        og_node *node, size_t port, enum ogi_precision precision);
/* Define the graph's initializers, and its inputs, of which the float32 ones get this precision. */
og_status ogi_plan_sources(struct ogi_half_planner *planner, struct ogi_half_scope *scope,
                           enum ogi_precision precision);
og_status ogi_plan_nodes(struct ogi_half_planner *planner, struct ogi_half_scope *scope);
/* Have a graph give an output, which may be NULL, in this precision. */
void ogi_plan_output(struct ogi_planned_value *value, enum ogi_precision precision);

/* What is known of the numbers that a call gives for a reference; NULL if it is none. */
const struct ogi_magnitude *ogi_setting_of(const struct ogi_half_scope *scope, const og_attr *attr);
og_status ogi_plan_call(struct ogi_half_planner *planner, struct ogi_half_scope *scope,
                        og_node *node);
og_status ogi_plan_operator(struct ogi_half_planner *planner, struct ogi_half_scope *scope,
                            og_node *node, bool is_kept);

#endif
