/* og_model_convert(): the options, the tries at a conversion, and the IR version. */
#include "passes/convert/conversion.h"

#include "ir/journal.h"
#include "ir/node.h"
#include "ops/conformance.h"
#include "passes/convert/decompositions.h"
#include "passes/convert/ir_version.h"

#include <inttypes.h>

enum {
    LOWEST_TARGET = 9,
    LOWEST_RAISED_TARGET = 7
};

static const og_pass convert_pass = {.name = "convert",
                                     .summary = "Fit the model to an opset and a list of operators",
                                     .flags = OG_PASS_EXACT,
                                     .group = "convert"};

/* Functions */

static og_status inline_silently(struct ogi_run *run)
{
    const og_pass_options options = run->options;
    const og_pass *pass = &ogi_pass_inline_functions;
    size_t rewrites = run->rewrites;
    run->options.report = NULL;
    run->options.note = NULL;
    og_status status = ogi_run_team(run, &pass, 1);
    run->options = options;
    run->rewrites = rewrites;
    run->pass = &convert_pass;
    return status;
}

struct type_check {
    struct ogi_facts *facts;
    bool has_fault;
};

static void note_type_fault(void *context, const struct ogi_complaint *complaint)
{
    ((struct type_check *)context)->has_fault |= complaint->fault == OG_FAULT_TYPE;
}

static og_status check_types(void *context, og_node *node)
{
    const struct type_check *check = context;
    const og_schema *schema = og_node_schema(node);
    return schema ? ogi_check_typed_node(check->facts, node, schema, note_type_fault, context)
                  : OG_OK;
}

/* Only its calls show what types a function's body gets, which an older opset may not take. */
static og_status check_calls(struct ogi_run *run, bool *has_fault)
{
    struct type_check check = {0};
    TRY(og_model_begin(run->model));
    og_status status = inline_silently(run);
    if (status == OG_OK)
        status = ogi_facts_infer(run->model, OG_INFER_LENIENT | OG_INFER_REFRESH, &check.facts);
    if (status == OG_OK)
        status = ogi_visit_nodes(og_model_graph(run->model), check_types, &check);
    ogi_facts_free(check.facts);
    og_model_rollback(run->model);
    *has_fault |= check.has_fault;
    return status;
}

static og_status note_call(void *context, og_node *node)
{
    struct ogi_conversion *conversion = context;
    if (!og_node_function(node))
        return OG_OK;
    struct ogi_finding finding = {node,
                                  {og_node_label(node), og_node_domain(node), og_node_op_type(node),
                                   "", "it calls a local function", NULL, NULL},
                                  "was inlined"};
    return VECTOR_PUSH(conversion->findings, finding);
}

/* The tries */

static og_status convert_once(struct ogi_conversion *conversion, bool inlines)
{
    struct ogi_run *run = conversion->run;
    bool is_lowered =
        conversion->target && conversion->target < og_model_opset(run->model, conversion->domain);
    if (inlines && og_model_function_count(run->model)) {
        TRY(ogi_visit_nodes(og_model_graph(run->model), note_call, conversion));
        TRY(inline_silently(run));
    }
    TRY(ogi_convert(conversion));
    conversion->needs_inlining &= conversion->refusals > 0;
    if (is_lowered && !inlines && !conversion->refusals && og_model_function_count(run->model))
        TRY(check_calls(run, &conversion->needs_inlining));
    return OG_OK;
}

static og_status conclude(struct ogi_conversion *conversion, const og_convert_options *target)
{
    for (size_t i = 0; target->misfit && i < conversion->findings.count; i++)
        if (conversion->findings.items[i].node)
            target->misfit(target->misfit_context, &conversion->findings.items[i].misfit);
    if (conversion->believes_declarations && !conversion->refusals)
        ogi_note(conversion->run, OG_NOTE_ASSUMPTION, "",
                 "the types and shapes that the model declares are right");
    return ogi_conclude_conversion(conversion);
}

