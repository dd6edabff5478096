#include "view/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static const int64_t largest_exact = (int64_t)1 << 53;

void ogi_json_raw(struct ogi_json *json, const void *bytes, size_t length)
{
    json->failed = json->failed || VECTOR_RESERVE(json->text, length) != OG_OK;
    if (json->failed || !length)
        return;
    memcpy(json->text.items + json->text.count, bytes, length);
    json->text.count += length;
}

static void begin_item(struct ogi_json *json, const char *text, size_t length)
{
    ogi_json_raw(json, ",", json->needs_comma);
    ogi_json_raw(json, text, length);
    json->needs_comma = true;
}

void ogi_json_open(struct ogi_json *json, char bracket)
{
    begin_item(json, &bracket, 1);
    json->needs_comma = false;
}

void ogi_json_close(struct ogi_json *json, char bracket)
{
    ogi_json_raw(json, &bracket, 1);
    json->needs_comma = true;
}

void ogi_json_key(struct ogi_json *json, const char *key)
{
    ogi_json_text(json, key);
    ogi_json_raw(json, ":", 1);
    json->needs_comma = false;
}

/* How many bytes at `text` are a character that needs no escape. Markup begins with a '<'. */
static size_t plain_length(const char *text, size_t left)
{
    if (*text == '"' || *text == '\\' || *text == '<')
        return 0;
    unsigned char character[5] = {(unsigned char)*text};
    if (character[0] >= 0x80)
        memcpy(character, text, left < 4 ? left : 4);
    return ogi_printable_length(character);
}

void ogi_json_bytes(struct ogi_json *json, const char *bytes, size_t length)
{
    begin_item(json, "\"", 1);
    for (size_t at = 0; at < length; at++) {
        size_t start = at;
        for (size_t size; at < length && (size = plain_length(bytes + at, length - at));)
            at += size;
        ogi_json_raw(json, bytes + start, at - start);
        if (at == length)
            break;
        unsigned byte = (unsigned char)bytes[at];
        char escape[8];
        (void)snprintf(escape, sizeof escape, "\\u%04x", byte < 0x80 ? byte : 0xdc00 + byte);
        ogi_json_raw(json, escape, strlen(escape));
    }
    ogi_json_raw(json, "\"", 1);
}

void ogi_json_text(struct ogi_json *json, const char *text)
{
    if (text)
        ogi_json_bytes(json, text, strlen(text));
    else
        begin_item(json, "null", strlen("null"));
}

static void write_digits(struct ogi_json *json, const char *digits, bool is_exact)
{
    if (is_exact)
        begin_item(json, digits, strlen(digits));
    else
        ogi_json_text(json, digits);
}

void ogi_json_integer(struct ogi_json *json, int64_t number)
{
    char digits[24];
    (void)snprintf(digits, sizeof digits, "%" PRId64, number);
    write_digits(json, digits, number >= -largest_exact && number <= largest_exact);
}

void ogi_json_unsigned(struct ogi_json *json, uint64_t number)
{
    char digits[24];
    (void)snprintf(digits, sizeof digits, "%" PRIu64, number);
    write_digits(json, digits, number <= (uint64_t)largest_exact);
}

void ogi_json_real(struct ogi_json *json, double number)
{
    if (!isfinite(number)) {
        ogi_json_text(json, isnan(number) ? "nan" : number < 0 ? "-inf" : "inf");
        return;
    }
    char digits[48];
    (void)snprintf(digits, sizeof digits, "%.17g", number);
    /* The host's locale chooses the decimal point. */
    char *point = digits + strspn(digits, "-0123456789");
    if (*point && *point != 'e') {
        const char *fraction = point + strcspn(point, "0123456789");
        memmove(point + 1, fraction, strlen(fraction) + 1);
        *point = '.';
    }
    write_digits(json, digits, true);
}

int64_t ogi_json_pool_add(struct ogi_json_pool *pool)
{
    struct ogi_json *draft = &pool->draft;
    union ogi_word *word =
        draft->failed ? NULL : ogi_map_put(&pool->numbers, draft->text.items, draft->text.count);
    if (word && !word->number) {
        word->number = pool->numbers.count;
        begin_item(&pool->items, draft->text.items, draft->text.count);
    }
    pool->items.failed |= !word;
    draft->text.count = 0;
    draft->needs_comma = false;
    return word ? (int64_t)word->number - 1 : 0;
}

void ogi_json_pool_write(struct ogi_json *json, const struct ogi_json_pool *pool)
{
    json->failed |= pool->items.failed;
    ogi_json_open(json, '[');
    ogi_json_raw(json, pool->items.text.items, pool->items.text.count);
    ogi_json_close(json, ']');
}

void ogi_json_pool_free(struct ogi_json_pool *pool)
{
    free(pool->items.text.items);
    free(pool->draft.text.items);
    ogi_map_free(&pool->numbers);
}
