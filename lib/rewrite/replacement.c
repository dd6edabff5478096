#include "rewrite/replacement.h"

#include "ir/dtype.h"

typedef VECTOR(og_operand) operand_list;

struct evaluation {
    struct ogi_site *site;
    struct ogi_run *run;
    struct ogi_pattern text; /* a copy, since a failure marks it and threads may share the rule */
    og_node *replaced;       /* NULL unless the results are to take its place */
};

#define fail(text, where, ...) \
    ogi_pattern_fail(text, (where)->offset, OG_ERROR_ARGUMENT, __VA_ARGS__)

/* Operands */

static og_status literal_operand(struct evaluation *evaluation, const struct ogi_literal *literal,
                                 og_operand *operand)
{
    *operand = VALUE("");
    if (literal->is_none)
        return OG_OK;
    bool are_integers = true;
    for (size_t i = 0; i < literal->count; i++)
        are_integers &= literal->items[i].is_integer;
    void *memory = ogi_arena_array(&evaluation->run->scratch, literal->count + 1, sizeof(int64_t));
    if (!memory)
        return OG_ERROR_MEMORY;
    *operand = are_integers             ? (og_operand){.ints = memory}
               : literal->items[0].text ? (og_operand){.texts = memory}
                                        : (og_operand){.reals = memory};
    operand->is_list = literal->is_list;
    operand->count = literal->is_list ? literal->count : 0;
    for (size_t i = 0; i < literal->count; i++) {
        if (operand->ints)
            ((int64_t *)memory)[i] = literal->items[i].integer;
        else if (operand->texts)
            ((const char **)memory)[i] = literal->items[i].text;
        else
            ((double *)memory)[i] = literal->items[i].real;
    }
    return OG_OK;
}

/* `@label.property`. An operand that is not in effect is omitted. */
static og_status property_operand(struct evaluation *evaluation, const char *label,
                                  const struct ogi_property *property, og_operand *operand)
{
    struct ogi_run *run = evaluation->run;
    const og_node *node = ogi_site_node(evaluation->site, label);
    const char *value = ogi_site_value(evaluation->site, label);
    struct ogi_effect *effect = ogi_arena_alloc(&run->scratch, sizeof *effect);
    if (!effect)
        return OG_ERROR_MEMORY;
    struct ogi_probe probe = {.graph = run->graph, .facts = &run->facts};
    *operand = VALUE("");
    if (property->name) {
        if (node && ogi_operand_in_effect(node, property->name, effect, &run->facts, &probe.status))
            *operand = effect->operand;
    } else if (property->subject == OGI_VALUE_SHAPE) {
        const struct ogi_fact *fact =
            ogi_fact_on_demand(&run->facts, run->graph, value, &probe.status);
        if (ogi_fact_static_shape(fact, effect->numbers))
            *operand = INTS(NULL, effect->numbers, (size_t)fact->rank);
    } else if (ogi_measure_property(&probe, property, node, value, effect->numbers)) {
        *operand = (og_operand){.ints = effect->numbers};
    }
    if (!property->name && !operand->ints && value)
        ogi_refuse(run, 0, "what the replacement asks about '%s' is not a known number", value);
    return probe.status;
}

static og_status reference_operand(struct evaluation *evaluation,
                                   const struct ogi_pattern_term *term, og_operand *operand)
{
    const char *label = evaluation->text.labels[term->label];
    if (ogi_is_property(&term->property))
        return property_operand(evaluation, label, &term->property, operand);
    *operand = ogi_site_operand(evaluation->site, label);
    if (term->port != OGI_NO_INDEX) {
        *operand =
            VALUE(og_node_output(ogi_site_node(evaluation->site, label), (size_t)term->port));
        if (!operand->value)
            return fail(&evaluation->text, term, "'%s' has no output %d", label, term->port);
    }
    if (evaluation->replaced && operand->value &&
        og_graph_get_prev_node(evaluation->run->graph, operand->value) == evaluation->replaced)
        return ogi_pattern_fail(&evaluation->text, term->offset, OG_ERROR_GRAPH,
                                "'%s' comes from the node that is being replaced", operand->value);
    return OG_OK;
}

