/* The walk over the graphs: scopes, the order of nodes, and calls of functions. */
#include "ops/audit.h"
#include "ops/operators.h"
#include "ops/rule.h"

#include "base/system.h"
#include "ir/graph.h"

enum {
    DEEPEST_NESTING = 100,
    FIRST_CREDIT = 1 << 20,
    CREDIT_PER_NODE = 64,
    PORTS_ON_STACK = 16
};

struct binding {
    const struct ogi_fact *fact; /* NULL once forgotten */
    char name[];
};

/* Scopes */

static uint32_t hash_name(const struct ogi_facts *facts, const char *name)
{
    return ogi_hash(facts->seed, name, strlen(name));
}

static struct binding *find_binding(const struct ogi_scope *scope, uint32_t hash, const char *name)
{
    return ogi_table_find(&scope->values, hash, name, offsetof(struct binding, name));
}

static void bind(struct ogi_facts *facts, struct ogi_scope *scope, const char *name,
                 const struct ogi_fact *fact)
{
    uint32_t hash = hash_name(facts, name);
    struct binding *binding = find_binding(scope, hash, name);
    if (!binding) {
        size_t size = strlen(name) + 1;
        binding = ogi_facts_allocate(facts, 1, sizeof *binding + size);
        if (!binding)
            return;
        memcpy(binding->name, name, size);
        facts->algebra.failed |= ogi_table_add(&scope->values, hash, binding) != OG_OK;
    }
    binding->fact = fact;
}

/* Constants and initializers get their facts when they are first asked for. */
static const struct ogi_fact *look_up(struct ogi_facts *facts, struct ogi_scope *scope,
                                      const char *name)
{
    uint32_t hash = name && *name ? hash_name(facts, name) : 0;
    for (; hash && scope; scope = scope->outer) {
        const struct binding *binding = find_binding(scope, hash, name);
        if (binding && binding->fact)
            return binding->fact;
        uint32_t flags = og_graph_value_flags(scope->graph, name);
        if (!(flags & (OG_VALUE_INPUT | OG_VALUE_INITIALIZER | OG_VALUE_PRODUCED)))
            continue;
        const og_tensor *tensor = og_graph_get_constant(scope->graph, name);
        bool constant = tensor != NULL;
        if (!constant && !(flags & OG_VALUE_INPUT))
            tensor = og_graph_get_initializer(scope->graph, name);
        if (!tensor)
            break;
        const struct ogi_fact *fact = ogi_fact_of_tensor(facts, tensor, constant);
        bind(facts, scope, name, fact);
        return fact;
    }
    return &ogi_nothing_known;
}

static struct ogi_scope new_scope(og_graph *graph, struct ogi_scope *outer,
                                  const struct ogi_frame *frame)
{
    return (struct ogi_scope){
        .graph = graph,
        .outer = outer,
        .frame = frame,
        .opset = og_graph_opset(graph, ""),
        .in_function = outer ? outer->in_function : og_function_domain(graph) != NULL,
    };
}

/* The scope that the table keeps for a graph, empty at first. NULL for lack of memory. */
static struct ogi_scope *kept_scope(struct ogi_facts *facts, og_graph *graph, int depth)
{
    uintptr_t key = (uintptr_t)graph;
    union ogi_word *word = graph ? ogi_map_put(&facts->scopes, &key, sizeof key) : NULL;
    facts->algebra.failed |= graph && !word;
    if (!word || word->pointer)
        return word ? word->pointer : NULL;
    og_graph *outer = depth < DEEPEST_NESTING ? og_node_graph(og_graph_owner(graph)) : NULL;
    struct ogi_scope *scope = ogi_facts_allocate(facts, 1, sizeof *scope);
    if (!scope)
        return NULL;
    *scope = new_scope(graph, kept_scope(facts, outer, depth + 1), NULL);
    scope->next = facts->first_scope;
    facts->first_scope = scope;
    word->pointer = scope;
    return scope;
}

/* One node */

static og_status infer_graph(struct ogi_facts *facts, struct ogi_scope *scope,
                             const struct ogi_fact *const *inputs, size_t input_count);

static void read_results(struct ogi_facts *facts, struct ogi_scope *scope,
                         const struct ogi_fact **outputs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        outputs[i] =
            look_up(facts, scope, og_type_name(og_graph_declaration(scope->graph, OG_OUTPUT, i)));
}

