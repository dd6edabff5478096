#include "passes/convert/step.h"

#include "base/wildcard.h"
#include "ir/attr.h"
#include "ops/conformance.h"
#include "rewrite/rule.h"

#include <math.h>

/* Operands */

static bool is_reference(const og_attr *attr)
{
    return attr && *og_attr_reference(attr);
}

static og_operand *find_set(const struct ogi_opset_step *step, const char *name)
{
    for (size_t i = 0; i < step->operands.count; i++)
        if (strcmp(step->operands.items[i].name, name) == 0)
            return &step->operands.items[i];
    return NULL;
}

static og_operand spelled(const struct ogi_opset_step *step, og_operand operand)
{
    struct ogi_run *run = step->run;
    ogi_rewrite_check(run, ogi_operand_spell_out(&operand, run->graph, run->facts, &run->scratch));
    return operand;
}

static bool find_given(const struct ogi_opset_step *step, const char *name, og_operand *operand)
{
    struct ogi_place place;
    ogi_find_place(step->old, name, &place);
    if (find_set(step, name))
        *operand = *find_set(step, name);
    else if (og_node_get_attr(step->node, name))
        *operand = (og_operand){.attr = og_node_get_attr(step->node, name)};
    else if (ogi_has_input(step->node, place.input))
        *operand = VALUE(og_node_input(step->node, place.input));
    else
        return false;
    return true;
}

og_operand ogi_step_operand(struct ogi_opset_step *step, const char *name)
{
    og_operand operand;
    if (find_given(step, name, &operand))
        return spelled(step, operand);
    return ogi_implied_operand(step->old, name, &operand) ? operand : VALUE("");
}

og_operand ogi_step_literal(struct ogi_opset_step *step, const char *name)
{
    og_operand operand = ogi_step_operand(step, name);
    if (is_reference(operand.attr))
        ogi_refuse(step->run, 0,
                   "the conversion depends on an attribute that the function's caller sets");
    return operand;
}

int64_t ogi_step_integer(struct ogi_opset_step *step, const char *name, int64_t fallback)
{
    og_operand operand = ogi_step_literal(step, name);
    return operand.ints && ogi_operand_count(&operand) == 1 ? *operand.ints : fallback;
}

bool ogi_step_says(struct ogi_opset_step *step, const char *name, const char *text)
{
    og_operand operand = ogi_step_literal(step, name);
    return operand.texts && ogi_operand_count(&operand) == 1 && strcmp(*operand.texts, text) == 0;
}

void ogi_step_set_input(struct ogi_opset_step *step, size_t index, const char *value)
{
    if (value)
        ogi_set_input(step->node, index, value);
    step->changed = true;
}

void ogi_step_set(struct ogi_opset_step *step, og_operand operand)
{
    struct ogi_site copier = {.run = step->run};
    ogi_site_bind(&copier, "", operand);
    if (!ogi_rewrite_is_sound(step->run))
        return;
    const char *name = operand.name;
    operand = ogi_site_operand(&copier, "");
    operand.name = name;

    struct ogi_place place;
    ogi_find_place(step->old, name, &place);
    if (ogi_has_input(step->node, place.input) && !find_set(step, name))
        og_node_set_input(step->node, place.input, "");
    og_node_remove_attr(step->node, name);
    if (find_set(step, name))
        *find_set(step, name) = operand;
    else
        ogi_rewrite_check(step->run, VECTOR_PUSH(step->operands, operand));
}

void ogi_step_drop(struct ogi_opset_step *step, const char *name)
{
    og_operand given;
    bool was_changed = step->changed || find_given(step, name, &given);
    ogi_step_set(step, NAMED(name, ""));
    step->changed = was_changed;
}

void ogi_step_rename(struct ogi_opset_step *step, const char *op_type)
{
    og_node_set_op_type(step->node, op_type);
    step->changed = true;
}

