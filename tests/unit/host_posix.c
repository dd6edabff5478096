#define _XOPEN_SOURCE 700
#define _DARWIN_C_SOURCE

#include "host.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

const char *make_scratch_folder(void)
{
    const char *parent = getenv("TMPDIR");
    char *folder = mkdtemp((char *)formatted("%s/onnxgraph-XXXXXX", parent ? parent : "/tmp"));
    assert_non_null(folder);
    return folder;
}

void make_folder(const char *path)
{
    (void)mkdir(path, 0777);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

bool remove_folder(const char *path)
{
    return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0;
}

void visit_folder(const char *path, void (*visit)(void *context, const char *name), void *context)
{
    DIR *folder = opendir(path);
    if (!folder) {
        fail_msg("%s is missing", path);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder));)
        visit(context, entry->d_name);
    closedir(folder);
}

FILE *open_stream(const char *path, const char *mode)
{
    return fopen(path, mode);
}

void write_at(const char *path, int64_t offset, struct bytes bytes)
{
    int fd = open(path, O_WRONLY | O_CREAT, 0600);
    assert_int_equal(pwrite(fd, bytes.data, bytes.size, offset), bytes.size);
    assert_int_equal(close(fd), 0);
}

void resize_file(const char *path, int64_t size)
{
    assert_int_equal(truncate(path, size), 0);
}

bool make_link(const char *target, const char *path)
{
    assert_int_equal(symlink(target, path), 0);
    return true;
}

void make_pipe(int ends[2])
{
    assert_int_equal(pipe(ends), 0);
}

struct thread {
    pthread_t id;
};

struct thread *start_thread(void *(*work)(void *), void *context)
{
    struct thread *thread = keep(malloc(sizeof *thread));
    assert_int_equal(pthread_create(&thread->id, NULL, work, context), 0);
    return thread;
}

void join_thread(struct thread *thread)
{
    assert_int_equal(pthread_join(thread->id, NULL), 0);
}

long peak_mib(void)
{
    struct rusage usage;
    assert_int_equal(getrusage(RUSAGE_SELF, &usage), 0);
#if defined(__APPLE__)
    return usage.ru_maxrss >> 20;
#else
    return usage.ru_maxrss >> 10;
#endif
}
