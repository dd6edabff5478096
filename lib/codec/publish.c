#include "codec/publish.h"

#include <errno.h>

struct publication {
    struct ogi_layout *layout;
    struct ogi_progress *progress;
    const char *path;
    const char *name;
    struct ogi_staged *staged;
    bool replaces;
    struct ogi_file_info old;
    VECTOR(char *) created; /* removed unless the model comes to refer to them */
};

static void forget_created(struct publication *publication, bool remove)
{
    for (size_t i = 0; i < publication->created.count; i++) {
        if (remove)
            ogi_path_remove(publication->created.items[i]);
        free(publication->created.items[i]);
    }
    publication->created.count = 0;
}

/* Ends a temporary file, whether or not it was renamed. */
static void drop_temporary(char *path)
{
    if (path)
        ogi_path_remove(path);
    free(path);
}

static og_status rename_file(const char *from, const char *to)
{
    int error = ogi_path_rename(from, to);
    return error ? ogi_fail_system(error, "cannot write %s", to) : OG_OK;
}

static og_status write_beside(struct publication *publication, struct ogi_plan *plan,
                              const char *name, char **temporary)
{
    bool has_mode = publication->replaces && publication->old.kind == OGI_REGULAR;
    return ogi_write_temporary(plan, publication->layout->folder, name,
                               has_mode ? &publication->old.mode : NULL, publication->replaces,
                               publication->progress, temporary);
}

static og_status publish_model(struct publication *publication)
{
    char *temporary;
    TRY(write_beside(publication, &publication->layout->model_plan, publication->path, &temporary));
    if (publication->staged) {
        *publication->staged = (struct ogi_staged){
            .temporary = temporary,
            .replaces = publication->replaces,
            .created = {publication->created.items, publication->created.count,
                        publication->created.capacity},
        };
        memset(&publication->created, 0, sizeof publication->created);
        return OG_OK;
    }
    og_status status = rename_file(temporary, publication->path);
    if (status == OG_OK) {
        forget_created(publication, false);
        free(temporary);
    } else {
        drop_temporary(temporary);
    }
    return status;
}

/* Uses `path` if it is free or already holds the right bytes. `*temporary` is written on first
 * need. */
static og_status try_path(struct publication *publication, struct ogi_data_file *file,
                          const char *path, char **temporary, bool *is_used)
{
    struct ogi_file_info info;
    bool exists;
    TRY(ogi_look_at(path, false, &info, &exists));
    if (exists) {
        TRY(ogi_file_matches(&file->plan, path, publication->progress, is_used));
        if (*is_used && !*temporary)
            publication->progress->done += file->plan.size;
        return OG_OK;
    }
    if (!*temporary)
        TRY(write_beside(publication, &file->plan, path, temporary));
    TRY(VECTOR_RESERVE(publication->created, 1));
    char *created = ogi_format("%s", path);
    if (!created)
        return OG_ERROR_MEMORY;
    /* The name is taken first, so as not to replace a file that appeared meanwhile. A hard link
     * would do that too, but a killed save would leave two, and onnx.load refuses such a file. */
    int fd;
    int error = ogi_file_open(path, OGI_CREATE_NEW, &fd);
    og_status status =
        error && error != EEXIST ? ogi_fail_system(error, "cannot create %s", path) : OG_OK;
    if (!error) {
        (void)ogi_file_close(fd);
        status = rename_file(*temporary, path);
        if (status != OG_OK)
            ogi_path_remove(path);
    }
    *is_used = status == OG_OK && !error;
    if (*is_used)
        publication->created.items[publication->created.count++] = created;
    else
        free(created);
    return status;
}

/* A tensor's name is any text, so only its plainest characters go into a path. */
static char *name_for_tensor(const char *model, const struct ogi_placed_tensor *placed,
                             size_t attempt)
{
    enum {
        LONGEST_LABEL = 120
    };
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-";
    const char *name = og_tensor_name(placed->tensor);
    char *label = *name ? ogi_format("%.*s", LONGEST_LABEL, name) : ogi_format("%zu", placed->rank);
    if (!label)
        return NULL;
    /* onnx refuses a location with two dots in a row. */
    for (char *next = label; *next; next++)
        if (*next == '.' ? next == label || next[-1] == '.' || !next[1] : !strchr(plain, *next))
            *next = '_';
    char *result = attempt ? ogi_format("%s.%s.%zu.data", model, label, attempt)
                           : ogi_format("%s.%s.data", model, label);
    free(label);
    return result;
}

/* A copy first tries its old name; then come <model>.data, <model>.1.data and so on. */
static char *candidate_name(const struct publication *publication, const struct ogi_data_file *file,
                            size_t attempt)
{
    if (publication->layout->options->flags & OG_SAVE_FILE_PER_TENSOR)
        return name_for_tensor(publication->name, file->tensors.items, attempt);
    const char *wanted =
        file->original ? file->original->location : publication->layout->options->data_name;
    if (wanted && attempt-- == 0)
        return ogi_format("%s", wanted);
    return attempt ? ogi_format("%s.%zu.data", publication->name, attempt)
                   : ogi_format("%s.data", publication->name);
}

/* A file that is missing leaves its name free, but the tensors in it must not find other data. */
static bool is_reserved(const struct publication *publication, const char *name)
{
    const struct ogi_layout *layout = publication->layout;
    for (size_t i = 0; i < layout->kept.count; i++) {
        const struct ogi_file *file = layout->kept.items[i];
        const char *location = file->location;
        while (strncmp(location, "./", 2) == 0)
            location += 2;
        if (file->problem && ogi_is_same_name(location, name))
            return true;
    }
    return ogi_is_same_name(name, publication->name);
}