const char *ogi_step_divert(struct ogi_opset_step *step, size_t port)
{
    struct ogi_run *run = step->run;
    const char *inner = og_graph_new_value_name(run->graph, og_node_output(step->node, port));
    ogi_rewrite_check(run, inner ? OG_OK : ogi_last_failure());
    if (!ogi_rewrite_is_sound(run))
        return NULL;
    og_node_set_output(step->node, port, inner);
    ogi_rewrite_check(run, ogi_facts_infer_node(run->facts, step->node));
    run->before = (og_node *)step->node->element.next;
    step->changed = true;
    return inner;
}

void ogi_step_rejoin(struct ogi_opset_step *step, const char *result, const char *name)
{
    if (result)
        og_node_set_output(og_graph_get_prev_node(step->run->graph, result), 0, name);
    step->run->before = step->node;
}

int64_t ogi_only_long_axis(const struct ogi_fact *fact, int64_t axis)
{
    if (fact->rank <= 0 || !ogi_normalize_axes(&axis, 1, fact->rank))
        return -1;
    int64_t last = fact->rank - 1;
    while (axis < last && ogi_dim_is(fact->dims[axis], 1))
        axis++;
    while (axis < last && ogi_dim_is(fact->dims[last], 1))
        last--;
    return axis == last ? axis : -1;
}

/* Attributes that the caller of a function sets */

static bool may_be_left_out(const struct ogi_opset_step *step, const og_attr *reference)
{
    const og_graph *function = ogi_root_graph(og_node_graph(step->node));
    for (size_t index = 0; index < og_function_attr_count(function); index++) {
        const og_attr *attr = og_function_attr(function, index);
        if (strcmp(og_attr_name(attr), og_attr_reference(reference)) == 0)
            return ogi_map_find(step->optional_attrs, (const void *)&attr, sizeof(og_attr *));
    }
    return true;
}

static const char *reference_as_input(struct ogi_opset_step *step, const og_attr *reference,
                                      const og_schema *schema, const struct ogi_place *place)
{
    static const char *const forms[] = {[OG_ATTR_FLOAT] = "value_float",
                                        [OG_ATTR_INT] = "value_int",
                                        [OG_ATTR_FLOATS] = "value_floats",
                                        [OG_ATTR_INTS] = "value_ints"};
    struct ogi_run *run = step->run;
    og_attr_kind kind = og_attr_get_kind(reference);
    if ((size_t)kind >= COUNT_OF(forms) || !forms[kind] || step->to < 12 ||
        may_be_left_out(step, reference)) {
        ogi_refuse(run, 0, "an attribute that the function's caller may set becomes an input");
        return NULL;
    }
    const char *value = ogi_build(run, og_attr_name(reference), "Constant",
                                  ARGS({.name = forms[kind], .attr = reference}));
    if (place->wants_list && kind == ogi_attr_item_kind(kind))
        return ogi_build(run, "list", "Reshape", ARGS(VALUE(value), INTEGER("shape", 1)));

    uint8_t group = ogi_schema_port(schema, OG_BEFORE, place->input)->group;
    og_dtype dtype = ogi_step_input(step, 0)->dtype;
    if (!group || group != ogi_schema_port(schema, OG_BEFORE, 0)->group || dtype == OG_FLOAT)
        return value;
    if (dtype)
        return ogi_build(run, "cast", "Cast", ARGS(VALUE(value), INTEGER("to", dtype)));
    return ogi_build(run, "cast", "CastLike",
                     ARGS(VALUE(value), VALUE(og_node_input(step->node, 0))));
}

/* What the schemas say */

static bool is_empty_list(const og_operand *operand)
{
    return operand->is_list && !operand->count;
}

