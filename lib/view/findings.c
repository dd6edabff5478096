/* What is laid over the graph: faults, matches and changes, each by the numbers of its vertices. */
#include "view/data.h"

og_status ogi_page_index_nodes(struct ogi_page *page, const og_outline *outline)
{
    for (uint32_t i = 0; i < og_outline_vertex_count(outline); i++) {
        const void *node = og_outline_vertex(outline, i)->node;
        union ogi_word *word = ogi_map_put(&page->vertices, (const void *)&node, sizeof node);
        if (!word)
            return OG_ERROR_MEMORY;
        word->number = node ? i : OG_NO_INDEX;
    }
    return OG_OK;
}

static void write_index(struct ogi_json *json, uint64_t index)
{
    ogi_json_integer(json, index == OG_NO_INDEX ? -1 : (int64_t)index);
}

static void write_vertex_of(struct ogi_page *page, const void *node)
{
    union ogi_word *word = ogi_map_find(&page->vertices, (const void *)&node, sizeof node);
    write_index(&page->json, word ? word->number : OG_NO_INDEX);
}

/* [vertex or -1, message, whether it is only a warning] */
static void write_finding(struct ogi_page *page, og_node *node, const char *message, bool warns)
{
    ogi_json_open(&page->json, '[');
    write_vertex_of(page, node);
    ogi_json_text(&page->json, message);
    ogi_json_integer(&page->json, warns);
    ogi_json_close(&page->json, ']');
}

static void hear_fault(void *page, og_fault fault, og_node *node, const char *message)
{
    (void)fault;
    write_finding(page, node, message, false);
}

static void hear_warning(void *page, og_fault fault, og_node *node, const char *message)
{
    (void)fault;
    write_finding(page, node, message, true);
}

og_status ogi_page_write_faults(struct ogi_page *page, og_model *model)
{
    ogi_json_key(&page->json, "faults");
    ogi_json_open(&page->json, '[');
    og_status status = og_model_check_strict(model, 0, hear_fault, hear_warning, page);
    if (status != OG_OK && status != OG_ERROR_GRAPH)
        write_finding(page, NULL, og_error_message(), false);
    ogi_json_close(&page->json, ']');
    return ogi_page_survives(status) ? OG_OK : status;
}

static og_status write_matches_in(struct ogi_page *page, og_graph *graph, const char *pattern)
{
    og_match **matches = og_graph_match(graph, pattern, OG_MATCH_SUBGRAPHS, NULL);
    if (!matches)
        return ogi_last_failure();
    for (og_match **match = matches; *match; match++) {
        ogi_json_open(&page->json, '[');
        for (size_t i = 0; i < og_match_node_count(*match); i++)
            write_vertex_of(page, og_match_nth_node(*match, i));
        ogi_json_close(&page->json, ']');
    }
    og_free((void *)matches);
    return OG_OK;
}

og_status ogi_page_write_matches(struct ogi_page *page, og_model *model, const char *pattern)
{
    char *hint = og_pattern_hint(pattern, model);
    if (!hint)
        return ogi_last_failure();
    ogi_json_key(&page->json, "patternHint");
    ogi_json_text(&page->json, hint);
    og_free(hint);
    ogi_json_key(&page->json, "pattern");
    ogi_json_text(&page->json, pattern);
    ogi_json_key(&page->json, "matches");
    ogi_json_open(&page->json, '[');
    TRY(write_matches_in(page, og_model_graph(model), pattern));
    for (size_t i = 0; i < og_model_function_count(model); i++)
        TRY(write_matches_in(page, og_model_function(model, i), pattern));
    ogi_json_close(&page->json, ']');
    return OG_OK;
}

/* [aspect, port, name], and if values were measured, how many differ and by how much */
static void write_detail(struct ogi_json *json, const og_detail *detail)
{
    ogi_json_open(json, '[');
    ogi_json_integer(json, detail->aspect);
    ogi_json_integer(json, detail->port);
    ogi_json_text(json, detail->function ? og_graph_name(detail->function) : detail->name);
    if (detail->is_measured) {
        ogi_json_unsigned(json, detail->different_count);
        ogi_json_real(json, detail->largest_difference);
    }
    ogi_json_close(json, ']');
}

static void write_partners(struct ogi_json *json, const og_diff *diff)
{
    const og_outline *before = og_diff_outline(diff, OG_BEFORE);
    ogi_json_key(json, "vertexPartners");
    ogi_json_open(json, '[');
    for (uint32_t i = 0; i < og_outline_vertex_count(before); i++)
        write_index(json, og_diff_pair_vertex(diff, OG_BEFORE, i));
    ogi_json_close(json, ']');
    ogi_json_key(json, "scopePartners");
    ogi_json_open(json, '[');
    for (uint32_t i = 0; og_outline_scope(before, i); i++)
        write_index(json, og_diff_pair_scope(diff, OG_BEFORE, i));
    ogi_json_close(json, ']');
}

/* Each change is [the vertex before or -1, the vertex after or -1, details...]. */
void ogi_page_write_changes(struct ogi_page *page, const og_diff *diff)
{
    struct ogi_json *json = &page->json;
    write_partners(json, diff);
    ogi_json_key(json, "changes");
    ogi_json_open(json, '[');
    const og_change *change;
    for (size_t i = 0; (change = og_diff_change(diff, i)); i++) {
        ogi_json_open(json, '[');
        write_index(json, change->before);
        write_index(json, change->after);
        for (size_t j = 0; j < change->detail_count; j++)
            write_detail(json, og_diff_detail(diff, i, j));
        ogi_json_close(json, ']');
    }
    ogi_json_close(json, ']');
}
