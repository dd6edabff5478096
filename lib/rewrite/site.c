/* What a rule's check and rewrite can ask and do. */
#include "rewrite/replacement.h"

/* Either one label, or all those of a match. */
struct ogi_site_label {
    const char *label;
    og_operand operand;
    og_node *node;
    const og_match *match;
    struct ogi_site_label *next;
};

bool ogi_site_check(struct ogi_site *site, og_status status)
{
    if (site->run->is_rewriting)
        ogi_rewrite_check(site->run, status);
    else if (site->status == OG_OK)
        site->status = status;
    return status == OG_OK;
}

void *ogi_site_allocate(struct ogi_site *site, size_t size)
{
    void *memory = ogi_arena_alloc(&site->run->scratch, size);
    ogi_site_check(site, memory ? OG_OK : OG_ERROR_MEMORY);
    return memory;
}

static void push_label(struct ogi_site *site, struct ogi_site_label entry)
{
    struct ogi_site_label *kept = ogi_site_allocate(site, sizeof *kept);
    if (!kept)
        return;
    *kept = entry;
    kept->next = site->labels;
    site->labels = kept;
}

static struct ogi_site_label of_match(const og_match *match, const char *label)
{
    return (struct ogi_site_label){.operand = VALUE(og_match_value(match, label)),
                                   .node = og_match_node(match, label)};
}

static struct ogi_site_label look_up(const struct ogi_site *site, const char *label)
{
    for (const struct ogi_site_label *entry = site->labels; entry; entry = entry->next) {
        if (entry->match && ogi_match_find_label(entry->match, label) != OGI_NO_INDEX)
            return of_match(entry->match, label);
        if (!entry->match && strcmp(entry->label, label) == 0)
            return *entry;
    }
    return of_match(site->match, label);
}

og_node *ogi_site_node(const struct ogi_site *site, const char *label)
{
    return look_up(site, label).node;
}

const char *ogi_site_value(const struct ogi_site *site, const char *label)
{
    const char *value = look_up(site, label).operand.value;
    return value && *value ? value : NULL;
}

const struct ogi_fact *ogi_site_fact(const struct ogi_site *site, const char *label)
{
    return ogi_facts_get(site->run->facts, og_node_graph(site->node), ogi_site_value(site, label));
}

og_operand ogi_site_operand(const struct ogi_site *site, const char *label)
{
    og_operand operand = look_up(site, label).operand;
    bool is_given = operand.value || ogi_operand_is_numbers(&operand) || operand.texts ||
                    operand.tensor || operand.attr;
    return is_given ? operand : VALUE("");
}

void ogi_site_label(struct ogi_site *site, const char *label, og_operand operand, og_node *node)
{
    push_label(site, (struct ogi_site_label){.label = label, .operand = operand, .node = node});
}

static void *keep_list(struct ogi_site *site, const void *items, size_t size)
{
    void *kept = items ? ogi_site_allocate(site, size + 1) : NULL;
    return kept ? memcpy(kept, items, size) : NULL;
}

void ogi_site_bind(struct ogi_site *site, const char *label, og_operand operand)
{
    size_t count = ogi_operand_count(&operand);
    operand.ints = keep_list(site, operand.ints, count * sizeof *operand.ints);
    operand.reals = keep_list(site, operand.reals, count * sizeof *operand.reals);
    operand.texts = keep_list(site, (const void *)operand.texts, count * sizeof *operand.texts);
    operand.dims = keep_list(site, operand.dims, operand.rank * sizeof *operand.dims);
    ogi_site_label(site, label, operand, NULL);
}

bool ogi_site_decline(struct ogi_site *site, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ogi_decline_with(site->run, site->node, format, arguments);
    va_end(arguments);
    return false;
}

void ogi_site_report(struct ogi_site *site, const char *format, ...)
{
    char *message = ogi_site_allocate(site, OGI_MESSAGE_SIZE);
    va_list arguments;
    va_start(arguments, format);
    if (message)
        ogi_format_message(message, format, arguments);
    va_end(arguments);
    site->message = message ? message : "";
}

/* Texts */

