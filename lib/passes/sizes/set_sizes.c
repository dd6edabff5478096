/* Changing the sizes that a model's inputs declare. */
#include "passes/sizes/sizes.h"

#include "base/suggest.h"
#include "ir/element.h"
#include "ir/journal.h"
#include "ir/type.h"

#include <stdio.h>

#define BATCH_HINT "to have nodes mended for a new batch, set the batch before any shape"

enum {
    KNOWN_FLAGS = OG_SIZES_LENIENT | OG_SIZES_REFRESH | OG_SIZES_ANNOTATE
};

struct request {
    const og_size_change *changes;
    size_t count;
    uint32_t flags;
};

struct resizing {
    struct ogi_run *run;
    og_graph *graph;
    bool is_lenient;
    /* A number has changed, so the numbers that other values declare may be wrong. */
    bool is_stale;
    bool has_rebatched;
    struct ogi_former_sizes former;
    VECTOR(struct ogi_input_axis) batch_axes;
};

static size_t input_count(const struct resizing *job)
{
    return og_graph_declaration_count(job->graph, OG_INPUT);
}

static og_type *input_at(const struct resizing *job, size_t index)
{
    return og_graph_declaration(job->graph, OG_INPUT, index);
}

static og_size normal_size(og_size size)
{
    if (size.symbol && *size.symbol)
        return (og_size){-1, size.symbol};
    return (og_size){size.number < 0 ? -1 : size.number, NULL};
}

/* Symbols */

static bool has_symbol(const og_type *type, size_t axis, const char *symbol)
{
    const char *own = og_type_dim_symbol(type, axis);
    return own && strcmp(own, symbol) == 0;
}

static og_status replace_symbols(struct resizing *job, const struct ogi_map *symbols, og_size size)
{
    for (og_role role = OG_INPUT; role <= OG_OUTPUT; role++) {
        for (size_t i = 0; i < og_graph_declaration_count(job->graph, role); i++) {
            og_type *type = og_graph_declaration(job->graph, role, i);
            for (size_t axis = 0; axis < ogi_declared_rank(type); axis++) {
                const char *symbol = og_type_dim_symbol(type, axis);
                if (symbol && ogi_map_find_text(symbols, symbol))
                    TRY(ogi_declare_size(type, axis, size));
            }
        }
    }
    return OG_OK;
}

static og_status replace_symbol(struct resizing *job, const char *symbol, og_size size)
{
    struct ogi_map symbols = {0};
    og_status status =
        ogi_map_put_text(&symbols, symbol) ? replace_symbols(job, &symbols, size) : OG_ERROR_MEMORY;
    ogi_map_free(&symbols);
    return status;
}

/* Some exporters write one name for every open dimension, whatever its size. */
static bool is_true_symbol(const og_type *type, const char *symbol)
{
    size_t uses = 0;
    for (size_t axis = 0; symbol && axis < ogi_declared_rank(type); axis++)
        uses += has_symbol(type, axis, symbol);
    return uses == 1 && !ogi_is_placeholder(symbol);
}

static og_status set_symbol(struct resizing *job, const char *symbol, og_size size)
{
    struct ogi_suggestions nearest = {.wanted = symbol};
    for (size_t i = 0; i < input_count(job); i++) {
        const og_type *input = input_at(job, i);
        for (size_t axis = 0; axis < ogi_declared_rank(input); axis++) {
            if (has_symbol(input, axis, symbol))
                return replace_symbol(job, symbol, size);
            if (og_type_dim_symbol(input, axis))
                ogi_consider_name(&nearest, og_type_dim_symbol(input, axis));
        }
    }
    return ogi_fail(OG_ERROR_NOT_FOUND, "no input has a dimension named '%s'%s", symbol,
                    ogi_suggestion_text(&nearest));
}

/* A symbol stands for one size throughout a model, so fixing it here fixes it everywhere. */
static og_status set_dimension(struct resizing *job, struct ogi_input_axis place, og_size size)
{
    og_size old = ogi_declared_size(place.input, place.axis);
    if (old.number >= 0 && old.number != size.number) {
        job->is_stale = true;
        TRY(VECTOR_PUSH(job->former.numbers, (struct ogi_former_size){place, old.number}));
    }
    bool was_symbol = is_true_symbol(place.input, old.symbol);
    TRY(ogi_declare_size(place.input, place.axis, size));
    if (was_symbol && (size.number >= 0 || !ogi_is_input_symbol(job->graph, old.symbol)))
        return replace_symbol(job, old.symbol, size);
    return OG_OK;
}

