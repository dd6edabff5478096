/* The text of a pattern or replacement, to its syntax tree, by recursive descent. */
#include "rewrite/scanner.h"

#include <string.h>

int ogi_find_label(const char *const *labels, size_t count, const char *label)
{
    for (size_t i = 0; label && i < count; i++)
        if (strcmp(labels[i], label) == 0)
            return (int)i;
    return OGI_NO_INDEX;
}

static og_status parse_label(struct ogi_scanner *scanner, int *label)
{
    struct ogi_pattern *pattern = scanner->pattern;
    size_t length = ogi_scan_word_length(scanner);
    if (!length)
        return ogi_scan_fail(scanner, "expected a label");
    const char *name;
    TRY(ogi_scan_take(scanner, length, &name));
    *label = ogi_find_label(pattern->labels, (size_t)pattern->label_count, name);
    if (*label == OGI_NO_INDEX) {
        *label = pattern->label_count++;
        pattern->labels[*label] = name;
    }
    return OG_OK;
}

/* In a text of rules, a bracket at the very start of a line opens the next rule. */
static bool accept_opener(struct ogi_scanner *scanner, const char *bracket)
{
    const struct ogi_pattern *pattern = scanner->pattern;
    if (pattern->origin && pattern->is_replacement && scanner->depth == 1 &&
        ogi_scan_sees(scanner, bracket) && strchr("\r\n", scanner->at[-1]))
        return false;
    return ogi_scan_accept(scanner, bracket);
}

/* `*` gives NULL. */
static og_status parse_name_or_any(struct ogi_scanner *scanner, const char *what, const char **name)
{
    *name = NULL;
    return ogi_scan_accept(scanner, "*") ? OG_OK : ogi_scan_name(scanner, what, name);
}

static og_status parse_operator(struct ogi_scanner *scanner, const char *what,
                                struct ogi_operator_name *entry)
{
    entry->offset = ogi_scan_here(scanner);
    size_t length =
        ogi_scan_word_length(scanner) ? strspn(scanner->at, OGI_LETTERS OGI_DIGITS ".") : 0;
    if (length && strncmp(scanner->at + length, "::", 2) == 0)
        TRY(ogi_scan_take(scanner, length, &entry->op_type));
    else
        TRY(parse_name_or_any(scanner, what, &entry->op_type));
    if (!ogi_scan_accept(scanner, "::")) {
        entry->domain = entry->op_type ? "" : NULL;
        return OG_OK;
    }
    bool is_default = entry->op_type && strcmp(entry->op_type, "ai.onnx") == 0;
    entry->domain = is_default ? "" : entry->op_type;
    return parse_name_or_any(scanner, "an operator", &entry->op_type);
}

static og_status parse_chain(struct ogi_scanner *scanner, struct ogi_chain **result);

static og_status parse_operands(struct ogi_scanner *scanner, struct ogi_pattern_term *term)
{
    const char *closer = term->has_any_order ? "}" : ")";
    if (ogi_scan_accept(scanner, closer))
        return OG_OK;
    struct ogi_chain **link = &term->chains;
    do {
        term->has_more_operands = ogi_scan_accept(scanner, "...");
        if (term->has_more_operands)
            return ogi_scan_accept(scanner, closer)
                       ? OG_OK
                       : ogi_scan_fail(scanner, "expected '%s'", closer);
        TRY(parse_chain(scanner, link));
        link = &(*link)->next;
    } while (ogi_scan_accept(scanner, ","));
    return ogi_scan_accept(scanner, closer)
               ? OG_OK
               : ogi_scan_fail(scanner, "expected ',' or '%s'", closer);
}

static og_status parse_port(struct ogi_scanner *scanner, struct ogi_pattern_term *term)
{
    if (ogi_scan_sees(scanner, "...") || !ogi_scan_accept(scanner, "."))
        return OG_OK;
    size_t length = strspn(scanner->at, OGI_DIGITS);
    if (!length && term->kind == OGI_TERM_REFERENCE && scanner->pattern->is_replacement)
        return ogi_parse_property(scanner, &term->property);
    if (!length || length > 9)
        return ogi_scan_fail(scanner, "expected the number of an output (a domain ends in '::')");
    term->port = (int)strtol(scanner->at, NULL, 10);
    scanner->at += length;
    return OG_OK;
}

