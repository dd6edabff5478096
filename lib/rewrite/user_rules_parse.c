/* Reading a text of rules. */
#include "rewrite/user_rules.h"

#include "ir/element.h"
#include "rewrite/scanner.h"
#include "schema/conform.h"

#include <inttypes.h>

enum {
    FORMAT = 1
};

struct reader {
    og_rules *rules;
    struct ogi_pattern whole; /* for the scanner, between rules */
    struct ogi_scanner scanner;
    const char *counted; /* `line` is that of this place */
    size_t line;
};

static og_status read_format(struct reader *reader)
{
    struct ogi_scanner *scanner = &reader->scanner;
    const char *start = scanner->at;
    if (!ogi_scan_accept_word(scanner, "format") || !ogi_scan_sees_number(scanner)) {
        scanner->at = start;
        return OG_OK;
    }
    size_t offset = ogi_scan_here(scanner);
    struct ogi_literal *number;
    TRY(ogi_scan_literal(scanner, OGI_NUMBERS, &number));
    if (!number->items->is_integer || number->items->integer < 1)
        return ogi_pattern_fail(&reader->whole, offset, OG_ERROR_ARGUMENT, "expected 'format 1'");
    if (number->items->integer > FORMAT)
        return ogi_pattern_fail(&reader->whole, offset, OG_ERROR_UNSUPPORTED,
                                "format %" PRId64
                                " needs a later release; this one reads format %d",
                                number->items->integer, FORMAT);
    return OG_OK;
}

/* A pattern may seek any operator, but one that is to be written must exist. */
static og_status require_operator(void *context, const struct ogi_pattern_term *term)
{
    const struct ogi_operator_name *name = term->operators;
    if (!name || !og_newest_opset(name->domain) || ogi_schema_first(name->domain, name->op_type))
        return OG_OK;
    struct ogi_complaint complaint;
    ogi_explain_absence(name->domain, name->op_type, og_newest_opset(name->domain), &complaint);
    bool has_suggestion = strchr(complaint.message, '?');
    if (!term->has_operands && !has_suggestion && *name->op_type >= 'a' && *name->op_type <= 'z')
        return ogi_pattern_fail(
            context, name->offset, OG_ERROR_ARGUMENT,
            "'%s' is not an operator; a value is labelled as %s:_, and used as @%s", name->op_type,
            name->op_type, name->op_type);
    return ogi_pattern_fail(context, name->offset, OG_ERROR_ARGUMENT, "'%s' %s", name->op_type,
                            complaint.message);
}

static og_status name_rule(struct reader *reader, struct ogi_compiled_rule *rule)
{
    size_t lines, column;
    ogi_count_lines(reader->counted, reader->scanner.at, &lines, &column);
    reader->counted = reader->scanner.at;
    reader->line += lines - 1;
    char *message = ogi_format("rule at %s, line %zu", reader->whole.origin, reader->line);
    if (message)
        rule->rule.message = ogi_arena_copy(&rule->pattern.arena, message, strlen(message));
    free(message);
    return rule->rule.message ? OG_OK : OG_ERROR_MEMORY;
}

static og_status read_side(struct reader *reader, struct ogi_pattern *side)
{
    side->text = reader->whole.text;
    side->origin = reader->whole.origin;
    size_t offset = ogi_scan_here(&reader->scanner);
    TRY(ogi_pattern_parse_side(side, &offset));
    reader->scanner.at = side->text + offset;
    return OG_OK;
}

static og_status read_rule(struct reader *reader, struct ogi_compiled_rule *rule)
{
    struct ogi_scanner *scanner = &reader->scanner;
    TRY(name_rule(reader, rule));
    TRY(read_side(reader, &rule->pattern));
    if (!ogi_scan_accept(scanner, "=>") && !ogi_scan_accept(scanner, "\xe2\x87\x92"))
        return ogi_scan_fail(scanner, "expected '->', ';' or '=>' and a replacement");
    rule->replacement.is_replacement = true;
    TRY(read_side(reader, &rule->replacement));
    if (!ogi_scan_accept(scanner, ";") && *scanner->at &&
        (!ogi_scan_starts_line(scanner) || ogi_scan_sees(scanner, "=>")))
        return ogi_scan_fail(scanner, "expected '->', or the next rule on a line of its own");
    TRY(ogi_rule_plan(rule));
    return ogi_visit_terms(rule->replacement.chains, require_operator, &rule->replacement);
}

static og_status read_rules(struct reader *reader)
{
    og_rules *rules = reader->rules;
    TRY(read_format(reader));
    while (reader->whole.text[ogi_scan_here(&reader->scanner)]) {
        TRY(VECTOR_PUSH(rules->list, (struct ogi_compiled_rule){0}));
        TRY(read_rule(reader, &rules->list.items[rules->list.count - 1]));
    }
    return OG_OK;
}

static void keep_first(og_rules *rules, size_t count)
{
    while (rules->list.count > count)
        ogi_rule_free(&rules->list.items[--rules->list.count]);
}

og_status og_rules_add(og_rules *rules, const char *text, size_t size, const char *origin)
{
    TRY(ogi_require(rules, "the list of rules"));
    TRY(ogi_require(text, "the text of the rules"));
    origin = origin && *origin ? origin : "rules";
    if (memchr(text, '\0', size))
        return ogi_fail(OG_ERROR_ARGUMENT, "%s: this is not UTF-8 text, as it holds a zero byte",
                        origin);
    size_t mark = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    struct reader reader = {.rules = rules, .line = 1};
    reader.whole.text = ogi_arena_copy(&rules->texts, text + mark, size - mark);
    reader.whole.origin = ogi_arena_copy(&rules->texts, origin, strlen(origin));
    if (!reader.whole.text || !reader.whole.origin)
        return OG_ERROR_MEMORY;
    reader.scanner = (struct ogi_scanner){.pattern = &reader.whole, .at = reader.whole.text};
    reader.counted = reader.whole.text;

    size_t count = rules->list.count;
    og_status status = read_rules(&reader);
    ogi_arena_free(&reader.whole.arena);
    if (status != OG_OK)
        keep_first(rules, count);
    return status;
}

og_rules *og_rules_new(void)
{
    return ogi_calloc(1, sizeof(og_rules));
}

void og_rules_free(og_rules *rules)
{
    if (!rules)
        return;
    keep_first(rules, 0);
    free(rules->list.items);
    ogi_arena_free(&rules->texts);
    free(rules);
}

size_t og_rules_count(const og_rules *rules)
{
    return rules ? rules->list.count : 0;
}