struct ogi_compiled_text {
    struct ogi_pattern pattern;
    struct ogi_compiled_text *next;
};

static og_status compile_once(struct ogi_run *run, const char *text, bool is_replacement,
                              const struct ogi_pattern **result)
{
    uintptr_t key[] = {(uintptr_t)text, is_replacement};
    union ogi_word *known = ogi_map_put(&run->texts, key, sizeof key);
    if (!known)
        return OG_ERROR_MEMORY;
    if (!known->pointer) {
        struct ogi_compiled_text *compiled = ogi_arena_alloc(&run->texts.entries, sizeof *compiled);
        if (!compiled)
            return OG_ERROR_MEMORY;
        *compiled = (struct ogi_compiled_text){{.is_replacement = is_replacement}, run->first_text};
        run->first_text = compiled;
        TRY(is_replacement ? ogi_pattern_parse(&compiled->pattern, text)
                           : ogi_pattern_compile(&compiled->pattern, text));
        known->pointer = &compiled->pattern;
    }
    *result = known->pointer;
    return OG_OK;
}

static og_status find_match(struct ogi_run *run, const og_node *node, const char *text,
                            const og_match **match)
{
    const struct ogi_pattern *pattern;
    TRY(compile_once(run, text, false, &pattern));
    if (!run->inner_search && !(run->inner_search = ogi_search_new(&run->facts)))
        return OG_ERROR_MEMORY;
    /* In a rewrite the model changes without a commit. */
    if (run->is_rewriting)
        ogi_search_forget(run->inner_search);
    TRY(ogi_search_at(run->inner_search, pattern, node, NULL, NULL, match));
    if (*match && !(*match = ogi_copy_match(&run->scratch, *match)))
        return OG_ERROR_MEMORY;
    return OG_OK;
}

const og_match *ogi_match_at(struct ogi_run *run, const og_node *node, const char *pattern)
{
    const og_match *match = NULL;
    if (node && run->lapse == OG_OK)
        run->lapse = find_match(run, node, pattern, &match);
    return run->lapse == OG_OK && !ogi_match_is_open(match) ? match : NULL;
}

bool ogi_site_extend(struct ogi_site *site, const char *value, const char *pattern)
{
    og_graph *graph = og_node_graph(site->node);
    const og_node *producer = og_graph_get_prev_node(graph, value);
    const og_match *match =
        og_node_graph(producer) == graph ? ogi_match_at(site->run, producer, pattern) : NULL;
    if (match)
        push_label(site, (struct ogi_site_label){.match = match});
    return match != NULL;
}

const char *ogi_site_build(struct ogi_site *site, const char *text)
{
    const struct ogi_pattern *parsed = NULL;
    ogi_rewrite_check(site->run, compile_once(site->run, text, true, &parsed));
    return parsed ? ogi_replacement_build(site, parsed) : NULL;
}

void ogi_site_replace(struct ogi_site *site, const char *text)
{
    const struct ogi_pattern *parsed = NULL;
    ogi_rewrite_check(site->run, compile_once(site->run, text, true, &parsed));
    if (parsed)
        ogi_replacement_put(site, parsed);
}

og_status ogi_site_begin(struct ogi_site *site)
{
    TRY(ogi_rewrite_begin(site->run, site->node));
    for (size_t i = 0; i < og_match_node_count(site->match); i++) {
        const og_node *node = og_match_nth_node(site->match, i);
        for (size_t port = 0; port < og_node_output_count(node); port++)
            ogi_rewrite_loosen(site->run, site->run->graph, og_node_output(node, port));
    }
    return OG_OK;
}

void ogi_forget_answers(struct ogi_run *run)
{
    if (run->search)
        ogi_search_forget(run->search);
    if (run->inner_search)
        ogi_search_forget(run->inner_search);
}

void ogi_release_matching(struct ogi_run *run)
{
    for (struct ogi_compiled_text *text = run->first_text; text; text = text->next)
        ogi_arena_free(&text->pattern.arena);
    ogi_map_free(&run->texts);
    ogi_search_free(run->search);
    ogi_search_free(run->inner_search);
}
