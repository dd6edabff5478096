/* For the examples that must not write over what they read. */
#ifndef SAME_FILE_H
#define SAME_FILE_H

#include <stdbool.h>

#if defined(_WIN32)
#include <windows.h>

/* stat() gives every file the same number here. */
static inline bool identify(const char *path, BY_HANDLE_FILE_INFORMATION *facts)
{
    HANDLE file = CreateFileA(path, 0, 0, NULL, OPEN_EXISTING, 0, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    bool is_known = GetFileType(file) == FILE_TYPE_DISK && GetFileInformationByHandle(file, facts);
    CloseHandle(file);
    return is_known;
}

static inline bool is_same_file(const char *path, const char *other_path)
{
    BY_HANDLE_FILE_INFORMATION file;
    BY_HANDLE_FILE_INFORMATION other;
    return identify(path, &file) && identify(other_path, &other) &&
           file.dwVolumeSerialNumber == other.dwVolumeSerialNumber &&
           file.nFileIndexHigh == other.nFileIndexHigh && file.nFileIndexLow == other.nFileIndexLow;
}
#else
#include <sys/stat.h>

static inline bool is_same_file(const char *path, const char *other_path)
{
    struct stat file;
    struct stat other;
    return stat(path, &file) == 0 && stat(other_path, &other) == 0 && S_ISREG(file.st_mode) &&
           file.st_dev == other.st_dev && file.st_ino == other.st_ino;
}
#endif

#endif
