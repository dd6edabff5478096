#include "ops/audit.h"

#include "ir/node.h"
#include "ops/conformance.h"
#include "ops/demand.h"

const struct ogi_objection *ogi_facts_objections(const struct ogi_facts *facts, const og_node *node)
{
    uintptr_t key = (uintptr_t)node;
    const union ogi_word *word = ogi_map_find(&facts->objections, &key, sizeof key);
    return word ? word->pointer : NULL;
}

int64_t ogi_opset_at(const og_node *node)
{
    int64_t opset = og_graph_opset(og_node_graph(node), og_node_domain(node));
    /* Imports came with IR 3. */
    return !opset && ogi_model_of(node)->ir_version < 3 ? 1 : opset;
}

static void note(struct ogi_inference *call, og_fault fault, const char *format, ...)
    OGI_PRINTF(3, 4);

static void note(struct ogi_inference *call, og_fault fault, const char *format, ...)
{
    char message[OGI_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    ogi_format_message(message, format, arguments);
    va_end(arguments);
    size_t size = strlen(message) + 1;
    struct ogi_objection *objection = ogi_facts_allocate(call->facts, 1, sizeof *objection + size);
    if (!objection)
        return;
    objection->next = call->objections;
    objection->fault = fault;
    memcpy(objection->message, message, size);
    call->objections = objection;
}

static void note_at_node(struct ogi_inference *call, og_fault fault, const char *separator,
                         const char *reason)
{
    const char *op_type = og_node_op_type(call->node), *label = og_node_label(call->node);
    const struct ogi_frame *frame = call->scope->frame;
    if (frame)
        note(call, fault, "%s '%s'%s %s (in %s '%s')", op_type, label, separator, reason,
             og_node_op_type(frame->caller), og_node_label(frame->caller));
    else
        note(call, fault, "%s '%s'%s %s", op_type, label, separator, reason);
}

void ogi_object(struct ogi_inference *call, og_fault fault, const char *format, ...)
{
    /* A branch that never runs was written for other shapes. */
    bool is_excused = call->facts->flags & OG_INFER_LENIENT &&
                      (fault == OG_FAULT_SHAPE || fault == OG_FAULT_DECLARATION);
    if (!ogi_is_audit(call) || is_excused)
        return;
    char reason[OGI_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    ogi_format_message(reason, format, arguments);
    va_end(arguments);
    note_at_node(call, fault, ":", reason);
}

/* NULL in a function, whose value_info tells of one caller at best. */
static const og_type *declaration(const struct ogi_inference *call, size_t output, og_role role)
{
    const char *name = og_node_output(call->node, output);
    if (!*name || call->scope->in_function)
        return NULL;
    return og_graph_get_declaration(call->scope->graph, role, name);
}

static const struct ogi_fact *output_fact(const struct ogi_inference *call, size_t index)
{
    return call->outputs[index] ? call->outputs[index] : &ogi_nothing_known;
}

static struct ogi_port_type output_type(struct ogi_inference *call, size_t index)
{
    const struct ogi_fact *fact = output_fact(call, index);
    if (!ogi_fact_is_typed(fact))
        fact = ogi_fact_of_type(call->facts, declaration(call, index, OG_OUTPUT));
    if (!ogi_fact_is_typed(fact))
        fact = ogi_fact_of_type(call->facts, declaration(call, index, OG_VALUE_INFO));
    return ogi_fact_port_type(fact);
}

static void hear_complaint(void *call, const struct ogi_complaint *complaint)
{
    if (complaint->fault == OG_FAULT_TYPE)
        note_at_node(call, OG_FAULT_TYPE, "", complaint->message);
}

static void check_types(struct ogi_inference *call, const og_schema *schema)
{
    struct ogi_port_type few[16];
    size_t count = call->input_count + call->output_count;
    struct ogi_port_type *types =
        count <= COUNT_OF(few) ? few : ogi_facts_allocate(call->facts, count, sizeof *types);
    if (!types)
        return;
    for (size_t i = 0; i < count; i++)
        types[i] = i < call->input_count ? ogi_fact_port_type(ogi_input(call, i))
                                         : output_type(call, i - call->input_count);
    ogi_check_conformance(call->node, schema, types, hear_complaint, call);
}

static void check_declaration(struct ogi_inference *call, size_t index, og_role role)
{
    struct ogi_facts *facts = call->facts;
    const og_type *declared = declaration(call, index, role);
    const struct ogi_fact *fact = output_fact(call, index);
    if (!declared || ogi_fact_refine(facts, fact, declared))
        return;
    char inferred[OGI_FACT_TEXT_SIZE], claimed[OGI_FACT_TEXT_SIZE];
    ogi_object(call, OG_FAULT_DECLARATION, "its output '%s' is %s, but is declared as %s%s",
               og_node_output(call->node, index), ogi_fact_describe(facts, fact, inferred),
               ogi_fact_describe(facts, ogi_fact_of_type(facts, declared), claimed),
               role == OG_VALUE_INFO ? " in value_info" : "");
}

/* A node in a body or a function is met many times. The first objections stand. */
static void keep_objections(struct ogi_inference *call)
{
    uintptr_t key = (uintptr_t)call->node;
    union ogi_word *word = ogi_map_put(&call->facts->objections, &key, sizeof key);
    call->algebra->failed |= !word;
    if (!word || word->pointer)
        return;
    while (call->objections) {
        struct ogi_objection *last = call->objections;
        call->objections = last->next;
        last->next = word->pointer;
        word->pointer = last;
    }
}

static void note_complaint(void *context, const struct ogi_complaint *complaint)
{
    (void)complaint;
    *(bool *)context = false;
}

static bool is_well_formed(const og_node *node, const og_schema *schema)
{
    bool is_faultless = true;
    ogi_check_conformance(node, schema, NULL, note_complaint, &is_faultless);
    return is_faultless;
}

/* A bad attribute explains the shapes that the rule objected to, and so stands alone. */
static void check_demands(struct ogi_inference *call, const og_schema *schema)
{
    /* Outside a call, an attribute that refers to the function's may be anything. */
    if (!call->scope->frame && ogi_has_attribute_reference(call->node))
        return;
    struct ogi_objection *earlier = call->objections;
    call->objections = NULL;
    if (og_schema_is_standard(schema))
        ogi_demand_attribute_values(call, schema);
    if (call->objections)
        return;
    call->objections = earlier;
    if (!call->contradicted)
        ogi_demand_operands(call, schema);
}

void ogi_audit_node(struct ogi_inference *call)
{
    const og_node *node = call->node;
    const char *domain = og_node_domain(node);
    bool is_sound = true;
    if (og_newest_opset(domain) && !og_node_function(node)) {
        const og_schema *schema = og_schema_find(domain, og_node_op_type(node), ogi_opset_at(node));
        is_sound = schema && is_well_formed(node, schema);
        /* What the rule made of a malformed node only follows from its form. */
        if (is_sound)
            check_demands(call, schema);
        else
            call->objections = NULL;
        if (schema)
            check_types(call, schema);
    }
    is_sound &= !call->objections;
    for (size_t i = 0; i < call->output_count; i++) {
        if (!is_sound)
            call->outputs[i] = &ogi_nothing_known;
        check_declaration(call, i, OG_VALUE_INFO);
        check_declaration(call, i, OG_OUTPUT);
    }
    if (call->objections)
        keep_objections(call);
}
