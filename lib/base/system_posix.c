#if defined(__linux__) && !defined(OG_PORTABLE)
#define USE_LINUX_CALLS 1
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#else
#define USE_LINUX_CALLS 0
#define _XOPEN_SOURCE 700 // NOLINT(bugprone-reserved-identifier)
#define _DARWIN_C_SOURCE  // NOLINT(bugprone-reserved-identifier)
#endif
/* Else a 32-bit system cannot look at a file that is dated after 2038. */
#define _TIME_BITS 64 // NOLINT(bugprone-reserved-identifier)

#include "base/system.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#if USE_LINUX_CALLS
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>
#endif

#if defined(__APPLE__)
#define st_mtim st_mtimespec
#endif

/* macOS refuses to move 2 GiB at once, where others do a part. */
static size_t at_once(size_t size)
{
    return size < 1 << 30 ? size : 1 << 30;
}

static int error_of(long result)
{
    return result < 0 ? errno : 0;
}

#if USE_LINUX_CALLS
static size_t whole_pages(size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return (size + page - 1) / page * page;
}

/* The kernel gives huge pages only to aligned ranges, so map extra and trim both ends. */
static void *map_huge_pages(size_t size)
{
    size = whole_pages(size);
    char *start = mmap(NULL, size + OGI_HUGE_PAGE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) { // NOLINT(performance-no-int-to-ptr)
        (void)ogi_out_of_memory();
        return NULL;
    }
    size_t lead = -(uintptr_t)start % OGI_HUGE_PAGE;
    if (lead)
        munmap(start, lead);
    munmap(start + lead + size, OGI_HUGE_PAGE - lead);
    madvise(start + lead, size, MADV_HUGEPAGE);
    return start + lead;
}
#endif

void *ogi_pages_alloc(size_t size)
{
#if USE_LINUX_CALLS
    if (size >= OGI_HUGE_PAGE && size <= SIZE_MAX / 2)
        return map_huge_pages(size);
#endif
    return ogi_calloc(size, 1);
}

void ogi_pages_free(void *memory, size_t size)
{
#if USE_LINUX_CALLS
    if (memory && size >= OGI_HUGE_PAGE) {
        munmap(memory, whole_pages(size));
        return;
    }
#endif
    (void)size;
    free(memory);
}

uint64_t ogi_random(void)
{
    uint64_t random = 0;
#if USE_LINUX_CALLS
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) == sizeof random)
        return random;
#elif defined(__APPLE__)
    arc4random_buf(&random, sizeof random);
    return random;
#endif
    /* The clock and a randomized address are enough to keep a file from guessing a seed. */
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    random = (uint64_t)now.tv_sec * 1000000007U + (uint64_t)now.tv_nsec;
    return (random ^ (uintptr_t)&now ^ (uint64_t)getpid() << 40) * 0x9e3779b97f4a7c15U;
}

const char *ogi_system_error(int error_number, char *buffer, size_t size)
{
#if USE_LINUX_CALLS && defined(__GLIBC__)
    return strerror_r(error_number, buffer, size);
#else
    return strerror_r(error_number, buffer, size) == 0 ? buffer : "unknown error";
#endif
}

size_t ogi_core_count(void)
{
#if USE_LINUX_CALLS
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (size_t)CPU_COUNT(&allowed);
#endif
#ifdef _SC_NPROCESSORS_ONLN
    long count = sysconf(_SC_NPROCESSORS_ONLN);
    return count > 0 ? (size_t)count : 1;
#else
    return 1;
#endif
}

struct ogi_crew {
    pthread_mutex_t lock;
    ogi_work_fn *work;
    void *context;
};

struct crew_member {
    struct ogi_crew *crew;
    size_t index;
    pthread_t thread;
};

static void *run_member(void *argument)
{
    const struct crew_member *member = argument;
    member->crew->work(member->crew->context, member->crew, member->index);
    return NULL;
}

void ogi_run_threads(size_t count, ogi_work_fn *work, void *context)
{
    struct ogi_crew crew = {PTHREAD_MUTEX_INITIALIZER, work, context};
    struct crew_member members[OGI_MOST_THREADS];
    size_t started = 1;
    pthread_attr_t attributes;
    if (count > 1 && pthread_attr_init(&attributes) == 0) {
        sigset_t all, before;
        sigfillset(&all);
        pthread_attr_setstacksize(&attributes, OGI_THREAD_STACK);
        pthread_sigmask(SIG_BLOCK, &all, &before);
        for (; started < count && started < OGI_MOST_THREADS; started++) {
            struct crew_member *member = &members[started];
            *member = (struct crew_member){.crew = &crew, .index = started};
            if (pthread_create(&member->thread, &attributes, run_member, member) != 0)
                break;
        }
        pthread_sigmask(SIG_SETMASK, &before, NULL);
        pthread_attr_destroy(&attributes);
    }
    work(context, &crew, 0);
    while (--started > 0)
        pthread_join(members[started].thread, NULL);
    pthread_mutex_destroy(&crew.lock);
}

void ogi_crew_lock(struct ogi_crew *crew)
{
    pthread_mutex_lock(&crew->lock);
}

void ogi_crew_unlock(struct ogi_crew *crew)
{
    pthread_mutex_unlock(&crew->lock);
}

