/* The thread's last failure. Whoever knows the cause writes it once; callers pass the status up. */
#ifndef OGI_BASE_ERROR_H
#define OGI_BASE_ERROR_H

#include "base/compiler.h"

#include <onnxgraph/common.h>

#include <errno.h>
#include <stdarg.h>

enum {
    OGI_MESSAGE_SIZE = 1024
};

/* Return the status of a failed call. Use it only while the function holds nothing. */
#define TRY(call)                \
    do {                         \
        og_status try_ = (call); \
        if (try_ != OG_OK)       \
            return try_;         \
    } while (0)

/* The length of the printable UTF-8 character at `text`, or 0 if there is none. */
size_t ogi_printable_length(const unsigned char *text);

/* Format a message that is safe to print: control characters and broken UTF-8 become \xNN. */
void ogi_format_message(char message[OGI_MESSAGE_SIZE], const char *format, va_list arguments)
    OGI_PRINTF(2, 0);

void ogi_set_error(og_status status, const char *format, ...) OGI_PRINTF(2, 3);

/* Record a failure and give its status. A macro, so that analyzers see that it is not OG_OK. */
#define ogi_fail(status, ...) (ogi_set_error(status, __VA_ARGS__), (og_status)(status))

/* The same for a failed system call; the text of `error_number` is appended. */
#define ogi_fail_system(error_number, ...)            \
    (ogi_set_system_error(error_number, __VA_ARGS__), \
     (og_status)((error_number) == ENOMEM ? OG_ERROR_MEMORY : OG_ERROR_IO))
void ogi_set_system_error(int error_number, const char *format, ...) OGI_PRINTF(2, 3);

/* Put a place in front of the last failure's message, and return its status. */
og_status ogi_fail_within(const char *format, ...) OGI_PRINTF(1, 2);

/* The status of the call that just returned NULL. */
static inline og_status ogi_last_failure(void)
{
    og_status status = og_error_code();
    return status != OG_OK ? status : OG_ERROR_ARGUMENT;
}

/* Edits on a NULL handle have no model to tell, so the thread counts them for its transactions. */
struct ogi_null_edits {
    uint64_t count;
    const char *first_call; /* since the innermost begin; NULL if there was none */
};

struct ogi_null_edits *ogi_null_edits(void);

/* Fail, and count, an edit that `call` was asked to make on a NULL handle. */
#define ogi_fail_null(call) (ogi_set_null_error(call), (og_status)OG_ERROR_ARGUMENT)
void ogi_set_null_error(const char *call);

#endif
