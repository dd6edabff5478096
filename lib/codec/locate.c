#include "codec/locate.h"

#include <errno.h>

/* A model may have a file for each tensor; past this many they are opened for each use. */
enum {
    MOST_KEPT_OPEN = 32
};

/* `*path` is to be freed, and `*cause` is NULL if the file is fit for use. */
static og_status find_file(const char *location, const char *folder, const char *other_folder,
                           char **path, struct ogi_file_info *info, const char **cause, int *error)
{
    *path = NULL;
    *error = 0;
    *cause = !*location                   ? "the model does not name it"
             : ogi_path_escapes(location) ? "it lies outside the model's folder"
                                          : NULL;
    if (*cause)
        return OG_OK;
    char *given = ogi_path_join(folder, location);
    if (!given)
        return OG_ERROR_MEMORY;
    *error = ogi_path_resolve(given, path);
    free(given);
    if (*error == ENOMEM)
        return ogi_out_of_memory();
    if (*error == 0)
        *error = ogi_path_info(*path, true, info);
    if (*error && !ogi_is_bad_path(*error))
        return ogi_fail_system(*error, "cannot read data file %s/%s", folder, location);
    if (*error)
        *cause = "";
    else if (!ogi_path_is_inside(*path, folder) &&
             !(other_folder && ogi_path_is_inside(*path, other_folder)))
        *cause = "it is a link that leads outside the model's folder";
    else if (info->kind != OGI_REGULAR)
        *cause = "it is not a regular file";
    return OG_OK;
}

static og_status find_folders(struct ogi_locator *locator)
{
    if (locator->folder || (!locator->data_folder && !locator->model_path))
        return OG_OK;
    if (locator->data_folder) {
        int error = ogi_path_resolve(locator->data_folder, &locator->folder);
        return error ? ogi_fail_system(error, "cannot use data folder %s", locator->data_folder)
                     : OG_OK;
    }
    char *resolved;
    int error = ogi_path_resolve(locator->model_path, &resolved);
    if (error)
        return ogi_fail_system(error, "cannot resolve its path");
    og_status status = ogi_real_folder(resolved, &locator->resolved_model_folder);
    free(resolved);
    return status == OG_OK ? ogi_real_folder(locator->model_path, &locator->folder) : status;
}

static og_status open_data_file(struct ogi_locator *locator, struct ogi_file *file)
{
    const char *cause = "the model was not read from a folder, and no data folder was given";
    int error = 0;
    if (locator->folder) {
        if (!(file->folder = ogi_format("%s", locator->folder)))
            return OG_ERROR_MEMORY;
        TRY(find_file(file->location, locator->folder, locator->resolved_model_folder, &file->path,
                      &file->info, &cause, &error));
    }
    if (!cause && locator->files.count <= MOST_KEPT_OPEN)
        error = ogi_file_open(file->path, OGI_READ_NO_WAIT, &file->fd);
    if (!cause && !error) {
        file->size = file->info.size;
        return OG_OK;
    }
    /* Running out of descriptors, say, must not make the file count as missing for good. */
    if (error && !ogi_is_bad_path(error))
        return ogi_fail_system(error, "cannot read data file %s", file->name);
    char text[128];
    file->problem = ogi_format("cannot read data file %s: %s", file->name,
                               error ? ogi_system_error(error, text, sizeof text) : cause);
    return file->problem ? OG_OK : OG_ERROR_MEMORY;
}

og_status ogi_locate(struct ogi_locator *locator, const char *location, struct ogi_file **file)
{
    union ogi_word *known = ogi_map_put_text(&locator->by_location, location);
    if (!known)
        return OG_ERROR_MEMORY;
    *file = known->pointer;
    if (*file)
        return OG_OK;
    TRY(find_folders(locator));
    TRY(VECTOR_RESERVE(locator->files, 1));
    bool is_in_folder = locator->folder && !ogi_path_is_rooted(location);
    char *name =
        is_in_folder ? ogi_path_join(locator->folder, location) : ogi_format("%s", location);
    *file = name ? ogi_file_new(name) : NULL;
    free(name);
    if (!*file)
        return OG_ERROR_MEMORY;
    locator->files.items[locator->files.count++] = *file;
    known->pointer = *file;
    (*file)->location = ogi_format("%s", location);
    return (*file)->location ? open_data_file(locator, *file) : OG_ERROR_MEMORY;
}

void ogi_locator_free(struct ogi_locator *locator)
{
    for (size_t i = 0; i < locator->files.count; i++)
        ogi_file_release(locator->files.items[i]);
    free(locator->files.items);
    ogi_map_free(&locator->by_location);
    free(locator->folder);
    free(locator->resolved_model_folder);
}

og_status ogi_is_found_from(const struct ogi_file *file, const char *folder, bool *is_found)
{
    /* A reference that never worked is no worse off where it stands. */
    if (file->problem && file->folder) {
        *is_found = strcmp(file->folder, folder) == 0;
        return OG_OK;
    }
    char *path;
    struct ogi_file_info info;
    const char *cause;
    int error;
    og_status status = find_file(file->location, folder, NULL, &path, &info, &cause, &error);
    free(path);
    TRY(status);
    *is_found = !cause && (file->problem || ogi_file_is_unchanged(file, &info));
    return OG_OK;
}
