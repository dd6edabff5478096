/* Replacing a match that the caller found. */
#include "rewrite/replacement.h"

#include "ir/journal.h"

static og_status put_node(const og_match *match, og_node *node)
{
    og_node *old = og_match_last_node(match);
    og_graph *graph = og_node_graph(old);
    for (size_t i = 0; i < og_node_input_count(node); i++)
        if (og_graph_get_prev_node(graph, og_node_input(node, i)) == old)
            return ogi_fail(OG_ERROR_GRAPH, "'%s' comes from the node that is being replaced",
                            og_node_input(node, i));
    TRY(og_graph_replace_node(graph, old, node));
    /* Another operator may not have the further outputs. */
    size_t count = og_node_output_count(node);
    if (strcmp(og_node_op_type(node), og_node_op_type(old)) != 0)
        while (count > 1 && !ogi_is_used(graph, og_node_output(node, count - 1)))
            TRY(og_node_remove_output(node, --count));
    return OG_OK;
}

static og_status replace(struct ogi_run *run, const og_match *match, struct ogi_pattern *text,
                         const char *replacement, og_node *node)
{
    for (size_t i = 0; i < match->node_count; i++)
        if (og_node_is_removed(match->nodes[i]))
            return ogi_fail(OG_ERROR_NOT_FOUND,
                            "the matched %s node '%s' has been removed; ask for disjoint matches",
                            og_node_op_type(match->nodes[i]), og_node_name(match->nodes[i]));
    if (!node) {
        TRY(ogi_pattern_parse(text, replacement));
        TRY(ogi_replacement_check(text, match->labels, match->label_count));
    }
    struct ogi_site site = {.run = run, .match = match, .node = og_match_last_node(match)};
    TRY(ogi_site_begin(&site));
    run->subject = og_node_name(site.node);
    if (node)
        ogi_rewrite_check(run, put_node(match, node));
    else
        ogi_replacement_put(&site, text);
    run->heir = node ? node : og_graph_get_prev_node(run->graph, og_node_output(site.node, 0));
    if (run->is_refused)
        ogi_rewrite_check(run, ogi_fail(OG_ERROR_GRAPH, "%s", run->refusal.message));
    return ogi_rewrite_commit(run, "replaced");
}

/* The caller may raise the opset afterwards, and may hold other matches upstream. */
static og_status replace_alone(const og_match *match, const char *replacement, og_node *node)
{
    struct ogi_run run = {.model = og_graph_model(og_node_graph(og_match_last_node(match))),
                          .is_lenient = true,
                          .confines = match};
    struct ogi_pattern text = {.is_replacement = true};
    og_status status = replace(&run, match, &text, replacement, node);
    ogi_arena_free(&text.arena);
    ogi_run_release(&run);
    return status;
}

og_status og_match_replace(const og_match *match, const char *replacement)
{
    og_node *last = og_match_last_node(match);
    return OGI_EDIT(last, replace_alone(match, replacement, NULL));
}

static og_status replace_with_node(const og_match *match, og_node *node)
{
    TRY(ogi_require(node, "the replacement"));
    if (node == og_match_last_node(match))
        return ogi_fail(OG_ERROR_ARGUMENT, "a node cannot replace itself");
    return replace_alone(match, NULL, node);
}

og_status og_match_replace_with_node(const og_match *match, og_node *node)
{
    og_node *last = og_match_last_node(match);
    return OGI_EDIT(last, replace_with_node(match, node));
}
