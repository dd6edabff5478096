/* Running passes, in rounds, until they find nothing more to do. */
#include "rewrite/runner.h"

#include "ir/element.h"
#include "ir/journal.h"
#include "ops/rule.h"
#include "rewrite/rule.h"

enum {
    /* A round follows a whole chain of rewrites, so models need a few. This bounds the time. */
    MAX_ROUNDS = 32,
    PROGRESS_INTERVAL = 1024
};

struct member {
    const og_pass *pass;
    struct ogi_map memo;
    const struct ogi_compiled_rule *rules;
    size_t rule_count;
    struct ogi_compiled_rule *own_rules; /* the same, if the team compiled them */
};

/* One try at a node: a rule, or else the pass's `visit_node`. */
struct turn {
    struct member *member;
    const struct ogi_compiled_rule *rule;
};

/* Passes that share their rounds: each node is offered to all of them in turn. */
struct team {
    size_t count;
    struct member *members;
    /* For each operator, its turns, up to one without a member. */
    struct ogi_map turns;
    bool is_in_function;
    bool keeps_symbols_apart;
    bool will_share_symbols; /* in later rounds */
};

static const og_pass *turn_to(struct ogi_run *run, struct member *member)
{
    run->pass = member->pass;
    run->memo = &member->memo;
    return member->pass;
}

static bool is_present(const struct team *team, const struct member *member)
{
    return (!team->is_in_function || member->pass->enters_functions) &&
           !(team->will_share_symbols && member->pass->wants_shared_symbols);
}

static bool wants(const og_pass *pass, const og_node *node)
{
    if (!pass->visit_node || !pass->op_types)
        return pass->visit_node != NULL;
    return ogi_node_is_one_of(node, pass->op_types);
}

/* Count the turns for the node's operator, and write them unless `turns` is NULL. */
static size_t list_turns(const struct team *team, const og_node *node, struct turn *turns)
{
    size_t count = 0;
    for (struct member *member = team->members; member < team->members + team->count; member++) {
        for (size_t i = 0; i <= member->rule_count; i++) {
            const struct ogi_compiled_rule *rule =
                i < member->rule_count ? &member->rules[i] : NULL;
            if (rule ? !ogi_rule_ends_in(rule, og_node_op_type(node)) : !wants(member->pass, node))
                continue;
            if (turns)
                turns[count] = (struct turn){member, rule};
            count++;
        }
    }
    return count;
}

static const struct turn *turns_for(struct team *team, const og_node *node)
{
    /* The model keeps one copy of each operator's name. */
    uintptr_t key[] = {(uintptr_t)og_node_op_type(node), og_node_is(node, og_node_op_type(node))};
    union ogi_word *known = ogi_map_put(&team->turns, key, sizeof key);
    if (!known || known->pointer)
        return known ? known->pointer : NULL;
    size_t count = list_turns(team, node, NULL);
    known->pointer = ogi_arena_array(&team->turns.entries, count + 1, sizeof(struct turn));
    if (known->pointer)
        list_turns(team, node, known->pointer);
    return known->pointer;
}

static og_status note_progress(struct ogi_run *run)
{
    const og_pass_options *options = &run->options;
    if (options->progress && !options->progress(options->progress_context, run->visited, 0))
        return ogi_fail(OG_ERROR_CANCELLED, "the passes were cancelled");
    return OG_OK;
}

/* After a rewrite the node may be another operator, and goes on to the later members. */
static og_status offer_node(struct ogi_run *run, struct team *team, og_node *node)
{
    const struct turn *turn = turns_for(team, node);
    for (const struct member *first = team->members; turn && turn->member;) {
        if (turn->member < first || !is_present(team, turn->member)) {
            turn++;
            continue;
        }
        size_t rewrites = run->rewrites;
        const og_pass *pass = turn_to(run, turn->member);
        TRY(turn->rule ? ogi_rule_apply(run, turn->rule, node) : pass->visit_node(run, node));
        TRY(run->lapse);
        if (og_node_is_removed(node))
            return OG_OK;
        if (run->rewrites != rewrites)
            first = turn->member + 1;
        turn = run->rewrites != rewrites ? turns_for(team, node) : turn + 1;
    }
    return turn ? OG_OK : OG_ERROR_MEMORY;
}

static og_status visit_graph(struct ogi_run *run, struct team *team, og_graph *graph);

static og_status visit_node(struct ogi_run *run, struct team *team, og_node *node)
{
    if (++run->visited % PROGRESS_INTERVAL == 0)
        TRY(note_progress(run));
    FOR_EACH_SUBGRAPH (subgraph, node)
        TRY(visit_graph(run, team, subgraph));
    /* A user's rule may pass on an attribute that a function's caller sets. */
    if (og_node_is_removed(node) || (team->is_in_function && !team->members->pass->insists &&
                                     ogi_has_attribute_reference(node)))
        return OG_OK;
    og_status status = offer_node(run, team, node);
    ogi_arena_free(&run->scratch);
    return status;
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
        if (team->members[i].pass->visit_graph && is_present(team, &team->members[i]))
            status = turn_to(run, &team->members[i])->visit_graph(run, graph);
    }
    return status;
}

