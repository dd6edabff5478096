/* The tokens of the pattern language. A call that fails says where in the text. */
#ifndef OGI_REWRITE_SCANNER_H
#define OGI_REWRITE_SCANNER_H

#include "rewrite/pattern.h"

#define OGI_DIGITS "0123456789"
#define OGI_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

struct ogi_scanner {
    struct ogi_pattern *pattern;
    const char *at;
    bool is_in_conditions;
    int depth;
    int term_count;
};

#define ogi_scan_fail(scanner, ...) \
    ogi_pattern_fail((scanner)->pattern, ogi_scan_here(scanner), OG_ERROR_ARGUMENT, __VA_ARGS__)

/* Point `pointer` at zeroed memory of the pattern's. */
#define OGI_SCAN_NEW(scanner, pointer)                                            \
    (((pointer) = ogi_arena_alloc(&(scanner)->pattern->arena, sizeof *(pointer))) \
         ? OG_OK                                                                  \
         : OG_ERROR_MEMORY)

/* Move to the next token, and give its offset. The calls below start with this. */
size_t ogi_scan_here(struct ogi_scanner *scanner);
/* The offset just past the last token, without the blanks that a look ahead has passed. */
size_t ogi_scan_end(const struct ogi_scanner *scanner);
/* Whether only blanks stand before the next token on its line. */
bool ogi_scan_starts_line(struct ogi_scanner *scanner);
bool ogi_scan_sees(struct ogi_scanner *scanner, const char *token);
bool ogi_scan_sees_number(struct ogi_scanner *scanner);
/* 0 if no word comes next. */
size_t ogi_scan_word_length(struct ogi_scanner *scanner);

/* Move past the token, or the whole word, if it comes next. */
bool ogi_scan_accept(struct ogi_scanner *scanner, const char *token);
bool ogi_scan_accept_word(struct ogi_scanner *scanner, const char *word);

/* Copy the next `length` bytes into the pattern's memory. */
og_status ogi_scan_take(struct ogi_scanner *scanner, size_t length, const char **text);
/* A word or a quoted string; `what` is expected otherwise. */
og_status ogi_scan_name(struct ogi_scanner *scanner, const char *what, const char **name);

enum ogi_items {
    OGI_NUMBERS,
    OGI_NUMBERS_OR_TEXTS,
    OGI_DIMENSIONS /* numbers, symbols and `_`, mixed */
};

og_status ogi_scan_literal(struct ogi_scanner *scanner, enum ogi_items allowed,
                           struct ogi_literal **result);

/* Conditions (pattern_parse_conditions.c). */

og_status ogi_parse_property(struct ogi_scanner *scanner, struct ogi_property *property);
/* All that follows the `[` of a term. */
og_status ogi_parse_conditions(struct ogi_scanner *scanner, struct ogi_pattern_term *term);

#endif
