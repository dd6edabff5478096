/* The strict check: each node against its schema, and what an audit of types and shapes finds. */
#include "ir/graph.h"
#include "ir/node.h"
#include "ops/audit.h"
#include "schema/conform.h"

#include <inttypes.h>

struct strict_check {
    og_fault_fn report;
    og_fault_fn warn;
    void *context;
    og_model *model;
    struct ogi_facts *facts;
    size_t faults;
    char first[OGI_MESSAGE_SIZE];
    struct ogi_map warned; /* one warning serves all nodes of an operator */
    const og_node *node;   /* being checked, or NULL */
    bool is_lenient;       /* its faults are only warnings */
};

static void hear_fault(void *context, og_fault fault, og_node *node, const char *message)
{
    struct strict_check *check = context;
    if (check->faults++ == 0)
        memcpy(check->first, message, strlen(message) + 1);
    if (check->report)
        check->report(check->context, fault, node, message);
}

static void tell(struct strict_check *check, bool is_warning, og_fault fault, const char *format,
                 ...) OGI_PRINTF(4, 5);

static void tell(struct strict_check *check, bool is_warning, og_fault fault, const char *format,
                 ...)
{
    char message[OGI_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    ogi_format_message(message, format, arguments);
    va_end(arguments);
    if (!is_warning)
        hear_fault(check, fault, (og_node *)check->node, message);
    else if (check->warn)
        check->warn(check->context, fault, (og_node *)check->node, message);
}

#define TELL_OF_NODE(check, is_warning, fault, format, ...)                           \
    tell(check, is_warning, fault, "%s '%s' " format, og_node_op_type((check)->node), \
         og_node_label((check)->node), __VA_ARGS__)

static const char *domain_text(const char *domain)
{
    return ogi_is_default_domain(domain) ? "ai.onnx" : domain;
}

/* Nodes */

static void hear_complaint(void *context, const struct ogi_complaint *complaint)
{
    struct strict_check *check = context;
    TELL_OF_NODE(check, check->is_lenient, complaint->fault, "%s", complaint->message);
}

static og_status warn_once(struct strict_check *check, const char *reason)
{
    const char *domain = og_node_domain(check->node), *op_type = og_node_op_type(check->node);
    const union ogi_word *key[] = {ogi_map_put_text(&check->warned, domain),
                                   ogi_map_put_text(&check->warned, op_type)};
    union ogi_word *word =
        key[0] && key[1] ? ogi_map_put(&check->warned, (const void *)key, sizeof key) : NULL;
    if (!word)
        return OG_ERROR_MEMORY;
    if (!word->number++)
        TELL_OF_NODE(check, true, OG_FAULT_OPERATOR, "of domain '%s' %s", domain_text(domain),
                     reason);
    return OG_OK;
}

static bool function_takes(const og_graph *function, const char *name,
                           struct ogi_suggestions *nearest)
{
    for (size_t i = 0; i < og_function_attr_count(function); i++) {
        const char *formal = og_attr_name(og_function_attr(function, i));
        if (strcmp(formal, name) == 0)
            return true;
        ogi_consider_name(nearest, formal);
    }
    return false;
}

static void check_call(struct strict_check *check, og_graph *function)
{
    const og_node *node = check->node;
    for (og_side side = OG_BEFORE; side <= OG_AFTER; side++) {
        size_t count = node->port_count[side];
        size_t most =
            og_graph_declaration_count(function, side == OG_BEFORE ? OG_INPUT : OG_OUTPUT);
        if (count > most)
            TELL_OF_NODE(check, false, OG_FAULT_PORTS, "has %zu %s%s, but its function has %zu",
                         count, side == OG_BEFORE ? "input" : "output", count == 1 ? "" : "s",
                         most);
    }
    /* Runtimes pass over such an attribute. */
    FOR_EACH (const og_attr, attr, node->attrs) {
        struct ogi_suggestions nearest = {.wanted = attr->name};
        if (check->warn && !function_takes(function, attr->name, &nearest))
            TELL_OF_NODE(check, true, OG_FAULT_ATTRIBUTE,
                         "has the attribute '%s', which its function does not take%s", attr->name,
                         ogi_suggestion_text(&nearest));
    }
}

/* A function is expanded under the model's opset, where its nodes must mean the same. */
static void check_function_opset(struct strict_check *check, const og_schema *schema)
{
    const char *domain = og_node_domain(check->node);
    int64_t own = ogi_opset_at(check->node), outer = og_model_opset(check->model, domain);
    if (outer && outer != own && og_schema_find(domain, ogi_schema_name(schema), outer) != schema)
        TELL_OF_NODE(check, check->is_lenient, OG_FAULT_OPSET,
                     "is not the same in opset %" PRId64
                     ", which its function imports, and the model's opset %" PRId64,
                     own, outer);
}

static og_status check_operator(struct strict_check *check)
{
    const og_node *node = check->node;
    const char *domain = og_node_domain(node), *op_type = og_node_op_type(node);
    int64_t opset = ogi_opset_at(node);
    /* The structural check speaks of these. */
    if (!opset || !*op_type)
        return OG_OK;
    if (!og_newest_opset(domain))
        return warn_once(check, "is not checked, since that domain is not known");

    const og_schema *schema = og_schema_find(domain, op_type, opset);
    /* A model that imports com.microsoft is meant for ONNX Runtime. */
    bool is_foreign =
        schema && !og_schema_is_standard(schema) && !og_model_opset(check->model, "com.microsoft");
    if (!schema ||
        (is_foreign && og_schema_is_standard(ogi_schema_after(domain, op_type, opset)))) {
        struct ogi_complaint complaint;
        ogi_explain_absence(domain, op_type, opset, &complaint);
        hear_complaint(check, &complaint);
    } else if (is_foreign) {
        TRY(warn_once(check, "is ONNX Runtime's own, and not standard"));
    }
    if (schema) {
        check_function_opset(check, schema);
        ogi_check_conformance(node, schema, NULL, hear_complaint, check);
    }
    return OG_OK;
}

static og_status check_node(struct strict_check *check, const og_node *node)
{
    int64_t newest = og_newest_opset(og_node_domain(node));
    og_graph *function = og_node_function(node);
    check->node = node;
    check->is_lenient = newest && ogi_opset_at(node) > newest;
    if (function)
        check_call(check, function);
    else
        TRY(check_operator(check));
    const struct ogi_objection *objection = ogi_facts_objections(check->facts, node);
    for (; objection; objection = objection->next)
        tell(check, check->is_lenient, objection->fault, "%s", objection->message);
    return OG_OK;
}

/* Declarations */

static void check_completeness(struct strict_check *check, const og_type *type, const char *noun)
{
    og_type_kind kind = og_type_get_kind(type);
    if (kind != OG_TYPE_TENSOR && kind != OG_TYPE_SPARSE_TENSOR)
        return;
    if (!og_type_dtype(type) || !og_dtype_name(og_type_dtype(type)))
        tell(check, false, OG_FAULT_INTERFACE, "%s '%s' has no element type", noun,
             og_type_name(type));
    else if (og_type_rank(type) < 0)
        tell(check, false, OG_FAULT_INTERFACE, "%s '%s' has no rank", noun, og_type_name(type));
}

/* The audit sees to the values that nodes produce. */
static void check_source(struct strict_check *check, og_graph *graph, og_role role,
                         const og_type *type)
{
    struct ogi_facts *facts = check->facts;
    const char *name = og_type_name(type);
    const og_tensor *tensor = og_graph_get_initializer(graph, name);
    const og_type *input =
        role == OG_OUTPUT ? og_graph_get_declaration(graph, OG_INPUT, name) : NULL;
    if (!input && !tensor)
        return;
    const struct ogi_fact *fact =
        input ? ogi_fact_of_type(facts, input) : ogi_fact_of_tensor(facts, tensor, false);
    char actual[OGI_FACT_TEXT_SIZE], claimed[OGI_FACT_TEXT_SIZE];
    if (!ogi_fact_refine(facts, fact, type))
        tell(check, false, OG_FAULT_DECLARATION, "%s '%s' is %s, but is declared as %s",
             input ? "input" : "initializer", name, ogi_fact_describe(facts, fact, actual),
             ogi_fact_describe(facts, ogi_fact_of_type(facts, type), claimed));
}

static og_status check_graph(og_graph *graph, void *context)
{
    static const og_role roles[] = {OG_INPUT, OG_OUTPUT, OG_VALUE_INFO};
    struct strict_check *check = context;
    FOR_EACH (const og_node, node, graph->nodes.first)
        TRY(check_node(check, node));
    check->node = graph->owner;
    for (size_t i = 0; graph->form != OGI_FUNCTION && i < COUNT_OF(roles); i++) {
        FOR_EACH (const og_type, type, graph->declarations[roles[i]].first) {
            if (graph->form == OGI_MAIN_GRAPH && roles[i] != OG_VALUE_INFO)
                check_completeness(check, type, roles[i] == OG_INPUT ? "input" : "output");
            check_source(check, graph, roles[i], type);
        }
    }
    return ogi_facts_status(check->facts);
}

/* The model */

static void check_versions(struct strict_check *check)
{
    const og_model *model = check->model;
    if (model->ir_version <= 0)
        tell(check, false, OG_FAULT_OPSET, "the model has no IR version");
    else if (model->ir_version < 3 && og_model_opset_domain(model, 0))
        tell(check, false, OG_FAULT_OPSET, "the model imports opsets, which needs IR version 3");
    const char *domain;
    for (size_t i = 0; (domain = og_model_opset_domain(model, i)); i++) {
        int64_t newest = og_newest_opset(domain), opset = og_model_opset(model, domain);
        if (newest && opset > newest)
            tell(check, true, OG_FAULT_OPSET,
                 "opset %" PRId64 " of %s is not known, so its nodes are judged by opset %" PRId64
                 " and only warned of",
                 opset, domain_text(domain), newest);
    }
}

static og_status check_operators(struct strict_check *check)
{
    og_model *model = check->model;
    TRY(ogi_facts_infer(model, OGI_INFER_AUDIT, &check->facts));
    for (size_t i = 0; i < og_model_function_count(model); i++)
        TRY(ogi_facts_infer_function(check->facts, og_model_function(model, i)));
    check_versions(check);
    return ogi_walk_model(model, check_graph, check);
}

og_status og_model_check_strict(og_model *model, uint32_t flags, og_fault_fn report,
                                og_fault_fn warn, void *context)
{
    TRY(ogi_require(model, "the model to check"));
    if (flags & ~(uint32_t)OG_CHECK_SKIP_STRUCTURE)
        return ogi_fail(OG_ERROR_ARGUMENT, "og_model_check_strict: unknown flags");
    struct strict_check check = {
        .report = report, .warn = warn, .context = context, .model = model};
    og_status status =
        flags & OG_CHECK_SKIP_STRUCTURE ? OG_OK : og_model_check(model, hear_fault, &check);
    if (status == OG_OK || status == OG_ERROR_GRAPH)
        status = check_operators(&check);
    ogi_facts_free(check.facts);
    ogi_map_free(&check.warned);
    TRY(status);
    return check.faults ? ogi_fail(OG_ERROR_GRAPH, "%s", check.first) : OG_OK;
}
