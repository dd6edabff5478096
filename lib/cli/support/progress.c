#include "support/progress.h"

#include "platform/platform.h"
#include "support/text.h"

struct progress_bar start_bar(const char *verb, void (*write_amount)(FILE *, uint64_t))
{
    /* Most jobs end before a bar would help. */
    return (struct progress_bar){verb, write_amount, is_capable_terminal(stderr), false,
                                 seconds_now() + 0.25};
}

bool show_progress(void *context, uint64_t done, uint64_t total)
{
    static const char full[] = "##############################";
    const int width = (int)sizeof full - 1;
    struct progress_bar *bar = context;
    if (bar->wanted && seconds_now() >= bar->next_drawing) {
        fprintf(stderr, "\r%s ", bar->verb);
        if (total > 0) {
            double share = done < total ? (double)done / (double)total : 1;
            fprintf(stderr, "[%-*.*s] %3.0f%% ", width, (int)(share * width), full, share * 100);
        }
        bar->write_amount(stderr, done);
        fputs("\033[K", stderr);
        bar->drawn = true;
        bar->next_drawing = seconds_now() + 0.1;
    }
    return true;
}

void erase_bar(const struct progress_bar *bar)
{
    if (bar->drawn)
        fputs("\r\033[K", stderr);
}
