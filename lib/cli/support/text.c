#include "support/text.h"

#include "platform/platform.h"
#include "support/fail.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

size_t decode_character(const char *text, size_t length, uint32_t *character)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;

    size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || size > length)
        return 0;
    uint32_t code = bytes[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    *character = code;
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < smallest[size] || code > 0x10ffff || surrogate ? 0 : size;
}

static bool is_printable(uint32_t character)
{
    bool control = character < 0x20 || (character >= 0x7f && character < 0xa0);
    bool separates_or_reorders = (character >= 0x2028 && character <= 0x202e) ||
                                 (character >= 0x2066 && character <= 0x2069);
    bool illegal_in_xml = character == 0xfffe || character == 0xffff;
    return !control && !separates_or_reorders && !illegal_in_xml;
}

/* Nearly all of an exporter's names; none of these is ever special. */
static bool is_common(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= '.' && c <= ':') || (c >= 'A' && c <= 'Z') || c == '_';
}

/* The number of leading bytes that are printable, and not among `special`. */
static size_t plain_length(const char *text, size_t length, const char *special)
{
    size_t plain = 0;
    while (plain < length) {
        if (is_common(text[plain])) {
            plain++;
            continue;
        }
        uint32_t character;
        size_t size = decode_character(text + plain, length - plain, &character);
        if (size == 0 || !is_printable(character) || strchr(special, text[plain]) != NULL)
            break;
        plain += size;
    }
    return plain;
}

static void write_escaped(FILE *out, const char *text, size_t length, const char *special)
{
    for (size_t at = 0; at < length; at++) {
        at += fwrite(text + at, 1, plain_length(text + at, length - at, special), out);
        if (at == length)
            break;
        unsigned char byte = (unsigned char)text[at];
        if (byte < 0x80 && is_printable(byte))
            fprintf(out, "\\%c", byte);
        else
            fprintf(out, "\\x%02x", byte);
    }
}

void write_printable(FILE *out, const char *text)
{
    write_escaped(out, text, strlen(text), "");
}

void write_quoted(FILE *out, const char *text, size_t length)
{
    fputc('"', out);
    write_escaped(out, text, length, "\"\\");
    fputc('"', out);
}

void write_name(FILE *out, const char *name)
{
    size_t length = strlen(name);
    if (length > 0 && plain_length(name, length, " \"\\,=#()[]{}") == length)
        fputs(name, out);
    else
        write_quoted(out, name, length);
}

void write_count(FILE *out, uint64_t count)
{
    if (count < 1000) {
        fprintf(out, "%" PRIu64, count);
        return;
    }
    write_count(out, count / 1000);
    fprintf(out, ",%03" PRIu64, count % 1000);
}

void write_size(FILE *out, uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; bytes >= 1024; bytes /= 1024, unit++)
        size /= 1024;
    fprintf(out, "%.*f %s", unit > 0, size, units[unit]);
}

const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

void set_style(FILE *out, enum style style)
{
    static bool decided, coloured;
    if (!decided) {
        const char *refusal = getenv("NO_COLOR");
        coloured = is_capable_terminal(stdout) && (refusal == NULL || *refusal == '\0');
        decided = true;
    }
    if (coloured && out == stdout)
        fprintf(out, "\033[%dm", (int)style);
}

FILE *begin_capture(struct capture *capture)
{
    capture->stream = open_text_stream(&capture->text, &capture->length);
    return capture->stream;
}

char *end_capture(struct capture *capture)
{
    bool whole = close_text_stream(capture->stream, &capture->text, &capture->length);
    return require_memory(whole ? capture->text : NULL);
}

char *copy_start(const char *text, size_t length)
{
    return memcpy(allocate(length + 1, 1), text, length);
}