/* Shapes */

static og_status find_only_input(const struct resizing *job, og_type **input)
{
    size_t count = 0;
    for (size_t i = 0; i < input_count(job); i++)
        if (ogi_is_fed(job->graph, input_at(job, i)) && !count++)
            *input = input_at(job, i);
    if (!count)
        return ogi_fail(OG_ERROR_NOT_FOUND, "the model has no input to take the shape");
    if (count > 1)
        return ogi_fail(OG_ERROR_NOT_FOUND,
                        "the model has %zu inputs, so a shape needs the name of one, such as '%s'",
                        count, og_type_name(*input));
    return OG_OK;
}

static og_status find_input(const struct resizing *job, const char *name, og_type **input)
{
    if (!name)
        return find_only_input(job, input);
    *input = og_graph_get_declaration(job->graph, OG_INPUT, name);
    if (*input)
        return OG_OK;
    struct ogi_suggestions nearest = {.wanted = name};
    for (size_t i = 0; i < input_count(job); i++)
        ogi_consider_name(&nearest, og_type_name(input_at(job, i)));
    return ogi_fail(OG_ERROR_NOT_FOUND, "no input is named '%s'%s", name,
                    ogi_suggestion_text(&nearest));
}

static og_status set_rank(struct resizing *job, og_type *input, size_t rank)
{
    int64_t *unknown = ogi_malloc(rank, sizeof *unknown);
    if (!unknown)
        return OG_ERROR_MEMORY;
    for (size_t axis = 0; axis < rank; axis++)
        unknown[axis] = -1;
    job->is_stale |= og_type_rank(input) >= 0;
    og_status status = og_type_set_shape(input, unknown, rank);
    free(unknown);
    return status;
}

static og_status set_shape(struct resizing *job, const og_size_change *change)
{
    og_type *input = NULL;
    TRY(find_input(job, change->name, &input));
    if (og_type_rank(input) != (int64_t)change->size_count)
        TRY(set_rank(job, input, change->size_count));
    for (size_t axis = 0; axis < change->size_count; axis++)
        TRY(set_dimension(job, (struct ogi_input_axis){input, axis},
                          normal_size(change->sizes[axis])));
    return OG_OK;
}

/* The batch */

/* An input such as positions[sequence] leads with what another input has further back. */
static bool leads_with_later_axis(const struct resizing *job, const og_type *input)
{
    const char *symbol = og_type_dim_symbol(input, 0);
    if (!is_true_symbol(input, symbol))
        return false;
    for (size_t axis = 1; axis < ogi_declared_rank(input_at(job, 0)); axis++)
        if (has_symbol(input_at(job, 0), axis, symbol))
            return true;
    return false;
}

/* The first input shows what a batch looks like: open, or of one size. */
static og_status find_batch_axes(struct resizing *job)
{
    int64_t batch = 0;
    job->batch_axes.count = 0;
    for (size_t i = 0; i < input_count(job); i++) {
        og_type *input = input_at(job, i);
        if (og_type_rank(input) <= 0 || !ogi_is_fed(job->graph, input) ||
            leads_with_later_axis(job, input))
            continue;
        if (!job->batch_axes.count)
            batch = og_type_dim(input, 0);
        if (og_type_dim(input, 0) == batch)
            TRY(VECTOR_PUSH(job->batch_axes, (struct ogi_input_axis){input, 0}));
    }
    if (!job->batch_axes.count)
        return ogi_fail(OG_ERROR_NOT_FOUND, "no input has a first dimension to take as the batch");
    return OG_OK;
}

/* Recurrent layers take the batch second. Their states may come stacked, for several layers. */
static bool is_read_by_recurrence(og_graph *graph, const char *name, int depth)
{
    const struct ogi_value *value = ogi_value_find(graph, name);
    for (const struct ogi_port *port = value ? value->readers : NULL; port; port = port->next) {
        const og_node *node = port->node;
        if (ogi_node_is_one_of(node, OP_TYPES("LSTM", "GRU", "RNN")))
            return !og_node_get_int(node, "layout", 0);
        bool passes_on = ogi_node_is_one_of(node, OP_TYPES("Slice", "Split", "Identity", "Cast"));
        if (passes_on && depth > 0 &&
            is_read_by_recurrence(graph, og_node_output(node, 0), depth - 1))
            return true;
    }
    return false;
}

