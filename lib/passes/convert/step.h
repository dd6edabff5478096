/*
 * Taking one node from one version of its operator to another, in place.
 *
 * The schemas say what moved between attributes and inputs, what came and went, and which default
 * changed, and step.c follows them. steps_up.c and steps_down.c add what only the prose says.
 */
#ifndef OGI_PASSES_CONVERT_STEP_H
#define OGI_PASSES_CONVERT_STEP_H

#include "rewrite/pass.h"

/* In an open rewrite, with `to` in force. What cannot be done is refused with ogi_refuse(). */
struct ogi_opset_step {
    struct ogi_run *run;
    og_node *node;
    int64_t from, to;
    /* The function attributes that some call may leave out, by the address of their handle. */
    const struct ogi_map *optional_attrs;
    bool changed;
    /* The result is right only if this holds. Static text. */
    const char *assumption;

    /* The rest is step.c's. */
    const og_schema *old;
    VECTOR(og_operand) operands;
};

void ogi_take_step(struct ogi_opset_step *step);

/* What an operator needs when a node passes `version`, the first with the newer behaviour. */
struct ogi_change {
    const char *op_type; /* as the node has it at the start; it may end in `*` */
    int version;
    void (*apply)(struct ogi_opset_step *step);
};

/* An operator's changes stand in the order in which a node meets them. Each list ends with {0}. */
extern const struct ogi_change ogi_changes_up[], ogi_changes_down[];

/* For a change. Operands go by the names of the node's old version. */

/* The operand in effect, as numbers or texts if it is known; an omitted value if there is none. */
og_operand ogi_step_operand(struct ogi_opset_step *step, const char *name);
/* These refuse what the caller of a function sets. */
og_operand ogi_step_literal(struct ogi_opset_step *step, const char *name);
int64_t ogi_step_integer(struct ogi_opset_step *step, const char *name, int64_t fallback);
bool ogi_step_says(struct ogi_opset_step *step, const char *name, const char *text);
/* Have the node end up with this named operand, whose lists are copied. */
void ogi_step_set(struct ogi_opset_step *step, og_operand operand);
void ogi_step_drop(struct ogi_opset_step *step, const char *name);
void ogi_step_set_input(struct ogi_opset_step *step, size_t index, const char *value);
void ogi_step_rename(struct ogi_opset_step *step, const char *op_type);

static inline const struct ogi_fact *ogi_step_input(const struct ogi_opset_step *step, size_t index)
{
    return ogi_facts_input(step->run->facts, step->node, index);
}

/* Give an output another name, which is returned, and have new nodes go behind the node. */
const char *ogi_step_divert(struct ogi_opset_step *step, size_t port);
/* Let the node that was built to give `result` give the diverted output `name` instead. */
void ogi_step_rejoin(struct ogi_opset_step *step, const char *result, const char *name);

/* Of the axes from `axis` on, the only one that may be longer than 1; or else -1. */
int64_t ogi_only_long_axis(const struct ogi_fact *fact, int64_t axis);

#endif
