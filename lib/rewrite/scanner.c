#include "rewrite/scanner.h"

#include <errno.h>
#include <math.h>
#include <string.h>

static bool ends_line(const char *at)
{
    return *at == '\n' || (*at == '\r' && at[1] != '\n');
}

void ogi_count_lines(const char *from, const char *to, size_t *line, size_t *column)
{
    for (*line = *column = 1; from < to; from++) {
        if (ends_line(from)) {
            ++*line;
            *column = 1;
        } else if ((*from & 0xc0) != 0x80) {
            ++*column;
        }
    }
}

void ogi_pattern_locate(struct ogi_pattern *pattern, size_t offset)
{
    size_t line, column;
    ogi_count_lines(pattern->text, pattern->text + offset, &line, &column);
    const char *what = pattern->is_replacement ? "replacement" : "pattern";
    if (line > 1 || pattern->origin)
        ogi_fail_within("%s, line %zu, column %zu", pattern->origin ? pattern->origin : what, line,
                        column);
    else
        ogi_fail_within("%s, column %zu", what, column);
    pattern->fault_offset = offset;
}

/* What a text of rules may have between tokens besides: a comment, or a blank from a web page. */
static size_t aside_length(const struct ogi_scanner *scanner)
{
    const char *at = scanner->at;
    bool names_property = scanner->is_in_conditions && *at == '#' && strspn(at + 1, OGI_LETTERS);
    if ((*at == '#' && !names_property) || strncmp(at, "//", 2) == 0)
        return strcspn(at, "\r\n");
    return strncmp(at, "\xc2\xa0", 2) == 0 ? 2 : 0;
}

size_t ogi_scan_here(struct ogi_scanner *scanner)
{
    size_t length = 0;
    do {
        scanner->at += length;
        scanner->at += strspn(scanner->at, " \t\r\n");
    } while (scanner->pattern->origin && (length = aside_length(scanner)));
    return (size_t)(scanner->at - scanner->pattern->text);
}

size_t ogi_scan_end(const struct ogi_scanner *scanner)
{
    size_t end = (size_t)(scanner->at - scanner->pattern->text);
    while (end && strchr(" \t\r\n", scanner->pattern->text[end - 1]))
        end--;
    return end;
}

bool ogi_scan_starts_line(struct ogi_scanner *scanner)
{
    const char *text = scanner->pattern->text;
    size_t offset = ogi_scan_here(scanner);
    while (offset && strchr(" \t\xc2\xa0", text[offset - 1]))
        offset--;
    return !offset || text[offset - 1] == '\n' || text[offset - 1] == '\r';
}

bool ogi_scan_sees(struct ogi_scanner *scanner, const char *token)
{
    ogi_scan_here(scanner);
    return strncmp(scanner->at, token, strlen(token)) == 0;
}

bool ogi_scan_accept(struct ogi_scanner *scanner, const char *token)
{
    if (!ogi_scan_sees(scanner, token))
        return false;
    scanner->at += strlen(token);
    return true;
}

static bool is_letter(char character)
{
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
           character == '_';
}

/* Not strspn(), which builds a table on each call; every run compiles its rules anew. */
size_t ogi_scan_word_length(struct ogi_scanner *scanner)
{
    ogi_scan_here(scanner);
    const char *end = scanner->at;
    while (is_letter(*end) || (end > scanner->at && *end >= '0' && *end <= '9'))
        end++;
    return (size_t)(end - scanner->at);
}

bool ogi_scan_accept_word(struct ogi_scanner *scanner, const char *word)
{
    return ogi_scan_word_length(scanner) == strlen(word) && ogi_scan_accept(scanner, word);
}

og_status ogi_scan_take(struct ogi_scanner *scanner, size_t length, const char **text)
{
    *text = ogi_arena_copy(&scanner->pattern->arena, scanner->at, length);
    scanner->at += length;
    return *text ? OG_OK : OG_ERROR_MEMORY;
}

static bool sees_quote(struct ogi_scanner *scanner)
{
    return ogi_scan_sees(scanner, "\"") || ogi_scan_sees(scanner, "'");
}

/* A backslash takes the next character as it is. */
static og_status parse_quoted(struct ogi_scanner *scanner, const char **text)
{
    const char *end = scanner->at + 1;
    for (; *end != *scanner->at; end += *end == '\\' && end[1] ? 2 : 1)
        if (!*end)
            return ogi_scan_fail(scanner, "this quote is never closed");
    char *copy = ogi_arena_alloc(&scanner->pattern->arena, (size_t)(end - scanner->at));
    if (!copy)
        return OG_ERROR_MEMORY;
    *text = copy;
    for (const char *from = scanner->at + 1; from < end; from++)
        *copy++ = *from == '\\' ? *++from : *from;
    scanner->at = end + 1;
    return OG_OK;
}