/* A number does not say what it counts. Stacked states and caches have the batch second. */
static int fixed_batch_axis(const struct resizing *job, const og_type *input, int64_t batch)
{
    bool may_be_second = og_type_rank(input) >= 3 && og_type_dim(input, 1) == batch;
    if (og_type_rank(input) == 3 && is_read_by_recurrence(job->graph, og_type_name(input), 2))
        return may_be_second ? 1 : -1;
    if (og_type_dim(input, 0) == batch)
        return 0;
    return may_be_second && og_type_dim(input, 2) != batch ? 1 : -1;
}

static og_status find_fixed_batch_axes(struct resizing *job, int64_t batch)
{
    job->batch_axes.count = 0;
    for (size_t i = 0; i < input_count(job); i++) {
        og_type *input = input_at(job, i);
        if (og_type_rank(input) == 0 || !ogi_is_fed(job->graph, input))
            continue;
        int axis = fixed_batch_axis(job, input, batch);
        if (axis >= 0)
            TRY(VECTOR_PUSH(job->batch_axes, (struct ogi_input_axis){input, (size_t)axis}));
        if (axis)
            ogi_note(job->run, OG_NOTE_ASSUMPTION, og_type_name(input), "%s",
                     axis > 0 ? "this input is taken to have the batch on axis 1"
                              : "this input has no batch axis, so all samples share it");
    }
    return OG_OK;
}

static og_status rebatch(struct resizing *job, og_size size)
{
    struct ogi_run *run = job->run;
    if (job->former.faulty_nodes.count) {
        ogi_note(run, OG_NOTE_WARNING, "",
                 "the model cannot run at its old batch, so no node is mended for the new one");
        return OG_OK;
    }
    TRY(og_model_begin(run->model));
    og_status status = ogi_rebatch(run, job->batch_axes.items, job->batch_axes.count, size.number);
    if (status == OG_OK)
        return og_model_commit(run->model);
    og_model_rollback(run->model);
    if (!job->is_lenient || (status != OG_ERROR_UNSUPPORTED && status != OG_ERROR_GRAPH))
        return status;
    ogi_note(run, OG_NOTE_WARNING, "", "no node is mended: %s", og_error_message());
    return OG_OK;
}

static og_status replace_batch_symbols(struct resizing *job, og_size size)
{
    struct ogi_map symbols = {0};
    og_status status = OG_OK;
    for (size_t i = 0; status == OG_OK && i < job->batch_axes.count; i++) {
        struct ogi_input_axis place = job->batch_axes.items[i];
        const char *symbol = og_type_dim_symbol(place.input, place.axis);
        if (is_true_symbol(place.input, symbol) && !ogi_map_put_text(&symbols, symbol))
            status = OG_ERROR_MEMORY;
    }
    status = status == OG_OK ? replace_symbols(job, &symbols, size) : status;
    ogi_map_free(&symbols);
    return status;
}

static og_status set_batch(struct resizing *job, og_size size)
{
    TRY(find_batch_axes(job));
    const og_type *first = job->batch_axes.items->input;
    int64_t batch = og_type_dim(first, 0);
    if (batch > 0 && fixed_batch_axis(job, first, og_type_dim(first, 1)) == 1 &&
        is_read_by_recurrence(job->graph, og_type_name(first), 2))
        batch = og_type_dim(first, 1);
    if (batch > 0 && batch != size.number) {
        job->has_rebatched = true;
        TRY(find_fixed_batch_axes(job, batch));
        TRY(job->batch_axes.count ? rebatch(job, size) : OG_OK);
    }
    TRY(replace_batch_symbols(job, size));
    for (size_t i = 0; i < job->batch_axes.count; i++)
        TRY(set_dimension(job, job->batch_axes.items[i], size));
    return OG_OK;
}

/* A new shape may be meant as a new batch, though it mends no node. The old batch, or else -1. */
static int64_t unmended_batch(const struct resizing *job)
{
    for (size_t i = 0; !job->has_rebatched && i < job->former.numbers.count; i++) {
        const struct ogi_former_size *former = &job->former.numbers.items[i];
        if (former->place.input == input_at(job, 0) && !former->place.axis &&
            og_type_rank(former->place.input) > 1)
            return former->number;
    }
    return -1;
}

