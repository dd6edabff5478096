/* Compiling a rule, and applying it to one node. */
#include "rewrite/replacement.h"

#include "ops/rule.h"

og_status ogi_rule_plan(struct ogi_compiled_rule *compiled)
{
    TRY(ogi_pattern_plan(&compiled->pattern));
    /* A check or a rewrite may add labels. */
    if (compiled->rule.check || compiled->rule.rewrite)
        return OG_OK;
    return ogi_replacement_check(&compiled->replacement, compiled->pattern.labels,
                                 (size_t)compiled->pattern.label_count);
}

og_status ogi_rule_compile(struct ogi_compiled_rule *compiled, const struct ogi_rule *rule)
{
    compiled->rule = *rule;
    compiled->replacement.is_replacement = true;
    TRY(ogi_pattern_parse(&compiled->pattern, rule->pattern));
    if (rule->replacement)
        TRY(ogi_pattern_parse(&compiled->replacement, rule->replacement));
    return ogi_rule_plan(compiled);
}

void ogi_rule_free(struct ogi_compiled_rule *compiled)
{
    ogi_arena_free(&compiled->pattern.arena);
    ogi_arena_free(&compiled->replacement.arena);
}

bool ogi_rule_ends_in(const struct ogi_compiled_rule *compiled, const char *op_type)
{
    for (const struct ogi_search_plan *plan = compiled->pattern.plans; plan; plan = plan->next) {
        const struct ogi_operator_name *name = plan->vertices[plan->root].term->operators;
        for (; name; name = name->next)
            if (!name->op_type || strcmp(name->op_type, op_type) == 0)
                return true;
    }
    return false;
}

/*
 * The rules that led to a node. None of them may end a match there, so each rewrite leaves nodes
 * that fewer rules can take, and a rule that matches its own result ends.
 */
struct ancestry {
    const struct ogi_compiled_rule *rule;
    const struct ancestry *older;
};

static const struct ancestry *ancestry_of(const struct ogi_run *run, const og_node *node)
{
    const union ogi_word *known =
        run->ancestries.count ? ogi_map_find(&run->ancestries, (const void *)&node, sizeof(void *))
                              : NULL;
    return known ? known->pointer : NULL;
}

static bool descends_from(const struct ogi_run *run, const og_node *node,
                          const struct ogi_compiled_rule *rule)
{
    for (const struct ancestry *each = ancestry_of(run, node); each; each = each->older)
        if (each->rule == rule)
            return true;
    return false;
}

static og_status record_ancestry(struct ogi_run *run, const og_node *replaced,
                                 const struct ogi_compiled_rule *rule)
{
    struct ancestry entry = {rule, ancestry_of(run, replaced)};
    struct ancestry *kept = ogi_arena_copy(&run->ancestries.entries, &entry, sizeof entry);
    /* An entry for the rule itself tells that it has fired. */
    if (!ogi_map_put(&run->ancestries, (const void *)&rule, sizeof(void *)))
        return OG_ERROR_MEMORY;
    for (size_t i = 0; i < run->built.count; i++) {
        const void *key = (const void *)&run->built.items[i].node;
        union ogi_word *word = kept ? ogi_map_put(&run->ancestries, key, sizeof(og_node *)) : NULL;
        if (!word)
            return OG_ERROR_MEMORY;
        word->pointer = kept;
    }
    return OG_OK;
}

bool ogi_rule_has_fired(const struct ogi_run *run, const struct ogi_compiled_rule *compiled)
{
    return ogi_map_find(&run->ancestries, (const void *)&compiled, sizeof(void *)) != NULL;
}

bool ogi_match_is_open(const og_match *match)
{
    for (size_t i = 0; i < og_match_node_count(match); i++)
        if (ogi_has_attribute_reference(og_match_nth_node(match, i)))
            return true;
    return false;
}

struct application {
    const struct ogi_rule *rule;
    struct ogi_site site;
    bool has_matched;
};

static bool accept(void *context, const og_match *match)
{
    struct application *application = context;
    struct ogi_site *site = &application->site;
    application->has_matched = true;
    *site = (struct ogi_site){.run = site->run, .match = match, .node = site->node};
    if (!site->run->pass->insists && ogi_match_is_open(match))
        return false;
    /* A failure ends the search too. */
    return !application->rule->check || application->rule->check(site) || site->status != OG_OK;
}

/* Users have few rules, and want to hear more. Ours would drown them in chance likenesses. */
static og_status explain(struct ogi_run *run, const struct ogi_compiled_rule *compiled,
                         const og_node *node)
{
    struct ogi_probe probe = {.graph = og_node_graph(node), .facts = &run->facts};
    char reason[OGI_MESSAGE_SIZE];
    TRY(ogi_explain_mismatch(&probe, &compiled->pattern, node, run->pass->insists, reason));
    if (*reason && run->pass->insists)
        ogi_note_decline(run, node, OGI_NEAR_MATCH, 0, "%s: %s", compiled->rule.message, reason);
    else if (*reason)
        ogi_note_decline(run, node, OGI_NEAR_MATCH, 0, "%s", reason);
    return OG_OK;
}

og_status ogi_rule_apply(struct ogi_run *run, const struct ogi_compiled_rule *compiled,
                         og_node *node)
{
    const struct ogi_rule *rule = &compiled->rule;
    if (descends_from(run, node, compiled))
        return OG_OK;
    if (!run->search && !(run->search = ogi_search_new(&run->facts)))
        return OG_ERROR_MEMORY;
    struct application application = {rule, {.run = run, .node = node}, false};
    struct ogi_site *site = &application.site;
    const og_match *match;
    TRY(ogi_search_at(run->search, &compiled->pattern, node, accept, &application, &match));
    TRY(site->status);
    if (!match)
        return !application.has_matched && ogi_is_explaining(run) ? explain(run, compiled, node)
                                                                  : OG_OK;

    size_t rewrites = run->rewrites;
    TRY(ogi_site_begin(site));
    if (rule->rewrite)
        rule->rewrite(site);
    if (compiled->replacement.chains && !og_node_is_removed(node))
        ogi_replacement_put(site, &compiled->replacement);
    if (run->pass->insists && run->is_refused && run->refusal.needed_opset != OGI_NO_WAY)
        ogi_rewrite_check(run, ogi_fail(OG_ERROR_UNSUPPORTED, "the %s is refused: %s",
                                        rule->message, run->refusal.message));
    TRY(ogi_rewrite_commit(run, "%s", site->message ? site->message : rule->message));
    if (run->rewrites == rewrites || !run->pass->insists)
        return OG_OK;
    return record_ancestry(run, node, compiled);
}