static og_status visit_functions(struct ogi_run *run, struct team *team)
{
    team->is_in_function = true;
    bool is_wanted = false;
    for (size_t i = 0; i < team->count; i++)
        is_wanted |= is_present(team, &team->members[i]);
    size_t count = is_wanted ? og_model_function_count(run->model) : 0;
    for (size_t i = 0; i < count; i++)
        TRY(og_graph_sort(og_model_function(run->model, i)));
    /* What a user's rule makes of a function must serve any caller. */
    bool heeds_callers = !team->members->pass->insists;
    if (count && heeds_callers)
        TRY(ogi_facts_infer_functions(run->facts));
    for (size_t i = 0; i < count; i++) {
        og_graph *function = og_model_function(run->model, i);
        if (!heeds_callers)
            TRY(ogi_facts_infer_function(run->facts, function));
        TRY(visit_graph(run, team, function));
    }
    return OG_OK;
}

static og_status visit_everything(struct ogi_run *run, struct team *team)
{
    team->is_in_function = false;
    for (size_t i = 0; i < team->count; i++) {
        if (team->members[i].pass->visit_model)
            TRY(turn_to(run, &team->members[i])->visit_model(run));
    }
    TRY(visit_graph(run, team, og_model_graph(run->model)));
    TRY(visit_functions(run, team));
    TRY(run->lapse);
    return ogi_facts_status(run->facts);
}

static og_status run_round(struct ogi_run *run, struct team *team)
{
    TRY(note_progress(run));
    TRY(og_graph_sort(og_model_graph(run->model)));
    bool believes = team->count == 1 && team->members->pass->believes_declarations;
    TRY(ogi_facts_infer(run->model,
                        OG_INFER_LENIENT | (believes ? 0 : OG_INFER_REFRESH) |
                            (team->keeps_symbols_apart ? OGI_INFER_SYMBOLS_APART : 0),
                        &run->facts));
    run->algebra = ogi_facts_algebra(run->facts);
    ogi_forget_answers(run);
    ogi_end_declines(run, false);

    og_status status = visit_everything(run, team);
    for (size_t i = 0; i < team->count; i++)
        ogi_map_free(&team->members[i].memo);
    ogi_facts_free(run->facts);
    run->facts = NULL;
    return status;
}

static bool runs_once(const struct team *team)
{
    return team->count == 1 && team->members->pass->once;
}

static og_status run_rounds(struct ogi_run *run, struct team *team)
{
    for (int round = 0; round < MAX_ROUNDS; round++) {
        size_t rewrites = run->rewrites;
        TRY(run_round(run, team));
        if (run->rewrites == rewrites || runs_once(team))
            break;
    }
    return OG_OK;
}

/*
 * First do all that holds even if inputs that share a symbol differ. Whatever is left relies on it.
 * A user's rule may name the symbols, and so it sees them from the start.
 */
static og_status run_warily(struct ogi_run *run, struct team *team)
{
    char symbols[OGI_MESSAGE_SIZE] = "";
    bool is_forbidden = run->options.flags & OG_RUN_NO_SHARED_SYMBOLS;
    if (!is_forbidden && !run->has_relied_on_symbols && !runs_once(team) &&
        !team->members->pass->insists)
        TRY(ogi_list_shared_symbols(run->model, symbols));
    team->keeps_symbols_apart = is_forbidden || *symbols;
    team->will_share_symbols = *symbols;
    TRY(run_rounds(run, team));
    if (!*symbols)
        return OG_OK;

    size_t rewrites = run->rewrites;
    team->keeps_symbols_apart = team->will_share_symbols = false;
    TRY(run_rounds(run, team));
    run->has_relied_on_symbols = run->rewrites != rewrites;
    run->pass = NULL;
    if (run->has_relied_on_symbols)
        ogi_note(run, OG_NOTE_ASSUMPTION, "",
                 "Some rewrites assume that inputs agree where they share a symbol: %s", symbols);
    return OG_OK;
}

static og_status compile_rules(struct member *member)
{
    size_t count = 0;
    while (member->pass->rules && member->pass->rules[count].pattern)
        count++;
    if (!count)
        return OG_OK;
    member->rules = member->own_rules = ogi_calloc(count, sizeof *member->rules);
    if (!member->rules)
        return OG_ERROR_MEMORY;
    while (member->rule_count < count) {
        size_t index = member->rule_count++;
        if (ogi_rule_compile(&member->own_rules[index], &member->pass->rules[index]) != OG_OK)
            return ogi_fail_within("pass %s, rule %zu", member->pass->name, index + 1);
    }
    return OG_OK;
}

static og_status run_members(struct ogi_run *run, struct member *members, size_t count)
{
    struct team team = {.count = count, .members = members};
    og_status status = OG_OK;
    for (size_t i = 0; status == OG_OK && i < count; i++) {
        ogi_heed_options(run, members[i].pass);
        status = compile_rules(&members[i]);
    }
    size_t rewrites = run->rewrites;
    if (status == OG_OK && count)
        status = run_warily(run, &team);
    if (status == OG_OK && run->rewrites != rewrites)
        status = ogi_declare_old_slices(run);
    ogi_end_declines(run, status == OG_OK);
    ogi_map_free(&team.turns);
    for (struct member *member = members; member < members + count; member++) {
        for (size_t i = 0; member->own_rules && i < member->rule_count; i++)
            ogi_rule_free(&member->own_rules[i]);
        free(member->own_rules);
    }
    return status;
}

