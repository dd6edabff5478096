#include "support/rewrites.h"

#include "base/suggest.h"
#include "support/fail.h"
#include "support/files.h"
#include "support/json.h"
#include "support/pass_options.h"
#include "support/text.h"
#include "support/walk.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *const note_kinds[] = {
    [OG_NOTE_WARNING] = "warning",   [OG_NOTE_ASSUMPTION] = "assumption",
    [OG_NOTE_DECLINED] = "declined", [OG_NOTE_NEEDS_OPSET] = "needs-opset",
    [OG_NOTE_REMARK] = "remark",
};

void require_output(const struct invocation *call)
{
    if (call->operands[1] == NULL && !has_option(call, "dry-run"))
        fail_usage("missing operand: only --dry-run needs no OUT");
}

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

static struct rewrite copy_rewrite(const og_pass *pass, const char *subject, const char *message)
{
    return (struct rewrite){pass, require_memory(strdup(subject)), require_memory(strdup(message))};
}

static void free_rewrite(struct rewrite *rewrite)
{
    free(rewrite->subject);
    free(rewrite->message);
}

/* A run that fails is undone, so nothing is reported before its end. */
static void keep_rewrite(void *context, const og_pass *pass, const char *subject,
                         const char *message)
{
    struct run *run = context;
    APPEND(run->rewrites, run->rewrite_count, copy_rewrite(pass, subject, message));
}

static void keep_note(void *context, const og_note *note)
{
    struct run *run = context;
    APPEND(run->notes, run->note_count,
           (struct remark){copy_rewrite(note->pass, note->subject, note->message), note->kind,
                           note->opset});
}

void begin_run(struct run *run, og_model *model, const struct invocation *call)
{
    *run = (struct run){.skipped = option_passes(call, "skip"),
                        .settings = pass_settings(call, model),
                        .bar = start_bar("Nodes visited:", write_count),
                        .nodes_before = count_nodes(model)};
    run->options = (og_pass_options){
        .size = sizeof run->options,
        .flags = (has_option(call, "dry-run") ? OG_RUN_DRY : 0) |
                 (has_option(call, "explain") ? OG_RUN_EXPLAIN : 0) |
                 (has_option(call, "no-shared-symbols") ? OG_RUN_NO_SHARED_SYMBOLS : 0),
        .settings = (const char *const *)run->settings.items,
        .setting_count = run->settings.count,
        .note = keep_note,
        .note_context = run,
        .skip = (const char *const *)run->skipped.items,
        .skip_count = run->skipped.count,
        .report = keep_rewrite,
        .report_context = run,
        .progress = show_progress,
        .progress_context = &run->bar,
        .threads = allowed_threads(),
    };
}

static json_t *encode_rewrite(const struct rewrite *rewrite)
{
    return json_pack("{sososo}", "pass",
                     encode_text(rewrite->pass ? og_pass_name(rewrite->pass) : NULL), "subject",
                     encode_text(rewrite->subject), "message", encode_text(rewrite->message));
}

static void report_json(FILE *out, const struct run *run, json_t *nodes_after)
{
    json_t *rewrites = json_array(), *notes = json_array();
    for (size_t i = 0; i < run->rewrite_count; i++)
        push(rewrites, encode_rewrite(&run->rewrites[i]));
    for (size_t i = 0; i < run->note_count; i++) {
        const struct remark *each = &run->notes[i];
        json_t *note = encode_rewrite(&each->about);
        put(note, "kind", json_string(note_kinds[each->kind]));
        put(note, "opset", each->opset != 0 ? json_integer(each->opset) : json_null());
        push(notes, note);
    }
    json_t *report = json_pack("{sosososo}", "nodes_before", encode_count(run->nodes_before),
                               "nodes_after", nodes_after, "rewrites", rewrites, "notes", notes);
    if (run->details != NULL && json_object_update(report, run->details) != 0)
        require_memory(NULL);
    write_document(out, report);
}

static void write_rewrite(FILE *out, const struct rewrite *rewrite, const char *lead)
{
    if (rewrite->pass != NULL)
        fprintf(out, "%s: ", og_pass_name(rewrite->pass));
    if (*rewrite->subject != '\0') {
        write_name(out, rewrite->subject);
        fputs(": ", out);
    }
    fputs(lead, out);
    write_printable(out, rewrite->message);
    fputc('\n', out);
}

static void report_each(FILE *out, const struct run *run)
{
    for (size_t i = 0; i < run->rewrite_count; i++)
        write_rewrite(out, &run->rewrites[i], "");
}

/* A line for each pass and opset, in the order in which they come up. */
static void report_later_opsets(FILE *out, const struct run *run)
{
    struct tally {
        const struct remark *first;
        size_t count;
    } *tallies = NULL;
    size_t count = 0;
    for (size_t i = 0; i < run->note_count; i++) {
        const struct remark *note = &run->notes[i];
        if (note->kind != OG_NOTE_NEEDS_OPSET)
            continue;
        size_t at = 0;
        while (at < count && (tallies[at].first->about.pass != note->about.pass ||
                              tallies[at].first->opset != note->opset))
            at++;
        if (at == count)
            APPEND(tallies, count, (struct tally){note, 0});
        tallies[at].count++;
    }
    for (size_t i = 0; i < count; i++)
        fprintf(out, "Opset %" PRId64 " would allow %zu more rewrite%s by %s.\n",
                tallies[i].first->opset, tallies[i].count, plural(tallies[i].count),
                og_pass_name(tallies[i].first->about.pass));
    free(tallies);
}

static void report_notes(FILE *out, const struct run *run)
{
    bool explains = (run->options.flags & OG_RUN_EXPLAIN) != 0;
    for (size_t i = 0; i < run->note_count; i++) {
        const struct remark *note = &run->notes[i];
        if (note->kind == OG_NOTE_DECLINED || (note->kind == OG_NOTE_NEEDS_OPSET && explains))
            write_rewrite(out, &note->about, "left alone: ");
        else if (note->kind == OG_NOTE_ASSUMPTION || note->kind == OG_NOTE_REMARK)
            write_rewrite(out, &note->about, "");
    }
    report_later_opsets(out, run);
}

static void give_warnings(const struct run *run)
{
    for (size_t i = 0; i < run->note_count; i++) {
        const struct rewrite *about = &run->notes[i].about;
        if (run->notes[i].kind == OG_NOTE_WARNING)
            warn("%s%s%s", about->subject, *about->subject != '\0' ? ": " : "", about->message);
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

    give_warnings(run);
    if (has_option(call, "json")) {
        report_json(out, run, dry ? json_null() : encode_count(nodes_after));
    } else {
        fputs(run->summary != NULL ? run->summary : "", out);
        (itemized ? report_each : report_totals)(out, run);
        report_notes(out, run);
        if (run->rewrite_count == 0 && has_option(call, "passes") && !has_option(call, "explain"))
            fputs("--explain says why near matches were left alone.\n", out);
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
    for (size_t i = 0; i < run->rewrite_count; i++)
        free_rewrite(&run->rewrites[i]);
    for (size_t i = 0; i < run->note_count; i++)
        free_rewrite(&run->notes[i].about);
    free(run->notes);
    free(run->summary);
    json_decref(run->details);
    free_names(&run->settings);
    free(run->rewrites);
    free_names(&run->skipped);
}
