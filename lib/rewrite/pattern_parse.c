/* The text of a pattern or replacement, to its syntax tree, by recursive descent. */
#include "rewrite/pattern.h"

#include <errno.h>
#include <math.h>
#include <string.h>

struct parser {
    struct ogi_pattern *pattern;
    const char *at;
    int depth;
    int term_count;
};

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

#define NEW(parser, pointer)                                                     \
    (((pointer) = ogi_arena_alloc(&(parser)->pattern->arena, sizeof *(pointer))) \
         ? OG_OK                                                                 \
         : OG_ERROR_MEMORY)

void ogi_pattern_locate(struct ogi_pattern *pattern, size_t offset)
{
    size_t line = 1;
    size_t column = 1;
    for (size_t i = 0; i < offset; i++) {
        if (pattern->text[i] == '\n') {
            line++;
            column = 1;
        } else if ((pattern->text[i] & 0xc0) != 0x80) {
            column++;
        }
    }
    const char *what = pattern->is_replacement ? "replacement" : "pattern";
    if (line > 1)
        ogi_fail_within("%s, line %zu, column %zu", what, line, column);
    else
        ogi_fail_within("%s, column %zu", what, column);
    pattern->fault_offset = offset;
}

/* The offset of the next token. */
static size_t here(struct parser *parser)
{
    parser->at += strspn(parser->at, " \t\r\n");
    return (size_t)(parser->at - parser->pattern->text);
}

#define fail(parser, ...) \
    ogi_pattern_fail((parser)->pattern, here(parser), OG_ERROR_ARGUMENT, __VA_ARGS__)

static bool sees(struct parser *parser, const char *token)
{
    here(parser);
    return strncmp(parser->at, token, strlen(token)) == 0;
}

static bool accept(struct parser *parser, const char *token)
{
    if (!sees(parser, token))
        return false;
    parser->at += strlen(token);
    return true;
}

static size_t word_length(struct parser *parser)
{
    here(parser);
    return strspn(parser->at, LETTERS) ? strspn(parser->at, LETTERS DIGITS) : 0;
}

static bool accept_word(struct parser *parser, const char *word)
{
    return word_length(parser) == strlen(word) && accept(parser, word);
}

static og_status take(struct parser *parser, size_t length, const char **text)
{
    *text = ogi_arena_copy(&parser->pattern->arena, parser->at, length);
    parser->at += length;
    return *text ? OG_OK : OG_ERROR_MEMORY;
}

static bool sees_quote(struct parser *parser)
{
    return sees(parser, "\"") || sees(parser, "'");
}

/* A backslash takes the next character as it is. */
static og_status parse_quoted(struct parser *parser, const char **text)
{
    const char *end = parser->at + 1;
    for (; *end != *parser->at; end += *end == '\\' && end[1] ? 2 : 1)
        if (!*end)
            return fail(parser, "this quote is never closed");
    char *copy = ogi_arena_alloc(&parser->pattern->arena, (size_t)(end - parser->at));
    if (!copy)
        return OG_ERROR_MEMORY;
    *text = copy;
    for (const char *from = parser->at + 1; from < end; from++)
        *copy++ = *from == '\\' ? *++from : *from;
    parser->at = end + 1;
    return OG_OK;
}

static og_status parse_name(struct parser *parser, const char *what, const char **name)
{
    if (sees_quote(parser))
        return parse_quoted(parser, name);
    size_t length = word_length(parser);
    return length ? take(parser, length, name) : fail(parser, "expected %s", what);
}

static bool sees_number(struct parser *parser)
{
    here(parser);
    const char *at = parser->at + (*parser->at == '-' || *parser->at == '+');
    return *parser->at == '~' || strspn(at + (*at == '.'), DIGITS) ||
           (strncmp(at, "inf", 3) == 0 && strspn(at, LETTERS DIGITS ".") == 3);
}

/* strtod() wants the locale's decimal point, so it is given digits and an exponent alone. */
static og_status parse_real(struct parser *parser, const char *point, double *real)
{
    const char *fraction = point + (*point == '.');
    size_t places = strspn(fraction, DIGITS);
    const char *end = fraction + places;
    long exponent = 0;
    if ((*end == 'e' || *end == 'E') &&
        strspn(end + 1 + (end[1] == '-' || end[1] == '+'), DIGITS)) {
        char *after;
        exponent = strtol(end + 1, &after, 10);
        end = after;
    }
    if (end - parser->at > 400 || exponent < -9999 || exponent > 9999)
        return fail(parser, "this number is out of range");
    char *plain = ogi_format("%.*s%.*se%ld", (int)(point - parser->at), parser->at, (int)places,
                             fraction, exponent - (long)places);
    if (!plain)
        return OG_ERROR_MEMORY;
    *real = strtod(plain, NULL);
    free(plain);
    if (isinf(*real))
        return fail(parser, "this number is out of range");
    parser->at = end;
    return OG_OK;
}

