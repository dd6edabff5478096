/* Opening and saving models, with "-" for the standard streams. Each call fails or succeeds. */
#ifndef SUPPORT_FILES_H
#define SUPPORT_FILES_H

#include <onnxgraph/onnxgraph.h>

#include <stdio.h>

/** @return The model, to free with og_model_free(). */
og_model *open_model(const char *path);

/**
 * Save and free the model. An interrupt leaves no partial file, and then ends the process.
 *
 * @param options  May be NULL. Its size and progress fields are filled in here.
 */
void save_and_free(og_model *model, const char *path, const og_save_options *options);

/** Save all the parts or, also after an interrupt, none. */
void save_split(og_split *split, const char *path);

/** @return The stream for a report: standard output, unless the model goes there. */
FILE *report_stream(const char *output_path);

struct invocation;
/** @return What --threads gives, or OG_THREADS_ALL. */
int64_t allowed_threads(void);
/** Have later runs and saves keep to --threads. */
void read_threads_option(const struct invocation *call);

#endif
