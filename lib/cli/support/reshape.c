#include "support/reshape.h"

#include "base/suggest.h"
#include "support/fail.h"
#include "support/names.h"
#include "support/walk.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* A symbol, else a number, which is negative if the dimension is unknown. */
struct dimension {
    const char *symbol;
    int64_t number;
};

static struct dimension parse_dimension(const char *text, const struct given_option *option)
{
    int64_t number;
    if (strcmp(text, "?") == 0 || strcmp(text, "-1") == 0)
        return (struct dimension){NULL, -1};
    if (parse_integer(text, &number) && number >= 0)
        return (struct dimension){NULL, number};
    if (text[strspn(text, "0123456789xX.-+ ")] == '\0' && !isalpha((unsigned char)*text))
        fail_usage("--%s: '%s' is not a number, a symbol or ?; a shape is written 1,3,224,224",
                   option->name, text);
    return (struct dimension){text, -1};
}

static void set_dimension(og_type *type, size_t axis, struct dimension dimension)
{
    require_ok(dimension.symbol != NULL ? og_type_set_dim_symbol(type, axis, dimension.symbol)
                                        : og_type_set_dim(type, axis, dimension.number));
}

static size_t rank_of(const og_type *type)
{
    return og_type_rank(type) > 0 ? (size_t)og_type_rank(type) : 0;
}

static bool has_symbol(const og_type *type, size_t axis, const char *symbol)
{
    const char *own = og_type_dim_symbol(type, axis);
    return own != NULL && strcmp(own, symbol) == 0;
}

/* Returns how often the inputs had it. */
static size_t replace_symbol(og_graph *graph, const char *symbol, struct dimension dimension)
{
    size_t count = 0;
    for (og_role role = OG_INPUT; role <= OG_OUTPUT; role++) {
        for (size_t i = 0; i < og_graph_declaration_count(graph, role); i++) {
            og_type *type = og_graph_declaration(graph, role, i);
            for (size_t axis = 0; axis < rank_of(type); axis++) {
                if (has_symbol(type, axis, symbol)) {
                    set_dimension(type, axis, dimension);
                    count += role == OG_INPUT;
                }
            }
        }
    }
    return count;
}

/* Some exporters write "-1" or "None" for every open dimension, whatever its size. */
static bool is_true_symbol(const og_type *type, const char *symbol)
{
    size_t uses = 0;
    for (size_t axis = 0; axis < rank_of(type); axis++)
        uses += has_symbol(type, axis, symbol);
    return uses == 1 && *symbol != '-' && *symbol != '?' && strcmp(symbol, "None") != 0;
}

static void worsen(enum staleness *staleness, enum staleness to)
{
    *staleness = to > *staleness ? to : *staleness;
}

/* A symbol stands for one size throughout a model, so fixing it here fixes it everywhere. */
static void change_dimension(og_graph *graph, og_type *input, size_t axis,
                             struct dimension dimension, enum staleness *staleness)
{
    const char *symbol = og_type_dim_symbol(input, axis);
    int64_t number = og_type_dim(input, axis);
    worsen(staleness, number >= 0 && number != dimension.number ? SHAPES_STALE : SHAPES_NARROWED);
    if (symbol != NULL && dimension.number >= 0 && is_true_symbol(input, symbol))
        replace_symbol(graph, symbol, dimension);
    set_dimension(input, axis, dimension);
}

static void set_input_shape(og_model *model, const struct given_option *option,
                            enum staleness *staleness)
{
    const char *rest;
    char *name = split_pair(option, "NAME=DIMS, such as x=1,3,224,224", &rest);
    og_type *input = resolve_declaration(model, OG_INPUT, name);

    /* The brackets are optional, so that a shape can be copied from `info`. */
    size_t length = strlen(rest);
    bool bracketed = length >= 2 && rest[0] == '[' && rest[length - 1] == ']';
    char *list = require_memory(bracketed ? strndup(rest + 1, length - 2) : strdup(rest));
    struct names dims = {0};
    if (*list != '\0' || !bracketed)
        split_names(&dims, list);

    if (og_type_rank(input) != (int64_t)dims.count) {
        int64_t *unknown =
            memset(allocate(dims.count, sizeof *unknown), 0xff, dims.count * sizeof *unknown);
        worsen(staleness, og_type_rank(input) < 0 ? SHAPES_NARROWED : SHAPES_STALE);
        require_ok(og_type_set_shape(input, unknown, dims.count));
        free(unknown);
    }
    for (size_t axis = 0; axis < dims.count; axis++) {
        const char *text = dims.items[axis] + strspn(dims.items[axis], " ");
        change_dimension(og_model_graph(model), input, axis, parse_dimension(text, option),
                         staleness);
    }
    free_names(&dims);
    free(list);
    free(name);
}

static bool may_have_batch(og_graph *graph, const og_type *input)
{
    return og_type_rank(input) > 0 && og_graph_get_initializer(graph, og_type_name(input)) == NULL;
}

/* An input such as positions[sequence] leads with what another input has further back. */
static bool is_later_axis(og_graph *graph, const og_type *input)
{
    const char *symbol = og_type_dim_symbol(input, 0);
    const og_type *first = og_graph_declaration(graph, OG_INPUT, 0);
    if (symbol == NULL || !is_true_symbol(input, symbol))
        return false;
    for (size_t axis = 1; axis < rank_of(first); axis++) {
        if (has_symbol(first, axis, symbol))
            return true;
    }
    return false;
}

