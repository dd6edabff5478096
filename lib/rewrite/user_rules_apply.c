/* Applying a user's rules. Unlike ours they may change a type or a shape, so the result is checked.
 */
#include "rewrite/user_rules.h"

#include "ir/journal.h"
#include "ops/audit.h"

static const og_pass rewrite_pass = {
    .name = "rewrite",
    .summary = "Apply the caller's rules",
    .flags = OG_PASS_CHANGES_RESULTS,
    .group = "rules",
    .enters_functions = true,
    .believes_declarations = true,
    .insists = true,
};

struct audit {
    struct ogi_run *run;
    uint32_t flags; /* lenient, if the shapes did not fit before */
    struct ogi_facts *before, *after;
    /* An audit knows nothing behind a faulty node, so it has tables of its own. */
    struct ogi_facts *old_faults, *new_faults;
};

/* Declarations are no fault here, since they will follow. */
static const char *fault_of(const struct ogi_facts *faults, const og_node *node)
{
    const struct ogi_objection *objection = ogi_facts_objections(faults, node);
    while (objection && objection->fault == OG_FAULT_DECLARATION)
        objection = objection->next;
    return objection ? objection->message : NULL;
}

static og_status refuse_new_fault(void *context, og_node *node)
{
    const struct audit *audit = context;
    const char *fault = fault_of(audit->new_faults, node);
    return fault && !fault_of(audit->old_faults, node) ? ogi_fail(OG_ERROR_GRAPH, "%s", fault)
                                                       : OG_OK;
}

static og_status refuse_new_faults(struct audit *audit)
{
    og_model *model = audit->run->model;
    TRY(ogi_facts_infer(model, audit->flags | OGI_INFER_AUDIT, &audit->new_faults));
    TRY(ogi_visit_nodes(og_model_graph(model), refuse_new_fault, audit));
    for (size_t i = 0; i < og_model_function_count(model); i++)
        TRY(ogi_visit_nodes(og_model_function(model, i), refuse_new_fault, audit));
    return OG_OK;
}

static og_status audit_before(struct audit *audit)
{
    og_model *model = audit->run->model;
    audit->flags = OG_INFER_REFRESH;
    og_status status = ogi_facts_infer(model, audit->flags, &audit->before);
    if (status == OG_ERROR_GRAPH) {
        audit->flags |= OG_INFER_LENIENT;
        status = ogi_facts_infer(model, audit->flags, &audit->before);
    }
    TRY(status);
    return ogi_facts_infer(model, audit->flags | OGI_INFER_AUDIT, &audit->old_faults);
}

static bool have_parted(struct audit *audit, ogi_dim before, ogi_dim after)
{
    if (ogi_dim_is_number(before))
        return !ogi_dim_is(after, before.number);
    const char *old = ogi_dim_text(ogi_facts_algebra(audit->before), before);
    const char *now = ogi_dim_text(ogi_facts_algebra(audit->after), after);
    return old && (ogi_dim_is_number(after) || (now && strcmp(old, now) != 0));
}

/* Whether the declaration was true of the value before, and is not now. */
static bool is_stale(struct audit *audit, og_graph *graph, const og_type *declared)
{
    const struct ogi_fact *before = ogi_facts_get(audit->before, graph, og_type_name(declared));
    const struct ogi_fact *after = ogi_facts_get(audit->after, graph, og_type_name(declared));
    if (!ogi_fact_is_typed(after))
        return false;
    if (!ogi_fact_refine(audit->after, after, declared))
        return true;
    for (int axis = 0; before->rank == after->rank && axis < after->rank; axis++)
        if (have_parted(audit, before->dims[axis], after->dims[axis]))
            return true;
    return false;
}

static og_status restate_output(struct audit *audit, og_graph *graph, og_type *type)
{
    const struct ogi_fact *fact = ogi_facts_get(audit->after, graph, og_type_name(type));
    for (int64_t axis = 0; axis < og_type_rank(type); axis++)
        TRY(og_type_set_dim(type, (size_t)axis, -1));
    TRY(ogi_fact_write(audit->after, fact, type));
    char text[OGI_FACT_TEXT_SIZE];
    if (!og_graph_owner(graph))
        ogi_note(audit->run, OG_NOTE_WARNING, "", "the output '%s' is now %s", og_type_name(type),
                 ogi_fact_describe(audit->after, fact, text));
    return OG_OK;
}

static og_status restate_graph(og_graph *graph, void *context)
{
    struct audit *audit = context;
    VECTOR(og_type *) stale = {0};
    og_status status = OG_OK;
    for (size_t i = 0; status == OG_OK && i < og_graph_declaration_count(graph, OG_VALUE_INFO);
         i++) {
        og_type *type = og_graph_declaration(graph, OG_VALUE_INFO, i);
        if (is_stale(audit, graph, type))
            status = VECTOR_PUSH(stale, type);
    }
    for (size_t i = 0; status == OG_OK && i < stale.count; i++)
        status = og_graph_remove_declaration(graph, stale.items[i]);
    free((void *)stale.items);
    TRY(status);
    for (size_t i = 0; i < og_graph_declaration_count(graph, OG_OUTPUT); i++) {
        og_type *type = og_graph_declaration(graph, OG_OUTPUT, i);
        if (is_stale(audit, graph, type))
            TRY(restate_output(audit, graph, type));
    }
    return OG_OK;
}

static og_status audit_after(struct audit *audit)
{
    og_graph *graph = og_model_graph(audit->run->model);
    og_status status = ogi_facts_infer(audit->run->model, audit->flags, &audit->after);
    if (status == OG_OK)
        status = refuse_new_faults(audit);
    if (status == OG_ERROR_GRAPH)
        return ogi_fail_within("the rules would break the model");
    TRY(status);
    TRY(ogi_walk_graph(graph, restate_graph, audit));
    TRY(ogi_facts_status(audit->before));
    return ogi_facts_status(audit->after);
}

static og_status warn_of_idle_rules(struct ogi_run *run, const og_rules *rules)
{
    for (size_t i = 0; i < rules->list.count && run->options.note; i++) {
        const struct ogi_compiled_rule *rule = &rules->list.items[i];
        char hint[OGI_MESSAGE_SIZE];
        if (ogi_rule_has_fired(run, rule))
            continue;
        TRY(ogi_pattern_hint(&rule->pattern, run->model, hint));
        ogi_note(run, OG_NOTE_WARNING, "", "the %s matches nothing%s%s", rule->rule.message,
                 *hint ? ": " : "", hint);
    }
    return OG_OK;
}

static og_status apply_rules(struct ogi_run *run, const void *context)
{
    const og_rules *rules = context;
    TRY(ogi_require(rules, "the list of rules"));
    struct audit audit = {.run = run};
    og_status status = audit_before(&audit);
    if (status == OG_OK)
        status = ogi_run_rules(run, &rewrite_pass, rules->list.items, rules->list.count);
    run->pass = &rewrite_pass;
    if (status == OG_OK && run->rewrites)
        status = audit_after(&audit);
    if (status == OG_OK)
        status = warn_of_idle_rules(run, rules);
    ogi_facts_free(audit.before);
    ogi_facts_free(audit.after);
    ogi_facts_free(audit.old_faults);
    ogi_facts_free(audit.new_faults);
    return status;
}

og_status og_model_rewrite(og_model *model, const og_rules *rules, const og_pass_options *options,
                           size_t *rewrites)
{
    if (rewrites)
        *rewrites = 0;
    return OGI_EDIT(model, ogi_run_job(model, options, apply_rules, rules, rewrites));
}
