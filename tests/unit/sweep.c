#include "sweep.h"

#include "faults.h"

void fail_each_allocation(og_model *source, og_status (*call)(og_model *model))
{
    struct bytes before = saved(source, 0);
    size_t failures = 0;
    for (size_t n = 0;; n += 1 + n / 64) {
        og_model *model = parse_bytes(before);
        faults = (struct faults){.kind = ALLOCATION_FAILS, .countdown = n};
        og_status status = call(model);
        bool was_struck = faults.struck;
        faults = (struct faults){0};
        if (!was_struck) {
            assert_ok(status);
            break;
        }
        if (status != OG_OK) {
            assert_fails(status, OG_ERROR_MEMORY, "memory");
            assert_same_bytes(saved(model, 0), before);
            failures++;
        }
    }
    assert_true(failures > 0);
}
