/* Which operands are inputs and which are attributes, at the version in force. */
#include "rewrite/draft.h"

static bool is_operator(const struct ogi_draft *draft, const char *op_type)
{
    return draft->schema && !*ogi_schema_domain(draft->schema) &&
           strcmp(ogi_schema_name(draft->schema), op_type) == 0;
}

static og_status spell_out(struct ogi_draft *draft, og_operand *operand)
{
    return ogi_operand_spell_out(operand, draft->run->graph, draft->run->facts, &draft->arena);
}

static og_operand *find_attr(const struct ogi_draft *draft, const char *name)
{
    for (size_t i = 0; i < draft->attrs.count; i++)
        if (strcmp(draft->attrs.items[i].name, name) == 0)
            return &draft->attrs.items[i];
    return NULL;
}

static og_status put_attr(struct ogi_draft *draft, const char *name, og_operand operand)
{
    operand.name = name;
    og_operand *earlier = find_attr(draft, name);
    if (earlier)
        *earlier = operand;
    return earlier ? OG_OK : VECTOR_PUSH(draft->attrs, operand);
}

static og_status put_input(struct ogi_draft *draft, size_t index, og_operand operand)
{
    while (draft->inputs.count <= index)
        TRY(VECTOR_PUSH(draft->inputs, VALUE("")));
    draft->inputs.items[index] = operand;
    return OG_OK;
}

static bool has_input(const struct ogi_draft *draft, size_t index)
{
    return index < draft->inputs.count && !ogi_operand_is_omitted(&draft->inputs.items[index]);
}

/* An input such as `axes` has one axis, however the number was given. */
static og_status put_named_input(struct ogi_draft *draft, const struct ogi_place *place,
                                 og_operand operand)
{
    if (operand.attr && og_attr_get_kind(operand.attr) != OG_ATTR_TENSOR)
        TRY(spell_out(draft, &operand));
    if (place->wants_list && ogi_operand_is_numbers(&operand))
        operand.count = ogi_operand_count(&operand);
    return put_input(draft, place->input, operand);
}

/* For what only a later version has. It becomes an attribute that the check will complain of. */
static og_status put_newer(struct ogi_draft *draft, const char *name, og_operand operand)
{
    og_operand implied, spelled = operand;
    TRY(spell_out(draft, &spelled));
    if (is_operator(draft, "Split") && strcmp(name, "num_outputs") == 0 && spelled.ints &&
        *spelled.ints > 0) {
        draft->output_count = draft->output_count ? draft->output_count : (size_t)*spelled.ints;
        return OG_OK;
    }
    if (ogi_implied_operand(draft->schema, name, &implied) &&
        ogi_operand_equals(&spelled, &implied))
        operand = VALUE("");
    return put_attr(draft, name, operand);
}

static og_status put_named(struct ogi_draft *draft, const char *name, og_operand operand)
{
    struct ogi_place place;
    if (!ogi_find_place(draft->schema, name, &place))
        return ogi_version_with(draft->schema, name) ? put_newer(draft, name, operand)
                                                     : put_attr(draft, name, operand);
    return place.attr ? put_attr(draft, ogi_schema_word(place.attr->name), operand)
                      : put_named_input(draft, &place, operand);
}

/* The name that this version, or else the first later one, gives to an input. */
static const char *input_name(const og_schema *schema, size_t index)
{
    for (; schema; schema = ogi_schema_next(schema))
        if (og_schema_port_name(schema, OG_BEFORE, index))
            return og_schema_port_name(schema, OG_BEFORE, index);
    return NULL;
}

static og_status put_positional(struct ogi_draft *draft, size_t index, og_operand operand)
{
    if (ogi_operand_is_omitted(&operand))
        return OG_OK;
    const char *name = input_name(draft->schema, index);
    struct ogi_place place;
    if (name && !ogi_schema_port(draft->schema, OG_BEFORE, index))
        return put_named(draft, name, operand);
    if (name && ogi_find_place(draft->schema, name, &place) && place.input == index)
        return put_named_input(draft, &place, operand);
    return put_input(draft, index, operand);
}

