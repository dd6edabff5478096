#include "support/reshape.h"

#include "support/fail.h"
#include "support/files.h"
#include "support/names.h"
#include "support/text.h"
#include "support/wildcards.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct size_change {
    og_size_kind kind;
    const og_type *input; /* NULL for the only one */
    char *symbol;
    struct names words;
    og_size *sizes; /* one for each word */
};

static bool takes_shapes(const char *option)
{
    return strcmp(option, "input-shape") == 0 || strcmp(option, "overwrite-input-shape") == 0;
}

static bool has_paired_brackets(const char *text)
{
    int depth = 0;
    for (; *text != '\0' && depth >= 0; text++)
        depth += (strchr("([{", *text) != NULL) - (strchr(")]}", *text) != NULL);
    return depth == 0;
}

/* A symbol may be a formula, such as 2*n. But 1e3, 4k, 8~16 and (1 are slips. */
static bool is_symbol(const char *text)
{
    if (text[strspn(text, "0123456789xX.-+ ")] == '\0' && !isalpha((unsigned char)*text))
        return false;
    return has_paired_brackets(text) &&
           (!isdigit((unsigned char)*text) || strpbrk(text, "*+-/_") != NULL);
}

static og_size parse_size(char *word, const struct given_option *option)
{
    char *text = word + strspn(word, " ");
    for (size_t length = strlen(text); length > 0 && text[length - 1] == ' '; length--)
        text[length - 1] = '\0';
    if (!strip_pair(text, '\'', '\''))
        strip_pair(text, '"', '"');
    int64_t number;
    if (strcmp(text, "?") == 0 || strcmp(text, "None") == 0 || strcmp(text, "-1") == 0)
        return (og_size){-1, NULL};
    if (parse_integer(text, &number) && number >= 0)
        return (og_size){number, NULL};
    if (strpbrk(text, "=;") != NULL || (isdigit((unsigned char)*text) && strchr(text, ':')))
        fail_usage("--%s: '%s' is not one size", option->name, text);
    if (!is_symbol(text))
        fail_usage("--%s: '%s' is not a number, a symbol or ?%s", option->name, text,
                   takes_shapes(option->name) ? "; a shape is written 1,3,224,224" : "");
    return (og_size){-1, text};
}

/* The brackets are optional, so that a shape can be copied from `info` or Python. */
static void add_change(struct size_changes *changes, struct size_change change, const char *sizes,
                       const struct given_option *option)
{
    char *list = require_memory(strdup(sizes));
    bool bracketed = strip_brackets(list);
    if (*list != '\0' || !bracketed)
        split_names(&change.words, list);
    free(list);
    if (change.kind != OG_SIZE_SHAPE && change.words.count != 1)
        fail_usage("--%s needs one size, not '%s'", option->name, sizes);
    change.sizes = allocate(change.words.count, sizeof *change.sizes);
    for (size_t i = 0; i < change.words.count; i++)
        change.sizes[i] = parse_size(change.words.items[i], option);
    APPEND(changes->items, changes->count, change);
}

static void add_shapes(struct size_changes *changes, og_model *model, const char *name,
                       const char *sizes, const struct given_option *option)
{
    struct names inputs = fitting_values(model, name, INPUT_VALUE);
    for (size_t i = 0; i < inputs.count; i++) {
        struct size_change change = {
            .kind = OG_SIZE_SHAPE, .input = resolve_declaration(model, OG_INPUT, inputs.items[i])};
        add_change(changes, change, sizes, option);
    }
    free_names(&inputs);
}

static void read_pairs(struct size_changes *changes, og_model *model, og_size_kind kind,
                       const struct given_option *option)
{
    struct names pairs = split_pairs(option->argument);
    for (size_t i = 0; i < pairs.count; i++) {
        const char *sizes;
        char *name = split_pair(
            &(struct given_option){option->name, pairs.items[i]},
            kind == OG_SIZE_SHAPE ? "NAME=DIMS, such as x=1,3,224,224" : "SYMBOL=SIZE", &sizes);
        if (kind == OG_SIZE_SHAPE) {
            add_shapes(changes, model, name, sizes, option);
            free(name);
        } else {
            add_change(changes, (struct size_change){.kind = kind, .symbol = name}, sizes, option);
        }
    }
    free_names(&pairs);
}

/* A shape ends where the next word has a name of its own. */
static size_t measure_shape(const char *text)
{
    static const char separators[] = ",; ";
    size_t length = strcspn(text, separators);
    while (text[length] != '\0') {
        const char *word = text + length + strspn(text + length, separators);
        size_t size = strcspn(word, separators);
        if (memchr(word, ':', size) != NULL || (size == 0 && text[length] != ','))
            break;
        length = (size_t)(word - text) + size;
    }
    return length;
}

