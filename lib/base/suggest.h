/* The names nearest to one that is unknown. The command compiles this too, so it needs only libc.
 */
#ifndef OGI_BASE_SUGGEST_H
#define OGI_BASE_SUGGEST_H

#include <stddef.h>

enum {
    OGI_MOST_SUGGESTIONS = 3
};

/* Set `wanted` and zero the rest. */
struct ogi_suggestions {
    const char *wanted;
    size_t count;
    const char *names[OGI_MOST_SUGGESTIONS];
    size_t distances[OGI_MOST_SUGGESTIONS];
    char text[1024];
};

/* Keep `name`, which is not copied, if it is among the nearest so far. */
void ogi_consider_name(struct ogi_suggestions *nearest, const char *name);

/* "; did you mean 'a' or 'b'?", or "" if no name came near. It lies in `nearest`. */
const char *ogi_suggestion_text(struct ogi_suggestions *nearest);

#endif
