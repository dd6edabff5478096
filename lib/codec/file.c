#include "codec/file.h"

#include "codec/data.h"
#include "codec/decode.h"

#include <errno.h>

static void destroy_file(struct ogi_source *source)
{
    struct ogi_file *file = (struct ogi_file *)source;
    (void)ogi_file_close(file->fd);
    free(file->name);
    free(file->memory);
    free(file->path);
    free(file->pieces.items);
    free(file->location);
    free(file->folder);
    free(file->problem);
    free(file);
}

static const struct ogi_source_methods FILE_METHODS = {
    .tensor_payload = ogi_inline_payload,
    .load_strings = ogi_load_strings,
    .load_attr = ogi_load_attr,
    .destroy = destroy_file,
};

struct ogi_file *ogi_file_new(const char *name)
{
    struct ogi_file *file = ogi_calloc(1, sizeof *file);
    if (!file)
        return NULL;
    file->source = (struct ogi_source){&FILE_METHODS, 1};
    file->id = ogi_random();
    file->fd = -1;
    file->name = ogi_format("%s", name);
    if (file->name)
        return file;
    free(file);
    return NULL;
}

og_status ogi_file_borrow(const struct ogi_file *file, int *fd)
{
    if (file->problem)
        return ogi_fail(OG_ERROR_IO, "%s", file->problem);
    *fd = file->fd;
    int error = *fd < 0 ? ogi_file_open(file->path, OGI_READ_NO_WAIT, fd) : 0;
    return error ? ogi_fail_system(error, "cannot open %s", file->name) : OG_OK;
}

void ogi_file_give_back(const struct ogi_file *file, int fd)
{
    if (fd != file->fd)
        (void)ogi_file_close(fd);
}

static og_status has_changed(const struct ogi_file *file)
{
    return ogi_fail(OG_ERROR_IO, "%s has changed since it was opened", file->name);
}

bool ogi_file_is_unchanged(const struct ogi_file *file, const struct ogi_file_info *now)
{
    return ogi_same_file(now, &file->info) && now->size == file->info.size &&
           now->modified_seconds == file->info.modified_seconds &&
           now->modified_nanoseconds == file->info.modified_nanoseconds;
}

og_status ogi_file_verify(const struct ogi_file *file, int fd)
{
    struct ogi_file_info now = file->info;
    int error = fd == file->fd ? ogi_file_refresh(fd, &now) : ogi_file_info(fd, &now);
    if (error)
        return ogi_fail_system(error, "cannot read %s", file->name);
    return ogi_file_is_unchanged(file, &now) ? OG_OK : has_changed(file);
}

og_status ogi_file_read_patch(const struct ogi_file *file, const struct ogi_patch *patch, char *out)
{
    for (size_t row = 0; file->memory && row < patch->rows; row++)
        memcpy(out + row * patch->out_pitch, file->memory + patch->start + row * patch->pitch,
               patch->length);
    if (file->memory)
        return OG_OK;
    int fd, error = 0;
    size_t done = patch->length;
    TRY(ogi_file_borrow(file, &fd));
    for (size_t row = 0; row < patch->rows && !error && done == patch->length; row++)
        error = ogi_file_read_at(fd, patch->start + row * patch->pitch,
                                 out + row * patch->out_pitch, patch->length, &done);
    og_status status = error                  ? ogi_fail_system(error, "cannot read %s", file->name)
                       : done < patch->length ? has_changed(file)
                                              : ogi_file_verify(file, fd);
    ogi_file_give_back(file, fd);
    return status;
}

og_status ogi_file_read(const struct ogi_file *file, uint64_t offset, void *buffer, size_t size)
{
    return ogi_file_read_patch(file, &(struct ogi_patch){offset, size, .rows = 1}, buffer);
}

og_status ogi_real_folder(const char *path, char **folder)
{
    char *given = ogi_path_folder(path);
    if (!given)
        return OG_ERROR_MEMORY;
    int error = ogi_path_resolve(given, folder);
    og_status status = error == ENOMEM ? ogi_out_of_memory()
                       : error         ? ogi_fail_system(error, "cannot use folder %s", given)
                                       : OG_OK;
    free(given);
    return status;
}

bool ogi_is_bad_path(int error_number)
{
    return error_number == ENOENT || error_number == ENOTDIR || error_number == ELOOP ||
           error_number == ENAMETOOLONG || error_number == EACCES || error_number == EPERM ||
           error_number == EINVAL || error_number == EILSEQ;
}

og_status ogi_look_at(const char *path, bool follow_link, struct ogi_file_info *info, bool *exists)
{
    int error = ogi_path_info(path, follow_link, info);
    *exists = error == 0;
    return error && !ogi_is_bad_path(error) ? ogi_fail_system(error, "cannot use %s", path) : OG_OK;
}
