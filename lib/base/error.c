#include "base/error.h"

#include "base/system.h"

#include <stdio.h>
#include <string.h>

static _Thread_local struct {
    og_status status;
    char message[OGI_MESSAGE_SIZE];
    struct ogi_null_edits null_edits;
} last;

const char *og_error_message(void)
{
    return last.message;
}

og_status og_error_code(void)
{
    return last.status;
}

size_t ogi_printable_length(const unsigned char *text)
{
    unsigned lead = text[0];
    if (lead < 0x80)
        return lead >= 0x20 && lead != 0x7f;
    if (lead < 0xc2 || lead > 0xf4)
        return 0;
    size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    for (size_t i = 1; i < length; i++)
        if ((text[i] & 0xc0) != 0x80)
            return 0;
    /* C1 controls, overlong forms, surrogates and code points past the last. */
    unsigned lowest = lead == 0xc2 || lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    unsigned highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    return text[1] >= lowest && text[1] <= highest ? length : 0;
}

void ogi_format_message(char message[OGI_MESSAGE_SIZE], const char *format, va_list arguments)
{
    char raw[OGI_MESSAGE_SIZE];
    if (vsnprintf(raw, sizeof raw, format, arguments) < 0)
        raw[0] = '\0';
    size_t used = 0;
    for (const unsigned char *at = (unsigned char *)raw; *at && used + 5 <= OGI_MESSAGE_SIZE;) {
        size_t length = ogi_printable_length(at);
        if (length == 1) {
            message[used++] = (char)*at++;
        } else if (length) {
            memcpy(message + used, at, length);
            used += length;
            at += length;
        } else {
            used += (size_t)snprintf(message + used, 5, "\\x%02x", *at++);
        }
    }
    message[used] = '\0';
}

void ogi_set_error(og_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ogi_format_message(last.message, format, arguments);
    va_end(arguments);
    last.status = status;
}

void ogi_set_system_error(int error_number, const char *format, ...)
{
    char what[OGI_MESSAGE_SIZE];
    char cause[128];
    va_list arguments;
    va_start(arguments, format);
    ogi_format_message(what, format, arguments);
    va_end(arguments);
    ogi_set_error(error_number == ENOMEM ? OG_ERROR_MEMORY : OG_ERROR_IO, "%s: %s", what,
                  ogi_system_error(error_number, cause, sizeof cause));
}

og_status ogi_fail_within(const char *format, ...)
{
    char place[OGI_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    ogi_format_message(place, format, arguments);
    va_end(arguments);
    ogi_set_error(last.status, "%s: %s", place, last.message);
    return last.status;
}

struct ogi_null_edits *ogi_null_edits(void)
{
    return &last.null_edits;
}

void ogi_set_null_error(const char *call)
{
    last.null_edits.count++;
    if (!last.null_edits.first_call)
        last.null_edits.first_call = call;
    ogi_set_error(OG_ERROR_ARGUMENT, "%s was given a NULL handle", call);
}
