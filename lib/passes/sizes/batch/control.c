/* Branches and loops, which all samples must take together. */
#include "passes/sizes/batch/batch.h"

static og_graph *subgraph_named(const struct ogi_batch *batch, const char *name)
{
    return og_attr_graph(og_node_get_attr(batch->node, name), 0);
}

static const char *port_name(og_graph *graph, og_role role, size_t index)
{
    return og_type_name(og_graph_declaration(graph, role, index));
}

/* Until ogi_batch_visit() or the caller restores the place, new nodes go at the end of the graph.
 */
static void enter(struct ogi_batch *batch, og_graph *graph)
{
    batch->run->graph = graph;
    batch->run->before = NULL;
}

static void leave(struct ogi_batch *batch)
{
    batch->run->graph = og_node_graph(batch->node);
    batch->run->before = batch->node;
}

static struct ogi_batch_value result_of(struct ogi_batch *batch, og_graph *graph, size_t index)
{
    enter(batch, graph);
    struct ogi_batch_value value = ogi_batch_get(batch, port_name(graph, OG_OUTPUT, index));
    leave(batch);
    return value;
}

/* Give a subgraph's result the role, and the place, of `model`. */
static void match_result(struct ogi_batch *batch, og_graph *graph, size_t index,
                         struct ogi_batch_value model)
{
    struct ogi_batch_value result = result_of(batch, graph, index);
    if (!result.name || (model.role != OGI_BATCHED && result.role >= OGI_BATCHED))
        ogi_batch_refuse(batch, "its result %zu would differ by sample", index);
    enter(batch, graph);
    const char *name = model.role == OGI_BATCHED
                           ? ogi_batch_conform(batch, result, model.place, false)
                           : ogi_batch_restore(batch, result).name;
    if (ogi_batch_is_sound(batch) && result.name && strcmp(name, result.name) != 0) {
        /* Runtimes want the results to come from nodes. */
        if (!og_graph_get_prev_node(graph, name))
            name = ogi_build(batch->run, NULL, "Identity", ARGS(VALUE(name)));
        if (name)
            ogi_rewrite_check(
                batch->run, og_type_set_name(og_graph_declaration(graph, OG_OUTPUT, index), name));
        ogi_rewrite_loosen(batch->run, graph, result.name);
        ogi_batch_report(batch, "its result '%s' is brought into line", result.name);
    }
    leave(batch);
}

static void set_output(struct ogi_batch *batch, size_t index, struct ogi_batch_value like)
{
    const char *name = og_node_output(batch->node, index);
    if (name && *name)
        ogi_batch_define(
            batch, (struct ogi_batch_value){name, ogi_batch_old_output(batch, index),
                                            like.role == OGI_BATCHED ? OGI_BATCHED : OGI_SHARED,
                                            like.place});
}

static void require_common_condition(struct ogi_batch *batch, struct ogi_batch_value condition)
{
    if (condition.role >= OGI_BATCHED)
        ogi_batch_refuse(batch, "each sample would go its own way, as '%s' says", condition.name);
}

void ogi_batch_if(struct ogi_batch *batch)
{
    og_graph *branches[] = {subgraph_named(batch, "then_branch"),
                            subgraph_named(batch, "else_branch")};
    struct ogi_batch_value condition = ogi_batch_input(batch, 0);
    require_common_condition(batch, condition);
    ogi_batch_restore_input(batch, 0);
    if (!branches[0] || !branches[1])
        ogi_batch_refuse(batch, "it lacks a branch");
    /* A branch that never runs was written for other shapes. */
    int64_t known[OGI_MAX_FOLLOWED];
    size_t count = 2, length = 0;
    if (ogi_fact_ints(batch->run->facts, condition.old, known, &length) && length == 1) {
        branches[0] = branches[!known[0]];
        count = 1;
    }
    for (size_t i = 0; i < count && ogi_batch_is_sound(batch); i++)
        ogi_batch_visit(batch, branches[i]);
    for (size_t k = 0; k < og_node_output_count(batch->node) && ogi_batch_is_sound(batch); k++) {
        struct ogi_batch_value model = result_of(batch, branches[0], k);
        if (model.role != OGI_BATCHED)
            model = result_of(batch, branches[count - 1], k);
        for (size_t i = 0; i < count; i++)
            match_result(batch, branches[i], k, model);
        set_output(batch, k, model);
    }
}

/* Loop and Scan */

/* A Loop's ports start with the trip count or the condition. */
struct loop {
    og_graph *body;
    size_t first_input, first_result;
    size_t carried_count;
    /* For each of the body's inputs. */
    struct ogi_batch_value *inputs;
    /* The body's values that come of any sample's data. */
    struct ogi_map varying;
};

static bool varies(struct ogi_batch *batch, const struct loop *loop, const char *name)
{
    return ogi_map_find_text(&loop->varying, name) ||
           (!ogi_value_is_defined(ogi_value_find(loop->body, name)) &&
            ogi_batch_get(batch, name).role >= OGI_BATCHED);
}

static void mark_varying(struct ogi_batch *batch, struct loop *loop, const char *name)
{
    if (name && *name && !ogi_map_put_text(&loop->varying, name))
        ogi_rewrite_check(batch->run, OG_ERROR_MEMORY);
}