/* An empty list means what no list does, and in its new place it may not. */
static bool is_needless(const og_schema *schema, const struct ogi_place *place,
                        const og_operand *operand)
{
    og_operand implied;
    bool is_optional =
        place->attr ? !(place->attr->flags & OGI_ATTR_REQUIRED)
                    : ogi_schema_port(schema, OG_BEFORE, place->input)->flags & OGI_PORT_OPTIONAL;
    return is_optional &&
           (is_empty_list(operand) || (ogi_implied_operand(schema, operand->name, &implied) &&
                                       ogi_operand_equals(operand, &implied)));
}

static void require_floats(struct ogi_opset_step *step, const og_operand *operand)
{
    for (size_t i = 0; operand->reals && i < ogi_operand_count(operand); i++)
        if (!isnan(operand->reals[i]) && (float)operand->reals[i] != operand->reals[i])
            ogi_refuse(step->run, 0, "its '%s' would be rounded to a float", operand->name);
}

static void move_operand(struct ogi_opset_step *step, const og_schema *schema, og_operand operand)
{
    struct ogi_place place;
    bool has_place = ogi_find_place(schema, operand.name, &place);
    og_operand known = spelled(step, operand);
    if (has_place && !place.attr && is_reference(operand.attr))
        operand = NAMED(operand.name, reference_as_input(step, operand.attr, schema, &place));
    else if (has_place && is_needless(schema, &place, &known))
        operand = NAMED(operand.name, "");
    else if (place.attr)
        require_floats(step, &known);
    ogi_step_set(step, operand);
    step->changed = true;
}

static void move_inputs(struct ogi_opset_step *step, const og_schema *schema)
{
    for (size_t i = og_node_input_count(step->node); i-- > 1;) {
        const char *name = og_schema_port_name(step->old, OG_BEFORE, i);
        struct ogi_place place;
        if (!name || !ogi_has_input(step->node, i) ||
            ogi_schema_port(step->old, OG_BEFORE, i)->flags & OGI_PORT_VARIADIC)
            continue;
        /* Some ports changed only their names. */
        if (ogi_find_place(schema, name, &place) ? place.input != i
                                                 : !ogi_schema_port(schema, OG_BEFORE, i))
            move_operand(step, schema, NAMED(name, og_node_input(step->node, i)));
    }
}

static bool counts_from_the_back(struct ogi_opset_step *step, const og_attr *attr)
{
    const char *name = og_attr_name(attr);
    if (step->to >= 11 || step->from < 11 ||
        (strcmp(name, "axis") != 0 && strcmp(name, "axes") != 0))
        return false;
    og_operand axes = ogi_step_literal(step, name);
    for (size_t i = 0; axes.ints && i < ogi_operand_count(&axes); i++)
        if (axes.ints[i] < 0)
            return true;
    return false;
}

static void move_attrs(struct ogi_opset_step *step, const og_schema *schema)
{
    for (size_t i = og_node_attr_count(step->node); i-- > 0;) {
        const og_attr *attr = og_node_attr(step->node, i);
        const char *name = og_attr_name(attr);
        og_attr_kind kind = og_schema_attr_kind(step->old, name);
        if (kind && kind != og_schema_attr_kind(schema, name)) {
            move_operand(step, schema, (og_operand){.name = name, .attr = attr});
        } else if (counts_from_the_back(step, attr)) {
            ogi_step_set(step, (og_operand){.name = name, .attr = attr});
        }
    }
}

/* Where the node is silent and the versions take that differently, it now says what it meant. */
static void keep_defaults(struct ogi_opset_step *step, const og_schema *schema,
                          const og_schema *lister)
{
    const char *name;
    for (size_t i = 0; (name = og_schema_attr_name(lister, i)); i++) {
        og_operand before, after;
        if (find_given(step, name, &before) || !ogi_implied_operand(step->old, name, &before) ||
            !ogi_implied_operand(schema, name, &after) || ogi_operand_equals(&before, &after))
            continue;
        before.name = name;
        ogi_step_set(step, before);
    }
}

