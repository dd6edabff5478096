/* The walk over the nodes, from the model's inputs to its outputs. */
#include "passes/sizes/batch/batch.h"

#include "ops/inference.h"

#include <stdio.h>

/* Reports name it. It is not among the passes that run by name, which keep a model's inputs. */
static const og_pass REBATCH = {
    .name = "rebatch", .summary = "Take a model from a fixed batch to another", .group = "convert"};

/* Nodes without a batched input */

static bool has_sizes_of_batch(struct ogi_batch *batch, size_t index, bool *differs)
{
    struct ogi_facts *facts = batch->run->facts;
    const struct ogi_fact *old = ogi_batch_old_output(batch, index);
    const struct ogi_fact *now = ogi_facts_output(facts, batch->node, index);
    size_t count = 0;
    const ogi_dim *before = ogi_fact_elements(facts, old, &count);
    const ogi_dim *after = ogi_fact_elements(facts, now, NULL);
    *differs = false;
    if (!ogi_fact_same_shape(old, now) || !ogi_fact_static_shape(old, NULL))
        return false;
    if (ogi_dim_is(ogi_batch_product(batch, old->dims, old->rank), 0))
        return true;
    for (size_t i = 0; before && i < count; i++) {
        if (!ogi_dim_is_known(before[i]))
            return false;
        *differs |= !after || !ogi_dim_equal(before[i], after[i]);
    }
    return before && (old->dtype == OG_INT64 || old->dtype == OG_INT32 || old->dtype == OG_BOOL);
}

/* Arithmetic on shapes may go on with the new batch, as long as the old results can be told. */
static bool follow_sizes(struct ogi_batch *batch)
{
    size_t count = og_node_output_count(batch->node);
    bool differs, may_fail = ogi_node_is_one_of(batch->node, OP_TYPES("Div", "Mod")) &&
                             ogi_batch_input(batch, 1).role == OGI_SIZES &&
                             !ogi_dim_is_number(batch->new_size);
    for (size_t i = 0; i < count; i++)
        if (may_fail || !has_sizes_of_batch(batch, i, &differs))
            return false;
    for (size_t i = 0; i < count; i++) {
        struct ogi_batch_value output = ogi_batch_get(batch, og_node_output(batch->node, i));
        (void)has_sizes_of_batch(batch, i, &differs);
        output.role = differs ? OGI_SIZES : OGI_SHARED;
        ogi_batch_define(batch, output);
    }
    return true;
}

static void keep_outputs(struct ogi_batch *batch, enum ogi_batch_role role)
{
    for (size_t i = 0; i < og_node_output_count(batch->node); i++) {
        struct ogi_batch_value output = ogi_batch_get(batch, og_node_output(batch->node, i));
        output.role = role;
        if (!*output.name)
            continue;
        ogi_facts_assume(batch->run->facts, batch->run->graph, output.name, output.old);
        ogi_batch_define(batch, output);
    }
}

static void visit_sizes(struct ogi_batch *batch)
{
    ogi_batch_infer(batch);
    if (follow_sizes(batch) || ogi_batch_fill(batch))
        return;
    if (ogi_node_has_trait(batch->node, OGI_IGNORES_DATA) &&
        ogi_batch_input(batch, 0).role == OGI_BATCHED)
        ogi_batch_refuse(batch, "the shape of its input is not known well enough");
    for (size_t i = 0; i < og_node_input_count(batch->node); i++)
        ogi_batch_restore_input(batch, i);
    keep_outputs(batch, OGI_SHARED);
}

/* Unknown operators */

static bool is_unknown(const og_node *node)
{
    return !og_node_schema(node) && !og_node_function(node);
}

static void pass_unknown_operator(struct ogi_batch *batch)
{
    bool leads = true;
    for (size_t i = 0; i < og_node_input_count(batch->node); i++) {
        struct ogi_batch_value input = ogi_batch_input(batch, i);
        leads &= input.role < OGI_BATCHED ||
                 (input.role == OGI_BATCHED && !input.place.axis && ogi_place_is_pure(input.place));
    }
    ogi_note(batch->run, OG_NOTE_WARNING, og_node_label(batch->node),
             "%s is not known, so the result is right only if it takes any batch and keeps the "
             "samples apart",
             og_node_op_type(batch->node));
    keep_outputs(batch, OGI_UNTRACKED);
    for (size_t i = 0; leads && i < og_node_output_count(batch->node); i++) {
        struct ogi_batch_value output = ogi_batch_get(batch, og_node_output(batch->node, i));
        output.role = OGI_BATCHED;
        output.place = ogi_pure_place(0);
        if (ogi_batch_sized_axis(batch, output.old, 1) == 0)
            ogi_batch_define(batch, output);
    }
}