/* Keep the functions and doubt the declarations, unless the conversion cannot do with that. */
static og_status convert_as_needed(struct ogi_conversion plan, const og_convert_options *target)
{
    og_model *model = plan.run->model;
    bool inlines = target->flags & OG_CONVERT_STANDARD_ONLY;
    for (;;) {
        struct ogi_conversion conversion = plan;
        TRY(og_model_begin(model));
        og_status status = convert_once(&conversion, inlines);
        bool should_inline = conversion.needs_inlining && !inlines;
        bool should_believe = conversion.refusals && conversion.lacks_facts &&
                              !plan.believes_declarations && !should_inline;
        bool is_over = status != OG_OK || !(should_inline || should_believe);
        if (status == OG_OK && is_over)
            status = conclude(&conversion, target);
        ogi_release_conversion(&conversion);
        if (status == OG_OK && is_over)
            return og_model_commit(model);
        og_model_rollback(model);
        if (is_over)
            return status;
        inlines |= should_inline;
        plan.believes_declarations |= should_believe;
    }
}

og_status ogi_convert_domain(struct ogi_run *run, const char *domain,
                             const og_convert_options *target)
{
    int64_t from = og_model_opset(run->model, domain), newest = og_newest_opset(domain);
    int64_t lowest = *domain ? 1 : target->opset < from ? LOWEST_TARGET : LOWEST_RAISED_TARGET;
    if (target->opset && target->opset != from &&
        (target->opset < lowest || target->opset > newest))
        return ogi_fail(OG_ERROR_ARGUMENT,
                        "the opset to reach must be from %" PRId64 " to %" PRId64
                        ", and not %" PRId64,
                        from < LOWEST_TARGET ? lowest : LOWEST_TARGET, newest, target->opset);
    run->pass = &convert_pass;
    struct ogi_operator_filter filter = {0};
    og_status status = ogi_read_operator_filter(&filter, run, target);
    if (status == OG_OK)
        status = convert_as_needed(
            (struct ogi_conversion){
                .run = run, .domain = domain, .target = target->opset, .filter = &filter},
            target);
    ogi_free_operator_filter(&filter);
    return status;
}

/* The IR version */

static og_status settle_ir_version(struct ogi_run *run, int64_t wanted, bool is_lowered)
{
    int64_t from = og_model_ir_version(run->model);
    struct ogi_ir_need need;
    TRY(ogi_find_ir_need(run->model, &need));
    if (wanted && wanted < need.version)
        return ogi_fail(OG_ERROR_UNSUPPORTED,
                        "the IR version cannot be %" PRId64 ": %s needs %" PRId64, wanted,
                        need.reason, need.version);
    int64_t version = wanted ? wanted : is_lowered && need.version < from ? need.version : from;
    if (version == from)
        return OG_OK;
    TRY(ogi_rewrite_begin_in(run, og_model_graph(run->model), ""));
    ogi_rewrite_check(run, version > from ? ogi_raise_ir_version(run->model, version)
                                          : og_model_set_ir_version(run->model, version));
    return ogi_rewrite_commit(run, "%s the IR version from %" PRId64 " to %" PRId64,
                              version > from ? "raised" : "lowered", from, version);
}

static og_status convert(struct ogi_run *run, const void *given)
{
    og_convert_options target;
    TRY(ogi_require(given, "the target"));
    TRY(ogi_read_options(&target, sizeof target, given));
    int64_t newest_ir = ogi_ir_version_for_opset(og_newest_opset(""));
    if (target.flags & ~(uint32_t)OG_CONVERT_STANDARD_ONLY)
        return ogi_fail(OG_ERROR_ARGUMENT, "unknown flag for converting");
    if (target.ir_version < 0 || target.ir_version > newest_ir)
        return ogi_fail(OG_ERROR_ARGUMENT, "the IR version must be from 3 to %" PRId64, newest_ir);
    bool is_lowered = target.opset && target.opset < og_model_opset(run->model, "");
    bool has_filter = target.flags || target.ops || target.without_count;
    TRY(ogi_convert_domain(run, "", &target));
    /* An old runtime refuses a version that it does not know even of a domain that is not used. */
    if (is_lowered || has_filter || target.ir_version)
        TRY(og_model_prune_opsets(run->model));
    return settle_ir_version(run, target.ir_version, is_lowered);
}

og_status og_model_convert(og_model *model, const og_convert_options *target,
                           const og_pass_options *options, size_t *rewrites)
{
    if (rewrites)
        *rewrites = 0;
    return OGI_EDIT(model, ogi_run_job(model, options, convert, target, rewrites));
}