void ogi_infer_subgraph(struct ogi_inference *call, og_graph *graph,
                        const struct ogi_fact *const *inputs, const struct ogi_fact **outputs,
                        size_t output_count)
{
    struct ogi_facts *facts = call->facts;
    for (size_t i = 0; i < output_count; i++)
        outputs[i] = &ogi_nothing_known;
    if (!graph || call->status != OG_OK || facts->depth >= DEEPEST_NESTING)
        return;
    struct ogi_scope passing = new_scope(graph, call->scope, call->scope->frame);
    struct ogi_scope *scope = passing.frame ? &passing : kept_scope(facts, graph, 0);
    if (!scope)
        return;
    scope->outer = call->scope;
    scope->opset = call->scope->opset;
    facts->conditional++;
    call->status = infer_graph(facts, scope, inputs, og_graph_declaration_count(graph, OG_INPUT));
    facts->conditional--;
    read_results(facts, scope, outputs, output_count);
    ogi_table_free(&passing.values);
}

static void infer_call(struct ogi_inference *call, og_graph *function)
{
    struct ogi_facts *facts = call->facts;
    for (const struct ogi_frame *frame = call->scope->frame; frame; frame = frame->outer) {
        if (frame->function == function) {
            ogi_object(call, OG_FAULT_CYCLE, "the function calls itself");
            return;
        }
    }
    if (facts->credit <= 0 || facts->depth >= DEEPEST_NESTING)
        return;
    struct ogi_frame frame = {call->node, function, call->scope->frame};
    struct ogi_scope scope = new_scope(function, NULL, &frame);
    facts->repeating++;
    call->status = infer_graph(facts, &scope, call->inputs, call->input_count);
    facts->repeating--;
    if (call->status == OG_ERROR_GRAPH)
        (void)ogi_fail_within("%s '%s'", og_node_op_type(call->node), og_node_label(call->node));
    read_results(facts, &scope, call->outputs, call->output_count);
    ogi_table_free(&scope.values);
}

/* Stands for an input that the caller of a function left out. */
static const struct ogi_fact omitted = {.rank = -1, .length = -1};

void ogi_infer_declared_subgraphs(struct ogi_inference *call)
{
    FOR_EACH_SUBGRAPH (subgraph, call->node)
        ogi_infer_subgraph(call, subgraph, NULL, NULL, 0);
}

/* Without a rule, the schema still tells which outputs have one type, or that of an input. */
static void infer_from_schema(struct ogi_inference *call)
{
    const og_schema *schema = og_node_schema(call->node);
    for (size_t i = 0; schema && i < call->output_count; i++) {
        const struct ogi_formal_port *port = ogi_schema_port(schema, OG_AFTER, i);
        og_dtype dtype = ogi_port_only_dtype(port);
        for (size_t j = 0; !dtype && port && port->group && j < call->input_count; j++) {
            const struct ogi_formal_port *twin = ogi_schema_port(schema, OG_BEFORE, j);
            if (twin && twin->group == port->group && ogi_input(call, j)->kind == OG_TYPE_TENSOR)
                dtype = ogi_input(call, j)->dtype;
        }
        if (dtype)
            call->outputs[i] = ogi_fact_tensor(call->facts, dtype, NULL, -1);
    }
}

static void follow_outputs(struct ogi_inference *call, const struct ogi_operator *entry)
{
    ogi_dim elements[OGI_MAX_FOLLOWED];
    call->elements = elements;
    for (size_t i = 0; i < call->output_count; i++) {
        struct ogi_fact fact = *call->outputs[i];
        if (!ogi_fact_is_small(&fact, &call->element_count) || !call->element_count)
            continue;
        for (size_t j = 0; j < call->element_count; j++)
            elements[j] = ogi_dim_unknown();
        call->followed = i;
        entry->follow(call);
        bool any = false;
        for (size_t j = 0; j < call->element_count; j++)
            any |= elements[j].terms != ogi_dim_unknown().terms;
        ogi_dim *kept =
            any ? ogi_facts_allocate(call->facts, call->element_count, sizeof *kept) : NULL;
        if (!kept)
            continue;
        fact.elements = memcpy(kept, elements, call->element_count * sizeof *kept);
        call->outputs[i] = ogi_fact_new(call->facts, fact);
    }
    call->elements = NULL;
}

