#include "codec/output.h"

#include "codec/parcels.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    TILE_MEMORY = 32 << 20,       /* of all threads together */
    BYTES_FOR_A_THREAD = 4 << 20, /* less is written before a further one has started */
    COMPARED_AT_ONCE = 64 << 10
};

enum destination {
    TO_MEMORY,
    TO_FILE,
    TO_STREAM,
    TO_COMPARE
};

struct output {
    enum destination destination;
    int fd;
    const char *name;
    char *memory;
    struct ogi_file_info compared;
    struct ogi_progress *progress;
    size_t buffer_size;

    /* Under the crew's lock. */
    struct ogi_cutter cutter;
    bool differs;
    og_status status; /* of the first failure */
    char message[OGI_MESSAGE_SIZE];
};

struct worker {
    struct output *output;
    struct ogi_crew *crew;
    bool is_caller;
    bool differs;
    char *buffer;
    struct ogi_packer packer;
};

static og_status report(const struct output *output, uint64_t done)
{
    const struct ogi_progress *progress = output->progress;
    uint64_t total = progress->total < done ? done : progress->total;
    if (progress->report && !progress->report(progress->context, done, total))
        return ogi_fail(OG_ERROR_CANCELLED, "saving %s was cancelled", output->name);
    return OG_OK;
}

/* Only the caller's thread calls back. */
static og_status advance(struct worker *worker, uint64_t size)
{
    struct output *output = worker->output;
    ogi_crew_lock(worker->crew);
    uint64_t done = output->progress->done += output->destination == TO_COMPARE ? 0 : size;
    ogi_crew_unlock(worker->crew);
    return worker->is_caller ? report(output, done) : OG_OK;
}

/* Destinations */

static og_status write_run(struct worker *worker, uint64_t position, const char *bytes, size_t size)
{
    const struct output *output = worker->output;
    for (size_t done; size > 0; position += done, bytes += done, size -= done) {
        bool is_stream = output->destination == TO_STREAM;
        int error = is_stream ? ogi_stream_write(output->fd, bytes, size, &done)
                              : ogi_file_write_at(output->fd, position, bytes, size, &done);
        if (error && error != EINTR)
            return ogi_fail_system(error, "cannot write %s", output->name);
        /* A pipe may stall at any byte, and must stay open to a cancel. */
        if (is_stream)
            TRY(advance(worker, done));
    }
    return OG_OK;
}

static void compare_run(struct worker *worker, uint64_t position, const char *bytes, size_t size)
{
    char *old = worker->buffer + worker->output->buffer_size;
    for (size_t at = 0, done; at < size && !worker->differs; at += done) {
        size_t length = size - at < COMPARED_AT_ONCE ? size - at : COMPARED_AT_ONCE;
        worker->differs = ogi_file_read_at(worker->output->fd, position + at, old, length, &done) ||
                          done != length || memcmp(old, bytes + at, length) != 0;
    }
}

static og_status deliver(struct worker *worker, const struct ogi_parcel *parcel)
{
    const struct output *output = worker->output;
    struct ogi_patch patch = parcel->patch;
    TRY(ogi_pack_parcel(&worker->packer, output->cutter.plan, parcel, worker->buffer));
    if (patch.length == patch.pitch)
        patch = (struct ogi_patch){patch.start, patch.rows * patch.length, .rows = 1};
    for (size_t row = 0; row < patch.rows; row++) {
        uint64_t position = patch.start + row * patch.pitch;
        const char *bytes = worker->buffer + row * patch.length;
        if (output->destination == TO_MEMORY)
            memcpy(output->memory + position, bytes, patch.length);
        else if (output->destination == TO_COMPARE)
            compare_run(worker, position, bytes, patch.length);
        else
            TRY(write_run(worker, position, bytes, patch.length));
    }
    return output->destination == TO_STREAM ? OG_OK : advance(worker, patch.rows * patch.length);
}

/* A range that is compared with itself is only seen to be unchanged. */
static og_status share(const struct output *output, const struct ogi_parcel *parcel, bool *shared)
{
    const struct ogi_segment *range = &output->cutter.plan->segments.items[parcel->place.segment];
    int fd;
    TRY(ogi_file_borrow(range->file, &fd));
    *shared = output->destination == TO_COMPARE ||
              ogi_file_share(fd, range->offset + parcel->place.skip, output->fd,
                             parcel->patch.start, parcel->patch.length);
    og_status status = ogi_file_verify(range->file, fd);
    ogi_file_give_back(range->file, fd);
    return status;
}

static og_status share_or_copy(struct worker *worker, const struct ogi_parcel *parcel)
{
    bool shared;
    TRY(share(worker->output, parcel, &shared));
    if (shared)
        return advance(worker, parcel->patch.length);
    struct ogi_parcel run = *parcel;
    for (size_t left = parcel->patch.length; left > 0; left -= run.patch.length) {
        run.patch.length = left < worker->output->buffer_size ? left : worker->output->buffer_size;
        TRY(deliver(worker, &run));
        run.patch.start += run.patch.length;
        run.place.skip += run.patch.length;
    }
    return OG_OK;
}

/* Threads */

/* Hand in the outcome of the last parcel, and take the next. */
static bool exchange(struct worker *worker, og_status status, struct ogi_parcel *parcel)
{
    struct output *output = worker->output;
    ogi_crew_lock(worker->crew);
    output->differs |= worker->differs;
    if (status != OG_OK && output->status == OG_OK) {
        output->status = status;
        (void)snprintf(output->message, sizeof output->message, "%s", og_error_message());
    }
    bool has_next =
        output->status == OG_OK && !output->differs && ogi_next_parcel(&output->cutter, parcel);
    ogi_crew_unlock(worker->crew);
    return has_next;
}

