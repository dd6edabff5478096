/* Text that is safe to show: a model's names are any bytes, and must not drive a terminal. */
#ifndef SUPPORT_TEXT_H
#define SUPPORT_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/** @return The bytes of the UTF-8 character at the start of `text`; 0 if there is none. */
size_t decode_character(const char *text, size_t length, uint32_t *character);

/** Write text, with \xNN for controls, direction overrides and bytes that are not UTF-8. */
void write_printable(FILE *out, const char *text);
/** The same for `length` bytes, in double quotes, with \" and \\ inside. */
void write_quoted(FILE *out, const char *text, size_t length);
/** Write a name bare, or quoted if it is empty or could be taken for the text around it. */
void write_name(FILE *out, const char *name);

/** Write a number with commas between its thousands. */
void write_count(FILE *out, uint64_t count);
/** Write a size such as "86.2 MiB". */
void write_size(FILE *out, uint64_t bytes);
/** @return "s" unless `count` is 1. */
const char *plural(uint64_t count);

/** @return The first `length` bytes as a string, to free(). */
char *copy_start(const char *text, size_t length);

enum style {
    STYLE_PLAIN = 0,
    STYLE_BOLD = 1,
    STYLE_FAINT = 2,
    STYLE_RED = 31,
    STYLE_GREEN = 32,
    STYLE_YELLOW = 33,
    STYLE_CYAN = 36
};

/** Change style, if `out` is standard output on a capable terminal and NO_COLOR is not set. */
void set_style(FILE *out, enum style style);

/** A stream that writes into a string. It must stay where it is while it is open. */
struct capture {
    FILE *stream;
    char *text;
    size_t length;
};

/** @return The stream to write to. */
FILE *begin_capture(struct capture *capture);
/** @return What was written, to free(). */
char *end_capture(struct capture *capture);

#endif
