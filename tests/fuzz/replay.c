/* Runs a fuzzer on each file under a path, without libFuzzer, so that findings stay fixed. */
#define _XOPEN_SOURCE 700

#include "fuzz.h"

#include <dirent.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static size_t replayed;

static bool replay_file(const char *path, size_t size)
{
    (void)fprintf(stderr, "%s\n", path);
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    /* No spare byte, so that AddressSanitizer sees a read past the end. */
    uint8_t *data = malloc(size ? size : 1);
    bool whole = data && fread(data, 1, size, file) == size;
    if (whole)
        (void)LLVMFuzzerTestOneInput(data, size);
    free(data);
    replayed++;
    return fclose(file) == 0 && whole;
}

static bool replay(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    if (!S_ISDIR(status.st_mode))
        return replay_file(path, (size_t)status.st_size);
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    bool whole = true;
    for (const struct dirent *entry; whole && (entry = readdir(folder));) {
        char inner[4096];
        (void)snprintf(inner, sizeof inner, "%s/%s", path, entry->d_name);
        whole = entry->d_name[0] == '.' || replay(inner);
    }
    return closedir(folder) == 0 && whole;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (!replay(argv[i])) {
            perror(argv[i]);
            return EXIT_FAILURE;
        }
    }
    printf("replayed %zu inputs\n", replayed);
    return replayed ? EXIT_SUCCESS : EXIT_FAILURE;
}
