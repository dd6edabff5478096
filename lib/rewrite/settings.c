/* The options of a run: checked against what the passes declare, and kept by name. */
#include "rewrite/runner.h"

#include "base/threads.h"
#include "ir/element.h"
#include "rewrite/scanner.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    KNOWN_FLAGS = OG_RUN_DRY | OG_RUN_EXPLAIN | OG_RUN_NO_SHARED_SYMBOLS,
    DEFAULT_MAX_GROWTH = 1024
};

struct ogi_setting {
    const struct ogi_option *option;
    const og_pass *pass; /* the first that has it */
    VECTOR(const char *) values;
    struct ogi_scalar number;
    bool is_heeded;
    struct ogi_setting *next;
};

static const struct ogi_setting *find_setting(const struct ogi_run *run, const char *name)
{
    const union ogi_word *word = ogi_map_find_text(&run->settings, name);
    return word ? word->pointer : NULL;
}

bool ogi_option_flag(const struct ogi_run *run, const char *name)
{
    return ogi_option_integer(run, name, 0) != 0;
}

int64_t ogi_option_integer(const struct ogi_run *run, const char *name, int64_t fallback)
{
    const struct ogi_setting *setting = find_setting(run, name);
    return setting ? setting->number.integer : fallback;
}

double ogi_option_real(const struct ogi_run *run, const char *name, double fallback)
{
    const struct ogi_setting *setting = find_setting(run, name);
    return setting ? setting->number.real : fallback;
}

const char *const *ogi_option_texts(const struct ogi_run *run, const char *name, size_t *count)
{
    const struct ogi_setting *setting = find_setting(run, name);
    *count = setting ? setting->values.count : 0;
    return setting ? setting->values.items : NULL;
}

const char *ogi_option_text(const struct ogi_run *run, const char *name)
{
    size_t count;
    const char *const *values = ogi_option_texts(run, name, &count);
    return count ? values[count - 1] : NULL;
}

static og_status find_option(const char *name, struct ogi_setting *setting)
{
    struct ogi_suggestions nearest = {.wanted = name};
    for (size_t i = 0; (setting->pass = og_pass_at(i)); i++) {
        for (setting->option = setting->pass->options; setting->option && setting->option->name;
             setting->option++) {
            if (strcmp(setting->option->name, name) == 0)
                return OG_OK;
            ogi_consider_name(&nearest, setting->option->name);
        }
    }
    return ogi_fail(OG_ERROR_NOT_FOUND, "no pass has an option '%s'%s", name,
                    ogi_suggestion_text(&nearest));
}

/* The scanner reads numbers alike in every locale. */
static og_status read_number(const struct ogi_option *option, const char *value,
                             struct ogi_scalar *number)
{
    struct ogi_pattern text = {.text = value};
    struct ogi_scanner scanner = {.pattern = &text, .at = value};
    struct ogi_literal *literal;
    og_status status = ogi_scan_literal(&scanner, OGI_NUMBERS, &literal);
    bool is_number = status == OG_OK && literal->count == 1 && !literal->is_list &&
                     !value[ogi_scan_here(&scanner)];
    if (is_number)
        *number = *literal->items;
    ogi_arena_free(&text.arena);
    if (status == OG_ERROR_MEMORY ||
        (is_number && (option->kind == OG_OPTION_REAL || number->is_integer)))
        return status;
    return ogi_fail(OG_ERROR_ARGUMENT, "the option '%s' takes %s, and not '%s'", option->name,
                    option->kind == OG_OPTION_REAL ? "a number" : "a whole number", value);
}

static og_status read_value(struct ogi_setting *setting, const char *value)
{
    const struct ogi_option *option = setting->option;
    if (option->kind == OG_OPTION_FLAG) {
        setting->number.integer = !value || strcmp(value, "true") == 0 || strcmp(value, "1") == 0;
        if (setting->number.integer || strcmp(value, "false") == 0 || strcmp(value, "0") == 0)
            return OG_OK;
        return ogi_fail(OG_ERROR_ARGUMENT, "the option '%s' is true or false, and not '%s'",
                        option->name, value);
    }
    if (!value && option->kind == OG_OPTION_VALUES)
        value = "*";
    if (!value)
        return ogi_fail(OG_ERROR_ARGUMENT, "the option '%s' needs a value", option->name);
    bool is_number = option->kind == OG_OPTION_INTEGER || option->kind == OG_OPTION_REAL;
    return is_number ? read_number(option, value, &setting->number)
                     : VECTOR_PUSH(setting->values, value);
}

