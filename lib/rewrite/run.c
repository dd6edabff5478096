/* Running passes, in rounds, until they find nothing more to do. */
#include "rewrite/pass.h"

#include "ir/element.h"
#include "ir/journal.h"

enum {
    DEFAULT_MAX_GROWTH = 1024,
    DEFAULT_MAX_KERNEL = 192,
    /* A round follows a whole chain of rewrites, so models need a few. This bounds the time. */
    MAX_ROUNDS = 32,
    PROGRESS_INTERVAL = 1024
};

/* Passes that share their rounds: each node is offered to all of them in turn. */
struct team {
    size_t count;
    struct member {
        const og_pass *pass;
        struct ogi_map memo;
    } * members;
    /* For an operator of the default domain, a byte for each member that says if it wants it. */
    struct ogi_map wishes;
};

static const og_pass *turn_to(struct ogi_run *run, struct member *member)
{
    run->pass = member->pass;
    run->memo = &member->memo;
    return member->pass;
}

static bool wants(const og_pass *pass, const char *op_type)
{
    if (!pass->visit_node || !pass->op_types)
        return pass->visit_node != NULL;
    return ogi_is_one_of(op_type, pass->op_types);
}

static const bool *wishes_for(struct team *team, const og_node *node)
{
    const char *op_type = og_node_op_type(node);
    if (!og_node_is(node, op_type))
        op_type = "";
    union ogi_word *known = ogi_map_put_text(&team->wishes, op_type);
    if (!known || known->pointer)
        return known ? known->pointer : NULL;
    bool *wishes = ogi_arena_array(&team->wishes.entries, team->count, sizeof *wishes);
    for (size_t i = 0; wishes && i < team->count; i++)
        wishes[i] = wants(team->members[i].pass, op_type);
    return known->pointer = wishes;
}

static og_status note_progress(struct ogi_run *run)
{
    const og_pass_options *options = &run->options;
    if (options->progress && !options->progress(options->progress_context, run->visited, 0))
        return ogi_fail(OG_ERROR_CANCELLED, "the passes were cancelled");
    return OG_OK;
}

static og_status visit_graph(struct ogi_run *run, struct team *team, og_graph *graph);

static og_status visit_node(struct ogi_run *run, struct team *team, og_node *node)
{
    if (++run->visited % PROGRESS_INTERVAL == 0)
        TRY(note_progress(run));
    FOR_EACH_SUBGRAPH (subgraph, node)
        TRY(visit_graph(run, team, subgraph));

    const bool *wishes = NULL;
    for (size_t i = 0; i < team->count; i++) {
        if (!wishes && og_node_is_removed(node))
            break;
        if (!wishes && !(wishes = wishes_for(team, node)))
            return OG_ERROR_MEMORY;
        if (!wishes[i])
            continue;
        size_t rewrites = run->rewrites;
        TRY(turn_to(run, &team->members[i])->visit_node(run, node));
        if (run->rewrites != rewrites)
            wishes = NULL;
    }
    return OG_OK;
}

static og_status visit_graph(struct ogi_run *run, struct team *team, og_graph *graph)
{
    og_node **nodes = og_graph_get_nodes(graph, NULL, NULL);
    og_status status = nodes ? OG_OK : OG_ERROR_MEMORY;
    for (size_t i = 0; status == OG_OK && nodes[i]; i++) {
        if (!og_node_is_removed(nodes[i]))
            status = visit_node(run, team, nodes[i]);
    }
    og_free((void *)nodes);
    for (size_t i = 0; status == OG_OK && i < team->count; i++) {
        if (team->members[i].pass->visit_graph)
            status = turn_to(run, &team->members[i])->visit_graph(run, graph);
    }
    return status;
}

static og_status run_round(struct ogi_run *run, struct team *team)
{
    og_graph *graph = og_model_graph(run->model);
    TRY(note_progress(run));
    TRY(og_graph_sort(graph));
    TRY(ogi_facts_infer(run->model, OG_INFER_LENIENT | OG_INFER_REFRESH, &run->facts));
    run->algebra = ogi_facts_algebra(run->facts);

    og_status status = OG_OK;
    for (size_t i = 0; status == OG_OK && i < team->count; i++) {
        if (team->members[i].pass->visit_model)
            status = turn_to(run, &team->members[i])->visit_model(run);
    }
    if (status == OG_OK)
        status = visit_graph(run, team, graph);
    if (status == OG_OK)
        status = ogi_facts_status(run->facts);

    for (size_t i = 0; i < team->count; i++)
        ogi_map_free(&team->members[i].memo);
    ogi_facts_free(run->facts);
    run->facts = NULL;
    return status;
}