static void work(void *context, struct ogi_crew *crew, size_t index)
{
    struct output *output = context;
    size_t size = output->buffer_size + (output->destination == TO_COMPARE ? COMPARED_AT_ONCE : 1);
    struct worker worker = {output, crew, index == 0, .buffer = ogi_pages_alloc(size)};
    og_status status = worker.buffer ? OG_OK : OG_ERROR_MEMORY;
    struct ogi_parcel parcel;
    while (exchange(&worker, status, &parcel))
        status = (parcel.kind == OGI_PARCEL_SHARED ? share_or_copy : deliver)(&worker, &parcel);
    ogi_reader_free(&worker.packer.reader);
    ogi_pages_free(worker.buffer, size);
}

static og_status run(struct output *output, const struct ogi_plan *plan)
{
    struct ogi_progress *progress = output->progress;
    uint64_t useful = output->destination == TO_STREAM ? 1 : plan->size / BYTES_FOR_A_THREAD + 1;
    size_t threads = progress->threads < useful ? progress->threads : (size_t)useful;
    output->cutter.plan = plan;
    output->cutter.in_order = output->destination == TO_STREAM;
    OGI_KNOWN(threads > 0);
    output->cutter.tile_size = TILE_MEMORY / threads;
    output->buffer_size = ogi_largest_parcel(&output->cutter);
    TRY(report(output, progress->done));
    ogi_run_threads(threads, work, output);
    if (progress->total < progress->done)
        progress->total = progress->done;
    if (output->status != OG_OK)
        return ogi_fail(output->status, "%s", output->message);
    return threads > 1 ? report(output, progress->done) : OG_OK;
}

/* Share blocks if the first range that could does, and else set room aside. */
static og_status prepare_file(struct output *output, const struct ogi_plan *plan)
{
    struct ogi_parcel parcel;
    bool shares = false;
    output->cutter = (struct ogi_cutter){plan, TILE_MEMORY, .sharing.clones = true};
    while (ogi_next_parcel(&output->cutter, &parcel)) {
        if (parcel.kind == OGI_PARCEL_SHARED) {
            parcel.patch.length = OGI_FILE_BLOCK;
            TRY(share(output, &parcel, &shares));
            break;
        }
    }
    output->cutter = (struct ogi_cutter){.sharing.clones = shares};
    if (!shares && plan->size >= BYTES_FOR_A_THREAD)
        ogi_file_reserve(output->fd, plan->size);
    return OG_OK;
}

og_status ogi_write_memory(struct ogi_plan *plan, void *memory, struct ogi_progress *progress)
{
    return run(
        &(struct output){
            .destination = TO_MEMORY, .name = "to memory", .memory = memory, .progress = progress},
        plan);
}

og_status ogi_write_stream(struct ogi_plan *plan, int fd, const char *name,
                           struct ogi_progress *progress)
{
    return run(
        &(struct output){.destination = TO_STREAM, .fd = fd, .name = name, .progress = progress},
        plan);
}

og_status ogi_file_matches(struct ogi_plan *plan, const char *path, struct ogi_progress *progress,
                           bool *matches)
{
    struct output output = {.destination = TO_COMPARE, .name = path, .progress = progress};
    *matches = false;
    bool exists;
    TRY(ogi_look_at(path, false, &output.compared, &exists));
    /* onnx.load refuses a data file that has a second name. */
    if (!exists || output.compared.kind != OGI_REGULAR || output.compared.size != plan->size ||
        output.compared.name_count > 1)
        return OG_OK;
    int error = ogi_file_open(path, OGI_READ_NO_WAIT, &output.fd);
    if (error)
        return ogi_is_bad_path(error) ? OG_OK : ogi_fail_system(error, "cannot read %s", path);
    output.cutter.sharing.known = &output.compared;
    og_status status = run(&output, plan);
    (void)ogi_file_close(output.fd);
    *matches = status == OG_OK && !output.differs;
    return status;
}

char *ogi_temporary_path(const char *folder)
{
    return ogi_format("%s/.onnxgraph-%016" PRIx64 ".tmp", folder, ogi_random());
}

static og_status fill_file(struct output *output, struct ogi_plan *plan, const uint32_t *mode,
                           bool sync)
{
    /* First, so that a private model is never readable. Some file systems have no modes. */
    if (mode)
        (void)ogi_file_set_mode(output->fd, *mode);
    TRY(prepare_file(output, plan));
    TRY(run(output, plan));
    int error = sync ? ogi_file_sync(output->fd) : 0;
    return error ? ogi_fail_system(error, "cannot write %s", output->name) : OG_OK;
}

og_status ogi_write_temporary(struct ogi_plan *plan, const char *folder, const char *name,
                              const uint32_t *mode, bool sync, struct ogi_progress *progress,
                              char **path)
{
    struct output output = {.destination = TO_FILE, .name = name, .progress = progress};
    *path = ogi_temporary_path(folder);
    if (!*path)
        return OG_ERROR_MEMORY;
    int error = ogi_file_open(*path, OGI_CREATE_NEW, &output.fd);
    og_status status = error ? ogi_fail_system(error, "cannot create %s", name)
                             : fill_file(&output, plan, mode, sync);
    error = ogi_file_close(output.fd);
    if (error && status == OG_OK)
        status = ogi_fail_system(error, "cannot write %s", name);
    if (status != OG_OK) {
        if (output.fd >= 0)
            ogi_path_remove(*path);
        free(*path);
        *path = NULL;
    }
    return status;
}