static void set_batch(og_model *model, const struct given_option *option, enum staleness *staleness)
{
    og_graph *graph = og_model_graph(model);
    struct dimension batch = parse_dimension(option->argument, option);
    og_type **inputs = NULL;
    size_t count = 0;
    /* The first input shows what a batch looks like: open, or of one size. */
    for (size_t i = 0; i < og_graph_declaration_count(graph, OG_INPUT); i++) {
        og_type *input = og_graph_declaration(graph, OG_INPUT, i);
        if (may_have_batch(graph, input) && !is_later_axis(graph, input) &&
            (count == 0 || og_type_dim(input, 0) == og_type_dim(inputs[0], 0)))
            APPEND(inputs, count, input);
    }
    if (count == 0)
        fail("no input has a first dimension to take as the batch; use --input-shape");
    for (size_t i = 0; i < count; i++) {
        const char *symbol = og_type_dim_symbol(inputs[i], 0);
        if (symbol != NULL && is_true_symbol(inputs[i], symbol))
            replace_symbol(graph, symbol, batch);
        change_dimension(graph, inputs[i], 0, batch, staleness);
    }
    free(inputs);
}

static void set_symbol(og_model *model, const struct given_option *option,
                       enum staleness *staleness)
{
    og_graph *graph = og_model_graph(model);
    const char *size;
    char *symbol = split_pair(option, "SYMBOL=SIZE", &size);
    if (replace_symbol(graph, symbol, parse_dimension(size, option)) == 0) {
        struct ogi_suggestions nearest = {.wanted = symbol};
        for (size_t i = 0; i < og_graph_declaration_count(graph, OG_INPUT); i++) {
            const og_type *input = og_graph_declaration(graph, OG_INPUT, i);
            for (size_t axis = 0; axis < rank_of(input); axis++) {
                if (og_type_dim_symbol(input, axis) != NULL)
                    ogi_consider_name(&nearest, og_type_dim_symbol(input, axis));
            }
        }
        fail("no input has a dimension named '%s'%s", symbol, ogi_suggestion_text(&nearest));
    }
    worsen(staleness, SHAPES_NARROWED);
    free(symbol);
}

void apply_shape_option(og_model *model, const struct given_option *option,
                        enum staleness *staleness)
{
    if (strcmp(option->name, "input-shape") == 0)
        set_input_shape(model, option, staleness);
    else if (strcmp(option->name, "batch") == 0)
        set_batch(model, option, staleness);
    else if (strcmp(option->name, "dim") == 0)
        set_symbol(model, option, staleness);
}

enum staleness apply_shape_options(og_model *model, const struct invocation *call)
{
    enum staleness staleness = SHAPES_FRESH;
    for (size_t i = 0; i < call->option_count; i++)
        apply_shape_option(model, &call->options[i], &staleness);
    return staleness;
}

/* Where inference knows nothing, an output keeps what is still sure of its former type. */
static void fill_gaps(og_type *output, const og_type *former, enum staleness staleness)
{
    bool rankless = og_type_rank(output) < 0 && og_type_rank(former) >= 0;
    og_dtype dtype = og_type_dtype(output);
    if (og_type_get_kind(output) == OG_TYPE_UNKNOWN || rankless)
        require_ok(og_type_assign(output, former));
    if (rankless && dtype != OG_UNDEFINED)
        require_ok(og_type_set_dtype(output, dtype));
    if (og_type_rank(output) != og_type_rank(former))
        return;

    for (size_t axis = 0; axis < rank_of(output); axis++) {
        struct dimension old = {og_type_dim_symbol(former, axis), og_type_dim(former, axis)};
        if (staleness == SHAPES_STALE)
            old.number = -1;
        bool unknown = og_type_dim(output, axis) < 0 && og_type_dim_symbol(output, axis) == NULL;
        if (rankless || unknown)
            set_dimension(output, axis, old);
    }
}

void infer_shapes(og_model *model, enum staleness staleness, const struct invocation *call)
{
    og_graph *graph = og_model_graph(model);
    size_t count = staleness != SHAPES_FRESH ? og_graph_declaration_count(graph, OG_OUTPUT) : 0;
    og_model *notes = require(og_model_new(0));
    for (size_t i = 0; i < count; i++) {
        const og_type *output = og_graph_declaration(graph, OG_OUTPUT, i);
        require_ok(og_type_assign(
            og_graph_declare(og_model_graph(notes), OG_OUTPUT, og_type_name(output)), output));
    }

    og_status status =
        og_model_infer_shapes(model, (staleness != SHAPES_FRESH ? OG_INFER_REFRESH : 0) |
                                         (has_option(call, "lenient") ? OG_INFER_LENIENT : 0));
    if (status == OG_ERROR_GRAPH)
        fail("%s (--lenient goes on all the same)", og_error_message());
    require_ok(status);

    for (size_t i = 0; i < count; i++)
        fill_gaps(og_graph_declaration(graph, OG_OUTPUT, i),
                  og_graph_declaration(og_model_graph(notes), OG_OUTPUT, i), staleness);
    og_model_free(notes);
}

void refresh_shapes(og_model *model, enum staleness staleness, const struct invocation *call)
{
    if (staleness == SHAPES_FRESH)
        return;
    og_graph *graph = og_model_graph(model);
    bool annotated = og_graph_declaration_count(graph, OG_VALUE_INFO) > 0;
    infer_shapes(model, staleness, call);
    if (!annotated)
        require_ok(og_graph_clear_value_info(graph));
}
