/* How this system spells paths. Nothing here looks at a file. */
#ifndef OGI_BASE_PATH_H
#define OGI_BASE_PATH_H

#include <stdbool.h>

/* What follows the last separator, or the drive. It points into `path`. */
const char *ogi_path_name(const char *path);

/* These two give a path to free, or NULL with OG_ERROR_MEMORY. A bare name's folder is ".". */
char *ogi_path_folder(const char *path);
char *ogi_path_join(const char *folder, const char *name);

/* Whether it begins at a root, a drive or a server. */
bool ogi_path_is_rooted(const char *path);
/* Whether its very text can name something other than a file under the folder it is joined to. */
bool ogi_path_escapes(const char *path);
/* Both must be resolved. */
bool ogi_path_is_inside(const char *path, const char *folder);

/* Whether it can only be a file of that very name, in the folder it is joined to. */
bool ogi_is_file_name(const char *name);

#endif
