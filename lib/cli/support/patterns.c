#include "support/patterns.h"

#include "support/fail.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

void check_pattern(const char *pattern)
{
    size_t offset = 0;
    if (og_pattern_check(pattern, &offset) == OG_OK)
        return;
    warn("%s", og_error_message());
    size_t start = offset;
    int column = 0;
    for (; start > 0 && pattern[start - 1] != '\n'; start--)
        column += (pattern[start - 1] & 0xc0) != 0x80;
    char *line = copy_start(pattern + start, strcspn(pattern + start, "\n"));
    fputs("  ", stderr);
    write_printable(stderr, line);
    fprintf(stderr, "\n  %*s^\n", column, "");
    free(line);
    exit(EXIT_TROUBLE);
}
