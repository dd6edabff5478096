/* A pattern may name any operator and attribute. One that no schema or node has is likely a slip.
 */
#include "rewrite/match.h"

#include "ir/graph.h"
#include "schema/conform.h"
#include "schema/traits.h"

#include <stdio.h>

struct inquiry {
    og_model *model;
    const struct ogi_operator_name *operators;
    const char *attribute;
    bool is_in_model;
    char *hint;
};

static og_status look_at_graph(og_graph *graph, void *context)
{
    struct inquiry *inquiry = context;
    FOR_EACH (const og_node, node, graph->nodes.first)
        inquiry->is_in_model |= ogi_operator_fits(inquiry->operators, node) &&
                                (!inquiry->attribute || og_node_get_attr(node, inquiry->attribute));
    return OG_OK;
}

static og_status look_in_model(struct inquiry *inquiry, const struct ogi_operator_name *operators,
                               const char *attribute)
{
    inquiry->operators = operators;
    inquiry->attribute = attribute;
    inquiry->is_in_model = false;
    return inquiry->model ? ogi_walk_model(inquiry->model, look_at_graph, inquiry) : OG_OK;
}

static void word(struct inquiry *inquiry, const char *format, ...) OGI_PRINTF(2, 3);

static void word(struct inquiry *inquiry, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!inquiry->is_in_model && !*inquiry->hint)
        ogi_format_message(inquiry->hint, format, arguments);
    va_end(arguments);
}

static const og_schema *first_schema(const struct ogi_operator_name *name)
{
    return name->domain && name->op_type ? ogi_schema_first(name->domain, name->op_type) : NULL;
}

static og_status inspect_operator(struct inquiry *inquiry, struct ogi_operator_name name)
{
    if (!name.domain || !name.op_type || !og_newest_opset(name.domain) || first_schema(&name))
        return OG_OK;
    name.next = NULL;
    TRY(look_in_model(inquiry, &name, NULL));
    struct ogi_complaint complaint;
    ogi_explain_absence(name.domain, name.op_type, og_newest_opset(name.domain), &complaint);
    word(inquiry, "'%s' %s", name.op_type, complaint.message);
    return OG_OK;
}

static og_status inspect_attribute(struct inquiry *inquiry, const struct ogi_pattern_term *term,
                                   const char *attribute)
{
    struct ogi_suggestions nearest = {.wanted = attribute};
    for (const struct ogi_operator_name *name = term->operators; name; name = name->next) {
        const og_schema *schema = first_schema(name);
        struct ogi_place place;
        if (!schema || ogi_find_place(schema, attribute, &place) ||
            ogi_version_with(schema, attribute))
            return OG_OK;
        for (; schema; schema = ogi_schema_next(schema))
            for (size_t i = 0; i < schema->attr_count; i++)
                ogi_consider_name(&nearest, og_schema_attr_name(schema, i));
    }
    TRY(look_in_model(inquiry, term->operators, attribute));
    word(inquiry, "%s has no attribute '%s'%s", term->operators->op_type, attribute,
         ogi_suggestion_text(&nearest));
    return OG_OK;
}

static og_status inspect_term(void *context, const struct ogi_pattern_term *term)
{
    for (const struct ogi_operator_name *name = term->operators; name; name = name->next)
        TRY(inspect_operator(context, *name));
    for (const struct ogi_condition *each = term->conditions; each; each = each->next)
        if (term->operators && each->property.name)
            TRY(inspect_attribute(context, term, each->property.name));
    return OG_OK;
}

og_status ogi_pattern_hint(const struct ogi_pattern *pattern, og_model *model,
                           char hint[OGI_MESSAGE_SIZE])
{
    *hint = '\0';
    return ogi_visit_terms(pattern->chains, inspect_term,
                           &(struct inquiry){.model = model, .hint = hint});
}

char *og_pattern_hint(const char *pattern, og_model *model)
{
    struct ogi_pattern parsed = {0};
    char hint[OGI_MESSAGE_SIZE];
    og_status status = ogi_pattern_parse(&parsed, pattern);
    if (status == OG_OK)
        status = ogi_pattern_hint(&parsed, model, hint);
    ogi_arena_free(&parsed.arena);
    return status == OG_OK ? ogi_format("%s", hint) : NULL;
}
