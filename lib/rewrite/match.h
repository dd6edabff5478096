/* What the parts of the matcher share. */
#ifndef OGI_REWRITE_MATCH_H
#define OGI_REWRITE_MATCH_H

#include "rewrite/operand.h"
#include "rewrite/pattern.h"

#include <onnxgraph/onnxgraph.h>

/* What a label stands for. A value is kept as a port, so that it follows later edits. */
struct ogi_binding {
    og_node *node; /* NULL in a part left out */
    size_t port;
    bool is_node;
    bool is_output;
};

struct og_match {
    og_node **nodes;
    const char *const *labels;
    struct ogi_binding *bindings;
    size_t node_count;
    size_t label_count;
};

/* The matches so far. Zero it to start. */
struct ogi_findings {
    VECTOR(og_node *) nodes;
    VECTOR(struct ogi_binding) bindings; /* one a label, match after match */
    VECTOR(size_t) node_counts;
};

/* The findings in one block, as og_graph_match() returns them. NULL with OG_ERROR_MEMORY. */
og_match **ogi_pack_matches(const struct ogi_findings *findings, const struct ogi_pattern *pattern);

/* A copy of one match, which shares its labels. NULL with OG_ERROR_MEMORY. */
const og_match *ogi_copy_match(struct ogi_arena *arena, const og_match *match);

/* OGI_NO_INDEX if the match has no such label. */
int ogi_match_find_label(const og_match *match, const char *label);

/* Tests of one node or value by itself. They answer false after a failure, which is kept here. */
struct ogi_probe {
    og_graph *graph;
    struct ogi_facts **facts; /* for ogi_fact_on_demand() */
    og_status status;
    uint64_t work; /* in rough steps, to tell which answers are worth keeping */
    /* Why the latest test answered false. */
    struct ogi_misfit {
        enum {
            OGI_MISFIT_PORTS,
            OGI_MISFIT_CONDITION,
            OGI_MISFIT_SHARED,
            OGI_MISFIT_VALUE
        } kind;
        const struct ogi_pattern_term *term;
        const struct ogi_condition *condition;
    } misfit;
};

/* Terms (match_terms.c). */

bool ogi_operator_fits(const struct ogi_operator_name *wanted, const og_node *node);
/* All but the operator. */
bool ogi_node_fits(struct ogi_probe *probe, const struct ogi_search_plan *plan, int vertex,
                   const og_node *node);
bool ogi_value_fits(struct ogi_probe *probe, const struct ogi_search_plan *plan, int vertex,
                    const char *value);
/* Whether the step may use any port of the node, and not only the one that it names. */
bool ogi_takes_any_port(const struct ogi_search_plan *plan, const struct ogi_step *step,
                        const og_node *node);

/* Conditions (match_conditions.c). `node` is NULL for one on a value; else `value` is its output.
 */
bool ogi_condition_holds(struct ogi_probe *probe, const struct ogi_condition *condition,
                         const og_node *node, const char *value);
/* The number that a property other than an attribute has; false if that is not known. */
bool ogi_measure_property(struct ogi_probe *probe, const struct ogi_property *property,
                          const og_node *node, const char *value, int64_t *number);

/* Literals (match_literals.c). `comparison` is never a negation. */

bool ogi_integer_fits(int64_t integer, enum ogi_comparison comparison,
                      const struct ogi_scalar *wanted);
bool ogi_tensor_fits(struct ogi_probe *probe, const og_tensor *tensor,
                     enum ogi_comparison comparison, const struct ogi_literal *literal);
/* A NULL attribute fits `none`. */
bool ogi_attribute_fits(struct ogi_probe *probe, const og_attr *attr,
                        enum ogi_comparison comparison, const struct ogi_literal *literal);
/* For numbers or texts. One that is no list stands for as many as the literal has. */
bool ogi_operand_fits(const og_operand *operand, const struct ogi_literal *literal);

/* Searching one node at a time, with any number of patterns (match.c). */

struct ogi_search;
/* Whether to take a match, which lasts only for the call. After false the search goes on. */
typedef bool ogi_accept_fn(void *context, const og_match *match);

/* `facts` is as for ogi_fact_on_demand(), and must outlive it. NULL with OG_ERROR_MEMORY. */
struct ogi_search *ogi_search_new(struct ogi_facts **facts);
void ogi_search_free(struct ogi_search *search);
/* It keeps answers that took long. Call this once the model or the facts have changed. */
void ogi_search_forget(struct ogi_search *search);
/*
 * Give the first match that ends at the node and that `accept`, which may be NULL, takes; or NULL.
 * It lasts until the next search.
 */
og_status ogi_search_at(struct ogi_search *search, const struct ogi_pattern *pattern,
                        const og_node *node, ogi_accept_fn *accept, void *context,
                        const og_match **match);

/*
 * Say why the pattern does not end at this node, if about a quarter of its nodes at most, or with
 * `is_generous` half of them, are absent or not as it wants them; else give "" (match_explain.c).
 */
og_status ogi_explain_mismatch(struct ogi_probe *probe, const struct ogi_pattern *pattern,
                               const og_node *node, bool is_generous,
                               char reason[OGI_MESSAGE_SIZE]);

#endif
