/* What a node is given, whether its opset has that as an attribute or as an input. */
#ifndef OGI_REWRITE_OPERAND_H
#define OGI_REWRITE_OPERAND_H

#include "ops/facts.h"
#include "schema/traits.h"

static inline bool ogi_operand_is_list(const og_operand *operand)
{
    return operand->is_list || operand->count;
}

/* The number of its `ints`, `reals` or `texts`. */
static inline size_t ogi_operand_count(const og_operand *operand)
{
    return ogi_operand_is_list(operand) ? operand->count : 1;
}

static inline bool ogi_operand_is_numbers(const og_operand *operand)
{
    return operand->ints || operand->reals;
}

static inline bool ogi_operand_is_omitted(const og_operand *operand)
{
    return operand->value && !*operand->value;
}

static inline double ogi_operand_real(const og_operand *operand, size_t index)
{
    return operand->ints ? (double)operand->ints[index] : operand->reals[index];
}

/*
 * Turn an attribute, a tensor or a constant value into numbers or texts, which lie in `arena`.
 * Anything else stays as it is. `facts` may be NULL; with them, computed integers count too.
 */
og_status ogi_operand_spell_out(og_operand *operand, og_graph *graph, struct ogi_facts *facts,
                                struct ogi_arena *arena);

/* Whether two spelled-out operands agree. One item of `implied` may stand for any number of them.
 */
bool ogi_operand_equals(const og_operand *operand, const og_operand *implied);

/* The attribute or input that the node itself has under that name; false if it has neither. */
bool ogi_given_operand(const og_node *node, const char *name, og_operand *operand);

/* Facts that are inferred when they are first needed. A failure is kept, and nothing is known. */
const struct ogi_fact *ogi_fact_on_demand(struct ogi_facts **facts, og_graph *graph,
                                          const char *value, og_status *status);

/* The operand in effect: the given one, or else what the operator takes it to be. */
struct ogi_effect {
    og_operand operand;
    int64_t numbers[OGI_MAX_RANK]; /* may hold the operand's */
};

/* False if there is none, or it is not known. The last two are as for ogi_fact_on_demand(). */
bool ogi_operand_in_effect(const og_node *node, const char *name, struct ogi_effect *effect,
                           struct ogi_facts **facts, og_status *status);

#endif