static bool needs_writing(const struct ogi_opset_step *step, const og_schema *schema)
{
    og_operand filler;
    for (size_t i = 0; i < step->operands.count; i++)
        if (!ogi_operand_is_omitted(&step->operands.items[i]))
            return true;
    for (size_t i = 0; i < schema->port_count[OG_BEFORE]; i++)
        if (!ogi_has_input(step->node, i) && ogi_input_filler(schema, i, &filler))
            return true;
    return step->changed ||
           og_node_input_count(step->node) > ogi_schema_most_ports(schema, OG_BEFORE);
}

static void drop_spare_outputs(struct ogi_opset_step *step, const og_schema *schema)
{
    og_node *node = step->node;
    for (size_t i = og_node_output_count(node); i-- > ogi_schema_most_ports(schema, OG_AFTER);) {
        if (ogi_is_used(step->run->graph, og_node_output(node, i)))
            return;
        og_node_remove_output(node, i);
        step->changed = true;
    }
}

static void follow_schemas(struct ogi_opset_step *step, const og_schema *schema)
{
    keep_defaults(step, schema, step->old);
    keep_defaults(step, schema, schema);
    move_inputs(step, schema);
    move_attrs(step, schema);
    drop_spare_outputs(step, schema);
    if (!needs_writing(step, schema))
        return;
    size_t count = 0;
    for (size_t i = 0; i < step->operands.count; i++)
        if (!ogi_operand_is_omitted(&step->operands.items[i]))
            step->operands.items[count++] = step->operands.items[i];
    ogi_set_operands(step->run, step->node, step->operands.items, count);
    step->changed = true;
}

/* The step */

static void count_complaint(void *count, const struct ogi_complaint *complaint)
{
    (void)complaint;
    ++*(size_t *)count;
}

static void refuse_for_complaint(void *context, const struct ogi_complaint *complaint)
{
    const struct ogi_opset_step *step = context;
    ogi_refuse(step->run, complaint->needed_opset, "%s %s", og_node_op_type(step->node),
               complaint->message);
}

static void apply_changes(struct ogi_opset_step *step)
{
    bool is_up = step->from < step->to;
    int64_t low = is_up ? step->from : step->to, high = is_up ? step->to : step->from;
    const char *op_type = og_node_op_type(step->node);
    const struct ogi_change *change = is_up ? ogi_changes_up : ogi_changes_down;
    for (; change->op_type && ogi_rewrite_is_sound(step->run); change++)
        if (low < change->version && change->version <= high &&
            ogi_wildcard_fits(change->op_type, op_type))
            change->apply(step);
}

void ogi_take_step(struct ogi_opset_step *step)
{
    struct ogi_run *run = step->run;
    og_node *node = step->node;
    step->old = ogi_schema_at(og_node_domain(node), og_node_op_type(node), step->from);
    size_t old_faults = 0;
    ogi_rewrite_check(
        run, ogi_check_typed_node(run->facts, node, step->old, count_complaint, &old_faults));
    if (og_schema_is_standard(step->old))
        apply_changes(step);

    const og_schema *schema = og_node_schema(node);
    if (!schema || (og_schema_is_standard(step->old) && !og_schema_is_standard(schema))) {
        struct ogi_complaint complaint;
        ogi_explain_absence(og_node_domain(node), og_node_op_type(node), step->to, &complaint);
        refuse_for_complaint(step, &complaint);
    }
    if (schema && ogi_rewrite_is_sound(run))
        follow_schemas(step, schema);
    /* A model made for a lenient runtime can be raised as it is. */
    if (ogi_rewrite_is_sound(run) && (!old_faults || step->to < step->from)) {
        if (step->changed)
            ogi_rewrite_check(run, ogi_facts_infer_node(run->facts, node));
        ogi_rewrite_check(
            run, ogi_check_typed_node(run->facts, node, schema, refuse_for_complaint, step));
    }
    free(step->operands.items);
}
