/* Operators with subgraphs. Each infers its subgraphs on every path, so none keeps stale facts. */
#include "ops/audit.h"
#include "ops/rules.h"

enum {
    MOST_PASSES = 6
};

typedef const struct ogi_fact *fact_pointer;

/* The arguments and results of a subgraph, with at least one of each for each port of the node. */
struct body {
    og_graph *graph;
    fact_pointer *inputs;
    fact_pointer *outputs;
    size_t output_count;
};

/* False for lack of memory. The node's outputs start unknown. */
static bool open_body(struct ogi_inference *call, const char *name, struct body *body)
{
    /* A graph that a function's caller passes in belongs to another scope. */
    body->graph = og_attr_graph(og_node_get_attr(call->node, name), 0);
    size_t count = og_graph_declaration_count(body->graph, OG_INPUT) + call->input_count + 2;
    body->output_count = call->input_count + call->output_count + 1;
    body->inputs = ogi_facts_allocate(call->facts, count + body->output_count, sizeof(void *));
    if (!body->inputs)
        return false;
    body->outputs = body->inputs + count;
    for (size_t i = 0; i < count; i++)
        body->inputs[i] = &ogi_nothing_known;
    for (size_t i = 0; i < call->output_count; i++)
        call->outputs[i] = &ogi_nothing_known;
    return true;
}

static void run_body(struct ogi_inference *call, struct body *body, bool again)
{
    call->facts->repeating += again;
    ogi_infer_subgraph(call, body->graph, body->inputs, body->outputs, body->output_count);
    call->facts->repeating -= again;
}

/* For an audit: the body must have these many inputs and outputs. */
static bool audit_counts(struct ogi_inference *call, const struct body *body, size_t inputs,
                         size_t outputs)
{
    size_t taken = og_graph_declaration_count(body->graph, OG_INPUT);
    size_t given = og_graph_declaration_count(body->graph, OG_OUTPUT);
    if (!ogi_is_audit(call) || !body->graph)
        return false;
    if (taken != inputs || given != outputs)
        ogi_object(call, OG_FAULT_PORTS,
                   "its graph '%s' has %zu inputs and %zu outputs, but must have %zu and %zu",
                   og_graph_name(body->graph), taken, given, inputs, outputs);
    return taken == inputs && given == outputs;
}

/* For an audit: the body's inputs from `first` on must be declared as what they are passed. */
static void audit_arguments(struct ogi_inference *call, const struct body *body, size_t first,
                            size_t end, bool with_shapes)
{
    struct ogi_facts *facts = call->facts;
    for (size_t i = first; i < end && !call->scope->in_function; i++) {
        const og_type *declared = og_graph_declaration(body->graph, OG_INPUT, i);
        fact_pointer fact = body->inputs[i];
        char passed[OGI_FACT_TEXT_SIZE], claimed[OGI_FACT_TEXT_SIZE];
        if (!ogi_fact_refine(facts, with_shapes ? fact : ogi_fact_shapeless(facts, fact), declared))
            ogi_object(call, OG_FAULT_DECLARATION,
                       "its body's input '%s' is %s, but is declared as %s", og_type_name(declared),
                       ogi_fact_describe(facts, fact, passed),
                       ogi_fact_describe(facts, ogi_fact_of_type(facts, declared), claimed));
    }
}

static fact_pointer without_optional(fact_pointer fact)
{
    return fact->kind == OG_TYPE_OPTIONAL && fact->element ? fact->element : fact;
}

/* For an audit: a value has one type on every path. */
static void audit_same_type(struct ogi_inference *call, size_t output, fact_pointer a,
                            fact_pointer b)
{
    if (!ogi_fact_is_typed(a) || !ogi_fact_is_typed(b))
        return;
    fact_pointer one = without_optional(a), other = without_optional(b);
    while (one->element && other->element && one->kind == other->kind)
        one = one->element, other = other->element;
    char texts[2][OGI_FACT_TEXT_SIZE];
    if (one->element || other->element || one->dtype != other->dtype)
        ogi_object(call, OG_FAULT_TYPE, "output %zu is %s on one path and %s on another", output,
                   ogi_fact_describe(call->facts, a, texts[0]),
                   ogi_fact_describe(call->facts, b, texts[1]));
}

/* What never runs cannot contradict itself. */
static void run_branch(struct ogi_inference *call, struct body *branch, bool dead)
{
    uint32_t flags = call->facts->flags;
    call->facts->flags |= dead ? OG_INFER_LENIENT : 0;
    run_body(call, branch, false);
    call->facts->flags = flags;
}