/* Attributes */

static og_status push_named(operand_list *operands, const char *name, og_operand operand)
{
    operand.name = name;
    return VECTOR_PUSH(*operands, operand);
}

static bool has_place(const struct evaluation *evaluation, const struct ogi_operator_name *op,
                      const char *name)
{
    int64_t opset = og_graph_opset(evaluation->run->graph, op->domain);
    struct ogi_place place;
    return ogi_find_place(og_schema_find(op->domain, op->op_type, opset), name, &place);
}

/* All its attributes, and the inputs that were attributes once if the new node has them too. */
static og_status copy_operands(struct evaluation *evaluation, const og_node *source,
                               const struct ogi_operator_name *op, operand_list *operands)
{
    for (size_t i = 0; i < og_node_attr_count(source); i++) {
        const og_attr *attr = og_node_attr(source, i);
        TRY(push_named(operands, og_attr_name(attr), (og_operand){.attr = attr}));
    }
    const og_schema *schema = og_node_schema(source);
    for (size_t i = 1; i < og_node_input_count(source); i++) {
        const char *name = og_schema_port_name(schema, OG_BEFORE, i);
        if (ogi_has_input(source, i) && ogi_input_was_attr(schema, i) &&
            has_place(evaluation, op, name))
            TRY(push_named(operands, name, VALUE(og_node_input(source, i))));
    }
    return OG_OK;
}

static og_status add_setting(struct evaluation *evaluation, const struct ogi_pattern_term *term,
                             const struct ogi_condition *setting, operand_list *operands)
{
    const char *name = setting->property.name;
    og_operand operand;
    if (!setting->source) {
        TRY(literal_operand(evaluation, setting->literal, &operand));
        return push_named(operands, name, operand);
    }
    if (ogi_is_property(&setting->source_property)) {
        TRY(property_operand(evaluation, setting->source, &setting->source_property, &operand));
        return push_named(operands, name, operand);
    }
    const og_node *source = ogi_site_node(evaluation->site, setting->source);
    operand = ogi_site_operand(evaluation->site, setting->source);
    if (source && !name)
        return copy_operands(evaluation, source, term->operators, operands);
    if (source ? !ogi_given_operand(source, name, &operand) : ogi_operand_is_omitted(&operand))
        return OG_OK;
    if (!name)
        return fail(&evaluation->text, setting, "the pattern has no node '%s'", setting->source);
    return push_named(operands, name, operand);
}

/* Nodes */

/* A chain's value so far, and the node that gives it if the chain has just built one. */
struct flow {
    bool has_operand;
    og_operand operand;
    og_node *node;
};

static og_status evaluate_chain(struct evaluation *evaluation, const struct ogi_chain *chain,
                                struct flow *flow);

static og_status add_settings(struct evaluation *evaluation, const struct ogi_pattern_term *term,
                              struct ogi_node_spec *spec, operand_list *operands)
{
    spec->op_type = term->operators->op_type;
    spec->domain = term->operators->domain;
    for (const struct ogi_condition *each = term->conditions; each; each = each->next) {
        if (each->property.subject == OGI_OUTPUT_COUNT)
            spec->output_count = (size_t)each->literal->items->integer;
        else
            TRY(add_setting(evaluation, term, each, operands));
    }
    if (term->port != OGI_NO_INDEX && spec->output_count <= (size_t)term->port)
        spec->output_count = term->port < UINT16_MAX ? (size_t)term->port + 1 : 0;
    return OG_OK;
}