/* From opset 18 a Split without sizes says how many parts it makes. */
static og_status settle_split(struct ogi_draft *draft)
{
    og_operand *parts = find_attr(draft, "num_outputs");
    og_operand *sizes = has_input(draft, 1) ? &draft->inputs.items[1] : find_attr(draft, "split");
    og_operand known = sizes ? *sizes : parts ? *parts : VALUE("");
    TRY(spell_out(draft, &known));
    if (!draft->output_count && known.ints && sizes)
        draft->output_count = ogi_operand_count(&known);
    else if (!draft->output_count && known.ints && *known.ints > 0)
        draft->output_count = (size_t)*known.ints;
    if (sizes && parts)
        *parts = NAMED(parts->name, "");
    if (sizes || parts || !ogi_schema_attr(draft->schema, "num_outputs"))
        return OG_OK;
    int64_t count = draft->output_count ? (int64_t)draft->output_count : 1;
    const int64_t *kept = ogi_arena_copy(&draft->arena, &count, sizeof count);
    return kept ? put_attr(draft, "num_outputs", (og_operand){.ints = kept}) : OG_ERROR_MEMORY;
}

/* Before opset 11, axes count from the front only. */
static og_status settle_axes(struct ogi_draft *draft, og_operand *axes)
{
    og_operand spelled = axes ? *axes : VALUE("");
    TRY(spell_out(draft, &spelled));
    size_t count = spelled.ints ? ogi_operand_count(&spelled) : 0;
    int64_t *numbers = NULL;
    for (size_t i = 0; i < count; i++) {
        if (spelled.ints[i] >= 0)
            continue;
        og_status status = OG_OK;
        const char *data = has_input(draft, 0) ? draft->inputs.items[0].value : NULL;
        int rank = ogi_fact_on_demand(&draft->run->facts, draft->run->graph, data, &status)->rank;
        TRY(status);
        if (rank < 0) {
            ogi_refuse(draft->run, 11,
                       "%s cannot count an axis from the back of a value of unknown "
                       "rank; that needs opset 11",
                       draft->spec->op_type);
            return OG_OK;
        }
        if (!numbers &&
            !(numbers = ogi_arena_copy(&draft->arena, spelled.ints, count * sizeof *numbers)))
            return OG_ERROR_MEMORY;
        numbers[i] += rank + (is_operator(draft, "Unsqueeze") ? (int64_t)count : 0);
    }
    if (axes && numbers) {
        spelled.ints = numbers;
        *axes = spelled;
    }
    return OG_OK;
}

static og_status fill_required_inputs(struct ogi_draft *draft)
{
    og_operand filler;
    for (size_t i = 0; i < draft->schema->port_count[OG_BEFORE]; i++)
        if (!has_input(draft, i) && ogi_input_filler(draft->schema, i, &filler))
            TRY(put_input(draft, i, filler));
    return OG_OK;
}

og_status ogi_draft_arrange(struct ogi_draft *draft)
{
    const struct ogi_node_spec *spec = draft->spec;
    size_t position = 0;
    for (size_t i = 0; i < spec->operand_count; i++) {
        og_operand operand = spec->operands[i];
        TRY(operand.name ? put_named(draft, operand.name, operand)
                         : put_positional(draft, position++, operand));
    }
    if (!draft->schema)
        return OG_OK;
    if (is_operator(draft, "Split"))
        TRY(settle_split(draft));
    bool is_old = !*ogi_schema_domain(draft->schema) && draft->schema->since < 11 &&
                  og_graph_opset(draft->run->graph, "") < 11;
    if (is_old && !is_operator(draft, "Gather") && !is_operator(draft, "OneHot")) {
        TRY(settle_axes(draft, find_attr(draft, "axis")));
        TRY(settle_axes(draft, find_attr(draft, "axes")));
    }
    return fill_required_inputs(draft);
}
