/* Building what the text of a replacement says. */
#ifndef OGI_REWRITE_REPLACEMENT_H
#define OGI_REWRITE_REPLACEMENT_H

#include "rewrite/rule.h"

/* Fail, with the place, unless the text says exactly what to make from these labels and its own. */
og_status ogi_replacement_check(struct ogi_pattern *text, const char *const *labels,
                                size_t label_count);

/* The rest is for use in a rewrite, on a text that has been checked or is one of ours. */

/* Build it, and give its first result. Its labels stay at the site. */
const char *ogi_replacement_build(struct ogi_site *site, const struct ogi_pattern *text);
/* Build it, and put it in the place of the site's node. */
void ogi_replacement_put(struct ogi_site *site, const struct ogi_pattern *text);
/* Build the lone node of a text, with the operands of `spec` after its own attributes. */
og_node *ogi_build_term(struct ogi_run *run, const struct ogi_pattern *text,
                        const struct ogi_node_spec *spec);

#endif
