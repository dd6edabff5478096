/* The walk over a model's graphs, and what the caller hears of it. */
#include "passes/convert/conversion.h"

#include "passes/convert/decompositions.h"

#include <inttypes.h>

const char *ogi_conversion_text(struct ogi_conversion *conversion, const char *format, ...)
{
    char text[OGI_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    ogi_format_message(text, format, arguments);
    va_end(arguments);
    const char *kept = ogi_arena_copy(&conversion->texts, text, strlen(text));
    if (!kept)
        conversion->run->lapse = OG_ERROR_MEMORY;
    return kept ? kept : "";
}

og_status ogi_use_opset(const struct ogi_conversion *conversion, og_graph *graph, int64_t opset)
{
    og_graph *root = ogi_root_graph(graph);
    if (og_graph_opset(root, conversion->domain) == opset)
        return OG_OK;
    return og_function_domain(root)
               ? og_function_set_opset(root, conversion->domain, opset)
               : og_model_set_opset(conversion->run->model, conversion->domain, opset);
}

/* Preparing */

static og_status note_optional_attrs(void *context, og_node *call)
{
    struct ogi_conversion *conversion = context;
    const og_graph *function = og_node_function(call);
    for (size_t index = 0; index < og_function_attr_count(function); index++) {
        const og_attr *attr = og_function_attr(function, index);
        const og_attr *given = og_node_get_attr(call, og_attr_name(attr));
        bool is_sure =
            og_attr_get_kind(attr) != OG_ATTR_UNDEFINED || (given && !*og_attr_reference(given));
        if (!is_sure &&
            !ogi_map_put(&conversion->optional_attrs, (const void *)&attr, sizeof(og_attr *)))
            return OG_ERROR_MEMORY;
    }
    return OG_OK;
}

static og_status add_rules(struct ogi_conversion *conversion, const struct ogi_rule *rule)
{
    for (; rule->pattern; rule++) {
        TRY(VECTOR_PUSH(conversion->rules, (struct ogi_compiled_rule){0}));
        conversion->rules.items[conversion->rules.count - 1].rule = *rule;
    }
    return OG_OK;
}

static og_status list_rules(struct ogi_conversion *conversion)
{
    TRY(add_rules(conversion, ogi_remedies));
    TRY(add_rules(conversion, ogi_resampling_rules));
    TRY(add_rules(conversion, ogi_dilated_pool_rules));
    conversion->remedy_count = conversion->rules.count;
    TRY(add_rules(conversion, ogi_legacy_rules));
    for (const struct ogi_rule *const *list = ogi_decompositions; *list; list++)
        TRY(add_rules(conversion, *list));
    return OG_OK;
}

/* The walk */

static int64_t opset_of(const struct ogi_conversion *conversion, const og_graph *root)
{
    int64_t opset = og_graph_opset(root, conversion->domain);
    /* Imports came with IR 3. */
    bool predates_imports = !*conversion->domain && og_model_ir_version(conversion->run->model) < 3;
    return !opset && predates_imports ? 1 : opset;
}

static og_status convert_nodes(struct ogi_conversion *conversion, og_graph *root, int64_t from)
{
    struct ogi_run *run = conversion->run;
    TRY(og_graph_sort(root));
    TRY(ogi_use_opset(conversion, root, from));
    if (og_function_domain(root)) {
        TRY(ogi_facts_infer_function(run->facts, root));
    } else {
        uint32_t trust = conversion->believes_declarations ? 0 : OG_INFER_REFRESH;
        TRY(ogi_facts_infer(run->model, OG_INFER_LENIENT | trust, &run->facts));
        run->algebra = ogi_facts_algebra(run->facts);
        ogi_forget_answers(run);
    }
    og_node **nodes = og_graph_get_nodes(root, NULL, NULL);
    og_status status = nodes ? OG_OK : OG_ERROR_MEMORY;
    for (size_t i = 0; status == OG_OK && nodes[i]; i++)
        status = ogi_convert_node(conversion, nodes[i], from);
    og_free((void *)nodes);
    return status;
}

static og_status convert_root(struct ogi_conversion *conversion, og_graph *root)
{
    og_model *model = conversion->run->model;
    bool is_main = !og_function_domain(root);
    int64_t own = opset_of(conversion, root), wanted = conversion->target;
    int64_t from = own ? own : wanted ? wanted : og_model_opset(model, conversion->domain);
    int64_t target = wanted ? wanted : from;
    if (from != target && from > og_newest_opset(conversion->domain))
        return ogi_fail(OG_ERROR_UNSUPPORTED,
                        "the opset is %" PRId64 ", and this release knows those up to %" PRId64,
                        from, og_newest_opset(conversion->domain));
    if (is_main && from != target && ogi_extras(model)->children)
        return ogi_fail(OG_ERROR_UNSUPPORTED, "the model's training graphs cannot be converted");
    if (is_main && from < target && !*conversion->domain)
        TRY(ogi_raise_ir_version(model, ogi_ir_version_for_opset(target)));
    if (from != target || (is_main && own != target)) {
        struct ogi_finding finding = {.misfit.node = is_main ? "" : og_graph_name(root)};
        finding.report =
            ogi_conversion_text(conversion, "%s the opset from %" PRId64 " to %" PRId64,
                                own < target ? "raised" : "lowered", own, target);
        TRY(VECTOR_PUSH(conversion->findings, finding));
    }
    conversion->target = target;
    og_status status = convert_nodes(conversion, root, from);
    conversion->target = wanted;
    TRY(status);
    TRY(ogi_use_opset(conversion, root, target));
    bool has_new_slices = from != target || conversion->has_replaced;
    return target == 10 && has_new_slices ? ogi_guard_slices_10(conversion, root) : OG_OK;
}

static og_status convert_roots(struct ogi_conversion *conversion)
{
    struct ogi_run *run = conversion->run;
    TRY(list_rules(conversion));
    TRY(ogi_visit_all_nodes(run->model, note_optional_attrs, conversion));
    TRY(convert_root(conversion, og_model_graph(run->model)));
    for (size_t i = 0; i < og_model_function_count(run->model); i++)
        TRY(convert_root(conversion, og_model_function(run->model, i)));
    TRY(run->lapse);
    return ogi_facts_status(run->facts);
}

/* A node that could not be converted may have gone since, with the last of its readers. */
static void count_refusals(struct ogi_conversion *conversion)
{
    for (size_t i = 0; i < conversion->findings.count; i++) {
        struct ogi_finding *finding = &conversion->findings.items[i];
        if (finding->misfit.obstacle && og_node_is_removed(finding->node)) {
            finding->misfit.obstacle = finding->misfit.help = NULL;
            finding->report = "is no longer needed";
        }
        conversion->refusals += finding->misfit.obstacle != NULL;
    }
}

static void keep_note(void *context, const og_note *note)
{
    struct ogi_conversion *conversion = context;
    const char *message = ogi_conversion_text(conversion, "%s", note->message);
    if (note->kind == OG_NOTE_DECLINED || note->kind == OG_NOTE_NEEDS_OPSET) {
        if (!conversion->obstacle)
            conversion->obstacle = message;
        return;
    }
    og_note kept = *note;
    kept.message = message;
    kept.subject = ogi_arena_copy(&conversion->texts, note->subject, strlen(note->subject));
    if (!kept.subject || VECTOR_PUSH(conversion->notes, kept) != OG_OK)
        conversion->run->lapse = OG_ERROR_MEMORY;
}

og_status ogi_convert(struct ogi_conversion *conversion)
{
    struct ogi_run *run = conversion->run;
    const struct ogi_run outer = *run;
    struct ogi_map memo = {0};
    run->facts = NULL;
    run->memo = &memo;
    run->options.report = NULL;
    run->options.note = keep_note;
    run->options.note_context = conversion;
    run->options.flags |= OG_RUN_EXPLAIN;

    og_status status = convert_roots(conversion);
    count_refusals(conversion);

    ogi_facts_free(run->facts);
    ogi_map_free(&memo);
    ogi_forget_answers(run);
    run->facts = outer.facts;
    run->algebra = outer.algebra;
    run->memo = outer.memo;
    run->options = outer.options;
    run->rewrites = outer.rewrites;
    return status;
}

void ogi_release_conversion(struct ogi_conversion *conversion)
{
    for (size_t i = 0; i < conversion->rules.count; i++)
        ogi_rule_free(&conversion->rules.items[i]);
    free(conversion->rules.items);
    free(conversion->findings.items);
    free(conversion->notes.items);
    ogi_map_free(&conversion->optional_attrs);
    ogi_arena_free(&conversion->texts);
}

/* Telling the caller */

static og_status fail_with_refusals(const struct ogi_conversion *conversion)
{
    const og_misfit *first = &conversion->findings.items->misfit;
    for (size_t i = 1; !first->obstacle; i++)
        first = &conversion->findings.items[i].misfit;
    ogi_set_error(OG_ERROR_UNSUPPORTED, "cannot convert node '%s' (%s): %s, and %s; %s",
                  first->node, first->op_type, first->cause, first->obstacle, first->help);
    if (*first->function)
        (void)ogi_fail_within("function '%s'", first->function);
    if (conversion->refusals > 1)
        (void)ogi_fail_within("the first of %zu refusals", conversion->refusals);
    return OG_ERROR_UNSUPPORTED;
}

/* One note serves all the nodes that have the same. */
static og_status tell_notes(struct ogi_conversion *conversion, struct ogi_map *counts)
{
    for (size_t i = 0; i < conversion->notes.count; i++) {
        union ogi_word *count = ogi_map_put_text(counts, conversion->notes.items[i].message);
        if (!count)
            return OG_ERROR_MEMORY;
        count->number++;
    }
    for (size_t i = 0; i < conversion->notes.count; i++) {
        const og_note *note = &conversion->notes.items[i];
        union ogi_word *count = ogi_map_find_text(counts, note->message);
        if (count->number == 1)
            ogi_note(conversion->run, note->kind, note->subject, "%s", note->message);
        else if (count->number)
            ogi_note(conversion->run, note->kind, note->subject, "%s (and so for %" PRIu64 " more)",
                     note->message, count->number - 1);
        count->number = 0;
    }
    return OG_OK;
}

og_status ogi_conclude_conversion(struct ogi_conversion *conversion)
{
    struct ogi_run *run = conversion->run;
    if (conversion->refusals)
        return fail_with_refusals(conversion);
    /* Versions of an operator may disagree on a size, such as that of a pool that rounds up. */
    if (conversion->findings.count)
        TRY(og_model_mend_declarations(run->model, OG_MEND_INNER | OG_MEND_WRONG_OUTPUTS, NULL,
                                       NULL));
    run->rewrites += conversion->findings.count;
    for (size_t i = 0; run->options.report && i < conversion->findings.count; i++) {
        const struct ogi_finding *finding = &conversion->findings.items[i];
        run->options.report(run->options.report_context, run->pass, finding->misfit.node,
                            finding->report);
    }
    struct ogi_map counts = {0};
    og_status status = tell_notes(conversion, &counts);
    ogi_map_free(&counts);
    return status;
}
