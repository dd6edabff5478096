#include "command.h"
#include "platform/platform.h"
#include "support/browser.h"
#include "support/fail.h"
#include "support/files.h"
#include "support/json.h"
#include "support/patterns.h"
#include "support/text_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* `view A B` is an easy slip for `view A --diff B`, and must not cost the user B. */
static void refuse_to_replace_data(const char *path)
{
    const char *ending = strrchr(path, '.');
    if (ending != NULL && strcmp(ending, ".onnx") == 0)
        fail_usage("'%s' is a name for a model, not for a page; --diff compares two models", path);
    FILE *file = kind_of_path(path) == REGULAR_FILE ? open_file(path, "rb") : NULL;
    if (file == NULL)
        return;
    int first = fgetc(file);
    fclose(file);
    bool is_named_as_page = ending != NULL && strncmp(ending, ".htm", strlen(".htm")) == 0;
    if (first != EOF && first != '<' && !is_named_as_page)
        fail("'%s' exists and is no web page, so it is not replaced", path);
}

/* To free(). */
static char *read_report(const char *path)
{
    char *text = read_text_file(path);
    json_error_t error;
    json_t *report = json_loads(text, JSON_ALLOW_NUL, &error);
    if (report == NULL)
        fail("%s:%d: %s; --report takes what compare or calibrate prints with --json", path,
             error.line, error.text);
    const char *command = json_string_value(json_object_get(report, "command"));
    if (command == NULL || (strcmp(command, "compare") != 0 && strcmp(command, "calibrate") != 0) ||
        !json_is_array(json_object_get(report, "nodes")))
        fail("'%s' is not what compare or calibrate prints with --json", path);
    json_decref(report);
    return text;
}

static void write_page(const char *page, const char *path)
{
    FILE *file = open_file(path, "wb");
    if (file == NULL || fputs(page, file) == EOF || fclose(file) != 0)
        fail("cannot write '%s': %s", path, strerror(errno));
}

/* Standard input has no name that a command could use. */
static const char *file_name(const char *operand)
{
    return operand != NULL && strcmp(operand, "-") != 0 ? operand : NULL;
}

static int run(const struct invocation *call)
{
    const char *path = call->operands[1], *other = option_argument(call, "diff");
    const char *pattern = option_argument(call, "find");
    if (file_name(path) != NULL)
        refuse_to_replace_data(path);
    if (pattern != NULL)
        check_pattern(pattern);
    char *report = has_option(call, "report") ? read_report(option_argument(call, "report")) : NULL;
    og_model *model = open_model(call->operands[0]);
    og_view_options options = {.size = sizeof options,
                               .name = file_name(call->operands[0]),
                               .before = other != NULL ? open_model(other) : NULL,
                               .before_name = file_name(other),
                               .pattern = pattern,
                               .report = report};
    char *page = require(og_model_view(model, &options));
    og_model_free(options.before);
    og_model_free(model);
    free(report);

    if (path == NULL) {
        char *temporary = new_page_path();
        write_page(page, temporary);
        puts(temporary);
        (void)fflush(stdout);
        open_in_browser(temporary);
        free(temporary);
    } else if (file_name(path) != NULL) {
        write_page(page, path);
    } else {
        fputs(page, stdout);
    }
    og_free(page);
    return EXIT_SUCCESS;
}

const struct command view_command = {
    .name = "view",
    .operands = "IN [PAGE]",
    .summary = "Show the model as a web page, with costs and changes",
    .details = "The page needs no network and holds no weights. Without PAGE, it goes to a\n"
               "temporary file and opens in the browser.",
    .example = "fixed.onnx fix.html --diff model.onnx",
    .options =
        (const struct command_option[]){
            {"diff", "OTHER", "Show what has changed since the model OTHER"},
            {"find", "PATTERN", "Show the matches of a pattern"},
            {"report", "FILE", "Show the JSON of compare or calibrate"},
            {0},
        },
    .run = run,
};
