/* The `threads` member of the public options. */
#ifndef OGI_BASE_THREADS_H
#define OGI_BASE_THREADS_H

#include "base/error.h"
#include "base/system.h"

#include <onnxgraph/io.h>

/* Make it a count from 1 to OGI_MOST_THREADS. */
static inline og_status ogi_settle_threads(int64_t *threads)
{
    if (*threads < OG_THREADS_ALL)
        return ogi_fail(OG_ERROR_ARGUMENT, "the number of threads is negative");
    int64_t count = *threads == OG_THREADS_ALL ? (int64_t)ogi_core_count() : *threads;
    *threads = count > OGI_MOST_THREADS ? OGI_MOST_THREADS : count + !count;
    return OG_OK;
}

#endif