void ogi_infer_if(struct ogi_inference *call)
{
    struct body then;
    struct body otherwise;
    if (!open_body(call, "then_branch", &then) || !open_body(call, "else_branch", &otherwise))
        return;
    ogi_dim condition = ogi_input_scalar(call, 0);
    run_branch(call, &then, ogi_dim_is(condition, 0));
    run_branch(call, &otherwise, ogi_dim_is_number(condition) && condition.number != 0);
    bool audits = audit_counts(call, &then, 0, call->output_count) &&
                  audit_counts(call, &otherwise, 0, call->output_count);
    for (size_t i = 0; i < call->output_count; i++) {
        fact_pointer a = then.outputs[i];
        fact_pointer b = otherwise.outputs[i];
        if (audits)
            audit_same_type(call, i, a, b);
        if (ogi_dim_is_number(condition))
            call->outputs[i] = condition.number ? a : b;
        else
            call->outputs[i] =
                a->kind ? ogi_fact_join(call->facts, a, b) : ogi_fact_join(call->facts, b, a);
    }
}

/*
 * Widen the `count` carried inputs from `first_input` on until they cover the results from
 * `first_output` on that replace them. The body's facts then hold in every iteration.
 */
static void settle(struct ogi_inference *call, struct body *body, size_t first_input,
                   size_t first_output, size_t count,
                   void (*prepare)(struct ogi_inference *, struct body *))
{
    fact_pointer *carried = body->inputs + first_input;
    bool changed = true;
    for (int pass = 0; changed; pass++) {
        bool last = pass == MOST_PASSES || call->facts->credit <= 0;
        for (size_t i = 0; last && i < count; i++)
            carried[i] = ogi_fact_shapeless(call->facts, carried[i]);
        if (prepare)
            prepare(call, body);
        run_body(call, body, pass > 0);
        changed = false;
        for (size_t i = 0; !last && i < count; i++) {
            fact_pointer wider =
                ogi_fact_join(call->facts, carried[i], body->outputs[first_output + i]);
            changed |= wider != carried[i];
            carried[i] = wider;
        }
    }
}

/* The counter or the condition: a scalar, unless the body declares a list of one. */
static fact_pointer control_value(struct ogi_inference *call, const struct body *body, size_t index,
                                  og_dtype dtype, ogi_dim value)
{
    bool listed = og_type_rank(og_graph_declaration(body->graph, OG_INPUT, index)) == 1;
    struct ogi_fact fact = *ogi_fact_tensor(call->facts, dtype, (ogi_dim[]){ogi_dim_of(1)}, listed);
    ogi_dim *element = ogi_facts_allocate(call->facts, 1, sizeof *element);
    if (element)
        *element = value;
    fact.elements = element;
    return ogi_fact_new(call->facts, fact);
}

/* A new counter for each pass shows which carried sizes depend on it. */
static void start_iteration(struct ogi_inference *call, struct body *body)
{
    body->inputs[0] = control_value(call, body, 0, OG_INT64, ogi_dim_fresh(call->algebra));
}

static bool is_true(struct ogi_inference *call, fact_pointer fact)
{
    size_t count = 0;
    const ogi_dim *elements = ogi_fact_elements(call->facts, fact, &count);
    return count == 1 && ogi_dim_is(elements[0], 1);
}

static fact_pointer stacked(struct ogi_inference *call, fact_pointer fact, int64_t axis,
                            ogi_dim size)
{
    struct ogi_shape shape = {0};
    ogi_shape_extend(&shape, fact, 0, fact->rank);
    if (shape.rank >= 0)
        ogi_shape_insert(&shape, ogi_axis(call, axis, shape.rank + 1), size);
    return ogi_fact_tensor(call->facts, fact->dtype, shape.dims, shape.rank);
}

static fact_pointer unstacked(struct ogi_inference *call, fact_pointer fact, int64_t axis)
{
    struct ogi_shape shape = {0};
    ogi_shape_extend(&shape, fact, 0, fact->rank);
    ogi_shape_remove(&shape, ogi_axis(call, axis, shape.rank));
    return ogi_fact_tensor(call->facts, fact->dtype, shape.dims, shape.rank);
}