static og_status parse_number(struct parser *parser, struct ogi_scalar *number)
{
    number->is_approximate = accept(parser, "~");
    if (!sees_number(parser) || *parser->at == '~')
        return fail(parser, "expected a number");
    const char *digits = parser->at + (*parser->at == '-' || *parser->at == '+');
    if (*digits == 'i') {
        number->real = *parser->at == '-' ? -INFINITY : INFINITY;
        parser->at = digits + 3;
        return OG_OK;
    }
    const char *end = digits + strspn(digits, DIGITS);
    if (*end == '.' || *end == 'e' || *end == 'E')
        return parse_real(parser, end, &number->real);
    errno = 0;
    number->integer = strtoll(parser->at, NULL, 10);
    if (errno)
        return fail(parser, "this number is out of range");
    number->real = (double)number->integer;
    number->is_integer = true;
    parser->at = end;
    return OG_OK;
}

static og_status parse_item(struct parser *parser, bool may_be_text, struct ogi_scalar *item)
{
    if (!may_be_text || sees_number(parser))
        return parse_number(parser, item);
    return parse_name(parser, "a number, a string or a list", &item->text);
}

static og_status parse_literal(struct parser *parser, bool may_be_text, struct ogi_literal **result)
{
    struct ogi_literal *literal;
    TRY(NEW(parser, literal));
    *result = literal;
    literal->is_none = accept_word(parser, "none");
    literal->is_list = !literal->is_none && accept(parser, "[");
    if (literal->is_none || (literal->is_list && accept(parser, "]")))
        return OG_OK;

    VECTOR(struct ogi_scalar) items = {0};
    og_status status;
    do {
        struct ogi_scalar item = {0};
        size_t offset = here(parser);
        status = parse_item(parser, may_be_text, &item);
        if (status == OG_OK && items.count && !item.text != !items.items[0].text)
            status = ogi_pattern_fail(parser->pattern, offset, OG_ERROR_ARGUMENT,
                                      "a list holds numbers or strings, not both");
        if (status == OG_OK)
            status = VECTOR_PUSH(items, item);
    } while (status == OG_OK && literal->is_list && accept(parser, ","));
    if (status == OG_OK) {
        literal->count = items.count;
        literal->items =
            ogi_arena_copy(&parser->pattern->arena, items.items, items.count * sizeof *items.items);
        status = literal->items ? OG_OK : OG_ERROR_MEMORY;
    }
    free(items.items);
    if (status == OG_OK && literal->is_list && !accept(parser, "]"))
        return fail(parser, "expected ',' or ']'");
    return status;
}

static og_status parse_label(struct parser *parser, int *label)
{
    struct ogi_pattern *pattern = parser->pattern;
    size_t length = word_length(parser);
    if (!length)
        return fail(parser, "expected a label");
    const char *name;
    TRY(take(parser, length, &name));
    for (*label = 0; *label < pattern->label_count; ++*label)
        if (strcmp(pattern->labels[*label], name) == 0)
            return OG_OK;
    pattern->labels[pattern->label_count++] = name;
    return OG_OK;
}

static enum ogi_comparison parse_comparison(struct parser *parser)
{
    static const struct {
        char token[3];
        enum ogi_comparison comparison;
    } comparisons[] = {{"==", OGI_EQUAL},   {"=", OGI_EQUAL}, {"!=", OGI_UNEQUAL},
                       {"<=", OGI_AT_MOST}, {"<", OGI_LESS},  {">=", OGI_AT_LEAST},
                       {">", OGI_GREATER}};
    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        if (accept(parser, comparisons[i].token))
            return comparisons[i].comparison;
    return OGI_PRESENT;
}

static bool is_one_number(const struct ogi_literal *literal)
{
    return literal->count == 1 && !literal->is_list && !literal->items[0].text;
}