static og_status parse_node(struct ogi_scanner *scanner, struct ogi_pattern_term *term)
{
    struct ogi_operator_name **link = &term->operators;
    do {
        TRY(OGI_SCAN_NEW(scanner, *link));
        bool is_first = link == &term->operators;
        TRY(parse_operator(scanner, is_first ? "an operator or a value" : "an operator", *link));
        link = &(*link)->next;
    } while (ogi_scan_accept(scanner, "|"));
    term->is_private = ogi_scan_accept(scanner, "!");
    if (accept_opener(scanner, "["))
        TRY(ogi_parse_conditions(scanner, term));
    term->has_any_order = ogi_scan_accept(scanner, "{");
    term->has_operands = term->has_any_order || accept_opener(scanner, "(");
    if (term->has_operands)
        TRY(parse_operands(scanner, term));
    return parse_port(scanner, term);
}

static og_status parse_group(struct ogi_scanner *scanner, struct ogi_pattern_term *term)
{
    struct ogi_chain **link = &term->chains;
    do {
        TRY(parse_chain(scanner, link));
        link = &(*link)->next;
    } while (ogi_scan_accept_word(scanner, "or"));
    return ogi_scan_accept(scanner, ")") ? OG_OK
                                         : ogi_scan_fail(scanner, "expected '->', 'or' or ')'");
}

static bool sees_label(struct ogi_scanner *scanner)
{
    size_t length = ogi_scan_word_length(scanner);
    const char *after = scanner->at + length;
    after += strspn(after, " \t\r\n");
    return length && after[0] == ':' && after[1] != ':';
}

static enum ogi_term_kind parse_kind(struct ogi_scanner *scanner)
{
    static const struct {
        char word[8];
        enum ogi_term_kind kind;
    } keywords[] = {{"_", OGI_TERM_VALUE},
                    {"const", OGI_TERM_CONSTANT},
                    {"input", OGI_TERM_INPUT},
                    {"output", OGI_TERM_OUTPUT},
                    {"none", OGI_TERM_NONE}};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (ogi_scan_accept_word(scanner, keywords[i].word))
            return keywords[i].kind;
    return ogi_scan_accept(scanner, "@")   ? OGI_TERM_REFERENCE
           : ogi_scan_accept(scanner, "(") ? OGI_TERM_GROUP
                                           : OGI_TERM_NODE;
}

static og_status parse_term(struct ogi_scanner *scanner, struct ogi_pattern_term *term)
{
    term->offset = ogi_scan_here(scanner);
    term->label = term->port = OGI_NO_INDEX;
    if (++scanner->term_count > OGI_PATTERN_TERMS)
        return ogi_pattern_fail(scanner->pattern, term->offset, OG_ERROR_LIMIT,
                                "more than %d nodes and values", OGI_PATTERN_TERMS);
    if (sees_label(scanner)) {
        TRY(parse_label(scanner, &term->label));
        ogi_scan_accept(scanner, ":");
    }
    term->kind = parse_kind(scanner);
    if (term->label != OGI_NO_INDEX && term->kind >= OGI_TERM_NONE)
        return ogi_pattern_fail(scanner->pattern, term->offset, OG_ERROR_ARGUMENT,
                                "a label stands before an operator or a value");

    if (term->kind == OGI_TERM_REFERENCE) {
        TRY(parse_label(scanner, &term->label));
        TRY(parse_port(scanner, term));
    } else if (term->kind == OGI_TERM_GROUP) {
        TRY(parse_group(scanner, term));
    } else if (term->kind == OGI_TERM_NODE &&
               (ogi_scan_sees_number(scanner) || ogi_scan_sees(scanner, "["))) {
        term->kind = OGI_TERM_CONSTANT;
        TRY(ogi_scan_literal(scanner, OGI_NUMBERS, &term->literal));
    } else if (term->kind == OGI_TERM_NODE) {
        TRY(parse_node(scanner, term));
    }
    if (term->kind < OGI_TERM_NONE && ogi_scan_accept(scanner, "!"))
        term->is_private = true;
    if (term->kind != OGI_TERM_NODE && term->kind < OGI_TERM_NONE && accept_opener(scanner, "["))
        TRY(ogi_parse_conditions(scanner, term));
    term->end = ogi_scan_end(scanner);
    term->is_optional = ogi_scan_accept(scanner, "?");
    return OG_OK;
}

