/* What stands between a term's square brackets: conditions, or a new node's attributes. */
#include "rewrite/scanner.h"

#include "schema/traits.h"

static const char subjects[][8] = {
    [OGI_INPUT_COUNT] = "inputs", [OGI_OUTPUT_COUNT] = "outputs", [OGI_NODE_NAME] = "name",
    [OGI_NODE_OPSET] = "opset",   [OGI_DTYPE] = "type",           [OGI_RANK] = "rank",
    [OGI_SIZE] = "size",          [OGI_VALUE_SHAPE] = "shape",
};

#define fail_at(scanner, offset, ...) \
    ogi_pattern_fail((scanner)->pattern, offset, OG_ERROR_ARGUMENT, __VA_ARGS__)

static bool is_one_number(const struct ogi_literal *literal)
{
    return literal->count == 1 && !literal->is_list && !literal->items[0].text &&
           !literal->items[0].is_any;
}

static og_status parse_axis(struct ogi_scanner *scanner, struct ogi_property *property)
{
    size_t offset = ogi_scan_here(scanner);
    struct ogi_literal *axis;
    TRY(ogi_scan_literal(scanner, OGI_NUMBERS, &axis));
    if (axis->count != 1 || !axis->items->is_integer)
        return fail_at(scanner, offset, "expected one axis");
    property->subject = OGI_DIMENSION;
    property->axis = axis->items->integer;
    return OG_OK;
}

og_status ogi_parse_property(struct ogi_scanner *scanner, struct ogi_property *property)
{
    /* After a point, a `#` starts no comment even outside brackets. */
    if (*scanner->at == '#' && scanner->at[-1] == '.')
        scanner->at++;
    else if (!ogi_scan_accept(scanner, "#"))
        return ogi_scan_name(scanner, "the name of an attribute", &property->name);
    for (size_t subject = OGI_INPUT_COUNT; subject < COUNT_OF(subjects); subject++) {
        if (ogi_scan_accept_word(scanner, subjects[subject])) {
            property->subject = (enum ogi_subject)subject;
            return subject == OGI_VALUE_SHAPE && *scanner->at == '[' ? parse_axis(scanner, property)
                                                                     : OG_OK;
        }
    }
    return ogi_scan_fail(scanner, "expected 'inputs' or 'outputs', or one of 'name', 'opset', "
                                  "'type', 'rank', 'size' and 'shape'");
}

static enum ogi_comparison parse_comparison(struct ogi_scanner *scanner)
{
    static const struct {
        char token[3];
        enum ogi_comparison comparison;
    } comparisons[] = {{"==", OGI_EQUAL},   {"=", OGI_EQUAL}, {"!=", OGI_UNEQUAL},
                       {"<=", OGI_AT_MOST}, {"<", OGI_LESS},  {">=", OGI_AT_LEAST},
                       {">", OGI_GREATER}};
    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        if (ogi_scan_accept(scanner, comparisons[i].token))
            return comparisons[i].comparison;
    if (!ogi_scan_accept_word(scanner, "is"))
        return OGI_PRESENT;
    return ogi_scan_accept_word(scanner, "not") ? OGI_IS_NOT : OGI_IS;
}

/* Make the name of an element type its number. */
static og_status resolve_dtype(struct ogi_scanner *scanner, size_t offset,
                               struct ogi_literal *literal)
{
    if (literal->count != 1 || literal->is_list)
        return fail_at(scanner, offset, "expected an element type");
    if (!literal->items->text)
        return OG_OK;
    struct ogi_suggestions nearest = {.wanted = literal->items->text};
    og_dtype dtype = ogi_dtype_named(&nearest);
    if (!dtype)
        return fail_at(scanner, offset, "'%s' is no element type%s", nearest.wanted,
                       ogi_suggestion_text(&nearest));
    *literal->items = (struct ogi_scalar){.integer = dtype, .real = dtype, .is_integer = true};
    return OG_OK;
}