static og_status add_inputs(struct evaluation *evaluation, const struct ogi_pattern_term *term,
                            const struct flow *flow, bool is_heir, operand_list *operands)
{
    if (flow->has_operand)
        TRY(push_named(operands, NULL, flow->operand));
    for (const struct ogi_chain *chain = term->chains; chain; chain = chain->next) {
        struct flow operand;
        TRY(evaluate_chain(evaluation, chain, &operand));
        TRY(push_named(operands, NULL, operand.operand));
    }
    bool is_lone = is_heir && !flow->has_operand && !term->has_operands;
    for (size_t i = 0; is_lone && i < og_node_input_count(evaluation->replaced); i++)
        TRY(VECTOR_PUSH(*operands, VALUE(og_node_input(evaluation->replaced, i))));
    return OG_OK;
}

/* Another operator may not have the further outputs, so it gets only those that are in use. */
static size_t inherited_output_count(const og_node *replaced, const char *op_type)
{
    size_t count = og_node_output_count(replaced);
    if (strcmp(og_node_op_type(replaced), op_type) != 0)
        while (count > 1 &&
               !ogi_is_used(og_node_graph(replaced), og_node_output(replaced, count - 1)))
            count--;
    return count;
}

/* The node whose outputs, all of them, become those of the replaced one. */
static bool is_heir(const struct evaluation *evaluation, const struct ogi_chain *chain,
                    const struct ogi_pattern_term *term)
{
    if (!evaluation->replaced || !chain->is_result || term->next || term->port != OGI_NO_INDEX)
        return false;
    for (const struct ogi_chain *other = evaluation->text.chains; other; other = other->next)
        if (other != chain && other->is_result)
            return false;
    return true;
}

static og_status evaluate_node(struct evaluation *evaluation, const struct ogi_chain *chain,
                               const struct ogi_pattern_term *term, struct flow *flow)
{
    struct ogi_run *run = evaluation->run;
    bool inherits = is_heir(evaluation, chain, term);
    og_dtype dtype = ogi_evident_dtype(run, og_node_output(evaluation->site->node, 0));
    struct ogi_node_spec spec = {
        .label = term->label == OGI_NO_INDEX ? NULL : evaluation->text.labels[term->label],
        .result_dtype = inherits ? dtype : OG_UNDEFINED,
        .real_dtype = ogi_dtype_is_float(dtype) ? dtype : OG_UNDEFINED,
        .output_count =
            inherits ? inherited_output_count(evaluation->replaced, term->operators->op_type) : 0,
    };
    operand_list operands = {0};
    og_status status = add_settings(evaluation, term, &spec, &operands);
    if (status == OG_OK)
        status = add_inputs(evaluation, term, flow, inherits, &operands);
    spec.operands = operands.items;
    spec.operand_count = operands.count;
    og_node *node = status == OG_OK ? ogi_build_node(run, &spec) : NULL;
    free(operands.items);
    const char *value = og_node_output(node, term->port == OGI_NO_INDEX ? 0 : (size_t)term->port);
    *flow = (struct flow){true, VALUE(value), inherits ? node : NULL};
    if (node && spec.label)
        ogi_site_label(evaluation->site, spec.label, flow->operand, node);
    return status;
}

static og_status evaluate_chain(struct evaluation *evaluation, const struct ogi_chain *chain,
                                struct flow *flow)
{
    *flow = (struct flow){.operand = VALUE("")};
    for (const struct ogi_pattern_term *term = chain->first;
         term && ogi_rewrite_is_sound(evaluation->run); term = term->next) {
        if (term->kind == OGI_TERM_NODE)
            TRY(evaluate_node(evaluation, chain, term, flow));
        else if (term->kind == OGI_TERM_REFERENCE)
            TRY(reference_operand(evaluation, term, &flow->operand));
        else if (term->literal)
            TRY(literal_operand(evaluation, term->literal, &flow->operand));
        if (term->literal && term->label != OGI_NO_INDEX)
            ogi_site_label(evaluation->site, evaluation->text.labels[term->label], flow->operand,
                           NULL);
        flow->has_operand = true;
    }
    return OG_OK;
}