/* The walk */

static void visit_node(struct ogi_batch *batch)
{
    og_node *node = batch->node;
    /* Some operators only look at an input's shape, type or length. */
    bool ignores_data =
        ogi_node_has_trait(node, OGI_IGNORES_DATA) || og_node_is(node, "SequenceLength") ||
        (og_node_is(node, "CastLike") && ogi_batch_input(batch, 0).role < OGI_BATCHED);
    struct ogi_batch_value most = {0};
    struct ogi_needs needs = {0};
    for (const struct ogi_value *need; (need = ogi_next_need(node, &needs));) {
        struct ogi_batch_value value = ogi_batch_get(batch, need->name);
        most = value.role > most.role ? value : most;
    }
    ogi_batch_rule *rule = ogi_batch_find_rule(batch);
    bool nests = ogi_first_subgraph(node) != NULL;
    if (most.role == OGI_SHARED || (ignores_data && og_node_is(node, "SequenceLength"))) {
        if (ogi_node_has_trait(node, OGI_RANDOM) && !og_node_is(node, "Dropout"))
            ogi_note(batch->run, OG_NOTE_WARNING, og_node_label(node),
                     "all samples get the same random numbers");
        keep_outputs(batch, OGI_SHARED);
    } else if (most.role >= OGI_BATCHED && is_unknown(node) && !nests) {
        pass_unknown_operator(batch);
    } else if (most.role == OGI_UNTRACKED && ogi_node_has_trait(node, OGI_ELEMENTWISE)) {
        keep_outputs(batch, OGI_UNTRACKED);
    } else if (most.role == OGI_UNTRACKED) {
        ogi_batch_refuse(batch, "the batch axis is lost in '%s', behind an unknown operator",
                         most.name);
    } else if (!nests && (most.role == OGI_SIZES || ignores_data)) {
        visit_sizes(batch);
    } else if (rule) {
        rule(batch);
    } else {
        ogi_batch_refuse(batch, "it does not keep the samples in '%s' apart", most.name);
    }
}

void ogi_batch_visit(struct ogi_batch *batch, og_graph *graph)
{
    struct ogi_run *run = batch->run;
    og_node *owner = batch->node;
    og_node **nodes = og_graph_get_nodes(graph, NULL, NULL);
    ogi_rewrite_check(run, nodes ? OG_OK : OG_ERROR_MEMORY);
    for (size_t i = 0; nodes && nodes[i] && ogi_batch_is_sound(batch); i++) {
        run->graph = graph;
        run->before = batch->node = nodes[i];
        run->subject = og_node_label(nodes[i]);
        ogi_rewrite_check(run, ogi_count_steps(run->model, 1));
        visit_node(batch);
        ogi_arena_free(&run->scratch);
    }
    og_free((void *)nodes);
    /* A refusal names the innermost node. */
    if (!ogi_batch_is_sound(batch))
        return;
    run->graph = owner ? og_node_graph(owner) : graph;
    run->before = batch->node = owner;
    run->subject = owner ? og_node_label(owner) : "";
}

/* The model's outputs */

/* An output keeps the batch where it is, if that is surely meant, or gets it on an axis of one. */
static struct ogi_batch_place place_in_output(struct ogi_batch *batch,
                                              struct ogi_batch_value output)
{
    struct ogi_batch_place place = output.place;
    bool is_movable = ogi_dim_is(batch->old_size, 1) && !output.old->element;
    int axis = is_movable ? ogi_batch_sized_axis(batch, output.old, output.old->rank - 1) : -1;
    if (ogi_place_is_pure(place))
        return place.is_guess && axis == 0 ? ogi_pure_place(0) : place;
    if (place.is_meant && !place.axis && ogi_dim_is(place.outer, 1)) {
        ogi_note(batch->run, OG_NOTE_WARNING, output.name,
                 "this output has no batch axis: the samples' rows follow each other");
        return place;
    }
    if (axis >= 0)
        return ogi_pure_place(axis);
    batch->node = (og_node *)place.merger;
    ogi_batch_refuse(batch, "the batch axis is lost there, and the output '%s' has none",
                     output.name);
    return place;
}

