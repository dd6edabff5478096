/* What a run tells its caller besides the rewrites. */
#include "rewrite/runner.h"

struct ogi_decline {
    const og_pass *pass;
    const og_node *node;
    enum ogi_nearness reach;
    int64_t needed_opset;
    const char *message;
};

void ogi_note(struct ogi_run *run, og_note_kind kind, const char *subject, const char *format, ...)
{
    if (!run->options.note)
        return;
    char message[OGI_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    ogi_format_message(message, format, arguments);
    va_end(arguments);
    run->options.note(run->options.note_context, &(og_note){kind, run->pass, subject, message, 0});
}

bool ogi_is_explaining(const struct ogi_run *run)
{
    return run->options.note && run->options.flags & OG_RUN_EXPLAIN;
}

static og_status keep_decline(struct ogi_run *run, struct ogi_decline decline)
{
    const void *key[] = {decline.pass, decline.node};
    union ogi_word *word = ogi_map_put(&run->declines, (const void *)key, sizeof key);
    if (!word)
        return OG_ERROR_MEMORY;
    struct ogi_decline *kept = word->pointer;
    if (kept && kept->reach >= decline.reach)
        return OG_OK;
    struct ogi_arena *arena = &run->declines.entries;
    decline.message = ogi_arena_copy(arena, decline.message, strlen(decline.message));
    if (!kept && (kept = word->pointer = ogi_arena_copy(arena, &decline, sizeof decline)))
        TRY(VECTOR_PUSH(run->decline_order, kept));
    if (!kept || !decline.message)
        return OG_ERROR_MEMORY;
    *kept = decline;
    return OG_OK;
}

static void decline_with(struct ogi_run *run, struct ogi_decline decline, const char *format,
                         va_list arguments) OGI_PRINTF(3, 0);

static void decline_with(struct ogi_run *run, struct ogi_decline decline, const char *format,
                         va_list arguments)
{
    bool is_heard = decline.needed_opset > 0 ? run->options.note != NULL : ogi_is_explaining(run);
    if (!is_heard || !decline.node || run->lapse != OG_OK)
        return;
    char message[OGI_MESSAGE_SIZE];
    ogi_format_message(message, format, arguments);
    decline.pass = run->pass;
    decline.message = message;
    run->lapse = keep_decline(run, decline);
}

void ogi_decline_with(struct ogi_run *run, const og_node *node, const char *format,
                      va_list arguments)
{
    decline_with(run, (struct ogi_decline){.node = node, .reach = OGI_FAILED_CHECK}, format,
                 arguments);
}

og_status ogi_decline(struct ogi_run *run, const og_node *node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ogi_decline_with(run, node, format, arguments);
    va_end(arguments);
    return OG_OK;
}

void ogi_note_decline(struct ogi_run *run, const og_node *node, enum ogi_nearness reach,
                      int64_t needed_opset, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    decline_with(run,
                 (struct ogi_decline){.node = node, .reach = reach, .needed_opset = needed_opset},
                 format, arguments);
    va_end(arguments);
}

void ogi_end_declines(struct ogi_run *run, bool tell)
{
    for (size_t i = 0; tell && i < run->decline_order.count; i++) {
        const struct ogi_decline *each = run->decline_order.items[i];
        int64_t opset = each->needed_opset > 0 ? each->needed_opset : 0;
        if (!og_node_is_removed(each->node))
            run->options.note(run->options.note_context,
                              &(og_note){opset ? OG_NOTE_NEEDS_OPSET : OG_NOTE_DECLINED, each->pass,
                                         og_node_label(each->node), each->message, opset});
    }
    run->decline_order.count = 0;
    ogi_map_free(&run->declines);
}
