/* The public ways to save. Sorting and moving weights are edits that each save undoes at its end.
 */
#include "base/threads.h"
#include "codec/publish.h"
#include "edit/damage.h"
#include "ir/tensor.h"

#include <limits.h>

enum {
    DEFAULT_THRESHOLD = 1024,
    KNOWN_FLAGS = OG_SAVE_UNCHECKED | OG_SAVE_UNSORTED | OG_SAVE_REENCODE | OG_SAVE_FILE_PER_TENSOR
};

struct save {
    og_save_options options;
    struct ogi_layout layout;
    struct ogi_progress progress;
    size_t mark;
    struct ogi_staged *staged; /* for a part; else NULL */
};

/* Once this succeeds, end_save() must follow. */
static og_status begin_save(struct save *save, og_model *model, const og_save_options *given)
{
    og_save_options *options = &save->options;
    TRY(ogi_require(model, "the model to save"));
    TRY(ogi_read_options(options, sizeof *options, given));
    if (options->flags & ~(uint32_t)KNOWN_FLAGS || options->storage < OG_STORAGE_KEEP ||
        options->storage > OG_STORAGE_EXTERNAL)
        return ogi_fail(OG_ERROR_ARGUMENT, "the save options have an unknown flag or storage");
    if (options->flags & OG_SAVE_FILE_PER_TENSOR &&
        (options->storage != OG_STORAGE_EXTERNAL || options->data_name))
        return ogi_fail(OG_ERROR_ARGUMENT,
                        "a file for each tensor needs external storage, and no data file's name");
    if (options->data_threshold == 0)
        options->data_threshold = DEFAULT_THRESHOLD;
    save->layout = (struct ogi_layout){.model = model, .options = options};
    TRY(ogi_settle_threads(&options->threads));
    save->progress = (struct ogi_progress){options->progress, options->progress_context,
                                           .threads = (size_t)options->threads};
    save->staged = NULL;
    save->mark = ogi_edit_begin(model);
    return OG_OK;
}

static og_status end_save(struct save *save, og_status status)
{
    ogi_layout_free(&save->layout);
    ogi_edit_discard(save->layout.model, save->mark);
    return status;
}

static og_status prepare(struct save *save, const char *name)
{
    const og_save_options *options = &save->options;
    og_status status = OG_OK;
    if (!save->layout.folder && (options->storage == OG_STORAGE_EXTERNAL || options->data_name))
        status = ogi_fail(OG_ERROR_ARGUMENT,
                          "external data needs a folder, so a regular file to save to");
    if (status == OG_OK)
        status = ogi_ready_to_save(save->layout.model, !(options->flags & OG_SAVE_UNCHECKED),
                                   !(options->flags & OG_SAVE_UNSORTED));
    if (status == OG_OK)
        status = ogi_lay_out(&save->layout);
    save->progress.total = save->layout.model_plan.size;
    return status == OG_OK ? OG_OK : ogi_fail_within("cannot save %s", name);
}

static bool is_read_from(const og_model *model, const struct ogi_file_info *info)
{
    for (size_t i = 0; i < model->sources.count; i++)
        if (ogi_file_is((const struct ogi_file *)model->sources.items[i], info))
            return true;
    for (size_t i = 0; i < model->payload_holders.count; i++)
        if (ogi_payload_needs_file(model->payload_holders.items[i]->payload, info))
            return true;
    return false;
}

static og_status write_through(struct save *save, const char *path,
                               const struct ogi_file_info *info)
{
    TRY(prepare(save, path));
    if (info->kind == OGI_REGULAR && is_read_from(save->layout.model, info))
        return ogi_fail(OG_ERROR_IO, "cannot save %s: the model is read from that file", path);
    int fd;
    int error = ogi_file_open(path, OGI_WRITE_EXISTING, &fd);
    if (error)
        return ogi_fail_system(error, "cannot open %s", path);
    og_status status = ogi_write_stream(&save->layout.model_plan, fd, path, &save->progress);
    error = ogi_file_close(fd);
    return error && status == OG_OK ? ogi_fail_system(error, "cannot write %s", path) : status;
}

/* /dev/stdout and its like are links that must never be replaced, even if they lead to a file. */
static bool names_descriptors(const char *folder)
{
    return strcmp(folder, "/dev") == 0 || strcmp(folder, "/dev/fd") == 0 ||
           strncmp(folder, "/proc/", strlen("/proc/")) == 0;
}