static og_status run_team(struct ogi_run *run, struct member *members, size_t count)
{
    struct team team = {.count = count, .members = members};
    og_status status = OG_OK;
    for (int round = 0; status == OG_OK && round < MAX_ROUNDS; round++) {
        size_t rewrites = run->rewrites;
        status = run_round(run, &team);
        if (run->rewrites == rewrites || (count == 1 && members->pass->once))
            break;
    }
    ogi_map_free(&team.wishes);
    return status;
}

static og_status check_names(const char *const *names, size_t count, const char *what)
{
    for (size_t i = 0; i < count; i++) {
        if (!names || !names[i])
            return ogi_fail(OG_ERROR_ARGUMENT, "the list of %s holds NULL", what);
    }
    return OG_OK;
}

static og_status check_pass_names(const char *const *names, size_t count)
{
    TRY(check_names(names, count, "passes"));
    for (size_t i = 0; i < count; i++) {
        if (!og_pass_find(names[i]))
            return ogi_fail(OG_ERROR_NOT_FOUND, "there is no pass named '%s'", names[i]);
    }
    return OG_OK;
}

static og_status read_options(og_pass_options *options, const og_pass_options *given)
{
    TRY(ogi_read_options(options, sizeof *options, given));
    if (options->flags & ~(uint32_t)OG_RUN_DRY)
        return ogi_fail(OG_ERROR_ARGUMENT, "unknown flags 0x%x", (unsigned)options->flags);
    if (options->max_kernel < 0)
        return ogi_fail(OG_ERROR_ARGUMENT, "max_kernel is negative");
    if (!options->max_growth)
        options->max_growth = DEFAULT_MAX_GROWTH;
    if (!options->max_kernel)
        options->max_kernel = DEFAULT_MAX_KERNEL;
    TRY(check_names(options->keep_nodes, options->keep_node_count, "nodes to keep"));
    TRY(check_names(options->keep_op_types, options->keep_op_type_count, "operators to keep"));
    return check_pass_names(options->skip, options->skip_count);
}

static bool is_skipped(const og_pass_options *options, const og_pass *pass)
{
    for (size_t i = 0; i < options->skip_count; i++) {
        if (strcmp(options->skip[i], pass->name) == 0)
            return true;
    }
    return false;
}

/* With `names`, those passes one after another; without, the simplifying ones as a team. */
static og_status run_chosen(struct ogi_run *run, const char *const *names, size_t count)
{
    struct member *members = ogi_calloc(count, sizeof *members);
    if (!members)
        return OG_ERROR_MEMORY;
    size_t chosen = 0;
    for (size_t i = 0; i < count; i++) {
        const og_pass *pass = names ? og_pass_find(names[i]) : og_pass_at(i);
        if ((names || pass->flags & OG_PASS_SIMPLIFY) && !is_skipped(&run->options, pass))
            members[chosen++].pass = pass;
    }
    og_status status = OG_OK;
    size_t team_size = names ? 1 : chosen;
    for (size_t i = 0; status == OG_OK && i < chosen; i += team_size)
        status = run_team(run, &members[i], team_size);
    free(members);
    return status;
}

static og_status run_in_transaction(og_model *model, const char *const *names, size_t count,
                                    const og_pass_options *options, size_t *rewrites)
{
    struct ogi_run run = {.model = model};
    TRY(read_options(&run.options, options));
    TRY(og_model_begin(model));
    og_status status = run_chosen(&run, names, count);
    free((void *)run.touched.items);
    free(run.loose.items);
    if (status != OG_OK || run.options.flags & OG_RUN_DRY)
        og_model_rollback(model);
    else
        status = og_model_commit(model);
    if (status == OG_OK && rewrites)
        *rewrites = run.rewrites;
    return status;
}

static og_status run_named(og_model *model, const char *const *names, size_t count,
                           const og_pass_options *options, size_t *rewrites)
{
    TRY(check_pass_names(names, count));
    return run_in_transaction(model, names, count, options, rewrites);
}

og_status og_model_run_passes(og_model *model, const char *const *names, size_t name_count,
                              const og_pass_options *options, size_t *rewrites)
{
    if (rewrites)
        *rewrites = 0;
    return OGI_EDIT(model, run_named(model, names, name_count, options, rewrites));
}

og_status og_model_simplify(og_model *model, const og_pass_options *options, size_t *rewrites)
{
    if (rewrites)
        *rewrites = 0;
    return OGI_EDIT(model, run_in_transaction(model, NULL, og_pass_count(), options, rewrites));
}