static void warn_of_old_batch(struct resizing *job, int64_t batch)
{
    for (size_t i = 0; i < og_graph_declaration_count(job->graph, OG_OUTPUT); i++) {
        const og_type *output = og_graph_declaration(job->graph, OG_OUTPUT, i);
        if (og_type_rank(output) > 0 && og_type_dim(output, 0) == batch)
            ogi_note(job->run, OG_NOTE_WARNING, og_type_name(output),
                     "this output keeps its first dimension; " BATCH_HINT);
    }
}

static og_status add_batch_hint(void)
{
    char cause[OGI_MESSAGE_SIZE];
    (void)snprintf(cause, sizeof cause, "%s", og_error_message());
    return ogi_fail(OG_ERROR_GRAPH, "%s; " BATCH_HINT, cause);
}

/* The whole job */

/* A number that was never converted from its text would leave the size open. */
static og_status check_sizes(const og_size_change *change)
{
    TRY(ogi_require(change->sizes || !change->size_count, "the list of sizes"));
    for (size_t i = 0; i < change->size_count; i++) {
        const char *symbol = normal_size(change->sizes[i]).symbol;
        if (symbol && !symbol[strspn(symbol, "0123456789")])
            return ogi_fail(OG_ERROR_ARGUMENT, "the size '%s' is a text; give it as a number",
                            symbol);
    }
    return OG_OK;
}

static og_status make_change(struct resizing *job, const og_size_change *change)
{
    TRY(check_sizes(change));
    if (change->kind == OG_SIZE_SHAPE)
        return set_shape(job, change);
    if (change->kind != OG_SIZE_SYMBOL && change->kind != OG_SIZE_BATCH)
        return ogi_fail(OG_ERROR_ARGUMENT, "unknown kind of change %d", (int)change->kind);
    if (change->size_count != 1)
        return ogi_fail(OG_ERROR_ARGUMENT, "a batch or a symbol takes one size, not %zu",
                        change->size_count);
    if (change->kind == OG_SIZE_BATCH)
        return set_batch(job, normal_size(*change->sizes));
    TRY(ogi_require(change->name, "the symbol to set"));
    return set_symbol(job, change->name, normal_size(*change->sizes));
}

static og_status make_changes(struct resizing *job, const struct request *request)
{
    og_model *model = job->run->model;
    bool keeps_value_info =
        request->flags & OG_SIZES_ANNOTATE || og_graph_declaration_count(job->graph, OG_VALUE_INFO);
    if (request->count)
        TRY(ogi_note_former_faults(model, &job->former));
    for (size_t i = 0; i < request->count; i++)
        TRY(make_change(job, &request->changes[i]));
    og_status status = ogi_refresh_declarations(model, job->is_lenient, job->is_stale);
    if (status == OG_OK && request->count && !job->is_lenient)
        status = ogi_require_runnable(model, &job->former);
    int64_t old_batch = unmended_batch(job);
    TRY(status == OG_ERROR_GRAPH && old_batch > 0 ? add_batch_hint() : status);
    if (old_batch > 0)
        warn_of_old_batch(job, old_batch);
    return keeps_value_info ? OG_OK : og_graph_clear_value_info(job->graph);
}

static og_status set_sizes(struct ogi_run *run, const void *context)
{
    const struct request *request = context;
    TRY(ogi_require(request->changes || !request->count, "the list of changes"));
    if (request->flags & ~(uint32_t)KNOWN_FLAGS)
        return ogi_fail(OG_ERROR_ARGUMENT, "unknown flags 0x%x", (unsigned)request->flags);
    struct resizing job = {.run = run,
                           .graph = og_model_graph(run->model),
                           .is_lenient = request->flags & OG_SIZES_LENIENT,
                           .is_stale = request->flags & OG_SIZES_REFRESH};
    og_status status = make_changes(&job, request);
    ogi_map_free(&job.former.faulty_nodes);
    free(job.former.numbers.items);
    free(job.batch_axes.items);
    return status;
}

og_status og_model_set_sizes(og_model *model, const og_size_change *changes, size_t count,
                             uint32_t flags, const og_pass_options *options)
{
    struct request request = {changes, count, flags};
    return OGI_EDIT(model, ogi_run_job(model, options, set_sizes, &request, NULL));
}

og_status og_model_set_batch(og_model *model, int64_t number, const char *symbol, uint32_t flags,
                             const og_pass_options *options)
{
    og_size_change change = {OG_SIZE_BATCH, NULL, &(og_size){number, symbol}, 1};
    return og_model_set_sizes(model, &change, 1, flags, options);
}
