/* What the tests need of the system, where POSIX and Windows differ. A failure fails the test. */
#ifndef TESTS_HOST_H
#define TESTS_HOST_H

#include "support.h"

#if defined(_WIN32)
#define ON_WINDOWS true
#define NULL_DEVICE "NUL"
#else
#define ON_WINDOWS false
#define NULL_DEVICE "/dev/null"
#endif

const char *make_scratch_folder(void);
/* It may exist already. */
void make_folder(const char *path);
/* Returns whether all is gone. */
bool remove_folder(const char *path);
/* Hears each name in a folder, in any order. */
void visit_folder(const char *path, void (*visit)(void *context, const char *name), void *context);

/* Like fopen(). */
FILE *open_stream(const char *path, const char *mode);
/* What lies before `offset` takes no room on the disk. */
void write_at(const char *path, int64_t offset, struct bytes bytes);
void resize_file(const char *path, int64_t size);

/* Returns false where there are no symbolic links, or the user may make none. */
bool make_link(const char *target, const char *path);
void make_pipe(int ends[2]);

struct thread *start_thread(void *(*work)(void *), void *context);
void join_thread(struct thread *thread);

/* The most memory that this process has had. */
long peak_mib(void);

#endif
