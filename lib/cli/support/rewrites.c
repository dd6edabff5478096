#include "support/rewrites.h"

#include "base/suggest.h"
#include "support/fail.h"
#include "support/files.h"
#include "support/json.h"
#include "support/text.h"
#include "support/walk.h"

#include <stdlib.h>
#include <string.h>

struct names option_passes(const struct invocation *call, const char *option)
{
    struct names names = option_names(call, option, NULL, NULL);
    for (size_t i = 0; i < names.count; i++) {
        if (og_pass_find(names.items[i]) != NULL)
            continue;
        struct ogi_suggestions nearest = {.wanted = names.items[i]};
        for (size_t j = 0; j < og_pass_count(); j++)
            ogi_consider_name(&nearest, og_pass_name(og_pass_at(j)));
        fail_usage("'onnxgraph passes' lists no pass named '%s'%s", names.items[i],
                   ogi_suggestion_text(&nearest));
    }
    return names;
}

static uint64_t count_nodes(og_model *model)
{
    og_graph **graphs = list_graphs(model);
    uint64_t count = 0;
    for (og_graph **graph = graphs; *graph != NULL; graph++)
        count += og_graph_node_count(*graph);
    free(graphs);
    return count;
}

/* A run that fails is undone, so nothing is reported before its end. */
static void note_rewrite(void *context, const og_pass *pass, const char *subject,
                         const char *message)
{
    struct run *run = context;
    APPEND(
        run->rewrites, run->rewrite_count,
        (struct rewrite){pass, require_memory(strdup(subject)), require_memory(strdup(message))});
}

void begin_run(struct run *run, og_model *model, const struct invocation *call)
{
    *run = (struct run){.skipped = option_passes(call, "skip"),
                        .bar = start_bar("Nodes visited:", write_count),
                        .nodes_before = count_nodes(model)};
    run->options = (og_pass_options){
        .size = sizeof run->options,
        .skip = (const char *const *)run->skipped.items,
        .skip_count = run->skipped.count,
        .report = note_rewrite,
        .report_context = run,
        .progress = show_progress,
        .progress_context = &run->bar,
    };
}

static void report_json(FILE *out, const struct run *run, json_t *nodes_after)
{
    json_t *rewrites = json_array();
    for (size_t i = 0; i < run->rewrite_count; i++)
        push(rewrites, json_pack("{sssoso}", "pass", og_pass_name(run->rewrites[i].pass), "subject",
                                 encode_text(run->rewrites[i].subject), "message",
                                 encode_text(run->rewrites[i].message)));
    write_document(out, json_pack("{sososo}", "nodes_before", encode_count(run->nodes_before),
                                  "nodes_after", nodes_after, "rewrites", rewrites));
}

static void report_each(FILE *out, const struct run *run)
{
    for (size_t i = 0; i < run->rewrite_count; i++) {
        const struct rewrite *rewrite = &run->rewrites[i];
        fprintf(out, "%s: ", og_pass_name(rewrite->pass));
        if (*rewrite->subject != '\0') {
            write_name(out, rewrite->subject);
            fputs(": ", out);
        }
        write_printable(out, rewrite->message);
        fputc('\n', out);
    }
}

static void report_totals(FILE *out, const struct run *run)
{
    for (size_t i = 0; i < og_pass_count(); i++) {
        size_t count = 0;
        for (size_t j = 0; j < run->rewrite_count; j++)
            count += run->rewrites[j].pass == og_pass_at(i);
        if (count > 0)
            fprintf(out, "%7zu  %s\n", count, og_pass_name(og_pass_at(i)));
    }
}

void end_run(struct run *run, og_status status, og_model *model, const struct invocation *call,
             bool itemized)
{
    erase_bar(&run->bar);
    require_ok(status);
    bool dry = (run->options.flags & OG_RUN_DRY) != 0;
    uint64_t nodes_after = count_nodes(model);
    FILE *out = dry ? stdout : report_stream(call->operands[1]);
    if (dry)
        og_model_free(model);
    else
        save_and_free(model, call->operands[1], NULL);

    if (has_option(call, "json")) {
        report_json(out, run, dry ? json_null() : encode_count(nodes_after));
    } else {
        (itemized ? report_each : report_totals)(out, run);
        write_count(out, run->rewrite_count);
        fprintf(out, " rewrite%s; ", plural(run->rewrite_count));
        if (dry) {
            fputs("nothing written\n", out);
        } else {
            write_count(out, run->nodes_before);
            fputs(" -> ", out);
            write_count(out, nodes_after);
            fputs(" nodes\n", out);
        }
    }
    for (size_t i = 0; i < run->rewrite_count; i++) {
        free(run->rewrites[i].subject);
        free(run->rewrites[i].message);
    }
    free(run->rewrites);
    free_names(&run->skipped);
}
