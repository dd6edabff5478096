/* The ways to make one node fit, tried in turn. */
#include "passes/convert/conversion.h"

#include "ir/node.h"
#include "ops/conformance.h"
#include "passes/convert/step.h"
#include "rewrite/runner.h"

#include <inttypes.h>

enum {
    DEEPEST_LINEAGE = 16,
    MOST_SCAFFOLDING = 64, /* nodes behind one operand */
    LARGEST_SETTING = 128, /* bytes; a larger constant is a weight */
    LARGEST_TABLE = 128 << 10
};

extern const struct og_pass ogi_pass_constants_to_initializers, ogi_pass_fold_constants,
    ogi_pass_fold_shapes;

/* A node on its way. */
struct fitting {
    struct ogi_conversion *conversion;
    struct ogi_run *run;
    og_node *node;
    int64_t from; /* the version that it is written for */
    /* The node that it stands in for, if any, and the rule that is being tried on this one. */
    const struct fitting *parent;
    const struct ogi_compiled_rule *rule;
    int depth;

    bool fits;
    const char *cause; /* NULL if it fitted as it was */
    const char *report;
    int64_t needed_opset;
};

static og_status fit(struct fitting *fitting);

static struct fitting child_of(const struct fitting *parent, og_node *node, int64_t from)
{
    return (struct fitting){.conversion = parent->conversion,
                            .run = parent->run,
                            .node = node,
                            .from = from,
                            .parent = parent,
                            .depth = parent->depth + 1};
}

static og_status use_opset(const struct fitting *fitting, int64_t opset)
{
    return ogi_use_opset(fitting->conversion, og_node_graph(fitting->node), opset);
}

/* What stopped a rule that applied tells more than why another did not apply. */
static void note_obstacle(struct ogi_conversion *conversion, const char *obstacle)
{
    if (!conversion->is_obstacle_firm)
        conversion->obstacle = obstacle;
    conversion->is_obstacle_firm = true;
}

static og_status fold(const struct fitting *fitting)
{
    struct ogi_run *run = fitting->run;
    og_node *node = fitting->node;
    TRY(use_opset(fitting, fitting->from));
    if (og_node_is(node, "Constant"))
        return og_function_domain(ogi_root_graph(og_node_graph(node)))
                   ? OG_OK
                   : ogi_pass_constants_to_initializers.visit_node(run, node);
    TRY(ogi_pass_fold_constants.visit_node(run, node));
    return og_node_is_removed(node) ? OG_OK : ogi_pass_fold_shapes.visit_node(run, node);
}

/* Trying a rewrite */

/* Convert what the last rewrite built, at `opset`. */
static og_status fit_results(struct fitting *fitting, int64_t opset)
{
    struct ogi_conversion *conversion = fitting->conversion;
    size_t count = fitting->run->built.count;
    const struct ogi_built_node *built =
        count ? ogi_arena_copy(&fitting->run->scratch, fitting->run->built.items,
                               count * sizeof *built)
              : NULL;
    if (count && !built)
        return OG_ERROR_MEMORY;
    const char *obstacle = conversion->obstacle;
    bool is_firm = conversion->is_obstacle_firm;
    fitting->fits = true;
    for (size_t i = 0; fitting->fits && i < count; i++) {
        struct fitting child = child_of(fitting, built[i].node, opset);
        if (!og_node_is_removed(child.node))
            TRY(fold(&child));
        if (og_node_is_removed(child.node))
            continue;
        TRY(fit(&child));
        fitting->fits = child.fits;
        if (child.fits || is_firm)
            continue;
        obstacle = conversion->is_obstacle_firm
                       ? conversion->obstacle
                       : ogi_conversion_text(conversion, "spelling it out takes a %s, but %s",
                                             og_node_op_type(child.node), child.cause);
        is_firm = true;
    }
    conversion->obstacle = obstacle;
    conversion->is_obstacle_firm = is_firm;
    return OG_OK;
}