/* Results */

typedef VECTOR(const char *) result_list;

static og_status add_result(struct evaluation *evaluation, og_operand operand, result_list *results)
{
    struct ogi_run *run = evaluation->run;
    if (operand.value)
        return VECTOR_PUSH(*results, operand.value);
    TRY(ogi_operand_spell_out(&operand, run->graph, NULL, &run->scratch));
    if (!ogi_operand_is_numbers(&operand))
        return ogi_fail(OG_ERROR_ARGUMENT,
                        "a result of the replacement is neither a value nor numbers");
    og_dtype dtype = ogi_value_dtype(run, og_node_output(evaluation->replaced, results->count));
    dtype = dtype ? dtype : operand.ints ? OG_INT64 : OG_FLOAT;
    const char *constant = ogi_build_constant(run, "constant", &operand, dtype);
    return VECTOR_PUSH(*results, constant);
}

static og_status evaluate(struct evaluation *evaluation, result_list *results)
{
    for (const struct ogi_chain *chain = evaluation->text.chains; chain; chain = chain->next) {
        struct flow flow;
        TRY(evaluate_chain(evaluation, chain, &flow));
        if (!chain->is_result || !ogi_rewrite_is_sound(evaluation->run))
            continue;
        TRY(add_result(evaluation, flow.operand, results));
        for (size_t i = 1; i < og_node_output_count(flow.node); i++) {
            const char *old = og_node_output(evaluation->replaced, i);
            if (old && !*old &&
                strcmp(og_node_op_type(flow.node), og_node_op_type(evaluation->replaced)) == 0)
                TRY(og_node_set_output(flow.node, i, ""));
            TRY(VECTOR_PUSH(*results, og_node_output(flow.node, i)));
        }
    }
    return OG_OK;
}

const char *ogi_replacement_build(struct ogi_site *site, const struct ogi_pattern *text)
{
    result_list results = {0};
    ogi_rewrite_check(site->run,
                      evaluate(&(struct evaluation){site, site->run, *text, NULL}, &results));
    const char *first = results.count && ogi_rewrite_is_sound(site->run) ? results.items[0] : NULL;
    free((void *)results.items);
    return first;
}

void ogi_replacement_put(struct ogi_site *site, const struct ogi_pattern *text)
{
    struct ogi_run *run = site->run;
    struct evaluation evaluation = {site, run, *text, site->node};
    result_list results = {0};
    ogi_rewrite_check(run, evaluate(&evaluation, &results));
    if (results.count == 1 && ogi_rewrite_is_sound(run) && !*results.items[0] && run->is_lenient)
        ogi_rewrite_check(run, fail(&evaluation.text, text->chains->first, "this gives no value"));
    if (results.count == 1 && !run->built.count && !run->is_lenient &&
        og_node_is(site->node, "Identity") && !ogi_can_replace(site->node, results.items[0]))
        ogi_refuse(run, OGI_NO_WAY, "the output '%s' needs a node of its own",
                   og_node_output(site->node, 0));
    ogi_put_results(run, site->node, results.items, results.count);
    free((void *)results.items);
}

og_node *ogi_build_term(struct ogi_run *run, const struct ogi_pattern *text,
                        const struct ogi_node_spec *spec)
{
    struct ogi_site site = {.run = run};
    struct ogi_node_spec whole = *spec;
    operand_list operands = {0};
    og_status status = add_settings(&(struct evaluation){&site, run, *text, NULL},
                                    text->chains->first, &whole, &operands);
    for (size_t i = 0; status == OG_OK && i < spec->operand_count; i++)
        status = VECTOR_PUSH(operands, spec->operands[i]);
    ogi_rewrite_check(run, status);
    whole.operands = operands.items;
    whole.operand_count = operands.count;
    og_node *node = ogi_build_node(run, &whole);
    free(operands.items);
    return node;
}