og_status ogi_scan_name(struct ogi_scanner *scanner, const char *what, const char **name)
{
    if (sees_quote(scanner))
        return parse_quoted(scanner, name);
    size_t length = ogi_scan_word_length(scanner);
    return length ? ogi_scan_take(scanner, length, name)
                  : ogi_scan_fail(scanner, "expected %s", what);
}

bool ogi_scan_sees_number(struct ogi_scanner *scanner)
{
    ogi_scan_here(scanner);
    const char *at = scanner->at + (*scanner->at == '-' || *scanner->at == '+');
    return *scanner->at == '~' || strspn(at + (*at == '.'), OGI_DIGITS) ||
           (strncmp(at, "inf", 3) == 0 && strspn(at, OGI_LETTERS OGI_DIGITS ".") == 3);
}

/* strtod() wants the locale's decimal point, so it is given digits and an exponent alone. */
static og_status parse_real(struct ogi_scanner *scanner, const char *point, double *real)
{
    const char *fraction = point + (*point == '.');
    size_t places = strspn(fraction, OGI_DIGITS);
    const char *end = fraction + places;
    long exponent = 0;
    if ((*end == 'e' || *end == 'E') &&
        strspn(end + 1 + (end[1] == '-' || end[1] == '+'), OGI_DIGITS)) {
        char *after;
        exponent = strtol(end + 1, &after, 10);
        end = after;
    }
    if (end - scanner->at > 400 || exponent < -9999 || exponent > 9999)
        return ogi_scan_fail(scanner, "this number is out of range");
    char *plain = ogi_format("%.*s%.*se%ld", (int)(point - scanner->at), scanner->at, (int)places,
                             fraction, exponent - (long)places);
    if (!plain)
        return OG_ERROR_MEMORY;
    *real = strtod(plain, NULL);
    free(plain);
    if (isinf(*real))
        return ogi_scan_fail(scanner, "this number is out of range");
    scanner->at = end;
    return OG_OK;
}

static og_status parse_number(struct ogi_scanner *scanner, struct ogi_scalar *number)
{
    number->is_approximate = ogi_scan_accept(scanner, "~");
    if (!ogi_scan_sees_number(scanner) || *scanner->at == '~')
        return ogi_scan_fail(scanner, "expected a number");
    const char *digits = scanner->at + (*scanner->at == '-' || *scanner->at == '+');
    if (*digits == 'i') {
        number->real = *scanner->at == '-' ? -INFINITY : INFINITY;
        scanner->at = digits + 3;
        return OG_OK;
    }
    const char *end = digits + strspn(digits, OGI_DIGITS);
    if (*end == '.' || *end == 'e' || *end == 'E')
        return parse_real(scanner, end, &number->real);
    errno = 0;
    number->integer = strtoll(scanner->at, NULL, 10);
    if (errno)
        return ogi_scan_fail(scanner, "this number is out of range");
    number->real = (double)number->integer;
    number->is_integer = true;
    scanner->at = end;
    return OG_OK;
}

static og_status parse_item(struct ogi_scanner *scanner, enum ogi_items allowed,
                            struct ogi_scalar *item)
{
    if (allowed == OGI_NUMBERS || ogi_scan_sees_number(scanner))
        return parse_number(scanner, item);
    item->is_any = allowed == OGI_DIMENSIONS && ogi_scan_accept_word(scanner, "_");
    return item->is_any ? OG_OK
                        : ogi_scan_name(scanner, "a number, a string or a list", &item->text);
}

og_status ogi_scan_literal(struct ogi_scanner *scanner, enum ogi_items allowed,
                           struct ogi_literal **result)
{
    struct ogi_literal *literal;
    TRY(OGI_SCAN_NEW(scanner, literal));
    *result = literal;
    literal->is_none = ogi_scan_accept_word(scanner, "none");
    literal->is_list = !literal->is_none && ogi_scan_accept(scanner, "[");
    if (literal->is_none || (literal->is_list && ogi_scan_accept(scanner, "]")))
        return OG_OK;

    VECTOR(struct ogi_scalar) items = {0};
    og_status status;
    do {
        struct ogi_scalar item = {0};
        size_t offset = ogi_scan_here(scanner);
        status = parse_item(scanner, allowed, &item);
        if (status == OG_OK && allowed != OGI_DIMENSIONS && items.count &&
            !item.text != !items.items[0].text)
            status = ogi_pattern_fail(scanner->pattern, offset, OG_ERROR_ARGUMENT,
                                      "a list holds numbers or strings, not both");
        if (status == OG_OK)
            status = VECTOR_PUSH(items, item);
    } while (status == OG_OK && literal->is_list && ogi_scan_accept(scanner, ","));
    if (status == OG_OK) {
        literal->count = items.count;
        literal->items = ogi_arena_copy(&scanner->pattern->arena, items.items,
                                        items.count * sizeof *items.items);
        status = literal->items ? OG_OK : OG_ERROR_MEMORY;
    }
    free(items.items);
    if (status == OG_OK && literal->is_list && !ogi_scan_accept(scanner, "]"))
        return ogi_scan_fail(scanner, "expected ',' or ']'");
    return status;
}