static og_status parse_condition(struct parser *parser, struct ogi_condition *condition)
{
    bool may_copy = parser->pattern->is_replacement;
    condition->offset = here(parser);
    if (may_copy && accept(parser, "@"))
        return parse_name(parser, "a label", &condition->source);
    if (!accept(parser, "#"))
        TRY(parse_name(parser, "the name of an attribute", &condition->name));
    else if (accept_word(parser, "inputs"))
        condition->subject = OGI_INPUT_COUNT;
    else if (accept_word(parser, "outputs"))
        condition->subject = OGI_OUTPUT_COUNT;
    else
        return fail(parser, "expected 'inputs' or 'outputs'");

    condition->comparison = parse_comparison(parser);
    if (condition->comparison == OGI_PRESENT)
        return condition->name ? OG_OK : fail(parser, "expected a comparison");
    if (may_copy && accept(parser, "@"))
        return parse_name(parser, "a label", &condition->source);
    struct ogi_literal **link = &condition->literal;
    do {
        size_t offset = here(parser);
        TRY(parse_literal(parser, true, link));
        bool needs_number = !condition->name || condition->comparison > OGI_UNEQUAL;
        if (needs_number && !is_one_number(*link) && !(condition->name && (*link)->is_none))
            return ogi_pattern_fail(parser->pattern, offset, OG_ERROR_ARGUMENT,
                                    "expected a number");
        link = &(*link)->next;
    } while (accept(parser, "|"));
    return OG_OK;
}

static og_status parse_conditions(struct parser *parser, struct ogi_condition **link)
{
    do {
        TRY(NEW(parser, *link));
        TRY(parse_condition(parser, *link));
        link = &(*link)->next;
    } while (accept(parser, ","));
    return accept(parser, "]") ? OG_OK : fail(parser, "expected ',' or ']'");
}

/* `*` gives NULL. */
static og_status parse_name_or_any(struct parser *parser, const char *what, const char **name)
{
    *name = NULL;
    return accept(parser, "*") ? OG_OK : parse_name(parser, what, name);
}

static og_status parse_operator(struct parser *parser, const char *what,
                                struct ogi_operator_name *entry)
{
    size_t length = word_length(parser) ? strspn(parser->at, LETTERS DIGITS ".") : 0;
    if (length && strncmp(parser->at + length, "::", 2) == 0)
        TRY(take(parser, length, &entry->op_type));
    else
        TRY(parse_name_or_any(parser, what, &entry->op_type));
    if (!accept(parser, "::")) {
        entry->domain = entry->op_type ? "" : NULL;
        return OG_OK;
    }
    bool is_default = entry->op_type && strcmp(entry->op_type, "ai.onnx") == 0;
    entry->domain = is_default ? "" : entry->op_type;
    return parse_name_or_any(parser, "an operator", &entry->op_type);
}

static og_status parse_chain(struct parser *parser, struct ogi_chain **result);

static og_status parse_operands(struct parser *parser, struct ogi_pattern_term *term)
{
    const char *closer = term->has_any_order ? "}" : ")";
    if (accept(parser, closer))
        return OG_OK;
    struct ogi_chain **link = &term->chains;
    do {
        term->has_more_operands = accept(parser, "...");
        if (term->has_more_operands)
            return accept(parser, closer) ? OG_OK : fail(parser, "expected '%s'", closer);
        TRY(parse_chain(parser, link));
        link = &(*link)->next;
    } while (accept(parser, ","));
    return accept(parser, closer) ? OG_OK : fail(parser, "expected ',' or '%s'", closer);
}

static og_status parse_port(struct parser *parser, struct ogi_pattern_term *term)
{
    if (sees(parser, "...") || !accept(parser, "."))
        return OG_OK;
    size_t length = strspn(parser->at, DIGITS);
    if (!length || length > 9)
        return fail(parser, "expected the number of an output (a domain ends in '::')");
    term->port = (int)strtol(parser->at, NULL, 10);
    parser->at += length;
    return OG_OK;
}

static og_status parse_node(struct parser *parser, struct ogi_pattern_term *term)
{
    struct ogi_operator_name **link = &term->operators;
    do {
        TRY(NEW(parser, *link));
        bool is_first = link == &term->operators;
        TRY(parse_operator(parser, is_first ? "an operator or a value" : "an operator", *link));
        link = &(*link)->next;
    } while (accept(parser, "|"));
    term->is_private = accept(parser, "!");
    if (accept(parser, "["))
        TRY(parse_conditions(parser, &term->conditions));
    term->has_any_order = accept(parser, "{");
    term->has_operands = term->has_any_order || accept(parser, "(");
    if (term->has_operands)
        TRY(parse_operands(parser, term));
    return parse_port(parser, term);
}

