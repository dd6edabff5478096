/*
 * Every call to the operating system. A function that returns int gives 0 or an errno value, and
 * its caller, who knows what the file is for, words the message. system_posix.c and
 * system_windows.c each have them all. Built with OG_PORTABLE, the first uses POSIX alone.
 */
#ifndef OGI_BASE_SYSTEM_H
#define OGI_BASE_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    OGI_HUGE_PAGE = 2 << 20,
    OGI_FILE_BLOCK = 4096,
    OGI_MOST_THREADS = 8,
    OGI_THREAD_STACK = 1 << 20 /* some C libraries give far less by default */
};

/* Zeroed memory, in huge pages if it is large. NULL with OG_ERROR_MEMORY. */
void *ogi_pages_alloc(size_t size);
void ogi_pages_free(void *memory, size_t size);

uint64_t ogi_random(void);
const char *ogi_system_error(int error_number, char *buffer, size_t size);

/* The processors that this process may use. */
size_t ogi_core_count(void);

/* The threads of one ogi_run_threads(), and the lock that they share. */
struct ogi_crew;
typedef void ogi_work_fn(void *context, struct ogi_crew *crew, size_t index);

/*
 * Run `work` with index 0 on this thread, and with further ones on as many more as the system
 * gives, up to `count` in all. Returns when all have. The new threads take no signals.
 */
void ogi_run_threads(size_t count, ogi_work_fn *work, void *context);
void ogi_crew_lock(struct ogi_crew *crew);
void ogi_crew_unlock(struct ogi_crew *crew);

enum ogi_file_kind {
    OGI_REGULAR,
    OGI_FOLDER,
    OGI_LINK,
    OGI_STREAM
};

struct ogi_file_info {
    enum ogi_file_kind kind;
    uint32_t mode;
    uint64_t name_count; /* its hard links */
    uint64_t device;
    uint64_t inode;
    uint64_t size;
    int64_t modified_seconds;
    int64_t modified_nanoseconds;
};

static inline bool ogi_same_file(const struct ogi_file_info *a, const struct ogi_file_info *b)
{
    return a->device == b->device && a->inode == b->inode;
}

int ogi_path_info(const char *path, bool follow_link, struct ogi_file_info *info);
int ogi_file_info(int fd, struct ogi_file_info *info);
/* The same for a file that has stayed open since `info` was filled, which may be quicker. */
int ogi_file_refresh(int fd, struct ogi_file_info *info);

/* The absolute path with no links in it, to free. */
int ogi_path_resolve(const char *path, char **resolved);

/* Whether two names in one folder would be one file. Windows and macOS ignore case. */
bool ogi_is_same_name(const char *name, const char *other);

enum ogi_open_mode {
    OGI_READ,
    OGI_READ_NO_WAIT,   /* does not hang if the path has become a pipe */
    OGI_WRITE_EXISTING, /* a device, a pipe, or a descriptor's file, which is emptied */
    OGI_CREATE_NEW
};

int ogi_file_open(const char *path, enum ogi_open_mode mode, int *fd);
int ogi_file_close(int fd);

/* `done` falls short of `size` only at the end of the file. */
int ogi_file_read_at(int fd, uint64_t offset, void *buffer, size_t size, size_t *done);

/* One read or write, which may do part of the work, or give EINTR so that a caller can cancel. */
int ogi_stream_read(int fd, void *buffer, size_t size, size_t *done);
int ogi_file_write_at(int fd, uint64_t offset, const void *data, size_t size, size_t *done);
/* This one gives EPIPE where a write would raise SIGPIPE and end the host. */
int ogi_stream_write(int fd, const void *data, size_t size, size_t *done);

/* Have two files share blocks, where the file system can. All is in multiples of OGI_FILE_BLOCK. */
bool ogi_file_share(int from, uint64_t from_offset, int to, uint64_t to_offset, uint64_t size);
/* Set room aside for a new file, which makes writing it quicker. It is only a hint. */
void ogi_file_reserve(int fd, uint64_t size);

int ogi_file_set_mode(int fd, uint32_t mode);
int ogi_file_sync(int fd);
int ogi_path_rename(const char *from, const char *to);
void ogi_path_remove(const char *path);

#endif