/* The moved value takes over the output's name. */
static og_status replace_output(og_graph *graph, const char *name, const char *moved)
{
    const char *inner = og_graph_new_value_name(graph, name);
    TRY(inner ? og_graph_rename_value(graph, name, inner) : ogi_last_failure());
    for (og_type *output; (output = og_graph_get_declaration(graph, OG_OUTPUT, inner));)
        TRY(og_type_set_name(output, moved));
    return og_graph_rename_value(graph, moved, name);
}

static void settle_outputs(struct ogi_batch *batch)
{
    struct ogi_run *run = batch->run;
    size_t count = og_graph_declaration_count(run->graph, OG_OUTPUT);
    const char **names = ogi_arena_array(&batch->arena, 2 * count + 1, sizeof *names);
    ogi_rewrite_check(run, names ? OG_OK : OG_ERROR_MEMORY);
    for (size_t i = 0; names && i < count && ogi_batch_is_sound(batch); i++) {
        run->subject = names[i] = og_type_name(og_graph_declaration(run->graph, OG_OUTPUT, i));
        struct ogi_batch_value output = ogi_batch_get(batch, names[i]);
        if (output.role < OGI_BATCHED)
            ogi_note(run, OG_NOTE_WARNING, names[i], "this output is one for the whole batch, %s",
                     output.role == OGI_SIZES ? "and tells its sizes"
                                              : "since no sample's data reaches it");
        if (output.role != OGI_BATCHED)
            continue;
        struct ogi_batch_place place = place_in_output(batch, output);
        const char *moved = ogi_batch_move(batch, output, place).name;
        if (!ogi_batch_is_sound(batch) || strcmp(moved, names[i]) == 0)
            continue;
        names[count + i] = moved;
        ogi_batch_report(batch, "this output gets the batch on axis %d", place.axis);
    }
    /* Until here, sizes are read from values by their old names. */
    for (size_t i = 0; names && i < count && ogi_batch_is_sound(batch); i++)
        if (names[count + i])
            ogi_rewrite_check(run, replace_output(run->graph, names[i], names[count + i]));
}

/* The whole job */

/* A node that was mended several times has one report. */
static void report_mends(const struct ogi_batch *batch)
{
    const og_pass_options *options = &batch->run->options;
    const struct ogi_batch_mend *mends = batch->mends.items;
    for (size_t i = 0; options->report && i < batch->mends.count;) {
        const struct ogi_batch_mend *first = &mends[i];
        char message[OGI_MESSAGE_SIZE] = "";
        for (; i < batch->mends.count && mends[i].subject == first->subject; i++) {
            size_t length = strlen(message);
            if (length + strlen(mends[i].message) + 2 < sizeof message || !length)
                (void)snprintf(message + length, sizeof message - length, "%s%s",
                               length ? "; " : "", mends[i].message);
        }
        if (!first->node || !og_node_is_removed(first->node))
            options->report(options->report_context, &REBATCH, first->subject, message);
    }
}

static og_status finish(struct ogi_batch *batch)
{
    struct ogi_run *run = batch->run;
    ogi_rewrite_check(run, ogi_facts_status(run->facts));
    if (run->is_refused && run->failure == OG_OK) {
        (void)ogi_rewrite_abandon(run);
        if (!batch->node)
            return ogi_fail(OG_ERROR_UNSUPPORTED, "the batch cannot be changed at '%s': %s",
                            run->subject, run->refusal.message);
        return ogi_fail(OG_ERROR_UNSUPPORTED, "the batch cannot be changed at %s '%s': %s",
                        og_node_op_type(batch->node), og_node_label(batch->node),
                        run->refusal.message);
    }
    og_rewrite_fn report = run->options.report;
    run->options.report = NULL;
    run->touched.count = 0;
    og_status status = ogi_rewrite_commit(run, "rebatched");
    run->options.report = report;
    if (status == OG_OK)
        report_mends(batch);
    return status;
}