static bool is_skipped(const og_pass_options *options, const og_pass *pass)
{
    for (size_t i = 0; i < options->skip_count; i++) {
        if (strcmp(options->skip[i], pass->name) == 0)
            return true;
    }
    return false;
}

og_status ogi_run_team(struct ogi_run *run, const og_pass *const *passes, size_t count)
{
    struct member *members = ogi_calloc(count, sizeof *members);
    if (!members)
        return OG_ERROR_MEMORY;
    size_t chosen = 0;
    for (size_t i = 0; i < count; i++)
        if (!is_skipped(&run->options, passes[i]))
            members[chosen++].pass = passes[i];
    og_status status = run_members(run, members, chosen);
    free(members);
    return status;
}

og_status ogi_run_all(struct ogi_run *run, uint32_t flags, const char *group)
{
    const og_pass **passes = ogi_calloc(og_pass_count(), sizeof(const og_pass *));
    if (!passes)
        return OG_ERROR_MEMORY;
    size_t count = 0;
    for (size_t i = 0; i < og_pass_count(); i++) {
        const og_pass *pass = og_pass_at(i);
        if (pass->flags & flags || (group && strcmp(pass->group, group) == 0))
            passes[count++] = pass;
    }
    og_status status = ogi_run_team(run, passes, count);
    free((void *)passes);
    return status;
}

og_status ogi_run_rules(struct ogi_run *run, const og_pass *pass,
                        const struct ogi_compiled_rule *rules, size_t count)
{
    return run_members(run, &(struct member){.pass = pass, .rules = rules, .rule_count = count}, 1);
}

void ogi_run_release(struct ogi_run *run)
{
    ogi_release_matching(run);
    ogi_release_settings(run);
    ogi_end_declines(run, false);
    ogi_facts_free(run->facts);
    ogi_map_free(&run->ancestries);
    ogi_arena_free(&run->scratch);
    free((void *)run->decline_order.items);
    free((void *)run->touched.items);
    free(run->built.items);
    free(run->loose.items);
}

static og_status run_in_transaction(struct ogi_run *run, ogi_job_fn *job, const void *context)
{
    TRY(og_model_begin(run->model));
    og_status status = job(run, context);
    if (status == OG_OK && run->rewrites)
        status = ogi_walk_model(run->model, ogi_drop_misplaced_value_info, NULL);
    if (status == OG_OK)
        ogi_warn_of_unheeded_options(run);
    if (status == OG_OK && !(run->options.flags & OG_RUN_DRY))
        return og_model_commit(run->model);
    og_model_rollback(run->model);
    return status;
}

og_status ogi_run_job(og_model *model, const og_pass_options *options, ogi_job_fn *job,
                      const void *context, size_t *rewrites)
{
    struct ogi_run run = {.model = model};
    og_model *copy = NULL;
    og_status status = ogi_read_pass_options(&run, options);
    /* What a run allocates stays with its model. A user's shape rule may keep the nodes it sees. */
    if (status == OG_OK && run.options.flags & OG_RUN_DRY && !model->shape_rules.count) {
        run.model = copy = og_model_copy(model);
        status = copy ? og_model_set_progress(copy, model->progress, model->progress_context)
                      : ogi_last_failure();
    }
    if (status == OG_OK)
        status = run_in_transaction(&run, job, context);
    if (status == OG_OK && rewrites)
        *rewrites = run.rewrites;
    ogi_run_release(&run);
    og_model_free(copy);
    return status;
}

struct name_list {
    const char *const *names;
    size_t count;
};

static og_status run_named(struct ogi_run *run, const void *context)
{
    const struct name_list *list = context;
    TRY(ogi_require_passes(list->names, list->count));
    for (size_t i = 0; i < list->count; i++) {
        const og_pass *pass = og_pass_find(list->names[i]);
        TRY(ogi_run_team(run, &pass, 1));
    }
    return OG_OK;
}

og_status og_model_run_passes(og_model *model, const char *const *names, size_t name_count,
                              const og_pass_options *options, size_t *rewrites)
{
    if (rewrites)
        *rewrites = 0;
    struct name_list list = {names, name_count};
    return OGI_EDIT(model, ogi_run_job(model, options, run_named, &list, rewrites));
}

static og_status simplify(struct ogi_run *run, const void *context)
{
    (void)context;
    TRY(ogi_run_all(run, OG_PASS_SIMPLIFY, NULL));
    return og_model_mend_declarations(run->model, OG_MEND_INNER | OG_MEND_OUTPUTS, NULL, NULL);
}

og_status og_model_simplify(og_model *model, const og_pass_options *options, size_t *rewrites)
{
    if (rewrites)
        *rewrites = 0;
    return OGI_EDIT(model, ogi_run_job(model, options, simplify, NULL, rewrites));
}