static int convert_info(int result, const struct stat *status, struct ogi_file_info *info)
{
    if (result < 0)
        return errno;
    *info = (struct ogi_file_info){
        .kind = S_ISREG(status->st_mode)   ? OGI_REGULAR
                : S_ISDIR(status->st_mode) ? OGI_FOLDER
                : S_ISLNK(status->st_mode) ? OGI_LINK
                                           : OGI_STREAM,
        .mode = status->st_mode & 0777,
        .name_count = status->st_nlink,
        .device = status->st_dev,
        .inode = status->st_ino,
        .size = (uint64_t)status->st_size,
        .modified_seconds = status->st_mtim.tv_sec,
        .modified_nanoseconds = status->st_mtim.tv_nsec,
    };
    return 0;
}

int ogi_path_info(const char *path, bool follow_link, struct ogi_file_info *info)
{
    struct stat status;
    return convert_info(follow_link ? stat(path, &status) : lstat(path, &status), &status, info);
}

int ogi_file_info(int fd, struct ogi_file_info *info)
{
    struct stat status;
    return convert_info(fstat(fd, &status), &status, info);
}

int ogi_file_refresh(int fd, struct ogi_file_info *info)
{
    return ogi_file_info(fd, info);
}

int ogi_path_resolve(const char *path, char **resolved)
{
    *resolved = realpath(path, NULL);
    return *resolved ? 0 : errno;
}

bool ogi_is_same_name(const char *name, const char *other)
{
#if defined(__APPLE__)
    return strcasecmp(name, other) == 0;
#else
    return strcmp(name, other) == 0;
#endif
}

int ogi_file_open(const char *path, enum ogi_open_mode mode, int *fd)
{
    static const int flags[] = {
        [OGI_READ] = O_RDONLY,
        [OGI_READ_NO_WAIT] = O_RDONLY | O_NONBLOCK,
        [OGI_WRITE_EXISTING] = O_WRONLY | O_TRUNC,
        [OGI_CREATE_NEW] = O_WRONLY | O_CREAT | O_EXCL,
    };
    *fd = open(path, flags[mode] | O_CLOEXEC | O_NOCTTY, 0666);
    return error_of(*fd);
}

int ogi_file_close(int fd)
{
    return fd < 0 ? 0 : error_of(close(fd));
}

int ogi_file_read_at(int fd, uint64_t offset, void *buffer, size_t size, size_t *done)
{
    for (*done = 0; *done < size;) {
        ssize_t got =
            pread(fd, (char *)buffer + *done, at_once(size - *done), (off_t)(offset + *done));
        if (got == 0)
            break;
        if (got > 0)
            *done += (size_t)got;
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

/* A descriptor from the host may be non-blocking: wait for it, and have the caller try again. */
static int finish_transfer(ssize_t result, int fd, short event, size_t *done)
{
    *done = result < 0 ? 0 : (size_t)result;
    if (result >= 0 || errno != EAGAIN)
        return error_of(result);
    struct pollfd wait = {.fd = fd, .events = event};
    (void)poll(&wait, 1, -1);
    return EINTR;
}

int ogi_stream_read(int fd, void *buffer, size_t size, size_t *done)
{
    return finish_transfer(read(fd, buffer, at_once(size)), fd, POLLIN, done);
}

int ogi_file_write_at(int fd, uint64_t offset, const void *data, size_t size, size_t *done)
{
    return finish_transfer(pwrite(fd, data, at_once(size), (off_t)offset), fd, POLLOUT, done);
}

#if defined(__APPLE__)
/* Here the signal would go to any thread, so it is switched off at the descriptor. */
int ogi_stream_write(int fd, const void *data, size_t size, size_t *done)
{
    bool was_silenced = fcntl(fd, F_GETNOSIGPIPE) == 0 && fcntl(fd, F_SETNOSIGPIPE, 1) == 0;
    int error = finish_transfer(write(fd, data, at_once(size)), fd, POLLOUT, done);
    if (was_silenced)
        (void)fcntl(fd, F_SETNOSIGPIPE, 0);
    return error;
}
#else
int ogi_stream_write(int fd, const void *data, size_t size, size_t *done)
{
    sigset_t broken_pipe;
    sigset_t before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    int error = finish_transfer(write(fd, data, at_once(size)), fd, POLLOUT, done);
    /* A write that the reader cut short raises the signal too, without an error. */
    if (*done < size && !sigismember(&before, SIGPIPE))
        (void)sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}
#endif

bool ogi_file_share(int from, uint64_t from_offset, int to, uint64_t to_offset, uint64_t size)
{
#if USE_LINUX_CALLS
    /* FICLONERANGE, spelled out since not every C library comes with the kernel's headers. */
    uint64_t range[4] = {(uint64_t)from, from_offset, size, to_offset};
    return ioctl(to, _IOW(0x94, 13, range), range) == 0;
#else
    (void)from, (void)from_offset, (void)to, (void)to_offset, (void)size;
    return false;
#endif
}

void ogi_file_reserve(int fd, uint64_t size)
{
#if USE_LINUX_CALLS
    (void)fallocate(fd, 0, 0, (off_t)size);
#else
    (void)fd, (void)size;
#endif
}

int ogi_file_set_mode(int fd, uint32_t mode)
{
    return error_of(fchmod(fd, (mode_t)mode));
}

int ogi_file_sync(int fd)
{
#if defined(F_BARRIERFSYNC)
    /* After a mere fsync, macOS lets the disk write the rename before the data. */
    if (fcntl(fd, F_BARRIERFSYNC) == 0)
        return 0;
#endif
    return error_of(fsync(fd));
}

int ogi_path_rename(const char *from, const char *to)
{
    return error_of(rename(from, to));
}

void ogi_path_remove(const char *path)
{
    (void)unlink(path);
}