void ogi_infer_loop(struct ogi_inference *call)
{
    struct body body;
    if (!open_body(call, "body", &body))
        return;
    size_t carried = call->input_count > 2 ? call->input_count - 2 : 0;
    bool guarded = ogi_is_given(call, 1);
    for (size_t i = 2; i < call->input_count; i++)
        body.inputs[i] = ogi_fact_type_only(call->facts, ogi_input(call, i));
    /* Without a condition input, the standard goes on after a false one, and ONNX Runtime stops. */
    body.inputs[1] =
        control_value(call, &body, 1, OG_BOOL, guarded ? ogi_dim_of(1) : ogi_dim_unknown());
    bool audits = audit_counts(call, &body, carried + 2,
                               1 + (call->output_count > carried ? call->output_count : carried));
    if (audits && call->output_count < carried)
        ogi_object(call, OG_FAULT_PORTS, "it carries %zu values, but has %zu outputs", carried,
                   call->output_count);
    if (audits)
        audit_arguments(call, &body, 1, carried + 2, false);
    settle(call, &body, 2, 1, carried, start_iteration);
    for (size_t i = 0; audits && i < carried; i++)
        audit_same_type(call, i, ogi_input(call, i + 2), body.outputs[i + 1]);

    bool starts = !guarded || is_true(call, ogi_input(call, 1));
    bool goes_on = is_true(call, body.outputs[0]);
    ogi_dim limit = ogi_input_scalar(call, 0);
    ogi_dim trips = starts && goes_on ? ogi_dim_max(call->algebra, limit, ogi_dim_of(0))
                                      : ogi_dim_fresh(call->algebra);
    bool runs = starts && (!ogi_is_given(call, 0) || ogi_dim_lowest(limit) > 0);
    for (size_t i = 0; i < call->output_count; i++) {
        fact_pointer result = body.outputs[i + 1];
        if (i >= carried)
            call->outputs[i] = stacked(call, result, 0, trips);
        else if (runs && result->kind)
            call->outputs[i] = ogi_fact_type_only(call->facts, result);
        else if (result->kind && result->kind != body.inputs[i + 2]->kind)
            call->outputs[i] = ogi_fact_shapeless(call->facts, result);
        else
            call->outputs[i] = body.inputs[i + 2];
    }
}

void ogi_infer_scan(struct ogi_inference *call)
{
    struct body body;
    if (!open_body(call, "body", &body))
        return;
    /* Opset 8 has an input of lengths, and a batch axis in front of everything. */
    size_t batched = call->opset < 9 && call->input_count;
    size_t count = call->input_count - batched;
    uint64_t scanned = (uint64_t)ogi_int_attribute(call, "num_scan_inputs", 0);
    size_t carried = scanned < count ? count - (size_t)scanned : 0;
    ogi_dim length = ogi_dim_unknown();
    for (size_t i = 0; i < count; i++) {
        fact_pointer fact = ogi_input(call, i + batched);
        fact = batched ? unstacked(call, fact, 0) : ogi_fact_type_only(call->facts, fact);
        if (i >= carried) {
            int64_t axis =
                batched ? 0 : ogi_ints_attribute(call, "scan_input_axes", i - carried, 0);
            if (!ogi_unify(&length, ogi_input_dim(call, i + batched, axis + (int64_t)batched)))
                ogi_contradict(call, carried + batched, i + batched, "the scanned lengths differ");
            fact = ogi_fact_instance(call->facts, unstacked(call, fact, axis));
        }
        body.inputs[i] = fact;
    }
    if (audit_counts(call, &body, count, call->output_count))
        audit_arguments(call, &body, 0, count, true);
    settle(call, &body, 0, 0, carried, NULL);
    for (size_t i = 0; i < call->output_count; i++) {
        fact_pointer fact =
            i < carried
                ? body.inputs[i]
                : stacked(call, body.outputs[i],
                          ogi_ints_attribute(call, "scan_output_axes", i - carried, 0), length);
        call->outputs[i] = batched ? stacked(call, fact, 0, ogi_input_dim(call, 1, 0)) : fact;
    }
}

void ogi_infer_sequence_map(struct ogi_inference *call)
{
    struct body body;
    if (!open_body(call, "body", &body))
        return;
    for (size_t i = 0; i < call->input_count; i++) {
        fact_pointer fact = ogi_input(call, i);
        body.inputs[i] = fact->kind == OG_TYPE_SEQUENCE ? fact->element : fact;
    }
    if (audit_counts(call, &body, call->input_count, call->output_count))
        audit_arguments(call, &body, 0, call->input_count, true);
    run_body(call, &body, false);
    for (size_t i = 0; i < call->output_count; i++)
        call->outputs[i] = body.outputs[i];
    /* What differs between two passes may differ between two items. */
    bool again = call->facts->credit > 0;
    if (again)
        run_body(call, &body, true);
    for (size_t i = 0; i < call->output_count; i++) {
        fact_pointer element = ogi_fact_join(call->facts, call->outputs[i],
                                             again ? body.outputs[i] : &ogi_nothing_known);
        call->outputs[i] =
            ogi_fact_container(call->facts, OG_TYPE_SEQUENCE, element, ogi_input(call, 0)->length);
    }
}
