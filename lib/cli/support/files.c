#include "support/files.h"

#include "command.h"
#include "platform/platform.h"
#include "support/fail.h"
#include "support/progress.h"
#include "support/text.h"

#include <string.h>

enum {
    INPUT_DESCRIPTOR,
    OUTPUT_DESCRIPTOR
};

static bool show_progress_until_stop(void *bar, uint64_t done, uint64_t total)
{
    return show_progress(bar, done, total) && !was_stop_requested();
}

static bool is_standard_stream(const char *path)
{
    return strcmp(path, "-") == 0;
}

og_model *open_model(const char *path)
{
    static bool input_used;
    bool piped = is_standard_stream(path);
    if (piped && is_terminal(stdin))
        fail_usage("standard input is a terminal; pipe a model in, or name its file");
    if (piped && input_used)
        fail_usage("only one model can come from standard input");
    input_used |= piped;

    struct progress_bar bar = start_bar("Reading", write_size);
    og_parse_options options = {
        .size = sizeof options, .progress = show_progress, .progress_context = &bar};
    og_model *model =
        piped ? og_model_parse_fd(INPUT_DESCRIPTOR, &options) : og_model_parse(path, &options);
    erase_bar(&bar);
    return require(model);
}

static int64_t save_threads = OG_THREADS_ALL;

int64_t allowed_threads(void)
{
    return save_threads;
}

void read_threads_option(const struct invocation *call)
{
    const char *text = option_argument(call, "threads");
    if (text != NULL && (!parse_integer(text, &save_threads) || save_threads < 1))
        fail_usage("--threads needs a whole number from 1 up, not '%s'", text);
}

static og_status save_file(og_model *model, const char *path, const og_save_options *options)
{
    /* A pipe may block for ever and has no temporary file, so there a signal just kills. */
    defer_stops(kind_of_path(path) != OTHER_FILE);
    og_status status = og_model_save(model, path, options);
    defer_stops(false);
    return status;
}

static void end_saving(struct progress_bar *bar, og_status status)
{
    erase_bar(bar);
    obey_stop();
    require_ok(status);
}

void save_and_free(og_model *model, const char *path, const og_save_options *options)
{
    bool piped = is_standard_stream(path);
    if (piped && is_terminal(stdout))
        fail_usage("standard output is a terminal; pipe the model on, or name a file");

    struct progress_bar bar = start_bar("Writing", write_size);
    og_save_options chosen = options != NULL ? *options : (og_save_options){0};
    chosen.size = sizeof chosen;
    chosen.threads = save_threads;
    chosen.progress = show_progress_until_stop;
    chosen.progress_context = &bar;
    og_status status = piped ? og_model_save_fd(model, OUTPUT_DESCRIPTOR, &chosen)
                             : save_file(model, path, &chosen);
    end_saving(&bar, status);
    og_model_free(model);
}

void save_split(og_split *split, const char *path)
{
    struct progress_bar bar = start_bar("Writing", write_size);
    og_save_options options = {.size = sizeof options,
                               .progress = show_progress_until_stop,
                               .progress_context = &bar,
                               .threads = save_threads};
    defer_stops(true);
    og_status status = og_split_save(split, path, &options);
    defer_stops(false);
    end_saving(&bar, status);
}

FILE *report_stream(const char *output_path)
{
    return is_standard_stream(output_path) ? stderr : stdout;
}