static void apply_rule(struct ogi_inference *call)
{
    if (ogi_infer_by_custom_rule(call)) {
        ogi_infer_declared_subgraphs(call);
        return;
    }
    og_graph *function = og_node_function(call->node);
    const struct ogi_operator *entry = ogi_operator_find(call->node);
    /* Outside a call, an attribute that refers to the function's may be anything. */
    bool open =
        call->scope->in_function && !call->scope->frame && ogi_has_attribute_reference(call->node);
    /* If it is both an operator and a function, runtimes differ on which one counts. */
    if (open || !entry == !function) {
        ogi_infer_declared_subgraphs(call);
        if (!entry && !function)
            infer_from_schema(call);
        return;
    }
    if (function) {
        infer_call(call, function);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(call->dtypes); i++)
        call->dtypes[i] = ogi_input(call, 0)->dtype;
    entry->infer(call);
    for (size_t i = 0; i < call->output_count; i++)
        if (!call->outputs[i] || call->contradicted)
            ogi_set_shape(call, i, &(struct ogi_shape){.rank = -1});
    if (entry->follow && !call->contradicted && !call->algebra->failed)
        follow_outputs(call, entry);
}

static const struct ogi_fact *heed_declaration(struct ogi_inference *call, const char *name,
                                               const struct ogi_fact *fact, const og_type *declared)
{
    struct ogi_facts *facts = call->facts;
    const struct ogi_fact *refined = declared ? ogi_fact_refine(facts, fact, declared) : fact;
    if (!refined && !(facts->flags & (OG_INFER_LENIENT | OGI_INFER_AUDIT)) &&
        call->status == OG_OK) {
        char inferred[OGI_FACT_TEXT_SIZE];
        char claimed[OGI_FACT_TEXT_SIZE];
        call->status =
            ogi_fail(OG_ERROR_GRAPH, "%s '%s': its output '%s' is %s, but is declared as %s",
                     og_node_op_type(call->node), og_node_label(call->node), name,
                     ogi_fact_describe(facts, fact, inferred),
                     ogi_fact_describe(facts, ogi_fact_of_type(facts, declared), claimed));
    }
    return refined ? refined : fact;
}

static void record_outputs(struct ogi_inference *call)
{
    struct ogi_facts *facts = call->facts;
    og_graph *graph = call->scope->graph;
    /* A function's value_info tells of one caller at best. */
    bool heeds = !(facts->flags & OG_INFER_REFRESH) && !call->scope->in_function;
    for (size_t i = 0; i < call->output_count; i++) {
        const char *name = og_node_output(call->node, i);
        const struct ogi_fact *fact = call->outputs[i];
        if (!*name)
            continue;
        if (!fact || fact == &omitted)
            fact = &ogi_nothing_known;
        if (heeds) {
            fact = heed_declaration(call, name, fact,
                                    og_graph_get_declaration(graph, OG_VALUE_INFO, name));
            fact = heed_declaration(call, name, fact,
                                    og_graph_get_declaration(graph, OG_OUTPUT, name));
        }
        fact = ogi_fact_instance(facts, fact);
        for (int axis = 0; !facts->conditional && axis < fact->rank; axis++)
            ogi_dim_note_size(fact->dims[axis]);
        bind(facts, call->scope, name, fact);
        call->outputs[i] = fact;
    }
}

static og_status infer_node(struct ogi_facts *facts, struct ogi_scope *scope, const og_node *node)
{
    TRY(ogi_count_steps(ogi_model_of(node), 1));
    struct ogi_inference call = {
        .facts = facts,
        .algebra = &facts->algebra,
        .scope = scope,
        .node = node,
        .opset = scope->opset ? scope->opset : INT64_MAX,
        .input_count = og_node_input_count(node),
        .output_count = og_node_output_count(node),
    };
    const struct ogi_fact *few[PORTS_ON_STACK] = {0};
    size_t port_count = call.input_count + call.output_count;
    call.inputs =
        port_count <= PORTS_ON_STACK ? few : ogi_facts_allocate(facts, port_count, sizeof(void *));
    if (!call.inputs)
        return OG_ERROR_MEMORY;
    call.outputs = call.inputs + call.input_count;
    for (size_t i = 0; i < call.input_count; i++) {
        const char *name = og_node_input(node, i);
        const struct ogi_fact *fact = *name ? look_up(facts, scope, name) : &omitted;
        call.inputs[i] = fact == &omitted ? NULL : fact;
    }
    facts->credit += facts->repeating ? -1 - (int64_t)port_count / 4 : CREDIT_PER_NODE;
    apply_rule(&call);
    if (ogi_is_audit(&call))
        ogi_audit_node(&call);
    record_outputs(&call);
    if (facts->observer && call.status == OG_OK)
        call.status = facts->observer(facts->observer_context, &call);
    return call.status != OG_OK ? call.status : ogi_facts_status(facts);
}

