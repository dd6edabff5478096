/* Messages and giving up. A save is a command's last step, so a failure has nothing to undo. */
#ifndef SUPPORT_FAIL_H
#define SUPPORT_FAIL_H

#include "base/compiler.h"

#include <onnxgraph/onnxgraph.h>

#define PRINTF_LIKE(position) OGI_PRINTF(position, (position) + 1)

enum {
    EXIT_TROUBLE = 2
};

/** Name the running command, and the exit status that fail() is to give. */
void set_failure_context(const char *command, int status);

/** Write a line to standard error. Names in it may come from a model: it is made printable. */
PRINTF_LIKE(1) void warn(const char *format, ...);
/** Like warn(), then exit. */
PRINTF_LIKE(1) _Noreturn void fail(const char *format, ...);
/** Like warn(), then point to the help and exit with 2. */
PRINTF_LIKE(1) _Noreturn void fail_usage(const char *format, ...);

/** Fail with the library's message unless `status` is OG_OK. */
void require_ok(og_status status);
/** @return `result`, after failing with the library's message if it is NULL. */
void *require(void *result);

/** @return `memory`, after failing if it is NULL. */
void *require_memory(void *memory);
/** @return Zeroed memory to free(), never NULL. */
void *allocate(size_t count, size_t size);
/** @return `items`, moved if need be, with room for one after the `count` that it holds. */
void *make_room(void *items, size_t count, size_t size);

/** Add to a list that starts as NULL and grows by this alone. */
#define APPEND(items, count, ...)                                     \
    ((items) = make_room(items, count, sizeof(__typeof__(*(items)))), \
     (items)[(count)++] = (__VA_ARGS__))

#endif
