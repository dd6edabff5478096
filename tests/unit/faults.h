/*
 * Makes the library's allocations and system calls fail. The linker's --wrap sends them here, so
 * the library has no hook. Under AddressSanitizer every object is an allocation of its own.
 */
#ifndef TESTS_FAULTS_H
#define TESTS_FAULTS_H

#include <stdbool.h>
#include <stddef.h>

enum fault_kind {
    NO_FAULT,
    ALLOCATION_FAILS,
    FILE_CALL_FAILS, /* open, stat, read, write, sync, close, rename and the like */
    PROCESS_DIES,    /* in front of such a call */
    WRITES_ARE_SHORT /* each write or copy does a few bytes, is refused, or is interrupted */
};

enum {
    KILLED = 77 /* the exit status after PROCESS_DIES */
};

struct faults {
    enum fault_kind kind;
    size_t countdown;   /* the calls that still succeed */
    bool lasting;       /* whether all later calls fail too */
    const char *struck; /* the first call that failed */
    size_t calls;
    size_t bytes_allocated;
};

extern struct faults faults;
extern int open_files;

#endif
