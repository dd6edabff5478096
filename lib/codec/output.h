/* Carrying out a plan: into memory, a stream or a new file, or only to compare with an old one. */
#ifndef OGI_CODEC_OUTPUT_H
#define OGI_CODEC_OUTPUT_H

#include "codec/plan.h"

/* What all the files of one save have in common. */
struct ogi_progress {
    og_progress_fn report;
    void *context;
    uint64_t done;
    uint64_t total;
    size_t threads; /* from 1 to OGI_MOST_THREADS */
};

/* `memory` has room for the plan's size. */
og_status ogi_write_memory(struct ogi_plan *plan, void *memory, struct ogi_progress *progress);
og_status ogi_write_stream(struct ogi_plan *plan, int fd, const char *name,
                           struct ogi_progress *progress);

/* Whether the regular file at `path` holds exactly the planned bytes. */
og_status ogi_file_matches(struct ogi_plan *plan, const char *path, struct ogi_progress *progress,
                           bool *matches);

/* A hidden name in `folder` that no file is likely to have, to free. NULL on failure. */
char *ogi_temporary_path(const char *folder);

/*
 * Write a whole temporary file in `folder`, to be renamed to `name`. On success the caller frees
 * `*path`, and renames or removes the file.
 *
 * `mode` is that of the file which it will replace, or NULL; `sync` makes it durable first.
 */
og_status ogi_write_temporary(struct ogi_plan *plan, const char *folder, const char *name,
                              const uint32_t *mode, bool sync, struct ogi_progress *progress,
                              char **path);

#endif