static og_status parse_group(struct parser *parser, struct ogi_pattern_term *term)
{
    struct ogi_chain **link = &term->chains;
    do {
        TRY(parse_chain(parser, link));
        link = &(*link)->next;
    } while (accept_word(parser, "or"));
    return accept(parser, ")") ? OG_OK : fail(parser, "expected '->', 'or' or ')'");
}

static bool sees_label(struct parser *parser)
{
    size_t length = word_length(parser);
    const char *after = parser->at + length;
    after += strspn(after, " \t\r\n");
    return length && after[0] == ':' && after[1] != ':';
}

static enum ogi_term_kind parse_kind(struct parser *parser)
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
        if (accept_word(parser, keywords[i].word))
            return keywords[i].kind;
    return accept(parser, "@")   ? OGI_TERM_REFERENCE
           : accept(parser, "(") ? OGI_TERM_GROUP
                                 : OGI_TERM_NODE;
}

static og_status parse_term(struct parser *parser, struct ogi_pattern_term *term)
{
    term->offset = here(parser);
    term->label = term->port = OGI_NO_INDEX;
    if (++parser->term_count > OGI_PATTERN_TERMS)
        return ogi_pattern_fail(parser->pattern, term->offset, OG_ERROR_LIMIT,
                                "more than %d nodes and values", OGI_PATTERN_TERMS);
    if (sees_label(parser)) {
        TRY(parse_label(parser, &term->label));
        accept(parser, ":");
    }
    term->kind = parse_kind(parser);
    if (term->label != OGI_NO_INDEX && term->kind >= OGI_TERM_NONE)
        return ogi_pattern_fail(parser->pattern, term->offset, OG_ERROR_ARGUMENT,
                                "a label stands before an operator or a value");

    if (term->kind == OGI_TERM_REFERENCE) {
        TRY(parse_label(parser, &term->label));
        TRY(parse_port(parser, term));
    } else if (term->kind == OGI_TERM_GROUP) {
        TRY(parse_group(parser, term));
    } else if (term->kind == OGI_TERM_NODE && (sees_number(parser) || sees(parser, "["))) {
        term->kind = OGI_TERM_CONSTANT;
        TRY(parse_literal(parser, false, &term->literal));
    } else if (term->kind == OGI_TERM_NODE) {
        TRY(parse_node(parser, term));
    }
    if (term->kind < OGI_TERM_NONE && accept(parser, "!"))
        term->is_private = true;
    term->is_optional = accept(parser, "?");
    return OG_OK;
}

static og_status parse_chain(struct parser *parser, struct ogi_chain **result)
{
    if (parser->depth++ > OGI_PATTERN_DEPTH)
        return ogi_pattern_fail(parser->pattern, here(parser), OG_ERROR_LIMIT,
                                "nested more than %d deep", OGI_PATTERN_DEPTH);
    TRY(NEW(parser, *result));
    struct ogi_pattern_term **link = &(*result)->first;
    do {
        TRY(NEW(parser, *link));
        TRY(parse_term(parser, *link));
        link = &(*link)->next;
    } while (accept(parser, "->") || accept(parser, "\xe2\x86\x92")); /* the arrow of papers */
    parser->depth--;
    return OG_OK;
}

og_status ogi_pattern_parse(struct ogi_pattern *pattern, const char *text)
{
    if (!text)
        return ogi_fail(OG_ERROR_ARGUMENT, "the %s is NULL",
                        pattern->is_replacement ? "replacement" : "pattern");
    pattern->text = text;
    pattern->labels = ogi_arena_array(&pattern->arena, OGI_PATTERN_TERMS, sizeof *pattern->labels);
    if (!pattern->labels)
        return OG_ERROR_MEMORY;

    struct parser parser = {.pattern = pattern, .at = text};
    struct ogi_chain **link = &pattern->chains;
    do {
        TRY(parse_chain(&parser, link));
        link = &(*link)->next;
    } while (!pattern->is_replacement && accept(&parser, ";") && text[here(&parser)]);
    if (text[here(&parser)])
        return fail(&parser, "expected '->'%s or the end", pattern->is_replacement ? "" : ", ';'");
    return OG_OK;
}
