/*
 * Bringing every node of a model to one version of a domain, and to the operators that are allowed.
 *
 * A node is first taken to the target as it is (step.h). Failing that it is folded, or replaced by
 * a rule at its own opset, and each node of the result is converted in turn. If one of those cannot
 * be, the replacement is undone and the next rule has its turn.
 */
#ifndef OGI_PASSES_CONVERT_CONVERSION_H
#define OGI_PASSES_CONVERT_CONVERSION_H

#include "passes/convert/operator_filter.h"
#include "rewrite/rule.h"

/* What became of a node that did not fit, or with no node, of a graph's opset. */
struct ogi_finding {
    og_node *node;
    og_misfit misfit;
    const char *report; /* what was done */
};

/* Set the first group, zero the rest, and release it whatever happens. */
struct ogi_conversion {
    struct ogi_run *run;
    const char *domain;
    int64_t target;                           /* 0: each graph keeps its own */
    const struct ogi_operator_filter *filter; /* may be NULL */
    /* Trust value_info, and take the types that stay unknown to fit. */
    bool believes_declarations;

    /* Nothing is reported until ogi_conclude_conversion(), so a conversion can be tried. */
    VECTOR(struct ogi_finding) findings;
    VECTOR(og_note) notes;
    size_t refusals;
    bool needs_inlining; /* a refusal is about a function */
    bool lacks_facts;    /* a refused node has an input of unknown type or rank */

    /* The rest is conversion.c's. */
    struct ogi_arena texts;
    struct ogi_map optional_attrs;
    VECTOR(struct ogi_compiled_rule) rules;
    size_t remedy_count;
    const char *obstacle;
    bool is_obstacle_firm;
    bool has_replaced, has_refused;
};

/* A refusal is no failure here, but leaves the model half converted: roll it back. */
og_status ogi_convert(struct ogi_conversion *conversion);
/* Give the caller the reports and notes, or fail with the refusals. */
og_status ogi_conclude_conversion(struct ogi_conversion *conversion);
void ogi_release_conversion(struct ogi_conversion *conversion);

/* A printable copy that lasts as long as the conversion. A failure ends the run, and gives "". */
const char *ogi_conversion_text(struct ogi_conversion *conversion, const char *format, ...)
    OGI_PRINTF(2, 3);

/* Convert one node, which is written for version `from`, and record what became of it. */
og_status ogi_convert_node(struct ogi_conversion *conversion, og_node *node, int64_t from);
static inline bool ogi_is_vague(const struct ogi_fact *fact)
{
    return !fact->kind || (fact->kind == OG_TYPE_TENSOR && (!fact->dtype || fact->rank < 0));
}

/* The help for a refused node, whose operator may not be known. It sets `lacks_facts`. */
const char *ogi_advise(struct ogi_conversion *conversion, const og_node *node, const char *cause,
                       int64_t needed_opset, bool is_known);
/* Put a version in force for a graph and all that share its function. */
og_status ogi_use_opset(const struct ogi_conversion *conversion, og_graph *graph, int64_t opset);

/* Rules that rewrite a node without what an older version lacks. */
extern const struct ogi_rule ogi_remedies[], ogi_resampling_rules[], ogi_dilated_pool_rules[];
/* Rules for the operators that only the oldest opsets have. */
extern const struct ogi_rule ogi_legacy_rules[];

/* A whole rewrite: compute in a wider type what `target` does not take, if that is exact. */
og_status ogi_bridge_types(struct ogi_run *run, og_node *node, const og_schema *target);

/* Once a graph is at opset 10: keep runtimes from misjudging the sizes of its Slices. */
og_status ogi_guard_slices_10(struct ogi_conversion *conversion, og_graph *root);

/* For a pass, outside a rewrite: convert and report. The run's facts are those from before. */
og_status ogi_raise_opset(struct ogi_run *run, int64_t target);

/* For a job: all of og_model_convert() but the IR version that is asked for. */
og_status ogi_convert_domain(struct ogi_run *run, const char *domain,
                             const og_convert_options *target);

#endif