static void spread_variation(struct ogi_batch *batch, struct loop *loop)
{
    FOR_EACH (og_node, node, loop->body->nodes.first) {
        struct ogi_needs needs = {0};
        bool is_varying = false;
        for (struct ogi_value *need; !is_varying && (need = ogi_next_need(node, &needs));)
            is_varying = varies(batch, loop, need->name);
        is_varying &= !ogi_node_has_trait(node, OGI_IGNORES_DATA);
        for (size_t i = 0; is_varying && i < og_node_output_count(node); i++)
            mark_varying(batch, loop, og_node_output(node, i));
    }
    for (size_t i = 0; i < loop->carried_count; i++) {
        const char *result = port_name(loop->body, OG_OUTPUT, loop->first_result + i);
        if (result && varies(batch, loop, result))
            mark_varying(batch, loop, port_name(loop->body, OG_INPUT, loop->first_input + i));
    }
}

/* A state that starts the same for all samples may come to differ. */
static void widen_initial_states(struct ogi_batch *batch, struct loop *loop)
{
    for (size_t i = 0; i < og_node_input_count(batch->node); i++)
        if (loop->inputs[i].role == OGI_BATCHED)
            mark_varying(batch, loop, port_name(loop->body, OG_INPUT, i));
    for (size_t count = SIZE_MAX; count != loop->varying.count;) {
        count = loop->varying.count;
        spread_variation(batch, loop);
    }
    for (size_t i = loop->first_input; i < loop->first_input + loop->carried_count; i++) {
        struct ogi_batch_value *state = &loop->inputs[i];
        if (state->role == OGI_BATCHED || !varies(batch, loop, port_name(loop->body, OG_INPUT, i)))
            continue;
        state->role = OGI_BATCHED;
        state->place = ogi_pure_place(ogi_batch_sized_axis(batch, state->old, OGI_MAX_RANK));
        state->place.is_guess = true;
        if (state->place.axis < 0)
            ogi_batch_refuse(batch, "its state '%s' has no axis for the batch", state->name);
        else
            ogi_batch_conform_input(batch, i, state->place, false);
    }
}

static int64_t scan_axis(const struct ogi_batch *batch, const char *name, size_t index, int rank)
{
    size_t count = 0;
    const og_attr *attr = og_node_get_attr(batch->node, name);
    const int64_t *axes = attr ? og_attr_ints(attr, &count) : NULL;
    int64_t axis = axes && index < count ? axes[index] : 0;
    return axis < 0 ? axis + rank : axis;
}

static void bind_body_inputs(struct ogi_batch *batch, struct loop *loop)
{
    size_t first_scanned = loop->first_input + loop->carried_count;
    enter(batch, loop->body);
    for (size_t i = 0; i < og_node_input_count(batch->node); i++) {
        struct ogi_batch_value *given = &loop->inputs[i];
        if (i >= first_scanned && given->role == OGI_BATCHED) {
            int64_t axis = scan_axis(batch, "scan_input_axes", i - first_scanned, given->old->rank);
            if (axis == given->place.axis)
                ogi_batch_refuse(batch, "it would mix the samples, which it scans in '%s'",
                                 given->name);
            given->place.axis -= axis < given->place.axis;
        }
        struct ogi_batch_value input = ogi_batch_get(batch, port_name(loop->body, OG_INPUT, i));
        input.role = given->role;
        input.place = given->place;
        ogi_batch_define(batch, input);
    }
    leave(batch);
}

static void collect_results(struct ogi_batch *batch, const struct loop *loop)
{
    if (loop->first_result) {
        require_common_condition(batch, result_of(batch, loop->body, 0));
        match_result(batch, loop->body, 0, (struct ogi_batch_value){0});
    }
    for (size_t i = 0; i < og_node_output_count(batch->node) && ogi_batch_is_sound(batch); i++) {
        bool is_carried = i < loop->carried_count;
        struct ogi_batch_value model = is_carried
                                           ? loop->inputs[loop->first_input + i]
                                           : result_of(batch, loop->body, loop->first_result + i);
        match_result(batch, loop->body, loop->first_result + i, model);
        if (!is_carried)
            model.place.axis += scan_axis(batch, "scan_output_axes", i - loop->carried_count,
                                          model.old->rank + 1) <= model.place.axis;
        set_output(batch, i, model);
    }
}

void ogi_batch_loop(struct ogi_batch *batch)
{
    bool is_scan = og_node_is(batch->node, "Scan");
    size_t count = og_node_input_count(batch->node);
    int64_t others = is_scan ? og_node_get_int(batch->node, "num_scan_inputs", -1) : 2;
    struct loop loop = {.body = subgraph_named(batch, "body"),
                        .first_input = is_scan ? 0 : 2,
                        .first_result = is_scan ? 0 : 1,
                        .carried_count = count - (size_t)others,
                        .inputs = ogi_arena_array(&batch->arena, count + 1, sizeof *loop.inputs)};
    ogi_rewrite_check(batch->run, loop.inputs ? OG_OK : OG_ERROR_MEMORY);
    if (!loop.inputs || !loop.body || others < 0 || (uint64_t)others > count ||
        count != og_graph_declaration_count(loop.body, OG_INPUT) ||
        (is_scan && ogi_node_opset(batch->node) < 9)) {
        ogi_batch_refuse(batch, "the batch cannot be followed into its body");
        return;
    }
    for (size_t i = 0; i < count; i++) {
        ogi_batch_restore_input(batch, i);
        loop.inputs[i] = ogi_batch_input(batch, i);
        if (i < loop.first_input)
            require_common_condition(batch, loop.inputs[i]);
    }
    widen_initial_states(batch, &loop);
    ogi_map_free(&loop.varying);
    bind_body_inputs(batch, &loop);
    ogi_batch_visit(batch, loop.body);
    collect_results(batch, &loop);
}