typedef og_status way_fn(struct fitting *fitting);

/* Keep what the way does only if that, and all that comes of it, fits. */
static og_status attempt(struct fitting *fitting, int64_t opset, way_fn *way)
{
    struct ogi_run *run = fitting->run;
    size_t rewrites = run->rewrites, note_count = fitting->conversion->notes.count;
    fitting->fits = false;
    TRY(use_opset(fitting, opset));
    TRY(og_model_begin(run->model));
    og_status status = way(fitting);
    ogi_end_declines(run, status == OG_OK);
    if (status == OG_OK && run->rewrites != rewrites)
        status = fit_results(fitting, opset);
    if (status == OG_OK && fitting->fits)
        return og_model_commit(run->model);
    og_model_rollback(run->model);
    ogi_forget_answers(run);
    fitting->conversion->notes.count = note_count;
    if (status != OG_OK || run->rewrites == rewrites)
        return status;
    TRY(use_opset(fitting, fitting->from));
    return ogi_facts_infer_node(run->facts, fitting->node);
}

/* The node itself, in the target's form */

static const og_schema *schema_at(const struct fitting *fitting, int64_t opset)
{
    const og_node *node = fitting->node;
    if (!ogi_same_domain(og_node_domain(node), fitting->conversion->domain))
        return og_node_schema(node);
    return ogi_schema_at(og_node_domain(node), og_node_op_type(node), opset);
}

/* Whether an input of unknown type may be of a common one that the target does not take. */
static bool may_lose_type(const struct fitting *fitting)
{
    const og_schema *old = schema_at(fitting, fitting->from), *new = og_node_schema(fitting->node);
    for (size_t i = 0; i < og_node_input_count(fitting->node); i++) {
        const struct ogi_formal_port *port = ogi_schema_port(new, OG_BEFORE, i);
        if (port && ogi_has_input(fitting->node, i) && !ogi_port_takes(port, OG_INT64) &&
            ogi_port_takes(ogi_schema_port(old, OG_BEFORE, i), OG_INT64) &&
            !ogi_facts_input(fitting->run->facts, fitting->node, i)->kind)
            return true;
    }
    return false;
}

static og_status take_step(struct fitting *fitting)
{
    struct ogi_conversion *conversion = fitting->conversion;
    struct ogi_run *run = fitting->run;
    og_node *node = fitting->node;
    const char *op_type = og_node_op_type(node);
    struct ogi_opset_step step = {.run = run,
                                  .node = node,
                                  .from = fitting->from,
                                  .to = conversion->target,
                                  .optional_attrs = &conversion->optional_attrs};
    bool is_absent =
        !og_node_schema(node) || (og_schema_is_standard(schema_at(fitting, step.from)) &&
                                  !og_schema_is_standard(og_node_schema(node)));
    TRY(ogi_rewrite_begin(run, node));
    ogi_take_step(&step);
    if (step.to < step.from && !og_function_domain(ogi_root_graph(run->graph)) &&
        may_lose_type(fitting)) {
        step.assumption = "an input whose type is not known is a float";
        if (!conversion->believes_declarations)
            ogi_refuse(run, step.from, "the type of its input is not known");
    }
    if (!ogi_rewrite_is_sound(run)) {
        fitting->needed_opset = run->refusal.needed_opset;
        fitting->cause = is_absent ? ogi_conversion_text(conversion, "opset %" PRId64 " has no %s",
                                                         step.to, op_type)
                                   : ogi_conversion_text(conversion, "%s", run->refusal.message);
        return ogi_rewrite_abandon(run);
    }
    if (step.assumption)
        ogi_note(run, OG_NOTE_ASSUMPTION, og_node_label(node), "%s", step.assumption);
    fitting->fits = true;
    if (!step.changed)
        return ogi_rewrite_abandon(run);
    fitting->cause = "the opset has it in another form";
    fitting->report =
        ogi_conversion_text(conversion, "rewrote %s for opset %" PRId64, op_type, step.to);
    return ogi_rewrite_commit(run, "%s", fitting->report);
}