static og_status save_in_folder(struct save *save, const char *path, const char *folder)
{
    struct ogi_file_info info;
    bool exists;
    TRY(ogi_look_at(path, true, &info, &exists));
    if (exists && info.kind == OGI_FOLDER)
        return ogi_fail(OG_ERROR_IO, "cannot save %s: it is a folder", path);
    if (exists && (info.kind == OGI_STREAM || names_descriptors(folder)))
        return save->staged ? ogi_fail(OG_ERROR_IO, "cannot save %s: it is no regular file", path)
                            : write_through(save, path, &info);
    save->layout.folder = folder;
    TRY(prepare(save, path));
    return ogi_publish(&save->layout, path, &save->progress, save->staged);
}

static og_status save_at_path(og_model *model, const char *path, const og_save_options *options,
                              struct ogi_staged *staged)
{
    struct save save;
    char *folder = NULL;
    TRY(ogi_require_name(path, "the path to save to"));
    TRY(begin_save(&save, model, options));
    save.staged = staged;
    save.layout.owns_data = staged != NULL;
    og_status status = ogi_real_folder(path, &folder) == OG_OK
                           ? save_in_folder(&save, path, folder)
                           : ogi_fail_within("cannot save %s", path);
    free(folder);
    return end_save(&save, status);
}

og_status og_model_save(og_model *model, const char *path, const og_save_options *options)
{
    return save_at_path(model, path, options, NULL);
}

char *og_split_path(const char *path, size_t index)
{
    if (ogi_require_name(path, "the path to save to") != OG_OK)
        return NULL;
    const char *name = ogi_path_name(path), *dot = strrchr(name, '.');
    if (strspn(name, ".") == strlen(name) || strlen(path) > INT_MAX) {
        ogi_set_error(OG_ERROR_ARGUMENT, "the parts need a file name, which %s lacks", path);
        return NULL;
    }
    const char *ending = dot && dot != name ? dot : name + strlen(name);
    return ogi_format("%.*s.%zu%s", (int)(ending - path), path, index, ending);
}

og_status og_model_save_parts(og_model *const *models, size_t count, const char *path,
                              const og_save_options *options)
{
    og_save_options chosen;
    TRY(ogi_require(models, "the list of models to save"));
    TRY(ogi_read_options(&chosen, sizeof chosen, options));
    if (chosen.data_name)
        return ogi_fail(OG_ERROR_ARGUMENT, "the parts cannot share one data file");
    struct {
        char *path;
        struct ogi_staged staged;
    } *parts = ogi_calloc(count, sizeof *parts);
    if (!parts)
        return OG_ERROR_MEMORY;
    og_status status = OG_OK;
    for (size_t i = 0; status == OG_OK && i < count; i++) {
        parts[i].path = og_split_path(path, i);
        status = parts[i].path ? save_at_path(models[i], parts[i].path, options, &parts[i].staged)
                               : ogi_last_failure();
    }
    for (size_t i = 0; status == OG_OK && i < count; i++)
        status = ogi_staged_place(&parts[i].staged, parts[i].path);
    for (size_t i = 0; i < count; i++) {
        ogi_staged_end(&parts[i].staged, parts[i].path, status == OG_OK);
        free(parts[i].path);
    }
    free(parts);
    return status;
}

og_status og_model_save_fd(og_model *model, int fd, const og_save_options *options)
{
    struct save save;
    const char *name = fd == 1 ? "to standard output" : "to the output stream";
    TRY(begin_save(&save, model, options));
    og_status status = prepare(&save, name);
    if (status == OG_OK)
        status = ogi_write_stream(&save.layout.model_plan, fd, name, &save.progress);
    return end_save(&save, status);
}

void *og_model_save_memory(og_model *model, size_t *size, const og_save_options *options)
{
    struct save save;
    if (ogi_require(size, "the address for the size") != OG_OK)
        return NULL;
    *size = 0;
    if (begin_save(&save, model, options) != OG_OK)
        return NULL;
    struct ogi_plan *plan = &save.layout.model_plan;
    void *memory = prepare(&save, "to memory") == OG_OK ? ogi_malloc((size_t)plan->size, 1) : NULL;
    if (memory && ogi_write_memory(plan, memory, &save.progress) == OG_OK) {
        *size = (size_t)plan->size;
    } else {
        free(memory);
        memory = NULL;
    }
    end_save(&save, OG_OK);
    return memory;
}