/* Gives the file the first name that replaces nothing, and returns that name, to free. */
static og_status publish_data(struct publication *publication, struct ogi_data_file *file,
                              char **name)
{
    char *temporary = NULL;
    og_status status = OG_OK;
    bool is_used = false;
    for (size_t attempt = 0; status == OG_OK && !is_used; attempt++) {
        free(*name);
        *name = candidate_name(publication, file, attempt);
        char *path = *name ? ogi_path_join(publication->layout->folder, *name) : NULL;
        if (!path)
            status = OG_ERROR_MEMORY;
        else if (!is_reserved(publication, *name))
            status = try_path(publication, file, path, &temporary, &is_used);
        free(path);
    }
    drop_temporary(temporary);
    return status == OG_OK ? ogi_name_data_file(file, *name) : status;
}

/* The first copy must keep its name until the model no longer refers to it. */
static og_status write_again(struct publication *publication, const char *path)
{
    char *temporary;
    TRY(write_beside(publication, &publication->layout->packed.plan, path, &temporary));
    og_status status = rename_file(temporary, path);
    drop_temporary(temporary);
    return status;
}

/*
 * The caller named a data file that exists, and the old model may need it. So the new model went
 * in with its data under a fresh name; now the data takes the named place, and the model follows.
 */
static og_status take_named_place(struct publication *publication, const char *interim_name,
                                  bool made_interim)
{
    struct ogi_layout *layout = publication->layout;
    char *interim = ogi_path_join(layout->folder, interim_name);
    char *named = ogi_path_join(layout->folder, layout->options->data_name);
    /* The save has happened; it can no longer be cancelled. */
    publication->progress->report = NULL;
    og_status status = interim && named
                           ? ogi_name_data_file(&layout->packed, layout->options->data_name)
                           : OG_ERROR_MEMORY;
    if (status == OG_OK)
        status = ogi_replan_model(layout);
    if (status == OG_OK)
        status = write_again(publication, named);
    if (status == OG_OK)
        status = publish_model(publication);
    if (status == OG_OK && made_interim)
        ogi_path_remove(interim);
    free(interim);
    free(named);
    return status == OG_OK ? OG_OK
                           : ogi_fail_within("%s was saved, but with its data in %s",
                                             publication->path, interim_name);
}

static og_status refuse_folder(const char *folder, const char *name)
{
    char *path = ogi_path_join(folder, name);
    struct ogi_file_info info;
    bool exists;
    og_status status = path ? ogi_look_at(path, false, &info, &exists) : OG_ERROR_MEMORY;
    if (status == OG_OK && exists && info.kind == OGI_FOLDER)
        status = ogi_fail(OG_ERROR_IO, "cannot write data file %s: it is a folder", path);
    free(path);
    return status;
}

static og_status check_names(const struct publication *publication)
{
    const struct ogi_layout *layout = publication->layout;
    const char *name = layout->options->data_name;
    if (name && !ogi_is_file_name(name))
        return ogi_fail(OG_ERROR_ARGUMENT, "the data file's name, '%s', must be a plain file name",
                        name);
    if (name && ogi_is_same_name(name, publication->name))
        return ogi_fail(OG_ERROR_ARGUMENT, "%s cannot be both the model and its data file",
                        publication->path);
    for (size_t i = 0; publication->replaces && i < layout->kept.count; i++)
        if (ogi_same_file(&layout->kept.items[i]->info, &publication->old))
            return ogi_fail(OG_ERROR_ARGUMENT, "%s holds the model's external data",
                            publication->path);
    return name ? refuse_folder(layout->folder, name) : OG_OK;
}

static og_status publish_all(struct publication *publication, char **name)
{
    struct ogi_layout *layout = publication->layout;
    TRY(check_names(publication));
    for (size_t i = 0; i < layout->copies.count; i++)
        TRY(publish_data(publication, layout->copies.items[i], name));
    bool has_packed = layout->packed.tensors.count > 0;
    if (has_packed)
        TRY(publish_data(publication, &layout->packed, name));
    if (has_packed || layout->copies.count)
        TRY(ogi_replan_model(layout));
    bool made_data = publication->created.count > 0;
    TRY(publish_model(publication));
    const char *wanted = layout->options->data_name;
    return has_packed && wanted && strcmp(wanted, *name) != 0
               ? take_named_place(publication, *name, made_data)
               : OG_OK;
}

og_status ogi_publish(struct ogi_layout *layout, const char *path, struct ogi_progress *progress,
                      struct ogi_staged *staged)
{
    struct publication publication = {.layout = layout,
                                      .progress = progress,
                                      .path = path,
                                      .staged = staged,
                                      .name = ogi_path_name(path)};
    TRY(ogi_look_at(path, false, &publication.old, &publication.replaces));
    progress->total = layout->model_plan.size + layout->packed.plan.size;
    for (size_t i = 0; i < layout->copies.count; i++)
        progress->total += layout->copies.items[i]->plan.size;

    char *name = NULL;
    og_status status = publish_all(&publication, &name);
    free(name);
    forget_created(&publication, true);
    free(publication.created.items);
    return status;
}

og_status ogi_staged_place(struct ogi_staged *staged, const char *path)
{
    TRY(rename_file(staged->temporary, path));
    staged->is_placed = true;
    return OG_OK;
}

void ogi_staged_end(struct ogi_staged *staged, const char *path, bool is_kept)
{
    is_kept |= staged->is_placed && staged->replaces;
    if (!is_kept && staged->temporary)
        ogi_path_remove(staged->is_placed ? path : staged->temporary);
    for (size_t i = 0; i < staged->created.count; i++) {
        if (!is_kept)
            ogi_path_remove(staged->created.items[i]);
        free(staged->created.items[i]);
    }
    free((void *)staged->created.items);
    free(staged->temporary);
}
