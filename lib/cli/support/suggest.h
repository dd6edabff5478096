/* The names nearest to one that is unknown. */
#ifndef SUPPORT_SUGGEST_H
#define SUPPORT_SUGGEST_H

#include <stddef.h>

enum {
    MOST_SUGGESTIONS = 3
};

/** Set `wanted` and zero the rest. */
struct suggestions {
    const char *wanted;
    size_t count;
    const char *names[MOST_SUGGESTIONS];
    size_t distances[MOST_SUGGESTIONS];
    char text[1024];
};

/** Keep `name`, which is not copied, if it is among the nearest so far. */
void consider_name(struct suggestions *nearest, const char *name);

/** @return "; did you mean 'a' or 'b'?", or "" if no name came near. It lies in `nearest`. */
const char *suggestion_text(struct suggestions *nearest);

#endif
