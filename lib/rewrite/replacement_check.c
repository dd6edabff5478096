/* What can be told of a replacement without a graph. */
#include "rewrite/replacement.h"

#define fail(text, where, ...) \
    ogi_pattern_fail(text, (where)->offset, OG_ERROR_ARGUMENT, __VA_ARGS__)

struct inspection {
    struct ogi_pattern *text;
    const char *const *labels;
    size_t label_count;
    bool is_defined[OGI_PATTERN_TERMS];
};

/* Whether the term says exactly what to make. */
static bool is_definite(const struct ogi_pattern_term *term)
{
    if (term->is_optional || term->is_private)
        return false;
    if (term->kind == OGI_TERM_REFERENCE || term->kind == OGI_TERM_NONE)
        return true;
    const struct ogi_operator_name *entry = term->operators;
    return (term->literal && !term->conditions) ||
           (entry && !entry->next && entry->domain && entry->op_type && !term->has_any_order &&
            !term->has_more_operands);
}

static bool knows_label(const struct inspection *inspection, const char *label)
{
    const struct ogi_pattern *text = inspection->text;
    int own = ogi_find_label(text->labels, (size_t)text->label_count, label);
    return (own != OGI_NO_INDEX && inspection->is_defined[own]) ||
           ogi_find_label(inspection->labels, inspection->label_count, label) != OGI_NO_INDEX;
}

static og_status inspect_setting(struct inspection *inspection, const struct ogi_condition *setting)
{
    const struct ogi_literal *literal = setting->literal;
    if (setting->source && !knows_label(inspection, setting->source))
        return fail(inspection->text, setting, "the pattern has no node '%s'", setting->source);
    if (!ogi_is_property(&setting->property))
        return OG_OK;
    bool is_count = setting->property.subject == OGI_OUTPUT_COUNT && literal &&
                    literal->items->is_integer && literal->items->integer > 0 &&
                    literal->items->integer <= UINT16_MAX;
    if ((!setting->property.name && !is_count) || setting->comparison != OGI_EQUAL ||
        (literal && literal->next))
        return fail(inspection->text, setting, "a new attribute needs '=' and one value");
    return OG_OK;
}

static og_status inspect_chain(struct inspection *inspection, const struct ogi_chain *chain)
{
    struct ogi_pattern *text = inspection->text;
    for (const struct ogi_pattern_term *term = chain->first; term; term = term->next) {
        const char *label = term->label == OGI_NO_INDEX ? NULL : text->labels[term->label];
        if (!is_definite(term))
            return fail(text, term, "this has a meaning only in a pattern");
        if (term->kind != OGI_TERM_NODE && term != chain->first)
            return fail(text, term, "expected an operator");
        for (const struct ogi_condition *each = term->conditions; each; each = each->next)
            TRY(inspect_setting(inspection, each));
        for (const struct ogi_chain *operand = term->chains; operand; operand = operand->next)
            TRY(inspect_chain(inspection, operand));
        bool refers = term->kind == OGI_TERM_REFERENCE;
        if (refers && !knows_label(inspection, label))
            return fail(text, term, "the pattern has no label '%s'", label);
        if (label && !refers && knows_label(inspection, label))
            return fail(text, term, "the label '%s' is defined twice; refer to it as @%s", label,
                        label);
        if (label && !refers)
            inspection->is_defined[term->label] = true;
    }
    return OG_OK;
}

og_status ogi_replacement_check(struct ogi_pattern *text, const char *const *labels,
                                size_t label_count)
{
    struct inspection inspection = {.text = text, .labels = labels, .label_count = label_count};
    for (const struct ogi_chain *chain = text->chains; chain; chain = chain->next) {
        TRY(inspect_chain(&inspection, chain));
        if (chain == text->chains && !chain->next && chain->first->kind == OGI_TERM_NONE &&
            !chain->first->next)
            return fail(text, chain->first, "this gives no value");
    }
    return OG_OK;
}
