/* A progress bar on standard error, when that is a terminal and the job takes a while. */
#ifndef SUPPORT_PROGRESS_H
#define SUPPORT_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct progress_bar {
    const char *verb;
    void (*write_amount)(FILE *out, uint64_t done);
    bool wanted;
    bool drawn;
    double next_drawing;
};

struct progress_bar start_bar(const char *verb, void (*write_amount)(FILE *, uint64_t));
/** An og_progress_fn whose context is the bar. */
bool show_progress(void *context, uint64_t done, uint64_t total);
void erase_bar(const struct progress_bar *bar);

#endif