/* What produces an input has been converted already. */
static og_status fold_producers(const struct fitting *reader, size_t index, int *budget)
{
    og_node *node = og_node_producer(reader->node, index);
    if (!node || og_node_constant(reader->node, index) || --*budget < 0)
        return OG_OK;
    struct fitting producer = child_of(reader, node, reader->conversion->target);
    for (size_t i = 0; i < og_node_input_count(node); i++)
        TRY(fold_producers(&producer, i, budget));
    return fold(&producer);
}

/* An input that is to be an attribute may be computed from constants. */
static og_status fold_future_attrs(const struct fitting *fitting, const og_schema *old)
{
    const og_schema *target = schema_at(fitting, fitting->conversion->target);
    if (fitting->parent || fitting->conversion->has_refused)
        return OG_OK;
    for (size_t i = 1; i < og_node_input_count(fitting->node); i++) {
        const char *name = og_schema_port_name(old, OG_BEFORE, i);
        struct ogi_place place;
        struct ogi_ints known;
        int budget = MOST_SCAFFOLDING;
        if (name && ogi_find_place(target, name, &place) && place.attr &&
            !ogi_get_ints(fitting->run, fitting->node, NULL, i, &known))
            TRY(fold_producers(fitting, i, &budget));
    }
    return OG_OK;
}

static og_status keep_operator(struct fitting *fitting)
{
    int64_t target = fitting->conversion->target;
    const og_node *node = fitting->node;
    const og_schema *old = schema_at(fitting, fitting->from);
    fitting->fits = fitting->from == target || og_node_function(node) ||
                    !ogi_same_domain(og_node_domain(node), fitting->conversion->domain);
    if (fitting->fits)
        return OG_OK;
    if (!old || (old->flags & OGI_SCHEMA_WITHDRAWN && !ogi_schema_next(old))) {
        fitting->cause = "it is not a standard operator of the model's opset";
        return OG_OK;
    }
    fitting->fits = old == schema_at(fitting, target);
    if (fitting->fits)
        return OG_OK;
    TRY(fold_future_attrs(fitting, old));
    return attempt(fitting, target, take_step);
}

/* Other nodes in its place */

static og_status apply_rule(struct fitting *fitting)
{
    struct ogi_run *run = fitting->run;
    size_t rewrites = run->rewrites;
    run->is_refused = false;
    TRY(ogi_rule_apply(run, fitting->rule, fitting->node));
    if (run->rewrites == rewrites && run->is_refused) {
        note_obstacle(fitting->conversion,
                      ogi_conversion_text(fitting->conversion, "%s", run->refusal.message));
    }
    return run->lapse;
}

static og_status bridge_types(struct fitting *fitting)
{
    return ogi_bridge_types(fitting->run, fitting->node,
                            schema_at(fitting, fitting->conversion->target));
}

static bool is_in_lineage(const struct fitting *fitting, const struct ogi_compiled_rule *rule)
{
    for (const struct fitting *each = fitting->parent; each; each = each->parent)
        if (each->rule == rule)
            return true;
    return false;
}

/* The last version that reads the node as its own does. A rule has the most to build with there. */
static int64_t roomiest_opset(const struct fitting *fitting)
{
    const og_schema *schema = schema_at(fitting, fitting->from);
    const og_schema *next = schema ? ogi_schema_next(schema) : NULL;
    bool is_versioned = ogi_is_default_domain(og_node_domain(fitting->node));
    return next && is_versioned ? next->since - 1 : og_newest_opset("");
}

