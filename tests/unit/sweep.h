/* Trying a call with each of its allocations failing in turn. */
#ifndef TESTS_SWEEP_H
#define TESTS_SWEEP_H

#include "support.h"

/* On a copy of `source`, the call fails for lack of memory and changes nothing, or it succeeds. */
void fail_each_allocation(og_model *source, og_status (*call)(og_model *model));

#endif