/* As onnxsim and ATC take them: 1,3,32,32 for the only input, or x:1,3,32,32 for each. */
static void read_colon_shapes(struct size_changes *changes, og_model *model,
                              const struct given_option *option)
{
    const char *rest = option->argument;
    do {
        char *shape = copy_start(rest, measure_shape(rest));
        rest += strlen(shape);
        rest += strspn(rest, ",; ");
        /* A name may hold colons too. */
        char *colon = strrchr(shape, ':');
        if (colon != NULL) {
            *colon = '\0';
            add_shapes(changes, model, shape, colon + 1, option);
        } else if (og_graph_get_declaration(og_model_graph(model), OG_INPUT, shape) != NULL ||
                   strpbrk(shape, "0123456789,?[") == NULL) {
            fail_usage("--%s needs NAME=DIMS, such as x=1,3,224,224, not '%s'", option->name,
                       shape);
        } else {
            add_change(changes, (struct size_change){.kind = OG_SIZE_SHAPE}, shape, option);
        }
        free(shape);
    } while (*rest != '\0');
}

bool is_further_shape(const char *option, const char *word)
{
    const char *colon = strrchr(word, ':');
    return takes_shapes(option) && colon != NULL && colon[1] != '\0' &&
           colon[1 + strspn(colon + 1, "0123456789,-")] == '\0';
}

void read_shape_option(struct size_changes *changes, og_model *model,
                       const struct given_option *option)
{
    bool is_shape = takes_shapes(option->name);
    if (is_shape && strchr(option->argument, '=') == NULL)
        read_colon_shapes(changes, model, option);
    else if (is_shape || strcmp(option->name, "dim") == 0)
        read_pairs(changes, model, is_shape ? OG_SIZE_SHAPE : OG_SIZE_SYMBOL, option);
    else if (strcmp(option->name, "batch") == 0)
        add_change(changes, (struct size_change){.kind = OG_SIZE_BATCH}, option->argument, option);
}

struct size_changes read_shape_options(og_model *model, const struct invocation *call)
{
    struct size_changes changes = {0};
    for (size_t i = 0; i < call->option_count; i++)
        read_shape_option(&changes, model, &call->options[i]);
    return changes;
}

static void free_changes(struct size_changes *changes)
{
    for (size_t i = 0; i < changes->count; i++) {
        free(changes->items[i].symbol);
        free(changes->items[i].sizes);
        free_names(&changes->items[i].words);
    }
    free(changes->items);
}

static void write_mend(void *out, const og_pass *pass, const char *subject, const char *message)
{
    fprintf(out, "%s: ", og_pass_name(pass));
    if (*subject != '\0') {
        write_name(out, subject);
        fputs(": ", out);
    }
    write_printable(out, message);
    fputc('\n', out);
}

static void show_note(void *context, const og_note *note)
{
    (void)context;
    warn("%s%s%s", note->subject, *note->subject != '\0' ? ": " : "", note->message);
}

void require_fitting_shapes(og_status status)
{
    if (status == OG_ERROR_GRAPH || status == OG_ERROR_UNSUPPORTED)
        fail("%s (--lenient goes on all the same)", og_error_message());
    require_ok(status);
}

void change_sizes(og_model *model, struct size_changes changes, uint32_t flags,
                  const struct invocation *call, const og_pass_options *listener)
{
    if (changes.count == 0 && flags == 0)
        return;
    og_size_change *list = allocate(changes.count, sizeof *list);
    for (size_t i = 0; i < changes.count; i++) {
        const struct size_change *each = &changes.items[i];
        list[i] = (og_size_change){each->kind,
                                   each->input != NULL ? og_type_name(each->input) : each->symbol,
                                   each->sizes, each->words.count};
    }
    /* What fails is undone, so nothing is shown before the end. */
    struct capture mends;
    og_pass_options options = {.size = sizeof options,
                               .report = write_mend,
                               .report_context = begin_capture(&mends),
                               .note = show_note};
    if (listener != NULL && has_option(call, "json")) {
        options.report = listener->report;
        options.report_context = listener->report_context;
    }
    flags |= has_option(call, "lenient") ? OG_SIZES_LENIENT : 0;
    require_fitting_shapes(og_model_set_sizes(model, list, changes.count, flags, &options));

    char *report = end_capture(&mends);
    if (call->operands[1] != NULL)
        fputs(report, report_stream(call->operands[1]));
    free(report);
    free(list);
    free_changes(&changes);
}