/* Few nodes need a rule, so only the rules that name the operator are compiled. */
static og_status compile_if_relevant(struct ogi_compiled_rule *rule, const char *op_type,
                                     bool *is_relevant)
{
    const struct ogi_rule text = rule->rule;
    *is_relevant = strstr(text.pattern, op_type) != NULL;
    if (*is_relevant && !rule->pattern.plans)
        TRY(ogi_rule_compile(rule, &text));
    *is_relevant = *is_relevant && ogi_rule_ends_in(rule, op_type);
    return OG_OK;
}

static og_status try_rules(struct fitting *fitting, int64_t opset, size_t first, size_t end)
{
    for (size_t i = first; !fitting->fits && i < end; i++) {
        struct ogi_compiled_rule *rule = &fitting->conversion->rules.items[i];
        bool is_relevant;
        TRY(compile_if_relevant(rule, og_node_op_type(fitting->node), &is_relevant));
        if (!is_relevant || is_in_lineage(fitting, rule))
            continue;
        fitting->rule = rule;
        fitting->report = rule->rule.message;
        TRY(attempt(fitting, opset, apply_rule));
    }
    fitting->rule = NULL;
    return OG_OK;
}

static bool refers_to_caller(const og_node *node)
{
    for (size_t i = 0; i < og_node_attr_count(node); i++)
        if (*og_attr_reference(og_node_attr(node, i)))
            return true;
    return false;
}

static og_status replace(struct fitting *fitting, bool is_ruled_out)
{
    struct ogi_conversion *conversion = fitting->conversion;
    fitting->fits = false;
    conversion->obstacle = NULL;
    conversion->is_obstacle_firm = false;
    if (*conversion->domain || fitting->depth > DEEPEST_LINEAGE ||
        og_node_function(fitting->node) || refers_to_caller(fitting->node) ||
        !schema_at(fitting, fitting->from))
        return OG_OK;
    conversion->has_replaced = true;
    TRY(fold(fitting));
    fitting->report = "became a constant";
    fitting->fits = og_node_is_removed(fitting->node);
    if (!is_ruled_out)
        TRY(try_rules(fitting, fitting->from, 0, conversion->remedy_count));
    if (!is_ruled_out && !fitting->fits) {
        fitting->report = "computes in a wider type";
        TRY(attempt(fitting, fitting->from, bridge_types));
    }
    TRY(try_rules(fitting, fitting->from, conversion->remedy_count, conversion->rules.count));
    if (is_ruled_out)
        TRY(try_rules(fitting, fitting->from, 0, conversion->remedy_count));
    if (fitting->fits || !conversion->is_obstacle_firm || roomiest_opset(fitting) <= fitting->from)
        return OG_OK;
    return try_rules(fitting, roomiest_opset(fitting), 0, conversion->rules.count);
}

/* Tables of positions may grow as they are folded. Weights may not, or quantized ones would. */
static og_status replace_with_tables(struct fitting *fitting, bool is_ruled_out)
{
    uint64_t *growth = &fitting->run->options.max_growth, usual = *growth;
    bool may_grow = !fitting->parent && usual < LARGEST_TABLE;
    for (size_t i = 0; may_grow && i < og_node_input_count(fitting->node); i++)
        may_grow = og_tensor_size(og_node_constant(fitting->node, i)) <= LARGEST_SETTING;
    *growth = may_grow ? LARGEST_TABLE : usual;
    og_status status = replace(fitting, is_ruled_out);
    *growth = usual;
    return status;
}

/* One node, with its subgraphs */

static og_status fit_inner_node(struct fitting *owner, og_node *node)
{
    if (!owner->parent)
        return ogi_convert_node(owner->conversion, node, owner->from);
    struct fitting child = child_of(owner, node, owner->from);
    og_status status = og_node_is_removed(node) ? OG_OK : fit(&child);
    if (status == OG_OK && !og_node_is_removed(node) && !child.fits)
        owner->cause = child.cause;
    return status;
}