static og_status parse_chain(struct ogi_scanner *scanner, struct ogi_chain **result)
{
    if (scanner->depth++ > OGI_PATTERN_DEPTH)
        return ogi_pattern_fail(scanner->pattern, ogi_scan_here(scanner), OG_ERROR_LIMIT,
                                "nested more than %d deep", OGI_PATTERN_DEPTH);
    TRY(OGI_SCAN_NEW(scanner, *result));
    struct ogi_pattern_term **link = &(*result)->first;
    do {
        TRY(OGI_SCAN_NEW(scanner, *link));
        TRY(parse_term(scanner, *link));
        link = &(*link)->next;
    } while (ogi_scan_accept(scanner, "->") ||
             ogi_scan_accept(scanner, "\xe2\x86\x92")); /* the arrow of papers */
    scanner->depth--;
    return OG_OK;
}

static og_status parse_pattern(struct ogi_scanner *scanner)
{
    struct ogi_chain **link = &scanner->pattern->chains;
    do {
        TRY(parse_chain(scanner, link));
        link = &(*link)->next;
    } while (ogi_scan_accept(scanner, ";") && !ogi_scan_sees(scanner, "=>") && *scanner->at);
    return OG_OK;
}

static bool ends_in_label(const struct ogi_chain *chain)
{
    const struct ogi_pattern_term *last = chain->first;
    while (last->next)
        last = last->next;
    return last->label != OGI_NO_INDEX && last->kind != OGI_TERM_REFERENCE;
}

/* Chains that end in a label and a `;`, then the results with commas between them. */
static og_status parse_replacement(struct ogi_scanner *scanner)
{
    struct ogi_chain **link = &scanner->pattern->chains;
    for (bool has_result = false;; link = &(*link)->next) {
        TRY(parse_chain(scanner, link));
        if (!has_result && ends_in_label(*link) && ogi_scan_accept(scanner, ";"))
            continue;
        has_result = (*link)->is_result = true;
        if (!ogi_scan_accept(scanner, ","))
            return OG_OK;
    }
}

og_status ogi_pattern_parse_side(struct ogi_pattern *pattern, size_t *offset)
{
    pattern->labels = ogi_arena_array(&pattern->arena, OGI_PATTERN_TERMS, sizeof *pattern->labels);
    if (!pattern->labels)
        return OG_ERROR_MEMORY;
    struct ogi_scanner scanner = {.pattern = pattern, .at = pattern->text + *offset};
    TRY(pattern->is_replacement ? parse_replacement(&scanner) : parse_pattern(&scanner));
    *offset = ogi_scan_here(&scanner);
    return OG_OK;
}

og_status ogi_pattern_parse(struct ogi_pattern *pattern, const char *text)
{
    if (!text)
        return ogi_fail(OG_ERROR_ARGUMENT, "the %s is NULL",
                        pattern->is_replacement ? "replacement" : "pattern");
    pattern->text = text;
    size_t offset = 0;
    TRY(ogi_pattern_parse_side(pattern, &offset));
    if (text[offset])
        return ogi_pattern_fail(pattern, offset, OG_ERROR_ARGUMENT, "expected '->'%s or the end",
                                pattern->is_replacement ? "" : ", ';'");
    return OG_OK;
}

og_status ogi_visit_terms(const struct ogi_chain *chains, ogi_term_fn *visit, void *context)
{
    for (; chains; chains = chains->next) {
        for (const struct ogi_pattern_term *term = chains->first; term; term = term->next) {
            TRY(ogi_visit_terms(term->chains, visit, context));
            TRY(visit(context, term));
        }
    }
    return OG_OK;
}
