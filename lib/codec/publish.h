/* Putting a model and its data files in place, so that a crash leaves the old model or the new. */
#ifndef OGI_CODEC_PUBLISH_H
#define OGI_CODEC_PUBLISH_H

#include "codec/layout.h"
#include "codec/output.h"

/* A model that is written, and has yet to take its place. Zero it to start. */
struct ogi_staged {
    char *temporary;
    bool replaces;
    VECTOR(char *) created; /* its new data files */
    bool is_placed;
};

/*
 * `path` lies in the layout's folder. After a failure, no file is left that was not there before.
 * With `staged`, which may be NULL, the model waits there; the options then name no data file.
 */
og_status ogi_publish(struct ogi_layout *layout, const char *path, struct ogi_progress *progress,
                      struct ogi_staged *staged);

/* Put it at `path`. */
og_status ogi_staged_place(struct ogi_staged *staged, const char *path);
/* Free it. Unless it is kept, its files go too, except for one that has replaced another. */
void ogi_staged_end(struct ogi_staged *staged, const char *path, bool is_kept);

#endif
