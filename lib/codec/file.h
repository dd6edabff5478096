/* The bytes of a model file or a data file. Once a parse is over, threads may share one. */
#ifndef OGI_CODEC_FILE_H
#define OGI_CODEC_FILE_H

#include "base/path.h"
#include "base/system.h"
#include "ir/element.h"
#include "ir/payload.h"

/* One range of a message that came in several. */
struct ogi_piece {
    uint32_t offset;
    uint32_t length;
    uint32_t next; /* 0 after the last */
    uint32_t last; /* kept in the first */
};

struct ogi_file {
    struct ogi_source source;
    uint64_t id;
    char *name; /* for messages */
    uint64_t size;
    unsigned char *memory; /* its bytes, if they are not on disk */
    int fd;                /* -1 if it is opened by `path` for each use */
    char *path;
    struct ogi_file_info info; /* as it was at the parse */
    VECTOR(struct ogi_piece) pieces;

    /* Only for a data file. */
    char *location;
    char *folder;        /* the real folder in which it was sought; NULL if the model had none */
    char *problem;       /* why it cannot be read, or NULL */
    uint64_t used_bytes; /* by the tensors that were parsed */
};

/* A file with no content yet, to release. NULL on failure. */
struct ogi_file *ogi_file_new(const char *name);

static inline struct ogi_file *ogi_file_retain(struct ogi_file *file)
{
    atomic_fetch_add(&file->source.references, 1);
    return file;
}

static inline void ogi_file_release(struct ogi_file *file)
{
    ogi_source_release(file ? &file->source : NULL);
}

static inline struct ogi_file *ogi_file_of(const void *handle)
{
    return (struct ogi_file *)ogi_source_of(handle);
}

/* A descriptor for a file on disk, to give back. */
og_status ogi_file_borrow(const struct ogi_file *file, int *fd);
void ogi_file_give_back(const struct ogi_file *file, int fd);

/* Fail if the file is no longer as it was parsed. Call this after reading, before using. */
og_status ogi_file_verify(const struct ogi_file *file, int fd);
/* Whether `now` describes this file as it was when it was opened. */
bool ogi_file_is_unchanged(const struct ogi_file *file, const struct ogi_file_info *now);

/* Whether its bytes lie in the file on disk that `info` describes. */
static inline bool ogi_file_is(const struct ogi_file *file, const struct ogi_file_info *info)
{
    return !file->memory && !file->problem && ogi_same_file(&file->info, info);
}

/* Read and verify. The range must lie within `size`. */
og_status ogi_file_read(const struct ogi_file *file, uint64_t offset, void *buffer, size_t size);
og_status ogi_file_read_patch(const struct ogi_file *file, const struct ogi_patch *patch,
                              char *out);

/* The real path of the folder that holds `path`, to free. */
og_status ogi_real_folder(const char *path, char **folder);

/* Whether a system error is about the path itself, so that asking again would give the same. */
bool ogi_is_bad_path(int error_number);

/* Like ogi_path_info(). A bad path is an answer, but a failing system is OG_ERROR_IO. */
og_status ogi_look_at(const char *path, bool follow_link, struct ogi_file_info *info, bool *exists);

#endif
