#include "support/fail.h"

#include "platform/platform.h"
#include "support/text.h"

#include <stdarg.h>
#include <stdlib.h>

static const char *running_command = "";
static int failure_status = EXIT_FAILURE;

void set_failure_context(const char *command, int status)
{
    running_command = command;
    failure_status = status;
}

OGI_PRINTF(1, 0)
static void write_message(const char *format, va_list arguments)
{
    char message[4096];
    vsnprintf(message, sizeof message, format, arguments);
    fflush(stdout);
    fputs("onnxgraph: ", stderr);
    write_printable(stderr, message);
    fputc('\n', stderr);
    fflush(stderr);
}

void warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_message(format, arguments);
    va_end(arguments);
}

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_message(format, arguments);
    va_end(arguments);
    restore_terminal();
    _Exit(failure_status);
}

void fail_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_message(format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try 'onnxgraph %s%s--help'.\n", running_command,
            *running_command != '\0' ? " " : "");
    fflush(stderr);
    restore_terminal();
    _Exit(EXIT_TROUBLE);
}

void require_ok(og_status status)
{
    if (status != OG_OK)
        fail("%s", og_error_message());
}

void *require(void *result)
{
    if (result == NULL)
        fail("%s", og_error_message());
    return result;
}

void *require_memory(void *memory)
{
    if (memory == NULL)
        fail("out of memory");
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return require_memory(calloc(count > 0 ? count : 1, size));
}

void *make_room(void *items, size_t count, size_t size)
{
    /* The capacity is the next power of two, so it need not be stored. */
    bool full = (count & (count - 1)) == 0;
    return full ? require_memory(realloc(items, (count > 0 ? 2 * count : 1) * size)) : items;
}