/* One graph */

struct waiting_node {
    og_node *node;
    bool expanded;
};

/* Nodes that are out of order are inferred when a reader first needs them. */
struct walk {
    struct ogi_facts *facts;
    struct ogi_scope *scope;
    VECTOR(struct waiting_node) stack;
    struct ogi_map started; /* only nodes that had to wait, or were taken early */
};

static bool has_started(const struct walk *walk, const og_node *node)
{
    uintptr_t key = (uintptr_t)node;
    return ogi_map_find(&walk->started, &key, sizeof key) != NULL;
}

static og_status need_value(struct walk *walk, const char *name)
{
    if (!*name || find_binding(walk->scope, hash_name(walk->facts, name), name))
        return OG_OK;
    og_node *producer = og_graph_get_prev_node(walk->scope->graph, name);
    if (og_node_graph(producer) != walk->scope->graph || has_started(walk, producer))
        return OG_OK;
    return VECTOR_PUSH(walk->stack, (struct waiting_node){producer, false});
}

static og_status need_captures(struct walk *walk, og_graph *subgraph)
{
    const char **names = og_graph_get_captures(subgraph, NULL);
    og_status status = names ? OG_OK : OG_ERROR_MEMORY;
    for (size_t i = 0; status == OG_OK && names[i]; i++)
        status = need_value(walk, names[i]);
    og_free((void *)names);
    return status;
}

static og_status need_inputs(struct walk *walk, const og_node *node)
{
    for (size_t i = 0, count = og_node_input_count(node); i < count; i++)
        TRY(need_value(walk, og_node_input(node, i)));
    FOR_EACH_SUBGRAPH (subgraph, node)
        TRY(need_captures(walk, subgraph));
    return OG_OK;
}

static og_status visit(struct walk *walk, og_node *root)
{
    TRY(VECTOR_PUSH(walk->stack, (struct waiting_node){root, false}));
    while (walk->stack.count) {
        struct waiting_node *top = &walk->stack.items[walk->stack.count - 1];
        og_node *node = top->node;
        if (top->expanded) {
            walk->stack.count--;
            TRY(infer_node(walk->facts, walk->scope, node));
        } else if (has_started(walk, node)) {
            walk->stack.count--;
        } else {
            top->expanded = true;
            TRY(need_inputs(walk, node));
            uintptr_t key = (uintptr_t)node;
            if (walk->stack.count > 1 && !ogi_map_put(&walk->started, &key, sizeof key))
                return OG_ERROR_MEMORY;
        }
    }
    return OG_OK;
}

static void bind_inputs(struct ogi_facts *facts, struct ogi_scope *scope,
                        const struct ogi_fact *const *inputs, size_t input_count)
{
    bool called = scope->frame && !scope->outer;
    size_t count = og_graph_declaration_count(scope->graph, OG_INPUT);
    for (size_t i = 0; i < count; i++) {
        const og_type *declared = og_graph_declaration(scope->graph, OG_INPUT, i);
        const char *name = og_type_name(declared);
        const struct ogi_fact *fact = inputs && i < input_count ? inputs[i] : NULL;
        if (!fact && called)
            fact = &omitted;
        else if (!fact && og_graph_get_constant(scope->graph, name))
            continue;
        else if (!fact)
            fact = ogi_fact_of_type(facts, declared);
        else if (!ogi_fact_is_typed(fact) && !called)
            fact = ogi_fact_shapeless(facts, ogi_fact_of_type(facts, declared));
        bind(facts, scope, name, ogi_fact_instance(facts, fact));
    }
}

static og_status infer_graph(struct ogi_facts *facts, struct ogi_scope *scope,
                             const struct ogi_fact *const *inputs, size_t input_count)
{
    size_t count = 0;
    og_node **nodes = og_graph_get_nodes(scope->graph, NULL, &count);
    ogi_table_free(&scope->values);
    scope->values = (struct ogi_table){0};
    og_status status = nodes ? ogi_table_reserve(&scope->values, count) : OG_ERROR_MEMORY;
    if (status == OG_OK)
        bind_inputs(facts, scope, inputs, input_count);

    struct walk walk = {.facts = facts, .scope = scope};
    facts->depth++;
    for (size_t i = 0; status == OG_OK && i < count; i++)
        status = visit(&walk, nodes[i]);
    facts->depth--;
    free(walk.stack.items);
    ogi_map_free(&walk.started);
    og_free((void *)nodes);
    return status != OG_OK ? status : ogi_facts_status(facts);
}

