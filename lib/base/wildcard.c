#include "base/wildcard.h"

#include <stddef.h>

static const char *after_character(const char *text)
{
    do
        text++;
    while ((*text & 0xc0) == 0x80);
    return text;
}

bool ogi_wildcard_fits(const char *wildcard, const char *text)
{
    /* Only the latest star ever needs to take more. */
    const char *after_star = NULL;
    const char *after_taken = NULL;
    while (*text) {
        if (*wildcard == '*') {
            after_star = ++wildcard;
            after_taken = text;
        } else if (*wildcard == '?' || *wildcard == *text) {
            text = *wildcard++ == '?' ? after_character(text) : text + 1;
        } else if (after_star) {
            wildcard = after_star;
            text = after_taken = after_character(after_taken);
        } else {
            return false;
        }
    }
    while (*wildcard == '*')
        wildcard++;
    return !*wildcard;
}
