/*
 * Rules as text: `PATTERN => REPLACEMENT`, applied wherever it fits. docs/rules.md has the format.
 *
 *     og_rules *rules = og_rules_new();
 *     const char *text = "Add(x:_, @x) => Mul(@x, 2)";
 *     if (og_rules_add(rules, text, strlen(text), NULL) == OG_OK)
 *         og_model_rewrite(model, rules, NULL, NULL);
 *     og_rules_free(rules);
 *
 * Since 1.1.
 */
#ifndef ONNXGRAPH_RULES_H
#define ONNXGRAPH_RULES_H

#include <onnxgraph/passes.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Compiled rules, in order. They belong to no model, and threads may apply them at once. */
typedef struct og_rules og_rules;

/** @return An empty list, to free with og_rules_free(); NULL if memory ran out. @since 1.1 */
OG_API og_rules *og_rules_new(void);
/** Free the rules. NULL does nothing. @since 1.1 */
OG_API void og_rules_free(og_rules *rules);

/**
 * Append all the rules of a text, such as a rule file's, or on failure none.
 *
 * @param text    `size` bytes of UTF-8, which are copied.
 * @param origin  What messages call the text, such as the file's name. NULL: "rules".
 * @return OG_ERROR_ARGUMENT, or OG_ERROR_LIMIT for a rule too large, with the origin, line and
 *         column; OG_ERROR_UNSUPPORTED for the format of a later release.
 * @since 1.1
 */
OG_API og_status og_rules_add(og_rules *rules, const char *text, size_t size, const char *origin);
/** @return The number of rules; 0 for NULL. @since 1.1 */
OG_API size_t og_rules_count(const og_rules *rules);

/**
 * Apply the rules, in subgraphs and functions too, until none fits. It happens whole or not at all.
 *
 * Nodes are taken in order, and the first rule that fits one as its last replaces it. A rule does
 * not replace a node that it made itself. Declarations follow a change of type or shape. The report
 * and the notes name a pass "rewrite", and a rule that fits nowhere gets a warning.
 *
 * @param options   May be NULL.
 * @param rewrites  Receives the number of rewrites, 0 on failure. May be NULL.
 * @return OG_ERROR_UNSUPPORTED, with any opset that it needs, for a result that its operator does
 *         not allow; OG_ERROR_GRAPH for one that does not fit its readers; else as for
 *         og_model_run_passes().
 * @since 1.1
 */
OG_API og_status og_model_rewrite(og_model *model, const og_rules *rules,
                                  const og_pass_options *options, size_t *rewrites);

#ifdef __cplusplus
}
#endif

#endif
