/* Why the conversion failed. Whoever knows the cause writes it once; callers pass `false` up. */
#ifndef PROBLEM_H
#define PROBLEM_H

#include <stdbool.h>
#include <stdio.h>

#if defined(__MINGW32__)
#define PRINTF_DIALECT __MINGW_PRINTF_FORMAT
#else
#define PRINTF_DIALECT printf
#endif

struct problem {
    char text[1024];
};

/* Keys come from the file, so anything but printable ASCII becomes \xNN. */
void problem_set(struct problem *problem, const char *format, ...)
    __attribute__((format(PRINTF_DIALECT, 2, 3)));

/* A macro, so that analyzers see that it is false. */
#define FAIL(problem, ...) (problem_set(problem, __VA_ARGS__), false)

#endif