og_status ogi_set_option(struct ogi_run *run, const char *name, const char *value)
{
    struct ogi_arena *arena = &run->settings.entries;
    struct ogi_setting *setting = (struct ogi_setting *)find_setting(run, name);
    if (!setting) {
        struct ogi_setting found = {.next = run->first_setting};
        TRY(find_option(name, &found));
        union ogi_word *word = ogi_map_put_text(&run->settings, name);
        setting = word ? ogi_arena_copy(arena, &found, sizeof found) : NULL;
        if (!setting)
            return OG_ERROR_MEMORY;
        word->pointer = run->first_setting = setting;
    }
    if (value && !(value = ogi_arena_copy(arena, value, strlen(value))))
        return OG_ERROR_MEMORY;
    return read_value(setting, value);
}

og_status ogi_set_integer_option(struct ogi_run *run, const char *name, int64_t value)
{
    char text[24];
    (void)snprintf(text, sizeof text, "%" PRId64, value);
    return ogi_set_option(run, name, text);
}

static og_status read_setting(struct ogi_run *run, const char *text)
{
    size_t length = strcspn(text, "=");
    const char *name = ogi_arena_copy(&run->settings.entries, text, length);
    return name ? ogi_set_option(run, name, text[length] ? text + length + 1 : NULL)
                : OG_ERROR_MEMORY;
}

static og_status require_names(const char *const *names, size_t count, const char *what)
{
    for (size_t i = 0; i < count; i++) {
        if (!names || !names[i])
            return ogi_fail(OG_ERROR_ARGUMENT, "the list of %s holds NULL", what);
    }
    return OG_OK;
}

og_status ogi_require_passes(const char *const *names, size_t count)
{
    TRY(require_names(names, count, "passes"));
    for (size_t i = 0; i < count; i++) {
        if (!og_pass_find(names[i]))
            return ogi_fail(OG_ERROR_NOT_FOUND, "there is no pass named '%s'", names[i]);
    }
    return OG_OK;
}

static og_status set_list(struct ogi_run *run, const char *name, const char *const *values,
                          size_t count, const char *what)
{
    TRY(require_names(values, count, what));
    for (size_t i = 0; i < count; i++)
        TRY(ogi_set_option(run, name, values[i]));
    return OG_OK;
}

static og_status read_members(struct ogi_run *run, const og_pass_options *options)
{
    if (options->max_kernel < 0)
        return ogi_fail(OG_ERROR_ARGUMENT, "max_kernel is negative");
    if (options->max_kernel)
        TRY(ogi_set_integer_option(run, "max-kernel", options->max_kernel));
    if (options->opset)
        TRY(ogi_set_integer_option(run, "opset", options->opset));
    if (options->start_node)
        TRY(ogi_set_option(run, "start-node", options->start_node));
    if (options->end_node)
        TRY(ogi_set_option(run, "end-node", options->end_node));
    TRY(set_list(run, "keep-nodes", options->keep_nodes, options->keep_node_count,
                 "nodes to keep"));
    return set_list(run, "keep-ops", options->keep_op_types, options->keep_op_type_count,
                    "operators to keep");
}

og_status ogi_read_pass_options(struct ogi_run *run, const og_pass_options *given)
{
    og_pass_options *options = &run->options;
    TRY(ogi_read_options(options, sizeof *options, given));
    if (options->flags & ~(uint32_t)KNOWN_FLAGS)
        return ogi_fail(OG_ERROR_ARGUMENT, "unknown flags 0x%x", (unsigned)options->flags);
    if (!options->max_growth)
        options->max_growth = DEFAULT_MAX_GROWTH;
    TRY(ogi_settle_threads(&options->threads));
    TRY(read_members(run, options));
    TRY(require_names(options->settings, options->setting_count, "settings"));
    for (size_t i = 0; i < options->setting_count; i++)
        TRY(read_setting(run, options->settings[i]));
    return ogi_require_passes(options->skip, options->skip_count);
}

void ogi_heed_options(struct ogi_run *run, const og_pass *pass)
{
    for (const struct ogi_option *option = pass->options; option && option->name; option++) {
        struct ogi_setting *setting = (struct ogi_setting *)find_setting(run, option->name);
        if (setting)
            setting->is_heeded = true;
    }
}

void ogi_warn_of_unheeded_options(struct ogi_run *run)
{
    for (const struct ogi_setting *each = run->first_setting; each; each = each->next) {
        run->pass = each->pass;
        if (!each->is_heeded)
            ogi_note(run, OG_NOTE_WARNING, "",
                     "the option '%s' has no effect, since %s did not run", each->option->name,
                     each->pass->name);
    }
}

void ogi_release_settings(struct ogi_run *run)
{
    for (struct ogi_setting *each = run->first_setting; each; each = each->next)
        free((void *)each->values.items);
    ogi_map_free(&run->settings);
}
