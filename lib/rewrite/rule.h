/*
 * Writing a rule: a pattern, perhaps a check, and a replacement, in the language of
 * docs/patterns.md. A pass lists its rules, and the first that fits a node is applied.
 *
 *     static bool is_float(struct ogi_site *site)
 *     {
 *         return ogi_dtype_is_float(ogi_site_fact(site, "x")->dtype) ||
 *                ogi_site_decline(site, "its input is not known to be a float");
 *     }
 *
 *     static const struct ogi_rule rules[] = {
 *         {"Mul(x:_, Sigmoid!(@x))", "Swish(@x)", "became Swish", .check = is_float},
 *         {0},
 *     };
 *
 * A rule whose result the opset cannot hold is declined, with the opset that it needs.
 */
#ifndef OGI_REWRITE_RULE_H
#define OGI_REWRITE_RULE_H

#include "rewrite/match.h"
#include "rewrite/pass.h"

/* One match of a rule. What the calls below give lasts until the runner's next node. */
struct ogi_site {
    struct ogi_run *run;
    const og_match *match;
    og_node *node; /* the match's last, which is replaced */
    void *state;   /* the rule's own, from its check to its rewrite; see ogi_site_allocate() */

    /* The rest is the runner's. */
    const char *message;
    struct ogi_site_label *labels;
    og_status status;
};

struct ogi_rule {
    const char *pattern;
    /* May be NULL if `rewrite` replaces the node. */
    const char *replacement;
    /* What the report says, after the node's name. */
    const char *message;
    /* It may not edit. After false, the search tries the pattern's other ways to fit. */
    bool (*check)(struct ogi_site *site);
    /* Runs in the rewrite, before the replacement is built. */
    void (*rewrite)(struct ogi_site *site);
};

/* Labels: those of the pattern, of adopted matches, of built texts, and bound ones. The latest
 * wins. */

/* NULL for a value's label, an unknown one, or one in a part left out. */
og_node *ogi_site_node(const struct ogi_site *site, const char *label);
/* NULL unless it stands for a value of the graph. */
const char *ogi_site_value(const struct ogi_site *site, const char *label);
/* Never NULL. */
const struct ogi_fact *ogi_site_fact(const struct ogi_site *site, const char *label);
/* An omitted value for an unknown label. */
og_operand ogi_site_operand(const struct ogi_site *site, const char *label);
/* Let `@label` stand for a value, numbers or texts, whose lists are copied. */
void ogi_site_bind(struct ogi_site *site, const char *label, og_operand operand);
/* The same without a copy, and for a node's output. */
void ogi_site_label(struct ogi_site *site, const char *label, og_operand operand, og_node *node);
/* Match a further pattern that ends at the producer of a value, and take on its labels. */
bool ogi_site_extend(struct ogi_site *site, const char *value, const char *pattern);

/* Zeroed memory; NULL after a failure, which the site keeps. */
void *ogi_site_allocate(struct ogi_site *site, size_t size);
/* Whether `status` is OG_OK. Any other ends the run. */
bool ogi_site_check(struct ogi_site *site, og_status status);
/* For a check: say why not. Gives false. */
bool ogi_site_decline(struct ogi_site *site, const char *format, ...) OGI_PRINTF(2, 3);

/* Have the report say this, in place of the rule's message. */
void ogi_site_report(struct ogi_site *site, const char *format, ...) OGI_PRINTF(2, 3);

/* For a rewrite, unchecked: build a replacement's text, and give its value. Its labels stay. */
const char *ogi_site_build(struct ogi_site *site, const char *text);
/* The same, and put its results in the place of the node. */
void ogi_site_replace(struct ogi_site *site, const char *text);

/* For a pass in plain C. */

/*
 * The match of a pattern that ends at the node, or NULL, as for a NULL node. A failure ends the
 * run. Here and above a text must outlive the run, as a literal does: it is compiled once, by
 * address.
 */
const og_match *ogi_match_at(struct ogi_run *run, const og_node *node, const char *pattern);
/* Begin a rewrite about the site's node; give a site its `run`, `node` and any `match` first. */
og_status ogi_site_begin(struct ogi_site *site);

/* For the runner. */

/* Whether a function's caller sets an attribute in the match. Our checks would read the default. */
bool ogi_match_is_open(const og_match *match);

struct ogi_compiled_rule {
    struct ogi_rule rule;
    struct ogi_pattern pattern;
    struct ogi_pattern replacement; /* without chains if the rule has none */
};

/* Zero `compiled` first, and free it even after a failure. */
og_status ogi_rule_compile(struct ogi_compiled_rule *compiled, const struct ogi_rule *rule);
/* What compiling does after the parsing. */
og_status ogi_rule_plan(struct ogi_compiled_rule *compiled);
void ogi_rule_free(struct ogi_compiled_rule *compiled);
/* Whether the pattern can end in this operator, of whatever domain. */
bool ogi_rule_ends_in(const struct ogi_compiled_rule *compiled, const char *op_type);
/* Rewrite the node if the rule fits, as `run->rewrites` then shows. */
og_status ogi_rule_apply(struct ogi_run *run, const struct ogi_compiled_rule *compiled,
                         og_node *node);
/* For the rules of a pass that insists. */
bool ogi_rule_has_fired(const struct ogi_run *run, const struct ogi_compiled_rule *compiled);
/* The model or its facts have changed, so the searches must not trust what they found. */
void ogi_forget_answers(struct ogi_run *run);
/* Free the searches and the compiled texts. */
void ogi_release_matching(struct ogi_run *run);

#endif
