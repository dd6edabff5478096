/*
 * What the command needs of the system beyond standard C. posix.c and windows.c each have it all.
 * Paths are UTF-8 on Windows. A function that returns int gives 0 or an errno value.
 */
#ifndef PLATFORM_PLATFORM_H
#define PLATFORM_PLATFORM_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/** Make the standard streams binary, and have a terminal take UTF-8 and escape sequences. */
void set_up_streams(void);
/** Leave the terminal as it was found. exit() does so by itself. */
void restore_terminal(void);

bool is_terminal(FILE *stream);
/** @return Whether it is a terminal that understands escape sequences. */
bool is_capable_terminal(FILE *stream);
/** Call when standard output has failed. Ends without a word if its reader has left, as `head`
 * does. */
void obey_closed_pipe(void);

/** While this is on, Ctrl-C and its like are only noted, so that a save can clean up. */
void defer_stops(bool deferred);
bool was_stop_requested(void);
/** If a stop was noted, end as it would have ended the process. */
void obey_stop(void);

/** @return Seconds on a clock that is never set back. */
double seconds_now(void);
bool get_random(uint64_t *number);

enum path_kind {
    NO_FILE,
    REGULAR_FILE,
    OTHER_FILE
};

enum path_kind kind_of_path(const char *path);
/** Like fopen(). */
FILE *open_file(const char *path, const char *mode);
/** @return The path, to free(), of `name` in a new private folder among the temporary files. */
char *path_in_new_folder(const char *name);

/** Like open_memstream(). `text` and `length` are set by close_text_stream(). */
FILE *open_text_stream(char **text, size_t *length);
/** @return Whether all that was written is in the text. */
bool close_text_stream(FILE *stream, char **text, size_t *length);

/**
 * Decode UTF-16 that begins with its byte order mark.
 *
 * @param size  The bytes given; receives those of the result.
 * @return UTF-8 to free(), or NULL with errno set.
 */
char *decode_utf16(char *bytes, size_t *size);

/**
 * Become the program `name`, from this program's folder or else from PATH. Returns on failure.
 *
 * @param own_path  How this program was started, for systems that cannot tell where it lies.
 * @param argv      NULL-terminated. The first receives the program that was tried.
 */
int become_program(const char *name, const char *own_path, char **argv);

/** What opens a file as a double click would, for start_program() and for messages. */
extern const char desktop_opener[];
/** Start a program on a file, and do not wait for it. */
int start_program(const char *program, const char *path);

#endif