static og_status note_unknown(void *has_unknown, og_node *node)
{
    *(bool *)has_unknown |= is_unknown(node);
    return OG_OK;
}

/* Only declarations can tell what an unknown operator gives. */
static og_status infer_old_facts(struct ogi_run *run)
{
    og_graph *graph = og_model_graph(run->model);
    bool has_unknown = false;
    TRY(og_graph_sort(graph));
    TRY(ogi_visit_nodes(graph, note_unknown, &has_unknown));
    TRY(ogi_facts_infer(run->model, has_unknown ? OG_INFER_LENIENT : OG_INFER_REFRESH,
                        &run->facts));
    run->facts->flags = OG_INFER_LENIENT | OG_INFER_REFRESH;
    run->algebra = ogi_facts_algebra(run->facts);
    return OG_OK;
}

/* A refusal may yet undo the rewrite, so its report waits with the others. */
static void keep_report(void *context, const og_pass *pass, const char *subject,
                        const char *message)
{
    (void)pass;
    struct ogi_batch *batch = context;
    struct ogi_batch_mend mend = {NULL, ogi_arena_copy(&batch->arena, subject, strlen(subject)),
                                  ogi_arena_copy(&batch->arena, message, strlen(message))};
    if (!mend.subject || !mend.message || VECTOR_PUSH(batch->mends, mend) != OG_OK)
        batch->has_lost_report = true;
}

/*
 * Each call of a function may have the batch elsewhere. A branch that is never taken may have the
 * old batch built in, and runtimes check it all the same.
 */
static og_status inline_bodies(struct ogi_batch *batch)
{
    struct ogi_run *run = batch->run;
    const og_pass *team[] = {og_pass_find("inline-constant-if"), og_pass_find("inline-functions")};
    og_pass_options options = run->options;
    run->options.report = keep_report;
    run->options.report_context = batch;
    og_status status = ogi_run_team(run, team, og_model_function_count(run->model) ? 2 : 1);
    run->options = options;
    return status == OG_OK && batch->has_lost_report ? ogi_fail(OG_ERROR_MEMORY, "out of memory")
                                                     : status;
}

static og_status map_over_samples(struct ogi_batch *batch, const struct ogi_input_axis *axes,
                                  size_t count, int64_t size)
{
    struct ogi_run *run = batch->run;
    og_graph *graph = og_model_graph(run->model);
    TRY(inline_bodies(batch));
    run->pass = &REBATCH;
    TRY(infer_old_facts(run));
    batch->algebra = run->algebra;
    batch->old_size = ogi_dim_of(og_type_dim(axes->input, axes->axis));
    /* The caller's symbol might be one that the model has for something else. */
    batch->new_size = size > 0 ? ogi_dim_of(size) : ogi_dim_named(batch->algebra, "<batch>");
    TRY(ogi_walk_graph(graph, ogi_batch_remember, batch));

    TRY(ogi_rewrite_begin_in(run, graph, ""));
    for (size_t i = 0; i < og_graph_declaration_count(graph, OG_INPUT); i++) {
        const og_type *declared = og_graph_declaration(graph, OG_INPUT, i);
        struct ogi_batch_value input = ogi_batch_get(batch, og_type_name(declared));
        for (size_t k = 0; k < count; k++) {
            if (axes[k].input == declared) {
                input.role = OGI_BATCHED;
                input.place = ogi_pure_place((int)axes[k].axis);
            }
        }
        ogi_batch_define(batch, input);
    }
    ogi_batch_visit(batch, graph);
    if (ogi_batch_is_sound(batch))
        settle_outputs(batch);
    return finish(batch);
}

og_status ogi_rebatch(struct ogi_run *run, const struct ogi_input_axis *axes, size_t count,
                      int64_t size)
{
    struct ogi_batch batch = {.run = run};
    og_status status = map_over_samples(&batch, axes, count, size);
    ogi_facts_free(run->facts);
    run->facts = NULL;
    ogi_map_free(&batch.values);
    ogi_map_free(&batch.sources);
    ogi_arena_free(&batch.arena);
    free(batch.mends.items);
    return status;
}
