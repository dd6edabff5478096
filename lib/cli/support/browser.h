/* Showing a page to the user. */
#ifndef SUPPORT_BROWSER_H
#define SUPPORT_BROWSER_H

/** @return A path for a page in a new temporary folder that only the user can read, to free(). */
char *new_page_path(void);

/** Start the program that BROWSER names, or the desktop's choice. A failure is only a warning. */
void open_in_browser(const char *path);

#endif