static og_status fit_subgraphs(struct fitting *owner)
{
    FOR_EACH_SUBGRAPH (subgraph, owner->node) {
        og_node **nodes = og_graph_get_nodes(subgraph, NULL, NULL);
        og_status status = nodes ? OG_OK : OG_ERROR_MEMORY;
        for (size_t i = 0; status == OG_OK && nodes[i]; i++)
            status = fit_inner_node(owner, nodes[i]);
        og_free((void *)nodes);
        TRY(status);
    }
    return OG_OK;
}

/* What an unknown operator gave is known once it has been spelled out. */
static og_status refresh_facts(const struct fitting *fitting)
{
    struct ogi_facts *facts = fitting->run->facts;
    if (!fitting->conversion->has_replaced || fitting->parent ||
        !(ogi_first_subgraph(fitting->node) ||
          ogi_is_vague(ogi_facts_output(facts, fitting->node, 0))))
        return OG_OK;
    TRY(use_opset(fitting, fitting->from));
    return ogi_facts_infer_node(facts, fitting->node);
}

static og_status fit(struct fitting *fitting)
{
    struct ogi_conversion *conversion = fitting->conversion;
    TRY(refresh_facts(fitting));
    TRY(fit_subgraphs(fitting));
    if (fitting->cause)
        return OG_OK;
    TRY(use_opset(fitting, conversion->target));
    const char *ruling = ogi_why_ruled_out(conversion->filter, fitting->node);
    bool is_lowered = fitting->from > conversion->target;
    /* The target may lack it, or have only ONNX Runtime's, which the step will say better. */
    if (ruling && is_lowered && !og_schema_is_standard(og_node_schema(fitting->node)))
        ruling = NULL;
    if (!ruling || !is_lowered) {
        TRY(keep_operator(fitting));
        if (fitting->fits) {
            TRY(use_opset(fitting, conversion->target));
            fitting->from = conversion->target;
            ruling = ogi_why_ruled_out(conversion->filter, fitting->node);
        }
    }
    if (fitting->fits && !ruling)
        return OG_OK;
    fitting->cause = ruling ? ruling : fitting->cause;
    fitting->needed_opset = ruling ? 0 : fitting->needed_opset;
    return replace_with_tables(fitting, ruling != NULL);
}

/* Findings */

static og_status note_progress(struct ogi_run *run)
{
    const og_pass_options *options = &run->options;
    if (++run->visited % 1024 == 0 && options->progress &&
        !options->progress(options->progress_context, run->visited, 0))
        return ogi_fail(OG_ERROR_CANCELLED, "the conversion was cancelled");
    return OG_OK;
}

og_status ogi_convert_node(struct ogi_conversion *conversion, og_node *node, int64_t from)
{
    struct ogi_run *run = conversion->run;
    if (og_node_is_removed(node))
        return OG_OK;
    TRY(note_progress(run));
    const og_graph *root = ogi_root_graph(og_node_graph(node));
    struct ogi_finding finding = {
        .node = node,
        .misfit = {.node = og_node_label(node),
                   .domain =
                       ogi_is_default_domain(og_node_domain(node)) ? "" : og_node_domain(node),
                   .op_type = og_node_op_type(node),
                   .function = og_function_domain(root) ? og_graph_name(root) : ""}};
    struct fitting fitting = {.conversion = conversion, .run = run, .node = node, .from = from};
    og_status status = fit(&fitting);
    ogi_arena_free(&run->scratch);
    TRY(status);
    TRY(run->lapse);
    if (!fitting.cause)
        return OG_OK;
    finding.misfit.cause = fitting.cause;
    finding.report = fitting.report;
    if (!fitting.fits) {
        conversion->has_refused = true;
        finding.misfit.help = ogi_advise(conversion, node, fitting.cause, fitting.needed_opset,
                                         schema_at(&fitting, fitting.from) != NULL);
        finding.misfit.obstacle =
            conversion->obstacle ? conversion->obstacle : "no rule spells it out";
        conversion->needs_inlining |= *finding.misfit.function || og_node_function(node);
    }
    return VECTOR_PUSH(conversion->findings, finding);
}