/* The table */

og_status ogi_facts_infer(og_model *model, uint32_t flags, struct ogi_facts **facts)
{
    return ogi_facts_observe(model, flags, NULL, NULL, facts);
}

og_status ogi_facts_observe(og_model *model, uint32_t flags, ogi_observer_fn *observer,
                            void *context, struct ogi_facts **facts)
{
    struct ogi_facts *table = ogi_calloc(1, sizeof *table);
    *facts = NULL;
    if (!table)
        return OG_ERROR_MEMORY;
    table->model = model;
    table->flags = flags;
    table->observer = observer;
    table->observer_context = context;
    table->seed = ogi_random();
    table->credit = FIRST_CREDIT;
    struct ogi_scope *scope = kept_scope(table, og_model_graph(model), 0);
    og_status status = scope ? infer_graph(table, scope, NULL, 0) : OG_ERROR_MEMORY;
    /* What looks like a contradiction may come of a fact that could not be stored. */
    if (table->algebra.failed)
        status = ogi_out_of_memory();
    if (status == OG_OK)
        *facts = table;
    else
        ogi_facts_free(table);
    return status;
}

void ogi_facts_free(struct ogi_facts *facts)
{
    if (!facts)
        return;
    for (struct ogi_scope *scope = facts->first_scope; scope; scope = scope->next)
        ogi_table_free(&scope->values);
    og_model_free(facts->scratch);
    ogi_map_free(&facts->scopes);
    ogi_map_free(&facts->objections);
    ogi_algebra_free(&facts->algebra);
    free(facts);
}

og_status ogi_infer_body(struct ogi_facts *facts, og_graph *function,
                         const struct ogi_fact *const *inputs, size_t input_count)
{
    struct ogi_scope *scope = kept_scope(facts, function, 0);
    facts->conditional++;
    og_status status = scope ? infer_graph(facts, scope, inputs, input_count) : OG_ERROR_MEMORY;
    facts->conditional--;
    return status;
}

og_status ogi_facts_infer_function(struct ogi_facts *facts, og_graph *function)
{
    return ogi_infer_body(facts, function, NULL, 0);
}

og_status ogi_facts_infer_node(struct ogi_facts *facts, og_node *node)
{
    struct ogi_scope *scope = kept_scope(facts, og_node_graph(node), 0);
    if (!scope)
        return node ? OG_ERROR_MEMORY : ogi_last_failure();
    /* A conversion changes it. */
    scope->opset = og_graph_opset(scope->graph, "");
    for (size_t i = 0; i < og_node_input_count(node); i++)
        if (og_node_constant(node, i))
            ogi_facts_forget(facts, scope->graph, og_node_input(node, i));
    /* The edit may yet be undone, so it teaches nothing about the symbols. */
    facts->conditional++;
    og_status status = infer_node(facts, scope, node);
    facts->conditional--;
    return status;
}

void ogi_facts_assume(struct ogi_facts *facts, og_graph *graph, const char *value,
                      const struct ogi_fact *fact)
{
    struct ogi_scope *scope = kept_scope(facts, graph, 0);
    if (scope)
        bind(facts, scope, value, fact);
}

void ogi_facts_forget(struct ogi_facts *facts, og_graph *graph, const char *value)
{
    struct ogi_scope *scope = value ? kept_scope(facts, graph, 0) : NULL;
    for (; scope; scope = scope->outer) {
        struct binding *binding = find_binding(scope, hash_name(facts, value), value);
        if (binding)
            binding->fact = NULL;
        if (!(og_graph_value_flags(scope->graph, value) & OG_VALUE_OUTER))
            break;
    }
}

const struct ogi_fact *ogi_facts_get(struct ogi_facts *facts, og_graph *graph, const char *value)
{
    return look_up(facts, kept_scope(facts, graph, 0), value);
}

const struct ogi_fact *ogi_facts_input(struct ogi_facts *facts, const og_node *node, size_t index)
{
    return ogi_facts_get(facts, og_node_graph(node), og_node_input(node, index));
}

const struct ogi_fact *ogi_facts_output(struct ogi_facts *facts, const og_node *node, size_t index)
{
    return ogi_facts_get(facts, og_node_graph(node), og_node_output(node, index));
}

struct ogi_algebra *ogi_facts_algebra(struct ogi_facts *facts)
{
    return &facts->algebra;
}

og_status ogi_facts_status(const struct ogi_facts *facts)
{
    return facts->algebra.failed ? ogi_out_of_memory() : OG_OK;
}
