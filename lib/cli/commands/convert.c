#include "command.h"
#include "support/fail.h"
#include "support/files.h"
#include "support/json.h"
#include "support/rewrites.h"
#include "support/text.h"
#include "support/text_file.h"

#include <stdlib.h>
#include <string.h>

struct misfits {
    og_misfit *items;
    size_t count;
    size_t refused;
    struct names texts;
};

static const char *keep_text(struct misfits *misfits, const char *text)
{
    if (text == NULL)
        return NULL;
    char *copy = require_memory(strdup(text));
    APPEND(misfits->texts.items, misfits->texts.count, copy);
    return copy;
}

static void keep_misfit(void *context, const og_misfit *misfit)
{
    struct misfits *misfits = context;
    og_misfit copy = {
        .node = keep_text(misfits, misfit->node),
        .domain = keep_text(misfits, misfit->domain),
        .op_type = keep_text(misfits, misfit->op_type),
        .function = keep_text(misfits, misfit->function),
        .cause = keep_text(misfits, misfit->cause),
        .obstacle = keep_text(misfits, misfit->obstacle),
        .help = keep_text(misfits, misfit->help),
    };
    APPEND(misfits->items, misfits->count, copy);
    misfits->refused += copy.obstacle != NULL;
}

/* Misfits that compare equal share a line of the support report. */
static int compare_misfits(const void *left, const void *right)
{
    const og_misfit *a = left, *b = right;
    int order = (a->obstacle != NULL) - (b->obstacle != NULL);
    order = order != 0 ? order : strcmp(a->domain, b->domain);
    order = order != 0 ? order : strcmp(a->op_type, b->op_type);
    return order != 0 ? order : strcmp(a->cause, b->cause);
}

static void write_support_report(FILE *out, struct misfits *misfits, bool is_dry)
{
    if (misfits->count == 0)
        return;
    qsort(misfits->items, misfits->count, sizeof *misfits->items, compare_misfits);
    for (size_t first = 0, end = 0; first < misfits->count; first = end) {
        const og_misfit *misfit = &misfits->items[first];
        while (end < misfits->count && compare_misfits(misfit, &misfits->items[end]) == 0)
            end++;
        fprintf(out, "%7zu  ", end - first);
        if (is_dry)
            fprintf(out, "%-18s", misfit->obstacle != NULL ? "cannot be mended" : "can be mended");
        write_printable(out, misfit->domain);
        fputs(*misfit->domain != '\0' ? "::" : "", out);
        write_printable(out, misfit->op_type);
        fputs(": ", out);
        write_printable(out, misfit->cause);
        fputc('\n', out);
    }
}

static json_t *encode_misfits(const struct misfits *misfits)
{
    json_t *list = json_array();
    for (size_t i = 0; i < misfits->count; i++) {
        const og_misfit *each = &misfits->items[i];
        push(list, json_pack("{sososososososo}", "node", encode_text(each->node), "domain",
                             encode_text(each->domain), "op_type", encode_text(each->op_type),
                             "function", encode_text(*each->function ? each->function : NULL),
                             "cause", encode_text(each->cause), "obstacle",
                             encode_text(each->obstacle), "help", encode_text(each->help)));
    }
    return json_pack("{so}", "misfits", list);
}

_Noreturn static void refuse(struct misfits *misfits, const struct invocation *call)
{
    for (size_t i = 0; i < misfits->count; i++) {
        const og_misfit *each = &misfits->items[i];
        if (each->obstacle != NULL)
            warn("node '%s' (%s)%s%s: %s, and %s; %s", each->node, each->op_type,
                 *each->function != '\0' ? " of function " : "", each->function, each->cause,
                 each->obstacle, each->help);
    }
    bool is_dry = has_option(call, "dry-run");
    FILE *out = is_dry ? stdout : report_stream(call->operands[1]);
    if (has_option(call, "json"))
        write_document(out, encode_misfits(misfits));
    else if (is_dry)
        write_support_report(out, misfits, true);
    fflush(out);
    fail("%zu node%s cannot be converted; nothing written", misfits->refused,
         plural(misfits->refused));
}

static struct names allowed_operators(const struct invocation *call)
{
    struct names names = {0};
    for (size_t i = 0; i < call->option_count; i++) {
        const char *path = call->options[i].argument;
        if (strcmp(call->options[i].name, "ops") == 0 &&
            read_name_list(&names, path, NULL, NULL) == 0)
            fail("'%s' lists no operator", path);
    }
    return names;
}

/* To the library, 0 means that none is asked for. */
static int64_t option_version(const struct invocation *call, const char *name)
{
    int64_t version = option_number(call, name, 0);
    if (version == 0 && has_option(call, name))
        fail_usage("--%s needs a version, and 0 is none", name);
    return version;
}

static int run(const struct invocation *call)
{
    require_output(call);
    struct misfits misfits = {0};
    struct names without = option_names(call, "without", NULL, NULL);
    struct names allowed = allowed_operators(call);
    og_convert_options target = {
        .size = sizeof target,
        .flags = has_option(call, "standard-only") ? OG_CONVERT_STANDARD_ONLY : 0,
        .opset = option_version(call, "opset"),
        .ir_version = option_version(call, "ir-version"),
        .without = (const char *const *)without.items,
        .without_count = without.count,
        .ops = (const char *const *)allowed.items,
        .op_count = allowed.count,
        .misfit = keep_misfit,
        .misfit_context = &misfits,
    };
    if (!target.flags && !target.opset && !target.ir_version && !without.count && !allowed.count)
        fail_usage("give --opset, --ir-version, --without, --ops or --standard-only");

    og_model *model = open_model(call->operands[0]);
    struct run conversion;
    begin_run(&conversion, model, call);
    og_status status = og_model_convert(model, &target, &conversion.options, NULL);
    erase_bar(&conversion.bar);
    if (misfits.refused > 0)
        refuse(&misfits, call);
    if (status == OG_ERROR_ARGUMENT)
        fail_usage("%s", og_error_message());
    if (has_option(call, "json")) {
        conversion.details = encode_misfits(&misfits);
    } else {
        struct capture summary;
        write_support_report(begin_capture(&summary), &misfits, has_option(call, "dry-run"));
        conversion.summary = end_capture(&summary);
    }
    end_run(&conversion, status, model, call, false);
    free_names(&misfits.texts);
    free(misfits.items);
    free_names(&allowed);
    free_names(&without);
    return EXIT_SUCCESS;
}

const struct command convert_command = {
    .name = "convert",
    .operands = "IN [OUT]",
    .summary = "Fit a model to an opset or a list of operators",
    .details = "Operators that the target lacks are spelled out in those that it has, in\n"
               "subgraphs and functions too. The results stay the same. If a node cannot be\n"
               "converted, nothing is written, and each such node is listed with its cause.",
    .example = "model.onnx npu.onnx --opset 11 --standard-only",
    .options =
        (const struct command_option[]){
            {"opset", "VERSION", "A later opset, or an earlier one from 9 on"},
            {"ir-version", "VERSION", "Default: the one that goes with the opset"},
            {"without", "OPERATORS", "Spell out these operators"},
            {"ops", "FILE", "Spell out all but these, a name a line"},
            {"standard-only", NULL, "Spell out non-standard operators and functions"},
            DRY_RUN_OPTION,
            JSON_OPTION,
            {0},
        },
    .run = run,
};
