/* Between our UTF-8 and the UTF-16 of Windows. Each result is to free, or NULL with errno set. */
#ifndef OGI_BASE_WINDOWS_TEXT_H
#define OGI_BASE_WINDOWS_TEXT_H

#include <stdbool.h>
#include <stddef.h>

wchar_t *ogi_widen(const char *text);
char *ogi_narrow(const wchar_t *text);

/* The absolute form that begins with \\?\, and so may be of any length. A device keeps \\.\. */
wchar_t *ogi_wide_path(const char *path);
/* Whether such a path names a device, such as NUL or a pipe. */
bool ogi_is_device_path(const wchar_t *path);
/* Such a path as people write it. */
char *ogi_narrow_path(const wchar_t *path);

#endif