static og_status parse_alternative(struct ogi_scanner *scanner,
                                   const struct ogi_condition *condition,
                                   struct ogi_literal **result)
{
    const struct ogi_property *property = &condition->property;
    bool is_of_shape = property->subject == OGI_VALUE_SHAPE || property->subject == OGI_DIMENSION;
    bool orders = condition->comparison > OGI_IS_NOT;
    size_t offset = ogi_scan_here(scanner);
    TRY(ogi_scan_literal(scanner, is_of_shape ? OGI_DIMENSIONS : OGI_NUMBERS_OR_TEXTS, result));
    struct ogi_literal *literal = *result;
    bool is_one_text = literal->count == 1 && !literal->is_list && literal->items->text;
    bool has_order = property->subject != OGI_NODE_NAME && property->subject != OGI_DTYPE &&
                     property->subject != OGI_VALUE_SHAPE;
    if (orders && !has_order)
        return fail_at(scanner, condition->offset, "this is compared by '=' or '!=' only");

    switch (property->subject) {
    case OGI_ATTRIBUTE:
        if (is_one_text && condition->comparison >= OGI_IS && !orders &&
            ogi_names_dtype(property->name))
            return resolve_dtype(scanner, offset, literal);
        if (!orders || literal->is_none)
            return OG_OK;
        break;
    case OGI_NODE_NAME:
        return is_one_text ? OG_OK : fail_at(scanner, offset, "expected a name, in quotes");
    case OGI_DTYPE:
        return resolve_dtype(scanner, offset, literal);
    case OGI_VALUE_SHAPE:
        return literal->is_list ? OG_OK : fail_at(scanner, offset, "expected a list of sizes");
    case OGI_DIMENSION:
        if (is_one_text && !orders)
            return OG_OK;
        break;
    default:
        break;
    }
    return is_one_number(literal) ? OG_OK : fail_at(scanner, offset, "expected a number");
}

static og_status parse_source(struct ogi_scanner *scanner, struct ogi_condition *condition)
{
    TRY(ogi_scan_name(scanner, "a label", &condition->source));
    if (!ogi_is_property(&condition->property) || !ogi_scan_accept(scanner, "."))
        return OG_OK;
    return ogi_parse_property(scanner, &condition->source_property);
}

static og_status parse_condition(struct ogi_scanner *scanner, struct ogi_condition *condition)
{
    bool may_copy = scanner->pattern->is_replacement;
    if (may_copy && ogi_scan_accept(scanner, "@"))
        return parse_source(scanner, condition);
    TRY(ogi_parse_property(scanner, &condition->property));
    condition->comparison = parse_comparison(scanner);
    if (condition->comparison == OGI_PRESENT)
        return condition->property.name ? OG_OK : ogi_scan_fail(scanner, "expected a comparison");
    if (may_copy && ogi_scan_accept(scanner, "@"))
        return parse_source(scanner, condition);
    struct ogi_literal **link = &condition->literal;
    do {
        TRY(parse_alternative(scanner, condition, link));
        link = &(*link)->next;
    } while (ogi_scan_accept(scanner, "|"));
    return OG_OK;
}

og_status ogi_parse_conditions(struct ogi_scanner *scanner, struct ogi_pattern_term *term)
{
    scanner->is_in_conditions = true;
    struct ogi_condition **link = &term->conditions;
    do {
        TRY(OGI_SCAN_NEW(scanner, *link));
        struct ogi_condition *condition = *link;
        condition->offset = ogi_scan_here(scanner);
        TRY(parse_condition(scanner, condition));
        condition->end = ogi_scan_end(scanner);
        enum ogi_subject subject = condition->property.subject;
        if (term->kind != OGI_TERM_NODE && subject < OGI_DTYPE && subject != OGI_NODE_NAME)
            return fail_at(scanner, condition->offset,
                           "a value has only #name, #type, #rank, #size and #shape");
        link = &condition->next;
    } while (ogi_scan_accept(scanner, ","));
    if (!ogi_scan_accept(scanner, "]"))
        return ogi_scan_fail(scanner, "expected ',' or ']'");
    scanner->is_in_conditions = false;
    return OG_OK;
}
