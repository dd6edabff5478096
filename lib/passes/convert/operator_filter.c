#include "passes/convert/operator_filter.h"

#include "ir/node.h"

/* The entries of one operator's name, which differ in their domains. */
struct entry {
    const char *domain; /* NULL if the name came without one */
    bool is_excluded;
    const struct entry *next;
};

static const char *const KNOWN_DOMAINS[] = {"", "ai.onnx.ml", "com.microsoft"};

static og_status find_operator(void *op_type, og_node *node)
{
    return strcmp(og_node_op_type(node), op_type) == 0 ? OG_ERROR_EXISTS : OG_OK;
}

/* A compiler's list may hold anything, but a slip in what to remove would go unnoticed. */
static og_status require_known(struct ogi_run *run, const struct entry *entry, const char *op_type)
{
    struct ogi_suggestions nearest = {.wanted = op_type};
    for (size_t i = 0; i < COUNT_OF(KNOWN_DOMAINS); i++)
        if (ogi_schema_first(entry->domain ? entry->domain : KNOWN_DOMAINS[i], op_type))
            return OG_OK;
    og_status status = ogi_visit_all_nodes(run->model, find_operator, (void *)op_type);
    if (status != OG_OK)
        return status == OG_ERROR_EXISTS ? OG_OK : status;
    for (size_t i = 0; i < COUNT_OF(KNOWN_DOMAINS); i++)
        ogi_consider_operators(&nearest, KNOWN_DOMAINS[i]);
    if (entry->is_excluded)
        return ogi_fail(OG_ERROR_NOT_FOUND, "there is no operator '%s'%s", op_type,
                        ogi_suggestion_text(&nearest));
    ogi_note(run, OG_NOTE_WARNING, "", "the list names '%s', which is no known operator%s", op_type,
             ogi_suggestion_text(&nearest));
    return OG_OK;
}

static og_status add_name(struct ogi_operator_filter *filter, struct ogi_run *run, const char *name,
                          bool is_excluded)
{
    if (!name || !*name)
        return ogi_fail(OG_ERROR_ARGUMENT, "a list of operators holds an empty name");
    struct entry entry = {.is_excluded = is_excluded};
    const char *op_type = name, *colons = strstr(name, "::");
    const char *end = colons ? colons : strrchr(name, '.');
    if (end) {
        op_type = end + (colons ? 2 : 1);
        if (!(entry.domain = ogi_arena_copy(&filter->names.entries, name, (size_t)(end - name))))
            return OG_ERROR_MEMORY;
    }
    TRY(require_known(run, &entry, op_type));
    union ogi_word *word = ogi_map_put_text(&filter->names, op_type);
    if (!word)
        return OG_ERROR_MEMORY;
    entry.next = word->pointer;
    word->pointer = ogi_arena_copy(&filter->names.entries, &entry, sizeof entry);
    return word->pointer ? OG_OK : OG_ERROR_MEMORY;
}

og_status ogi_read_operator_filter(struct ogi_operator_filter *filter, struct ogi_run *run,
                                   const og_convert_options *options)
{
    filter->is_standard_only = options->flags & OG_CONVERT_STANDARD_ONLY;
    filter->has_list = options->ops != NULL;
    for (size_t i = 0; i < options->without_count; i++)
        TRY(add_name(filter, run, options->without ? options->without[i] : NULL, true));
    for (size_t i = 0; i < options->op_count; i++)
        TRY(add_name(filter, run, options->ops ? options->ops[i] : NULL, false));
    return OG_OK;
}

void ogi_free_operator_filter(struct ogi_operator_filter *filter)
{
    ogi_map_free(&filter->names);
}

static bool covers(const struct entry *entry, const og_node *node)
{
    if (entry->domain)
        return ogi_same_domain(entry->domain, og_node_domain(node));
    return entry->is_excluded || ogi_is_default_domain(og_node_domain(node)) ||
           !ogi_schema_first("", og_node_op_type(node));
}

static bool is_standard(const og_node *node)
{
    return og_schema_is_standard(og_node_schema(node)) && !og_node_function(node);
}

const char *ogi_why_ruled_out(const struct ogi_operator_filter *filter, const og_node *node)
{
    if (!filter)
        return NULL;
    const union ogi_word *word = ogi_map_find_text(&filter->names, og_node_op_type(node));
    bool is_listed = false;
    for (const struct entry *entry = word ? word->pointer : NULL; entry; entry = entry->next) {
        if (covers(entry, node) && entry->is_excluded)
            return "it is among the operators to do without";
        is_listed |= covers(entry, node);
    }
    if (filter->has_list && !is_listed)
        return "it is not in the list of operators";
    return filter->is_standard_only && !is_standard(node) ? "it is not a standard operator" : NULL;
}
