/* Names with `*` and `?` in them. The command compiles this too, so it needs only libc. */
#ifndef OGI_BASE_WILDCARD_H
#define OGI_BASE_WILDCARD_H

#include <stdbool.h>

/* Whether all of `text` fits, where `*` is any run of characters and `?` is one of UTF-8. */
bool ogi_wildcard_fits(const char *wildcard, const char *text);

#endif
