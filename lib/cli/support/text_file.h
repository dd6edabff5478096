/* Text files that users write: lists of names, and rules. */
#ifndef SUPPORT_TEXT_FILE_H
#define SUPPORT_TEXT_FILE_H

#include "support/names.h"

/** @return The text of a file, or of standard input for "-", as UTF-8 with no mark, to free(). */
char *read_text_file(const char *path);

/**
 * Append a name for each line, but for blank lines and those that start with #.
 *
 * @param known  May be NULL. A line that it knows is a name as it stands, blanks and all.
 * @return The number of names added.
 */
size_t read_name_list(struct names *names, const char *path, og_graph *graph, known_fn known);

#endif
